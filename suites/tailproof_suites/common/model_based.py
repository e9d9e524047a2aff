"""What SMOD and m-SMOD share: their problems, their faults and their claims."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from tailproof.extending.algorithms import (
    Algorithm,
    Argument,
    Candidate,
    Case,
    Claim,
    Deviation,
    Invariances,
    Property,
    StandardEdges,
    declare,
    drawn_noises,
    faults,
)
from tailproof.extending.theorems import Instance, Rate, Trial, time_average
from tailproof.strategies import laws
from tailproof_reference.domains import Space
from tailproof_reference.interfaces import Arguments, Oracle
from tailproof_reference.models import MODELS
from tailproof_reference.noise import StudentT
from tailproof_reference.problems import Measurements, PhaseRetrieval
from tailproof_suites.common import rates, tails
from tailproof_suites.common.model_edges import IGNORES_MODEL, model_edges

MODEL = Argument(["subgradient"])
"""The other models need a loss that is never negative, so they are drawn only with phase retrieval."""

_DIMENSIONS = st.sampled_from([*range(1, 13), 17, 40, 130, 300])


def wrong_model(explanation: str, asked: str, used: str) -> Deviation:
    return Deviation.rewired(explanation, arguments=lambda given: {"model": used} if given["model"] == asked else {})


def _fresh_sample_for_loss(oracle: Oracle, given: Arguments) -> dict[str, Any]:
    return {"value": lambda x, sample: oracle.value(x, oracle.draw(1))}


NO_TRUNCATION = wrong_model("does not truncate the truncated model", "truncated", "subgradient")
SEPARATE_LOSS_SAMPLE = Deviation.rewired(
    "takes the loss and its subgradient from different samples", methods=_fresh_sample_for_loss
)
# These faults read no loss, so in an audit they fit any misuse of the loss. They are tried after the specific faults.
SUBGRADIENT_STEPS = (
    IGNORES_MODEL,
    NO_TRUNCATION,
    wrong_model("takes the subgradient step for the prox-linear model", "prox-linear", "subgradient"),
)


@st.composite
def _phase_retrieval_instances(draw: st.DrawFn, algorithm: Algorithm, long: bool) -> Instance:
    """Unconstrained phase retrieval with any of the models. There each model's step has a closed form.

    Corrupted targets keep a long run from ending at a solution, where no step would be left to judge.
    """
    dimension, rows = draw(st.integers(2, 12) if long else _DIMENSIONS), draw(st.integers(1, 12))
    objective = PhaseRetrieval.random(dimension, rows, Space(), draw(st.integers(0, 99)))
    problem = Measurements(objective, draw(laws(1.2) if long else st.none() | laws(1.2)), draw(st.none() | laws(1.2)))
    arguments = draw(algorithm.drawn_arguments(long))
    model = draw(st.sampled_from([*MODELS][1:] if long else [*MODELS][::-1]))
    entries = min(dimension, 12)
    tenths = draw(st.lists(st.integers(-30, 30), min_size=entries, max_size=entries).filter(any))  # 0 is stationary
    return Instance(problem, np.resize(tenths, dimension) / 10, {**arguments, "model": model})


def _problems(algorithm: Algorithm, plain: st.SearchStrategy[Instance], long: bool) -> st.SearchStrategy[Instance]:
    return _phase_retrieval_instances(algorithm, long) | plain


def _with_subgradient_model(check: Property, candidate: Candidate, case: Case) -> Iterator[tuple[str, ...]]:
    """Scripted gradients come without losses, so a check that scripts them must use the subgradient model."""
    yield from check.violations(candidate, replace(case, parameters={**case.parameters, "model": "subgradient"}))


def _depends_on_units(scripted: Property, candidate: Candidate, case: Case) -> Iterable[tuple[str, ...]]:
    problem, given = case.problem, case.parameters
    if not isinstance(problem, Measurements):
        return scripted.violations(candidate, case)
    data = PhaseRetrieval(problem.objective.vectors * Property.UNITS**0.5, problem.objective.targets * Property.UNITS)
    noise = problem.noise and replace(problem.noise, scale=problem.noise.scale * Property.UNITS)
    converted = replace(
        case,
        problem=replace(problem, objective=data, noise=noise),
        parameters={**given, "step": lambda t: given["step"](t) / Property.UNITS},
    )
    setting = f"the {given['model']} model, with the loss and the step in units {Property.UNITS:g} times smaller"
    return Property.differences(candidate.path(case), candidate.path(converted), case.start, setting)


def exact_claims(algorithm: Algorithm) -> Iterator[Claim]:
    yield from StandardEdges(lambda g, given: g, conventional=False)(algorithm)
    yield from model_edges(algorithm)
    for claim in Invariances("rotation", units={"step": -1})(algorithm):
        assert isinstance(claim.check, Property)
        adapted = partial(_depends_on_units if claim.label == "units" else _with_subgradient_model, claim.check)
        yield replace(claim, check=replace(claim.check, violations=adapted))


def model_rates(algorithm: Algorithm, **arguments: Any) -> Iterator[Claim]:
    """The published rate with the two models that read the loss."""
    for model in "truncated", "prox-linear":
        rate = Rate(partial(_on_phase_retrieval, model=model, **arguments), rates.HORIZONS, -0.5, 1200)
        yield Claim(
            f"{algorithm.name}/{model}", algorithm.source, algorithm, rate, faults.STEP_NEVER_CHANGES, quick=False
        )


def _on_phase_retrieval(horizon: int, **arguments: Any) -> Trial:
    """The loss is |x^2 - 1 - noise|, for symmetric noise of infinite variance. Its mean is a parabola around x = 1.

    The subgradients are bounded there, so E (x - 1)^2 settles at a multiple of the step. A model shortens only the
    steps at which the residual is within one step of 0, and those become ever rarer.
    """
    problem = Measurements(PhaseRetrieval(np.ones((1, 1)), np.ones(1)), StudentT(1.5, scale=0.5))
    error = time_average(lambda x: (np.abs(x[:, 0]) - 1) ** 2, after=horizon // 2)
    name = "mean squared distance to a minimizer over a run's second half"
    return Trial(Instance(problem, np.ones(1), arguments), horizon, error, error=name)


declare_variant = partial(
    declare,
    problems=_problems,
    oracle_misuse=SEPARATE_LOSS_SAMPLE,
    tail=tails.WALKS_BACK,
    reads_losses=True,
)
drawn_rate = partial(rates.square_root_rate, drawn_noises.VARIANCE, source="")

"""What the checks on generated cases share: the cases, and the search through them."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from tailproof.cases.arguments import Trait, having
from tailproof.cases.case import Case, Curve, Instance, Shock
from tailproof.cases.numbers import integers
from tailproof.cases.search import examples, simplest, smallest, tried
from tailproof.cases.storage import to_data
from tailproof.checks.notation import describe_arguments
from tailproof.checks.sparing import affordable
from tailproof.core.algorithms import Algorithm
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Context
from tailproof.core.oracles import StepOracle
from tailproof.core.training_loop import TrainingLoop
from tailproof.core.unwatched import unwatched
from tailproof.errors import CandidateError
from tailproof.numerics.rounding import PRECISIONS
from tailproof.records.results import Finding, Verdict
from tailproof_reference.noise import Gaussian, Independent
from tailproof_reference.problems import Huber, Noisy

_LARGEST_BATCH = 10**18  # up to this size, code is probed for how it draws a batch
_FREE_TO_SPLIT = Capability.OWN_CODE | Capability.GIVEN_ARGUMENTS  # only such code may draw our batches in pieces
_READABLE = 4  # dimensions in which a counterexample is easy to read
_LONG_ENTRIES = 400  # the most entries of an answer in a long case, since all its answers are held at once
_SHORT_STEPS = 12  # the most steps of a short case: several epochs of a restarted estimator

# 0 is a zero gradient, and 1 then -0.9 cancels a momentum of 0.9. No random noise ever reaches the largest.
_SHOCKS = st.sampled_from([10.0, 0.0, -0.9, 300.0, 1e-4, -1e6, 1e12])
# A huge threshold or a tiny eps matters only to gradients of its own size, so None stands for that argument's size.
_GAINS = st.sampled_from([*[1.0] * 8, *[None] * 6, 1e3, 1e-3, 1e6, 1e-6, 1e9, 1e-9])
_SPARSITIES = st.sampled_from([0.0, 0.0, 0.0, 0.0, 0.5, 0.1, 0.9])

_PIECES = 12  # a case can afford a batch in this many pieces, so a loop over single draws gets batches up to this
_PIECES_ONCE = 100  # one case of the audit has this many times as many pieces


class Counterexample(NamedTuple):
    case: Case
    finding: Finding


def cases(candidate: Candidate, *, scripted: tuple[Shock, ...] = ()) -> st.SearchStrategy[Case]:
    return _mapped(*unfitted_cases(candidate, scripted))


def unfitted_cases(
    candidate: Candidate, scripted: tuple[Shock, ...]
) -> tuple[st.SearchStrategy[Case], Callable[[Case], Case]]:
    """Cases that every precision shares, so that they are drawn once, and what fits each of them to the candidate."""
    fit = _fitting(candidate.algorithm, candidate.expected().dtype, largest_batch(candidate))
    return _cases(candidate, None, scripted), fit


@cache
def _fitting(algorithm: Algorithm, dtype: str, largest: int | None) -> Callable[[Case], Case]:
    return lambda case: _fitted(case, algorithm, dtype, largest)


@cache
def _mapped(strategy: st.SearchStrategy[Case], fit: Callable[[Case], Case]) -> st.SearchStrategy[Case]:
    return strategy.map(fit)


def long_cases(candidate: Candidate, context: Context) -> list[Case]:
    """Long cases are too few to leave to chance, so the first always has a long memory and one long epoch."""
    steps, largest = context.profile.long_steps, largest_batch(candidate)
    strategy = _cases(candidate, steps, ())
    first = _changed(simplest(strategy), ("epoch",), lambda _: steps * 5 // 6)
    others = examples(strategy, count=context.profile.long_cases - 1, seed=context.key)
    dtype = candidate.expected().dtype
    return [
        _fitted(case, candidate.algorithm, dtype, largest and max(largest // _PIECES, 3)) for case in (first, *others)
    ]


def costly_cases(candidate: Candidate) -> list[Case]:
    """For code that draws a batch in many pieces: one case with far larger batches than its others."""
    largest = largest_batch(candidate)
    return (
        [_at_size(simplest(_cases(candidate, None, ())), candidate.algorithm, _PIECES_ONCE * largest)]
        if largest
        else []
    )


def default_cases(candidate: Candidate) -> list[Case]:
    """For a library's optimizer: cases at its default arguments, on gradients of two sizes that training meets."""
    if not isinstance(loop := candidate.function, TrainingLoop) or candidate.theorem:
        return []
    algorithm, defaults = candidate.algorithm, loop.factory.default_values()
    given = {
        name: each.as_given(defaults.get(name, algorithm.example[name])) for name, each in algorithm.arguments.items()
    }
    problem = Noisy(Huber(dimension=9), Independent(Gaussian()), shapes=((2, 3), (3,)))
    case = Case(problem, np.linspace(-1, 1.5, 9)[None], algorithm.legal(given), _SHORT_STEPS)
    return [replace(case, gain=gain) for gain in (1.0, 0.003)]


def largest_batch(candidate: Candidate) -> int | None:
    """The largest batch that the candidate draws in only a few pieces, or None if it does so with any batch."""
    if _FREE_TO_SPLIT not in candidate.capabilities or not having(Trait.BATCH_SIZE, candidate.algorithm.arguments):
        return None
    plain, size = simplest(_cases(candidate, None, ())), _PIECES
    while size < _LARGEST_BATCH:
        case, oracle = _at_size(plain, candidate.algorithm, 10 * size), StepOracle(plain.problem, 0, range(1))
        with suppress(CandidateError):  # the check reports it
            deque(islice(candidate.iterates(oracle, case.start, case.parameters), case.steps), maxlen=0)
        if oracle.samples > (_PIECES + 1) * case.steps * len(candidate.algorithm.channels):
            return size
        size *= 10
    return None


def _cases(candidate: Candidate, long_steps: int | None, scripted: tuple[Shock, ...]) -> st.SearchStrategy[Case]:
    """Candidates of one kind get the same object, so that its cached examples are reused."""
    theorem, algorithm = candidate.theorem, candidate.algorithm
    instances, steps_to = (
        (theorem.instances, theorem.steps) if theorem else (_problems(algorithm, bool(long_steps)), None)
    )
    return _cases_on(instances, steps_to, algorithm, candidate.batched, long_steps, scripted)


@cache
def _problems(algorithm: Algorithm, long: bool) -> st.SearchStrategy[Instance]:
    return algorithm.problems(long)


@cache
def _one_of(channels: tuple[str, ...]) -> st.SearchStrategy[str]:
    return st.sampled_from(channels)


@cache
@st.composite
def _cases_on(
    draw: st.DrawFn,
    instances: st.SearchStrategy[Instance],
    steps_to: Callable[[int], int] | None,
    algorithm: Algorithm,
    batched: bool,
    long_steps: int | None,
    scripted: tuple[Shock, ...],
) -> Case:
    """Under a theorem, `steps_to` gives the steps that a horizon has."""
    instance = draw(instances.filter(_is_light) if long_steps else instances)
    steps = long_steps or draw(integers(max((shock.step for shock in scripted), default=1), _SHORT_STEPS))
    parameters = instance.parameters
    while steps_to and steps_to(parameters.horizon) < steps:  # the candidate may stop at its horizon
        parameters = replace(parameters, horizon=2 * parameters.horizon)
    runs = draw(integers(1, 3)) if batched else 1
    when, where, which = integers(1, steps), integers(0, runs - 1), _one_of(algorithm.channels)
    shocks = [Shock(draw(when), draw(where), draw(which), draw(_SHOCKS)) for _ in range(draw(integers(0, 3)))]
    start = instance.start / np.arange(1, runs + 1)[:, None]  # a domain holds the origin, so these are feasible too
    key, gain, sparsity = draw(integers(0, 999)), draw(_GAINS), draw(_SPARSITIES)
    gain = gain or _gradient_unit(parameters, algorithm)
    return Case(instance.problem, start, parameters, steps, (*scripted, *shocks), key, gain, sparsity)


def _is_light(instance: Instance) -> bool:
    return len(instance.start) * int(getattr(instance.problem, "inner_dimension", 0) or 1) <= _LONG_ENTRIES


def _gradient_unit(parameters: Any, algorithm: Algorithm) -> float:
    given = parameters if isinstance(parameters, Mapping) else {}
    unit = next((given[name] for name in having(Trait.GRADIENT_UNITS, algorithm.arguments) if name in given), 1.0)
    unit = unit(1) if callable(unit) else unit
    return float(f"{unit:.2g}") if isinstance(unit, float) and 0 < unit < np.inf else 1.0


def _changed(case: Case, names: Collection[str], change: Callable[[Any], Any]) -> Case:
    """The case with `change` applied to every number in the named arguments. A schedule's number is its scale."""

    def changed(value: Any) -> Any:
        if isinstance(value, Curve):
            return replace(value, scale=change(value.scale))
        return tuple(map(change, value)) if isinstance(value, tuple) else change(value)

    given = case.parameters
    if not isinstance(given, Mapping):
        return case
    return replace(case, parameters={name: changed(value) if name in names else value for name, value in given.items()})


def _at_size(case: Case, algorithm: Algorithm, size: int) -> Case:
    """The case with batches of this size. It has two steps, so that a correction is among them."""
    return replace(_changed(case, having(Trait.BATCH_SIZE, algorithm.arguments), lambda _: size), steps=2)


def _fitted(case: Case, algorithm: Algorithm, dtype: str, largest: int | None) -> Case:
    """The case with batches that the candidate can draw, and arguments that its precision can hold and square."""
    _, tiniest, hugest = PRECISIONS[dtype]
    low, high = float(f"{tiniest**0.5:.1g}"), float(f"{hugest**0.5 / 4:.1g}")
    case = _changed(case, having(Trait.MAY_OVERFLOW, algorithm.arguments), lambda x: x and min(max(x, low), high))
    case = case if low < case.gain < high else replace(case, gain=1.0)
    sizes = having(Trait.BATCH_SIZE, algorithm.arguments)
    return _changed(case, sizes, lambda size: min(size, largest)) if largest else case


def find_counterexample(
    candidate: Candidate,
    strategy: st.SearchStrategy[Case] | None,
    judge: Callable[[Case], Finding | None],
    context: Context,
    *,
    count: int,
    shrinks: int,
    drawn: int = 0,
    planned: Iterable[Case] = (),
    fit: Callable[[Case], Case] = lambda case: case,
) -> Counterexample | None:
    """The smallest case about which `judge` has a complaint, or in which the candidate breaks down.

    Each drawn case goes through `fit`. The `planned` cases come last, and are taken as they are. If `count` is less
    than `drawn`, its cases are the first of that many, which other checks can then share.
    """
    last: Counterexample | None = None

    def is_bad(case: Case) -> bool:
        nonlocal last
        try:
            finding = judge(case)
        except CandidateError as error:
            finding = Finding(Verdict.ERROR, str(error), error.details)
        if finding:
            details = (*finding.details, *_given(case, finding))
            last = Counterexample(case, replace(finding, details=details, counterexample=to_data(case)))
        return finding is not None

    if context.stored:
        is_bad(context.stored)
        return last
    drawn = max(drawn, count)
    generated = [] if strategy is None else unwatched(tried, strategy, count=drawn, seed=context.key)[:count]
    if strategy is None or not any(is_bad(fit(case)) for case in affordable(generated, candidate, context.profile)):
        any(is_bad(case) for case in planned)
    elif shrinks and context.profile.explains:
        # Hypothesis seldom shrinks its way down from many dimensions, so cases with few get the first chance.
        search = partial(smallest, _mapped(strategy, fit), count=drawn, seed=context.key, shrinks=shrinks)
        if not search(lambda case: case.start.shape[1] <= _READABLE and is_bad(case)):
            search(is_bad)
    return last


def _given(case: Case, finding: Finding) -> list[str]:
    """What the candidate was given, where the finding does not show it."""
    if not isinstance(case.parameters, Mapping):
        lead = "given" if finding.verdict is Verdict.ERROR else "those arguments are the theorem's, for"
        return [f"{lead}: {describe_arguments(vars(case.parameters))}"]
    lines = [f"given, at t=1: {describe_arguments(case.parameters)}"] * (finding.verdict is Verdict.ERROR)
    shapes = getattr(case.problem, "shapes", ())
    return lines + [f"x consists of tensors of the shapes {', '.join(map(str, shapes))}"] * bool(shapes)

"""The worst instance of a search as a program that needs only NumPy. It runs the method, and prints the error."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tailproof.cases.assumptions.written import DEFINED, as_numpy
from tailproof.cases.case import Case, Instance
from tailproof.cases.numpy_source import NumpySource, UnwritableError
from tailproof.cases.storage import from_data
from tailproof.checks.hunt.errors import ErrorOfRun, objective_of
from tailproof.checks.hunt.guarantee import USUAL_DELTA, Guarantee
from tailproof.core.algorithms import Variant
from tailproof.core.candidates import Candidate
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import pass_on_lack_of_memory
from tailproof.records.results import Finding, Verdict
from tailproof_reference.tensors import Shaped, shapes_of

_OWN_NAMES = ("Oracle", "T", "RUNS", "rng", "arguments", "weights", "error", "iterates", "errors", "result", "x", "t")

_ORACLE = """\
class Oracle{base}:
    drawn, domain = 0, objective.domain

    def draw(self, n):
        self.drawn += 1
        return draw(rng, {rows}, n, self.drawn - 1)

    def gradient(self, x, sample=None):
        return gradient({x}, self.draw(1) if sample is None else sample){one}

    def project(self, x):
        return project({x}){one}

    def value(self, x, sample):
        return sample_value({x}, sample){one}"""

_ITERATES = '''\
def iterates():
    """x[1] to x[T], with a row for each run."""
    x = np.tile(start, ({rows}, 1))
    yield x
    steps = {method}(Oracle({shapes}), x{one}.copy(), **arguments)
    for t in range(T - 1):
        {advance}'''

_MEASURES = {
    "gradient norm": "np.linalg.norm(subgradient(x), axis=1)",
    "squared gradient norm": "np.sum(subgradient(x) ** 2, axis=1)",
    "Moreau gradient norm": "np.linalg.norm(moreau_gradient(x, {curvature}), axis=1)",
    "squared Moreau gradient norm": "np.sum(moreau_gradient(x, {curvature}) ** 2, axis=1)",
    "suboptimality": "value(x){minimum}",
    "squared distance": "np.sum(({offset}) ** 2, axis=1)",
}
# For each value of `at`, the error of each run: with equal weights, and with the theorem's own.
_PLACES = {
    "every iterate": (
        "sum(map(error, iterates())) / T",
        "sum(w * error(x) for w, x in zip(weights, iterates())) / sum(weights)",
    ),
    "average iterate": (
        "error(sum(iterates()) / T)",
        "error(sum(w * x for w, x in zip(weights, iterates())) / sum(weights))",
    ),
    "last iterate": ("[error(x) for t, x in enumerate(iterates(), 1) if t == T][0]",),
    "best iterate": ("np.min([error(x) for x in iterates()], axis=0)",),
}


def with_program(finding: Finding, guarantee: Guarantee, candidate: Candidate) -> Finding:
    """The finding with the program of its worst instance, or else with the reason why there is none."""
    if not (instances := finding.counterexample or finding.data.get("instances")):
        return finding
    ratios = finding.data["ratios"]
    worst = -1 if finding.verdict is Verdict.FAIL else ratios.index(max(ratios))
    try:
        return replace(finding, reproduction=program(guarantee, candidate, from_data(instances[worst])))
    except Exception as obstacle:  # whatever is in a user's code, the verdict stands
        pass_on_lack_of_memory(obstacle)
        reason = str(obstacle) if isinstance(obstacle, UnwritableError) else f"writing it raised {obstacle!r}"
        return replace(finding, data={**finding.data, "no_program": reason})


def program(guarantee: Guarantee, candidate: Candidate, stored: Mapping[str, Any]) -> str:
    """`stored` is one of a finding's instances. The program draws its own noise, so its error is close, not equal."""
    case: Case = stored["case"]
    instance, error = Instance(case.problem, case.start[0], case.parameters), guarantee.error
    source = NumpySource(*DEFINED.split(), *_OWN_NAMES)
    problem = as_numpy(instance, source, prox=error.measure.needs_prox).rstrip()
    generator, arguments = _method(candidate, case.parameters)
    method, runs = source.of(generator), stored["runs"]
    base, shapes = _tensors(source, case)
    rows, x, one = ("RUNS", "x", "") if candidate.batched else ("1", "x[None]", "[0]")
    settings = [f"T, RUNS, rng = {case.steps}, {runs}, np.random.default_rng(0)", f"arguments = {source.of(arguments)}"]
    if error.weights:
        weight = f"({source.of(error.weights)})({source.variable('c', case.parameters)}, t)"
        settings.append(f"weights = [{weight} for t in range(1, T + 1)]")
    errors = _PLACES[error.at][bool(error.weights)]
    parts = [
        problem,
        "\n".join(settings),
        _ORACLE.format(rows=rows, x=x, one=one, base=base),
        _ITERATES.format(rows=rows, one=one, method=method, shapes=shapes, advance=_advance(error, candidate)),
        f"def error(x):\n    return {_measure(source, error, instance)}",
        f"errors = {errors if candidate.batched else f'np.concatenate([{errors} for run in range(RUNS)])'}\n"
        f"result = {_statistic(guarantee, stored)}\n"
        f'print("error:", result)',
    ]
    return f'"""{_heading(guarantee, stored)}\n"""\n\n{source}\n\n' + "\n\n\n".join(parts) + "\n"


def _method(candidate: Candidate, constants: Any) -> tuple[Any, Mapping[str, Any]]:
    """The generator under test and its keywords. A Variant is the harness's wrapper, which applies the schedule."""
    function = candidate.function
    if not (isinstance(function, Variant) and function.derivation):
        return function, {"constants": constants}
    if isinstance(function.implementation, TrainingLoop):
        raise UnwritableError("a library's optimizer cannot be written in NumPy; search its reference instead")
    return function.implementation, function.derivation(constants)


def _tensors(source: NumpySource, case: Case) -> tuple[str, str]:
    """The base class of the oracle and its argument, for a method that cuts its point into tensors."""
    asked = {*re.findall(r"\.(\w+)", str(source))}
    if "model_step" in asked:
        raise UnwritableError("the oracle's model_step has no NumPy form")
    if asked & {"shapes", "split", "join"}:
        return f"({source.of(Shaped)})", source.of(shapes_of(case.problem))
    return "", ""


def _advance(error: ErrorOfRun, candidate: Candidate) -> str:
    point = f"steps.gi_frame.f_locals[{error.sequence!r}]" if error.sequence else "next(steps)"
    return "next(steps)\n        " * bool(error.sequence) + f"yield {point}" + "[None]" * (not candidate.batched)


def _measure(source: NumpySource, error: ErrorOfRun, instance: Instance) -> str:
    f, c = objective_of(instance), instance.parameters
    if not error.measure.function.__module__.startswith("tailproof.") or error.measure.name not in _MEASURES:
        return f"({source.of(error.measure.function)})(objective, x, {source.variable('c', c)})"
    minimum, minimizer = (getattr(f, name, 0.0) for name in ("minimum", "minimizer"))
    return _MEASURES[error.measure.name].format(
        curvature=source.of(2 * c.weak_convexity),
        minimum=f" - {source.of(minimum)}" if minimum else "",
        offset=f"x - {source.of(minimizer)}" if np.any(minimizer) else "x",
    )


def _statistic(guarantee: Guarantee, stored: Mapping[str, Any]) -> str:
    chance = stored["chance"]
    if guarantee.quantile and chance < 1:
        return f"np.median(errors)  # these runs have a probability of {chance:.3g}, which is 2 delta"
    if guarantee.quantile:
        return f"np.quantile(errors, {1 - USUAL_DELTA})"
    return f"{chance} * np.mean(errors)  # these runs have that probability" if chance < 1 else "np.mean(errors)"


def _heading(guarantee: Guarantee, stored: Mapping[str, Any]) -> str:
    statistic = f"(1 - {stored['delta']:.3g})-quantile" if guarantee.quantile else "mean"
    what = f"{'a lower bound on ' * (stored['chance'] < 1)}the {statistic} of the {guarantee.error}"
    claim = f"For that error the theorem claims {stored['bound']:.6g} oracle calls" if guarantee.samples else ""
    claim = claim or f"The theorem's bound is {stored['bound']:.6g}"
    factor = f"with a factor of {guarantee.constant:g}" if guarantee.constant else "up to its hidden factor"
    c = vars(stored["case"].parameters)
    constants = ", ".join(f"{name} = {c[name]:.6g}" for name in sorted(guarantee.reads & c.keys()))
    text = f"This program prints {what}, which the search measured as {stored['error']:.6g}. "
    text += f"{claim}, {factor}, at {constants}."
    first = f"The worst instance that was found for the theorem {guarantee.theorem.name}."
    return f"{first}\n\n{textwrap.fill(text, 116)}".replace("\\", "/").replace('"', "'")

"""What NSCG-M and NSCG-S share: their faults, their edge cases, and what follows from their normalized step."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from tailproof.extending.algorithms import (
    Algorithm,
    Candidate,
    Case,
    Check,
    Claim,
    Deviation,
    Edge,
    Property,
    Scenario,
    faults,
)
from tailproof_reference.interfaces import Arguments, Oracle, Points
from tailproof_reference.primitives import norm
from tailproof_suites.common import compositional
from tailproof_suites.common.normalized import NO_NORMALIZATION, NORM_EPS

_Methods = dict[str, Callable[..., Any]]


def pooled(same: Callable[[str, int, Arguments], object]) -> Callable[[Oracle, Arguments], _Methods]:
    """Requests for which `same(channel, t, arguments)` is equal get one sample."""

    def methods(oracle: Oracle, given: Arguments) -> _Methods:
        samples: dict[object, Any] = {}
        requests = count()

        def pooling(channel: str) -> Callable[..., Points]:
            def evaluate(point: Points, request: tuple[int, int]) -> Points:
                t, size = request
                label = same(channel, t, given)
                if label not in samples:
                    samples[label] = oracle.draw(size)
                return getattr(oracle, channel)(point, samples[label])

            return evaluate

        return {"draw": lambda n: (next(requests) // len(compositional.CHANNELS) + 1, n)} | {
            c: pooling(c) for c in compositional.CHANNELS
        }

    return methods


def _sizes(explanation: str, change: Callable[[tuple[int, ...]], tuple[int, ...]]) -> Deviation:
    names = ("batch", "correction_batch")
    return Deviation.rewired(
        explanation, arguments=lambda given: {name: change(given[name]) for name in names if name in given}
    )


SHARED_SAMPLE = Deviation.rewired(
    "uses one sample for the inner function and its Jacobian, which breaks no bound but is not as specified",
    methods=pooled(lambda channel, t, given: (channel == "outer_gradient", t)),
)
ONE_OUTER_SAMPLE = _sizes("takes the outer gradient at a single draw", lambda sizes: (*sizes[:2], 1))
CONSTANT_BATCH = _sizes("uses batches of 1000, whatever it is told", lambda sizes: (1000,) * 3)
FIRST_HORIZONS_BATCH = Deviation(
    "derives its batch sizes for T = 1, whatever the horizon",
    schedule=lambda theorem: lambda c: {**theorem(c), "batch": theorem(replace(c, horizon=1))["batch"]},
)
FAULTS = (NO_NORMALIZATION, faults.NOT_TRANSPOSED, SHARED_SAMPLE, ONE_OUTER_SAMPLE, FIRST_HORIZONS_BATCH)


def _of_size(size: float, given: Arguments) -> Scenario:
    """A first step in which the gradient estimate is size * (3, 4)."""
    step = given["step"](1)
    return Scenario.compositional(lambda t: [6 * size, 4 * size, 0], [0, 0], [-0.6 * step, -0.8 * step])


def _no_estimate(outer_gradient: list[float], given: Arguments) -> Scenario:
    return Scenario.compositional(lambda t: outer_gradient, [0.5, -0.25], [0.5, -0.25], steps=3)


def _after_spike(given: Arguments) -> Scenario:
    """The method moves along the first axis for the epoch that starts with a spike, and then along the second."""
    epoch = given.get("epoch", 1)
    expected = [-epoch * given["step"](1)] * 2
    return Scenario.compositional(lambda t: [1e12, 0, 0] if t == 1 else [0, 1, 0], [0, 0], expected, steps=2 * epoch)


def _wrong_length(candidate: Candidate, case: Case) -> Iterator[tuple[str, ...]]:
    arguments = candidate.arguments(case.parameters)
    for step in candidate.record(case.unaltered()):  # there, no estimate is near zero
        size, lengths = arguments["step"](step.t), norm(step.after - step.before).ravel()
        rounding = 2 * np.finfo(np.float32).eps * norm(step.before).ravel()  # a tiny step is lost in the digits of x
        for run in np.flatnonzero(~((lengths == 0) | (np.abs(lengths - size) <= Property.SLACK * size + rounding))):
            yield Property.violation(step, arguments, int(run), f"The iterate moves by {lengths[run]:.6g}.")


def _depends_on_units(candidate: Candidate, case: Case) -> Iterator[tuple[str, ...]]:
    def path(units: float) -> Points:
        return candidate.path(case, lambda t, channel, answer: answer * (units if channel == "outer_gradient" else 1))

    setting = f"every outer gradient times {Property.UNITS:g}"
    return Property.differences(path(1), path(Property.UNITS), case.start, setting)


def exact_claims(algorithm: Algorithm) -> Iterator[Claim]:
    def claim(label: str, check: Check, fault: Deviation) -> Claim:
        return Claim(label, algorithm.source, algorithm, check, fault)

    naive = Deviation.setting("divides by a plain norm", direction=lambda v: v / np.linalg.norm(v, axis=1)[:, None])
    yield claim("zero", Edge("a zero outer gradient", partial(_no_estimate, [0, 0, 0])), naive)
    yield claim("cancelled", Edge("an estimate whose terms cancel exactly", partial(_no_estimate, [1, 0, -1])), naive)
    large = Edge("an estimate of norm 5e12", partial(_of_size, 1e12))
    yield claim("large", large, compositional.outer_gradient_in("float16"))
    spike = Edge("the steps after an outer gradient of 1e12", _after_spike)
    yield claim("after-spike", spike, compositional.HIDDEN_MOMENTUM)
    yield claim("small", Edge("an estimate of norm 1e-7", partial(_of_size, 2e-8), True), NORM_EPS.deviation(1e-6))
    yield claim("tiny", Edge("an estimate whose square underflows", partial(_of_size, 1e-170), True), naive)
    yield claim("huge", Edge("an estimate whose square overflows", partial(_of_size, 1e170), True), naive)
    vast = Edge("batches of 1e40 draws", partial(_of_size, 1), True, {"batch": (10**40,) * 3})
    in_int64 = _sizes("holds batch sizes in int64", lambda sizes: tuple(np.array(sizes, dtype=np.int64)))
    yield claim("vast-batch", vast, in_int64)
    for label, statement, violations in (
        ("step-length", "every move is as long as the step size", _wrong_length),
        ("units", "the objective's units do not matter", _depends_on_units),
    ):
        yield claim(label, Property(statement, violations, quick_cases=Property.FEW), NO_NORMALIZATION)

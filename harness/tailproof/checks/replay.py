"""Replay a candidate's logged oracle answers into the reference, one step at a time from the candidate's own iterate.

The `model` is the reference or a variant of it. Whole trajectories are never compared, since they diverge chaotically.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailproof.cases.arguments import Trait, having
from tailproof.cases.case import Case
from tailproof.checks.notation import describe_step, most_different, show, show_both
from tailproof.core.algorithms import Variant
from tailproof.core.candidates import Step
from tailproof.core.oracles import Call, mean_answer
from tailproof.core.unwatched import unwatched
from tailproof.numerics import rounded_primitives  # noqa: F401 (importing it registers the primitives' error bounds)
from tailproof.numerics.rounding import HALF_PRECISIONS, PRECISIONS, Precision, Rounded, UndecidedError
from tailproof_reference.domains import Ball
from tailproof_reference.interfaces import Arguments, Floats
from tailproof_reference.primitives import norm
from tailproof_reference.tensors import Shaped, shapes_of

_DERIVED_ROUNDINGS = 8  # a derived schedule is a formula with powers, which can be written in many ways
_SIZE_DIGITS = 10**10  # a batch size is exact up to here; a larger one may have been derived in floating point
_SUBNORMAL_ROUNDINGS = 4  # roundings of subnormal numbers that one step may make
_WASTED_STEPS = 3  # prefetching leaves unused samples in one or two steps; wasteful code leaves them in many


@dataclass(frozen=True, eq=False)
class Gap:
    """How one run's iterate differs from the model's."""

    step: Step
    run: int
    got: Floats
    expected: Floats
    tolerance: float
    in_query: bool = False
    """Whether the two points are query points of the oracle, and not iterates."""

    @property
    def vector(self) -> Floats:
        return self.got - self.expected

    @property
    def right(self) -> Floats:
        """The expected step or, in a query, the expected point."""
        return self.expected if self.in_query else self.expected - self.step.before[self.run]

    @property
    def size(self) -> float:
        return math.hypot(*self.vector)

    @property
    def share(self) -> float:
        """The size over the length of `right`. It is infinite if that is 0."""
        length = math.hypot(*self.right)
        return self.size / length if length else math.inf


class MismatchError(Exception):
    """Raised when the candidate's step, or its use of the oracle, differs from the model's."""

    def __init__(self, summary: str, *details: str, t: int = 0, gap: Gap | None = None) -> None:
        super().__init__(summary)
        self.details, self.t, self.gap = details, t, gap


@dataclass(frozen=True, eq=False)
class _Request:
    """A sample that the model drew."""

    size: int


class _SampleAudit:
    """A comparison of the candidate's use of samples with the model's. A batch may be drawn in several pieces."""

    def __init__(self) -> None:
        self._pieces: dict[_Request, set[int]] = {}
        self._first_use: dict[int, str] = {}
        self._read: set[int] = set()
        self._drawn_in: list[int] = []
        self._evaluated: Counter[str] = Counter()

    def match(self, channel: str, request: _Request, calls: list[Call], t: int) -> None:
        sizes = {call.sample.number: call.sample.size for call in calls}
        size = sum(sizes.values())
        self._evaluated[channel] += size
        if abs(size - request.size) > request.size // _SIZE_DIGITS:
            raise MismatchError(f"Evaluates {channel} on a batch of {size}, not {request.size}.")
        if request in self._pieces:
            if self._pieces[request] != sizes.keys():
                both = "a loss and its subgradient" if channel == "value" else f"two evaluations of {channel}"
                raise MismatchError(f"Uses different samples for {both} that must share one.")
            return
        for number in sizes.keys() & self._first_use.keys():
            raise MismatchError(
                f"Evaluates {channel} on the sample that {self._first_use[number]} used, not a new one."
            )
        self._pieces[request] = set(sizes)
        self._first_use |= dict.fromkeys(sizes, f"{channel} in step {t}")

    def end_step(self, step: Step) -> None:
        for channel in sorted({call.channel for call in step.calls} - {"value"}):  # any code may log its loss
            made = sum(call.sample.size for call in step.calls if call.channel == channel)
            if made != self._evaluated[channel]:
                raise MismatchError(f"Evaluates {channel} on {made} draws in one step, not {self._evaluated[channel]}.")
        self._evaluated.clear()
        self._read |= {call.sample.number for call in step.calls if call.channel == "value"}
        self._drawn_in += [step.t] * (step.samples - len(self._drawn_in))

    def end(self) -> None:
        used = self._first_use.keys() | self._read
        wasted = sorted({t for number, t in enumerate(self._drawn_in) if number not in used})
        if len(wasted) >= _WASTED_STEPS:
            raise MismatchError(f"Draws samples that it never uses, in steps {show(wasted[:_WASTED_STEPS])} and so on.")


class _ReplayOracle(Shaped):
    """An oracle that gives the model the answers that the candidate got at the same point in the same step."""

    def __init__(self, case: Case, precision: Precision, auditor: _SampleAudit | None) -> None:
        super().__init__(shapes_of(case.problem))
        self._problem, self._eps, self._auditor = case.problem, precision.eps, auditor
        self._largest_norm, self.overflows, self.has_projected = precision.largest**0.5 / 2, False, False
        self.inner_dimension = getattr(case.problem, "inner_dimension", 0)
        self._logged = defaultdict[tuple[str, bytes], list[Call]](list)

    def load(self, step: Step) -> None:
        self._step = step
        self._logged.clear()
        for call in step.calls:
            self._logged[call.channel, call.point.tobytes()].append(call)

    def draw(self, n: int) -> _Request:
        return _Request(n)

    def project(self, x: Rounded) -> Rounded:
        size, nearest, error = norm(x.value), self._problem.project(x.value), x.error
        self.overflows = any(each > self._largest_norm for each in size.flat)
        self.has_projected = bool((nearest != x.value).any())
        if isinstance(ball := getattr(self._problem, "domain", None), Ball):  # its projection sums squares for a norm
            summing = nearest.shape[1] / 2 * self._eps
            error = error + summing * np.abs(nearest) * (size * (1 + summing) >= ball.radius)
        return Rounded(nearest, self._eps, error)

    def gradient(self, x: Rounded, sample: _Request | None = None) -> Rounded:
        return self._answer("gradient", x, sample or _Request(1))

    def value(self, x: Rounded, sample: _Request) -> Rounded:
        if not any(call.channel == "value" or call.answer.any() for call in self._step.calls):
            return Rounded(
                np.ones(len(x)), self._eps
            )  # with a gradient of 0 no loss changes the step, so none is needed
        return self._answer("value", x, sample)

    def inner(self, x: Rounded, sample: _Request) -> Rounded:
        return self._answer("inner", x, sample)

    def jacobian(self, x: Rounded, sample: _Request) -> Rounded:
        return self._answer("jacobian", x, sample)

    def outer_gradient(self, y: Rounded, sample: _Request) -> Rounded:
        return self._answer("outer_gradient", y, sample)

    def _answer(self, channel: str, point: Rounded, request: _Request) -> Rounded:
        groups = [calls for (name, _), calls in self._logged.items() if name == channel]
        if not groups:
            raise MismatchError(f"Does not call {channel} before it yields.")
        if np.isnan(point.error).any():  # as after dividing 0 by what may have rounded to 0
            raise UndecidedError
        if len(groups) == len(groups[0]) == 1 and groups[0][0].point.tobytes() == point.value.tobytes():  # as is usual
            if self._auditor:
                self._auditor.match(channel, request, groups[0], self._step.t)
            return Rounded(groups[0][0].answer, self._eps)
        excesses = np.array([point.excess(calls[0].point) for calls in groups])
        nearest = int(excesses.max(axis=1).argmin())
        if excesses[nearest].max() > 1:
            run = int(excesses[nearest].argmax())
            asked, tolerance = groups[nearest][0].point[run], point.tolerance()[run].item()
            gap = Gap(self._step, run, asked, point.value[run], tolerance, in_query=True)
            wanted, got = show_both(gap.expected, gap.got)
            details = [f"expected the point {wanted}, got {got}"]
            if len({call.sample.number for call in groups[nearest]}) < len(groups[nearest]):
                details.append("It asks twice at that point. Was the earlier point overwritten, or replaced too soon?")
            raise MismatchError(
                f"Evaluates {channel} at the wrong point.", *details, gap=gap if np.isfinite(asked).all() else None
            )
        if self._auditor:
            self._auditor.match(channel, request, groups[nearest], self._step.t)
        mean = mean_answer(groups[nearest])
        error = (
            (len(groups[nearest]) - 1) * self._eps * np.max([np.abs(call.answer) for call in groups[nearest]], axis=0)
        )
        for calls, excess in zip(groups, excesses, strict=True):  # points that rounding cannot tell apart
            if excess.max() <= 1 and calls is not groups[nearest]:
                error = error + np.abs(mean_answer(calls) - mean)
        return Rounded(mean, self._eps, error)


def _rounded(argument: Any, eps: float, roundings: int, least: float = 0.0) -> Any:
    if callable(argument):
        return lambda t: _rounded(float(argument(t)), eps, roundings, least)
    if isinstance(argument, tuple):
        return tuple(_rounded(item, eps, roundings, least) for item in argument)
    return (
        Rounded(np.float64(argument), eps, eps * (least + roundings * abs(argument)))
        if isinstance(argument, float)
        else argument
    )


def _in_safe_range(step: Step, dtype: str, gradient_power: int) -> bool:
    """Return whether every input's square is far from overflow and underflow. The edge checks cover other inputs."""
    _, smallest, largest = PRECISIONS[dtype]
    if gradient_power > 2 and any(
        np.abs(call.answer).max() > largest ** (1 / gradient_power) / 2 for call in step.calls
    ):
        return False
    room = min(1e3, largest ** (1 / 8))  # float16 has little to spare
    low, high, inputs = room * smallest**0.5, largest**0.5 / room, (step.before, *(call.answer for call in step.calls))
    return all(size == 0 or low < size < high for v in inputs for size in norm(v.reshape(len(v), -1)).flat)


def _step_mismatch(gap: Gap, arguments: Arguments) -> MismatchError:
    step, run, expected = gap.step, gap.run, gap.expected
    entered = describe_step(step, arguments, run, most_different(expected, step.after[run]))
    details = [entered, "expected {}, got {}".format(*show_both(expected, step.after[run]))]
    if np.isfinite(step.after[run]).all():
        return MismatchError("Takes a different step.", *details, t=step.t, gap=gap)
    if np.array_equal(expected, step.before[run]):
        details.append("The algorithm does not move here. Is a zero vector divided by its norm?")
    return MismatchError("Yields an iterate that is not finite.", *details, t=step.t)


def _compared(step: Step, expected: Rounded, arguments: Arguments) -> float | None:
    """The least tolerance of a run, as a share of its step and at most 1. None if no run has a finite tolerance."""
    tolerances, gaps = expected.tolerance().ravel().tolist(), norm(step.after - expected.value).ravel().tolist()
    judged = [run for run, tolerance in enumerate(tolerances) if math.isfinite(tolerance)]
    if wrong := [run for run in judged if not gaps[run] <= tolerances[run]]:
        run = max(wrong, key=expected.excess(step.after).__getitem__)
        raise _step_mismatch(Gap(step, run, step.after[run], expected.value[run], tolerances[run]), arguments)
    lengths = norm(expected.value - step.before).ravel().tolist()
    return min(
        (tolerances[run] / lengths[run] if lengths[run] > tolerances[run] else 1.0 for run in judged), default=None
    )


def replay(
    steps: Iterable[Step],
    model: Variant,
    case: Case,
    *,
    audit: bool,
    informative: Callable[[tuple[Step, float]], None] = lambda _: None,
) -> int:
    """Compare the steps with the model's: their updates or, in an audit, their use of the oracle.

    Return how many steps were judged, or raise MismatchError. `informative` is called with each step that is longer
    than its own tolerance, since only for such a step is a match informative. Each step comes with the
    tolerance as a share of its length.
    """
    (eps, smallest, _), auditor = PRECISIONS[model.dtype], _SampleAudit() if audit else None
    arguments: Arguments = model.derivation(case.parameters) if model.derivation else case.parameters
    roundings = _DERIVED_ROUNDINGS if model.derivation else 0
    oracle = _ReplayOracle(case, PRECISIONS[model.dtype], auditor)
    # Code that computes 1 - w for a weight w has an absolute error of eps in w, even if w is 0.
    weights = having(Trait.WEIGHT, model.algorithm.arguments)
    rounded = {name: _rounded(argument, eps, roundings, name in weights) for name, argument in arguments.items()}
    iterates: Iterator[Any] = model.implementation(oracle, Rounded(case.start, eps), **rounded)
    judged = 0
    for step in steps:
        if not _in_safe_range(step, model.dtype, model.algorithm.gradient_power):
            break
        oracle.load(step)
        try:
            expected = unwatched(iterates.__next__)
            if auditor:
                auditor.end_step(step)
        except UndecidedError:
            break
        except MismatchError as error:
            raise MismatchError(
                str(error), describe_step(step, arguments, 0), *error.details, t=step.t, gap=error.gap
            ) from None
        if oracle.overflows:  # the point's squared norm overflows before the projection; the edge checks cover that
            break
        expected.error = expected.error + _SUBNORMAL_ROUNDINGS * eps * smallest
        share = 1.0 if audit else _compared(step, expected, arguments)
        judged += share is not None
        if share is not None and (audit or share < 1):
            informative((step, share))
        if oracle.has_projected and model.dtype in HALF_PRECISIONS:
            break  # code may keep a wider copy of its parameters or a carry, which no projection reaches
        # Overwriting the object that the model yielded moves it to the candidate's iterate, and keeps its other state.
        expected.value, expected.error = step.after, eps * np.abs(step.after)
    if auditor:
        auditor.end()
    return judged

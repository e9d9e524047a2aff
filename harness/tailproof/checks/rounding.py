"""Whether updates that are smaller than one unit of rounding add up, in an optimizer that declares how they do.

The optimizer runs beside itself in float64, on parameters near 1, at a rate at which rounding to the nearest number
would lose every update.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from tailproof.cases.scripts import Script
from tailproof.cases.storage import to_data
from tailproof.checks.notation import describe_arguments, show_briefly
from tailproof.checks.precision import Twins
from tailproof.checks.scripted.agreement import PathGap
from tailproof.checks.scripted.driving import Nudge, Way
from tailproof.checks.scripted.search import Breach, with_program
from tailproof.checks.statistical import EarlyVerdictError
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Claim, Context
from tailproof.errors import CannotRunError
from tailproof.numerics.rounding import PRECISIONS
from tailproof.records.results import Finding, Verdict
from tailproof_reference.interfaces import Floats

_SHAPE, _STEPS = (33, 63), 256  # the entries end in a partial vector; a sum in bfloat16 stops growing after 256 terms
_UPDATES = (0.4, 1 / 32)  # the longest update of a run, in units of rounding. A slight bias shows beside the second.
_MARGIN = (
    0.1  # of the distance travelled. It allows for moments in half precision, which change the updates themselves.
)
_DECAY = 0.2  # code often applies its weight decay apart from the update, and rounds that to the nearest number
_FALSE_ALARM = 1e-6  # for the largest error of correct stochastic rounding, by Hoeffding's inequality
_SEEDS, _STUDENT = 8, 7.9  # the runs that must confirm a bias, and Student's quantile for them at a level of 1e-4
_CARRY_UPDATE, _CARRY_STEPS, _FULL_CARRY = 1 / 16, 48, 0.45  # a checkpoint is taken just before a parameter first moves


def largest_error(start: Floats, expected: Floats, got: Floats) -> Any:
    return np.abs(got - expected).max()


def mean_errors(start: Floats, expected: Floats, got: Floats) -> Any:
    """In the direction of travel. A bias towards 0 cancels between the entries that grow and those that shrink."""
    error, grows = (got - expected) * np.sign(expected - start), np.abs(expected) > np.abs(start)
    kinds = [(grows == up) & (np.sign(start) == sign) for up in (True, False) for sign in (1, -1)]
    return np.array([error[kind].mean() for kind in kinds if kind.sum() > start.size / 8])


@dataclass(frozen=True)
class DeclaredRounding(Check):
    """The check that small updates add up under a declared stochastic or compensated rounding."""

    kind: ClassVar[str] = "law"
    needs = Capability.STATEFUL
    in_half_precision = True

    @classmethod
    def catching(cls, explanation: str, faulty: Callable[[], Any]) -> Claim:
        """The check as a part of a suite. `faulty()` returns an adapted optimizer that declares what it does not do."""
        return Claim("rounding", "any optimizer", None, cls(), Deviation(explanation, lambda _: faulty()))

    def applies_to(self, candidate: Candidate) -> bool:
        return candidate.rounding is not None

    def run(self, candidate: Candidate, context: Context) -> Finding:
        dtype = candidate.required_precision or "bfloat16"
        twins = Twins.of(candidate.in_precision(dtype), context)
        if "step" not in twins.narrow.takes:
            raise CannotRunError("has a fixed rate, and this check needs one at which each update would round away")
        key = context.stored.key if isinstance(context.stored, Script) else 1 + context.key % 999
        runs = _Runs(twins, dtype, key, candidate.rounding == "stochastic", context.profile.explains)
        (drift, resolution), _ = (runs.add_up(update) for update in _UPDATES)
        if "weight_decay" in twins.narrow.takes:
            replace(runs, decay=_DECAY).add_up(_UPDATES[0])
        if not runs.stochastic:
            runs.keep_the_carry()
        summary = f"its {candidate.rounding} rounding adds up updates of down to {min(_UPDATES):.2g} units of {dtype}"
        summary += f"{', also across a checkpoint' * (not runs.stochastic)}: after {_STEPS} steps, its mean error is "
        summary += f"{show_briefly(100 * drift)}% of the distance travelled"
        reached = {"dtypes": [dtype], "largest_tensor": int(np.prod(_SHAPE)), "resolution": resolution}
        return Finding(Verdict.PASS, summary, data={"drift": drift, "reached": reached})


@dataclass(frozen=True)
class _Runs:
    """Each test ends the check with a failure, or returns."""

    twins: Twins
    dtype: str
    key: int
    stochastic: bool
    explains: bool
    decay: float = 0.0

    @property
    def _unit(self) -> float:
        """The spacing of the numbers from 1 to 2."""
        return PRECISIONS[self.dtype].eps

    def add_up(self, update: float) -> tuple[float, float]:
        """Return the mean error and the largest that would have passed, as shares of the distance travelled."""
        script, wide = self._script(update, _STEPS)
        start, expected, got = script.tensors[0][0].ravel(), wide[-1], self.twins.narrow.path(script).positions[0][-2]
        distance, ways = np.abs(expected - start), (self.twins.wide, self.twins.narrow)
        usual = float(distance.mean())
        # Stochastic rounding has a variance of less than a unit times the update, and may round twice in a step.
        noise = 5 * (2 * usual * self._unit / (start.size / 5)) ** 0.5 if self.stochastic else self._unit / 2
        limit, bias = _MARGIN * usual + noise, max(mean_errors(start, expected, got), key=abs)
        if not abs(bias) <= limit and (
            not self.stochastic or self._is_biased(script, start, expected, _MARGIN * usual)
        ):
            summary = (
                f"In {self.dtype}, updates of up to {update:.2g} units of rounding do not add up: some kinds of entry"
            )
            summary += f" travel {show_briefly(100 * abs(bias) / usual)}% too {'far' if bias > 0 else 'little'}."
            self._fail(summary, script, ways, (expected, got), mean_errors, limit)
        units = (_STEPS / 2 * np.log(2 * start.size / _FALSE_ALARM)) ** 0.5 if self.stochastic else 2
        largest = _MARGIN * distance.max() + units * self._unit
        if not (error := largest_error(start, expected, got)) <= largest:
            summary = (
                f"In {self.dtype}, the rounding errors of some entries do not cancel: after {_STEPS} steps, one is "
            )
            summary += (
                f"off by {error / self._unit:.0f} units of rounding, where {largest / self._unit:.0f} are possible."
            )
            self._fail(summary, script, ways, (expected, got), largest_error, largest)
        return float(abs(bias) / usual), limit / usual

    def keep_the_carry(self) -> None:
        script, wide = self._script(_CARRY_UPDATE, _CARRY_STEPS)
        start = script.tensors[0][0].ravel()
        distances = np.abs(wide - start)
        taken = max(int(np.argmax(distances.max(axis=1) > _FULL_CARRY * self._unit)), 1)
        ways = self.twins.narrow, self.twins.narrow.using(resume_at=taken + 1)
        plain, resumed = (way.path(script).positions[0][taken:-1] for way in ways)
        lags, carried = ((plain - resumed) * np.sign(wide[-1] - start)).mean(axis=1), distances[taken - 1].mean()
        if not abs(lags.mean()) <= carried / 2:
            worst = int(np.abs(lags).argmax())
            summary = f"In {self.dtype}, a checkpoint loses what rounding has left over: saved after step {taken} and "
            summary += f"loaded, it lags by {lags.mean() / self._unit:.2f} units of rounding."
            script = replace(script, steps=taken + worst + 1)
            self._fail(summary, script, ways, (plain[worst], resumed[worst]), mean_errors, carried / 2)

    def _script(self, update: float, steps: int) -> tuple[Script, Floats]:
        """A script in which the fastest entry moves this many units a step, and its wide run's positions."""
        script = replace(self.twins.space.steady([_SHAPE], steps), key=self.key, start_scale=1.35, spikes=())
        arguments = {**script.arguments, **dict.fromkeys(script.arguments.keys() & {"weight_decay"}, self.decay)}
        rate = update * self._unit
        for _ in range(4):
            script = replace(script, shapes=script.shapes[:1], arguments={**arguments, "step": float(f"{rate:.2g}")})
            wide = self.twins.wide.path(script).positions[0][:-1]
            ratio = np.abs(wide[-1] - script.tensors[0][0].ravel()).max() / (steps * update * self._unit)
            if 0.8 < ratio < 1.1:
                return script, wide
            rate /= ratio if 0 < ratio < np.inf else 1
        raise EarlyVerdictError(
            Verdict.INCONCLUSIVE, f"No rate was found at which it moves by {update:.2g} units of rounding."
        )

    def _is_biased(self, script: Script, start: Floats, expected: Floats, margin: float) -> bool:
        """If all entries share their random numbers, their mean is noisy. So the bias must hold for other seeds."""
        paths = (self.twins.narrow.path(script, Nudge(0.0, 0.0, seed + 3)) for seed in range(_SEEDS))
        errors = np.array([mean_errors(start, expected, path.positions[0][-2]) for path in paths])
        least = np.abs(errors.mean(axis=0)) - _STUDENT * errors.std(axis=0, ddof=1) / _SEEDS**0.5
        return not least.max() <= margin

    def _fail(
        self,
        summary: str,
        script: Script,
        ways: tuple[Way, Way],
        ends: tuple[Floats, Floats],
        measure: Callable[..., Any],
        limit: float,
    ) -> None:
        details = (f"shapes={list(script.shapes)}  {describe_arguments(script.arguments)}",)
        summary += " That happens only with weight decay." * bool(self.decay)
        finding = Finding(Verdict.FAIL, summary, details, counterexample=to_data(script))
        if self.explains:
            source = inspect.getsource(measure).replace(": Floats", "").replace(" -> Any", "")
            assertion = (
                f"{source}assert np.abs({measure.__name__}(start[0].ravel(), expected, got)).max() <= {limit:.2g}"
            )
            gap = PathGap(script.steps, 0, *ends, np.nan, stalled=False)
            finding = with_program(finding, script, Breach(Verdict.FAIL, summary, *ways, gap, assertion=assertion))
        raise EarlyVerdictError(**vars(finding))

"""How the steps to a goal grow as the failure probability delta falls, for a method of which no law is claimed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from tailproof.checks.statistical import rounded
from tailproof.checks.tail import (
    POLYLOG_MARGIN,
    delta_range,
    plot_data,
    reached,
    scaled_runs,
    share_of_runs,
    splitting_cost,
)
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context, Cost
from tailproof.numerics import tails
from tailproof.profiles import CONFIDENCE, Profile
from tailproof.records.results import Finding, Verdict
from tailproof.simulation import splitting
from tailproof.simulation.ensemble import Trial
from tailproof_reference.interfaces import Floats

_UNDECIDED = "undecided"
_LARGEST_DELTA = 0.03  # above it, most slow runs met no spike
_NAMING_DELTA = 1e-3  # no law is named from a range that ends above it
_PATIENCE = 4  # a run is stopped after this many times the typical steps at the smallest delta
_SPIKES: Floats = np.exp2(np.arange(1, 41))  # the single spikes, up to 1e12
_SPIKE_STEPS = 4000  # the wait after each; enough to see Adam forget with a beta2 of 0.999
_JITTER = 4  # delays that differ by no more steps may differ only in how whole steps or epochs fall
_FEWER_RUNS = 8  # one run at a time, a round has this many times fewer runs
_AGREEMENT = 0.1  # between the power of 1/delta in the sample and the one that single spikes imply


class RunToGoal(Protocol):
    """A goal that was set for one candidate, under noise with a power-law tail. `str` gives its description."""

    def trial(self, most_steps: int) -> Trial: ...

    def steps_after(self, spikes: Floats, most_steps: int) -> Floats:
        """The steps to the goal if the noise is one draw of each size and nothing else; inf if there are more."""

    def chances(self, spikes: Floats) -> Floats:
        """About how likely a run is to meet a draw of each size."""


class _NamedLaw(NamedTuple):
    summary: str
    name: str = _UNDECIDED
    reason: str = "Measured only: undecided."
    notes: tuple[str, ...] = ()


class _Extrapolation(NamedTuple):
    """What single spikes imply for failure probabilities that are too small to sample."""

    power: float
    """The power of 1/delta."""
    delta: float
    """About where that power sets in."""


@dataclass(frozen=True)
class MeasuredTail(Check):
    """Passes if the sample shows which law the tail follows, whichever law that is. Otherwise it is inconclusive.

    A method with a long memory follows a power law until it begins to forget, and one with a small unclipped term
    follows a logarithm until that term takes over. So a law is named only if single, far larger spikes bear it out.
    """

    kind: ClassVar[str] = "tail"
    course: Callable[[Candidate], RunToGoal]
    """Sets the goal for a candidate, and raises EarlyVerdictError if the candidate does not descend."""
    runs: int
    """The number of runs in each round of multilevel splitting."""
    steps: Callable[[float], float]
    """The function from delta to the typical number of steps at the (1 - delta)-quantile, under a power law."""
    origin: str
    """What the report's table gives as the source of the law."""

    @property
    def needs(self) -> Capability:
        return Capability.NO_ALGORITHM

    def cost(self, profile: Profile) -> Cost:
        return splitting_cost(self.steps, *self._size(profile, together=True))

    def unbatched_cost(self, profile: Profile) -> Cost:
        return splitting_cost(self.steps, *self._size(profile, together=False))

    def _size(self, profile: Profile, *, together: bool) -> tuple[float, int]:
        """The delta to reach, and the runs in a round."""
        if together:
            return profile.smallest_delta, scaled_runs(self.runs, profile)
        return _NAMING_DELTA / (10 if profile.every_claim else 1), scaled_runs(self.runs // _FEWER_RUNS, profile)

    def run(self, candidate: Candidate, context: Context) -> Finding:
        candidate = candidate.for_ensembles()
        delta, runs = self._size(context.profile, together=candidate.batched)
        course = self.course(candidate)
        trial = course.trial(round(_PATIENCE * self.steps(delta)))
        sample, unfinished, obstacle = splitting.split(candidate, trial, context.key, runs, delta)
        if unfinished:
            obstacle = f"{share_of_runs(unfinished.share)} had not reached the goal after {unfinished.steps:,} steps"
            obstacle += ". A larger --profile waits longer" * (not context.profile.every_claim)
        span = reached((_LARGEST_DELTA, delta), sample, obstacle)
        growth, reading = sample.growth(span, CONFIDENCE), sample.reading(span[0], CONFIDENCE)
        law = _law(growth, reading, obstacle, lambda: _extrapolated(course, candidate.batched))
        data = {"runs": runs, "quantity": "power of 1/delta", **plot_data(sample, span, CONFIDENCE)}
        data |= {"law": law.name, "reason": law.reason, "origin": self.origin, "instance": str(course)}
        data |= {"power_of_delta": list(growth.power_of_delta), "per_decade": list(growth.per_decade)}
        details = [f"steps at delta = {span[1]:.2g}: {rounded(data['quantiles'][-1][0])}", *law.notes]
        if not candidate.batched:
            details.append("Code that does many runs at once is followed to a smaller delta.")
        return Finding(
            Verdict.INCONCLUSIVE if law.name == _UNDECIDED else Verdict.PASS,
            f"{delta_range(span)}, {law.summary}",
            tuple(details),
            estimate=growth.power_of_delta.value,
            interval=(growth.power_of_delta.low, growth.power_of_delta.high),
            confidence=CONFIDENCE,
            data=data,
            smallest_delta=sample.smallest_delta,
        )


def _law(
    growth: tails.Growth, reading: tails.Reading, obstacle: str, single_spikes: Callable[[], _Extrapolation]
) -> _NamedLaw:
    """Name the law that the sample shows, if single spikes bear it out. Otherwise say what would decide."""
    power = growth.power_of_delta
    seen = "power of 1/delta {:.2f} [{:.2f}, {:.2f}]".format(*power)
    if reading.rules_out_power_law and not obstacle:
        seen = "{:.3g} [{:.3g}, {:.3g}] steps a decade; ".format(*growth.per_decade) + seen
        if (beyond := single_spikes()).power <= _AGREEMENT:
            # Over this range, a line that is still setting in cannot be told from a power of the logarithm.
            bent = " or a power of it" * (reading.power_of_log.low > 1 + 2 * POLYLOG_MARGIN)
            like = "like" if power.high > -_AGREEMENT else "more slowly than"
            summary = f"the steps grow {like} log(1/delta){bent}: {seen}"
            return _NamedLaw(summary, "log(1/δ)" + "^b" * bool(bent), "Measured only: no power law.")
        doubt = "the delay from one spike grows like a power of its size"
    elif power.low > tails.LIGHTEST_POWER_LAW and reading.smallest_delta <= _NAMING_DELTA:
        if (beyond := single_spikes()).power >= power.low - _AGREEMENT:
            note = f"A method that takes far more than {_SPIKE_STEPS:,} steps to forget a spike would look the same."
            summary = f"the steps grow like a power law: {seen}"
            return _NamedLaw(summary, f"δ^(-{power.value:.2f})", "Measured only: a power law.", (note,))
        doubt = "far larger spikes cost less than that power predicts, so at a smaller delta a logarithm may follow"
    elif obstacle:
        return _NamedLaw(f"{seen}, but the check could go no further, because {obstacle}")
    else:
        return _NamedLaw(f"{seen}, which is no clear power law, but {reading.why_inconclusive(1)}")
    depth = math.floor(math.log10(min(beyond.delta, reading.smallest_delta))) - 2  # a law is read from two decades
    return _NamedLaw(f"{seen}, but {doubt}. A range down to delta = {10.0**depth:.0e} would decide")


def _extrapolated(course: RunToGoal, together: bool) -> _Extrapolation:
    """Try ever larger single spikes, and read the power from how the last of them add to the delay."""
    times = np.zeros(0)
    for spikes in [_SPIKES] if together else _SPIKES[:, None]:
        times = np.append(times, course.steps_after(spikes, _SPIKE_STEPS))
        if np.isinf(times).any():
            times = np.append(times[: np.argmax(times)], _SPIKE_STEPS)
            break
    chances = course.chances(_SPIKES[: len(times)])
    if len(times) < 4:
        return _Extrapolation(math.inf, chances[-1])
    # The last run may have been cut short, and then gives only a lower bound. So the one before it counts too.
    added = np.maximum(np.diff(times), 1)
    powers = np.where(np.abs(np.diff(added)) > _JITTER, np.diff(np.log(added)) / -np.diff(np.log(chances[1:])), 0)
    last = len(powers) - 2 + int(np.argmax(powers[-2:]))
    unsettled = np.flatnonzero(np.abs(powers[:last] - powers[last]) > _AGREEMENT)
    return _Extrapolation(float(powers[last]), chances[2 + max(unsettled, default=0)])

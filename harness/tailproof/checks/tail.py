"""Checks of whether the (1 - delta)-quantile of a score grows like a power of log(1/delta) or of 1/delta."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tailproof.checks import level
from tailproof.checks.statistical import EarlyVerdictError, conclude, early_pass, require_margin, rounded, severity
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Check, Context, Cost
from tailproof.numerics import tails
from tailproof.numerics.statistics import Estimate
from tailproof.numerics.tails import Span, TailSample
from tailproof.profiles import CONFIDENCE, SLOPE_MARGIN, Profile
from tailproof.records.results import Finding, Verdict
from tailproof.simulation import splitting
from tailproof.simulation.ensemble import Trial
from tailproof_reference.interfaces import Floats
from tailproof_reference.randomness import derive_key

POLYLOG_MARGIN = 0.25
"""The margin on the exponent of log(1/delta). It is wider than a rate's: log(1/delta) varies only about threefold."""

_CONFIRMING_DEPTH = 100  # a failure is confirmed at a delta that is this many times smaller
_FIRST_LOOK = 3  # times fewer runs, with which correct code passes about nine times in ten
_STORED_A_DECADE = 3  # quantiles that a result stores for each decade of delta, for its plot


@dataclass(frozen=True)
class Tail(Check):
    """The check that the quantiles grow at most like log(1/delta)^exponent over the range `deltas`.

    Over a short range, any power law looks like that too. So the range extends to the profile's smallest delta if that
    is smaller, and the check passes only if the most extreme quantiles rule out a power law. It fails only if fresh
    runs, followed to a smaller delta still, outgrow the claimed curve.
    """

    kind: ClassVar[str] = "tail"
    trial: Callable[[float], Trial]
    """The function that builds the trial, given the smallest delta to reach."""
    exponent: float
    runs: int
    """The number of runs in each round of multilevel splitting."""
    deltas: Span
    margin: float | None = None
    """The margin on the exponent in every profile. By default it is the profile's."""

    def __post_init__(self) -> None:
        require_margin(self.margin)

    def cost(self, profile: Profile) -> Cost:
        delta = min(self.deltas[1], profile.smallest_delta)
        return Cost(splitting.rounds(delta) * self.trial(delta).iterates, scaled_runs(self.runs, profile))

    def run(self, candidate: Candidate, context: Context) -> Finding:
        runs, delta = scaled_runs(self.runs, context.profile), min(self.deltas[1], context.profile.smallest_delta)
        sample, obstacle = _sample(candidate, self.trial(delta), context.key, runs, delta)
        span = reached((self.deltas[0], delta), sample, obstacle)
        most = self.exponent + (self.margin or POLYLOG_MARGIN * context.profile.looseness)
        power, deepest, _ = reading = sample.reading(span[0], CONFIDENCE)
        confidence = CONFIDENCE
        if power.low <= most < deepest.power_of_log.low and not reading.rules_out_power_law:  # too steep at the end
            span, power = sample.deepest, deepest.power_of_log._replace(high=math.inf)
            confidence = tails.HIGH_CONFIDENCE
        finding = _concluded(
            sample, span, power, "power of log(1/delta)", self.exponent, (-math.inf, most), runs, confidence
        )
        finding = replace(finding, data={**finding.data, "deepest_power_of_delta": list(deepest.power_of_delta)})
        finding = replace(finding, data={**finding.data, "error": self.trial(delta).error})
        if finding.verdict is Verdict.FAIL and deepest.power_of_log.value > most:
            return self._confirmed(finding, candidate, context, span, most)
        if finding.verdict is Verdict.FAIL:  # an upper bound allows a steep stretch, such as that up to a threshold
            later = f"A range from delta = {sample.deepest[0]:.0e} to {span[1] / 100:.0e} would decide"
            return _inconclusive(finding, span, f"the deepest quantiles grow no faster than is allowed. {later}")
        if reading.is_tied:
            return _inconclusive(finding, span, "so many runs have the same score that the tail has no shape to fit")
        if obstacle and (span[1] > self.deltas[1] or not reading.rules_out_power_law):
            return _inconclusive(finding, span, f"the check could not reach delta = {delta:.2g}, because {obstacle}")
        if not reading.rules_out_power_law:
            needed = deepest.power_of_delta.runs_to_decide(-math.inf, tails.LIGHTEST_POWER_LAW, runs)
            within_reach = deepest.power_of_delta.value < tails.LIGHTEST_POWER_LAW and needed < 100 * runs
            more = f", as would about {rounded(needed)} runs in place of {runs:,}" if within_reach else ""
            crossing = self._crossing(sample, deepest.power_of_delta.value, most)
            return _inconclusive(finding, span, reading.why_inconclusive(most, crossing) + more)
        return finding

    def _crossing(self, sample: TailSample, power_of_delta: float, most: float) -> float:
        """The delta at which the measured power law, if it went on, would outgrow the claimed curve, or else 1."""
        first, last = sample.quantiles(np.array([self.deltas[0], sample.smallest_delta]), CONFIDENCE)
        if power_of_delta < tails.LIGHTEST_POWER_LAW or min(first.high, last.value) <= 0:
            return 1.0
        deltas = 10.0 ** -np.arange(math.ceil(-math.log10(sample.smallest_delta)), 300)
        growth = math.log(last.value / first.high) + power_of_delta * np.log(sample.smallest_delta / deltas)
        return float(max(deltas[growth > most * np.log(np.log(deltas) / math.log(self.deltas[0]))], default=1e-300))

    def _confirmed(self, failure: Finding, candidate: Candidate, context: Context, span: Span, most: float) -> Finding:
        """Quantiles whose increments grow for a while can stay far under the claimed curve, so a slope is not enough.

        The curve is log(1/delta)^most, times the least factor that covers the quantile at the largest delta.
        """
        delta, key = span[1] / _CONFIRMING_DEPTH, derive_key(context.key, "confirm")
        runs = max(scaled_runs(self.runs, context.profile) // 2, tails.FEWEST_RUNS)
        sample, _ = _sample(candidate, self.trial(delta), key, runs, delta)
        deltas = np.append(self.deltas[0], np.geomspace(sample.smallest_delta, min(100 * span[1], span[0]), 5))
        first, *deepest = sample.quantiles(deltas, CONFIDENCE)
        limits = first.high * (np.log(deltas[1:]) / np.log(deltas[0])) ** most
        beyond = [each.low > limit for each, limit in zip(deepest, limits, strict=True)]
        k = int(np.argmax(beyond))
        seen = f"on fresh seeds the quantile at delta = {deltas[1 + k]:.2g} is {deepest[k].value:.3g}"
        curve = f"the claimed curve from delta = {deltas[0]:.2g}, with the margin, reaches {limits[k]:.3g}"
        if beyond[k]:
            return replace(failure, details=(*failure.details, f"Confirmed: {seen}, where {curve}."))
        return _inconclusive(failure, span, f"the error does not outgrow the claim: {seen}, and {curve}")


@dataclass(frozen=True)
class TailLaw(Check):
    """The check that the quantiles grow exactly like delta^-exponent or, if the exponent is 0, like log(1/delta)."""

    kind: ClassVar[str] = "tail"
    trial: Callable[[float], Trial]
    """The function that builds the trial, given the smallest delta to reach."""
    exponent: float | Callable[[Span], float]
    """For a law that is still bending at these depths, a function gives the power that it shows over a range."""
    runs: int
    """The number of runs in each round of multilevel splitting."""
    steps: Callable[[float], float]
    """The function from delta to the approximate number of steps in a run at the (1 - delta)-quantile."""
    largest_delta: float
    smallest_delta: float = 1.0
    """The delta to reach, if the law needs a smaller one than the profile's."""
    closed_form: Callable[[Floats], Floats] | None = None
    """The exact quantile function, up to an added constant. If given, its increase per decade is checked too."""
    words: Mapping[str, str] = field(default_factory=dict)
    """Text for the report's table of tail laws, copied into the result's data. It includes the key `instance`."""
    confidence: float = CONFIDENCE

    def cost(self, profile: Profile) -> Cost:
        delta = min(self.smallest_delta, profile.smallest_delta)
        return splitting_cost(self.steps, delta, scaled_runs(self.runs, profile))

    def run(self, candidate: Candidate, context: Context) -> Finding:
        runs = scaled_runs(self.runs, context.profile)
        first_look = partial(self._measured, candidate, max(runs // _FIRST_LOOK, tails.FEWEST_RUNS))
        return early_pass(first_look, context) or self._measured(candidate, runs, context)

    def _measured(self, candidate: Candidate, runs: int, context: Context) -> Finding:
        profile, confidence = context.profile, self.confidence
        delta = min(self.smallest_delta, profile.smallest_delta)
        sample, obstacle = _sample(candidate, self.trial(delta), context.key, runs, delta)
        if sample.growth((tails.LARGEST_DELTA, sample.smallest_delta), confidence).per_decade.high == 0:
            summary = "Not the algorithm: the worst runs all have the same score, whatever their noise."
            raise EarlyVerdictError(Verdict.FAIL, summary, smallest_delta=sample.smallest_delta)
        span, margin = reached((self.largest_delta, delta), sample, obstacle), SLOPE_MARGIN * profile.looseness
        target = self.exponent(span) if callable(self.exponent) else self.exponent
        growth, allowed = sample.growth(span, confidence), (target - margin, target + margin)
        power = growth.power_of_delta
        finding = _concluded(sample, span, power, "power of 1/delta", target, allowed, runs, confidence)
        data = {**finding.data, **self.words, "power_of_delta": list(power), "per_decade": list(growth.per_decade)}
        data["error"] = self.trial(delta).error
        if self.closed_form:
            *_, exact = tails.exact_growth(self.closed_form, span)
            factor, data["exact_per_decade"] = level.MARGIN**profile.looseness, exact
            quantity, allowed = "steps for a tenfold smaller delta", (exact / factor, exact * factor)
            increase = _concluded(sample, span, growth.per_decade, quantity, exact, allowed, runs, confidence)
            both = f"; {increase.estimate:.3g} steps a decade, theory {exact:.3g}"
            finding = max(replace(finding, summary=finding.summary + both), increase, key=severity)
            data |= finding.data
        finding = replace(finding, data=data)
        if sample.smallest_delta > profile.smallest_delta and finding.verdict is not Verdict.FAIL:
            return _inconclusive(finding, span, f"the check could not reach delta = {delta:.2g}, because {obstacle}")
        return finding


def scaled_runs(standard: int, profile: Profile) -> int:
    """Scale the runs by sqrt(effort) only: a cheaper profile already loses precision to its shorter range of delta."""
    return max(round(standard * math.sqrt(profile.effort)), tails.FEWEST_RUNS)


def splitting_cost(steps: Callable[[float], float], delta: float, runs: int) -> Cost:
    """Return the cost of reaching `delta`, given the steps of a run at each quantile."""
    return Cost(round(sum(map(steps, np.geomspace(1, delta, splitting.rounds(delta) + 1)[1:]))), runs)


def plot_data(sample: TailSample, span: Span, confidence: float) -> dict[str, Any]:
    """Return the quantiles that a result stores for its plot."""
    first, last = max(span[0], tails.LARGEST_DELTA), sample.smallest_delta
    deltas = np.geomspace(first, last, 1 + round(_STORED_A_DECADE * math.log10(first / last)))
    quantiles = [list(each) for each in sample.quantiles(deltas, confidence)]
    return {"span": span, "deltas": deltas.tolist(), "quantiles": quantiles}


def _sample(candidate: Candidate, trial: Trial, key: int, runs: int, delta: float) -> tuple[TailSample, str]:
    sample, unfinished, obstacle = splitting.split(candidate.for_ensembles(), trial, key, runs, delta)
    if unfinished:
        share = share_of_runs(unfinished.share)
        late = f"Not the algorithm: after {unfinished.steps:,} steps, {share} had not reached the goal."
        summary = late if trial.timed else f"Misses the guarantee: the score is inf or nan in {share}."
        raise EarlyVerdictError(Verdict.FAIL, summary, smallest_delta=sample.smallest_delta)
    return sample, obstacle


def reached(span: Span, sample: TailSample, obstacle: str) -> Span:
    """Return the part of the span that the sample reaches, or end the check as inconclusive if that is too short."""
    if sample.smallest_delta > span[1] and sample.smallest_delta > span[0] / 3:
        summary = f"The check could not go below delta = {sample.smallest_delta:.2g}, because {obstacle}."
        raise EarlyVerdictError(Verdict.INCONCLUSIVE, summary, smallest_delta=sample.smallest_delta)
    return span[0], max(span[1], sample.smallest_delta)


def _concluded(
    sample: TailSample,
    span: Span,
    estimate: Estimate,
    quantity: str,
    target: float,
    allowed: tuple[float, float],
    runs: int,
    confidence: float = CONFIDENCE,
) -> Finding:
    finding = conclude(
        estimate,
        quantity=f"{delta_range(span)}, {quantity}",
        target=target,
        allowed=allowed,
        runs=runs,
        confidence=confidence,
        data={"quantity": quantity, **plot_data(sample, span, confidence)},
        too_high="Misses the guarantee" if allowed[0] == -math.inf else "Not the algorithm",
    )
    return replace(finding, smallest_delta=sample.smallest_delta)


def share_of_runs(share: float) -> str:
    return f"about one run in {rounded(1 / share)}" if share < 0.5 else "most runs"


def delta_range(span: Span) -> str:
    return "from delta = {:.2g} to {:.2g}".format(*span)


def _inconclusive(finding: Finding, span: Span, reason: str) -> Finding:
    known = finding.estimate is not None and math.isfinite(finding.estimate)
    seen = f"{finding.data['quantity']} about {finding.estimate:.3g}, theory {finding.target:.3g}, but " * known
    return replace(finding, verdict=Verdict.INCONCLUSIVE, summary=f"{delta_range(span)}, {seen}{reason}", details=())

"""What the statistical checks share: gathering scores, and turning an estimate into a finding."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tailproof.core.candidates import Candidate
from tailproof.core.claims import Context
from tailproof.numerics.statistics import Bend, Estimate
from tailproof.profiles import CONFIDENCE
from tailproof.records.results import Finding, Verdict
from tailproof.simulation.ensemble import Ensemble, Trial, simulate
from tailproof_reference.randomness import derive_key
from tailproof_reference.validation import require

_MOST_FACTOR = 1000  # a larger factor on the runs is not reported: it only shows that the estimate is on the margin


class EarlyVerdictError(Exception):
    """Raised to end a check whose verdict is clear before there is an estimate."""

    def __init__(self, verdict: Verdict, summary: str, details: tuple[str, ...] = (), **more: Any) -> None:
        self.finding = Finding(verdict, summary, details, **more)


def measure(candidate: Candidate, trial: Trial, key: int, runs: int) -> Ensemble:
    ensemble = simulate(candidate.for_ensembles(), trial, key, runs)
    if diverged := int(np.sum(~np.isfinite(ensemble.scores))):
        raise EarlyVerdictError(Verdict.FAIL, f"Misses the guarantee: {diverged:,} of {runs:,} runs end in inf or nan.")
    return ensemble


def early_pass(first_look: Callable[[Context], Finding], context: Context) -> Finding | None:
    """The finding of a smaller measurement on noise of its own, if the profile allows one and it passes.

    Only the full measurement can give another verdict, so correct code fails no more often than without this one.
    Each passes a value beyond the margin with at most half the chance that the confidence leaves, since that takes an
    error on one side. So the two together keep to the confidence.
    """
    if context.profile.looks_twice:
        with suppress(EarlyVerdictError):
            finding = first_look(replace(context, key=derive_key(context.key, "first look")))
            if finding.verdict is Verdict.PASS:
                return replace(finding, data={**finding.data, "first_look": True})
    return None


def require_nonzero_error(logs: Any) -> None:
    if not np.isfinite(logs).all():
        raise EarlyVerdictError(
            Verdict.FAIL, "Not the algorithm: the error is exactly 0, which the noise makes impossible."
        )


def require_horizons(horizons: Sequence[float]) -> None:
    rising = all(0 < low < high for low, high in pairwise(horizons))
    require(len(horizons) >= 3 and rising, "horizons", horizons, "three or more, rising")


def require_margin(margin: float | None) -> None:
    require(margin is None or 0 < margin < 10, "margin", margin, "a positive number, in the units of the exponent")


def rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def bend_note(bend: Bend, axis: str, margin: float) -> str:
    settled = max(bend.settled_at(margin / 5), 4 * bend.end)
    return (
        f"The slope is still bending with {axis}: it goes from {bend.first:.3f} at the start of the grid to "
        f"{bend.last:.3f} at its end, so another grid, as in another profile, gives another interval. If the bend "
        f"fades like {axis}^(-1/3), a grid up to {axis} = {rounded(settled)} settles it to within {margin / 5:.2g}."
    )


def severity(finding: Finding) -> int:
    return (Verdict.PASS, Verdict.INCONCLUSIVE, Verdict.FAIL).index(finding.verdict)


def conclude(
    estimate: Estimate,
    *,
    quantity: str,
    target: float,
    allowed: tuple[float, float],
    runs: int,
    data: Mapping[str, Any],
    too_high: str = "Misses the guarantee",
    confidence: float = CONFIDENCE,
) -> Finding:
    """Judge an estimate. One too high contradicts the theorem; one too low shows only that the algorithm differs."""
    low, high = allowed
    verdict, details = estimate.verdict(low, high), tuple[str, ...]()
    wanted = f"at most {high:.3g}" if low == -math.inf else f"{low:.3g} to {high:.3g}"
    summary = f"{quantity} {estimate.value:.3g} [{estimate.low:.3g}, {estimate.high:.3g}], "
    summary += f"allowed {wanted}" if target == high else f"theory {target:.3g}, allowed {wanted}"
    if verdict is Verdict.FAIL:
        summary = f"{too_high if estimate.low > high else 'Not the algorithm'}: {summary}"
    elif verdict is Verdict.INCONCLUSIVE:
        needed = estimate.runs_to_decide(low, high, runs)
        enough = f"about {rounded(needed)}" if needed < _MOST_FACTOR * runs else f"over {_MOST_FACTOR * runs:,}"
        summary += f"; {enough} runs would decide, in place of {runs:,}"
    if verdict is not Verdict.FAIL and not estimate.low <= target <= estimate.high:
        summary += f"; the interval excludes {target:.3g}"
        details = (_excluded(estimate, target, verdict, two_sided=low > -math.inf),)
    interval = (estimate.low, estimate.high)
    data = {"runs": runs, "allowed": allowed, **data}
    return Finding(verdict, summary, details, estimate.value, interval, confidence, target, low > -math.inf, data)


def _excluded(estimate: Estimate, target: float, verdict: Verdict, *, two_sided: bool) -> str:
    side = "above" if estimate.low > target else "below"
    opening = (
        f"The whole interval lies {side} the claimed {target:.3g}, so that is not the value on this instance and range."
    )
    if side == "below" and not two_sided:
        return f"{opening} An upper bound allows that, but a harder instance may still break it."
    return opening + " It passes only because the gap is within the margin." * (verdict is Verdict.PASS)

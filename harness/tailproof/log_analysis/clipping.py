"""What clipping would have done to the healthy steps, and whether it would help. It needs no model of the tail."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tailproof.log_analysis import story
from tailproof.log_analysis.drift import PooledNorms
from tailproof.log_analysis.tail_estimates import TailFit
from tailproof_reference.interfaces import Floats

_SHARES = (0.5, 0.2, 0.05, 0.01, 0.001)  # the shares of the steps that the listed thresholds clip
_FIRST_SHARE = 0.05  # caps the large draws, and leaves 19 steps in 20 unchanged
_COMMON_DEFAULT = 1.0
_LATE = 10  # the last tenth of each run shows what a fixed threshold does once the scale has drifted
_GAUSSIAN_REMOVED, _WORTH_REMOVING = 0.09, 0.3  # of the mean square; exponential noise loses 0.2, Student's t3 0.4
_FAR_ABOVE = 3  # times the threshold. A power tail that has come this far will go further.


@dataclass(frozen=True, eq=False)
class Thresholds:
    pool: PooledNorms
    tail: TailFit
    """A censored norm counts as the largest finite one."""

    @cached_property
    def _ordered(self) -> Floats:
        return np.sort(self.pool.sizes) if self.pool.is_rescaled else self.tail.sizes[::-1]

    def _exceeded_by(self, share: float, ordered: Floats) -> float:
        sizes = ordered[np.count_nonzero(ordered == 0) :]
        return float(sizes[min(len(sizes) - 1, int((1 - share) * (len(sizes) + self.tail.censored)))])

    def threshold(self, share: float = _FIRST_SHARE) -> float:
        return _rounded(self._exceeded_by(share, self._ordered))

    @cached_property
    def _steady_threshold(self) -> float:
        return self._exceeded_by(_FIRST_SHARE, self.tail.sizes[::-1])

    @cached_property
    def removed(self) -> float:
        """The share of the mean squared norm, which sets SGD's error, that clipping removes at a steady scale."""
        squares, cap = (self.tail.sizes / self.tail.sizes[0]) ** 2, (self._steady_threshold / self.tail.sizes[0]) ** 2
        excess = np.sum(squares[squares > cap] - cap) + self.tail.censored * (1 - cap)
        return float(excess / (squares.sum() + self.tail.censored))

    @property
    def is_narrow(self) -> bool:
        """Whether large norms matter no more than in Gaussian noise, and none is twice the threshold."""
        return bool(self.removed < _GAUSSIAN_REMOVED and self.tail.sizes[0] < 2 * self._steady_threshold)

    def helps(self, is_power: bool) -> bool:
        is_far = self.tail.censored or self.tail.sizes[0] > _FAR_ABOVE * self._steady_threshold
        return bool(self.removed > _WORTH_REMOVING or (is_power and is_far))

    def advice(self, helps: bool, has_events: bool) -> list[str]:
        first = self._effect(self.threshold())
        effect = (
            f"clips {_percent(first['clipped'])} of the healthy steps, and removes {_percent(self.removed)} of their "
            "mean squared norm"
        )
        if helps:
            lines = [
                f"Try a clipping threshold of {first['threshold']:g} first. This threshold {effect}. "
                "That is a rule of thumb; `tailproof compare` tunes one."
            ]
            if self.pool.is_rescaled:
                lines.append(f"To clip as often at every stage, use {self._relative:g} times the running median.")
            return lines
        lines = [
            f"Clipping would do little against the noise in this log: a threshold of {first['threshold']:g} {effect}."
        ]
        if has_events:
            lines.append(
                f"As a guard against spikes or a divergence, {self.threshold(_SHARES[-1]):g} would leave 999 healthy "
                "steps in 1,000 unchanged. Norms cannot show whether it would have prevented them."
            )
        return lines

    @property
    def _relative(self) -> float:
        return _rounded(self._steady_threshold / self.pool.scales[1])

    @cached_property
    def values(self) -> dict[str, Any]:
        thresholds = {self.threshold(share) for share in _SHARES if share * len(self._ordered) >= 1}
        if 0.1 * self.threshold(0.5) < _COMMON_DEFAULT < 100 * self.threshold(0.5):
            thresholds.add(_COMMON_DEFAULT)
        rows = [self._effect(threshold) for threshold in sorted(thresholds)]
        if self.pool.is_rescaled:
            late = np.concatenate([run.sizes[-len(run.sizes) // _LATE :] for run in self.pool.runs])
            for row in rows:
                row["clipped_late"] = float(np.mean(late > row["threshold"]))
        relative = self._relative if self.pool.is_rescaled else None
        return {"threshold": self.threshold(), "relative_threshold": relative, "thresholds": rows}

    def table(self) -> list[str]:
        heading = ["threshold", "clipped", "bias", *["late"] * self.pool.is_rescaled]
        rows = [
            [f"{first:g}", *map(_percent, shares)] for first, *shares in map(dict.values, self.values["thresholds"])
        ]
        bias = (
            "The bias is the share of the mean norm that clipping removes, and bounds the change of the mean gradient."
        )
        return [
            bias + " Late is the share that is clipped in the last tenth of the run." * self.pool.is_rescaled,
            *story.table([heading, *rows]),
        ]

    def _effect(self, threshold: float) -> dict[str, float]:
        ordered, censored = self._ordered, self.tail.censored
        excesses = ordered[ordered > threshold] - threshold
        bias = (excesses.sum() + censored * max(0, ordered[-1] - threshold)) / (ordered.sum() + censored * ordered[-1])
        return {"threshold": threshold, "clipped": (len(excesses) + censored) / self.tail.total, "bias": float(bias)}


def _rounded(threshold: float) -> float:
    return float(f"{threshold:.3g}")


def _percent(share: float) -> str:
    return (
        f"{100 * share:.0f}%" if share >= 0.0995 else f"{100 * share:.2g}%" if share > 1e-4 or not share else "<0.01%"
    )

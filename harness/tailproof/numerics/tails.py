"""Estimates of how the (1 - delta)-quantile Q of a score grows as delta falls.

They use only the increments (spacings) of Q against the depth s = log(1/delta), so shifting or scaling the scores
changes no power. If Q grows like delta^-xi, the log spacing is linear in s with slope xi. If Q grows like s^b, it is
linear in log s with slope b - 1. Over a short range either looks like the other, with xi = (b - 1) / s.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tailproof.numerics.statistics import Estimate, around, line
from tailproof_reference.interfaces import Floats

LIGHTEST_POWER_LAW = 0.25
"""A power of 1/delta below this rules out a power law of index 3 or less. Such a law has 1/3 or more in the limit, but
Student's t with 3 degrees of freedom shows only 0.29 between delta = 0.1 and 0.001."""
LARGEST_DELTA = 0.1
"""The failure probability at which the tail begins. The body of a distribution says nothing about its tail."""
HIGH_CONFIDENCE = 0.9999
"""The confidence with which a power law must be ruled out. At 0.99, one sample in 100 of index 3 would pass."""
GROUPS = 32
"""The number of groups of independent runs. The jackknife leaves out each group in turn."""
FEWEST_RUNS = 1000
"""The fewest runs for a tail estimate: with fewer, under ten scores lie beyond delta = 0.01."""

_DECISIVE_DELTA = 1e-3  # ruling out a power law needs this delta: above it, a stable law near 2 looks Gaussian
_BINS_A_DECADE, _FEWEST_BINS, _POINTS_A_BIN = 3, 5, 8  # Q is averaged over each bin before it is differenced
_DEEPEST_SPAN = 100  # a power law can be ruled out only between the smallest delta and this multiple of it
_LEAST_SPACING = 1e-3  # bounded scores give spacings of 0, which become this share of the mean earlier spacing
_WIDEST_GAP = math.log(40)  # in s, between neighbouring scores; across a wider gap, Q's shape is unknown
_RESOLUTION = 0.02  # the step in s at which Q is tabulated

Span: TypeAlias = tuple[float, float]
"""A range of delta, with the larger end first."""


class Stratum(NamedTuple):
    """A sample of equally weighted scores, conditional on exceeding the threshold of the previous stratum."""

    scores: Floats
    ancestors: NDArray[np.int64]
    """For each score, the independent run that it descends from."""
    threshold: float = math.inf
    """Scores above this value are represented by the next stratum."""


class Growth(NamedTuple):
    """Three estimates from the same spacings. An interval is infinite if too many scores are tied to compute it."""

    power_of_delta: Estimate
    """xi in Q ~ delta^-xi: 1 / index for a power law, and 0 if Q is linear in log(1/delta)."""
    power_of_log: Estimate
    """b in Q ~ log(1/delta)^b, if Q does grow so."""
    per_decade: Estimate
    """The average increase of Q when delta falls tenfold."""


class Reading(NamedTuple):
    """A sample's evidence on whether Q grows like a power of log(1/delta) or like a power of 1/delta."""

    power_of_log: Estimate
    """b in Q ~ log(1/delta)^b. Its interval ends at inf unless the most extreme scores rule out a power law."""
    deepest: Growth
    smallest_delta: float

    @property
    def rules_out_power_law(self) -> bool:
        light = self.deepest.per_decade.high == 0 or self.deepest.power_of_delta.high < LIGHTEST_POWER_LAW
        return light and self.smallest_delta <= _DECISIVE_DELTA

    @property
    def is_tied(self) -> bool:
        return not math.isfinite(self.power_of_log.low)

    def deciding_delta(self, power_of_log: float) -> float:
        """Return a delta, a power of ten well below the sample's, that would tell this growth from a power law."""
        return min(deciding_delta(power_of_log), 10.0 ** math.floor(math.log10(self.smallest_delta / 10)))

    def why_inconclusive(self, power_of_log: float, largest_deciding_delta: float = 1.0) -> str:
        deciding = min(self.deciding_delta(power_of_log), largest_deciding_delta)
        return (
            "a power law of index 3 or less is not ruled out: the deepest quantiles grow like delta^-xi, with "
            "xi = {:.2g} [{:.2g}, {:.2g}]. ".format(*self.deepest.power_of_delta)
            + f"A range down to delta = {deciding:.0e} would decide"
        )


class TailSample:
    """A sample whose quantiles reach `smallest_delta`. Its intervals come from a jackknife over groups of ancestors."""

    def __init__(self, strata: Sequence[Stratum], smallest_delta: float) -> None:
        self._strata, self.smallest_delta = strata, smallest_delta

    @classmethod
    def plain(cls, scores: Floats) -> Self:
        """Build a sample from independent runs. They are sorted before being grouped, so their order is irrelevant."""
        ancestors = np.random.default_rng(0).permutation(len(scores))
        return cls([Stratum(np.sort(scores), ancestors)], smallest_plain_delta(len(scores)))

    @property
    def deepest(self) -> Span:
        return min(LARGEST_DELTA, _DEEPEST_SPAN * self.smallest_delta), self.smallest_delta

    def quantiles(self, deltas: Floats, confidence: float) -> list[Estimate]:
        return [_jackknife(column, confidence) for column in self._replicates(deltas).T]

    @np.errstate(divide="ignore", invalid="ignore")
    def growth(self, span: Span, confidence: float) -> Growth:
        """Fit Q's growth over `span`. In a plain sample, the power of log(1/delta) weights each bin by its runs.

        Every other fit weights all bins equally: the power of 1/delta must be sensitive to the most extreme runs.
        """
        depths, spacings = _spacings(self._replicates, span)
        so_far = np.cumsum(spacings, axis=1) / np.arange(1, len(depths) + 1)
        logs = np.log(np.maximum(spacings, _LEAST_SPACING * so_far)) + (np.nan if self._has_gap(span) else 0)
        precisions = np.exp(-depths) if len(self._strata) == 1 else np.ones(len(depths))
        _, on_depth = line(depths, np.zeros(len(depths)))
        _, on_log = line(np.log(depths), np.zeros(len(depths)), precisions)
        misfit = _misfit(depths, logs, precisions) * float(np.sum(on_log**2 / precisions))
        return Growth(
            _jackknife(logs @ on_depth, confidence),
            _jackknife(logs @ on_log + 1, confidence, misfit),
            _jackknife(so_far[:, -1], confidence),
        )

    def reading(self, largest_delta: float, confidence: float) -> "Reading":
        power = self.growth((largest_delta, self.smallest_delta), confidence).power_of_log
        reading = Reading(power, self.growth(self.deepest, HIGH_CONFIDENCE), self.smallest_delta)
        return reading if reading.rules_out_power_law else reading._replace(power_of_log=power._replace(high=math.inf))

    def _has_gap(self, span: Span) -> bool:
        depths, _ = self._curve()
        within = (depths[1:] > -math.log(span[0])) & (depths[:-1] < -math.log(span[1]))
        return bool(np.any(np.diff(depths)[within] > _WIDEST_GAP))

    def _replicates(self, deltas: Floats) -> Floats:
        """Return Q at each delta: from all the runs in the first row, and with one group left out in each other row."""
        (depths, table), wanted = self._table, -np.log(deltas)
        return np.array([np.interp(wanted, depths, row, right=np.nan) for row in table])

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        depths = np.arange(0, _RESOLUTION - math.log(self.smallest_delta), _RESOLUTION)
        return depths, np.array([np.interp(depths, *self._curve(group)) for group in range(-1, GROUPS)])

    @cached_property
    def _distinct(self) -> list[tuple[Floats, NDArray[np.intp], NDArray[np.intp], NDArray[np.int64]]]:
        """For each stratum: its sorted distinct scores, each run's index among them, their counts, and runs' groups."""
        return [
            (*np.unique(each.scores, return_inverse=True, return_counts=True), each.ancestors % GROUPS)
            for each in self._strata
        ]

    def _curve(self, left_out: int = -1) -> tuple[Floats, Floats]:
        """Return s at the middle of each distinct score's mass, and those scores. Interpolating them smooths ties.

        No run is in group -1.
        """
        probability, scores, probabilities = 1.0, [], []
        for stratum, (distinct, indices, counts, groups) in zip(self._strata, self._distinct, strict=True):
            kept = counts - np.bincount(indices[groups == left_out], minlength=len(counts))
            own, total = distinct.searchsorted(stratum.threshold, "right"), max(kept.sum(), 1)
            known = np.flatnonzero(kept[: min(own, distinct.searchsorted(math.inf))] > 0)
            sizes = kept[known]
            scores.append(distinct[known])
            probabilities.append((total - sizes.cumsum() + sizes / 2) * (probability / total))
            probability *= kept[own:].sum() / total
        return -np.log(np.concatenate(probabilities)), np.concatenate(scores)


def smallest_plain_delta(runs: int) -> float:
    """Return the smallest delta for independent runs. At least ten runs lie beyond its quantile."""
    return max(10, math.sqrt(runs) / 10) / runs


def deciding_delta(power_of_log: float) -> float:
    """Return a delta, as a power of ten, at which log(1/delta)^power grows clearly slower than every power law."""
    middle = max(power_of_log - 1, 0) / (0.8 * LIGHTEST_POWER_LAW) / math.log(10)
    return 10.0 ** -math.ceil(min(middle + math.log10(_DEEPEST_SPAN) / 2, 300))


def exact_growth(quantile: Callable[[Floats], Floats], span: Span) -> tuple[float, float, float]:
    """Return the true values of the three fields of `Growth`, for a distribution with a known quantile function."""
    depths, spacings = _spacings(quantile, span)
    on_depth, on_log = (line(x, np.log(spacings))[0] for x in (depths, np.log(depths)))
    return float(on_depth), float(on_log + 1), float(spacings.mean())


def _spacings(quantile: Callable[[Floats], Floats], span: Span) -> tuple[Floats, Floats]:
    """Return s at each border between two bins, and the increase of Q there for a tenfold fall of delta."""
    decades = math.log10(span[0] / span[1])
    bins = max(_FEWEST_BINS, round(_BINS_A_DECADE * decades))
    values = quantile(np.geomspace(*span, 2 * bins * _POINTS_A_BIN + 1)[1::2])
    means = values.reshape(*values.shape[:-1], bins, _POINTS_A_BIN).mean(axis=-1)
    return -np.log(np.geomspace(*span, bins + 1)[1:-1]), np.diff(means) * bins / decades


def _misfit(depths: Floats, logs: Floats, precisions: Floats) -> float:
    """Return the variance of the log spacings about the better of the two lines, less the part due to sampling.

    A few rare events make Q a staircase, whose slope between two deltas says little however many runs there are.
    """
    if not np.isfinite(logs).all():
        return 0.0
    variances = []
    for abscissa in depths, np.log(depths):
        slopes, heights = np.polyfit(abscissa, logs.T, 1, w=np.sqrt(precisions))
        residuals = (logs - heights[:, None] - np.outer(slopes, abscissa)) * np.sqrt(precisions)
        noise = (GROUPS - 1) * residuals[1:].var(axis=0).sum()
        variances.append((np.sum(residuals[0] ** 2) - noise) / (len(depths) - 2))
    return max(min(variances), 0.0)


def _jackknife(replicates: Floats, confidence: float, further_variance: float = 0.0) -> Estimate:
    value, others = replicates[0], replicates[1:]
    if not np.isfinite(replicates).all():
        return Estimate(float(value), -math.inf, math.inf)
    return around(value, (len(others) - 1) * float(others.var()) + further_variance, len(others), confidence)

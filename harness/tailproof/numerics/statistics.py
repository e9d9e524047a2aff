"""Confidence intervals, and the one rule that turns an interval into a verdict.

Every worker runs these, and importing scipy.stats or statsmodels would take it longer than most checks do.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from tailproof.records.results import Verdict
from tailproof_reference.interfaces import Floats

_BEND_CONFIDENCE, _LEAST_BEND = 0.99, 0.01  # a smaller change of slope is negligible beside a margin of 0.05
_FADING = 1 / 3


class Estimate(NamedTuple):
    """A value with the two ends of its confidence interval."""

    value: float
    low: float
    high: float

    def verdict(self, low: float, high: float) -> Verdict:
        """Pass if the interval lies within [low, high], fail if wholly outside, and otherwise inconclusive."""
        if low <= self.low and self.high <= high:
            return Verdict.PASS
        return Verdict.FAIL if self.high < low or self.low > high else Verdict.INCONCLUSIVE

    def runs_to_decide(self, low: float, high: float, runs: int) -> float:
        """Return the runs needed for a verdict, if the estimate held and its interval shrank like 1 / sqrt(runs).

        It is at least twice `runs`, since a smaller increase narrows the interval by less than the estimate moves.
        """
        edge = min(low, high, key=lambda edge: abs(edge - self.value))
        half_width = self.high - self.value if edge > self.value else self.value - self.low
        return runs * max((half_width / (edge - self.value)) ** 2, 2) if edge != self.value else math.inf


Summary: TypeAlias = Callable[[Floats], tuple[float, float]]
"""A function from the runs' scores to the logarithm of their typical size and the variance of that logarithm."""


def log_mean(scores: Floats) -> tuple[float, float]:
    """Return the log of the mean, and its delta-method variance, which needs a moderate coefficient of variation."""
    return np.log(scores.mean()), _variance_of_mean(scores / scores.mean())


def mean_log(scores: Floats) -> tuple[float, float]:
    """Return the log of the geometric mean, which is robust to a heavy tail, and its variance."""
    return np.log(scores).mean(), _variance_of_mean(np.log(scores))


def log_quantile(delta: float) -> Summary:
    """Summarize by the log of the (1 - delta)-quantile, with a variance from the order statistics around it."""

    def summary(scores: Floats) -> tuple[float, float]:
        offset = 2 * math.sqrt(delta * (1 - delta) / len(scores))
        low, middle, high = np.log(np.quantile(scores, np.clip(1 - delta + np.array([-offset, 0, offset]), 0, 1)))
        return middle, ((high - low) / 4) ** 2

    summary.__name__ = f"{1 - delta:g}-quantile"  # for a plot's axis
    return summary


def _variance_of_mean(values: Floats) -> float:
    return float(values.var(ddof=1)) / len(values) if len(values) > 1 else 0.0


def around(value: float, variance: float, runs: int, confidence: float) -> Estimate:
    half_width = float(scipy.special.stdtrit(max(runs - 1, 1), (1 + confidence) / 2)) * math.sqrt(variance)
    return Estimate(float(value), float(value - half_width), float(value + half_width))


def slope(grid: Floats, logs: Floats, variances: Floats, runs: int, confidence: float) -> Estimate:
    """Estimate the slope of `logs` against log(grid), where every grid point has its own independent runs.

    The interval comes from the known variances, since one from a few residuals would cover too rarely. The weights are
    equal, so that the quantity estimated does not depend on the noise.
    """
    value, weights = line(np.log(grid), logs)
    return around(value, float(weights**2 @ variances), runs, confidence)


class Bend(NamedTuple):
    """How a slope changes along the grid."""

    first: float
    """The slope between the first two grid points."""
    last: float
    """The slope between the last two."""
    change: Estimate
    start: float
    end: float

    @property
    def is_clear(self) -> bool:
        return self.change.low * self.change.high > 0 and abs(self.change.value) >= _LEAST_BEND

    def settled_at(self, tolerance: float) -> float:
        """Return the grid point from which the slope is within `tolerance` of its limit.

        This assumes a lower-order term that decays like T^(-1/3) against the main one, as is typical of these theorems.
        """
        fading = (self.end / self.start) ** _FADING
        return self.end * max(abs(self.last - self.first) / (fading - 1) / tolerance, 1) ** (1 / _FADING)


def bend(grid: Floats, logs: Floats, variances: Floats, runs: int) -> Bend:
    """Return how the slope changes from the first pair of grid points to the last."""
    x, first, last = np.log(grid), np.zeros(len(grid)), np.zeros(len(grid))
    first[:2], last[-2:] = np.array([-1, 1]) / (x[1] - x[0]), np.array([-1, 1]) / (x[-1] - x[-2])
    change = around(float((last - first) @ logs), float((last - first) ** 2 @ variances), runs, _BEND_CONFIDENCE)
    return Bend(float(first @ logs), float(last @ logs), change, float(grid[1]), float(grid[-1]))


def quantile(ordered: Floats, delta: float, confidence: float) -> Estimate:
    """Estimate the (1 - delta)-quantile of sorted, non-negative scores, with a distribution-free interval."""
    n = len(ordered)

    def chance_of_at_most(count: int) -> float:
        """Of scores under the quantile."""
        return float(scipy.special.bdtr(count, n, 1 - delta))

    low, high = (bisect_left(range(n), (1 + side * confidence) / 2, key=chance_of_at_most) for side in (-1, 1))
    value = ordered[min(n, math.ceil(n * (1 - delta))) - 1]
    ends = ordered[low - 1] if low else 0.0, ordered[high] if high < n else math.inf  # too few scores bound no end
    return Estimate(float(value), *map(float, ends))


def bounded_mean(scores: Floats, ceiling: float, confidence: float) -> Estimate:
    """Estimate the mean of scores in [0, ceiling], with Hoeffding's distribution-free interval in its entropy form."""
    share = min(float(scores.mean()) / ceiling, 1.0)
    allowed = math.log(2 / (1 - confidence)) / len(scores)

    def end(limit: float) -> float:
        def excess(q: float) -> float:
            return scipy.special.rel_entr(share, q) + scipy.special.rel_entr(1 - share, 1 - q) - allowed

        return limit if excess(limit) <= 0 else scipy.optimize.bisect(excess, share, limit)

    return Estimate(share * ceiling, end(0.0) * ceiling, end(1.0) * ceiling)


def line(abscissa: Floats, values: Floats, precisions: Floats | float = 1.0) -> tuple[float, Floats]:
    """Return the slope of a weighted least-squares line, and the coefficient of each value in that slope."""
    roots = np.sqrt(precisions)
    coefficients = np.linalg.pinv((roots * np.array([np.ones(len(abscissa)), abscissa])).T)[1]
    return coefficients @ (roots * values), coefficients * roots

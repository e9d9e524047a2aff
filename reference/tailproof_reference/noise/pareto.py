"""The Pareto law."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import beta, exprel, hyp2f1

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels import power, variates
from tailproof_reference.noise.law import Law
from tailproof_reference.noise.stable import Gaussian
from tailproof_reference.randomness import Source
from tailproof_reference.validation import require

_EXACT = 16  # enough that the tests cannot tell the result from brute force, as they can with 1
_LARGEST_SUMMED = 64  # up to here summing is as quick


@dataclass(frozen=True)
class Pareto(Law):
    """scale U^(-1 / tail_index) with a random sign or, if skewed, less its mean."""

    tail_index: float
    skewed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 < self.tail_index < math.inf, "tail_index", self.tail_index, "finite and above 1")

    def sample(self, source: Source, rows: int) -> Floats:
        a, scale = self.tail_index, float(self.scale)
        mean = scale * a / (a - 1) if self.skewed else 0.0
        out = np.empty((bits := source.words(rows)).shape)
        variates.pareto(bits, power.tabulate(-1 / a), scale, mean, not self.skewed, out)
        return out

    def mean(self, source: Source, rows: int, n: int) -> Floats:
        """For a large batch, the largest few variates exactly, and the rest as a normal variate.

        Given the largest few, the others are independent and bounded by the smallest of those, so their sum is close
        to normal. The stable limit of the whole sum would not do: at index 1.8 it is still 0.04 off at n = 1e6.
        """
        if n <= _LARGEST_SUMMED:
            return super().mean(source, rows, n)
        a, log_n, others = self.tail_index, math.log(n), (n - _EXACT) / n  # only ratios and logs of n: it has any size
        spacings, signs = source.split("largest").uniform(2 * _EXACT * rows).reshape(2, _EXACT, rows, -1)
        for_total, for_others = Gaussian().sample(source.split("others"), 2 * rows).reshape(2, rows, -1)
        # The i-th smallest of n uniforms is the i-th partial sum of n + 1 exponentials over their total. The last
        # n + 1 - _EXACT add up to a gamma variate, which is Wilson and Hilferty's cube.
        sums, ninth = np.cumsum(-np.log(spacings), axis=0), 1 / (9 * (n + 1 - _EXACT))
        total = sums[-1] * (1 / n) + (others + 1 / n) * (1 - ninth + math.sqrt(ninth) * for_total) ** 3
        log_sizes = (log_n - np.log(sums / total)) / a
        log_cut, shares = log_sizes[-1], np.exp(log_sizes - log_n)
        below, growth = -np.expm1(-a * log_cut), (2 - a) * log_cut
        variance = a * log_cut * exprel(-np.abs(growth)) * np.exp(np.maximum(growth, 0) - log_n) / below  # over n
        if self.skewed:
            centre = a / (a - 1)
            shortfall = centre * (np.exp((1 - a) * log_cut) - np.exp(-a * log_cut)) / below
            variance -= (centre - shortfall) ** 2 * (1 / n)
            known = np.cumsum(shares - centre * (1 / n), axis=0)[-1] - others * shortfall
        else:
            known = np.cumsum(np.copysign(shares, signs - 0.5), axis=0)[-1]
        return self.scale * (known + np.sqrt(others * np.maximum(variance, 0)) * for_others)

    def unit_moment(self, p: float) -> float:
        a = self.tail_index
        if p >= a:
            return math.inf
        if not self.skewed:
            return a / (a - p)
        centre = a / (a - 1)
        above = beta(p + 1, a - p)
        below = a ** -(p + 1) / (p + 1) * hyp2f1(a + 1, p + 1, p + 2, 1 / a)
        return float(a * centre ** (p - a) * (above + below))

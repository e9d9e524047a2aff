"""Laws of noise that the drawn rates need beyond those of the reference."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from tailproof.declaring.rates import kernels
from tailproof_reference.interfaces import Floats
from tailproof_reference.noise import Gaussian, Law, SubWeibull
from tailproof_reference.randomness import Source


@dataclass(frozen=True)
class Rare(Law):
    """A variate of another law with the given probability, else 0. It keeps that law's skew."""

    law: Law
    probability: float

    def sample(self, source: Source, rows: int) -> Floats:
        heights = self.law.sample(source, rows)
        heights *= source.split("rare").words(rows) <= np.uint64(self.probability * 2.0**63) * np.uint64(2)
        heights *= self.scale
        return heights

    def unit_moment(self, p: float) -> float:
        return self.probability * self.law.sigma(p) ** p


@dataclass(frozen=True)
class SkewedWeibull(Law):
    """scale (E / 4)^theta less its mean, for a standard exponential E.

    For theta up to 3, E exp((|Z| / scale)^(1 / theta)) is at most 2.
    """

    theta: float

    def sample(self, source: Source, rows: int) -> Floats:
        sizes = np.abs(SubWeibull(self.theta, scale=self.scale * 0.5**self.theta).sample(source, rows))
        sizes -= self.scale * self._mean
        return sizes

    def unit_moment(self, p: float) -> float:
        if p == 2:
            return math.gamma(1 + 2 * self.theta) / 16**self.theta - self._mean**2
        theta, mean = self.theta, self._mean
        return _integral(lambda e: abs((e / 4) ** theta - mean) ** p * math.exp(-e), 4 * mean ** (1 / theta))

    @property
    def _mean(self) -> float:
        return math.gamma(1 + self.theta) / 4**self.theta


@dataclass(frozen=True)
class InverseGaussian(Law):
    """An inverse Gaussian variate, centred, with standard deviation `scale` and the given skewness, which is not 0.

    The mean of n of them is another, with both divided by sqrt n. So a batch of any size costs one draw.
    """

    skewness: float

    def sample(self, source: Source, rows: int) -> Floats:
        return self.mean(source, rows, 1)

    def mean(self, source: Source, rows: int, n: int) -> Floats:
        normal = Gaussian(scale=abs(self.skewness) / 6).mean(source, rows, n)
        return kernels.inverse_gaussian(normal, source.split("root").uniform(rows), 3 * self.scale / self.skewness)

    def unit_moment(self, p: float) -> float:
        if p == 2:
            return 1.0
        variance = (self.skewness / 3) ** 2

        def density(x: float) -> float:
            return math.exp(-((x - 1) ** 2) / (2 * variance * x)) / math.sqrt(2 * math.pi * variance * x**3)

        return _integral(lambda x: abs(x - 1) ** p * density(x), 1) / variance ** (p / 2)


def _integral(integrand: Callable[[float], float], kink: float) -> float:
    """From 0 to infinity. The `expect` of scipy.stats would take a hundred times as long."""
    return sum(scipy.integrate.quad(integrand, *ends)[0] for ends in ((0, kink), (kink, math.inf)))

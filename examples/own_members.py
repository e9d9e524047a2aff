"""Objectives and noise of your own, which join the built-in ones in the search for a counterexample.

Try: tailproof check --suite examples/own_members.py --only rate/hunt
"""

import math
from dataclasses import dataclass, field

import numpy as np

from tailproof_reference.domains import Space
from tailproof_reference.noise import Law, StudentT
from tailproof_suites import authoring


@dataclass(frozen=True)
class Cosines:
    """An objective is a frozen dataclass of numbers and arrays, on `(runs, d)` points. Its minimum is 0, at x = 0.

    Listed as it is, an objective takes part in its own dimension, at the constants that it meets. It must meet the
    default ones, which are 1 but for mu = 1/4 and rho = 1/2. A function from `c` to objectives takes part at any.
    """

    curvature: float
    period: float
    dimension: int
    domain: Space = field(default_factory=Space)

    def value(self, x):
        k = math.tau / self.period
        return 2 * self.curvature / k**2 * np.sum(np.sin(k * x / 2) ** 2, axis=1)

    def subgradient(self, x):
        k = math.tau / self.period
        return self.curvature / k * np.sin(k * x)


@dataclass(frozen=True)
class OnOneSide:
    """Noise that depends on x: a variate times a direction, whose rows have a norm of at most 1.

    For a method that reads losses, add `potential(x)`, whose gradient is the direction. A law is scaled to sigma. Under
    `bounded` and `sub-Weibull` noise, the law must meet the assumption with its `scale` for sigma.
    """

    law: Law

    def direction(self, x):
        return (x > 0) / math.sqrt(x.shape[1])


THEOREM = authoring.theorem(
    "sgd",
    "with-my-members",
    problems=["smooth", lambda c: Cosines(c.smoothness, 8 * math.sqrt(c.gap / c.smoothness), c.dimension)],
    noise=["bounded variance", StudentT(3), OnOneSide(StudentT(3))],
    schedule=lambda c: {"step": min(1 / c.smoothness, math.sqrt(c.gap / (c.smoothness * c.horizon)) / c.sigma)},
    error="squared gradient norm",
    bound=lambda c: c.smoothness * c.gap / c.horizon + c.sigma * math.sqrt(c.smoothness * c.gap / c.horizon),
)
SUITE = authoring.suite("my paper", THEOREM)

"""What several algorithms' rates share. A rule's exponents give the rate, and its constants only choose the regime."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tailproof.extending.algorithms import Algorithm, Claim, Deviation, RateOnDrawnProblems, faults
from tailproof.extending.theorems import Instance, Rate, Trial, time_average
from tailproof_reference.noise import Along, Law
from tailproof_reference.problems import Huber, Noisy

HORIZONS = (256, 1024, 4096, 16384)
_SHORT_HORIZONS = (128, 256, 1024)  # of a first look
NO_BALL = ("box", "space")
"""The domains of a method whose paper projects in the method's own metric, which on a ball is another projection."""

# The ranges of what a rule leaves free. Every memory is short beside the first horizon.
BETA1 = (0.1, 0.5)  # above 0, which some libraries refuse
BETA2 = (0.5, 0.7)  # a spike stalls a coordinate for a few steps
THRESHOLD = (1.5, 3)  # in typical norms of the noise, so that a good share of the gradients is clipped

# Factors on the step, with which a method forgets its start as fast as plain SGD.
DIVIDED = 1.3  # a gradient is part of its own divisor
SUMMED = 1.1  # the gradient adds to the noise in AdaGrad's sum
SIGN = 1.7  # the mean of a sign grows by about 0.6 for a median size of the noise

OFFSET = 10
"""For a step that is relative to the parameters: their distance from 0, where it would vanish, in units of length."""


def derived(reason: str) -> str:
    """The source of a rate that no paper states."""
    return f"derived by this project, since {reason}"


NO_THEOREM = derived("no theorem covers the method")
OWN_RULE = derived("no published result for this noise and this rule is relied on")

square_root_rate = partial(RateOnDrawnProblems, exponent=-1 / 2, catches=faults.REUSES_SAMPLE, source=OWN_RULE)
"""The rate T^(-1/2), which most methods have with a step in proportion to it."""


def on_parabola(law: Law, horizon: int, power: int, **arguments: Any) -> Trial:
    """Runs that start at the minimizer of a parabola, which is smooth and Lipschitz.

    The error is the mean of |gradient|^power over the second half of a run, which is at most twice the mean over all.
    """
    parabola = Huber()
    instance = Instance(Noisy(parabola, Along(law)), np.zeros(1), arguments)
    score = time_average(lambda x: np.abs(parabola.subgradient(x)[:, 0]) ** power, after=horizon // 2)
    return Trial(instance, horizon, score, error=f"mean of |gradient|^{power} over a run's second half")


def published(
    rate: Rate, catches: Deviation, short_grid: tuple[int, ...] = _SHORT_HORIZONS
) -> Callable[[Algorithm], list[Claim]]:
    """The rate that the algorithm's paper states, on one chosen problem."""
    rate = replace(rate, first_look=replace(rate, grid=short_grid))
    return lambda algorithm: [Claim(algorithm.name, algorithm.source, algorithm, rate, catches)]


def published_on_parabola(
    law: Law, runs: int, catches: Deviation = faults.STEP_NEVER_CHANGES, **arguments: Any
) -> Callable[[Algorithm], list[Claim]]:
    """The squared gradient falls like T^(-1/2), with arguments that do not depend on T."""
    return published(Rate(lambda horizon: on_parabola(law, horizon, 2, **arguments), HORIZONS, -0.5, runs), catches)

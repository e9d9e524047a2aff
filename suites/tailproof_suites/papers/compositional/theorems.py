"""The paper's theorems, each as its explicit bound and its count of samples, after the errata in docs/papers.md.

Every check of a theorem reads its formulas here, and so does every exponent. The weights are the factors of the batch
sizes, which the paper calls b and s, without their numerical constants.
"""

from collections.abc import Iterable
from functools import partial
from math import sqrt

from tailproof.extending.theorems import StatedTheorem
from tailproof_reference.noise import Gaussian
from tailproof_reference.problems import SineFamily
from tailproof_reference.schedules import compositional as schedules
from tailproof_reference.schedules.compositional import Constants, batch_weights, correction_weights, restart_weights
from tailproof_suites.algorithms.nscg_m import NSCG_M
from tailproof_suites.algorithms.nscg_s import NSCG_S
from tailproof_suites.papers.compositional.trials import START

PAPER = "Han et al. (2026)"


def _theorem(number: int) -> partial[StatedTheorem]:
    return partial(
        StatedTheorem,
        label=f"theorem-{number}",
        source=f"{PAPER}, Theorem {number}",
        problems="compositional",
        noise="p-th moment",
        error="gradient norm",
        constant=1,
        example=SineFamily.planar(Gaussian(scale=0.1)).constants(START, p=2, horizon=4),
    )


def _sum(weights: Iterable[float], power: float) -> float:
    return sum(weight**power for weight in weights)


def _samples_1(c: Constants, eps: float) -> float:
    return c.gap * c.smoothness / eps**2 * (1 + _sum((w / eps for w in batch_weights(c)), c.p / (c.p - 1)))


THEOREM_1 = _theorem(1)(
    NSCG_M, schedule=schedules.theorem_1, bound=lambda c: 5 * sqrt(c.gap * c.smoothness / c.horizon), samples=_samples_1
)


def _noise_2(c: Constants) -> float:
    inner, jacobian, outer = batch_weights(c)
    return 4 * _sum((inner, jacobian, outer / 2, outer / 2), 2 / c.p - 1)


def _samples_2(c: Constants, eps: float) -> float:
    """With the factor of the noise that the printed count lacks, and without its (Delta_1 L)^2."""
    horizon = (_noise_2(c) / eps) ** (c.p / (c.p - 1)) + c.gap * c.smoothness / eps**2
    return horizon * (1 + horizon * _sum(batch_weights(c), 2))


THEOREM_2 = _theorem(2)(
    NSCG_M,
    schedule=schedules.theorem_2,
    bound=lambda c: _noise_2(c) * c.horizon ** (1 / c.p - 1) + 2 * sqrt(c.gap * c.smoothness / c.horizon),
    samples=_samples_2,
)


def _factor_3(c: Constants) -> float:
    return c.gap * (c.smoothness + 2) / 2 + 2


def _samples_3(c: Constants, eps: float) -> float:
    power = c.p / (c.p - 1)
    return _sum((*restart_weights(c), *correction_weights(c)), power) * (_factor_3(c) / eps) ** (1 + power)


THEOREM_3 = _theorem(3)(
    NSCG_S, schedule=schedules.theorem_3, bound=lambda c: _factor_3(c) / c.horizon, samples=_samples_3
)


def _noise_4(c: Constants) -> float:
    """With the square root of s, where the paper prints s."""
    return _sum((*(4 * w for w in restart_weights(c)), *(16 * w for w in correction_weights(c))), 2 / c.p - 1)


def _samples_4(c: Constants, eps: float) -> float:
    """With the factor of the noise that the printed count lacks."""
    horizon = (_noise_4(c) / eps) ** (c.p / (2 * c.p - 2)) + (c.gap + c.smoothness / 2) / eps
    return _sum((*restart_weights(c), *correction_weights(c)), 2) * horizon**3


THEOREM_4 = _theorem(4)(
    NSCG_S,
    schedule=schedules.theorem_4,
    bound=lambda c: _noise_4(c) * c.horizon ** (2 / c.p - 2) + (c.gap + c.smoothness / 2) / c.horizon,
    samples=_samples_4,
)
THEOREMS = (THEOREM_1, THEOREM_2, THEOREM_3, THEOREM_4)

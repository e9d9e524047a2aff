"""The paper's theorems, each as its explicit bound, after the errata in docs/papers.md.

Every check of a theorem reads its formula here, and so does every exponent. A step makes one oracle call, so the
sample complexities that the paper prints are these bounds, solved for T.
"""

from dataclasses import replace
from functools import partial
from math import e, gamma, log, sqrt
from typing import Any

from tailproof.extending.theorems import ErrorMeasure, StatedTheorem
from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.schedules import weakly_convex as schedules
from tailproof_reference.schedules.weakly_convex import Constants
from tailproof_suites.algorithms.clip_sgd import CLIP_SGD
from tailproof_suites.algorithms.sgd import SGD

PAPER = "Zhu et al. (2026)"

# Under each theorem's schedule for these constants, the steps add up to many times the width of the edge cases' box.
_EXAMPLE = Constants(lipschitz=1, sigma=0.001, p=1.5, horizon=1024, diameter=2, gap=1.5)
_theorem = partial(StatedTheorem, error="squared Moreau gradient norm", constant=1, example=_EXAMPLE)


def _rate(c: Constants) -> float:
    return max(c.lipschitz / sqrt(c.horizon), c.sigma * c.horizon ** (1 / c.p - 1))


def _young(p: float) -> float:
    """The constant that Young's inequality leaves in Lemma 4.1."""
    return (4 * p - 4) ** (p - 1) / p**p


def _inequality_45(c: Constants, *, anytime: bool) -> float:
    harmonic = log(e * c.horizon) if anytime else 1
    return (2 * c.gap / c.diameter + 4 * c.weak_convexity * (1 + _young(c.p)) * c.diameter * harmonic) * _rate(c)


THEOREM_4_2 = _theorem(
    SGD,
    "theorem-4.2",
    source=f"{PAPER}, Theorem 4.2",
    problems="weakly convex, bounded domain",
    noise="p-th moment",
    schedule=schedules.theorem_4_2,
    bound=partial(_inequality_45, anytime=True),
)
THEOREM_4_2_FIXED = replace(
    THEOREM_4_2,
    label="theorem-4.2-fixed",
    schedule=schedules.theorem_4_2_fixed,
    bound=partial(_inequality_45, anytime=False),
)


def _inequality_48(c: Constants) -> float:
    """With the factor max(G, sigma) that the printed first term lacks."""
    start = 2 * max(c.lipschitz, c.sigma) * c.gap / (c.diameter * c.horizon ** (1 - c.decay))
    noise = _young(c.p) * c.sigma * c.horizon ** (-c.decay * (c.p - 1))
    return start + 4 * c.weak_convexity * c.diameter * (c.lipschitz * c.horizon**-c.decay + noise)


COROLLARY_4_3 = replace(
    THEOREM_4_2_FIXED,
    label="corollary-4.3",
    source=f"{PAPER}, Corollary 4.3",
    schedule=schedules.corollary_4_3,
    bound=_inequality_48,
)


def _inequality_58(c: Constants, *, anytime: bool) -> float:
    """Without the spurious rho in (59)."""
    theta, depth = c.theta, log(4 / c.delta)
    if theta == 0.5:
        a, b = 2.0, 0.0
    elif theta <= 1:
        a, b = (4 * theta) ** (2 * theta) * e**2, (4 * theta) ** theta
    else:
        a = (2 ** (2 * theta + 1) + 2) * gamma(2 * theta + 1) + 2 ** (3 * theta) * gamma(3 * theta + 1) / 3
        b = 2 * log(8 * c.horizon / c.delta) ** (theta - 1)
    if anytime:
        first, last, squares = c.step_scale, c.step_scale / sqrt(c.horizon), c.step_scale**2 * log(e * c.horizon)
    else:
        first = last = schedules.corollary_4_5(c)["step"](1)
        squares = c.horizon * first**2
    alpha = 3 * first * max(b * c.sigma * c.lipschitz, a * c.sigma**2)
    total = 3 * c.gap + 6 * alpha * depth + 9 * c.weak_convexity * schedules.squared_gradient_bound(c) * squares
    return total / (c.horizon * last)


def _at_three_rho(f: Any, x: Points, c: Constants) -> Floats:
    return (f.moreau_gradient(x, 3 * c.weak_convexity) ** 2).sum(axis=1)


THEOREM_4_4 = _theorem(
    SGD,
    "theorem-4.4",
    source=f"{PAPER}, Theorem 4.4",
    problems="weakly convex",
    noise="sub-Weibull",
    schedule=schedules.theorem_4_4,
    error=ErrorMeasure("squared Moreau gradient norm at 3 rho", _at_three_rho, needs_prox=True),
    bound=partial(_inequality_58, anytime=True),
)
COROLLARY_4_5 = replace(
    THEOREM_4_4,
    label="corollary-4.5",
    source=f"{PAPER}, Corollary 4.5",
    schedule=schedules.corollary_4_5,
    bound=partial(_inequality_58, anytime=False),
)


def _inequalities_77_and_82(c: Constants, *, anytime: bool) -> float:
    depth = log(4 * e * (c.horizon if anytime else 1) / c.delta)
    return 246 * (c.gap + (c.weak_convexity + c.lipschitz) * depth) * _rate(c)


THEOREM_5_1 = _theorem(
    CLIP_SGD,
    "theorem-5.1",
    source=f"{PAPER}, Theorem 5.1",
    problems="weakly convex",
    noise="p-th moment",
    schedule=schedules.theorem_5_1,
    bound=partial(_inequalities_77_and_82, anytime=True),
)
THEOREM_5_1_FIXED = replace(
    THEOREM_5_1,
    label="theorem-5.1-fixed",
    schedule=schedules.theorem_5_1_fixed,
    bound=partial(_inequalities_77_and_82, anytime=False),
)


def _inequalities_86_and_87(c: Constants, *, anytime: bool) -> float:
    return 164 * (c.gap + (c.weak_convexity + c.lipschitz) * (log(e * c.horizon) if anytime else 1)) * _rate(c)


# Theorem E.1 bounds the mean under the schedules of Theorem 5.1, and an implementation declares them by that name.
THEOREM_E_1, THEOREM_E_1_FIXED = (
    replace(
        theorem,
        label=theorem.label.replace("5.1", "E.1"),
        source=f"{PAPER}, Theorem E.1",
        bound=partial(_inequalities_86_and_87, anytime=theorem is THEOREM_5_1),
        example=None,
    )
    for theorem in (THEOREM_5_1, THEOREM_5_1_FIXED)
)

THEOREMS = (
    THEOREM_4_2,
    THEOREM_4_2_FIXED,
    COROLLARY_4_3,
    THEOREM_4_4,
    COROLLARY_4_5,
    THEOREM_5_1,
    THEOREM_5_1_FIXED,
    THEOREM_E_1,
    THEOREM_E_1_FIXED,
)
ANYTIME = (THEOREM_4_2, THEOREM_4_4, THEOREM_5_1, THEOREM_E_1)
"""The theorems whose schedule does not know the horizon."""

"""Adadelta, which scales each gradient by the size of the recent updates over the size of the recent gradients."""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from tailproof.extending.algorithms import (
    Deviation,
    DrawnProblem,
    Invariances,
    StandardEdges,
    declare,
    drawn_noises,
    rough_guarantees,
)
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import adadelta
from tailproof_reference.estimators import moving_rms
from tailproof_reference.interfaces import Arguments, Floats
from tailproof_suites.common import decay, rates, tails
from tailproof_suites.common.arguments import EPS, SMOOTHING, WEIGHT_DECAY


def _first_direction(g: Floats, given: Arguments) -> Floats:
    root_eps = math.sqrt(given["eps"])
    return root_eps * (g / np.hypot(math.sqrt(1 - given["smoothing"]) * g, root_eps))


def _step_in_average(given: Arguments) -> Arguments:
    steps = count(1)
    return {"average_updates": lambda root, update, rho: moving_rms(root, given["step"](next(steps)) * update, rho)}


def _rule(problem: DrawnProblem) -> Trial:
    """An update is a few times sqrt(eps) long, whatever the step size. The step size makes up for that."""
    root_eps, smoothing = 1e-3 * problem.coordinate_noise, problem.between(1, *rates.BETA2)
    return problem.trial({"step": problem.adaptive_step(0.7 / root_eps), "smoothing": smoothing, "eps": root_eps**2})


def _speeds(given: Arguments, slopes: Floats, horizon: int) -> tuple[Floats, Floats]:
    """With eps added to both, u is at least eps, and u / v^smoothing grows only through the eps of each step."""
    eps, newest = given["eps"], 1 - given["smoothing"]
    fastest = math.sqrt(eps * (3 / newest + newest * horizon))
    return slopes * np.sqrt(eps / (slopes**2 + eps)), np.full_like(slopes, fastest)


_SUMS = Deviation.setting("sums its squared gradients", average_gradients=lambda root, g, rho: np.hypot(root, g))

ADADELTA = declare(
    "adadelta",
    adadelta,
    source="Zeiler (2012)",
    arguments={"smoothing": SMOOTHING, "eps": EPS, "weight_decay": WEIGHT_DECAY},
    example={"eps": 0.25},  # its first updates are about sqrt(eps) long, and must cross the edge cases' box
    faults=(
        Deviation.setting("never updates its average of squared updates", average_updates=lambda root, *_: root),
        Deviation.rewired("averages its updates after multiplying them by the step size", arguments=_step_in_average),
        Deviation.setting("adds eps outside the square roots", with_eps=np.add),
        _SUMS,
        decay.LAST,
    ),
    conventions=[decay.L2],
    # eps is added to squared gradients and to squared updates alike, so units matter.
    claims=(StandardEdges(_first_direction), Invariances("axes")),
    rates=[rates.square_root_rate(drawn_noises.HEAVY_DIVIDED, _rule, first_horizon=256)],
    rough=[rough_guarantees.TrueSigns(power=2, speeds=_speeds), rough_guarantees.OneBitGradients()],
    tail=replace(tails.STALLS, catches=_SUMS, runs=tails.MORE_RUNS),
)

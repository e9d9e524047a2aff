"""Rectified Adam, whose first steps are those of SGD with momentum."""

import math
from dataclasses import replace

import numpy as np

from tailproof.extending.algorithms import (
    ConfidenceLaw,
    Convention,
    Descent,
    Deviation,
    DrawnProblem,
    Invariances,
    StandardEdges,
)
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import radam
from tailproof_reference.interfaces import Floats
from tailproof_reference.primitives import moving_averages
from tailproof_suites.common import decay, moments, tails

_PLAIN_STEPS = 4  # steps before RAdam adapts its step size, at any beta2 from 0.88 up
_NOISE = 1e-3  # of a coordinate, in the drawn rate; at 1, spikes in the first steps bend the slope by up to 0.16


def _adapting(above: float) -> Deviation:
    return Deviation.setting(f"adapts its step only once rho exceeds {above:g}", adapts_above=above)


def _rule(problem: DrawnProblem) -> Trial:
    """A spike in the first steps would throw x far off, so the unit of f is set to keep those steps short.

    The step is longer than Adam's, since RAdam stands nearly still for about ten steps. With beta2 up to 2/3,
    PyTorch's RAdam would never come to adapt its step.
    """
    drawn = replace(problem.drawn, height=problem.drawn.height * _NOISE / problem.coordinate_noise)
    return moments.adam_rule(replace(problem, drawn=drawn), factor=1.5, beta2=(0.7, 0.75))


def _in_unit_gradients(descent: Descent) -> Descent:
    """Scale the slope so that a step of SGD gains as much as a step of signs."""
    gradient, slope = descent.slope.exact_gradient, descent.slope
    return replace(
        descent, slope=replace(slope, weights=slope.weights * np.abs(gradient).sum() / (gradient @ gradient))
    )


def _quantiles(descent: Descent, deltas: Floats) -> Floats:
    """RAdam walks back what a spike did in its first steps, and loses more time until its second moment forgets it."""
    spikes, beta1, beta2, g = descent.spikes(deltas), descent.momentum, descent.second_beta, 1 - descent.draws
    t = np.arange(1, _PLAIN_STEPS + 1)
    throws = [np.sum((1 - beta1) * beta1 ** (t[k:] - t[k]) / (1 - beta1 ** t[k:])) for k in range(descent.lead + 1)]
    throw = np.mean(np.power(throws, descent.tail_index)) ** (1 / descent.tail_index)
    speed = np.mean(moving_averages(g, beta1) / np.sqrt(moving_averages(g**2, beta2)))
    return throw * spikes / speed - 2 * np.log(1 + np.sqrt(1 + (1 - beta2) * spikes**2)) / math.log(beta2)


_WAITS = Deviation.setting("does not move until it adapts its step", warm_up=np.zeros_like)

RADAM = moments.declare_adam_variant(
    "radam",
    radam,
    source="Liu et al. (2020)",
    example={"betas": (0.5, 0.75)},  # rho tends to 7, so the step size comes to be adapted
    faults=(
        Deviation.setting("leaves out the rectifying factor", rectifier=lambda rho, beta2: 1.0),
        moments.SWAPPED_BETAS,
        decay.LAST,
    ),
    conventions=(
        Convention.number("adapts_above", _adapting, 5, least=4),
        moments.EPS_PLACE,
        decay.L2,
        Convention.choice("waits", False, customary={True: _WAITS}),
    ),
    # Its first steps are those of SGD and its later ones those of Adam, so every change of units changes its path.
    claims=(StandardEdges(lambda g, given: g, slowness=4), Invariances("axes")),
    rates=[moments.adam_rate(_rule, domains=("box", "ball"))],
    tail=replace(
        ConfidenceLaw.power(
            "Its first steps are SGD's, so it walks back a spike in those.",
            catches=tails.CLIPS,
            slowness=1.5,
            runs=24_000,
        ),
        deltas=(1e-3, 1e-5),  # at a larger delta, its stall hides what one large spike does
        shape=_quantiles,
        adapted=_in_unit_gradients,
    ),
)

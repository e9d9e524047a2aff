"""Lion, which takes the sign of a blend of its momentum and the gradient."""

from dataclasses import replace

from tailproof.extending.algorithms import Deviation, DrawnProblem, declare, drawn_noises, rough_guarantees
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import lion
from tailproof_reference.estimators import moving_average
from tailproof_reference.interfaces import Arguments
from tailproof_suites.common import decay, moments, rates, signs, tails
from tailproof_suites.common.arguments import BETAS, NEAREST, WEIGHT_DECAY


def _updating_first(given: Arguments) -> Arguments:
    return {"blend": lambda mean, g, beta1: moving_average(moving_average(mean, g, given["betas"][1]), g, beta1)}


def _rule(problem: DrawnProblem) -> Trial:
    betas = problem.between(0, *rates.BETA1), problem.between(1, *rates.BETA2)
    return problem.trial({"step": problem.adaptive_step(rates.SIGN), "betas": betas})


LION = declare(
    "lion",
    lion,
    source="Chen et al. (2023)",
    arguments={"betas": BETAS, "weight_decay": WEIGHT_DECAY},
    legal=lambda drawn: {**drawn, "betas": (max(drawn["betas"][0], NEAREST), drawn["betas"][1])},  # Keras refuses 0
    example={"betas": (0.25, 0.5)},
    faults=(
        moments.SWAPPED_BETAS,
        Deviation.rewired("uses beta1 for both averages", arguments=lambda given: {"betas": given["betas"][:1] * 2}),
        Deviation.rewired("updates its momentum before it takes the sign", arguments=_updating_first),
        *signs.FAULTS,
    ),
    conventions=[decay.convention("decoupled")],
    claims=signs.CLAIMS,
    rates=[rates.square_root_rate(drawn_noises.HEAVY_PEAKED, _rule)],
    rough=[rough_guarantees.TrueSigns(power=0, trained={"betas": [(0.9, 0.99), (0.95, 0.98)]})],
    tail=replace(tails.STALLS, reason=tails.UPHILL_AFTER_A_SPIKE, runs=tails.MORE_RUNS),
)

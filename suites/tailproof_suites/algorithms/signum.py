"""Signum, which takes the sign of its momentum."""

import math

from tailproof.extending.algorithms import DrawnProblem, declare, drawn_noises, rough_guarantees
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import signum
from tailproof_suites.common import decay, heavy_ball, rates, signs, tails
from tailproof_suites.common.arguments import MOMENTUM, WEIGHT_DECAY


def _rule(problem: DrawnProblem) -> Trial:
    return problem.trial({"step": problem.adaptive_step(rates.SIGN), "momentum": problem.between(0, *rates.BETA1)})


_ON_SMOOTH_PROBLEMS = rough_guarantees.AveragedSteps(
    noise=drawn_noises.VARIANCE, length=lambda shapes: sum(map(math.prod, shapes)) ** 0.5, most_dimensions=6
)

SIGNUM = declare(
    "signum",
    signum,
    source="Bernstein, Wang, Azizzadenesheli and Anandkumar (2018)",
    arguments={"momentum": MOMENTUM, "weight_decay": WEIGHT_DECAY},
    faults=(heavy_ball.NO_MOMENTUM, *signs.FAULTS),
    conventions=[decay.convention("decoupled", "coupled")],
    claims=signs.CLAIMS,
    rates=[rates.square_root_rate(drawn_noises.HEAVY_PEAKED, _rule)],
    rough=[rough_guarantees.TrueSigns(power=0), _ON_SMOOTH_PROBLEMS],
    tail=tails.sign_walk(heavy_ball.NO_MOMENTUM),
)

"""RMSprop."""

import math
from dataclasses import replace

import numpy as np

from tailproof.extending.algorithms import Convention, Deviation, DrawnProblem, declare
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import rmsprop
from tailproof_suites.common import decay, moments, rates, tails
from tailproof_suites.common.arguments import EPS, SMOOTHING, WEIGHT_DECAY


def _rule(problem: DrawnProblem) -> Trial:
    step, smoothing = problem.adaptive_step(rates.DIVIDED), problem.between(1, *rates.BETA2)
    return problem.trial({"step": step, "smoothing": smoothing, "eps": problem.eps})


_SWAPPED = Deviation.rewired(
    "swaps smoothing and 1 - smoothing", arguments=lambda given: {"smoothing": 1 - given["smoothing"]}
)
_CORRECTED = moments.AdaptiveDirection.setting("corrects the bias of its second moment", corrected=(False, True))
_SUMS = Deviation.setting("sums its squares, as AdaGrad does", average=lambda root, g, smoothing: np.hypot(root, g))

RMSPROP = declare(
    "rmsprop",
    rmsprop,
    source="Tieleman and Hinton (2012)",
    arguments={"smoothing": SMOOTHING, "eps": EPS, "weight_decay": WEIGHT_DECAY},
    faults=(moments.LAGS, _SWAPPED, decay.LAST),
    conventions=(
        decay.L2,
        moments.EPS_AFTER_OR_UNDER_ROOT,
        moments.initial(1.0),
        Convention.choice("bias_correction", False, faulty={True: _CORRECTED}),
    ),
    claims=moments.exact_claims(
        lambda g, given: g / (math.sqrt(1 - given["smoothing"]) * g + given["eps"]), "weight_decay"
    ),
    rates=[moments.adam_rate(_rule)],
    rough=moments.ROUGH,
    tail=replace(tails.STALLS, catches=_SUMS, runs=tails.MORE_RUNS),
)

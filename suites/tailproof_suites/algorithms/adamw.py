"""Adam with a decoupled weight decay."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailproof.extending.algorithms import Deviation, DrawnProblem
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import adamw
from tailproof_reference.estimators import corrected_plus_eps
from tailproof_reference.interfaces import Arguments, Points
from tailproof_suites.common import decay, moments, rates, sampling, tails


def _rule(problem: DrawnProblem) -> Trial:
    # At beta2 = 0.9, the stall after a spike would bend the slope by 0.03 at p = 1.2.
    betas = problem.between(0, 0, 0.6), problem.between(1, 0.6, 0.8)
    return problem.trial({"step": problem.adaptive_step(1.1), "betas": betas, "eps": problem.eps})


def _largest_so_far(given: Arguments) -> Arguments:
    peak: Any = 0.0

    def divisor(root: Points, eps: float, correction: float) -> Points:
        nonlocal peak
        peak = np.maximum(peak, root)
        return corrected_plus_eps(peak, eps, correction)

    return {"divisor": divisor}


_NEVER_FORGETS = Deviation.rewired("keeps the maximum of its second moment, as AMSGrad does", arguments=_largest_so_far)

ADAMW = moments.declare_adam_variant(
    "adamw",
    adamw,
    source="Zhu et al. (2026), section 6.2",
    faults=(*moments.ADAM_FAULTS, *sampling.FAULTS),
    conventions=moments.adamw_conventions(decay.COUPLED),
    claims=moments.exact_claims(conventional=False),
    rates=[moments.adam_rate(_rule, source=rates.NO_THEOREM)],
    tail=replace(tails.STALLS, catches=_NEVER_FORGETS),
)

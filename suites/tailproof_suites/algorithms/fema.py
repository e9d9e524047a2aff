"""FEMA, which is AMSGrad with a moving average of its maximum."""

from dataclasses import replace

from tailproof.extending.algorithms import Deviation, declare, rough_guarantees
from tailproof.extending.theorems import Instance
from tailproof_reference.algorithms import fema
from tailproof_reference.domains import Ball, Box
from tailproof_suites.common import moments, tails
from tailproof_suites.common.arguments import BETAS, EPS, MOMENTUM

_BETA3 = replace(MOMENTUM, values=[0.9], trained=(), ambiguous_aliases=(), switch=None)


def _box_for_ball(instance: Instance) -> Instance:
    """Replace a ball by the box around it, where the paper's projection and the plain one agree, so that both pass."""
    problem = instance.problem
    if isinstance(problem.domain, Ball):
        problem = replace(problem, objective=replace(problem.objective, domain=Box(problem.domain.radius)))
    return replace(instance, problem=problem)


FEMA = declare(
    "fema",
    fema,
    source="Nazari, Tarzanagh and Michailidis (2020)",
    arguments={"betas": BETAS, "beta3": _BETA3, "eps": EPS},
    example={"betas": (0.5, 0.75), "beta3": 0.36},
    problems=lambda algorithm, plain, long: plain.map(_box_for_ball),
    faults=(
        Deviation.setting("ignores beta3, and so is AMSGrad", beta3=0.0),
        moments.NO_MAXIMUM,
        Deviation.rewired("swaps beta3 and 1 - beta3", arguments=lambda given: {"beta3": 1 - given["beta3"]}),
        moments.AdaptiveDirection.setting("corrects both biases, as Adam does", corrected=(True, True)),
        moments.DIRECTION_WITH_EPS_UNDER_ROOT,
        moments.SWAPPED_BETAS,
    ),
    claims=moments.amsgrad_claims(projects=False, beta3=0.25),
    rates=[moments.amsgrad_rate(lambda problem: {"beta3": problem.between(1, 0.3, 0.1)})],  # low where beta2 is high
    rough=[rough_guarantees.GrowingDivisor()],
    tail=tails.NEVER_FORGETS,
)

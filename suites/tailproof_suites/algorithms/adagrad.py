"""Diagonal AdaGrad."""

from tailproof.extending.algorithms import Curve, DrawnProblem, declare, drawn_noises, rough_guarantees
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import adagrad
from tailproof_suites.common import decay, moments, rates, tails
from tailproof_suites.common.arguments import EPS, WEIGHT_DECAY


def _rule(problem: DrawnProblem) -> Trial:
    step = Curve(problem.falling_step(rates.SUMMED * problem.coordinate_noise).scale)
    return problem.trial({"step": step, "eps": problem.eps})


ADAGRAD = declare(
    "adagrad",
    adagrad,
    source="Duchi, Hazan and Singer (2011)",
    arguments={"eps": EPS, "weight_decay": WEIGHT_DECAY},
    faults=(moments.LAGS, decay.LAST),
    conventions=(decay.L2, moments.EPS_AFTER_OR_UNDER_ROOT, moments.initial(0.1)),
    claims=moments.exact_claims(moments.softened_sign, "weight_decay", forgets=False),
    rates=[rates.square_root_rate(drawn_noises.VARIANCE, _rule, catches=moments.MEAN_SQUARE, domains=rates.NO_BALL)],
    rough=[rough_guarantees.GrowingDivisor()],
    tail=tails.NEVER_FORGETS,
)

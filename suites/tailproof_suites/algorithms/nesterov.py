"""SGD with Nesterov's momentum."""

from dataclasses import replace

from tailproof.extending.algorithms import Deviation, Invariances, StandardEdges, rough_guarantees
from tailproof_reference.algorithms import nesterov
from tailproof_reference.estimators import velocity_alone
from tailproof_suites.common import decay, heavy_ball, rates
from tailproof_suites.common.arguments import NEAREST

NESTEROV = heavy_ball.declare_variant(
    "nesterov",
    nesterov,
    source="Sutskever, Martens, Dahl and Hinton (2013)",
    legal=lambda drawn: {**drawn, "momentum": max(drawn["momentum"], NEAREST)},  # PyTorch refuses 0
    faults=(
        Deviation.setting("uses the plain heavy ball", direction=velocity_alone),
        heavy_ball.NO_MOMENTUM,
        heavy_ball.DAMPENED,
        decay.LAST,
    ),
    claims=(
        StandardEdges(lambda g, given: (1 + given["momentum"]) * g),
        Invariances("rotation", units={"step": -1, "weight_decay": 1}),
    ),
    rates=[replace(heavy_ball.RATE, source=rates.OWN_RULE)],
    rough=[rough_guarantees.Subgradients(look_ahead=True)],
)

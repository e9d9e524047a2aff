"""The laws of confidence that several algorithms share. docs/confidence.md gives the arguments."""

import math
from collections.abc import Callable
from typing import Any

from tailproof.extending.algorithms import ConfidenceLaw, Descent, Deviation
from tailproof_reference.interfaces import Arguments, Floats, Oracle, Part
from tailproof_reference.primitives import clip
from tailproof_suites.common import closed_forms

MEASURED = "measured only"
MORE_RUNS = 36_000
"""For the stalls whose intervals were too wide with as many runs as Adam has."""
UPHILL_AFTER_A_SPIKE = "A spike sends it uphill until its momentum has forgotten it."


def _clipping(oracle: Oracle, given: Arguments) -> dict[str, Part]:
    def clipped(channel: str) -> Part:
        return lambda *question: clip(getattr(oracle, channel)(*question), 10)

    return {channel: clipped(channel) for channel in ("gradient", "jacobian", "outer_gradient")}


CLIPS = Deviation.rewired("clips its gradients at 10", methods=_clipping)
_SQUARED_BETA2 = Deviation.rewired(
    "forgets twice as fast, with the square of beta2",
    arguments=lambda given: {"betas": (given["betas"][0], given["betas"][1] ** 2)},
)

WALKS_BACK = ConfidenceLaw.power("It walks back one spike.", catches=CLIPS)
HOLDS_FOR_AN_EPOCH = ConfidenceLaw.power(
    "It repeats one spike for an epoch, and walks that back.", catches=CLIPS, slowness=2
)
NEVER_FORGETS = ConfidenceLaw.power("One spike shrinks its step for good.", catches=CLIPS, slowness=3, runs=16_000)
STALLS = ConfidenceLaw(
    "A spike stalls it until its second moment has forgotten it.",
    catches=_SQUARED_BETA2,
    steps=lambda delta, index: -8 * math.log(delta),
    runs=20_000,
    deltas=(1e-5, 1e-8),  # until a spike is hundreds of times the gradient, it cannot be told from a weak power law
    closed_form=closed_forms.forgetting,
)


def sign_walk(
    catches: Deviation, quantiles: Callable[[Descent, Floats], Floats] = closed_forms.averaged_signs, **others: Any
) -> ConfidenceLaw:
    """The law of a method that moves by the sign of a moving average."""
    return ConfidenceLaw(UPHILL_AFTER_A_SPIKE, catches=catches, closed_form=quantiles, shape=quantiles, **others)

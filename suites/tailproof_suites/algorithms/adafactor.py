"""Adafactor, which keeps only the row and column means of a matrix's second moment."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailproof.extending.algorithms import (
    Claim,
    ConfidenceLaw,
    Convention,
    Descent,
    Deviation,
    DrawnProblem,
    Edge,
    Invariances,
    Scenario,
    StandardEdges,
    declare,
    drawn_noises,
    faults,
    rough_guarantees,
)
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import adafactor
from tailproof_reference.algorithms._adafactor import EPS1, EPS2, FORGETTING, SecondMoment, rms, tensor_rms
from tailproof_reference.interfaces import Arguments, Floats, Points
from tailproof_reference.problems import Linear, Noisy
from tailproof_suites.common import closed_forms, decay, rates, tails
from tailproof_suites.common.arguments import WEIGHT_DECAY


class _Floored(SecondMoment):
    def __call__(self, g: Points, beta2: Any) -> Points:
        root, eps = self.update(np.abs(g), beta2), getattr(g, "eps", 2.0**-52)  # in a replay, g knows its precision
        if self.axes:
            root = self.rows / np.maximum(rms(self.rows, self.axes[0]), eps**0.5) * self.columns
        return np.maximum(root, eps)


def _factoring(least: float) -> Deviation:
    def axes(shape: tuple[int, ...]) -> tuple[int, int] | None:
        if len(shape) < 2:
            return None
        *_, second, longest = sorted(range(-len(shape), 0), key=shape.__getitem__)
        return (second, longest) if shape[second] >= least else None

    return Deviation.setting(
        f"factors the longest two axes, and only if both have {least:g} entries", factored_axes=axes
    )


def _relative_decay(given: Arguments) -> Arguments:
    def scaled(update: Points, w: Points) -> Points:
        return np.maximum(EPS2, tensor_rms(w)) * (
            update / np.maximum(1, tensor_rms(update)) + given["weight_decay"] * w
        )

    return {"scaled": scaled, "weight_decay": 0.0}


_MATRIX = Noisy(Linear(dimension=4), shapes=((2, 2),))


def _large_matrix(given: Arguments) -> Scenario:
    return Scenario(_MATRIX, [0] * 4, lambda *_: np.full((1, 4), 1e12), [-given["step"](1) * EPS2] * 4)


def _dead_row_and_column(given: Arguments) -> Scenario:
    """Where they cross, v is eps1 squared, which float32 cannot hold. The one other entry has an update of 1."""
    return Scenario(_MATRIX, [0] * 4, lambda *_: np.array([[1.0, 0, 0, 0]]), [-given["step"](1) * EPS2, 0, 0, 0])


def _rule(problem: DrawnProblem) -> Trial:
    """The clip of the update takes about a quarter off the gradient's pull, which a factor of 1.3 makes up for."""
    step = problem.adaptive_step(1.3 / (rates.OFFSET * problem.drawn.length))
    return replace(problem, offset=rates.OFFSET).trial({"step": step})


def _quantiles(descent: Descent, deltas: Floats) -> Floats:
    """Adafactor's second moment keeps about exp(-5 t^0.2) of a spike, so the stall grows like log(Z)^5 in the end."""
    kept = np.cumprod(np.r_[1, 1 - np.arange(2, closed_forms.LONGEST_STALL) ** -FORGETTING], dtype=np.float64)
    return closed_forms.arrivals(closed_forms.after_a_spike(descent.spikes(deltas), kept), descent.lead + 0.5)


_DEAD = Edge("a gradient with a row and a column of zeros", _dead_row_and_column, conventional=True)
_LARGE = Edge("a matrix of gradients whose fourth powers overflow float32", _large_matrix, warn_only=True)
_CAPPED = Deviation.setting("caps its step size at 1 / sqrt(t)", capped=lambda step, t: np.minimum(step, t**-0.5))
_FLOORED = Deviation.setting(
    "floors its second moment at the precision's eps, and adds no eps1", second_moment=_Floored
)
_RELATIVE_DECAY = Deviation.rewired("scales its weight decay by the tensor's size too", arguments=_relative_decay)
_ABSOLUTE = Deviation.setting(
    "does not scale its step by the tensor's size", scaled=lambda u, w: u / np.maximum(1, tensor_rms(u))
)

ADAFACTOR = declare(
    "adafactor",
    adafactor,
    source="Shazeer and Stern (2018)",
    arguments={"weight_decay": WEIGHT_DECAY},
    faults=(
        Deviation.setting("does not clip its update", scaled=lambda u, w: np.maximum(EPS2, tensor_rms(w)) * u),
        Deviation.setting(
            "computes beta2 from a step count that is one too high", forgetting=lambda t: (t + 1) ** -FORGETTING
        ),
        decay.LAST,
    ),
    conventions=(
        Convention.choice("step_cap", False, customary={True: _CAPPED}),
        Convention.choice("eps_place", "square", customary={"floor": _FLOORED}),
        Convention.number("factors_from", _factoring, 128, 2),
        decay.convention("decoupled", "first", "unscaled", "relative", first=decay.first(), relative=_RELATIVE_DECAY),
        Convention.choice("relative", True, faulty={False: _ABSOLUTE}),
    ),
    claims=(
        # Its beta2 tends to 1, so it takes millions of steps to forget a spike.
        StandardEdges(lambda g, given: EPS2 * g / np.hypot(g, EPS1**0.5), forgets=False),
        Invariances("rows and columns"),  # eps1 has a fixed size, so units matter
        Claim.template("zero-row", _DEAD, faults.BIASED),
        Claim.template("zero-row/float32", _DEAD, faults.BIASED, dtype="float32"),
        Claim.template("fourth-power/float32", _LARGE, faults.overflowing("float16"), dtype="float32"),
    ),
    rates=[rates.square_root_rate(drawn_noises.LIGHT_PEAKED, _rule)],
    rough=[rough_guarantees.TrueSigns(power=5)],
    tail=ConfidenceLaw(
        "A spike stalls it, and it forgets ever more slowly.",
        catches=tails.CLIPS,
        steps=lambda delta, index: 4 + 2 * delta ** (-1 / 3),
        runs=12_000,
        deltas=(1e-3, 1e-6),  # at a larger delta, a few steps of ordinary noise hide what one large spike does
        shape=_quantiles,
        formula="log(1/δ)^5",
        adapted=Descent.relative,
    ),
    gradient_power=4,  # the paper multiplies two means of squares
)

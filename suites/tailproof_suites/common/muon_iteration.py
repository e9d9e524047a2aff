"""Muon's coefficients and scale, measured from outside.

In bfloat16 one step is off by several percent, which hides a wrong coefficient from a replay. But the iteration maps
each singular value of a gradient by one polynomial, and over thousands of them the rounding averages out.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy

from tailproof import Verdict
from tailproof.extending.algorithms import Candidate, CandidateError, Capability, Case, Check, Context, Curve, Finding
from tailproof_reference.algorithms._muon import COEFFICIENTS, ITERATIONS
from tailproof_reference.interfaces import Floats
from tailproof_reference.problems import Linear, Noisy
from tailproof_reference.tensors import Shaped

_TENSORS = Shaped(((8, 24), (24, 8), (12, 12)))
_NAMES = ("a", "b", "c", *(f"the scale of a {rows} x {columns} matrix" for rows, columns in _TENSORS.shapes))
_IN_BFLOAT16 = (3.4375, -4.78125, 2.03125)  # the coefficients, for code that rounds them too
_CONFIDENCE = 0.99  # the chance that all six intervals hold
_STEPS_A_CASE = 8  # steps for each case of the profile
_NORM = 1000.0  # of a gradient, roughly, so that no eps matters
_MARGINS = np.array([0.0015, 0.0025, 0.006, *[0.004] * 3])  # relative; at least 1.8 times the bias from bfloat16
_EXACT_MARGIN = 2e-5  # for code that rounds no more than float32 does
_HALF_PRECISION = 1e-4  # more rounding than float32 has, and less than float16
_NO_QUINTIC = 0.06  # a scatter about the fit that is nearly three times the most that bfloat16 gives


def quintic(s: Any, a: float, b: float, c: float) -> Any:
    """What the iteration makes of a singular value."""
    for _ in range(ITERATIONS):
        s = a * s + b * s**3 + c * s**5
    return s


class _Response(NamedTuple):
    given: Floats
    """`(steps, rank)`: the singular values of the gradients, over their norm."""
    made: Floats
    """`(steps, rank, rank)`: the steps, in the gradients' singular vectors. Without rounding they are diagonal."""


def _responses(candidate: Candidate, steps: int, key: int) -> list[_Response]:
    """With no momentum and no weight decay, each step is the orthogonalized gradient."""
    rng = np.random.default_rng(key)
    bases = [np.linalg.svd(rng.normal(size=(steps, *shape)), full_matrices=False) for shape in _TENSORS.shapes]
    values = [np.exp(rng.uniform(-2, 0, each.S.shape)) for each in bases]
    gradients = _NORM * _TENSORS.join(
        left * s[:, None] @ right for (left, _, right), s in zip(bases, values, strict=True)
    )
    start, arguments = np.zeros((1, gradients.shape[1])), {"step": Curve(1.0), "momentum": 0.0, "weight_decay": 0.0}
    case = Case(Noisy(Linear(dimension=start.size), shapes=_TENSORS.shapes), start, arguments, steps)
    moves = -np.diff(candidate.path(case, lambda t, *_: gradients[t - 1][None])[:, 0], axis=0, prepend=start)
    return [
        _Response(s / np.linalg.norm(s, axis=1, keepdims=True), left.mT @ move @ right.mT)
        for (left, _, right), s, move in zip(bases, values, _TENSORS.split(moves), strict=True)
    ]


def rounds_to_half(candidate: Candidate) -> bool:
    """Whether the steps stray from the gradients' singular vectors, which no wrong coefficient would cause."""
    with suppress(CandidateError):  # the checks report the error
        return any(np.abs(np.triu(made, 1)).max() > _HALF_PRECISION for _, made in _responses(candidate, 3, 0))
    return False


def _fit(responses: list[_Response]) -> tuple[Floats, Floats, float]:
    """The coefficients and the scales, their standard errors, and the relative scatter about the fit."""
    made = [np.diagonal(each.made, axis1=1, axis2=2) for each in responses]

    def residuals(fitted: Floats) -> Floats:
        parts = zip(responses, made, fitted[3:], strict=True)
        return np.hstack(
            [(got - scale * quintic(each.given, *fitted[:3])) / got.mean() for each, got, scale in parts]
        ).ravel()

    guess = np.array([*COEFFICIENTS, *(got.mean() for got in made)])
    if not np.isfinite(residuals(guess)).all():
        return guess, guess, np.inf
    fit = scipy.optimize.least_squares(residuals, guess)
    # The values of one step share its rounding, so the sandwich sums them first.
    scores = (fit.jac * fit.fun[:, None]).reshape(len(made[0]), -1, len(guess)).sum(axis=1)
    errors = np.linalg.norm(scores @ np.linalg.pinv(fit.jac.T @ fit.jac), axis=0)
    return fit.x, errors, float(np.sqrt(np.mean(fit.fun**2)))


def _scales(candidate: Candidate) -> list[Floats]:
    """The allowed scales: the declared one, or else the paper's and each customary one."""
    convention = candidate.algorithm.conventions["scale"]
    others = [] if "scale" in candidate.conventions else [[convention.deviation(v)] for v in convention.customary]
    return [
        np.array([made[0, 0, 0] / quintic(given[0, 0], *COEFFICIENTS) for given, made in _responses(reference, 1, 0)])
        for reference in (candidate.reference_with(*deviations) for deviations in ([], *others))
    ]


@dataclass(frozen=True)
class MuonIteration(Check):
    """Passes if each interval lies within the margin of the right value, and fails if one lies wholly outside."""

    kind: ClassVar[str] = "step"
    needs = Capability.ALGORITHM | Capability.OWN_CODE

    def run(self, candidate: Candidate, context: Context) -> Finding:
        steps = _STEPS_A_CASE * context.profile.cases
        fitted, errors, scatter = _fit(_responses(candidate, steps, context.key))
        if not scatter < _NO_QUINTIC:
            summary = f"The steps are not {ITERATIONS} Newton-Schulz iterations, with any coefficients near Muon's."
            return Finding(
                Verdict.FAIL, summary, (f"The singular values scatter about the best fit by {scatter:.0%}.",)
            )
        scales = min(_scales(candidate), key=lambda each: np.abs(fitted[3:] / each - 1).max())
        right, half = np.array([*COEFFICIENTS, *scales]), rounds_to_half(candidate)
        rounded = np.array([*_IN_BFLOAT16, *scales]) if half else right
        distances = np.abs(fitted - np.clip(fitted, np.minimum(right, rounded), np.maximum(right, rounded)))
        reach = scipy.stats.norm.isf((1 - _CONFIDENCE) / 2 / len(right)) * errors
        margins = (_MARGINS if half else _EXACT_MARGIN) * np.abs(right)
        lines = [
            f"{name} is {x:.4f} ± {r:.4f}, and should be {y:.4f}"
            for name, x, r, y in zip(_NAMES, fitted, reach, right, strict=True)
        ]
        data = {"coefficients": fitted[:3].tolist(), "scales": fitted[3:].tolist(), "steps": steps}
        if wrong := np.flatnonzero(distances - reach > margins).tolist():
            summary = f"The iteration has a wrong coefficient or scale: {'; '.join(lines[i] for i in wrong)}."
            return Finding(Verdict.FAIL, summary, tuple(lines), data=data)
        if np.any(distances + reach > margins):
            summary = f"{steps:,} steps leave a coefficient or a scale at its margin. A larger --profile would decide"
            return Finding(Verdict.INCONCLUSIVE, summary, tuple(lines), data=data)
        summary = "its iteration has the coefficients ({:.3f}, {:.3f}, {:.3f}) and the right scale".format(*fitted)
        return Finding(Verdict.PASS, f"{summary}, in {steps:,} steps", tuple(lines), data=data)

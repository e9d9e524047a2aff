"""Guarantees on smooth problems, for the methods whose theory allows no kinks.

Each is the descent lemma, with a bound on how far the method's estimate of the gradient is off.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tailproof.cases.case import Curve, Instance
from tailproof.declaring.rates import noises
from tailproof.declaring.rates.problems import Bowl, Composition
from tailproof.declaring.rough.guarantee import (
    Promise,
    RoughGuarantee,
    RoughSetting,
    average_factor,
    law_in_words,
    sum_factor,
)
from tailproof.declaring.rough.problems import RoughProblem
from tailproof_reference.interfaces import Arguments, Floats, Points
from tailproof_reference.noise import Independent
from tailproof_reference.tensors import Shapes, shapes_of

_BEND = 0.3  # the share of its slope that the bowl loses far out, where it is not convex
_STEPS_A_DRAW = 32  # a batch has T over this many draws


@dataclass(frozen=True)
class SmoothProblem:
    """A smooth problem with true constants. A size of noise is the root of its p-th moment, at the worst point."""

    problem: Any
    exact_gradient: Callable[[Points], Points]
    minimizer: Floats
    start: Floats
    gap: float
    smoothness: float
    lipschitz: float
    sigma: float
    """The size of the noise in the gradient. In a composition, that which the Jacobian and the outer gradient cause."""
    roughness: float
    """The same draw's noise at two points differs by at most this times their distance, relative to its size."""
    inner_sigma: float = 0.0
    jacobian_bound: float = 0.0


def _bowl(setting: RoughSetting) -> SmoothProblem:
    (matrix, rng), drawn = setting.arrays(1 / 2), setting.drawn
    lengths, minimizer = np.linalg.norm(matrix, axis=1), rng.uniform(-0.2, 0.2, len(matrix))
    f, lipschitz = Bowl(matrix, minimizer, 1, 1, _BEND, Independent(drawn.law)), float(np.linalg.norm(lengths))
    law = drawn.law.with_sigma(drawn.noise * lipschitz, drawn.p)
    problem = RoughProblem(f, law, len(matrix) ** (-1 / drawn.p), setting.probe.coupled_decay)
    start = minimizer + matrix.T @ (1 / lengths)
    return SmoothProblem(
        problem, f.exact_gradient, minimizer, start, lipschitz**2 / 2, 1, lipschitz, law.sigma(drawn.p), 1
    )


def _composition(setting: RoughSetting, *, noisy_outer: bool) -> SmoothProblem:
    """F's gradient is 1-Lipschitz, and each of its entries is at most 1."""
    (matrix, rng), drawn, p = setting.arrays(1 / 2), setting.drawn, setting.drawn.p
    q, lengths, minimizer = int(rng.integers(2, 5)), np.linalg.norm(matrix, axis=1), rng.uniform(-1, 1, len(matrix))
    mixing, offsets = rng.normal(size=(q, len(matrix))), rng.uniform(0.5, 1, q) * rng.choice([-1, 1], q)
    noise = Independent(drawn.law.with_sigma(drawn.noise / (3 * q ** (1 / p)), p))
    linear = mixing @ matrix / (2 * np.linalg.norm(mixing, 2))
    f = Composition(matrix, minimizer, 1, 1, linear, offsets, 1, noise, (1, 1, noisy_outer))
    across, axis = f.part_norms
    jacobian, inner = math.hypot(across, axis * np.linalg.norm(lengths)), 1.5 * noise.sigma(p, q)
    slopes = 1.5 * axis * np.linalg.norm(lengths, p) * noise.law.sigma(p)
    sigma = math.sqrt(q) * slopes + (jacobian + slopes) * inner * noisy_outer
    start = minimizer + matrix.T @ (1.2 / lengths)
    gap, smoothness = np.ptp(f.value(np.array([start, minimizer]))), jacobian**2 + axis * math.sqrt(q)
    roughness = max(1, jacobian + inner) / 3
    lipschitz = jacobian * math.sqrt(q)
    return SmoothProblem(
        f, f.exact_gradient, minimizer, start, gap, smoothness, lipschitz, sigma, roughness, inner, jacobian
    )


class Estimation(NamedTuple):
    """Over a run, an estimate is off by at most `lag` times the length of x's moves, plus `offset`."""

    arguments: Arguments
    lag: float
    offset: float
    spread: float = 0.0
    """The size of a further error, whose mean is 0 whatever came before."""


def batch_mean(setting: RoughSetting, f: SmoothProblem) -> Estimation:
    """The estimator that averages a fresh batch in each step."""
    size, p = setting.horizon // _STEPS_A_DRAW, setting.drawn.p
    offset = (f.sigma + f.jacobian_bound * f.inner_sigma) * sum_factor(size, p) / size
    return Estimation({"batch_size": size, "batch": (size,) * 3}, 0.0, offset)


def spider(setting: RoughSetting, f: SmoothProblem) -> Estimation:
    """The corrections of an epoch are a martingale. MVRC takes them at a point that trails x."""
    restart, given, p = batch_mean(setting, f), setting.given, setting.drawn.p
    size = math.isqrt(restart.arguments["batch_size"])
    lag = (f.sigma + f.jacobian_bound * f.inner_sigma) * f.roughness * sum_factor(size * size, p) / size
    trail = (1 / given.get("momentum", 1) - 1) * (1 - given.get("step_ratio", 1))
    own = {"epoch": size, "correction_size": size, "correction_batch": (size,) * 3, "radius": f.jacobian_bound}
    return Estimation({**restart.arguments, **own}, (1 + 2 * trail) * lag + trail * f.smoothness, restart.offset)


def moving_average(setting: RoughSetting, f: SmoothProblem, *, look_ahead: bool = False) -> Estimation:
    beta = setting.momentum
    start = (f.lipschitz + f.sigma) / ((1 - beta) * setting.horizon)
    offset = start + f.sigma * average_factor(beta, setting.drawn.p, look_ahead=look_ahead)
    return Estimation({}, f.smoothness * beta / (1 - beta), offset)


look_ahead_average = partial(moving_average, look_ahead=True)


def corrected_average(setting: RoughSetting, f: SmoothProblem) -> Estimation:
    """The correction removes the lag, and leaves the change of one draw's noise."""
    p = setting.drawn.p
    return moving_average(setting, f)._replace(lag=f.sigma * f.roughness * sum_factor(1 / (1 - setting.momentum**p), p))


def tracked_inner(setting: RoughSetting, f: SmoothProblem) -> Estimation:
    """A moving average of the inner function, and in NASA one of the gradient. ASC-PG's may lag twice as far."""
    weight, horizon = 8 / math.sqrt(setting.horizon), setting.horizon
    start = (float(np.linalg.norm(f.problem.inner(f.start[None]))) + f.inner_sigma) / math.sqrt(weight * horizon)
    lag, offset = 2 * f.jacobian_bound**2 / weight, f.jacobian_bound * (math.sqrt(weight) * f.inner_sigma + start)
    arguments = dict.fromkeys(("averaging", "gradient_averaging"), Curve(weight))
    if "gradient_averaging" not in setting.given:
        return Estimation(arguments, lag, offset, f.sigma)
    offset += math.sqrt(weight) * f.sigma + f.lipschitz / math.sqrt(weight * horizon)
    return Estimation(arguments, lag + f.smoothness / weight, offset)


@dataclass(frozen=True, kw_only=True)
class GradientSteps(RoughGuarantee):
    """For x <- x - step v. If L step + 2 (lag step)^2 is at most 1, then the descent pays for the lag, and

    mean E |grad f|^2 <= 2 gap / (step T) + 2 offset^2 + (L step + 2 (lag step)^2) spread^2
    """

    families: ClassVar[tuple[str, ...]] = ("smooth",)
    error: ClassVar[str] = "mean squared gradient norm"
    estimator: Callable[[RoughSetting, SmoothProblem], Estimation]
    noise: noises.DrawnNoise = noises.VARIANCE
    statement: str = "The method's theory allows no kinks. The bound is the descent lemma's, and falls to 0 with T."
    noisy_outer: bool = True

    def promise(self, setting: RoughSetting) -> Promise:
        is_composition = setting.probe.reference.is_compositional
        f = _composition(setting, noisy_outer=self.noisy_outer) if is_composition else _bowl(setting)
        estimation, drawn = self.estimator(setting, f), setting.drawn
        return Promise(
            Instance(f.problem, f.start, estimation.arguments),
            lambda x: self._error(np.linalg.norm(f.exact_gradient(x), axis=1)),
            np.ones(setting.horizon),
            lambda step: self._bound(setting, f, estimation, step),
            "a smooth nonconvex " + ("composition" if is_composition else "bowl"),
            law_in_words(drawn.law, drawn.p),
            (f.sigma + f.jacobian_bound * f.inner_sigma) / f.lipschitz,
        )

    def _error(self, gradient_norm: Floats) -> Floats:
        return gradient_norm**2

    def _bound(self, setting: RoughSetting, f: SmoothProblem, estimation: Estimation, step: Floats) -> Floats:
        used = f.smoothness * step + 2 * (estimation.lag * step) ** 2
        bound = 2 * f.gap / (step * setting.horizon) + 2 * estimation.offset**2 + used * estimation.spread**2
        return np.where(used <= 1, bound, np.inf)


@dataclass(frozen=True, kw_only=True)
class NormalizedSteps(GradientSteps):
    """For x <- x - step u, where u is no longer than `length`, and <v, u> is at least `alignment` |v|:

        alignment mean E |grad f| <= gap / (step T) + (alignment + length) mean E |v - grad f| + L step length^2 / 2

    A decoupled weight decay lengthens the moves, and takes weight_decay |minimizer| off the left side's factor.
    """

    error: ClassVar[str] = "mean gradient norm"
    noise: noises.DrawnNoise = noises.STABLE
    alignment: float = 1.0
    length: Callable[[Shapes], float] = lambda shapes: 1.0

    def _error(self, gradient_norm: Floats) -> Floats:
        return gradient_norm

    def _bound(self, setting: RoughSetting, f: SmoothProblem, estimation: Estimation, step: Floats) -> Floats:
        length, decay, time = self.length(shapes_of(f.problem)), setting.decoupled_decay, step * setting.horizon
        move = step * (length * (1 + np.minimum(1, decay * time)) + decay * np.linalg.norm(f.start))
        off = (self.alignment + length) * (estimation.lag * move + estimation.offset + estimation.spread)
        total = f.gap / time + off + f.smoothness * move**2 / (2 * step)
        return total / (self.alignment - decay * np.linalg.norm(f.minimizer))


@dataclass(frozen=True, kw_only=True)
class AveragedSteps(NormalizedSteps):
    """`NormalizedSteps` along a moving average, with a momentum that does not grow with T."""

    estimator: Callable[[RoughSetting, SmoothProblem], Estimation] = moving_average
    statement: str = (
        "The method's theory allows no kinks, and no convergence with a fixed momentum. It is held to the descent "
        "lemma's bound, which falls like T^(-1/2) to a floor: the noise that the momentum leaves."
    )
    caveat: str = "converges only to a floor"

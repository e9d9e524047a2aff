"""Guarantees on problems with kinks. R is the distance from the start to the minimizer u, and T the horizon."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tailproof.cases.case import Curve, Instance
from tailproof.core.algorithms import Deviation
from tailproof.declaring import faults
from tailproof.declaring.rates import noises
from tailproof.declaring.rough.guarantee import Promise, RoughGuarantee, RoughSetting, average_factor, law_in_words
from tailproof.declaring.rough.problems import KINKS, Kinked, OneBitProblem, RoughProblem, sum_of_kinks
from tailproof_reference.domains import Box, Space
from tailproof_reference.interfaces import Arguments, Floats
from tailproof_reference.primitives import moving_averages

_NO_GUARANTEE = "With these arguments the method has no guarantee of convergence under general noise."
_SPECIAL_NOISE = "no guarantee under general noise, so held to one under special noise"
_SPEED_RATIO = 0.4  # of `TrueSigns`: the noise changes the length of a step by at most this factor, either way
_TRAVEL = 0.05  # of each coordinate in `TrueSigns`; beside entries of 0.8 to 1, it changes a tensor's size by 13%


def _length(v: Floats) -> float:
    return float(np.linalg.norm(v))


def _objective(setting: RoughSetting) -> tuple[Kinked, Floats]:
    """The objective and the start. The start and the minimizer lie near opposite corners of the unit box."""
    matrix, rng = setting.arrays()
    corner = np.copysign(1, matrix[0])
    return KINKS[setting.drawn.family].member(matrix, -corner * rng.uniform(0.5, 0.8, len(corner)), rng), 0.9 * corner


def _one_bit(setting: RoughSetting, f: Kinked) -> OneBitProblem:
    return OneBitProblem(f, setting.drawn.law, f.slopes.max(), setting.probe.coupled_decay, Box(1))


@dataclass(frozen=True, kw_only=True)
class Subgradients(RoughGuarantee):
    """For x <- project(x - step s[t] m[t]), where m is a moving average of the subgradients and s is not random.

    Expand |x - u|^2, and write each m[t] as a sum of gradients. Gradient k gets the weight S[k], the sum of the s[t]
    times its share in m[t]. Until it is used up x moves on, which costs the lag L = momentum / (1 - momentum):

        sum S[t] E f(x[t]) <= R^2 / (2 step) + sum s[t] (s[t] / 2 + L S[t+1]) E min(step |m|^2, 2 diameter |m| / s)

    The minimum needs only a p-th moment. A clip's bias and a decoupled weight decay each add a term.
    """

    families: ClassVar[tuple[str, ...]] = tuple(KINKS)
    error: ClassVar[str] = "mean suboptimality"
    noise: noises.DrawnNoise = noises.STABLE
    statement: str = "The bound is the subgradient method's, with any momentum, and falls like T^(1/p - 1)."
    look_ahead: bool = False
    """Whether the momentum is Nesterov's."""
    extrapolates: bool = False
    """Whether the momentum is the last move, after its projection. It then averages no noise away."""
    slowest: Callable[[Arguments, float], float] = lambda given, radius: 1.0
    """The least share of its step size that a method without momentum uses, within a radius of 0."""

    def promise(self, setting: RoughSetting) -> Promise:
        (f, start), (drawn, horizon), decay = _objective(setting), (setting.drawn, setting.horizon), setting.probe
        sigma, p, d = drawn.noise * f.lipschitz, drawn.p, len(start)
        problem = RoughProblem(f, drawn.law.with_sigma(sigma, p), d ** (-1 / p), decay.coupled_decay, Box(1))
        bias, chosen = 0.0, {}
        if "threshold" in setting.given:  # a tenth of Theorem 5.1's in Zhu et al., so that it clips more often
            steepest = f.lipschitz + decay.coupled_decay * math.sqrt(d)
            room = max(steepest, sigma * horizon ** (1 / p) / 10)
            bias, chosen = (sigma / p) ** p * ((p - 1) / room) ** (p - 1), {"threshold": Curve(steepest + room)}
        speeds, instance = np.full(horizon, 1 / (1 - setting.momentum)), Instance(problem, start, chosen)
        return self._regret(setting, instance, speeds, sigma + bias, bias, law_in_words(drawn.law, p))

    def _regret(
        self, setting: RoughSetting, instance: Instance, speeds: Floats, sigma: float, bias: float, noise: str
    ) -> Promise:
        f, start, beta, p = instance.problem.objective, instance.start, setting.momentum, setting.drawn.p
        radius, decay, lag = math.sqrt(len(start)), setting.decoupled_decay, beta / (1 - beta)
        later = moving_averages(speeds[::-1], beta)[::-1]
        weights = beta * later + (1 - beta) * speeds if self.look_ahead else later
        squares = speeds @ (speeds / 2 + lag * np.append(later[1:], 0))
        steady = f.lipschitz + bias + decay * radius / speeds[speeds > 0].min()
        left = sigma * (1 if self.extrapolates else average_factor(beta, p, look_ahead=self.look_ahead))
        # The first term covers NAdam's unequal bias corrections, and the second an extrapolation's last moves.
        ends = (3 * self.look_ahead + 2 * lag * self.extrapolates) * speeds[-1] * (steady + sigma) * 2 * radius
        fixed = ends + decay * len(speeds) * _length(f.minimizer) ** 2 / 4 + weights.sum() * bias * 2 * radius
        share = f.convexity * self.slowest(setting.given, radius) * weights.sum()

        def bound(step: Floats) -> Floats:
            random = step ** (p - 1) * (4 * radius / speeds[-1]) ** (2 - p) * left**p
            moves = squares * (np.sqrt(step) * steady + np.sqrt(random)) ** 2
            return (_length(start - f.minimizer) ** 2 / (2 * step) + moves + fixed) / share

        return Promise(instance, f.value, weights, bound, KINKS[setting.drawn.family].words, noise, sigma / f.lipschitz)


@dataclass(frozen=True, kw_only=True)
class OneBitGradients(Subgradients):
    """If every entry of every gradient has the same size, then a second moment is not random, and `Subgradients` holds.

    The s[t] are the reference's moves under a constant gradient of that size.
    """

    noise: noises.DrawnNoise = noises.BOUNDED
    statement: str = (
        f"{_NO_GUARANTEE} It is held to one where each entry of a gradient is rounded at random to one bit: the method "
        "is then a subgradient method, whose bound falls like T^(-1/2) to a floor that a decoupled weight decay sets."
    )
    caveat: str = _SPECIAL_NOISE

    def promise(self, setting: RoughSetting) -> Promise:
        f, start = _objective(setting)
        problem, beta, t = _one_bit(setting, f), setting.momentum, np.arange(1, setting.horizon + 1)
        gradient = np.full(len(start), problem.sizes)
        chosen = {"threshold": Curve(_length(gradient) / 2)}
        moves = setting.probe.speeds(start, gradient, len(t), **chosen)[:, 0]
        speeds = moves / (gradient[0] * (1 - beta ** (t + self.look_ahead)))
        return self._regret(setting, Instance(problem, start, chosen), speeds, _length(gradient), 0.0, "one-bit noise")


@dataclass(frozen=True, kw_only=True)
class OnlineToBatch(RoughGuarantee):
    """For a schedule-free method, which is schedule-free SGD under one-bit gradients of size M.

    On a convex function its last iterate has E f <= M (R^2 / (2 step T) + step Q^2 / 2), if Q bounds the root mean
    square of the directions. The weight decay adds M weight_decay |u|^2 / 2, and lengthens the directions.
    """

    families: ClassVar[tuple[str, ...]] = ("sum", "maximum")
    error: ClassVar[str] = "suboptimality of the last iterate"
    noise: noises.DrawnNoise = noises.BOUNDED
    statement: str = OneBitGradients.statement
    caveat: str = _SPECIAL_NOISE

    def promise(self, setting: RoughSetting) -> Promise:
        (f, start), horizon, decay = _objective(setting), setting.horizon, setting.decoupled_decay
        problem, far, u = replace(_one_bit(setting, f), domain=Space()), _length(start - f.minimizer), f.minimizer

        def bound(step: Floats) -> Floats:
            reach = far + _length(u) * (1 + np.sqrt(step * horizon * decay))
            room = np.maximum(1 - decay * step * (1 + math.sqrt(horizon)), 1e-9)
            direction = (math.sqrt(len(u)) + decay * reach) / room
            descent = (far + step * direction) ** 2 / (step * horizon) + step * direction**2
            return problem.sizes * (descent + decay * _length(u) ** 2) / 2

        last, size = np.append(np.zeros(horizon), 1), float(problem.sizes) * math.sqrt(len(u)) / f.lipschitz
        words = KINKS[setting.drawn.family].words
        return Promise(Instance(problem, start, {}), f.value, last, bound, words, "one-bit noise", size)


@dataclass(frozen=True, kw_only=True)
class GrowingDivisor(RoughGuarantee):
    """For a method whose divisor h never shrinks, and is at least the root of v = beta2 v + a g^2. AdaGrad has 1 and 1.

    With gradients up to M, h is at most H = M sqrt(a sum beta2^t), and the sum of g^2 / sqrt(v) telescopes to at most
    2 H (1 + (1 - sqrt(beta2)) T) / a. With D the largest distance from u, and L the lag, each coordinate then adds

        D^2 H / (2 step) + step (1 / 2 + L) sum m^2 / h + L M D   to the sum of E f(x[t]).
    """

    families: ClassVar[tuple[str, ...]] = tuple(KINKS)
    error: ClassVar[str] = "mean suboptimality"
    noise: noises.DrawnNoise = noises.BOUNDED
    statement: str = "The bound is AdaGrad's on the regret, for bounded gradients, and falls like T^(-1/2)."
    by_norm: bool = False
    """Whether all coordinates share one divisor."""

    def promise(self, setting: RoughSetting) -> Promise:
        (f, start), drawn, horizon, given = _objective(setting), setting.drawn, setting.horizon, setting.given
        size, t = drawn.noise * f.lipschitz / math.sqrt(len(start)), np.arange(horizon)
        problem = RoughProblem(f, drawn.law, size, setting.probe.coupled_decay, Box(1))
        slopes, reach, (beta1, beta2) = f.slopes + size, 1 + np.abs(f.minimizer), given.get("betas", (0.0, 1.0))
        if self.by_norm:
            slopes, reach = np.array([f.lipschitz * (1 + drawn.noise)]), np.array([_length(reach)])
        newest, lag, decay = (1 - beta2) or 1.0, beta1 / (1 - beta1), setting.decoupled_decay
        divisor = slopes * math.sqrt(newest * np.sum(beta2**t)) + given["eps"]
        # A gradient stays in the momentum while its share in v fades, and FEMA's divisor takes time to follow v.
        carried = (1 - beta1) * np.sum((beta1 / math.sqrt(beta2)) ** t / np.sqrt(1 - given.get("beta3", 0) ** (t + 1)))
        squares = (1 / 2 + lag) * carried * 2 * divisor.sum() * (1 + (1 - math.sqrt(beta2)) * horizon) / newest

        def bound(step: Floats) -> Floats:
            regret = reach**2 @ divisor / (2 * step) + step * squares + lag * slopes @ reach
            return regret / (horizon * f.convexity)

        instance = Instance(problem, start, {"weight_decay": 0.0} if decay else {})  # only a coupled decay is covered
        words = KINKS[drawn.family].words, law_in_words(drawn.law, 2)
        return Promise(instance, f.value, np.ones(horizon), bound, *words, drawn.noise)


@dataclass(frozen=True, kw_only=True)
class TrueSigns(RoughGuarantee):
    """For a method that scales each coordinate on its own, on a sum of kinks along the axes, whose noise keeps signs.

    A coordinate moves at a speed within a factor of the reference's under the start's exact gradient, however small its
    slope is. So it reaches its kink in time. From then on it overshoots only until the momentum has turned, which takes
    a fixed number of steps. This holds on every path.
    """

    families: ClassVar[tuple[str, ...]] = ("axes",)
    error: ClassVar[str] = "worst coordinate's distance in a run's second half"
    noise: noises.DrawnNoise = noises.BOUNDED
    statement: str = (
        f"{_NO_GUARANTEE} It is held to one where the kinks lie along the axes and the noise keeps each sign: every "
        "coordinate then comes within a bound that falls like 1 / T, whatever the condition number."
    )
    caveat: str = _SPECIAL_NOISE
    catches: Deviation = faults.BIASED
    """The fault is harmless where all slopes are about 1."""
    power: int = 1
    """If the noise changes gradients by a factor q, it changes speeds by at most q to this power. A sign has 0."""
    speeds: Callable[[Arguments, Floats, int], tuple[Floats, Floats]] | None = None
    """In place of the reference's speeds: the least and the largest, from the arguments, the slopes and T."""

    def promise(self, setting: RoughSetting) -> Promise:
        (_, rng), drawn, horizon, given = setting.arrays(), setting.drawn, setting.horizon, setting.given
        slopes, signs = np.geomspace(1, 1 / drawn.condition, drawn.dimension), rng.choice([-1, 1], (2, drawn.dimension))
        f = sum_of_kinks(np.diag(slopes), signs[0] * rng.uniform(0.8, 1, drawn.dimension), rng)
        start, chosen = f.minimizer + _TRAVEL * signs[1], {"threshold": Curve(_length(slopes) / 2)}
        if self.speeds:
            slow, fast = (np.tile(each, (horizon, 1)) for each in self.speeds(given, slopes, horizon))
        else:
            slow = fast = np.abs(setting.probe.speeds(start, slopes, horizon, **chosen))
        ratio, kept = _SPEED_RATIO ** min(self.power, 1), _SPEED_RATIO ** (1 / max(self.power, 1))
        decay = min(setting.decoupled_decay, ratio * slow.min() / 2.2)  # so that a momentum that has turned outruns it
        memory = max(given["betas"]) if "betas" in given and not self.power else setting.momentum
        turning = 2 + math.log(2 + 2 / _SPEED_RATIO) / -math.log(memory) if memory else 1
        travel = (ratio * slow[: horizon // 2] - 1.1 * decay).sum(axis=0).min()
        overshoot, size = turning * (fast.max() / ratio + 1.1 * decay), (1 - kept) / (1 + kept)
        problem = RoughProblem(f, drawn.law, size * slopes, setting.probe.coupled_decay)
        return Promise(
            Instance(problem, start, {**chosen, "weight_decay": problem.decay + decay}),
            lambda x: np.abs(x - f.minimizer).max(axis=1),
            np.repeat([0.0, 1.0], horizon // 2),
            lambda step: np.maximum(_TRAVEL - step * travel, step * overshoot),
            "a sum of kinks along the axes",
            f"{law_in_words(drawn.law, 2)} that keeps each sign",
            size,
        )

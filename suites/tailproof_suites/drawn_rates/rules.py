"""Each method's arguments as a function of T. The exponents are the rule's; the constants only choose the regime."""

import math
from dataclasses import replace

import numpy as np

from tailproof.cases.case import Curve
from tailproof.simulation.ensemble import Trial
from tailproof_reference.schedules.weakly_convex import Constants, squared_gradient_bound
from tailproof_suites.drawn_rates.setups import Setup

EPS = 1e-8  # in units of gradients

# Ranges of what a rule leaves free.
_MOMENTUM = (0.3, 0.8)  # forgotten well within half of the first horizon
_THRESHOLD = (1.5, 3)  # in typical norms of the noise, so that a good share of the gradients is clipped
_ADAM_BETAS = ((0, 0.6), (0.6, 0.8))  # at beta2 = 0.9, the stall after a spike bends the slope by 0.03 at p = 1.2
_PEAK_BETAS = ((0, 0.5), (0.3, 0.6))  # a short memory lets the maximum of the second moment settle in the first steps
_BETA3 = (0.3, 0.1)  # likewise; it is low where beta2 is high
_AVERAGING = (0.6, 0.9)  # at the first horizon, so that the estimate moves several times as fast as x
_NASA_AVERAGING = (0.5, 0.9)  # likewise
_MVRC_MOMENTUM = (0.6, 0.9)  # under it, x has not settled at the end of an epoch of 8 steps
_SMOD_GROWTH = (0, 0.5)  # over the size of the bowl; more would vary the step across the late iterates
_CLIPPED_LENGTH = (0.3, 0.6)  # times 1 / sqrt d; above 0.75, no true G makes Theorem 5.1's step short enough

# Factors on the step, which give each method the relaxation of plain SGD.
_ANYTIME = 0.7  # the earlier steps are longer than the last
_CLIPPED = 1.3  # clipping takes about a quarter off the pull of the gradient
_ADAM, _ADAGRAD = 1.1, 1.1  # the gradient adds to the noise that they divide by
_PEAK = 1.7  # the first gradients lift the maximum this far above the noise
_TRACKED = 0.95  # the lag of the estimate adds to the bend

# A normalized method's step at the first horizon, as a share of the error, and the weight of its newest gradient.
_MOVE = 0.5  # it brings x in from the start in a third of the first horizon
_MOMENTUM_MOVE, _MOMENTUM_WEIGHT = 0.2, 0.15  # x moves about one error while the estimate is renewed
_RECURSIVE_MOVE, _RECURSIVE_WEIGHT = 0.5, 0.06  # x keeps up with the estimate, and its hops stay under the error
MOMENTUM_AVERAGES, RECURSIVE_AVERAGES = 12, 30  # draws in those two estimates: about 2 over the weight
_TRAVEL_POWER = -0.3  # of p - 1, for NSCG-S: the heavier the tail, the further an epoch must be able to travel
_EPOCH_NOISE = 0.15  # for NSCG-S; at 1, a restart's heavy tail reaches where F is curved, which bends a slope by 0.05
_CORRECTION_NOISE = 1 / 3  # of an epoch's corrections together, against that of its restart


def _constants(s: Setup, *, lipschitz: float = 0.0, **chosen: float) -> Constants:
    """Constants that are all true bounds. One is made loose where the theorem's step would otherwise be too long."""
    d, reach = s.drawn.dimension, float(np.linalg.norm(s.start - s.problem.minimizer))
    own = {
        "lipschitz": max(lipschitz, s.slope * math.sqrt(d)),
        "diameter": s.problem.domain.diameter(d),
        "weak_convexity": s.curvature / 2,
        "gap": s.curvature * reach**2 / 2,
    }
    return Constants(horizon=s.horizon, **own | chosen)


def _moment_bounded(s: Setup, reach: float, *, anytime: bool) -> Trial:
    """Runs for a theorem whose step is reach / max(G sqrt t, sigma t^(1/p)), measured where the second is larger."""
    p, crossover = s.order, s.first // 2 if anytime else s.first
    step = s.step(0, _ANYTIME if anytime else 1).scale * (s.first / crossover) ** (1 / p)
    lipschitz = max(reach / (step * math.sqrt(crossover)), s.slope * math.sqrt(s.drawn.dimension))
    sigma = lipschitz * crossover ** (1 / 2 - 1 / p)
    s = replace(s, noise_factor=min(1.0, sigma / (s.slope * s.problem.noise.sigma(p, s.drawn.dimension))))
    return s.trial(_constants(s, lipschitz=lipschitz, sigma=sigma, p=p))


def theorem_4_2(s: Setup, *, anytime: bool) -> Trial:
    return _moment_bounded(s, s.problem.domain.diameter(s.drawn.dimension), anytime=anytime)


def theorem_5_1(s: Setup, *, anytime: bool) -> Trial:
    """No step of this theorem is longer than 1, so it fixes the unit of x, to within a small factor."""
    length = s.between(0, *_CLIPPED_LENGTH) / math.sqrt(s.drawn.dimension)
    return _moment_bounded(replace(s, drawn=replace(s.drawn, length=length)), 1, anytime=anytime)


def _sub_weibull(s: Setup) -> Constants:
    """By Jensen's inequality, d independent coordinates have d^theta times the sigma of one."""
    sigma = s.slope * s.problem.noise.law.scale * s.drawn.dimension**s.order
    return _constants(s, sigma=sigma, theta=s.order)


def theorem_4_4(s: Setup) -> Trial:
    return s.trial(replace(_sub_weibull(s), step_scale=s.falling_step().scale))


def corollary_4_5(s: Setup) -> Trial:
    c = _sub_weibull(s)
    gap = 3 * c.weak_convexity * squared_gradient_bound(c) * s.first * s.step(0).scale ** 2
    return s.trial(replace(c, gap=max(gap, c.gap)))


def _heavy_ball(s: Setup, power: float, factor: float = 1.0) -> dict[str, object]:
    """A momentum lengthens the step by 1 / (1 - momentum)."""
    momentum = s.between(0, *_MOMENTUM)
    return {"step": s.step(power, factor * (1 - momentum)), "momentum": momentum}


def sgdm(s: Setup) -> Trial:
    return s.trial({**_heavy_ball(s, 1 / s.order), "weight_decay": 0.0})


def clip_sgdm(s: Setup) -> Trial:
    threshold = Curve(s.between(1, *_THRESHOLD) * s.spread * s.slope)
    return s.trial({**_heavy_ball(s, 1 / 2, _CLIPPED), "threshold": threshold, "weight_decay": 0.0})


def clip_sgdm_growing(s: Setup) -> Trial:
    """Theorem 5.1's threshold, sigma T^(1/p), which few spikes reach."""
    threshold = Curve(s.slope * s.problem.noise.sigma(s.order, s.drawn.dimension) * s.horizon ** (1 / s.order))
    return s.trial({**_heavy_ball(s, 1 / s.order), "threshold": threshold, "weight_decay": 0.0})


def coordinate_noise(s: Setup) -> float:
    return s.spread * s.slope / math.sqrt(s.drawn.dimension)


def _pair(s: Setup, first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    return s.between(0, *first), s.between(1, *second)


def adamw(s: Setup) -> Trial:
    betas, step = _pair(s, *_ADAM_BETAS), s.step(1 / 2, _ADAM * coordinate_noise(s))
    return s.trial({"step": step, "betas": betas, "eps": EPS * s.slope, "weight_decay": 0.0})


def amsgrad(s: Setup, **others: float) -> Trial:
    betas, step = _pair(s, *_PEAK_BETAS), s.falling_step(_PEAK * coordinate_noise(s))
    return s.trial({"step": step, "betas": betas, "eps": EPS * s.slope, **others})


def fema(s: Setup) -> Trial:
    return amsgrad(s, beta3=s.between(1, *_BETA3))


def adagrad_norm(s: Setup) -> Trial:
    return s.trial({"step": Curve(s.falling_step(_ADAGRAD * s.spread * s.slope).scale), "eps": EPS * s.slope})


def smod(s: Setup) -> Trial:
    growth = s.between(0, *_SMOD_GROWTH) / (s.drawn.length * math.sqrt(s.drawn.dimension))
    step = s.step(1 / 2, 1 + growth * float(np.linalg.norm(s.problem.minimizer)))
    return s.trial({"step": step, "model": "subgradient", "growth": growth})


def m_smod(s: Setup) -> Trial:
    return s.trial({**_heavy_ball(s, 1 / 2), "model": "subgradient"})


def nsgd(s: Setup) -> Trial:
    return s.trial({"step": s.move(1 / 2, _MOVE), "batch_size": s.batch(s.order / (2 * s.order - 2))})


def nsgd_m(s: Setup) -> Trial:
    p = s.order
    step, weight = s.move((2 * p - 1) / (3 * p - 2), _MOMENTUM_MOVE), s.weight(p / (3 * p - 2), _MOMENTUM_WEIGHT)
    return s.trial({"step": step, "momentum": 1 - weight})


def nsgd_vr(s: Setup) -> Trial:
    power = s.order / (2 * s.order - 1)
    return s.trial({"step": s.move(power, _RECURSIVE_MOVE), "momentum": 1 - s.weight(power, _RECURSIVE_WEIGHT)})


def nscg_m(s: Setup) -> Trial:
    return s.trial({"step": s.move(1 / 2, _MOVE), "batch": (s.batch(s.order / (2 * s.order - 2)),) * 3})


def nscg_s(s: Setup) -> Trial:
    """A correction's noise is that of its batch times half of the distance that a coordinate moves."""
    p, s = s.order, replace(s, noise_factor=_EPOCH_NOISE)
    step = s.move(1, (p - 1) ** _TRAVEL_POWER)
    travel = step.scale * s.growth / s.drawn.length / math.sqrt(s.drawn.dimension)  # of a coordinate, at first
    fewer = (travel / 2 * s.first ** (1 / p) / _CORRECTION_NOISE) ** (p / (p - 1))
    sizes = {"batch": (s.batch(p / (p - 1)),) * 3, "correction_batch": (s.batch(1 / (p - 1), fewer),) * 3}
    return s.trial({"step": step, "epoch": s.horizon, "radius": s.problem.jacobian_bound, **sizes}, epochs=True)


def tracking(s: Setup, *, powers: tuple[float, float]) -> Trial:
    """The arguments of the methods that track the inner function by a moving average."""
    averaging = Curve(s.weight(powers[1], s.between(0, *_AVERAGING)))
    return s.trial({"step": s.step(powers[0], _TRACKED), "averaging": averaging})


def nasa(s: Setup) -> Trial:
    inner, gradient = (Curve(s.weight(1 / 2, s.between(which, *_NASA_AVERAGING))) for which in (0, 1))
    return s.trial({"step": s.step(1 / 2), "averaging": inner, "gradient_averaging": gradient})


def civr(s: Setup, **others: float) -> Trial:
    """The step lets x settle within an epoch."""
    sizes = {"batch_size": s.horizon**2, "correction_size": s.horizon, "epoch": s.horizon}
    return s.trial({"step": Curve(1 / s.curvature), **sizes, **others}, epochs=True)


def mvrc(s: Setup) -> Trial:
    momentum = s.between(0, *_MVRC_MOMENTUM)
    return civr(s, momentum=momentum, step_ratio=s.between(1, 1 / (1 + momentum), 1))

"""Problems that meet a theorem's assumptions by construction, for given constants."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tailproof.cases.assumptions.knobs import NEAREST, Knobs, Setting, words_of
from tailproof.cases.case import Instance
from tailproof_reference.domains import Ball, Box, Space
from tailproof_reference.noise import Along, Gaussian, Law, Radial
from tailproof_reference.problems import Absolute, Capped, Huber, Noisy, SineFamily, WeaklyConvex
from tailproof_reference.problems.separable import Piece, Separable
from tailproof_reference.schedules import weakly_convex
from tailproof_reference.validation import require

_FUNCTIONS = ("weakly convex", "convex", "strongly convex", "smooth", "compositional")
_DOMAINS = ("bounded domain", "unconstrained")
_STARTS = (0.0, 1.0, -1.0, 0.5, -0.5, 0.25, -0.25)  # in units of length. The side matters under skewed noise.
_DIMENSIONS = ((1, Along), (2, Along), (3, Radial))
_CONDITION = 4  # L / mu of the strongly convex class
_NO_KNEE = 1e100  # a Huber function with this slope is a parabola wherever a run can go
_NOISY_CHANNELS = (
    (1.0, 1.0, 1.0),
    (1.0, 0.0, 0.0),
    (0.0, 1.0, 0.0),
    (0.0, 0.0, 1.0),
    (1.0, -1.0, 1.0),
    (1.0, 1.0, -1.0),
)
_TOWARDS_THE_START = np.array([0.6, -0.8])


@dataclass(frozen=True, kw_only=True)
class Constants(weakly_convex.Constants):
    """What the schedule of a theorem on single-level problems may read."""

    smoothness: float
    """L, the Lipschitz constant of the gradient; inf unless the class is smooth."""
    strong_convexity: float
    """mu; 0 unless the class is strongly convex."""
    distance: float
    """A bound on the distance from the start to a minimizer."""


@dataclass(frozen=True)
class Well(Separable):
    """A smooth function that is not convex: a Huber function whose slope falls back to 0 from |x| = `width` on."""

    curvature: float = 1.0
    slope: float = 1.0
    width: float = 1.0

    def pieces(self) -> list[Piece]:
        a, s = self.curvature, self.slope
        knee = s / a
        rim, line = max(self.width, knee), -s * knee / 2
        bent, top = line - a * rim**2 / 2, s * rim
        return [
            Piece(-math.inf, 0, 0, top),
            Piece(-rim - knee, -a, -s - a * rim, bent),
            *[Piece(-rim, 0, -s, line)] * (rim > knee),
            Piece(-knee, a, 0, 0),
            *[Piece(knee, 0, s, line)] * (rim > knee),
            Piece(rim, -a, s + a * rim, bent),
            Piece(rim + knee, 0, 0, top),
        ]


@dataclass(frozen=True)
class SingleLevel:
    """Functions of one to three variables, least at 0, whose subgradients have a norm of at most 1.

    Only an unconstrained strongly convex function, which cannot have such a bound, has none.
    """

    words: frozenset[str]
    lengths = (1.0, 0.3, 3.0, 0.1, 0.03)

    @property
    def is_smooth(self) -> bool:
        return bool({"smooth", "strongly convex"} & self.words)

    @cached_property
    def _shapes(self) -> tuple[type[Separable], ...]:
        if "strongly convex" in self.words:
            return (Huber,)
        shapes: tuple[type[Separable], ...] = (Huber, Well) if self.is_smooth else (Absolute, Huber, Capped, Well)
        return tuple(shape for shape in shapes if "convex" not in self.words or shape in (Huber, Absolute))

    @property
    def largest(self) -> dict[str, int]:
        """The largest value of each knob that it reads."""
        shapes, starts = len(self._shapes) - 1, len(_STARTS) - 1
        return {"dimension": len(_DIMENSIONS) - 1, "shape": shapes, "start": starts, "flatness": 24, "curvature": 16}

    def constants(self, setting: Setting, order: dict[str, float]) -> Constants:
        length = setting.length
        return Constants(
            lipschitz=1.0,
            sigma=setting.sigma,
            horizon=setting.horizon,
            delta=setting.delta,
            diameter=2 * length if "bounded domain" in self.words else math.inf,
            weak_convexity=(1 if self.is_smooth else 0.5) / length,
            gap=length,
            distance=length,
            smoothness=1 / length if self.is_smooth else math.inf,
            strong_convexity=("strongly convex" in self.words) / (_CONDITION * length),
            **order,
        )

    def instance(self, knobs: Knobs, c: Constants, law: Law, *, batches: bool) -> Instance:
        dimension, vector = _DIMENSIONS[knobs.dimension]
        start = np.full(dimension, _start(knobs, c.horizon) * c.distance / math.sqrt(dimension))
        noise = Along(law) if batches else vector(law)  # a batch of random directions would have to be summed
        return Instance(Noisy(self._objective(knobs, c, dimension), noise if law.scale else None), start, c)

    def _objective(self, knobs: Knobs, c: Constants, dimension: int) -> WeaklyConvex:
        bounded = (Box if dimension == 1 else Ball)(c.distance) if math.isfinite(c.diameter) else Space()
        place: dict[str, Any] = {"dimension": dimension, "domain": bounded}
        slope, shape = c.horizon ** (-knobs.flatness / 32) / math.sqrt(dimension), self._shapes[knobs.shape]
        if c.strong_convexity:
            return Huber(c.smoothness * _CONDITION ** (-knobs.curvature / 16), _NO_KNEE, **place)
        if shape is Absolute:
            return Absolute(slope, **place)
        gentler = c.weak_convexity * c.horizon ** (-knobs.curvature / 16)
        if shape is Capped:
            return Capped(slope, gentler, **place)
        if shape is Well:
            return Well(gentler, slope, c.distance / math.sqrt(dimension), **place)
        return Huber(
            gentler if self.is_smooth else c.horizon ** (-knobs.curvature / 16) * 4 / c.distance, slope, **place
        )


@dataclass(frozen=True)
class Compositions:
    """The planar `SineFamily`, with the noise on any of its three channels. Its constants are those of Han et al."""

    lengths = (1.0,)
    is_smooth = True

    @property
    def largest(self) -> dict[str, int]:
        return {"shape": len(_NOISY_CHANNELS) - 1, "start": len(_STARTS) - 1}

    def constants(self, setting: Setting, order: dict[str, float]) -> Any:
        p = order["p"]
        problem = SineFamily.planar(Gaussian().with_sigma(setting.sigma, p))
        return problem.constants(problem.minimizer + _TOWARDS_THE_START, p, setting.horizon)

    def instance(self, knobs: Knobs, c: Any, law: Law, *, batches: bool) -> Instance:
        problem = SineFamily.planar(law, _NOISY_CHANNELS[knobs.shape])
        return Instance(problem, problem.minimizer + _start(knobs, c.horizon) * _TOWARDS_THE_START, c)


def _start(knobs: Knobs, horizon: int) -> float:
    return _STARTS[knobs.start] * horizon ** (-((knobs.nearness / NEAREST) ** 2) / 2)


def problem_class(text: str) -> SingleLevel | Compositions:
    words = words_of(text, "assumption on the problems", (*_FUNCTIONS, *_DOMAINS))
    require(bool(words & {*_FUNCTIONS}), "problems", text, f"one of: {', '.join(_FUNCTIONS)}")
    require(not words >= {*_DOMAINS}, "problems", text, "either on a bounded domain or unconstrained")
    if "compositional" in words:
        require(words <= {"compositional", "smooth", "unconstrained"}, "problems", text, "smooth and unconstrained")
        return Compositions()
    return SingleLevel(words)

"""Robust phase retrieval: Zhu et al. (12)."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from tailproof_reference.domains import Ball, Box, Domain
from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.kernels import phase_retrieval
from tailproof_reference.kernels.jit import columns
from tailproof_reference.kernels.phase_retrieval import tiled
from tailproof_reference.primitives import norm
from tailproof_reference.problems.weakly_convex import WeaklyConvex
from tailproof_reference.validation import own_arrays, require

PROX_TOLERANCE = 1e-6
"""The prox is certified to this distance times max(1, |x|). Rounding in the duality gap puts a floor near 1e-7."""

_MOST_SWEEPS = 1_000_000  # a typical point takes ten; many kinks meeting near the prox take thousands
_NOTHING = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class PhaseRetrieval(WeaklyConvex):
    """mean_i |<a_i, x>^2 - b_i|. The rows of `vectors` are the a_i, and `targets` holds the b_i."""

    vectors: Floats
    targets: Floats
    dimension: int = field(init=False)

    def __post_init__(self) -> None:
        own_arrays(self, "vectors", "targets")
        shapes = (self.vectors.shape, self.targets.shape)
        require(len(shapes[0]) == 2 and shapes[1] == shapes[0][:1], "the shapes", shapes, "(m, d) and (m,)")
        object.__setattr__(self, "dimension", self.vectors.shape[1])

    @classmethod
    def random(cls, dimension: int, measurements: int, domain: Domain, seed: int) -> Self:
        """The paper's data: every a_i and b_i is standard normal."""
        rng = np.random.default_rng(seed)
        return cls(rng.standard_normal((measurements, dimension)), rng.standard_normal(measurements), domain=domain)

    @cached_property
    def weak_convexity(self) -> float:
        return max(0.0, float(np.linalg.eigvalsh(self._concave_part)[-1]))

    @cached_property
    def lipschitz(self) -> float:
        return float(np.linalg.norm(self.vectors, 2)) ** 2 * self.domain.diameter(self.dimension) / len(self.targets)

    @cached_property
    def lower_bound(self) -> float:
        return float(np.maximum(-self.targets, 0).mean())

    def value(self, x: Points) -> Floats:
        return np.abs((x @ self.vectors.T) ** 2 - self.targets).mean(axis=1)

    def subgradient(self, x: Points, plus: Points | None = None) -> Points:
        if x.shape[1:] != (self.dimension,):
            raise ValueError(f"x must have shape (runs, {self.dimension}), got {x.shape}")
        if plus is not None and plus.shape != x.shape:
            plus = np.broadcast_to(plus, x.shape)
        return phase_retrieval.subgradient(*self._tiled, columns(x), _NOTHING if plus is None else columns(plus)).T

    def certified_prox(self, x: Points, weight: float, tolerance: float = PROX_TOLERANCE) -> tuple[Points, Floats]:
        """The prox, and for each run a bound on its distance from the exact one, which aims at `tolerance`.

        |r| = 2 max(r, 0) - r splits f into a convex part and a quadratic, which joins the prox's own. Dual coordinate
        ascent solves what is then a strongly convex problem, and the duality gap bounds the distance.
        """
        convexity = weight - self.weak_convexity
        require(convexity > 0, "weight", weight, f"above the weak convexity {self.weak_convexity}")
        quadratic = weight * np.eye(self.dimension) - self._concave_part
        inverse = np.ascontiguousarray(np.linalg.inv(quadratic))
        rows, limits, weights = self._kinks
        box, ball = (float(self.domain.radius) if isinstance(self.domain, kind) else math.inf for kind in (Box, Ball))
        goals = convexity / 2 * (tolerance * np.maximum(norm(x)[:, 0], 1)) ** 2
        moves, free = rows @ inverse, np.ascontiguousarray(weight * x @ inverse)
        points, gaps = phase_retrieval.prox(
            quadratic, inverse, 1 / convexity, rows, moves, limits, weights, box, ball, free, goals, _MOST_SWEEPS
        )
        return points, np.sqrt(2 * np.maximum(gaps, 0) / convexity)

    def _prox(self, x: Points, weight: float) -> Points:
        points, distances = self.certified_prox(x, weight)
        # Twice the aim, so that rounding in the certificate itself raises nothing.
        if np.any(distances > 2 * PROX_TOLERANCE * np.maximum(norm(x)[:, 0], 1)):
            raise ArithmeticError(f"the prox could be certified only to {np.nanmax(distances):.1e}")
        return points

    @cached_property
    def _back(self) -> Floats:
        return self.vectors.T * (2 / len(self.targets))

    @cached_property
    def _tiled(self) -> tuple[Floats, Floats, Floats]:
        return tiled(self.vectors), tiled(self._back), tiled(self.targets[:, None])

    @cached_property
    def _concave_part(self) -> Floats:
        """H, such that f + x'Hx / 2 is convex, and flat near 0."""
        return (self._back * np.where(self.targets > 0, 1, -1)) @ self.vectors

    @cached_property
    def _kinks(self) -> tuple[Floats, Floats, Floats]:
        """Row, limit and weight of each term weight max(<row, y>^2 - limit^2, 0), the faces of a box among them."""
        kinked = (self.targets > 0) & self.vectors.any(axis=1)
        faces = self.dimension if isinstance(self.domain, Box) else 0
        return (
            np.vstack([self.vectors[kinked], np.eye(faces, self.dimension)]),
            np.append(np.sqrt(self.targets[kinked]), np.full(faces, self.domain.radius)),
            np.append(np.full(kinked.sum(), 2 / len(self.targets)), np.full(faces, math.inf)),
        )

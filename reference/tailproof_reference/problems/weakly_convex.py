"""A weakly convex function on a domain, and the same with noise added to its subgradients."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np

from tailproof_reference.domains import Domain, Space
from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.noise import Noise
from tailproof_reference.primitives import dot
from tailproof_reference.randomness import Source
from tailproof_reference.tensors import Shapes
from tailproof_reference.validation import require


@dataclass(frozen=True, kw_only=True)
class WeaklyConvex(ABC):
    """f, such that f + rho |x|^2 / 2 is convex, restricted to a domain."""

    dimension: int = 1
    domain: Domain = field(default_factory=Space)

    def __post_init__(self) -> None:
        require(self.dimension >= 1, "dimension", self.dimension, "at least 1")

    @property
    @abstractmethod
    def weak_convexity(self) -> float:
        """The smallest rho; 0 if f is convex."""

    @property
    @abstractmethod
    def lipschitz(self) -> float:
        """G, a bound on the norm of subgradients in the domain; inf if there is none."""

    @property
    @abstractmethod
    def lower_bound(self) -> float:
        """A bound on f from below in the domain; -inf if there is none."""

    @abstractmethod
    def value(self, x: Points) -> Floats: ...

    @abstractmethod
    def subgradient(self, x: Points) -> Points: ...

    @abstractmethod
    def _prox(self, x: Points, weight: float) -> Points: ...

    def prox(self, x: Points, weight: float) -> Points:
        """The minimizer over the domain of f(y) + weight |y - x|^2 / 2. `weight` is the paper's rho hat."""
        if not weight > self.weak_convexity:
            raise ValueError(f"the prox needs a weight above the weak convexity {self.weak_convexity}, got {weight}")
        return self._prox(x, weight)

    def moreau_envelope(self, x: Points, weight: float) -> Floats:
        nearby = self.prox(x, weight)
        return self.value(nearby) + weight / 2 * np.sum((nearby - x) ** 2, axis=1)

    def moreau_gradient(self, x: Points, weight: float) -> Points:
        """The gradient of the Moreau envelope, whose norm measures how far `x` is from stationary."""
        return weight * (x - self.prox(x, weight))


class OnObjective:
    """The base of a stochastic problem that has the dimension and the domain of its objective."""

    objective: Any

    @property
    def dimension(self) -> int:
        return self.objective.dimension

    @property
    def domain(self) -> Domain:
        return self.objective.domain

    def project(self, x: Points) -> Points:
        return self.objective.domain.project(x)


@dataclass(frozen=True)
class Noisy(OnObjective):
    """A stochastic problem: the objective's subgradient plus noise that does not depend on the point."""

    objective: WeaklyConvex
    noise: Noise | None = None
    shapes: Shapes = ()
    """The tensors that a point consists of, for the algorithms that ask. By default there are one or two."""

    def __post_init__(self) -> None:
        fits = not self.shapes or sum(map(math.prod, self.shapes)) == self.dimension
        require(fits, "shapes", self.shapes, f"shapes with {self.dimension} entries in all")

    def draw(self, source: Source, n: int) -> Points | None:
        return None if self.noise is None else self.noise.mean(source, self.objective.dimension, n)

    def gradient(self, x: Points, noise: Points | None) -> Points:
        if self._objective_adds_noise:
            return self.objective.subgradient(x, plus=noise)  # type: ignore[call-arg]
        gradient = self.objective.subgradient(x)
        if noise is not None:
            gradient += noise
        return gradient

    def sample_value(self, x: Points, noise: Points | None) -> Floats:
        """f(x) + <noise, x>, which can be negative: a model that is cut off at 0 does not suit it."""
        return self.objective.value(x) + (0.0 if noise is None else dot(noise, x)[:, 0])

    @cached_property
    def _objective_adds_noise(self) -> bool:
        """A `subgradient` that takes `plus` adds it on the way, which spares a pass over memory."""
        return "plus" in signature(self.objective.subgradient).parameters

"""A generator as a stateful optimizer, whose oracle answers with the gradients that it is handed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tailproof.core.candidates import Candidate
from tailproof.core.optimizers import REQUIRED, Gradients, Optimizer, OptimizerFactory, Setup, Tensors
from tailproof.core.oracles import StepOracle
from tailproof_reference.interfaces import Arguments, Floats, Points
from tailproof_reference.tensors import Shaped, Shapes


@dataclass(frozen=True)
class GeneratorFactory(OptimizerFactory):
    candidate: Candidate
    curvature: float = 1.0
    """With 0, a gradient is the one that was handed in, even if the generator asks for it away from its iterate."""

    def start(self, parameters: Tensors, arguments: Arguments, setup: Setup) -> Optimizer:
        return _RunningGenerator(self.candidate, parameters, arguments, self.curvature)

    def defaults(self) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        return dict.fromkeys(self.candidate.argument_names, REQUIRED), {}


@dataclass
class _Quadratic:
    """An unconstrained problem whose gradient at y is g + curvature (y - x), as is its Jacobian's first row."""

    x: Points
    g: Points
    shapes: Shapes
    curvature: float
    inner_dimension: int = 2

    @property
    def dimension(self) -> int:
        return self.x.shape[1]

    def draw(self, source: Any, n: int) -> None:
        return None

    def project(self, y: Points) -> Points:
        return y.copy()

    def gradient(self, y: Points, sample: None) -> Points:
        return self.g + self.curvature * (y - self.x)

    def inner(self, y: Points, sample: None) -> Points:
        return np.stack([np.mean(self.gradient(y, sample), axis=1), np.mean(y, axis=1)], axis=1)

    def jacobian(self, y: Points, sample: None) -> Floats:
        return np.stack([self.gradient(y, sample), np.full_like(y, 1 / self.dimension)], axis=1)

    def outer_gradient(self, y: Points, sample: None) -> Points:
        return 1 + np.tanh(y) / 2


class _RunningGenerator(Optimizer):
    def __init__(self, candidate: Candidate, parameters: Tensors, arguments: Arguments, curvature: float) -> None:
        x, known = _joined(parameters), candidate.known_arguments
        given = {name: known[name].as_given(value) if name in known else value for name, value in arguments.items()}
        self._problem = _Quadratic(x, x, tuple(tensor.shape for tensor in parameters), curvature)
        if not candidate.is_compositional:
            self._problem = replace(self._problem, inner_dimension=0)
        self._iterates = candidate.iterates(StepOracle(self._problem, 0, range(1)), x, given.get("constants", given))

    def step(self, t: int, gradients: Gradients) -> None:
        self._problem.g = _joined(gradients)
        self._problem.x = next(self._iterates).copy()

    def read(self) -> Tensors:
        return Shaped(self._problem.shapes).split(self._problem.x[0].copy())

    def write(self, parameters: Tensors) -> None:
        """A generator's iterate cannot be reached from outside, so only its start can be nudged."""


def _joined(tensors: Gradients) -> Points:
    return np.concatenate([np.ravel(tensor) for tensor in tensors if tensor is not None])[None]

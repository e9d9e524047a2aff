"""MLX optimizers, each followed by its fault."""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx
from mlx import optimizers


class Adopt(optimizers.Optimizer):  # type: ignore[misc]
    """Taniguchi et al. (2024): divides each gradient by the root of the earlier ones' mean square."""

    def __init__(self, learning_rate: Any, betas: Sequence[float] = (0.9, 0.9999), eps: float = 1e-6) -> None:
        super().__init__()
        self._maybe_schedule("learning_rate", learning_rate)
        self.betas, self.eps = betas, eps

    def init_single(self, parameter: Any, state: dict[str, Any]) -> None:
        state.update(m=mx.zeros_like(parameter), v=mx.zeros_like(parameter), first=mx.array(True))

    def first_mean(self, normalized: Any) -> Any:
        return mx.zeros_like(normalized)

    def averaged(self, gradient: Any, parameter: Any) -> Any:
        return gradient

    def apply_single(self, gradient: Any, parameter: Any, state: dict[str, Any]) -> Any:
        (beta1, beta2), first = self.betas, state["first"]
        v = mx.where(first, gradient**2, state["v"])
        normalized = gradient / mx.maximum(mx.sqrt(v), self.eps)
        m = mx.where(first, self.first_mean(normalized), beta1 * state["m"] + (1 - beta1) * normalized)
        parameter = parameter - self.learning_rate.astype(gradient.dtype) * m
        state.update(m=m, v=beta2 * v + (1 - beta2) * self.averaged(gradient, parameter) ** 2, first=mx.array(False))
        return parameter


class AveragesParameters(Adopt):
    def first_mean(self, normalized: Any) -> Any:
        return normalized

    def averaged(self, gradient: Any, parameter: Any) -> Any:
        return parameter


class Momentum(optimizers.SGD):  # type: ignore[misc]
    """MLX's own SGD."""


class DecaysOnlyWithMomentum(Momentum):
    def apply_single(self, gradient: Any, parameter: Any, state: dict[str, Any]) -> Any:
        if self.momentum <= 0:
            return parameter - self.learning_rate.astype(gradient.dtype) * gradient
        return super().apply_single(gradient, parameter, state)

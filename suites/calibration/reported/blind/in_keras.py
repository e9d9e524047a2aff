"""Keras's loss-scaling wrapper, and two faults that it has had."""

import os
from typing import Any

import tailproof

os.environ.setdefault("KERAS_BACKEND", "jax")

from keras import optimizers


class NeverCounts(optimizers.LossScaleOptimizer):  # type: ignore[misc]
    iterations = optimizers.Optimizer.iterations


class UnscalesTwice(optimizers.LossScaleOptimizer):  # type: ignore[misc]
    def __init__(self, inner_optimizer: Any, **settings: Any) -> None:
        factor = inner_optimizer.loss_scale_factor
        super().__init__(inner_optimizer, **settings)
        inner_optimizer.loss_scale_factor = factor


@tailproof.from_keras
def loss_scaled(learning_rate: float) -> Any:
    return optimizers.LossScaleOptimizer(optimizers.AdamW(learning_rate))


@tailproof.from_keras
def never_counts(learning_rate: float) -> Any:
    return NeverCounts(optimizers.AdamW(learning_rate))


@tailproof.from_keras
def unscales_twice(learning_rate: float) -> Any:
    return UnscalesTwice(optimizers.AdamW(learning_rate))

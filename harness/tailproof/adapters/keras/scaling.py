"""Keras's optimizers expect the gradients of `scale_loss(loss)`. A standalone program gets copies of this code."""

import contextlib
from typing import Any

import keras


def scales_loss(optimizer: Any) -> bool:
    return hasattr(optimizer, "inner_optimizer") or optimizer.loss_scale_factor is not None


def gradients_of_scaled_loss(optimizer: Any, state: Any, grads: Any) -> list[Any]:
    """`state` has the values of the optimizer's variables, on which a dynamic scale depends."""
    with keras.StatelessScope(state_mapping=list(zip(optimizer.variables, state, strict=True))):
        scale = optimizer.scale_loss(1.0)
    return [None if g is None else keras.ops.cast(g * scale, g.dtype) for g in grads]


def untraced() -> Any:
    """LossScaleOptimizer's `apply` assigns variables in the branches of a `cond`, which JAX must then not trace."""
    if keras.backend.backend() != "jax":
        return contextlib.nullcontext()
    import jax

    return jax.disable_jit()

"""optax transformations, each with its fault."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

import tailproof


def _zeros(params: Any) -> Any:
    return jax.tree.map(jnp.zeros_like, params)


def _before(count: Any, grads: Any, previous: Any) -> Any:
    """The previous gradients, for which the first step takes its own."""
    return jax.tree.map(lambda g, old: jnp.where(count == 0, g, old), grads, previous)


def _adan(learning_rate: Any, decays: tuple[float, float, float], eps: float, weight: float) -> Any:
    """Xie et al. (2022), without weight decay. `weight` is that of the gradient's difference."""

    def init(params: Any) -> Any:
        return jnp.zeros((), jnp.int32), _zeros(params), [_zeros(params) for _ in decays]

    def update(grads: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        count, previous, moments = state
        change = jax.tree.map(jnp.subtract, grads, _before(count, grads, previous))
        squares = jax.tree.map(lambda g, d: (g + weight * d) ** 2, grads, change)
        fed = zip((grads, change, squares), moments, decays, strict=True)
        moments = [optax.tree.update_moment(new, old, decay, 1) for new, old, decay in fed]
        means = [optax.tree.bias_correction(m, decay, count + 1) for m, decay in zip(moments, decays, strict=True)]
        moves = jax.tree.map(lambda m, v, n: (m + weight * v) / (jnp.sqrt(n) + eps), *means)
        return moves, (count + 1, grads, moments)

    return optax.chain(optax.GradientTransformation(init, update), optax.scale_by_learning_rate(learning_rate))


@tailproof.from_optax
def adan(learning_rate: Any, b1: float = 0.98, b2: float = 0.92, b3: float = 0.99, eps: float = 1e-8) -> Any:
    return _adan(learning_rate, (b1, b2, b3), eps, b2)


@tailproof.from_optax
def adan_with_complement(
    learning_rate: Any, b1: float = 0.98, b2: float = 0.92, b3: float = 0.99, eps: float = 1e-8
) -> Any:
    return _adan(learning_rate, (b1, b2, b3), eps, 1 - b2)


def _optimistic(learning_rate: Any, first_count: int) -> Any:
    """x <- x - learning_rate * (2 g - the previous g)."""

    def init(params: Any) -> Any:
        return jnp.asarray(first_count, jnp.int32), _zeros(params)

    def update(grads: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        count, previous = state
        return jax.tree.map(lambda g, old: 2 * g - old, grads, _before(count, grads, previous)), (count + 1, grads)

    return optax.chain(optax.GradientTransformation(init, update), optax.scale_by_learning_rate(learning_rate))


@tailproof.from_optax
def optimistic(learning_rate: Any) -> Any:
    return _optimistic(learning_rate, 0)


@tailproof.from_optax
def optimistic_from_zero(learning_rate: Any) -> Any:
    return _optimistic(learning_rate, 1)


def _around(inner: Any) -> Any:
    return optax.lookahead(inner, sync_period=5, slow_step_size=0.5)


@tailproof.from_optax
def lookahead(learning_rate: Any) -> Any:
    return _around(optax.adamw(learning_rate))


@tailproof.from_optax
def lookahead_with_both(learning_rate: Any) -> Any:
    inner = optax.adamw(learning_rate)

    def update(grads: Any, state: Any, params: Any) -> Any:
        given = optax.GradientTransformation(inner.init, lambda g, s, _fast: inner.update(g, s, params))
        return _around(given).update(grads, state, params)

    return optax.GradientTransformation(_around(inner).init, update)

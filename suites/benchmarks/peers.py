"""W1 in NumPy and in optax, each in the fastest form that tuning found. They share one noise stream among runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import w1

_BACK = np.ascontiguousarray(w1.VECTORS.T * (2 / w1.MEASUREMENTS))
NUMPY_BLOCKS = (2000, 10_000)
"""Runs in a block. Which is faster depends on the machine and its load, so the race has both."""
_JAX_BLOCK = 1000  # larger ones are no faster


def _numpy_block(runs: int, steps: int, rng: np.random.Generator) -> Any:
    """Runs on the last axis, no temporaries, a Pareto variate as exp of a ziggurat exponential, one bit a sign."""
    x = np.repeat(w1.START[:, None], runs, axis=1)
    total, gradient, noise = (np.zeros_like(x) for _ in range(3))
    products, residuals, signs = (np.empty((w1.MEASUREMENTS, runs)) for _ in range(3))
    for t in range(1, steps + 1):
        np.matmul(w1.VECTORS, x, out=products)
        np.multiply(products, products, out=residuals)
        residuals -= w1.TARGETS[:, None]
        products *= np.sign(residuals, out=signs)
        np.matmul(_BACK, products, out=gradient)
        rng.standard_exponential(out=noise)
        noise *= 1 / w1.TAIL_INDEX
        np.exp(noise, out=noise)
        bits = np.unpackbits(rng.bit_generator.random_raw(noise.size // 64 + 1).view(np.uint8), count=noise.size)
        noise *= (1 - 2 * bits.view(np.int8)).reshape(noise.shape)
        gradient += noise
        norms = np.sqrt(np.einsum("dr,dr->r", gradient, gradient))
        gradient *= w1.step(t) * w1.threshold(t) / np.maximum(norms, w1.threshold(t))
        x -= gradient
        np.clip(x, -w1.RADIUS, w1.RADIUS, out=x)
        total += x
    return total.T / steps


def tuned_numpy(runs: int, steps: int, block: int = NUMPY_BLOCKS[0]) -> Callable[[], Any]:
    def run() -> Any:
        rng = np.random.Generator(np.random.SFC64(1))
        sizes = (min(block, runs - first) for first in range(0, runs, block))
        return np.concatenate([_numpy_block(size, steps, rng) for size in sizes])

    return run


def tuned_optax(runs: int, steps: int) -> Callable[[], Any]:
    """One compiled scan over vmapped steps, with one draw for a variate's size and sign."""
    import jax
    import jax.numpy as jnp
    import optax

    jax.config.update("jax_enable_x64", True)
    block = min(runs, _JAX_BLOCK)

    @partial(jax.vmap, in_axes=(1, 1, None), out_axes=1)
    def update(x: Any, noise: Any, t: Any) -> Any:
        threshold = jnp.maximum(40.0, t ** (1 / w1.TAIL_INDEX))
        step = jnp.minimum(1 / threshold, 0.05 / jnp.sqrt(t))
        optimizer = optax.chain(optax.clip_by_global_norm(threshold), optax.sgd(step))
        products = w1.VECTORS @ x
        gradient = (jnp.sign(products**2 - w1.TARGETS) * products) @ _BACK.T + noise
        change, _ = optimizer.update(gradient, optimizer.init(x))
        return optax.projections.projection_box(optax.apply_updates(x, change), -w1.RADIUS, w1.RADIUS)

    def one_block(key: Any) -> Any:
        def advance(state: tuple[Any, Any], t: Any) -> tuple[tuple[Any, Any], None]:
            x, total = state
            words = jax.random.bits(jax.random.fold_in(key, t), x.shape, jnp.uint64)
            uniform = ((words >> 11) + 1).astype(jnp.int64) * 2.0**-53
            noise = jnp.where(words & 1, 1.0, -1.0) * jnp.exp(jnp.log(uniform) * (-1 / w1.TAIL_INDEX))
            x = update(x, noise, t.astype(float))
            return (x, total + x), None

        x = jnp.repeat(w1.START[:, None], block, axis=1)
        (_, total), _ = jax.lax.scan(advance, (x, jnp.zeros_like(x)), jnp.arange(1, steps + 1))
        return total.T / steps

    keys = jax.random.split(jax.random.key(1), runs // block)
    compiled = jax.jit(partial(jax.lax.map, one_block))
    return lambda: np.asarray(compiled(keys)).reshape(-1, w1.DIMENSION)

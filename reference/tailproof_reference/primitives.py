"""The operations that algorithms are written in, beside NumPy's arithmetic.

Each acts on every run alone, takes a matrix as one long vector unless it says otherwise, and returns a new array.
A norm never overflows or underflows on the way to a result that float64 can hold. They dispatch on the type of their
first argument, so an algorithm also runs on another kind of array.
"""

from functools import singledispatch
from typing import TypeGuard

import numpy as np

from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.kernels import geometry
from tailproof_reference.kernels.jit import columns

__all__ = ["clip", "clip_singular_values", "newton_schulz", "norm", "normalize", "transposed_product"]

_SMALL_PRODUCT = 256  # multiplications in a product of matrices, up to which one call of BLAS for each run is slower


@singledispatch
def norm(v: Points) -> Points:
    """The Euclidean norm, shaped to broadcast against `v`."""
    return geometry.norms(columns(v).reshape(-1, len(v))).reshape((-1,) + (1,) * (v.ndim - 1))


@singledispatch
def clip(v: Points, threshold: float) -> Points:
    """v min(1, threshold / |v|). A vector with infinite entries points along those."""
    return _rescale(v, threshold, only_longer=True)


@singledispatch
def normalize(v: Points) -> Points:
    """v / |v|, and zero for zero."""
    return _rescale(v, 1.0, only_longer=False)


@singledispatch
def clip_singular_values(matrices: Points, threshold: float) -> Points:
    """The nearest matrices whose operator norm is at most `threshold`."""
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    return left * np.minimum(values, threshold)[:, None, :] @ right


@singledispatch
def transposed_product(matrices: Points, vectors: Points) -> Points:
    """M'v, from `(runs, q, d)` and `(runs, q)`."""
    if matrices.shape[:2] != vectors.shape:
        raise ValueError(f"cannot multiply matrices {matrices.shape} by vectors {vectors.shape}")
    return geometry.transposed_product(columns(matrices), columns(vectors)).T


@singledispatch
def newton_schulz(matrices: Points, coefficients: tuple[float, float, float], iterations: int) -> Points:
    """Repeats X <- a X + b (XX')X + c (XX')^2 X, which takes each singular value s to a s + b s^3 + c s^5."""
    (a, b, c), tall = coefficients, matrices.shape[-2] > matrices.shape[-1]
    x = matrices.mT if tall else matrices
    if _is_plain(x) and x.ndim == 3 and x.shape[1] ** 2 * x.shape[2] <= _SMALL_PRODUCT:
        x = np.ascontiguousarray(x.transpose(1, 2, 0))
        for _ in range(iterations):
            x = geometry.newton_schulz_step(x, float(a), float(b), float(c))
        return x.T if tall else x.transpose(2, 0, 1)
    for _ in range(iterations):
        gram = x @ x.mT
        x = a * x + (b * gram + c * (gram @ gram)) @ x
    return x.mT if tall else x


@singledispatch
def dot(u: Points, v: Points) -> Points:
    """The inner product of vectors, `(runs, 1)`."""
    return np.cumsum(u * v, axis=1)[:, -1:]  # cumsum adds in order, so a run's result does not depend on the layout


def hypot(a: Points, b: Points | float, weights: tuple[float, float] | None = None) -> Points:
    """sqrt(a^2 + b^2), entry by entry, after each is multiplied by its weight.

    It is NumPy's to within rounding, and several times as fast.
    """
    if _is_plain(a) and (weights is None or isinstance(weights[0], float)):
        b = np.full(a.shape, b, order="F") if isinstance(b, float) else b
        if _is_plain(b) and a.shape == b.shape:
            return geometry.hypot(a.ravel("F"), b.ravel("F"), *weights or (1.0, 1.0)).reshape(a.shape, order="F")
    return np.hypot(weights[0] * a, weights[1] * b) if weights else np.hypot(a, b)


def moving_averages(values: Floats, beta: float) -> Floats:
    """m[t] = beta m[t-1] + (1 - beta) values[t], from 0. Each pass doubles the number of terms in every average."""
    averages, lag = (1 - beta) * values, 1
    while lag < len(values) and beta**lag:
        averages[lag:] += beta**lag * averages[:-lag]
        lag *= 2
    return averages


@singledispatch
def column(numbers: Floats) -> Points:
    """One number a run, shaped to broadcast against vectors."""
    return numbers[:, None].copy()


def _rescale(v: Points, length: float, *, only_longer: bool) -> Points:
    # The result is no view, so that NumPy can scale it in place in an expression such as step * clip(g).
    out: Points = np.empty(v.shape, order="F")
    stacked, into = columns(v), out.T
    if v.ndim != 2:
        stacked, into = stacked.reshape(-1, len(v)), into.reshape(-1, len(v))
    geometry.rescale(stacked, float(length), only_longer, into)
    return out


def _is_plain(v: object) -> TypeGuard[Points]:
    """Whether a kernel can take it. An array of another class or precision must go through NumPy."""
    return type(v) is np.ndarray and v.dtype == np.float64

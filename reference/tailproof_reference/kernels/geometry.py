"""Norms, projections and products of the columns of a `(d, runs)` array. Norms hold over the whole range of float64."""

import numpy as np

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.jit import U, fma, inline, kernel

# Between these a sum of squares has neither overflowed nor lost digits to underflow.
_SMALLEST_SAFE, _LARGEST_SAFE = 1e-150, 1e150
_STRETCH = 256  # runs whose entries are still in the first-level cache when their norms are known


@inline
def _is_unsafe(naive_norm: float) -> bool:
    return not (naive_norm >= _SMALLEST_SAFE) & (naive_norm <= _LARGEST_SAFE)


@inline
def _naive_norms(x: Floats, first: int, count: int, out: Floats) -> None:
    """Those of `count` columns from `first`."""
    d = len(x)
    for k in range(count):
        out[k] = 0.0
    for j in range(0, d - 3, 4):  # four rows at a pass, in the order that one at a pass would take
        x0, x1, x2, x3 = x[j], x[j + 1], x[j + 2], x[j + 3]
        for k in range(count):
            r = U(first + k)  # unsigned, so that there is no test for a negative index
            out[k] = fma(x3[r], x3[r], fma(x2[r], x2[r], fma(x1[r], x1[r], fma(x0[r], x0[r], out[k]))))
    for j in range(d - d % 4, d):
        row = x[j]
        for k in range(count):
            out[k] = fma(row[U(first + k)], row[U(first + k)], out[k])
    for k in range(count):
        out[k] = np.sqrt(out[k])


@inline
def _polar(x: Floats, r: int, direction: Floats) -> float:
    """Column r's norm, by way of its largest entry; its unit vector goes into `direction`. Infinities are equal."""
    largest, squares = 0.0, 0.0
    for j in range(x.shape[0]):
        largest = max(largest, abs(x[j, r]))
    for j in range(x.shape[0]):
        direction[j] = np.sign(x[j, r]) if abs(x[j, r]) == largest else x[j, r] / largest
        squares += direction[j] ** 2
    if squares > 0.0:
        for j in range(x.shape[0]):
            direction[j] /= np.sqrt(squares)
    return largest * np.sqrt(squares)


@kernel
def norms(x: Floats) -> Floats:
    out, direction = np.empty(x.shape[1]), np.empty(x.shape[0])
    _naive_norms(x, 0, out.size, out)
    for r in range(out.size):
        if out[r] < _SMALLEST_SAFE or out[r] > _LARGEST_SAFE:
            out[r] = _polar(x, r, direction)
    return out


@kernel
def rescale(x: Floats, length: float, only_longer: bool, out: Floats) -> None:
    """Give each column, or each that is longer, the given length. Zero stays zero."""
    d, runs = x.shape
    naive, factors, direction = np.empty(min(runs, _STRETCH)), np.empty(min(runs, _STRETCH)), np.empty(d)
    # Columns at or under `keep` stay as they are, so how far under they are need not be known.
    keep = length if only_longer else 0.0
    smallest = 0.0 if keep > _SMALLEST_SAFE else _SMALLEST_SAFE
    for first in range(0, runs, _STRETCH):
        count, unsafe = min(_STRETCH, runs - first), 0
        _naive_norms(x, first, count, naive)
        for k in range(count):
            factors[k] = 1.0 if naive[k] <= keep else length / naive[k]
            unsafe += (naive[k] < smallest) | (naive[k] > _LARGEST_SAFE)
        for j in range(d):
            row, o = x[j], out[j]
            for k in range(count):
                o[U(first + k)] = row[U(first + k)] * factors[k]
        for k in range(count if unsafe else 0):
            if naive[k] < smallest or naive[k] > _LARGEST_SAFE:
                kept = _polar(x, first + k, direction) <= keep
                for j in range(d):
                    out[j, first + k] = x[j, first + k] if kept else length * direction[j]


@kernel
def hypot(a: Floats, b: Floats, a_weight: float, b_weight: float) -> Floats:
    """Of two flat arrays, entry by entry. Only entries whose squares are unsafe take the slow call to the C library."""
    out, unsafe = np.empty(a.size), 0
    for r in range(out.size):
        first, second = a_weight * a[r], b_weight * b[r]
        out[r] = np.sqrt(fma(first, first, second * second))
        unsafe += _is_unsafe(out[r]) & ((first != 0) | (second != 0))
    for r in range(out.size if unsafe else 0):
        if _is_unsafe(out[r]):
            out[r] = np.hypot(a_weight * a[r], b_weight * b[r])
    return out


@kernel
def clamp(x: Floats, radius: float) -> Floats:
    out = np.empty(x.shape)
    for j in range(x.shape[0]):
        row, o = x[j], out[j]
        for r in range(o.size):  # comparisons, because min and max would turn nan into a bound
            low = -radius if row[r] < -radius else row[r]
            o[r] = radius if low > radius else low
    return out


@kernel
def transposed_product(matrices: Floats, vectors: Floats) -> Floats:
    """`(d, q, runs)` and `(q, runs)` to `(d, runs)`."""
    out = np.zeros((len(matrices), vectors.shape[1]))
    for j in range(len(matrices)):
        o = out[j]
        for i in range(len(vectors)):
            entries, weights = matrices[j, i], vectors[i]
            for r in range(o.size):
                o[r] = fma(entries[r], weights[r], o[r])
    return out


@inline
def _add_product(left: Floats, right: Floats, weight: float, out: Floats) -> None:
    """out += weight left right, for `(rows, columns, runs)` arrays."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(len(right)):
                for r in range(out.shape[2]):
                    out[i, j, r] = fma(weight * left[i, k, r], right[k, j, r], out[i, j, r])


@kernel
def newton_schulz_step(x: Floats, a: float, b: float, c: float) -> Floats:
    """a X + (b XX' + c (XX')^2) X, for `(rows, columns, runs)`."""
    rows, columns, runs = x.shape
    gram, polynomial, out = np.zeros((rows, rows, runs)), np.empty((rows, rows, runs)), np.zeros(x.shape)
    for i in range(rows):
        for j in range(rows):
            for k in range(columns):
                for r in range(runs):
                    gram[i, j, r] = fma(x[i, k, r], x[j, k, r], gram[i, j, r])
            for r in range(runs):
                polynomial[i, j, r] = b * gram[i, j, r] + a * (i == j)
    _add_product(gram, gram, c, polynomial)
    _add_product(polynomial, x, 1.0, out)
    return out

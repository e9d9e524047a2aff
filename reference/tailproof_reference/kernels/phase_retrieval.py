"""The subgradient and the prox of mean |<a_i, x>^2 - b_i|."""

import numpy as np

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.jit import U, fma, inline, kernel

_STRETCH = 256  # runs whose products stay in the first-level cache


def padded(matrix: Floats) -> Floats:
    """With zeros, to whole tiles of `_product`."""
    return np.ascontiguousarray(np.pad(matrix, [(0, -len(matrix) % 2), (0, -matrix.shape[1] % 5)]))


@inline
def _product(matrix: Floats, x: Floats, first: int, out: Floats, place: int, count: int) -> None:
    """`matrix` times `count` columns of x from `first`, into those of `out` from `place`, in a fixed order.

    A tile of 2 by 5 entries fills the registers, and saves most loads and stores.
    """
    last = len(x) - 1
    for i in range(0, len(matrix), 2):
        upper, lower, a, b = out[i], out[i + 1], matrix[i], matrix[i + 1]
        for j in range(0, matrix.shape[1], 5):
            a0, a1, a2, a3, a4 = a[j], a[j + 1], a[j + 2], a[j + 3], a[j + 4]
            b0, b1, b2, b3, b4 = b[j], b[j + 1], b[j + 2], b[j + 3], b[j + 4]
            x0, x1, x2 = x[j], x[min(j + 1, last)], x[min(j + 2, last)]
            x3, x4 = x[min(j + 3, last)], x[min(j + 4, last)]
            for k in range(count):
                s, r = U(first + k), U(place + k)  # unsigned, so that there is no test for a negative index
                v0, v1, v2, v3, v4 = x0[s], x1[s], x2[s], x3[s], x4[s]
                above, below = (upper[r], lower[r]) if j else (0.0, 0.0)
                upper[r] = fma(a4, v4, fma(a3, v3, fma(a2, v2, fma(a1, v1, fma(a0, v0, above)))))
                lower[r] = fma(b4, v4, fma(b3, v3, fma(b2, v2, fma(b1, v1, fma(b0, v0, below)))))


@kernel
def subgradient(vectors: Floats, back: Floats, targets: Floats, x: Floats) -> Floats:
    """`vectors` is A, `(m, d)`, and `back` is (2 / m) A.T, both `padded`."""
    signed, out = np.empty((len(vectors), _STRETCH)), np.empty((len(back), x.shape[1]))
    for first in range(0, x.shape[1], _STRETCH):
        count = min(_STRETCH, x.shape[1] - first)
        _product(vectors, x, first, signed, 0, count)
        for i in range(targets.size):
            z, target = signed[i], targets[i]
            for r in range(count):
                residual = fma(z[r], z[r], -target)
                z[r] *= np.copysign(1.0, residual) if residual != 0 else 0.0
        _product(back, signed[: targets.size], 0, out, first, count)
    return out[: len(x)]


@inline
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(a.size):
        total = fma(a[j], b[j], total)
    return total


@inline
def _sweep_rows(rows: Floats, moves: Floats, limits: Floats, weights: Floats, y: Floats, duals: Floats) -> None:
    """Maximize the dual exactly in each row's variable in turn."""
    for i in range(limits.size):
        curvature = _dot(rows[i], moves[i])
        free = fma(curvature, duals[i], _dot(rows[i], y))
        excess = max(abs(free) - max(limits[i], abs(free) / (1.0 + 2.0 * weights[i] * curvature)), 0.0)
        change = np.copysign(excess, free) / curvature - duals[i]
        duals[i] += change
        for j in range(y.size):
            y[j] = fma(-change, moves[i, j], y[j])


@inline
def _sweep_ball(inverse: Floats, curvature: float, radius: float, y: Floats, dual: Floats, scratch: Floats) -> None:
    """One proximal gradient step in the ball's dual vector; `curvature` bounds the eigenvalues of `inverse`."""
    for j in range(y.size):
        scratch[j] = fma(curvature, dual[j], y[j])
    length = np.sqrt(_dot(scratch, scratch))
    share = (1.0 - radius / length) / curvature if length > radius else 0.0
    for j in range(y.size):
        scratch[j] = share * scratch[j] - dual[j]
        dual[j] += scratch[j]
    for j in range(y.size):
        y[j] -= _dot(inverse[j], scratch)


@inline
def _row_gaps(rows: Floats, limits: Floats, weights: Floats, point: Floats, duals: Floats) -> float:
    """The sum of h(z) + h*(v) - v z over the rows, at a feasible point."""
    total = 0.0
    for i in range(limits.size):
        z, v, limit, weight = _dot(rows[i], point), duals[i], limits[i], weights[i]
        if abs(z) > limit and weight < np.inf:
            total += weight * (z - limit) * (z + limit)
        conjugate = limit * abs(v) if abs(v) <= 2.0 * weight * limit else v * v / (4.0 * weight) + weight * limit**2
        total += conjugate - v * z
    return total


@kernel
def prox(
    quadratic: Floats,
    inverse: Floats,
    curvature: float,
    rows: Floats,
    moves: Floats,
    limits: Floats,
    weights: Floats,
    box: float,
    ball: float,
    unconstrained: Floats,
    goals: Floats,
    most_sweeps: int,
) -> tuple[Floats, Floats]:
    """Minimize |y - y0|_Q^2 / 2 + sum_i weight_i (<row_i, y>^2 - limit_i^2)+ over a box and a ball, by dual ascent.

    Q is `quadratic`, `moves` is rows @ inverse, and each row of `unconstrained` is one y0. A face of the box is a row
    of infinite weight. Returns feasible points, `(runs, d)`, and their duality gaps, which are at most `goals` unless
    the sweeps ran out.
    """
    runs, d = unconstrained.shape
    points, gaps = np.empty((runs, d)), np.empty(runs)
    duals, ball_dual, y, scratch = np.empty(limits.size), np.empty(d), np.empty(d), np.empty(d)
    for r in range(runs):
        point = points[r]
        for j in range(d):  # assigning to a slice would take seconds to compile
            y[j], ball_dual[j] = unconstrained[r, j], 0.0
        duals.fill(0.0)
        for _ in range(most_sweeps):
            _sweep_rows(rows, moves, limits, weights, y, duals)
            gap, shrink = 0.0, 1.0
            if ball < np.inf:
                _sweep_ball(inverse, curvature, ball, y, ball_dual, scratch)
                shrink = ball / max(ball, np.sqrt(_dot(y, y)))
                gap = ball * np.sqrt(_dot(ball_dual, ball_dual)) - shrink * _dot(ball_dual, y)
            for j in range(d):
                point[j] = np.copysign(box, y[j]) if abs(y[j]) > box else shrink * y[j]
                scratch[j] = point[j] - y[j]
            for j in range(d):
                if scratch[j] != 0.0:
                    gap += 0.5 * scratch[j] * _dot(quadratic[j], scratch)
            gaps[r] = gap + _row_gaps(rows, limits, weights, point, duals)
            if not gaps[r] > goals[r]:
                break
    return points, gaps

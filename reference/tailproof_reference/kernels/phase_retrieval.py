"""The subgradient and the prox of mean |<a_i, x>^2 - b_i|."""

import numpy as np

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.jit import fma, inline, kernel
from tailproof_reference.kernels.lanes import WIDTH, load, store, times_sign

_TILE = 5  # rows of a product whose sums fill the registers
_STRETCH = 16 * WIDTH  # runs that one product finishes before the other starts, which then need not wait


def tiled(matrix: Floats) -> Floats:
    """As `(tiles, columns, rows of a tile)`, with rows of zeros to fill the last tile."""
    whole = np.pad(matrix, [(0, -len(matrix) % _TILE), (0, 0)])
    return np.ascontiguousarray(whole.reshape(-1, _TILE, matrix.shape[1]).swapaxes(1, 2))


@inline
def _product(tiles: Floats, tile: int, x: Floats, run: int) -> tuple[float, ...]:
    """Each row of one tile times the lanes of x from `run`, summed in a fixed order."""
    s0 = s1 = s2 = s3 = s4 = 0.0
    for j in range(tiles.shape[1]):
        v = load(x, j, run)
        s0, s1, s2 = fma(tiles[tile, j, 0], v, s0), fma(tiles[tile, j, 1], v, s1), fma(tiles[tile, j, 2], v, s2)
        s3, s4 = fma(tiles[tile, j, 3], v, s3), fma(tiles[tile, j, 4], v, s4)
    return s0, s1, s2, s3, s4


@kernel
def subgradient(vectors: Floats, back: Floats, targets: Floats, x: Floats, plus: Floats) -> Floats:
    """`vectors` is A, `(m, d)`, `back` is (2 / m) A.T, and `targets` is the column b, all `tiled`.

    `plus` is added to the result. It has the shape of x, or no rows.
    """
    runs = x.shape[1]
    signed, out = np.empty((len(vectors) * _TILE, _STRETCH)), np.empty((len(back) * _TILE, runs))
    for first in range(0, runs, _STRETCH):
        count = min(_STRETCH, runs - first)
        for tile in range(len(vectors)):
            for r in range(0, count, WIDTH):
                for k, z in enumerate(_product(vectors, tile, x, first + r)):
                    store(signed, tile * _TILE + k, r, times_sign(z, fma(z, z, -targets[tile, 0, k])))
        for tile in range(len(back)):
            for r in range(0, count, WIDTH):
                for k, entry in enumerate(_product(back, tile, signed, r)):
                    j = tile * _TILE + k
                    store(out, j, first + r, entry + load(plus, j, first + r) if j < len(plus) else entry)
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

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tailproof_reference.domains import Ball, Box, Space
from tailproof_reference.primitives import clip, hypot, moving_averages, newton_schulz, norm, normalize

ordinary = arrays(float, array_shapes(min_dims=2, max_dims=3), elements=st.integers(-999, 999).map(lambda k: k / 7))


@given(ordinary, st.floats(0.01, 300))
def test_primitives_match_plain_numpy(v, threshold):
    lengths = np.sqrt(np.sum(v**2, axis=tuple(range(1, v.ndim)), keepdims=True))
    np.testing.assert_allclose(norm(v), lengths, rtol=1e-14)
    np.testing.assert_allclose(clip(v, threshold), v * threshold / np.maximum(lengths, threshold), rtol=1e-14)
    np.testing.assert_allclose(normalize(v), v / np.where(lengths > 0, lengths, 1), rtol=1e-14)


@pytest.mark.parametrize("size", [1e-310, 1e-170, 1, 1e170, 3e307])
def test_no_size_overflows_or_underflows(size):
    v = np.array([[3 * size, 4 * size], [3, 4]])
    np.testing.assert_allclose(norm(v)[:, 0], [5 * size, 5], rtol=1e-12)
    np.testing.assert_allclose(normalize(v), [[0.6, 0.8]] * 2, rtol=1e-12)
    np.testing.assert_allclose(clip(v, size)[0], [0.6 * size, 0.8 * size], rtol=1e-12)


@pytest.mark.parametrize("order", "CF")
def test_hypot_matches_numpy_at_every_size(order):
    sizes = [0, 5e-324, 1e-310, 1e-170, 1e-155, 1e-150, 0.3, -7, 1e150, -1e155, 1e308, math.inf, math.nan]
    a, b = np.meshgrid(sizes, sizes[1:])
    np.testing.assert_allclose(hypot(np.asarray(a, order=order), b), np.hypot(a, b), rtol=2.3e-16)
    assert hypot(np.zeros((2, 3)), np.zeros((2, 3))).tolist() == [[0, 0, 0]] * 2


def test_a_run_among_many_is_clipped_as_it_is_alone():
    rng = np.random.default_rng(0)
    v = rng.normal(size=(600, 7)) * 10.0 ** rng.choice([-200, 0, 200], (600, 1))
    for operation in norm, normalize, lambda v: clip(v, 2.5):
        np.testing.assert_array_equal(operation(v), np.vstack([operation(run[None]) for run in v]))


def test_special_values():
    v = np.array([[0, 0], [math.inf, 1], [3, 4], [math.nan, 1]])
    np.testing.assert_allclose(clip(v, 1), [[0, 0], [1, 0], [0.6, 0.8], [math.nan] * 2])
    np.testing.assert_array_equal(clip(v[:3], 0), np.zeros((3, 2)))
    np.testing.assert_array_equal(clip(v[:3], math.inf), v[:3])
    np.testing.assert_array_equal(normalize(v[:2]), [[0, 0], [1, 0]])


@pytest.mark.parametrize(
    ("domain", "expected"), [(Space(), [3, -4]), (Box(3.5), [3, -3.5]), (Ball(2.5), [1.5, -2])], ids=repr
)
def test_projection_is_a_new_array_and_keeps_nan(domain, expected):
    x = np.asfortranarray([[3.0, -4.0], [math.nan, 0.0]])
    projected = domain.project(x)
    np.testing.assert_allclose(projected[0], expected)
    assert np.isnan(projected[1, 0])
    assert not np.shares_memory(projected, x)


@pytest.mark.parametrize("size", [1e-200, 1.0, 1e200])
def test_hypot_takes_weights_or_a_number(size):
    a, b = size * np.random.default_rng(0).normal(size=(2, 5, 3))
    np.testing.assert_allclose(hypot(a, b, (0.6, 0.8)), np.hypot(0.6 * a, 0.8 * b), rtol=1e-15)
    np.testing.assert_allclose(hypot(a, b[0], (0.6, 0.8)), np.hypot(0.6 * a, 0.8 * b[0]), rtol=1e-15)
    np.testing.assert_allclose(hypot(a, size), np.hypot(a, size), rtol=1e-15)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (3, 5), (5, 3), (9, 12)])
def test_newton_schulz_applies_its_polynomial_to_the_singular_values(shape):
    matrices = np.random.default_rng(0).normal(size=(11, *shape)) / 8
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    for _ in range(2):
        values = 3 * values - 4 * values**3 + 2 * values**5
    np.testing.assert_allclose(newton_schulz(matrices, (3, -4, 2), 2), left * values[:, None] @ right, atol=1e-13)


@pytest.mark.parametrize("beta", [0.0, 0.5, 0.99])
def test_moving_averages_follow_their_recurrence(beta):
    values = np.random.default_rng(0).pareto(1, 3000)
    averages = moving_averages(values, beta)
    np.testing.assert_allclose(averages, beta * np.r_[0, averages[:-1]] + (1 - beta) * values, rtol=1e-13)

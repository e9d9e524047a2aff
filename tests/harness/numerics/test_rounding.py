"""The error bound holds for the same code in float32, and is not much wider than that code's error can be."""

import numpy as np
import pytest

from tailproof.numerics import arithmetic, rounded_primitives, rounding  # noqa: F401
from tailproof.numerics.rounding import PRECISIONS, Rounded, UndecidedError
from tailproof_reference.algorithms._muon import COEFFICIENTS
from tailproof_reference.primitives import newton_schulz, norm, normalize

EPS = PRECISIONS["float32"].eps
FORMULAS = {
    "reshape": lambda a, b: (a.reshape(3, -1)[:, 2:9] * 3).T.flatten(),
    "transpose": lambda a, b: np.moveaxis(a.transpose(0, 2, 1) + b, 0, -1).swapaxes(0, 1)[None].squeeze(),
    "concatenate": lambda a, b: np.concatenate(np.split(np.stack([a, b.mT]), 2, axis=2)[::-1], axis=-1),
    "sum": lambda a, b: a.sum(axis=1) - np.sum(b, axis=2) + np.cumsum(a, axis=1)[:, -1],
    "mean": lambda a, b: a - a.mean(axis=(1, 2), keepdims=True),
    "extremes": lambda a, b: np.abs(a).max(axis=-1) + np.min(b, axis=1),
    "norm": lambda a, b: a / np.linalg.norm(a, axis=(1, 2), keepdims=True) * np.hypot.reduce(b[0, 0]),
    "matmul": lambda a, b: a @ b @ a,
    "einsum": lambda a, b: np.einsum("rij,rjk->rik", a, b) + np.outer(a[0, :, 0], b[0, 0]) + a[0].dot(b[0]),
    "where": lambda a, b: np.where((a > 0) & ~(a >= 1), a / 3, np.clip(a, -0.5, 2)) * (a != 0),
    "sign": lambda a, b: np.sign(a) * np.ones_like(a),
}


def inputs(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3, 4, 6)), rng.normal(size=(3, 6, 4))


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_the_bound_holds_and_is_tight(formula):
    for seed in range(20):
        a, b = inputs(seed)
        bounded, single = formula(Rounded(a, EPS), Rounded(b, EPS)), formula(a.astype("f"), b.astype("f"))
        np.testing.assert_array_equal(bounded.value, formula(a, b))
        assert np.all(np.abs(single - bounded.value) <= bounded.error)
        assert np.linalg.norm(bounded.error) < 100 * EPS * np.linalg.norm(bounded.value)


@pytest.mark.parametrize("rank", [1, 4])
def test_the_simulated_error_of_newton_schulz_holds(rank):
    for seed in range(50):
        a, b = inputs(seed)
        matrices = a[:, :, :rank] @ b.mT[:, :rank]
        matrices /= np.linalg.norm(matrices, axis=(1, 2), keepdims=True)
        bounded = newton_schulz(Rounded(matrices, EPS), COEFFICIENTS, 5)
        assert bounded.excess(newton_schulz(matrices.astype("f"), COEFFICIENTS, 5).astype(float)).max() < 1
        assert bounded.tolerance().max() < 1e-3


@pytest.mark.parametrize("function", [norm, normalize])
def test_a_norm_whose_squares_overflow_has_no_bound(function):
    bounded = function(Rounded(np.array([[3e19, 4e19], [3e9, 4e9]]), EPS))
    assert np.isfinite(bounded.error[:, 0]).tolist() == [False, True]


def test_what_rounding_could_turn_is_not_judged():
    nearly_zero = Rounded(np.array([1.0, 1.0]), EPS) - np.array([1 - 1e-9, 0.5])
    assert np.sign(nearly_zero).error.round().tolist() == [2, 0]
    assert np.where(nearly_zero > 0, 10.0, 3.0).error.tolist() == [7, 0]
    assert nearly_zero[1] > 0
    with pytest.raises(UndecidedError):
        bool(nearly_zero[0] > 0)


@pytest.mark.parametrize("escape", [np.asarray, np.linalg.svd, np.sort, lambda a: a.astype(float)])
def test_an_operation_with_no_bound_is_refused(escape):
    with pytest.raises((TypeError, AttributeError)):
        escape(Rounded(np.ones((2, 2)), EPS))


@pytest.mark.parametrize("operation", arithmetic.OPERATIONS)
@np.errstate(all="ignore")
def test_compiled_arithmetic_has_the_bounds_of_the_general_rule(operation):
    values = np.array([0, 1e-320, 1e-160, 0.1, -0.3, 1, 7e160, 1.7e308, np.inf, np.nan])
    across = Rounded(np.tile(values, 5), EPS, np.repeat([0, 1e-17, 0.02, np.inf, np.nan], len(values)))
    down = across[:, None]
    arrays = (down, across), (down, values), (values, down), (2, down), (down > 0, across)
    numbers = [(across[3], 10**30), *((across[i], across[j]) for i in range(50) for j in range(0, 50, 7))]
    for operands in [*arrays, *numbers] if operation.nin == 2 else [(across,), *((across[i],) for i in range(50))]:
        fast, general = operation(*operands), rounding._elementwise(operation, EPS, *operands)
        np.testing.assert_array_equal(fast.value, general.value, strict=True)
        np.testing.assert_array_equal(fast.error, general.error, strict=True)

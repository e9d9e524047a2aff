import numpy as np
import pytest
from numba import njit

from tailproof_reference.kernels.lanes import WIDTH, load, store, times_sign
from tailproof_reference.problems import Noisy, PhaseRetrieval


@njit
def _copy_middle_row(source, target, whole):
    for r in range(0, source.shape[1], WIDTH):
        store(target, 1, r, times_sign(2.0 * load(source, 1, r) + 1.0, load(source, 1, r)))
    store(whole, 0, 0, load(source, 1, source.shape[1] - 1))
    store(whole, 1, 0, load(source, 1, source.shape[1] + 2))


@pytest.mark.parametrize("runs", [1, WIDTH - 1, WIDTH, WIDTH + 1, 3 * WIDTH + 2])
def test_lanes_compute_as_numbers_do_and_stay_within_their_row(runs):
    source = np.random.default_rng(0).integers(-2, 3, (3, runs)).astype(float)
    source[2], source[1, 1:2] = 7.0, np.nan
    target, last = np.full((3, runs), 9.0), np.ones((2, WIDTH))
    _copy_middle_row(source, target, last)
    np.testing.assert_array_equal(target, [[9.0] * runs, (2 * source[1] + 1) * np.sign(source[1]), [9.0] * runs])
    np.testing.assert_array_equal(last.ravel(), [source[1, -1]] + [0.0] * (2 * WIDTH - 1))


@pytest.mark.parametrize(("measurements", "dimension"), [(1, 1), (4, 6), (5, 5), (11, 3)])
def test_the_tiled_subgradient_is_the_plain_one_for_any_shape_and_block(measurements, dimension):
    rng = np.random.default_rng(0)
    vectors, targets = rng.normal(size=(measurements, dimension)), rng.normal(size=measurements)
    problem, x = PhaseRetrieval(vectors, targets), rng.normal(size=(18 * WIDTH + 3, dimension))
    products, together = x @ vectors.T, problem.subgradient(x)
    plain = (np.sign(products**2 - targets) * products) @ vectors * 2 / measurements
    np.testing.assert_allclose(together, plain, atol=1e-13)
    np.testing.assert_array_equal(together, np.vstack([problem.subgradient(point[None]) for point in x]))
    for noise in rng.normal(size=x.shape), rng.normal(size=(len(x), 1)):
        np.testing.assert_array_equal(Noisy(problem).gradient(x, noise), together + noise)


def test_noise_is_added_to_the_subgradient_of_a_subclass_that_knows_nothing_of_it():
    class Doubled(PhaseRetrieval):
        def subgradient(self, x):
            return 2 * super().subgradient(x)

    x = np.array([[3.0]])
    assert Noisy(Doubled(np.ones((1, 1)), np.ones(1))).gradient(x, np.array([[0.5]])) == 2 * 6 + 0.5

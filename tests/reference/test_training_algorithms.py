"""The optimizers that people train with, each on an example that is worked by hand."""

import itertools
from math import sqrt

import numpy as np
import pytest

from tailproof_reference import algorithms
from tailproof_reference.problems import Linear, Noisy
from tailproof_reference.tensors import Shaped, shapes_of


class Scripted(Shaped):
    def __init__(self, gradients, shapes):
        super().__init__(shapes)
        self._gradients, self.asked = iter(gradients), []

    def gradient(self, x):
        self.asked.append(x[0].tolist())
        return np.array(next(self._gradients), float, ndmin=2)

    def project(self, x):
        return x


def path(algorithm, start, gradients, shapes=None, step=lambda t: t, **arguments):
    oracle = Scripted(gradients, shapes or ((len(start),),))
    iterates = algorithm(oracle, np.array([start], float), step=step, **{"weight_decay": 0.0, **arguments})
    return np.array([x[0] for x in itertools.islice(iterates, len(gradients))])


ADAM = {"betas": (0.5, 0.75), "eps": 1.0}
# On the gradients 4 and 2, m_hat is 4 and 8/3, and v_hat is 16 and 64/7.
DIVISOR = sqrt(64 / 7) + 1
# With a weight decay of 1/2 in the gradient, each method is given what adds up to 4 and then to 2.
EXAMPLES = {
    "adam": (ADAM, [0.8, 2 * 8 / 3 / DIVISOR]),
    "nesterov": ({"momentum": 0.5}, [4 + 2, 2 * (2 + 2)]),
    "adagrad": ({"eps": 1.0}, [0.8, 2 * 2 / (sqrt(20) + 1)]),
    "rmsprop": ({"smoothing": 0.75, "eps": 1.0}, [4 / 3, 2 * 2 / 3]),
    "adadelta": ({"smoothing": 0.75, "eps": 5.0}, [4 * sqrt(5) / 3, 2 * 2 * sqrt(20 / 9 + 5) / 3]),
    "adamax": (ADAM, [0.8, 2 * 8 / 3 / 3.75]),
    "nadam": (ADAM, [(4 / 3 + 4) / 5, 2 * (8 / 7 + 4 / 3) / DIVISOR]),
    "radam": (ADAM, [4, 2 * 8 / 3]),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_methods_whose_weight_decay_is_in_the_gradient(name):
    arguments, (first, second) = EXAMPLES[name]
    gradients = [[4 - 10 / 2], [2 - (10 - first) / 2]]
    found = path(getattr(algorithms, name), [10], gradients, weight_decay=0.5, **arguments)
    np.testing.assert_allclose(found, [[10 - first], [10 - first - second]])


def test_radam_adapts_its_step_once_rho_exceeds_4():
    # With beta2 = 3/4, rho tends to 7. It is 3.3 in step 4, 3.9 in step 5, and 7 - 12 * 729 / 3367 in step 6.
    rho = 7 - 12 * 729 / 3367
    moves = -np.diff(path(algorithms.radam, [0], [[4]] * 6, step=lambda t: 1, **ADAM)[:, 0], prepend=0)
    np.testing.assert_allclose(moves, [4] * 5 + [0.8 * sqrt((rho - 4) * (rho - 2) * 7 / (15 * rho))])


def test_radam_never_adapts_if_rho_only_tends_to_4():
    # With beta2 = 0.6 it is exactly 4 in float64 before step 100.
    found = path(algorithms.radam, [0], [[1]] * 100, step=lambda t: 1, betas=(0.5, 0.6), eps=1.0)
    np.testing.assert_allclose(found[-1], -100)


@pytest.mark.parametrize(("beta2", "steps"), [(0.75, 6), (0.6, 100)])
def test_radam_takes_the_same_branches_if_rho_is_no_plain_number(beta2, steps):
    with np.errstate(invalid="ignore", divide="ignore"):
        plain, other = (
            path(algorithms.radam, [0], [[4]] * steps, betas=(0.5, each), eps=1.0)
            for each in (beta2, np.array([beta2]))
        )
    np.testing.assert_allclose(other, plain)


@pytest.mark.parametrize(("name", "arguments", "square"), [("adagrad", {}, 25), ("rmsprop", {"smoothing": 0.5}, 12.5)])
def test_a_library_may_start_the_squares_above_zero(name, arguments, square):
    found = path(getattr(algorithms, name), [0], [[4]], eps=1.0, initial=9.0, **arguments)
    np.testing.assert_allclose(found, [[-4 / (sqrt(square) + 1)]])


@pytest.mark.parametrize(
    ("name", "arguments", "move"),
    [
        ("clip_sgdm", {"threshold": lambda t: 9, "momentum": 0.5, "direction": lambda m, g, beta: g + beta * m}, 6),
        ("nesterov", {"momentum": 0.5, "accumulate": lambda m, g, beta: beta * m + (1 - beta) * g}, 5),
        ("adafactor", {"step": lambda t: 9, "capped": lambda step, t: min(step, 2 / t)}, 2e-3),
    ],
)
def test_a_replaced_part_gets_all_its_arguments(name, arguments, move):
    np.testing.assert_allclose(path(getattr(algorithms, name), [0], [[4]], **arguments), [[-move]])


def test_an_unknown_algorithm_is_named():
    with pytest.raises(AttributeError, match="adamz"):
        _ = algorithms.adamz


def test_clip_adamw():
    # The gradients are clipped to (3, 4) and (6, 8), so m_hat is 5/3 (3, 4) and v_hat is 19/7 (9, 16).
    found = path(algorithms.clip_adamw, [2, 0], [[30, 40]] * 2, threshold=lambda t: 5 * t, weight_decay=0.5, **ADAM)
    second = [-2 * 5 / 3 * g / (sqrt(19 / 7) * g + 1) for g in (3, 4)]
    np.testing.assert_allclose(found, [[0.25, -0.8], second])


def test_lion_takes_the_sign_with_beta1_and_remembers_with_beta2():
    # m = 1 after step 1. Then (1 + g) / 2 is negative for g = -2, 0 for g = -1, and positive for g = -0.5.
    found = path(algorithms.lion, [4] * 3, [[4] * 3, [-2, -1, -0.5]], betas=(0.5, 0.75), weight_decay=0.25)
    np.testing.assert_allclose(found, [[2, 2, 2], [3, 1, -1]])


def test_signum():
    found = path(algorithms.signum, [4] * 3, [[4] * 3, [-4, -3, -2]], momentum=0.75, weight_decay=0.25)
    np.testing.assert_allclose(found, [[2, 2, 2], [3, 1, -1]])


@pytest.mark.parametrize("size", [1, 1e-3])
def test_lamb_moves_each_tensor_by_its_own_norm(size):
    # u = (3/4, 0) + (0, 4) / 4 has the direction (3, 4) / 5. The second tensor is 0, so it moves by its u.
    found = path(algorithms.lamb, [0, 4 * size, 0], [[3, 0, 4]], ((2,), (1,)), weight_decay=0.25 / size, **ADAM)
    np.testing.assert_allclose(found, [[-2.4 * size, 0.8 * size, -0.8]])


def test_adafactor_factors_a_matrix_and_clips_its_update():
    # The squares are diag(9, 16), so v = (9, 16)' (9, 16) / 25 and u = diag(5/3, 5/4), whose rms is 25/24.
    found = path(algorithms.adafactor, [2] * 4, [[3, 0, 0, 4]], ((2, 2),), weight_decay=0.25)
    np.testing.assert_allclose(found, [[1.5 - 2 * 1.6, 1.5, 1.5, 1.5 - 2 * 1.2]])


def test_adafactor_divides_by_the_product_of_the_sums_of_rows_and_columns():
    # The first gradient has rank one, so every entry moves by 1e-3. The second is too small to be clipped.
    first, second, beta2 = np.outer([1, 2], [3, 4, 5]), np.array([[1, 0, 2], [0, 3, -1]]), 1 - 2**-0.8
    squares = beta2 * first**2 + (1 - beta2) * second**2
    v = np.outer(squares.sum(axis=1), squares.sum(axis=0)) / squares.sum()
    found = path(algorithms.adafactor, [0] * 6, [first.ravel(), second.ravel()], ((2, 3),))
    np.testing.assert_allclose(found[1], (-1e-3 - 2e-3 * second / np.sqrt(v)).ravel())


def test_adafactor_on_a_vector_at_zero():
    beta2 = 1 - 2**-0.8
    found = path(algorithms.adafactor, [0], [[4], [2]])
    np.testing.assert_allclose(found, [[-1e-3], [-1e-3 - 2e-3 * 2 / sqrt(16 * beta2 + 4 * (1 - beta2))]])


def test_muon_maps_singular_values_and_scales_a_tall_matrix():
    def five_times(s):
        for _ in range(5):
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        return s

    # U is 3/4 G in step 1. In step 2 it is G[1] / 8 + 3/4 G[2] = diag(3, -4) times 1e9.
    first, second = np.array([24, 0, 0, 32, 0, 0]) * 1e9, np.array([0, 0, 0, -32 / 3, 0, 0]) * 1e9
    found = path(algorithms.muon, [1] * 6, [first, second], ((3, 2),), momentum=0.5, weight_decay=0.5)
    move = sqrt(1.5) * np.array([five_times(0.6), 0, 0, five_times(0.8), 0, 0])
    np.testing.assert_allclose(found, [0.5 - move, -2 * move * [1, 1, 1, -1, 1, 1]], atol=1e-12)


def test_schedule_free_adamw_asks_at_y_and_yields_the_weighted_mean_of_z():
    oracle, arguments = Scripted([[4], [2], [0]], ((1,),)), {**ADAM, "betas": (0.25, 0.75), "weight_decay": 0.1}
    iterates = algorithms.schedule_free_adamw(oracle, np.array([[10.0]]), step=lambda t: t, **arguments)
    found = [x.item() for x in itertools.islice(iterates, 3)]
    z = 8.2 - 2 * (2 / DIVISOR + 0.82)
    x = (8.2 + 4 * z) / 5
    np.testing.assert_allclose(found[:2], [8.2, x])
    np.testing.assert_allclose(oracle.asked, [[10], [8.2], [x / 4 + 3 * z / 4]])


def test_schedule_free_adamw_can_warm_up_from_a_step_of_0():
    # Each z moves by its step times 4/5, and the weights of the mean are 0, 1 and 4.
    found = path(algorithms.schedule_free_adamw, [0], [[4]] * 3, step=lambda t: (t - 1) / 10, **ADAM)
    np.testing.assert_allclose(found[:, 0], [0, -0.08, (-0.08 - 4 * 0.24) / 5])


@pytest.mark.parametrize(("name", "arguments"), [("adafactor", {}), ("lamb", ADAM), ("muon", {"momentum": 0.5})])
def test_a_tensor_does_not_reach_across_runs(name, arguments):
    (start, *gradients), shapes = np.random.default_rng(0).normal(size=(3, 2, 9)), ((3, 2), (3,))
    algorithm = getattr(algorithms, name)
    together = algorithm(Scripted(gradients, shapes), start, step=lambda t: t, weight_decay=0.0, **arguments)
    alone = [path(algorithm, start[run], [g[run] for g in gradients], shapes, **arguments)[1] for run in (0, 1)]
    np.testing.assert_allclose(next(itertools.islice(together, 1, None)), alone)


def test_tensors_are_cut_row_by_row_and_join_again():
    cutter, x = Shaped(((2, 3), (), (2,))), np.arange(18.0).reshape(2, 9)
    matrix, scalar, vector = cutter.split(np.asfortranarray(x))
    assert (matrix[1].tolist(), scalar.tolist(), vector[0].tolist()) == ([[9, 10, 11], [12, 13, 14]], [6, 15], [7, 8])
    np.testing.assert_array_equal(cutter.join([matrix, scalar, vector]), x)
    np.testing.assert_array_equal(cutter.join(cutter.split(x[0])), x[0])


def test_shapes_must_hold_the_dimension():
    assert shapes_of(Noisy(Linear(dimension=7))) == ((2, 3), (1,))
    with pytest.raises(ValueError, match="7 entries"):
        Noisy(Linear(dimension=7), shapes=((2, 3),))

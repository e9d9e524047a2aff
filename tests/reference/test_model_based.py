"""The model steps against a brute-force minimizer, and the three methods on examples that are worked by hand."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

from tailproof_reference import algorithms
from tailproof_reference.domains import Ball, Box, Space
from tailproof_reference.noise import Gaussian, Pareto, Radial, StudentT
from tailproof_reference.oracle import SamplingOracle
from tailproof_reference.problems import Huber, Measurements, Noisy, PhaseRetrieval
from tailproof_reference.randomness import BatchTooLargeError


def path(algorithm, oracle, start, steps, **arguments):
    return np.array([x[0] for x in itertools.islice(algorithm(oracle, np.array([start], float), **arguments), steps)])


def scripted(*gradients):
    answers = iter(gradients)
    return SimpleNamespace(gradient=lambda x: np.array([next(answers)], float), project=lambda x: np.maximum(x, -100))


def one_measurement(b):
    """The loss |x^2 - b|."""
    return SamplingOracle(Measurements(PhaseRetrieval([[1.0]], [b])), 0, range(1))


def heavy(domain):
    return Measurements(PhaseRetrieval.random(3, 7, domain, seed=1), StudentT(1.5), Pareto(1.5, scale=0.3))


def pieces(model, a, b, weight, x):
    """The model is the largest of these linear functions. They come from the data, and not from the oracle."""

    def linearized(y):
        return weight * ((a @ x) ** 2 - b + 2 * (a @ x) * (a @ (y - x)))

    side = np.sign(linearized(x))
    others = {"subgradient": [], "truncated": [lambda y: 0.0], "prox-linear": [lambda y: -side * linearized(y)]}
    return [lambda y: side * linearized(y), *others[model]]


@pytest.mark.parametrize("domain", [Space(), Box(0.7), Ball(1.0)], ids=str)
@pytest.mark.parametrize("model", ["subgradient", "truncated", "prox-linear"])
def test_a_model_step_is_what_a_general_solver_finds(model, domain):
    runs, rng = 40, np.random.default_rng(0)
    oracle = SamplingOracle(heavy(domain), 0, range(runs))
    x, sample, steps = oracle.project(rng.normal(size=(runs, 3))), oracle.draw(1), 10 ** rng.uniform(-2, 0.5, runs)
    centers = x + rng.normal(size=x.shape) / 2
    found = oracle.model_step(model, x, centers, steps, sample)
    for run, (y, center, step) in enumerate(zip(found, centers, steps, strict=True)):
        lines = pieces(model, *(part[run, 0] for part in sample.content), x[run])
        limits = [lambda u, line=line: u[3] - line(u[:3]) for line in lines]
        if not isinstance(domain, Space):
            limits.append(lambda u: domain.radius**2 - (u[:3] @ u[:3] if isinstance(domain, Ball) else u[:3] ** 2))
        solved = optimize.minimize(
            lambda u, center=center, step=step: step * u[3] + np.sum((u[:3] - center) ** 2) / 2,
            [*x[run], max(line(x[run]) for line in lines)],
            method="SLSQP",
            constraints=[{"type": "ineq", "fun": limit} for limit in limits],
            options={"ftol": 1e-13, "maxiter": 500},
        )
        np.testing.assert_allclose(y, solved.x[:3], atol=1e-5)


@pytest.mark.parametrize("problem", [heavy(Space()), Noisy(Huber(dimension=3), Radial(Gaussian()))], ids=type)
@pytest.mark.parametrize("size", [1, 5])
def test_the_gradient_is_the_slope_of_the_value(problem, size):
    oracle, x = SamplingOracle(problem, 0, range(20)), np.random.default_rng(0).normal(size=(20, 3))
    sample = oracle.draw(size)
    slopes = [(oracle.value(x + h, sample) - oracle.value(x - h, sample)) / 2e-6 for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(oracle.gradient(x, sample), np.transpose(slopes), atol=1e-6)
    assert oracle.draws == {"gradient": size}


def test_the_mean_loss_of_clean_measurements_is_the_objective():
    data, x = PhaseRetrieval.random(3, 7, Space(), seed=1), np.ones((400, 3))
    oracle = SamplingOracle(Measurements(data), 0, range(400))
    means = oracle.value(x, oracle.draw(100))
    assert abs(means.mean() - data.value(x)[0]) < 5 * means.std() / 20  # five standard errors: wrong once in a million


def test_a_run_of_measurements_is_the_same_alone():
    def last(runs):
        oracle, start = SamplingOracle(heavy(Box(0.7)), 3, runs), np.full((len(runs), 3), 0.5)
        iterates = algorithms.m_smod(oracle, start, step=lambda t: 0.3, momentum=0.5, model="prox-linear")
        return next(itertools.islice(iterates, 20, None))

    np.testing.assert_array_equal(last(range(6))[4], last(range(4, 5))[0])


def test_what_has_no_step_is_refused():
    oracle, x = one_measurement(1.0), np.ones((1, 1))
    with pytest.raises(ValueError, match="subgradient or truncated or prox-linear"):
        oracle.model_step("proximal", x, x, 1.0)
    with pytest.raises(ValueError, match="not of a batch"):
        oracle.model_step("prox-linear", x, x, 1.0, oracle.draw(2))
    with pytest.raises(BatchTooLargeError):
        oracle.draw(10**12)


def test_smod_shrinks_its_step_as_the_iterate_grows():
    # |x| = 5 gives the step 11 / (1 + 2 * 5) = 1, and then |x| = 0 gives 22.
    found = path(
        algorithms.smod, scripted([3, 4], [1, 5]), [3, 4], 2, step=lambda t: 11 * t, model="subgradient", growth=2.0
    )
    np.testing.assert_allclose(found, [[0, 0], [-22, -100]])


@pytest.mark.parametrize("model", ["truncated", "prox-linear"])
def test_smod_with_long_steps_is_herons_square_root(model):
    found = path(algorithms.smod, one_measurement(2.0), [1], 3, step=lambda t: 1e6, model=model, growth=0.0)
    np.testing.assert_allclose(found[:, 0], [3 / 2, 17 / 12, 577 / 408])


@pytest.mark.parametrize(
    ("model", "second"), [("subgradient", 0.875 - 0.1875 * 2.5), ("truncated", 0.875), ("prox-linear", 1.025)]
)
def test_m_smod_models_the_loss_at_x_and_stays_near_z(model, second):
    # Every model steps from 2 to 1.25. Then z = 0.875, which is past the root 1.025 of the tangent at 1.25.
    found = path(algorithms.m_smod, one_measurement(1.0), [2], 2, step=lambda t: 0.1875, momentum=0.5, model=model)
    np.testing.assert_allclose(found[:, 0], [1.25, second])


def test_m_smod_with_the_subgradient_model_is_the_heavy_ball():
    arguments = {"step": lambda t: t, "momentum": 0.5, "model": "subgradient"}
    np.testing.assert_allclose(path(algorithms.m_smod, scripted([4], [1]), [0], 2, **arguments)[:, 0], [-4, -8])


def test_fema():
    # m = 4, 2, 1 and v = 48, 12, 3. So w = 36, and it stays there, as v is below it.
    arguments = {"step": lambda t: 7.0 * t, "betas": (0.5, 0.25), "beta3": 0.25, "eps": 1.0}
    np.testing.assert_allclose(path(algorithms.fema, scripted([8], [0], [0]), [0], 3, **arguments)[:, 0], [-4, -8, -11])
    # With v = 64 throughout, w = 48 and then 60.
    found = path(algorithms.fema, scripted([8], [8]), [0], 2, **arguments | {"betas": (0.0, 0.0), "eps": 0.0})
    np.testing.assert_allclose(np.diff(found[:, 0], prepend=0), [-56 / 48**0.5, -112 / 60**0.5])

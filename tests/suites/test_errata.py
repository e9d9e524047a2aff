"""A counterexample for each erratum in docs/papers.md: the printed form fails on it, and the corrected one holds."""

import math
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, optimize

from tailproof.core.candidates import Candidate
from tailproof.simulation.ensemble import simulate
from tailproof.targets.finding import resolve
from tailproof_reference.algorithms import nscg_m, nscg_s
from tailproof_reference.domains import Box
from tailproof_reference.estimators import MiniBatch, Spider
from tailproof_reference.noise import Gaussian, Pareto, Spike, Stable, SubWeibull
from tailproof_reference.oracle import SamplingOracle
from tailproof_reference.primitives import clip, clip_singular_values, norm
from tailproof_reference.problems import (
    Absolute,
    Example10,
    Huber,
    Linear,
    PhaseRetrieval,
    PolicyEvaluation,
    SineFamily,
)
from tailproof_reference.randomness import Source
from tailproof_reference.schedules import compositional, constant
from tailproof_reference.schedules.weakly_convex import Constants, squared_gradient_bound
from tailproof_suites.papers.compositional.theorems import THEOREM_2, THEOREM_4
from tailproof_suites.papers.compositional.trials import mean_gradient, near_the_minimizer, sigma_for
from tailproof_suites.papers.weakly_convex.theorems import COROLLARY_4_3, THEOREM_4_2, THEOREM_4_4
from tailproof_suites.papers.weakly_convex.trials import instance, trial


def mean_moreau(on, theorem, runs=1):
    return simulate(resolve("reference.sgd")[0].following(theorem.theorem), trial(on), 0, runs).scores.mean()


def test_inequality_4_needs_the_weight():
    f, x, weight, step = Linear(), np.zeros((1, 1)), 0.5, 0.1
    inner = float(step * (x - f.prox(x, weight))[0, 0])
    drop = float((f.moreau_envelope(x, weight) - f.moreau_envelope(x - step, weight))[0])
    assert 2 * inner > drop + step**2
    assert weight * inner <= drop + weight * step**2 / 2


def test_example_10_is_not_lipschitz():
    assert (Example10().subgradient(np.array([[1000.0]]))[0, 0], Example10().lipschitz) == (6006, math.inf)


def test_noise_16_has_no_moment_of_its_own_order():
    assert Pareto(1.5).unit_moment(1.5) == math.inf
    assert integrate.quad(lambda log_u: math.exp(-log_u) * math.exp(log_u), -100, 0)[0] == pytest.approx(100)


def test_noise_17_needs_a_scalar_u():
    rng, theta = np.random.default_rng(0), 3
    z, sizes = rng.normal(size=(10**5, 10)), (rng.exponential(size=(10**5, 10)) / 2) ** theta
    vector = np.linalg.norm(z / np.linalg.norm(z, axis=1, keepdims=True) * sizes, axis=1)
    assert np.minimum(np.exp(vector ** (1 / theta)), 50).mean() > 2.5
    series = sum(SubWeibull(theta).unit_moment(k / theta) / math.factorial(k) for k in range(60))
    assert series == pytest.approx(2)


def test_lemma_c_7_bounds_the_sum_and_not_the_sum_of_sizes():
    signs, depth = np.random.default_rng(0).choice([-1, 1], (2000, 1000)), math.log(2 / 0.05)
    limit = 2 * depth / 3 + math.sqrt(2 * 1000 * depth)
    assert (np.abs(signs).sum(axis=1) > limit).all()
    assert np.mean(np.abs(signs.sum(axis=1)) > limit) < 0.05


def test_bound_44_fails_for_a_small_rho():
    scale, horizon = 1e-4, 4096
    sigma = scale * 256 ** (1 / 2 - 1 / 1.5)
    law, f = Spike(8 / horizon).with_sigma(sigma, 1.5), Huber(scale, scale, domain=Box(1))
    on = instance(f, law, sigma=sigma, p=1.5, horizon=horizon, weak_convexity=scale / 2)
    c, measured = on.parameters, mean_moreau(on, THEOREM_4_2, runs=200)
    corrected = THEOREM_4_2.bound(c)
    printed = 4 * c.weak_convexity * corrected  # with no gap, (44) is (45) times 4 rho
    assert 5 * printed < measured < corrected


def test_bound_48_lacks_the_size_of_the_gradients():
    on = instance(Linear(100, domain=Box(1)), None, start=1, sigma=0, decay=0.9, horizon=4096, weak_convexity=50)
    c, measured = on.parameters, mean_moreau(on, COROLLARY_4_3)
    printed = 2 * c.gap / (c.diameter * c.horizon**0.1) + 4 * c.weak_convexity * c.diameter * 100 / c.horizon**0.9
    assert 5 * printed < measured < COROLLARY_4_3.bound(c)


def test_corollary_4_3s_complexity_lacks_the_size_of_the_gradients():
    # T steps of 2 / (G T^(3/4)) add up to 1 at T = G^4 / 16, and within 1 of its start the Moreau gradient is 1.
    lipschitz, eps = 32, 0.5
    horizon = lipschitz**4 // 16
    on = instance(Linear(domain=Box(1)), None, start=1, lipschitz=lipschitz, sigma=0, decay=0.75, horizon=horizon)
    assert mean_moreau(on, COROLLARY_4_3) == pytest.approx(1)
    assert 70 * (eps**-8 + lipschitz ** (4 / 3) * eps ** (-8 / 3)) < horizon < lipschitz**4 * eps**-8


def test_formula_59_is_not_free_of_units_with_its_rho():
    def printed(c):
        return 3 * c.step_scale * max(4 * c.weak_convexity * c.sigma * c.lipschitz, 16 * math.e**2 * c.sigma**2)

    c = Constants(lipschitz=1, sigma=0.001, theta=1, horizon=100, gap=1)
    scaled = replace(
        c, lipschitz=0.1, sigma=0.0001, gap=0.1, weak_convexity=0.05, step_scale=10
    )  # the same runs, on f / 10
    assert printed(scaled) == pytest.approx(printed(c) / 100)  # a term of (58), whose others all shrink by 10
    assert THEOREM_4_4.bound(scaled) == pytest.approx(THEOREM_4_4.bound(c) / 100)


def test_bound_60_drops_e_squared():
    c_of_1 = (2**3 + 2) * math.gamma(3) + 2**3 * math.gamma(4) / 3
    assert 6 * 3 * 4**2 * math.e**2 > 36 * (1 + 4**2 + c_of_1) == 1908


def test_bound_63_loses_a_factor_of_two():
    c = Constants(lipschitz=1, sigma=0.01, horizon=1, gap=2, weak_convexity=3)
    k = squared_gradient_bound(c)
    best = optimize.minimize_scalar(
        lambda gamma: 3 * c.gap / gamma + 9 * c.weak_convexity * gamma * k, bounds=(0.01, 9)
    )
    assert best.fun == pytest.approx(2 * 3 * math.sqrt(3 * c.gap * c.weak_convexity * k))


def test_the_proxy_stays_large_at_a_minimizer():
    for f, minimizer in (Absolute(), 0), (PhaseRetrieval(np.ones((1, 1)), np.ones(1)), 1):
        near = np.array([[minimizer + 1e-9]])
        assert norm(f.subgradient(near))[0, 0] >= 1
        assert norm(f.moreau_gradient(near, 4))[0, 0] < 1e-5


PLANAR = SineFamily.planar(Gaussian())


def test_assumption_3_must_bound_the_jacobians_noise_by_its_own_constant():
    problem, x = SineFamily.planar(Gaussian(), (1, 1, 0)), np.zeros((9, 2))
    c, oracle = problem.constants(x[0], 2, 10), SamplingOracle(problem, 0, range(9))
    assert c.outer_sigma == 0 < norm(oracle.jacobian(x, oracle.draw(1)) - problem.jacobian(x)).min()
    assert compositional.theorem_1(c)["batch"][2] == 1


def test_lemma_2_fails_in_the_operator_norm():
    sums = np.random.default_rng(0).choice([-1, 1], (200, 100, 100)).sum(axis=1)  # the diagonals of 100 sign matrices
    assert np.mean(np.abs(sums).max(axis=1) ** 2) > 3 * (2 * 100 * 1)
    assert np.mean(np.sum(sums**2, axis=1)) <= 2 * 100 * 100


def test_the_projection_is_non_expansive_only_in_the_frobenius_norm():
    rng = np.random.default_rng(0)
    truth = clip_singular_values(rng.normal(size=(20_000, 2, 2)), 1)
    estimate = truth + rng.normal(size=truth.shape) / 2
    errors = [each - truth for each in (clip_singular_values(estimate, 1), estimate)]
    assert np.divide(*(np.linalg.norm(each, 2, axis=(1, 2)) for each in errors)).max() > 1.05
    assert np.divide(*map(norm, errors)).max() <= 1 + 1e-12
    assert np.linalg.norm(clip(np.eye(100)[None], 1)[0] - np.eye(100), 2) == pytest.approx(0.9)  # R = l_G is too small


def test_an_epochs_first_jacobian_is_not_bounded_by_the_radius():
    oracle, radius = SamplingOracle(SineFamily.planar(Stable(1.205, 1)), 0, range(1000)), 2**0.5
    spider = Spider(MiniBatch(oracle.draw, oracle.jacobian, 20), 5, 4, lambda jacobian: clip(jacobian, radius))
    first, second = (norm(spider(np.zeros((1000, 2)))) for _ in range(2))
    assert np.mean(first > radius) > 0.5
    assert second.max() <= radius * (1 + 1e-12)


def test_lemma_7_lacks_l_g():
    # G = K x with R = K, and grad f(y) = y / sqrt(1 + y^2) + Z sin y. After one correction of one draw, p = 2:
    gain, step, z = 1000, 1e-5, Gaussian().sample(Source(0, range(10**4)), 1)[0]
    measured = np.mean(gain * np.abs(z * math.sin(gain * step)))
    printed = gain * 8 * 2**0.5 * step * (2 + 1)
    assert 10 * printed < measured < gain * printed


def test_lemma_7s_restart_term_is_too_small_for_a_flat_inner_function():
    # G = K x with R = K and V_J = 0, and standard normal noise on the outer gradient, with B = 1:
    gain, z = 0.01, Gaussian().sample(Source(0, range(10**4)), 1)[0]
    assert 10 * gain * 4 * gain < np.mean(gain * np.abs(z)) < gain * 2


def test_a_zero_estimate_stays_put():
    flat = SimpleNamespace(
        draw=int, inner=lambda x, _: x, jacobian=lambda x, _: 0 * x[:, None], outer_gradient=lambda y, _: y
    )
    assert next(nscg_m(flat, np.ones((1, 1)), step=constant(1), batch=(1, 1, 1))) == 1
    with pytest.raises(ValueError, match="gap"):
        compositional.theorem_1(replace(PLANAR.constants(PLANAR.minimizer, 2, 10), gap=0))


def test_theorem_4s_exponent_of_s():
    s, p = 0.01, 1.2
    term = s**0.5 / s ** ((p - 1) / p)  # 16 (L_f + L_F) R = sqrt s, over the correction batch's share
    assert 4 * s ** ((2 - p) / p) < term == pytest.approx(s ** ((2 - p) / (2 * p)))


def calls_and_error(theorem, horizon, sigma, gap):
    on = near_the_minimizer(theorem, 1.5, (sigma, 0, 0), horizon, gap=gap)
    candidate = Candidate.reference(theorem.algorithm).following(theorem.theorem)
    found = simulate(candidate, mean_gradient(on, theorem.steps(horizon)), 0, 32)
    return found.calls, found.scores.mean(), on.parameters


@pytest.mark.parametrize(
    ("theorem", "horizon", "power", "least"), [(THEOREM_2, 2048, 6, 1000), (THEOREM_4, 48, 4.5, 30)], ids=["2", "4"]
)
def test_the_counts_for_an_unknown_p_lack_a_power_of_the_noise(theorem, horizon, power, least):
    # The batches grow like V^2, and leave an error like V^(1/3). So at one T, a larger V costs more calls for less.
    printed, corrected = [], []
    for factor in 1, 64:
        sigma = factor * sigma_for(0.03, theorem, 1.5, horizon)
        calls, eps, c = calls_and_error(theorem, horizon, sigma, gap=0.004 if theorem is THEOREM_2 else 1)
        printed.append(calls / (sigma**2 * eps**-power))
        corrected.append(calls / theorem.samples(c, eps))
    assert printed[1] > least * printed[0]
    assert corrected[1] < 3 * corrected[0]


def test_theorem_2s_count_does_not_fall_with_the_gap():
    sigma = sigma_for(0.03, THEOREM_2, 1.5, 2048)
    (calls, eps, _), (same, other, _) = (calls_and_error(THEOREM_2, 2048, sigma, gap) for gap in (0.016, 0.001))
    assert (same, other) == (calls, pytest.approx(eps, rel=0.25))  # for which the paper prints 256 times fewer calls


def test_the_cvar_examples_outer_function_has_no_minimum():
    assert optimize.linprog([1], bounds=(None, None)).status == 3  # u + x / (1 - alpha), in u: unbounded


def test_policy_evaluation_breaks_assumptions_2_and_3():
    problem = PolicyEvaluation.random(None, 0, states=10)
    oracle, w = SamplingOracle(problem, 0, range(1)), np.arange(10.0)[None]
    sample = oracle.draw(1)
    for size in (
        lambda w: norm(problem.outer_gradient(problem.inner(w))),
        lambda w: norm(oracle.inner(w, sample) - problem.inner(w)),
    ):
        assert size(1e4 * w) > 90 * size(1e2 * w)


def test_the_theorems_count_neither_draws_nor_evaluations():
    oracle, arguments = SamplingOracle(PLANAR, 0, range(1)), {"batch": (1000,) * 3, "correction_batch": (30,) * 3}
    list(islice(nscg_s(oracle, np.ones((1, 2)), step=constant(0.1), epoch=4, radius=2, **arguments), 16))
    assert (oracle.draws.total(), 3 * 4 * (1000 + 4 * 30), oracle.evaluations.total()) == (13080, 13440, 14160)

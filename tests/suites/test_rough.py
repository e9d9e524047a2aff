"""That the rough problems have the constants that their bounds use, and what `rate/rough` catches and reports."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest

from tailproof.cases.case import Curve
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Context
from tailproof.declaring import faults
from tailproof.declaring.rough import check, kinks, smooth
from tailproof.declaring.rough.guarantee import LARGEST_SHARE, ReferenceProbe, RoughDraw, RoughSetting
from tailproof.declaring.rough.problems import KINKS, OneBitProblem, RoughProblem
from tailproof.profiles import PROFILES
from tailproof.records.results import Result, Verdict
from tailproof.runner.judging import judge, on_its_fault
from tailproof.targets import catalog
from tailproof.views import panels
from tailproof_reference.algorithms._muon import COEFFICIENTS, ITERATIONS
from tailproof_reference.noise import Gaussian, TwoPoint
from tailproof_reference.primitives import newton_schulz, transposed_product
from tailproof_reference.randomness import Source
from tailproof_suites.common import decay, heavy_ball

CLAIMS = {c.about: c for c in catalog.claims(()) if c.name == "rate/rough"}
QUICK, STANDARD = PROFILES["quick"], PROFILES["standard"]


def setting_of(algorithm, family="smooth", dimension=5, layout=0):
    reference = Candidate.reference(CLAIMS[algorithm].algorithm)
    drawn = RoughDraw(family, dimension, 1000, layout, 2.0, Gaussian(), 0.5, (0,))
    return RoughSetting(drawn, 1024, ReferenceProbe(reference, reference.algorithm.usual))


def with_fault(algorithm, fault):
    return on_its_fault(replace(CLAIMS[algorithm], catches=fault), QUICK, 0)


def test_every_algorithm_has_the_check_in_the_quick_profile():
    assert {name for name, claim in CLAIMS.items() if claim.quick} == catalog.algorithms().keys()


@pytest.mark.parametrize("family", KINKS)
@pytest.mark.parametrize("dimension", [2, 5, 12])
def test_a_kinked_objective_has_its_constants_all_over_the_box(family, dimension):
    f, start = kinks._objective(setting_of("sgd", family, dimension))
    rng = np.random.default_rng(0)
    x = np.vstack([rng.uniform(-1, 1, (2000, dimension)), rng.choice([-1.0, 1.0], (2000, dimension))])
    gradients, nudges = f.exact_gradient(x), 1e-7 * np.eye(dimension)
    assert np.linalg.cond(f.matrix) == pytest.approx(1000)
    assert f.value(f.minimizer[None]) == pytest.approx(0, abs=1e-12)
    assert (f.value(start + nudges) - f.value(start - nudges)) / 2e-7 == pytest.approx(
        f.exact_gradient(start[None])[0], abs=1e-6
    )
    assert np.linalg.norm(gradients, axis=1).max() <= f.lipschitz * (1 + 1e-12)
    assert np.all(np.abs(gradients) <= f.slopes * (1 + 1e-12))
    assert np.all(np.sum(gradients * (x - f.minimizer), axis=1) >= f.convexity * f.value(x) - 1e-12)


def test_phase_retrieval_is_not_convex():
    f, _ = kinks._objective(setting_of("sgd", "phase retrieval"))
    x = np.random.default_rng(0).uniform(-1, 1, (100, 5))
    assert np.any(np.sum(f.exact_gradient(x) * (x - f.minimizer), axis=1) < 0.99 * f.value(x))


@pytest.mark.parametrize("kind", [RoughProblem, OneBitProblem])
@pytest.mark.parametrize("batch", [1, 3])
def test_the_noise_is_unbiased_and_depends_on_x(kind, batch):
    f, _ = kinks._objective(setting_of("sgd", "phase retrieval"))
    problem, runs, spreads = kind(f, TwoPoint(0.3), f.slopes.max(), decay=0.1), 20_000, []
    for point in np.zeros(5), np.ones(5):
        x = np.tile(point, (runs, 1))
        noise = problem.gradient(x, problem.draw(Source(0, range(runs)), batch)) + 0.1 * x - f.exact_gradient(x)
        assert np.all(np.abs(noise.mean(axis=0)) < 5 * noise.std(axis=0) / runs**0.5)  # false alarm: 1e-5
        spreads.append(np.array([noise.std(axis=0), np.mean(noise**3, axis=0) / problem.sizes**3]))
    assert np.abs(spreads[0] - spreads[1]).max() > 0.02


@pytest.mark.parametrize("algorithm", ["nsgd", "nscg-m"])
@pytest.mark.parametrize("layout", range(3))
def test_a_smooth_problem_has_its_constants(algorithm, layout):
    setting, rng = setting_of(algorithm, layout=layout), np.random.default_rng(0)
    f = smooth._bowl(setting) if algorithm == "nsgd" else smooth._composition(setting, noisy_outer=True)
    x, nudges = f.minimizer + 3 * rng.normal(size=(4000, 5)), 1e-3 * rng.normal(size=(4000, 5))
    changes = np.linalg.norm(f.exact_gradient(x + nudges) - f.exact_gradient(x), axis=1)
    assert np.all(changes <= f.smoothness * np.linalg.norm(nudges, axis=1))
    assert np.linalg.norm(f.exact_gradient(x), axis=1).max() <= f.lipschitz
    way = f.minimizer + np.outer((np.arange(1000) + 0.5) / 1000, f.start - f.minimizer)
    assert np.mean(f.exact_gradient(way) @ (f.start - f.minimizer)) == pytest.approx(f.gap, rel=1e-4)
    problem, sample = f.problem, f.problem.draw(Source(0, range(4000)), 1)
    if algorithm == "nsgd":
        noisy = problem.gradient(x, sample)
    else:
        assert np.linalg.norm(problem.jacobian(x), axis=(1, 2)).max() <= f.jacobian_bound
        assert np.mean(np.sum((problem.inner(x, sample) - problem.inner(x)) ** 2, axis=1)) <= f.inner_sigma**2
        noisy = transposed_product(problem.jacobian(x, sample), problem.outer_gradient(problem.inner(x), sample))
    assert np.mean(np.sum((noisy - f.exact_gradient(x)) ** 2, axis=1)) <= f.sigma**2


def test_muons_iteration_keeps_singular_values_in_the_range_that_its_bound_uses():
    values = np.geomspace(1e-6, 1, 5000)
    results = newton_schulz(values[:, None, None], COEFFICIENTS, ITERATIONS).ravel()
    assert np.all((0.68 * values <= results) & (results <= 1.21))


@pytest.mark.parametrize(("algorithm", "coupled"), [("adam", 0.1), ("adamw", 0), ("clip-sgdm", 0.1), ("lamb", 0)])
def test_the_probe_tells_a_coupled_weight_decay_from_a_decoupled_one(algorithm, coupled):
    probe = setting_of(algorithm).probe
    assert replace(probe, given={**probe.given, "weight_decay": 0.1}).coupled_decay == coupled


@pytest.mark.sampled
@pytest.mark.parametrize("algorithm", CLAIMS)
def test_every_drawn_instance_has_a_bound_that_standing_still_breaks(algorithm):
    claim = CLAIMS[algorithm]
    for guarantee, drawn in claim.check.drawn(Context(STANDARD, 0)):
        trials = guarantee.trials(Candidate.reference(claim.algorithm), drawn, 1)
        assert [each.bound <= LARGEST_SHARE * each.at_start for each in trials] == [True]


@pytest.mark.parametrize("algorithm", ["sgd", "adam", "amsgrad"])
def test_the_standard_profile_draws_every_kind_of_kink_and_a_condition_number_of_1000(algorithm):
    draws = [drawn for _, drawn in CLAIMS[algorithm].check.drawn(Context(STANDARD, 0))]
    assert {each.family for each in draws} >= KINKS.keys()
    assert max(each.condition for each in draws) == 1000


@pytest.mark.parametrize(
    ("algorithm", "fault"),
    [
        ("adamw", decay.COUPLED),
        ("adam", decay.NONE),
        ("lion", decay.UNSCALED),
        ("rmsprop", Deviation.setting("has an eps of 0.1", eps=0.1)),
        ("sgdm", heavy_ball.DAMPENED),
    ],
)
def test_a_common_mistake_fails(algorithm, fault):
    assert with_fault(algorithm, fault).verdict is Verdict.FAIL


@pytest.mark.parametrize("algorithm", ["adamw", "nesterov", "adagrad", "nsgd-m", "scgd", "schedule-free-adamw"])
def test_the_seeded_fault_breaks_the_bound_itself(algorithm):
    assert on_its_fault(CLAIMS[algorithm], QUICK, 0).summary.startswith("Misses the guarantee")


def test_code_within_the_bound_fails_if_its_error_is_far_from_the_references():
    found = with_fault("adam", faults.scaled_step(4))
    assert (found.verdict, found.estimate < 1) == (Verdict.FAIL, True)
    assert found.summary.startswith("Not the algorithm")
    assert with_fault("adam", faults.SINGLE_PRECISION).verdict is Verdict.PASS


def test_code_that_diverges_fails():
    found = with_fault("nsgd", Deviation.setting("steps to infinity", step=Curve(np.inf)))
    assert (found.verdict, "inf or nan" in found.summary) == (Verdict.FAIL, True)


def test_an_error_at_its_bound_is_measured_again_on_more_runs():
    claim = CLAIMS["sgd"]
    reference, [(guarantee, drawn)] = Candidate.reference(claim.algorithm), claim.check.drawn(Context(QUICK, 0))
    [bounded] = guarantee.trials(reference, drawn, 1)
    first = check._judged(reference, bounded, 0, 0.99)
    again = check._judged(reference, bounded._replace(bound=first.estimate * bounded.bound), 0, 0.99)
    assert again.data["runs"] == 16 * first.data["runs"]


def test_long_runs_that_go_one_at_a_time_get_a_first_look_that_can_only_pass(monkeypatch):
    claim, context = CLAIMS["sgd"], Context(QUICK, 0)
    reference, [(guarantee, drawn)] = Candidate.reference(claim.algorithm), claim.check.drawn(context)
    [bounded] = guarantee.trials(reference, drawn, 1)

    def mine(oracle, x, *, step):
        for t in itertools.count(1):
            yield (x := oracle.project(x - step(t) * oracle.gradient(x)))

    alone = replace(reference, function=mine, batched=False)
    monkeypatch.setattr(check, "_TYPICAL_HORIZON", bounded.horizon - 1)
    missed = bounded._replace(bound=bounded.bound / 1e6)
    found = [
        check._looked_at(*each, context, 0.99) for each in [(alone, bounded), (alone, missed), (reference, bounded)]
    ]
    assert [(each.verdict, each.data["runs"]) for each in found] == [("pass", 8), ("fail", 16), ("pass", 16)]


def test_a_pass_says_what_it_drew_and_that_adam_has_no_general_guarantee():
    claim = CLAIMS["adam"]
    found = judge(Candidate.reference(claim.algorithm), claim, QUICK, 0)
    ranges = json.loads(json.dumps(found.data["ranges"], allow_nan=False))
    assert found.verdict is Verdict.PASS
    assert "no guarantee under general noise" in found.summary
    assert (ranges["betas"], ranges["weight_decay"]) == ([[0.9, 0.999]], [0.1])
    assert ranges["condition number"][0] >= 100
    assert "betas (0.9, 0.999)" in found.details[-1]


def test_two_horizons_are_plotted_under_their_bounds():
    claim = CLAIMS["sgd"]
    found = judge(Candidate.reference(claim.algorithm), claim, replace(QUICK, extra_points=0), 0)
    result = Result(**vars(found), candidate="reference.sgd", check=claim.name, kind="rate", source="", again="")
    measured, bound, standing = (np.array(each.y) for each in panels.of_result(result).series)
    assert np.all((measured < bound) & (bound < standing))
    assert bound[1] < 0.7 * bound[0]

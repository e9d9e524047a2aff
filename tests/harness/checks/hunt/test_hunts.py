"""The search for a counterexample to a theorem. `make calibrate ARGS="hunts theorems"` measures it at full size."""

import json
import re
from dataclasses import replace
from itertools import count
from math import ceil, exp, inf, sqrt
from pathlib import Path

import numpy as np
import pytest

import tailproof
from calibration import theorems
from made_results import made
from tailproof.cases.storage import from_data
from tailproof.core.candidates import Candidate
from tailproof.profiles import PROFILES
from tailproof.runner.judging import judge, on_its_fault
from tailproof.targets import catalog
from tailproof.views.tables import needs_attention
from tailproof_reference.schedules import compositional
from tailproof_reference.schedules.weakly_convex import theorem_5_1_fixed
from tailproof_suites import authoring

SHORT = {"horizons": [16, 64, 256]}
DESCENT = SHORT | {
    "problems": "smooth, convex",
    "noise": "none",
    "schedule": lambda c: {"step": 1 / c.smoothness},
    "error": "suboptimality",
    "at": "last iterate",
}
SMOOTH_SGD = {
    "problems": "smooth",
    "noise": "bounded variance",
    "schedule": lambda c: {"step": min(1 / c.smoothness, sqrt(c.gap / (c.smoothness * c.horizon)) / c.sigma)},
    "error": "squared gradient norm",
}
POWER = SMOOTH_SGD | {"exponent": -1 / 2, "horizons": [32, 128, 512]}
CLIPPED = {
    "problems": "weakly convex",
    "noise": "p-th moment",
    "schedule": theorem_5_1_fixed,
    "error": "squared Moreau gradient norm",
    "exponent": lambda p: 1 / p - 1,
}
AVERAGED = {"problems": "convex, bounded domain", "error": "suboptimality", "at": "average iterate"}


def claims_of(algorithm, **statement):
    stated = authoring.theorem(algorithm, "mine", **statement)
    return [*stated.claims(), *stated.claims_at(1.5)]


def hunted(algorithm="sgd", stored=None, **statement):
    claim = claims_of(algorithm, **statement)[-1]
    found = judge(Candidate.reference(claim.algorithm), claim, PROFILES["quick"], 0, stored and from_data(stored))
    assert "improved" not in found.summary
    return found


def said(found):
    return "\n".join((found.summary, *found.details))


def without_numbers(text):
    return re.sub(r"-?\d[\d.,]*", "#", text)


def drori_teboulle(c):
    """The exact worst case of T - 1 steps of gradient descent."""
    return c.smoothness * c.distance**2 / (4 * c.horizon - 2)


def test_a_bound_that_is_attained_exactly_passes_and_says_what_was_tested():
    found = hunted(**DESCENT, bound=drori_teboulle, constant=1)
    assert found.verdict == "pass"
    assert re.search(r"came to (1|0\.99\d) times the bound, where 1 is allowed", found.summary)
    assert re.search(r"Varied, on \d+ rays: T from 2 to [\d,]+, L from .*, distance from .*, d from 1 to", said(found))
    assert "cannot resolve a logarithm" in said(found)


@pytest.mark.parametrize(("constant", "is_doubted"), [(None, True), (40, False)])
def test_a_pass_far_above_the_bound_asks_for_another_seed_unless_that_factor_is_stated(constant, is_doubted):
    found = hunted(**DESCENT, bound=lambda c: drori_teboulle(c) / 36, constant=constant)
    assert (found.verdict, "is large" in found.summary, "another --seed" in found.summary) == (
        "pass",
        *[is_doubted] * 2,
    )
    assert needs_attention(made("mine", "rate/hunt/mine", data=found.data)) == is_doubted


def test_one_instance_beyond_a_stated_constant_refutes_and_replays():
    found = hunted(**DESCENT, bound=drori_teboulle, constant=0.95)
    assert (found.verdict, found.data["grid"]) == ("fail", [2])
    assert 0.95 < found.estimate <= 1 + 1e-9
    again = hunted(**DESCENT, bound=drori_teboulle, constant=0.95, stored=found.counterexample)
    assert (again.verdict, again.estimate) == ("fail", pytest.approx(found.estimate))


def test_a_wrong_power_of_a_constant_shows_in_the_units():
    statement = DESCENT | {"bound": lambda c: c.smoothness * c.distance / c.horizon}
    found = hunted(**statement)
    assert (found.verdict, "The units do not agree" in said(found)) == ("fail", True)
    assert hunted(**statement, stored=found.counterexample).verdict == "fail"
    assert hunted(**statement | {"bound": drori_teboulle}, stored=found.counterexample).verdict == "pass"


def test_a_bound_that_does_not_read_the_dimension_claims_every_dimension():
    def signs(c):
        return {"step": sqrt(c.gap / (c.smoothness * c.horizon)), "momentum": 0.0, "weight_decay": 0.0}

    statement = SHORT | {"problems": "smooth", "noise": "none", "error": "gradient norm"}
    free = hunted("signum", **statement, schedule=signs, bound=lambda c: sqrt(c.smoothness * c.gap / c.horizon))
    assert (free.verdict, free.counterexample[-1]["case"]["parameters"]["dimension"] > 64) == ("fail", True)


def test_a_side_condition_is_an_infinite_bound_and_rounding_refutes_no_geometric_rate():
    def halved(c):
        return c.gap * exp(-c.horizon * c.strong_convexity / c.smoothness)

    def root(c):
        return c.gap * exp(-c.horizon * sqrt(c.strong_convexity / c.smoothness) / 4)

    statement = DESCENT | {"problems": "smooth, strongly convex", "at": "best iterate"}
    assert hunted(**statement, bound=halved).verdict == "pass"
    assert hunted(**statement, bound=root).verdict == "fail"
    conditioned = hunted(**statement, bound=lambda c: root(c) if c.smoothness <= 16 * c.strong_convexity else inf)
    assert conditioned.verdict == "pass"


def test_the_default_fault_is_caught_under_a_schedule_that_ignores_the_horizon():
    [claim] = claims_of("sgd", **DESCENT | {"at": "best iterate"}, bound=drori_teboulle)
    assert on_its_fault(claim, PROFILES["quick"], 0).verdict == "fail"


@pytest.mark.parametrize(("waste", "verdict", "power"), [(0, "pass", 2), (1, "fail", 4)])
def test_oracle_calls_are_counted_as_served(waste, verdict, power):
    def schedule(c):
        return {"step": sqrt(c.gap / (c.smoothness * c.horizon)), "batch_size": c.horizon**waste}

    statement = SHORT | {"problems": "smooth", "noise": "none", "error": "gradient norm", "schedule": schedule}
    found = hunted("nsgd", **statement, samples=lambda c, eps: c.smoothness * c.gap / eps**2)
    assert (found.verdict, found.data["axis"], found.target) == (verdict, "1/eps", pytest.approx(2))
    assert found.estimate == pytest.approx(power, rel=0.1)
    assert found.data["errors"][0] == 15 * 16**waste


def test_a_bound_and_a_sample_complexity_get_a_check_each_and_delta_adds_the_tail():
    claims = claims_of("sgd", **DESCENT, bound=lambda c: 1 / c.delta, samples=lambda c, eps: 1 / eps)
    assert [each.name for each in claims] == ["rate/hunt/mine", "tail/hunt/mine", "rate/hunt/mine/samples"]


def test_a_false_term_that_hides_at_fixed_constants_is_named():
    def bound(c):
        return c.diameter * (c.lipschitz / sqrt(c.horizon) + c.sigma / c.horizon**0.9)

    def schedule(c):
        return {"step": c.diameter / sqrt((c.lipschitz**2 + c.sigma**2) * c.horizon)}

    found = hunted(**AVERAGED, **SHORT, noise="bounded", schedule=schedule, bound=bound)
    assert found.verdict == "fail"
    assert "the bound goes like T^-0.9 sigma distance," in said(found)


def test_a_bound_without_its_noiseless_term_fails_as_the_noise_vanishes():
    found = hunted(**SMOOTH_SGD, **SHORT, bound=lambda c: c.sigma * sqrt(c.smoothness * c.gap / c.horizon))
    assert (found.verdict, found.data["ray"]) == ("fail", "sigma shrinks")


@pytest.mark.slow
def test_the_manuals_example_is_refuted_as_shown(tmp_path):
    report = tailproof.check(suites="examples/bound.py", only="rate/hunt/improved", jobs=1)
    [found] = report.results
    assert found.verdict == "fail"
    shown = re.findall(r"```text\n(.*?)```", Path("docs/theorems.md").read_text(), re.DOTALL)[0]
    assert without_numbers(shown) in without_numbers(str(report))
    report.save(tmp_path / "found.json")
    with pytest.raises(tailproof.UsageError, match="give the same --suite"):
        tailproof.check("reference.nsgd-m", replay=tmp_path / "found.json", jobs=1)


def test_a_counterexample_that_the_first_release_stored_replays():
    stored = json.loads(Path(__file__).with_name("first_release.json").read_text())
    assert hunted(**POWER | {"exponent": -0.8}, stored=stored).verdict == "fail"
    assert hunted(**POWER | {"exponent": -0.3}, stored=stored).verdict == "pass"


def test_a_step_too_short_to_leave_the_start_refutes_nothing():
    found = hunted(**DESCENT | {"schedule": lambda c: {"step": 1e-5 / c.smoothness}}, exponent=-1)
    assert (found.verdict, "horizons=" in found.summary) == ("inconclusive", True)


def test_a_tail_with_samples_of_several_sizes_is_skipped_with_the_reason():
    schedule = lambda c: {"step": c.horizon**-0.5, "batch": (1, 2, 3)}  # noqa: E731
    found = hunted("nscg-m", **POWER | {"problems": "compositional", "schedule": schedule}, log_delta=1)
    assert (found.verdict, "same size" in found.summary) == ("skip", True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"schedule": lambda c: {"step": 1 / c.smoothness + 0 / (c.horizon - 64)}},
            "schedule that raised ZeroDivisionError",
        ),
        (
            {"bound": lambda c: drori_teboulle(c) + 0 / (c.horizon - 64)},
            "formula that raised ZeroDivisionError at T = 64",
        ),
        ({"sequence": "z"}, "has no variable z"),
        ({"at": "average iterate", "weights": lambda c, t: 3 - t}, "a weight of -1.0 at t = 4"),
    ],
)
def test_a_mistake_that_shows_only_in_the_search_is_the_users_error(change, message):
    found = hunted(**DESCENT | {"bound": drori_teboulle} | change)
    assert (found.verdict, message in found.summary) == ("error", True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problems": "smoth"}, "Did you mean 'smooth'"),
        ({"problems": "compositional"}, "single-level class for sgd"),
        ({"problems": "weakly convex"}, "a Moreau gradient, unless f is smooth"),
        ({"at": "median iterate"}, "unknown at"),
        ({"exponent": 0.5}, "at most 0"),
        ({"log_delta": -1}, "at least 0"),
        ({"horizons": [64, 32, 16]}, "rising"),
        ({"margin": 0}, "margin must be"),
        ({"schedule": lambda c: {"lr": 0.1}}, r"must be \['step'\]"),
        ({"schedule": lambda c: {"step": c.diameter}}, "not assumed is inf"),
        ({"exponent": None}, "a bound=, a samples= or an exponent="),
        ({"bound": drori_teboulle}, "either a bound= or an exponent="),
        ({"constant": 1}, "given with bound="),
        ({"exponent": None, "bound": 0.5}, "a function of the constants"),
        ({"exponent": None, "bound": drori_teboulle, "log_horizon": 1}, "part of bound="),
        ({"exponent": None, "bound": drori_teboulle, "constant": 0}, "a positive number"),
        ({"exponent": None, "bound": lambda c: c.lipschitz / c.horizon}, "no limit on lipschitz"),
        ({"at": "last iterate", "weights": lambda c, t: t}, "given weights"),
    ],
)
def test_a_mistake_in_a_statement_is_named(change, message):
    with pytest.raises((ValueError, tailproof.UsageError), match=message):
        authoring.theorem("sgd", "mine", **POWER | change)


def test_every_built_in_theorem_is_stated_and_left_to_the_thorough_profile():
    hunts = [claim for claim in catalog.claims((1.5,)) if "/hunt/" in claim.name]
    for algorithm in catalog.algorithms().values():
        stated = [claim.theorem.schedule for claim in hunts if claim.algorithm is algorithm]
        assert all(each.schedule in stated for each in catalog.theorems(algorithm).values())
    assert len({claim.theorem.name for claim in hunts}) == 13
    profiles = {(claim.is_in(PROFILES["standard"]), claim.is_in(PROFILES["thorough"])) for claim in hunts}
    assert profiles == {(False, True)}


def test_a_users_own_error_and_the_other_iterates():
    stated = authoring.theorem("sgd", "mine", **DESCENT | {"error": lambda f, x: 2 * abs(x[:, 0])}, exponent=-1)
    instance, [claim] = stated.worst_error(3, effort=0).instance, stated.claims()
    path = [np.array([[x]]) for x in (4.0, -1.0, 3.0)]

    def score(at, weights=None):
        return replace(claim.check.guarantee.error, at=at, weights=weights).score(instance)(iter(path))[0]

    places = {"every iterate": 16 / 3, "last iterate": 6, "best iterate": 2, "average iterate": 4}
    assert {at: score(at) for at in places} == pytest.approx(places)
    weighted = [score(at, lambda c, t: t - 1) for at in ("every iterate", "average iterate")]
    assert weighted == pytest.approx([14 / 3, 10 / 3])


def accelerated(oracle, x, *, step):
    """It yields the look-ahead point, and its theorem is about y."""
    y = x
    for t in count(1):
        previous, y = y, x - step(t) * oracle.gradient(x)
        x = y + 100 * (y - previous)
        yield x


def test_a_second_sequence_is_measured_in_place_of_the_iterates():
    statement = DESCENT | {"bound": drori_teboulle}
    method = authoring.algorithm("accelerated", accelerated)
    kept = authoring.theorem(method, "mine", **statement, sequence="y").worst_error(2)
    yielded = authoring.theorem(method, "mine", **statement).worst_error(2)
    assert kept.error == pytest.approx(1 / 6, rel=0.01)  # after one step, y is gradient descent's iterate
    assert yielded.error > 1000


# The searches below have the default horizons, and take up to a minute each.


def two_point(oracle, x, *, step):
    rng = np.random.default_rng(0)
    for t in count(1):
        direction, sample, width = rng.standard_normal(x.shape), oracle.draw(1), 1e-3 / t
        rise = oracle.value(x + width * direction, sample) - oracle.value(x - width * direction, sample)
        x = oracle.project(x - step(t) * (rise / (2 * width))[:, None] * direction)
        yield x


def recursive_momentum(oracle, x, *, step):
    estimate = oracle.gradient(x)
    for t in count(1):
        previous, x = x, oracle.project(x - step(t) * estimate)
        yield x
        sample = oracle.draw(1)
        estimate = oracle.gradient(x, sample) + t / (t + 1) * (estimate - oracle.gradient(previous, sample))


@pytest.mark.slow
def test_an_error_that_is_still_saturating_refutes_nothing():
    def schedule(c):
        return {"step": lambda t: c.diameter / sqrt((c.lipschitz**2 + c.sigma**2) * t)}

    method = authoring.algorithm("two-point", two_point)
    assert hunted(method, **AVERAGED, noise="bounded variance", schedule=schedule, exponent=-0.5).verdict == "pass"


@pytest.mark.slow
def test_adam_drifts_the_wrong_way_under_rare_large_noise():
    def schedule(c):
        return {"step": lambda t: c.diameter / sqrt(t), "betas": (0.9, 0.99), "eps": 1e-8, "weight_decay": 0.0}

    found = hunted("adam", **AVERAGED, noise="bounded", schedule=schedule, exponent=-0.5)
    assert (found.verdict, found.data["ray"], found.estimate > -0.1) == ("fail", "T grows, under one fixed noise", True)


@pytest.mark.slow
def test_a_squared_gradient_has_no_mean_without_a_variance():
    schedule = lambda c: {"step": min(1 / c.smoothness, c.horizon ** (-1 / c.p))}  # noqa: E731
    found = hunted(**SMOOTH_SGD | {"noise": "p-th moment", "schedule": schedule}, exponent=lambda p: 1 / p - 1)
    assert (found.verdict, "one large draw" in said(found)) == ("fail", True)


@pytest.mark.slow
def test_variance_reduction_needs_more_than_a_bounded_variance():
    statement = SMOOTH_SGD | {"schedule": lambda c: {"step": 0.5 / c.smoothness}, "exponent": -1, "log_horizon": 1}
    found = hunted(authoring.algorithm("recursive", recursive_momentum), **statement)
    assert (found.verdict, "Wave" in said(found)) == ("fail", True)


@pytest.mark.slow
@pytest.mark.parametrize(("power", "verdict"), [(1, "fail"), (2, "pass")])
def test_the_power_of_sigma(power, verdict):
    def bound(c):
        rate = sqrt(c.smoothness * c.gap / c.horizon)
        return rate * sqrt(c.smoothness * c.gap) * (1 + (c.sigma / sqrt(c.smoothness * c.gap)) ** power)

    def schedule(c):
        return {"step": 1 / (c.smoothness * sqrt(c.horizon))}

    assert hunted(**SMOOTH_SGD | {"schedule": schedule}, bound=bound).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("power", [0, 1])
def test_a_pass_says_that_it_cannot_resolve_a_logarithm(power):
    found = hunted(**SMOOTH_SGD, exponent=-1 / 2, log_horizon=power)
    assert (found.verdict, "cannot resolve a logarithm" in said(found)) == ("pass", True)


@pytest.mark.slow
@pytest.mark.parametrize(("waste", "verdict"), [(0, "pass"), (1, "fail")])
def test_batches_that_are_too_large_break_theorem_1(waste, verdict):
    def schedule(c):
        given = compositional.theorem_1(c)
        return {**given, "batch": tuple(ceil(each * c.horizon**waste) for each in given["batch"])}

    statement = {"problems": "compositional", "noise": "p-th moment", "error": "gradient norm", "schedule": schedule}
    found = hunted("nscg-m", **statement, samples=lambda c, eps: eps ** ((2 - 3 * c.p) / (c.p - 1)))
    assert (found.verdict, found.estimate) == (verdict, pytest.approx(5 + 2 * waste, abs=0.2))


@pytest.mark.slow
def test_an_error_that_depends_on_where_steps_land_refutes_nothing():
    [claim] = theorems.DUAL_AVERAGING.claims()
    assert judge(Candidate.reference(claim.algorithm), claim, PROFILES["quick"], 0).verdict != "fail"


@pytest.mark.slow
def test_sgd_has_no_polylogarithmic_tail_under_pareto_noise():
    unclipped = {"noise": "Pareto", "schedule": lambda c: {"step": theorem_5_1_fixed(c)["step"]}}
    found = hunted(**CLIPPED | unclipped, log_delta=2)
    assert (found.verdict, "one large draw" in found.details[2]) == ("fail", True)


@pytest.mark.slow
@pytest.mark.parametrize(("power", "verdict"), [(0, "fail"), (1, "pass")])
def test_clipping_pays_a_logarithm_for_confidence(power, verdict):
    found = hunted("clip-sgd", **CLIPPED, log_delta=power)
    assert (found.verdict, found.data["axis"]) == (verdict, "log(1/delta)")

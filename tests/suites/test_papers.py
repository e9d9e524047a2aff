"""The two papers' theorems: what follows from each formula, and the checks of their complexities and constants."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.papers import exponents
from support import claim_parameters, result
from tailproof.core.candidates import Candidate
from tailproof.extending.algorithms import Deviation
from tailproof.extending.theorems import THETAS, Bound, SampleComplexity
from tailproof.profiles import ORDERS, PROFILES
from tailproof.records.results import Verdict
from tailproof.runner.judging import judge, on_its_fault
from tailproof.views.panels import of_result
from tailproof_reference.algorithms import nscg_m
from tailproof_reference.problems import SineFamily
from tailproof_suites.papers.compositional import theorems as han
from tailproof_suites.papers.weakly_convex import theorems as zhu

CLAIMS = {
    claim.name: claim
    for claim in claim_parameters("standard").values()
    if claim.name.startswith(("rate/samples/", "rate/constants/"))
}
FIRST = CLAIMS["rate/samples/theorem-1/p=1.5"]
QUICK = PROFILES["quick"]


@pytest.mark.parametrize("p", [*ORDERS, 1.35])
def test_the_formulas_give_the_printed_exponents(p):
    printed = {
        han.THEOREM_1: (-1 / 2, (3 * p - 2) / (p - 1)),
        han.THEOREM_2: (1 / p - 1, 2 * p / (p - 1)),
        han.THEOREM_3: (-1, (2 * p - 1) / (p - 1)),
        han.THEOREM_4: (2 / p - 2, 3 * p / (2 * p - 2)),
        zhu.COROLLARY_4_3: ((1 - p) / 2, 2 / (p - 1)),  # Zhu et al.'s eps is the root of the error
        **dict.fromkeys([zhu.THEOREM_4_2, zhu.THEOREM_5_1, zhu.THEOREM_E_1_FIXED], (1 / p - 1, p / (p - 1))),
    }
    for theorem, (exponent, complexity) in printed.items():
        assert theorem.exponent_at(p) == pytest.approx(exponent), theorem.label
        assert theorem.complexity_at(p) == pytest.approx(complexity, abs=0.005), theorem.label
    assert zhu.THEOREM_4_2.exponent_at(p, sigma=0) == -1 / 2
    assert (zhu.THEOREM_5_1.log_delta_at(p), zhu.THEOREM_E_1.log_delta_at(p)) == (1, 0)
    for r in 0.1, 0.3, 0.9:
        assert zhu.COROLLARY_4_3.exponent_at(p, decay=r) == pytest.approx(-min(1 - r, r * (p - 1)), abs=0.001)


@pytest.mark.parametrize("theta", THETAS)
def test_the_formulas_give_the_printed_powers_of_the_logarithm(theta):
    assert (zhu.THEOREM_4_4.exponent_at(theta), zhu.THEOREM_4_4.log_delta_at(theta)) == (-1 / 2, 2 * theta)
    assert (zhu.COROLLARY_4_5.exponent_at(theta), zhu.COROLLARY_4_5.log_delta_at(theta)) == (-1 / 2, theta)


def test_a_bound_that_no_run_can_exceed_is_refused():
    with pytest.raises(ValueError, match="no run can fail"):
        Bound(None, limit=2, ceiling=1, runs=1)


@pytest.mark.parametrize("claim", CLAIMS.values(), ids=CLAIMS)
def test_every_instance_has_the_constants_that_its_schedule_is_given(claim):
    for point in getattr(claim.check, "grid", None) or claim.check.horizons:
        on = claim.check.trial(point).instance
        problem, c = on.problem, on.parameters
        if isinstance(problem, SineFamily):
            own = vars(problem.constants(on.start, c.p, c.horizon))
        else:
            f, law = problem.objective, problem.noise and problem.noise.law
            own = {
                "lipschitz": getattr(f, "lipschitz", 1),
                "gap": f.value(on.start[None])[0] - getattr(f, "lower_bound", 0),
                "diameter": f.domain.diameter(f.dimension),
                "sigma": 0 if not law else law.scale if claim.source[-3:] in ("4.4", "4.5") else law.sigma(c.p),
            }
            assert np.array_equal(f.domain.project(on.start[None])[0], on.start)
        assert {name: value for name, value in own.items() if value > getattr(c, name) * (1 + 1e-9)} == {}


def drawing(change):
    """NSCG-M that passes each size of a batch, and the horizon, through `change`."""

    def schedule(theorem):
        return lambda c: {**theorem(c), "batch": [change(size, c.horizon) for size in theorem(c)["batch"]]}

    reference = Candidate.reference(FIRST.algorithm).following(FIRST.theorem)
    return judge(reference.reference_with(Deviation("", schedule=schedule)), FIRST, QUICK, seed=0)


def test_the_calls_are_counted_as_they_are_served():
    found = result("reference.nscg-m", FIRST.name)
    sizes = [han.THEOREM_1.schedule(FIRST.check.trial(T).instance.parameters)["batch"] for T in FIRST.check.grid]
    assert found.data["errors"] == pytest.approx(
        [T * sum(each) for T, each in zip(FIRST.check.grid, sizes, strict=True)]
    )
    assert (found.verdict, found.target, found.two_sided) == (Verdict.PASS, 5, True)
    assert found.interval[0] < found.estimate < found.interval[1] < 1.05 * found.interval[0]
    assert of_result(found).series[0].y == found.data["errors"]
    _, row = exponents([found, replace(found, candidate="mine.py", estimate=99)])
    assert row[1:6] == ("1/ε in the calls", "rate/samples/theorem-1/p=1.5", "two-sided", "5", f"{found.estimate:.2f}")


def test_batches_that_are_t_times_too_large_fail_before_the_longest_horizon():
    found = drawing(lambda size, horizon: size * horizon)
    assert (found.verdict, found.data["horizons"]) == (Verdict.FAIL, [256, 1024])
    assert found.data["growth_of_calls"] == pytest.approx(3.5)


def test_calls_that_grow_a_little_too_fast_fail_although_the_exponent_is_within_its_margin():
    found = drawing(lambda size, horizon: round(size * (horizon / 256) ** 0.2))
    assert found.summary == "Not the algorithm: the calls grow like T^2.7, where the theorem's grow like T^2.5"
    assert found.data["allowed"][0] < found.estimate < found.data["allowed"][1]


def test_a_constant_factor_on_the_calls_passes_and_is_reported():
    found = drawing(lambda size, horizon: 2 * size)
    assert (found.verdict, "2 times the reference's calls" in found.details[-1]) == (Verdict.PASS, True)


def test_an_error_that_does_not_fall_needs_more_calls_than_any_power():
    def stuck(oracle, x, **arguments):
        return (0 * each + 1 for each in nscg_m(oracle, x, **arguments))

    found = judge(replace(Candidate.reference(FIRST.algorithm), function=stuck), FIRST, QUICK, seed=0)
    assert (found.verdict, found.summary[:20]) == (Verdict.FAIL, "Misses the guarantee")


def test_code_that_does_one_run_at_a_time_can_afford_every_complexity_in_eps():
    standard = PROFILES["standard"]
    for claim in (each for each in CLAIMS.values() if isinstance(each.check, SampleComplexity)):
        steps, runs = claim.check.unbatched_cost(standard)
        assert steps * runs * len(claim.algorithm.channels) <= standard.unbatched_steps, claim.name


@pytest.mark.slow
def test_code_that_does_one_run_at_a_time_gets_fewer_runs_and_a_verdict():
    found = result("examples/clip_sgd.py:plain", "rate/samples/theorem-5.1-fixed/p=1.5")
    assert (found.data["runs_by_point"], found.data["errors"]) == ([208, 52, 13], [511, 2047, 8191])
    assert found.verdict in (Verdict.PASS, Verdict.INCONCLUSIVE)
    assert found.interval[0] < 6 < found.interval[1]


@pytest.mark.parametrize(
    "name", ["samples/theorem-3/p=1.5", "samples/theorem-4.2/without-noise", "constants/corollary-4.5/sigma"]
)
def test_a_sample_of_the_checks_catch_their_faults(name):
    assert on_its_fault(CLAIMS[f"rate/{name}"], QUICK, seed=0).verdict is Verdict.FAIL


def test_a_ray_refutes_inequality_48_as_it_is_printed():
    claim = CLAIMS["rate/constants/corollary-4.3/G"]
    printed = replace(zhu.COROLLARY_4_3, bound=lambda c: 2 * c.gap / (c.diameter * c.horizon ** (1 - c.decay)))
    wrong = replace(claim, check=replace(claim.check, exponent=printed.power_at(1.5, {"lipschitz": 1})))
    found = judge(Candidate.reference(claim.algorithm), wrong, QUICK, seed=0)
    assert (found.verdict, found.target, found.estimate) == (Verdict.FAIL, 0, pytest.approx(1, abs=0.01))

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import implementations as written
from support import result
from tailproof import implements
from tailproof.cases.case import Case, Curve, Shock
from tailproof.cases.storage import from_data, to_data
from tailproof.checks.replay import MismatchError, replay
from tailproof.numerics.rounding import Rounded
from tailproof.records.results import Verdict
from tailproof.targets.finding import resolve
from tailproof_reference.problems import Linear, Noisy

EPS = np.finfo(float).eps


@given(st.floats(0.001, 1000), st.floats(0.001, 1000), st.floats(-1, 1))
def test_the_error_bound_holds_against_exact_arithmetic(a, b, nudge):
    def formula(a, b, sqrt):
        return (a * b - sqrt(a) + b) / (a + 1) - b

    rounded = formula(Rounded(np.float64(a), EPS), Rounded(np.float64(b), EPS), np.sqrt)
    exact = formula(Decimal(a) * (1 + Decimal(nudge * EPS / 2)), Decimal(b), Decimal.sqrt)
    assert abs(Decimal(rounded.value) - exact) <= rounded.error <= 40 * EPS * (b + 1)


def test_a_cancelled_momentum_keeps_its_tolerance_and_an_error_of_1e_12_is_still_seen():
    arguments = {"step": Curve(0.1), "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0.0}
    shocks = (Shock(1, 0, "gradient", 7e5), Shock(2, 0, "gradient", -0.9 * 7e5))
    case, [candidate] = Case(Noisy(Linear()), np.array([[0.1]]), arguments, 2, shocks), resolve(written.adamw())
    steps = list(candidate.record(case))
    assert replay(steps, candidate.expected(), case, audit=False) == 2
    with pytest.raises(MismatchError):
        replay([steps[0], steps[1]._replace(after=steps[1].after + 1e-12)], candidate.expected(), case, audit=False)


def test_a_failure_shrinks_to_one_step_in_two_dimensions_and_is_stored_whole():
    found = result("examples/wrong_clip_sgd.py", "step/generated", shrinks=True)
    case, [candidate] = from_data(found.counterexample), resolve("examples/wrong_clip_sgd.py")
    assert (case.steps, case.start.shape) == (1, (1, 2))
    assert to_data(case) == found.counterexample
    with pytest.raises(MismatchError):
        replay(candidate.record(case), candidate.expected(), replace(case), audit=False)


def test_a_stored_case_builds_only_tailproofs_own_records():
    with pytest.raises(ValueError, match="cannot hold"):
        from_data({"type": "subprocess:Popen", "args": "true"})


def sgd_with(gradient):
    @implements("sgd")
    def run(oracle, x, *, step):
        for t in written.steps():
            x = oracle.project(x - step(t) * gradient(oracle, x))
            yield x

    return run


@pytest.mark.parametrize(
    ("gradient", "complaint"),
    [
        (lambda oracle, x: oracle.gradient(x + 0.5), "wrong point"),
        (lambda oracle, x: oracle.gradient(x, oracle.draw(3)), "batch of 3, not 1"),
        (lambda oracle, x: (oracle.gradient(x + 1), oracle.gradient(x))[1], "2 draws in one step, not 1"),
        (lambda oracle, x: (oracle.draw(5), oracle.gradient(x))[1], "never uses"),
        (lambda oracle, x: 0 * x, "Does not call gradient"),
    ],
)
def test_the_audit_says_how_the_oracle_was_misused(gradient, complaint):
    found = result(sgd_with(gradient), "audit")
    assert (found.verdict, complaint in found.summary) == (Verdict.FAIL, True), found.summary


def test_nan_is_a_failure_in_the_steps_and_in_the_statistics():
    broken = sgd_with(lambda oracle, x: oracle.gradient(x) * np.nan)
    assert "not finite" in result(broken, "step/generated").summary
    assert "inf or nan" in result(broken, "rate/theorem-4.2-fixed/wall").summary


def test_generated_cases_do_not_depend_on_what_source_is_loaded(tmp_path, monkeypatch):
    from tailproof.cases.search import examples

    before = examples(st.integers(), count=30, seed=0)
    (tmp_path / "unrelated.py").write_text(f"NUMBERS = {tuple(range(12345, 12545))}")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("unrelated")
    assert examples(st.integers(), count=30, seed=0) == before != examples(st.integers(), count=30, seed=1)

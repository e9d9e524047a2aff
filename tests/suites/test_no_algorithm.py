"""What a method that names no algorithm gets: the edge cases that need no reference, and its price of confidence."""

import itertools
import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import tailproof
from made_results import report_of
from support import result, results, targets
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Context
from tailproof.errors import CandidateError
from tailproof.profiles import PROFILES
from tailproof.runner.judging import judge
from tailproof.runner.plan import plan
from tailproof.targets import catalog
from tailproof_reference.algorithms import adamw

PRICE, SPIKE = "tail/confidence/measured", "edge/after-spike"
EDGES = {"edge/zero", "edge/large", "edge/tiny", "edge/huge", SPIKE}
CLAIMS = {claim.name: claim for claim in catalog.claims(()) if claim.algorithm is None}


def method(direction, *, decay=0.0, dtype=np.float64, batched=True):
    """`direction(g, state)` is what a step multiplies by the step size. It may keep anything in the dict `state`."""

    def steps(oracle, x, *, step):
        state = {}
        for t in itertools.count(1):
            yield (x := (x - step(t) * (direction(oracle.gradient(x), state) + decay * x)).astype(dtype))

    return tailproof.new_method(batched=batched)(steps)


def summed(state, key, value, memory=1.0):
    state[key] = memory * state.get(key, 0) + value
    return state[key]


def adagrad(g, state, power=0.5):
    return g / (summed(state, "squares", g * g) ** power + 1e-10)


def signum(g, state, memory):
    return np.sign(summed(state, "mean", g, memory))


def guarded(g, state):
    """A guard against spikes that is never reset."""
    return np.sign(g) * (summed(state, "spikes", np.abs(g) > 1e5) == 0)


def as_new_method(name, **fixed):
    algorithm = catalog.algorithm(name)
    function = (lambda oracle, x, **given: adamw(oracle, x, **given | fixed)) if fixed else algorithm.reference
    return Candidate(function, tuple(algorithm.arguments), known_arguments=algorithm.arguments)


def verdict_on(candidate, check):
    return judge(candidate, CLAIMS[check], PROFILES["quick"], 0)


def test_a_new_method_is_checked_and_a_named_algorithm_keeps_its_own_checks():
    found = {each.check: each.verdict for each in results("examples/new_method.py", ["edge", "tail"])}
    assert found == dict.fromkeys({*EDGES, PRICE}, "pass")
    named = Candidate.reference(catalog.algorithm("sgd"))
    assert not any(CLAIMS[check].applies_to(named) for check in found)


def test_list_shows_these_checks_once_and_under_no_algorithm(run, tmp_path):
    out = run("list", "--json", tmp_path / "list.json")[1]
    assert (out.count(PRICE), PRICE in out.partition("no algorithm")[2]) == (1, True)
    assert {each["check"] for each in json.loads((tmp_path / "list.json").read_text())["no_algorithm"]} >= EDGES


@pytest.mark.parametrize("name", catalog.algorithms())
def test_no_reference_fails_an_edge_case_as_a_new_method(name):
    verdicts = {check: verdict_on(as_new_method(name), check).verdict for check in EDGES}
    assert verdicts.pop(SPIKE) in ("pass", "warn")
    assert set(verdicts.values()) == {"pass"}


@pytest.mark.parametrize(
    ("implementation", "verdict", "words"),
    [
        (method(lambda g, _: g), "pass", "300 steps after"),
        (method(partial(signum, memory=0.99)), "pass", "3,000 steps after"),
        (method(partial(signum, memory=1)), "warn", "still outweighs"),
        (method(adagrad), "warn", "e-10 times as far"),
        (method(partial(adagrad, power=1)), "warn", "round away"),
        (method(adagrad, dtype=np.float32), "warn", "round away"),
        (method(lambda g, _: g, dtype=np.float32), "warn", "round away"),
        (method(guarded), "fail", "Frozen by a spike"),
        (method(guarded, decay=0.01), "fail", "Frozen by a spike"),
        (method(lambda g, state: adagrad(g.astype(np.float16), state)), "fail", "inf or nan in step 12"),
        (method(lambda g, _: 0 * g), "skip", "even without a spike"),
    ],
)
def test_a_long_memory_is_at_most_a_warning_and_frozen_code_fails(implementation, verdict, words):
    found = result(implementation, SPIKE)
    assert (found.verdict, words in found.summary) == (verdict, True), found.summary


def test_nan_fails_on_ordinary_input_and_warns_on_extreme_input():
    found = results(method(lambda g, _: g / np.sqrt(np.sum(g * g))), ["edge/zero", "edge/tiny", "edge/large"])
    assert {each.check: each.verdict for each in found} == {
        "edge/zero": "fail",
        "edge/tiny": "warn",
        "edge/large": "pass",
    }


def test_a_compositional_method_meets_the_extremes_in_its_jacobian():
    @tailproof.new_method()
    def normalized(oracle, x, *, step, batch):
        for t in itertools.count(1):
            y, jacobian = oracle.inner(x, oracle.draw(batch[0])), oracle.jacobian(x, oracle.draw(batch[1]))
            g = oracle.outer_gradient(y, oracle.draw(batch[2])) @ jacobian
            yield (x := x - step(t) * g / np.linalg.norm(g))

    assert [result(normalized, check).verdict for check in ("edge/zero", SPIKE)] == ["fail", "pass"]


@pytest.mark.parametrize("check", sorted({*EDGES, PRICE}))
def test_an_error_on_ordinary_input_is_not_blamed_on_the_edge(check):
    with pytest.raises(CandidateError, match="ZeroDivisionError in step 1"):
        CLAIMS[check].check.run(Candidate(method(lambda *_: 1 / 0), ("step",)), Context(PROFILES["quick"], 0))


def test_an_error_on_extreme_input_alone_is_a_warning():
    refuses = method(lambda g, _: g if np.abs(g).max() < 1e6 else 1 / 0)
    assert [result(refuses, check).verdict for check in ("edge/huge", "edge/large")] == ["warn", "error"]


@pytest.mark.parametrize(("name", "power"), [("sgd", 2 / 3), ("amsgrad", 2 / 3), ("nasa", 2 / 3), ("nscg-s", 0)])
def test_a_reference_as_a_new_method_shows_its_known_law(name, power):
    found = verdict_on(as_new_method(name), PRICE)
    assert (found.verdict, found.estimate) == ("pass", pytest.approx(power, abs=0.1))
    assert (found.data["law"].startswith("log"), found.confidence, found.smallest_delta) == (not power, 0.99, 1e-4)


@pytest.mark.parametrize(
    ("candidate", "words"),
    [
        (as_new_method("adamw", betas=(0.9, 0.999)), "a logarithm may follow"),
        (Candidate(method(lambda g, _: np.sign(g) + 1e-6 * g), ("step",)), "grows like a power of its size"),
    ],
)
def test_a_law_that_sets_in_beyond_the_range_leaves_it_undecided(candidate, words):
    found = verdict_on(candidate, PRICE)
    assert (found.verdict, words in found.summary, "would decide" in found.summary) == ("inconclusive", True, True)


@pytest.mark.parametrize(
    ("implementation", "verdict", "words"),
    [
        (method(lambda g, _: -g), "fail", "Does not descend"),
        (method(lambda g, _: 0 * g, decay=0.1), "inconclusive", "does not move"),
        (method(lambda g, _: np.sqrt(g)), "fail", "Turns inf or nan in step 1"),
        (method(lambda g, state: g * (summed(state, "uphill", g < 0) == 0)), "inconclusive", "had not reached"),
        (method(lambda g, state: np.sign(g) * (summed(state, "t", 1) > 20)), "pass", "like log(1/delta)"),
        (method(lambda g, _: g * np.random.default_rng().random(g.shape)), "inconclusive", "different scores"),
    ],
)
def test_what_the_price_says_of_unusual_methods(implementation, verdict, words):
    found = result(implementation, PRICE)
    assert (found.verdict, words in found.summary) == (verdict, True), found.summary


def test_a_method_that_needs_the_loss_is_not_failed():
    @tailproof.new_method()
    def polyak(oracle, x, *, step):
        while True:
            g = oracle.gradient(x, sample := oracle.draw(1))
            yield (x := x - oracle.value(x, sample) * g / (g @ g + 1e-12))

    assert [result(polyak, check).verdict for check in (PRICE, SPIKE)] == ["inconclusive", "skip"]


def test_one_run_at_a_time_gets_a_shorter_range_at_a_cost_that_quick_allows():
    [found] = results(method(lambda g, _: np.sign(g), batched=False), ["tail"])
    assert (found.smallest_delta, found.data["law"]) == (1e-3, "log(1/δ)")


def test_the_report_shows_a_measured_law_beside_a_known_one(tmp_path):
    known, measured = result("reference.nsgd", "tail/confidence/pareto"), result("examples/new_method.py", PRICE)
    cut = {key: measured.data[key][:5] for key in ("deltas", "quantiles")}
    short = replace(measured, candidate="short", verdict=tailproof.Verdict.INCONCLUSIVE, data={**measured.data, **cut})
    report_of(0, "quick", {}, (known, measured, short)).write(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(words in page for words in ("measured only", "steps at δ=1e-4", "not reached", "The problem of nsgd"))
    assert re.search(r"signum: \d+<", (tmp_path / "confidence.svg").read_text("utf-8"))


@pytest.mark.extras
def test_a_library_that_cannot_stack_its_runs_is_told_the_cost():
    [planned] = plan(targets("torch.optim:Muon"), PROFILES["quick"], ["tail"], 0)
    assert f"--only {PRICE}" in planned.skipped.summary


@pytest.mark.extras
def test_lion_passes_the_edges_and_its_late_logarithm_is_not_called_a_power_law():
    [target] = targets("optax:lion")
    found = {each.check: each.verdict for each in results(replace(target, stacking_obstacle=""), ["edge", "tail"])}
    assert found == dict.fromkeys(EDGES, "pass") | {PRICE: "inconclusive"}


@pytest.mark.extras
def test_an_optimizer_must_start_from_parameters_of_0():
    pytest.importorskip("torch")
    twin, faulty = (
        result(f"calibration.reported.blind.in_torch:{name}", "edge/zero", explains=False)
        for name in ("Nero", "DividesByZeroNorm")
    )
    assert (twin.verdict, faulty.verdict) == ("pass", "fail")
    assert faulty.summary == "Turns inf or nan in step 1, on parameters that start at 0."

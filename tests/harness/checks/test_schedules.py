"""A learning-rate scheduler as a target, on its own and beside its optimizer."""

import json

import pytest

import tailproof
from support import result, results
from tailproof import UsageError, Verdict
from tailproof.checks.scripted.reproductions import outcome
from tailproof.targets.finding import resolve

pytestmark = pytest.mark.extras
MINE, TORCH = "tests/loop_optimizers.py", "torch.optim.lr_scheduler"
SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (f"{MINE}:Cosine(period=20)", "pass pass pass pass"),
        pytest.param(f"{MINE}:Cosine", "pass pass pass pass", marks=SLOW),
        (f"{MINE}:RecursiveCosine(period=20)", "pass fail pass pass"),
        (f"{MINE}:OneRateForAll(period=20)", "pass pass fail pass"),
        (f"{MINE}:RelativeToLargest(period=20)", "pass pass warn pass"),
        (f"{MINE}:LayerWise(period=20)", "pass pass pass pass"),
        (f"{MINE}:CannotLoad(period=20)", "fail pass pass pass"),
        (f"{MINE}:Unbounded(period=20)", "pass pass pass fail"),
        (f"{MINE}:ReportsInitialRates(period=20)", "pass pass pass fail"),
        (f"{MINE}:GrowingDecay", "pass skip pass pass"),
        (f"{MINE}:AppliesTooEarly", "fail skip pass pass"),
        (f"{MINE}:KeepsNewSettings", "pass skip pass pass"),
        (f"{MINE}:warm_up_then_cosine", "pass skip pass pass"),
        (f"{MINE}:with_recursive_cosine", "pass fail pass pass"),
        (f"{MINE}:with_stale_decay", "fail skip pass pass"),
        (f"{MINE}:with_exponential", "pass pass pass pass"),
        (f"{TORCH}:CosineAnnealingLR", "pass pass pass pass"),
        (f"{TORCH}:LambdaLR", "pass pass pass pass"),
        (f"{TORCH}:OneCycleLR(max_lr=[0.1, 0.2, 0.3], total_steps=12)", "pass pass pass pass"),
        (f"{TORCH}:OneCycleLR(max_lr=0.1, total_steps=12, anneal_strategy='linear')", "pass pass pass pass"),
        (f"{TORCH}:ReduceLROnPlateau(patience=2)", "pass skip pass pass"),
        (f"{TORCH}:StepLR", "pass fail pass pass"),  # made anew at a boundary, it lowers the rate a second time
        (f"{TORCH}:SequentialLR", "skip skip skip skip"),
        (f"{TORCH}:ExponentialLR(gamma=1.0)", "inconclusive inconclusive inconclusive inconclusive"),
    ],
)
def test_the_verdicts_on_resuming_restarting_groups_and_rates(target, expected):
    assert " ".join(r.verdict for r in results(target, ["law/schedule"], explains=False)) == expected


@pytest.mark.parametrize(
    ("faulty", "mended", "law", "ending"),
    [
        ("AppliesTooEarly", "GrowingDecay", "resume", "AssertionError"),
        ("RecursiveCosine", "Cosine", "restart", "AssertionError"),
        ("OneRateForAll", "Cosine", "groups", "AssertionError"),
        ("CannotLoad", "Cosine", "resume", "KeyError"),
        ("ReportsInitialRates", "Cosine", "rates", "AssertionError"),
        pytest.param("Unbounded", "Linear", "rates", "AssertionError", marks=SLOW),
    ],
)
def test_a_failure_has_a_program_that_shows_it_and_passes_once_it_is_mended(faulty, mended, law, ending):
    found = result(f"{MINE}:{faulty}", f"law/schedule/{law}")
    assert (found.verdict, outcome(found.reproduction)) == (Verdict.FAIL, ending)
    assert "tailproof" not in found.reproduction
    assert outcome(found.reproduction.replace(faulty, mended)) == ""


def test_the_plain_command_runs_only_the_schedulers_laws_and_its_counterexample_replays(run, tmp_path):
    target, saved = f"{MINE}:RecursiveCosine(period=20)", tmp_path / "saved.json"
    status, shown, _ = run("check", target, "--jobs", 1, "--json", saved)
    checks = [each["check"] for each in json.loads(saved.read_text())["results"]]
    assert (status, checks) == (1, [f"law/schedule/{law}" for law in ("resume", "restart", "groups", "rates")])
    assert "last_epoch=0" in shown
    assert [r.verdict for r in tailproof.check(target, replay=saved, jobs=1).results] == [Verdict.FAIL]


def test_a_scheduler_is_no_algorithm():
    with pytest.raises(UsageError, match="is a learning-rate scheduler"):
        resolve(f"{TORCH}:StepLR", "sgd")

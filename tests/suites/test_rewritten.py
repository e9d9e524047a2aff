"""The correct rewrites of every algorithm, and the count of their false failures. `make calibrate` runs all seeds."""

import ast
from pathlib import Path

import pytest

from calibration.rewritten import generators, measuring
from support import result
from tailproof import Verdict, implements
from tailproof.execution.dispatch import dispatcher
from tailproof.extending.algorithms import faults
from tailproof.targets import catalog


def test_every_algorithm_has_a_rewrite_that_imports_nothing_of_tailproof():
    assert [name for name in catalog.algorithms() if not hasattr(generators, name.replace("-", "_"))] == []
    for name in "generators.py", "optimizers.py":
        nodes = ast.walk(ast.parse(Path(generators.__file__).with_name(name).read_bytes()))
        imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        assert [line for line in imports if "tailproof" in line or "calibration" in line] == []


def test_every_check_is_due_in_its_period_but_fixed_cases_run_once():
    def turns(check, period):
        return [turn for turn in range(9) if measuring.is_due(check, turn, period, offset=13)]

    assert turns("step/long", 1) == turns("law/reference", 3) == [*range(9)]
    assert turns("law/resume", 3) == [1, 4, 7]
    assert turns("edge/zero", 1) == turns("law/large-tensors", 3) == [0]


@pytest.mark.parametrize(
    "algorithm",
    [
        "asc-pg",  # it extrapolates two iterates, which cancels
        "smod",  # it asks for no loss where the gradient is 0
    ],
)
def test_a_rewrite_that_was_failed_passes(algorithm):
    rewrite = implements(algorithm)(getattr(generators, algorithm.replace("-", "_")))
    assert result(rewrite, "step/generated", explains=False).verdict is Verdict.PASS


@pytest.mark.extras
def test_the_algorithms_for_training_are_also_optimizers_and_a_failure_is_counted(monkeypatch, done_here, capsys):
    assert sum(len(measuring.rewrites_of(name)) for name in catalog.algorithms()) == 36 + 21
    claims = [claim for claim in measuring.exact_claims() if claim.name == "edge/large"]
    monkeypatch.setattr(measuring, "exact_claims", lambda: claims)
    (target, right), _ = measuring.rewrites_of("sgd")
    monkeypatch.setattr(measuring, "rewrites_of", lambda _: [(target, right.reference_with(faults.ASCENT))])
    with dispatcher(jobs=1) as work:
        [miss] = measuring.measure(work, ["sgd"], range(1))
    assert miss.startswith("fail in tailproof check calibration.rewritten.generators:sgd --as sgd --only edge/large")
    assert "checks that fail: 1 of 1" in capsys.readouterr().out

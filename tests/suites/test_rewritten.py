"""The correct rewrites of every algorithm, and the count of their false failures. `make calibrate` runs all seeds."""

import ast
from pathlib import Path

import pytest

from calibration.rewritten import generators, measuring
from support import result
from tailproof import Verdict, implements
from tailproof.execution.dispatch import dispatcher
from tailproof.extending.algorithms import faults
from tailproof.records.results import EXACT_KINDS
from tailproof.targets import catalog


def test_every_algorithm_has_a_rewrite_that_imports_nothing_of_tailproof():
    assert [name for name in catalog.algorithms() if not hasattr(generators, name.replace("-", "_"))] == []
    for name in "generators.py", "optimizers.py":
        nodes = ast.walk(ast.parse(Path(generators.__file__).with_name(name).read_bytes()))
        imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        assert [line for line in imports if "tailproof" in line or "calibration" in line] == []


def test_every_exact_check_of_an_algorithm_is_run():
    claims = [claim for claim in catalog.claims((1.5,)) if claim.algorithm and claim.check.kind in EXACT_KINDS]
    assert [c.name for c in claims if not any(catalog.matches(c.name, each) for each in measuring.PERIODS)] == []


def test_a_check_is_due_once_in_its_period_and_is_new_the_first_time():
    periods = {"always": 1, "seldom": 10, "once": 0, "never": None}
    turns = [measuring.due(periods, turn, offset=13) for turn in range(30)]
    found = {name: {turn: due[name] for turn, due in enumerate(turns) if name in due} for name in periods}
    assert found.pop("always") == {turn: turn > 0 for turn in range(30)}
    assert found == {"seldom": {3: False, 13: True, 23: True}, "once": {0: False}, "never": {}}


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
    monkeypatch.setattr(measuring, "PERIODS", {"edge/large": (1, None)})
    (target, right), _ = measuring.rewrites_of("sgd")
    monkeypatch.setattr(measuring, "rewrites_of", lambda _: [(target, right.reference_with(faults.ASCENT))])
    with dispatcher(jobs=1) as work:
        [miss] = measuring.measure(work, ["sgd"], range(1))
    assert miss.startswith("fail in tailproof check calibration.rewritten.generators:sgd --as sgd --only edge/large")
    assert "checks that fail: 1 of 1" in capsys.readouterr().out

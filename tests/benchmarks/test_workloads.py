"""The workloads under pytest-benchmark. In `make test` each runs once, and no time is asserted."""

import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import commits, peers, w1
from benchmarks.workloads import TIMED, WORKLOADS


def case(name):
    return pytest.param(name, marks=[pytest.mark.extras] * bool(WORKLOADS[name].library))


def files_run_by(work):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        work()
    finally:
        sys.setprofile(None)
    return {file.relative_to(Path.cwd()).as_posix() for file in files if file.is_relative_to(Path.cwd())}


@pytest.mark.parametrize("name", [case(name) for name in TIMED])
def test_a_workload_runs_only_code_whose_commits_are_recorded(benchmark, name):
    work = TIMED[name].prepare()
    answer = benchmark.pedantic(work, rounds=100, warmup_rounds=1)
    assert np.size(answer)
    assert np.isfinite(answer).all()
    product = {file for file in files_run_by(work) if file.startswith(("harness", "reference", "suites/tailproof"))}
    assert product
    assert [file for file in product if not file.startswith(commits.TIMED_CODE)] == []


def test_the_manual_says_what_each_benchmark_measures():
    page = Path("docs/history.md").read_text("utf-8")
    assert [name for name, each in WORKLOADS.items() if f"| `{name}` | {each.sentence} |" not in page] == []


def test_the_numpy_peer_solves_the_same_problem():
    ours, theirs = w1.through_tailproof("reference.clip-sgd", 3000, 100)(), peers.tuned_numpy(3000, 100)()
    assert w1.median_value(ours) == pytest.approx(w1.median_value(theirs), rel=0.05)

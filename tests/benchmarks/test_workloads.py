"""The workloads under pytest-benchmark, for `make bench-compare`. In `make test` each runs once, and is not timed."""

import numpy as np
import pytest

from benchmarks import peers, w1
from benchmarks.workloads import TIMED


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.extras] * bool(each.library)) for name, each in TIMED.items()]
)
@pytest.mark.benchmark(max_time=0.4, min_rounds=15)
def test_workload(benchmark, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    work, answer = TIMED[name].warmed()
    assert np.size(answer)
    assert np.isfinite(answer).all()
    benchmark(work)


def test_the_numpy_peer_solves_the_same_problem():
    ours, theirs = w1.through_tailproof("reference.clip-sgd", 3000, 100)(), peers.tuned_numpy(3000, 100)()
    assert w1.median_value(ours) == pytest.approx(w1.median_value(theirs), rel=0.05)

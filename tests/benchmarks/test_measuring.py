"""On made-up clocks and workloads. `make regressions-demo` shows the same on real ones."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks import core, installed, measuring, yardstick
from benchmarks.workloads import WORKLOADS, Workload


@pytest.mark.parametrize(("slowness", "disturbed"), [(1, 0), (1.3, 0), (1, 0.7), (1.3, 0.7)])
def test_a_cost_ignores_a_slow_clock_and_disturbed_calls(monkeypatch, slowness, disturbed):
    now, rng = [0.0], np.random.default_rng(0)

    def lasting(seconds, when_disturbed):
        return lambda: now.append(now.pop() + slowness * seconds * (when_disturbed if rng.random() < disturbed else 1))

    monkeypatch.setattr(yardstick, "yardstick", lasting(0.0005, 1.2))
    [timing] = yardstick.in_turns({"work": lasting(0.002, 1.9)}, lambda: now[0]).values()
    assert timing.cost == pytest.approx(4)
    assert timing.median == pytest.approx(0.002 * slowness * (1.9 if disturbed else 1))


@pytest.mark.extras
@pytest.mark.parametrize(("after", "is_flagged"), [((1.0, 1.7, 1.9), False), ((3.0, 3.06, 3.15), True)])
def test_asv_flags_a_time_that_grew_and_not_one_that_a_neighbour_disturbed(after, is_flagged):
    from asv._stats import is_different
    from asv_runner.statistics import compute_stats

    times = [measuring.for_asv(yardstick.Timing(*each, 1.0))["time"] for each in [(1.0, 1.02, 1.05), after]]
    (_, old), (median, new) = (compute_stats(**each) for each in times)
    assert (median, is_different(*(each["samples"] for each in times), old, new)) == (after[1], is_flagged)


def test_a_workload_that_fails_or_is_skipped_leaves_the_others_their_values(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None, raising=False)
    monkeypatch.setattr(installed, "includes", lambda commit: commit != "later")
    changed = {
        "sgd_slope": Workload("", lambda: lambda: 0.25),
        "short_simulation": Workload("", lambda: lambda: bytes(10**6)),
        "log_reading": Workload("", lambda: 1 / 0),
        "log_analysis": Workload("", lambda: 1 / 0, since="later"),
        "torch_step": Workload("", lambda: 1 / 0, "no_such_library"),
    }
    monkeypatch.setattr(measuring, "WORKLOADS", changed)
    results = measuring.measured(changed)
    assert core.accuracy_sgd_slope(results) == 0.25
    assert core.memory_short_simulation(results) == pytest.approx(10**6, rel=0.01)
    assert math.isnan(core.cost_log_analysis(results))
    assert math.isnan(core.time_torch_step(results))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        core.cost_log_reading(results)


def test_a_commit_includes_its_ancestors_and_no_later_one(tmp_path, monkeypatch):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    for subject in "first", "second", "third":
        subprocess.run([*git, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "-m", subject], check=True)
    monkeypatch.setenv("ASV_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("ASV_COMMIT", "HEAD~1")
    assert [installed.includes.__wrapped__(each) for each in ("HEAD~2", "HEAD~1", "HEAD")] == [True, True, False]


def test_compiled_kernels_are_kept_only_while_no_kernel_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"ASV_ENV_DIR": "environment"})
    monkeypatch.setattr(installed, "files", lambda package: tmp_path)
    (tmp_path / "kernels").mkdir()

    def cache_after(name, text):
        (tmp_path / name).write_text(text)
        installed.set_up()
        return os.environ["NUMBA_CACHE_DIR"]

    assert cache_after("kernels/jit.py", "1") == cache_after("oracle.py", "2") != cache_after("kernels/jit.py", "2")


def test_asv_installs_the_pinned_versions():
    wanted = json.loads(Path("asv.conf.json").read_text())["matrix"]["req"]
    assert {"==".join(pin) for pin in wanted.items()} <= {*Path("constraints.txt").read_text().split()}
    assert {each.library for each in WORKLOADS.values()} - {None} <= {*wanted}


def test_the_history_has_the_first_release_and_names_no_folder_or_host():
    texts = {path: path.read_text() for path in Path("history").rglob("*.json")}
    assert any(path.name.startswith("68741e6") for path in texts)
    assert [path for path, text in texts.items() if "/" in text] == []
    assert all(re.fullmatch(r"history|.*-\d+-cores", path.parent.name) for path in texts)

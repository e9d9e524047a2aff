import re
import sys

import pytest

from benchmarks import race


def checkout(folder, w1):
    (folder / ".venv/bin").mkdir(parents=True)
    (folder / ".venv/bin/python").symlink_to(sys.executable)
    (folder / "suites/benchmarks").mkdir(parents=True)
    (folder / "suites/benchmarks/__init__.py").touch()
    (folder / "suites/benchmarks/w1.py").write_text(w1)
    return folder


SPINNING = """
import time

def through_tailproof(target, runs, steps):
    def work():
        end = time.process_time() + runs * steps * 1e-3
        while time.process_time() < end:
            pass
    return work
"""


def test_another_checkout_is_charged_the_cpu_time_of_its_own_w1(tmp_path, capsys):
    race.against(checkout(tmp_path, SPINNING), runs=10, steps=3, rounds=1)
    theirs = float(re.search(r"([\d.]+) there", capsys.readouterr().out)[1])
    assert 1e6 <= theirs < 2e6


def test_a_checkout_whose_w1_does_not_run_is_named(tmp_path):
    with pytest.raises(SystemExit, match="W1 does not run in"):
        race.against(checkout(tmp_path, "raise ImportError"), runs=10, steps=3, rounds=1)


def test_each_part_of_a_step_is_timed(capsys):
    race.parts(runs=100, rounds=1)
    assert len(re.findall(r"part of a step, .*: [\d.]+ ns", capsys.readouterr().out)) == 5

"""The command line and the call, through real worker processes."""

import json
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import implementations as written
import tailproof
from tailproof import Report, UsageError, Verdict
from tailproof.targets import catalog

EXAMPLES = Path("examples").resolve()
HEADER = "import ctypes, itertools, os, sys, time\nimport numpy as np\nimport tailproof\n"


def sgd(name, first_line="pass", yielded="x", declaration='"sgd"', arguments="step"):
    return f"""
@tailproof.implements({declaration})
def {name}(oracle, x, *, {arguments}):
    {first_line}
    for t in itertools.count(1):
        x = oracle.project(x - step(t) * oracle.gradient(x))
        yield {yielded}
"""


def test_a_wrong_file_fails_with_a_command_that_repeats_it_and_a_case_that_replays(run, tmp_path):
    saved = tmp_path / "out.json"
    status, out, _ = run(
        "check", EXAMPLES / "wrong_clip_sgd.py", "--only", "step/generated", "--seed", 7, "--json", saved
    )
    assert status == 1
    assert "It clips each coordinate instead of the norm." in out
    again = shlex.split(out.split("again: tailproof ")[1].splitlines()[0])
    assert run(*again)[:2] == (1, out)

    mine = tmp_path / "my file.py"
    mine.write_text((EXAMPLES / "wrong_clip_sgd.py").read_text())
    assert tailproof.check(mine, replay=saved).results[0].details == Report.load(saved).results[0].details
    mine.write_text((EXAMPLES / "clip_sgd.py").read_text().replace("def plain", "def by_coordinate"))
    assert [result.verdict for result in tailproof.check(mine, replay=saved).results] == [Verdict.PASS]


@pytest.mark.fresh_workers
def test_json_is_strict_and_the_same_for_any_number_of_jobs(run, tmp_path):
    files = [tmp_path / f"{jobs}.json" for jobs in (1, 2)]
    for jobs, file in enumerate(files, start=1):
        only = "audit,edge/huge,rate/theorem-E.1/clipping-bias,tail"
        assert run("check", f"{EXAMPLES}/clip_sgd.py:batched", "--only", only, "--jobs", jobs, "--json", file)[0] == 0
    assert files[0].read_text() == files[1].read_text()
    data = json.loads(files[0].read_text(), parse_constant=pytest.fail)
    assert (data["format"], data["seed"], data["profile"], "numpy" in data["versions"]) == (1, 0, "quick", True)
    rate = next(result for result in data["results"] if result["kind"] == "rate")
    assert rate["candidate"].endswith("batched")
    assert rate["interval"][0] < rate["estimate"] < rate["interval"][1]
    assert (rate["confidence"], rate["target"], rate["two_sided"]) == (0.99, pytest.approx(-1 / 3), False)
    report = Report.load(files[0])
    assert (report.exit_status(), report.exit_status(strict=True)) == (0, 1)


def test_an_iterate_that_is_not_a_number_is_a_failure_and_no_breakdown(tmp_path):
    (tmp_path / "nan.py").write_text(HEADER + sgd("not_a_number", yielded="x * np.nan"))
    assert [r.verdict for r in tailproof.check(tmp_path / "nan.py", only="edge/zero").results] == [Verdict.FAIL]


@pytest.mark.fresh_workers
def test_each_breakdown_gets_its_own_verdict_and_spares_the_others(tmp_path):
    (tmp_path / "zoo.py").write_text(
        HEADER
        + sgd("hangs", "time.sleep(999)")
        + sgd("dies", "print('last words', flush=True); os._exit(3)")
        + sgd("crashes", "ctypes.string_at(0)")
        + sgd("exits", "sys.exit()")
        + sgd("raises", "raise KeyError('[bold]oops')")
        + sgd("wrong_shape", yielded="x[None]")
        + sgd("stops", "return")
        + sgd("never_yields", "while True: oracle.gradient(x)")
        + sgd("chatters", "print('x' * 10**6); sys.stdin.read()")
    )
    report = tailproof.check(tmp_path / "zoo.py", only="edge/zero,edge/large", timeout=5)
    first = {r.candidate.rpartition(":")[2]: r for r in report.results if r.check == "edge/zero"}
    assert first.pop("chatters").verdict is Verdict.PASS
    assert {r.verdict for r in first.values()} == {Verdict.ERROR}
    for name, words in {
        "hangs": "within 5 s",
        "dies": "status 3",
        "exits": "SystemExit",
        "raises": "KeyError",
        "wrong_shape": "shape (1, 2)",
        "stops": "stopped after 0 steps",
        "never_yields": "without yielding",
    }.items():
        assert words in first[name].summary
    assert first["dies"].details == ("last words",)
    assert [line.split(": ")[-1] for line in first["hangs"].details] == ["time.sleep(999)"]
    assert [line.split(": ")[-1] for line in first["crashes"].details if "zoo.py" in line] == ["ctypes.string_at(0)"]
    assert [line.split(",")[0] for line in first["raises"].details] == ["zoo.py", "Mend the code that raised it."]
    assert [r.verdict for r in report.results if "hangs" in r.candidate] == [Verdict.ERROR, Verdict.SKIP]
    assert "raise --timeout" in first["hangs"].summary
    assert "[bold]oops" in str(report)


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("", ["missing.py"], "there is no file missing.py"),
        (sgd("mine"), ["mine.py:other"], "has no 'other'. Declared there: mine"),
        ("", ["mine.py"], "declares nothing"),
        ("def plain(): pass", ["mine.py:plain"], "does not say what it is"),
        ("import no_such_package", ["mine.py"], "No module named 'no_such_package' (mine.py, line 4"),
        ("def (", ["mine.py"], "SyntaxError"),
        ("sys.exit(0)", ["mine.py"], "SystemExit"),
        ("", ["no_such_package:mine"], "cannot import no_such_package"),
        ("", ["reference.clip_sgd"], "Did you mean 'reference.clip-sgd'?"),
        (sgd("mine", arguments="lr"), ["mine.py"], "must take (oracle, x, *, step)"),
        (sgd("mine", declaration='"SGD"'), ["mine.py"], "unknown algorithm 'SGD'. Did you mean 'sgd'?"),
        (sgd("mine", declaration='"sgd", schedule="theorem-5.1"'), ["mine.py"], "unknown schedule of sgd"),
        (sgd("mine", declaration='"sgd", norm_eps=1'), ["mine.py"], "unknown convention of sgd"),
        (sgd("mine", declaration='"sgd", dtype="int8"'), ["mine.py"], "dtype must be"),
        ("@tailproof.implements\ndef mine(): pass", ["mine.py"], "needs the name of an algorithm"),
        ("", ["--p", "2.5"], "p must be in (1, 2], got 2.5"),
        ("", ["--p", "1"], "p must be in (1, 2], got 1"),
        ("", ["--p", "1.05"], "calibrated for p from 1.2"),
        ("", ["--p", "two"], "p must be numbers"),
        ("", ["--profile", "fast"], "unknown profile"),
        ("", ["--only", "rates"], "Did you mean 'rate'?"),
        ("", ["reference.adamw", "--only", "bound"], "no check among bound applies to reference.adamw"),
        (sgd("mine"), ["mine.py", "--declare", "dtype"], "KEY=VALUE"),
        (sgd("mine"), ["mine.py", "--declare", "offset=1"], "offset must be 'none' or 'late' or 'early'"),
        ("def mine(oracle, x, *, step): yield x", ["mine.py:mine", "--only", "audit"], "as in --as sgdm"),
        ("", ["exec:./absent", "--as", "sgd"], "there is no program './absent'"),
        ("", ["--as", "sgd"], "need a target"),
        ("", ["--resume"], "needs --out"),
        ("", ["reference.sgd", "--out", "mine.py"], "cannot make the folder"),
        ("", ["--jobs", "0"], "jobs must be at least 1"),
        ("", ["--json", "nowhere/out.json"], "there is no folder nowhere"),
        ("", ["--replay", "mine.py"], "not a result file"),
    ],
)
@pytest.mark.usefixtures("prepared_here")
def test_a_wrong_call_gets_one_line_and_status_2(run, tmp_path, monkeypatch, source, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(HEADER + source)
    status, out, err = run("check", *arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_what_is_too_costly_one_run_at_a_time_is_skipped_with_its_cost_and_its_command(run):
    status, out, err = run("check", f"{EXAMPLES}/clip_sgd.py:plain", "--only", "bound")
    assert (status, "no check ran" in err) == (2, True)
    assert "costs 4,194,304 steps" in out
    assert "plain --only bound/theorem-E.1-fixed/p=1.5 --seed 0" in out


def test_the_call_takes_a_function_that_no_module_holds_at_any_order():
    report = tailproof.check(written.clip_sgd(), written.clip_sgd(factor=2), only=["level/theorem-5.1"], p=1.35)
    assert [result.verdict for result in report.results] == [Verdict.PASS, Verdict.FAIL]
    assert report.results[0].again == "tailproof.check(..., only='level/theorem-5.1/p=1.35', seed=0, p=[1.35])"
    named = tailproof.check(written.in_place, only="edge/zero", p=1.35, jobs=1).results[0].again
    assert named == "tailproof check implementations:in_place --only edge/zero --seed 0 --p 1.35"
    assert not report.ok
    with pytest.raises(UsageError, match="does not say what it is"):
        tailproof.check(print)


def test_a_worker_starts_no_workers(tmp_path):
    (tmp_path / "eager.py").write_text(HEADER + sgd("mine") + "tailproof.check(mine, only='edge/zero', jobs=1)")
    done = subprocess.run([sys.executable, "-c", "import eager"], cwd=tmp_path, capture_output=True, text=True)
    assert "UsageError: a module that is checked starts a run" in done.stderr


def test_a_declared_function_stays_callable():
    assert tailproof.implements("sgd")(lambda a, b=2: a * b)(3) == 6


def test_list_names_every_algorithm_schedule_and_check(run, tmp_path):
    status, out, _ = run("list", "--json", tmp_path / "list.json")
    assert status == 0
    assert all(word in out for word in ("reference.nscg-s", "theorem-5.1-fixed", "norm_eps", "rate/theorem-3/p=1.2"))
    assert len(json.loads((tmp_path / "list.json").read_text())["algorithms"]) == len(catalog.algorithms())
    out = run("list", "sgdm", "compositional")[1]
    assert [line.split("  ")[0] for line in out.splitlines() if line[:1].strip()] == ["sgdm", "reproduce compositional"]
    assert "x[t+1] = project(x[t] - step(t) * m[t])" in out
    assert "Did you mean 'sgdm'?" in run("list", "SGDM")[2]


def test_version(run):
    assert run("--version") == (0, f"tailproof {version('tailproof')}\n", "")


def test_help_and_import_load_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tailproof", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "check" in done.stdout
    assert not any(library in done.stderr for library in ("numba", "statsmodels", "hypothesis"))

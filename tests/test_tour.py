"""A short tour of every command, every kind of check and every dependency.

`make test-versions` takes it in a new environment, with the lowest or the newest versions that pyproject.toml allows.
"""

import json
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import typer

from tailproof import cli
from tailproof.records.results import KINDS

pytestmark = pytest.mark.install
ROOT = Path().resolve()


def needs(library, *values):
    return pytest.param(*values, marks=pytest.mark.skipif(not find_spec(library), reason=f"needs {library}"))


@pytest.fixture
def tailproof(run, tmp_path, monkeypatch):
    """Runs a command beside the examples, and returns its results once their page has been rebuilt from them."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))

    def tailproof(line, status=0):
        shutil.rmtree("out", ignore_errors=True)
        ended, out, err = run(*shlex.split(line), "--out", "out")
        assert ended == status, out + err
        page = Path("out/report.html").read_text("utf-8")
        assert run("report", "out/results.json", "--out", "out")[0] == status
        assert Path("out/report.html").read_text("utf-8") == page
        return json.loads(Path("out/results.json").read_bytes())

    return tailproof


def verdicts(report):
    return {result["verdict"] for result in report["results"]} - {"skip"}


@pytest.mark.parametrize("name", typer.main.get_command(cli.app).commands)
def test_help_names_every_option(run, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    status, out, _ = run(name, "--help")
    flags = [flag for each in typer.main.get_command(cli.app).commands[name].params for flag in each.opts]
    assert (status, [flag for flag in flags if "--" in flag and flag not in out]) == (0, [])


def test_list(run):
    status, out, _ = run("list", "clip-sgd")
    assert (status, "theorem-5.1" in out) == (0, True)


def test_every_kind_of_check_passes_on_correct_code(tailproof):
    report = tailproof("check clip_sgd.py:batched --jobs 1 --junit junit.xml")
    assert {result["kind"] for result in report["results"] if result["verdict"] == "pass"} == {*KINDS} - {"diff"}
    assert "data:image/svg+xml" in Path("out/report.html").read_text("utf-8")


def test_wrong_code_is_diagnosed_and_its_counterexample_replays(tailproof):
    [result] = tailproof("check wrong_clip_sgd.py:by_coordinate --only step/generated --jobs 1", status=1)["results"]
    assert "clips each coordinate" in result["summary"]
    shutil.copy("out/results.json", "found.json")
    assert verdicts(tailproof("check wrong_clip_sgd.py --replay found.json --jobs 1", status=1)) == {"fail"}


def test_a_false_theorem_is_refuted(tailproof):
    assert verdicts(tailproof("check --suite bound.py --only rate/hunt/improved --jobs 1", status=1)) == {"fail"}


def test_compare(tailproof):
    line = "compare reference.sgd reference.clip-sgd --problem huber --noise pareto:1.5 --only edge/zero --jobs 1"
    assert "reference.clip-sgd" in {contest["winner"] for contest in tailproof(line)["comparison"]["contests"]}


def test_reproduce(tailproof):
    line = "reproduce weakly-convex-1 --set runs=1000 --set steps=20 --set subsample=100 --set p=1.5 --jobs 1"
    assert tailproof(line)["statements"]


def test_tail_reads_a_table_that_is_not_utf_8(tailproof):
    norms = 1 + np.random.default_rng(0).pareto(1.5, 5000)
    rows = (f"{step};{norm:.5f};répétée à Genève".replace(".", ",") for step, norm in enumerate(norms))
    Path("log.csv").write_text("\n".join(["step;grad_norm;époque", *rows]), "cp1252")
    low, high = tailproof("tail log.csv")["interval"]
    assert low < 1.5 < high


def test_fit(tailproof):
    rng = np.random.default_rng(0)
    rows = (f"{run},{step},{rng.lognormal(0, 0.05) / step**0.5}" for run in range(20) for step in range(50, 2000, 50))
    Path("runs.csv").write_text("\n".join(["run,step,error", *rows]))
    assert tailproof("fit runs.csv --exponent -0.5")["verdict"] == "pass"


@pytest.mark.fresh_workers
def test_the_checks_as_tests(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert pytest.main([str(ROOT / "examples/test_conformance.py"), "-k", "generated or huge"]) == 0


@pytest.mark.parametrize(
    "line",
    [
        needs("torch", "check torch.optim:AdamW --as adamw --only step/generated,law/resume,law/groups"),
        needs("torch", "diff torch.optim:RMSprop 'torch.optim:RMSprop(foreach=True)' --only diff/short"),
        needs("torch", "survey torch.optim:Adagrad --only step/match,edge/zero"),
        needs("optax", "check optax:adamw --as adamw --only step/generated,law/resume"),
        needs("optax", "survey optax:lion --only edge/zero"),
        needs("optax", "diff reference.sgd optax.sgd --only diff/long"),
        needs("keras", "check keras.sgd --only step/generated,law/resume"),
    ],
)
def test_a_library(tailproof, line):
    assert verdicts(tailproof(f"{line} --jobs 1")) == {"pass"}


@pytest.mark.parametrize("methods", [needs("torch", "torch.sgd torch.adamw")])
def test_a_race_on_a_model(tailproof, methods):
    report = tailproof(f"compare {methods} --model co2.py:fit --steps 3 --runs 3 --trials 8 --only edge/zero --jobs 1")
    assert [entry["error"] for entry in report["model_comparison"]["entries"]] == ["", ""]

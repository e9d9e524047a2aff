"""What each release saved: tests/format_1 is of 0.1, and tests/releases has the later ones.

Every later version opens these files whole and replays them, so they are never written again.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import tailproof
from releases.save import COMMANDS
from tailproof.cases.storage import from_data, to_data
from tailproof.core.candidates import Candidate
from tailproof.targets import catalog

FIRST, LATER = Path("tests/format_1").resolve(), Path("tests/releases").resolve()
RELEASES = sorted(LATER.glob("[0-9]*"))
FILES = [path for folder in (FIRST, *RELEASES) for path in sorted(folder.glob("*.json")) if path.stem != "cases"]
KINDS = {"reproduce": tailproof.Reproduction, "tail": tailproof.Analysis, "fit": tailproof.Analysis}
FAILED = {"check", "exact", "statistical", "theorem", "laws", "diff", "survey"}
SLOW, TORCH = [pytest.mark.slow], [pytest.mark.slow, pytest.mark.extras]


def read(path):
    return json.loads(path.read_bytes())


def within(old, new):
    """A later version may add keys."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items() if key != "format")
    return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new


def samples(**marks):
    """Each release adds as many again, so those of all but the oldest are slow."""
    return [
        pytest.param(
            release / f"{name}.json",
            marks=[*marks[name], *SLOW * (release != RELEASES[0])],
            id=f"{release.name}-{name}",
        )
        for release in RELEASES
        for name in marks
    ]


@pytest.fixture
def again(run, tmp_path, monkeypatch):
    """Repeats the command that saved a file, with more options, and gives its status and its results."""
    monkeypatch.chdir(shutil.copytree(LATER, tmp_path / "releases"))

    def again(name, *options):
        status, _, err = run(*shlex.split(COMMANDS[name]), "--jobs", "1", "--json", "again.json", *options)
        assert status in (0, 1), err
        return status, read(Path("again.json"))["results"]

    return again


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_release_has_a_sample_of_each_kind_which_names_no_folder(release):
    assert {path.name.removesuffix(".json") for path in release.iterdir()} == {*COMMANDS}
    texts = [path.read_text("utf-8") for path in release.rglob("*") if path.is_file()]
    assert re.findall(r"[\s\"']/\w+/\w+", "".join(texts)) == []


@pytest.mark.parametrize("old", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_opens_whole_and_its_page_is_rebuilt(run, tmp_path, old):
    status, out, _ = run("report", old, "--out", tmp_path)
    record = KINDS.get(old.stem, tailproof.Report).load(old)
    assert (status, out.split()) == (int(old.stem in FAILED), str(record).split())
    assert within(read(old), read(tmp_path / "results.json"))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert [each["check"] for each in read(old).get("results", ()) if each["check"] not in page] == []
    assert "data:image/svg+xml" in page or old.stem in ("exact", "laws", "diff", "survey")


def test_the_first_counterexamples_replay():
    old = FIRST / "check.json"
    stored = [r for r in tailproof.Report.load(old).results if r.counterexample and "by_coordinate" in r.candidate]
    again = tailproof.check("examples/wrong_clip_sgd.py", replay=old, jobs=1).results
    assert len(stored) >= 2
    assert [(r.check, r.verdict) for r in again] == [(r.check, "fail") for r in stored]
    assert all(within(old.counterexample, new.counterexample) for old, new in zip(stored, again, strict=True))


@pytest.mark.parametrize("old", samples(exact=(), theorem=SLOW, laws=TORCH, diff=TORCH))
def test_the_counterexamples_replay(again, old):
    stored = {(each["candidate"], each["check"]): each for each in read(old)["results"] if each["counterexample"]}
    status, results = again(old.stem, "--replay", old)
    replayed = {(each["candidate"], each["check"]): each for each in results}
    assert (status, replayed.keys()) == (1, stored.keys())
    for key, each in stored.items():
        assert replayed[key]["verdict"] == each["verdict"]
        assert old.stem == "theorem" or within(each["counterexample"], replayed[key]["counterexample"])


@pytest.mark.parametrize("old", samples(exact=SLOW, statistical=SLOW, laws=TORCH, survey=TORCH))
def test_as_a_baseline_a_file_accepts_its_findings(again, old):
    found = {(each["candidate"], each["check"]) for each in read(old)["results"] if each["verdict"] == "fail"}
    status, results = again(old.stem, "--baseline", old)
    accepted = {(each["candidate"], each["check"]) for each in results if each["data"].get("baseline") == "accepted"}
    assert (status, found - accepted, bool(found)) == (0, set(), True)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_saved_folder_is_a_baseline_and_a_run_into_it_keeps_its_files(again, release):
    def contents():
        return {path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".tailproof" not in path.parts}

    folder = Path(release.name, "folder")
    before = contents()
    status, results = again("folder", "--out", folder, "--baseline", release / "folder/results.json")
    assert (status, read(folder / "results.json")["results"]) == (0, results)
    assert before <= contents()


@pytest.mark.parametrize("stored", read(FIRST / "cases.json"), ids=lambda stored: stored["algorithm"])
def test_a_case_with_any_problem_noise_and_constants_gives_the_same_step(stored):
    algorithm = catalog.algorithm(stored["algorithm"])
    theorem = catalog.theorems(algorithm).get(stored["theorem"])
    case = from_data(stored["case"])
    assert within(stored["case"], to_data(case))
    assert Candidate.reference(algorithm).following(theorem).path(case)[0, 0] == pytest.approx(stored["first step"])


def test_a_later_format_is_refused_by_its_number(tmp_path):
    (tmp_path / "new.json").write_text('{"format": 99}')
    with pytest.raises(tailproof.UsageError, match="has format 99"):
        tailproof.Report.load(tmp_path / "new.json")

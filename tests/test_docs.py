"""The manual is short, its examples run, its tables are current, and its links lead somewhere."""

import csv
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import tailproof
from calibration import papers, tables
from calibration.survey import program_file
from tailproof.comparison import plan
from tailproof.comparison.race import Design
from tailproof.core.declaration import declaration_of
from tailproof.profiles import ORDERS
from tailproof.targets import catalog

ROOT = Path().resolve()
PAGES = {
    path: path.read_text("utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
NEEDS_EXTRAS = re.compile("torch|optax|keras|exec:|bert|co2")

# Added to a command, so that it takes seconds. The first that matches applies.
SMALLER = {
    "check mine.py": "--only step/generated",
    "check --suite": "",
    "check examples/new_method.py": "--only tail",
    "check --only": "reference.nsgd --only tail/confidence/pareto",
    "check optax:adagrad": "--only step/match",
    "check 'torch.optim:SGD": "--only law/buffers",
    "survey": "--only edge/zero --jobs 1",
    "diff": "--only diff/long",
    "check": "--only audit",
    "compare torch.sgd": "--steps 3 --runs 3 --trials 8 --jobs 1",
    "compare": "--problem huber --noise gaussian --only edge/zero --jobs 1",
    "reproduce weakly-convex-1": "--set runs=1000 --set steps=20 --set subsample=100 --set p=1.5",
    "reproduce compositional": "--set states=5 --set runs=3 --set budget=30000 --set asc_budget=400 --set steps=0.05",
}
# These need a cluster or a model, or are searches. Other tests set those up, and run the same calls.
ELSEWHERE = ("--scheduler", "weakly-convex-bert", "theorem.py", "/hunt")
# The files that the manual links to in place of showing them, and that no other test runs.
EXAMPLES = [
    (name, (ROOT / f"examples/{name}.py").read_text()) for name in ("lamb", "own_members", "record_noise", "simulate")
]


def blocks(language):
    return [
        (f"{path.stem}-{i}", code)
        for path, text in PAGES.items()
        for i, code in enumerate(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE), start=1)
    ]


def cases(named):
    return [
        pytest.param(code, id=name, marks=[pytest.mark.extras] * bool(NEEDS_EXTRAS.search(code)))
        for name, code in named
    ]


LINES = dict.fromkeys(
    shlex.join(shlex.split(line, comments=True)) for _, code in blocks("sh") for line in code.splitlines()
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("mine.py").write_text(dict(blocks("python"))["plugging-in-2"])
    rng = np.random.default_rng(0)
    np.save("noise.npy", rng.standard_t(1.7, 20_000))
    history = [{"step": step, "grad_norm": 1 + rng.pareto(2.5)} for step in range(2000)]
    Path("trainer_state.json").write_text(json.dumps({"log_history": history}))
    rows = (f"{run},{step},{rng.lognormal(0, 0.1) / step**0.5}" for run in range(20) for step in range(50, 2000, 50))
    Path("runs.csv").write_text("\n".join(["run,step,error", *rows]))


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("code", cases([*blocks("python"), *EXAMPLES]))
def test_python(code, request, monkeypatch):
    (file := Path(f"example_{request.node.callspec.id.replace('-', '_')}.py")).write_text(code)
    if "def test_" in code:
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        assert pytest.main([str(file)]) == 0
    elif any(map(declaration_of, runpy.run_path(str(file)).values())):
        assert tailproof.check(file, only="step/generated", jobs=1).exit_status(strict=True) == 0


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "line",
    cases((line, line) for line in LINES if line.startswith("tailproof") and not any(map(line.count, ELSEWHERE))),
)
def test_command(run, line, request, monkeypatch):
    if line.startswith("tailproof compare"):  # tests/harness/comparison has races in real workers and at full size
        request.getfixturevalue("done_here")
        monkeypatch.setitem(plan._DESIGNS, "quick", Design(budget=16, runs=200, tuning_runs=8))
    if "exec:" in line:
        subprocess.run(shlex.split(next(each for each in LINES if each.startswith("cc "))), check=True)
    command = line.removeprefix("tailproof ")
    smaller = next((more for start, more in SMALLER.items() if command.startswith(start)), "")
    status, out, err = run(*shlex.split(re.sub(r"--only \S+", "", command) + " " + smaller))
    has_unchecked = command.startswith("survey torch.optim")  # SparseAdam takes only sparse gradients
    assert (status, bool(out)) == (2 if has_unchecked else 0, True), err


@pytest.mark.usefixtures("folder")
def test_the_export_example_saves_a_plot_and_a_program():
    runpy.run_path("examples/export.py", run_name="__main__")
    assert (Path("too-good.pdf").read_bytes()[:4], "import numpy" in Path("too_good.py").read_text()) == (b"%PDF", True)


def test_the_manual_has_at_most_20000_words():
    words = {page.name: len(text.split()) for page, text in PAGES.items() if page.name != "CHANGELOG.md"}
    assert sum(words.values()) <= 20_000, words


@pytest.mark.parametrize("name", tables.FROM_THE_CODE)
def test_a_table_from_the_code_is_current(name):
    committed = (tables.FOLDER / f"{name}.csv").read_text("utf-8")
    assert committed.splitlines() == tables.as_csv(tables.FROM_THE_CODE[name]()).splitlines(), "run `make tables`"


def test_the_measured_tables_have_the_form_that_their_generator_writes():
    def committed(name):
        return [*csv.reader((tables.FOLDER / f"{name}.csv").read_text("utf-8").splitlines())]

    report = tailproof.check("reference.nsgd", only="tail/confidence/pareto", jobs=1)
    heading, row = tables.price_of_confidence(report)
    assert (heading, row[0] in [each[0] for each in committed("confidence")]) == (committed("confidence")[0][:5], True)

    heading, *rows = committed("exponents")
    assert [tuple(heading)] == [*papers.exponents([])]
    assert {(row[0], row[2]) for row in rows} <= {(claim.source, claim.name) for claim in catalog.claims(ORDERS)}


def test_the_source_names_only_pages_that_exist():
    folders = ("examples", "harness", "reference", "suites", "tests")
    texts = (path.read_text("utf-8") for each in folders for path in ROOT.glob(f"{each}/**/*.py"))
    named = {page for text in texts for page in re.findall(r"docs/[\w-]{2,}\.md", text)}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_verdict_in_the_readme_is_the_real_one(run):
    command, _, shown = dict(blocks("text"))["README-1"].partition("\n")
    status, out, _ = run(*shlex.split(command)[2:])
    assert (status, shown in out) == (1, True)


def test_each_fail_in_the_survey_has_its_cause_and_its_program():
    with open("docs/survey/survey.csv", encoding="utf-8") as file:
        fails = {(row["optimizer"], check) for row in csv.DictReader(file) for check in row["fails"].split()}
    rows = re.findall(r"^\| (`\S+:\w+`.*?) \| `(\S+)` \|", PAGES[ROOT / "docs/libraries.md"], re.MULTILINE)
    assert fails == {(name.strip("`"), check) for names, check in rows for name in names.split(", ")} != set()
    assert {*Path("docs/survey/programs").glob("*.py")} == {program_file(*each) for each in fails}


def test_make_targets_and_extras_exist():
    text, extras = "".join(PAGES.values()), tomllib.loads(Path("pyproject.toml").read_text())["project"]
    targets = re.findall(r"^([\w./-]+):", Path("Makefile").read_text(), re.MULTILINE)
    assert {*re.findall(r"(?:`|^)make ([\w./-]+)", text, re.MULTILINE)} <= {*targets}
    assert {*re.findall(r"pip install (?:-e )?'\S+\[(\w+)\]", text)} <= extras["optional-dependencies"].keys()


def test_the_checks_that_the_manual_names_exist():
    named = re.findall(r"`((?:step|edge|property|law|diff|rate|level|tail|bound)/[^`]+)`", "".join(PAGES.values()))
    assert len(named) > 20
    catalog.require_known([name.partition("LABEL")[0] for name in named], catalog.claims(ORDERS))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)):
        if file.startswith("https://"):  # the tests use no network
            continue
        target = (page.parent / file).resolve()
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]

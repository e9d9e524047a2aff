"""The tutorials' examples do what their pages show."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path().resolve()
pytestmark = [pytest.mark.extras, pytest.mark.slow]


def blocks(tutorial, language):
    page = (ROOT / f"docs/tutorial-{tutorial}.md").read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def arguments(line):
    return shlex.split(line.partition("tailproof ")[2])


def test_the_library_tutorial_finds_its_bug_and_its_fix_passes(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = Path(shutil.copy(ROOT / "examples/my_adamw.py", "."))
    failure = blocks("library", "text")[0].split("...\n")[1]
    again = arguments(re.search("again: .*", failure)[0])
    status, out, _ = run(*again)
    assert (status, failure in out) == (1, True)

    file.write_text(file.read_text().replace("t = self.steps", blocks("library", "py")[0].strip()))
    assert run(*again)[0] == 0


def test_the_model_tutorial_logs_light_noise(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(str(ROOT / "examples/co2_log.py"))
    command, answer, *_ = blocks("model", "text")[1].splitlines()
    status, out, _ = run(*arguments(command))
    assert (status, out.partition(".")[0]) == (0, answer.partition(".")[0])

"""Installed outside the checkout, with no extras. $PYTHON is the interpreter to install for, and $PINS go to pip."""

import json
import os
import shutil
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tailproof.records.results import STATISTICAL_KINDS
from tailproof.targets import catalog

pytestmark = pytest.mark.install
ROOT = Path().resolve()
PROJECT = tomllib.loads(Path("pyproject.toml").read_text())["project"]


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def pip(venv, *arguments):
    done = call(venv / "bin/python", "-m", "pip", *arguments)
    assert done.returncode == 0, done.stderr


def new_venv(folder):
    call(os.environ.get("PYTHON", sys.executable), "-m", "venv", folder, check=True)
    return folder


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """With the newest versions of the dependencies alone."""
    folder = new_venv(tmp_path_factory.mktemp("venv"))
    pip(folder, "install", "--no-compile", *PROJECT["dependencies"])
    return folder


def set_writable(writable, *folders):
    for path in (path for folder in folders for path in (folder, *folder.rglob("*")) if not path.is_symlink()):
        path.chmod(path.stat().st_mode & ~0o222 | stat.S_IWUSR * writable)


def as_a_user(home, *command):
    """Root writes anywhere, unless it gives up the right to."""
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    return call(*plain, *command, cwd=home, env={"PATH": os.environ["PATH"], "HOME": str(home)})


def test_the_wheel_brings_all_that_a_check_and_its_report_need(tmp_path):
    venv, home = new_venv(tmp_path / "venv"), shutil.copytree("examples", tmp_path / "home")
    pip(venv, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    pip(venv, "install", "--no-compile", *os.environ.get("PINS", "").split(), *tmp_path.glob("*.whl"))

    def tailproof(*arguments, status=0):
        done = as_a_user(home, venv / "bin/tailproof", *arguments)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
        return done.stdout

    assert tailproof("--version") == f"tailproof {PROJECT['version']}\n"
    tailproof("list", "--json", "list.json")
    assert len(json.loads((home / "list.json").read_text())["algorithms"]) == len(catalog.algorithms())
    tailproof("check", "reference.clip-sgd", "--out", "out", "--jobs", "1")
    results = json.loads((home / "out/results.json").read_text())["results"]
    assert {each["kind"] for each in results if each["verdict"] == "pass"} >= {"edge", "property", *STATISTICAL_KINDS}
    page = (home / "out/report.html").read_text("utf-8")
    assert ("Nothing failed" in page, "data:image/svg+xml" in page) == (True, True)
    assert "clips each coordinate" in tailproof("check", "wrong_clip_sgd.py", "--only", "step/generated", status=1)


def test_from_a_git_url(venv, tmp_path):
    pip(venv, "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    done = as_a_user(tmp_path, venv / "bin/tailproof", "check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(tmp_path.iterdir()) == []
    missing = as_a_user(tmp_path, venv / "bin/tailproof", "check", "optax.sgd")
    assert (missing.returncode, "the extra 'optax'" in missing.stderr) == (2, True)


def test_from_a_wheel_when_only_the_results_can_be_written(venv, tmp_path):
    home, out = tmp_path / "home", tmp_path / "out"
    home.mkdir()
    pip(venv, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    pip(venv, "install", "--force-reinstall", "--no-deps", *tmp_path.glob("*.whl"))
    for compiled in list(venv.rglob("*.nb[ic]")):
        compiled.unlink()
    set_writable(False, venv, home)
    try:
        assert as_a_user(home, "touch", venv / "probe").returncode != 0
        done = as_a_user(home, venv / "bin/tailproof", "check", "--out", out)
    finally:
        set_writable(True, venv, home)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Nothing failed" in (out / "report.html").read_text("utf-8")

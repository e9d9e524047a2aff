"""The commit that asv has installed. The workloads come from the working tree, and must run on earlier commits too."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from types import ModuleType

# Modules that the workloads import, each with the modules in which earlier commits had its names.
_EARLIER = {
    "checks.replay": ["replay"],
    "extending.algorithms": ["cases.case", "cases", "core.claims", "definitions.claims", "claims"],
    "extending.theorems": ["cases.case", "cases", "simulation.ensemble", "ensemble"],
    "profiles": ["basics.profiles"],
    "simulation.ensemble": ["ensemble"],
    "simulation.splitting": ["splitting"],
    "targets.catalog": ["catalog"],
    "targets.finding": ["targets"],
}
_LAST_MOVE = "6399dee"


@cache
def includes(commit: str) -> bool:
    """Whether the installed commit is this one or a later one. With `--python=same`, the working tree is installed."""
    if not (installed := os.environ.get("ASV_COMMIT")):
        return True
    question = ["git", "merge-base", "--is-ancestor", commit, installed]
    return subprocess.run(question, cwd=os.environ["ASV_CONF_DIR"], capture_output=True).returncode != 1


def set_up() -> None:
    """Call this before numba is imported."""
    if environment := os.environ.get("ASV_ENV_DIR"):
        os.environ["NUMBA_CACHE_DIR"] = str(Path(environment, "numba", _digest_of_kernels()))
    if not includes(_LAST_MOVE):
        sys.modules.update({f"tailproof.{name}": _merged([name, *earlier]) for name, earlier in _EARLIER.items()})


def _digest_of_kernels() -> str:
    """Only commits with the same kernels may share compiled code: numba overlooks a change to a helper's file."""
    sources = sorted(Path(str(files("tailproof_reference")), "kernels").glob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


def _merged(names: list[str]) -> ModuleType:
    merged = ModuleType(names[0])
    for name in reversed(names):
        with suppress(ModuleNotFoundError):
            vars(merged).update(vars(import_module(f"tailproof.{name}")))
    return merged

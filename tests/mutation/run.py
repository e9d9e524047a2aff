"""`make mutants`: mutmut over the reference's algorithms and schedules. Exits with 1 on a survivor that is not listed.

mutmut wants the package at the root of its project, so this works on a copy.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JUDGES = [
    "reference/test_single_level_algorithms.py",
    "reference/test_training_algorithms.py",
    "reference/test_baselines.py",
    "reference/test_model_based.py",
    "reference/test_nscg.py",
    "mutation/fast_checks.py",
]
CONFIGURATION = f"""
[tool.mutmut]
source_paths = ["tailproof_reference"]
only_mutate = ["*/algorithms/*", "*/schedules/*", "*/estimators.py"]
also_copy = ["tests"]
pytest_add_cli_args_test_selection = {[f"tests/{judge}" for judge in JUDGES]}

[tool.pytest.ini_options]
addopts = "--import-mode=importlib -p no:xdist -p no:benchmark"
pythonpath = ["tests"]
"""


def mutmut(folder, *arguments, **options):
    command = [Path(sys.executable).with_name("mutmut"), *arguments]
    return subprocess.run(command, cwd=folder, check=True, text=True, **options).stdout


def change(folder, mutant):
    """The function, and the line as the mutant has it."""
    diff = mutmut(folder, "show", mutant, stdout=subprocess.PIPE).splitlines()
    function = re.sub(r"^tailproof_reference\.|__mutmut_\d+$|(?<=\.)x[_ǁ]", "", mutant).replace("ǁ", ".")
    return f"{function}: {' '.join(line[1:].strip() for line in diff if re.match(r'[+][^+]', line))}"


def main():
    lines = Path(__file__).with_name("equivalent.txt").read_text().splitlines()
    listed = {line for line in lines if line and not line.startswith("#")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "reference/tailproof_reference", folder / "tailproof_reference")
        shutil.copytree(ROOT / "tests", folder / "tests")
        (folder / "pyproject.toml").write_text(CONFIGURATION)
        mutmut(folder, "run", stdout=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": "1"})
        report = mutmut(folder, "results", "--all", "true", stdout=subprocess.PIPE)
        outcomes = dict(line.strip().split(": ") for line in report.splitlines())
        alive = [change(folder, mutant) for mutant, outcome in outcomes.items() if outcome not in ("killed", "timeout")]
    unlisted = [mutant for mutant in alive if mutant not in listed]
    print(
        f"{len(outcomes)} mutants:",
        dict(Counter(outcomes.values())),
        f"{len(alive) - len(unlisted)} listed as equivalent",
    )
    print(*unlisted, *(f"listed, but no survivor: {line}" for line in sorted(listed - {*alive})), sep="\n")
    sys.exit(bool(unlisted))


if __name__ == "__main__":
    main()

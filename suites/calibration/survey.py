"""The last part of `make survey`: copy a survey into docs/survey, with a program for each `fail`, and print its counts.

Each program runs once more, in a process that cannot import tailproof. The status is 1 unless every one of them raises.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tailproof.execution.imports import PACKAGES
from tailproof.outputs import PAGE, RESULTS
from tailproof.records.results import Verdict
from tailproof.reports import Report, data_of
from tailproof.views import survey

FOLDER = Path("docs/survey")
_ALONE = f"import runpy, sys; sys.modules.update(dict.fromkeys({[*PACKAGES]})); runpy.run_path(sys.argv[1])"


def program_file(optimizer: str, check: str) -> Path:
    return FOLDER / "programs" / (re.sub(r"\W+", "_", f"{optimizer} {check}") + ".py")


def _shows_its_bug(program: Path) -> bool:
    ran = subprocess.run([sys.executable, "-c", _ALONE, program], capture_output=True, text=True)
    raised = re.findall(r"^[\w.]+Error\b.*", ran.stderr, re.MULTILINE)
    print(f"{program.name}: {raised[-1][:100] if raised else 'NO ERROR'}")
    return bool(raised) and not raised[-1].startswith(("ImportError", "ModuleNotFoundError", "SyntaxError"))


def _print_counts(rows: list[survey.Row]) -> None:
    ran = [row for row in rows if any(result.verdict is Verdict.PASS for result in row.laws)]
    print("library, version, rows, ran, match a reference, have a fail")
    for library, version in dict.fromkeys((row.library, row.version) for row in rows):
        own = [row for row in ran if row.library == library]
        matched = sum(bool(row.match.result and "algorithm" in row.match.result.data) for row in own)
        counts = sum(row.library == library for row in rows), len(own), matched, sum(bool(row.failing) for row in own)
        print(library, version, *counts, sep=", ")
    for column in "delay", "spike", "price":
        print(column, Counter(getattr(row, column).words for row in ran).most_common())
    for check in "step/float32", "step/bfloat16", "step/float16":
        print(check, Counter(str(row.results[check].verdict) for row in ran if check in row.results).most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the survey's --out")
    folder = parser.parse_args().folder
    report = data_of(Report.load(folder / RESULTS))
    failures = [result for result in report.results if result.verdict is Verdict.FAIL]
    programs = {program_file(each.candidate, each.check): each.reproduction or "" for each in failures}
    for name in PAGE, "survey.csv":
        shutil.copy(folder / name, FOLDER)
    for old in FOLDER.glob("programs/*.py"):
        old.unlink()
    for file, source in programs.items():
        file.parent.mkdir(exist_ok=True)
        file.write_text(source, "utf-8")
    _print_counts(survey.rows(report))
    with ThreadPoolExecutor(2) as pool:
        confirmed = sum(pool.map(_shows_its_bug, programs))
    print(f"{confirmed} of {len(programs)} failures are confirmed by their programs")
    raise SystemExit(confirmed < len(programs))


if __name__ == "__main__":
    main()

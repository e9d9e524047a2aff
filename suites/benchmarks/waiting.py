"""How long a user waits: the commands of several installed trees, timed in turns. Run it on idle cores.

python -m benchmarks.waiting OLD/.venv/bin/python .venv/bin/python
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    arguments: tuple[str, ...]
    compiles: bool = False
    """Whether numba starts with an empty cache."""


COMMANDS = {  # the first one leaves the kernels compiled for the others
    "first": Command(("check",), compiles=True),
    "warm": Command(("check",)),
    "adamw": Command(("check", "torch.optim:AdamW", "--as", "adamw")),
}


class Waited(NamedTuple):
    wall: float
    cpu: float


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(python: str, arguments: Sequence[str], cache: Path) -> Waited:
    """One command, run outside any tree and with numba's cache in this folder. A command that fails has no time."""
    cache.mkdir(exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    wall, cpu = time.perf_counter(), _cpu_of_children()
    done = subprocess.run(
        [os.path.abspath(python), "-m", "tailproof", *arguments],
        cwd=cache,
        env=environment | {"NUMBA_CACHE_DIR": str(cache)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{python} exited with {done.returncode}:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return Waited(time.perf_counter() - wall, _cpu_of_children() - cpu)


def race(pythons: Sequence[str], command: Command, rounds: int, caches: Path) -> list[Waited]:
    """Each tree's median. A tree keeps its compiled kernels in a folder of `caches`."""

    def turn(number: int, python: str) -> Waited:
        cache = caches / str(number)
        if command.compiles:
            shutil.rmtree(cache, ignore_errors=True)
        elif not cache.exists():
            timed(python, command.arguments, cache)
        return timed(python, command.arguments, cache)

    taken = [[turn(*each) for each in enumerate(pythons)] for _ in range(rounds)]
    return [Waited(*map(statistics.median, zip(*own, strict=True))) for own in zip(*taken, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pythons", nargs="+", metavar="PYTHON", help="a tree's interpreter; ratios are to the first")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=[*COMMANDS])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as caches:
        for name in filter(given.only.__contains__, COMMANDS):
            found = race(given.pythons, COMMANDS[name], given.rounds, Path(caches))
            for python, (wall, cpu) in zip(given.pythons, found, strict=True):
                ratios = f"{wall / found[0].wall:.2f} and {cpu / found[0].cpu:.2f} of the first"
                print(f"{name:6}{wall:6.1f} s, {cpu:6.1f} s of CPU  {ratios}  {python}", flush=True)


if __name__ == "__main__":
    main()

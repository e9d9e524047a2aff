"""`make calibrate`. It exits with 1 if the harness misses one of its own standards."""

import argparse
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from calibration import hunts, libraries, rare, yardstick
from calibration.catalogue import FAULTS, REWRITES
from calibration.parts import alarms, power, rewrites, spared
from calibration.rewritten import measuring as rewritten
from calibration.statements import measuring
from tailproof.execution.dispatch import Dispatcher, dispatcher
from tailproof.outputs import OutputFolder
from tailproof.targets import catalog
from tailproof.versions import versions
from tailproof.views import terminal


def main() -> None:
    parser = argparse.ArgumentParser(prog="make calibrate", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help="power, rewrites, alarms, tails or splitting, by default all; spared, hunts, theorems, tuning or "
        "held-out; with the extras, rewritten, rewritten-in-full, reported, diffs or yardstick",
    )
    parser.add_argument("--fast", action="store_true", help="a sample of each part, in about a minute")
    parser.add_argument("--seed", type=int, default=100, help="the first; no claim was tuned on 100 or above")
    parser.add_argument("--quick-seeds", type=int, default=20)
    parser.add_argument("--standard-seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, help="a folder that keeps each finished check")
    parser.add_argument("--resume", action="store_true")
    options = parser.parse_args()
    fast, first = options.fast, options.seed
    replays = ("step", "audit") if fast else ()
    counts = {"quick": 2, "standard": 0} if fast else {"quick": options.quick_seeds, "standard": options.standard_seeds}
    seeds, cheap = (
        {name: range(first, first + count) for name, count in counts.items()},
        ("level", "tail") if fast else (),
    )
    parts: dict[str, Callable[[Dispatcher], Iterable[str]]] = {
        "power": lambda work: power(work, FAULTS[:: 6 if fast else 1], first, replays),
        "rewrites": lambda work: rewrites(
            work, REWRITES[:: 5 if fast else 1], range(first, first + (1 if fast else 2)), replays
        ),
        "alarms": lambda work: alarms(work, seeds, range(first, first + 3), cheap),
        "tails": lambda work: rare.soundness(
            work, [*rare.SCORES][:: 4 if fast else 1], range(first, first + (1 if fast else 10))
        ),
        "splitting": lambda work: chain(
            rare.coverage(work, range(first, first + (3 if fast else 50))),
            rare.agreement(
                work, [*catalog.algorithms()][:: 7 if fast else 1], range(first, first + (1 if fast else 2))
            ),
        ),
    }
    usual = [*parts]
    parts["spared"] = lambda work: spared(work, FAULTS[:: 6 if fast else 1], range(first, first + (1 if fast else 3)))
    parts["hunts"] = lambda work: hunts.sharpness(work, range(first, first + (1 if fast else 10)))
    parts["theorems"] = lambda work: hunts.other_theorems(work, first)
    statement_seeds = range(first, first + (1 if fast else 5))
    parts["tuning"] = lambda work: measuring.measure(work, measuring.TUNING, statement_seeds)
    parts["held-out"] = lambda work: measuring.measure(work, measuring.HELD_OUT, statement_seeds)
    names, many = [*catalog.algorithms()][:: 7 if fast else 1], range(first, first + (1 if fast else 30))
    parts["rewritten"] = lambda work: rewritten.measure(work, names, many)
    parts["rewritten-in-full"] = lambda work: rewritten.measure(work, names, many, in_full=True)
    parts["reported"] = lambda work: chain(libraries.reported(work, first), libraries.reported_with_twins(work, first))
    parts["diffs"] = lambda work: libraries.diffs(work, range(first, first + (1 if fast else 3)))
    parts["yardstick"] = lambda work: yardstick.measure(work, statement_seeds)
    if unknown := {*options.parts} - parts.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    with (
        terminal.progress_display() as progress,
        dispatcher(
            jobs=options.jobs,
            out=options.out and OutputFolder(options.out, ()),
            resume=options.resume,
            progress=progress,
        ) as work,
    ):
        work.begin(versions())
        misses = [miss for name in options.parts or usual for miss in parts[name](work)]
    print("", *(misses or ["Every standard is met."]), sep="\n")
    raise SystemExit(bool(misses))


if __name__ == "__main__":
    main()

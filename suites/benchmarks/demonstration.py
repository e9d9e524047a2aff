"""`make regressions-demo`: reruns of the same code must flag nothing, and a seeded slowdown of 15% must be flagged."""

import argparse
import multiprocessing
import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor

from .measuring import Values, key, measure
from .regressions import THRESHOLD, regressions
from .workloads import TIMED

SLOWDOWN = 0.15
_GROUPS = 3  # a seeded run slows every third workload, so that it also shows the others to be left alone


def _afresh(before: Values, slowdowns: Mapping[str, float] = {}) -> Values:
    """From a new interpreter, so that it shares no memory layout with another rerun."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, list(TIMED), before, (), slowdowns).result()


def _changes(measured: str, names: list[str], before: Values, after: Values) -> str:
    changes = sorted((after[key(measured, name)] / before[key(measured, name)] - 1, name) for name in names)
    return f"{measured}s " + " to ".join(f"{change:+.1%} ({name})" for change, name in (changes[0], changes[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reruns", type=int, default=10)
    names, false_alarms, missed = list(TIMED), 0, 0
    groups = [names[first::_GROUPS] for first in range(_GROUPS)]
    runs: list[list[str]] = [[] for _ in range(parser.parse_args().reruns)] + groups
    print(f"A cost is flagged if it grows by more than {THRESHOLD - 1:.0%}.", flush=True)
    before = _afresh({})
    for slowed in runs:
        after = _afresh(before, dict.fromkeys(slowed, SLOWDOWN))
        flagged, seeded = regressions(before, after), {key("cost", name) for name in slowed}
        false_alarms, missed = false_alarms + len(flagged.keys() - seeded), missed + len(seeded - flagged.keys())
        others = [name for name in names if name not in slowed]
        print(
            f"{len(slowed)} slowed, with {_changes('cost', slowed, before, after)}; the others:"
            if slowed
            else "Rerun:",
            f"{_changes('cost', others, before, after)}, {_changes('time', others, before, after)};",
            f"load {os.getloadavg()[0]:.0f}; {len(flagged)} flagged",
        )
        print(*(f"  {line}\n" for line in flagged.values()), sep="", end="", flush=True)
    print(f"{len(names) - missed} of {len(names)} seeded slowdowns were flagged, with {false_alarms} false alarms.")
    raise SystemExit(1 if missed or false_alarms else 0)


if __name__ == "__main__":
    main()

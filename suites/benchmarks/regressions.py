"""`make regressions`: is the working tree slower than the last recorded commit? The exit status is 1 if it is."""

import argparse
from itertools import pairwise

from . import commits
from .measuring import Values, measure
from .stored import Series
from .workloads import WORKLOADS

THRESHOLD = 1.08
"""The factor by which a cost or the memory must grow to be flagged. docs/history.md says how it was chosen."""
_SLOPE_GROWTH = 0.025  # half the margin of a rate check; new draws alone move a slope by about 0.01


def regressions(before: Values, after: Values) -> dict[str, str]:
    """The benchmarks that got worse, each with a line that says so. A time is never flagged, since load moves it."""
    found = {}
    for name in sorted(before.keys() & after.keys()):
        (measured, _, workload), old, new = name.partition(".track_"), before[name], after[name]
        if measured in ("cost", "memory") and new > THRESHOLD * old:
            found[name] = f"{workload}: {measured} {new / old - 1:+.0%}, from {old:.4g} to {new:.4g}"
        elif measured == "accuracy" and not new <= old + _SLOPE_GROWTH:
            found[name] = f"{workload}: the slope's error grew from {old:.3f} to {new:.3f}"
    return found


def _show(title: str, found: dict[str, str]) -> None:
    print(title, *found.values() or ["Nothing is flagged."], sep="\n  ")


def _subject(commit: str) -> str:
    return commits.git("log", "-1", "--format=%h (%s)", commit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", default="HEAD", help="take the last recorded commit up to this one (default: HEAD)")
    parser.add_argument("--recorded", action="store_true", help="measure nothing, and list those in the whole history")
    options, series = parser.parse_args(), Series.here()
    recorded = series.load()
    line = [commit for commit in commits.line_to(options.since) if recorded.get(commit)]
    if not line:
        parser.error(
            f"no commit up to {options.since} is recorded for this machine ({series.cpu}) and these library versions. "
            f"Record one with: make record ARGS={options.since}"
        )
    if options.recorded:
        for earlier, later in pairwise(line):
            if found := regressions(recorded[earlier], recorded[later]):
                _show(f"{_subject(later)} against {earlier[:7]}:", found)
        print(f"Each of {len(line)} recorded commits was compared with the one before.")
        return
    found = regressions(recorded[line[-1]], measure(list(WORKLOADS), recorded[line[-1]]))
    _show(f"The working tree against {_subject(line[-1])}:", found)
    raise SystemExit(1 if found else 0)


if __name__ == "__main__":
    main()

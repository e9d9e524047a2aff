"""Print the figures of docs/your-data.md. Exits with 1 if a kind of mistake is made in over 5% of all its cases."""

import argparse
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tailproof
from calibration.logs import intervals, stories, trained
from calibration.logs.laws import CURVES, LAWS

_MOST_MISTAKES = 0.05
Rates = Iterator[tuple[str, float]]


def _row(*cells: str | float) -> None:
    shown = (each if isinstance(each, str) else "-" if math.isnan(each) else f"{each:.1%}" for each in cells)
    print("|", " | ".join(shown), "|", flush=True)


def _mean(rates: list[float]) -> float:
    return intervals.mean([each for each in rates if not math.isnan(each)])


def events(first: int) -> Rates:
    _row("noise", "false event", "missed spike", "missed divergence", "spike's onset", "divergence's onset", "shape")
    found = []
    for name in stories.NORMS | stories.LOSSES:
        found.append(each := stories.telling(name, range(first, first + 100)))
        spike, divergence = (np.nanquantile(own, [0.5, 0.95]) for own in (each.spike_errors, each.divergence_errors))
        _row(name, *each[:3], "{:.0f}, {:.0f}".format(*spike), "{:.2%}, {:.1%}".format(*divergence), each.wrong_shape)
    for mistake in ("false", "missed_spikes", "missed_divergences", "wrong_shape"):
        yield mistake, _mean([getattr(each, mistake) for each in found])


def trends(first: int) -> Rates:
    _row("noise", *stories.Fitting._fields)
    found = []
    for name in stories.LOSSES:
        found.append(stories.fitting(name, range(first, first + 200)))
        _row(name, *found[-1])
    for name, rate in zip(stories.Fitting._fields, np.mean(found, axis=0), strict=True):
        yield (name.replace("coverage", "outside"), 1 - rate) if "coverage" in name else (name, rate)


def tails(first: int) -> Rates:
    _row("law", "norms", "power", "lighter", "index or theta covered", "sigma covered", "all right", "false event")
    for n, count in {2000: 100, 20_000: 50}.items():
        found = {name: intervals.accuracy(name, n, range(first, first + count)) for name in LAWS}
        for name, each in found.items():
            _row(name, f"{n:,}", each.power, each.lighter, *each[5:])
        heavy, light = ([found[name] for name in LAWS if (LAWS[name].index < math.inf) == own] for own in (True, False))
        rates = {
            "light called power": [each.power for each in light],
            "power called lighter": [each.lighter for each in heavy],
            "index or theta outside": [1 - each.coverage for each in found.values()],
            "sigma outside": [1 - each.sigma_coverage for each in found.values()],
            "false event": [each.eventful for each in found.values()],
        }
        yield from ((f"{name}, {n:,} norms", _mean(own)) for name, own in rates.items() if not np.isnan(own).all())


def slopes(first: int) -> Rates:
    cases, found = [(1, "geometric"), (2, "geometric"), (5, "geometric")], []
    _row("curve", *(f"{runs}, {statistic}" for runs, statistic in cases))
    for name in CURVES:
        found.append([intervals.slope_accuracy(name, *case, range(first, first + 100)) for case in cases])
        _row(name, *("-" if math.isnan(held) else f"{held:.0%}, ±{width:.2f}" for held, width in found[-1]))
    for (runs, statistic), coverage in zip(cases, np.nanmean(found, axis=0)[:, 0], strict=True):
        yield f"slope outside, {runs} runs, {statistic}", 1 - coverage


def real(first: int) -> Rates:
    """Needs PyTorch. It is for reading, and gives no rate."""
    with tempfile.TemporaryDirectory() as folder:
        trained.train(log := Path(folder, "train.log"), first)
        print(trained.DONE, tailproof.tail(log), tailproof.fit(log), sep="\n")
    return iter(())


def main() -> None:
    parts = {each.__name__: each for each in (events, trends, tails, slopes, real)}
    parser = argparse.ArgumentParser(prog="python -m calibration.logs", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*parts])
    parser.add_argument("--seed", type=int, default=3000, help="the first; nothing was tuned on 3,000 or above")
    options = parser.parse_args()
    rates = [rate for name in options.parts for rate in parts[name](options.seed)]
    print("", *(f"{name}: {rate:.1%}" for name, rate in rates), sep="\n")
    raise SystemExit(any(rate > _MOST_MISTAKES for _, rate in rates))


if __name__ == "__main__":
    main()

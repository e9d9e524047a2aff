"""The plots of a race on a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tailproof.records.figures import Panel, Series
from tailproof.records.model_comparison import ModelComparison, ModelEntry
from tailproof.records.numbers import DIVERGED
from tailproof.views.model_tables import WORDS, loss_name, measured, worst_run
from tailproof.views.panels import NO_THEORY

_GRADIENTS = "steps (minibatch gradients)"


def sections(race: ModelComparison) -> dict[str, list[Panel]]:
    if not (entries := measured(race)):
        return {"curves": [], "sensitivity": [], "worst": []}
    steps, loss, half = race.checkpoints, loss_name(race), len(race.checkpoints) // 2
    start = float(np.median([curve[0] for entry in entries for curve in entry.curves]))
    bands: dict[str, Any] = {
        entry.method: np.quantile(entry.curves, [0.1, 0.5, 0.9], axis=0, method="nearest") for entry in entries
    }
    for entry in entries:
        bands[entry.method][1] = np.median(entry.curves, axis=0)  # as the table has it, for an even number of runs
    ends = [band[1, -1] for band in bands.values() if band[1, -1] < DIVERGED]
    top = max(start, min(ends, default=start))  # what lies above both says nothing more, and would flatten the rest
    ceiling = top + (top - min([start, *ends])) / 2

    def curves(first: int) -> list[Series]:
        return [
            Series(name, steps[first:], band[1, first:], (band[0, first:], band[2, first:]))
            for name, band in bands.items()
        ]

    def panel(title: str, x_label: str, y_label: str, series: Sequence[Series], reading: str, **more: Any) -> Panel:
        return _fitted(Panel(title, x_label, y_label, series, reading=reading, **more), ceiling)

    ranks = list(range(1, len(race.seeds) + 1))
    return {
        "curves": [
            panel(
                "The whole of training",
                _GRADIENTS,
                loss,
                curves(0),
                "Lower is better. A line is an optimizer's median run, and its band holds the middle 80% of its runs.",
            ),
            panel(
                "The second half of training",
                _GRADIENTS,
                loss,
                curves(half),
                "The same curves, enlarged. Bands may overlap while one optimizer leads on every seed, "
                "because the seeds are paired.",
            ),
        ],
        "sensitivity": [
            panel(
                f"Sensitivity to the {word}",
                "learning rate" if name == "step" else "clipping threshold",
                f"final {loss}",
                series,
                f"The mean of the tuning runs as the {word} alone is changed. "
                "A wide valley means that it forgives a poor choice.",
                x_log=True,
            )
            for name, word in WORDS.items()
            if (series := [_sensitivity(entry, name) for entry in entries if name in entry.tuned])
        ],
        "worst": [
            panel(
                "All runs, from the best to the worst",
                "rank among the optimizer's runs",
                f"final {loss}",
                [Series(entry.method, ranks, sorted(entry.finals)) for entry in entries],
                "A line that climbs at its right end shows runs that are far worse than the usual one.",
            ),
            panel(
                "Each optimizer's worst run",
                _GRADIENTS,
                loss,
                [Series(entry.method, steps, entry.curves[worst_run(entry)]) for entry in entries],
                "The run that ended highest. A jump shows when it went wrong.",
            ),
        ],
    }


def _sensitivity(entry: ModelEntry, name: str) -> Series:
    points = sorted(
        (trial["values"][name], float(np.mean(trial["losses"])))
        for trial in (*entry.trials, *entry.probes)
        if {**trial["values"], name: entry.tuned[name]} == entry.tuned
    )
    return Series(entry.method, [x for x, _ in points], [y for _, y in points])


def _fitted(panel: Panel, ceiling: float) -> Panel:
    """Cut the losses off at the ceiling, and use a logarithmic axis if they are positive and far apart."""

    def cut(losses: Any) -> list[float]:
        return np.minimum(losses, ceiling).tolist()

    series = [
        Series(each.label, each.x, cut(each.y), each.band and (cut(each.band[0]), cut(each.band[1])))
        for each in panel.series
    ]
    drawn = np.concatenate([part for each in series for part in (each.y, *(each.band or ()))])
    reading = panel.reading
    if any(np.max(each.y if each.band is None else each.band) > ceiling for each in panel.series):
        everywhere = [x for each in series for x in each.x]
        series.append(Series("cut off here", [min(everywhere), max(everywhere)], [ceiling] * 2, style="theory"))
        reading += " A loss that is higher than the grey line, or has diverged, is drawn on it."
    y_log = bool(0 < 5 * drawn.min() < drawn.max())
    return replace(panel, series=series, y_log=y_log, reading=f"{reading} {NO_THEORY}")

"""The picture with which a comparison opens: who won each setting, and how far behind the others were."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from tailproof.records.comparison import Comparison, Contest
from tailproof.records.figures import Panel
from tailproof.views import plots, tables

_LARGEST_RATIO = 1e3  # a method that is further behind is drawn at the edge, so that it does not squeeze the rest
_MARKERS = "osD^vP*X"  # so that colour is not all that tells the methods apart
_TEXT, _METHOD, _GAP = 0.2, 0.055, 0.05  # inches of height: of a line of text, for each method, and between settings
_CHARACTERS = 46  # in a line


def images(comparison: Comparison) -> list[plots.Image]:
    """One panel for each statistic, on the same scale."""
    ratios = [ratio[2] for contest in comparison.contests for ratio in contest.ratios.values()]
    edge = float(np.clip(np.nanmax(np.array([1, *ratios], float)), 2, _LARGEST_RATIO))
    return [_image(comparison, name, found, edge) for name, found in tables.contests(comparison).items()]


def _image(comparison: Comparison, name: str, contests: Mapping[tuple[str, str], Contest], edge: float) -> plots.Image:
    looks: dict[str, dict[str, Any]] = {
        method: {"color": plots.colour(i), "marker": _MARKERS[i % len(_MARKERS)], "markersize": 4, "linestyle": ""}
        for i, method in enumerate(comparison.methods)
        if any(entry.method == method for entry in comparison.entries)
    }
    with plots.style():
        axes, top = plots.new_axes(x_log=True, y_log=False), 0.0  # y is in inches, and runs downwards
        for problem, settings in groupby(tables.settings(comparison), lambda setting: setting[0]):
            _write(axes, 0, top, plots.shortened(problem, _CHARACTERS), weight="bold")
            top += _TEXT
            for setting in settings:
                top = _row(axes, top, setting[1], contests.get(setting), looks, edge) + _GAP
        axes.set(xlim=(edge**-0.04, edge**1.04), ylim=(top, 0))
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
        keys = {method: Line2D([], [], **look) for method, look in looks.items()}
        words = Panel(f"Who won, by the {name} error", "final error, as a multiple of the lowest", "", ())
        return plots.finished(axes, words, keys, height=top, right=0.18)


def _row(
    axes: Axes, top: float, noise: str, contest: Contest | None, looks: Mapping[str, dict[str, Any]], edge: float
) -> float:
    """Draw one setting in its winner's colour, and return where it ends. The record says who won."""
    winner, bottom = contest and contest.winner, top + _TEXT + _METHOD * (len(looks) + 0.5)
    outcome = f"{plots.shortened(tables.short_name(winner), 21)} wins" if winner else "no clear winner"
    colour = looks[winner]["color"] if winner else plots.GREY
    axes.axhspan(top, bottom, color=colour, alpha=0.14 if winner else 0.05, linewidth=0)
    _write(axes, 0.01, top, plots.shortened(noise, _CHARACTERS - len(outcome)))
    _write(axes, 0.99, top, outcome if contest else "no contest", ha="right", weight="bold" if winner else "normal")
    ratios = {contest.leader: (1, 1, 1), **contest.ratios} if contest else {}
    for i, (method, look) in enumerate(looks.items()):
        if method in ratios:
            y, (ratio, low, high) = top + _TEXT + _METHOD * (i + 0.3), np.array(ratios[method], float)
            axes.plot(np.minimum([low, high], edge), [y, y], color=look["color"], linewidth=1)
            [mark] = axes.plot(min(ratio, edge), y, **look)
            if ratio > edge:
                mark.set_marker(">")
    return bottom


def _write(axes: Axes, x: float, top: float, text: str, **look: Any) -> None:
    axes.text(x, top + 0.55 * _TEXT, text, transform=axes.get_yaxis_transform(), va="center", **look)

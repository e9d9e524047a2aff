"""The data of a figure, from which both its plot and its CSV file are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Series:
    """One set of points in a panel."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None
    style: Literal["line", "points", "theory", "region", "faint"] = "line"
    """Points get their band as error bars. Theory is a grey dashed line, and a region is its band alone, in grey.

    Faint lines are thin and grey, and those with the same label share one entry of the legend.
    """


@dataclass(frozen=True)
class Panel:
    """One pair of axes in a figure."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    x_log: bool = False
    y_log: bool = True
    reading: str = ""
    """A sentence or two on how to read it, which the page shows under it."""
    x_reversed: bool = False
    """Whether x falls from left to right, as a failure probability does."""


@dataclass(frozen=True)
class Figure:
    """Panels under one caption."""

    name: str
    """The name of the figure's files, without the extension."""
    caption: str
    panels: Sequence[Panel]

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        panels = [
            Panel(**{**panel, "series": [Series(**each) for each in panel["series"]]}) for panel in data["panels"]
        ]
        return cls(data["name"], data["caption"], panels)

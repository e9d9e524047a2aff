"""The changes in a recorded series. A change's size is what `asv compare` gives for its two commits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class Point(NamedTuple):
    revision: int
    """asv's number for a commit."""
    value: float


class Change(NamedTuple):
    before: Point
    after: Point
    mended: Point | None
    """Of a regression, the first later point that is again within the threshold of `before`."""

    @property
    def is_regression(self) -> bool:
        return self.after.value > self.before.value

    @property
    def size(self) -> str:
        return f"{self.after.value / self.before.value - 1:+.0%}"


def changes(points: Sequence[Point], threshold: float) -> list[Change]:
    """The steps between neighbours that exceed the threshold, oldest first.

    asv's pages compare levels that are fitted to many commits, and so blame one commit for the creep after it.
    """
    found = []
    for place, (before, after) in enumerate(pairwise(points)):
        allowed = (1 + threshold) * before.value
        if after.value > allowed:
            found.append(Change(before, after, next((p for p in points[place + 2 :] if p.value <= allowed), None)))
        elif before.value > (1 + threshold) * after.value:
            found.append(Change(before, after, None))
    return found

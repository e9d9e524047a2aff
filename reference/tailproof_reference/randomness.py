"""Random bits with an address instead of a state, so that any run or draw can be repeated alone."""

import math
from collections.abc import Callable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels import variates

MOST_SUMMED = 2**30
"""The most variates that one batch mean may sum, over all runs: about ten seconds of work."""

_CHUNK = 64  # members of a batch drawn at once; fixed, so that the sum does not depend on the number of runs


class BatchTooLargeError(ValueError):
    """A batch mean has no shortcut, and summing it would not finish."""


def derive_key(*labels: object) -> int:
    """A 63-bit key that depends on the labels' `repr` alone."""
    return int.from_bytes(blake2b(repr(labels).encode(), digest_size=8).digest()) >> 1


class Source(NamedTuple):
    """The address of one draw in some consecutive runs."""

    key: int
    runs: range
    draw: int = 0

    def words(self, rows: int) -> variates.Words:
        """`(rows, runs)` random 64-bit words. Asking again gives the same ones."""
        return variates.words(self.key, self.runs.start, len(self.runs), self.draw, 1, 1, rows)

    def uniform(self, rows: int) -> Floats:
        """`(rows, runs)` uniform variates in (0, 1]."""
        return variates.uniform(self.words(rows))

    def split(self, label: int | str) -> "Source":
        """An independent source for the same draw."""
        return Source(derive_key(self.key, label), self.runs, self.draw)


def require_summable(source: Source, n: int, width: int) -> None:
    """Refuse at once a batch of `n` draws, of `width` variates each, that would take too long to sum."""
    most = MOST_SUMMED // max(width * len(source.runs), 16)  # a chunk has a fixed cost of about 16 variates a draw
    if n > most:
        raise BatchTooLargeError(
            f"a batch of about 1e{math.log10(n):.0f} draws is too large to sum: {len(source.runs)} runs of {width} "
            f"variates a draw allow {most:,}. Only Gaussian, stable and Pareto noise that enters linearly has batch "
            "means of any size."
        )


def summed_mean(members: Callable[[Source, int], Floats], source: Source, n: int, width: int) -> Floats:
    """The mean of `n` draws, in bounded memory. `members(source, k)` stacks terms that add up to k draws."""
    require_summable(source, n, width)
    # cumsum adds in order whatever the shape; sum would switch to pairwise order for a single run.
    chunks = (members(source.split(first), min(_CHUNK, n - first)) for first in range(0, n, _CHUNK))
    sums = (np.cumsum(terms, axis=0)[-1] if len(terms) > 1 else terms[0] for terms in chunks)
    return sum(sums, start=np.zeros(())) / n

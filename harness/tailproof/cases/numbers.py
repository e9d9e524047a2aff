"""Strategies for numbers of few digits, which keep a counterexample readable and avoid floating-point extremes."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st

from tailproof_reference.interfaces import Floats

_Value = TypeVar("_Value")

_PER_DECADE = 12
_MOST_DRAWN = 5  # the most entries drawn for a point; drawing hundreds would take far longer than the steps
_SHARES = (5, 3, 2)  # weights of the usual values, the whole range and its ends; 120 cases hit each end about 12 times


@cache
def integers(low: int, high: int) -> st.SearchStrategy[int]:
    """For use within a draw, where asking Hypothesis for the strategy would take as long as drawing from it."""
    return st.integers(low, high)


@cache
def magnitudes(low: float, high: float) -> st.SearchStrategy[float]:
    """Generate numbers in [low, high] that are evenly spread in the logarithm and shrink towards 1."""
    exponents = st.integers(math.ceil(_PER_DECADE * math.log10(low)), math.floor(_PER_DECADE * math.log10(high)))
    return exponents.map(lambda k: min(max(float(f"{10 ** (k / _PER_DECADE):.2g}"), low), high))


def log_grid(low: float, high: float) -> list[float]:
    """Return numbers of two digits that are evenly spaced in the logarithm, with the nearest to 1 first."""
    exponents = range(math.ceil(_PER_DECADE * math.log10(low)), math.floor(_PER_DECADE * math.log10(high)) + 1)
    return [float(f"{10 ** (k / _PER_DECADE):.2g}") for k in sorted(exponents, key=abs)]


def spread(usual: Sequence[_Value], whole: Sequence[_Value], ends: Sequence[_Value]) -> st.SearchStrategy[_Value]:
    """Draw from the usual values, the whole range and its ends in fixed shares, shrinking to the first usual value.

    If a candidate caps or floors a value anywhere in the range, an end reveals it. So the share of the ends does not
    fall as the range grows.
    """
    parts = usual, whole, ends
    unit = max(math.ceil(len(part) / share) for part, share in zip(parts, _SHARES, strict=True))
    missing = (unit * share - len(part) for part, share in zip(parts, _SHARES, strict=True))
    repeats = (part[i * len(part) // n] for part, n in zip(parts, missing, strict=True) for i in range(n))
    return st.sampled_from([*usual, *whole, *ends, *repeats])


@cache
def vectors(dimension: int) -> st.SearchStrategy[Floats]:
    """Generate vectors with entries in [-3, 3] that shrink towards 0."""
    return st.lists(st.integers(-30, 30), min_size=dimension, max_size=dimension).map(
        lambda tenths: np.array(tenths) / 10
    )


@cache
def points(dimension: int) -> st.SearchStrategy[Floats]:
    """Generate vectors as `vectors` does, in any dimension. A long one repeats a few entries, rotated each time."""
    if dimension <= _MOST_DRAWN:
        return vectors(dimension)
    indices = np.add(*np.divmod(np.arange(dimension), _MOST_DRAWN)) % _MOST_DRAWN
    return vectors(_MOST_DRAWN).map(lambda entries: entries[indices])


moment_orders = st.integers(0, 19).map(lambda k: (40 - k) / 20)
"""Moment orders p in (1, 2], which shrink towards 2."""

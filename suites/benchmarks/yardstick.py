"""Timing that a busy machine hardly moves: CPU time, in turns with a fixed piece of work, from the fastest calls.

CPU time leaves out the waits for a core. It still nearly doubles while a neighbour shares the core's units or has
emptied its caches, but that mostly comes and goes within seconds, so some of many short calls escape it. Whatever slows
even those, such as a lower clock rate, slows the yardstick too.
"""

import gc
import time
from collections.abc import Callable, Mapping
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

_ROUNDS, _LEAST_STINTS = 36, 360  # with few workloads there are more rounds, so as to outlast a spell of heavy load
_STINT = 0.005  # seconds of a workload in each round: enough calls in a row for the later ones to find warm caches
_QUANTILE = 0.04  # between processes, the median varied twice as much, and the minimum rests on one call

_SMALL, _LARGE, _OUT = np.linspace(0.1, 1, 16), np.linspace(0.1, 1, 20_000), np.empty(20_000)
_RANDOM = np.random.Generator(np.random.Philox(0))


def yardstick() -> None:
    """Half a millisecond of the product's kinds of work, with none of its code. A change here voids the history."""
    x = _SMALL
    for _ in range(20):
        x = np.clip(x - 0.01 * np.sign(x) / np.linalg.norm(x), -1, 1)
    for _ in range(4):
        np.multiply(_LARGE, _LARGE, out=_OUT)
        np.add(_OUT, _LARGE, out=_OUT)
        np.maximum(_OUT, 0.3, out=_OUT)
    np.exp(_LARGE, out=_OUT)
    _RANDOM.standard_normal(out=_OUT[:8000])


class Timing(NamedTuple):
    """Seconds of CPU for one call. The fastest and the slowest leave out 4% of the calls each."""

    fastest: float
    median: float
    slowest: float
    yardstick: float
    """The yardstick's fastest."""

    @property
    def cost(self) -> float:
        return self.fastest / self.yardstick


def in_turns(
    works: Mapping[str, Callable[[], object]], clock: Callable[[], float] = time.process_time
) -> dict[str, Timing]:
    """Every round visits every workload, so that none has all its calls in one busy spell."""

    def timed(work: Callable[[], object]) -> float:
        start = clock()
        work()
        return clock() - start

    sticks: list[float] = []
    times: dict[str, list[float]] = {name: [] for name in works}
    gc.freeze()  # or a full collection would walk every library that is loaded
    for name, work in islice(cycle(works.items()), max(_ROUNDS * len(works), _LEAST_STINTS)):
        # An unlucky memory layout can slow a workload by 10%, so each stint allocates its arrays elsewhere.
        _padding = [np.empty(size) for size in _RANDOM.integers(10, 3000, 12)]
        sticks += (timed(yardstick) for _ in range(3))
        end = clock() + _STINT
        times[name].append(timed(work))
        while clock() < end:
            times[name].append(timed(work))
    gc.unfreeze()
    return {name: _timing(each, sticks) for name, each in times.items()}


def _timing(times: list[float], sticks: list[float]) -> Timing:
    fastest, median, slowest = map(float, np.quantile(times, [_QUANTILE, 0.5, 1 - _QUANTILE]))
    return Timing(fastest, median, slowest, float(np.quantile(sticks, _QUANTILE)))

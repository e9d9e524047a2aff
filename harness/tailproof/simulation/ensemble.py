"""Many independent runs of a candidate, each reduced to one number, its score, while it runs."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from llvmlite.binding import get_host_cpu_name

from tailproof.cases.case import Instance
from tailproof.core.candidates import Candidate
from tailproof.core.oracles import StepOracle
from tailproof.simulation.ahead import drawing_ahead
from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.kernels.jit import kernel

# The entries of x in one block of runs: enough to hide Python's overhead, yet within a fast cache. On these processors
# the third-level cache is slow, and a step on the smaller block fits in the second.
_XEONS = "skylake-avx512 cascadelake cooperlake icelake-server sapphirerapids emeraldrapids graniterapids"
_BLOCK_ENTRIES = 30_000 if get_host_cpu_name() in _XEONS.split() else 100_000
_MEASURED_ENTRIES = 36_000  # the most entries of several iterates that are measured in one call
_MOST_TOGETHER = 32  # the most iterates that are measured in one call
_PATH_ENTRIES = 2**20  # entries of the trajectories that are held at once for an unbatched candidate

# Once glibc has freed an array of this size, it keeps up to twice that much freed memory for reuse. Otherwise it would
# return a block's arrays to the system after every step, and the next step would pay for page faults.
np.empty(2_000_000)

Score: TypeAlias = Callable[[Iterator[Points]], Floats]
"""A function from x[1], x[2], ... to one number for each run. An iterate is valid only until the next is taken."""


@dataclass(frozen=True)
class Trial:
    """Runs on one instance, each of which is reduced to a score."""

    instance: Instance
    iterates: int
    """The number of iterates that the score receives, including the start."""
    score: Score
    timed: bool = False
    """Whether the score is a hitting time in steps, inf if the iterates run out. Runs stop once it is known."""
    error: str = ""
    """What the score is, in a few words for a plot's axis."""


class Ensemble(NamedTuple):
    scores: Floats
    draws: dict[str, int]
    """The exact number of samples that one run draws, for each oracle channel."""
    evaluations: dict[str, int]
    calls: float
    """The evaluations of a run on all channels, as a mean over the runs, in case they differ."""


def simulate(candidate: Candidate, trial: Trial, key: int, runs: int) -> Ensemble:
    """Score `runs` runs. For a batched candidate, memory grows by one number a run, and not with the steps."""
    instance, dimension, oracle = trial.instance, trial.instance.problem.dimension, None
    served: list[tuple[int, Counter[str]]] = []

    def together(block: range) -> Iterator[Points]:
        nonlocal oracle
        oracle, start = (
            StepOracle(drawing_ahead(instance.problem, trial.iterates), key, block),
            np.tile(instance.start, (len(block), 1)),
        )
        served.append((len(block), oracle.evaluations))
        return islice(chain([start], candidate.iterates(oracle, start, instance.parameters)), trial.iterates)

    def one_by_one(block: range) -> Iterator[Points]:
        """Finish each run before the next starts, as an unbatched candidate may expect, and stack their iterates."""
        paths = [np.fromiter(together(range(r, r + 1)), (np.float64, (1, dimension)), trial.iterates) for r in block]
        return iter(np.concatenate(paths, axis=1))

    if candidate.batched or trial.timed:
        run, entries = together, _BLOCK_ENTRIES * candidate.batched
    else:
        run, entries = one_by_one, _PATH_ENTRIES // trial.iterates
    scores = [trial.score(run(block)) for block in blocks(runs, dimension, entries)]
    assert oracle
    calls = sum(count * evaluations.total() for count, evaluations in served) / runs
    return Ensemble(np.concatenate(scores), dict(oracle.draws), dict(oracle.evaluations), calls)


def blocks(runs: int, dimension: int, entries: int | None = None) -> list[range]:
    """Split the runs into blocks of nearly equal size, each with at most `entries` entries of x."""
    size = math.ceil(runs / math.ceil(runs / max(1, (_BLOCK_ENTRIES if entries is None else entries) // dimension)))
    return [range(first, min(first + size, runs)) for first in range(0, runs, size)]


def time_average(measure: Callable[[Points], Floats], *, after: int = 0, every: int = 1) -> Score:
    """Score a run by the mean of `measure` over x[after + 1] and each `every`-th iterate from there."""

    def score(iterates: Iterator[Points]) -> Floats:
        rows = _measured(measure, islice(iterates, after, None, every))
        total, count = np.array(next(rows)), 1
        for row in rows:
            total += row
            count += 1
        return total / count

    return score


def steps_to(goal: float, progress: Callable[[Points], Floats]) -> Score:
    """Score a run by the steps until `progress` first reaches the goal, interpolating within the last step."""

    def score(iterates: Iterator[Points]) -> Floats:
        before = progress(next(iterates))
        times = np.full(len(before), np.inf)
        for done, x in enumerate(iterates):
            if not _note_arrivals(before, before := progress(x), float(goal), done, times):
                break
        return times.round(4)  # so that steps of a fixed length give ties, however they round

    return score


@kernel
def _note_arrivals(before: Floats, now: Floats, goal: float, done: int, times: Floats) -> int:
    """Set the time of each run that has first reached the goal in the step after `done`. Return how many have not."""
    left = 0
    for r in range(times.size):
        arrives = (now[r] >= goal) & (times[r] == np.inf)
        times[r] = done + (goal - before[r]) / (now[r] - before[r]) if arrives else times[r]
        left += times[r] == np.inf
    return left


def _measured(measure: Callable[[Points], Floats], iterates: Iterator[Points]) -> Iterator[Floats]:
    """Yield `measure` of each iterate. With few runs the call overhead dominates, so several iterates share a call."""
    first = next(iterates)
    (runs, dimension), together = first.shape, min(_MEASURED_ENTRIES // first.size, _MOST_TOGETHER)
    iterates = chain([first], iterates)
    if together < 2:
        yield from map(measure, iterates)
        return
    held, count = np.empty((together * runs, dimension), order="F"), together
    while count == together:
        count = 0
        for count, x in enumerate(islice(iterates, together), start=1):
            held[(count - 1) * runs : count * runs] = x
        if count:
            values = measure(held[: count * runs])
            yield from values.reshape(count, runs, *values.shape[1:])

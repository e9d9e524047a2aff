"""Measure the workloads, each time in a new process, and measure again what seems to have moved."""

import importlib
import math
import multiprocessing
import os
import sys
import time
import tracemalloc
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeAlias

import psutil

from .workloads import ACCURACY, MEMORY, TIMED, WORKLOADS, Work
from .yardstick import in_turns

Values: TypeAlias = dict[str, float]
"""By asv's name for the benchmark, as `key` gives it."""
Passes: TypeAlias = dict[str, list[float]]
"""The same, with a value for each time that it was measured."""

_CLOSE = 1.035  # costs within this factor count as the same; it is about twice the spread of most
_MOST_PROCESSES, _PROCESS_SECONDS = 3, 4.5  # a process can also be unlucky, in where its memory lies
_VARIABLES = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",  # or each call waits for another thread, and other programs get between
    "KERAS_BACKEND": "jax",
    "PYTHONHASHSEED": "0",
}
# They take longer to import than a commit takes to measure, so each process is forked from one that has them.
_LIBRARIES = ["numba", "scipy.stats", "hypothesis", "torch", "torch._dynamo", "optax", "keras"]


def key(measure: str, workload: str) -> str:
    return f"{measure}.track_{workload}"


def measures_of(workload: str) -> tuple[str, ...]:
    return ("cost", "time") if workload in TIMED else ("memory",) if workload in MEMORY else ("accuracy",)


def measure(
    names: Collection[str], before: Values, folders: Sequence[str] = (), slowdowns: Mapping[str, float] = {}
) -> Values:
    """Measure the product in `folders`, or else the installed one.

    `slowdowns` seeds a fault: for some workloads, the share by which every call is to take longer.
    """
    passes: Passes = {}
    for _ in range(_MOST_PROCESSES):
        passes = _in_new_process(folders, partial(measure_here, names, before, passes, slowdowns))
        if not (names := unsettled(names, before, passes)):
            break
    return summary(passes)


def summary(passes: Passes) -> Values:
    """A disturbance only ever adds to a cost, so the lowest is kept. A time is the first that was seen."""
    return {name: min(each) if name.startswith("cost.") else each[0] for name, each in passes.items()}


def unsettled(names: Collection[str], before: Values, passes: Passes) -> list[str]:
    """The workloads to time again. A cost that rose may be in a busy spell, and a new one needs three that agree."""

    def is_settled(name: str) -> bool:
        costs, old = sorted(passes.get(name, ())), before.get(name, math.inf)
        if not costs or costs[0] > _CLOSE * old:
            return False
        return costs[0] > old / _CLOSE or (len(costs) >= 3 and costs[2] < _CLOSE * costs[0])

    return [name for name in names if name in TIMED and not is_settled(key("cost", name))]


def measure_here(names: Collection[str], before: Values, passes: Passes, slowdowns: Mapping[str, float]) -> Passes:
    """Add to `passes` in this process, until the costs are settled or its time is up."""
    works = {name: WORKLOADS[name].prepare() for name in names}
    for name, work in works.items():
        answer = work()  # which also compiles
        if name in MEMORY:
            passes[key("memory", name)] = [_peak_bytes(work)]
        elif name in ACCURACY:
            passes[key("accuracy", name)] = [answer]
    works |= {name: slowed(works[name], share) for name, share in slowdowns.items() if name in works}
    end = time.process_time() + _PROCESS_SECONDS
    while (names := unsettled(names, before, passes)) and time.process_time() < end:
        for name, timing in in_turns({name: works[name] for name in names}).items():
            passes.setdefault(key("cost", name), []).append(timing.cost)
            passes.setdefault(key("time", name), []).append(timing.seconds)
    return passes


def slowed(work: Work, share: float) -> Work:
    def slower() -> None:
        start = time.process_time()
        work()
        end = start + (1 + share) * (time.process_time() - start)
        while time.process_time() < end:
            pass

    return slower


def _peak_bytes(work: Work) -> float:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _in_new_process(folders: Sequence[str], call: Callable[[], Passes]) -> Passes:
    os.environ.update(_VARIABLES)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_LIBRARIES)
    with ProcessPoolExecutor(1, context, partial(_enter, folders)) as process:
        return process.submit(call).result()


def _enter(folders: Sequence[str]) -> None:
    if hasattr(os, "sched_setaffinity"):  # before JAX starts, since it sizes its thread pool from this
        os.sched_setaffinity(0, {psutil.Process().cpu_num()})
    sys.path[:0] = folders
    if folders and not importlib.import_module("tailproof").__path__[0].startswith(folders[0]):
        raise ImportError("tailproof was loaded from elsewhere than the commit that is to be measured")

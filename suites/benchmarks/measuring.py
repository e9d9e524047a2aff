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

_CLOSE = 1.035  # costs within this factor count as the same; it is about twice the spread of most
_MOST_PROCESSES, _PROCESS_SECONDS = 3, 4.5
_LEAST_SECONDS = 1.0  # in less, the yardstick may not have had one undisturbed spell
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

    A cost has changed only if no process finds it as it was `before`. A rise gets three processes, since a busy spell
    can be long. A fall gets two, since one can be lucky in where its memory lies. `slowdowns` seeds a fault: for some
    workloads, the share by which every call is to take longer.
    """
    values: Values = {}
    for tries in range(1, _MOST_PROCESSES + 1):
        for name, value in _in_new_process(folders, partial(measure_here, names, before, slowdowns)).items():
            is_unchanged = name.startswith("cost.") and not _change(name, value, before)
            values[name] = value if is_unchanged else min(value, values.get(name, value))
        changes = {name: _change(cost, values[cost], before) for name in names if (cost := key("cost", name)) in values}
        if not (names := [name for name, change in changes.items() if change > 0 or (change < 0 and tries < 2)]):
            break
    return values


def _change(name: str, cost: float, before: Values) -> int:
    """1 for a rise, 0 for none, and -1 for a fall or a benchmark that is new."""
    old = before.get(name, math.inf)
    return (cost > _CLOSE * old) - (cost < old / _CLOSE)


def measure_here(names: Collection[str], before: Values, slowdowns: Mapping[str, float]) -> Values:
    """A disturbance only adds to a time, so passes go on until a cost is as before, or settled."""
    works, values = {name: WORKLOADS[name].prepare() for name in names}, {}
    for name, work in works.items():
        answer = work()  # which also compiles
        if name in MEMORY:
            values[key("memory", name)] = _peak_bytes(work)
        elif name in ACCURACY:
            values[key("accuracy", name)] = answer
    works |= {name: slowed(works[name], share) for name, share in slowdowns.items() if name in works}
    pending: dict[str, list[float]] = {name: [] for name in names if name in TIMED}
    start, stick = time.process_time(), math.inf
    while pending and time.process_time() < start + _PROCESS_SECONDS:
        timings = in_turns({name: works[name] for name in pending})
        may_settle = time.process_time() > start + _LEAST_SECONDS
        for name, timing in timings.items():
            times = pending[name] = sorted([*pending[name], timing.fastest])
            stick = min(stick, timing.yardstick)  # of all passes: in one, it may be disturbed more than the workload
            values[key("cost", name)] = times[0] / stick
            values.setdefault(key("time", name), timing.seconds)
            change = _change(key("cost", name), times[0] / stick, before)
            if may_settle and (change == 0 or (change < 0 and len(times) >= 3 and times[2] < _CLOSE * times[0])):
                del pending[name]
    return values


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


def _in_new_process(folders: Sequence[str], call: Callable[[], Values]) -> Values:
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

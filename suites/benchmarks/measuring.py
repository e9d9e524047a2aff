"""Measure workloads in this process, on the commit that asv has installed."""

import os
import traceback
import tracemalloc
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any, TypeAlias

import psutil

from . import installed
from .workloads import ACCURACY, MEMORY, WORKLOADS, Work
from .yardstick import Timing, in_turns

Results: TypeAlias = dict[str, dict[str, Any] | str]
"""For each workload that was not skipped, its value in each measure, or else the traceback of its failure."""


def measured(names: Iterable[str]) -> Results:
    installed.set_up()
    os.environ["KERAS_BACKEND"] = "jax"
    os.environ["JAX_CPU_ENABLE_ASYNC_DISPATCH"] = "0"  # or each call waits for another thread, which a load delays
    if hasattr(os, "sched_setaffinity"):  # before JAX starts, since it sizes its thread pool from this
        os.sched_setaffinity(0, {psutil.Process().cpu_num()})
    results: Results = {}
    timed = {}
    for name in filter(_can_run, names):
        try:
            work, answer = WORKLOADS[name].warmed()
            if name in ACCURACY:
                results[name] = {"accuracy": round(answer, 6)}
            elif name in MEMORY:
                results[name] = {"memory": _peak_bytes(work)}
            else:
                timed[name] = work
        except Exception:
            results[name] = traceback.format_exc()
    return results | {name: for_asv(timing) for name, timing in in_turns(timed).items()}


def for_asv(timing: Timing) -> dict[str, Any]:
    """A time goes with the range of its calls. asv then flags it only if the ranges of two commits lie far apart."""
    samples = [timing.fastest, timing.median, timing.slowest]
    return {"cost": round(timing.cost, 3), "time": {"samples": samples, "number": 1}}


def _can_run(name: str) -> bool:
    workload = WORKLOADS[name]
    return installed.includes(workload.since) and bool(not workload.library or find_spec(workload.library))


def _peak_bytes(work: Work) -> float:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

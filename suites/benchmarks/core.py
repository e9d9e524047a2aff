"""The workloads as asv benchmarks. One process measures them all, and each benchmark reads its value from that."""

from typing import Any

from .measuring import Values, costs_and_times, key, measures_of, memory_and_accuracy_here, timings_here
from .workloads import WORKLOADS, installed

# The unit of each measure, and what it says of a workload.
_MEASURES = {
    "cost": ("yardsticks", "Its CPU time over that of a fixed yardstick, which a busy machine hardly moves."),
    "time": ("seconds", "Its median CPU time, which moves with the machine's load."),
    "memory": ("bytes", "The most memory that it has allocated at one time."),
    "accuracy": ("|slope - exponent|", "How far the fitted slope is from the theorem's exponent, at seed 0."),
}


def setup_cache() -> Values:
    return costs_and_times([timings_here(installed())]) | memory_and_accuracy_here(installed())


setup_cache.timeout = 900  # type: ignore[attr-defined]
setup_cache.pretty_source = ""  # type: ignore[attr-defined]


def _benchmark(measure: str, name: str) -> Any:
    def track(values: Values) -> float:
        return values[key(measure, name)] if name in installed() else float("nan")  # which asv shows as skipped

    unit, meaning = _MEASURES[measure]
    vars(track).update(
        benchmark_name=key(measure, name),
        pretty_name=f"{name.replace('_', ' ')}: {measure}",
        pretty_source=f"{WORKLOADS[name].sentence} {meaning}",
        unit=unit,
        version=WORKLOADS[name].version,
    )
    return track


globals().update(
    {f"{measure}_{name}": _benchmark(measure, name) for name in WORKLOADS for measure in measures_of(name)}
)

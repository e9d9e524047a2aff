"""The workloads as asv benchmarks. They are measured in turns in `setup_cache`, and each benchmark reports its own."""

from typing import Any

from .measuring import Results, measured
from .workloads import ACCURACY, MEMORY, TIMED, WORKLOADS

# The workloads of each measure, its unit, and what it says.
_MEASURES = {
    "cost": (TIMED, "yardsticks", "Its CPU time over that of a fixed yardstick, which a busy machine hardly moves."),
    "time": (TIMED, "seconds", "Its median CPU time, which moves with the machine's load."),
    "memory": (MEMORY, "bytes", "The most memory that it has allocated at one time."),
    "accuracy": (ACCURACY, "|slope - exponent|", "How far the fitted slope is from the theorem's exponent, at seed 0."),
}


def _without_frameworks() -> Results:
    return measured([name for name, each in WORKLOADS.items() if not each.library])


def _with_frameworks() -> Results:
    """Importing these takes seconds, which `asv run --bench` then spends only if it asks for one of them."""
    return measured([name for name, each in WORKLOADS.items() if each.library])


for _cache in _without_frameworks, _with_frameworks:
    vars(_cache).update(timeout=1800, pretty_source="")


def _benchmark(measure: str, name: str) -> Any:
    def track(results: Results) -> Any:
        if isinstance(result := results.get(name), str):
            raise RuntimeError(f"the workload failed:\n{result}")
        return result[measure] if result else float("nan")  # which asv shows as skipped

    workload, (_, unit, meaning) = WORKLOADS[name], _MEASURES[measure]
    vars(track).update(
        benchmark_name=f"{measure}.track_{name}",
        pretty_name=f"{name.replace('_', ' ')}: {measure}",
        pretty_source=f"{workload.sentence} {meaning}",
        setup_cache=_with_frameworks if workload.library else _without_frameworks,
        unit=unit,
        version=workload.version,
    )
    return track


globals().update(
    {f"{measure}_{name}": _benchmark(measure, name) for measure, (names, *_) in _MEASURES.items() for name in names}
)

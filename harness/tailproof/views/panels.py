"""What the plot of a result or of a race shows, as a panel: its series, its words and how to read it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tailproof.records.comparison import Entry
from tailproof.records.figures import Panel, Series
from tailproof.records.results import Result
from tailproof.views import searches
from tailproof.views.tables import printable, short_name

DELTA_AXIS = "failure probability δ"
STEPS_AXIS = "steps within which a share 1 - δ of the runs reach the goal"
_LARGEST_RATIO = 1e8  # the largest ratio that a comparison's plot spans, so that a divergence does not flatten the rest
_STANDARD_ERRORS = 2.58  # on each side of a 99% interval
NO_THEORY = "No theory predicts tuned runs, so none is drawn."
_RACE_ERROR = "objective value above its minimum"


def of_result(result: Result) -> Panel | None:
    if searches.is_search(result):
        return searches.error_over_bound(result)
    with np.errstate(all="ignore"):  # a curve with a wild exponent overflows, and that part is not drawn
        for key, panel in ("grid", _rate), ("bounds", _rough), ("span", _tail), ("deltas", _tail_of_first_release):
            if key in result.data:
                return panel(result)
    return None


def _rate(result: Result) -> Panel:
    grid, errors, spread = (np.array(result.data[key], float) for key in ("grid", "errors", "relative_standard_errors"))
    reach, axis = np.exp(_STANDARD_ERRORS * spread), result.data["axis"]
    statistic = result.data.get("statistic") if result.data.get("runs") != 1 else None
    points = f"A point is the {statistic} of the runs, with its interval. " * bool(statistic)
    return Panel(
        f"The rate of {short_name(result.candidate)}",
        "horizon T" if axis == "T" else axis,
        _error(result),
        _slopes(result, grid, errors, errors / reach, errors * reach),
        x_log=True,
        reading=f"{points}On these logarithmic axes a rate is a slope, which passes if its whole interval is in the "
        "shaded range. The theory gives only a slope, so its line starts at the fit.",
    )


def _rough(result: Result) -> Panel | None:
    """One horizon gives no curve."""
    horizons, bounds = list(result.data["horizons"]), list(result.data["bounds"])
    if len(horizons) < 2:
        return None
    errors, lows, highs = (np.array(result.data["shares"], float).T * bounds).tolist()
    series = [
        Series("measured", horizons, errors, (lows, highs), "points"),
        Series("proven bound", horizons, bounds, style="theory"),
        Series("code that does not move", horizons, [result.data["at_start"]] * len(horizons)),
    ]
    reading = "A point is the mean of the runs on the worst problem, and passes if its interval is under the bound."
    title = f"{short_name(result.candidate)} on a rough problem"
    return Panel(title, "horizon T", _error(result), series, x_log=True, reading=reading)


def _error(result: Result) -> str:
    return result.data.get("error") or "the claim's error"


def _slopes(result: Result, x: Any, y: Any, low: Any, high: Any) -> list[Series]:
    """The points, and straight lines on logarithmic axes that all start where the fitted one does."""
    slope, logs = result.estimate or 0.0, np.log(x / x.min())
    start = np.exp(np.mean(np.log(y) - slope * logs))
    lines = _fit_and_theory(result, "slope", x, lambda power: start * np.exp(power * logs), 0.8 * np.nanmin(low))
    return [Series("measured", x.tolist(), y.tolist(), (low.tolist(), high.tolist()), "points"), *lines]


def _fit_and_theory(result: Result, name: str, x: Any, curve: Callable[[float], Any], floor: float) -> list[Series]:
    """`curve` gives the line for a value of the estimate. With no lower limit, the shading goes down to `floor`."""
    series = []
    if result.estimate is not None:
        series.append(Series(f"fit: {name} {result.estimate:.3g}", x.tolist(), curve(result.estimate).tolist()))
    if result.target is not None:
        least, most = result.data["allowed"]
        high, theory = curve(most), curve(result.target)
        low = np.full(len(x), min(floor, theory.min())) if least is None else curve(least)
        claimed = f"theory: {'at most' if least is None else name} {result.target:.3g}"
        claimed = "theory: log(1/δ)" if result.target == 0 and "of 1/δ" in name else claimed  # the limit of a power law
        series.append(Series(claimed, x.tolist(), theory.tolist(), style="theory"))
        series.append(Series("allowed", x.tolist(), high.tolist(), (low.tolist(), high.tolist()), "region"))
    return series


def _tail(result: Result) -> Panel:
    data, timed = result.data, "law" in result.data
    deltas, (values, lows, highs) = np.array(data["deltas"]), np.array(data["quantiles"], float).T
    curves, in_logs = _tail_curves(result, values), "log" in data.get("quantity", "")
    power = 0 if in_logs else data.get("power_of_delta", [result.estimate])[0] or 0
    y_log = bool(power > 0.2 and np.min([lows.min(), *(np.min(each.y) for each in curves)]) > 0)
    straight = "A power of 1/δ ends as a straight line." if y_log else "Growth like log(1/δ) is a straight line."
    claimed = "The theory gives only the growth, so its curve starts at the fit." if result.target is not None else ""
    return Panel(
        f"The {'price of confidence' if timed else 'worst runs'} of {short_name(result.candidate)}",
        DELTA_AXIS,
        STEPS_AXIS if timed else f"(1 - δ)-quantile of {_error(result)}",
        [Series("measured", deltas.tolist(), values.tolist(), (lows.tolist(), highs.tolist()), "points"), *curves],
        x_log=True,
        y_log=y_log,
        x_reversed=True,
        reading=f"Only a share δ of the runs lie above each point. {straight} {claimed or 'No law is claimed.'}",
    )


def tail_theory(result: Result) -> Series | None:
    """The theory's curve in a tail result's own plot, if a law is claimed."""
    with np.errstate(all="ignore"):
        curves = _tail_curves(result, np.array(result.data["quantiles"], float)[:, 0])
    return next((each for each in curves if each.style == "theory"), None)


def _tail_curves(result: Result, values: Any) -> list[Series]:
    """Curves over the fitted range. The offset and the scale, which no theory fixes, are fitted to the quantiles."""
    data, (first, last), quantity = result.data, result.data["span"], result.data.get("quantity", "")
    in_logs, per_decade = "log" in quantity, "steps" in quantity
    power = data["power_of_delta"][0] if per_decade else result.estimate
    deltas, drawn = np.array(data["deltas"]), np.geomspace(first, last, 20)

    def shape(power: float, deltas: Any) -> Any:
        """For every power, it starts at 0 with the same slope."""
        logs = np.log(np.log(deltas) / math.log(first) if in_logs else first / deltas)
        return np.expm1(power * logs) / power if power else logs

    within = (deltas <= 1.01 * first) & (values > 0)
    if power is None or within.sum() < 2 or not np.isfinite(fitted := shape(power, deltas[within])).all():
        return []
    terms = np.c_[np.ones_like(fitted), fitted] / values[within, None]  # so that each point counts by its ratio
    offset, scale = np.linalg.lstsq(terms, np.ones_like(fitted), rcond=None)[0]

    def curve(value: float) -> Any:
        if per_decade:
            return offset + scale * shape(power, drawn) * value / np.float64(result.estimate or math.nan)
        return offset + scale * shape(value, drawn)

    name = "steps for a tenfold smaller δ," if per_decade else quantity.replace("delta", "δ") + ","
    return _fit_and_theory(result, name, drawn, curve, values.min())


def _tail_of_first_release(result: Result) -> Panel:
    deltas, quantiles = np.array(result.data["deltas"]), np.array(result.data["quantiles"], float).T
    x, name = (1 / deltas, "1/δ") if result.two_sided else (np.log(1 / deltas), "log(1/δ)")
    return Panel(
        f"The worst runs of {short_name(result.candidate)}",
        f"{name}, for the failure probability δ",
        f"(1 - δ)-quantile of {_error(result)}",
        _slopes(result, x, *quantiles),
        x_log=True,
        reading=f"Only a share δ of the runs lie above each point. The slope is the power of {name}.",
    )


def of_setting(entries: Sequence[Entry]) -> list[Panel]:
    """The convergence of the methods on one problem under one noise law, and the quantiles of their final errors."""
    measured, paths, tails = [entry for entry in entries if entry.curves], [], []
    if not measured:
        return []
    ceiling = _LARGEST_RATIO * min(min(entry.curves["median"]) for entry in measured)
    for entry in measured:
        low, median, high, quantiles = (
            np.minimum(entry.curves[key], max(ceiling, 10 * entry.curves["median"][0])).tolist()
            for key in ("low", "median", "high", "quantiles")
        )
        paths.append(Series(entry.method, entry.curves["budgets"], median, (low, high)))
        tails.append(Series(entry.method, entry.curves["deltas"], quantiles))
    setting = printable(f"{measured[0].problem}, {measured[0].noise}")
    return [
        Panel(
            f"Convergence: {setting}",
            "stochastic gradients used",
            _RACE_ERROR,
            paths,
            x_log=True,
            reading="Lower is better. A line is a method's median run, and its band holds the middle 80% of its runs. "
            + NO_THEORY,
        ),
        Panel(
            f"The worst runs: {setting}",
            DELTA_AXIS,
            f"(1 - δ)-quantile of the final {_RACE_ERROR}",
            tails,
            x_log=True,
            x_reversed=True,
            reading="Only a share δ of a method's runs end above its line. A line that climbs steeply to the right "
            f"shows rare runs that are far worse than the usual one. {NO_THEORY}",
        ),
    ]

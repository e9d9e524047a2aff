"""`tailproof tail`: the tail of gradient noise, what clipping would do to it, and the theorems' schedules."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from tailproof.errors import UsageError
from tailproof.log_analysis import settings, story, trend
from tailproof.log_analysis.clipping import Thresholds
from tailproof.log_analysis.curves import Curves
from tailproof.log_analysis.drift import PooledNorms, RunNorms
from tailproof.log_analysis.samples import read_as
from tailproof.log_analysis.settings import Account, Topic
from tailproof.log_analysis.tail_estimates import FEWEST, Shape, TailFit, clipped_count, is_coarse
from tailproof.log_analysis.timeline import Timeline, in_time, part, timelines
from tailproof.records.analysis import CONFIDENCE, AnalysisData
from tailproof.records.figures import Figure, Panel, Series
from tailproof.records.numbers import interval
from tailproof_reference.interfaces import Floats
from tailproof_reference.schedules import weakly_convex as schedules

_TOPIC = Topic("tail", "norms", "norm", seeds_differ=1.25)
_LIGHT_INDEX = 4  # above this, even the squared norm has a variance
_FEWEST_FOR_THRESHOLD = 20  # the threshold clips one step in 20
_INDEX_GAP = 0.05  # p stays this far below the lowest plausible tail index, at which sigma is infinite
_NOTABLE_INFLATION = 1.5  # a smaller one widens an interval by under a quarter, and is not mentioned
_WIDEST_FOR_SIGMA = 2  # high / low of the index. With a wider interval, p is mostly chosen from an overestimate.
_ESTIMATES = (
    "tail_index",
    "interval",
    "tail_index_at_least",
    "theta",
    "theta_interval",
    "p",
    "sigma",
    "sigma_interval",
    "heavy",
    "threshold",
    "relative_threshold",
)


def analyse(
    noise: Curves,
    *,
    p: float | None,
    lipschitz: float | None,
    diameter: float | None,
    horizon: int | None,
    repeats: bool,
) -> AnalysisData:
    if p is not None and not 1 < p <= 2:
        raise UsageError(f"p must be in (1, 2], got {p:g}")
    if lipschitz is None and (diameter or horizon):
        raise UsageError("a schedule needs --lipschitz, the bound G on the gradient's norm")
    account_of = partial(_account, p=p, lipschitz=lipschitz, diameter=diameter, horizon=horizon)
    return settings.analysis(noise, _TOPIC, account_of, repeats)


def _account(noise: Curves, is_alone: bool, *, p: float | None, lipschitz: float | None, **known: Any) -> Account:
    noise = in_time(noise)
    told = [*timelines(noise, of_norms=True)]
    sizes = [part(each.values, each.healthy) for each in told]
    count, kinds = sum(map(np.count_nonzero, sizes)), [event.kind for each in told for event in each.events]
    has_events, runs = bool({*kinds} - {"restart"}), f" of {len(told):,} runs" * (len(told) > 1)
    if (
        is_alone
        and not has_events
        and noise.windows is None
        and (given := np.count_nonzero(np.isfinite(noise.values) & (noise.values != 0))) < FEWEST
    ):
        advice = f"A tail needs {FEWEST}, and a clear answer thousands: log every step, or give several runs."
        raise UsageError(
            " ".join([f"too few samples: {given} that are not 0, read as {read_as(noise)}.", *noise.notes, advice])
        )
    usable = told[0].healthy & (told[0].values > 0) if len(told) == 1 else np.zeros(1, bool)
    stretches = trend.stretches(part(told[0].steps, usable), part(told[0].values, usable), of_norms=True)
    values: dict[str, Any] = {"samples": len(noise.values), "runs": len(told), "confidence": CONFIDENCE}
    values |= {"healthy_samples": sum(map(len, sizes)), "warm_up": sum(each.warm_up for each in told)}
    values |= {"stretches": [each._asdict() for each in stretches], "spikes": kinds.count("spike"), "drift": None}
    values |= {"shape": Shape.UNDECIDED.value, **dict.fromkeys(_ESTIMATES), "thresholds": [], "censored": 0}
    values |= {"clipping_helps": None, "means": noise.windows is not None}
    figures: list[Figure] = []
    if noise.windows is not None:
        headline, lines = _of_means(noise.windows)
    elif count < _FEWEST_FOR_THRESHOLD:
        headline, lines = f"Undecided: only {count} norms are healthy.", []
    else:
        pool = PooledNorms([RunNorms(each) for each in sizes if each.any()])
        headline, lines, figures = _of_norms(pool, _overflows(told), has_events, p, values)
    if lipschitz is not None:
        lines += _schedules(values, lipschitz, **known)
    if onsets := [each.divergence.step for each in told if each.divergence]:
        which = f"{len(onsets):,} of {len(told):,} runs diverge, the first" if runs else "The run diverges"
        headline = (
            f"{which} at step {story.step(min(onsets))}. In the healthy part: {headline[0].lower()}{headline[1:]}"
        )
    elif spikes := values["spikes"]:
        headline = (
            f"Apart from {f'{spikes} spikes' if spikes > 1 else 'one spike'}: {headline[0].lower()}{headline[1:]}"
        )
    source = (
        f"{len(noise.values):,} samples{runs}, read as {read_as(noise)}, of which {values['healthy_samples']:,} are "
        f"healthy. Intervals are at {CONFIDENCE:.0%}."
    )
    opening = [*story.sentences(told, stretches, "norm")]
    return Account(told, headline, opening, [source, *noise.notes, *lines], values, figures, _row(values))


def _overflows(told: Sequence[Timeline]) -> int:
    """The NaN and inf among the healthy steps. Those before the first finite norm are a loss scaler's warm-up."""
    starts = (max(each.warm_up, int(np.isfinite(each.values).argmax())) for each in told)
    return sum(
        int(np.count_nonzero(each.calm[start:] & ~np.isfinite(each.values[start:])))
        for each, start in zip(told, starts, strict=True)
    )


def _row(values: dict[str, Any]) -> dict[str, str]:
    return {
        "noise": {True: "heavy", False: "light", None: "undecided"}[values["heavy"]],
        "index": f"{values['tail_index']:.3g}" if values["tail_index"] else "-",
        "clip at": f"{values['threshold']:g}" if values["clipping_helps"] else "-",
    }


def _of_means(windows: Floats) -> tuple[str, list[str]]:
    return f"Undecided: these are means of {np.median(windows):,.0f} steps each, and no norms of single steps.", [
        "A mean hides the large steps, so means show the timeline, but neither the tail nor what a threshold would "
        "clip. For those, log the norm at every step."
    ]


def _of_norms(
    pool: PooledNorms, overflows: int, has_events: bool, p: float | None, values: dict[str, Any]
) -> tuple[str, list[str], list[Figure]]:
    """Return a headline, sentences and figures about the healthy norms, and add their estimates to `values`."""
    tail = TailFit.of_sequence(pool.steady, overflows)
    clipping, lines = Thresholds(pool, tail), []
    values |= {"drift": pool.is_rescaled, "censored": tail.censored, **clipping.values}
    if tail.censored:
        lines.append(
            f"Steps that overflowed to inf or NaN count as censored, which is larger than any finite norm: "
            f"{overflows:,}. Clipping cannot repair such a step, so skip it. Each bias below is a lower bound."
        )
    elif overflows:
        lines.append(
            f"Steps that overflowed to inf or NaN are left out: {overflows:,}. The largest finite norms are not cut "
            "off, so these struck norms of any size, as a loss scaler's do."
        )
    if np.count_nonzero(pool.sizes) < FEWEST * 3 // 4:  # the shortest log that is read may lose a quarter as warm-up
        return "Undecided: too few norms are healthy to show a tail.", [*lines, *clipping.table()], []
    if pool.is_rescaled:
        lines.append(
            f"The median ranges from {pool.scales[0]:.3g} to {pool.scales[1]:.3g}, so the tail is that of each "
            "norm divided by the median around it."
        )
    if clipped := max(map(clipped_count, [pool.sizes, *(run.sizes for run in pool.runs)])):
        headline = f"Undecided: the largest {clipped:,} samples are equal, as after clipping."
        lines.append(
            "Clipping hides the tail, and what any other threshold would do. Record the norm before it is clipped. "
            "If it was only rounded, log more digits."
        )
        return headline, lines, [tail_figure(tail)]
    shape = Shape.UNDECIDED if is_coarse(pool.sizes) or (overflows and tail.shape is Shape.LIGHTER) else tail.shape
    helps = clipping.helps(shape is Shape.POWER)
    headline, findings = _estimate(pool, tail, shape, p, values)
    is_light = shape is Shape.LIGHTER or clipping.is_narrow or (values["tail_index_at_least"] or 0) > _LIGHT_INDEX
    heavy = True if helps or shape is Shape.POWER else False if is_light and not overflows else None
    values |= {"shape": shape.value, "heavy": heavy, "clipping_helps": helps}
    if heavy is None:
        words = "The log cannot tell whether the noise is heavy."
    else:
        words = f"The noise is {'heavy-tailed' if helps else 'only mildly heavy-tailed' if heavy else 'light'}."
    lines = [*clipping.advice(helps, has_events), *lines, *findings, *clipping.table()]
    return f"{words} {headline}", lines, [tail_figure(tail)]


def _estimate(
    pool: PooledNorms, tail: TailFit, shape: Shape, p: float | None, values: dict[str, Any]
) -> tuple[str, list[str]]:
    if is_coarse(pool.sizes):
        return "Undecided: the largest samples have too few distinct values.", ["Log the norm with more digits."]
    index, lines = tail.index(tail.count), []
    if tail.inflation > _NOTABLE_INFLATION:
        lines.append(f"Large norms come in clusters, so {tail.inflation:.1f} samples count as one independent sample.")
    if shape is Shape.POWER:
        headline = f"A power tail, of index {interval(index)}."
        values |= {"tail_index": index.value, "interval": index[1:], "tail_index_at_least": index.low}
        lines.append(
            f"The index rests on the largest {tail.count:,} samples, and its interval allows for a tail that nears its "
            "power slowly. Moments of an order below the index are finite, so the variance is finite above 2."
        )
        lines += _moments(pool, tail, p, values)
    elif shape is Shape.LIGHTER:
        shown = tail.theta._replace(high=math.inf) if tail.theta_may_grow else tail.theta
        headline = f"No power tail. Over the observed range it is sub-Weibull, with theta {interval(shown)}."
        theta = max(0.5, tail.theta.high)
        values |= {"theta": shown.value, "theta_interval": shown[1:], "p": p or 2.0}
        values |= {"sub_weibull_theta": theta, "sub_weibull_sigma": tail.sub_weibull_scale(theta)}
        values["sigma"] = tail.empirical_moment_root(values["p"])
        lines.append("Gaussian noise has a theta of 0.5, and exponential noise 1. A larger theta is a heavier tail.")
        if tail.theta_may_grow:
            lines.append(
                "Theta has no upper bound, since it may go on growing beyond the sample, as a lognormal's does."
            )
        lines.append(
            "For a theorem's noise assumption, take p = {p:g} with sigma = {sigma:.4g}; or, to be on the safe side of "
            "the estimate, theta = {sub_weibull_theta:.3g} with sigma = {sub_weibull_sigma:.4g}.".format(**values)
        )
    else:
        if tail.shape is Shape.LIGHTER:
            return "The finite norms have a light tail, but the sizes of the overflows are unknown.", lines
        values["tail_index_at_least"] = tail.lowest_index
        why = ": a lognormal law fits" * tail.may_be_lognormal
        headline = f"The tail's shape is undecided{why}. The index is at least {tail.lowest_index:.3g}."
        lines.append(
            "The samples are too few to decide, or their tail lies between a power and a Weibull one, as a lognormal "
            "tail does. So the index has no upper bound, and theta no interval."
        )
    if pool.is_rescaled and values["sigma"]:
        lines.append("Sigma changes with the scale, so it is given where the median is largest, with no interval.")
    return headline, lines


def _moments(pool: PooledNorms, tail: TailFit, p: float | None, values: dict[str, Any]) -> Iterator[str]:
    index = tail.index(tail.count)
    chosen = p or min(2.0, math.floor(100 * (index.low - _INDEX_GAP)) / 100)
    if not 1 < chosen < index.value:
        wanted = f"p = {p:g}. Without --p, the largest that is safe is taken" if p else "some p > 1"
        yield f"No theorem applies: the index may be as low as {index.low:.3g}, and must exceed {wanted}."
        return
    sigma = tail.sigma(chosen, pool.steady)
    is_vague = index.high > _WIDEST_FOR_SIGMA * index.low
    values |= {"p": chosen, "sigma": sigma.value, "sigma_interval": None if pool.is_rescaled or is_vague else sigma[1:]}
    yield (
        f"E |noise|^p is sigma^p for p = {chosen:g}, with sigma = "
        f"{interval(sigma) if values['sigma_interval'] else f'{sigma.value:.3g}'} from the fitted tail. "
        f"The samples alone would give {tail.empirical_moment_root(chosen):.3g}."
    )
    if chosen >= index.low:
        yield f"The index may be as low as {index.low:.3g}. Then sigma is infinite, and no theorem applies."
    if is_vague and not pool.is_rescaled:
        yield "Sigma has no interval, since the index is not known to within a factor of 2."


def _schedules(values: dict[str, Any], lipschitz: float, diameter: float | None, horizon: int | None) -> Iterator[str]:
    if values["p"] is None:
        yield "No sigma could be estimated, so there is no schedule."
        return
    try:
        known = {"diameter": math.inf if diameter is None else diameter, "horizon": 1 if horizon is None else horizon}
        c = schedules.Constants(lipschitz=lipschitz, sigma=values["sigma"], p=values["p"], **known)  # type: ignore[arg-type]
    except ValueError as error:
        raise UsageError(str(error)) from error
    noise, smooth = f"{c.sigma:.4g} t^{1 / c.p:.4g}", f"{lipschitz:g} sqrt(t)"
    rules = {
        "theorem-5.1": (
            schedules.theorem_5_1,
            f"Clip-SGD: threshold = max({2 * lipschitz:g}, {noise}), step = 1 / max(threshold, {smooth})",
        )
    }
    if diameter is not None and math.isfinite(diameter):
        rules["theorem-4.2"] = (schedules.theorem_4_2, f"SGD: step = {diameter:g} / max({smooth}, {noise})")
    values["schedules"] = {}
    yield "A theorem's schedule guards against the worst case. `tailproof compare --noise` tunes one for practice."
    for name, (theorem, formula) in rules.items():
        fixed = {argument: schedule(c.horizon) for argument, schedule in theorem(c).items()} if horizon else {}
        values["schedules"][name] = {"formula": formula, **fixed}
        yield f"{name.capitalize().replace('-', ' ')}, {formula}"
        if fixed:
            yield f"  for {horizon:,} steps, throughout: " + ", ".join(
                f"{key} = {value:.4g}" for key, value in fixed.items()
            )


def tail_figure(tail: TailFit) -> Figure:
    n, count, above = tail.total, tail.count, tail.censored
    ranks = np.unique(np.geomspace(1, np.count_nonzero(tail.sizes), 200).astype(int))
    top, depth = ranks[ranks <= tail.top_count], np.log((n + 1) / (above + ranks))
    power = tail.sizes[tail.threshold_count] * ((above + tail.threshold_count) / (above + top)) ** (
        1 / tail.index(count).value
    )
    weibull = (
        tail.sizes[tail.shape_count]
        * (depth[: len(top)] / math.log(n / (above + tail.shape_count))) ** tail.weibull_theta
    )
    survival = [
        Series(label, sizes.tolist(), ((above + ranks[: len(sizes)]) / n).tolist())
        for label, sizes in (
            ("samples", tail.sizes[ranks - 1]),
            ("fitted power tail", power),
            ("fitted Weibull tail", weibull),
        )
    ]
    values, lows, highs = np.minimum([tail.index(k) for k in tail.counts], 100).T.tolist()
    panels = [
        Panel(
            "The share of samples above a size",
            "size",
            "share",
            survival,
            x_log=True,
            reading="A power tail is straight here, and a lighter one bends downwards. "
            "Both curves are fits, and no theory says which should hold.",
        ),
        Panel(
            "The index, by the samples used",
            "largest samples used",
            "tail index",
            [Series("samples", tail.counts, values, (lows, highs))],
            x_log=True,
            reading="A power tail gives a level line. An index that keeps rising to the left points to a lighter tail.",
        ),
    ]
    return Figure(
        "tail",
        f"The band is the interval that a power tail would have, and the index is read at {count:,} samples. "
        "If the noise's scale drifts, the samples are rescaled to where it is largest.",
        panels,
    )

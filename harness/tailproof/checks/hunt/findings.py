"""What a search reports: what it found, and no more than it tested."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from tailproof.cases.assumptions.bad_luck import Planted, Spikeless, Tilted, Unlucky
from tailproof.checks.hunt import exceeding
from tailproof.checks.hunt.confirming import Point, RayGrowth, fresh
from tailproof.checks.hunt.errors import objective_of
from tailproof.checks.hunt.exceeding import Excess
from tailproof.checks.hunt.following import UNCONVERGED, Follower
from tailproof.checks.hunt.rays import Ray
from tailproof.checks.hunt.setting import Setting, symbol
from tailproof.checks.hunt.stored import as_data
from tailproof.checks.hunt.worst_case import Hunter
from tailproof.checks.statistical import EarlyVerdictError
from tailproof.numerics import statistics
from tailproof.numerics.statistics import Estimate
from tailproof.profiles import CONFIDENCE
from tailproof.records.results import Finding, Verdict

_REFUTED = "Refuted, on this small instance"
_HIGHEST_POWER = 12  # of a constant in any term that is a product of powers
_LARGEST_LOG = 700.0  # that has an exponential
_LARGE_FACTOR = 10  # false bounds have passed at a few times this, where other seeds refuted them


def on_ray(follower: Follower, growth: RayGrowth, judged: Sequence[RayGrowth]) -> Finding:
    """The finding that shows one ray, with that ray's verdict."""
    hunter, ray, points, verdict = follower.hunter, growth.ray, growth.points, growth.verdict
    guarantee = hunter.guarantee
    _require_members(hunter, points)
    data = _data(follower, points, ray)
    slope, claimed = _slopes(hunter, growth, data)
    seen = f"{slope.value:.3g} [{slope.low:.3g}, {slope.high:.3g}] in {data['axis']}, where the claim is {claimed:.3g}"
    seen = f"{'the oracle calls have' if guarantee.samples else 'the worst error has'} a slope of {seen}"
    seen = f"as {ray.name}, {seen}" if ray.name != "T grows" else seen
    if verdict is Verdict.FAIL:
        summary = f"{_REFUTED}: {seen}"
        details = [*_described(hunter, points[-1]), _outgrown(hunter, growth), *_term(follower, ray, points[-1])]
    elif verdict is Verdict.INCONCLUSIVE:
        summary = f"Not refuted, and not cleared: {seen}. {_doubt(growth)}"
        details = [*_described(hunter, points[-1]), _outgrown(hunter, growth), *_scope(follower)]
    else:
        closest = _closest(hunter) if guarantee.is_absolute else points[-1]
        summary = f"Not refuted: {_how_close(hunter, closest) if guarantee.is_absolute else seen}"
        details = [*_described(hunter, closest), *_scope(follower)]
        if growth.saturates and min(growth.excess.high, growth.late.high) > ray.margin:
            early = growth.late.value + growth.slowing
            summary += f". Error over bound still grows, but it saturates: its power fell from {early:.2g} to "
            summary += f"{growth.late.value:.2g}"
        details += [f"The steepest ray: {seen}."] * guarantee.is_absolute
        if guarantee.is_absolute and growth.late.low > ray.margin:
            details.append(_outgrown(hunter, growth))
    details += [line for each in judged if each is not growth for line in _other_ray(hunter, each)]
    details.append(f"The search tried {hunter.tried:,} instances, and these errors are from fresh seeds.")
    data["allowed"] = (-math.inf, claimed + ray.margin * (guarantee.power_of_accuracy if guarantee.samples else 1))
    finding = Finding(verdict, summary, tuple(details), slope.value, slope[1:], CONFIDENCE, claimed, False, data)
    if verdict is Verdict.PASS:
        finding = _with_caution(hunter, closest, finding)
    return _finding(hunter, points, ray, finding)


def exceeded(follower: Follower, excess: Excess) -> Finding:
    """The refutation by one instance."""
    hunter, point = follower.hunter, excess.point
    _require_members(hunter, [point])
    constant, data = hunter.guarantee.constant, _data(follower, [point], None)
    [ratio], [error], [bound] = data["ratios"], data["errors"], data["bounds"]
    allowed = f"where the claim is at most {constant:g}" if constant else "which no absolute constant explains"
    summary = f"{_REFUTED}: {_quantity(hunter)} is {ratio:.4g} times the bound, {allowed}"
    measured = f"Measured {error:.4g}, against a bound of {bound:.4g}. On fresh seeds the ratio is at least "
    details = (*_described(hunter, point), f"{measured}{excess.least:.4g}.", *_term(follower, None, point))
    finding = Finding(
        Verdict.FAIL, summary, details, ratio, (excess.least, math.inf), exceeding.CONFIDENCE, constant, False, data
    )
    return _finding(hunter, [point], None, finding)


def without_growth(follower: Follower) -> Finding:
    """The finding if no ray could be judged."""
    hunter = follower.hunter
    if not follower.rays and not hunter.guarantee.is_absolute:
        return Finding(
            Verdict.INCONCLUSIVE,
            f"Not refuted, and not tested: at T = {hunter.guarantee.horizons[0]:,} the worst error is over "
            f"{UNCONVERGED:.0%} of that at the start, at every size of noise and problem. Either the method does not "
            "converge, or it needs longer horizons: set them with horizons=",
        )
    if all(each.log_ratio == -math.inf for each in hunter.worst.values()):
        reason = "in every setting the statement claims nothing, or the error is mere rounding"
        return Finding(Verdict.INCONCLUSIVE, f"Not refuted, and not tested: {reason}")
    closest = _closest(hunter)
    _require_members(hunter, [closest])
    summary = f"Not refuted: {_how_close(hunter, closest)}, and on every ray it falls to the level of rounding"
    details = (*_described(hunter, closest), *_scope(follower))
    finding = Finding(Verdict.PASS, summary, details, data=_data(follower, [closest], None))
    return _finding(hunter, [closest], None, _with_caution(hunter, closest, finding))


def _with_caution(hunter: Hunter, closest: Point, passed: Finding) -> Finding:
    """A factor that the theorem leaves open excuses any ratio, but a large one may be growth that the search missed."""
    factor_is_open = hunter.guarantee.is_absolute and not hunter.guarantee.constant
    if not (factor_is_open and closest.measured.log_ratio >= math.log(_LARGE_FACTOR)):
        return passed
    caution = "That ratio is large for an absolute constant, so the bound may still be false: try another --seed"
    return replace(passed, summary=f"{passed.summary}. {caution}", data={**passed.data, "attention": True})


def _finding(hunter: Hunter, points: Sequence[Point], ray: Ray | None, finding: Finding) -> Finding:
    """The finding with its instances, which a failure holds as its counterexample."""
    stored, delta = as_data(hunter, points, ray), min(setting["delta"] for setting, _ in points)
    finding = replace(finding, smallest_delta=delta if delta < hunter.guarantee.usual["delta"] else None)
    if finding.verdict is Verdict.FAIL:
        return replace(finding, counterexample=stored)
    return replace(finding, data={**finding.data, "instances": stored})


def _require_members(hunter: Hunter, points: Sequence[Point]) -> None:
    """An objective outside the theorem's class is no evidence for or against the theorem."""
    problems = hunter.guarantee.problems
    for point in points:
        instance = hunter.member_of(*point).instance
        if failed := problems.audit(objective_of(instance), instance.parameters):
            summary = f"Not tested: this objective is not in the class {type(problems).__name__}"
            details = (*_described(hunter, point), f"The objective breaks: {'; '.join(failed)}.")
            raise EarlyVerdictError(Verdict.ERROR, summary, details)


def _data(follower: Follower, points: Sequence[Point], ray: Ray | None) -> dict[str, Any]:
    hunter, measured = follower.hunter, [each.measured for each in points]
    guarantee = hunter.guarantee
    claims = [
        guarantee.log_claim(hunter.member_of(*each).instance.parameters, math.exp(each.measured.log_error))
        for each in points
    ]
    data = {
        **(_axis(ray, len(points)) if ray else {"axis": "T", "grid": [points[0].setting.horizon]}),
        "claim": "samples" if guarantee.samples else "bound" if guarantee.is_absolute else "exponent",
        "constant": guarantee.constant,
        "quantile": guarantee.quantile,
        "error": "oracle calls" if guarantee.samples else str(guarantee.error),
        "statistic": "worst quantile" if guarantee.quantile else "worst mean",
        "errors": [each.calls if guarantee.samples else math.exp(each.log_error) for each in measured],
        "relative_standard_errors": [math.sqrt(each.variance) for each in measured],
        "bounds": [math.exp(each) for each in claims],
        "ratios": [_ratio(hunter, each.log_ratio) for each in measured],
        "runs": min(each.runs for each in measured),
        "runs_by_point": [each.runs for each in measured],
        "tried": hunter.tried,
        "ray": ray and ray.name,
        "rays": [_searched(hunter, each) for each in follower.rays],
    }
    if guarantee.samples and ray and ray.name == "T grows":
        data |= {"axis": "1/eps", "grid": [math.exp(-each.log_error) for each in measured]}
    return data


def _axis(ray: Ray, count: int) -> dict[str, Any]:
    """The axis and its values, inverted if the constant shrinks."""
    values = [each.coordinate(ray.axis) for each in ray.points[:count]]
    if ray.points[-1].coordinate(ray.axis) < values[0]:
        return {"axis": f"1/{symbol(ray.axis)}", "grid": [1 / each for each in values]}
    return {"axis": symbol(ray.axis), "grid": values}


def _searched(hunter: Hunter, ray: Ray) -> dict[str, Any]:
    axis, sigma = _axis(ray, len(ray.points)), ray.points[0]["sigma"]
    seen = [
        (x, hunter.worst[at].log_ratio) for x, at in zip(axis["grid"], ray.points, strict=True) if at in hunter.worst
    ]
    seen = [(x, _ratio(hunter, ratio)) for x, ratio in seen if ratio > -math.inf]
    name = ray.name + f", at sigma = {sigma:.2g}" * (
        sigma == ray.points[-1]["sigma"] != hunter.guarantee.usual["sigma"]
    )
    return {"name": name, "axis": axis["axis"], "grid": [x for x, _ in seen], "ratios": [each for _, each in seen]}


def _ratio(hunter: Hunter, log_ratio: float) -> float:
    """The error over the bound, or the calls over the claimed calls."""
    power = hunter.guarantee.power_of_accuracy if hunter.guarantee.samples else 1
    return math.exp(min(power * log_ratio, _LARGEST_LOG))


def _slopes(hunter: Hunter, growth: RayGrowth, data: Mapping[str, Any]) -> tuple[Estimate, float]:
    """The slopes of what was measured and of what is claimed, over the points at which something is claimed."""
    claimed = np.isfinite([each.measured.log_ratio for each in growth.points])
    grid, errors, bounds, spreads = (
        np.array(data[key], dtype=np.float64)[claimed]
        for key in ("grid", "errors", "bounds", "relative_standard_errors")
    )
    if data["axis"] == "1/eps" and np.ptp(np.log(grid)) == 0:
        return Estimate(math.inf, math.inf, math.inf), hunter.guarantee.power_of_accuracy
    target = float(statistics.line(np.log(grid), np.log(bounds))[0])
    if hunter.guarantee.samples:  # the calls are exact, and the noise is in the error that they buy
        along = statistics.line(np.log(grid), np.log(errors))[0] if data["axis"] == "1/eps" else 0.0
        spreads = spreads * along
    return statistics.slope(grid, np.log(errors), spreads**2, data["runs"], CONFIDENCE), target


def _quantity(hunter: Hunter) -> str:
    return "the number of oracle calls" if hunter.guarantee.samples else "the worst error"


def _closest(hunter: Hunter) -> Point:
    return fresh(
        hunter, max(hunter.worst, key=lambda each: (round(hunter.worst[each].log_ratio, 2), -hunter.size(each)))
    )


def _how_close(hunter: Hunter, closest: Point) -> str:
    constant, ratio = hunter.guarantee.constant, _ratio(hunter, closest.measured.log_ratio)
    return f"{_quantity(hunter)} came to {ratio:.3g} times the bound" + (
        f", where {constant:g} is allowed" if constant else ""
    )


def _outgrown(hunter: Hunter, growth: RayGrowth) -> str:
    last, rival, axis = growth.points[-1], growth.rival, _axis(growth.ray, 1)["axis"]
    if growth.outgrows and growth.is_moderate:  # the rival is one in which another term leads
        rival = growth.points[0]
    ratio, usual = (_ratio(hunter, each.measured.log_ratio) for each in (last, rival))
    power = growth.late.value * (hunter.guarantee.power_of_accuracy if hunter.guarantee.samples else 1)
    return (
        f"At the last point {_quantity(hunter)} is {ratio:.3g} times the bound, against {usual:.3g} times at "
        f"{_where(hunter, rival.setting)}. "
        f"That ratio still grows like {axis}^{power:.2g}."
    )


def _doubt(growth: RayGrowth) -> str:
    if growth.late.low > growth.ray.margin and len(growth.points) < len(growth.ray.points):
        return "Error over bound still grows, and the search had no work left to follow it further"
    if min(growth.excess.low, growth.late.low) > growth.ray.margin:
        return "The error outgrows the bound, but so slowly, or ever more slowly, that a true bound can look so"
    return f"The growth of error over bound is too near the margin, {growth.ray.margin:g}, to decide"


def _term(follower: Follower, ray: Ray | None, point: Point) -> list[str]:
    """The part of the formula that is at fault, as the product of powers that the formula equals there."""
    guarantee = follower.hunter.guarantee
    if not guarantee.is_absolute:
        return []
    powers = guarantee.leading_term(point.setting, math.exp(point.measured.log_error))
    is_exponential = max(map(abs, powers.values()), default=0) > _HIGHEST_POWER
    if ray and guarantee.bound and not is_exponential:  # further on, one term is all that is left
        powers = guarantee.leading_term(ray.beyond(12 if ray.is_costly else 6), 0.0) or powers
    factors = [
        symbol(name) + f"^{power:g}" * (power != 1) for name, each in powers.items() if (power := round(each, 2))
    ]
    lines = [f"In this regime the bound goes like {' '.join(factors) or 'a constant'}, and that term is too small."]
    if is_exponential:
        lines = ["In this regime the bound falls exponentially, and faster than the error."]
    if ray and ray.only_rescales:
        lines.append("The units do not agree: the same problem in other units has another ratio of error to bound.")
    return lines


def _other_ray(hunter: Hunter, growth: RayGrowth) -> list[str]:
    ray = growth.ray
    where = f"As {ray.name}, from {_where(hunter, ray.points[0])}"
    if hunter.guarantee.samples and ray.name == "T grows":
        (slope, low, high), claimed = _slopes(hunter, growth, _data(Follower(hunter), growth.points, ray))
        fitted = f"{slope:.3g} [{low:.3g}, {high:.3g}] in 1/eps, where the claim is {claimed:.3g}"
        return [f"{where}, the calls have a slope of {fitted}."]
    return [f"{where}, error over bound ends up like {_axis(ray, 1)['axis']}^{growth.late.value:.2g}."]


def _scope(follower: Follower) -> list[str]:
    """Which constants varied over which range, and what a search over that range cannot see."""
    hunter, guarantee = follower.hunter, follower.hunter.guarantee
    settings = [each for each, worst in hunter.worst.items() if worst.log_ratio > -math.inf]
    ranges = {
        name: (min(values), max(values)) for name in guarantee.usual if (values := [each[name] for each in settings])
    }
    varied = [
        f"{symbol(name)} from {_number(low)} to {_number(high)}" for name, (low, high) in ranges.items() if low < high
    ]
    lines = [f"Varied, on {len(follower.rays)} rays: {', '.join(varied)}."]
    if not guarantee.is_absolute:
        lines.append("The factor may depend on every constant but T and delta, so the other constants were not tested.")
    lines.append(
        f"The search cannot resolve a logarithm, or a power of T under {guarantee.margin:g}: a bound that is wrong by "
        "such a factor can pass. Nor does a pass show that the bound is tight."
    )
    return lines


def _where(hunter: Hunter, setting: Setting) -> str:
    """The horizon, and the constants that are not at their usual values."""
    usual = hunter.guarantee.usual
    names = [name for name in setting if name == "horizon" or setting[name] != usual.get(name)]
    return ", ".join(f"{symbol(name)} = {_number(setting[name])}" for name in names)


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def _described(hunter: Hunter, point: Point) -> list[str]:
    member, setting = hunter.member_of(*point), point.setting
    problem, start = member.instance.problem, member.instance.start
    if hasattr(problem, "objective"):
        function, noise = _short(problem.objective), problem.noise
        law, words = getattr(noise, "law", None), _short(noise) if noise else "none"
    else:
        law = problem.law
        function, words = "SineFamily.planar", f"{_short(law)}, times {problem.gains} on its three channels"
    if isinstance(law, Planted):
        large = "one large draw" if law.count == 1 else f"{law.count} large draws"
        words += f", in the unlucky runs that have {large} among {law.count * law.width:,} samples in a row"
    elif isinstance(law, Spikeless):
        words += ", in the unlucky runs that have no spike"
    elif isinstance(law, Tilted):
        words += f", in the unlucky runs in which about {(1 + law.tilt) / 2:.0%} of the draws are positive"
    finite = {name: value for name, value in setting.items() if name != "horizon" and 0 < value < math.inf}
    finite = {name: value for name, value in finite.items() if name != "delta" or hunter.guarantee.quantile}
    constants = ", ".join(f"{symbol(name)} = {_number(value)}" for name, value in finite.items())
    return [
        f"The worst instance at T = {setting.horizon:,}, with {constants}:",
        f"  problem {function}, from x = {_short(start)}",
        f"  noise {words}" + f", which have a probability of {member.chance:.2g}" * (member.chance < 1),
    ]


def _short(value: Any) -> str:
    """A dataclass as a call, with three digits for each number. An unlucky run's law stands for itself."""
    if isinstance(value, Unlucky):
        return _short(value.law)
    if isinstance(value, np.ndarray):
        shown = [f"{x:.3g}" for x in value.ravel()]
        return f"[{', '.join(shown if len(shown) <= 4 else [*shown[:3], '...', shown[-1]])}]"
    if is_dataclass(value):
        parts = (
            f"{each.name}={_short(getattr(value, each.name))}"
            for each in sorted(fields(value), key=_is_keyword)
            if each.init
        )
        return f"{type(value).__name__}({', '.join(parts)})"
    return f"{value:.3g}" if isinstance(value, float) else repr(value)


def _is_keyword(field: Any) -> bool:
    return field.kw_only is True

"""Runs a candidate on rough problems, and holds it to its algorithm's guarantees and to the reference's error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tailproof.cases.search import one_example
from tailproof.cases.storage import to_data
from tailproof.checks.notation import describe_arguments
from tailproof.checks.statistical import EarlyVerdictError, early_pass, measure, severity
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context, Cost
from tailproof.declaring.rough.guarantee import BoundedTrial, RoughDraw, RoughGuarantee, rough_draws
from tailproof.numerics.statistics import Estimate, around
from tailproof.profiles import CONFIDENCE, Profile
from tailproof.records.results import Finding, Verdict
from tailproof_reference.interfaces import Floats
from tailproof_reference.randomness import derive_key

DERIVED = "a bound with explicit constants, derived by this project"

_RUNS = 16  # most errors lie far under their bounds
_FEW_RUNS = 8  # of a first look, where long runs go one at a time
_MORE_RUNS = 256  # fresh ones, where the first do not decide
_TYPICAL_HORIZON = 1024  # for the stated cost
_FACTOR = 2.0  # on the reference's error; rounding can put a run on another cycle around a kink


class _Measured(NamedTuple):
    guarantee: RoughGuarantee
    drawn: RoughDraw
    trials: list[BoundedTrial]
    findings: list[Finding]

    @property
    def worst(self) -> int:
        return max(range(len(self.findings)), key=lambda i: _badness(self.findings[i]))


@dataclass(frozen=True)
class RoughCheck(Check):
    """The instances take turns among the guarantees, and among each guarantee's families of problems."""

    kind: ClassVar[str] = "rate"
    guarantees: Sequence[RoughGuarantee]

    def cost(self, profile: Profile) -> Cost:
        instances, horizons = _counts(profile)
        return Cost(instances * sum(_TYPICAL_HORIZON * 4**k for k in range(horizons)), _RUNS)

    def drawn(self, context: Context) -> list[tuple[RoughGuarantee, RoughDraw]]:
        found = []
        for i in range(_counts(context.profile)[0]):
            turn, which = divmod(i, len(self.guarantees))
            guarantee, key = self.guarantees[which], derive_key(context.key, "instance", i)
            family = guarantee.families[(context.key + turn) % len(guarantee.families)]
            drawn = one_example(rough_draws(family, guarantee.noise, turn + turn // 3, i == 0), seed=key)
            found.append((guarantee, replace(drawn, dimension=min(drawn.dimension, guarantee.most_dimensions))))
        return found

    def run(self, candidate: Candidate, context: Context) -> Finding:
        (instances, horizons), measured = _counts(context.profile), list[_Measured]()
        confidence = 1 - (1 - CONFIDENCE) / (2 * instances * horizons)  # each may be measured twice
        for i, (guarantee, drawn) in enumerate(self.drawn(context)):
            if trials := guarantee.trials(candidate, drawn, horizons):
                contexts = [replace(context, key=derive_key(context.key, i, each.horizon)) for each in trials]
                findings = [_looked_at(candidate, *point, confidence) for point in zip(trials, contexts, strict=True)]
                measured.append(_Measured(guarantee, drawn, trials, findings))
                if any(each.verdict is Verdict.FAIL for each in findings):
                    break
        if not measured:
            return Finding(Verdict.SKIP, "At no horizon that can be run does the bound ask for any progress.")
        return _reported(measured)


def _counts(profile: Profile) -> tuple[int, int]:
    """The instances, and the horizons of each."""
    return profile.drawn_instances if profile.every_claim else 1, 2 + profile.extra_points


def _mean(values: Floats, confidence: float) -> Estimate:
    return around(values.mean(), values.var(ddof=1) / len(values), len(values), confidence)


def _looked_at(candidate: Candidate, bounded: BoundedTrial, context: Context, confidence: float) -> Finding:
    is_costly = bounded.horizon > _TYPICAL_HORIZON and not candidate.for_ensembles().batched
    early = is_costly and early_pass(lambda look: _judged(candidate, bounded, look.key, confidence, _FEW_RUNS), context)
    return early or _judged(candidate, bounded, context.key, confidence)


def _judged(candidate: Candidate, bounded: BoundedTrial, key: int, confidence: float, runs: int = _RUNS) -> Finding:
    try:
        scores = measure(candidate, bounded.trial, key, runs).scores
    except EarlyVerdictError as decided:
        return decided.finding
    share = _mean(scores / bounded.bound, confidence)
    verdict = share.verdict(-math.inf, 1)
    if verdict is Verdict.INCONCLUSIVE and runs == _RUNS:
        return _judged(candidate, bounded, derive_key(key, "again"), confidence, _MORE_RUNS)
    summary = "Misses the guarantee: " * (verdict is Verdict.FAIL) + f"the error is {_times(share)} its bound"
    interval, data = (share.low, share.high), {"runs": runs, "allowed": (-math.inf, 1.0)}
    finding = Finding(verdict, summary, (), share.value, interval, confidence, 1.0, False, data)
    if verdict is Verdict.FAIL or Capability.OWN_CODE not in candidate.capabilities:
        return finding
    expected = measure(candidate.reference_with(), bounded.trial, key, runs).scores
    ratio = Estimate(*np.exp(_mean(np.log(scores / expected), confidence)).tolist())
    against = f"{_times(ratio)} the reference's under the same noise"
    alike = ratio.verdict(1 / _FACTOR, _FACTOR)
    if alike is Verdict.INCONCLUSIVE and runs == _FEW_RUNS:  # more runs might show a difference
        return replace(finding, verdict=alike)
    if alike is Verdict.FAIL:
        summary = f"Not the algorithm: the error is {against}, allowed {1 / _FACTOR:g} to {_FACTOR:g}"
        return replace(finding, verdict=Verdict.FAIL, summary=summary)
    return replace(finding, summary=f"{summary}, and {against}")


def _times(estimate: Estimate) -> str:
    return f"{estimate.value:.3g} [{estimate.low:.3g}, {estimate.high:.3g}] times"


def _badness(finding: Finding) -> tuple[int, float]:
    return severity(finding), finding.estimate or 0


def _span(values: Sequence[Any]) -> str:
    low, high = (f"{each:,.0f}" if each >= 10 else f"{each:.2g}" for each in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"


def _reported(measured: Sequence[_Measured]) -> Finding:
    """The worst finding with its instance and, unless it is a failure, with what all the instances covered."""
    own = max(measured, key=lambda each: _badness(each.findings[each.worst]))
    finding, bounded, drawn = own.findings[own.worst], own.trials[own.worst], own.drawn
    trials = [trial for each in measured for trial in each.trials]
    ranges: dict[str, list[Any]] = {
        "problems": sorted({each.promise.problem for each in trials}),
        "noises": sorted({each.promise.noise for each in trials}),
        "d": sorted({each.drawn.dimension for each in measured}),
        "condition number": sorted({each.drawn.condition for each in measured}),
        "noise over the largest gradient": sorted({float(each.promise.noise_size) for each in trials}),
        "T": sorted({each.horizon for each in trials}),
    }
    given = [each.trial.instance.parameters for each in trials]
    values = {name: sorted({each[name] for each in given}) for name, value in given[0].items() if not callable(value)}
    details = [
        f"On {bounded.promise.problem} with d = {drawn.dimension}, a condition number of {_span([drawn.condition])} "
        f"and {bounded.promise.noise}, at T = {bounded.horizon:,}, the bound on the {bounded.trial.error} is "
        f"{bounded.bound:.3g}. Code that does not move has {bounded.at_start:.3g}.",
        f"given: {describe_arguments(bounded.trial.instance.parameters)}",
        *dict.fromkeys(each.guarantee.statement for each in ([own] if finding.verdict is Verdict.FAIL else measured)),
    ]
    if finding.verdict is Verdict.FAIL:
        scope = f"on {bounded.promise.problem}, with a condition number of {_span([drawn.condition])}"
    else:
        scope = f"the worst of {len(measured)} problems: " * (len(measured) > 1) + ", ".join(ranges["problems"])
        scope += f"; condition number {_span(ranges['condition number'])}"
        scope += "".join(dict.fromkeys(f"; {each.guarantee.caveat}" for each in measured if each.guarantee.caveat))
        covered = [f"{name} {_span(ranges[name])}" for name in list(ranges)[2:]]
        covered += [f"{name} {' or '.join(map(str, each))}" for name, each in values.items()]
        details.append(f"Covered: {', '.join(ranges['noises'])}, depending on x; {'; '.join(covered)}.")
    points = [(trial, each) for trial, each in zip(own.trials, own.findings, strict=True) if each.interval]
    data = {
        **finding.data,
        "error": bounded.trial.error,
        "at_start": bounded.at_start,
        "horizons": [trial.horizon for trial, _ in points],
        "bounds": [trial.bound for trial, _ in points],
        "shares": [[each.estimate, *(each.interval or ())] for _, each in points],
        "ranges": to_data({name: tuple(each) for name, each in (ranges | values).items()}),
        "worst_instance": to_data(drawn),
    }
    return replace(finding, summary=f"{finding.summary} ({scope})", details=tuple(details), data=data)

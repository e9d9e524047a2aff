"""Checks that the slope of the error on a log-log plot is the theorem's exponent."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tailproof.checks.statistical import (
    EarlyVerdictError,
    bend_note,
    conclude,
    early_pass,
    measure,
    require_horizons,
    require_margin,
    require_nonzero_error,
)
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Check, Context, Cost
from tailproof.numerics import statistics
from tailproof.profiles import CONFIDENCE, SLOPE_MARGIN, Profile
from tailproof.records.results import Finding, Verdict
from tailproof.simulation.ensemble import Ensemble, Trial
from tailproof_reference.randomness import derive_key

_CURVATURE = 0.02  # the part of the margin that a `SizedRate` reserves for a bend in the slope
_MOST_WORK = 6  # a point may cost this many times the stated cost, which bounds the time of an erratic candidate
_LEAST_SPREAD = 1e-3  # the errors' relative standard deviation; noise gives 0.02 or more, and rounding far less
_STATISTICS: dict[object, str] = {statistics.log_mean: "mean", statistics.mean_log: "geometric mean"}


class _Sizing(NamedTuple):
    standard_errors: float
    """How many of the slope's fit into the rest of the margin."""
    fewest_runs: int
    """With fewer, a point's variance is too uncertain, and a step's overhead dominates the cost anyway."""
    pilot_entries: int
    """Runs times dimensions in the pilot."""


# About three standard errors for the 99% interval, and three more so that correct code is seldom inconclusive. The
# pilot estimates the first variance to about 20%.
_FULL = _Sizing(6.25, 32, 2048)
_BRIEF = _Sizing(4.6, 16, 1024)


@dataclass(frozen=True)
class Rate(Check):
    """The check of the error's slope on logarithmic axes."""

    kind: ClassVar[str] = "rate"
    trial: Callable[[Any], Trial]
    """The function that builds the trial for a grid point. Every point gets independent runs."""
    grid: tuple[float, ...]
    """The grid points, in geometric progression."""
    exponent: float
    runs: int
    """The number of runs at each point: 1 for an instance without noise."""
    two_sided: bool = True
    """Whether too steep a slope fails too. It may be True only for an instance that is known to attain the exponent."""
    summary: statistics.Summary = statistics.log_mean
    axis: str = "T"
    confidence: float = CONFIDENCE
    margin: float | None = None
    """The margin on the exponent in every profile. By default it is the profile's."""
    first_look: "Rate | None" = field(default=None, kw_only=True)
    """A cheaper measurement of the same exponent. In the quick profile the check ends there, if that passes."""

    def __post_init__(self) -> None:
        require_margin(self.margin)
        if self.axis == "T":
            require_horizons(self.grid)

    def points(self, profile: Profile) -> tuple[float, ...]:
        """The profile adds points or takes some away, but leaves three, so that a bend in the slope can be seen."""
        ratio = self.grid[-1] / self.grid[-2]
        further = (type(self.grid[-1])(self.grid[-1] * ratio**k) for k in range(1, profile.extra_points + 1))
        return (*self.grid, *further)[: max(len(self.grid) + profile.extra_points, 3)]

    def cost(self, profile: Profile) -> Cost:
        steps = sum(self.trial(point).iterates for point in self.points(profile))
        return Cost(steps, 1 if self.runs == 1 else profile.runs(self.runs))

    def ensembles(self, candidate: Candidate, context: Context) -> list[Ensemble]:
        """Simulate one ensemble of runs for each grid point."""
        grid, runs = self.points(context.profile), self.cost(context.profile).runs
        return [measure(candidate, self.trial(point), derive_key(context.key, point), runs) for point in grid]

    def run(self, candidate: Candidate, context: Context) -> Finding:
        first_look = self.first_look and replace(self.first_look, confidence=self.confidence)
        if first_look and (passed := early_pass(partial(first_look.run, candidate), context)):
            return passed
        grid, ensembles = self.points(context.profile), self.ensembles(candidate, context)
        counts = [len(ensemble.scores) for ensemble in ensembles]
        runs = min(counts[0], counts[-1])  # the ends dominate the slope; the smaller count gives the wider interval
        logs, variances = np.array([self.summary(ensemble.scores) for ensemble in ensembles]).T
        require_nonzero_error([logs, variances])
        margin = self.margin or SLOPE_MARGIN * context.profile.looseness
        finding = conclude(
            statistics.slope(np.array(grid, dtype=np.float64), logs, variances, runs, self.confidence),
            quantity=f"slope in {self.axis}",
            target=self.exponent,
            allowed=(self.exponent - margin if self.two_sided else -math.inf, self.exponent + margin),
            runs=runs,
            confidence=self.confidence,
            data={
                "axis": self.axis,
                "error": self.trial(grid[0]).error,
                "statistic": _STATISTICS.get(self.summary) or getattr(self.summary, "__name__", ""),
                "grid": grid,
                "runs_by_point": counts,
                "errors": np.exp(logs).tolist(),
                "relative_standard_errors": np.sqrt(variances).tolist(),
                "draws": [ensemble.draws for ensemble in ensembles],
                "evaluations": [ensemble.evaluations for ensemble in ensembles],
            },
        )
        if (bend := statistics.bend(np.array(grid, dtype=np.float64), logs, variances, runs)).is_clear:
            summary = f"{finding.summary}; still bending with {self.axis}"
            finding = replace(finding, summary=summary, details=(*finding.details, bend_note(bend, self.axis, margin)))
        return finding


@dataclass(frozen=True)
class SizedRate(Rate):
    """A rate in T that chooses its number of runs for the precision it needs, for instances of unknown variance.

    The count at a point follows from the variance at the previous point, or at first from a pilot that is discarded. No
    count depends on its own runs or on the slope, so the interval is as valid as for a fixed count. Short horizons are
    cheap and get more runs. `runs` is used only to state the cost.
    """

    steps: Callable[[Any], int] = int
    """The function that gives the number of steps in one run at a grid point."""
    brief: bool = False
    """Whether it is a first look, which can afford a wider interval since it need not decide."""

    def cost(self, profile: Profile) -> Cost:
        return Cost(sum(map(self.steps, self.points(profile))), profile.runs(self.runs))

    def ensembles(self, candidate: Candidate, context: Context) -> list[Ensemble]:
        grid, cost = self.points(context.profile), self.cost(context.profile)
        trials = [self.trial(point) for point in grid]
        standard_errors, fewest_runs, pilot_entries = _BRIEF if self.brief else _FULL
        pilot_runs = max(pilot_entries // trials[0].instance.problem.dimension, 2 * fewest_runs)
        latest = measure(candidate, trials[0], derive_key(context.key, "pilot"), pilot_runs)
        if self.two_sided and self._variance_of_a_run(latest) < _LEAST_SPREAD**2:
            summary = f"Not the algorithm: all {pilot_runs:,} runs have the same error, so it ignores its noise."
            raise EarlyVerdictError(Verdict.FAIL, summary)
        centred = np.log(grid) - np.log(grid).mean()
        weights, steps = np.abs(centred) / (centred @ centred), np.array([trial.iterates for trial in trials])
        # For the least work, a point's share of the slope's variance is in proportion to its weight times sqrt(steps).
        shares = weights * np.sqrt(steps) / (weights @ np.sqrt(steps))
        allowed, ensembles = ((SLOPE_MARGIN * context.profile.looseness - _CURVATURE) / standard_errors) ** 2, []
        for point, trial, weight, share in zip(grid, trials, weights, shares, strict=True):
            wanted = weight**2 * self._variance_of_a_run(latest) / (share * allowed) if share else 0
            most = _MOST_WORK * cost.steps * cost.runs / trial.iterates
            runs = max(math.ceil(min(wanted, most)), fewest_runs)
            ensembles.append(measure(candidate, trial, derive_key(context.key, point), runs))
            latest = ensembles[-1]
        return ensembles

    def _variance_of_a_run(self, ensemble: Ensemble) -> float:
        log, variance = self.summary(ensemble.scores)
        require_nonzero_error([log, variance])
        return variance * len(ensemble.scores)

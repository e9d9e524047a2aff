"""The check of a theorem's explicit inequality. It is weak evidence, since much wrong code meets the bound too."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tailproof.checks.statistical import conclude, measure
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Check, Context, Cost
from tailproof.numerics import statistics
from tailproof.profiles import CONFIDENCE, Profile
from tailproof.records.results import Finding
from tailproof.simulation.ensemble import Trial
from tailproof_reference.validation import require


@dataclass(frozen=True)
class Bound(Check):
    """The check of a theorem's explicit inequality on one instance."""

    kind: ClassVar[str] = "bound"
    trial: Trial
    limit: float
    ceiling: float
    """The largest score that a run can have while it stays feasible."""
    runs: int
    delta: float | None = None
    """If set, the bound is on the (1 - delta)-quantile of the score, and otherwise on its mean."""

    def __post_init__(self) -> None:
        require(
            self.limit < self.ceiling, "limit", self.limit, f"under the ceiling {self.ceiling:g}, or no run can fail"
        )

    def cost(self, profile: Profile) -> Cost:
        return Cost(self.trial.iterates, profile.runs(self.runs))

    def run(self, candidate: Candidate, context: Context) -> Finding:
        runs = context.profile.runs(self.runs)
        scores = measure(candidate, self.trial, context.key, runs).scores
        if self.delta is None:  # only an infeasible run exceeds the ceiling, and the interval must then allow for it
            what, estimate = "mean", statistics.bounded_mean(scores, max(self.ceiling, scores.max()), CONFIDENCE)
        else:
            what = f"{1 - self.delta:g}-quantile"
            estimate = statistics.quantile(np.sort(scores), self.delta, CONFIDENCE)
        return conclude(
            estimate,
            quantity=f"weak evidence: {what}",
            target=self.limit,
            allowed=(-math.inf, self.limit),
            runs=runs,
            data={"iterates": self.trial.iterates, "ceiling": self.ceiling},
        )

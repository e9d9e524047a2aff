"""The check that the error at one horizon is the algorithm's. It detects constant factors, which a slope cannot."""

import math
from dataclasses import dataclass
from typing import ClassVar

from tailproof.checks.statistical import conclude, measure, require_nonzero_error
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Check, Context, Cost
from tailproof.numerics import statistics
from tailproof.profiles import CONFIDENCE, Profile
from tailproof.records.results import Finding
from tailproof.simulation.ensemble import Trial

MARGIN = 1.15
"""The factor by which the error may differ from the expected one, whose closed forms are accurate to about 1%."""


@dataclass(frozen=True)
class Level(Check):
    """The check of the error's size against a closed form."""

    kind: ClassVar[str] = "level"
    trial: Trial
    expected: float
    runs: int

    def cost(self, profile: Profile) -> Cost:
        return Cost(self.trial.iterates, profile.runs(self.runs))

    def run(self, candidate: Candidate, context: Context) -> Finding:
        runs, margin = context.profile.runs(self.runs), MARGIN**context.profile.looseness
        log, variance = statistics.log_mean(measure(candidate, self.trial, context.key, runs).scores / self.expected)
        require_nonzero_error(log)
        return conclude(
            statistics.Estimate(*map(math.exp, statistics.around(log, variance, runs, CONFIDENCE))),
            quantity="ratio of the error to the algorithm's",
            target=1.0,
            allowed=(1 / margin, margin),
            runs=runs,
            data={"expected": self.expected},
            too_high="Not the algorithm",
        )

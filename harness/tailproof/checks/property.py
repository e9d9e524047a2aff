"""Check a property that must hold on every path, such as a lemma or an invariance."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, TypeAlias

import numpy as np
from hypothesis.strategies import SearchStrategy

from tailproof.cases.case import Case
from tailproof.checks.edge import SLACK
from tailproof.checks.generated import cases, find_counterexample
from tailproof.checks.notation import describe_step, show, show_both
from tailproof.core.candidates import Candidate, Step
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict
from tailproof_reference.interfaces import Arguments, Floats, Points
from tailproof_reference.primitives import norm

Violation: TypeAlias = tuple[str, ...]
"""Lines of text that show how a property is broken."""

_SHRINKS = 150  # attempts at a smaller counterexample, each of which runs the candidate up to three times
_FLOOR = 1e-5  # absolute; the prox of phase retrieval is certified to about this, and a lemma can be all zeros
_FARTHEST = 1e15  # the norm of an iterate beyond which the run has diverged, and float32 overflows in other units


@dataclass(frozen=True)
class Property(Check):
    """A statement that holds on every path. `violations` yields the lines that show it broken on one case."""

    kind: ClassVar[str] = "property"
    statement: str
    violations: Callable[[Candidate, Case], Iterable[Violation]]
    requires: Capability = Capability.NONE
    warn_only: bool = False
    """Whether the property concerns unusual use, so that a violation is only a warning."""
    quick_cases: int | None = None
    """Fewer cases for the quick profile, if a fault shows in a good share of them."""

    SOME: ClassVar[int] = 30
    """The `quick_cases` for a fault that shows in one case of three or four."""
    FEW: ClassVar[int] = 20
    """Those for a fault that shows in most cases. They are the first of `SOME`, so that one draw serves both."""
    SLACK: ClassVar[float] = SLACK
    """The relative tolerance."""
    UNITS: ClassVar[float] = 64.0
    """A change of units that, being a power of two, rounds nothing."""

    @property
    def needs(self) -> Capability:
        return Capability.ALGORITHM | self.requires  # the algorithm says which problems to generate

    @property
    def shared_cases(self) -> str:
        return self.kind

    def run(self, candidate: Candidate, context: Context) -> Finding:
        tried = 0

        def judge(case: Case) -> Finding | None:
            nonlocal tried
            tried += 1
            violation = next(iter(self.violations(candidate, case)), None)
            verdict = Verdict.WARN if self.warn_only else Verdict.FAIL
            summary, data = f"It is not true that {self.statement}.", {"harm": Harm.OTHER_STEP}
            return Finding(verdict, summary, violation, data=data) if violation else None

        strategy = _at_own_scale(cases(candidate))
        count = self.quick_cases if self.quick_cases and not context.profile.every_claim else context.profile.cases // 2
        found = find_counterexample(candidate, strategy, judge, context, count=count, drawn=self.SOME, shrinks=_SHRINKS)
        return found.finding if found else Finding(Verdict.PASS, f"{self.statement} ({tried} cases)")

    @staticmethod
    def show(value: Any) -> str:
        """A number or an array, as short as a report has them."""
        return show(value)

    @staticmethod
    def violation(step: Step, arguments: Arguments, run: int, outcome: str) -> Violation:
        """The inputs of one step of one run, and a sentence on the step's outcome."""
        return describe_step(step, arguments, run), outcome

    @staticmethod
    def differences(expected: Floats, got: Floats, start: Points, setting: str) -> Iterator[Violation]:
        """Where two paths `(steps, runs, d)` differ, relative to the largest iterate so far."""
        if np.array_equal(expected, got):
            return
        scale = norm(start)
        for t, (wanted, actual) in enumerate(zip(expected, got, strict=True), start=1):
            scale = np.maximum(scale, norm(wanted))
            if not (scale < _FARTHEST).all():
                return
            for run in np.flatnonzero(~(norm(wanted - actual) <= SLACK * scale)):
                yield setting, "after step {}: expected {}, got {}".format(t, *show_both(wanted[run], actual[run]))

    @staticmethod
    def negative_sums(terms: Sequence[Floats], step: Step, arguments: Arguments) -> Iterator[Violation]:
        """A violation for each run in which the terms of a lemma add up to less than 0."""
        table = np.array(terms)
        for run in np.flatnonzero(~(table.sum(axis=0) >= -SLACK * np.abs(table).sum(axis=0) - _FLOOR)):
            moved, summed = show(step.after[run]), show(table[:, run])
            outcome = f"It moves to {moved}, and the terms {summed} do not add up to 0 or more."
            yield Property.violation(step, arguments, int(run), outcome)


@cache
def _at_own_scale(strategy: SearchStrategy[Case]) -> SearchStrategy[Case]:
    """A lemma's constants are those of the problem, so the objective is not scaled."""
    return strategy.map(lambda case: replace(case, gain=1.0))

"""Check one extreme input, such as a huge or zero gradient, against an iterate derived without the reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from tailproof.cases.case import Case
from tailproof.checks.mismatches.diagnosis import Diagnosis
from tailproof.checks.notation import describe_step, show_both
from tailproof.checks.step import CONVENTIONS_KEY, conventions_followed
from tailproof.checks.survival import MovesAfterSpike
from tailproof.core.candidates import Candidate, Step
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.core.oracles import Script
from tailproof.errors import CandidateError
from tailproof.numerics.rounding import PRECISIONS
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict
from tailproof_reference.interfaces import Arguments, Points
from tailproof_reference.noise import Gaussian
from tailproof_reference.primitives import norm
from tailproof_reference.problems import SineFamily

SLACK = 1e-4
"""The relative tolerance of edge and property checks. The last digits are left to the step check."""

_JACOBIAN = [[0.5, 0.0], [0.0, 1.0], [0.5, 0.0]]  # no product with it rounds, fused or not, so terms can cancel
_OUTCOMES = {Harm.STALL: "Stalls", Harm.OTHER_STEP: "Takes a wrong step"}
_CONVENTION_CASES = 30  # enough to show a convention that changes an ordinary step
_ROUNDINGS = 8  # the tolerance in a half precision, in units of its eps, where that is wider than SLACK


@dataclass(frozen=True)
class Scenario:
    """A short run on scripted answers of the oracle, and where it must end."""

    problem: Any
    start: list[float]
    script: Script
    expected: list[float] | None
    """The expected last iterate. None accepts any finite iterate, or an exception."""
    steps: int = 1

    @classmethod
    def compositional(
        cls, outer_gradient: Callable[[int], list[float]], start: list[float], expected: list[float], steps: int = 1
    ) -> "Scenario":
        """A composition whose gradient in step t is ((a + c) / 2, b), where `outer_gradient(t)` is (a, b, c).

        The oracle answers the same at every point, so the corrections of a variance-reduced method are zero.
        """
        fixed = {"inner": [0, 0, 0], "jacobian": _JACOBIAN}
        problem = SineFamily(np.array(_JACOBIAN), np.zeros(3), Gaussian())
        return cls(
            problem, start, lambda t, channel, _: np.array([fixed.get(channel) or outer_gradient(t)]), expected, steps
        )


@dataclass(frozen=True)
class Edge(Check):
    """The check of one extreme input, whose right iterate is known."""

    kind: ClassVar[str] = "edge"
    situation: str
    scenario: Callable[[Arguments], Scenario]
    warn_only: bool = False
    """The input is so extreme that breaking on it is only a warning."""
    overrides: Arguments = field(default_factory=dict)
    """Values that replace some of the algorithm's example arguments."""
    conventional: bool = False
    """Whether conventions change even an ordinary step. The expected iterate then follows the candidate's."""
    recovers_at_defaults: bool = False
    """Whether a library's optimizer is then also given a spike at its default arguments, as a survey does."""

    @property
    def needs(self) -> Capability:
        return Capability.ALGORITHM | (Capability.GIVEN_ARGUMENTS if self.overrides else Capability.NONE)

    def inputs(self, candidate: Candidate) -> tuple[Case, Scenario]:
        theorem = candidate.theorem
        parameters = theorem.example if theorem else {**candidate.algorithm.example, **self.overrides}
        scenario = self.scenario(candidate.arguments(parameters))
        return Case(scenario.problem, np.array([scenario.start], np.float64), parameters, scenario.steps), scenario

    def run(self, candidate: Candidate, context: Context) -> Finding:
        case, scenario = self.inputs(candidate)
        try:
            first, *rest = candidate.record(case, scenario.script)
        except CandidateError as error:
            if scenario.expected is None:
                return Finding(Verdict.PASS, f"refuses {self.situation}")
            verdict = Verdict.WARN if self.warn_only else Verdict.ERROR
            return Finding(verdict, f"On {self.situation}, it {error}", error.details, data={"harm": Harm.EXCEPTION})
        last = (rest[-1] if rest else first).after
        if scenario.expected is None:
            right, wanted, got = (
                np.isfinite(last).all(),
                "a finite iterate or an exception",
                show_both(last[0], last[0])[0],
            )
        else:
            slack = max(SLACK, candidate.algorithm.slack, _ROUNDINGS * PRECISIONS[candidate.expected().dtype].eps)

            def is_near(expected: Points) -> np.bool:
                return np.all(norm(last - expected) <= slack * norm(expected - case.start))

            expected = np.array([scenario.expected], dtype=np.float64)
            if self.conventional and not is_near(expected) and (model := _with_its_conventions(candidate, context)):
                expected = model.path(case, scenario.script)[-1]
            right = is_near(expected)
            wanted, got = show_both(expected[0], last[0])
        if right and self.recovers_at_defaults and Capability.STATEFUL in candidate.capabilities:
            return MovesAfterSpike().at_defaults(candidate, context)
        if right:
            return Finding(Verdict.PASS, f"handles {self.situation}")
        outcome = f"expected {wanted}, got {got}" + (f" after {scenario.steps} steps" if rest else "")
        verdict = Verdict.WARN if self.warn_only else Verdict.FAIL
        harm, entered = _harm([first, *rest]), describe_step(first, candidate.arguments(case.parameters), 0)
        summary = f"{_OUTCOMES.get(harm, 'Turns inf or nan')} on {self.situation}."
        return Finding(verdict, summary, (entered, outcome), data={"harm": harm})


def _harm(steps: Sequence[Step]) -> Harm:
    """What became of a run that did not end where it should."""
    if not np.isfinite(steps[-1].after).all():
        finite_input = all(np.isfinite(call.answer).all() for call in steps[0].calls)
        return Harm.NAN if finite_input else Harm.NAN_FROM_INFINITY
    # Weight decay may still shrink the iterate of a method that has stopped following its gradients.
    before, after = steps[-1].before, steps[-1].after
    stalled = np.all((np.abs(after) <= np.abs(before)) & (after * before >= 0))
    return Harm.STALL if stalled else Harm.OTHER_STEP


def _with_its_conventions(candidate: Candidate, context: Context) -> Candidate | None:
    """The reference in full precision, with the conventions that the candidate declares or follows, if it has any."""
    own = candidate.lowered_from or candidate
    few = Context(replace(context.profile, cases=_CONVENTION_CASES, explains=False), CONVENTIONS_KEY)
    found = (conventions_followed(own, few) or Diagnosis()).in_full_precision()
    declared = {key: each for key, each in own.conventions.items() if key != "dtype"}
    model = own.with_specification(conventions=declared).reference_with(*found.undeclared(own))
    return model if declared or found.conventions else None

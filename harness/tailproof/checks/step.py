"""Check each update and each use of the oracle against the reference, and explain any difference."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import wraps
from itertools import chain
from typing import ClassVar, TypeAlias

from tailproof.cases.case import Case, Shock
from tailproof.cases.search import simplest
from tailproof.checks.coverage import Coverage
from tailproof.checks.generated import (
    Counterexample,
    cases,
    costly_cases,
    default_cases,
    find_counterexample,
    long_cases,
    unfitted_cases,
)
from tailproof.checks.mismatches.diagnosis import (
    TOLERANT,
    Diagnosis,
    conventions_alone,
    diagnoses,
    extensions,
    single_conventions,
    slight_factors,
)
from tailproof.checks.mismatches.explanation import Explanation, explained
from tailproof.checks.mismatches.gaps import is_float32_rounding
from tailproof.checks.mismatches.nearby import NearbyCases
from tailproof.checks.replay import MismatchError, replay
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate, Step
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.errors import CandidateError, CannotRunError
from tailproof.profiles import Profile
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict

_SHRINKS = 600  # attempts at a smaller counterexample, of a few milliseconds each. A long case is not shrunk.
CONVENTIONS_KEY = 0
"""The key of the cases on which a check that is no replay finds a candidate's conventions, whatever its own seed."""

_Diagnosing: TypeAlias = Callable[[Candidate, Context], Diagnosis | None]


@dataclass(frozen=True)
class StepCheck(Check):
    """Feeds the oracle's logged answers to the reference, and compares each step."""

    kind: ClassVar[str] = "step"
    needs = Capability.ALGORITHM | Capability.OWN_CODE  # replaying the reference against itself cannot fail
    in_half_precision = True
    long: bool = False
    scripted: tuple[Shock, ...] = ()
    """Shocks that every case gets, on top of those that are drawn."""
    lenient: bool = False
    """Whether to skip the cases whose arguments the candidate refuses."""

    @property
    def shared_cases(self) -> str | None:
        return None if self.long or self.scripted else "step/generated"

    def run(self, candidate: Candidate, context: Context) -> Finding:
        search = _Search(self, candidate, context)
        first = search.counterexample([])
        if not first:
            what = "uses the oracle as specified" if self.kind == "audit" else "matches the algorithm"
            if not search.coverage:
                verdict = Verdict.SKIP if self.long and candidate.lowered_from else Verdict.INCONCLUSIVE
                return Finding(verdict, "no step was in the range of sizes that a replay can judge")
            covered = search.coverage
            summary = f"{what} in {search.judged:,} steps ({covered.summary()})"
            summary += _held_to(candidate, ", as code that {}")
            return Finding(Verdict.PASS, summary, covered.details(), data=covered.data(candidate.dtype))
        is_plain = self.kind == "step" and self.shared_cases and not (self.lenient or context.stored)
        diagnosis = diagnose(candidate, context) if is_plain else Diagnosis()
        if diagnosis == Diagnosis():  # no shared answer, or the code did not repeat its mismatch
            diagnosis = search.explain(first)
        if diagnosis is None:
            return self._unexplained(search, first, candidate, context)
        undeclared = diagnosis.undeclared(candidate)
        shown = search.smallest(undeclared if diagnosis.fault or diagnosis.inexact else []) or first
        text, data = Explanation("", {})
        if diagnosis.fault:
            verdict, summary = Verdict.FAIL, f"It {diagnosis.fault.explanation}.{_also(undeclared)}"
        elif diagnosis.inexact:
            text, data = explained(search.nearby(undeclared, shown.case))
            verdict, summary = Verdict.WARN, f"Matches, except for a small gap.{text}{_also(undeclared)}"
        else:
            explanations = " and ".join(convention.explanation for convention in undeclared)
            verdict, summary = Verdict.WARN, f"Matches, except that it {explanations}."
        data = {**data, "causes": [each.explanation for each in (diagnosis.fault, *undeclared) if each]}
        if verdict is Verdict.WARN:
            data["harm"] = Harm.CONVENTION if undeclared else Harm.ROUNDING
        keywords = ", ".join(
            f"{key}={value!r}" for key, value in {**diagnosis.conventions, **diagnosis.declaration}.items()
        )
        declarable = keywords and (diagnosis.declaration or not diagnosis.fault)
        advice = [f"If that is meant, declare it: {keywords}"] * bool(declarable)
        return replace(
            shown.finding, verdict=verdict, summary=summary, details=(*shown.finding.details, *advice), data=data
        )

    def _unexplained(self, search: "_Search", first: Counterexample, candidate: Candidate, context: Context) -> Finding:
        """Report a mismatch that no diagnosis fits. The cause may be a declared convention that no longer holds."""
        experiments = context.profile.explains and self.kind == "step" and first.finding.verdict is Verdict.FAIL
        followed = search.background(first.case).undeclared(candidate) if experiments else []
        # Show a case that the conventions do not explain, and prefer a large gap to a small one.
        case, finding = search.smallest([*followed, TOLERANT]) or search.smallest(followed) or first
        if finding.verdict is not Verdict.FAIL:
            return finding
        for stale, convention in candidate.conventions.items() if context.profile.explains else ():
            others = {key: each for key, each in candidate.conventions.items() if key != stale}
            if not _Search(self, candidate.with_specification(conventions=others), context).counterexample([]):
                summary = f"It is checked as code that {convention.explanation}, but is not."
                return replace(finding, summary=f"{summary} Remove the declared {stale}.")
        text, data = explained(search.nearby(followed, case)) if experiments else Explanation("", {})
        summary = f"{finding.summary}{text} No known fault or convention explains it.{_also(followed)}"
        return replace(finding, summary=summary + _held_to(candidate, " It is checked as code that {}."), data=data)


def _also(conventions: list[Deviation]) -> str:
    return f" It also {' and '.join(each.explanation for each in conventions)}." if conventions else ""


def _held_to(candidate: Candidate, sentence: str) -> str:
    explanations = " and ".join(each.explanation for each in (candidate.lowered_from or candidate).conventions.values())
    return sentence.format(explanations) if explanations else ""


@dataclass(frozen=True)
class Audit(StepCheck):
    """Checks the use of the oracle: batch sizes, query points, fresh and shared samples, and exact counts."""

    kind: ClassVar[str] = "audit"


def _remembered(diagnosing: _Diagnosing) -> _Diagnosing:
    """Checks with one key share the answer, if one worker does them."""
    answers = deque[tuple[Candidate, Context, Diagnosis | None]](maxlen=32)  # a candidate cannot be hashed

    @wraps(diagnosing)
    def remembering(candidate: Candidate, context: Context) -> Diagnosis | None:
        candidate, context = replace(candidate, stackable=False), replace(context, stored=None)  # neither matters here
        for known, its_context, diagnosis in answers:
            is_comparable = known.function is candidate.function or Capability.STATEFUL in candidate.capabilities
            if is_comparable and (known, its_context) == (candidate, context):  # a user's own == might raise
                return diagnosis
        answers.append((candidate, context, diagnosing(candidate, context)))
        return answers[-1][-1]

    return remembering


@_remembered
def diagnose(candidate: Candidate, context: Context) -> Diagnosis | None:
    """What the candidate does in short cases, or None if no diagnosis fits."""
    search = _Search(StepCheck(), candidate, context)
    first = search.counterexample([])
    return search.explain(first) if first else Diagnosis()


def background_diagnosis(candidate: Candidate, profile: Profile) -> Diagnosis | None:
    """`diagnose`, for the checks that only need to know which reference to compare with."""
    return diagnose(widest(candidate), Context(replace(profile, explains=True), CONVENTIONS_KEY))


def widest(candidate: Candidate) -> Candidate:
    """The candidate in its original precision, in which conventions can be told apart, if it runs in that."""
    if wide := candidate.lowered_from:
        with suppress(CandidateError):
            wide.path(simplest(cases(wide)))
            return wide
    return candidate


@_remembered
def conventions_followed(candidate: Candidate, context: Context) -> Diagnosis | None:
    """The fewest customary conventions with which the candidate matches in short cases, or None if none suffice."""
    search = _Search(StepCheck(lenient=True), candidate, context)
    if not (first := search.counterexample([])):
        return Diagnosis() if search.coverage else None
    ran = first.finding.verdict is Verdict.FAIL
    return search.first_to_fit(conventions_alone(candidate), first.case) if ran else None


class _Search:
    def __init__(self, check: StepCheck, candidate: Candidate, context: Context) -> None:
        self._check, self._candidate, self._context = check, candidate, context
        self.judged, self.coverage = 0, Coverage(candidate.algorithm.arguments)

    def counterexample(self, deviations: list[Deviation], shrinks: int = 0) -> Counterexample | None:
        strategy, fit = unfitted_cases(self._candidate, self._check.scripted)
        return find_counterexample(
            self._candidate,
            None if self._check.long else strategy,
            lambda case: self._complaint(self._candidate.record(case), case, deviations),
            self._context,
            count=self._context.profile.cases,
            shrinks=shrinks,
            planned=self._planned(),
            fit=fit,
        )

    def _planned(self) -> Iterator[Case]:
        if self._check.long:
            yield from long_cases(self._candidate, self._context)
        elif self._check.kind == "audit":
            yield from costly_cases(self._candidate)
        elif not self._check.scripted:
            yield from default_cases(self._candidate)

    def smallest(self, deviations: list[Deviation]) -> Counterexample | None:
        return self.counterexample(deviations, _SHRINKS)

    def nearby(self, deviations: list[Deviation], case: Case) -> NearbyCases:
        return NearbyCases(self._candidate, deviations, case, self._context, self._check.scripted)

    def background(self, failing: Case) -> Diagnosis:
        """The undeclared conventions of a candidate with an unknown fault. Left in, they would obscure that fault."""
        candidate, found, nearby = self._candidate, Diagnosis(), self.nearby([], failing)
        if "dtype" in candidate.algorithm.conventions.keys() - candidate.conventions and is_float32_rounding(nearby):
            found = Diagnosis({"dtype": "float32"})
            nearby = self.nearby(found.deviations(candidate), failing)
        for convention in single_conventions(candidate):
            more = Diagnosis({**found.conventions, **convention})
            is_new = convention.keys().isdisjoint([*found.conventions, "dtype"])
            if is_new and nearby.is_improved_by(more.deviations(candidate)):
                found, nearby = more, self.nearby(more.deviations(candidate), failing)
        return found

    def explain(self, first: Counterexample) -> Diagnosis | None:
        """The simplest diagnosis with which the reference matches the candidate on every case, and not just on one."""
        if first.finding.verdict is not Verdict.FAIL or not self._context.profile.explains:
            return None
        diagnosis = self.first_to_fit(self._diagnoses(), first.case)
        if not diagnosis or "dtype" not in diagnosis.conventions or self._candidate.lowered_from:
            return diagnosis
        # Any small gap fits the tolerance of float32, so that diagnosis needs evidence of its own.
        in_short_cases = self._check.long and background_diagnosis(self._candidate, self._context.profile)
        if in_short_cases and in_short_cases == diagnosis:
            return diagnosis
        exact = diagnosis.in_full_precision()
        deviations = exact.deviations(self._candidate)
        left = self.counterexample(deviations) or first
        if is_float32_rounding(self.nearby(deviations, left.case)):
            return diagnosis
        factors = slight_factors(self._candidate, exact, self._context.key)
        return self.first_to_fit(factors, left.case) or replace(exact, inexact=True)

    def first_to_fit(self, proposed: Iterable[Diagnosis], failing: Case) -> Diagnosis | None:
        # The first diagnosis of a long case mostly fits, and the search below runs that case anyway.
        evidence = [] if self._check.long and not self._context.stored else [(self._recorded(failing), failing)]
        for diagnosis in proposed:
            deviations = diagnosis.deviations(self._candidate)
            if not any(self._complaint(steps, case, deviations) for steps, case in evidence):
                generated = _Search(self._check, self._candidate, replace(self._context, stored=None))
                found = generated.counterexample(deviations)
                if found and found.finding.verdict is Verdict.ERROR:
                    return None
                if found:
                    evidence.insert(0, (self._recorded(found.case), found.case))
                elif generated.judged:  # a variant under which no step can be judged would fit any code
                    return diagnosis
        return None

    def _diagnoses(self) -> Iterable[Diagnosis]:
        """Long cases are slow, and in low precision many diagnoses fit, so both start from short float64 cases."""
        candidate = self._candidate
        if self._check.kind == "audit":  # many faults use the oracle alike, and only their steps tell them apart
            by_steps = diagnose(candidate, self._context)
            return chain([by_steps] if by_steps and by_steps.fault else [], diagnoses(candidate, self._context.key))
        if (wide := widest(candidate)) is candidate and not self._check.long:
            return diagnoses(candidate, self._context.key)
        known = background_diagnosis(wide, self._context.profile) if self._check.long else diagnose(wide, self._context)
        return [] if known is None else extensions(candidate, known) if wide is candidate else [known]

    def _recorded(self, case: Case) -> list[Step]:
        steps: list[Step] = []
        with suppress(CandidateError):  # an error after the mismatch; the search reports it if it gets that far
            steps.extend(self._candidate.record(case))
        return steps

    def _complaint(self, steps: Iterable[Step], case: Case, deviations: list[Deviation]) -> Finding | None:
        informative: list[tuple[Step, float]] = []
        expected, audit = self._candidate.expected(deviations), self._check.kind == "audit"
        try:
            self.judged += replay(steps, expected, case, audit=audit, informative=informative.append)
        except CannotRunError:
            if not self._check.lenient:
                raise
        except MismatchError as error:
            return Finding(Verdict.FAIL, str(error), error.details)
        self.coverage.add(case, self._candidate.arguments(case.parameters), informative)
        return None

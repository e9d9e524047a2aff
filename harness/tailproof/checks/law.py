"""Does an optimizer keep a law? Two ways of running it are compared, so no reference is needed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from tailproof.cases.scripts import Script, ScriptSpace
from tailproof.checks.notation import listed
from tailproof.checks.scripted.agreement import FLOAT32, HALF, PathComparison, PathGap
from tailproof.checks.scripted.driving import Path, RaisedError, Way
from tailproof.checks.scripted.law_subject import LawSubject
from tailproof.checks.scripted.search import Breach, Tally, search, second_path
from tailproof.checks.scripted.subjects import subject_of
from tailproof.checks.scripted.unmoved_state import unmoved_state
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Claim, Context
from tailproof.core.features import Feature
from tailproof.core.own_code import own_code
from tailproof.errors import CannotRunError
from tailproof.records.results import Finding, Verdict

_FEWER = 3  # times fewer scripts than a step check has cases
_BLUNT = 0.25  # where rounding hides this share of a step, two ways may be equal only because their steps round away


@dataclass(frozen=True)
class Pair:
    """Two ways of running an optimizer that must give the same parameters."""

    when: str
    """Completes "It takes other steps when ..." and "When ..., it raised ..."."""
    first: Way | None
    """None if the second way only has to run."""
    second: Way
    compared: tuple[int, ...] | None = None
    """The indices of the tensors to compare. By default, all."""
    promised: bool | Callable[[PathGap], bool] = False
    """Whether a difference is a failure. Otherwise a design may differ on purpose, and the difference is a warning."""
    if_it_raises: Verdict | None = Verdict.FAIL
    """The verdict if the second way raises. None if an optimizer need not support the second way."""
    may_refuse: bool = True
    """If the optimizer raises on purpose, this pair is left out."""
    exact: bool = False
    """The optimizer's own randomness does not excuse a difference."""
    must_differ: bool = False
    """The two ways must differ, and `when` completes "It takes the same steps when ..."."""
    may_scatter: bool = False
    """Small, unbiased errors all over a large tensor are only a warning, since quantized state causes them."""
    beyond_algorithms: bool = False
    """No algorithm says that the second way must run, so `if_it_raises` also holds for code that names one."""


@dataclass(frozen=True)
class OptimizerLaw(Check):
    """A statement about any optimizer, tested on scripts that Hypothesis draws."""

    kind: ClassVar[str] = "law"
    in_half_precision = True
    label: str
    statement: str
    """What a pass shows, as in "a run depends on no other"."""
    pairs: Callable[[LawSubject, Script], Iterable[Pair]]
    """The ways to compare on one script. To skip the law, raise CannotRunError before the first pair."""
    features: Feature = Feature.NONE
    """The law is skipped unless the adapter has at least one of these."""
    only_with: Feature = Feature.NONE
    """For a custom of some frameworks: the law is left out of the report unless the adapter has all of these."""
    needs_algorithm: bool = False
    """The law applies only to an optimizer that names an algorithm, and takes that algorithm's arguments."""
    for_generators: bool = False
    """The law applies to generators too, and not only to the optimizers of a framework."""
    warn_only: bool = False
    """Breaking the law is never a failure."""
    fewest_tensors: int = 1
    space: Callable[[LawSubject], ScriptSpace] = lambda subject: subject.space
    """The scripts to draw from."""
    planned: Callable[[ScriptSpace], Iterable[Script]] = lambda space: [space.rich()]
    """Scripts that are tried after the drawn ones."""
    draws: bool = True
    """If False, only the planned scripts are tried."""
    tests_saved_state: bool = False
    """The law does not pass unless every part of the state had moved before the interruption of some script."""

    def catching(self, explanation: str, faulty: Callable[[], Any]) -> Claim:
        """The law as a part of a suite. `faulty()` returns an adapted optimizer that breaks the law as explained."""
        return Claim(self.label, "any optimizer", None, self, Deviation(explanation, lambda _: faulty()))

    @property
    def needs(self) -> Capability:
        needs = Capability.OWN_CODE if self.for_generators else Capability.OWN_CODE | Capability.STATEFUL
        return needs | Capability.ALGORITHM | Capability.GIVEN_ARGUMENTS if self.needs_algorithm else needs

    def applies_to(self, candidate: Candidate) -> bool:
        return self.only_with in candidate.features

    def run(self, candidate: Candidate, context: Context) -> Finding:
        if not isinstance(context.stored, Script):  # a stored case of another form cannot be run, so search again
            context = replace(context, stored=None)
        subject, tally = LawSubject(**vars(subject_of(candidate)), _context=context), Tally()
        space = replace(self.space(subject), fewest_tensors=self.fewest_tensors)
        self._require_expressible(subject, space)
        declared = self.label in candidate.breaks

        def worst_breach(script: Script) -> Breach | None:
            # The algorithm fixes the answer only as long as the constructor is given no other option.
            named = subject.names_algorithm and not declared and not script.options
            pairs = self.pairs(subject, script) if len(script.shapes) >= self.fewest_tensors else ()
            breaches = list(_breaches(script, subject.plain, pairs, named, tally))
            worst = min(breaches, key=lambda breach: breach.verdict is not Verdict.FAIL, default=None)
            return worst._replace(verdict=Verdict.WARN) if worst and self.warn_only else worst

        count, planned = context.profile.cases // (_FEWER * space.cost), map(_with_two_tensors, self.planned(space))
        finding = search(worst_breach, space, context, drawn=space.scripts(), count=count * self.draws, planned=planned)
        if finding is None:
            passed, dtype = tally.finding(self.statement), subject.plain.setup.dtype
            if passed.verdict is Verdict.PASS and self.tests_saved_state:
                passed = _unless_state_never_moved(passed, subject, tally.scripts)
            if passed.verdict is Verdict.PASS and dtype != "float64":
                return replace(passed, summary=f"{passed.summary}, in {dtype}")
            return passed
        if finding.verdict is not Verdict.WARN or self.warn_only:
            return finding
        if declared:
            return replace(finding, verdict=Verdict.SKIP, summary=f"{finding.summary} You declared that.")
        return replace(finding, details=(*finding.details, f"If that is meant, declare it: breaks={self.label!r}"))

    def _require_expressible(self, subject: LawSubject, space: ScriptSpace) -> None:
        if self.features and not self.features & subject.features:
            raise CannotRunError(subject.plain.factory.why_it_lacks(self.features))
        next(iter(self.pairs(subject, _with_two_tensors(space.plain()))), None)


def _unless_state_never_moved(passed: Finding, subject: LawSubject, scripts: list[Script]) -> Finding:
    unmoved = unmoved_state(subject.plain, scripts, own_code(subject.candidate))
    # A new optimizer gets its arguments again.
    arguments = {*subject.keywords, *map(subject.plain.factory.keyword, subject.plain.takes)}
    if not (unmoved := [name for name in unmoved if name not in arguments]):
        return passed
    summary = f"No script moved {listed(unmoved)} before its checkpoint, so a checkpoint that loses that would pass."
    details = (
        f"As far as that goes, {passed.summary}",
        "Give arguments in brackets under which that state moves early.",
    )
    return replace(passed, verdict=Verdict.INCONCLUSIVE, summary=summary, details=details)


def _with_two_tensors(script: Script) -> Script:
    return script if len(script.shapes) > 1 else replace(script, shapes=script.shapes * 2)


def _breaches(script: Script, plain: Way, pairs: Iterable[Pair], named: bool, tally: Tally) -> Iterator[Breach]:
    """With `named`, an algorithm settles what is right, so that every difference is a failure."""
    known: list[tuple[Way, Path | None]] = []  # many pairs have the same first way
    for pair in pairs:
        if pair.first and all(way is not pair.first for way, _ in known):
            known.append((pair.first, tally.path(pair.first, script)))
        first = next((path for way, path in known if way is pair.first), None)
        if pair.first and not first:
            continue
        second = second_path(pair.second, script, tally, may_refuse=pair.may_refuse)
        if isinstance(second, RaisedError):
            if pair.second is not plain and not tally.path(plain, script):
                return  # the optimizer raises on these tensors in any way, which law/shapes reports
            if pair.if_it_raises:
                # A fused kernel takes fewer kinds of input, and raises on the others.
                verdict = Verdict.FAIL if named and not pair.beyond_algorithms else pair.if_it_raises
                verdict = Verdict.WARN if script.options.get("fused") else verdict
                yield Breach(
                    verdict, f"When {pair.when}, it {str(second).rstrip('.')}.", pair.first, pair.second, error=second
                )
            else:
                tally.refusals[f"{second} (when {pair.when})"] += 1
        elif second:
            compared = pair.compared or range(len(script.shapes))
            comparison = PathComparison(
                script, pair.first or pair.second, pair.second, (first or second, second), compared
            )
            if breach := breach_of(pair, comparison, named):
                yield breach
            elif not pair.must_differ:
                tally.agreed(script, comparison)


def breach_of(pair: Pair, comparison: PathComparison, named: bool) -> Breach | None:
    if pair.must_differ:
        same = comparison.identical and not comparison.gap(FLOAT32) and comparison.resolution(roughly=True) < _BLUNT
        verdict = Verdict.FAIL if named else Verdict.WARN
        summary, assertion = f"It takes the same steps when {pair.when}.", "assert not np.array_equal(got, expected)"
        return Breach(verdict, summary, pair.first, pair.second, assertion=assertion) if same else None
    gap, summary = comparison.gap(FLOAT32, nudged=not pair.exact), f"It takes other steps when {pair.when}."
    if not gap:
        return None
    if not pair.exact and comparison.may_be_half_precision(gap):
        if all(comparison.in_half_precision) and not comparison.gap(HALF):
            return None
        summary += " Rounding to half precision may explain it."
        return Breach(Verdict.WARN, summary, pair.first, pair.second, gap, by_rounding=True)
    if pair.may_scatter and (scatter := comparison.scatter()):
        summary = f"On large tensors its steps scatter by {100 * scatter:.2g}%, as those of quantized state do."
        return Breach(Verdict.WARN, summary, pair.first, pair.second, gap, by_design=True)
    promised = named or (pair.promised(gap) if callable(pair.promised) else pair.promised)
    return Breach(Verdict.FAIL if promised else Verdict.WARN, summary, pair.first, pair.second, gap)

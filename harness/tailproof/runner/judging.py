"""The verdict of one check on one candidate, with allowance made for its conventions and its precision."""

import traceback
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tailproof.cases.case import Case
from tailproof.cases.scripts import Script
from tailproof.cases.storage import from_data
from tailproof.checks.edge import Edge
from tailproof.checks.hunt.exporting import with_program
from tailproof.checks.hunt.hunts import RateHunt
from tailproof.checks.law import OptimizerLaw
from tailproof.checks.precision import only_a_warning
from tailproof.checks.scripted.recreating import lines_against, lines_run_twice
from tailproof.checks.statistical import EarlyVerdictError
from tailproof.checks.step import CONVENTIONS_KEY, StepCheck, diagnose, widest
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Claim, Context
from tailproof.core.declaration import declaration_of
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import CandidateError, CannotRunError, pass_on_lack_of_memory
from tailproof.numerics.rounding import HALF_PRECISIONS
from tailproof.profiles import Profile
from tailproof.records.harms import Harm
from tailproof.records.results import EXACT_KINDS, Finding, Verdict
from tailproof.runner.reach import LINES, tracing
from tailproof.targets.finding import resolve
from tailproof_reference.algorithms import sgd
from tailproof_reference.randomness import derive_key


@np.errstate(all="ignore")  # overflow and nan are judged by their outcome
def judge(
    candidate: Candidate, claim: Claim, profile: Profile, seed: int, stored: Any = None, *, traces: bool = False
) -> Finding:
    """With `traces`, the finding's data has the lines that the check ran. The search for a cause is not traced."""
    context, dtype = Context(profile, _key(claim, seed), stored), claim.dtype
    if candidate.dtype in HALF_PRECISIONS and not (dtype or claim.check.in_half_precision):
        return Finding(Verdict.SKIP, f"Not run, because rounding in {candidate.dtype} would fail correct code here.")
    traces &= claim.check.covers_lines
    with tracing(candidate) if traces else nullcontext() as traced:
        finding, is_asked_for = _run(candidate, claim, context), dtype == candidate.required_precision
    finding = replace(finding, data={**finding.data, LINES: traced}) if traces else finding
    if isinstance(claim.check, RateHunt):
        finding = with_program(finding, claim.check.guarantee, candidate.following(claim.theorem))
    is_lenient = dtype in HALF_PRECISIONS and not is_asked_for
    if is_lenient and finding.verdict in (Verdict.ERROR, *[Verdict.FAIL] * (claim.check.kind != "step")):
        return only_a_warning(finding, f"this input may be beyond the range of {dtype}", dtype)
    if finding.verdict is not Verdict.FAIL or _needs_no_reference(claim):
        return finding
    case = None
    with suppress(ValueError):  # a problem of a user's suite cannot be rebuilt
        case = from_data(finding.counterexample)
    if isinstance(case, Script):  # the search on scripts has written the program already
        return finding
    # A library's optimizer gets lines that show its failure, where the check is one on a single run.
    wants_lines = Capability.STATEFUL in candidate.capabilities and profile.explains and not finding.reproduction
    wants_lines &= claim.check.kind in EXACT_KINDS
    if StepCheck().needs not in candidate.capabilities or (isinstance(claim.check, StepCheck) and not wants_lines):
        return finding
    diagnosis = diagnose(widest(candidate), Context(profile, CONVENTIONS_KEY))
    undeclared = diagnosis.undeclared(candidate) if diagnosis else []
    if diagnosis and not diagnosis.fault and not isinstance(claim.check, StepCheck):
        finding = _excused(finding, candidate, undeclared, claim, context)
    if finding.verdict is not Verdict.FAIL or not wants_lines:
        return finding
    if lines := _lines(candidate.reference_with(*undeclared), candidate.in_precision(dtype), claim, case):
        return replace(finding, reproduction=lines)
    if is_lenient:
        return only_a_warning(finding, "no program shows it on ordinary input", dtype)
    return replace(finding, details=(*finding.details, "No standalone program was found that shows this."))


def _lines(reference: Candidate, candidate: Candidate, claim: Claim, case: Case | None) -> str | None:
    """The reference keeps every property, so code that breaks one differs from the reference, or from itself."""
    if isinstance(claim.check, Edge):
        case, scenario = claim.check.inputs(candidate)
        return lines_against(reference, candidate, case, scenario.script)
    if claim.name == "property/repeatable":
        return lines_run_twice(candidate, case)
    return lines_against(reference, candidate, case)


def with_what_was_compiled(finding: Finding, candidate: Candidate) -> Finding:
    loop = candidate.function
    if not (isinstance(loop, TrainingLoop) and loop.factory.compiles_itself) or finding.verdict is Verdict.SKIP:
        return finding
    note = "torch.compile is switched off, except on one script of law/fast-paths and of diff/short."
    uncompiled = finding.verdict is Verdict.PASS and not finding.data.get("compiled")
    summary = finding.summary + ", with its step not compiled" * uncompiled
    return replace(finding, summary=summary, details=(*finding.details, note))


def with_advice(finding: Finding) -> Finding:
    """A warning ends with what would happen in training, and what to do."""
    if finding.verdict is not Verdict.WARN or not (harm := finding.harm):
        return finding
    return replace(finding, details=(*finding.details, f"In training: {harm.in_training}", f"To do: {harm.remedy}"))


def _excused(
    failure: Finding, candidate: Candidate, undeclared: list[Deviation], claim: Claim, context: Context
) -> Finding:
    """A convention is no bug, so neither is a failure that the reference shares once it follows the convention."""
    conventions = [*candidate.conventions.values(), *undeclared]
    # Where the reference is inconclusive or breaks down, nothing shows that the convention is the cause.
    if not conventions or _run(candidate.reference_with(*undeclared), claim, context).verdict is not Verdict.FAIL:
        return failure
    summary = f"does not hold for code that {' and '.join(convention.explanation for convention in conventions)}. "
    summary += "If that is meant, declare it" if undeclared else "You declared that, so there is nothing to mend"
    verdict = Verdict.WARN if undeclared else Verdict.SKIP
    details, data = (failure.summary, *failure.details), {"harm": Harm.CONVENTION, **failure.data}
    return replace(failure, verdict=verdict, summary=summary, details=details, data=data)


@np.errstate(all="ignore")
def on_its_fault(claim: Claim, profile: Profile, seed: int) -> Finding:
    """What a claim's check says of the fault that it must catch. In a claim about any optimizer, SGD has the fault,
    unless that is a library's optimizer of its own.
    """
    faults, context = [*filter(None, [claim.catches])], Context(replace(profile, explains=False), _key(claim, seed))
    if claim.algorithm:
        return _run(
            Candidate.reference(claim.algorithm).following(claim.theorem).reference_with(*faults), claim, context
        )
    faulty = faults[0].update(sgd)
    if Capability.RANKS in claim.needs:
        [candidate] = resolve(faulty, ranks=2)
        return _run(replace(candidate, counterpart=candidate), claim, context)
    candidate = resolve(faulty)[0] if declaration_of(faulty) else Candidate(faulty, ("step",))
    return _run(replace(candidate, counterpart=Candidate(sgd, ("step",))), claim, context)


def with_its_fault_tried(finding: Finding, claim: Claim, profile: Profile, seed: int) -> Finding:
    """A pass of a user's claim is a warning, unless the same check fails the wrong implementation that it names."""
    if finding.verdict is not Verdict.PASS or not claim.catches:
        return finding
    fault, wrong = on_its_fault(claim, profile, seed), f"the wrong implementation, which {claim.catches.explanation}"
    if fault.verdict is Verdict.FAIL:
        details = (*finding.details, f"The check can fail: it fails {wrong}.")
        return replace(finding, details=details, data={**finding.data, "attention": bool(finding.details)})
    summary = f"This check catches nothing, so its pass means little: its verdict on {wrong}, is {fault.verdict}"
    details = (f"On your implementation: {finding.summary}", *finding.details, f"On the wrong one: {fault.summary}")
    advice = "Give catches= an implementation that breaks the claim, or choose an instance that is harder for it."
    return replace(finding, verdict=Verdict.WARN, summary=summary, details=(*details, *fault.details[:1], advice))


def _needs_no_reference(claim: Claim) -> bool:
    return isinstance(claim.check, OptimizerLaw) or claim.check.kind in ("law", "diff")


def _key(claim: Claim, seed: int) -> int:
    return derive_key(seed, claim.check.shared_cases or claim.name)


def _run(candidate: Candidate, claim: Claim, context: Context) -> Finding:
    """What the check itself says, with no allowances."""
    try:
        return claim.check.run(candidate.in_precision(claim.dtype).following(claim.theorem), context)
    except EarlyVerdictError as decided:
        return decided.finding
    except CandidateError as error:
        # Code that names an algorithm must run as that algorithm does. A law may still be beyond its library.
        if isinstance(error, CannotRunError) and (not candidate.specification or _needs_no_reference(claim)):
            return Finding(
                Verdict.SKIP, " ".join([f"Not run, because it {error}.", *error.details[-1:]]), error.details[:-1]
            )
        return Finding(Verdict.ERROR, str(error), error.details)
    except Exception as error:
        pass_on_lack_of_memory(error)
        summary = f"the check itself broke down, which says nothing of your code: {error!r}. Report it to its authors"
        return Finding(Verdict.ERROR, summary, tuple(traceback.format_exc().splitlines()[-8:]))

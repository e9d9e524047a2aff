"""Identify a candidate that names no algorithm, by replaying it as each algorithm whose arguments it takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from tailproof.cases.search import simplest
from tailproof.checks.generated import cases
from tailproof.checks.mismatches.diagnosis import Diagnosis
from tailproof.checks.step import StepCheck, conventions_followed
from tailproof.core.algorithms import Algorithm
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.errors import CandidateError
from tailproof.records.results import Finding, Verdict

_SCREENING_CASES = 12  # they rule out nearly every wrong algorithm, and rank the others


@dataclass(frozen=True)
class Match(Check):
    """A match passes. Matching nothing is no fault, so it is a skip."""

    kind: ClassVar[str] = "step"
    needs = Capability.NO_ALGORITHM
    covers_lines = False  # a wrong line makes it match nothing, which fails no run
    further: Mapping[Algorithm, Check]
    """For some algorithms, a further check of a property that a replay cannot see."""

    def run(self, candidate: Candidate, context: Context) -> Finding:
        profile = replace(context.profile, explains=False, long_cases=1, long_steps=context.profile.long_steps // 2)
        context, readings = replace(context, profile=profile), [*candidate.readings()]
        name = _letters(getattr(getattr(candidate.function, "factory", candidate.function), "__name__", ""))
        namesakes = [each for each in readings if _letters(each.algorithm.name) == name]
        for group in namesakes, [each for each in readings if each not in namesakes]:
            for reading in _promising(group, context):
                if (found := conventions_followed(reading, context)) and self._holds(reading, found, context):
                    return _matched(reading, found)
        if not readings:
            return Finding(Verdict.SKIP, "It takes the arguments of no reference, so it is not replayed.")
        summary = f"It matches none of the {len(readings)} references whose arguments it takes."
        advice = "".join(f" To see how it differs: --as {each.algorithm.name}" for each in namesakes)
        tried = f"tried: {', '.join(each.algorithm.name for each in readings)}"
        return Finding(Verdict.SKIP, _obstacle(readings) or summary + advice, (tried,))

    def _holds(self, reading: Candidate, found: Diagnosis, context: Context) -> bool:
        assumed = dict(zip(found.conventions, found.undeclared(reading), strict=True))
        declared = reading.with_specification(conventions={**reading.conventions, **assumed})
        checks = filter(None, (self.further.get(reading.algorithm), StepCheck(long=True, lenient=True)))
        return all(check.run(declared, context).verdict is Verdict.PASS for check in checks)


def _promising(readings: list[Candidate], context: Context) -> Iterator[Candidate]:
    """The readings that match in a few cases, best first. Clipping ranks last, since every Keras optimizer can clip."""
    if len(readings) < 2:
        return iter(readings)
    few = replace(context, profile=replace(context.profile, cases=_SCREENING_CASES))
    ranks = {
        i: (len({*found.conventions, *each.conventions}), "threshold" in each.argument_names, -len(each.argument_names))
        for i, each in enumerate(readings)
        if (found := conventions_followed(each, few))
    }
    return (readings[i] for i in sorted(ranks, key=ranks.__getitem__))


def _obstacle(readings: list[Candidate]) -> str:
    """The reason why the candidate cannot take a step as any algorithm, or an empty string if it can."""
    errors = []
    for reading in readings:
        try:
            reading.path(simplest(cases(reading)))
            return ""
        except CandidateError as error:
            errors.append(error)
    return f"Not run, because it {errors[0]}."


def _matched(reading: Candidate, found: Diagnosis) -> Finding:
    algorithm, conventions = reading.algorithm.name, dict(found.conventions)
    followed = (*reading.conventions.values(), *found.undeclared(reading))
    explanations = " and ".join(each.explanation for each in followed)
    options = "".join(f" --declare {key}={value}" for key, value in conventions.items())
    return Finding(
        Verdict.PASS,
        f"matches {algorithm}" + f", as code that {explanations}" * bool(explanations),
        (f"For all the checks of that algorithm: --as {algorithm}{options}",),
        data={"algorithm": algorithm, "conventions": conventions},
    )


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))

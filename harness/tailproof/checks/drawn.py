"""A statistical check, repeated on instances that Hypothesis draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hypothesis.strategies import SearchStrategy

from tailproof.cases.case import Instance
from tailproof.cases.search import examples, one_example
from tailproof.cases.storage import to_data
from tailproof.checks.rate import Rate
from tailproof.checks.statistical import EarlyVerdictError, severity
from tailproof.checks.tail import TailLaw
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Check, Context, Cost
from tailproof.profiles import CONFIDENCE, Profile
from tailproof.records.results import Finding, Verdict
from tailproof_reference.randomness import derive_key


class Description(NamedTuple):
    """What a report says about a drawn instance."""

    dimension: int
    law: str
    """The family of the noise."""
    text: str


def _description(instance: Instance) -> Description:
    law = getattr(getattr(instance.problem, "noise", instance.problem), "law", None)
    return Description(instance.problem.dimension, type(law).__name__ if law else "no", repr(instance.problem))


@dataclass(frozen=True)
class DrawnCheck(Check):
    """Runs a rate check or a tail check on several drawn instances, and reports the worst result.

    The instances share one false-alarm budget. A failing instance is not shrunk, since that would select for bad luck.
    """

    instances: SearchStrategy[Any] | Callable[[int], SearchStrategy[Any]]
    """A strategy, or a function from an instance's index to a strategy, which can make the instances differ."""
    check_on: Callable[[Any], Rate | TailLaw]
    typical: Rate | TailLaw
    """The check on a typical instance. It gives the kind and the cost, so that planning need not draw anything."""
    describe: Callable[[Any], Description] = _description
    varied: Callable[[Any], Mapping[str, float]] = lambda instance: {}
    """An instance's values of the theorem's free constants, which the summary lists."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.typical.kind)

    def cost(self, profile: Profile) -> Cost:
        steps, runs = self.typical.cost(profile)
        return Cost(steps * self._count(profile), runs)

    def _count(self, profile: Profile) -> int:
        """A tail costs several times as much as a rate, so it gets fewer instances."""
        return max(2, profile.drawn_instances // 3) if self.kind == "tail" else profile.drawn_instances

    def strategy(self, index: int) -> SearchStrategy[Any]:
        return self.instances if isinstance(self.instances, SearchStrategy) else self.instances(index)

    def drawn(self, context: Context) -> list[Any]:
        count = self._count(context.profile)
        if isinstance(self.instances, SearchStrategy):
            return examples(self.instances, count=count, seed=context.key)
        keys = (derive_key(context.key, "instance", i) for i in range(count))
        return [one_example(self.strategy(i), seed=key) for i, key in enumerate(keys)]

    def run(self, candidate: Candidate, context: Context) -> Finding:
        instances, findings = self.drawn(context), []
        for i, instance in enumerate(instances):
            check = replace(self.check_on(instance), confidence=1 - (1 - CONFIDENCE) / len(instances))
            try:
                findings.append(check.run(candidate, replace(context, key=derive_key(context.key, i))))
            except EarlyVerdictError as decided:
                findings.append(decided.finding)
            if findings[-1].verdict is Verdict.FAIL:
                break
        return self._worst(findings, instances[: len(findings)])

    def _worst(self, findings: Sequence[Finding], instances: Sequence[Any]) -> Finding:
        """The worst finding, with its instance and a summary of what all the instances covered."""
        described = [self.describe(each) for each in instances]
        index = max(range(len(findings)), key=lambda i: _badness(findings[i]))
        worst, own = findings[index], described[index]
        if worst.verdict is Verdict.FAIL:
            scope = f"on a drawn problem with d = {own.dimension} and {own.law} noise"
        else:
            dimensions = ", ".join(map(str, sorted({each.dimension for each in described})))
            laws = ", ".join(sorted({each.law for each in described}))
            scope = f"the worst of {len(instances)} drawn problems, with d = {dimensions} and {laws} noise"
        shown = [self.varied(each) for each in ([instances[index]] if worst.verdict is Verdict.FAIL else instances)]
        for name in shown[0]:
            scope += f", at {name} = {', '.join(f'{value:g}' for value in sorted(each[name] for each in shown))}"
        drawn = [
            {**each._asdict(), "estimate": finding.estimate, "target": finding.target}
            for each, finding in zip(described, findings, strict=True)
        ]
        data = {**worst.data, "drawn": drawn, "worst_instance": to_data(instances[index])}
        return replace(worst, summary=f"{worst.summary} ({scope})", details=(own.text, *worst.details), data=data)


def _badness(finding: Finding) -> tuple[int, float]:
    """Orders findings by their verdict, and then by their distance from the theory."""
    excess = (finding.estimate or 0) - (finding.target or 0)
    return severity(finding), abs(excess) if finding.two_sided else excess

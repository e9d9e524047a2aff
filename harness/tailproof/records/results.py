"""The results of the command `check`."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

from tailproof.records.comparison import Comparison
from tailproof.records.model_comparison import ModelComparison
from tailproof.records.numbers import finite
from tailproof.records.stored import Stored

EXACT_KINDS = ("step", "audit", "edge", "property", "law", "diff")
STATISTICAL_KINDS = ("rate", "level", "tail", "bound")
KINDS = (*EXACT_KINDS, *STATISTICAL_KINDS)


class Verdict(StrEnum):
    PASS = "pass"
    WARN = "warn"
    INCONCLUSIVE = "inconclusive"
    FAIL = "fail"
    ERROR = "error"
    SKIP = "skip"


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    verdict: Verdict
    summary: str
    details: tuple[str, ...] = ()
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    confidence: float | None = None
    target: float | None = None
    two_sided: bool | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    """The measurements behind the estimate, as plain numbers and lists."""
    counterexample: Any = None
    """The whole failing case as plain data, from which `replay` rebuilds it."""
    smallest_delta: float | None = None
    """The smallest failure probability that a tail check reached."""
    reproduction: str | None = None
    """A Python program that shows the fault with the optimizer's own library, and without tailproof."""


@dataclass(frozen=True, kw_only=True)
class Result(Finding):
    """A finding, with the candidate and the check that it belongs to."""

    candidate: str
    check: str
    kind: str
    source: str
    again: str
    """The command that repeats this check."""

    def to_data(self) -> dict[str, Any]:
        head = {"candidate": self.candidate, "check": self.check, "kind": self.kind}
        return finite(head | asdict(self))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        ends = zip(data["interval"] or (), (-math.inf, math.inf), strict=False)
        interval = tuple(infinite if end is None else end for end, infinite in ends) or None
        return cls(
            **{**data, "verdict": Verdict(data["verdict"]), "details": tuple(data["details"]), "interval": interval}
        )


@dataclass(frozen=True)
class Surveyed:
    """An optimizer that a survey found."""

    name: str
    """The `candidate` of its results."""
    library: str
    """The installed package that it comes from, or else its module or file."""
    version: str
    """Empty if it comes from no installed package."""


@dataclass(frozen=True, repr=False)
class Report(Stored):
    """The results of one run. `print(report)` gives the table that the command line shows."""

    seed: int
    profile: str
    versions: Mapping[str, str]
    results: tuple[Result, ...]
    comparison: Comparison | None = None
    survey: tuple[Surveyed, ...] = ()
    model_comparison: ModelComparison | None = None
    notices: tuple[str, ...] = ()
    """A sentence for each option that selected nothing."""

    @property
    def ok(self) -> bool:
        """Whether at least one check ran and none ended in `fail` or `error`."""
        return self.exit_status() == 0

    def exit_status(self, *, strict: bool = False) -> int:
        verdicts = {result.verdict for result in self.results} - {Verdict.SKIP}
        if race := self.comparison or self.model_comparison:
            verdicts |= {Verdict.ERROR if entry.error else Verdict.PASS for entry in race.entries}
        accepted = {Verdict.PASS} if strict else {Verdict.PASS, Verdict.WARN, Verdict.INCONCLUSIVE}
        return 2 if not verdicts else 0 if verdicts <= accepted else 1

    def __repr__(self) -> str:
        return f"<Report: {tally(self.results)}>"

    def _to_data(self) -> dict[str, Any]:
        data = {"seed": self.seed, "profile": self.profile, "versions": self.versions}
        data["results"] = [result.to_data() for result in self.results]
        data |= {"notices": self.notices} if self.notices else {}
        data |= {"survey": [asdict(each) for each in self.survey]} if self.survey else {}
        data |= {"model_comparison": asdict(self.model_comparison)} if self.model_comparison else {}
        return data | ({"comparison": asdict(self.comparison)} if self.comparison else {})

    @classmethod
    def _from_data(cls, data: Mapping[str, Any]) -> Self:
        comparison = Comparison.from_data(data["comparison"]) if "comparison" in data else None
        results = tuple(map(Result.from_data, data["results"]))
        survey = tuple(Surveyed(**each) for each in data.get("survey", ()))
        on_model = ModelComparison.from_data(data["model_comparison"]) if "model_comparison" in data else None
        notices = tuple(data.get("notices", ()))
        return cls(data["seed"], data["profile"], data["versions"], results, comparison, survey, on_model, notices)


def tally(results: tuple[Result, ...]) -> str:
    counts = Counter(result.verdict for result in results)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])

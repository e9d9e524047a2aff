"""The results of the command `check`."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from tailproof.records.comparison import Comparison, Entry
from tailproof.records.harms import Harm
from tailproof.records.model_comparison import ModelComparison, ModelEntry
from tailproof.records.numbers import finite
from tailproof.records.reach import Reach
from tailproof.records.stored import Stored

EXACT_KINDS = ("step", "audit", "edge", "property", "law", "diff")
STATISTICAL_KINDS = ("rate", "level", "tail", "bound")
KINDS = (*EXACT_KINDS, *STATISTICAL_KINDS)


class Verdict(StrEnum):
    """The outcome of a check. Each is a string too, so `verdict == "pass"` works."""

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

    @property
    def harm(self) -> Harm | None:
        return Harm(self.data["harm"]) if "harm" in self.data else None


@dataclass(frozen=True, kw_only=True)
class Result(Finding):
    """A finding, with the candidate and the check that it belongs to."""

    candidate: str
    check: str
    kind: str
    source: str
    again: str
    """The command that repeats this check."""
    seconds: float | None = field(default=None, compare=False)
    """How long the check took. It is not saved, so that one seed gives one file."""

    @property
    def is_accepted(self) -> bool:
        """Whether the run's baseline has this finding, or a worse one."""
        return self.data.get("baseline") == "accepted"

    def fails_the_run(self, *, strict: bool = False) -> bool:
        """Against a baseline, a warning that is new or worse fails the run too."""
        if self.verdict in (Verdict.PASS, Verdict.SKIP) or self.is_accepted:
            return False
        new_warning = self.verdict is Verdict.WARN and "baseline" in self.data
        return strict or new_warning or self.verdict in (Verdict.FAIL, Verdict.ERROR)

    def to_data(self) -> dict[str, Any]:
        head = {"candidate": self.candidate, "check": self.check, "kind": self.kind}
        return finite(head | {key: value for key, value in asdict(self).items() if key != "seconds"})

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


@dataclass(frozen=True)
class ReportData(Stored):
    """The results of one run."""

    seed: int
    profile: str
    versions: Mapping[str, str]
    results: tuple[Result, ...]
    comparison: Comparison | None = None
    survey: tuple[Surveyed, ...] = ()
    model_comparison: ModelComparison | None = None
    notices: tuple[str, ...] = ()
    """A sentence for each option that selected nothing."""
    incomplete: Mapping[str, str] = field(default_factory=dict)
    """The targets on which the run reached no verdict, each with the reason."""
    reached: Mapping[str, Reach] = field(default_factory=dict)
    """What the checks of each target covered. A reference has no entry."""

    @property
    def races(self) -> Sequence[Entry | ModelEntry]:
        race = self.comparison or self.model_comparison
        return race.entries if race else ()

    def exit_status(self, *, strict: bool = False) -> int:
        failed = {result.candidate for result in self.results if result.fails_the_run(strict=strict)}
        if failed.union(entry.method for entry in self.races if entry.error).difference(self.incomplete):
            return 1
        ran = self.races or any(result.verdict is not Verdict.SKIP for result in self.results)
        return 2 if self.incomplete or not ran else 0

    def to_data(self) -> dict[str, Any]:
        data = {"seed": self.seed, "profile": self.profile, "versions": self.versions}
        data["results"] = [result.to_data() for result in self.results]
        data["incomplete"] = self.incomplete
        data |= {"reached": {name: asdict(each) for name, each in self.reached.items()}} if self.reached else {}
        data |= {"notices": self.notices} if self.notices else {}
        data |= {"survey": [asdict(each) for each in self.survey]} if self.survey else {}
        data |= {"model_comparison": asdict(self.model_comparison)} if self.model_comparison else {}
        return data | ({"comparison": asdict(self.comparison)} if self.comparison else {})

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        comparison = Comparison.from_data(data["comparison"]) if "comparison" in data else None
        results = tuple(map(Result.from_data, data["results"]))
        survey = tuple(Surveyed(**each) for each in data.get("survey", ()))
        on_model = ModelComparison.from_data(data["model_comparison"]) if "model_comparison" in data else None
        notices = tuple(data.get("notices", ()))
        report = cls(data["seed"], data["profile"], data["versions"], results, comparison, survey, on_model, notices)
        reached = {name: Reach.from_data(each) for name, each in data.get("reached", {}).items()}
        report = replace(report, reached=reached)
        if "incomplete" in data:
            return replace(report, incomplete=data["incomplete"])
        # An older file does not say which references its user named.
        names = [result.candidate for result in results] + [each.name for each in survey]
        own = [name for name in names if not name.startswith("reference.") or " and " in name]
        return replace(report, incomplete=incomplete(own, results, [entry.method for entry in report.races]))


def incomplete(targets: Iterable[str], results: Iterable[Result], raced: Collection[str] = ()) -> dict[str, str]:
    """Those of the targets on which a run reached no verdict, each with the reason. A race counts as a check."""
    own: dict[str, list[Result]] = {name: [] for name in targets}
    for result in results:
        own.get(result.candidate, []).append(result)
    return {name: reason for name in own if (reason := _why_incomplete(own[name], raced=name in raced))}


def _why_incomplete(results: Sequence[Result], *, raced: bool) -> str | None:
    verdicts = {result.verdict for result in results}
    if starved := [result.check for result in results if result.data.get("unanswered") == "memory"]:
        return f"it ran out of memory in {starved[0]}"
    if not raced and verdicts <= {Verdict.SKIP}:
        return "no check ran, as " + ("every one was skipped" if results else "none of the chosen ones applies to it")
    undecided = Verdict.INCONCLUSIVE in verdicts and verdicts.isdisjoint({Verdict.FAIL, Verdict.ERROR})
    return "the comparison was inconclusive" if undecided and results[0].kind == "diff" else None


def tally(results: tuple[Result, ...]) -> str:
    counts = Counter(result.verdict for result in results)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])

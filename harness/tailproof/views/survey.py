"""A survey as one row for each optimizer, shared by the terminal, the page and the CSV file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tailproof.records.harms import Harm
from tailproof.records.results import ReportData, Result, Verdict
from tailproof.views import tables

_MATCH, _SPIKE, _LARGE = "step/match", "edge/after-spike", "edge/large"
_BROKEN = (Verdict.FAIL, Verdict.ERROR)


class Cell(NamedTuple):
    words: str = ""
    """One of a few answers, by which rows can be filtered. It is empty if the check was not asked for."""
    note: str = ""
    """The measurement or the conventions behind it."""
    result: Result | None = None
    number: float | None = None
    """The cells with the same words are sorted by it."""


@dataclass(frozen=True)
class Row:
    name: str
    library: str
    version: str
    results: Mapping[str, Result]

    @property
    def worst(self) -> Verdict:
        return tables.worst(self.results.values()) if self.results else Verdict.SKIP

    @property
    def failing(self) -> list[str]:
        return [check for check, result in self.results.items() if result.verdict is Verdict.FAIL]

    @property
    def laws(self) -> tuple[Result, ...]:
        return tuple(result for result in self.results.values() if result.kind == "law")

    @property
    def match(self) -> Cell:
        if not (result := self.results.get(_MATCH)):
            steps = [each for each in self.results.values() if each.kind == "step"]
            worst = max(steps, key=lambda each: tables.SEVERITY.index(each.verdict), default=None)
            return Cell("its declared one", worst.verdict, worst) if worst else Cell()
        if "algorithm" in result.data:
            return Cell(result.data["algorithm"], tables.keywords(result.data.get("conventions", {})), result)
        return Cell("none" if result.summary.startswith("It matches none") else _unknown(result), "", result)

    @property
    def spike(self) -> Cell:
        """What a gradient of 1e12 does to it."""
        if (large := self.results.get(_LARGE)) and large.verdict is Verdict.FAIL:
            return Cell("turns inf or nan", "", large)
        if not (result := self.results.get(_SPIKE)):
            return Cell()
        if "response" not in result.data:
            broke = result.verdict is Verdict.FAIL or result.harm is Harm.NAN
            return Cell("turns inf or nan" if broke else _unknown(result), "", result)
        words = {Verdict.PASS: "recovers", Verdict.WARN: "slow to recover"}.get(result.verdict, "frozen")
        share, steps = result.data["response"], result.data["steps"]
        return Cell(words, f"{share:.2g} at {steps:,} steps" if share is not None else "", result, share)

    @property
    def delay(self) -> Cell:
        """The steps that one spike costs it."""
        if not (result := self.results.get(_SPIKE)) or "delay" not in result.data:
            return Cell(self.spike.words if self.spike.words in ("turns inf or nan", "frozen") else "", "", result)
        law, steps = result.data["delay"]["law"], result.data["delay"]["steps"]
        return Cell(law, "" if steps is None else f"{steps:,.0f} steps", result, steps)

    @property
    def price(self) -> Cell:
        """How its steps to a goal grow as the failure probability falls."""
        tails = [result for result in self.results.values() if result.check.startswith("tail/confidence")]
        if not (result := next((each for each in tails if "law" in each.data), None)):
            return Cell(_unknown(tails[0]), "", tails[0]) if tails else Cell()
        law, power = result.data["law"], result.data["power_of_delta"]
        words = "power of 1/δ" if law.startswith("δ") else law
        return Cell(words, "" if None in power else "{:.2f} [{:.2f}, {:.2f}]".format(*power), result, power[0])


def _unknown(result: Result) -> str:
    return "error" if result.verdict in _BROKEN else "not run" if result.verdict is Verdict.SKIP else "unknown"


def rows(report: ReportData) -> list[Row]:
    results: dict[str, dict[str, Result]] = {each.name: {} for each in report.survey}
    for result in report.results:
        results.setdefault(result.candidate, {})[result.check] = result
    return [Row(each.name, each.library, each.version, results[each.name]) for each in report.survey]


def marked_checks(report: ReportData) -> list[str]:
    """The checks that have a column of bare verdicts: the laws, and the edges and dtypes that any optimizer gets."""
    general = {result.candidate for result in report.results if result.check == _SPIKE}
    laws = [result.check for result in report.results if result.kind == "law"]
    others = [r.check for kind in ("step", "edge") for r in report.results if r.kind == kind and r.candidate in general]
    return [check for check in dict.fromkeys([*laws, *others]) if check not in (_MATCH, _SPIKE)]


def headline(rows: Sequence[Row]) -> str:
    return f"A survey of {len(rows)} optimizer{'s' * (len(rows) != 1)}"

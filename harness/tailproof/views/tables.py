"""Results as tables and lines of text, shared by the terminal and the HTML page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tailproof.records.comparison import Comparison, Contest, Entry
from tailproof.records.numbers import interval, number
from tailproof.records.reproduction import Standing
from tailproof.records.results import KINDS, Report, Result, Verdict, tally

SEVERITY = (Verdict.SKIP, Verdict.PASS, Verdict.WARN, Verdict.INCONCLUSIVE, Verdict.ERROR, Verdict.FAIL)
STANDINGS: dict[str, Verdict] = {
    Standing.HOLDS: Verdict.PASS,
    Standing.IN_PART: Verdict.WARN,
    Standing.DOES_NOT_HOLD: Verdict.FAIL,
    Standing.UNDECIDED: Verdict.INCONCLUSIVE,
}
"""For each standing of a claim, the verdict whose colour it is shown in."""
MEASURES = ("median", "extreme", "diverged", "rate", "tail")


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def short_name(candidate: str) -> str:
    return candidate.removeprefix("reference.")


def keywords(values: Mapping[str, Any]) -> str:
    """Format settings as the command line takes them."""
    lists = {key: value if isinstance(value, tuple | list) else [value] for key, value in values.items()}
    return " ".join(f"{key}={','.join(map(str, items))}" for key, items in lists.items())


def to_explain(report: Report, *, worst_first: bool = False) -> list[Result]:
    """Return the results that neither pass nor skip. An error that ends many checks alike is listed once."""
    distinct: dict[object, Result] = {}
    for result in (result for result in report.results if result.verdict in SEVERITY[2:]):
        distinct.setdefault(
            (result.candidate, result.summary, result.verdict is Verdict.ERROR or result.details), result
        )
    return sorted(distinct.values(), key=lambda result: SEVERITY.index(result.verdict), reverse=worst_first)


def worst(results: Iterable[Result]) -> Verdict:
    return max((result.verdict for result in results), key=SEVERITY.index)


def conformance(report: Report) -> tuple[list[str], list[list[str]]]:
    """Return a heading and a row for each method, with its worst verdict in each kind of check."""
    kinds = [kind for kind in KINDS if any(result.kind == kind for result in report.results)]
    names = report.comparison.methods if report.comparison else [result.candidate for result in report.results]
    rows = []
    for name in dict.fromkeys(names):
        own = tuple(result for result in report.results if result.candidate == name)
        by_kind = [tuple(result for result in own if result.kind == kind) for kind in kinds]
        rows.append([name, *map(_verdict_cell, by_kind), tally(own) or "not checked"])
    return ["implementation", *kinds, "in all"], rows


def _verdict_cell(results: tuple[Result, ...]) -> str:
    """Return the worst verdict, or the counts if passes and skips are mixed, so that a pass hides no skip."""
    if {result.verdict for result in results} == {Verdict.PASS, Verdict.SKIP}:
        return tally(results)
    return worst(results) if results else ""


def settings(comparison: Comparison) -> dict[tuple[str, str], list[Entry]]:
    grouped: dict[tuple[str, str], list[Entry]] = {}
    for entry in comparison.entries:
        grouped.setdefault((entry.problem, entry.noise), []).append(entry)
    return grouped


def statistic_name(comparison: Comparison, statistic: str) -> str:
    return "median" if statistic == "median" else f"{1 - comparison.design['delta']:g}-quantile"


def measurements(comparison: Comparison, entries: Sequence[Entry]) -> tuple[list[str], list[list[str]]]:
    extreme = statistic_name(comparison, "extreme")
    heading = ["method", "step", "threshold", "median error", extreme, "diverged", "rate", "tail growth", "us a step"]
    return heading, [
        [
            entry.method,
            *(number(entry.tuned[name]) if name in entry.tuned else "" for name in ("step", "threshold")),
            *(interval(getattr(entry, measure)) for measure in MEASURES if measure != "tail"),
            "inconclusive" if entry.deciding_delta else interval(entry.tail),
            number(entry.microseconds),
        ]
        for entry in entries
        if not entry.error
    ]


def remarks(comparison: Comparison, entries: Sequence[Entry]) -> list[str]:
    """Return lines on the winner, the errors and the warnings for one problem under one noise law."""
    contests = [c for c in comparison.contests if (c.problem, c.noise) == (entries[0].problem, entries[0].noise)]
    lines = [_outcome(comparison, contest) for contest in contests]
    for entry in entries:
        notes = [f"error: {entry.method} {entry.error}", *entry.notes] if entry.error else []
        lines += notes or [f"warning: {entry.method}: {note}" for note in entry.notes]
    if undecided := [entry for entry in entries if entry.deciding_delta and entry.tail_shape]:
        shapes = ", ".join(f"{entry.method} {number(entry.tail_shape[0])}" for entry in undecided if entry.tail_shape)
        delta = min(entry.deciding_delta or 1 for entry in undecided)
        lines.append(
            f"tail: no power law is ruled out; delta = {delta:.0e} would decide. Powers of 1/delta seen: {shapes}"
        )
    return lines


def _outcome(comparison: Comparison, contest: Contest) -> str:
    closest = min(contest.ratios, key=lambda method: contest.ratios[method][1])
    ratio = f"{closest} has {interval(contest.ratios[closest])} times the error of {contest.leader}"
    result = f"{contest.winner} wins" if contest.winner else "no winner"
    return f"{statistic_name(comparison, contest.statistic)}: {result}; {ratio}"


def standings(comparison: Comparison) -> list[str]:
    lines = []
    for statistic in dict.fromkeys(contest.statistic for contest in comparison.contests):
        wins = Counter(contest.winner for contest in comparison.contests if contest.statistic == statistic)
        words = [f"{winner} wins in {count}" for winner, count in wins.most_common() if winner]
        words += [f"no winner in {wins[None]}"] * bool(wins[None])
        name = statistic_name(comparison, statistic)
        lines.append(f"By the {name} of the final error: {', '.join(words)} of {wins.total()} settings.")
    if warned := sum(bool(entry.notes) for entry in comparison.entries if not entry.error):
        lines.append(f"{warned} of the {len(comparison.entries)} measurements have a warning under their table.")
    return lines


def design_text(comparison: Comparison) -> str:
    return (
        "{runs:,} runs of {budget:,} draws each, with a step of step / sqrt(t). Each method was tuned with equal "
        "effort, on {tuning_runs} other runs. The rate is fitted from the budget to four times it. "
        "Intervals are at {confidence:.0%}. A winner leads every other method by "
        "a factor above {margin:g}, on paired intervals."
    ).format(**comparison.design)

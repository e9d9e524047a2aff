"""Results as terminal text. All of it is built as `Text`, so that a user's text is never interpreted as markup."""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import singledispatch
from itertools import groupby

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from tailproof.records.analysis import AnalysisData
from tailproof.records.comparison import Comparison, Contest
from tailproof.records.model_comparison import ModelComparison
from tailproof.records.numbers import number
from tailproof.records.reproduction import ReproductionData
from tailproof.records.results import ReportData, Result, Verdict, tally
from tailproof.records.stored import Stored
from tailproof.views import model_tables, reach, searches, survey, tables
from tailproof.views.tables import printable

_STYLES: dict[str, str] = {
    Verdict.PASS: "green",
    Verdict.WARN: "yellow",
    Verdict.INCONCLUSIVE: "cyan",
    Verdict.FAIL: "bold red",
    Verdict.ERROR: "bold red",
    Verdict.SKIP: "dim",
}
_FEW_RESULTS = 12  # so few are all listed, in place of the matrix
_FEW_LINES = 6  # so few lines that never ran are all listed
_FEW_SETTINGS = 2  # a comparison of so few has all its tables shown
_LOG_SECONDS = 10  # seconds between two progress lines, where there is no terminal to draw a bar on


def show(lines: Text) -> None:
    Console().print(lines, soft_wrap=True)


@singledispatch
def text(found: Stored) -> Text:
    raise NotImplementedError


@text.register
def of_report(report: ReportData, *, verbose: bool = False) -> Text:
    """A summary and then what needs attention, from the worst. If `verbose`, every result is listed too."""
    listed = verbose or len(report.results) <= _FEW_RESULTS
    if report.survey:
        return Text("\n").join([*(_checks(report) if verbose else ()), *_survey(report)])
    lines = [*_comparison(report.comparison, verbose)] if report.comparison else []
    if len(report.results) > _FEW_RESULTS:
        lines += _matrix(report)
    explained = tables.to_explain(report)
    lines += _checks(report, explained) if listed else _skips(report)
    for result in explained:
        lines += [*explanation(result), Text()]
    lines += _reached(report, verbose)
    if report.comparison:
        lines += [Text(printable(line), "bold") for line in tables.standings(report.comparison)]
    lines += _on_model(report.model_comparison) if report.model_comparison else []
    if any(map(searches.is_search, report.results)):
        lines.append(Text("A folder given as --out has each search's plot, and its worst instance as a NumPy program."))
    if len(explained) > 1 and explained[0].verdict in tables.SEVERITY[2:]:  # by now the first has scrolled away
        lines.append(Text("Start with: ") + next(explanation(explained[0])))
    lines += _outcome(report)
    done = tally(report.results) or ("the race is finished" if report.model_comparison else "no checks")
    lines.append(Text(f"{done} (profile {report.profile}, seed {report.seed})", "bold"))
    if not listed:
        lines[-1].append(". Add --verbose to list every check.", "not bold")
    return Text("\n").join(lines)


@text.register
def _reproduction(found: ReproductionData) -> Text:
    lines = [
        Text(printable(found.title), "bold"),
        Text(printable(f"seed {found.seed}; {tables.keywords(found.settings)}")),
    ]
    for statement in found.statements:
        standing = (statement.standing, _STYLES[tables.STANDINGS[statement.standing]])
        lines += [Text(), Text.assemble(standing, "  ", printable("Control: " * statement.control + statement.words))]
        lines += [Text(f"  {printable(line)}") for line in statement.evidence]
    return Text("\n").join(lines)


@text.register
def _analysis(found: AnalysisData) -> Text:
    return Text("\n  ").join(
        [Text(printable(found.headline), "bold"), *(Text(printable(line)) for line in found.lines)]
    )


def explanation(result: Result) -> Iterator[Text]:
    verdict = (result.verdict.upper(), _STYLES[result.verdict])
    yield Text.assemble(verdict, printable(f"  {result.candidate}  {tables.label(result)}"))
    for line in (result.summary, *result.details, f"again: {result.again}"):
        yield Text(f"  {printable(line)}")
    if result.reproduction and not searches.is_search(result):  # not indented, so that it can be pasted
        yield Text("  These lines show it without tailproof:")
        yield from (Text(printable(line), "dim") for line in result.reproduction.splitlines())


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Text]:
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in heading, *rows:
        cells = (
            Text(printable(cell).ljust(width), _STYLES.get(re.sub(r"^\d+/\d+ ", "", cell), ""))
            for cell, width in zip(row, widths, strict=True)
        )
        line = Text("  ", "dim" if row is heading else "") + Text("  ").join(cells)
        line.rstrip()
        yield line


def _reached(report: ReportData, verbose: bool) -> Iterator[Text]:
    for name, reached in report.reached.items():
        lines = reach.lines_never_run(reached)
        if not (reached.dtypes or reached.statements):
            continue
        if len(lines) > _FEW_LINES and not verbose:
            lines[_FEW_LINES - 1 :] = [f"and {len(lines) - _FEW_LINES + 1} more, which --verbose lists"]
        yield Text(printable(f"What the checks of {name} reached"), "bold")
        yield from (Text(printable(f"  {sentence}")) for sentence in reach.sentences(reached))
        yield from (*(Text(printable(f"    {line}"), "dim") for line in lines), Text())


def _outcome(report: ReportData) -> Iterator[Text]:
    yield from (Text(printable(notice), _STYLES[Verdict.WARN]) for notice in report.notices)
    yield from (Text(printable(line), _STYLES[Verdict.ERROR]) for line in tables.incomplete(report))
    yield from map(Text, tables.against_baseline(report))


def _matrix(report: ReportData) -> Iterator[Text]:
    kinds, rows = tables.matrix(report)
    cells = [
        [name, *(tables.cell(own[kind]) if kind in own else "-" for kind in kinds), str(sum(map(len, own.values())))]
        for name, own in rows.items()
    ]
    yield from (*table(["implementation", *kinds, "checks"], cells), Text())


def _skips(report: ReportData) -> Iterator[Text]:
    """One example of each reason for a skip. Reasons that open with the same words count as one."""
    skipped = [r for r in report.results if r.verdict is Verdict.SKIP and not tables.needs_attention(r)]
    reasons = [re.split(r"[:.,\d]", result.summary)[0] for result in skipped]
    for reason, count in Counter(reasons).items():
        heading, summary, *_ = explanation(skipped[reasons.index(reason)])
        yield from (heading + f", and {count - 1} more like it" * (count > 1), summary, Text())


def _checks(report: ReportData, explained: Sequence[Result] = ()) -> Iterator[Text]:
    verdict_width = max((len(result.verdict) for result in report.results), default=0)
    for candidate, grouped in groupby(report.results, lambda result: result.candidate):
        results = tuple(grouped)
        width = max(len(result.check) for result in results)
        yield Text.assemble((printable(candidate), "bold"), f"  {tally(results)}")
        for result in results:
            verdict = (f"{result.verdict:<{verdict_width}}", _STYLES[result.verdict])
            summary = "See below." if any(result is each for each in explained) else result.summary
            yield Text.assemble("  ", verdict, printable(f"  {result.check:<{width}}  {summary}"))
        yield Text()


def _survey(report: ReportData) -> Iterator[Text]:
    rows = survey.rows(report)
    cells = [[row.name, row.worst, row.match.words, tally(row.laws), row.spike.words, row.delay.words] for row in rows]
    yield from (*table(["optimizer", "worst", "matches", "laws", "after a spike", "its delay"], cells), Text())
    for result in tables.to_explain(report):
        if result.fails_the_run():
            heading, *_ = explanation(result)
            yield from (heading, Text(printable(f"  {result.summary}")), Text(printable(f"  again: {result.again}")))
    yield from _outcome(report)
    yield Text(
        f"{survey.headline(rows)}: {tally(report.results)} (profile {report.profile}, seed {report.seed})", "bold"
    )


def _comparison(comparison: Comparison, verbose: bool) -> Iterator[Text]:
    settings = tables.settings(comparison)
    in_full = verbose or len(settings) <= _FEW_SETTINGS or not comparison.contests
    if len(settings) > _FEW_SETTINGS and comparison.contests:
        yield from _winners(comparison)
    for (problem, noise), entries in settings.items():
        if in_full or any(entry.error for entry in entries):
            yield Text(printable(f"{problem}, under {noise} noise"), "bold")
            yield from table(*tables.measurements(comparison, entries))
            yield from (Text(f"  {printable(line)}") for line in tables.remarks(comparison, entries))
            yield Text()
    yield from (Text(printable(line)) for line in (tables.design_text(comparison), *comparison.notes))
    yield from [Text("Add --verbose for each setting's measurements and warnings.")] * (not in_full)
    yield Text()


def _winners(comparison: Comparison) -> Iterator[Text]:
    contests, rows = tables.contests(comparison), []
    for setting, entries in tables.settings(comparison).items():
        winners = (_winner(found.get(setting)) for found in contests.values())
        rows.append([*setting, *winners, str(tables.warning_count(entries) or "")])
    yield Text("Who won, and in brackets how many times its error the next best has", "bold")
    yield from (*table(["problem", "noise", *(f"by the {name}" for name in contests), "warnings"], rows), Text())


def _winner(contest: Contest | None) -> str:
    if not (contest and contest.winner):
        return "no clear winner" if contest else "no contest"
    return f"{contest.winner} ({number(contest.ratios[tables.runner_up(contest)][0])})"


def _on_model(race: ModelComparison) -> Iterator[Text]:
    measured = model_tables.measured(race)
    if measured:
        yield from (Text(printable(model_tables.design_text(race))), Text())
        yield from (*table(*model_tables.standings(race)), Text(), *table(*model_tables.worst_runs(race)), Text())
    for method, lines in model_tables.arguments(race).items():
        yield from (Text(printable(method)), *(Text(printable(f"  {line}")) for line in lines), Text())
    yield from (Text(printable(f"warning: {line}")) for line in model_tables.warnings(race))
    yield Text(printable(f"{model_tables.headline(race)}."), "bold")
    yield from (Text(printable(line)) for line in model_tables.outcome(race))
    if measured and (race.winner or not race.leader):  # not indented, so that it can be pasted
        yield from (Text(), *(Text(printable(line)) for line in model_tables.code(race, measured[0])), Text())


@contextmanager
def progress_display() -> Iterator[Callable[[int, int], None]]:
    """Show progress on standard error: as a bar on a terminal, and otherwise as an occasional line."""
    console, last = Console(stderr=True), time.monotonic()
    columns = ("working", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=None)

    def update(done: int, total: int) -> None:
        nonlocal last
        if console.is_terminal:
            bar.update(task, completed=done, total=total)
            bar.start()
        elif time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            print(f"{done} of {total} jobs done", file=sys.stderr)

    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()

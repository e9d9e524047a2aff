"""The HTML report: a single page that needs no other file and no network. Only a survey's has a script."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tailproof.records.analysis import Analysis
from tailproof.records.reproduction import Reproduction
from tailproof.records.results import Report, Verdict, tally
from tailproof.views import confidence, panels, plots, survey, tables


def render(template: str, **values: Any) -> str:
    loader = PackageLoader("tailproof.views")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_printable
    )
    return environment.get_template(template).render(verdicts=[*Verdict], **values).lstrip()


def _printable(value: Any) -> Any:
    """Replace the control characters in a value that a template prints. The templates' own markup keeps its lines."""
    return value if hasattr(value, "__html__") else tables.printable(str(value))


def report_page(report: Report, price_images: Sequence[plots.Image]) -> str:
    explained, checks = tables.to_explain(report, worst_first=True), dict[str, list[list[str]]]()
    for result in report.results:
        checks.setdefault(result.candidate, []).append([result.check, result.verdict, result.summary, result.source])
    tail_laws = confidence.measured(report)
    separate = [result for result in report.results if result not in tail_laws or result.verdict is not Verdict.PASS]
    plotted = [(result, plots.of_panel(panel)) for result in separate if (panel := panels.of_result(result))]
    verdict, headline = _verdict(report)
    return render(
        "report.html",
        report=report,
        verdict=verdict,
        headline=headline,
        setting=[("seed", report.seed), ("profile", report.profile), *report.versions.items()],
        conformance=tables.conformance(report),
        failures=[result for result in explained if result.verdict in (Verdict.FAIL, Verdict.ERROR)],
        warnings=[result for result in explained if result.verdict not in (Verdict.FAIL, Verdict.ERROR)],
        galleries={
            title: [(result, image) for result, image in plotted if result.kind == kind]
            for kind, title in (("rate", "Rates"), ("tail", "Tails"))
        },
        checks=checks,
        price=price_images
        and {
            "images": price_images,
            "table": confidence.table(tail_laws),
            "instances": confidence.instances(tail_laws),
        },
        **_comparison(report),
    )


def survey_page(report: Report) -> str:
    rows, checks = survey.rows(report), survey.marked_checks(report)
    script = render("survey.js")
    return render(
        "survey.html",
        verdict="",
        headline=survey.headline(rows),
        tally=tally(report.results),
        rows=rows,
        checks=checks,
        kinds=Counter(check.partition("/")[0] for check in checks),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        setting=[("seed", report.seed), ("profile", report.profile), *report.versions.items()],
    )


def reproduction_page(found: Reproduction, images: Mapping[str, Sequence[plots.Image]]) -> str:
    counts = Counter(statement.standing for statement in found.statements if not statement.control)
    return render(
        "reproduction.html",
        found=found,
        verdict="",
        headline=found.title,
        tally="Of the paper's claims: " + ", ".join(f"{standing} {count}" for standing, count in counts.items()) + ".",
        classes=tables.STANDINGS,
        images=images,
        setting=[("seed", found.seed), ("settings", tables.keywords(found.settings)), *found.versions.items()],
    )


def analysis_page(found: Analysis, images: Mapping[str, Sequence[plots.Image]]) -> str:
    return render(
        "analysis.html", found=found, verdict="", headline=found.headline, images=images, setting=found.versions.items()
    )


def _verdict(report: Report) -> tuple[str, str]:
    counts = f": {tally(report.results)}" if report.results else ""
    if report.exit_status() == 2:
        return Verdict.SKIP, f"No check ran{counts}"
    if not report.ok:
        broke = report.comparison and any(entry.error for entry in report.comparison.entries)
        return Verdict.FAIL, ("A method broke down" if broke else "Failed") + counts
    return (tables.worst(report.results), f"Nothing failed{counts}") if report.results else ("", "Comparison")


def _comparison(report: Report) -> dict[str, Any]:
    if not (comparison := report.comparison):
        return {"standings": []}
    return {
        "standings": tables.standings(comparison),
        "design": tables.design_text(comparison),
        "colours": {method: plots.COLOURS[i % len(plots.COLOURS)] for i, method in enumerate(comparison.methods)},
        "settings": [
            {
                "title": f"{problem}, under {noise} noise",
                "table": tables.measurements(comparison, entries),
                "remarks": tables.remarks(comparison, entries),
                "images": [plots.of_panel(panel, comparison.methods) for panel in panels.of_setting(entries)],
            }
            for (problem, noise), entries in tables.settings(comparison).items()
        ],
    }

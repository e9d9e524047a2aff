"""The last stage of `asv publish`: name each change's commit, give the change one size, and leave no dead link."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from asv import util
from asv.console import log
from asv.graph import Graph
from asv.publishing import OutputPublisher
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .changes import Change, Point, changes
from .scripts import localize

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
_CAPTION = """$("#caption").remove();
    $('<p id="caption" style="position: absolute; left: 270px; top: 65px"/>')
        .text($.asv.main_json.benchmarks[bm_name].code).appendTo("#graph-display");"""

# A file of asv's site, a pattern in it, and what takes the pattern's place.
_EDITS = [
    ("index.html", r'<link rel="alternate".*?>', '<script src="subjects.js"></script>'),
    ("index.html", r'href="https://github.com/airspeed-velocity/asv/"', ""),
    ("graphdisplay.js", r'\$\("#title"\).text\(bm_name\);', rf"\g<0>{_CAPTION}"),
    ("graphdisplay.js", r'" @ " \+ commit_hash', r'\g<0> + " " + $("<p>").text(subjects[commit_hash]).html()'),
    ("summarylist.css", r"\Z", "#summarylist-body td.change-date span { white-space: normal; }"),
    ("summarylist.js", r"row.last_value(?= [-/] row.prev_value)", "row.next_value"),
    ("summarylist.js", r"change.toFixed\(1\)", "change.toFixed(0)"),
    ("summarylist.js", r"span.append\(commit_a", r'\g<0>, document.createTextNode(" " + subjects[commit_2])'),
]
_REGRESSIONS_PAGE = """$(() => $.asv.register_page("regressions", () => {
    $("#title").text("All regressions");
    $("#regressions-display").show();
    $("#regressions-body").load("regressions.html?timestamp=" + $.asv.main_timestamp);
}));
"""


class Commit(NamedTuple):
    place: int
    """How many first-parent commits come before it."""
    hash: str
    date: str
    subject: str
    body: str


class Recorded(NamedTuple):
    """One benchmark's values on one machine, in one environment."""

    graph: Any
    points: list[Point]
    changes: list[Change]


class Site(OutputPublisher):  # type: ignore[misc]
    name = button_label = description = "commits"
    order = 9  # after asv's own pages

    @classmethod
    def publish(cls, conf: Any, repo: Any, benchmarks: Any, graphs: Any, revisions: dict[str, int]) -> None:
        site, commits = Path(conf.html_dir), _commits(conf, revisions)
        series = [_recorded(graph, conf.regressions_thresholds) for _, graph in graphs]
        series = sorted((each for each in series if each.points), key=lambda each: each.points[-1].revision)
        found = [(each.graph, change) for each in series for change in each.changes]
        found.sort(key=lambda pair: -pair[1].after.revision)
        for page in "commits.html", "regressions.html":
            text = _TEMPLATES.get_template(page).render(found=found, commits=commits, benchmarks=benchmarks)
            (site / page).write_text(text, "utf-8")
        subjects = {commit.hash: commit.subject for commit in commits.values()}
        (site / "subjects.js").write_text(f"const subjects = {json.dumps(subjects)};\n", "utf-8")
        _replace_summaries(site, series, commits)
        _edit_pages(site)
        localize(site, Path(".asv/npm").resolve())
        for graph, change in found:
            if change.is_regression:
                commit, where = commits[change.after.revision], graph.params["machine"]
                log.info(f"{graph.benchmark_name} {change.size} on {where} at {commit.hash} {commit.subject}")


def _commits(conf: Any, revisions: dict[str, int]) -> dict[int, Commit]:
    """The recorded and the tagged commits by revision, newest first."""
    found = {}
    for full, revision in sorted(revisions.items(), key=lambda pair: -pair[1]):
        place = int(_git(conf, "rev-list", "--first-parent", "--count", full)) - 1
        fields = _git(conf, "log", "-1", "--format=%as%x00%s%x00%b", full).split("\0")
        found[revision] = Commit(place, full[: conf.hash_length], *fields)
    return found


def _git(conf: Any, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=conf.repo, check=True, capture_output=True, encoding="utf-8").stdout


def _recorded(graph: Any, thresholds: dict[str, float]) -> Recorded:
    """A benchmark without a threshold has no changes."""
    points = [Point(revision, value) for revision, value, _ in graph.get_data() if value is not None]
    own = [threshold for pattern, threshold in thresholds.items() if re.match(pattern, graph.benchmark_name)]
    return Recorded(graph, points, changes(points, max(own)) if own else [])


def _replace_summaries(site: Path, series: list[Recorded], commits: dict[int, Commit]) -> None:
    """The list gets each series' last change. The grid gets the newest series, since a mean over machines jumps."""
    lists: dict[str, list[dict[str, Any]]] = {}
    for graph, points, found in series:
        util.write_json(site / f"graphs/summary/{graph.benchmark_name}.json", points, compact=True)
        path = f"{Graph.get_file_path(graph.params, 'summary')}.json"
        if path not in lists:
            lists[path] = json.loads((site / path).read_text("utf-8"))
        [row] = (row for row in lists[path] if row["name"] == graph.benchmark_name)
        del row["last_err"]
        row.update(last_value=points[-1].value, prev_value=None, change_rev=None)
        for before, after, _ in found[-1:]:
            is_parent = commits[before.revision].place + 1 == commits[after.revision].place
            span = [None if is_parent else before.revision, after.revision]
            row.update(prev_value=before.value, next_value=after.value, change_rev=span)
    for path, rows in lists.items():
        util.write_json(site / path, rows, compact=True)


def _edit_pages(site: Path) -> None:
    for name, pattern, replacement in _EDITS:
        text, count = re.subn(pattern, replacement, (site / name).read_text("utf-8"))
        if not count:
            raise util.UserError(f"This asv's {name} lacks {pattern}. Install the version in constraints.txt.")
        (site / name).write_text(text, "utf-8")
    (site / "regressions.js").write_text(_REGRESSIONS_PAGE, "utf-8")
    for fitted in "regressions.json", "regressions.xml":
        (site / fitted).unlink()

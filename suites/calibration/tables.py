"""`make tables`: write the manual's long tables into docs/tables, from the code and from any saved results."""

import argparse
import csv
import importlib
import inspect
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from calibration import papers
from tailproof.cases.arguments import Argument
from tailproof.core.claims import Check, Claim
from tailproof.profiles import ORDERS
from tailproof.reports import Report, data_of
from tailproof.targets import catalog
from tailproof.views import confidence

Rows: TypeAlias = Iterator[Sequence[Any]]
"""The heading of a table, and then its rows."""

FOLDER = Path("docs/tables")
_ORDER = re.compile(r"/((?:p|theta)=[\d.]+)$")
_FEW = 3  # a cell that would list more sources or faults than this leaves them to `tailproof list`


def _summary(value: Any) -> str:
    """The first paragraph of a docstring. A constant has none of its own, and a dataclass's default is no prose."""
    own = inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value)
    text = " ".join(inspect.cleandoc((own and value.__doc__) or "").partition("\n\n")[0].split())
    return "" if text.startswith(f"{getattr(value, '__name__', '')}(") else text


def _joined(words: Iterable[str], separator: str = " ") -> str:
    return separator.join(dict.fromkeys(filter(None, words)))


def _if_few(sentences: Iterable[str]) -> str:
    distinct = [*dict.fromkeys(sentences)]
    return _joined(distinct, "; ") if len(distinct) <= _FEW else "varies with the algorithm"


def _algorithms_named(names: Iterable[str]) -> str:
    names = {*names}
    if "any optimizer" in names:
        return "any optimizer"
    return "all" if names >= {*catalog.algorithms()} else _joined(sorted(names), ", ")


def algorithms() -> Rows:
    yield "algorithm", "description", "arguments", "conventions", "schedules that code may derive"
    for name, each in sorted(catalog.algorithms().items()):
        description = re.sub(r"(?<=\.) [^.]*:$", "", _summary(each.reference))  # without a lead-in to the formulas
        yield name, description, *map(_joined, (each.arguments, each.conventions, catalog.theorems(each)))


def arguments() -> Rows:
    yield "argument", "function of t", "other names that a library may use, the preferred first", "algorithms"
    takers: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    for algorithm in catalog.algorithms().values():
        for name, each in algorithm.arguments.items():
            takers[name, each.schedulable, _aliases(each)].append(algorithm.name)
    for (name, schedulable, aliases), names in sorted(takers.items()):
        yield name, "yes" if schedulable else "no", aliases, _algorithms_named(names)


def _aliases(argument: Argument) -> str:
    return _joined((each.replace(" ", " and ") for each in (*argument.aliases, *argument.ambiguous_aliases)), ", ")


def conventions() -> Rows:
    yield "declaration", "the code", "if undeclared", "algorithms"
    followers: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for algorithm in catalog.algorithms().values():
        for keyword, each in algorithm.conventions.items():
            for verdict, values in ("warn", each.customary), ("fail", each.faulty):
                for value in values:
                    followers[f"{keyword}={value}", each.deviation(value).explanation, verdict].append(algorithm.name)
    for row, names in sorted(followers.items()):
        yield *row, _algorithms_named(names)


def _statement(check: Check) -> str:
    situation = getattr(check, "situation", "")
    return getattr(check, "statement", situation and f"the optimizer handles {situation}")


def checks() -> Rows:
    yield "check", "claim, if not the question of its kind", "source", "seeded fault: code that", "algorithms"
    groups: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for claim in catalog.claims(ORDERS):
        groups[_ORDER.sub("", claim.name), _statement(claim.check)].append(claim)
    for row, claims in sorted(groups.items()):
        sources = (each.source for each in claims)
        faults = (each.catches.explanation for each in claims if each.catches)
        about = _algorithms_named(each.about for each in claims)
        yield *row, _if_few(sources), _if_few(faults), about


def drawn_rates() -> Rows:
    yield "algorithm", "check", "exponent of T", "source"
    exponents: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for claim in catalog.claims(ORDERS):
        if claim.name.startswith("rate/drawn/"):
            typical: Any = getattr(claim.check, "typical", claim.check)
            where = "".join(f" at {order}" for order in _ORDER.findall(claim.name))
            exponents[claim.about, _ORDER.sub("", claim.name), claim.source].append(f"{typical.exponent:.3g}{where}")
    for (algorithm, check, source), values in sorted(exponents.items()):
        yield algorithm, check, "; ".join(values), source


def _public_modules() -> list[str]:
    """The modules that have an `__all__`."""
    return sorted(
        ".".join(path.with_suffix("").parts[1:]).removesuffix(".__init__")
        for path in Path().glob("*/tailproof*/**/*.py")
        if "\n__all__ = " in path.read_text("utf-8")
    )


def public_names() -> Rows:
    yield "module", "name", "summary"
    modules = [*map(importlib.import_module, _public_modules())]
    members = [(module, name, getattr(module, name)) for module in modules for name in module.__all__]
    exported_as = {value: f"{module.__name__}.{name}" for module, name, value in members if inspect.ismodule(value)}
    yield from sorted(
        (exported_as.get(module, module.__name__), name, _summary(value)) for module, name, value in members
    )


FROM_THE_CODE: dict[str, Callable[[], Rows]] = {
    "algorithms": algorithms,
    "arguments": arguments,
    "checks": checks,
    "conventions": conventions,
    "drawn-rates": drawn_rates,
    "public-names": public_names,
}


def price_of_confidence(report: Report) -> Rows:
    """The measured columns of the table in the run's own report."""
    if results := confidence.measured(data_of(report)):
        heading, rows = confidence.table(results)
        kept = [i for i, name in enumerate(heading) if name.startswith(("implementation", "power", "steps"))]
        yield from ([row[i] for i in kept] for row in (heading, *rows))


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exponents", type=Path, help="the --json of `tailproof check --profile standard`")
    parser.add_argument("--confidence", type=Path, help="the --json of `tailproof check --only tail/confidence/pareto`")
    options = parser.parse_args()
    tables = {name: [*rows()] for name, rows in FROM_THE_CODE.items()}
    if options.exponents:
        tables["exponents"] = [*papers.exponents(Report.load(options.exponents).results)]
    if options.confidence:
        tables["confidence"] = [*price_of_confidence(Report.load(options.confidence))]
    if empty := [name for name, rows in tables.items() if len(rows) < 2]:
        parser.error(f"the file given as --{empty[0]} has no results for that table")
    for name, rows in tables.items():
        (FOLDER / f"{name}.csv").write_text(as_csv(rows), "utf-8")


if __name__ == "__main__":
    main()

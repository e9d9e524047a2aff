"""What is promised to users: surface.txt pins what the user docs show, and nothing else.

After a change to the public interface or its docs, `python tests/test_surface.py` rewrites the file. A line that loses
anything breaks users' programs, and needs an upgrade step in the changelog.
"""

import csv
import enum
import importlib
import inspect
import re
from pathlib import Path

import typer

from tailproof import cli
from tailproof.reports import Savable
from tailproof.targets import catalog

PINNED = Path("tests/surface.txt")
MODULES = sorted(
    ".".join(path.with_suffix("").parts[1:]).removesuffix(".__init__")
    for path in Path().glob("*/tailproof*/**/*.py")
    if "\n__all__ = " in path.read_text("utf-8")
)
NOT_MADE_BY_USERS = {"Algorithm", "Candidate", "Context", "Descent", "DrawnProblem", "Result", "Step"}
FOR_DEVELOPERS = {"architecture.md", "history.md", "performance.md", "trust.md"}
PAGES = [Path("README.md"), *(path for path in Path("docs").glob("*.md") if path.name not in FOR_DEVELOPERS)]
CODE = [span for page in PAGES for span in re.findall(r"(?s)```.*?```|`[^`]+`", page.read_text("utf-8"))]
CODE += [path.read_text("utf-8") for path in Path("examples").glob("*.py")]
for table in "algorithms", "arguments", "conventions", "public-names":
    rows = csv.DictReader(Path(f"docs/tables/{table}.csv").read_text("utf-8").splitlines())
    CODE += [row.get(column, "") for row in rows for column in ("algorithm", "argument", "conventions", "name")]
SHOWN = {word for span in CODE for pattern in (r"\w+", r"[\w-]+(?:\.\d+[\w-]*)?") for word in re.findall(pattern, span)}


def signature(value):
    """Without annotations, without defaults that are not plain values, and without keywords that no page shows."""
    shown = {*re.findall(r"`(\w+)`", inspect.getdoc(value) or "")}
    if not value.__module__.startswith("tailproof_reference.algorithms"):  # their optional keywords are private parts
        shown |= SHOWN
    parameters = [
        each.replace(annotation=each.empty, default=each.default if is_plain(each.default) else ...)
        for each in inspect.signature(value).parameters.values()
        if each.name in shown or each.kind is not each.KEYWORD_ONLY or each.default is each.empty
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def is_plain(default):
    return default is inspect.Parameter.empty or isinstance(default, str | int | float | tuple | None)


def promise(value):
    if not inspect.isclass(value):
        return signature(value) if inspect.isroutine(value) else ""
    if issubclass(value, Exception | str):
        return ""
    if issubclass(value, enum.Enum):
        return f": {', '.join(value.__members__)}"
    if inspect.isabstract(value) or issubclass(value, Savable) or value.__name__ in NOT_MADE_BY_USERS:
        names = {*dir(value), *getattr(value, "__dataclass_fields__", ())}
        if issubclass(value, Savable):  # with the attributes that its constructor sets
            names |= {*re.findall(r"self\.(\w+)", inspect.getsource(value.__init__))}
        if not value.__module__.startswith("tailproof_reference"):  # all members of those are public
            names &= SHOWN | {*getattr(value, "__abstractmethods__", ())}
        return f": {', '.join(sorted(name for name in names if not name.startswith('_')))}"
    return signature(value)


def commands():
    return {
        name: [flag for each in command.params for flag in each.opts if "--" in flag]
        for name, command in typer.main.get_command(cli.app).commands.items()
    }


def algorithms():
    return {
        name: (each.arguments, sorted(each.conventions), list(catalog.theorems(each)))
        for name, each in sorted(catalog.algorithms().items())
    }


def public_names():
    return [(module, name) for module in MODULES for name in importlib.import_module(module).__all__]


def surface():
    yield from (f"$ tailproof {name} {' '.join(flags)}" for name, flags in commands().items())
    for name, parts in algorithms().items():
        yield f"implements {name}: {' | '.join(', '.join(part) for part in parts if part)}"
    for module, name in public_names():
        yield f"{module}.{name}{promise(getattr(importlib.import_module(module), name))}"


def test_the_surface_is_the_pinned_one():
    assert list(surface()) == PINNED.read_text().splitlines()


def test_every_option_explains_itself():
    options = [each for command in typer.main.get_command(cli.app).commands.values() for each in command.params]
    assert [each.name for each in options if not each.help] == []


def test_all_that_the_docs_show_is_pinned():
    names = {f"{module}.{name}" for module, name in public_names()}
    code = re.sub(r"\\\n", " ", "\n".join(CODE))
    imports = re.findall(r"from (tailproof[\w.]*) import (\([^)]*\)|[\w, ]+)", code)
    used = {f"{module}.{name}" for module, listed in imports for name in re.findall(r"(\w+)(?: as \w+)?", listed)}
    used |= {*re.findall(r"(?<![\w./])(tailproof[\w.]*\.\w+)\(", code)}
    used |= {f"tailproof_suites.authoring.{name}" for name in re.findall(r"\bauthoring\.(\w+)\(", code)}
    assert len(used) > 20
    assert [name for name in used if not {name, name.rpartition(".")[0]} & names and name not in MODULES] == []

    flags, lines = commands(), re.findall(r"tailproof (\w+) ([^`\n|#]*)", code)
    options = {(name, flag) for name, rest in lines if name in flags for flag in re.findall(r" (--[\w-]+)", f" {rest}")}
    assert len(options) > 20
    assert [(name, flag) for name, flag in options if flag not in (*flags[name], "--help")] == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))

"""The options that several commands share."""

import ast
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tailproof.basics.errors import UsageError

TARGET = (
    "file.py, file.py:name, module:name, exec:command, or a built-in such as reference.sgd or torch.adamw. "
    "Constructor arguments go in brackets: 'torch.optim:SGD(momentum=0.9)'."
)
As = Annotated[
    str | None,
    Option(
        "--as",
        metavar="ALGORITHM",
        help="What the targets are, where they do not say. For one alone: TARGET@ALGORITHM.",
    ),
]
Declare = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="A convention of the targets, such as norm_eps=1e-6.")
]
Suites = Annotated[
    list[str] | None, Option("--suite", metavar="FILE", help="A file with more algorithms and claims. Repeat for more.")
]
Profile = Annotated[str, Option(metavar="NAME", help="quick, standard or thorough.")]
Only = Annotated[list[str] | None, Option(metavar="LIST", help="Kinds or check names, separated by commas.")]
Seed = Annotated[int, Option(metavar="N", help="Fixes all noise and all generated cases.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes. Default: one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A dask scheduler, whose workers do the work.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="One check's limit. Default: by its cost.")]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Also write it all to this file, as JSON.")]
JunitFile = Annotated[Path | None, Option("--junit", metavar="FILE", help="Also write the checks as JUnit XML.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Gets report.html, the results and the tables as CSV.")]
Resume = Annotated[bool, Option("--resume", help="Go on from what was finished in the folder of --out.")]
Replay = Annotated[Path | None, Option(metavar="FILE", help="Only retry the counterexamples in this JSON file.")]
Strict = Annotated[bool, Option("--strict", help="Exit with 1 on warn and inconclusive too.")]
Verbose = Annotated[bool, Option("--verbose", help="List every result, and not only those that need attention.")]


def keywords(declarations: list[str] | None) -> dict[str, Any]:
    """KEY=VALUE words as a dictionary. A value is a Python literal if it can be read as one, and text otherwise."""
    found: dict[str, Any] = {}
    for declaration in declarations or ():
        key, equals, value = map(str.strip, declaration.partition("="))
        if not equals:
            raise UsageError(f"expected KEY=VALUE, got {declaration!r}")
        try:
            found[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            found[key] = value
    return found

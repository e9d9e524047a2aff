"""`tailproof report`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from tailproof.cli import options
from tailproof.cli.output import conclude, present
from tailproof.records.analysis import Analysis
from tailproof.records.reproduction import Reproduction
from tailproof.records.results import Report
from tailproof.records.stored import Stored, read_stored


def report(
    results: Annotated[Path, Argument(metavar="FILE", help="The JSON of an earlier run.")],
    out: options.Out = None,
    junit_file: options.JunitFile = None,
    strict: options.Strict = False,
    verbose: options.Verbose = False,
) -> None:
    """Show saved results again, and rebuild their page and tables."""
    found = read_stored(results, _kind)
    if isinstance(found, Report):
        conclude(found, None, junit_file, out, strict, write=True, verbose=verbose)
    present(found, None, out, write=True)


def _kind(data: Mapping[str, Any]) -> type[Stored]:
    return Reproduction if "experiment" in data else Analysis if "analysis" in data else Report

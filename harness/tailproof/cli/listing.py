"""`tailproof list`."""

import json
from functools import partial
from typing import Annotated

from typer import Argument

from tailproof import api
from tailproof.cli import options
from tailproof.outputs import require_free, write_file
from tailproof.views import terminal
from tailproof.views.listing import inventory_text


def list_checks(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Algorithms or experiments.")] = None,
    suites: options.Suites = None,
    json_file: options.JsonFile = None,
) -> None:
    """List the algorithms with their targets, arguments, schedules, conventions and checks, and the experiments.

    An algorithm that you name is also shown with its update rule and its source.
    """
    if json_file:
        require_free(json_file)
    with api.workers(jobs=1) as dispatch:  # a suite is a user's code
        from tailproof.runner.inventory import inventory
        from tailproof.targets.finding import find_suites
        from tailproof.targets.locations import scope_of

        files = find_suites(dispatch, suites or ())
        entries = dispatch.prepare("listing", partial(inventory, names or (), files), scope_of(files))
    if json_file:
        write_file(json_file, json.dumps(entries, indent=1) + "\n")
    terminal.show(inventory_text(entries, definitions=bool(names)))

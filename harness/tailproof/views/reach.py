"""What the checks of an implementation reached, in words."""

from collections.abc import Iterator
from textwrap import shorten

from tailproof.records.reach import Reach

_WIDTH = 90


def sentences(reach: Reach) -> Iterator[str]:
    if reach.dtypes:
        sizes = f", on tensors of up to {reach.largest_tensor:,} entries" * bool(reach.largest_tensor)
        yield f"Passed in {', '.join(reach.dtypes)}{sizes}."
    if reach.options:
        yield f"Varied {', '.join(reach.options)}."
    if reach.resolution:
        errors = ", ".join(f"{size:.1g} in {dtype}" for dtype, size in sorted(reach.resolution.items()))
        yield f"The smallest relative error in a step that would have been caught: {errors}."
    if not reach.statements:
        yield "The optimizer's source was not found, so the lines that ran are unknown."
    elif missed := sum(each.statements for each in reach.never_ran):
        yield f"Of {reach.statements} statements in its own code, {missed} never ran, so no verdict covers them."
    else:
        yield f"All {reach.statements} statements in its own code ran."


def lines_never_run(reach: Reach) -> list[str]:
    return [
        f"{each.file}:{each.first_line}{f'-{each.last_line}' * (each.statements > 1)}  {shorten(each.text, _WIDTH)}"
        for each in reach.never_ran
    ]

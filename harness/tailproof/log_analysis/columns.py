"""Which of a table's columns hold the run, the step and the quantity to analyse."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tailproof.errors import UsageError
from tailproof.log_analysis import loggers
from tailproof.log_analysis.loggers import COUNT_OF_CALLS, LOSSES, RUNS, STEPS, VALIDATION
from tailproof.log_analysis.tables import NothingToReadError, Table, find, key, listing, without_groups

_INDICES = ("index", "i", "id", "sample", "batch", "epoch", "time", "wall_time", "timestamp")
_COUNTERS = {*map(key, (*RUNS, loggers.SEED, *STEPS, *loggers.RANKS, *_INDICES))}
_FEWEST_RECORDS = 3  # a name that a log has less often beside a step is a setting, unless all names are as rare
_SIDE_BY_SIDE = re.compile(r"(.+) - (.+?)(__MIN|__MAX)?")  # Weights & Biases names a column "run - metric"


class Quantity(NamedTuple):
    """The quantity that a command reads from a table: gradient noise or an error."""

    column: str | None
    """The column name that the user gave, if any."""
    usual: Sequence[str]
    """The column names to try if the user gave none."""
    advice: str
    of_noise: bool = False
    """Noise may have a column for each coordinate, and needs no steps."""


class ColumnChoice(NamedTuple):
    name: str
    """The quantity's name in the table. It is empty if it has none."""
    values: list[int]
    runs: list[str]
    """If the columns are runs side by side, their names. Otherwise they are the coordinates of one quantity."""
    is_named: bool
    """Whether the column was found by its name, and not chosen for being the only one."""
    step: int | None
    labels: Sequence[int] = ()
    """The columns that together name a row's run."""
    epoch: int | None = None
    """The epoch column, if the table also has a step column. The steps may then restart in each epoch."""
    split: int | None = None
    rank: int | None = None
    own_steps: Sequence[int] = ()
    """For runs side by side, the column of each one's steps, if they have their own."""
    is_validation: bool = False
    """Whether the column is one of validation, and was chosen only for the lack of another."""

    @property
    def notes(self) -> list[str]:
        return [f"There is no such column for training, so {self.name} is read."] * self.is_validation


def choose(table: Table, quantity: Quantity) -> ColumnChoice:
    wanted = [quantity.column] if quantity.column else [*quantity.usual]
    wanted += LOSSES if key(wanted[0]) == "loss" else ()
    if (metrics := _side_by_side(table)) and not (quantity.column and quantity.column in table.names):
        return _of_export(table, metrics, wanted, quantity)
    runs = [j for j in (table.find(*RUNS), table.find(loggers.SEED)) if j is not None]
    labels = [*(j for name in loggers.METHODS if (j := table.named(name)) is not None), *runs]
    if (place := _value(table, table.names, wanted)) is not None:
        name, values = table.names[place], [place]
    else:
        values = [j for j in table.filled if table.keys[j] not in _COUNTERS and j not in (_step(table), *labels)]
        named = [table.names[j] for j in values if table.names[j]]
        # Coordinates have similar names, such as x, y, z or g0, g1. Dissimilar names mean different quantities.
        alike = len({key(name).rstrip("0123456789") if len(name) > 1 else "" for name in named}) <= 1
        is_loss = quantity.of_noise and any("loss" in key(name) for name in named)
        if (
            quantity.column
            or not values
            or is_loss
            or not (alike if quantity.of_noise else len(values) == len(named) == 1)
        ):
            raise _missing(table, table.heading, quantity)
        name = named[0] if len(named) == 1 else ""
    step, labels = _time(table, values[0], quantity), [j for j in labels if j != place]
    epoch, rank = table.named("epoch"), table.named(*loggers.RANKS)
    # In a table, ranks that do not count from 0 are a setting, such as LoRA's.
    if rank is not None and not table.is_log and not (table.first_numbers(rank) == 0).any():
        labels, rank = [rank, *labels], None
    return ColumnChoice(
        name,
        values,
        [],
        place is not None,
        step,
        labels,
        epoch=None if runs or step in (None, epoch) or epoch == place else epoch,
        split=table.named(*loggers.SPLITS),
        rank=rank,
        is_validation=_is_unasked_validation(name, quantity),
    )


def _is_unasked_validation(name: str, quantity: Quantity) -> bool:
    return bool(VALIDATION.search(name) and not VALIDATION.search(quantity.column or ""))


def _value(table: Table, names: Sequence[str], wanted: Sequence[str], in_records: bool = True) -> int | None:
    """A column of training goes before one of validation, and a metric before a setting of the same name."""
    training = [name if not VALIDATION.search(name) or VALIDATION.search(wanted[0]) else "" for name in names]
    attempts = [training, names]
    if table.together and in_records:
        steps = [j for j, name in enumerate(names) if without_groups(name) in map(key, (*STEPS, "epoch"))]
        counts = [max((table.together(j, step) for step in steps), default=0) for j in range(len(names))]
        attempts[:0] = [
            [name if count >= least else "" for name, count in zip(training, counts, strict=True)]
            for least in (_FEWEST_RECORDS, 1)
            if max(counts) >= _FEWEST_RECORDS or least == 1
        ]
    return next((place for each in attempts if (place := find(table.path, each, wanted)) is not None), None)


def _step(table: Table, value: int | None = None) -> int | None:
    """In a log, only a counter that most of the value's records have can be its step."""
    names = [name if j != value and not VALIDATION.search(name) else "" for j, name in enumerate(table.names)]
    if table.together and value is not None:
        half = table.together(value, value) / 2
        names = [name if table.together(j, value) >= half else "" for j, name in enumerate(names)]
    others = [name if name != COUNT_OF_CALLS else "" for name in names]
    attempts = (others, [loggers.TRUE_STEP]), (others, STEPS), (names, STEPS)
    return next((place for each in attempts if (place := find(table.path, *each)) is not None), None)


def _time(table: Table, value: int, quantity: Quantity) -> int | None:
    if (step := _step(table, value)) is not None or quantity.of_noise:
        return step
    step = table.find("epoch")
    if step is None and not table.is_log:
        raise NothingToReadError(f"{table.path} has no column step. The columns are: {table.heading}.")
    is_apart = step is not None and table.together and table.together(step, value) < table.together(value, value) / 2
    return None if is_apart or step == value else step


def _of_export(
    table: Table, metrics: dict[str, dict[str, int]], wanted: Sequence[str], quantity: Quantity
) -> ColumnChoice:
    true_steps = next((metrics.pop(name) for name in [*metrics] if without_groups(name) == key(loggers.TRUE_STEP)), {})
    names = [*metrics]
    place = _value(table, names, wanted, in_records=False)
    if place is None and (quantity.column or len(names) != 1 or quantity.of_noise):
        raise _missing(table, listing(names), quantity)
    name = names[place or 0]
    runs, shared = metrics[name], replace(table, names=["" if " - " in each else each for each in table.names])
    return ColumnChoice(
        name,
        [*runs.values()],
        [*runs],
        place is not None,
        _time(shared, next(iter(runs.values())), quantity),
        own_steps=[true_steps[run] for run in runs] if true_steps.keys() >= runs.keys() else (),
        is_validation=_is_unasked_validation(name, quantity),
    )


def _side_by_side(table: Table) -> dict[str, dict[str, int]]:
    """For each metric, the column of each run."""
    metrics: dict[str, dict[str, int]] = {}
    for j, name in enumerate(table.names):
        if (
            (match := _SIDE_BY_SIDE.fullmatch(name))
            and not match[3]
            and key(match[2]) not in _COUNTERS - {key(loggers.TRUE_STEP)}
        ):
            if match[1] in metrics.setdefault(match[2], {}):
                raise UsageError(f"{table.path} has two columns named {name!r}. Give each run its own name.")
            metrics[match[2]][match[1]] = j
    is_export = any(name.endswith("__MIN") for name in table.names) or any(len(runs) > 1 for runs in metrics.values())
    return metrics if is_export else {}


def _missing(table: Table, heading: str, quantity: Quantity) -> NothingToReadError:
    name = quantity.column or quantity.usual[0]
    return NothingToReadError(f"{table.path} has no column {name}. The columns are: {heading}. {quantity.advice}")

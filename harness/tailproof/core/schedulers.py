"""The interface to which a learning-rate scheduler is adapted. A scheduler's output is the groups' hyperparameters."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

GroupValues: TypeAlias = list[dict[str, float]]
"""For each parameter group, its learning rate and its other hyperparameters."""


@dataclass(frozen=True)
class ScheduleRun:
    steps: int
    rates: tuple[float, ...]
    """The learning rate with which each group is made."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for the scheduler's constructor."""
    saved_after: int | None = None
    """After this many steps, the run goes on from a checkpoint, with a new optimizer and a new scheduler."""
    resumed_with: Mapping[str, Any] = field(default_factory=dict)
    """Keywords in which the new scheduler differs."""
    restarted: bool = False
    """The new scheduler loads no state, and is told the number of steps instead."""
    reported: bool = False
    """The rates are those that the scheduler reports, if it reports any, and not those in the groups."""


class SchedulerFactory(ABC):
    settings: Mapping[str, Any]
    """Each keyword of the constructor, with the user's value, its default or a guess."""
    fixed: Collection[str]
    """The keywords that the user has set."""
    guessed: Collection[str]
    """The keywords that have no default, and that the user has not set."""
    can_restart: bool

    @abstractmethod
    def values(self, run: ScheduleRun) -> Iterator[GroupValues]:
        """What the optimizer uses in each step. The scheduler's exceptions pass through."""

    @abstractmethod
    def plain_code(self, *runs: ScheduleRun) -> tuple[list[str], list[str]] | None:
        """Definitions, and an expression for the `values` of each run. None if the scheduler's source is not found."""

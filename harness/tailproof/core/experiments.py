"""The declaration of a paper's experiment: its settings, and the function that runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tailproof.records.figures import Figure
from tailproof.records.reproduction import Statement


class RunInWorkers(Protocol):
    """The function through which an experiment does its work."""

    def __call__(self, calls: Mapping[Any, Callable[[], Any]], /) -> dict[Any, Any]:
        """Run the calls in the workers, and return their results, of JSON's types, under the same keys."""


@dataclass(frozen=True)
class Experiment:
    """A paper's experiment, which `reproduce` runs if a suite has it."""

    name: str
    title: str
    settings: Any
    """A frozen dataclass of the size and of the choices that the paper leaves open. A bad value raises ValueError."""
    run: Callable[[Any, int, RunInWorkers], tuple[Sequence[Statement], Sequence[Figure]]]
    """The function that runs the experiment, given the settings, the seed and a `RunInWorkers`."""
    full: Mapping[str, Any] = field(default_factory=dict)
    """The settings that give the paper's full size, where the default is smaller."""
    libraries: tuple[str, ...] = ()
    """The libraries whose versions the result records."""
    extra: str = ""
    """The extra of tailproof that installs the libraries, if the experiment cannot run without them."""

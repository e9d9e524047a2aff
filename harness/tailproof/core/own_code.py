"""Which files hold a candidate's own code, as opposed to its framework's or tailproof's."""

import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tailproof.core.candidates import Candidate
from tailproof.core.training_loop import TrainingLoop
from tailproof.execution.imports import PACKAGES


class OwnCode(NamedTuple):
    files: set[Path]
    """The files of the candidate's function, or of its class and of the classes that this extends."""
    framework: set[Path]
    """The files of the class that all the framework's optimizers extend."""
    other_optimizers: set[str]
    """The names of the framework's optimizers that the candidate does not extend. Some may share its files."""


def own_code(candidate: Candidate) -> OwnCode:
    factory = candidate.function.factory if isinstance(candidate.function, TrainingLoop) else None
    code = getattr(factory, "constructor", candidate.function)
    ancestors = getattr(code, "__mro__", ())
    bases = [each for each in ancestors if f"{_package(each)}.{each.__name__}" == getattr(factory, "base_class", "")]
    framework = _files(_members(bases[0].__mro__)) if bases else set()
    others = _descendants(bases) - {each.__name__ for each in ancestors}
    return OwnCode(_files(_members(ancestors) or [code]) - framework, framework, others)


def _descendants(classes: Iterable[type]) -> set[str]:
    return {name for each in classes for name in (each.__name__, *_descendants(each.__subclasses__()))}


def _members(classes: Iterable[type]) -> list[Any]:
    return [member for each in classes for member in vars(each).values()]


def _package(code: Any) -> str:
    return str(code.__module__).partition(".")[0]


def _files(members: Iterable[Any]) -> set[Path]:
    functions = filter(inspect.isfunction, (inspect.unwrap(each) for each in members if callable(each)))
    files = (Path(each.__code__.co_filename) for each in functions if _package(each) not in PACKAGES)
    return {file.resolve() for file in files if file.is_file()}

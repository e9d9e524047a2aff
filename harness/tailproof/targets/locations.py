"""Where a user's code is. A location is plain data, and only a worker process loads what it points to."""

import importlib
import os
import pickle
import runpy
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

from tailproof.adapters.base import ExternalCode, source_files
from tailproof.adapters.installed import before_import, extra_with
from tailproof.errors import UsageError, from_extra, users_frames
from tailproof.execution.workers import Scope
from tailproof.files import digest
from tailproof.targets import pickling


@dataclass(frozen=True)
class InModule:
    """A member of a file or of a module. With no `member`, it is all of them, by name."""

    where: str
    """The file or the module, as the user named it."""
    working_folder: str
    member: str = ""
    fingerprint: str = ""
    """A digest of the files that define it. Once that is known, loading any other code is an error."""

    @classmethod
    def named(cls, where: str, member: str = "") -> Self:
        if where.endswith(".py") and not os.path.isfile(where):
            raise UsageError(f"there is no file {where}")
        return cls(where, os.getcwd(), member)

    @property
    def origin(self) -> str:
        """The same text for two locations whose loading runs the same code."""
        return os.path.join(self.working_folder, self.where)

    def load(self) -> Any:
        """Once a worker has loaded the pinned code, it keeps that, even if the user edits the file during the run."""
        return _load_once(self) if self.fingerprint else self._load()

    def _load(self) -> Any:
        members = self.members()
        if self.member and self.member not in members:
            raise UsageError(f"{self.where} has no {self.member!r}")
        value = members[self.member] if self.member else members
        if self.fingerprint and self.fingerprint != self._fingerprint(value):
            raise UsageError(f"a worker found other code in {self.where} than the run began with")
        return value

    def members(self) -> Mapping[str, Any]:
        """All members by name. A package such as transformers makes `member` only when it is asked for."""
        members = _members(self.where, self.working_folder, _digest(self._files()))
        if not self.member or self.member in members or self._files():
            return members
        with _importing(self.where):
            lazy = getattr(sys.modules[self.where], self.member, None)
        return members if lazy is None else {**members, self.member: lazy}

    def pinned(self) -> "InModule":
        """The same location, with the fingerprint of the code that is there now."""
        return InModule(self.where, self.working_folder, self.member, self._fingerprint(self.load()))

    def _files(self) -> list[str]:
        return [os.path.join(self.working_folder, self.where)] if self.where.endswith(".py") else []

    def _fingerprint(self, value: Any) -> str:
        return _digest([*(self._files() or source_files(sys.modules.get(self.where))), *_defining_files(value)])


_load_once = cache(InModule._load)


@dataclass(frozen=True)
class Pickled:
    """An object that was passed from Python. Loading it imports the modules that define it."""

    where: str
    data: bytes
    fingerprint: str
    cells: pickling.Cells = ()

    @classmethod
    def of(cls, value: Any, name: str) -> Self:
        try:
            (data, cells), fingerprint = pickling.dumped(value), pickling.fingerprint(value)
        except (AttributeError, TypeError, ValueError, pickle.PicklingError) as error:
            advice = "Put it in a file, and name that: a suite as file.py, anything else as file.py:name."
            raise UsageError(f"cannot send {name} to a worker process ({error}). {advice}") from error
        files = _defining_files(getattr(value, "gradient", value))  # a Problem's code is its functions'
        return cls(name, data, _digest(files) + fingerprint, cells)

    @property
    def origin(self) -> str:
        return self.fingerprint

    def load(self) -> Any:
        before_import()
        with _importing(self.where):
            return pickling.loaded(self.data, self.cells)

    def pinned(self) -> Self:
        """Its fingerprint is known already, so this only shows that it loads."""
        self.load()
        return self


Location: TypeAlias = InModule | Pickled
SuiteLocations: TypeAlias = tuple[Location, ...]
"""The user's suites, as files or objects, that add to the installed suites."""


def scope_of(suites: SuiteLocations, *then: str) -> Scope:
    """The scope of a worker that loads a run's suites, and then some more code."""
    return (os.pathsep.join(suite.origin for suite in suites), *then)


@cache
def _members(where: str, working_folder: str, version: str) -> dict[str, Any]:
    """A worker runs a file once for each `version` of its text."""
    file = Path(working_folder, where).resolve() if where.endswith(".py") else None
    folder = str(file.parent) if file else working_folder
    if file:
        _forget_namesakes(file.parent)
    if file or folder not in sys.path:  # as `python file.py` and `python -m module` do
        sys.path[:] = [folder, *(each for each in sys.path if each != folder)]
    before_import()
    with _importing(where):
        return runpy.run_path(str(file), run_name="tailproof_target") if file else vars(importlib.import_module(where))


_folders: set[Path] = set()


def _forget_namesakes(folder: Path) -> None:
    """A target shares its worker with suites and problems. Each may have its own module `helper` beside its file."""
    others, here = _folders - {folder}, {path.stem for path in folder.iterdir()}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if top in here and (file := getattr(module, "__file__", None)):
            homes = [home for other in others for home in (other / f"{top}.py", other / top)]
            if any(map(Path(file).resolve().is_relative_to, homes)):
                del sys.modules[name]
    _folders.add(folder)


@contextmanager
def _importing(where: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        place = "".join(f" ({frame})" for frame in users_frames(error)[:1])
        cause = f"{type(error).__name__}: {error}{place}"
        if isinstance(error, ModuleNotFoundError) and (extra := extra_with(error.name)):
            cause += f". That module comes {from_extra(extra)}"
        raise UsageError(f"cannot import {where}: {cause}") from error


def _defining_files(value: Any) -> list[str]:
    """The files that define a value, without those that they import."""
    return list(value.files()) if isinstance(value, ExternalCode) else source_files(value)


def _digest(files: Iterable[str]) -> str:
    return digest(*(Path(file).read_bytes() for file in files if os.path.isfile(file)))

"""What every saved record shares."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from tailproof.errors import UsageError, within_memory
from tailproof.records.numbers import finite

FORMAT = 1
"""Every later version must open it. tests/test_releases.py opens what each release saved."""


class Stored(ABC):
    """A record that can be saved as JSON."""

    @abstractmethod
    def to_data(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self: ...

    def exit_status(self, *, strict: bool = False) -> int:
        """That of the command which made the record, or which shows it again."""
        return 0

    def to_json(self) -> str:
        """Strict JSON: a number that is not finite becomes null."""
        return json.dumps(finite({"format": FORMAT, **self.to_data()}), indent=1, allow_nan=False) + "\n"


_Stored = TypeVar("_Stored", bound=Stored)


def read_stored(path: str | PathLike[str], kind: Callable[[Mapping[str, Any]], type[_Stored]]) -> _Stored:
    try:
        with within_memory(f"reading {path}"):
            data = json.loads(Path(path).read_bytes())
        if data["format"] != FORMAT:
            raise UsageError(f"{path} has format {data['format']!r}, and this version reads format {FORMAT}")
        return kind(data).from_data(data)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not a result file of tailproof ({type(error).__name__}: {error})") from error

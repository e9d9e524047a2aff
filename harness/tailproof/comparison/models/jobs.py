"""The work of a race on a model, as calls on plain descriptions. Only a worker imports PyTorch and the user's code."""

import io
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from inspect import isfunction
from typing import TYPE_CHECKING, Any, Self

import cloudpickle

from tailproof.basics.errors import CandidateError, UsageError
from tailproof.basics.files import digest
from tailproof.comparison.models.design import Design
from tailproof.targets.loading import Target, load
from tailproof.targets.locations import InModule, Location, Pickled

if TYPE_CHECKING:
    from tailproof.comparison.models.subject import Subject


def located(model: Any) -> tuple[str | None, Location]:
    """A model's name, if it was given by name, and where a worker finds it."""
    if not isinstance(model, str | os.PathLike):
        sent = Pickled.of(model, "your model")
        _ByValue(file := io.BytesIO()).dump(model)
        return None, Pickled(sent.where, sent.data, digest(file.getvalue()))
    where, _, member = os.fspath(model).rpartition(":")
    if not where or not member.isidentifier():
        raise UsageError(f"a model is named as file.py:name or module:name, got {os.fspath(model)!r}")
    return os.fspath(model), InModule.named(where, member)


class _ByValue(cloudpickle.Pickler):  # type: ignore[misc]
    """It gives the same bytes in every process, so that a resumed race knows its model. They are never loaded.

    A usual pickle holds the address of each tensor, and a random name for each class that a script defines.
    """

    def reducer_override(self, value: Any) -> Any:
        if (torch := sys.modules.get("torch")) and type(value) in (torch.Tensor, torch.nn.Parameter):
            raw = value.detach().cpu().to_dense().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
            return str, (f"{value.dtype} {value.shape} {value.requires_grad} {digest(raw)}",)
        if isinstance(value, type) and value.__module__ == "__main__":
            return str, (value.__qualname__,), [each for each in vars(value).values() if isfunction(each)]
        return super().reducer_override(value)


@lru_cache(maxsize=1)
def _subject(location: Location, device: str) -> "Subject":
    from tailproof.comparison.models.subject import Subject

    return Subject(location.load(), device)


@dataclass(frozen=True)
class Work:
    name: str | None
    location: Location
    design: Design

    @classmethod
    def on(cls, model: Any, design: Design) -> Self:
        return cls(*located(model), design)

    @property
    def subject(self) -> "Subject":
        return _subject(self.location, self.design.device)

    def examine(self) -> dict[str, Any]:
        from tailproof.comparison.models.probes import examine

        return examine(self.subject)

    def try_out(self, target: Target) -> dict[str, Any]:
        from tailproof.comparison.models.probes import try_out

        candidate = load(target)
        return {"theorem": True} if candidate.theorem else try_out(target.name, candidate, self.subject, self.design)

    def train(self, target: Target, values: Mapping[str, float], seed: int, at: Sequence[int]) -> dict[str, Any]:
        from tailproof.comparison.models.training import train

        _, losses, breakdown, seconds = train(load(target), self.subject, values, self.design, seed, at)
        raised = isinstance(breakdown, CandidateError)
        why = "it " * raised + str(breakdown or "")
        return {"losses": losses, "breakdown": why, "raised": raised, "seconds": seconds}

    def code(self, target: Target, values: Mapping[str, float]) -> dict[str, Any]:
        from tailproof.comparison.models import loops, pasting
        from tailproof.comparison.models.subject import Run

        try:
            loop = loops.start(load(target), Run(self.subject, 1), values, self.design)
        except CandidateError:  # its runs say so
            loop = None
        lines = pasting.plain_lines(loop, self.design) if isinstance(loop, loops.TorchLoop) else []
        return {"lines": lines, "call": pasting.call_of_train(target, self.name, values, self.design)}

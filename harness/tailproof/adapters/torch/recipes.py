"""What a factory returns: one or more optimizers, such as Muon with AdamW, and any schedulers."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from tailproof.errors import CandidateError


def parts_of(made: Any) -> Iterator[Any]:
    """Lists may be nested, as in `[first, second], [scheduler]`."""
    if isinstance(made, tuple | list):
        for each in made:
            yield from parts_of(each)
    else:
        yield made


def optimizers_and_schedulers(made: Any) -> tuple[list[Any], list[Any]]:
    parts = [*parts_of(made)]
    optimizers = [part for part in parts if hasattr(part, "param_groups")]
    if (useless := [part for part in parts if not hasattr(part, "step")]) or not optimizers:
        advice = "The factory must return an optimizer, or a list of optimizers and their schedulers."
        raise CandidateError(f"returned {type([*useless, *parts, made][0]).__name__}, which is no optimizer", [advice])
    return optimizers, [part for part in parts if not hasattr(part, "param_groups")]


def with_names(params: Sequence[Any], leading_axes: int = 0) -> list[tuple[str, Any]]:
    """Names as a model's layers give them. The leading axes are those of stacked runs."""
    return [(f"{i}.{'weight' if p.ndim - leading_axes > 1 else 'bias'}", p) for i, p in enumerate(params)]


def has_modes(optimizer: Any) -> bool:
    """Whether the optimizer trains at one point and is evaluated at another, as a schedule-free one is."""
    return hasattr(optimizer, "train") and hasattr(optimizer, "eval")


def has_averages(optimizer: Any) -> bool:
    """Whether the optimizer keeps an average of each parameter in its state, as `ax`."""
    return isinstance(optimizer, torch.optim.ASGD)


def shards_its_state(optimizer: Any) -> bool:
    """Whether the ranks must gather their state before it is saved, as in ZeroRedundancyOptimizer."""
    return hasattr(optimizer, "consolidate_state_dict")


class SeveralOptimizers(torch.optim.Optimizer):  # type: ignore[misc]
    """Optimizers that share out the parameters, as one. A scheduler of this one sets the rates of them all."""

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for member in self.members for group in member.param_groups]

    def step(self, *closure: Any) -> None:
        for member in self.members:
            member.step(*closure)

    def zero_grad(self) -> None:
        for member in self.members:
            member.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return {"members": [member.state_dict() for member in self.members]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for member, own in zip(self.members, state["members"], strict=True):
            member.load_state_dict(own)


def as_one(made: Any) -> list[Any]:
    """For a standalone program: one optimizer for all that the factory made, and then the schedulers."""
    members = [part for part in parts_of(made) if hasattr(part, "param_groups")]
    return [SeveralOptimizers(members), *(part for part in parts_of(made) if part not in members)]

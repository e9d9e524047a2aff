"""A training loop with nothing but a scheduler in it. A standalone program gets a copy of this very function."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch


def scheduled_values(
    make: Callable[..., Any],
    steps: int,
    rates: Sequence[float],
    settings: Mapping[str, Any] | None = None,
    told: str | None = None,
    saved_after: int | None = None,
    resumed_with: Mapping[str, Any] | None = None,
    restarted: bool = False,
    reported: bool = False,
) -> Iterator[list[dict[str, float]]]:
    """Yields each group's hyperparameters in each step. `told` is what the scheduler's step() is given."""

    def new_optimizer() -> Any:
        return torch.optim.AdamW([{"params": [torch.zeros(1)], "lr": rate} for rate in rates], lr=rates[0])

    def numbers(group: Mapping[str, Any]) -> dict[str, float]:
        found = {key: group[key] for key in ("lr", "weight_decay", "momentum", "eps") if key in group}
        return {
            key: float(value) for key, value in dict(found, beta1=group["betas"][0], beta2=group["betas"][1]).items()
        }

    settings = settings or {}
    optimizer = new_optimizer()
    scheduler = make(optimizer, **settings)
    for t in range(1, steps + 1):
        groups = optimizer.param_groups
        if reported and hasattr(scheduler, "get_last_lr"):
            groups = [dict(group, lr=rate) for group, rate in zip(groups, scheduler.get_last_lr(), strict=True)]
        yield [numbers(group) for group in groups]
        if t == steps:
            return
        optimizer.step()
        scheduler.step(*([{"epoch": t, "increment": 1, "loss": max(4.0 - t, 1.0)}[told]] if told else []))
        if t == saved_after and restarted:
            saved, optimizer = copy.deepcopy(optimizer.state_dict()), new_optimizer()
            optimizer.load_state_dict(saved)
            scheduler = make(optimizer, **settings, last_epoch=t - 1)
        elif t == saved_after:
            saved, optimizer = copy.deepcopy([optimizer.state_dict(), scheduler.state_dict()]), new_optimizer()
            scheduler = make(optimizer, **{**settings, **(resumed_with or {})})
            optimizer.load_state_dict(saved[0])
            scheduler.load_state_dict(saved[1])

"""The claims about any learning-rate scheduler, each with a faulty scheduler that its check must catch."""

from collections.abc import Iterator
from typing import Any

from tailproof.adapters import from_torch
from tailproof.checks.schedules import GivesSoundRates, RestartsSchedule, ResumesSchedule, SchedulesEachGroup
from tailproof.core.algorithms import Deviation
from tailproof.core.claims import Claim


class InverseTime:
    """A correct scheduler. Each seeded fault overrides one method."""

    def __init__(self, optimizer: Any, period: int = 10, last_epoch: int = -1) -> None:
        self.optimizer, self.period, self.epoch = optimizer, period, last_epoch
        for group in optimizer.param_groups:
            group.setdefault("initial_lr", group["lr"])
        self.step()

    def step(self) -> None:
        self.epoch += 1
        for group in self.optimizer.param_groups:
            group["lr"] = self.rate(group)

    def rate(self, group: dict[str, Any]) -> float:
        return group["initial_lr"] / (1 + self.epoch / self.period)

    def state_dict(self) -> dict[str, int]:
        return {"period": self.period, "epoch": self.epoch}

    def load_state_dict(self, saved: dict[str, int]) -> None:
        vars(self).update(saved)


class UnsavedEpoch(InverseTime):
    def state_dict(self) -> dict[str, int]:
        return {"period": self.period}


class FromLatestRate(InverseTime):
    def rate(self, group: dict[str, Any]) -> float:
        return group["lr"] * (1 - 1 / (self.period + self.epoch)) if self.epoch else group["lr"]


class FromFirstGroup(InverseTime):
    def rate(self, group: dict[str, Any]) -> float:
        return super().rate(self.optimizer.param_groups[0])


class FallsForEver(InverseTime):
    def rate(self, group: dict[str, Any]) -> float:
        return group["initial_lr"] * (1 - self.epoch / self.period)


def claims_on_any_scheduler() -> Iterator[Claim]:
    for check, explanation, faulty in (
        (ResumesSchedule(), "does not save its epoch", UnsavedEpoch),
        (RestartsSchedule(), "computes each rate from the one before, also when it is made anew", FromLatestRate),
        (SchedulesEachGroup(), "gives every group the first group's rate", FromFirstGroup),
        (GivesSoundRates(), "goes on falling once its rate has reached 0", FallsForEver),
    ):
        fault = Deviation(explanation, lambda _, faulty=faulty: from_torch(faulty))  # type: ignore[misc]
        yield Claim(check.label, "any scheduler", None, check, fault)

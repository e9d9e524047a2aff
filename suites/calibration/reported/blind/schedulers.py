"""PyTorch schedulers, each followed by its faults."""

import math
from typing import Any

from torch.optim.lr_scheduler import LRScheduler


class Staircase(LRScheduler):  # type: ignore[misc]
    """Multiplies the current rate by `gamma` every `period` steps."""

    def __init__(self, optimizer: Any, period: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.period, self.gamma = period, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        drops = self.last_epoch > 0 and self.last_epoch % self.period == 0
        return [group["lr"] * (self.gamma if drops else 1) for group in self.optimizer.param_groups]


class ReportsNextDecay(Staircase):
    """The report is of `get_lr`, which was then the way to read the rate."""

    def get_last_lr(self) -> list[float]:
        return self.get_lr()


class WarmupLinear(LRScheduler):  # type: ignore[misc]
    """Rises for `warmup` steps, and then falls in a line to 0 at step `total`."""

    floor = 0.0

    def __init__(self, optimizer: Any, warmup: int, total: int, last_epoch: int = -1) -> None:
        self.warmup, self.total = warmup, total
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        t = self.last_epoch
        share = min(t / self.warmup, (self.total - t) / (self.total - self.warmup))
        return [rate * max(share, self.floor) for rate in self.base_lrs]


class DecaysBelowZero(WarmupLinear):
    floor = -math.inf


class WarmRestarts(LRScheduler):  # type: ignore[misc]
    """Half cosines, the first `period` steps long, and each `growth` times as long as the last."""

    def __init__(self, optimizer: Any, period: int, growth: int = 1, last_epoch: int = -1) -> None:
        self.period, self.growth = period, growth
        self.start(optimizer, last_epoch)

    def start(self, optimizer: Any, last_epoch: int) -> None:
        self.position = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [rate * (1 + math.cos(math.pi * self.position / self.period)) / 2 for rate in self.base_lrs]

    def step(self) -> None:
        self.position = 0 if self.last_epoch < 0 else self.position + 1
        while self.position >= self.period:
            self.position, self.period = self.position - self.period, self.period * self.growth
        super().step()


class RestartsLate(WarmRestarts):
    def start(self, optimizer: Any, last_epoch: int) -> None:
        super().start(optimizer, last_epoch)
        self.position = self.last_epoch = last_epoch


class PlacedTooLate(WarmRestarts):
    def start(self, optimizer: Any, last_epoch: int) -> None:
        LRScheduler.__init__(self, optimizer, last_epoch)
        self.position = self.last_epoch

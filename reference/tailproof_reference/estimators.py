"""Estimators of a mean at a moving point. Each is used once a step, and gives one estimate for every run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from tailproof_reference.interfaces import Oracle, Points
from tailproof_reference.primitives import hypot, transposed_product

__all__ = ["MiniBatch", "Spider"]

Estimator: TypeAlias = Callable[[Points], Points]


def unchanged(v: Points) -> Points:
    return v


def moving_average(average: Points, latest: Points, beta: float) -> Points:
    """Adam's update of its first moment."""
    return beta * average + (1 - beta) * latest


def moving_rms(root: Points, latest: Points, beta: float) -> Points:
    """Adam's update of the root of its second moment: sqrt(beta * root^2 + (1 - beta) * latest^2).

    No square is formed, because one that overflowed would stop the method for good.
    """
    return hypot(root, latest, (np.sqrt(beta), np.sqrt(1 - beta)))


def bias_corrections(betas: tuple[float, float], t: int) -> tuple[float, float]:
    """What Adam divides its two moments by, since both start from 0."""
    return 1 - betas[0] ** t, 1 - betas[1] ** t


def corrected_plus_eps(root: Points, eps: float, correction: float) -> Points:
    """Adam's divisor sqrt(v / correction) + eps, from the root of v."""
    return root / np.sqrt(correction) + eps


def divided(numerator: Points, root: Points, eps: float) -> Points:
    """An adaptive direction with no bias correction."""
    return numerator / (root + eps)


def accumulated(velocity: Points, g: Points, momentum: float) -> Points:
    """The heavy ball's update of its velocity."""
    return momentum * velocity + g


def velocity_alone(velocity: Points, g: Points, momentum: float) -> Points:
    """The heavy ball's direction. Nesterov's is `accumulated`, which looks one step ahead."""
    return velocity


@dataclass(frozen=True)
class MiniBatch:
    """The mean over `size` fresh draws. Han, Wang, Xu and Zhang (2026), (7)."""

    draw: Callable[[int], Any]
    evaluate: Callable[[Points, Any], Points]
    size: int

    def __call__(self, point: Points) -> Points:
        return self.evaluate(point, self.draw(self.size))


@dataclass
class Spider:
    """A mini-batch every `epoch` steps; in between, the last estimate plus the change that one small batch sees.

        estimate[j] = project(estimate[j-1] + evaluate(point[j], sample) - evaluate(point[j-1], sample))

    Fang, Li, Lin and Zhang (2018); Han, Wang, Xu and Zhang (2026), (16) to (19).
    """

    restart: MiniBatch
    correction_size: int
    epoch: int
    project: Callable[[Points], Points] = unchanged
    project_first: bool = False
    _calls: int = field(default=0, init=False)
    _point: Points = field(init=False)
    _estimate: Points = field(init=False)

    def __call__(self, point: Points) -> Points:
        if self._calls % self.epoch == 0:
            estimate = self.project(self.restart(point)) if self.project_first else self.restart(point)
        else:
            sample, evaluate = self.restart.draw(self.correction_size), self.restart.evaluate
            estimate = self.project(self._estimate + (evaluate(point, sample) - evaluate(self._point, sample)))
        self._calls, self._point, self._estimate = self._calls + 1, point, estimate
        return estimate


def spider_gradient(oracle: Oracle, batch_size: int, correction_size: int, epoch: int) -> Estimator:
    """J' grad f(g), from SPIDER estimates of g and J that share their draws.

    The methods that use it take f to be deterministic. Here its gradient gets a fresh batch of the step's size.
    """
    steps, sample = count(), None
    inner, jacobian = (
        Spider(MiniBatch(lambda size: sample, evaluate, batch_size), correction_size, epoch)
        for evaluate in (oracle.inner, oracle.jacobian)
    )

    def estimate(point: Points) -> Points:
        nonlocal sample
        size = correction_size if next(steps) % epoch else batch_size
        sample = oracle.draw(size)
        return transposed_product(jacobian(point), oracle.outer_gradient(inner(point), oracle.draw(size)))

    return estimate

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from tailproof_reference.estimators import moving_rms, unchanged
from tailproof_reference.interfaces import Oracle, Part, Points, Schedule
from tailproof_reference.primitives import hypot, norm

EPS1, EPS2, FORGETTING = 1e-30, 1e-3, 0.8


def rms(v: Points, axis: int) -> Points:
    return np.hypot.reduce(np.abs(v), axis, keepdims=True) / v.shape[axis] ** 0.5


class SecondMoment:
    """Gives the root of v. Given two axes, it keeps only a mean along each."""

    def __init__(self, axes: tuple[int, int] | None) -> None:
        self.axes, self.rows, self.columns = axes, np.zeros(()), np.zeros(())

    def __call__(self, g: Points, beta2: Any) -> Points:
        return self.update(hypot(g, EPS1**0.5), beta2)

    def update(self, sizes: Points, beta2: Any) -> Points:
        if self.axes is None:
            self.rows = moving_rms(self.rows, sizes, beta2)
            return self.rows
        self.rows = moving_rms(self.rows, rms(sizes, self.axes[1]), beta2)
        self.columns = moving_rms(self.columns, rms(sizes, self.axes[0]), beta2)
        return self.rows / rms(self.rows, self.axes[0]) * self.columns


def tensor_rms(w: Points) -> Points:
    return norm(w) / (w.size // len(w)) ** 0.5


def _relative(update: Points, w: Points) -> Points:
    """The update, clipped to a root mean square of 1, times the size of its tensor."""
    return np.maximum(EPS2, tensor_rms(w)) * update / np.maximum(1, tensor_rms(update))


def adafactor(
    oracle: Oracle,
    x: Points,
    *,
    step: Schedule,
    weight_decay: float,
    factored_axes: Part = lambda shape: (-2, -1) if len(shape) > 1 else None,
    second_moment: Part = SecondMoment,
    forgetting: Schedule = lambda t: t**-FORGETTING,
    before_update: Part = unchanged,
    scaled: Part = _relative,
    capped: Part = lambda step, t: step,
) -> Iterator[Points]:
    """Adafactor. Shazeer and Stern (2018), Algorithms 4 to 6, with a decoupled weight decay. For each tensor w:

        v[t] = a moving average of g^2 + eps1, with beta2 = 1 - t^-0.8, and for a matrix its approximation of rank one
        u = g[t] / sqrt(v[t])
        w[t+1] = w[t] - step(t) * (max(eps2, rms(w[t])) * u / max(1, rms(u)) + weight_decay * w[t])

    The step is the paper's relative step rho, for which it proposes min(0.01, 1 / sqrt(t)).
    """
    moments = [second_moment(factored_axes(shape)) for shape in oracle.shapes]
    one = np.ones_like(x, shape=())  # in the precision of x, in which libraries compute beta2
    for t in count(1):
        gradient, x = oracle.gradient(x), before_update(x)
        tensors = zip(oracle.split(x), oracle.split(gradient), moments, strict=True)
        move = oracle.join(scaled(g / root(g, one - forgetting(t)), w) for w, g, root in tensors)
        x = oracle.project(x - step(t) * weight_decay * x - capped(step(t), t) * move)
        yield x

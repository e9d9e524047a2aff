"""The inputs of an exact check: a problem, a start, the arguments, and changes to the oracle's answers."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.randomness import Source


@dataclass(frozen=True, eq=False)
class Instance:
    """A stochastic problem, a feasible start of shape `(d,)`, and an algorithm's arguments or a theorem's constants."""

    problem: Any
    start: Floats
    parameters: Any


@dataclass(frozen=True)
class Curve:
    """The schedule scale * t^power * (1 + wobble * sin t). With a wobble it keeps varying, however long the run."""

    scale: float
    power: float = 0.0
    wobble: float = 0.0

    def __call__(self, t: int) -> float:
        return self.scale * float(t) ** self.power * (1 + self.wobble * math.sin(t))

    @classmethod
    def strategy(cls, scales: st.SearchStrategy[float], powers: list[float], long: bool) -> st.SearchStrategy["Curve"]:
        """Draw curves. For a `long` run they always wobble, and the first of the powers is left out."""
        wobbles = st.sampled_from([0.5] if long else [0.0, 0.5])
        return st.builds(cls, scales, st.sampled_from(powers[long:]), wobbles)


@dataclass(frozen=True)
class Shock:
    """A change that multiplies the oracle's answers on one channel by `factor`, in one step of one run."""

    step: int
    run: int
    channel: str
    factor: float


@dataclass(frozen=True, eq=False)
class Case:
    """One input of an exact check."""

    problem: Any
    start: Points
    parameters: Any
    steps: int
    shocks: tuple[Shock, ...] = ()
    key: int = 0
    """The seed of the noise, and of whatever else a check draws for this case."""
    gain: float = 1.0
    """A factor on the objective: on its values and gradients, or on the Jacobians of a composition."""
    sparsity: float = 0.0
    """The probability with which each coordinate of the answers is set to exactly 0, in each step."""

    def unaltered(self) -> "Case":
        """Return this case without its changes to the oracle's answers."""
        return replace(self, shocks=(), gain=1.0, sparsity=0.0)

    def altered(self, t: int, channel: str, answer: Points) -> Points:
        """Return the answer that the candidate gets in step t in place of the problem's `answer`."""
        for shock in self.shocks:
            if (shock.step, shock.channel) == (t, channel):
                answer[shock.run] *= shock.factor
        if self.gain != 1 and channel in ("gradient", "value", "jacobian"):
            answer = self.gain * answer
        if self.sparsity and channel in ("gradient", "jacobian", "outer_gradient"):
            chances = Source(~self.key % 2**63, range(len(answer)), t).uniform(answer.shape[-1]).T
            answer = np.where((chances[:, None] if answer.ndim == 3 else chances) <= self.sparsity, 0.0, answer)
        return answer

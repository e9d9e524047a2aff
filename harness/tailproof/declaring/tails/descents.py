"""One question for every algorithm: how many steps does it take to get a set distance down a slope?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from hypothesis import strategies as st

from tailproof.cases.arguments import Argument
from tailproof.cases.case import Instance
from tailproof.cases.numbers import magnitudes
from tailproof.core.algorithms import Algorithm
from tailproof.simulation.ensemble import Score, Trial, steps_to
from tailproof_reference.interfaces import Arguments, Floats
from tailproof_reference.noise import Gaussian, Law, Pareto, Stable, StudentT
from tailproof_reference.oracle import SamplingOracle
from tailproof_reference.problems.slope import Slope
from tailproof_reference.randomness import Source

# One draw in 180 exceeds 4. Under weaker noise a walk of fixed steps would hardly ever step back, and under stronger
# noise the slowest run in a million would take tens of thousands of steps.
_LARGE_DRAW, _ITS_CHANCE = 4.0, 0.5 * (0.2 / 4.0) ** 1.5
_RELATIVE_STEP = 0.01  # of a parameter's size, which then changes little on the way to the goal
_DRAWS = 2**20  # the sample that stands for the noise in a closed form, which is then accurate to about 0.3%


@dataclass(frozen=True, eq=False)
class Descent:
    """The goal is where the algorithm would be after `lead` and a half steps without noise. Every batch is one draw."""

    slope: Slope
    start: Floats
    lead: int = 3
    step: float = 1.0
    threshold: float = 2.0
    """The clipping threshold, as a multiple of the exact gradient's norm."""
    momentum: float = 0.5
    """Also the first and third betas, and one minus every averaging weight."""
    second_beta: float = 0.9
    """Also RMSprop's smoothing."""
    epoch: int = 2
    whole_steps: bool = False
    """Count the last step in full. Steps of nearly one length then give ties, and not quantiles like a staircase."""

    @property
    def tail_index(self) -> float:
        return vars(self.slope.law)["tail_index"]

    @cached_property
    def draws(self) -> Floats:
        return _draws(self.slope.law)

    @cached_property
    def noiseless(self) -> Slope:
        return replace(self.slope, law=Gaussian(scale=0.0))

    def spikes(self, deltas: Floats) -> Floats:
        """The size of draw that one run in 1/delta meets before it would have reached the goal."""
        return _LARGE_DRAW * ((self.lead + 1) * _ITS_CHANCE / deltas) ** (1 / self.tail_index)

    def progress(self, x: Floats) -> Floats:
        return x.dot(self._downhill)

    @cached_property
    def _downhill(self) -> Floats:
        return -self.slope.exact_gradient

    def arguments(self, declared: Mapping[str, Argument], usual: Arguments) -> Arguments:
        return {
            name: each.as_given(each.on_slope(self)) if each.on_slope else usual[name]
            for name, each in declared.items()
        }

    def in_whole_steps(self) -> "Descent":
        return replace(self, whole_steps=True)

    def relative(self) -> "Descent":
        """For a method whose step is a share of the parameter's size. Downhill leads away from 0."""
        start = -np.sign(self.slope.exact_gradient) * (1 + np.abs(self.start))
        return replace(self, start=start, step=min(self.step, _RELATIVE_STEP))

    def trial(self, algorithm: Algorithm, most_steps: int) -> Trial:
        arguments = self.arguments(algorithm.arguments, algorithm.usual)
        noiseless = SamplingOracle(self.noiseless, 0, range(1))
        *_, short, past = islice(algorithm.reference(noiseless, self.start[None], **arguments), self.lead + 1)
        steps = steps_to(float(self.progress((short + past)[0]) / 2), self.progress)
        score: Score = (lambda iterates: np.ceil(steps(iterates))) if self.whole_steps else steps
        return Trial(Instance(self.slope, self.start, arguments), most_steps + 1, score, timed=True)

    def __str__(self) -> str:
        rows, columns = self.slope.matrix.shape
        return (
            f"{self.slope.law}; d={columns}; goal {self.lead}.5 steps away; where they apply, q={rows}, noise in "
            f"{self.slope.noisy}, step={self.step:g}, threshold={self.threshold:g} |gradient|, "
            f"momentum={self.momentum:g}, beta2={self.second_beta:g}, epoch={self.epoch}"
        )


PLAIN = Descent(Slope(np.eye(1), np.ones(1), Pareto(1.5, scale=0.2)), np.zeros(1))


def _draws(law: Law) -> Floats:
    return law.sample(Source(0, range(_DRAWS)), 1)[0]


def _scaled(law: Law) -> Law:
    """Scale a law so that it has large draws as often as the law of `PLAIN` has."""
    return replace(law, scale=float(f"{_LARGE_DRAW / np.quantile(_draws(law), 1 - _ITS_CHANCE):.2g}"))


def make_descent(law: Law, shape: tuple[int, int], size: float, noisy: str, seed: int, **chosen: Any) -> Descent:
    rng = np.random.default_rng(seed)
    matrix, weights, start = rng.normal(size=shape), rng.normal(size=shape[0]), rng.normal(size=shape[1])
    matrix, weights = (
        matrix / np.linalg.norm(weights @ matrix) * np.linalg.norm(weights),
        weights / np.linalg.norm(weights),
    )
    return Descent(Slope(matrix, size * weights, _scaled(law), noisy), start, **chosen)


def _indices(largest: float) -> st.SearchStrategy[float]:
    """A heavier tail takes too many steps to follow to delta = 1e-6. A lighter one has not begun by delta = 0.003."""
    return st.integers(28, round(20 * largest)).map(lambda k: k / 20)


_LAWS = st.one_of(
    st.builds(Pareto, _indices(2.2), st.booleans()),
    st.builds(StudentT, _indices(2.2)),
    st.builds(Stable, _indices(1.7), st.sampled_from([1.0, 0.0, 0.5])),
)
DESCENT_PARAMETERS = st.fixed_dictionaries(
    {
        "law": _LAWS,
        "shape": st.tuples(st.integers(1, 3), st.integers(1, 4)),
        "size": magnitudes(0.1, 3),
        "noisy": st.sampled_from(["jacobian", "outer_gradient"]),
        "seed": st.integers(0, 999),
        "lead": st.integers(2, 3),
        "step": magnitudes(0.001, 10),
        "threshold": magnitudes(1.5, 3),
        "momentum": st.integers(3, 6).map(lambda tenths: tenths / 10),
        "second_beta": st.sampled_from([0.9, 0.88, 0.92]),
        "epoch": st.integers(1, 2),
    }
)

"""The oracles that a candidate is given."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tailproof.errors import CandidateError
from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.oracle import Sample, SamplingOracle, StochasticProblem
from tailproof_reference.tensors import Shaped

MOST_SAMPLES_A_STEP = 10_000  # far more than any algorithm here needs, and reached in well under a second

Script: TypeAlias = Callable[[int, str, Points], Points]
"""A function from the step, the channel and the problem's answer to the answer that the candidate gets."""


class StepOracle(SamplingOracle):
    """An oracle that counts steps, and stops a candidate that keeps drawing samples without yielding."""

    loss_matters = True
    """If False, a problem that has only gradients reports a loss of 0, so that code which always reads one can run."""

    def __init__(self, problem: StochasticProblem, key: int, runs: range) -> None:
        super().__init__(problem, key, runs)
        self.step, self._limit = 1, MOST_SAMPLES_A_STEP

    def end_step(self) -> None:
        self.step += 1
        self._limit = self.samples + MOST_SAMPLES_A_STEP

    def draw(self, n: int) -> Sample:
        if self.samples >= self._limit:
            raise CandidateError(
                f"drew {MOST_SAMPLES_A_STEP:,} samples in step {self.step} without yielding",
                ["Yield the iterate after every step, and draw a batch of n samples with one call of draw(n)."],
            )
        return super().draw(n)

    def value(self, x: Points, sample: Sample) -> Floats:
        if self.loss_matters or hasattr(self._problem, "sample_value"):
            return super().value(x, sample)
        return np.zeros(len(self._runs))


class Call(NamedTuple):
    channel: str
    sample: Sample
    point: Points
    answer: Points


def mean_answer(calls: Iterable[Call]) -> Points:
    """Average the answers of the distinct samples, weighted by their sizes, since a batch may be drawn in pieces."""
    distinct = {call.sample.number: call for call in calls}.values()
    total = sum(call.sample.size for call in distinct)
    return np.sum([call.answer * (call.sample.size / total) for call in distinct], axis=0)


class ScriptedOracle(StepOracle):
    """An oracle that passes every answer through a script."""

    def __init__(self, problem: StochasticProblem, key: int, runs: range, script: Script) -> None:
        super().__init__(problem, key, runs)
        self._script = script

    def evaluate(self, channel: str, point: Points, sample: Sample) -> Points:
        answer = super().evaluate(channel, point, sample)
        if channel != "value":  # scripts are written for gradients, and any candidate may also read the loss
            answer = self._script(self.step, channel, answer)
        return np.array(answer, dtype=np.float64, order="F")


class RecordingOracle(ScriptedOracle):
    """It also logs copies of each query and answer, which the candidate cannot modify."""

    def __init__(self, problem: StochasticProblem, key: int, runs: range, script: Script) -> None:
        super().__init__(problem, key, runs, script)
        self.calls: list[Call] = []

    def evaluate(self, channel: str, point: Points, sample: Sample) -> Points:
        answer = super().evaluate(channel, point, sample)
        self.calls.append(Call(channel, sample, np.array(point, dtype=np.float64), answer.copy()))
        return answer


class OneRun(Shaped):
    """An oracle for a single run, whose arrays have no leading axis of runs."""

    def __init__(self, oracle: SamplingOracle) -> None:
        super().__init__(oracle.shapes)
        self._oracle, self.domain, self.inner_dimension = oracle, oracle.domain, oracle.inner_dimension

    def draw(self, n: int) -> Any:
        return self._oracle.draw(n)

    def gradient(self, x: Points, sample: Any = None) -> Points:
        return self._oracle.gradient(np.asarray(x)[None], sample)[0]

    def value(self, x: Points, sample: Any) -> np.float64:
        return np.float64(self._oracle.value(np.asarray(x)[None], sample)[0])

    def model_step(self, model: str, x: Points, center: Points, step: float, sample: Any = None) -> Points:
        return self._oracle.model_step(model, np.asarray(x)[None], np.asarray(center)[None], step, sample)[0]

    def project(self, x: Points) -> Points:
        return self._oracle.project(np.asarray(x)[None])[0]

    def inner(self, x: Points, sample: Any) -> Points:
        return self._oracle.inner(np.asarray(x)[None], sample)[0]

    def jacobian(self, x: Points, sample: Any) -> Points:
        return self._oracle.jacobian(np.asarray(x)[None], sample)[0]

    def outer_gradient(self, y: Points, sample: Any) -> Points:
        return self._oracle.outer_gradient(np.asarray(y)[None], sample)[0]

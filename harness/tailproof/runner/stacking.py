"""The probe of whether a library's optimizer may do many runs at once: each must then do what it would do alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tailproof.cases.case import Case
from tailproof.core.candidates import Candidate
from tailproof.errors import CandidateError
from tailproof.execution.jobs import JobSeries
from tailproof.execution.workers import NoAnswer
from tailproof.targets.loading import Target, load
from tailproof_reference.interfaces import Floats
from tailproof_reference.problems import Linear, Noisy

_RUNS, _COUPLING_STEPS = 8, 100
_MANY_RUNS, _FEW_STEPS = 4096, 4  # an optimizer may quantize a tensor of this size, in blocks that span runs
_UPSETS = (1, -1e12, 0, np.nan)  # factors on the runs' gradients; mild noise in the others would miss a shared norm
_AGREEMENT = 1e-6  # relative; the gradients are scripted, so no difference in rounding feeds back


def probing(target: Target, dimensions: Sequence[int], steps: int) -> JobSeries[Target]:
    """The target with the outcome of the probe, if it is a library's optimizer."""
    if not target.libraries:
        return target
    [found] = (yield {0: target.job("stacking", partial(obstacle, target, dimensions, steps), 1, 180)}).values()
    return replace(target, stacking_obstacle=f"it {found.summary}" if isinstance(found, NoAnswer) else found)


@np.errstate(all="ignore")
def obstacle(target: Target, dimensions: Sequence[int], steps: int) -> str:
    """Why its runs may not be stacked, or an empty string. Only the first dimension is tried for all the steps."""
    candidate = load(target)
    probes = [(_RUNS, dimension, steps if dimension == dimensions[0] else _COUPLING_STEPS) for dimension in dimensions]
    try:
        for probe in *probes, (_MANY_RUNS, dimensions[0], _FEW_STEPS):
            if found := _obstacle(candidate, *probe):
                return found
    except CandidateError as error:
        return f"on stacked runs it {str(error).splitlines()[0]}"
    return ""


def _obstacle(candidate: Candidate, count: int, dimension: int, steps: int) -> str:
    rng, example = (
        np.random.default_rng(0),
        {**(candidate.algorithm.example if candidate.specification else candidate.usual_arguments)},
    )
    gradients, start = rng.standard_t(1.2, (steps, count, dimension)), rng.normal(size=(count, dimension))
    demanding = {name: each.demanding for name, each in candidate.known_arguments.items() if each.demanding}
    arguments = {name: (example | demanding)[name] for name in candidate.argument_names}
    parameters = replace(candidate.theorem.example, horizon=steps) if candidate.theorem else arguments

    def path(runs: slice, gradients: Floats) -> Floats:
        case = Case(Noisy(Linear(dimension=dimension)), start[runs], parameters, len(gradients))
        return replace(candidate, batched=len(case.start) > 1).path(case, lambda t, *_: gradients[t - 1, runs])

    together = path(slice(None), gradients)
    upset = path(slice(None), gradients[:_COUPLING_STEPS] * np.resize(_UPSETS, count)[:, None])
    if not np.array_equal(together[:_COUPLING_STEPS, 0], upset[:, 0], equal_nan=True):
        return "stacked runs affect each other"
    run = 1 + int(np.abs(gradients[:, 1:]).max(axis=(0, 2)).argmax())  # the wildest, and it might follow the first
    alone = path(slice(run, run + 1), gradients)[:, 0]
    reach = np.maximum.accumulate(np.abs(alone - start[run]).max(axis=1, keepdims=True))
    if not np.all(np.abs(together[:, run] - alone) <= _AGREEMENT * reach + 1e-12):
        return "a stacked run differs from the same run alone"
    return ""

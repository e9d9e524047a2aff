"""The descent of a method that names no algorithm. Its own run without noise sets the step size and the goal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tailproof.cases.case import Case, Instance, Shock
from tailproof.checks.notation import describe_arguments
from tailproof.checks.statistical import EarlyVerdictError
from tailproof.core.candidates import Candidate
from tailproof.declaring.tails.descents import PLAIN, Descent
from tailproof.records.results import Verdict
from tailproof.simulation.ensemble import Trial, steps_to
from tailproof_reference.interfaces import Arguments, Floats, Points

# A short step from 0 keeps weight decay out of the way. A method that scales its step by the iterate needs another
# start, from which downhill is away from 0, and one that learns its step size may need a step of 1.
_SETTINGS = [replace(PLAIN, step=step, start=np.full(1, start)) for step in (0.01, 1.0) for start in (0.0, -1.0)]
_LONGEST_LEAD = 100  # steps without noise that a method may take to get going
_STEADY = 10  # the ratio of the longest step to the shortest, up to which the first such setting is taken
_RUNAWAY = 1e30  # an iterate this far out may overflow only because the slope has no end


@dataclass(frozen=True)
class OwnCourse:
    candidate: Candidate
    descent: Descent
    goal: float
    unevenness: float
    """The ratio of the longest step to the shortest, on the way to the goal without noise."""

    def trial(self, most_steps: int) -> Trial:
        instance = Instance(self.descent.slope, self.descent.start, _arguments(self.candidate, self.descent))
        return Trial(instance, most_steps + 1, lambda iterates: self._steps(self._finite(iterates)), timed=True)

    def steps_after(self, spikes: Floats, most_steps: int) -> Floats:
        channels, start = ("gradient", self.descent.slope.noisy), np.tile(self.descent.start, (len(spikes), 1))
        shocks = tuple(Shock(1, run, channel, 1 - spike) for run, spike in enumerate(spikes) for channel in channels)
        case = replace(_noiseless(self.candidate, self.descent, most_steps), start=start, shocks=shocks)
        return self._steps(chain([start], (step.after for step in self.candidate.record(case))))

    def chances(self, spikes: Floats) -> Floats:
        scale = vars(self.descent.slope.law)["scale"]
        return (self.descent.lead + 1) * 0.5 * (scale / spikes) ** self.descent.tail_index

    def _steps(self, iterates: Iterator[Points]) -> Floats:
        return steps_to(self.goal, self.descent.progress)(iterates)

    def _finite(self, iterates: Iterator[Points]) -> Iterator[Points]:
        """Pass the iterates on, and end the check if a run turns inf or nan on its way to the goal."""
        ended = np.zeros(1, bool)
        for t, x in enumerate(iterates):
            progress = self.descent.progress(x)
            if not (np.isfinite(progress) | ended).all():
                summary = f"Turns inf or nan in step {t} of a run down a slope, under noise that is finite."
                raise EarlyVerdictError(Verdict.FAIL, summary, (f"The problem: {self}.",))
            ended = ended | (progress >= self.goal) | (progress < -_RUNAWAY)
            yield x

    def __str__(self) -> str:
        descent, arguments = self.descent, describe_arguments(_arguments(self.candidate, self.descent))
        return (
            f"{descent.slope.law}; d=1; start {descent.start[0]:g}; goal {descent.lead}.5 steps away; "
            f"{arguments.replace('  ', ', ')}, and the method's own defaults"
        )


def own_course(candidate: Candidate) -> OwnCourse:
    """The course in the first setting where the method goes steadily downhill, or else in the steadiest."""
    courses, stands_still = [], False
    for descent in _SETTINGS:
        progress = [float(descent.progress(descent.start))]
        for step in candidate.record(_noiseless(candidate, descent, _LONGEST_LEAD + 1)):
            progress.append(float(descent.progress(step.after[0])))
            goal, moves = sum(progress[-2:]) / 2, np.abs(np.diff(progress))
            if step.t > PLAIN.lead and np.isfinite(progress).all() and goal > max(progress[:-1]):
                unevenness = moves.max() / moves[moves > 0].min()
                courses.append(OwnCourse(candidate, replace(descent, lead=step.t - 1), goal, unevenness))
                break
        stands_still |= len(set(progress)) == 1
        if courses and courses[-1].unevenness <= _STEADY:
            break
    if courses:
        return min(courses, key=lambda course: course.unevenness)
    if stands_still:
        summary = "The optimizer does not move on this slope: one parameter with a gradient of 1 and a loss of 0. "
        advice = "If it needs more parameters or a real loss, use `tailproof compare`. If not, it ignores its gradient."
        raise EarlyVerdictError(Verdict.INCONCLUSIVE, summary + advice)
    outcome = "turns inf or nan" if not math.isfinite(progress[-1]) else "makes no steady progress downhill"
    sizes = " or ".join(dict.fromkeys(f"{descent.step:g}" for descent in _SETTINGS))
    summary = (
        f"Does not descend: in {_LONGEST_LEAD} steps of size {sizes} on a gradient that is always 1, it {outcome}."
    )
    raise EarlyVerdictError(Verdict.FAIL, summary, ("Check the sign of its step, and that it yields the new iterate.",))


def _arguments(candidate: Candidate, descent: Descent) -> Arguments:
    declared = {name: candidate.known_arguments[name] for name in candidate.argument_names}
    return descent.arguments(declared, candidate.usual_arguments)


def _noiseless(candidate: Candidate, descent: Descent, steps: int) -> Case:
    return Case(descent.noiseless, descent.start[None], _arguments(candidate, descent), steps)

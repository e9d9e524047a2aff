"""The search for the worst instance in each setting.

A bound hides a constant, so the slope on one instance refutes nothing: an error far under the bound may stay level, or
even grow. What must fall as claimed is the worst error over all instances with the same constants. A search can only
underestimate that. It works hardest in the first setting, where that would raise a false alarm and where runs are short.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tailproof.cases.assumptions.knobs import Knobs, Setting
from tailproof.cases.case import Case, Instance
from tailproof.cases.search import climb
from tailproof.checks.hunt.statement import Statement
from tailproof.definitions.candidates import Candidate
from tailproof.numerics import statistics
from tailproof.simulation.ensemble import simulate
from tailproof_reference.randomness import derive_key

SIGMAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03, 0.01)
UNCONVERGED = 0.45
"""An error above this share of the error at the start may be near its ceiling, and so fall more slowly than it will."""

_SETTLED = 0.08  # a schedule's exponents may be this much further from their final values than at the best constants
_SEARCH_RUNS, _RUNOFF_RUNS = 256, 2048
_FINALISTS = 4  # a search's scores are noisy, so this many of its best instances are measured again with more runs
_FIRST_TRIES, _FEWEST_TRIES, _RANDOM_SHARE = 120, 3, 0.3
_COMPLEXITY = 0.004  # taken off the log error for each knob that is not 0, so that a tie goes to the simpler instance
_LARGEST_LOG = 300.0  # of an error, so that a diverged run has a finite mean and variance
_PROBED_STEPS = 8

# The hard families of the suites: a long way down, rare spikes, frequent ones, and skewed noise.
_WALL = Knobs(start=1, faintness=4)
_HARD = (_WALL, Knobs(start=1), Knobs(start=1, frequency=6), Knobs(start=1, law=1, frequency=8), Knobs(start=2, law=1))
_HARD_EVENTS = (Knobs(start=1), Knobs(start=1, frequency=8), Knobs(start=1, frequency=5, tail=6))


class Contender(NamedTuple):
    instance: Instance
    knobs: Knobs | None
    """None for a stored instance."""
    planted: bool = False


class Measurement(NamedTuple):
    log: float
    variance: float
    runs: int


@dataclass
class Hunter:
    """Finds and measures instances. The error is the mean or, for a bound in high probability, a quantile."""

    statement: Statement
    candidate: Candidate
    key: int
    effort: float = 1.0
    most_spikes: int | None = None
    """For small deltas, the largest `frequency` of the planted events. None if none are planted."""
    tried: int = 0
    _measured: dict[Any, Measurement] = field(default_factory=dict)
    _samples: dict[Setting, list[int]] = field(default_factory=dict)

    def measure(self, contender: Contender, setting: Setting, runs: int, purpose: str = "search") -> Measurement:
        """Instances meet the same noise if they are measured for the same purpose, and independent noise otherwise."""
        instance = contender.instance
        name = repr((instance.problem, instance.start, setting, runs, purpose))
        if name not in self._measured:
            trial, key = self.statement.trial(instance, setting), derive_key(self.key, purpose, setting[2:])
            scores = simulate(self.candidate.for_ensembles(), trial, key, runs).scores
            scores = np.clip(np.nan_to_num(scores, nan=math.inf), math.exp(-_LARGEST_LOG), math.exp(_LARGEST_LOG))
            self._measured[name] = Measurement(*map(float, self._summary(contender)(scores)), runs)
            self.tried += purpose == "search"
        return self._measured[name]

    def _summary(self, contender: Contender) -> statistics.Summary:
        if self.statement.log_delta is None:
            return statistics.log_mean
        return statistics.log_quantile(0.5 if contender.planted else Setting._field_defaults["delta"])

    def batch_sizes(self, setting: Setting) -> list[int]:
        """The sizes of the samples that a run draws in its first steps, as seen without noise."""
        if setting not in self._samples:
            statement = self.statement
            law = statement.noise.law(_WALL, setting, statement.order, batches=True)
            instance = statement.problems.instance(_WALL, statement.constants(setting), law, batches=True)
            case = Case(instance.problem, instance.start[None], instance.parameters, _PROBED_STEPS)
            samples = {
                call.sample.number: call.sample.size for step in self.candidate.record(case) for call in step.calls
            }
            self._samples[setting] = list(samples.values())
        return self._samples[setting]

    def contender(self, knobs: Knobs, setting: Setting, *, planted: bool = False) -> Contender | None:
        statement, sizes = self.statement, self.batch_sizes(setting)
        noise, batches = statement.noise, max(sizes, default=1) > 1
        if planted:
            samples, late = statement.steps(setting) * len(sizes) // _PROBED_STEPS, statement.error.at == "last iterate"
            law: Any = noise.planted(knobs, setting, statement.order, samples, sizes[0], late=late)
        else:
            knobs = knobs._replace(law=knobs.law % (noise.largest(statement.order, batches=batches)["law"] + 1))
            law = noise.law(knobs, setting, statement.order, batches=batches)
        constants = statement.constants(setting)
        return law and Contender(
            statement.problems.instance(knobs, constants, law, batches=batches or planted), knobs, planted
        )

    def scales(self, settings: Sequence[Setting]) -> Iterator[list[Setting]]:
        """The settings at each size of the noise and of the problem at which the schedule has its final form."""
        sizes = product(SIGMAS, self.statement.problems.lengths)
        every = [[each._replace(sigma=sigma, length=length) for each in settings] for sigma, length in sizes]
        gaps = [self.statement.unsettled(scale[0]) for scale in every]
        return (scale for scale, gap in zip(every, gaps, strict=True) if gap <= min(gaps) + _SETTLED)

    def progress(self, contender: Contender, setting: Setting) -> float:
        """The contender's error, as a share of the error at the furthest start."""
        wall = self.contender(_WALL, setting)
        assert wall
        at_the_start = self.statement.error.of_points(wall.instance)(wall.instance.start[None])[0]
        return math.exp(self.measure(contender, setting, _SEARCH_RUNS).log) / at_the_start

    def hardest_known(
        self, setting: Setting, among: Sequence[Contender] = (), *, planted: bool = False
    ) -> list[Contender]:
        """The known hard families, or else the given instances carried to this setting, with the worst first."""
        known = [(knobs, False) for knobs in _HARD] + [(knobs, True) for knobs in self._events()] * planted
        chosen = [(each.knobs, each.planted) for each in among if each.knobs] or known
        found = filter(None, (self.contender(knobs, setting, planted=planted) for knobs, planted in chosen))
        return self._ranked(list(found), setting, _SEARCH_RUNS)

    def growth(self, hard: Sequence[Contender], first: Setting, later: Setting, *, only_planted: bool = False) -> float:
        """The rise of the log error from the first of `hard` to the worst of them in a later setting."""
        carried = self.hardest_known(later, [each for each in hard if each.planted or not only_planted])
        return self.measure(carried[0], later, _SEARCH_RUNS).log - self.measure(hard[0], first, _SEARCH_RUNS).log

    def _events(self) -> list[Knobs]:
        return [knobs for knobs in _HARD_EVENTS if self.most_spikes is not None and knobs.frequency <= self.most_spikes]

    def worst(self, settings: Sequence[Setting]) -> list[Contender]:
        """The worst instance that the search finds in each setting. Each search starts from the best of the last."""
        finalists: list[list[Contender]] = []
        for setting in settings:
            finalists.append(self._climbed(setting, finalists[-1] if finalists else [], self._tries(setting)))
        later = [each[0] for each in finalists[1:]]
        return [self.worst_at_first(settings[0], later, finalists[0]), *later]

    def worst_at_first(
        self, setting: Setting, later: Sequence[Contender], found: Sequence[Contender] = ()
    ) -> Contender:
        """The worst instance in the first setting. The search also starts from those of the later settings."""
        tries = self._tries(setting)
        found = found or self._climbed(setting, [], tries)
        return self.runoff([*found, *(self._climbed(setting, later, tries // 2) if later else [])], setting)

    def runoff(self, contenders: Sequence[Contender], setting: Setting) -> Contender:
        return self._ranked(contenders, setting, _RUNOFF_RUNS, "runoff")[0]

    def _tries(self, setting: Setting) -> int:
        """Each setting gets nearly the same work."""
        cost = self.statement.steps(setting) / self.statement.theorem.steps(self.statement.horizons[0])
        return max(round(self.effort * _FIRST_TRIES * cost**-0.85), _FEWEST_TRIES)

    def _climbed(self, setting: Setting, starts: Sequence[Contender], tries: int) -> list[Contender]:
        statement, found = self.statement, []
        batches = max(self.batch_sizes(setting), default=1) > 1
        largest = statement.problems.largest | statement.noise.largest(statement.order, batches=batches)
        known = self.hardest_known(setting, starts, planted=True)
        kinds = list(dict.fromkeys(each.planted for each in known))
        for planted in kinds:
            own = largest | ({"law": 0, "frequency": self.most_spikes or 0} if planted else {})
            budget = self.tried + tries // len(kinds)

            def score(values: Sequence[int], planted: bool = planted, budget: int = budget) -> float | None:
                if self.tried >= budget:
                    return None
                if not (contender := self.contender(Knobs(*values), setting, planted=planted)):
                    return -math.inf
                found.append(contender)
                return self._score(contender, setting, _SEARCH_RUNS, "search")

            climb(
                score,
                [own.get(name, 0) for name in Knobs._fields],
                [each.knobs for each in known if each.knobs and each.planted == planted],
                at_random=0 if starts else round(_RANDOM_SHARE * tries / len(kinds)),
                seed=derive_key(self.key, setting, planted),
            )
        ranked = self._ranked([*known, *found], setting, _SEARCH_RUNS)
        best_of_each_kind = {each.planted: each for each in reversed(ranked)}.values()
        return self._ranked([*ranked[: min(_FINALISTS, 1 + tries // 6)], *best_of_each_kind], setting, _SEARCH_RUNS)

    def _score(self, contender: Contender, setting: Setting, runs: int, purpose: str) -> float:
        turned = np.count_nonzero(contender.knobs or ())
        return self.measure(contender, setting, runs, purpose).log - _COMPLEXITY * turned

    def _ranked(
        self, contenders: Sequence[Contender], setting: Setting, runs: int, purpose: str = "search"
    ) -> list[Contender]:
        """The distinct contenders, with the worst error first."""
        ordered = sorted(contenders, key=lambda each: -self._score(each, setting, runs, purpose))
        distinct: dict[str, Contender] = {}
        for each in ordered:
            distinct.setdefault(repr((each.instance.problem, each.instance.start)), each)
        return list(distinct.values())

"""Extreme quantiles of a black box's score, by multilevel splitting (subset simulation: Au and Beck, 2001).

Each run in the worst fifth starts a Markov chain on its own noise. A move perturbs the noise, reruns the candidate from
its start, and is accepted if the score stays above the round's threshold. The chains' worst fifth start the next round,
so each round reaches a five times smaller probability. Only the oracle's answers change, and nothing is assumed about
the cause of a bad run: one large spike and many small unlucky draws are found alike.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailproof.core.candidates import Candidate
from tailproof.numerics.tails import Stratum, TailSample, smallest_plain_delta
from tailproof.simulation.chosen_noise import ChosenNoise
from tailproof.simulation.ensemble import Trial, simulate
from tailproof_reference.interfaces import Floats

_CHAIN_LENGTH = 5  # also the factor by which a round lowers delta; 10 gave intervals twice as wide for equal work
# A random word moves by up to _MOVE_SIZE in log U, and the share of words that move is tuned to this acceptance rate.
# Small moves of all the words would seldom undo an unlucky draw, and the unluckiest runs would crowd out the others.
_MOVE_SIZE, _ACCEPTANCE_RATE = 3.5, 0.55
# A move redraws every spike above a cutoff. Each move has its own cutoff, exceeded by a share of the runs in this
# range: with a single cutoff, either the runs with one large spike or those with several smaller ones would stall.
_SHARE_ABOVE_CUTOFF = (0.3, 0.9)
_UNCUT_EVERY = 4  # one move in this many has no cutoff, so that spikes can also appear and vanish
_FEWEST_ANCESTORS = 8  # the least effective number in a round, since the intervals compare ancestors
_MOST_WORDS = 2**23  # random words stored for all chains together, which keeps memory under about 600 MB
_MOST_ROWS, _MOST_ROWS_TIMED = 2**15, 384  # stored words per run; a long hitting time depends on the early draws
_FIRST_STEP_LIMIT = 32  # for a timed trial, until its first round shows how long the runs take


class Unfinished(NamedTuple):
    """The share of runs that ended in inf or nan or, in a timed trial, had not reached the goal after `steps`."""

    share: float
    steps: int


class Split(NamedTuple):
    sample: TailSample
    unfinished: Unfinished | None = None
    obstacle: str = ""
    """The reason why the sample does not reach the requested delta. It completes the words "because ..."."""


class _SplittingRound(NamedTuple):
    scores: Floats
    ancestors: NDArray[np.int64]
    worst: ChosenNoise
    worst_scores: Floats


def rounds(delta: float) -> int:
    """Return the approximate number of rounds of splitting that reach delta."""
    return max(1, math.ceil(-math.log(2 * delta, _CHAIN_LENGTH)))


def split(candidate: Candidate, trial: Trial, key: int, runs: int, delta: float) -> Split:
    """Sample a trial's scores down to their (1 - delta)-quantile, with `runs` runs in each round."""
    return _Splitter(candidate, trial, key, runs).down_to(delta)


class _Splitter:
    def __init__(self, candidate: Candidate, trial: Trial, key: int, runs: int) -> None:
        self._candidate, self._trial, self._key, self._runs = candidate, trial, key, runs
        self._rng, self._move_share, self._unused_run = np.random.default_rng(key), 1.0, runs
        self._steps = min(trial.iterates - 1, _FIRST_STEP_LIMIT) if trial.timed else trial.iterates - 1
        """The step at which runs are stopped. A round of a timed trial needs no exact time for slower runs."""

    def down_to(self, delta: float) -> Split:
        latest, timed = self._plain_round(), self._trial.timed
        strata: list[Stratum] = []
        mass = 1.0  # the probability of the event that the latest round is conditioned on
        while True:
            scores, count = latest.scores, len(latest.worst_scores)
            threshold = min(float(np.partition(scores, -count - 1)[-count - 1]), self._steps if timed else math.inf)
            share, stopped = float(np.mean(scores > threshold)), float(np.mean(scores == math.inf))
            so_far = [*strata, Stratum(scores, latest.ancestors)]
            shallower = TailSample(so_far, max(delta, mass * max(smallest_plain_delta(len(scores)), stopped)))
            if (timed or not stopped) and delta >= mass * max(1.2 * stopped, 0.5 / _CHAIN_LENGTH):
                return Split(TailSample(so_far, delta))
            if stopped and (self._steps == self._trial.iterates - 1 or mass * stopped > 0.5):
                return Split(shallower, Unfinished(mass * stopped, self._steps))
            if not share:
                return Split(shallower, obstacle=f"no run's score could be raised above {threshold:.3g}")
            if timed:
                self._set_step_limit(scores, threshold, share, mass * share / delta)
            starts = np.resize(self._rng.permutation(np.flatnonzero(latest.worst_scores > threshold)), count)
            following = self._chains(latest.worst.take(starts), threshold)
            if following is None:
                return Split(shallower, obstacle="the same noise gave different scores when it was run again")
            ancestor_shares = np.unique_counts(following.ancestors).counts / len(following.scores)
            if np.sum(ancestor_shares**2) > 1 / _FEWEST_ANCESTORS:
                return Split(shallower, obstacle="too few of the worst runs are independent; more runs would help")
            strata.append(Stratum(scores, latest.ancestors, threshold))
            latest, mass = following, mass * share

    def _plain_round(self) -> _SplittingRound:
        scores = self._scores(self._trial.instance.problem, self._runs, self._steps)
        worst = self._worst(scores, self._runs // _CHAIN_LENGTH)
        return _SplittingRound(scores, np.arange(self._runs), ChosenNoise.of_runs(worst), scores[worst])

    def _set_step_limit(self, scores: Floats, threshold: float, share: float, further: float) -> None:
        """Set the step limit high enough for the next round, if the hitting times keep growing at the latest rate."""
        earlier = np.quantile(np.minimum(scores, threshold), 1 - min(3 * share, 1))
        growth = (threshold / earlier) ** math.log(1.5 * min(further, _CHAIN_LENGTH), 3)
        self._steps = min(math.ceil(threshold * min(max(growth, 1.5), 10)) + 8, self._trial.iterates - 1)

    def _chains(self, seeds: ChosenNoise, threshold: float) -> _SplittingRound | None:
        """Run the chains. Return None if the seeds no longer exceed the threshold, as for a randomized candidate."""
        noise = self._movable(seeds, threshold)
        states, worst, cuts = (
            list[Floats](),
            noise,
            noise.spike_sizes(self._rng.uniform(*_SHARE_ABOVE_CUTOFF, len(noise))),
        )
        for turn in range(_CHAIN_LENGTH - 1):
            uncut = (np.arange(len(noise)) + turn) % _UNCUT_EVERY == 0
            key, own_cuts = int(self._rng.integers(2**62)), np.where(uncut, np.inf, self._rng.permutation(cuts))
            moved = noise.moved(key, _MOVE_SIZE, self._move_share, own_cuts)
            if self._trial.timed:  # noise after the threshold's step cannot affect acceptance, so it is drawn anew
                moved = replace(moved, runs=self._unused_run + np.arange(len(noise)))
                self._unused_run += len(noise)
            if states:
                tried = self._scores_on(moved)
            else:  # the seeds are run again beside their first move, since a step costs more than its runs
                scores, tried = np.split(self._scores_on(noise.joined(moved)), 2)
                if np.mean(scores > threshold) < 0.99:  # reordered runs may round differently, which flips a few
                    return None
                states, worst_scores = [scores], scores
            kept = tried > threshold
            noise, scores = noise.replaced(kept, moved), np.where(kept, tried, scores)
            self._move_share = min(self._move_share * math.exp(2 * (kept[uncut].mean() - _ACCEPTANCE_RATE)), 1.0)
            states.append(scores)
            indices = self._worst(both := np.append(worst_scores, scores), len(noise))
            worst, worst_scores = worst.joined(noise).take(indices), both[indices]
        return _SplittingRound(np.concatenate(states), np.tile(noise.ancestors, _CHAIN_LENGTH), worst, worst_scores)

    def _movable(self, seeds: ChosenNoise, threshold: float) -> ChosenNoise:
        """Return as many seeds as fit in memory, with the words that put them above the threshold made movable."""
        timed, probe = self._trial.timed, seeds.take(np.arange(1))
        steps = min(math.ceil(threshold), _MOST_ROWS_TIMED) if timed else self._steps
        self._scores(probe.applied_to(self._trial.instance.problem), 1, steps)
        rows = min(
            len(seeds.words) + sum(size for *_, size in probe.requested), _MOST_ROWS_TIMED if timed else _MOST_ROWS
        )
        return seeds.take(np.arange(min(len(seeds), _MOST_WORDS // max(rows, 1)))).with_stored(probe.requested, rows)

    def _worst(self, scores: Floats, count: int) -> NDArray[np.intp]:
        """Return the indices of the `count` highest scores, breaking ties at random."""
        order = self._rng.permutation(len(scores))
        return order[np.argpartition(scores[order], -count)[-count:]]

    def _scores_on(self, noise: ChosenNoise) -> Floats:
        return self._scores(noise.applied_to(self._trial.instance.problem), len(noise), self._steps)

    def _scores(self, problem: Any, runs: int, steps: int) -> Floats:
        trial = replace(self._trial, instance=replace(self._trial.instance, problem=problem), iterates=steps + 1)
        scores = simulate(self._candidate, trial, self._key, runs).scores
        return np.where(np.isfinite(scores), scores, math.inf)

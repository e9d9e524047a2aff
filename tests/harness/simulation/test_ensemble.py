import tracemalloc

import numpy as np
import pytest

from tailproof.simulation import ensemble
from tailproof.simulation.ensemble import simulate
from tailproof.targets.finding import resolve
from tailproof_reference.noise import Pareto
from tailproof_reference.problems import Huber
from tailproof_suites.papers.weakly_convex.theorems import THEOREM_5_1
from tailproof_suites.papers.weakly_convex.trials import instance, trial


def scores(target, horizon=50, runs=30):
    [candidate] = resolve(target)
    noisy = instance(Huber(dimension=3), Pareto(1.5), sigma=1, p=1.2, horizon=horizon)
    return simulate(candidate.following(THEOREM_5_1.theorem), trial(noisy), key=4, runs=runs).scores


@pytest.mark.parametrize("target", ["examples/clip_sgd.py:plain", "examples/clip_sgd.py:batched"])
def test_every_candidate_meets_the_same_noise(target):
    np.testing.assert_allclose(scores(target), scores("reference.clip-sgd"), rtol=1e-10)


def test_the_scores_do_not_depend_on_the_block_size(monkeypatch):
    whole = scores("reference.clip-sgd")
    monkeypatch.setattr(ensemble, "_BLOCK_ENTRIES", 3 * 7)
    np.testing.assert_array_equal(scores("reference.clip-sgd"), whole)


def test_memory_does_not_grow_with_the_steps():
    def peak(horizon):
        tracemalloc.start()
        scores("reference.clip-sgd", horizon, runs=500)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(5)
    assert peak(3000) < 1.2 * peak(100)


@pytest.mark.parametrize("length", [4, 35, 36, 67, 100])
@pytest.mark.parametrize("runs", [1, 5, 30_000])
def test_a_time_average_takes_each_chosen_iterate_once_though_they_share_an_array(length, runs):
    def iterates():
        x = np.zeros((runs, 2))
        for t in range(length):
            x[:, 0], x[:, 1] = t**2, np.arange(runs)
            yield x

    average = ensemble.time_average(lambda x: x.sum(axis=1), after=3)(iterates())
    np.testing.assert_allclose(average, np.mean(np.arange(3, length) ** 2) + np.arange(runs))

from dataclasses import dataclass

import numpy as np
import pytest

from tailproof.declaring.rates.laws import InverseGaussian, Rare
from tailproof.simulation.ahead import drawing_ahead
from tailproof_reference.kernels import variates
from tailproof_reference.noise import Along, Gaussian, Independent, Pareto, Radial, Stable, StudentT
from tailproof_reference.problems import Huber, Noisy, SineFamily
from tailproof_reference.randomness import Source

PROBLEMS = [
    Noisy(Huber(dimension=3), Independent(Rare(StudentT(3.0), 0.5))),
    Noisy(Huber(dimension=3), Radial(Pareto(1.5))),
    Noisy(Huber(dimension=2), Along(InverseGaussian(1.0))),
    SineFamily.planar(Stable(1.5, 1.0)),
    SineFamily.planar(Pareto(1.5, skewed=True)),
]
# Each request is a draw's number and its batch size.
REQUESTS = {
    "every draw": [(draw, 1) for draw in range(100)],
    "two channels": [(draw, 2) for draw in range(200) if draw % 6 in (0, 5)],
    "epochs": [(2 * step, 1 if step % 7 else 100) for step in range(100)],
    "twice, and backwards": [(draw // 2, 1) for draw in (*range(50), *range(50, 0, -1))],
}


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("requests", REQUESTS.values(), ids=REQUESTS)
@pytest.mark.parametrize("runs", [range(3, 4), range(5, 16)])
def test_drawing_ahead_changes_no_bit(problem, requests, runs):
    ahead = drawing_ahead(problem, 1000)
    for draw, size in requests:
        noise = ahead.draw(source := Source(7, runs, draw), size)
        assert np.array_equal(noise, problem.draw(source, size))
        noise[...] = 0  # a candidate may overwrite its answers


@pytest.mark.parametrize("requests", ["every draw", "two channels", "epochs"])
def test_a_law_is_called_for_few_of_the_draws(requests, monkeypatch):
    calls, stable = [], variates.stable
    monkeypatch.setattr(variates, "stable", lambda *given: calls.append(given) or stable(*given))
    ahead = drawing_ahead(SineFamily.planar(Stable(1.5)), 1000)
    for draw, size in REQUESTS[requests]:
        ahead.draw(Source(7, range(8), draw), size)
    assert 0 < len(calls) < len(REQUESTS[requests]) / 3


@dataclass(frozen=True)
class OwnGenerator(Gaussian):
    def mean(self, source, rows, n):
        return np.array([np.random.default_rng([run, source.draw]).normal(size=rows) for run in source.runs]).T


def test_a_users_law_is_asked_for_one_draw_at_a_time():
    problem = Noisy(Huber(), Independent(OwnGenerator()))
    ahead = drawing_ahead(problem, 1000)
    for source in (Source(7, range(3, 5), draw) for draw in range(20)):
        assert np.array_equal(ahead.draw(source, 1), problem.draw(source, 1))

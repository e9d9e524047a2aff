import numpy as np
import pytest
from numba import njit

from tailproof_reference.kernels import chains, elementary, power, variates
from tailproof_reference.noise import (
    Along,
    Gaussian,
    Independent,
    Pareto,
    Radial,
    Spike,
    Stable,
    StudentT,
    SubWeibull,
    TwoPoint,
)
from tailproof_reference.oracle import SamplingOracle
from tailproof_reference.problems import Linear, Noisy
from tailproof_reference.randomness import Source

LAWS = [
    Gaussian(),
    Pareto(1.5),
    Pareto(1.5, True),
    Stable(1.5, 1),
    StudentT(2),
    SubWeibull(2),
    Spike(0.3, 2),
    TwoPoint(0.3),
]


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # Random123's known answers for philox4x32-10
        ([0] * 4, 0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([0xFFFFFFFF] * 4, 2**64 - 1, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            0x299F31D0_A4093822,
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_the_published_answers(counter, key, expected):
    low, high = njit(variates.philox)(*map(np.uint64, counter), np.uint64(key))
    assert [low & 0xFFFFFFFF, low >> 32, high & 0xFFFFFFFF, high >> 32] == expected


@pytest.mark.parametrize("runs", [1, 31, 32, 77])
def test_words_are_those_of_plain_philox_however_many_runs_share_a_lane(runs):
    key, first, draws = 2**63 - 5, 2**32 - 20, range(2**33 - 3, 2**33 + 6, 3)
    plain = np.hstack([chains.words_of(key, first + np.arange(runs), draw, 5) for draw in draws])
    np.testing.assert_array_equal(variates.words(key, first, runs, draws.start, draws.step, len(draws), 5), plain)


@pytest.mark.parametrize(
    ("ours", "numpys", "points"),
    [
        (elementary.log, np.log, np.geomspace(2.0**-64, 1e300, 20_001)),
        (elementary.exp, np.exp, np.linspace(-700, 700, 20_001)),
        (elementary.sinpi, lambda x: np.sin(np.pi * x), np.linspace(-0.5, 0.5, 20_001)),
    ],
)
def test_elementary_functions_match_numpy_to_a_few_ulps(ours, numpys, points):
    apply = njit(lambda x: np.array([ours(v) for v in x]))
    np.testing.assert_allclose(apply(points), numpys(points), rtol=4 * np.finfo(float).eps)


@pytest.mark.parametrize("exponent", [-0.999, -2 / 3, -0.5, -1e-3, 0.5, 1.0, 1 / 0.6, 3.0, power.LARGEST_EXPONENT])
def test_a_tabulated_power_matches_numpy(exponent):
    points = np.append(np.geomspace(2.0**-64, 2.0**64, 50_001), [1, 2, np.nextafter(2, 0)])
    ours = points.copy()
    njit(power.raise_to)(power.tabulate(float(exponent)), ours, np.empty_like(ours))
    np.testing.assert_allclose(ours, points**exponent, rtol=4 * 2 ** max(exponent, 1) * np.finfo(float).eps)


def _stable(first, second):
    angle = np.where(first % 2, -1, 1) * (1 - first / 2.0**64) * np.pi / 2
    tilt = 0.5 * np.tan(0.75 * np.pi)
    turned, radius = 1.5 * angle + np.arctan(tilt), -np.log(second / 2.0**64)
    size = (1 + tilt**2) ** (1 / 3) / np.cos(angle) ** (2 / 3) * (np.cos(angle - turned) / radius) ** (-1 / 3)
    return size * np.sin(turned)


@pytest.mark.parametrize(
    ("law", "formula"),
    [
        (Pareto(1.5), lambda w, _: np.where(w % 2, -1, 1) * (w / 2.0**64) ** (-2 / 3)),
        (Pareto(1.5, skewed=True), lambda w, _: (w / 2.0**64) ** (-2 / 3) - 3),
        (SubWeibull(2), lambda w, _: np.where(w % 2, -1, 1) * (np.log(w / 2.0**64) / 2) ** 2),
        (Spike(0.3), lambda w, _: np.where(w % 2, -1, 1) * (w / 2.0**64 <= 0.3)),
        (Gaussian(), lambda w, v: np.sqrt(-2 * np.log(w / 2.0**64)) * np.sin(2 * np.pi * (v / 2.0**64))),
        (StudentT(3), lambda w, v: np.sqrt(3 * ((w / 2.0**64) ** (-2 / 3) - 1)) * np.sin(2 * np.pi * (v / 2.0**64))),
        (Stable(1.5, 0.5), _stable),
    ],
    ids=lambda value: repr(value) if hasattr(value, "scale") else "",
)
def test_each_sampler_matches_its_formula_in_plain_numpy(law, formula):
    source = Source(3, range(5001))
    np.testing.assert_allclose(law.sample(source, 1)[0], formula(*source.words(2)), rtol=1e-10, atol=1e-12)


def test_extreme_bit_patterns_give_finite_variates():
    patterns = np.array([0, 1, 2**63, 2**64 - 2, 2**64 - 1], dtype=np.uint64)
    bits = np.array([np.repeat(patterns, 5), np.tile(patterns, 5)])
    pareto = np.full(bits.shape, np.nan)
    variates.pareto(bits, power.tabulate(-0.99), 1.0, 0.0, True, pareto)
    for values in (
        pareto,
        variates.weibull(bits, power.tabulate(3.0), 1.0),
        variates.gaussian(bits, 1.0),
        variates.student(bits, 1.01, 1.0),
        variates.stable(bits, 1.2, power.tabulate(1 / 1.2 - 1), 1.0, 1.0),
        variates.stable(bits, 2.0, power.tabulate(-0.5), 0.0, 1.0),
    ):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("shape", [Along, Radial, Independent])
@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_a_draw_does_not_depend_on_the_blocking(law, shape):
    problem = Noisy(Linear(dimension=3), shape(law))

    def draws(runs):
        oracle, x = SamplingOracle(problem, 5, runs), np.zeros((len(runs), 3))
        return np.hstack([oracle.gradient(x, oracle.draw(n)) for n in (1, 1, 7, 150)])

    blocks = [draws(runs) for runs in (range(1), range(1, 8), range(8, 45))]
    np.testing.assert_array_equal(np.vstack(blocks), draws(range(45)))


def test_keys_runs_draws_and_coordinates_get_different_noise():
    problem = Noisy(Linear(dimension=3), Independent(Gaussian()))
    oracles = [SamplingOracle(problem, key, range(50)) for key in (1, 2)]
    values = np.array([oracle.gradient(np.zeros((50, 3))) for oracle in oracles for _ in range(4)])
    assert len(np.unique(values)) == values.size


def test_a_draw_does_not_depend_on_earlier_evaluations_or_sizes():
    problem, x = Noisy(Linear(), Along(Pareto(1.5))), np.zeros((4, 1))
    busy, idle = (SamplingOracle(problem, 1, range(4)) for _ in range(2))
    sample = busy.draw(9)
    busy.gradient(x, sample)[:] = np.nan
    assert np.isfinite(busy.gradient(x, sample)).all()
    idle.draw(1)
    np.testing.assert_array_equal(busy.gradient(x), idle.gradient(x))
    assert (busy.draws, busy.evaluations) == ({"gradient": 10}, {"gradient": 19})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda oracle: oracle.draw(0), "n >= 1"),
        (lambda oracle: oracle.draw(2.0), "integer"),
        (lambda oracle: oracle.gradient(np.zeros((2, 5))), "3 coordinates for each of 2 runs"),
        (lambda oracle: oracle.gradient(np.zeros((2, 3)), 4), "sample from draw"),
        (lambda oracle: oracle.inner(np.zeros((2, 3)), oracle.draw(1)), "no inner"),
    ],
)
def test_a_wrong_oracle_call_says_why(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(SamplingOracle(Noisy(Linear(dimension=3)), 0, range(2)))

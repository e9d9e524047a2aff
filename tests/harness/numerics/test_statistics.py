import math

import numpy as np
import pytest
import scipy

from tailproof.numerics import statistics
from tailproof.numerics.statistics import Estimate
from tailproof.records.results import Verdict

GRID = np.array([256.0, 1024, 4096, 16384])


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((-1, 1), Verdict.PASS),
        ((0.5, 1.5), Verdict.INCONCLUSIVE),
        ((-2, 2), Verdict.INCONCLUSIVE),
        ((1.1, 2), Verdict.FAIL),
        ((-3, -2), Verdict.FAIL),
    ],
)
def test_the_rule(interval, verdict):
    assert Estimate(np.mean(interval), *interval).verdict(-1, 1) is verdict


def test_runs_to_decide_grow_with_the_square_of_the_overhang():
    assert Estimate(0.5, -0.5, 1.5).runs_to_decide(-math.inf, 1, 100) == 400
    assert Estimate(1.5, 0, 3).runs_to_decide(-1, 1, 100) == 900


def test_an_interval_that_barely_crosses_the_margin_asks_for_twice_the_runs():
    assert Estimate(0, -1.001, 1.001).runs_to_decide(-math.inf, 1, 284) == 568


@pytest.mark.parametrize("summary", [statistics.log_mean, statistics.mean_log, statistics.log_quantile(0.1)])
def test_a_slopes_interval_covers_as_often_as_it_says(summary):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(500):
        logs, variances = np.array([summary(rng.gamma(2, size=400) * horizon**-0.4) for horizon in GRID]).T
        estimate = statistics.slope(GRID, logs, variances, 400, 0.9)
        covered += estimate.low <= -0.4 <= estimate.high
    assert 425 <= covered <= 475  # 3.7 standard deviations


def test_a_quantiles_interval_is_the_binomial_one():
    # For the median of 10, the 2nd and 9th values cover 97.9%, and the 3rd and 8th only 89.1%.
    assert statistics.quantile(np.arange(1.0, 11), 0.5, 0.95) == (5, 2, 9)
    assert statistics.quantile(np.arange(1.0, 11), 0.01, 0.95).high == math.inf


def test_a_bounded_means_interval_allows_for_values_never_seen():
    assert statistics.bounded_mean(np.zeros(10), 2, 0.99) == pytest.approx((0, 0, 2 * (1 - 0.005**0.1)))


@pytest.mark.parametrize("count", [1, 7, 64, 1000])
@pytest.mark.parametrize("delta", [0.5, 0.25, 0.025])
def test_a_quantiles_interval_is_that_of_scipy(count, delta):
    scores = np.arange(1.0, count + 1)
    low, high = scipy.stats.quantile_test(scores, p=1 - delta).confidence_interval(0.99)
    assert statistics.quantile(scores, delta, 0.99)[1:] == (np.nan_to_num(low), np.nan_to_num(high, nan=np.inf))


def test_a_line_is_that_of_statsmodels():
    from statsmodels.regression.linear_model import WLS

    abscissa, values, precisions = np.random.default_rng(0).uniform(1, 9, (3, 6))
    fit = WLS(values, np.column_stack([np.ones(6), abscissa]), weights=precisions).fit(cov_type="fixed scale")
    slope, coefficients = statistics.line(abscissa, values, precisions)
    assert (slope, coefficients @ values) == pytest.approx([fit.params[1]] * 2)
    assert coefficients**2 @ (1 / precisions) == pytest.approx(fit.bse[1] ** 2)

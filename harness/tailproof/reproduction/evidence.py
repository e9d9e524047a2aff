"""Judge a paper's statement about an experiment.

It holds if, in every case, the confidence interval of some quantity lies on the claimed side of a limit.
"""

from collections.abc import Callable, Mapping

import numpy as np

from tailproof.numerics.statistics import Estimate, around
from tailproof.records.reproduction import Standing, Statement
from tailproof_reference.interfaces import Floats

CONFIDENCE = 0.95
"""It applies to each interval alone, since these are findings about one experiment and make no code fail."""
_RESAMPLES = 400


def bootstrap(statistic: Callable[..., float], *samples: Floats) -> Estimate:
    """A statistic with its bootstrap interval. Each sample has a row for each run, and all get the same resampling."""
    rng, runs = np.random.default_rng(0), len(samples[0])
    picks = (rng.integers(runs, size=runs) for _ in range(_RESAMPLES))
    replicates = [statistic(*(sample[pick] for sample in samples)) for pick in picks]
    low, high = np.quantile(replicates, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], method="inverted_cdf")
    return Estimate(float(statistic(*samples)), float(low), float(high))


def geometric_mean(values: Floats) -> Estimate:
    """The geometric mean with Student's interval, which suits a small number of runs."""
    logs = np.log(values)
    ends = around(logs.mean(), float(logs.var(ddof=1)) / len(logs), len(logs), CONFIDENCE)
    return Estimate(*np.exp(np.minimum(ends, 700)).tolist())


def above(
    words: str, quantity: str, limit: float, cases: Mapping[str, Estimate], *, control: bool = False
) -> Statement:
    """The statement that the quantity exceeds the limit in every case."""
    sides = [_side(each.low > limit, each.high <= limit) for each in cases.values()]
    return _statement(words, f"{quantity}, claimed above {limit:g}:", cases, sides, control)


def at_most(
    words: str, quantity: str, limit: float, cases: Mapping[str, Estimate], *, control: bool = False
) -> Statement:
    """The statement that the quantity is at most the limit in every case."""
    sides = [_side(each.high <= limit, each.low > limit) for each in cases.values()]
    return _statement(words, f"{quantity}, claimed at most {limit:g}:", cases, sides, control)


def _side(supported: bool, refuted: bool) -> Standing:
    return Standing.HOLDS if supported else Standing.DOES_NOT_HOLD if refuted else Standing.UNDECIDED


def _statement(
    words: str, heading: str, cases: Mapping[str, Estimate], sides: list[Standing], control: bool
) -> Statement:
    lines = [
        f"{name}: {each.value:.3g} [{each.low:.3g}, {each.high:.3g}], {side}"
        for (name, each), side in zip(cases.items(), sides, strict=True)
    ]
    standing = _side({*sides} == {Standing.HOLDS}, Standing.DOES_NOT_HOLD in sides)
    if standing is Standing.UNDECIDED and Standing.HOLDS in sides:
        standing = Standing.IN_PART
    return Statement(words, standing, [heading, *(lines or ["these settings give no case"])], control)

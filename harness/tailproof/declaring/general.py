"""The claims and the conventions that every algorithm has."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tailproof.cases.case import Case, Shock
from tailproof.checks.precision import StepsInAnyPrecision
from tailproof.checks.property import Property, Violation
from tailproof.checks.step import Audit, StepCheck
from tailproof.core.algorithms import Algorithm, Convention, Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Claim
from tailproof.declaring import faults
from tailproof.numerics.rounding import HALF_PRECISIONS
from tailproof_reference.interfaces import Implementation, Oracle, Points
from tailproof_reference.validation import require


def general_claims(algorithm: Algorithm, oracle_misuse: Deviation) -> Iterator[Claim]:
    def claim(label: str, check: Check, fault: Deviation, dtype: str | None = None) -> Claim:
        return Claim(label, algorithm.source, algorithm, check, fault, dtype=dtype)

    yield claim("generated", StepsInAnyPrecision(), faults.SCHEDULE_EARLY)
    yield claim("long", StepCheck(long=True), faults.SCHEDULE_STALLS)
    for dtype in "float32", *HALF_PRECISIONS:
        yield claim(dtype, StepsInAnyPrecision(), faults.DOUBLE_STEP, dtype)
    yield claim("generated", Audit(), oracle_misuse)
    repeatable = Property("the same inputs give the same iterates", _unrepeatable, quick_cases=Property.SOME)
    yield claim("repeatable", repeatable, faults.LEAKED_COUNTER)
    pooled = Deviation.filtered(
        "averages over the runs", algorithm.channels[-1], lambda g, *_: (g + g.mean(axis=0)) / 2
    )
    independent = Property("no run affects another", _coupled, Capability.BATCHED, quick_cases=Property.FEW)
    yield claim("independent-runs", independent, pooled)


def _unrepeatable(candidate: Candidate, case: Case) -> Iterator[Violation]:
    first, second = candidate.path(case), candidate.path(case)
    return Property.differences(first, second, case.start, "the same case, run a second time")


def _coupled(candidate: Candidate, case: Case) -> Iterator[Violation]:
    """The other runs get extreme answers, since mild ones would miss a shared norm or maximum."""
    calm = replace(case, start=np.vstack([case.start[:1]] * 3), shocks=())
    channels = candidate.algorithm.channels
    shocks = tuple(Shock(1, run, channel, factor) for channel in channels for run, factor in ((1, -1e12), (2, 0.0)))
    expected, got = (candidate.path(each)[:, :1] for each in (calm, replace(calm, shocks=shocks)))
    setting = "run 0, when the first answers to runs 1 and 2 are scaled"
    return Property.differences(expected, got, case.start[:1], setting)


def _precision(dtype: Any) -> Deviation:
    require(dtype in ("float32", "float64"), "dtype", dtype, "'float32' or 'float64'")

    def update(reference: Implementation) -> Implementation:
        def rounding(oracle: Oracle, x: Points, **given: Any) -> Iterator[Points]:
            for iterate in reference(oracle, x, **given):
                if isinstance(iterate, np.ndarray):  # in a replay, the tolerance stands for this rounding
                    iterate[...] = iterate.astype(dtype)
                yield iterate

        return rounding

    return Deviation(f"is accurate only to {dtype}", update, dtype=dtype)


GENERAL_CONVENTIONS = (
    Convention("dtype", _precision, ("float32",)),
    Convention.choice("offset", "none", faulty={"late": faults.SCHEDULE_LATE, "early": faults.SCHEDULE_EARLY}),
)

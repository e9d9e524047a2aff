"""In the quick profile a check may pass on a smaller measurement. Any other verdict is that of the full one."""

from dataclasses import replace

import numpy as np
import pytest

from tailproof.cases.case import Curve, Instance
from tailproof.checks.rate import Rate
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Context
from tailproof.profiles import PROFILES
from tailproof.records.results import Verdict
from tailproof.simulation.ensemble import Trial
from tailproof.targets import catalog
from tailproof_reference.noise import Along, Gaussian
from tailproof_reference.problems import Linear, Noisy

SGD = Candidate.reference(catalog.algorithm("sgd"))
SHORT, FULL = (2, 4, 16), (32, 128, 512)


def rate(grid, slope, spread=0.1):
    """Its scores are log-normal, and their size falls like T^slope. The claim is a slope of -1/2."""

    def trial(horizon):
        instance = Instance(Noisy(Linear(), Along(Gaussian())), np.zeros(1), {"step": Curve(spread)})
        return Trial(instance, 2, lambda iterates: horizon**slope * np.exp([*iterates][-1][:, 0]))

    return Rate(trial, grid, -0.5, 400)


def found(check, profile="quick", key=0):
    return check.run(SGD, Context(PROFILES[profile], key))


def test_only_the_quick_profile_ends_at_a_first_look_that_passes():
    check = replace(rate(FULL, -0.5), first_look=rate(SHORT, -0.5))
    quick, standard = found(check), found(check, "standard")
    assert (quick.verdict, quick.data["grid"], quick.data["first_look"]) == (Verdict.PASS, SHORT, True)
    assert (standard.verdict, standard.data["grid"], standard.data.get("first_look")) == (Verdict.PASS, FULL, None)


@pytest.mark.parametrize("slope", [-0.5, -0.6, 0])
@pytest.mark.parametrize("first_look", [rate(SHORT, 0), rate(SHORT, -0.5, spread=2), rate(SHORT, np.nan)])
def test_a_first_look_that_does_not_pass_changes_nothing(first_look, slope):
    assert found(replace(rate(FULL, slope), first_look=first_look)) == found(rate(FULL, slope))


def test_two_looks_pass_a_slope_on_the_margin_no_more_often_than_the_confidence_allows():
    check = replace(rate(FULL, -0.4), first_look=rate(SHORT, -0.4), confidence=0.8)
    passes = sum(found(check, key=key).verdict is Verdict.PASS for key in range(400))
    assert 50 <= passes <= 102  # 19% of 400 is 76, with a standard deviation of 7.8

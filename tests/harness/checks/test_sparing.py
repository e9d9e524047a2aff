"""In the quick profile, very slow code gets a third of the generated cases."""

from dataclasses import replace

import pytest

from tailproof.cases.search import tried
from tailproof.checks.generated import unfitted_cases
from tailproof.checks.sparing import affordable
from tailproof.core.candidates import Candidate
from tailproof.profiles import PROFILES
from tailproof.targets import catalog
from tailproof_reference.tensors import shapes_of

FAST = Candidate.reference(catalog.algorithm("sgdm"))
SLOW, QUICK = replace(FAST, slowness=50), PROFILES["quick"]


@pytest.fixture(scope="module")
def drawn():
    return tried(unfitted_cases(FAST, ())[0], count=60, seed=0)


def test_only_slow_code_in_the_quick_profile_gets_fewer_cases(drawn):
    assert affordable(drawn, FAST, QUICK) == affordable(drawn, SLOW, PROFILES["standard"]) == drawn
    kept = affordable(drawn, SLOW, QUICK)
    assert len(kept) == 20
    assert kept == [case for case in drawn if case in kept]
    assert len({shape for case in kept for shape in shapes_of(case.problem, case.start.shape[1])}) <= 5


@pytest.mark.parametrize("place", [0, 31, 59])
def test_a_rare_pair_of_arguments_is_kept(drawn, place):
    def case(momentum, decay):
        return replace(drawn[0], parameters={**drawn[0].parameters, "momentum": momentum, "weight_decay": decay})

    cases = [case(*[(0.0, 0.0), (0.9, 0.0), (0.9, 0.1)][i % 3]) for i in range(60)]
    cases[place] = case(0.0, 0.1)
    assert cases[place] in affordable(cases, SLOW, QUICK)

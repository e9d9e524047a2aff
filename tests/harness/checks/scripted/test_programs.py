"""Every kind of failure of a library's optimizer has a program, which shows the fault and passes once it is mended."""

import json
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import pytest

from support import differences, result, targets
from tailproof import Verdict
from tailproof.core.capabilities import Capability
from tailproof.profiles import ORDERS
from tailproof.records.results import EXACT_KINDS
from tailproof.targets import catalog

# Each line of input is a program. A forked child runs it, and prints the name of the exception in which it ends.
ALONE = """
import json, os, sys
sys.modules.update(dict.fromkeys(["tailproof", "tailproof_suites", "tailproof_reference"]))
import torch, torch._dynamo
for line in sys.stdin:
    if not os.fork():
        try:
            exec(json.loads(line), {"__name__": "__main__"})
            print(flush=True)
        except BaseException as error:
            print(type(error).__name__, flush=True)
        os._exit(0)
    if os.wait()[1]:
        print("a crash", flush=True)
"""
OWN, LOOP, PRECISION, RANKS = (f"{name}_optimizers" for name in ("program", "loop", "precision", "rank"))


class Failure(NamedTuple):
    check: str
    faulty: str
    """A member of `module`, with `@algorithm` if it names one."""
    mended: str = "Sound"
    module: str = OWN
    ending: str = "AssertionError"
    options: tuple[tuple[str, object], ...] = ()
    """Fields of the target."""
    counterpart: str = ""
    """The first side of a diff. By default, the mended optimizer."""

    def __str__(self):
        return f"{self.check}-{self.faulty}"


AS_PYTORCHS_MUON = (("conventions", {"iteration": "bfloat16", "eps_place": "floor"}),)
TWO_RANKS = (("ranks", 2),)
FAILURES = [
    Failure("step/generated", "TooLong@adamw"),
    Failure("step/generated", "AveragesWrongly@schedule-free-adamw", "OwnScheduleFreeAdamW"),
    Failure("step/generated", "HalfMuonWithoutMomentum@muon", "HalfMuon", options=AS_PYTORCHS_MUON),
    Failure("step/long", "WrongLate@adamw"),
    Failure("step/iteration", "LongMuon@muon", "OwnMuon"),
    *(Failure(f"step/{dtype}", "ShortInLowPrecision") for dtype in ("float32", "bfloat16", "float16")),
    *(Failure(f"step/{dtype}", "TooLong@adamw") for dtype in ("float32", "bfloat16", "float16")),
    Failure("audit/generated", "AveragesWrongly@schedule-free-adamw", "OwnScheduleFreeAdamW"),
    Failure("edge/zero", "NoEps"),
    Failure("edge/zero", "NanAfterManyZeros"),
    Failure("edge/large", "OverflowsInFloat16"),
    Failure("edge/after-spike", "OverflowsInFloat16"),
    Failure("edge/after-spike", "FrozenSGD", "OwnSGD"),
    Failure("edge/after-spike", "Frozen@adamw"),
    Failure("edge/at-threshold", "DropsAtThreshold@clip-sgd", "OwnClipSGD"),
    Failure("edge/zero/float32", "NoEpsInLowPrecision@adamw"),
    *(
        Failure(f"edge/zero/{dtype}", "NoEpsInLowPrecision@adamw", options=(("dtype", dtype),))
        for dtype in ("bfloat16", "float16")
    ),
    Failure("property/repeatable", "CountsRuns@adamw"),
    Failure("property/symmetry", "Biased@adamw"),
    Failure("property/units", "Biased@adamw"),
    Failure("property/lemma-D.1", "Uphill@clip-sgd", "OwnClipSGD"),
    Failure("law/absent-gradients", "NoneAsZero"),
    Failure("law/accumulation", "ClipsEachMicroBatch", "Clipped", LOOP),
    Failure("law/buffers", "KeepsGradient@adamw"),
    Failure("law/clipping", "SquaresEveryNorm", "Clipped", LOOP),
    Failure("law/fast-paths", "SkipsWholeVectors", "Vectorized", PRECISION),
    Failure("law/groups", "FirstGroupsRate"),
    Failure("law/large-tensors", "WrongOnLargeTensors@adamw"),
    Failure("law/late-starters", "OneCount@adamw"),
    Failure("law/layout", "UpdatesACopy"),
    Failure("law/loss-scaling", "ClipsThenUnscales", "Clipped", LOOP),
    Failure("law/maximize", "MaximizesDecay"),
    Failure("law/reference", "FirstGroupsRate@adamw"),
    Failure("law/repeat", "SharesItsCount"),
    Failure("law/resume", "OneCount"),
    Failure("law/resume", "forgetful_recipe", "sound_recipe"),
    Failure("law/rounding", "Biased", "Stochastic", PRECISION, options=(("conventions", {"rounding": "stochastic"}),)),
    Failure("law/scheduler", "ConstructorsRate"),
    Failure("law/scheduler", "FirstRate@adamw"),
    Failure("law/shapes", "NeedsAnAxis", ending="IndexError"),
    Failure("law/shapes", "RaisesInEvalMode", "AveragesWithCare", ending="ZeroDivisionError"),
    Failure("law/surroundings", "RateInDefaultDtype@adamw"),
    Failure("law/schedule/resume", "CannotLoad", "Cosine", LOOP, "KeyError"),
    Failure("law/schedule/restart", "RecursiveCosine", "Cosine", LOOP),
    Failure("law/schedule/groups", "OneRateForAll", "Cosine", LOOP),
    Failure("law/schedule/rates", "ReportsInitialRates", "Cosine", LOOP),
    Failure("law/ranks/replicated", "OnlyFirstRankIsRight", "SharesOutTensors", RANKS, options=TWO_RANKS),
    Failure("law/ranks/sharded", "LocalNorm", "Normalized", RANKS, options=TWO_RANKS),
    Failure("diff/short", "TooLong"),
    Failure("diff/long", "WrongLate"),
    Failure(
        "diff/ranks/replicated",
        "OnlyFirstRankIsRight",
        "SharesOutTensors",
        RANKS,
        options=TWO_RANKS,
        counterpart="torch.optim:SGD",
    ),
    Failure("diff/ranks/sharded", "LocalNorm", "Normalized", RANKS, options=TWO_RANKS),
]


def kind_of(claim):
    """An algorithm's edge cases differ only in their numbers and their dtype, and its lemmas only in their formula."""
    if not claim.algorithm:
        return claim.name
    if claim.check.kind == "edge":
        return f"an algorithm's edge case in {claim.dtype or 'float64'}"
    return "a lemma" if claim.label.startswith(("lemma", "inequality")) else f"an algorithm's {claim.name}"


def can_fail_a_library(claim):
    algorithm = claim.algorithm
    takes_gradients_alone = not algorithm or (algorithm.channels == ("gradient",) and not algorithm.reads_losses)
    never_fails = getattr(claim.check, "warn_only", False) or claim.name == "step/match"
    never_fails |= claim.name == "property/feasible"  # it is the training loop that projects
    is_for_generators = Capability.BATCHED in claim.needs
    return claim.check.kind in EXACT_KINDS and takes_gradients_alone and not (never_fails or is_for_generators)


def test_no_kind_of_failure_is_left_out():
    claims = [*filter(can_fail_a_library, catalog.claims(ORDERS))]
    tested = {(each.check, each.faulty.partition("@")[2]) for each in FAILURES}
    tested |= {(check, "") for check, _ in tested if check.startswith("law/")}
    covered = {kind_of(each) for each in claims if (each.name, each.algorithm.name if each.algorithm else "") in tested}
    assert {*map(kind_of, claims)} - covered == set()


@pytest.fixture(scope="module")
def ending():
    """The exception in which a program ends, in a process that cannot import tailproof. Empty for none."""
    with subprocess.Popen(
        [sys.executable, "-c", ALONE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as alone:

        def ending(program):
            print(json.dumps(program), file=alone.stdin, flush=True)
            return alone.stdout.readline().strip()

        yield ending


@pytest.mark.extras
def test_the_programs_cannot_import_tailproof(ending):
    assert (ending("import tailproof.checks"), ending("import torch")) == ("ModuleNotFoundError", "")


def found_in(failure):
    [target] = targets(f"{failure.module}:{failure.faulty}")
    target = replace(target, **dict(failure.options))
    if not failure.check.startswith("diff/"):
        return result(target, failure.check, dtype=target.dtype)
    first = failure.counterpart or f"{failure.module}:{failure.mended}"
    [found] = differences(first, target, [failure.check], explains=True)
    return found


@pytest.mark.extras
@pytest.mark.slow
@pytest.mark.parametrize("failure", FAILURES, ids=str)
def test_a_program_shows_the_fault_and_passes_once_it_is_mended(failure, ending):
    found, faulty = found_in(failure), failure.faulty.partition("@")[0]
    assert (found.verdict, faulty in (found.reproduction or "")) == (Verdict.FAIL, True), found
    mended = found.reproduction.replace(faulty, failure.mended)
    assert (ending(found.reproduction), ending(mended)) == (failure.ending, ""), found.reproduction


@pytest.mark.extras
@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "check", "faulty", "mended"),
    [
        ("optax:rmsprop(eps=0.0)", "edge/zero", "eps=0.0", "eps=1e-8"),
        ("optax:adamw(nesterov=True)@adamw", "edge/large", "nesterov=True", "nesterov=False"),
        ("keras.optimizers:Adam(epsilon=0.0)", "edge/zero", "epsilon=0.0", "epsilon=1e-7"),
    ],
)
def test_so_do_the_programs_of_optax_and_keras(target, check, faulty, mended, ending):
    lines = result(target, check).reproduction
    assert (ending(lines), ending(lines.replace(faulty, mended))) == ("AssertionError", ""), lines

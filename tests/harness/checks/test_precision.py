"""Lower precisions, large tensors, compiled steps and declared rounding, on optimizers that are wrong only there."""

import json
from functools import partial

import numpy as np
import pytest

import tailproof
from support import differences, result, results, targets
from tailproof import UsageError, Verdict, from_torch
from tailproof.cases.scripts import Script
from tailproof.checks.scripted import reproductions
from tailproof.checks.scripted.agreement import FLOAT32, PathComparison
from tailproof.checks.scripted.subjects import subject_of
from tailproof.numerics.rounding import held_in
from tailproof.records.harms import Harm
from tailproof.runner.stacking import obstacle
from tailproof.targets.finding import resolve

pytestmark = pytest.mark.extras
PASS, WARN, FAIL, SKIP = Verdict.PASS, Verdict.WARN, Verdict.FAIL, Verdict.SKIP
MINE = "tests/precision_optimizers.py"
STOCHASTIC, COMPENSATED = {"rounding": "stochastic"}, {"rounding": "compensated"}
slow = partial(pytest.param, marks=pytest.mark.slow)


def quickly(target, check, **options):
    return result(target if ":" in target else f"{MINE}:{target}", check, explains=False, **options)


@pytest.mark.parametrize(
    ("target", "check", "verdict"),
    [
        ("Uncorrected@adamw", "step/bfloat16", FAIL),
        ("Short@adamw", "step/bfloat16", FAIL),
        ("Short", "step/float16", FAIL),
        ("ShortWithRatesByPlace", "step/bfloat16", FAIL),
        ("NoDecay", "step/bfloat16", FAIL),
        ("WideEps", "step/bfloat16", FAIL),
        ("Stochastic", "step/bfloat16", PASS),
        ("KahanSgd@sgd", "step/bfloat16", PASS),
        slow("MasterWeights@adamw", "step/bfloat16", PASS),
        ("NoHalf@adamw", "step/bfloat16", SKIP),
        ("OnlyBfloat16AndShort@adamw", "step/bfloat16", FAIL),
        ("OnlyBfloat16", "step/bfloat16", SKIP),
        ("WrongAtItsDefault@adamw", "step/generated", FAIL),
        ("SkipsWholeVectors", "law/fast-paths", FAIL),
        ("SkipsOneLeftOver", "law/fast-paths", FAIL),
        ("Vectorized", "law/fast-paths", PASS),
        ("CompiledUphill", "law/fast-paths", FAIL),
        ("SkipsWholeVectors(fused=True)", "law/fast-paths", FAIL),
        ("Quantized@adamw", "law/large-tensors", WARN),
        ("NeighboursScale@adamw", "law/large-tensors", FAIL),
        ("SkipsPartialChunk@adamw", "law/large-tensors", FAIL),
        ("ShortOnHugeTensors@adamw", "law/large-tensors", FAIL),
        ("torch.optim:LBFGS", "step/bfloat16", SKIP),
        slow("torch.optim:Adafactor", "step/bfloat16", WARN),
        slow("torch.optim:Rprop", "step/bfloat16", PASS),
        slow("pytorch_optimizer:Lion@lion", "step/bfloat16", PASS),
        slow("optax:adamw", "step/float16", PASS),  # it refuses its default eps
        slow("optax:lamb", "step/bfloat16", PASS),
        slow("optax.contrib:muon", "step/bfloat16", PASS),
    ],
)
def test_the_verdict(target, check, verdict):
    found = quickly(target, check)
    assert found.verdict is verdict, found


def test_noise_from_a_fixed_seed_differs_between_dtypes_and_is_no_failure():
    found = result("optax:noisy_sgd", "step/float32", explains=False)
    assert (found.verdict, "random numbers" in found.summary) == (Verdict.INCONCLUSIVE, True)


def test_a_pass_in_bfloat16_says_what_it_reached_and_how_far_a_long_run_drifts():
    plain, kahan = quickly("Adam@adamw", "step/bfloat16"), quickly("Kahan", "step/bfloat16")
    reached = plain.data["reached"]
    assert (plain.verdict, kahan.verdict) == (PASS, PASS)
    assert ("bfloat16" in reached["dtypes"], reached["largest_tensor"] > 4096) == (True, True)
    # At its default rate, every update of a parameter near 1 rounds away.
    assert (plain.data["drift"], kahan.data["drift"] < 0.3) == (pytest.approx(1), True)

    def off_by(share):
        import precision_optimizers

        class Off(precision_optimizers.Adam):
            def add(self, param, change):
                super().add(param, (1 + share * (param.element_size() == 2)) * change)

        return result(from_torch(Off), "step/bfloat16", explains=False).verdict

    assert (off_by(1.3 * reached["resolution"]), off_by(0.5 * reached["resolution"])) == (FAIL, PASS)


def test_adamw_at_its_default_eps_turns_infinite_in_float16_which_fails_once_that_dtype_is_asked_for():
    found = quickly("torch.optim:AdamW@adamw", "step/float16")
    assert (found.verdict, found.harm, "got [-inf]" in " ".join(found.details)) == (WARN, Harm.NAN, True)
    assert quickly("torch.optim:AdamW@adamw", "step/float16", dtype="float16").verdict is FAIL


@pytest.mark.parametrize(
    ("target", "mended", "check", "conventions"),
    [
        ("Short", "Adam", "step/bfloat16", None),
        slow("SkipsWholeVectors", "Vectorized", "law/fast-paths", None),
        ("NeighboursScale@adamw", "Adam", "law/large-tensors", None),
        slow("CompiledUphill", "Compiled", "law/fast-paths", None),
        ("Biased", "Stochastic", "law/rounding", STOCHASTIC),
        slow("SameNoiseEachStep", "Stochastic", "law/rounding", STOCHASTIC),
        ("CarryNotSaved", "Kahan", "law/rounding", COMPENSATED),
    ],
)
def test_a_failure_has_a_program_that_passes_once_the_fault_is_mended(target, mended, check, conventions):
    found = result(f"{MINE}:{target}", check, conventions=conventions)
    assert (found.verdict, "tailproof" in found.reproduction) == (FAIL, False), found
    assert reproductions.outcome(found.reproduction.replace(target.partition("@")[0], mended)) == ""


@pytest.mark.slow
def test_a_wrong_formula_fails_in_half_precision_too_and_its_program_runs_in_that_dtype():
    found = result("torch.optim:Adam@adamw", "step/bfloat16")
    assert (found.verdict, "torch.bfloat16" in found.reproduction) == (FAIL, True)


@pytest.mark.parametrize(
    ("target", "conventions", "words"),
    [
        ("Stochastic", STOCHASTIC, "stochastic rounding adds up"),
        ("OneNumberForAll", STOCHASTIC, "stochastic rounding adds up"),
        ("Kahan", COMPENSATED, "also across a checkpoint"),
        ("SameNoiseEachStep", STOCHASTIC, "do not"),
        ("Adam", STOCHASTIC, "% too little"),
        ("Adam", COMPENSATED, "% too little"),
        ("DecaysOutsideTheCarry", COMPENSATED, "only with weight decay"),
        ("Stochastic", COMPENSATED, "do not cancel"),
    ],
)
def test_a_declared_rounding_is_held_to_its_promise(target, conventions, words):
    found = quickly(target, "law/rounding", conventions=conventions)
    verdict = PASS if "adds" in words or "checkpoint" in words else FAIL
    assert (found.verdict, words in found.summary) == (verdict, True), found


def test_only_a_library_declares_a_rounding_and_only_a_known_one():
    assert [*results(f"{MINE}:Adam", ["law/rounding"])] == []
    with pytest.raises(UsageError, match="Did you mean 'stochastic'"):
        resolve(f"{MINE}:Adam", conventions={"rounding": "stocastic"})
    with pytest.raises(UsageError, match="has tensors of its own"):
        resolve("examples/clip_sgd.py:plain", conventions=STOCHASTIC)


def test_a_result_says_if_the_step_was_not_compiled():
    uncompiled, compiled = (quickly("Compiled", check) for check in ("law/buffers", "law/fast-paths"))
    assert (uncompiled.verdict, uncompiled.summary.endswith("with its step not compiled")) == (PASS, True)
    assert (compiled.verdict, "not compiled" in compiled.summary) == (PASS, False)


def test_a_function_that_was_compiled_while_compiling_was_off_is_compiled_later():
    import torch

    from tailproof.adapters.torch.compiling import stance

    original, one = torch.compile, torch.ones(1)
    with stance(compiled=False):
        kept = torch.compile(lambda x: x + torch.compiler.is_compiling(), backend="eager")
        assert kept(one) == 1
    assert torch.compile is original
    with stance(compiled=True):
        assert kept(one) == 2


@pytest.mark.slow
def test_a_diff_runs_the_compiled_step():
    [found] = differences(f"{MINE}:Vectorized", f"{MINE}:CompiledUphill", ["diff/short"])
    assert (found.verdict, found.counterexample["variation"]) == (FAIL, "torch.compile")


@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_state_that_moves_only_on_steady_gradients_must_be_saved(seed):
    assert quickly("Distance", "law/resume", seed=seed).verdict is FAIL


def test_where_rounding_decides_a_branch_either_side_is_right():
    """At a rate of 1, LAMB takes a tensor of one entry to 0 or to a rounding error, and its trust ratio jumps at 0."""
    [candidate] = resolve(f"{MINE}:Lamb@lamb")
    ways, forks = [subject_of(each).plain for each in (candidate.reference_with(), candidate)], 0
    for key in range(1, 60):
        script = Script(((1,),), 6, {"step": 1.0, "betas": (0.9, 0.999), "eps": 1e-6, "weight_decay": 0.0}, key=key)
        paths = tuple(way.path(script) for way in ways)
        forks += np.abs(paths[0].positions[0] - paths[1].positions[0]).max() > 0.01
        assert PathComparison(script, *ways, paths, [0]).gap(FLOAT32) is None
    assert forks >= 3


def test_runs_are_not_stacked_into_a_tensor_whose_blocks_would_share_a_scale():
    obstacles = [obstacle(*targets(f"{MINE}:{name}@adamw"), [4], 10) for name in ("Adam", "Quantized")]
    assert obstacles == ["", "stacked runs affect each other"]


def test_numbers_are_held_as_pytorch_holds_them():
    import torch

    values = np.append(np.random.default_rng(0).standard_cauchy(999), [1 + 2**-8, 1 + 3 * 2**-8, 0.0, 1e-39])
    assert np.array_equal(held_in("bfloat16", values), torch.tensor(values).bfloat16().double().numpy())


@pytest.mark.parametrize(
    ("target", "dtype", "only"),
    [
        ("torch.optim:Adagrad@adagrad", "bfloat16", "law/reference,law/scheduler,law/fast-paths"),
        slow("torch.sgdm", "float16", "law"),  # AdaGrad's eps is 0 in float16, so a zero gradient gives NaN
        slow("torch.sgdm", "float32", "law"),
    ],
)
def test_correct_code_fails_no_law_in_the_dtype_that_is_asked_for(target, dtype, only):
    found = [*results(target, only.split(","), explains=False, dtype=dtype)]
    assert [each for each in found if each.verdict in (FAIL, Verdict.ERROR)] == []
    reached = [each.data["reached"]["dtypes"] for each in found if "reached" in each.data]
    assert len(reached) >= 3
    assert all(dtype in each for each in reached)


def test_the_command_runs_an_optimizer_that_takes_one_dtype_and_skips_what_rounding_would_fail(run, tmp_path):
    saved, only = tmp_path / "saved.json", "step/generated,step/float16,property/repeatable"
    options = "--as", "adamw", "--dtype", "bfloat16", "--only", only, "--json", saved, "--jobs", 1
    assert run("check", f"{MINE}:OnlyBfloat16", *options)[0] == 0
    found = {each["check"]: each for each in json.loads(saved.read_text())["results"]}
    assert {check: each["verdict"] for check, each in found.items()} == {
        "step/generated": PASS,
        "property/repeatable": SKIP,
    }
    assert "--dtype bfloat16" in found["step/generated"]["again"]


def test_a_diff_in_bfloat16_sees_a_short_step_and_not_another_order_of_rounding():
    same = differences("torch.optim:AdamW", f"{MINE}:Adam", ["diff/short"], dtype="bfloat16")
    short = differences("reference.adamw", f"{MINE}:Short", ["diff/short"], dtype="bfloat16")
    assert [each.verdict for each in (*same, *short)] == [PASS, FAIL], same


@pytest.mark.slow
def test_a_survey_takes_a_dtype():
    [found] = tailproof.survey(f"{MINE}:OnlyBfloat16", dtype="bfloat16", only="law/buffers", jobs=1).results
    assert (found.verdict, found.data["reached"]["dtypes"]) == (PASS, ["bfloat16"])


@pytest.mark.parametrize(
    ("target", "dtype", "words"),
    [("reference.sgd", "float32", "Only a library's optimizer"), ("torch.sgd", "bf16", "unknown dtype")],
)
def test_a_dtype_that_cannot_be_used_is_refused(target, dtype, words):
    with pytest.raises(UsageError, match=words):
        results(target, dtype=dtype)


@pytest.mark.slow
def test_a_failure_in_half_precision_replays_and_a_diff_in_two_processes_takes_a_dtype(tmp_path):
    tailproof.check(f"{MINE}:Short@adamw", only="step/bfloat16", out=tmp_path, jobs=1)
    [replayed] = tailproof.check(f"{MINE}:Short@adamw", replay=tmp_path / "results.json", jobs=1).results
    [found] = tailproof.diff("torch.optim:AdamW", f"{MINE}:Short", dtype="bfloat16", only="diff/short", jobs=1).results
    assert (replayed.verdict, found.verdict, "torch.bfloat16" in found.reproduction) == (FAIL, FAIL, True)


@pytest.mark.parametrize(
    ("keywords", "check", "said"),
    [
        ({"dtype": "bfloat16"}, "law/maximize", "in bfloat16"),
        ({"device": "cpu"}, "law/maximize", "--device cpu"),
        pytest.param({"ranks": 2}, "law/ranks/replicated", "--ranks 2", marks=pytest.mark.slow),
    ],
)
def test_pytest_has_a_keyword_for_how_an_optimizer_is_trained_with(keywords, check, said):
    [test] = tailproof.parametrize_with_checks("torch.optim:Adagrad", only=check, **keywords).args[1]
    found = test.values[0]()
    assert (found.verdict, said in found.summary + found.again) == (Verdict.PASS, True)

"""The optimizers that people train with: shapes, conventions, Muon in bfloat16, and matching."""

import itertools
from dataclasses import replace
from functools import partial
from textwrap import dedent

import numpy as np
import pytest

import muons
import tailproof
from support import result, results, targets
from tailproof.cases.case import Case, Curve
from tailproof.cases.search import tried
from tailproof.checks.generated import cases
from tailproof.checks.replay import replay
from tailproof.checks.step import Audit, StepCheck, conventions_followed
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Context
from tailproof.profiles import PROFILES
from tailproof.records.results import Verdict
from tailproof.runner.judging import judge
from tailproof.targets import catalog
from tailproof.targets.finding import expand, parse, resolve
from tailproof.targets.loading import load
from tailproof.targets.locations import InModule
from tailproof_reference.problems import Huber, Noisy
from tailproof_suites.common import sampling

ALGORITHMS = {name: each for name, each in catalog.algorithms().items() if "weight_decay" in each.arguments}


def replayed(algorithm, deviations, check=StepCheck):
    candidate = Candidate.reference(algorithm).reference_with(*deviations)
    with np.errstate(all="ignore"):
        return check().run(candidate, Context(replace(PROFILES["quick"], explains=False), 0))


@pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=ALGORITHMS)
@pytest.mark.sampled
def test_a_replay_follows_the_reference_on_hundreds_of_numbers(algorithm):
    found = replayed(algorithm, [Deviation("changes nothing", lambda reference: partial(reference))])
    assert found.verdict is Verdict.PASS
    assert found.data["ranges"]["dimension"][1] >= 256
    assert found.data["ranges"]["tensors"][1] == 5


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=ALGORITHMS)
def test_the_replay_sees_each_known_fault_and_convention(algorithm):
    conventions = [
        c.deviation(value) for c in algorithm.conventions.values() for value in (*c.customary[:1], *c.faulty)
    ]
    unseen = [
        each.explanation
        for each in (*algorithm.faults, *conventions)
        if replayed(algorithm, [each], Audit if each in sampling.FAULTS else StepCheck).verdict is Verdict.PASS
    ]
    assert unseen == UNSEEN.get(algorithm.name, [])


# Without a constraint no projection is missed, and on plain arrays the tolerance does not stand for bfloat16.
UNSEEN = {"schedule-free-adamw": ["does not project"], "muon": ["does its iteration in bfloat16"]}


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.sampled
def test_muon_in_bfloat16_passes_once_it_says_so(fused):
    checks = ["step/generated", "step/iteration", "edge/large", "edge/zero", "property/symmetry"]
    assert [r.verdict for r in results(muons.muon(fused=fused), checks, seed=7)] == [Verdict.PASS] * 5


def test_undeclared_bfloat16_is_named():
    found = result(muons.muon(declared=False), "step/generated")
    assert (found.verdict, found.summary) == (Verdict.WARN, "Matches, except that it does its iteration in bfloat16.")


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"coefficients": (3.46, -4.775, 2.0315)}, "a is 3.4"),
        ({"coefficients": (3.4445, -4.75, 2.0315)}, "b is -4.7"),
        ({"coefficients": (3.4445, -4.775, 2.0)}, "c is 2.0"),
        ({"coefficients": (1.875, -1.25, 0.375)}, ""),
        ({"scale": 1.01}, "the scale of a 8 x 24 matrix is 1.01"),
        ({"scale": 0.0}, "not 5 Newton-Schulz iterations"),
        ({"iterations": 4}, ""),
        ({"coefficients": (3.445, -4.775, 2.0315), "rounded": np.asarray}, "a is 3.4450"),
    ],
)
@pytest.mark.sampled
def test_bfloat16_hides_no_wrong_coefficient_or_scale(fault, named):
    found = result(muons.muon(**fault), "step/iteration", seed=7, explains=False)
    assert (found.verdict, named in found.summary) == (Verdict.FAIL, True), found.summary


def test_a_small_gap_in_full_precision_is_not_taken_for_bfloat16():
    [wrong] = resolve(muons.muon((3.44, -4.775, 2.0315), rounded=np.asarray))
    assert conventions_followed(wrong, Context(PROFILES["quick"], 0)) is None


def test_an_edge_case_is_judged_under_a_convention_that_changes_every_step():
    nadam = ALGORITHMS["nadam"]
    warming = Candidate.reference(nadam).reference_with(nadam.conventions["momentum_decay"].deviation(0.004))
    [large] = [c for c in nadam.claims(None) if (c.algorithm, c.name) == (nadam, "edge/large")]
    assert judge(warming, large, PROFILES["quick"], 0).verdict is Verdict.PASS
    dropping = replace(warming, function=large.catches.update(warming.function))
    assert judge(dropping, large, replace(PROFILES["quick"], explains=False), 0).verdict is Verdict.FAIL


def test_a_query_whose_rounding_has_no_bound_ends_the_case_and_does_not_fail_it():
    reference = Candidate.reference(ALGORITHMS["schedule-free-adamw"])
    arguments = {"step": Curve(1.0), "betas": (0.9, 0.9999999), "eps": 1e-8, "weight_decay": 0.0}
    case = Case(Noisy(Huber()), np.zeros((1, 1)), arguments, steps=5)
    with np.errstate(all="ignore"):
        assert replay(reference.record(case), reference.in_precision("float32").expected(), case, audit=False) < 5


def test_radam_in_float32_is_judged_after_the_steps_in_which_rounding_could_turn_its_branch():
    reference = Candidate.reference(ALGORITHMS["radam"])
    arguments = {"step": Curve(0.01), "betas": (0.9, 0.9999), "eps": 1e-8, "weight_decay": 0.0}
    case = Case(Noisy(Huber()), np.ones((1, 1)), arguments, steps=1500)
    with np.errstate(all="ignore"):
        assert replay(reference.record(case), reference.in_precision("float32").expected(), case, audit=False) > 100


def rmsprop(*, root_eps=False, late_factor=1.0):
    @tailproof.new_method()
    def mine(oracle, x, *, step, smoothing=0.9, eps=1e-8):
        v = np.zeros_like(x)
        for t in itertools.count(1):
            g = oracle.gradient(x)
            v = smoothing * v + (1 - smoothing) * g**2
            divisor = np.sqrt(v + eps) if root_eps else np.sqrt(v) + eps
            x = oracle.project(x - step(t) * (late_factor if t > 1000 else 1) * g / divisor)
            yield x

    return mine


def test_a_method_with_no_algorithm_is_told_which_it_matches():
    found = result(rmsprop(root_eps=True), "step/match")
    assert (found.verdict, found.data) == (Verdict.PASS, {"algorithm": "rmsprop", "conventions": {"eps_place": "root"}})
    assert "--as rmsprop --declare eps_place=root" in found.details[0]


def test_a_method_that_parts_from_the_reference_late_matches_nothing():
    found = result(rmsprop(late_factor=1.001), "step/match")
    assert (found.verdict, found.data, "rmsprop" in found.details[0]) == (Verdict.SKIP, {}, True)


def test_a_method_that_is_sgd_except_on_real_matrices_does_not_match_it():
    @tailproof.new_method()
    def mine(oracle, x, *, step):
        for t in itertools.count(1):
            tensors = oracle.split(oracle.gradient(x))
            x = oracle.project(
                x - step(t) * oracle.join(g / 2 if g.ndim == 2 and min(g.shape) > 4 else g for g in tensors)
            )
            yield x

    assert result(mine, "step/match").verdict is Verdict.SKIP


def test_a_wrong_coefficient_in_bfloat16_matches_nothing():
    wrong = tailproof.new_method()(muons.muon((3.46, -4.775, 2.0315)).__wrapped__)
    assert result(wrong, "step/match").verdict is Verdict.SKIP


OWN_MUON = """
    import itertools
    import numpy as np
    import tailproof
    from tailproof_suites import authoring

    def whitened(u, cubic):
        m = u.reshape(len(u), u.shape[1], -1)
        m = m / (np.linalg.norm(m, axis=(1, 2), keepdims=True) + 1e-3)
        return (1.5 * m - cubic * (m @ m.mT) @ m - m.mean(axis=-1, keepdims=True)).reshape(u.shape)

    def reference(oracle, x, *, step, cubic=0.5):
        for t in itertools.count(1):
            x = oracle.project(x - step(t) * oracle.join(whitened(g, cubic) for g in oracle.split(oracle.gradient(x))))
            yield x

    def rewrite(cubic):
        @tailproof.implements("muon")
        def mine(oracle, x, *, step):
            for t in itertools.count(1):
                moves = []
                for g in oracle.split(oracle.gradient(x)):
                    m = g.reshape(len(g), -1) / (np.sqrt(np.sum(g**2)) + 1e-3)
                    moves.append((m @ (1.5 * np.eye(m.shape[1]) - cubic * m.T @ m) - m.mean(axis=1)[:, None]).ravel())
                x = oracle.project(x - step(t) * np.concatenate(moves))
                yield x
        return mine

    right, wrong = rewrite(0.5), rewrite(0.500001)
    SUITE = authoring.suite("mine", authoring.algorithm("muon", reference))
"""


def test_a_users_own_muon_replaces_the_built_in_one_and_is_replayed_on_tensors(tmp_path):
    (file := tmp_path / "own.py").write_text(dedent(OWN_MUON))
    suites = (InModule.named(str(file)).pinned(),)
    right, wrong = expand([parse(f"{file}:{name}", suites=suites) for name in ("right", "wrong")], suites)
    assert result(right, "step/generated").data["ranges"]["dimension"][1] >= 256
    assert result(wrong, "step/generated", explains=False).verdict is Verdict.FAIL
    assert not any(c.name == "step/iteration" for c in catalog.claims((), suites))


@pytest.mark.extras
def test_a_wrong_coefficient_in_pytorch_fails_without_lines_that_would_blame_bfloat16():
    found = result("torch.optim:Muon(ns_coefficients=(3.4445, -4.75, 2.0315))@muon", "step/iteration")
    assert (found.verdict, "b is -4.75" in found.summary, found.reproduction) == (Verdict.FAIL, True, None)


KERAS, L2_KERAS = {"dtype": "float32"}, {"decay": "decoupled", "dtype": "float32"}
# The libraries' conventions, as read from their source.
LIBRARIES = {
    "torch.optim:Adam@adam": {},
    "torch.optim:SGD(nesterov=True)@nesterov": {},
    "torch.optim:Adagrad@adagrad": {},
    "torch.optim:RMSprop@rmsprop": {},
    "torch.optim:Adamax@adamax": {},
    "torch.optim:NAdam@nadam": {"momentum_decay": 0.004, "dtype": "float32"},
    "torch.optim:RAdam@radam": {"adapts_above": 5, "eps_place": "before"},
    "torch.optim:Adafactor@adafactor": {"step_cap": True, "eps_place": "floor"},
    "torch.optim:Muon@muon": {"iteration": "bfloat16", "eps_place": "floor"},
    "pytorch_optimizer:Lion@lion": {},
    "pytorch_optimizer:SignSGD@signum": {},
    "optax.contrib:schedule_free_adamw@schedule-free-adamw": {"weights": "peak"},
    "optax:lamb@lamb": {},
    "optax:adam@adam": {},
    "optax:sgd(nesterov=True)@nesterov": {},
    "optax:adagrad@adagrad": {"eps_place": "root", "initial": 0.1},
    "optax:rmsprop@rmsprop": {"eps_place": "root"},
    "optax:adamax@adamax": {},
    "optax:nadam@nadam": {},
    "optax:radam@radam": {"adapts_above": 5},
    "optax:lion@lion": {},
    "optax:signum@signum": {},
    "optax:adafactor@adafactor": {"factors_from": 128, "decay": "unscaled", "dtype": "float32"},
    "optax.contrib:muon@muon": {"scale": "columns", "average": "corrected", "norm_eps": 1e-8},
    "keras.optimizers:Adam@adam": {"eps_place": "before", **L2_KERAS},
    "keras.optimizers:AdamW@clip-adamw": {"eps_place": "before", **KERAS},
    "keras.optimizers:SGD(nesterov=True)@nesterov": {"step_in_momentum": True, **L2_KERAS},
    "keras.optimizers:Adagrad@adagrad": {"eps_place": "root", "initial": 0.1, **L2_KERAS},
    "keras.optimizers:RMSprop@rmsprop": {"eps_place": "root", **L2_KERAS},
    "keras.optimizers:Adamax@adamax": {"eps_place": "after", **L2_KERAS},
    "keras.optimizers:Nadam@nadam": {"momentum_decay": 1.0, **L2_KERAS},
    "keras.optimizers:Lion@lion": KERAS,
    "keras.optimizers:Lamb@lamb": {"decay": "first", **KERAS},
    "keras.optimizers:Muon@muon": {"scale": "adamw", "average": "sum", **KERAS},
    "keras.optimizers:ScheduleFreeAdamW@schedule-free-adamw": {
        "weights": "equal",
        "iterate": "y",
        "decay": "first",
        **KERAS,
    },
}


@pytest.mark.parametrize(
    "target",
    [pytest.param(name, marks=pytest.mark.extras if i < 13 else pytest.mark.slow) for i, name in enumerate(LIBRARIES)],
)
def test_each_library_follows_the_conventions_that_its_source_shows(target):
    pytest.importorskip("torch")
    found = result(target, "step/generated", conventions=LIBRARIES[target], explains=False, seed=5)
    assert found.verdict is Verdict.PASS, (found.summary, found.details)


@pytest.mark.extras
@pytest.mark.parametrize(
    ("target", "declaration"),
    [
        ("tests/precision_optimizers.py:ScheduleFreeAsPrinted@schedule-free-adamw", "bias_correction='step'"),
        ("transformers.optimization:Adafactor(relative_step=False)@adafactor", "decay='relative'"),
    ],
)
@pytest.mark.sampled
def test_a_variant_that_a_library_ships_is_a_named_convention(target, declaration):
    found = result(target, "step/generated")
    assert (found.verdict, found.details[-3].endswith(f"declare it: {declaration}")) == (Verdict.WARN, True), found


@pytest.mark.slow
def test_keras_adafactor_follows_its_conventions_except_for_nan_on_sparse_gradients():
    """It has the bug that docs/libraries.md describes, which a replay finds at some seeds, and an edge case always."""
    pytest.importorskip("jax")
    [target] = targets("keras.optimizers:Adafactor@adafactor", {"step_cap": True, "decay": "first", **KERAS})
    assert result(target, "edge/zero-row/float32", explains=False).verdict is Verdict.FAIL
    candidate, profile = load(target), replace(PROFILES["quick"], explains=False)
    with np.errstate(all="ignore"):
        drawn = tried(cases(candidate), count=profile.cases, seed=5)
        found = [(case, StepCheck().run(candidate, Context(profile, 0, case))) for case in drawn]
    assert sum(each.verdict is Verdict.PASS for _, each in found) > len(found) / 2
    for case, each in found:
        if each.verdict not in (Verdict.PASS, Verdict.INCONCLUSIVE):
            first_nan = next(step for step in candidate.record(case) if np.isnan(step.after).any())
            assert each.summary.startswith("Yields an iterate that is not finite")
            assert 0 in first_nan.calls[0].answer

"""The laws, on the libraries' own optimizers and on faults from public reports."""

import inspect
import json
from functools import partial

import numpy as np
import pytest

import tailproof
from support import result, results, run_alone
from tailproof import UsageError, Verdict, from_keras, from_optax, from_torch
from tailproof.adapters.keras import back_end
from tailproof.cases.scripts import Script
from tailproof.checks.scripted import reproductions
from tailproof.checks.scripted.subjects import subject_of
from tailproof.core.optimizers import Group
from tailproof.targets.finding import resolve
from tailproof_suites import laws
from tailproof_suites.laws.adamw import on_torch

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore:Gradients do not exist")]
PASS, WARN, FAIL, SKIP = Verdict.PASS, Verdict.WARN, Verdict.FAIL, Verdict.SKIP
MINE, REWRITES = "tests/torch_optimizers.py", "calibration.rewritten.optimizers"


def unnamed(target):
    """For a law's seeded fault, its PyTorch class, which names no algorithm. Any other target as it is."""
    return on_torch(target)().factory if inspect.isclass(target) else target


def verdicts(target, only=("law",), **options):
    return {r.check.removeprefix("law/"): r.verdict for r in results(target, only, explains=False, **options)}


@pytest.mark.parametrize(
    ("target", "skipped"),
    [
        ("torch.optim:AdamW@adamw", "accumulation clipping"),
        ("torch.optim:Muon", "fast-paths maximize accumulation clipping"),
        ("pytorch_optimizer:ScheduleFreeAdamW", "accumulation clipping"),
        ("optax:lion", "groups absent-gradients buffers layout maximize accumulation clipping loss-scaling"),
        pytest.param("keras.optimizers:SGD", "groups buffers layout maximize loss-scaling", marks=pytest.mark.slow),
    ],
)
@pytest.mark.sampled
def test_a_correct_optimizer_keeps_every_law_that_its_library_can_express(target, skipped):
    found = verdicts(target)
    assert len(found) >= 11
    assert {law: verdict for law, verdict in found.items() if verdict is not PASS} == dict.fromkeys(
        skipped.split(), SKIP
    )


@pytest.mark.parametrize(
    ("target", "law", "verdict"),
    [
        (laws.resume.UnsavedCount, "resume", FAIL),
        (laws.groups.CachedStepSize, "groups", FAIL),
        (laws.repeat.SharedState, "repeat", FAIL),
        (laws.scheduler.OwnRate, "scheduler", FAIL),
        (laws.layout.UpdatesACopy, "layout", FAIL),
        pytest.param(laws.surroundings.CountInDefaultDtype, "surroundings", WARN, marks=pytest.mark.slow),
        pytest.param(laws.buffers.KeepsGradient, "buffers", WARN, marks=pytest.mark.slow),
        (f"{MINE}:NoneAsZero", "absent-gradients", FAIL),
        (f"{MINE}:StopsAtNone", "absent-gradients", FAIL),
        (f"{MINE}:FirstGroupsRate", "groups", FAIL),
        (f"{MINE}:DefaultMomentum", "groups", FAIL),
        (f"{MINE}:LoadKeepsItsRate", "resume", FAIL),
        (f"{MINE}:StateInFirstStepOnly", "absent-gradients", FAIL),
        (f"{MINE}:SharesANorm", "groups", WARN),
        pytest.param(f"{MINE}:VectorsHaveTheirOwnMomentum", "groups", WARN, marks=pytest.mark.slow),
        (f"{MINE}:TrustRatio(lr=1.0)", "fast-paths", PASS),
        (f"{MINE}:WarmsUp", "scheduler", WARN),
        (f"{MINE}:NeverLeavesItsWarmUp", "scheduler", FAIL),
        (f"{MINE}:Wrapper", "resume", SKIP),
        (f"{MINE}:Noisy", "resume", PASS),
        (f"{MINE}:Noisy", "layout", Verdict.INCONCLUSIVE),
        (f"{MINE}:RateAsAttribute", "scheduler", SKIP),
        (f"{MINE}:ClipsEachGroup@clip-sgdm", "reference", FAIL),
        (f"{REWRITES}:OwnMuon@muon", "surroundings", WARN),  # no algorithm has a step for a tensor with no entries
        (f"{REWRITES}:OwnScheduleFreeAdamW@schedule-free-adamw", "shapes", PASS),  # it divides by beta1
        ("pytorch_optimizer:Adan", "maximize", FAIL),
        pytest.param("pytorch_optimizer:Prodigy", "groups", WARN, marks=pytest.mark.slow),
        pytest.param("pytorch_optimizer:GrokFastAdamW", "scheduler", WARN, marks=pytest.mark.slow),
        pytest.param("pytorch_optimizer:Muon", "resume", PASS, marks=pytest.mark.slow),
        pytest.param("pytorch_optimizer:AdaMuon", "fast-paths", PASS, marks=pytest.mark.slow),
        pytest.param("pytorch_optimizer:SOAP", "absent-gradients", PASS, marks=pytest.mark.slow),
        pytest.param("optax:radam", "scheduler", PASS, marks=pytest.mark.slow),
        ("pytorch_optimizer:SAM", "resume", SKIP),
        ("pytorch_optimizer:SAM(base_optimizer=torch.optim.SGD, momentum=0.9)", "buffers", PASS),
        ("pytorch_optimizer:Lookahead", "resume", SKIP),
        ("pytorch_optimizer:AliG", "resume", PASS),
        ("torch.optim:LBFGS", "resume", PASS),
        ("torch.optim:SparseAdam", "resume", SKIP),
        ("torch.optim:SGD", "absent-gradients", WARN),
        pytest.param("torch.optim:Adafactor", "surroundings", WARN, marks=pytest.mark.slow),
        pytest.param("torch.optim:Rprop", "scheduler", WARN, marks=pytest.mark.slow),
        ("optax.contrib:momo", "resume", PASS),
        ("optax:lookahead", "resume", SKIP),
        pytest.param("keras.optimizers:ScheduleFreeAdamW", "fast-paths", PASS, marks=pytest.mark.slow),
    ],
)
def test_the_verdict_of_one_law(target, law, verdict):
    found = result(unnamed(target), f"law/{law}", explains=False)
    assert found.verdict is verdict, found.summary


def last(target, script, **usage):
    way = subject_of(resolve(unnamed(target))[0]).plain.using(**usage)
    return [float(rows[-1, 0]) for rows in way.path(script).positions]


def ones(steps, scale=1.0, **arguments):
    return Script(((1,), (1,)), steps, arguments, key=0, scale=scale)


@pytest.mark.parametrize(
    ("faulty", "correct", "script", "usage", "got", "right"),
    [
        (
            f"{MINE}:NoneAsZero",
            f"{MINE}:Momentum",
            ones(1, step=0.1, weight_decay=0.1),
            {"absent": (1, range(2))},
            0.99,
            1,
        ),
        (
            laws.groups.CachedStepSize,
            "torch.optim:AdamW",
            ones(1, step=0.1, weight_decay=0.0),
            {"setup": {"groups": (Group(1), Group(1, {"step": 0.01}))}},
            0.9,
            0.99,
        ),
        (
            laws.surroundings.CountInDefaultDtype,
            "torch.optim:AdamW",
            ones(1000, 0.1, step=1e-3, weight_decay=0.0),
            {"setup": {"dtype": "float32", "default_dtype": "bfloat16"}},
            0.204,
            1.2e-5,
        ),
    ],
)
def test_the_reported_inputs_give_their_wrong_and_their_right_values(faulty, correct, script, usage, got, right):
    assert last(faulty, script, **usage)[1] == pytest.approx(got, abs=1e-3)
    assert last(correct, script, **usage)[1] == pytest.approx(right, abs=1e-5)


def test_a_clip_that_goes_through_an_iterator_twice_fails():
    import torch

    from torch_optimizers import clip_in_two_passes

    twice, once = (
        from_torch(torch.optim.SGD, "clip-sgd", clip=clip)
        for clip in (clip_in_two_passes, torch.nn.utils.clip_grad_norm_)
    )
    script = Script(((1,),), 1, {"step": 1.0, "threshold": 1.0}, key=0, scale=5.0)
    assert [1 - last(each, script, setup={"as_list": False})[0] for each in (twice, once)] == pytest.approx([5, 1])
    assert [verdicts(each, ["law/surroundings", "law/reference"]) for each in (twice, once)] == [
        {"surroundings": FAIL, "reference": PASS},
        {"surroundings": PASS, "reference": PASS},
    ]


def test_a_design_may_be_declared_and_a_promise_may_not():
    assert verdicts(f"{MINE}:SharesANorm", ["law/groups"], conventions={"breaks": "groups"}) == {"groups": SKIP}
    declared = {"breaks": "late-starters, resume"}
    assert verdicts(on_torch(laws.late_starters.OneCount)(), ["law/late-starters"], conventions=declared) == {
        "late-starters": SKIP
    }
    assert verdicts(unnamed(laws.resume.UnsavedCount), ["law/resume"], conventions=declared) == {"resume": FAIL}
    with pytest.raises(UsageError, match="Did you mean 'groups'"):
        resolve(f"{MINE}:Momentum", conventions={"breaks": "group"})


def test_the_example_law_catches_its_fault_and_passes_adam():
    [found] = tailproof.check("torch.optim:Adam", only="law/separable", suites="examples/new_law.py", jobs=1).results
    assert (found.verdict, "it fails the wrong implementation" in found.details[-1]) == (PASS, True)


def counts_in_python(learning_rate):
    import optax

    calls = []

    def update(updates, state, params=None):
        calls.append(None)
        return optax.tree.scale(-learning_rate / len(calls), updates), state

    return optax.GradientTransformation(lambda params: optax.EmptyState(), update)


def first_reported():
    """Its base class is in a package that imports tailproof, so that class must be copied too."""
    from calibration.reported import FAULTY

    return FAULTY["Tiiiger/QPyTorch 40"][1].wrapped()


def forgetful_keras():
    keras = back_end.imported()

    class Forgetful(keras.optimizers.Optimizer):
        def __init__(self, learning_rate):
            super().__init__(learning_rate)
            self.calls = 0

        def update_step(self, gradient, variable, learning_rate):
            self.calls += 1
            self.assign_sub(variable, learning_rate * gradient / self.calls)

    return from_keras(Forgetful)


@pytest.mark.parametrize(
    ("target", "check", "words"),
    [
        (lambda: f"{MINE}:NoneAsZero", "law/absent-gradients", "should stay where it is"),
        (lambda: laws.resume.UnsavedCount, "law/resume", "saved before step 2"),
        (lambda: laws.repeat.SharedState, "law/repeat", "share some state"),
        (lambda: laws.shapes.NeedsAnAxis, "law/shapes", "a tensor of shape ()"),
        (lambda: f"{MINE}:ClipsEachGroup@clip-sgdm", "law/reference", "two groups"),
        (lambda: "torch.optim:Adam@adamw", "step/generated", "as Adam does"),
        (lambda: f"{MINE}:LoadKeepsItsRate", "law/resume", "a scheduler has changed its rate"),
        (first_reported, "law/absent-gradients", "TypeError"),
        (lambda: from_optax(counts_in_python), "law/fast-paths", "is compiled"),
        (forgetful_keras, "law/resume", "saved before step 2"),
    ],
)
@pytest.mark.sampled
def test_a_failure_comes_with_lines_that_show_it_without_tailproof(target, check, words):
    found = result(unnamed(target()), check)
    assert (found.verdict, words in " ".join([found.summary, *found.details])) == (FAIL, True), found
    assert {"a tensor of shape ()": "IndexError", "TypeError": "TypeError"}.get(
        words, "Not equal to tolerance"
    ) in run_alone(found.reproduction)


def test_the_lines_pass_once_the_fault_is_mended():
    lines = result(f"{MINE}:FirstGroupsRate", "law/groups").reproduction
    assert len(lines.splitlines()) < 35
    assert run_alone(lines.replace("FirstGroupsRate", "Momentum")) == ""


def test_a_failure_that_the_library_alone_does_not_show_is_inconclusive(monkeypatch):
    monkeypatch.setattr(reproductions, "outcome", lambda source: "")
    found = result(f"{MINE}:NoneAsZero", "law/absent-gradients")
    assert (found.verdict, "tailproof may be to blame" in found.summary) == (Verdict.INCONCLUSIVE, True)


def test_the_command_needs_no_algorithm_and_its_counterexample_replays(run, tmp_path):
    target, saved = f"{MINE}:NoneAsZero(momentum=0.5)", tmp_path / "saved.json"
    status, shown, _ = run("check", target, "--only", "law/absent-gradients", "--json", saved, "--out", tmp_path)
    [found] = json.loads(saved.read_text())["results"]
    assert (status, found["kind"], "momentum=0.5" in found["reproduction"]) == (1, "law", True)
    assert f"\n{found['reproduction']}" in shown
    assert "assert_allclose" in (tmp_path / "report.html").read_text()
    assert [r.verdict for r in tailproof.check(target, replay=saved, jobs=1).results] == [FAIL]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("torch.optim:SGD(moment=1)", "The arguments are params, lr, momentum"),
        ("torch.optim:SGD(0.9)", "each needs a name"),
        ("torch.optim:SGD(momentum=)", "cannot read the arguments"),
        ("torch.optim:SGD(momentum=print('x'))", "cannot read the arguments"),
        ("examples/clip_sgd.py:plain(step=1)", "takes arguments in brackets"),
    ],
)
def test_wrong_constructor_arguments_are_refused(target, words):
    with pytest.raises(UsageError, match=words):
        resolve(target)


def test_a_keyword_that_the_user_set_is_never_drawn():
    import torch

    subject = subject_of(resolve(partial(torch.optim.SGD, momentum=0.5, nesterov=True))[0])
    assert {"momentum", "nesterov"}.isdisjoint({*subject.space.optional, *subject.space.options})
    assert last(partial(torch.optim.SGD, momentum=0.5, nesterov=True), ones(1, step=0.1)) == pytest.approx([0.85] * 2)
    assert np.isclose(last("torch.optim:SGD(lr=0.25)", ones(1, step=0.1))[0], 0.75)

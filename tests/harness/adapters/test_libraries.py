"""The adapters, against the real libraries."""

from dataclasses import replace

import numpy as np
import pytest

import tailproof
from support import result, results, targets
from tailproof import UsageError, Verdict, from_keras, from_optax, from_torch
from tailproof.adapters.keras import back_end
from tailproof.checks.step import StepCheck
from tailproof.core.claims import Context
from tailproof.profiles import PROFILES
from tailproof.runner.stacking import obstacle
from tailproof.targets.finding import resolve

pytestmark = pytest.mark.extras
PASS, WARN, FAIL = Verdict.PASS, Verdict.WARN, Verdict.FAIL


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture(scope="module")
def optax():
    import optax

    return optax


@pytest.mark.parametrize(
    ("target", "verdict", "words"),
    [
        ("torch.sgd", PASS, ""),
        ("torch.clip-sgd", WARN, "adds 1e-6 to the norm"),
        ("torch.sgdm", PASS, ""),
        ("torch.adamw", PASS, ""),
        ("optax.clip-sgdm", PASS, ""),
        ("optax.adamw", PASS, ""),
        ("keras.clip-sgdm", WARN, "decoupled from the gradient and keeps the step size inside the momentum"),
        ("keras.adamw", WARN, "adds eps before the bias correction"),
        ("torch.optim:Adam@adamw", FAIL, "as Adam does and AdamW does not"),
        ("pytorch_optimizer:SGDW@sgdm", WARN, "weight decay decoupled"),
        ("examples/libraries.py:with_torch", PASS, ""),
        ("examples/libraries.py:with_keras", PASS, ""),
    ],
)
@pytest.mark.sampled
def test_what_the_step_check_finds(target, verdict, words):
    found = result(target, "step/generated")
    assert (found.verdict, words in found.summary) == (verdict, True), found.summary


def test_a_class_needs_no_code_and_its_conventions_can_be_declared(run):
    arguments = ["check", "pytorch_optimizer:SGDW", "--as", "sgdm", "--only", "step/generated", "--strict", "--jobs", 1]
    assert run(*arguments, "--declare", "decay=decoupled")[0] == 0


@pytest.mark.parametrize(
    ("target", "check"),
    [
        ("torch.clip-sgd", "edge/huge/float32"),
        ("optax.clip-sgd", "edge/huge/float16"),
        ("keras.clip-sgd", "edge/huge/float16"),
        ("torch.clip-sgd", "edge/tiny-factor/float16"),
        ("torch.clip-sgd", "edge/infinite"),
        ("optax.clip-sgd", "edge/zero-threshold"),
        ("optax.adamw", "edge/zero/float16"),
        ("torch.adamw", "edge/zero/float16"),
        ("keras.clip-sgd", "edge/infinite-threshold"),
        ("torch.adamw", "edge/after-huge/float32"),
        ("optax.sgd", "edge/far-outside/float32"),
    ],
)
@pytest.mark.sampled
def test_a_reported_fault_is_a_warning_and_in_a_half_precision_that_is_asked_for_a_failure(target, check):
    assert result(target, check).verdict is WARN
    if check.endswith("float16"):
        assert result(target, check, conventions={"dtype": "float16"}).verdict is FAIL


def test_a_norm_that_overflows_float16_is_caught_and_a_wider_one_passes(torch):
    def clip(widen):
        def by_norm(params, limit):
            norm = sum(widen(param.grad).square().sum() for param in params).sqrt()
            for param in params:
                param.grad = (widen(param.grad) * (limit / norm).clamp(max=1)).to(param.dtype)

        return from_torch(torch.optim.SGD, "clip-sgd", clip=by_norm)

    checks = ["edge/huge/float16", "edge/tiny-factor/float16"]
    assert [r.verdict for r in results(clip(lambda g: g), checks)] == [WARN, WARN]
    assert [r.verdict for r in results(clip(torch.Tensor.float), checks)] == [PASS, PASS]


def test_clipping_tensor_by_tensor_fails_unless_declared(torch):
    def each(params, limit):
        for param in params:
            torch.nn.utils.clip_grad_norm_(param, limit)

    found = result(from_torch(torch.optim.SGD, "clip-sgd", clip=each), "step/generated")
    assert (found.verdict, found.summary) == (FAIL, "It clips each tensor on its own. It also adds 1e-6 to the norm.")
    declared = from_torch(torch.optim.SGD, "clip-sgd", clip=each, clip_by="tensor", norm_eps=1e-6)
    assert {r.verdict for r in results(declared, ["step/generated", "edge/large", "property/symmetry"])} == {
        PASS,
        Verdict.SKIP,
    }


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (None, ""),
        ("keeps .grad", "overwritten in place"),
        ("stops at None", "has no gradient"),
        ("reads None", "raised TypeError"),
        ("first group", "two groups"),
    ],
)
@pytest.mark.sampled
def test_what_only_another_training_loop_shows_is_a_warning_that_names_the_loop(torch, slip, words):
    class Momentum(torch.optim.Optimizer):
        def __init__(self, params, lr, momentum):
            super().__init__(params, {"lr": lr, "momentum": momentum})

        def step(self):
            for group in self.param_groups[: 1 if slip == "first group" else None]:
                for param in group["params"]:
                    if param.grad is None and slip == "stops at None":
                        break
                    if param.grad is None and slip != "reads None":
                        continue
                    state, g = self.state[param], param.grad if slip == "keeps .grad" else 1 * param.grad
                    state["m"] = group["momentum"] * state["m"] + g if state else g
                    param.data -= group["lr"] * state["m"]

    step, loop = results(from_torch(Momentum, "sgdm"), ["step/generated", "property/training-loop"])
    assert (step.verdict, step.summary.endswith("as code that ignores the weight decay")) == (PASS, True)
    assert (loop.verdict, words in loop.summary) == (WARN if slip else PASS, True)


@pytest.mark.parametrize("target", ["torch.clip-sgdm", "torch.optim:AdamW@adamw", "torch.optim:SGD@sgdm"])
@pytest.mark.sampled
def test_pytorchs_own_optimizers_are_the_same_in_every_loop(target):
    assert result(target, "property/training-loop").verdict is PASS


@pytest.mark.slow
def test_a_long_run_of_keras_is_compiled_after_the_probe_and_still_shows_a_late_fault():
    keras, calls = back_end.imported(), []

    class Late(keras.optimizers.SGD):
        def update_step(self, gradient, variable, learning_rate):
            calls.append(None)
            super().update_step(gradient * keras.ops.where(self.iterations < 2000, 1, 2), variable, learning_rate)

    [candidate] = resolve(from_keras(Late, "sgd"))
    context = Context(replace(PROFILES["quick"], explains=False), key=0)
    found = StepCheck(long=True).run(replace(candidate, stackable=True), context)
    assert (found.verdict, "t=2001" in found.details[0]) == (FAIL, True)
    assert len(calls) < 100


def test_keras_clipnorm_clips_each_tensor():
    sgd = back_end.imported().optimizers.SGD
    by_tensor = from_keras(lambda learning_rate, max_norm: sgd(learning_rate, clipnorm=max_norm), "clip-sgd")
    assert "clips each tensor" in result(by_tensor, "step/generated").summary


def test_a_rate_that_the_factory_scales_stays_scaled(torch):
    halved = from_torch(lambda params, lr: torch.optim.SGD(params, lr=lr / 2, foreach=True), "sgd")
    assert "too small: 0.5 times" in result(halved, "step/generated").summary


@pytest.mark.parametrize(("shift", "verdict"), [(1, PASS), (2, FAIL)])
def test_a_librarys_own_scheduler_is_checked(torch, shift, verdict):
    def factory(params, constants):
        optimizer = torch.optim.SGD(params, lr=constants.step_scale)
        return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, lambda count: (count + shift) ** -0.5)

    found = result(from_torch(factory, "sgd", schedule="theorem-4.4"), "step/generated")
    assert (found.verdict, "one step early" in found.summary) == (verdict, verdict is FAIL)


def test_an_optax_factory_may_branch_on_its_arguments(optax):
    def factory(learning_rate, momentum):
        return optax.sgd(learning_rate, momentum if momentum > 0 else None)

    [target] = targets(from_optax(factory, "sgdm"))
    assert result(target, "edge/large").verdict is PASS
    assert obstacle(target, [3], 100) == ""


def test_a_threshold_that_cannot_be_moved_is_an_error_and_not_a_wrong_verdict(torch):
    class Hides(torch.optim.SGD):
        def __init__(self, params, lr, max_norm):
            super().__init__(params, lr)
            self.register_step_pre_hook(lambda *_: torch.nn.utils.clip_grad_norm_(params, max_norm) * 0 or None)

    found = result(from_torch(Hides, "clip-sgd", norm_eps=1e-6), "step/generated")
    assert (found.verdict, "cannot change it" in found.summary) == (Verdict.ERROR, True)


@pytest.mark.parametrize("target", ["torch.clip-sgdm", "optax.clip-sgd", "keras.clip-sgd", "pytorch_optimizer:Lion"])
def test_independent_runs_are_stacked(target):
    assert obstacle(targets(target)[0], [10, 1], 150) == ""


def test_the_probe_objects_to_coupling_early_or_late_and_to_what_depends_on_shape(torch):
    def hooked(change):
        def factory(params, lr):
            optimizer, calls = torch.optim.SGD(params, lr), iter(range(10**6))
            optimizer.register_step_pre_hook(lambda *_: change(params[0].grad, next(calls)) is None or None)
            return optimizer

        return obstacle(targets(from_torch(factory))[0], [10], 300)

    assert (
        hooked(lambda g, t: g.div_(1 + 1e-20 * g.abs().nan_to_num().max() ** 1.5)) == "stacked runs affect each other"
    )
    assert "differs from the same run alone" in hooked(lambda g, t: g.div_(1 + g.norm() * (t > 200)) if t > 200 else g)
    assert "differs from the same run alone" in hooked(lambda g, t: g.mul_(g.ndim))
    assert "on stacked runs it refuses" in obstacle(targets("torch.optim:Muon")[0], [10], 100)


def test_stacked_libraries_give_the_references_statistics():
    report = tailproof.check("reference.clip-sgd", "torch.clip-sgd", "optax.clip-sgd", only="level", jobs=1)
    estimates = np.reshape([found.estimate for found in report.results], (3, -1))
    np.testing.assert_allclose(estimates, estimates[[0, 0, 0]], rtol=1e-5)
    assert {"torch", "optax", "jax"} <= report.versions.keys()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("torch.optim:SGD@clip-sgd", "no parameter max_norm or max_grad_norm"),
        ("torch.optim:Adam@sgdm", "it takes no momentum"),
        ("torch.optim:SGD@nscg-m", "cannot be a compositional method"),
    ],
)
def test_an_optimizer_that_cannot_be_the_algorithm_is_refused(target, message):
    with pytest.raises(UsageError, match=message):
        resolve(target)


@pytest.mark.parametrize(("eps", "check", "verdict"), [(0.0, "edge/zero", FAIL), (1e-6, "edge/small", WARN)])
def test_optaxs_normalization_divides_zero_by_zero_or_shortens_a_small_step(optax, eps, check, verdict):
    def factory(learning_rate):
        return optax.chain(optax.normalize_by_update_norm(eps=eps), optax.sgd(learning_rate))

    assert next(results(from_optax(factory, "nsgd"), [check])).verdict is verdict


def test_the_baselines_agree_with_the_libraries(torch, optax):
    def amsgrad(params, lr, betas, eps):
        return torch.optim.Adam(params, lr, betas, eps, amsgrad=True)

    def normalized(learning_rate, momentum):
        pieces = optax.ema(momentum, debias=False), optax.normalize_by_update_norm(eps=1e-12), optax.sgd(learning_rate)
        return optax.chain(*pieces)

    for declared in (
        from_torch(amsgrad, "amsgrad", bias_correction="torch"),
        from_optax(normalized, "nsgd-m", start="zero", norm_eps=1e-12),
    ):
        assert result(declared, "step/generated").verdict is PASS

"""Where an adapter could disagree with its library: each input with the value that the library itself gives."""

from itertools import islice

import numpy as np
import pytest

from support import result, targets
from tailproof import Verdict, from_keras, from_optax, from_torch
from tailproof.adapters.keras import back_end
from tailproof.cases.case import Curve
from tailproof.runner.stacking import obstacle
from tailproof_reference.domains import Space

pytestmark = pytest.mark.extras


class Slope:
    """A gradient of 1 everywhere. It keeps the points at which it was asked."""

    domain = Space()

    def __init__(self):
        self.points = []

    def draw(self, n):
        return None

    def gradient(self, x, sample):
        self.points.append(x.item())
        return np.ones_like(x)

    def project(self, x):
        return x


def steps(adapter, step, runs=()):
    return -np.diff([0, *(x.item() for x in islice(adapter(Slope(), np.zeros((*runs, 1)), step=step), 3))])


@pytest.mark.parametrize("runs", [(), (1,)], ids=["one run", "stacked"])
def test_injected_hyperparameters_follow_the_schedule(runs):
    import optax

    def chained(learning_rate):
        return optax.chain(optax.identity(), optax.inject_hyperparams(optax.sgd)(learning_rate))

    for factory in optax.inject_hyperparams(optax.sgd), chained:
        assert steps(from_optax(factory), Curve(0.1, -1), runs) == pytest.approx([0.1, 0.05, 0.1 / 3])


@pytest.mark.parametrize("runs", [(), (1,)], ids=["one run", "stacked"])
def test_keras_keeps_its_rate_exact(runs):
    assert steps(from_keras(back_end.imported().optimizers.SGD), Curve(0.1), runs)[0] == 0.1


def test_keras_rounds_its_betas_alike_in_one_run_and_in_many():
    adam = from_keras(back_end.imported().optimizers.Adam)
    assert steps(adam, Curve(0.1), (1,)) == pytest.approx(steps(adam, Curve(0.1)), rel=1e-7)


@pytest.mark.parametrize("keyword", ["clipnorm", "clipvalue"])
def test_keras_clips_many_runs_at_once(keyword):
    sgd = back_end.imported().optimizers.SGD
    clipped = from_keras(lambda learning_rate, max_norm: sgd(learning_rate, **{keyword: max_norm}), "clip-sgd")
    assert obstacle(targets(clipped)[0], [2], 20) == ""


def test_a_first_step_of_0_and_a_rate_outside_the_groups_run():
    import torch

    from torch_optimizers import RateAsAttribute

    for adapter in (
        from_torch(torch.optim.SGD),
        from_torch(RateAsAttribute),
        from_keras(back_end.imported().optimizers.SGD),
    ):
        assert steps(adapter, lambda t: 0.1 * (t - 1)) == pytest.approx([0, 0.1, 0.2])


def test_a_schedule_of_its_own_is_named_as_the_cause():
    import torch

    optimizers = back_end.imported().optimizers

    def scheduled(params, lr):
        return (optimizer := torch.optim.SGD(params, lr)), torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    def decaying(learning_rate):
        return optimizers.SGD(optimizers.schedules.ExponentialDecay(learning_rate, 1, 0.5))

    for adapter in from_torch(scheduled, "sgd"), from_keras(decaying, "sgd"):
        found = result(adapter, "edge/large")
        assert (found.verdict, "does not declare schedule=" in found.summary) == (Verdict.ERROR, True)
    assert result(from_torch(scheduled), "edge/large").verdict is Verdict.SKIP
    assert result(from_torch(scheduled), "law/resume").verdict is Verdict.PASS


def test_what_needs_more_than_gradients_is_skipped_with_the_reason():
    import torch

    def on_plateau(params, lr):
        return (optimizer := torch.optim.SGD(params, lr)), torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)

    for target, words in (
        ("torch.optim:LBFGS", "needs a closure"),
        ("pytorch_optimizer:SAM(base_optimizer=torch.optim.SGD)", "needs a closure"),
        ("pytorch_optimizer:SAM", "base_optimizer"),
        ("optax:lbfgs", "needs the loss"),
        (from_torch(on_plateau), "ReduceLROnPlateau, which needs a validation loss"),
    ):
        found = result(target, "edge/large")
        assert (found.verdict, words in found.summary) == (Verdict.SKIP, True), found.summary


def test_a_schedule_free_optimizer_is_asked_at_one_iterate_and_yields_the_other():
    import optax
    import pytorch_optimizer

    def by_torch(params, lr):
        return pytorch_optimizer.ScheduleFreeSGD(params, lr, momentum=0.9, weight_decay=0)

    z = -0.5 * np.arange(1, 4)
    average = np.cumsum(z) / np.arange(1, 4)
    for adapter in from_torch(by_torch), from_optax(optax.contrib.schedule_free_sgd):
        oracle = Slope()
        yielded = [x.item() for x in islice(adapter(oracle, np.zeros(1), step=Curve(0.5)), 3)]
        assert yielded == pytest.approx(average)
        assert oracle.points[1:] == pytest.approx((0.9 * average + 0.1 * z)[:2])


def test_an_adapter_has_the_name_that_it_is_given(tmp_path):
    import optax

    assert targets(from_optax(lambda learning_rate: optax.sgd(learning_rate), name="plain"))[0].name.endswith(":plain")
    (file := tmp_path / "mine.py").write_text(
        "import optax, tailproof\nx = tailproof.from_optax(optax.sgd, name='SGD')"
    )
    assert [(target.name, target.command) for target in targets(file)] == [(f"{file}:SGD", (f"{file}:x",))]


def test_a_named_algorithm_does_not_get_the_step_that_was_compiled_without_its_keywords():
    """`decay` is RMSProp's smoothing only for an optimizer that names that algorithm."""
    import optax

    moves = [
        next(from_optax(optax.rmsprop, algorithm)(Slope(), np.zeros(1), step=1.0, smoothing=0.75)).item()
        for algorithm in (None, "rmsprop")
    ]
    assert moves == pytest.approx([-(0.1**-0.5), -(0.25**-0.5)])


def test_a_transformation_that_is_made_already_gets_the_laws():
    import optax

    assert result(optax.adam(0.1), "law/resume").verdict is Verdict.PASS

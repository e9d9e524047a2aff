"""Each rebuilt fault does what its report says, and its twin does not."""

import csv
import importlib
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.extras


def rebuilt(module, library):
    pytest.importorskip(library)
    return importlib.import_module(f"calibration.reported.blind.{module}")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def own():
    return rebuilt("in_torch", "torch")


def stepped(kind, start=(3.0, 4.0), steps=1, **settings):
    """The parameter and the optimizer, after steps on the gradient 1, 2, ..."""
    import torch

    p = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    optimizer = kind([p], **settings)
    for _ in range(steps):
        p.grad = torch.arange(1, p.numel() + 1, dtype=p.dtype).reshape(p.shape)
        optimizer.step()
    return p.detach(), optimizer


def test_adamg_explodes_within_200_steps(own):
    assert (
        stepped(own.AdamG, steps=200)[0].abs().max() < 10 < 1e3 < stepped(own.CorrectsTwice, steps=200)[0].abs().max()
    )


def test_the_wrapper_cannot_be_saved(own):
    assert stepped(own.OrthoGrad)[1].state_dict()["state"]
    with pytest.raises(AttributeError):
        stepped(own.KeepsNoCheckpoint)[1].state_dict()


def test_foreach_crashes_under_a_default_of_float64(own, torch):
    stepped(own.CountsInDefaultDtype, foreach=True)
    torch.set_default_dtype(torch.float64)
    try:
        stepped(own.CountsInTensor, foreach=True)
        with pytest.raises(RuntimeError, match="share a dtype"):
            stepped(own.CountsInDefaultDtype, foreach=True)
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_late_gradient_finds_no_state(own, torch):
    def late(kind):
        optimizer, p = stepped(kind)[1], torch.ones(2)
        optimizer.add_param_group({"params": [p]})
        p.grad = torch.ones(2)
        optimizer.step()

    late(own.AdamG)
    with pytest.raises(KeyError, match="step"):
        late(own.StartsOnce)


def test_adamp_turns_a_zero_gradient_into_nan(own, torch):
    for kind, finite in (own.AdamP, True), (own.GuardsAfterInverting, False):
        p = torch.ones(2, 2)
        p.grad = torch.eye(2)
        kind([p]).step()
        assert p.isfinite().all() == finite


def test_adafactor_changes_its_rate(own):
    assert stepped(own.Adafactor, lr=0.01)[1].param_groups[0]["lr"] == 0.01
    assert stepped(own.OverwritesRate, lr=0.01)[1].param_groups[0]["lr"] == pytest.approx(0.01 * 12.5**0.5)


def test_lamb_cannot_step(own):
    stepped(own.Lamb)
    with pytest.raises(KeyError, match="lamb"):
        stepped(own.LacksKernel)


def test_nesterov_subtracts_its_momentum(own):
    moved = [stepped(kind, (0.0,), lr=1.0)[0].item() for kind in (own.Nesterov, own.LooksBack)]
    assert moved == pytest.approx([-1.9, -0.1])


def test_nero_turns_zero_weights_into_nan(own):
    assert stepped(own.Nero, [[0.0, 0.0]])[0].isfinite().all()
    assert stepped(own.DividesByZeroNorm, [[0.0, 0.0]])[0].isnan().all()


def rates(name, steps, **settings):
    """The rates in use, and those that the scheduler reports."""
    kind = getattr(rebuilt("schedulers", "torch"), name)
    import torch

    optimizer = torch.optim.SGD([{"params": [torch.zeros(1)], "initial_lr": 1.0}], lr=1.0)
    scheduler, seen = kind(optimizer, **settings), []
    for _ in range(steps):
        seen.append((optimizer.param_groups[0]["lr"], *scheduler.get_last_lr()))
        optimizer.step()
        scheduler.step()
    return np.transpose(seen)


def test_the_reported_rate_is_decayed_twice():
    assert rates("Staircase", 5, period=3)[:, 3] == pytest.approx([0.1, 0.1])
    assert rates("ReportsNextDecay", 5, period=3)[:, 3] == pytest.approx([0.1, 0.01])


def test_the_rate_turns_negative():
    assert rates("DecaysBelowZero", 6, warmup=2, total=4).min() < rates("WarmupLinear", 6, warmup=2, total=4).min() == 0


def test_restarts_come_a_step_late():
    assert np.flatnonzero(rates("WarmRestarts", 9, period=1, growth=2)[0] == 1).tolist() == [0, 1, 3, 7]
    assert np.flatnonzero(rates("RestartsLate", 9, period=1, growth=2)[0] == 1).tolist() == [0, 1, 2, 4, 8]


def test_last_epoch_crashes_the_constructor():
    assert rates("WarmRestarts", 1, period=4, last_epoch=1)[0] == pytest.approx([0.5])
    assert (rates("PlacedTooLate", 9, period=4) == rates("WarmRestarts", 9, period=4)).all()
    with pytest.raises(AttributeError, match="position"):
        rates("PlacedTooLate", 1, period=4, last_epoch=1)


def last_update(name, gradients, params=None):
    transformation = getattr(rebuilt("in_optax", "optax"), name).factory(1.0)
    params = np.ones(1, np.float32) if params is None else params
    state = transformation.init(params)
    for g in gradients:
        update, state = transformation.update(np.float32([g]), state, params)
    return update


def test_adan_differs_from_the_second_step():
    assert last_update("adan", [1]) == last_update("adan_with_complement", [1])
    assert abs(last_update("adan", [1, -2]) - last_update("adan_with_complement", [1, -2])) > 0.1


def test_the_first_optimistic_step_jumps():
    assert (last_update("optimistic", [1]), last_update("optimistic_from_zero", [1])) == (-1, -2)


def test_lookahead_breaks_an_optimizer_that_reads_the_parameters():
    params = pytest.importorskip("optax").LookaheadParams.init_synced(np.ones(1, np.float32))
    assert last_update("lookahead", [1], params).fast < 0
    with pytest.raises((TypeError, ValueError)):
        last_update("lookahead_with_both", [1], params)


def test_the_loss_scaling_wrappers():
    own = rebuilt("in_keras", "jax")
    keras = pytest.importorskip("keras")

    def after_a_step(kind):
        optimizer, x = kind(keras.optimizers.SGD(1.0, loss_scale_factor=4.0)), keras.Variable([0.0])
        optimizer.build([x])
        gradient = keras.ops.ones(1) * optimizer.scale_loss(1.0)
        (moved,), state = optimizer.stateless_apply([v.value for v in optimizer.variables], [gradient], [x.value])
        for variable, value in zip(optimizer.variables, state, strict=True):
            variable.assign(value)
        return int(optimizer.iterations.numpy()), moved.item()

    kinds = (keras.optimizers.LossScaleOptimizer, own.NeverCounts, own.UnscalesTwice)
    assert [after_a_step(kind) for kind in kinds] == [(1, -1), (0, -1), (1, -0.25)]


def test_the_mlx_optimizers():
    own = rebuilt("in_mlx", "mlx")

    def after_a_step(optimizer):
        x = optimizer.apply_gradients({"x": own.mx.array([1.0])}, {"x": own.mx.array([4.0])})["x"]
        return x.item(), optimizer.state["x"]["v"].item()

    assert after_a_step(own.Adopt(1.0, (0.5, 0.5))) == (4, 1)
    assert after_a_step(own.AveragesParameters(1.0, (0.5, 0.5))) == (3, 5)
    assert [after_a_step(kind(1.0, weight_decay=0.5))[0] for kind in (own.Momentum, own.DecaysOnlyWithMomentum)] == [
        1,
        3,
    ]


def test_the_first_run_has_a_row_for_each_of_the_twenty(torch):
    blind = importlib.import_module("calibration.reported.blind")
    rows = csv.DictReader(Path(blind.__file__).with_name("first_run.csv").read_text().splitlines())
    assert [row["source"] for row in rows] == [report.source for report in blind.REPORTS]
    assert len({report.source for report in blind.REPORTS}) == 20


@pytest.mark.slow
def test_calibration_counts_only_what_is_not_said_of_the_twin(torch, capsys):
    from calibration.libraries import reported_with_twins
    from calibration.reported.blind import REPORTS
    from tailproof.execution.dispatch import dispatcher

    with dispatcher(jobs=1) as work:
        assert not [*reported_with_twins(work, 0, [each for each in REPORTS if each.twin == "Staircase"])]
    shown = capsys.readouterr().out
    assert ("fail law/schedule/rates" in shown, "law/schedule/restart" in shown) == (True, False)

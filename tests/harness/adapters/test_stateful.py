"""Start, step, save and load, on tensors of any shape, in each library."""

from itertools import islice

import numpy as np
import pytest

from tailproof import UsageError, from_optax, from_torch
from tailproof.adapters.installed import built_in_targets
from tailproof.adapters.source import indented
from tailproof.cases.case import Curve
from tailproof.core.optimizers import Extras, Group, Setup
from tailproof.errors import CannotRunError
from tailproof_reference.algorithms import adamw
from tailproof_reference.schedules.weakly_convex import Constants

pytestmark = pytest.mark.extras

SHAPES = [(), (3,), (2, 1), (2, 3, 1, 2)]
# Keras adds eps before the bias correction, so only a tiny one is the same in all three.
ADAM = {"step": Curve(0.1, -0.5), "betas": (0.9, 0.99), "eps": 1e-16, "weight_decay": 0.1}


def tensors(seed, runs=()):
    return [np.array(np.random.default_rng([seed, i]).normal(size=runs + shape)) for i, shape in enumerate(SHAPES)]


def flat(parts):
    return np.concatenate([part.ravel() for part in parts])


def stepped(optimizer, steps, runs=()):
    for t in steps:
        optimizer.step(t, tensors(t, runs))
    return optimizer.read()


class Scripted:
    def __init__(self, runs):
        self.answers = (flat(tensors(t, runs))[None] for t in range(1, 100))

    def gradient(self, x):
        return next(self.answers)

    def project(self, x):
        return x


@pytest.mark.parametrize("runs", [(), (4,)], ids=["one run", "stacked"])
@pytest.mark.parametrize("library", ["torch", "optax", "keras"])
def test_it_takes_adamws_steps_and_a_fresh_one_goes_on_from_a_saved_state(library, runs):
    start = tensors(0, runs)
    adapter, setup = built_in_targets()[f"{library}.adamw"], Setup(stacked=bool(runs))
    first = adapter.start(start, ADAM, setup)
    halfway = stepped(first, range(1, 4), runs)
    resumed, fresh = (adapter.start(halfway, ADAM, setup) for _ in "12")
    saved, kept = first.save(), flat(halfway)
    end = stepped(first, range(4, 7), runs)
    assert [tensor.shape for tensor in end] == [runs + shape for shape in SHAPES]
    assert np.array_equal(flat(halfway), kept)
    assert np.array_equal(flat(start), flat(tensors(0, runs)))
    *_, expected = islice(adamw(Scripted(runs), flat(start)[None], **ADAM), 6)
    np.testing.assert_allclose(flat(end), expected[0], atol=1e-6)

    resumed.load(saved)
    assert np.array_equal(flat(stepped(resumed, range(4, 7), runs)), flat(end))
    assert not np.allclose(flat(stepped(fresh, range(4, 7), runs)), flat(end))


def test_pytorch_saves_its_scheduler_and_takes_groups_and_absent_gradients():
    import torch

    def factory(params, constants):
        optimizer = torch.optim.SGD(params, lr=1.0)
        return optimizer, torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    adapter, zeros = from_torch(factory, "sgd", schedule="theorem-4.4"), [np.zeros(()), np.zeros(2)]
    arguments = {"constants": Constants(lipschitz=1, sigma=1, horizon=1)}
    first, resumed = (adapter.start(zeros, arguments, Setup(groups=(Group(1), Group(1)))) for _ in "12")
    first.step(1, [None, np.ones(2)])
    assert flat(first.read()).tolist() == [0, -1, -1]
    resumed.load(first.save())
    resumed.step(2, [np.ones(()), None])
    assert flat(resumed.read()).tolist() == [-0.5, 0, 0]


@pytest.mark.parametrize("compiled", [None, True])
@pytest.mark.parametrize("library", ["torch", "optax", "keras"])
def test_it_keeps_its_parameters_in_their_dtype_until_they_are_written(library, compiled):
    setup = Setup("bfloat16", compiled=compiled)
    optimizer = built_in_targets()[f"{library}.sgd"].start([np.array([1.001])], {"step": 1.0}, setup)
    assert optimizer.read() == [1.0]
    for t, gradient, expected in (1, 0.5, 0.5), (2, 1e-4, 0.5), (3, 0.25, 0.25):  # the second step is lost to rounding
        optimizer.step(t, [np.array([gradient])])
        assert optimizer.read() == [expected]
    optimizer.write([np.array([3.0])])
    optimizer.step(4, [np.ones(1)])
    assert optimizer.read() == [2.0]


# The second gradient overflows float32 once it is scaled by 2^100, and the fourth no longer does at 2^99.
OVERFLOWING = [[np.array([3.0, 4.0])], [np.array([3e8, 4e8])], [np.array([0.0, 0.5])], [np.array([3e8, 4e8])]]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize(
    ("threshold", "expected"),
    [
        (None, [[-3, -4], [-3, -4], [-3, -4.5], [-3e8, -4e8]]),
        (1.0, [[-0.6, -0.8], [-0.6, -0.8], [-0.6, -1.3], [-1.2, -2.1]]),
    ],
)
def test_pytorchs_loss_scaler_unscales_before_clipping_skips_an_overflow_and_is_saved(threshold, expected, fused):
    import torch

    adapter = from_torch(torch.optim.SGD, clip=threshold and torch.nn.utils.clip_grad_norm_)
    arguments = {"step": 1.0} | ({"threshold": threshold} if threshold else {})
    setup, path = Setup("float32", {"fused": fused}, loss_scale=2.0**100), []
    optimizer = adapter.start([np.zeros(2)], arguments, setup)
    for t, gradients in enumerate(OVERFLOWING, 1):
        if t == 3:
            saved, optimizer = optimizer.save(), adapter.start(optimizer.read(), arguments, setup)
            optimizer.load(saved)
        optimizer.step(t, gradients)
        path.append(optimizer.read())
    np.testing.assert_allclose(np.squeeze(path), expected, rtol=1e-6)

    code, names = adapter.plain_code(arguments, setup, Extras(resume_at=3)), {}
    exec("\n".join([*code.preamble, *code.definitions, "def run(start, gradients):", *indented(*code.body)]), names)
    assert np.array_equal(list(names["run"]([np.zeros(2)], OVERFLOWING)), path)


def test_a_stage_that_cannot_run_is_refused():
    with pytest.raises(CannotRunError, match="float16"):
        built_in_targets()["torch.sgd"].start([np.zeros(2)], {"step": 1.0}, Setup("float16", loss_scale=8.0))
    with pytest.raises(UsageError, match="optax takes no clip="):
        from_optax(lambda learning_rate: None, clip=print)


@pytest.mark.parametrize("compiled", [True, False])
def test_optax_is_given_each_tensor_in_its_shape_and_precision_although_they_travel_as_one_vector(compiled):
    import optax

    shapes, seen = [(2, 3), (), (0, 2), (4,)], set()

    def factory(learning_rate):
        def update(gradients, params):
            changes = [-learning_rate * gradient for gradient in gradients]
            seen.add(tuple((each.shape, str(each.dtype)) for each in params + changes))
            return changes

        return optax.stateless(update)

    start = [i + np.arange(np.prod(shape), dtype=float).reshape(shape) for i, shape in enumerate(shapes)]
    optimizer = from_optax(factory).start(start, {"step": 0.25}, Setup("float32", compiled=compiled))
    optimizer.step(1, start)
    assert seen == {tuple((shape, "float32") for shape in shapes * 2)}
    for found, before in zip(optimizer.read(), start, strict=True):
        np.testing.assert_array_equal(found, 0.75 * before, strict=True)

"""Wrappers that change what a training loop hands to the optimizer: Keras's loss scaling, and optax's Lookahead."""

import numpy as np
import pytest

from support import result
from tailproof import Verdict, from_keras, from_optax
from tailproof.adapters.keras import back_end
from tailproof.checks.scripted.reproductions import outcome
from tailproof.core.optimizers import Setup
from tailproof.errors import CannotRunError

pytestmark = pytest.mark.extras


def after(steps, adapter, **setup):
    """Where steps of rate 1 on a gradient of 1 lead from 0."""
    optimizer = adapter.start([np.zeros(1)], {"step": 1.0}, Setup(**setup))
    for t in range(1, steps + 1):
        optimizer.step(t, [np.ones(1)])
    return optimizer.read()[0].item()


def statically_scaled(learning_rate):
    return back_end.imported().optimizers.SGD(learning_rate, loss_scale_factor=4.0)


def dynamically_scaled(learning_rate):
    optimizers = back_end.imported().optimizers
    return optimizers.LossScaleOptimizer(optimizers.SGD(learning_rate), dynamic_growth_steps=2)


@pytest.mark.parametrize("compiled", [None, True])
@pytest.mark.parametrize("factory", [statically_scaled, dynamically_scaled])
def test_keras_gets_the_gradients_of_its_scaled_loss_also_once_the_scale_has_grown(factory, compiled):
    assert after(3, from_keras(factory), compiled=compiled) == -3


def test_a_scaled_loss_is_not_tried_in_float16():
    with pytest.raises(CannotRunError, match="float16 cannot hold"):
        after(1, from_keras(dynamically_scaled), dtype="float16")


@pytest.mark.parametrize("compiled", [None, False])
def test_lookahead_goes_halfway_back_to_its_slow_parameters(compiled):
    optax = pytest.importorskip("optax")
    adapter = from_optax(lambda learning_rate: optax.lookahead(optax.sgd(learning_rate), 2, 0.5))
    assert [after(steps, adapter, compiled=compiled) for steps in (1, 2, 3, 4)] == [-1, -1, -2, -2]


FAULTY = {
    "keras": """
import keras

class UnscalesTwice(keras.optimizers.LossScaleOptimizer):
    def __init__(self, inner):
        super().__init__(inner)
        inner.loss_scale_factor = FAULT

def make(learning_rate):
    return UnscalesTwice(keras.optimizers.SGD(learning_rate))

target = tailproof.from_keras(make, "sgd")
""",
    "optax": """
import optax

def make(learning_rate):
    return optax.lookahead(optax.sgd(learning_rate), 2, 1 / (FAULT or 1))

target = tailproof.from_optax(make, "sgd")
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("library", FAULTY)
def test_a_wrappers_failure_has_a_program_that_passes_once_it_is_mended(library, tmp_path):
    back_end.choose_back_end()
    (file := tmp_path / "wrapper.py").write_text(f"import tailproof\nFAULT = 4.0\n{FAULTY[library]}")
    found = result(f"{file}:target", "step/generated")
    assert (found.verdict, outcome(found.reproduction)) == (Verdict.FAIL, "AssertionError")
    assert outcome(found.reproduction.replace("FAULT = 4.0", "FAULT = None")) == ""

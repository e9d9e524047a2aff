"""The delay that one spike causes, against values that are worked out by hand."""

import math

import numpy as np
import pytest

from support import result
from tailproof.checks import delay
from tailproof.checks.delay import SPIKE, DelayLaw


def path_of(memory=None, threshold=math.inf):
    """SGD, or with `memory(v, g, t)` a method that divides by the root of that second moment."""

    def path(gradients):
        x, v, iterates = np.zeros(4), 0, []
        for t, g in enumerate(gradients, start=1):
            g = g * min(1, threshold / np.linalg.norm(g))
            v = memory(v, g, t) if memory else 1
            x = 0.9999 * x - 0.01 * g / np.sqrt(v)
            iterates.append(x)
        return np.array(iterates)

    return path


def fading(beta):
    """Its steps are half their usual length once (1 - beta) beta^t SPIKE^2 has fallen to 3."""
    return path_of(lambda v, g, t: beta * v + (1 - beta) * g**2), math.log((1 - beta) * SPIKE**2 / 3) / (1 - beta)


@pytest.mark.parametrize(
    ("path", "steps", "law"),
    [
        (path_of(), SPIKE, DelayLaw.PROPORTIONAL),
        (path_of(threshold=10), 5, DelayLaw.BOUNDED),
        (*fading(0.99), DelayLaw.FADING),
        (*fading(0.999), DelayLaw.FADING),
        (path_of(lambda v, g, t: v + g**2), math.inf, DelayLaw.LASTING),
        (path_of(lambda v, g, t: np.maximum(v, g**2)), math.inf, DelayLaw.LASTING),
    ],
)
def test_the_delay_has_its_law_and_its_size(path, steps, law):
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size=(delay.STEPS, 4))
    assert delay.delay(path, signs) == (law, pytest.approx(steps, rel=0.3))


def test_a_stall_with_no_end_outweighs_a_throw_that_grows():
    """This AdaGrad divides by the earlier gradients alone, so the spike both throws it and stops it."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size=(delay.STEPS, 4))

    def path(gradients):
        earlier = np.cumsum(gradients**2, axis=0) - gradients**2
        return np.cumsum(-0.01 * gradients / np.sqrt(1 + earlier), axis=0)

    assert delay.delay(path, signs) == (DelayLaw.LASTING, math.inf)


def test_a_method_that_ignores_its_gradients_has_no_delay():
    assert delay.delay(np.zeros_like, np.ones((delay.STEPS, 4))) is None


@pytest.mark.extras
@pytest.mark.slow
@pytest.mark.parametrize(("name", "law"), [("Adafactor", DelayLaw.FADING), ("Adagrad", DelayLaw.LASTING)])
def test_a_memory_that_fades_late_is_told_from_one_that_never_does(name, law):
    assert result(f"torch.optim:{name}", "edge/after-spike").data["delay"]["law"] == law


@pytest.mark.extras
def test_an_optimizer_that_needs_the_loss_is_given_one():
    found = result("pytorch_optimizer:AliG", "edge/after-spike")
    assert found.data["delay"]["law"] == DelayLaw.BOUNDED  # Polyak's step shrinks as the gradient grows
    assert "needs the loss" in found.details[-1]

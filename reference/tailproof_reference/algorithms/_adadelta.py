from collections.abc import Iterator
from itertools import count

import numpy as np

from tailproof_reference.estimators import moving_rms
from tailproof_reference.interfaces import Oracle, Part, Points, Schedule
from tailproof_reference.primitives import hypot


def adadelta(
    oracle: Oracle,
    x: Points,
    *,
    step: Schedule,
    smoothing: float,
    eps: float,
    weight_decay: float,
    average_gradients: Part = moving_rms,
    average_updates: Part = moving_rms,
    with_eps: Part = lambda root, eps: hypot(root, np.sqrt(eps)),
) -> Iterator[Points]:
    """Adadelta (Zeiler, 2012), on the loss plus weight_decay |x|^2 / 2.

        v[t] = smoothing * v[t-1] + (1 - smoothing) * g[t]^2,  v[0] = 0
        d[t] = sqrt(u[t-1] + eps) / sqrt(v[t] + eps) * g[t]
        u[t] = smoothing * u[t-1] + (1 - smoothing) * d[t]^2,  u[0] = 0
        x[t+1] = project(x[t] - step(t) * d[t])

    The paper's method has no step size. As in PyTorch, optax and Keras, the step scales d[t] and does not enter u.
    """
    gradient_root = update_root = np.zeros_like(x)
    for t in count(1):
        g = oracle.gradient(x) + weight_decay * x
        gradient_root = average_gradients(gradient_root, g, smoothing)
        update = with_eps(update_root, eps) * (g / with_eps(gradient_root, eps))
        update_root = average_updates(update_root, update, smoothing)
        x = oracle.project(x - step(t) * update)
        yield x

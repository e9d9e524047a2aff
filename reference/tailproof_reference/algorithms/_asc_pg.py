from collections.abc import Iterator
from itertools import count

import numpy as np

from tailproof_reference.interfaces import Oracle, Points, Schedule
from tailproof_reference.primitives import transposed_product


def asc_pg(oracle: Oracle, x: Points, *, step: Schedule, averaging: Schedule) -> Iterator[Points]:
    """Accelerated stochastic compositional gradient, with no regularizer (Wang, Liu and Fang, 2017).

        x[t+1] = x[t] - step(t) * J(x[t])' grad f(y[t]),  y[1] = 0
        y[t+1] = (1 - averaging(t)) * y[t] + averaging(t) * g(x[t] + (x[t+1] - x[t]) / averaging(t))

    Each evaluation has a draw of its own. With bounded variance, a step ~ t^(-5/9) and averaging ~ t^(-4/9), the
    squared gradient norm reaches O(T^(-4/9)). The update and the rule were seen only in others' code. The rate is not
    confirmed at a source: Han et al. (2026) give the slower T^(-2/7).
    """
    estimate = np.zeros_like(x, shape=(x.shape[0], oracle.inner_dimension))
    for t in count(1):
        gradient = transposed_product(
            oracle.jacobian(x, oracle.draw(1)), oracle.outer_gradient(estimate, oracle.draw(1))
        )
        previous, x = x, x - step(t) * gradient
        ahead = previous + (x - previous) / averaging(t)  # as printed: a replay must allow for this form's cancellation
        estimate = (1 - averaging(t)) * estimate + averaging(t) * oracle.inner(ahead, oracle.draw(1))
        yield x

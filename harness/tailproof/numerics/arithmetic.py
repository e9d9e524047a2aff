"""The error bound of +, -, *, /, sqrt and hypot. It is compiled, because these operations are most of a replay.

It equals the general rule of `rounding.py` bit for bit: move each operand by its error, and add up how far the result
moves.
"""

import numpy as np

from tailproof_reference.kernels.jit import elementwise, inline, kernel

OPERATIONS: dict[np.ufunc, int] = {np.add: 0, np.subtract: 1, np.multiply: 2, np.divide: 3, np.hypot: 4, np.sqrt: 5}
EXACT = -1.0
"""Marks an operand that is a plain number, and so has no error."""


@inline
def _apply(operation: float, a: float, b: float) -> float:
    if operation > 3:
        return np.hypot(a, b) if operation == 4 else np.sqrt(a)
    return a + b if operation == 0 else a - b if operation == 1 else a * b if operation == 2 else np.divide(a, b)


@inline
def _bound(operation: float, a: float, a_error: float, b: float, b_error: float, eps: float, margin: float) -> float:
    result, error = _apply(operation, a, b), 0.0
    if a_error != EXACT:
        up, down = _apply(operation, a + a_error, b), _apply(operation, a - a_error, b)
        error += np.fmax(abs(up - result), abs(down - result))
    if b_error != EXACT:
        up, down = _apply(operation, a, b + b_error), _apply(operation, a, b - b_error)
        error += np.fmax(abs(up - result), abs(down - result))
    if operation == 4:
        error += np.hypot(result, margin) - result
    return (np.inf if operation == 3 and margin * b_error > abs(b) else error) + eps * abs(result)


@elementwise
def bound(operation: float, a: float, a_error: float, b: float, b_error: float, eps: float, margin: float) -> float:
    """The result's error bound, with its own rounding.

    A quotient's is infinite if the divisor is within `margin` errors of 0. A hypot may lose a term of size `margin`.
    """
    return _bound(operation, a, a_error, b, b_error, eps, margin)


@kernel
def on_numbers(
    operation: int, a: float, a_error: float, b: float, b_error: float, eps: float, margin: float
) -> tuple[float, float]:
    """The result and its `bound`, without the cost of broadcasting."""
    return _apply(operation, a, b), _bound(operation, a, a_error, b, b_error, eps, margin)

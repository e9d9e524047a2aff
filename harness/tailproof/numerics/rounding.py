"""Numbers that carry a bound on their rounding error.

The reference runs on these during a replay, so the tolerance of a step follows from the algorithm's source code. It
grows with every term that entered the step or the state, even one that then cancelled or was projected away.
"""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tailproof.numerics import arithmetic
from tailproof_reference.interfaces import Floats
from tailproof_reference.primitives import norm

SAFETY = 4
"""The tolerance, in error bounds. Reordered arithmetic may differ by that much: about 16 eps times the largest term."""


_SUBNORMAL = 1e-300  # below this, rounding errors are absolute


class Precision(NamedTuple):
    eps: float
    smallest: float
    """The smallest normal number."""
    largest: float


PRECISIONS = {
    "float64": Precision(2.0**-52, 2.0**-1022, 1.79e308),
    "float32": Precision(2.0**-23, 2.0**-126, 3.4e38),
    "float16": Precision(2.0**-10, 2.0**-14, 65504.0),
    "bfloat16": Precision(2.0**-7, 2.0**-126, 3.39e38),
}
HALF_PRECISIONS = ("float16", "bfloat16")
# For each eps, the largest square that can underflow to 0. JAX flushes subnormal numbers to 0, except in float16.
LOST_SQUARES = {p.eps: p.smallest * (p.eps if name == "float16" else 1) for name, p in PRECISIONS.items()}
_SMALLEST = {p.eps: p.smallest for p in PRECISIONS.values()}
_LOST_TERMS = {eps: 2 * square**0.5 for eps, square in LOST_SQUARES.items()}  # other code stores a hypot's two squares


def coarsest(*dtypes: str) -> str:
    return max(dtypes, key=lambda name: PRECISIONS[name].eps)


def held_in(dtype: str, values: Floats) -> Floats:
    """The nearest numbers that a dtype can hold. NumPy has no bfloat16, which is the upper half of a float32."""
    if dtype != "bfloat16":
        return values.astype(dtype).astype(np.float64)
    bits = values.astype(np.float32).ravel().view(np.uint32)
    upper = (bits + (0x7FFF + (bits >> 16 & 1))) & 0xFFFF0000  # a tie goes to the even neighbour
    return upper.view(np.float32).astype(np.float64).reshape(values.shape)


class UndecidedError(Exception):
    """The code branched on a condition that rounding could flip, so no later step can be judged."""


def _operators(ufunc: np.ufunc) -> tuple[Any, Any]:
    """An operator and its reflection, which spare the way through NumPy's dispatch."""
    return lambda a, b: _arithmetic(ufunc, a.eps, a, b), lambda b, a: _arithmetic(ufunc, b.eps, a, b)


class Rounded(NDArrayOperatorsMixin):
    """An array with an error bound. It supports NumPy's elementwise functions, comparisons and `_FUNCTIONS`.

    A comparison has an error of 1 where rounding could flip it.
    """

    def __init__(self, value: Any, eps: float, error: Any = 0.0) -> None:
        """Hold `value`, whose bound is `error` plus one more rounding at the relative precision `eps`."""
        self.value, self.eps = value, eps
        self.error = error + eps * np.abs(value)

    __add__, __radd__ = _operators(np.add)
    __sub__, __rsub__ = _operators(np.subtract)
    __mul__, __rmul__ = _operators(np.multiply)
    __truediv__, __rtruediv__ = _operators(np.divide)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "reduce" and ufunc in _REDUCTIONS:
            return _REDUCTIONS[ufunc](ufunc.reduce, self.eps, *operands, **options)
        if method != "__call__" or options:
            return NotImplemented
        rule = _arithmetic if ufunc in arithmetic.OPERATIONS else _product if ufunc.signature else _elementwise
        return rule(ufunc, self.eps, *operands)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        return _FUNCTIONS[function](function, self.eps, *args, **kwargs) if function in _FUNCTIONS else NotImplemented

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a plain array would lose the bound on its rounding error")

    def __bool__(self) -> bool:
        if np.any(self.error > 0) and (self.value.dtype == bool or not np.abs(self.value) > SAFETY * self.error):
            raise UndecidedError
        return bool(self.value)

    def __getitem__(self, index: Any) -> "Rounded":
        return _exact(self.value[index], self.eps, self.error[index])

    def __len__(self) -> int:
        return len(self.value)

    def __getattr__(self, name: str) -> Any:
        """The attributes of an array, and those of its methods that are also functions of NumPy."""
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(np.asarray(self.value), name)
        if name in ("T", "mT"):
            return _exact(getattr(self.value, name), self.eps, getattr(self.error, name))
        if name in ("reshape", "transpose", "flatten"):  # unlike np.reshape, these methods take the axes one by one
            return partial(_rearranged, getattr(np.ndarray, name), self.eps, self)
        if hasattr(np.ndarray, name) and getattr(np, name, None) in _FUNCTIONS:
            return partial(getattr(np, name), self)
        raise AttributeError(f"a replay cannot follow the rounding error through .{name}")

    def tolerance(self) -> Floats:
        """Return, for each run, how far from `value` a correct computation can end."""
        return SAFETY * norm(self.error) + _SUBNORMAL

    def excess(self, other: Floats) -> Floats:
        """Return each run's distance from `other`, in tolerances: at most 1 where they agree, and inf for nan."""
        ratio = (norm(other - self.value) / self.tolerance()).ravel()
        return np.fmin(ratio, np.inf)


def value_of(number: Any) -> Any:
    return number.value if isinstance(number, Rounded) else number


def _error_of(number: Any) -> Any:
    return number.error if isinstance(number, Rounded) else np.zeros(np.shape(number))


def _exact(value: Any, eps: float, error: Any) -> Rounded:
    """The result of an operation that rounds nothing."""
    result = Rounded.__new__(Rounded)
    result.value, result.eps, result.error = value, eps, error + np.zeros(np.shape(value))
    return result


def _arithmetic(ufunc: np.ufunc, eps: float, first: Any, second: Any = 0.0) -> Rounded:
    """A compiled shortcut for `_elementwise`, with the same result."""
    a, a_error = (first.value, first.error) if isinstance(first, Rounded) else (first, arithmetic.EXACT)
    b, b_error = (second.value, second.error) if isinstance(second, Rounded) else (second, arithmetic.EXACT)
    operation, margin = arithmetic.OPERATIONS[ufunc], _LOST_TERMS.get(eps, 0.0) if ufunc is np.hypot else 2.0 * SAFETY
    result = Rounded.__new__(Rounded)
    result.eps = eps
    if type(a) in _NUMBERS and type(b) in _NUMBERS and type(a_error) in _NUMBERS and type(b_error) in _NUMBERS:
        value, error = arithmetic.on_numbers(operation, float(a), float(a_error), float(b), float(b_error), eps, margin)
        result.value, result.error = np.float64(value), np.float64(error)
        return result
    result.value = ufunc(*(a, b)[: ufunc.nin])
    if result.value.dtype != np.float64:
        return _elementwise(ufunc, eps, *(first, second)[: ufunc.nin])
    result.error = arithmetic.bound(float(operation), a, a_error, b, b_error, eps, margin)
    return result


def _elementwise(ufunc: np.ufunc, eps: float, *operands: Any) -> Rounded:
    values = [value_of(operand) for operand in operands]
    result = ufunc(*values)
    if ufunc in _COMPARISONS:
        undecided = ~(np.abs(values[0] - values[1]) >= SAFETY * sum(map(_error_of, operands)))
        return _exact(result, eps, 1.0 * undecided)
    if result.dtype == bool:
        return _exact(result, eps, np.minimum(sum(map(_error_of, operands)), 1) * (ufunc in _CONNECTIVES))
    if ufunc is np.sign:  # a number that is this small may have underflowed to 0
        size = np.abs(values[0])
        undecided = ~(size >= SAFETY * (operands[0].error + _SMALLEST.get(eps, 0.0) * (size > 0)))
        return Rounded(result, eps, 2.0 * undecided)
    error: Any = 0.0
    for i, operand in enumerate(operands):
        if isinstance(operand, Rounded):
            up = ufunc(*values[:i], operand.value + operand.error, *values[i + 1 :])
            down = ufunc(*values[:i], operand.value - operand.error, *values[i + 1 :])
            error = error + np.fmax(abs(up - result), abs(down - result))
    if ufunc is np.hypot:
        error = error + (np.hypot(result, _LOST_TERMS.get(eps, 0.0)) - result)
    if ufunc is np.divide and isinstance(divisor := operands[1], Rounded):  # no bound holds near the pole
        error = np.where(2 * SAFETY * divisor.error > np.abs(divisor.value), np.inf, error)
    return Rounded(result, eps, error)


def _rearranged(function: Callable[..., Any], eps: float, arrays: Any, *args: Any, **kwargs: Any) -> Any:
    """A function that only moves entries moves their errors with them. It may take or return a list of arrays."""
    values, errors = (
        function([*map(part, arrays)] if isinstance(arrays, list | tuple) else part(arrays), *args, **kwargs)
        for part in (value_of, _error_of)
    )
    if isinstance(values, list):
        return [_exact(value, eps, error) for value, error in zip(values, errors, strict=True)]
    return _exact(values, eps, errors)


def _summed(function: Callable[..., Any], eps: float, v: Rounded, *args: Any, **kwargs: Any) -> Rounded:
    """A sum, a mean or a norm obeys the triangle inequality. In any order, each of its terms may round once."""
    result = function(v.value, *args, **kwargs)
    terms = v.size if function is np.cumsum else v.size / np.size(result)
    return Rounded(result, eps, function(v.error + terms / 2 * eps * np.abs(v.value), *args, **kwargs))


def _extreme(function: Callable[..., Any], eps: float, v: Rounded, *args: Any, **kwargs: Any) -> Rounded:
    low, result, high = (function(v.value + sign * v.error, *args, **kwargs) for sign in (-1, 0, 1))
    return _exact(function(v.value, *args, **kwargs), eps, np.maximum(high - result, result - low))


def _product(function: Callable[..., Any], eps: float, *operands: Any, **kwargs: Any) -> Rounded:
    """A sum of products, such as a product of matrices."""
    places = [i for i, operand in enumerate(operands) if isinstance(operand, Rounded | np.ndarray)]

    def of(part: Callable[[int], Any]) -> Any:
        return function(*(part(i) if i in places else each for i, each in enumerate(operands)), **kwargs)

    sizes = {i: np.abs(value_of(operands[i])) + _error_of(operands[i]) for i in places}
    summing = of(lambda i: np.ones_like(sizes[i])) / 2 * eps * of(sizes.__getitem__)
    carried = sum(of(lambda i, one=one: _error_of(operands[i]) if i == one else sizes[i]) for one in places)  # type: ignore[misc]
    return Rounded(of(lambda i: value_of(operands[i])), eps, carried + summing)


def _constant(function: Callable[..., Any], eps: float, like: Rounded, *args: Any, **kwargs: Any) -> Rounded:
    return Rounded(function(like.value, *args, **kwargs), eps)


def _chosen(function: Callable[..., Any], eps: float, condition: Any, first: Any, second: Any) -> Rounded:
    """Where rounding could flip the condition, either branch may be taken."""
    holds, (a, b), errors = value_of(condition), map(value_of, (first, second)), [*map(_error_of, (first, second))]
    either = np.nan_to_num(np.abs(a - b) + errors[0] + errors[1], nan=np.inf, posinf=np.inf)
    return _exact(np.where(holds, a, b), eps, np.where(_error_of(condition) > 0, either, np.where(holds, *errors)))


def _clipped(function: Callable[..., Any], eps: float, v: Rounded, low: Any = None, high: Any = None) -> Any:
    v = v if low is None else np.maximum(v, low)
    return v if high is None else np.minimum(v, high)


_NUMBERS = {int, float, np.float64}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
_CONNECTIVES = {np.logical_and, np.logical_or, np.logical_not, np.bitwise_and, np.bitwise_or, np.invert}
_REDUCTIONS: dict[np.ufunc, Callable[..., Rounded]] = {
    np.add: _summed,
    np.hypot: _summed,
    np.maximum: _extreme,
    np.minimum: _extreme,
}
_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    attrgetter(name)(np): rule
    for rule, names in {
        _rearranged: "reshape ravel squeeze expand_dims transpose matrix_transpose swapaxes moveaxis broadcast_to copy "
        "concatenate stack split diagonal",
        _summed: "sum mean cumsum trace linalg.norm",
        _extreme: "max min",
        _product: "dot outer tensordot einsum",
        _constant: "zeros_like ones_like full_like",
        _chosen: "where",
        _clipped: "clip",
    }.items()
    for name in names.split()
}

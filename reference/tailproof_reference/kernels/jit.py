"""How kernels are compiled, and the machine instructions that Python has no name for."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numba import njit, types, vectorize
from numba.extending import intrinsic, register_jitable

from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.kernels.lanes import WIDTH, call, like

U = np.uint64
"""Wraps every integer constant that meets a word, because numba makes uint64 + int signed."""

_Function = TypeVar("_Function", bound=Callable[..., Any])

# fastmath would make isnan(nan) false and delete the rounding tricks of elementary.py, and a helper inherits it from
# its first caller unless told otherwise. Python's error model would stop division from vectorizing.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls."""
    compiled = njit(**_OPTIONS, nogil=True)(function)
    with suppress(RuntimeError):  # neither the install nor the user's home can be written: compile in every process
        compiled.enable_caching()
    return compiled


def inline(function: _Function) -> _Function:
    """Let kernels call a function. It gets no entry from Python, which would take longer to compile than most do."""
    return register_jitable(**_OPTIONS, forceinline=True)(function)


def elementwise(function: Callable[..., float]) -> Callable[..., Any]:
    """Compile a function of floats, at its first call, into one that broadcasts as NumPy's do."""

    @cache
    def compiled() -> Any:
        signature = types.float64(*[types.float64] * function.__code__.co_argcount)
        try:
            return vectorize([signature], cache=True)(function).ufunc
        except RuntimeError:  # as in `kernel`
            return vectorize([signature])(function).ufunc

    return lambda *arrays: compiled()(*arrays)


def columns(points: Points) -> Floats:
    """`points` as kernels take them, runs last. It is a view if they are in Fortran order."""
    return np.ascontiguousarray(points.T, dtype=np.float64)


def _fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    real = like(types.float64, a, b, c)
    name = "llvm.fma.f64" if real == types.float64 else f"llvm.fma.v{WIDTH}f64"
    return real(real, real, real), lambda _context, builder, _signature, args: call(builder, name, args[0].type, *args)


def _conversion(instruction: str, source: Any, target: Any) -> Any:
    def convert(_context: Any, value: Any) -> Any:
        result = like(target, value)
        return result(like(source, value)), lambda context, builder, _, args: getattr(builder, instruction)(
            args[0], context.get_value_type(result)
        )

    return intrinsic(convert)


# Each takes numbers or lanes.
fma: Callable[[float, float, float], float] = intrinsic(_fma)
as_bits: Callable[[float], np.uint64] = _conversion("bitcast", types.float64, types.uint64)
as_float: Callable[[np.uint64], float] = _conversion("bitcast", types.uint64, types.float64)
nearest_float: Callable[[np.uint64], float] = _conversion("uitofp", types.uint64, types.float64)

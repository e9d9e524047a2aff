"""Hide a call from coverage.py. Its tracer slows all Python code, and not just the files that it measures."""

import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


def unwatched(function: Callable[_Arguments, _Answer], *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Answer:
    """Call the function. A debugger still sees the call."""
    tracer = sys.gettrace()
    if not type(tracer).__module__.startswith("coverage"):
        return function(*args, **kwargs)
    sys.settrace(None)
    try:
        return function(*args, **kwargs)
    finally:
        sys.settrace(tracer)

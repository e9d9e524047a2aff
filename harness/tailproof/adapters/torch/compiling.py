"""An optimizer that calls torch.compile.

Left alone, it would compile for each of hundreds of shapes and arguments, at seconds each, or pass its recompile limit
and silently run uncompiled. So it runs uncompiled unless `Setup.compiled` is set, and then with no such limit.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from inspect import isfunction
from typing import Any

import torch

CAN_SWITCH_OFF = hasattr(torch.compiler, "set_stance")  # new in PyTorch 2.6
_PROBES = (((7, 11),), ((13,),), ((64, 64),), ((2, 7, 3, 3),))  # no check has compiled code for these shapes


def calls_compile(step_on: Callable[[tuple[tuple[int, ...], ...]], None]) -> bool | None:
    """Whether a step on tensors of some shapes reaches compiled code. None if no step could be taken."""
    if not CAN_SWITCH_OFF:
        return False
    found = None
    with torch.compiler.set_stance("fail_on_recompile"):
        for shapes in _PROBES:
            with suppress(Exception):
                try:
                    step_on(shapes)
                except RuntimeError as error:
                    if "fail_on_recompile" in str(error):
                        return True
                    raise
                found = False
    return found


def stance(compiled: bool | None) -> AbstractContextManager[Any]:
    return _always_compiled() if compiled else _never_compiled()


@contextmanager
def _never_compiled() -> Iterator[None]:
    """torchao calls torch.compile for each tensor in each step, which takes thrice as long as the step itself."""
    original, torch.compile = torch.compile, partial(_compile_later, torch.compile)
    try:
        with torch.compiler.set_stance("force_eager"):
            yield
    finally:
        torch.compile = original


def _compile_later(original: Callable[..., Any], model: Any = None, **options: Any) -> Any:
    """An optimizer may keep the result, so that must compile once compiling is switched on again."""
    if not isfunction(model):
        return original(model, **options)
    compiled = cache(partial(original, model, **options))
    return lambda *args, **kwargs: (compiled() if torch.compile is original else model)(*args, **kwargs)


@contextmanager
def _always_compiled() -> Iterator[None]:
    from torch._dynamo.utils import disable_cache_limit

    with disable_cache_limit():
        yield

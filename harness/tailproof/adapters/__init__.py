"""A framework's optimizer or another language's program, as code under test. Nothing heavy loads before it is used.

Each function takes an algorithm's name, or none for a method that claims no known one, and then the keywords of
`implements`. A factory is called afresh for every run, with the algorithm's arguments under its library's usual names.
`name` is the optimizer's name in the results.
"""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tailproof.core.declaration import Declaration

if TYPE_CHECKING:
    from tailproof.adapters.base import Adapter, ExternalCode


def from_torch(
    factory: Callable[..., Any],
    algorithm: str | None = None,
    *,
    clip: Callable[..., Any] | None = None,
    schedule: str | None = None,
    name: str | None = None,
    **conventions: Any,
) -> "Adapter":
    """`factory(params, lr=..., ...)` returns a `torch.optim.Optimizer`, or one and its scheduler.
    A factory whose first parameter is `optimizer` returns a scheduler alone.

    Unless the optimizer takes the threshold itself, `clip(params, threshold)` is called before each step.
    """
    from tailproof.adapters.torch.adapter import TorchAdapter
    from tailproof.adapters.torch.schedulers import TorchSchedulerAdapter

    is_scheduler = not TorchAdapter.recognizes(factory) and TorchSchedulerAdapter.is_scheduler(factory)
    return (TorchSchedulerAdapter if is_scheduler else TorchAdapter)(
        factory, algorithm, clip=clip, schedule=schedule, name=name, **conventions
    )


def from_optax(
    factory: Callable[..., Any],
    algorithm: str | None = None,
    *,
    schedule: str | None = None,
    name: str | None = None,
    **conventions: Any,
) -> "Adapter":
    """`factory(learning_rate=..., ...)` returns a gradient transformation."""
    from tailproof.adapters.optax.adapter import OptaxAdapter

    return OptaxAdapter(factory, algorithm, schedule=schedule, name=name, **conventions)


def from_keras(
    factory: Callable[..., Any],
    algorithm: str | None = None,
    *,
    schedule: str | None = None,
    name: str | None = None,
    **conventions: Any,
) -> "Adapter":
    """`factory(learning_rate=..., ...)` returns a Keras 3 optimizer."""
    from tailproof.adapters.keras.adapter import KerasAdapter

    return KerasAdapter(factory, algorithm, schedule=schedule, name=name, **conventions)


def from_program(
    command: str | Sequence[str | os.PathLike[str]],
    algorithm: str | None = None,
    *,
    schedule: str | None = None,
    name: str | None = None,
    **conventions: Any,
) -> "ExternalCode":
    """A program that speaks the protocol of docs/plugging-in.md. It is started without a shell."""
    from tailproof.adapters.program import Program

    words = _words(command) if isinstance(command, str) else [os.fspath(word) for word in command]
    return Program(tuple(words), Declaration(algorithm, False, schedule, conventions, name))


def _words(command: str) -> list[str]:
    """On Windows a backslash separates folders and escapes nothing, and only double quotes hold words together."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape, words.quotes = "", '"'
    return list(words)

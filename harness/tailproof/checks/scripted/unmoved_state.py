"""The parts of an optimizer's state that no script had moved when it saved a checkpoint.

A checkpoint that loses such a part still restores the right value, which is the first one. So resuming proves nothing
about that part. Only the source tells state that has not moved yet from a constant: some step would write the state.
"""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tailproof.cases.scripts import Script
from tailproof.checks.scripted.driving import Way
from tailproof.core.own_code import OwnCode
from tailproof.errors import CandidateError

_NO_STEP = ("init", "reset", "load", "setstate", "add_param_group", "train", "eval")  # in the names of functions


def unmoved_state(way: Way, scripts: Iterable[Script], code: OwnCode) -> list[str]:
    """The names of the numbers that a step of this code may write, and that kept their first value."""
    writes = Counter(name for file in code.files for name in _written_in_steps(file, code.other_optimizers))
    unmoved, moved = set[str](), set[str]()
    for script in scripts:
        first: dict[tuple[str, int], bytes] = {}
        with suppress(CandidateError):
            for t, state in enumerate(_states(way, script)):
                moved.update(key[0] for key, value in state.items() if first.setdefault(key, value) != value)
                if t < 2:  # where the first step creates a number, one of its writes only does that
                    unmoved.update(name for name, _ in state if writes[name] > t)
                elif unmoved <= moved:
                    break
    return sorted(unmoved - moved)


def _states(way: Way, script: Script) -> Iterator[Mapping[tuple[str, int], bytes]]:
    """The state at the start, and after each step before the interruption."""
    start, gradients = script.tensors
    try:
        optimizer = way.factory.start(start, way.arguments(script), way.setup_for(script))
        yield optimizer.state()
        for t, each in enumerate(gradients[: script.interruption - 1], 1):
            optimizer.step(t, each)
            yield optimizer.state()
    except Exception as error:
        raise CandidateError(str(error)) from error


def _written_in_steps(file: Path, other_classes: set[str]) -> Iterator[str]:
    """The key or attribute of each assignment, as in `state["d"] = ...` or `self.count += 1`."""
    with suppress(OSError, SyntaxError):
        module = ast.parse(file.read_bytes())
        module.body = [node for node in module.body if getattr(node, "name", None) not in other_classes]
        for function in ast.walk(module):
            if isinstance(function, ast.FunctionDef) and not any(word in function.name for word in _NO_STEP):
                for node in ast.walk(function):
                    match node:
                        case ast.Subscript(slice=ast.Constant(str(name)), ctx=ast.Store()):
                            yield name
                        case ast.Attribute(attr=name, ctx=ast.Store()):
                            yield name

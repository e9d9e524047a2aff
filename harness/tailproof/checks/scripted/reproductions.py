"""A difference as a program that needs only the optimizer's library, and a trial run of that program."""

import pickle
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np

from tailproof.cases.scripts import Script
from tailproof.checks.scripted.agreement import PathGap
from tailproof.checks.scripted.driving import MICRO_BATCH_WEIGHTS, NEIGHBOURS_GRADIENTS, Nudge, Way
from tailproof.checks.scripted.remote import RemoteWay
from tailproof.core.optimizers import Extras
from tailproof.execution.programs import execute
from tailproof.execution.workers import NoAnswer, Request, WorkerPool

_LONGEST_LITERAL = 64  # numbers that are written out for a side that has no library
_WORST_ENTRIES = 8  # a larger tensor is then compared only in this many entries
_SECONDS = 120  # a program on ranks imports its library once in each


def tried_program(
    script: Script, first: Way | None, second: Way, gap: PathGap | None, steps: int, comment: str, assertion: str = ""
) -> tuple[str | None, str | None]:
    """A program, and its `outcome`.

    Two optimizers from different processes may be unable to share a program. Each is then run against the other's
    numbers, and the second one's program is given if both programs show the gap.
    """
    write = partial(program, script, first, second, gap, steps, comment, assertion=assertion)
    source = write()
    ended = source and _outcome_beside(second, source)
    if ended == "AssertionError" or not (gap and isinstance(first, RemoteWay)):
        return source, ended
    of_first, of_second = write(as_numbers="second"), write(as_numbers="first")
    if not (of_first and of_second):
        return None, None
    ended = _outcome_beside(first, of_first)
    return (of_second, outcome(of_second)) if ended == "AssertionError" else (of_first, ended)


def _outcome_beside(way: Way, source: str) -> str | None:
    """The program's `outcome`, under the import path of the process that holds the optimizer."""
    return way.ask(lambda _: outcome(source)) if isinstance(way, RemoteWay) else outcome(source)


def program(
    script: Script,
    first: Way | None,
    second: Way,
    gap: PathGap | None,
    steps: int,
    comment: str,
    as_numbers: str = "",
    *,
    assertion: str = "",
) -> str | None:
    """A program that ends in the AssertionError of a gap or, with no gap, in the exception that `second` raises.

    An `assertion` takes the place of the last line. With no gap, it calls `run(start, gradients)` itself. The side
    that `as_numbers` names is not run, and its result is written out.
    """
    ways, evaluated = {"first": first if gap else None, "second": second}, steps > script.steps
    seeded, steps = gap is not None and _is_random(second, script), min(steps, script.steps)
    codes = {
        name: way.factory.plain_code(
            way.arguments(script),
            way.setup_for(script),
            Extras(way.usage.resume_at, way.usage.resumed_with, seeded, evaluated),
        )
        for name, way in ways.items()
        if way and not (gap and first and _never_moves(way, script, gap))
    }
    written = {name: code for name, code in codes.items() if code and name != as_numbers}
    if not written or (not gap and "second" not in written):
        return None
    too_long = len(written) < len(codes) and gap is not None and gap.got.size > _LONGEST_LITERAL
    if too_long and assertion:
        return None
    shared = len({tuple(code.definitions) for code in written.values()}) == 1
    lines = [f"# {' '.join(comment.split())}", "import numpy as np"]
    lines += dict.fromkeys(line for code in written.values() for line in code.preamble)
    lines += [*(next(iter(written.values())).definitions if shared else ()), "", *script.source(steps)]
    functions = {name: (*(() if shared else code.definitions), *code.body) for name, code in written.items()}
    names = {body: "run" if len({*functions.values()}) == 1 else name for name, body in functions.items()}
    for body, name in names.items():
        lines += ["", f"def {name}(start, gradients):", *(f"    {line}" for line in body)]
    lines.append("")
    if not gap:
        return "\n".join([*lines, assertion or f"list({_call(names[functions['second']], second, script)})", ""])
    apart = np.nan_to_num(np.abs(gap.expected - gap.got), nan=0, posinf=0)
    worst = np.argsort(np.where(np.isfinite(gap.expected) == np.isfinite(gap.got), apart, np.inf))[-_WORST_ENTRIES:]
    entries = sorted(worst.tolist()) if too_long else slice(None)
    flat = "np.asarray({}, float).ravel()" + f"[{entries}]" * too_long
    for side, result, value in ("first", "expected", gap.expected), ("second", "got", gap.got):
        way = ways[side]
        if way and side in written:
            call = _call(names[functions[side]], way, script)
            lines.append(f"{result} = " + flat.format(f"list({call})[-1][{way.given(script).index(gap.tensor)}]"))
        else:
            known = f"np.array({value[entries].tolist()})" if side in codes else flat.format(f"start[{gap.tensor}]")
            lines.append(f"{result} = {known.replace('nan', 'np.nan').replace('inf', 'np.inf')}")
    # Where one side is inf or nan, the finite entries differ only by rounding.
    tolerance = apart.max() / 2 if np.array_equal(np.isfinite(gap.expected), np.isfinite(gap.got)) else 1e30
    closeness = f"np.testing.assert_allclose(got, expected, rtol=0, atol={tolerance:.2g})"
    return "\n".join([*lines, f"{assertion or closeness}\n"])


def _never_moves(way: Way, script: Script, gap: PathGap) -> bool:
    return gap.tensor not in way.given(script) or all(t in way.usage.skipped for t in range(1, gap.step + 1))


def _is_random(way: Way, script: Script) -> bool:
    paths = way.path(script).positions, way.path(script, Nudge(0.0, 0.0, 3)).positions
    return not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(*paths, strict=True))


def _call(function: str, way: Way, script: Script) -> str:
    usage, start, gradients = way.usage, "start", "gradients"
    if usage.absent[1]:
        entry = f"None if i == {usage.absent[0]} and t in {usage.absent[1]} else g"
        gradients = f"[[{entry} for i, g in enumerate(grads)] for t, grads in enumerate(gradients, 1)]"
    if usage.skipped:
        gradients = f"gradients[:{usage.skipped.start - 1}] + gradients[{usage.skipped.stop - 1}:]"
    if usage.factor != 1:
        gradients = _scaled(gradients, usage.factor)
    if usage.tensors is not None:
        start, gradients = (
            _chosen("start", usage.tensors),
            f"[{_chosen('grads', usage.tensors)} for grads in {gradients}]",
        )
    if usage.overflow_at:
        first = f"grads[0] + np.inf if t == {usage.overflow_at} else grads[0]"
        gradients = f"[[{first}, *grads[1:]] for t, grads in enumerate({gradients}, 1)]"
    if usage.split is not None:
        index = way.given(script).index(usage.split)
        start, gradients = _split(start, index), f"[{_split('grads', index)} for grads in {gradients}]"
    if (count := way.setup_for(script).micro_batches) > 1:
        part = f"np.array(g * np.resize(np.roll({MICRO_BATCH_WEIGHTS[:count]}, i), g.shape))"
        gradients = f"[[{part} for g in grads] for grads in {gradients} for i in range({count})]"
    call = f"{function}({start}, {gradients})"
    if usage.beside_another:
        return f"own for own, _ in zip({call}, {function}({start}, {_scaled(gradients, NEIGHBOURS_GRADIENTS)}))"
    return call


def _split(name: str, index: int) -> str:
    halves = f"np.array_split({name}[{index}], 2)"
    return f"[*{name}[:{index}], {halves}[0], *{name}[{index + 1}:], {halves}[1]]"


def _scaled(gradients: str, factor: float) -> str:
    return f"[[np.array({factor} * g) for g in grads] for grads in {gradients}]"


def _chosen(name: str, tensors: Sequence[int]) -> str:
    return f"[{', '.join(f'{name}[{i}]' for i in tensors)}]"


def outcome(source: str) -> str | None:
    """The name of the exception in which the program ends: empty for none, and None if it cannot be run."""
    with closing(WorkerPool(None)) as pool:
        answer = pool.call(Request(pickle.dumps(partial(execute, source)), _SECONDS)).answer
    return None if isinstance(answer, NoAnswer) else answer

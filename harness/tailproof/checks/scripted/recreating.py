"""A standalone program for a failure that a check on an oracle found. The program leaves out any constraint."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, groupby

import numpy as np

from tailproof.cases.case import Case
from tailproof.cases.scripts import Script
from tailproof.checks.scripted import reproductions
from tailproof.checks.scripted.agreement import FLOAT32, FLOAT64, HALF, PathComparison, PathGap
from tailproof.checks.scripted.driving import Nudge, Path, Way
from tailproof.checks.scripted.generators import GeneratorFactory
from tailproof.checks.scripted.search import confirmed
from tailproof.checks.scripted.simplifying import simplified
from tailproof.checks.scripted.subjects import Subject, subject_of
from tailproof.core import oracles
from tailproof.core.candidates import Candidate
from tailproof.core.features import Feature
from tailproof.errors import CandidateError
from tailproof.numerics.rounding import HALF_PRECISIONS
from tailproof.records.results import Finding
from tailproof_reference.interfaces import Floats
from tailproof_reference.tensors import Shaped, Shapes, matrix_shape, shapes_of

_FEW_NUMBERS, _MOST_NUMBERS = 64, 20_000  # gradient entries that are written out by choice, and if nothing else serves
_LONG = 3000  # steps, for a fault that comes late
_GROSS = 0.3  # a share of a step that no rounding in an iteration explains, unless the gradient has a low rank


@dataclass(frozen=True, eq=False)
class _Recorded(Script):
    """A script with the numbers of a recorded run. The first row is the start, and the others are the gradients."""

    rows: tuple[Floats, ...] = ()

    @cached_property
    def tensors(self) -> tuple[list[Floats], list[list[Floats]]]:
        start, *gradients = map(Shaped(self.shapes).split, self.rows)
        return start, gradients[: self.steps]

    def source(self, steps: int) -> list[str]:
        def written(tensors: list[Floats]) -> str:
            return f"[{', '.join(f'np.array({tensor.tolist()})' for tensor in tensors)}]"

        start, gradients = self.tensors
        return [f"start = {written(start)}", "gradients = [", *(f"    {written(g)}," for g in gradients[:steps]), "]"]


class _MostlyNormal(_Recorded):
    """A run whose gradients are the normal numbers of its key, apart from a few steps."""

    def source(self, steps: int) -> list[str]:
        rows = np.array(self.rows[1 : steps + 1])
        changed = (rows != np.random.default_rng(self.key).normal(size=rows.shape)).any(axis=1)
        lines = [f"rows = np.random.default_rng({self.key}).normal(size={rows.shape})"]
        for row, stretch in groupby(range(steps), lambda t: rows[t].tolist() if changed[t] else None):
            places = [*stretch]
            lines += [f"rows[{places[0]}:{places[-1] + 1}] = {row}"] if row else []
        parts = f"zip(np.split(row, {[*accumulate(map(math.prod, self.shapes[:-1]))]}), {list(self.shapes)})"
        lines.append(f"tensors = lambda row: [part.reshape(shape) for part, shape in {parts}]")
        return [*lines, f"start, gradients = tensors(np.array({self.rows[0].tolist()})), [*map(tensors, rows)]"]


class _AtTheEnd(Way):
    """A way of which only the point for evaluation counts, as if one step led there."""

    def path(self, script: Script, nudge: Nudge | None = None) -> Path:
        positions, moves = super().path(script, nudge)
        whole = [np.vstack([np.zeros_like(each[1:]), each.sum(axis=0)]) for each in moves]
        return Path(positions, whole)


def lines_against(
    reference: Candidate, candidate: Candidate, case: Case | None, answers: oracles.Script | None = None
) -> str | None:
    """A program in which the candidate leaves the reference: on the case itself if that is small, or on a script."""
    comment = f"It takes other steps than {candidate.algorithm.name}, whose result is the expected one."
    with suppress(CandidateError):
        subject = subject_of(candidate)
        space = subject.algorithm_space()
        first, second = subject_of(reference).plain, subject.plain
        first = replace(
            first, fixed={**candidate.usual_arguments, **first.fixed} if not candidate.theorem else first.fixed
        )
        if case and candidate.theorem:
            first, second = (replace(way, fixed={"constants": case.parameters}) for way in (first, second))
        if not candidate.algorithm.queries_iterate:  # a library holds the point of the gradient, and not the iterate
            first = replace(first, factory=GeneratorFactory(reference, curvature=0.0))
            first, second = (_AtTheEnd(**vars(way)) for way in (first, second))
        is_half = second.setup.dtype in HALF_PRECISIONS

        def compared(script: Script) -> PathComparison:
            paths = first.path(script), second.path(script)
            return PathComparison(script, first, second, paths, range(len(script.shapes)))

        has_a_half_part = candidate.algorithm.slack and any(compared(space.rich()).in_half_precision)

        def gap_on(script: Script) -> PathGap | None:
            with suppress(CandidateError):
                comparison = compared(script)
                if has_a_half_part:  # correct code leaves the reference too
                    gap = comparison.gap(HALF) if script.key else None
                    return gap if gap and gap.share > _GROSS else None
                exact = isinstance(script, _Recorded) and second.setup.dtype == "float64"
                return comparison.gap(FLOAT32) or (comparison.gap(FLOAT64) if exact else None)
            return None

        def cut(script: Script) -> Script | None:
            return replace(script, steps=min(gap.step, script.steps)) if (gap := gap_on(script)) else None

        small, large = (_recorded(subject, case, answers, most) for most in (_FEW_NUMBERS, _MOST_NUMBERS))
        scripts: Iterable[Script] = chain(small, space.one_thing_at_a_time(options=False), [space.rich(_LONG)], large)
        if has_a_half_part:
            scripts = () if is_half else (space.rich(), replace(space.rich(), start_scale=0.0))
        elif is_half:  # a recorded case may exceed the range of float16, which only the user can make a failure
            is_in_range = candidate.required_precision == "float16" or second.setup.dtype == "bfloat16"
            scripts = chain(space.steady_variants(), small if is_in_range else ())
        if script := next(filter(None, map(cut, scripts)), None):
            script = script if isinstance(script, _Recorded) else simplified(script, space, cut)[0]
            gap = gap_on(script)
            return _if_it_fails(gap and reproductions.program(script, first, second, gap, gap.step, comment))
    return None


def lines_run_twice(candidate: Candidate, case: Case | None) -> str | None:
    """A program in which a second run on the same inputs ends elsewhere."""
    assertion = (
        "first, second = (list(run(start, gradients))[-1] for _ in range(2))\n"
        "assert all(np.allclose(a, b, rtol=1e-6, atol=0, equal_nan=True) for a, b in zip(first, second))"
    )
    with suppress(CandidateError):
        subject = subject_of(candidate)
        for script in chain(_recorded(subject, case, None, _FEW_NUMBERS), [subject.algorithm_space().rich()]):
            comment, way = "Two runs on the same inputs differ.", subject.plain
            source = reproductions.program(script, None, way, None, script.steps, comment, assertion=assertion)
            if _if_it_fails(source):
                return source
    return None


def with_its_run(finding: Finding, candidate: Candidate, case: Case, gradients: Floats, assertion: str) -> Finding:
    """The finding, with a program that takes these gradients, which are mostly the normal numbers of `case.key`.

    The `assertion` is about `run(start, gradients)`, whose last item is the list of tensors at the end.
    """
    if Feature.STANDALONE_CODE not in candidate.features:
        return finding
    source = None
    with suppress(CandidateError):
        subject, rows = subject_of(candidate), (case.start[0], *gradients)
        script = _MostlyNormal(_shapes(subject, case), len(gradients), {}, key=case.key, rows=rows)
        way, steps = replace(subject.plain, fixed=case.parameters), script.steps + 1
        source = reproductions.program(script, None, way, None, steps, finding.summary, assertion=assertion)
    return confirmed(finding, source, source and reproductions.outcome(source), "AssertionError")


def _shapes(subject: Subject, case: Case) -> Shapes:
    shapes, candidate = shapes_of(case.problem), subject.candidate
    takes_them = all(len(shape) in subject.space.axes for shape in shapes)
    is_for_matrices = candidate.specification and candidate.algorithm.matrices_only
    return shapes if takes_them and not is_for_matrices else tuple(map(matrix_shape, shapes))


def _recorded(subject: Subject, case: Case | None, answers: oracles.Script | None, most: int) -> Iterator[Script]:
    """The case as a script, unless its gradients have more than `most` entries."""
    if case and case.steps * case.start.size <= most:
        rows, candidate = [case.start[0]], subject.candidate
        with suppress(CandidateError):
            rows.extend(oracles.mean_answer(step.calls)[0] for step in candidate.record(case, answers))
        if len(rows) > 1:
            arguments = {} if candidate.theorem else case.parameters
            yield _Recorded(_shapes(subject, case), len(rows) - 1, arguments, rows=tuple(rows))


def _if_it_fails(source: str | None) -> str | None:
    return source if source and reproductions.outcome(source) == "AssertionError" else None

"""Does every argument of an optimizer change its steps? One that changes none is named."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tailproof.cases.case import Curve
from tailproof.cases.scripts import LARGE_SHAPE, Script
from tailproof.checks.notation import listed
from tailproof.checks.scripted.driving import Way
from tailproof.checks.scripted.subjects import Subject, subject_of
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.errors import CandidateError
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict

# These choose how a step is computed or rounded, and should change no step in a high precision.
_IMPLEMENTATION = re.compile(
    "foreach|fused|compile|jit|triton|in_?place|kahan|stochastic|round|fp32|bf16|precision|dtype|offload|memory|log|debug"
)
_SIDE_AVERAGE = ("t0", "use_ema", "ema_momentum")  # of ASGD and Keras, whose averages never enter a step
_BRIEF, _LONG = 8, 300  # steps: where they are costly, and for an option that waits for a warm-up


class _Change(NamedTuple):
    """One argument, with the values that are tried in place of the usual one."""

    name: str
    """The name under which the user knows the argument."""
    field: str
    """The field of `Usage` that holds the argument."""
    key: str
    values: tuple[Any, ...]

    def applied(self, way: Way, value: Any) -> Way:
        return way.using(**{self.field: {**getattr(way.usage, self.field), self.key: value}})


@dataclass(frozen=True)
class OptionsMatter(Check):
    """An argument may matter in a case that no script reaches, so this only warns."""

    kind: ClassVar[str] = "law"
    needs = Capability.OWN_CODE | Capability.STATEFUL | Capability.GIVEN_ARGUMENTS
    warn_only: ClassVar[bool] = True

    def run(self, candidate: Candidate, context: Context) -> Finding:
        subject = subject_of(candidate)
        changes, rich = list(_changes(subject)), replace(subject.space.rich(), key=1 + context.key % 99)
        if subject.space.costly:
            rich = replace(rich, shapes=rich.shapes[1:3] or rich.shapes, steps=min(rich.steps, _BRIEF))
        settings = list(_settings(subject, rich, changes))

        @cache
        def usual(index: int) -> bytes | None:
            return _steps(*settings[index])

        if not changes or usual(0) is None:
            return Finding(Verdict.SKIP, "Not run, because it has no argument that tailproof can vary.")
        if usual(0) != _steps(*settings[0]):
            return Finding(
                Verdict.INCONCLUSIVE, "Two runs with the same arguments differ. If it is random, turn that off."
            )

        def effects(change: _Change) -> Iterator[bool]:
            for index, (way, script) in enumerate(settings):
                is_set = change.field == "options" or not isinstance(script.arguments.get(change.key), Curve | None)
                for value in change.values if is_set and usual(index) else ():
                    if (steps := _steps(change.applied(way, value), script)) is not None:
                        yield steps != usual(index)

        found: dict[str, list[str]] = {"matter": [], "unused": [], "refused": []}
        for change in changes:
            outcomes = effects(change)
            first = next(outcomes, None)
            found["refused" if first is None else "matter" if first or any(outcomes) else "unused"].append(change.name)
        return _finding(found, len(settings), declared="options" in candidate.breaks)


def _steps(way: Way, script: Script) -> bytes | None:
    """None if the optimizer does not run in this way."""
    try:
        return b"".join(np.nan_to_num(rows + 0.0).tobytes() for rows in way.path(script).positions)
    except CandidateError:
        return None


def _changes(subject: Subject) -> Iterator[_Change]:
    """Each entry of a pair of betas counts as an argument. A number is also tried far from its default."""
    space, rich = subject.space, subject.space.rich().arguments
    for key, values in {**space.required, **space.optional}.items():
        names, usual = (subject.plain.factory.keyword(key) or key).split(), rich[key]
        if isinstance(usual, tuple):
            for i in range(len(usual)):
                varied = tuple((*usual[:i], each[i], *usual[i + 1 :]) for each in values[1:3])
                yield _Change(names[i] if names[1:] else f"{names[0]}[{i}]", "arguments", key, varied)
        elif others := tuple(each for each in values if each != usual):
            yield _Change(names[0], "arguments", key, tuple(dict.fromkeys([max(others), min(others)])))
    for key, values in space.options.items():
        far = (1e3 * values[0], 1e-3 * values[0], 0.5) if type(values[0]) is float else ()
        if not (_IMPLEMENTATION.search(key) or key in _SIDE_AVERAGE):
            yield _Change(key, "options", key, (*values, *far))


def _settings(subject: Subject, rich: Script, changes: list[_Change]) -> Iterator[tuple[Way, Script]]:
    """The ways and scripts in which an argument may come to matter, the likeliest first."""
    plain, space = subject.plain, subject.space
    yield plain, rich
    plainest = {name: values[0] for name, values in {**space.required, **space.optional}.items()}
    yield plain, replace(rich, arguments=plainest, sparse=True, spikes=((3, 1e3), (4, 0.0)))
    yield from ((plain, replace(rich, start_scale=start, scale=scale)) for start, scale in ((0.0, 1e-9), (100.0, 1e6)))
    options: Mapping[str, Any] = {each.key: each.values[0] for each in changes if each.field == "options"}
    periods = {key: value for key, value in options.items() if type(value) is int}
    falling = rich
    if "step" in rich.arguments:  # with its default rate, which may be none, and with a rate that falls
        yield plain, replace(rich, arguments={name: value for name, value in rich.arguments.items() if name != "step"})
        scheduled = replace(rich, arguments={**rich.arguments, "step": Curve(rich.arguments["step"], -0.5)})
        falling = scheduled if not space.costly and _steps(plain, scheduled) else rich
        yield plain, scheduled
    yield from ((plain.using(options={**periods, key: value}), falling) for key, value in options.items())
    if 2 in space.axes:
        yield plain.using(options=periods), replace(rich, shapes=(LARGE_SHAPE,), steps=4)
    if not plain.setup.closure:
        yield plain, replace(rich, steps=_LONG // space.cost, shapes=space.plain_shapes[-1:])


def _finding(found: Mapping[str, list[str]], scripts: int, *, declared: bool) -> Finding:
    details = [f"changed its steps: {', '.join(found['matter']) or 'none'}"]
    details += [f"it refused every other value of {listed(found['refused'])}"] if found["refused"] else []
    if not (unused := found["unused"]):
        verdict = Verdict.PASS if found["matter"] else Verdict.SKIP
        return Finding(
            verdict, f"each argument changes its steps ({len(found['matter'])} tried)", tuple(details), data=found
        )
    summary = f"{listed(unused)} changed no step on any of {scripts} scripts."
    if declared:
        return Finding(Verdict.SKIP, f"{summary} You declared that.", data=found)
    advice = "If it matters only in other cases, declare that: breaks='options'"
    return Finding(Verdict.WARN, summary, (*details, advice), data={**found, "harm": Harm.NO_EFFECT})

"""A checkpoint holds the whole state of an optimizer."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tailproof import Verdict
from tailproof.extending.adapters import Feature
from tailproof.extending.laws import LawSubject, OptimizerLaw, Pair, Script, ScriptSpace
from tailproof_suites.laws.adamw import AdamWRule, on_torch
from tailproof_suites.laws.shared import LONG_RUN


def pairs(subject: LawSubject, script: Script) -> Iterator[Pair]:
    plain, resumed = subject.plain, subject.plain.using(resume_at=script.interruption)
    when = f"it is saved before step {script.interruption}, and loaded into a new optimizer"
    yield Pair(when, plain, resumed, promised=True, may_refuse=False)
    if script.steady and not subject.space.costly and "bfloat16" in subject.lower_dtypes:
        first, second = (way.using(setup={"dtype": "bfloat16"}) for way in (plain, resumed))
        yield Pair(f"its tensors are bfloat16, and {when}", first, second, promised=True, may_refuse=False)
    if "step" in script.arguments and Feature.RATE_SETTING in subject.features:
        first, second = (way.using(setup={"scheduled": True}) for way in (plain, resumed))
        yield Pair(f"a scheduler has changed its rate, and {when}", first, second, promised=True, may_refuse=False)
    if others := {name: value for name, value in subject.other_group_values(script).items() if name != "step"}:
        when += f" that was made with other {', '.join(others)}, which the saved groups should replace"
        yield Pair(when, plain, resumed.using(resumed_with=others), if_it_raises=Verdict.WARN)


def _with_a_late_interruption(space: ScriptSpace) -> Iterator[Script]:
    """An estimate of the distance to go, as in Prodigy, leaves its first value only on steady gradients."""
    yield from space.rich_and_large()
    yield replace(space.rich(3 * space.most_steps), steady=True, interruption=2 * space.most_steps)
    if not space.costly:
        yield space.steady(space.plain_shapes)
        yield replace(space.plain(LONG_RUN), shapes=space.plain_shapes[-1:], interruption=LONG_RUN // 3)


class UnsavedCount(AdamWRule):
    def count(self, param: Any, state: dict[str, Any]) -> float:
        return super().count(param, self.notes.setdefault(id(param), {}))


LAW = OptimizerLaw(
    "resume",
    "it goes on from a saved state as if never stopped",
    pairs,
    planned=_with_a_late_interruption,
    tests_saved_state=True,
)
CLAIM = LAW.catching("keeps its step count outside its state", on_torch(UnsavedCount))

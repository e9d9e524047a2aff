"""The parameters' container, an empty tensor beside them and the default dtype do not change the steps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tailproof import Verdict
from tailproof.extending.adapters import Feature
from tailproof.extending.laws import LawSubject, OptimizerLaw, Pair, Script, ScriptSpace
from tailproof_suites.laws.adamw import AdamWRule, on_torch
from tailproof_suites.laws.shared import LONG_RUN

_FEATURES = Feature.PARAMETER_ITERATORS | Feature.NESTED_PARAMETERS | Feature.EMPTY_TENSORS | Feature.DEFAULT_DTYPE


def pairs(subject: LawSubject, script: Script) -> Iterator[Pair]:
    plain, features = subject.plain, subject.features
    if features & (Feature.PARAMETER_ITERATORS | Feature.NESTED_PARAMETERS):
        container = "an iterator" if Feature.PARAMETER_ITERATORS in features else "a nested dictionary"
        yield Pair(f"its parameters come as {container}", plain, plain.using(setup={"as_list": False}))
    if Feature.EMPTY_TENSORS in features and 1 in subject.space.axes:
        empty = plain.using(setup={"with_empty_tensor": True})
        yield Pair("its last tensor has no entries", plain, empty, if_it_raises=Verdict.WARN, beyond_algorithms=True)
    if Feature.DEFAULT_DTYPE in features:
        usual = plain.using(setup={"dtype": "float32", "default_dtype": "float32"})
        for dtype in "bfloat16", "float64":
            other = plain.using(setup={"dtype": "float32", "default_dtype": dtype})
            when = f"its tensors are float32 and the default dtype is {dtype}"
            yield Pair(when, usual, other, if_it_raises=Verdict.WARN)


def _with_a_long_run(space: ScriptSpace) -> Iterator[Script]:
    yield space.rich()
    if not space.costly:
        yield replace(space.plain(LONG_RUN), shapes=space.plain_shapes[-1:], start_scale=0.0)


class CountInDefaultDtype(AdamWRule):
    def count(self, param: Any, state: dict[str, Any]) -> float:
        import torch

        return float(state.setdefault("step", torch.tensor(0.0)).add_(1))


LAW = OptimizerLaw(
    "surroundings", "the container and the default dtype do not matter", pairs, _FEATURES, planned=_with_a_long_run
)
CLAIM = LAW.catching("counts its steps in the default dtype", on_torch(CountInDefaultDtype))

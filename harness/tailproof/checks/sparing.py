"""Choose the generated cases that very slow code, such as Keras's eager step, gets in the quick profile."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from tailproof.cases.case import Case
from tailproof.core.candidates import Candidate
from tailproof.profiles import Profile
from tailproof_reference.tensors import shapes_of

_VERY_SLOW = 50  # times as long for a step as plain NumPy
_ONE_IN = 3
_MOST_SHAPES = 5  # JAX takes as long to compile a new shape as Keras takes for 80 steps


def affordable(drawn: list[Case], candidate: Candidate, profile: Profile) -> list[Case]:
    """The drawn cases that the candidate gets, in their order."""
    if not profile.spares_slow_code or candidate.slowness < _VERY_SLOW:
        return drawn
    return _most_varied(_on_common_shapes(drawn), math.ceil(len(drawn) / _ONE_IN))


def _on_common_shapes(cases: list[Case]) -> list[Case]:
    layouts, shapes = [shapes_of(case.problem, case.start.shape[1]) for case in cases], set[tuple[int, ...]]()
    for layout, _ in Counter(layouts).most_common():
        if len(wider := shapes.union(layout)) <= _MOST_SHAPES or not shapes:
            shapes = wider
    return [case for case, layout in zip(cases, layouts, strict=True) if shapes.issuperset(layout)]


def _most_varied(cases: list[Case], count: int) -> list[Case]:
    """A fault may need two traits at once, such as a weight decay and no momentum, so rare pairs go first."""
    left, taken = {case: [*combinations(_traits(case), 2)] for case in cases}, Counter[Any]()
    for _ in range(min(count, len(cases))):
        taken.update(left.pop(max(left, key=lambda case: sum(0.5 ** taken[pair] for pair in left[case]))))
    return [case for case in cases if case not in left]


def _traits(case: Case) -> list[tuple[str, Any]]:
    """Which of the case's arguments and changes are switched on."""
    given = case.parameters if isinstance(case.parameters, Mapping) else {}
    values = {"shocks": len(case.shocks), "sparsity": case.sparsity, "gain": case.gain - 1, "steps": case.steps > 2}
    values |= {name: value(1) if callable(value) else value for name, value in given.items()}
    return [(name, value if isinstance(value, str) else tuple(np.ravel(value) != 0)) for name, value in values.items()]

"""How many steps one spike costs a method, and how that grows with the spike. The runs are scripted, not sampled.

A spike delays a method in two ways. It throws the iterate back, and it may leave the method deaf to later gradients.
Each is measured from two runs that differ only in a sign, so that weight decay and the noise cancel.
"""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tailproof_reference.interfaces import Floats

SPIKE = 1e4
"""The delay is that of a gradient of this many times the usual size."""
_LARGER_SPIKE = 1e8
_AT = 12  # the step of the spike
_PULL = 40  # steps of one steady gradient, which outlast a momentum of 0.9
PROBES = (100, 200, 400, 800, 1500, 2250, 3000)
"""The steps after the spike at which a pull begins. The last three are equally far apart."""
EARLY_PROBES = (100, 200, 300)
"""For a method whose steps are costly."""
STEPS = _AT + PROBES[-1] + _PULL
_SHORT_WAIT, _SETTLED = 300, 1.01  # a distance has settled if the second half of that wait adds under 1%
_RECOVERED = 0.5  # this share of the usual response to a pull ends a stall


class DelayLaw(StrEnum):
    """How the delay depends on the spike's size."""

    BOUNDED = "bounded"
    FADING = "grows slowly"
    PROPORTIONAL = "grows with the spike"
    LASTING = "lasts"


_LARGER_SPIKES = {
    DelayLaw.BOUNDED: "A larger spike costs no more.",
    DelayLaw.FADING: "A larger spike costs more, but far less than in proportion.",
    DelayLaw.PROPORTIONAL: "A larger spike throws it farther, by a power of the size.",
}


class Delay(NamedTuple):
    law: DelayLaw
    steps: float
    """For a spike of `SPIKE`, to one digit. Infinite if the method's steps stay short with no sign of an end."""

    def __str__(self) -> str:
        spike = f"A gradient of {SPIKE:,.0f} times the usual size"
        if self.law is DelayLaw.LASTING:
            return f"{spike} leaves its steps short, with no end in sight."
        return f"{spike} delays it by about {self.steps:,.0f} steps. {_LARGER_SPIKES[self.law]}"


def delay(path: Callable[[Floats], Floats], ordinary: Floats, all_probes: Sequence[int] = PROBES) -> Delay | None:
    """`path` gives the iterates on some gradients, and `ordinary` has `STEPS` of them. None if no pull moves it."""
    probes: Sequence[int] = all_probes[:1]
    usual = _responses(path, ordinary, 1, probes)
    if not usual[0]:
        return None
    step_length = usual[0] / _PULL
    if (shares := _responses(path, ordinary, SPIKE, probes) / usual)[0] < _RECOVERED:
        probes = all_probes
        usual = _responses(path, ordinary, 1, probes)
        shares = np.divide(_responses(path, ordinary, SPIKE, probes), usual, out=np.ones(len(probes)), where=usual > 0)
    stall = _stall(probes, shares)
    if math.isinf(stall):
        return Delay(DelayLaw.LASTING, stall)
    wait = int(np.clip(stall, _SHORT_WAIT, all_probes[-1]))
    throw, farther = (_throw(path, ordinary, size, wait) / step_length for size in (SPIKE, _LARGER_SPIKE))
    steps = float(f"{throw + stall:.1g}")
    if farther > math.sqrt(_LARGER_SPIKE / SPIKE) * max(throw, 1):
        return Delay(DelayLaw.PROPORTIONAL, steps)
    late = _responses(path, ordinary, _LARGER_SPIKE, all_probes[:1])[0] / usual[0]
    bounded = farther <= 1.2 * throw + 1 and late >= 0.8 * min(shares[0], 1) > 0.01
    return Delay(DelayLaw.BOUNDED if bounded else DelayLaw.FADING, steps)


def _responses(path: Callable[[Floats], Floats], ordinary: Floats, spike: float, probes: Sequence[int]) -> Floats:
    """How far a pull moves the method, at each of these numbers of steps after the spike."""
    starts, moves = _AT + np.array(probes), []
    for sign in 1, -1:
        gradients = ordinary[: starts[-1] + _PULL].copy()
        gradients[_AT - 1] = spike * ordinary[0]
        for start in starts:
            gradients[start : start + _PULL] = sign * ordinary[0]
        iterates = path(gradients)
        moves.append(iterates[starts + _PULL - 1] - iterates[starts - 1])
    return np.linalg.norm(moves[0] - moves[1], axis=1) / 2


def _throw(path: Callable[[Floats], Floats], ordinary: Floats, spike: float, wait: int) -> float:
    """How far the spike itself moves the method within `wait` steps. The runs end early if that distance settles."""
    for steps in sorted({_SHORT_WAIT, wait}):
        paths = []
        for sign in 1, -1:
            gradients = ordinary[: _AT + steps].copy()
            gradients[_AT - 1] = sign * spike * ordinary[0]
            paths.append(path(gradients))
        distances = np.linalg.norm(paths[0] - paths[1], axis=1) / 2
        if distances.max() <= _SETTLED * distances[: _AT + steps // 2].max():
            break
    return float(distances.max())


def _stall(probes: Sequence[int], shares: Floats) -> float:
    """The steps until the response is back. Only a recovery that is geometric, or nearly over, is extrapolated."""
    logs, goal = np.log(np.maximum(shares, 1e-300)), math.log(_RECOVERED)
    if (back := np.flatnonzero(logs >= goal)).size:
        last = int(back[0])
        if not last:
            return 0.0
        pair = slice(last - 1, last + 1)
        return float(np.interp(_RECOVERED, shares[pair], probes[pair]))
    earlier, later = np.diff(logs[-3:])  # a memory that fades like a power of t gains less in each equal stretch
    remaining = (goal - logs[-1]) / later * (probes[-1] - probes[-2]) if later > 0 else math.inf
    return float(probes[-1] + remaining) if later > max(0.8 * earlier, 0.1) or remaining < probes[-1] else math.inf

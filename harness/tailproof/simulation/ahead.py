"""The noise of many steps in one call. With few runs, a call costs far more than the variates that it returns.

A law makes each run's variates from that run's random words alone. So when the words of several draws stand side by
side, as if they were those of more runs, each draw gets the very numbers that it would get by itself.
"""

from collections import defaultdict, deque
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np

from tailproof.errors import OWN_PACKAGES
from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.variates import Words, words
from tailproof_reference.noise import Law, Noise
from tailproof_reference.randomness import BatchTooLargeError, Source

_MOST_ENTRIES = 2**14  # of the draws of one call, which then stay in the cache
_FEWEST_DRAWS, _MOST_DRAWS = (
    8,
    128,
)  # in one call. The number doubles while the requests are the expected ones.
_CALLS_A_RUN = 8  # at least, since a part of the last call's noise is for steps that never come
_REMEMBERED = 6  # requests, in which a stride is looked for: three steps of two channels with noise of one shape


def drawing_ahead(problem: Any, steps: int) -> Any:
    """A copy of the problem for one oracle and so many steps. Its answers are the same, and its laws work ahead."""
    most = min(steps // _CALLS_A_RUN, _MOST_DRAWS)
    parts = vars(problem) if most >= _FEWEST_DRAWS and _is_built_in(problem) else {}
    laws = {name: each for name, each in parts.items() if isinstance(each, Law | Noise) and _is_built_in(each)}
    if laws:
        problem = copy(problem)
        vars(problem).update({name: _Ahead(each, most) for name, each in laws.items()})
    return problem


def _is_built_in(part: Any) -> bool:
    """A user's law may have a generator of its own, and a user's problem may ask what class its law is."""
    is_own = type(part).__module__.partition(".")[0] in OWN_PACKAGES
    return is_own and ("law" not in vars(part) or _is_built_in(part.law))


class _Ahead:
    """Once three like requests have evenly spaced draw numbers, it expects that more will follow at that stride."""

    def __init__(self, law: Law | Noise, most_draws: int) -> None:
        self._law, self._most_draws = law, most_draws
        # The address of a request is its key, its rows, its batch size and its draw number.
        self._ready: dict[tuple[int, ...], Floats] = {}
        self._expected: list[tuple[tuple[int, ...], range]] = []
        self._recent: dict[tuple[int, ...], deque[int]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))

    def mean(self, source: Source, rows: int, n: int) -> Floats:
        ready = self._ready.pop((source.key, rows, n, source.draw), None)
        return self._drawn(source, rows, n) if ready is None else ready

    def _drawn(self, source: Source, rows: int, n: int) -> Floats:
        most = min(_MOST_ENTRIES // (rows * len(source.runs)), self._most_draws)
        is_worth_it = most >= _FEWEST_DRAWS and type(source) is Source  # another kind of source has words of its own
        if is_worth_it and (draws := self._foreseen((source.key, rows, n), source.draw)[:most]):
            with suppress(BatchTooLargeError):
                return self._together(source, rows, n, draws)
        return self._law.mean(source, rows, n)

    def _foreseen(self, kind: tuple[int, ...], now: int) -> range:
        """The draws that will follow, from this one on. The end of an epoch may leave out some that were expected."""
        for own, draws in self._expected:
            if own == kind and now in draws:
                self._expected.remove((own, draws))
                return draws[draws.index(now) :]
        if len(self._recent) > _REMEMBERED:  # a batch size that keeps changing would fill the memory
            self._recent.clear()
        recent = self._recent[kind]
        stride = next((now - last for last in reversed(recent) if last < now and 2 * last - now in recent), 0)
        recent.append(now)
        return range(now, now + _FEWEST_DRAWS * stride, stride or 1)

    def _together(self, source: Source, rows: int, n: int, draws: range) -> Floats:
        """Return the first draw's noise, and keep that of the others."""
        noise, is_scalar = self._law.mean(_SideBySide.of(source, draws), rows, n), isinstance(self._law, Law)
        parts = np.ascontiguousarray((noise if is_scalar else noise.T).reshape(rows, len(draws), -1).swapaxes(0, 1))
        first, *later = parts if is_scalar else parts.mT  # a noise vector has the runs along its first axis
        key, stride = source.key, draws.step
        self._ready = {address: each for address, each in self._ready.items() if address[-1] > source.draw}
        self._ready |= {(key, rows, n, draw): each for draw, each in zip(draws[1:], later, strict=True)}
        self._expected = [(kind, each) for kind, each in self._expected if each.stop > source.draw]
        self._expected.append(((key, rows, n), range(draws.stop, draws.stop + 2 * len(draws) * stride, stride)))
        return first

    def __getattr__(self, name: str) -> Any:
        return getattr(self._law, name)


class _SideBySide(Source):
    """Several draws of the same runs, as one draw of more runs."""

    own_runs: range
    draws: range

    @classmethod
    def of(cls, source: Source, draws: range) -> "_SideBySide":
        wide = cls(source.key, range(len(draws) * len(source.runs)), source.draw)
        wide.own_runs, wide.draws = source.runs, draws
        return wide

    def words(self, rows: int) -> Words:
        runs, draws = self.own_runs, self.draws
        return words(self.key, runs.start, len(runs), draws.start, draws.step, len(draws), rows)

    def split(self, label: int | str) -> Source:
        return self.of(Source(self.key, self.own_runs, self.draw).split(label), self.draws)

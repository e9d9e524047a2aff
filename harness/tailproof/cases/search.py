"""Searches with Hypothesis, set up so that the same seed always gives the same result."""

import pkgutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from operator import add
from random import Random
from typing import Any, TypeVar
from unittest.mock import patch

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st

_Example = TypeVar("_Example")

_THINNING = 10  # Hypothesis starts with simple examples and then varies earlier ones, so keep one in this many
_MOST_ACCEPTED = 9  # once a run has ten valid examples, Hypothesis follows each new one with several near copies
_LONGEST_RUN = 600  # Hypothesis gives up after about 1,300 rejected examples, which include those that a filter drops
_CLIMB, _IDLE = 200, 3  # a run of `climb` has 200 examples; the second half climbs, and seldom draws a None
_LOWEST_SCORE = -1e300  # `hypothesis.target` accepts only finite scores

_PROVIDERS = "hypothesis.internal.conjecture.providers"
_BUILT_IN_CONSTANTS: dict[Any, Any] = {}  # replaces Hypothesis's cache, which other tests may fill with local constants


class _FoundError(Exception):
    pass


class _StopSearching(BaseException):
    """Raised when a search has used its budget. It is not an Exception, so that Hypothesis lets it through."""


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """Stop Hypothesis from drawing constants that it finds in imported source files, and caching them in `.hypothesis`.

    No setting turns that off, so this is the one use of its private names.
    """
    with ExitStack() as stack:
        try:
            empty = pkgutil.resolve_name(f"{_PROVIDERS}:Constants")
            stack.enter_context(
                patch.multiple(_PROVIDERS, _get_local_constants=empty, CONSTANTS_CACHE=_BUILT_IN_CONSTANTS)
            )
        except (ImportError, AttributeError):
            warnings.warn(
                f"With Hypothesis {hypothesis.__version__}, the cases of a seed may depend on the imported modules.",
                stacklevel=1,
            )
        yield


def _run(strategy: st.SearchStrategy[_Example], test: Callable[[_Example], None], count: int, seed: int) -> None:
    """Run `test` on `count` examples, whichever Hypothesis profile the user has loaded."""
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        phases=(Phase.generate, Phase.target, Phase.shrink),
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with _without_local_constants():
        hypothesis.seed(seed)(settings(hypothesis.given(strategy)(test)))()


def smallest(
    strategy: st.SearchStrategy[_Example], is_bad: Callable[[_Example], bool], *, count: int, seed: int, shrinks: int
) -> _Example | None:
    """Try `count` examples and then at most `shrinks` simpler ones. Return the simplest bad one, or None.

    Near copies would leave whole kinds of problem untried. Hypothesis makes none while it has few valid examples, so
    all good examples but the first few are reported to it as rejected.
    """
    bad: list[_Example] = []
    tries = most = 0

    def test(example: _Example) -> None:
        nonlocal tries, shrinks
        tries, shrinks = tries + 1, shrinks - bool(bad)
        if shrinks < 0:
            raise _StopSearching
        if is_bad(example):
            bad.append(example)
            raise _FoundError
        if not bad and tries == most:
            raise _StopSearching
        if not bad and tries > _MOST_ACCEPTED:
            hypothesis.reject()

    for done in range(0, count, _LONGEST_RUN):
        tries, most = 0, min(count - done, _LONGEST_RUN)
        # Flaky: a candidate that keeps state between runs may fail on an example and then pass on it.
        with suppress(_FoundError, _StopSearching, hypothesis.errors.Flaky):
            _run(strategy, test, most, seed + done)
        if bad:
            return bad[-1]
    return None


@lru_cache(maxsize=16)  # drawing an example takes longer than trying it, and later searches often need the same ones
def tried(strategy: st.SearchStrategy[_Example], *, count: int, seed: int) -> list[_Example]:
    """Return the examples that `smallest` tries, in its order, as long as none is bad."""
    drawn: list[_Example] = []

    def keep(example: _Example) -> bool:
        drawn.append(example)
        return False

    smallest(strategy, keep, count=count, seed=seed, shrinks=0)
    return drawn


def simplest(strategy: st.SearchStrategy[_Example]) -> _Example:
    """Return the example that Hypothesis tries first, whatever the seed."""
    return _drawn(strategy, 1, 0)[0]


def one_example(strategy: st.SearchStrategy[_Example], *, seed: int) -> _Example:
    """Return a random example. In so short a search, Hypothesis neither simplifies examples nor varies them."""
    return _drawn(strategy, 3, seed)[-1]


def examples(strategy: st.SearchStrategy[_Example], *, count: int, seed: int) -> list[_Example]:
    """Return varied examples, all chosen before any is run, so that the search cannot steer towards an unlucky one."""
    return _drawn(strategy, _THINNING * (count + 1), seed)[::-_THINNING][:count]


@lru_cache(maxsize=32)  # explaining a failure asks for the same examples again and again
def _drawn(strategy: st.SearchStrategy[_Example], count: int, seed: int) -> list[_Example]:
    drawn: list[_Example] = []

    def keep(example: _Example) -> None:
        drawn.append(example)

    _run(strategy, keep, count, seed)
    return drawn


def climb(
    score: Callable[[Sequence[int]], float | None],
    largest: Sequence[int],
    starts: Sequence[Sequence[int]],
    *,
    at_random: int,
    seed: int,
) -> None:
    """Maximize `score` over tuples of integers, each from 0 to its `largest`, until it returns None or stops rising.

    The starts and some random tuples are scored first. Hypothesis's targeted search then climbs from the best of them.
    """
    scores: dict[tuple[int, ...], float] = {}
    idle = 0

    def scored(point: tuple[int, ...]) -> float:
        if point not in scores:
            if (value := score(point)) is None:
                raise _StopSearching
            scores[point] = max(value, _LOWEST_SCORE)
        return scores[point]

    def test(point: tuple[int, ...] | None) -> None:
        nonlocal idle
        if point is not None:
            hypothesis.target(scored(point))
        elif (idle := idle + 1) > _CLIMB // 2 + _IDLE:  # Hypothesis is at a maximum, and draws at random again
            raise _StopSearching

    random, origin = Random(seed), None
    drawn = [[random.choice((0, random.randint(0, most))) for most in largest] for _ in range(at_random)]
    with suppress(_StopSearching):
        for point in (*starts, *drawn):
            scored(tuple(map(min, point, largest)))
        while (best := max(scores, key=scored, default=None)) and best != origin:
            origin, idle = best, 0
            _run(_around(origin, largest), test, _CLIMB, seed)


def _around(origin: tuple[int, ...], largest: Sequence[int]) -> st.SearchStrategy[tuple[int, ...] | None]:
    """A strategy whose simplest example is `origin`, and whose random examples are None.

    `hypothesis.target` takes no starting point: it draws at random, and then climbs from the best example. With this
    strategy that example is `origin`, and the random draws cost no simulation.
    """
    offsets = st.tuples(*(st.integers(-at, most - at) for at, most in zip(origin, largest, strict=True)))
    points, nothing = offsets.map(lambda offset: tuple(map(add, origin, offset))), st.none()
    return st.binary(min_size=8, max_size=8).flatmap(lambda lot: nothing if any(lot) else points)

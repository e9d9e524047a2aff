"""Searches with Hypothesis, set up so that the same seed always gives the same result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from random import Random
from typing import TypeVar
from unittest.mock import patch

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.internal.conjecture import providers
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.engine import ConjectureRunner, RunIsComplete
from hypothesis.internal.constants_ast import Constants
from hypothesis.strategies import SearchStrategy

_Example = TypeVar("_Example")

_THINNING = 10  # Hypothesis starts with simple examples and then varies earlier ones, so keep one in this many
_CONSTANTS_CACHE = type(providers.CONSTANTS_CACHE)(1024)  # Hypothesis's own may hold local constants


class _FoundError(Exception):
    pass


class _StopSearching(BaseException):
    """Raised when a search has used its budget. It is not an Exception, so that Hypothesis lets it through."""


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """Stop Hypothesis from drawing constants found in loaded source files, which no setting of its own turns off."""
    with (
        patch.object(providers, "_get_local_constants", Constants),
        patch.object(providers, "CONSTANTS_CACHE", _CONSTANTS_CACHE),
    ):
        yield


def _settings(count: int, *phases: Phase) -> hypothesis.settings:
    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        phases=phases,
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


def _run_test(strategy: SearchStrategy[_Example], test: Callable[[_Example], None], count: int, seed: int) -> None:
    settings = _settings(count, Phase.generate, Phase.shrink)
    with _without_local_constants():
        hypothesis.seed(seed)(settings(hypothesis.given(strategy)(test)))()


def smallest(
    strategy: SearchStrategy[_Example], is_bad: Callable[[_Example], bool], *, count: int, seed: int, shrinks: int
) -> _Example | None:
    """Try `count` examples and then at most `shrinks` simpler ones. Return the simplest bad one, or None."""
    bad: list[_Example] = []
    left = shrinks

    def test(example: _Example) -> None:
        nonlocal left
        left -= bool(bad)
        if left < 0:
            raise _StopSearching
        if is_bad(example):
            bad.append(example)
            raise _FoundError

    # Hypothesis would follow each new example with several near copies, and leave whole kinds of problem untried.
    no_copies = patch.object(ConjectureRunner, "generate_mutations_from", lambda *_: None)
    # A candidate that keeps state between runs fails on an example and then passes on it.
    with suppress(_FoundError, _StopSearching, hypothesis.errors.Flaky), no_copies:
        _run_test(strategy, test, count, seed)
    return bad[-1] if bad else None


@lru_cache(maxsize=16)  # drawing an example takes longer than trying it, and later searches often need the same ones
def tried(strategy: SearchStrategy[_Example], *, count: int, seed: int) -> list[_Example]:
    """Return the examples that `smallest` tries, in its order, as long as none is bad."""
    drawn: list[_Example] = []

    def keep(example: _Example) -> bool:
        drawn.append(example)
        return False

    smallest(strategy, keep, count=count, seed=seed, shrinks=0)
    return drawn


def simplest(strategy: SearchStrategy[_Example]) -> _Example:
    """Return the example that Hypothesis tries first, whatever the seed."""
    return _drawn(strategy, 1, 0)[0]


def examples(strategy: SearchStrategy[_Example], *, count: int, seed: int) -> list[_Example]:
    """Return varied examples, all chosen before any is run, so that the search cannot steer towards an unlucky one."""
    return _drawn(strategy, _THINNING * (count + 1), seed)[::-_THINNING][:count]


@lru_cache(maxsize=32)  # explaining a failure asks for the same examples again and again
def _drawn(strategy: SearchStrategy[_Example], count: int, seed: int) -> list[_Example]:
    drawn: list[_Example] = []

    def keep(example: _Example) -> None:
        drawn.append(example)

    _run_test(strategy, keep, count, seed)
    return drawn


def climb(
    score: Callable[[Sequence[int]], float | None],
    largest: Sequence[int],
    starts: Sequence[Sequence[int]],
    *,
    at_random: int,
    seed: int,
) -> None:
    """Run Hypothesis's targeted search on tuples of integers, each from 0 to its `largest`, until a score is None.

    It scores the starts and some random tuples, and climbs from the best. `hypothesis.target` cannot be given starts,
    so this drives its engine directly.
    """

    def test(data: ConjectureData) -> None:
        value = score([data.draw_integer(0, most) for most in largest])
        if value is None:
            raise _StopSearching
        data.target_observations["score"] = max(value, -1e300)

    random = Random(seed)
    runner = ConjectureRunner(test, settings=_settings(10_000, Phase.target), random=random)
    drawn = [[random.choice((0, random.randint(0, most))) for most in largest] for _ in range(at_random)]
    with suppress(_StopSearching, RunIsComplete), _without_local_constants():
        for values in (*starts, *drawn):
            runner.cached_test_function(tuple(values))
        runner.optimise_targets()

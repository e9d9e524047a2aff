"""Jobs, and series of jobs that depend on each other's answers."""

from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tailproof.execution.workers import OWN_CODE, Cause, NoAnswer, Scope

_Key = TypeVar("_Key")
_Outcome = TypeVar("_Outcome")


class Job(NamedTuple):
    name: str
    """It differs from the name of every other job of the run."""
    work: Callable[[], Any]
    """A call whose arguments are plain descriptions, and whose answer is of JSON's types."""
    seconds: float
    """A rough estimate. The longest jobs go first."""
    time_limit: float
    scope: Scope = OWN_CODE
    resumable: bool = True
    """False for another program, since tailproof cannot see which code that loads."""
    may_hang: bool = False
    """False for the references, which share a scope."""
    family: str = ""
    """The jobs of a family need the same generated cases, so they are best done by one worker."""


JobSeries: TypeAlias = Generator[Mapping[Any, Job], dict[Any, Any], _Outcome]
"""Yields rounds of jobs, and is sent each round's answers under the same keys. An answer may be NoAnswer."""


def at_once(jobs: Mapping[_Key, Job]) -> JobSeries[dict[_Key, Any]]:
    return (yield jobs)


def beside(series: JobSeries[_Outcome], jobs: Mapping[_Key, Job]) -> JobSeries[tuple[_Outcome, dict[_Key, Any]]]:
    """The outcome of a series, and the answers to further jobs that join its first round. With no round, none run."""
    answers: dict[_Key, Any] = {}
    try:
        found = yield {**next(series), **jobs}
        answers = {key: found.pop(key) for key in jobs}
        while True:
            found = yield series.send(found)
    except StopIteration as end:
        return end.value, answers


def unless_first_hangs(jobs: Mapping[_Key, Job], ahead: Mapping[_Key, Any] = {}) -> JobSeries[dict[_Key, Any]]:
    """The first job goes ahead, so that code which always hangs costs one time limit, and not one for every job.

    `ahead` has that job's answer, if the job has run already.
    """
    answers = dict(ahead) or (yield {key: job for key, job in list(jobs.items())[:1] if job.may_hang})
    others = {key: job for key, job in jobs.items() if key not in answers}
    for first in answers.values():
        if isinstance(first, NoAnswer) and first.cause is Cause.HANG:
            summary = f"was not run, because its first check or race {first.summary}"
            return answers | dict.fromkeys(others, NoAnswer(Cause.BLOCKED, summary, "Fix that first"))
    return answers | (yield others)

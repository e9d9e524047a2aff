"""Hand out jobs and gather their answers, which depend neither on the workers nor on the order in which they finish."""

import os
import queue
import shlex
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import cloudpickle

from tailproof.errors import UsageError
from tailproof.execution import executors
from tailproof.execution.imports import LoadedCode
from tailproof.execution.jobs import Job, JobSeries, at_once
from tailproof.execution.journal import Journal
from tailproof.execution.processes import Surroundings
from tailproof.execution.workers import IN_A_WORKER, SPARE_WORKERS, NoAnswer, Preload, Reply, Request, Scope
from tailproof.outputs import OutputFolder

_Key = TypeVar("_Key")
_Answer = TypeVar("_Answer")

_IMPORT_LIMIT = 180  # seconds by default. Importing a large library from a slow disk can take a minute.
_PLANNING_SECONDS = 60  # are added to the limit where the harness has work of its own to do
_CHOICE = 24  # a free worker gets one of this many of the longest jobs, which is more than a family has
_QUIET_SECONDS = 2  # without an answer, after which a cluster is asked whether it still has workers

Progress: TypeAlias = Callable[[int, int], None]
"""It is told how many jobs are finished, and how many are known."""


@dataclass(eq=False)
class _Round:
    """The present round of a series of jobs."""

    series: JobSeries[Any]
    jobs: Mapping[Any, Job] = field(default_factory=dict)
    answers: dict[Any, Any] = field(default_factory=dict)
    unsent: list[Any] = field(default_factory=list)
    """The keys of the jobs that are still to be handed out, the longest job last."""

    @property
    def is_running(self) -> bool:
        return len(self.answers) + len(self.unsent) < len(self.jobs)

    def take(self, own: str, others: Collection[str]) -> Any:
        """The key of a long job for a worker whose last job was of the family `own`, while `others` are being done."""

        def preference(place: int) -> tuple[bool, bool, int]:
            family = self.jobs[self.unsent[place]].family
            return bool(family) and family == own, not family or family not in others, place

        return self.unsent.pop(max(range(len(self.unsent))[-_CHOICE:], key=preference))


@dataclass
class Dispatcher:
    local_workers: executors.Place
    """Workers on this machine, which prepare a run."""
    job_workers: executors.Place
    """The workers that do its jobs: the same ones, or a cluster's."""
    cleanup: ExitStack
    code: LoadedCode
    timeout: float | None = None
    progress: Progress | None = None
    out: OutputFolder | None = None
    journal: Journal | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    """How long each finished job took, by its name."""
    _setting: Mapping[str, Any] | None = None
    """None until the run begins."""
    _done: int = 0
    _known: int = 0
    _finished: dict[str, Any] = field(default_factory=dict)
    """The journal's entries, also for a run that has no journal."""

    def prepare(
        self, doing: str, work: Callable[[], _Answer], scope: Scope, *, users_code_only: bool = False
    ) -> _Answer:
        """Do one call that loads a user's code, in a worker. If that hangs or dies, the run cannot start."""
        limit = (self.timeout or _IMPORT_LIMIT) + (0 if users_code_only else _PLANNING_SECONDS)
        reply = self.local_workers.call(Request(cloudpickle.dumps(work), limit, scope))
        self.code.add(reply.loaded)
        if isinstance(reply.answer, NoAnswer):
            raise reply.answer.stopping(doing)
        return reply.answer

    def side_by_side(self, preparation: Callable[[_Key], _Answer], items: Iterable[_Key]) -> list[_Answer]:
        """Apply a function that calls `prepare` to each item, on as many workers as the run has."""
        return list(self.local_workers.executor.map(preparation, items))

    def begin(self, setting: Mapping[str, Any]) -> None:
        """From here on, answers are saved. `setting` is all that they depend on, besides the code that is loaded."""
        self._setting = {**setting, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        if self.out and self.journal:
            self.out.lock()
            self.journal.begin(self._setting)

    def do(
        self, jobs: Mapping[_Key, Job], in_rounds: Callable[[Mapping[Any, Job]], JobSeries[Any]] = at_once
    ) -> dict[_Key, Any]:
        """Each job's answer, or NoAnswer. `in_rounds` makes a series of the jobs of one scope."""
        scopes: dict[Scope, dict[_Key, Job]] = {}
        for key, job in jobs.items():
            scopes.setdefault(job.scope, {})[key] = job
        rounds = self.run([in_rounds(own) for own in scopes.values()], expected=len(jobs))
        answers = {key: answer for own in rounds for key, answer in own.items()}
        return {key: answers[key] for key in jobs}

    def run(self, all_series: Iterable[JobSeries[_Answer]], *, expected: int) -> list[_Answer]:
        """What each series returns. Together they have about `expected` jobs.

        A change of scope costs a new process, so a free worker stays with its series. Only when that has nothing
        to do does it begin another, and only when all have begun does it join one that is running.
        """
        rounds = [_Round(series) for series in all_series]
        waiting, active, outcomes = deque(rounds), list[_Round](), dict[_Round, _Answer]()
        running: dict[Future[Reply], tuple[_Round, Any]] = {}
        finished: queue.SimpleQueue[Future[Reply]] = queue.SimpleQueue()

        def proceed(current: _Round, *, first: bool = False) -> None:
            try:
                while len(current.answers) == len(current.jobs):
                    self._open(current, next(current.series) if first else current.series.send(current.answers))
                    first = False
            except StopIteration as end:
                outcomes[current] = end.value
                active.remove(current)

        self._known, family = self._done + expected, ""
        while waiting or active:
            ready = [each for each in active if each.unsent]
            stalled = [each for each in ready if not each.is_running]
            if len(running) >= self.job_workers.slots or not (ready or waiting):
                current, key = running.pop(future := self._next(finished))
                current.answers[key] = self._accept(current.jobs[key], future.result())
                family = current.jobs[key].family  # its worker gets the next job
                proceed(current)
            elif waiting and not stalled:
                active.append(waiting.popleft())
                proceed(active[-1], first=True)
            else:
                current = max(stalled or ready, key=lambda each: each.jobs[each.unsent[-1]].seconds)
                key = current.take(family, {each.jobs[own].family for each, own in islice(running.values(), _CHOICE)})
                future, family = self._submit(current.jobs[key]), ""
                running[future] = current, key
                future.add_done_callback(finished.put)
        if self._known != self._done:
            self._known = self._done
            self._advance(0)
        return [outcomes[each] for each in rounds]

    def _open(self, current: _Round, jobs: Mapping[Any, Job]) -> None:
        """Begin a round, with the answers that the journal has."""
        current.jobs, current.answers = jobs, {}
        for key, job in jobs.items():
            if job.resumable and self.journal and (entry := self.journal.saved(job.name)):
                current.answers[key], self.seconds[job.name] = entry["answer"], entry["seconds"]
        unsent = [key for key in reversed([*jobs]) if key not in current.answers]
        current.unsent = sorted(unsent, key=lambda key: jobs[key].seconds)
        self._advance(len(current.answers))

    def _submit(self, job: Job) -> Future[Reply]:
        request = Request(cloudpickle.dumps(job.work), self.timeout or job.time_limit, job.scope)
        return self.job_workers.executor.submit(self.job_workers.call, request)

    def _next(self, finished: queue.SimpleQueue[Future[Reply]]) -> Future[Reply]:
        """Dask would wait for ever for a worker, so a wait is broken off now and then to look for one."""
        while True:
            try:
                return finished.get(timeout=_QUIET_SECONDS)
            except queue.Empty:
                self.job_workers.require_workers()

    def _accept(self, job: Job, reply: Reply) -> Any:
        self.code.add(reply.loaded)
        self.seconds[job.name] = reply.seconds
        # A job with no answer is not saved, since a longer limit or more memory may mend it.
        if self._setting is not None and not isinstance(reply.answer, NoAnswer):
            self._finished[job.name] = {"answer": reply.answer, "seconds": reply.seconds}
            if self.journal:
                self.journal.save(job.name, self._finished[job.name])
        self._advance(1)
        return reply.answer

    def keep_finished(self) -> str:
        """Make sure that the finished jobs are on disk, if need be in a new folder, and say how to go on from them."""
        if self._setting is None or not (self.out or self._finished):
            return "No job had finished"
        folder, options = self.out.path if self.out else Path(tempfile.mkdtemp(prefix="tailproof-")), "--resume"
        if not self.out:
            journal, options = Journal(folder, self.code, resume=False), f"--out {shlex.quote(str(folder))} --resume"
            journal.begin(self._setting)
            for name, entry in self._finished.items():
                journal.save(name, entry)
        return (
            f"{self._done} of {self._known} jobs had finished, and their results are kept in {folder}. "
            f"To go on, here or on a cluster, repeat the command with {options}"
        )

    def _advance(self, count: int) -> None:
        self._done += count
        self._known = max(self._known, self._done)
        if self.progress:
            self.progress(self._done, self._known)


@contextmanager
def dispatcher(
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    out: OutputFolder | None = None,
    resume: bool = False,
    progress: Progress | None = None,
    preload: Preload = None,
    surroundings: Surroundings | None = None,
    spare: int = SPARE_WORKERS,
) -> Iterator[Dispatcher]:
    if IN_A_WORKER in os.environ:
        raise UsageError('a module that is checked starts a run as it loads. Put that under if __name__ == "__main__":')
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, got {jobs}")
    if jobs and scheduler:
        raise UsageError("give jobs or a scheduler, not both: a cluster uses all of its workers' threads")
    if timeout is not None and not timeout > 0:
        raise UsageError(f"timeout must be a positive number of seconds, got {timeout}")
    if resume and out is None:
        raise UsageError("--resume needs --out, the folder of the run to go on from")
    with ExitStack() as cleanup:
        code, journal = LoadedCode(), None
        if out:
            journal = Journal(cleanup.enter_context(out).path, code, resume=resume)
        slots = 1 if scheduler else jobs or executors.cores()
        here = cleanup.enter_context(executors.this_machine(slots, preload, surroundings, spare))
        dispatch = Dispatcher(here, here, cleanup, code, timeout, progress, out, journal)
        try:
            with executors.cluster(scheduler, preload, spare) if scheduler else nullcontext(here) as place:
                dispatch.job_workers = place
                yield dispatch
        except executors.ClusterError as error:
            raise UsageError(f"{error}. {dispatch.keep_finished()}") from error
        except UsageError:
            if journal:
                journal.withdraw()
            raise
        if journal:
            journal.finish()

"""The laws of a learning-rate scheduler. Each looks at the hyperparameters that its runs leave in the groups."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from tailproof.checks.notation import show, show_argument
from tailproof.checks.scripted import reproductions
from tailproof.checks.scripted.driving import RaisedError
from tailproof.checks.scripted.search import confirmed
from tailproof.checks.scripted.subjects import subject_of
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.core.schedulers import GroupValues, SchedulerFactory, ScheduleRun
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import CandidateError, CannotRunError
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict

_RATES = (0.1, 0.03, 0.007)
_SHORT, _FEWEST = 32, 4  # the steps of a short run, and the fewest that a schedule must last
_LONGEST = 6000  # steps, which cost half a second
_SHORT_PERIODS = (5, 11, 17, 23, 29)  # they stand in for longer ones, in the same order
_ROUNDING = 1e-6  # relative, since a scheduler may compute in float32
_NEAR_ZERO = 1e-12  # as a share of a hyperparameter's largest value: where a recursion and a closed form reach 0


class _Trace(NamedTuple):
    run: ScheduleRun
    values: list[GroupValues]
    error: RaisedError | None
    """What ended the run early. A schedule may end, as OneCycleLR's does."""


class _Disagreement(NamedTuple):
    step: int
    group: int
    key: str
    expected: float
    got: float


class _Broken(NamedTuple):
    verdict: Verdict
    summary: str
    first: _Trace
    second: _Trace
    """The same as `first` if a value is wrong in itself."""
    where: _Disagreement | None
    """None if the second run raised."""


def _trace(scheduler: SchedulerFactory, run: ScheduleRun) -> _Trace:
    values: list[GroupValues] = []
    try:
        values.extend(scheduler.values(run))
    except CandidateError:
        raise
    except (Exception, SystemExit) as error:
        return _Trace(run, values, RaisedError(error, len(values)))
    return _Trace(run, values, None)


def _disagreements(first: _Trace, second: _Trace, only_group: int | None = None) -> Iterator[_Disagreement]:
    for step, both in enumerate(zip(first.values, second.values, strict=False), 1):
        for group, (one, other) in enumerate(zip(*both, strict=True)):
            for key, expected in one.items() if one != other and only_group in (None, group) else ():
                got = other.get(key, math.nan)
                if math.isclose(expected, got, rel_tol=_ROUNDING) or (math.isnan(expected) and math.isnan(got)):
                    continue
                if not abs(expected - got) <= _NEAR_ZERO * max(abs(row[group].get(key, 0)) for row in first.values):
                    yield _Disagreement(step, group, key, expected, got)


def _changes(trace: _Trace, group: int) -> bool:
    return any(row[group] != trace.values[0][group] for row in trace.values)


def _periods(settings: Mapping[str, Any]) -> list[int]:
    """The whole numbers among the settings that a short run does not outlast."""
    parts = (part for value in settings.values() for part in (value if isinstance(value, list | tuple) else [value]))
    return sorted({part for part in parts if type(part) is int and part >= _SHORT})


def _other(value: Any) -> Any:
    """Another value for a flag or a number, and None for anything else."""
    if type(value) is bool:
        return not value
    if type(value) is int:
        return max(2 * value, 2)
    return value / 2 or 0.001 if type(value) is float else None


def _variants(scheduler: SchedulerFactory) -> Iterator[dict[str, Any]]:
    """The settings as they are, then with short periods, and then with each other flag or number changed."""
    free = {name: value for name, value in scheduler.settings.items() if name not in (*scheduler.fixed, "verbose")}
    shortened = dict(zip(_periods(free), _SHORT_PERIODS, strict=False))
    short = {name: shortened[value] for name, value in free.items() if type(value) is int and value in shortened}
    yield from ({}, short) if short else ({},)
    for name, value in free.items():
        if name not in short and _other(value) is not None:
            yield short | {name: _other(value)}


@dataclass(frozen=True)
class _ScheduleLaw(Check):
    kind: ClassVar[str] = "law"
    needs = Capability.SCHEDULER
    label: ClassVar[str]
    statement: ClassVar[str]

    @abstractmethod
    def broken(self, scheduler: SchedulerFactory, straight: _Trace) -> Iterator[_Broken]:
        """The ways in which the scheduler breaks the law, given a run that nothing interrupts."""

    def run(self, candidate: Candidate, context: Context) -> Finding:
        scheduler, found = _scheduler_of(candidate), list[_Broken]()
        variants = [context.stored["settings"]] if context.stored else list(_variants(scheduler))
        traces = _straight_runs(scheduler, variants)
        for straight in traces:
            for each in self.broken(scheduler, straight):
                if each.verdict is Verdict.FAIL:
                    return _finding(scheduler, each, context)
                found.append(each)
        if found and self.label in candidate.breaks:
            return Finding(Verdict.SKIP, f"{found[0].summary} You declared that.")
        if found:
            warning = _finding(scheduler, found[0], context)
            return replace(warning, details=(*warning.details, f"If that is meant, declare it: breaks={self.label!r}"))
        if not any(_changes(each, group) for each in traces for group in range(len(each.run.rates))):
            return Finding(Verdict.INCONCLUSIVE, "No hyperparameter changed, so there was nothing to compare.")
        longest, varied = max(each.run.steps for each in traces), sorted({n for t in traces for n in t.run.settings})
        details = [f"varied: {', '.join(varied) or 'no settings'}"]
        details += [f"guessed: {_words(scheduler, scheduler.guessed, {})}"] if scheduler.guessed else []
        covered = f"{len(traces)} setting{'s' * (len(traces) > 1)}, up to {longest:,} steps"
        data = {"steps": longest, "arguments": varied}
        return Finding(Verdict.PASS, f"{self.statement} ({covered})", tuple(details), data=data)


def _scheduler_of(candidate: Candidate) -> SchedulerFactory:
    assert isinstance(candidate.function, TrainingLoop)
    factory = candidate.function.factory
    if factory.only_schedules:
        return factory.scheduler({})
    subject = subject_of(candidate)
    return factory.scheduler(subject.plain.arguments(subject.space.plain()))


def _straight_runs(scheduler: SchedulerFactory, variants: list[dict[str, Any]]) -> list[_Trace]:
    """An uninterrupted run for each variant that the scheduler accepts, cut to the steps that its schedule lasts."""
    # A list of rates among the settings fixes the number of groups.
    tried = [_trace(scheduler, ScheduleRun(_SHORT, _RATES[:count], variants[0])) for count in (2, 1, 3)]
    if not (usable := next((each for each in tried if len(each.values) >= _FEWEST), None)):
        error = tried[0].error
        assert error
        if error.on_purpose or scheduler.guessed:
            advice = "Give its arguments in brackets, as in 'module:Class(key=value)'."
            guesses = f" with the guesses {_words(scheduler, scheduler.guessed, {})}" if scheduler.guessed else ""
            raise CannotRunError(f"does not run{guesses}: it {error}", [*error.details[-1:], advice])
        raise error
    if any(_disagreements(usable, _trace(scheduler, usable.run))):
        raise CannotRunError("gives other values each time that it is run", ["If it is random, turn that off."])
    runs = [replace(usable.run, settings=settings) for settings in variants]
    if periods := _periods({**scheduler.settings, **variants[0]}):
        runs.append(replace(usable.run, steps=min(2 * periods[-1] + _SHORT, _LONGEST)))
    traces = (each for each in (_trace(scheduler, run) for run in runs) if len(each.values) >= _FEWEST)
    return [_Trace(replace(each.run, steps=len(each.values)), each.values, None) for each in traces]


def _interrupted(scheduler: SchedulerFactory, straight: _Trace, when: str, *, restarted: bool) -> Iterator[_Broken]:
    """A short run is interrupted after every step, and a long one halfway and at the ends of its periods."""
    run = straight.run
    periods = _periods({**scheduler.settings, **run.settings})[:_FEWEST]
    for stop in range(1, run.steps - 1) if run.steps <= _SHORT else sorted({*periods, run.steps // 2, run.steps // 5}):
        if stop >= run.steps:
            continue
        steps = min(run.steps, stop + _SHORT)
        second = _trace(scheduler, replace(run, steps=steps, saved_after=stop, restarted=restarted))
        words = when.format(stop=stop, last=stop - 1)
        if where := next(_disagreements(straight, second), None):
            yield _Broken(Verdict.FAIL, f"Its {where.key} leaves the schedule when {words}.", straight, second, where)
        elif second.error and second.error.on_purpose:
            raise CannotRunError(f"refuses to go on when {words}: it {second.error}")
        elif second.error:
            yield _Broken(Verdict.FAIL, f"When {words}, it {str(second.error).rstrip('.')}.", straight, second, None)


class ResumesSchedule(_ScheduleLaw):
    label, statement = "schedule/resume", "its schedule goes on from a checkpoint as if never stopped"

    def broken(self, scheduler: SchedulerFactory, straight: _Trace) -> Iterator[_Broken]:
        when = "it is saved after step {stop}, and loaded into a new scheduler"
        yield from _interrupted(scheduler, straight, when, restarted=False)
        for name, value in {**scheduler.settings, **straight.run.settings}.items():
            if straight.run.steps <= _SHORT and _other(value) is not None:
                yield from self._stale(scheduler, straight, {name: _other(value)})

    @staticmethod
    def _stale(scheduler: SchedulerFactory, straight: _Trace, other: dict[str, Any]) -> Iterator[_Broken]:
        """Either the checkpoint's setting or the new constructor's may hold, but not one and then the other."""
        run = straight.run
        for stop in 1, run.steps // 2:
            second = _trace(scheduler, replace(run, saved_after=stop, resumed_with=other))
            wrong = list(_disagreements(straight, second))
            if second.error or {each.step for each in wrong} != {stop + 1}:
                continue
            throughout = _trace(scheduler, replace(run, settings={**run.settings, **other}))
            if any(each.step > stop + 1 for each in _disagreements(straight, throughout)):
                summary = (
                    f"When it is loaded into a scheduler that was made with {_words(scheduler, other, other)}, "
                    f"its {wrong[0].key} is stale for one step, and only then follows the checkpoint."
                )
                yield _Broken(Verdict.FAIL, summary, straight, second, wrong[0])


class RestartsSchedule(_ScheduleLaw):
    """PyTorch's rule: after n steps, a scheduler that is made with `last_epoch=n - 1` goes on with step n + 1."""

    label, statement = "schedule/restart", "made anew with last_epoch, it goes on with its schedule"

    def broken(self, scheduler: SchedulerFactory, straight: _Trace) -> Iterator[_Broken]:
        if not scheduler.can_restart:
            raise CannotRunError("takes no last_epoch from which its schedule would follow")
        when = "it is made anew with last_epoch={last}, for an optimizer that was saved after step {stop}"
        return _interrupted(scheduler, straight, when, restarted=True)


class SchedulesEachGroup(_ScheduleLaw):
    label, statement = "schedule/groups", "each group is scheduled, and from its own rate"

    def broken(self, scheduler: SchedulerFactory, straight: _Trace) -> Iterator[_Broken]:
        rates = straight.run.rates
        if len(rates) < 2:
            raise CannotRunError("takes only one parameter group")
        alike = [_trace(scheduler, replace(straight.run, rates=(rate,) * len(rates))) for rate in rates]
        for group, own in enumerate(alike):
            if where := next(_disagreements(own, straight, group), None):
                # A design may scale all rates by the largest, so only a rate that is ignored is a failure.
                ignored = any(not each.error and not any(_disagreements(each, straight, group)) for each in alike)
                how = (
                    "follows another group's rate in place of its own" if ignored else "depends on another group's rate"
                )
                verdict = Verdict.FAIL if ignored else Verdict.WARN
                yield _Broken(verdict, f"The {where.key} of group {group} {how}.", own, straight, where)
            elif not _changes(own, group) and _changes(own, 0):
                summary = f"It schedules group 0, but group {group} would train at a constant rate."
                yield _Broken(Verdict.WARN, summary, own, own, None)


class GivesSoundRates(_ScheduleLaw):
    label = "schedule/rates"
    statement = "its rates are finite and never negative, and any get_last_lr reports them"

    def broken(self, scheduler: SchedulerFactory, straight: _Trace) -> Iterator[_Broken]:
        run, lowest = straight.run, -_ROUNDING * max(straight.run.rates)
        # A schedule that ends, as OneCycleLR's does, still sets one rate that no step uses.
        rates = ((t, i, each["lr"]) for t, row in enumerate(straight.values[:-1], 1) for i, each in enumerate(row))
        if unsound := next(((t, i, rate) for t, i, rate in rates if not lowest <= rate < math.inf), None):
            step, group, rate = unsound
            harm = "negative, so that training would climb the loss" if rate < 0 else "inf or nan"
            verdict = Verdict.WARN if run.settings or scheduler.guessed else Verdict.FAIL  # guesses may not fit
            where = _Disagreement(step, group, "lr", 0, rate)
            yield _Broken(verdict, f"In step {step} its lr turns {harm}.", straight, straight, where)
        if len({row[0]["lr"] for row in straight.values}) == 1:
            return  # a scheduler of another hyperparameter may report that one
        reported = _trace(scheduler, replace(run, reported=True))
        if wrong := next(_disagreements(straight, reported), None):
            summary = f"In step {wrong.step}, get_last_lr reports another rate than the optimizer uses."
            yield _Broken(Verdict.FAIL, summary, straight, reported, wrong)
        elif reported.error and not reported.error.on_purpose:
            summary = f"When get_last_lr is called, it {str(reported.error).rstrip('.')}."
            yield _Broken(Verdict.WARN, summary, straight, reported, None)


def _words(scheduler: SchedulerFactory, names: Iterable[str], changes: Mapping[str, Any]) -> str:
    values = {**scheduler.settings, **changes}
    return ", ".join(f"{n}={'a function' if callable(values[n]) else show_argument(values[n])}" for n in names)


def _finding(scheduler: SchedulerFactory, broken: _Broken, context: Context) -> Finding:
    where, run, error = broken.where, broken.second.run, broken.second.error
    names = {*scheduler.guessed, *scheduler.fixed, *run.settings} & scheduler.settings.keys()
    details = [f"rates={show(run.rates)}  {_words(scheduler, sorted(names), run.settings)}".strip()]
    if where:
        or_more = " or more" * (broken.first is broken.second)
        values = f"expected {where.key}={where.expected:.9g}{or_more}, got {where.got:.9g}"
        details.append(f"group {where.group} in step {where.step}: {values}")
    details += error.details if error and not where else ()
    data = {"harm": Harm.EXCEPTION if error and not where else Harm.OTHER_STEP}
    case = {"settings": dict(run.settings)}
    finding = Finding(broken.verdict, broken.summary, tuple(details), data=data, counterexample=case)
    if not (context.profile.explains and (where or error)):
        return finding
    source = _program(scheduler, broken)
    ending = error.name if error and not where else "AssertionError"
    return confirmed(finding, source, source and reproductions.outcome(source), ending)


def _program(scheduler: SchedulerFactory, broken: _Broken) -> str | None:
    where, steps = broken.where, broken.where.step if broken.where else broken.second.run.steps
    if not (code := scheduler.plain_code(*(replace(each.run, steps=steps) for each in (broken.first, broken.second)))):
        return None
    definitions, (first, second) = code
    lines = [f"# {broken.summary}", *definitions, ""]
    if not where:
        return "\n".join([*lines, f"list({second})\n"])
    entry, gap = f"[-1][{where.group}][{where.key!r}]", abs(where.expected - where.got)
    if broken.first is broken.second:
        return "\n".join([*lines, f"got = list({second}){entry}", "assert 0 <= got < float('inf'), got\n"])
    tolerance = gap / 2 if math.isfinite(gap) else 0
    lines += [f"expected = list({first}){entry}", f"got = list({second}){entry}"]
    return "\n".join([*lines, f"assert abs(got - expected) <= {tolerance:.2g}, (expected, got)\n"])

"""A run of checks, as the main process sees it: have them planned, hand them out, and gather the results."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from tailproof.errors import UsageError
from tailproof.execution.dispatch import Dispatcher
from tailproof.execution.jobs import Job, JobSeries, beside, unless_first_hangs
from tailproof.execution.workers import Cause, NoAnswer, Scope
from tailproof.files import digest
from tailproof.profiles import Profile
from tailproof.records.results import EXACT_KINDS, STATISTICAL_KINDS, Finding, ReportData, Result, Verdict, incomplete
from tailproof.runner.notices import unused_options
from tailproof.runner.plan import Planned, plan
from tailproof.runner.reach import with_reach
from tailproof.runner.stacking import probing
from tailproof.targets.loading import Target
from tailproof.versions import versions

# The statistical checks have from 1 to 64 dimensions. These give a library every layout of tensors that they use.
PROBED_DIMENSIONS, _PROBED_STEPS = (4, 1, 2, 5, 64), 1000


def check(
    dispatch: Dispatcher,
    targets: Sequence[Target],
    profile: Profile,
    only: Sequence[str],
    seed: int,
    stored: ReportData | None = None,
) -> ReportData:
    seed = stored.seed if stored else seed
    planned = plan_or_refuse(dispatch, targets, profile, only, seed, stored)
    used = begin(dispatch, targets, profile, seed, {"the command": "replay" if stored else "check"})
    if stored:
        replayed = {each.task.target.name for each in planned}
        notices = tuple(f"{t.name} has no stored counterexample." for t in targets if t.name not in replayed)
        # A replay of a whole file asks only for those of its functions that failed.
        arguments = {each.task.target.argument for each in planned}
        targets = [each for each in targets if each.name in replayed or each.argument not in arguments]
    else:
        unused = partial(unused_options, [each.task.check for each in planned], targets[0].suites, profile, only)
        notices = dispatch.prepare("choosing the checks", unused, targets[-1].import_scope)
    results = run(dispatch, planned if stored else [*map(_traced, planned)])
    named = [target.name for target in targets if target.argument]  # other references may have none of these checks
    report = ReportData(seed, profile.name, used, results, notices=notices, incomplete=incomplete(named, results))
    return with_reach(report)


def _traced(planned: Planned) -> Planned:
    """Only an exact check covers a line, since a statistical one passes code that is slightly wrong."""
    task, target = planned.task, planned.task.target
    traces = task.kind in EXACT_KINDS and target.in_python and not (target.is_reference or target.counterpart)
    return replace(planned, task=replace(task, traces=traces))


def plan_checks(
    dispatch: Dispatcher,
    targets: Sequence[Target],
    profile: Profile,
    only: Sequence[str],
    seed: int,
    stored: ReportData | None = None,
) -> list[Planned]:
    """The checks of each target in turn. Targets from different modules are planned in different workers."""
    modules: dict[Scope, list[Target]] = {}
    for target in targets:
        modules.setdefault(target.import_scope, []).append(target)

    def in_worker(scope: Scope) -> list[Planned]:
        work = partial(plan, modules[scope], profile, only, seed, stored)
        return dispatch.prepare(f"choosing the checks of {modules[scope][0].name}", work, scope)

    places = {target.name: place for place, target in enumerate(targets)}
    return sorted(chain(*dispatch.side_by_side(in_worker, modules)), key=lambda each: places[each.task.target.name])


def plan_or_refuse(
    dispatch: Dispatcher,
    targets: Sequence[Target],
    profile: Profile,
    only: Sequence[str],
    seed: int,
    stored: ReportData | None = None,
) -> list[Planned]:
    """The plan of a run that is nothing but checks, and so must have some."""
    if planned := plan_checks(dispatch, targets, profile, only, seed, stored):
        return planned
    what = "stored counterexample" if stored else f"check among {','.join(only)}"
    refusal = f"no {what} applies to {', '.join(target.name for target in targets)}"
    if stored and not targets[0].suites and any(re.search("--suite|suites=", r.again) for r in stored.results):
        refusal = "the stored counterexamples are of claims in a suite: give the same --suite as when they were found"
    elif not any(target.implements or target.is_reference for target in targets):
        refusal += ". Most checks need an algorithm: say which one it implements, as in --as sgdm"
    raise UsageError(refusal)


def begin(
    dispatch: Dispatcher, targets: Sequence[Target], profile: Profile, seed: int, setting: Mapping[str, Any]
) -> dict[str, str]:
    """Tell the dispatcher all that the results depend on, so that a run resumes only itself. Return the versions."""
    used = versions({library for target in targets for library in target.libraries})
    sides = [side for target in targets for side in (target, target.counterpart) if side]
    code = {t.name: (t.location and t.location.fingerprint, t.algorithm, t.conventions, t.dtype) for t in sides}
    dispatch.begin(
        {"the seed": seed, "the profile": profile.name, "p": profile.orders, **setting}
        | {f"the {name}": value for name in ("ranks", "device") if (value := getattr(targets[0], name))}
        | {f"the version of {name}": version for name, version in used.items()}
        | {f"the code of {name}": digest(repr(parts).encode()) for name, parts in code.items()}
        | {f"the code of the suite {suite.where}": suite.fingerprint for suite in targets[0].suites}
    )
    return used


def run(dispatch: Dispatcher, planned: Sequence[Planned]) -> tuple[Result, ...]:
    """The result of each planned check, in their order."""
    scopes: dict[Scope, list[Planned]] = {}
    for each in planned:
        scopes.setdefault(each.task.target.scope, []).append(each)
    checks = [_checking(dispatch, own) for own in scopes.values()]
    found = {(r.candidate, r.check): r for r in chain(*dispatch.run(checks, expected=len(jobs_of(planned))))}
    return tuple(found[each.task.target.name, each.task.check] for each in planned)


def _checking(dispatch: Dispatcher, planned: Sequence[Planned]) -> JobSeries[tuple[Result, ...]]:
    """The checks of one target, or of the references."""
    first = jobs_of(each for each in planned[:1] if each.task.kind == "step")
    planned, ahead = yield from beside(with_stacking(planned), first)  # so that no core waits for the probe
    return results_of(dispatch, planned, (yield from unless_first_hangs(jobs_of(planned), ahead)))


def with_stacking(planned: Sequence[Planned]) -> JobSeries[Sequence[Planned]]:
    """One target's plan, once a probe has shown whether a library's optimizer can do many runs at once."""
    target = planned[0].task.target
    if not (target.libraries and any(each.task.kind in STATISTICAL_KINDS for each in planned)):
        return planned
    probed = yield from probing(target, PROBED_DIMENSIONS, _PROBED_STEPS)
    return [each.on(probed) for each in planned]


def jobs_of(planned: Iterable[Planned]) -> dict[str, Job]:
    """A job for each check that is not skipped, by its name."""
    return {job.name: job for job in (_job(each) for each in planned if not each.skipped)}


def _job(planned: Planned) -> Job:
    task = planned.task
    job = task.target.job(task.check, task.run, planned.seconds, planned.time_limit)
    return job._replace(family=f"{task.target.name} {planned.shared_cases}") if planned.shared_cases else job


def results_of(dispatch: Dispatcher, planned: Iterable[Planned], answers: Mapping[Any, Any]) -> tuple[Result, ...]:
    """`answers` has those to `jobs_of(planned)`."""

    def result(each: Planned) -> Result:
        if each.skipped:
            return each.task.result(each.skipped)
        answer = answers[name := _job(each).name]
        found = each.task.result(_lost(answer)) if isinstance(answer, NoAnswer) else Result.from_data(answer)
        return replace(found, seconds=dispatch.seconds.get(name))

    return tuple(map(result, planned))


def _lost(answer: NoAnswer) -> Finding:
    verdict = Verdict.SKIP if answer.cause is Cause.BLOCKED else Verdict.ERROR
    return Finding(verdict, str(answer), answer.details, data={"unanswered": answer.cause.name.lower()})

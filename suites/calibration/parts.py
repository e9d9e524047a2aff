"""The measurements. Each prints its figures, and yields the standards that it misses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rich.text import Text

from calibration import figures
from calibration.catalogue import FAULTS, Variant
from calibration.figures import share
from calibration.truths import true_value
from tailproof.adapters.keras.adapter import KerasAdapter
from tailproof.execution.dispatch import Dispatcher
from tailproof.execution.jobs import Job
from tailproof.execution.workers import NoAnswer
from tailproof.profiles import PROFILES
from tailproof.records.results import EXACT_KINDS, KINDS, STATISTICAL_KINDS, Result, Verdict
from tailproof.runner.judging import judge
from tailproof.runner.plan import Planned, plan
from tailproof.targets import catalog
from tailproof.targets.loading import Target, load, references
from tailproof.views import terminal

_BAD = (Verdict.FAIL, Verdict.ERROR)
_KINDS = [kind for kind in KINDS if kind != "diff"]
_LEAST_NAMED, _MOST_INCONCLUSIVE, _RUN_BUDGET = 0.8, 0.02, 0.001
_LEAST_KEPT = 0.95  # of the failures, where slow code gets fewer cases
_COVERAGE = {"rate": (0.92, 0.98), "tail": (0.92, 1.0)}
_IN_OTHER_UNITS = ("rate/samples", "rate/constants")  # a power of 1/eps may be 20, with a margin to match
_ENOUGH = 100  # the fewest verdicts or intervals on which an error rate is held to its standard


def planned_for(target: Target, profile: str, seed: int, only: Sequence[str] = ()) -> list[Planned]:
    return [each for each in plan([target], PROFILES[profile], only, seed) if not each.skipped]


def results_of(work: Dispatcher, groups: Mapping[Any, Sequence[Planned]]) -> dict[Any, list[Result]]:
    def job(planned: Planned) -> Job:
        task = planned.task
        name = f"{task.target.name} {task.check} {task.profile.name} {task.seed}"
        return Job(name, task.run, planned.seconds, planned.time_limit)

    answers = work.do({(key, i): job(each) for key, tasks in groups.items() for i, each in enumerate(tasks)})
    for (key, i), answer in answers.items():
        if isinstance(answer, NoAnswer):
            raise SystemExit(f"{key}: {groups[key][i].task.check} {answer.summary}")
    return {key: [Result.from_data(answers[key, i]) for i in range(len(tasks))] for key, tasks in groups.items()}


def power(work: Dispatcher, faults: Sequence[Variant], seed: int, only: Sequence[str]) -> Iterator[str]:
    """Only the step and audit checks give a diagnosis, so the other checks skip the shrinking."""

    def tasks(fault: Variant) -> Iterator[Planned]:
        for each in planned_for(fault.as_target(), "quick", seed, only):
            profile = replace(each.task.profile, explains=each.task.kind in ("step", "audit"))
            yield replace(each, task=replace(each.task, profile=profile))

    found, rows = results_of(work, {str(fault): list(tasks(fault)) for fault in faults}), []
    for fault in faults:
        own = found[str(fault)]
        failed = [result for result in own if result.verdict is Verdict.FAIL]
        names = {
            r.summary.split(". ")[0].rstrip(".")
            for r in failed
            if r.kind in ("step", "audit") and r.summary[:3] == "It "
        }
        naming = "unnamed" if not names else "named" if names == {f"It {fault.change.explanation}"} else "MISNAMED"
        cells = [
            "fail" if any(r.kind == kind for r in failed) else "." * any(r.kind == kind for r in own) for kind in _KINDS
        ]
        rows.append([str(fault)[:76], *cells, naming if failed else "MISSED"])
    terminal.show(Text("\n").join(terminal.table([f"fault, in quick at seed {seed}", *_KINDS, "diagnosis"], rows)))
    outcomes = [row[-1] for row in rows]
    print(
        "caught by kind:",
        ", ".join(f"{kind} {sum(row[i] == 'fail' for row in rows)}" for i, kind in enumerate(_KINDS, 1)),
    )
    print("faults caught:", share(len(rows) - outcomes.count("MISSED"), len(rows)))
    print("named correctly:", share(outcomes.count("named"), len(rows)))
    print("misnamed:", share(outcomes.count("MISNAMED"), len(rows)))
    yield from (f"{row[-1].lower()} {row[0]}" for row in rows if row[-1] in ("MISSED", "MISNAMED"))
    if len(rows) == len(FAULTS) and outcomes.count("named") < _LEAST_NAMED * len(rows):  # a sample may hold the others
        yield "too few faults are named"


def spared(work: Dispatcher, faults: Sequence[Variant], seeds: range) -> Iterator[str]:
    """What the short replays lose where an optimizer is as slow as Keras's, and so gets fewer cases."""
    calls = {
        f"{fault} at {seed}": partial(_fails_in_short_replays, fault.as_target(), seed)
        for seed in seeds
        for fault in faults
    }
    answers = work.do({name: Job(name, call, 1, 100) for name, call in calls.items()})
    for name, answer in answers.items():
        if isinstance(answer, NoAnswer):
            raise SystemExit(f"{name} {answer.summary}")
    caught = {name: with_fewer for name, (with_all, with_fewer) in answers.items() if with_all}
    print("of the failures on all cases, those on the fewer cases:", share(sum(caught.values()), len(caught)))
    print(*(f"missed: {name}" for name, with_fewer in caught.items() if not with_fewer), sep="\n")
    yield from ["too few faults fail on the fewer cases"] * (sum(caught.values()) < _LEAST_KEPT * len(caught))


def _fails_in_short_replays(target: Target, seed: int) -> list[bool]:
    usual, profile = load(target), replace(PROFILES["quick"], explains=False)
    short = ("step/generated", "audit/generated")
    claims = [claim for claim in catalog.claims(profile.orders) if claim.name in short and claim.applies_to(usual)]
    candidates = usual, replace(usual, slowness=KerasAdapter.slowness)
    return [any(judge(each, claim, profile, seed).verdict is Verdict.FAIL for claim in claims) for each in candidates]


def rewrites(work: Dispatcher, correct: Sequence[Variant], seeds: range, only: Sequence[str]) -> Iterator[str]:
    """The statistical kinds at the first seed only: a rewrite meets the reference's noise, and `alarms` covers that."""
    groups = {
        (str(each), seed): planned_for(
            each.as_target(), "quick", seed, only or (KINDS if seed == seeds[0] else EXACT_KINDS)
        )
        for each in correct
        for seed in seeds
    }
    results = [result for own in results_of(work, groups).values() for result in own]
    print(f"\n{len(correct)} correct rewrites, at seeds {seeds[0]} to {seeds[-1]}")
    print("checks that fail:", share(sum(result.verdict in _BAD for result in results), len(results)))
    yield from (f"{r.candidate}: {r.verdict} in {r.again}: {r.summary}" for r in results if r.verdict in _BAD)


def alarms(work: Dispatcher, seeds: Mapping[str, range], exact_seeds: range, only: Sequence[str]) -> Iterator[str]:
    groups = {
        (profile, seed): [
            task
            for name in references()
            for task in planned_for(
                Target(name, command=(name,)),
                profile,
                seed,
                only or (KINDS if seed in exact_seeds else STATISTICAL_KINDS),
            )
        ]
        for profile, own in seeds.items()
        for seed in own
    }
    found = results_of(work, groups)
    for profile, own in seeds.items():
        if own:
            print(f"\nthe reference in {profile}, at seeds {own[0]} to {own[-1]}")
            yield from _alarm_rates({seed: found[profile, seed] for seed in own})
    judged = [
        r
        for results in found.values()
        for r in results
        if r.kind in STATISTICAL_KINDS and r.verdict is not Verdict.SKIP
    ]
    doubts = sum(result.verdict is Verdict.INCONCLUSIVE for result in judged)
    print("\nin all, statistical verdicts that fail:", share(sum(r.verdict in _BAD for r in judged), len(judged)))
    print("in all, inconclusive:", share(doubts, len(judged)))
    if len(judged) >= _ENOUGH and doubts > _MOST_INCONCLUSIVE * len(judged):
        yield "too many verdicts are inconclusive"

    yield from _coverage([result for key, results in found.items() if key[0] == "quick" for result in results])


def _coverage(results: Sequence[Result]) -> Iterator[str]:
    """A drawn check has other problems at every seed, and an instance without noise has no interval."""
    claims = {(f"reference.{claim.about}", claim.name): claim for claim in catalog.claims(PROFILES["quick"].orders)}
    for kind, (least, most) in _COVERAGE.items():
        own = [
            (result, true_value(claims[result.candidate, result.check], PROFILES["quick"]))
            for result in results
            if result.kind == kind
            and {"drawn", "rough"}.isdisjoint(result.check.split("/"))
            and result.data.get("runs", 0) > 1
        ]
        known = [(result, truth) for result, truth in own if truth is not None]
        others = figures.with_other_seeds(result for result, truth in own if truth is None)
        for what, pairs in ("the true value", known), ("the other seeds' mean, where none is known", others):
            hits, total = figures.covered(pairs)
            print(f"{figures.NOMINAL:.0%} intervals of a {kind} that hold {what}:", share(hits, total))
            if total >= _ENOUGH and not least <= hits / total <= most:
                yield f"the intervals of a {kind} hold {what} too {'seldom' if hits / total < least else 'often'}"


def _alarm_rates(by_seed: Mapping[int, Sequence[Result]]) -> Iterator[str]:
    results = [result for own in by_seed.values() for result in own if result.verdict is not Verdict.SKIP]
    for name, kinds in ("exact", EXACT_KINDS), ("statistical", STATISTICAL_KINDS):
        own = [result for result in results if result.kind in kinds]
        print(f"{name} checks that fail:", share(sum(result.verdict in _BAD for result in own), len(own)))
    doubts = [result for result in own if result.verdict is Verdict.INCONCLUSIVE]
    print("inconclusive:", share(len(doubts), len(own)), *(f"\n  {r.check}: {r.summary}" for r in doubts))
    chances = [sum(map(figures.false_fail_chance, each)) for each in by_seed.values()]
    print(f"estimated chance of a false fail in a whole run: mean {np.mean(chances):.1e}, largest {max(chances):.1e}")
    slopes = (r for r in own if r.kind == "rate" and r.two_sided and not r.check.startswith(_IN_OTHER_UNITS))
    if errors := [*map(figures.detectable, slopes)]:
        print(
            "exponent error that is detected: least {:.3f}, median {:.3f}, most {:.3f}".format(
                *np.quantile(errors, [0, 0.5, 1])
            )
        )
    if np.mean(chances) > _RUN_BUDGET:
        yield "a whole run is too likely to fail"
    yield from (f"{r.verdict} in {r.again}: {r.summary}" for r in results if r.verdict in _BAD)

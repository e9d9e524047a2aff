"""Which checks a run consists of, and what each costs. Planning loads the candidates, so it runs in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailproof.cases.storage import from_data
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Claim, Cost
from tailproof.errors import UsageError
from tailproof.profiles import ORDERS, Profile
from tailproof.records.results import STATISTICAL_KINDS, Finding, ReportData, Verdict
from tailproof.runner.tasks import Task
from tailproof.targets import catalog
from tailproof.targets.loading import Target, load

# Rough costs in seconds, of a generator's step on one channel and of one run's share in it. They order the work and
# size the default time limit.
_STEP_SECONDS, _RUN_STEP_SECONDS = 2e-5, 2e-8
_BASE_LIMIT = 100  # covers compiling, the cases of `quick`, and explaining a late mismatch; a library gets thrice it
_PATIENCE = 100  # a correct candidate may be this many times slower than plain NumPy


@dataclass(frozen=True)
class Planned:
    """A task with what its cost depends on. A later probe may show that its target can do many runs at once."""

    task: Task
    batched_cost: Cost
    unbatched_cost: Cost
    batched: bool
    slowness: int
    channels: int
    unproven: bool
    """The check also runs on its seeded fault."""
    own_schedule: bool
    """The candidate derives its step sizes, and the check sets its own."""
    named: bool
    """The user named this very check, so it runs whatever its cost."""
    shared_cases: str | None

    def on(self, target: Target) -> "Planned":
        return replace(self, task=replace(self.task, target=target))

    @property
    def _together(self) -> bool:
        return self.batched or self.task.target.stacking_obstacle == ""

    @property
    def _cost(self) -> Cost:
        return self.batched_cost if self._together else self.unbatched_cost

    @property
    def _calls(self) -> int:
        return self._cost.steps * self.slowness * self.channels

    @property
    def seconds(self) -> float:
        runs = self._cost.runs
        simulating = self._calls * (
            _STEP_SECONDS + runs * _RUN_STEP_SECONDS if self._together else runs * _STEP_SECONDS
        )
        return (1 + self.unproven) * simulating or self.task.profile.cases / 200 * self.slowness**0.5

    @property
    def time_limit(self) -> float:
        follows_cost = self._cost.steps or self.task.profile.every_claim
        return _BASE_LIMIT * min(self.slowness, 3) + (_PATIENCE * self.seconds if follows_cost else 0)

    @property
    def skipped(self) -> Finding | None:
        """The result of a check that will not run."""
        task, (steps, runs) = self.task, self._cost
        if self.own_schedule:
            summary = "This check sets its own step sizes, but your code declares schedule=. "
            return Finding(Verdict.SKIP, summary + "To run it, check a version that takes the algorithm's arguments.")
        if self._together or self.named or self._calls * runs <= task.profile.unbatched_steps:
            return None
        because = f", because {task.target.stacking_obstacle}" if task.target.stacking_obstacle else ""
        remedy = "To run it anyway" if self.slowness > 1 else "Declare batched=True or, to run it anyway"
        summary = f"Too slow: it costs {steps * runs:,} steps one run at a time{because}. {remedy}: {task.command}"
        return Finding(Verdict.SKIP, summary, data={"steps": steps * runs})


def plan(
    targets: Sequence[Target], profile: Profile, only: Sequence[str], seed: int, stored: ReportData | None = None
) -> list[Planned]:
    """The profile's checks, or those that `only` selects. Given a `stored` report, its counterexamples instead."""
    every = catalog.claims((*profile.orders, *ORDERS), targets[0].suites)  # the targets of a run share their suites
    catalog.require_known(only, every)
    planned = []
    for target in targets:
        candidate = load(target)
        applicable = [claim for claim in every if claim.applies_to(candidate)]
        for claim, case in (
            _stored(target, applicable, only, stored) if stored else _chosen(target, applicable, profile, only)
        ):
            task = Task(target, claim.name, claim.source, profile, seed, case)
            named = any("/" in selector.strip("/") and catalog.matches(claim.name, selector) for selector in only)
            planned.append(_costed(task, candidate, claim, named=named))
    return planned


def _chosen(
    target: Target, applicable: Sequence[Claim], profile: Profile, only: Sequence[str]
) -> list[tuple[Claim, None]]:
    at_these_orders = {(claim.about, claim.name) for claim in catalog.claims(profile.orders, target.suites)}
    near = [claim for claim in applicable if (claim.about, claim.name) in at_these_orders]
    offered = {claim.name for claim in near if claim.is_in(profile)}
    preferred = {claim.name for claim in near if profile.own_orders}
    chosen = set() if only else offered
    for selector in only:  # a selector that matches nothing in the profile reaches beyond it
        matching = {claim.name for claim in applicable if catalog.matches(claim.name, selector)}
        chosen |= matching & offered or matching & preferred or matching
    return [(claim, None) for claim in applicable if claim.name in chosen]


def _stored(
    target: Target, applicable: Sequence[Claim], only: Sequence[str], report: ReportData
) -> Iterator[tuple[Claim, Any]]:
    """The report's counterexamples and worst instances, for this target or else for a function of the same name."""
    function = target.name.rpartition(":")[2]
    namesakes = [r for r in report.results if r.candidate.rpartition(":")[2] == function]
    cases = {
        r.check: case
        for r in sorted(namesakes, key=lambda r: r.candidate == target.name)
        if (case := r.counterexample or r.data.get("instances"))
    }
    for claim in applicable:
        if claim.name in cases and (not only or any(catalog.matches(claim.name, selector) for selector in only)):
            try:
                from_data(cases[claim.name])
            except (ValueError, KeyError, TypeError) as error:
                raise UsageError(f"cannot rebuild the counterexample of {claim.name}: {error}") from error
            yield claim, cases[claim.name]


def _costed(task: Task, candidate: Candidate, claim: Claim, *, named: bool) -> Planned:
    return Planned(
        task,
        claim.check.cost(task.profile),
        claim.check.unbatched_cost(task.profile),
        batched=candidate.batched,
        slowness=candidate.slowness,
        channels=3 if candidate.is_compositional else 1,
        unproven=claim.unproven,
        own_schedule=bool(task.kind in STATISTICAL_KINDS and candidate.theorem and not claim.theorem),
        named=named,
        shared_cases=claim.check.shared_cases,
    )

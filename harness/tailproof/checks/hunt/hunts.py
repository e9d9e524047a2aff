"""The two checks of a stated theorem: of its bound at one delta, and of how the bound grows as delta falls."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from tailproof.cases.assumptions.noises import UNLUCKY
from tailproof.checks.hunt import findings, rays, stalling
from tailproof.checks.hunt.confirming import RayGrowth, growth_on
from tailproof.checks.hunt.exceeding import exceeding_instance, tighten
from tailproof.checks.hunt.following import Follower
from tailproof.checks.hunt.guarantee import Guarantee
from tailproof.checks.hunt.rays import Ray
from tailproof.checks.hunt.stored import restored
from tailproof.checks.hunt.worst_case import Hunter
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Check, Context, Cost
from tailproof.profiles import Profile
from tailproof.records.results import Finding, Verdict

_WORK = 2e8  # entries of x that are simulated in following rays, once their first points are known
_WORK_IN_ALL = 8  # times that; beyond this, a search starts nothing that it can do without
_MOST_JUDGED = 5  # of the rays in one round, those whose growth is measured on fresh seeds


@dataclass
class _Hunt:
    """One search. Once it has a refutation, its methods do nothing more."""

    follower: Follower
    work: float
    judged: list[RayGrowth] = field(default_factory=list)
    refutation: Finding | None = None

    def try_instances(self) -> None:
        if not self.refutation and (excess := exceeding_instance(self.follower.hunter)):
            self.refutation = findings.exceeded(self.follower, excess)

    def try_rays(self, candidates: Iterable[Ray], share_of_work: float = 1.0) -> None:
        """Follow the rays that have not been judged, and judge those that may refute, or else the nearest to it."""
        self.try_instances()
        left = [ray for ray in candidates if all(ray != each.ray for each in self.judged)]
        suspects = self.follower.suspects(left, share_of_work * self.work)
        for count in range(_MOST_JUDGED):
            is_spent = count and self.follower.hunter.work > _WORK_IN_ALL * self.work / 2
            if not (self.refutation or is_spent) and (ray := next(suspects, None)):
                self.judge(ray)

    def judge(self, ray: Ray) -> None:
        self.try_instances()
        if not self.refutation and (growth := growth_on(self.follower, ray, _WORK_IN_ALL * self.work)):
            self.judged = [each for each in self.judged if each.ray != ray] + [growth]
            if growth.verdict is Verdict.FAIL:
                self.refutation = findings.on_ray(self.follower, growth, self.judged)

    def try_stall(self, ray: Ray) -> None:
        """This search has its own hunter, since its worst instances are those of one noise only."""
        hunter = self.follower.hunter
        own = Hunter(hunter.guarantee, hunter.candidate, hunter.key, tried=hunter.tried)
        if not self.refutation and (growth := stalling.stall_on(own, ray)):
            self.refutation = findings.on_ray(Follower(own, [growth.ray]), growth, [])

    def finding(self, axis: str) -> Finding:
        """A pass shows a ray along this axis, if one was judged."""
        self.try_instances()
        if self.refutation or not self.judged:
            return self.refutation or findings.without_growth(self.follower)
        shown = max(self.judged, key=lambda each: (each.verdict is not Verdict.PASS, each.ray.axis == axis))
        return findings.on_ray(self.follower, shown, self.judged)


@dataclass(frozen=True)
class RateHunt(Check):
    """Tries to refute the bound in all its constants but delta."""

    kind: ClassVar[str] = "rate"
    axis: ClassVar[str] = "horizon"
    guarantee: Guarantee

    def cost(self, profile: Profile) -> Cost:
        """A search costs about as much as twelve ensembles at each horizon."""
        return Cost(round(12 * _effort(profile) * sum(map(self.guarantee.theorem.steps, self.guarantee.horizons))), 400)

    def run(self, candidate: Candidate, context: Context) -> Finding:
        ray, stored = restored(self.guarantee, context.stored or ())
        hunter = Hunter(self.guarantee, candidate, context.key, stored)
        hunt = _Hunt(Follower(hunter), _WORK * _effort(context.profile))
        for setting, _ in stored:
            hunter.survey(setting, known=False)
        hunt.try_instances()
        if ray and ray.name != stalling.NAME and not hunt.refutation:
            hunt.follower.add([*(self._rays() if self.guarantee.is_absolute else ()), ray], only_near=True)
            hunt.work = math.inf
            hunt.try_rays([ray])
        elif not hunt.refutation:
            self._search(hunt)
        return hunt.finding(self.axis)

    def _rays(self) -> list[Ray]:
        return rays.of_rate(self.guarantee)

    def _search(self, hunt: _Hunt) -> None:
        """The cheapest evidence comes first: short runs, a change of units, and then longer and longer runs."""
        guarantee, follower = self.guarantee, hunt.follower
        if guarantee.constant:
            tighten(follower.hunter, rays.short_runs(guarantee))
            hunt.try_instances()
        if hunt.refutation:
            return
        units, every = follower.add(rays.of_units(guarantee)), self._rays()
        if not follower.is_level(units):
            follower.add(every, only_near=True)
            hunt.try_rays(units)
            every += rays.of_units_with_horizon(guarantee)
        if hunt.refutation or not (every := follower.add(every)):
            return
        if guarantee.samples:  # the exponent of 1/eps is fitted where T alone grows
            hunt.try_rays(every[:1])
        hunt.try_stall(every[0])
        hunt.try_rays(every)
        if guarantee.constant and not hunt.refutation:
            tighten(follower.hunter, [*follower.hunter.worst])


@dataclass(frozen=True)
class TailHunt(RateHunt):
    """Tries to refute the bound as delta falls."""

    kind: ClassVar[str] = "tail"
    axis: ClassVar[str] = "depth"

    def run(self, candidate: Candidate, context: Context) -> Finding:
        space = Hunter(self.guarantee, candidate, context.key).space(self.guarantee.usual)
        if any(name in UNLUCKY for name in space.laws):
            return super().run(candidate, context)
        return Finding(Verdict.SKIP, _CANNOT_PLANT)

    def _rays(self) -> list[Ray]:
        return rays.of_tail(self.guarantee)

    def _search(self, hunt: _Hunt) -> None:
        hunter = hunt.follower.hunter
        noisy = [ray for ray in hunt.follower.add(self._rays()) if ray.points[0]["sigma"] != rays.QUIET]
        hunt.try_rays((ray for ray in noisy if ray.axis == "horizon"), 0.5)
        # An error that has reached its ceiling shows no growth, so the rays that are furthest from it come first.
        deep = [ray for ray in noisy if ray.axis == "depth"]
        hunt.try_rays(sorted(deep, key=lambda ray: hunter.share_of_ceiling(ray.points[ray.reported])), 0.5)


_CANNOT_PLANT = (
    "The search for a bad tail plants rare draws in the runs. That is possible only if all samples have the same size, "
    "if the noise class is a built-in one and, for Pareto noise, if a sample is one draw."
)


def _effort(profile: Profile) -> float:
    """Even the quick profile searches with the standard effort, which a margin of 0.05 needs."""
    return max(profile.effort, 1.0)

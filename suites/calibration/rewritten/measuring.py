"""Count the false failures of the exact checks on the rewrites."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from rich.text import Text

from calibration.figures import share
from tailproof.checks.precision import StepsInAnyPrecision
from tailproof.checks.step import StepCheck
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Claim
from tailproof.execution.dispatch import Dispatcher
from tailproof.execution.jobs import Job
from tailproof.execution.workers import NoAnswer
from tailproof.profiles import PROFILES
from tailproof.records.results import Result, Verdict
from tailproof.runner.judging import judge
from tailproof.runner.tasks import Task
from tailproof.targets import catalog
from tailproof.targets.finding import expand, parse
from tailproof.targets.loading import Target, load
from tailproof.views import terminal

_ONCE, _NEVER = 0, None
PERIODS = {
    "step/generated": (1, 10),
    "law/reference": (_NEVER, 10),
    "step/float32": (_NEVER, 10),
    "step/bfloat16": (_NEVER, 10),
    "step/float16": (_NEVER, 30),
    "step/long": (3, _NEVER),
    "step": (1, 10),
    "audit": (1, _ONCE),
    "property": (1, 30),
    "edge/after-spike": (_ONCE, _NEVER),
    "edge": (_ONCE, _ONCE),
    "law/large-tensors": (_NEVER, _ONCE),
    "law/repeat": (1, _NEVER),
}
"""A generator and an optimizer get these checks at one seed in so many. The first selector that matches counts.

The cases of the edge checks and of law/large-tensors are the same at every seed.
"""
BRANCHING = ("clip-sgd", "clip-sgdm", "clip-adamw", "signum", "lion", "radam", "lamb", "adafactor")
"""These have a sign, a threshold or a trust ratio, and so get law/reference at every seed."""

_QUICK = PROFILES["quick"]
_BAD = (Verdict.FAIL, Verdict.ERROR)
_TIME_LIMIT = 3600  # seconds, for one algorithm at one seed


@cache
def rewrites_of(algorithm: str) -> list[tuple[Target, Candidate]]:
    """The generator and, for an algorithm that trains neural networks, the PyTorch optimizer."""
    from calibration.rewritten import generators, optimizers

    names = [f"{generators.__name__}:{algorithm.replace('-', '_')}"]
    own = "own" + algorithm.replace("-", "")
    names += [f"{optimizers.__name__}:{name}" for name in vars(optimizers) if name.lower() == own]
    return [(target, load(target)) for name in names for target in expand([parse(name, algorithm)])]


def _selector(check: str) -> str:
    return next((selector for selector in PERIODS if catalog.matches(check, selector)), "")


def _judged(target: Target, candidate: Candidate, claim: Claim, seed: int, *, is_repeated: bool) -> Result:
    """The result that `tailproof check` gives. Explaining can soften a failure, and changes no other verdict."""
    tried = claim
    if is_repeated and isinstance(claim.check, StepsInAnyPrecision):  # its run beside float64 ignores the seed
        tried = replace(claim, check=StepCheck())
    finding = judge(candidate, tried, replace(_QUICK, explains=False), seed)
    if finding.verdict in (*_BAD, Verdict.INCONCLUSIVE):
        finding = judge(candidate, claim, _QUICK, seed)
    return Task(target, claim.name, claim.source, _QUICK, seed).result(finding)


def _results(algorithm: str, seed: int, checks: Sequence[Mapping[str, bool]]) -> list[dict[str, Any]]:
    return [
        _judged(target, candidate, claim, seed, is_repeated=selectors[selector]).to_data()
        for (target, candidate), selectors in zip(rewrites_of(algorithm), checks, strict=False)
        for claim in catalog.claims(_QUICK.orders)
        if claim.quick and claim.applies_to(candidate) and (selector := _selector(claim.name)) in selectors
    ]


def due(periods: Mapping[str, int | None], turn: int, offset: int) -> dict[str, bool]:
    """The selectors for a turn, each with whether it has had an earlier one. `offset` spreads them over the seeds."""
    return {
        selector: turn >= (period or 1)
        for selector, period in periods.items()
        if ((turn - offset) % period == 0 if period else period == _ONCE == turn)
    }


def measure(work: Dispatcher, algorithms: Sequence[str], seeds: range, *, in_full: bool = False) -> Iterator[str]:
    """`in_full` runs every check of `PERIODS` on every rewrite at every seed, which takes hours."""

    def job(offset: int, seed: int) -> Job:
        algorithm = algorithms[offset]
        periods = {**PERIODS, **({"law/reference": (_NEVER, 1)} if algorithm in BRANCHING else {})}
        forms = [{selector: 1 if in_full else both[form] for selector, both in periods.items()} for form in (0, 1)]
        checks = [due(form, seed - seeds[0], offset) for form in forms]
        name = f"the rewrites of {algorithm} at seed {seed}, in {checks}"
        return Job(name, partial(_results, algorithm, seed, checks), 1, _TIME_LIMIT)

    jobs = {each.name: each for each in (job(place, seed) for seed in seeds for place in range(len(algorithms)))}
    results: list[Result] = []
    for name, answer in work.do(jobs).items():
        if isinstance(answer, NoAnswer):
            raise SystemExit(f"{name} {answer.summary}")
        results += map(Result.from_data, answer)
    ran = [result for result in results if result.verdict is not Verdict.SKIP]
    counts, verdicts = Counter((_selector(r.check), r.verdict) for r in ran), [v for v in Verdict if v != Verdict.SKIP]
    rows = [[selector, *(str(counts[selector, verdict]) for verdict in verdicts)] for selector in PERIODS]
    print(f"\n{len({r.candidate for r in ran})} rewrites of {len(algorithms)} algorithms, at seeds", end=" ")
    print(seeds[0], "to", seeds[-1])
    terminal.show(Text("\n").join(terminal.table(["check", *verdicts], rows)))
    doubts = (r for r in ran if r.verdict not in (Verdict.PASS, *_BAD) and r.kind != "edge")
    print(*(f"{r.verdict} in {r.again}: {r.summary}" for r in doubts), sep="\n")
    print("checks that fail:", share(sum(result.verdict in _BAD for result in ran), len(ran)))
    yield from (f"{r.verdict} in {r.again}: {r.summary}" for r in ran if r.verdict in _BAD)

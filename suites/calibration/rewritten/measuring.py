"""Count the false failures of the exact checks on the rewrites."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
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
from tailproof.records.results import EXACT_KINDS, Result, Verdict
from tailproof.runner.judging import judge
from tailproof.runner.tasks import Task
from tailproof.targets import catalog
from tailproof.targets.finding import expand, parse
from tailproof.targets.loading import Target, load
from tailproof.views import terminal

_SAME_AT_EVERY_SEED = ("edge", "law/large-tensors")
_AT_EVERY_SEED = "law/reference"  # the check in which rounding can decide a branch of a PyTorch optimizer
_OPTIMIZER_PERIOD = 3  # a PyTorch optimizer costs five times what a generator does, and gets one seed in so many

_QUICK = PROFILES["quick"]
_BAD = (Verdict.FAIL, Verdict.ERROR)
_TIME_LIMIT = 3600  # seconds, for one rewrite at one seed


@cache
def rewrites_of(algorithm: str) -> list[tuple[Target, Candidate]]:
    """The generator and, for an algorithm that trains neural networks, the PyTorch optimizer."""
    from calibration.rewritten import generators, optimizers

    names = [f"{generators.__name__}:{algorithm.replace('-', '_')}"]
    own = "own" + algorithm.replace("-", "")
    names += [f"{optimizers.__name__}:{name}" for name in vars(optimizers) if name.lower() == own]
    return [(target, load(target)) for name in names for target in expand([parse(name, algorithm)])]


def exact_claims() -> list[Claim]:
    return [claim for claim in catalog.claims(_QUICK.orders) if claim.quick and claim.check.kind in EXACT_KINDS]


def _judged(target: Target, candidate: Candidate, claim: Claim, seed: int, *, is_repeated: bool) -> Result:
    """The result that `tailproof check` gives. Explaining can soften a failure, and changes no other verdict."""
    tried = claim
    if is_repeated and isinstance(claim.check, StepsInAnyPrecision):  # its run beside float64 ignores the seed
        tried = replace(claim, check=StepCheck())
    finding = judge(candidate, tried, replace(_QUICK, explains=False), seed)
    if finding.verdict in (*_BAD, Verdict.INCONCLUSIVE):
        finding = judge(candidate, claim, _QUICK, seed)
    return Task(target, claim.name, claim.source, _QUICK, seed).result(finding)


def _results(algorithm: str, form: int, seed: int, checks: Sequence[str], *, is_repeated: bool) -> list[dict[str, Any]]:
    target, candidate = rewrites_of(algorithm)[form]
    claims = (claim for claim in exact_claims() if claim.name in checks and claim.applies_to(candidate))
    return [_judged(target, candidate, claim, seed, is_repeated=is_repeated).to_data() for claim in claims]


def is_due(check: str, turn: int, period: int, offset: int) -> bool:
    """`turn` counts the seeds from 0. `offset` spreads the rewrites over the seeds, so that each seed has some."""
    if any(catalog.matches(check, selector) for selector in _SAME_AT_EVERY_SEED):
        return turn == 0
    return check == _AT_EVERY_SEED or (turn - offset) % period == 0


def measure(work: Dispatcher, algorithms: Sequence[str], seeds: range, *, in_full: bool = False) -> Iterator[str]:
    """With `in_full`, the PyTorch optimizers also get every check at every seed, which takes twice as long."""
    names, jobs = sorted({claim.name for claim in exact_claims()}), {}
    for (turn, seed), (offset, algorithm) in product(enumerate(seeds), enumerate(algorithms)):
        for form in range(len(rewrites_of(algorithm))):
            period = _OPTIMIZER_PERIOD if form and not in_full else 1
            checks = [name for name in names if is_due(name, turn, period, offset)]
            name = f"{len(checks)} checks of rewrite {form + 1} of {algorithm} at seed {seed}"
            run = partial(_results, algorithm, form, seed, checks, is_repeated=turn >= _OPTIMIZER_PERIOD)
            jobs[name] = Job(name, run, 1, _TIME_LIMIT)
    results: list[Result] = []
    for name, answer in work.do(jobs).items():
        if isinstance(answer, NoAnswer):
            raise SystemExit(f"{name} {answer.summary}")
        results += map(Result.from_data, answer)
    ran = [result for result in results if result.verdict is not Verdict.SKIP]
    counts, verdicts = Counter((r.check, r.verdict) for r in ran), [v for v in Verdict if v != Verdict.SKIP]
    rows = [[name, *(str(counts[name, verdict]) for verdict in verdicts)] for name in sorted({r.check for r in ran})]
    print(f"\n{len({r.candidate for r in ran})} rewrites of {len(algorithms)} algorithms, at seeds", end=" ")
    print(seeds[0], "to", seeds[-1])
    terminal.show(Text("\n").join(terminal.table(["check", *verdicts], rows)))
    doubts = (r for r in ran if r.verdict not in (Verdict.PASS, *_BAD) and r.kind != "edge")
    print(*(f"{r.verdict} in {r.again}: {r.summary}" for r in doubts), sep="\n")
    print("checks that fail:", share(sum(result.verdict in _BAD for result in ran), len(ran)))
    yield from (f"{r.verdict} in {r.again}: {r.summary}" for r in ran if r.verdict in _BAD)

"""What the benchmarks measure. Each function sets up a workload, and returns the call to be timed."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import w1

Work: TypeAlias = Callable[[], Any]

ENTRIES = 1_000_000
"""A kernel is called until it has handled this many numbers, so a millisecond in all is a nanosecond for each."""


def repeated(call: Work, entries: int, total: int = ENTRIES) -> Work:
    def work() -> object:
        for _ in range(total // entries - 1):
            call()
        return call()

    return work


def _law(name: str) -> Any:
    from tailproof_reference import noise

    return {
        "gaussian": noise.Gaussian(),
        "pareto": noise.Pareto(1.5),
        "weibull": noise.SubWeibull(1 / 0.6),
        "stable": noise.Stable(1.5),
    }[name]


def _source(runs: int) -> Any:
    from tailproof_reference.randomness import Source

    return Source(1, range(runs))


def _points(runs: int, dimension: int) -> Any:
    return np.random.default_rng(0).standard_normal((dimension, runs)).T


def sampler(law: str, runs: int, total: int = ENTRIES) -> Work:
    return repeated(partial(_law(law).sample, _source(runs), 10), 10 * runs, total)


def batch_means() -> Work:
    return partial(_law("pareto").mean, _source(200), 10, 10**18)


def primitives() -> Work:
    from tailproof_reference.domains import Box
    from tailproof_reference.primitives import clip, normalize

    points, box = _points(2000, 10), Box(0.5)
    return repeated(lambda: box.project(normalize(clip(points, 3.0))), 1, 25)


def spider() -> Work:
    from tailproof_reference.estimators import MiniBatch, Spider
    from tailproof_reference.oracle import SamplingOracle
    from tailproof_reference.primitives import clip
    from tailproof_reference.problems import SineFamily

    oracle = SamplingOracle(SineFamily(np.eye(10), np.ones(10), _law("stable")), 1, range(200))
    estimate = Spider(MiniBatch(oracle.draw, oracle.jacobian, 10**9), 1000, 10, lambda jacobian: clip(jacobian, 1))
    return repeated(partial(estimate, _points(200, 10)), 1, 10)


def prox(dimension: int, points: int = 1000) -> Work:
    from tailproof_reference.domains import Box
    from tailproof_reference.problems import PhaseRetrieval

    problem = PhaseRetrieval.random(dimension, dimension, Box(10), seed=0)
    return partial(problem.prox, _points(points, dimension), 2 * problem.weak_convexity)


def rate_trial(check: str, runs: int, steps: int) -> Work:
    from tailproof.simulation.ensemble import simulate

    claim, candidate = _claim(check)
    trial = claim.check.trial(steps)
    return lambda: simulate(candidate, trial, 1, runs).scores


def _descent() -> tuple[Any, Any]:
    """Clip-SGD on a line, with a goal that it would reach in its fourth step if there were no noise."""
    from tailproof.extending.algorithms import Curve
    from tailproof.extending.theorems import Instance, Trial
    from tailproof.simulation.ensemble import steps_to
    from tailproof_reference.noise import Independent, Pareto
    from tailproof_reference.problems import Linear, Noisy

    problem = Noisy(Linear(), Independent(Pareto(1.5, scale=0.3)))
    instance = Instance(problem, np.zeros(1), {"step": Curve(1), "threshold": Curve(2)})
    return _resolved("reference.clip-sgd"), Trial(instance, 10_000, steps_to(3.5, lambda x: -x[:, 0]), timed=True)


def passage_times() -> Work:
    from tailproof.simulation.ensemble import simulate

    candidate, trial = _descent()
    return lambda: simulate(candidate, trial, 1, 5000).scores


def splitting() -> Work:
    from tailproof.simulation.splitting import split

    candidate, trial = _descent()

    def work() -> object:
        found = split(candidate, trial, 1, 1000, 0.025)
        assert found.sample.smallest_delta <= 0.025, "it gave up early, which would look like a gain in speed"
        return found.sample.smallest_delta

    return work


def _case(algorithm: str, steps: int, shape: tuple[int, ...] = (16,), **arguments: Any) -> Any:
    from tailproof.extending.algorithms import Case, Curve
    from tailproof_reference.noise import Independent
    from tailproof_reference.problems import Huber, Noisy

    dimension, shapes = math.prod(shape), [(shape,)] * (len(shape) > 1)  # the first commits' `Noisy` takes no shapes
    problem = Noisy(Huber(dimension=dimension), Independent(_law("pareto")), *shapes)
    own: dict[str, dict[str, Any]] = {
        "sgd": {},
        "adamw": {"betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0.1},
        "muon": {"momentum": 0.95, "weight_decay": 0.1},
    }
    return Case(problem, _points(1, dimension), {"step": Curve(0.01), **own[algorithm], **arguments}, steps)


def replay(algorithm: str, steps: int, shape: tuple[int, ...] = (16,), dtype: str = "", **arguments: Any) -> Work:
    from tailproof.checks.replay import replay as compare

    candidate, case = _resolved(f"reference.{algorithm}"), _case(algorithm, steps, shape, **arguments)
    recorded, expected = (
        list(candidate.record(case)),
        (candidate.in_precision(dtype) if dtype else candidate).expected(),
    )

    def work() -> object:
        judged = compare(recorded, expected, case, audit=False)
        assert judged == steps, "it gave up early, which would look like a gain in speed"
        return judged

    return work


def theorem_search() -> Work:
    from tailproof_suites import authoring

    stated = authoring.theorem(
        "sgd",
        "benchmark",
        problems="convex, bounded domain",
        noise="bounded variance",
        error="suboptimality",
        at="average iterate",
        schedule=lambda c: {"step": c.horizon**-0.5},
        bound=lambda c: c.horizon**-0.5,
    )
    return lambda: stated.worst_error(8, effort=0).error


def _gradient_norms(steps: int) -> Any:
    return 1 + np.random.default_rng(0).pareto(2.5, steps)


def log_reading(steps: int) -> Work:
    from tailproof.log_analysis.samples import noise_of

    log = Path("train.log")  # asv and the tests each run in a temporary folder
    lines = (
        f"step {t} | loss {1 / t:.4f} | grad_norm {norm:.4f}\n" for t, norm in enumerate(_gradient_norms(steps), 1)
    )
    log.write_text("".join(lines), "utf-8")
    return lambda: noise_of(log, None).runs.size


def log_analysis(steps: int) -> Work:
    import tailproof

    norms = _gradient_norms(steps)
    return lambda: len(str(tailproof.tail(norms)))


def adapter_steps(library: str, algorithm: str, steps: int) -> Work:
    """Each call goes on with the same run, so that building the optimizer and compiling it are not timed."""
    endless = _resolved(f"{library}.{algorithm}").record(_case(algorithm, 10**9))
    return repeated(lambda: next(endless).after, 1, steps)


def slope_error(check: str) -> Work:
    from tailproof.extending.algorithms import Context
    from tailproof.profiles import PROFILES
    from tailproof_reference.randomness import derive_key

    claim, candidate = _claim(check)

    def work() -> float:
        finding = claim.check.run(candidate, Context(PROFILES["quick"], derive_key(0, check)))
        return abs(finding.estimate - finding.target)

    return work


def _claim(name: str) -> tuple[Any, Any]:
    """A claim, and its reference algorithm on the schedule of its theorem."""
    from tailproof.targets.catalog import claims

    for claim in claims((1.5,)):
        if claim.name == name and claim.algorithm:
            return claim, _resolved(f"reference.{claim.algorithm.name}").following(claim.theorem)
    raise LookupError(f"this commit has no check {name}")


def _resolved(name: str) -> Any:
    from tailproof.targets.finding import resolve

    return resolve(name)[0]


class Workload(NamedTuple):
    sentence: str
    prepare: Callable[[], Work]
    library: str | None = None
    """The optional library that it needs."""
    since: str = "68741e6"
    """The first commit that has what it calls. It is skipped on an earlier one, and must run on any other."""
    version: str = "1"
    """Raise it when the work changes. asv then leaves out the values that were recorded before."""

    def warmed(self) -> tuple[Work, Any]:
        """The work and the answer of its first call, which compiles."""
        # Until a large block has been freed, glibc may hand memory back after each call, which can double a time.
        np.empty(2**21)
        work = self.prepare()
        return work, work()


# Most take a millisecond or two, since a longer call is nearly always disturbed on a busy machine.
TIMED = {
    "gaussian_variates": Workload("Draws 100,000 Gaussian variates.", partial(sampler, "gaussian", 2000, 100_000)),
    "pareto_variates": Workload("Draws 200,000 Pareto variates.", partial(sampler, "pareto", 2000, 200_000)),
    "weibull_variates": Workload("Draws 100,000 Weibull variates.", partial(sampler, "weibull", 2000, 100_000)),
    "stable_variates": Workload("Draws 60,000 stable variates.", partial(sampler, "stable", 2000, 60_000)),
    "batch_means": Workload("Draws 2,000 means of 10^18 Pareto variates each.", batch_means),
    "clip_and_project": Workload("Clips, normalizes and projects 2,000 vectors of 10 entries, 25 times.", primitives),
    "spider_estimator": Workload("Updates the SPIDER estimate of a 10 by 10 Jacobian in 200 runs, 10 times.", spider),
    "phase_retrieval_prox": Workload(
        "Solves the proximal problem of phase retrieval at 200 points in 10 dimensions.", partial(prox, 10, 200)
    ),
    "clip_sgd_many_runs": Workload(
        "Simulates 2,000 runs of 8 Clip-SGD steps on phase retrieval, where the kernels take the time.",
        partial(w1.through_tailproof, "reference.clip-sgd", 2000, 8),
    ),
    "clip_sgd_few_runs": Workload(
        "Simulates 20 runs of 40 Clip-SGD steps on phase retrieval, where Python takes the time.",
        partial(w1.through_tailproof, "reference.clip-sgd", 20, 40),
    ),
    "rate_check_clip_sgd": Workload(
        "Simulates and scores 2,000 runs of 24 steps of the check of Clip-SGD's rate under spikes.",
        partial(rate_trial, "rate/theorem-E.1-fixed/spikes/p=1.5", 2000, 24),
    ),
    "rate_check_nscg": Workload(
        "Simulates and scores 500 runs of 12 steps of the check of NSCG-M's rate.",
        partial(rate_trial, "rate/theorem-1/p=1.5", 500, 12),
    ),
    "passage_times": Workload(
        "Counts the steps that each of 5,000 Clip-SGD runs needs to reach a goal, and stops when the last arrives.",
        passage_times,
        since="8707d44",
    ),
    "rare_event_splitting": Workload(
        "Does one round of the multilevel splitting that reaches rare events, on 1,000 Clip-SGD passage times.",
        splitting,
        since="8707d44",
    ),
    "vector_replay": Workload(
        "Replays 3 steps of AdamW in 16 dimensions against the reference, with bounds on the rounding.",
        partial(replay, "adamw", 3),
        since="9f5312e",
    ),
    "matrix_replay": Workload(
        "Replays a step of Muon on a 16 by 8 matrix against the reference, with bounds on the rounding.",
        partial(replay, "muon", 1, (16, 8)),
        since="165fc68",
    ),
    "half_precision_replay": Workload(
        "Replays 3 steps of AdamW in 16 dimensions against the reference, with bounds on the rounding in float16.",
        partial(replay, "adamw", 3, dtype="float16", betas=(0.9, 0.95)),
        since="2f7d2e3",
    ),
    "theorem_search": Workload(
        "Searches the known convex instances for the worst error of SGD at T = 8, and measures it on fresh seeds.",
        theorem_search,
        since="742f3c2",
    ),
    "log_reading": Workload(
        "Reads the gradient norms from a training log of 1,000 lines of text.",
        partial(log_reading, 1000),
        since="766f45e",
    ),
    "log_analysis": Workload(
        "Finds the timeline and the tail index of 1,000 gradient norms, as the tail command does.",
        partial(log_analysis, 1000),
        since="766f45e",
    ),
    "torch_step": Workload(
        "Takes 2 AdamW steps in 16 dimensions through the PyTorch adapter.",
        partial(adapter_steps, "torch", "adamw", 2),
        "torch",
    ),
    "optax_step": Workload(
        "Takes 4 AdamW steps in 16 dimensions through the optax adapter.",
        partial(adapter_steps, "optax", "adamw", 4),
        "optax",
    ),
    "keras_step": Workload(
        "Takes one SGD step in 16 dimensions through the Keras adapter, on JAX.",
        partial(adapter_steps, "keras", "sgd", 1),
        "keras",
    ),
}
MEMORY = {
    "short_simulation": Workload(
        "Simulates 2,000 runs of 30 Clip-SGD steps on phase retrieval.",
        partial(w1.through_tailproof, "reference.clip-sgd", 2000, 30),
    ),
    "long_simulation": Workload(
        "Simulates 2,000 runs of 300 Clip-SGD steps on phase retrieval, which should need no more memory than 30.",
        partial(w1.through_tailproof, "reference.clip-sgd", 2000, 300),
    ),
    "splitting_round": Workload("Does the same round of splitting that is timed.", splitting, since="8707d44"),
}
ACCURACY = {
    "sgd_slope": Workload(
        "Runs the quick check of SGD's rate under spikes.",
        partial(slope_error, "rate/theorem-4.2-fixed/spikes/p=1.5"),
    ),
    "clip_sgd_slope": Workload(
        "Runs the quick check of Clip-SGD's rate under spikes.",
        partial(slope_error, "rate/theorem-E.1-fixed/spikes/p=1.5"),
    ),
    "nscg_slope": Workload(
        "Runs the quick check of NSCG-S's rate on a compositional problem.",
        partial(slope_error, "rate/theorem-3/p=1.5"),
    ),
}
WORKLOADS = TIMED | MEMORY | ACCURACY

"""`make bench`: the product beside its peers, on one core, in interleaved rounds. Each figure is the best round's."""

import argparse
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any, NamedTuple

import numpy as np
import scipy

import tailproof

from . import peers, w1, workloads

_AGREEMENT = 0.05  # between the contenders' medians, which differ by about 0.01 through their noise alone
_PYTHON, _ITS_SUITES = ".venv/bin/python", {"PYTHONPATH": "suites"}
_TAKING_TURNS = """
import sys, time
from benchmarks import w1

work = w1.through_tailproof("reference.clip-sgd", *map(int, sys.argv[1:]))
for _ in sys.stdin:
    start = time.process_time()
    work()
    print(time.process_time() - start, flush=True)
"""


@tailproof.implements("clip-sgd", batched=True)
def plain_numpy(oracle: Any, x: Any, *, step: Any, threshold: Any) -> Iterator[Any]:
    for t in itertools.count(1):
        g = oracle.gradient(x)
        g *= threshold(t) / np.maximum(np.linalg.norm(g, axis=1, keepdims=True), threshold(t))
        x = oracle.project(x - step(t) * g)
        yield x


class Elsewhere(NamedTuple):
    """What a contender returns if another process did its work."""

    seconds: float


def race(contenders: Mapping[str, Callable[[], Any]], rounds: int, units: int) -> dict[str, float]:
    """CPU nanoseconds for each unit of work. An untimed first round does all the compiling."""
    best = dict.fromkeys(contenders, np.inf)
    for timed in range(rounds + 1):
        for name, work in contenders.items():
            start = time.process_time()
            result = work()
            seconds = result.seconds if isinstance(result, Elsewhere) else time.process_time() - start
            best[name] = min(best[name], seconds / units * 1e9) if timed else np.inf
    return best


def samplers(rounds: int) -> None:
    """Both sides fill cache-sized arrays, as in a simulation."""
    rng, shape = np.random.default_rng(0), (10, 2000)
    for law, library, draw in (
        ("pareto", "NumPy", partial(rng.pareto, 1.5, shape)),
        ("weibull", "NumPy", partial(rng.weibull, 0.6, shape)),
        ("stable", "SciPy", partial(scipy.stats.levy_stable.rvs, 1.5, 0, size=shape, random_state=rng)),
    ):
        contenders = {"ours": workloads.sampler(law, shape[1]), "peer": workloads.repeated(draw, shape[0] * shape[1])}
        ours, peer = race(contenders, 3 * rounds, workloads.ENTRIES).values()
        print(f"{law}: {ours:.1f} ns per draw, {library} {peer:.1f}, ratio {peer / ours:.1f}")


def ensembles(runs: int, steps: int, rounds: int) -> None:
    tuned = {f"tuned NumPy, blocks of {size}": peers.tuned_numpy(runs, steps, size) for size in peers.NUMPY_BLOCKS}
    tuned["tuned optax"] = peers.tuned_optax(runs, steps)
    contenders = {
        "reference": w1.through_tailproof("reference.clip-sgd", runs, steps),
        "user's generator": w1.through_tailproof(plain_numpy, runs, steps),
        **tuned,
    }
    medians = [w1.median_value(work()) for work in contenders.values()]
    if max(medians) > (1 + _AGREEMENT) * min(medians):
        raise SystemExit(f"the contenders do not solve the same problem: their median values are {medians}")
    times = race(contenders, rounds, runs * steps)
    peer = min(times[name] for name in tuned)
    for (name, nanoseconds), median in zip(times.items(), medians, strict=True):
        print(f"W1, {name}: {nanoseconds:.0f} ns per step, ratio {peer / nanoseconds:.2f}, median value {median:.3f}")
    ours = times["reference"]
    print(f"ensemble: {ours:.0f} ns per step, fastest peer {peer:.0f}, ratio {peer / ours:.2f}")


def against(checkout: Path, runs: int, steps: int, rounds: int) -> None:
    """The other checkout runs in its own environment. Its process shares this one's core, and works only in turn."""
    command = [str(checkout.absolute() / _PYTHON), "-c", _TAKING_TURNS, str(runs), str(steps)]
    with Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0, cwd=checkout, env=os.environ | _ITS_SUITES) as child:

        def turn() -> Elsewhere:
            assert child.stdin
            assert child.stdout
            with suppress(BrokenPipeError):
                child.stdin.write(b"\n")
            if not (seconds := child.stdout.readline()):
                raise SystemExit(f"W1 does not run in {checkout}")
            return Elsewhere(float(seconds))

        contenders = {"ours": w1.through_tailproof("reference.clip-sgd", runs, steps), "theirs": turn}
        ours, theirs = race(contenders, 3 * rounds, runs * steps).values()
    print(f"against {checkout}: {ours:.1f} ns per step here, {theirs:.1f} there, ratio {theirs / ours:.2f}")


def parts(runs: int, rounds: int) -> None:
    """The passes of a step, each alone and on the arrays of one block."""
    import tailproof.simulation.ensemble  # noqa: F401  # which makes the allocator keep freed arrays
    from tailproof_reference import noise, primitives, problems, randomness
    from tailproof_reference.domains import Box

    source, law, box = randomness.Source(1, range(runs)), noise.Pareto(w1.TAIL_INDEX), Box(w1.RADIUS)
    objective, shifts = problems.PhaseRetrieval(w1.VECTORS, w1.TARGETS), law.sample(source, w1.DIMENSION).T
    x, total = box.project(shifts), np.zeros_like(shifts)
    contenders: dict[str, Callable[[], Any]] = {
        "random bits": partial(source.words, w1.DIMENSION),
        "noise, with its bits": partial(law.sample, source, w1.DIMENSION),
        "subgradient plus noise": partial(objective.subgradient, x, shifts),
        "clip, step and projection": lambda: box.project(x - 0.01 * primitives.clip(shifts, w1.threshold(1))),
        "average": partial(np.add, total, x, out=total),
    }
    repeated = {name: workloads.repeated(call, 1, 10) for name, call in contenders.items()}
    for name, nanoseconds in race(repeated, 3 * rounds, 10 * runs).items():
        print(f"part of a step, {name}: {nanoseconds:.1f} ns")


def libraries(runs: int, steps: int, rounds: int) -> None:
    contenders = {name: w1.through_tailproof(name, runs, steps) for name in ("torch.clip-sgd", "optax.clip-sgd")}
    for name, nanoseconds in race(contenders, rounds, runs * steps).items():
        print(f"W1, {name} through its adapter: {nanoseconds:.0f} ns per step")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=w1.RUNS, help="a multiple of 1000")
    parser.add_argument("--steps", type=int, default=w1.STEPS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--adapters", action="store_true", help="also time the adapters; needs the torch extra")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also time that checkout's reference")
    options = parser.parse_args()
    if options.against and not (options.against / _PYTHON).exists():
        parser.error(f"{options.against} has no {_PYTHON}: run `make check` there first")
    if min(options.runs, options.steps, options.rounds) < 1 or options.runs % 1000:
        parser.error("the counts must be positive, and the runs a multiple of 1000")
    if hasattr(os, "sched_setaffinity"):  # before JAX loads, since it sizes its thread pool from this
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    samplers(options.rounds)
    [prox] = race({"ours": workloads.prox(10)}, options.rounds, 1000).values()
    print(f"prox: {prox / 1000:.1f} us per point at d = 10")
    if options.adapters:
        libraries(options.runs, options.steps, options.rounds)
    parts(min(options.runs, w1.RUNS), options.rounds)
    if options.against:
        against(options.against, options.runs, options.steps, options.rounds)
    ensembles(options.runs, options.steps, options.rounds)


if __name__ == "__main__":
    main()

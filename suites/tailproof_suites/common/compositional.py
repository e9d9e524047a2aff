"""What the methods share that minimize a composition of two expectations, F(G(x))."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tailproof.extending.algorithms import (
    Algorithm,
    Claim,
    Convention,
    Curve,
    Deviation,
    DrawnProblem,
    Edge,
    Invariances,
    RateOnDrawnProblems,
    Scenario,
    declare,
    drawn_noises,
    rough_guarantees,
)
from tailproof.extending.theorems import Instance, Rate, Trial, time_average
from tailproof_reference.interfaces import Arguments, Oracle, Part, Points
from tailproof_reference.noise import Gaussian
from tailproof_reference.primitives import norm
from tailproof_reference.problems import SineFamily
from tailproof_suites.common import rates, tails
from tailproof_suites.common.arguments import AVERAGING, BATCH_SIZE, CORRECTION_SIZE, EPOCH

CHANNELS = ("inner", "jacobian", "outer_gradient")
_Methods = dict[str, Callable[..., Any]]

SPIDER_ARGUMENTS = {"batch_size": BATCH_SIZE, "correction_size": CORRECTION_SIZE, "epoch": EPOCH}


def _by_channel(oracle: Oracle, given: Arguments) -> _Methods:
    """Each of the oracle's methods draws its own sample, the first time that it is given a batch."""

    def separately(channel: str) -> Callable[..., Points]:
        def evaluate(point: Points, sample: dict[str, Any]) -> Points:
            if channel not in sample:
                sample[channel] = oracle.draw(sample["size"])
            return getattr(oracle, channel)(point, sample[channel])

        return evaluate

    return {"draw": lambda n: {"size": n}} | {channel: separately(channel) for channel in CHANNELS}


def _remembering(oracle: Oracle, given: Arguments) -> _Methods:
    memory: Any = 0.0

    def outer_gradient(y: Points, sample: Any) -> Points:
        nonlocal memory
        memory = memory / 2 + oracle.outer_gradient(y, sample)
        return memory

    return {"outer_gradient": outer_gradient}


NO_AVERAGING = Deviation.setting("does not average the inner function", averaging=Curve(1.0))
NO_RESTART = Deviation.setting("never restarts its estimators", epoch=10**30)
LONG_EPOCH = Deviation.rewired("restarts one step late", arguments=lambda given: {"epoch": given["epoch"] + 1})
HIDDEN_MOMENTUM = Deviation.rewired("keeps a moving average of the outer gradient", methods=_remembering)
_CONSTANT_BATCH = Deviation.setting("uses batches of 16, whatever it is told", batch_size=16, correction_size=16)
_SEPARATE = Deviation.rewired("draws separate samples for the inner function and its Jacobian", methods=_by_channel)
SAMPLES = Convention.choice("samples", "shared", customary={"separate": _SEPARATE})


def outer_gradient_in(dtype: str) -> Deviation:
    return Deviation.filtered(f"holds the outer gradient in {dtype}", "outer_gradient", lambda g, *_: g.astype(dtype))


def exact_claims(algorithm: Algorithm, travel: Callable[[Arguments], float] = lambda given: 2) -> Iterator[Claim]:
    """The edge cases and the symmetry of a method that is not normalized.

    On a constant gradient, two steps must move x by `travel` times the step size times that gradient.
    """

    def constant_gradient(size: float, given: Arguments) -> Scenario:
        expected = [-travel(given) * given["step"](1) * size * entry for entry in (3, 4)]
        return Scenario.compositional(lambda t: [6 * size, 4 * size, 0], [0, 0], expected, steps=2)

    by_norm = Deviation.filtered(
        "divides by the norm of a zero gradient", "outer_gradient", lambda g, *_: g / norm(g) * norm(g)
    )
    for label, size, situation, extreme, fault in (
        ("large", 1e12, "a gradient of norm 5e12", False, outer_gradient_in("float16")),
        ("tiny", 1e-170, "a gradient whose square underflows", True, outer_gradient_in("float32")),
        ("huge", 1e170, "a gradient whose square overflows", True, outer_gradient_in("float32")),
        ("zero", 0, "a zero outer gradient", False, by_norm),
    ):
        edge = Edge(situation, partial(constant_gradient, size), warn_only=extreme)
        yield Claim(label, algorithm.source, algorithm, edge, fault)
    yield from Invariances("rotation")(algorithm)


def _from_the_minimizer(steps: int, *, outer_noise: bool = True, **arguments: Any) -> Trial:
    """Runs that start at the minimizer, under Gaussian noise.

    The error is the mean squared gradient over the second half of a run, which is at most twice the mean over all.
    """
    problem = SineFamily.planar(Gaussian(scale=0.3), (1.0, 1.0, float(outer_noise)))
    score = time_average(lambda x: norm(problem.exact_gradient(x))[:, 0] ** 2, after=steps // 2, every=steps // 256 | 1)
    error = "mean squared gradient norm over a run's second half"
    return Trial(Instance(problem, problem.minimizer, arguments), steps, score, error=error)


def tracking_rate(
    step_power: float, averaging_power: float, catches: Deviation, source: str = ""
) -> RateOnDrawnProblems:
    """For a method that tracks the inner function by a moving average. The error falls as the step does."""

    def rule(problem: DrawnProblem) -> Trial:
        weight = problem.between(0, 0.6, 0.9)  # at the first horizon, so that the estimate moves much faster than x
        step = problem.step(step_power, 0.95)  # shorter than SGD's, since the lag of the estimate bends the slope too
        return problem.trial({"step": step, "averaging": Curve(problem.weight(averaging_power, weight))})

    return RateOnDrawnProblems(drawn_noises.VARIANCE, rule, -step_power, catches=catches, source=source)


def published_rate(
    rule: Callable[[int], Arguments], exponent: float, runs: int, catches: Deviation, *, attained: bool = True
) -> Part:
    """If no instance that was tried attains the exponent, the check is one-sided."""
    rate = Rate(lambda horizon: _from_the_minimizer(horizon, **rule(horizon)), rates.HORIZONS, exponent, runs, attained)
    return rates.published(rate, catches)


def _spider_sizes(epochs: int) -> Arguments:
    return {"batch_size": epochs**2, "correction_size": epochs, "epoch": epochs}


def published_spider_rate(**others: Any) -> Callable[[Algorithm], list[Claim]]:
    """CIVR's rate in epochs, with a deterministic outer function.

    The step lets x settle within a step or two of each restart. A slower one would lag in the short epochs alone.
    """

    def trial(epochs: int) -> Trial:
        return _from_the_minimizer(epochs**2, outer_noise=False, step=Curve(1.0), **_spider_sizes(epochs), **others)

    return rates.published(Rate(trial, (20, 40, 80, 160), -2, 3200), _CONSTANT_BATCH, (20, 30, 50))


def spider_rate(others: Callable[[DrawnProblem], Arguments] = lambda problem: {}) -> RateOnDrawnProblems:
    """The same rate on drawn problems."""

    def rule(problem: DrawnProblem) -> Trial:
        arguments = {"step": Curve(1 / problem.curvature), **_spider_sizes(problem.horizon), **others(problem)}
        return problem.trial(arguments, epochs=True)

    return RateOnDrawnProblems(
        drawn_noises.BATCHED_VARIANCE,
        rule,
        -2,
        catches=_CONSTANT_BATCH,
        first_horizon=8,
        epochs=True,
        averages=8**2,
        noisy_outer=False,
    )


_declare = partial(declare, compositional=True, conventions=[SAMPLES])
declare_tracking = partial(
    _declare,
    arguments={"averaging": AVERAGING},
    faults=[NO_AVERAGING],
    rough=[rough_guarantees.GradientSteps(estimator=rough_guarantees.tracked_inner)],
    tail=tails.WALKS_BACK,
)
declare_variance_reduced = partial(
    _declare,
    rough=[
        rough_guarantees.GradientSteps(
            estimator=rough_guarantees.spider, noise=drawn_noises.BATCHED_VARIANCE, noisy_outer=False
        )
    ],
    tail=tails.HOLDS_FOR_AN_EPOCH,
)

"""What the methods share that divide by the root of a second moment, from AdaGrad to Adam and its variants."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, TypeAlias

import numpy as np

from tailproof.extending.algorithms import (
    Convention,
    Curve,
    Deviation,
    DrawnProblem,
    Invariances,
    RateOnDrawnProblems,
    StandardEdges,
    declare,
    drawn_noises,
    faults,
    rough_guarantees,
)
from tailproof.extending.theorems import Trial
from tailproof_reference.interfaces import Arguments, Floats, Implementation, Oracle, Part, Points
from tailproof_reference.noise import Spike
from tailproof_suites.common import decay, rates, tails
from tailproof_suites.common.arguments import BETAS, EPS, WEIGHT_DECAY
from tailproof_suites.common.switches import Switches, tensor_masks

_Counter: TypeAlias = Callable[[int, int, int], int]
"""The step count that a tensor sees, from the true count, the tensor's index and the number of tensors."""


def _counted(oracle: Oracle, counter: _Counter | None, function: Callable[[int], Any], t: int) -> Any:
    """`function` of the step count that each entry's tensor sees."""
    if counter is None:
        return function(t)
    masks = tensor_masks(oracle)
    return sum(function(counter(t, i, len(masks))) * mask for i, mask in enumerate(masks))


def _counting_in_schedule(counter: _Counter, reference: Implementation) -> Implementation:
    return lambda oracle, x, *, step, **others: reference(
        oracle, x, step=partial(_counted, oracle, counter, step), **others
    )


@dataclass
class _Correcting(Switches):
    corrected: tuple[bool, bool] = (True, True)
    """Which of the two moments have their bias corrected."""
    by_beta1: bool = False
    counter: _Counter | None = None

    def corrections(self, betas: tuple[float, float], t: int) -> list[Any]:
        bases = (betas[0], betas[0]) if self.by_beta1 else betas
        return [
            1 - _counted(self.oracle, self.counter, partial(pow, beta), t) if applied else 1.0
            for beta, applied in zip(bases, self.corrected, strict=True)
        ]

    @classmethod
    def counting_faults(cls) -> Iterator[Deviation]:
        counters: dict[str, _Counter] = {
            "never advances": lambda t, tensor, tensors: 1,
            "advances once per tensor": lambda t, tensor, tensors: (t - 1) * tensors + tensor + 1,
        }
        for words, counter in counters.items():
            wrong = cls.setting(f"corrects the bias with a step count that {words}", counter=counter)
            yield wrong
            explanation = f"corrects the bias and reads its schedule with a step count that {words}"
            yield Deviation(explanation, partial(_counting_in_schedule, counter)).also(wrong)
        yield cls.setting("uses beta1 in the bias correction of the second moment", by_beta1=True)


@dataclass
class BiasCorrections(_Correcting):
    """For Adam and the variants that correct the bias."""

    part: ClassVar[str] = "corrections"

    def __call__(self, betas: tuple[float, float], t: int) -> list[Any]:
        return self.corrections(betas, t)


@dataclass
class AdaptiveDirection(_Correcting):
    """For AdaGrad, RMSprop and AMSGrad, which correct no bias."""

    part: ClassVar[str] = "direction"
    corrected: tuple[bool, bool] = (False, False)
    eps_under_root: bool = False
    lags: bool = False
    """Divide by the root of the step before."""
    takes_maximum: bool = False
    """Divide by the largest corrected root so far."""
    earlier: Any = 0.0
    t: int = 0

    def __call__(self, numerator: Points, root: Points, eps: float) -> Points:
        self.t += 1
        first, second = self.corrections(self.given.get("betas") or (0.0, self.given.get("smoothing", 0.0)), self.t)
        root = root / np.sqrt(second)
        root = np.maximum(self.earlier, root) if self.takes_maximum else root
        used, self.earlier = self.earlier if self.lags else root, root
        return numerator / first / (np.hypot(used, np.sqrt(eps)) if self.eps_under_root else used + eps)


def initial(*customary: float) -> Convention:
    def deviation(value: float) -> Deviation:
        started = Deviation.setting(f"starts its second moment at {value:g}", initial=value)
        return started.also(AdaptiveDirection.setting("", earlier=value**0.5))

    return Convention.number("initial", deviation, *customary)


_UNDER_ROOT = "adds eps under the square root"
DIRECTION_WITH_EPS_UNDER_ROOT = AdaptiveDirection.setting(_UNDER_ROOT, eps_under_root=True)
EPS_AFTER_OR_UNDER_ROOT = Convention.choice("eps_place", "after", customary={"root": DIRECTION_WITH_EPS_UNDER_ROOT})
LAGS = AdaptiveDirection.setting("divides by the second moment of the step before", lags=True)
NO_MAXIMUM = Deviation.setting("keeps no maximum", maximum=lambda peak, root: root)
MEAN_SQUARE = Deviation.rescheduled("divides by the mean square, not the sum", lambda step, t: step(t) * t**0.5, "step")
SWAPPED_BETAS = Deviation.rewired("swaps the two betas", arguments=lambda given: {"betas": given["betas"][::-1]})
NO_BIAS_CORRECTION = BiasCorrections.setting("has no bias correction", corrected=(False, False))

ADAM_FAULTS = (
    BiasCorrections.setting("corrects the bias of the first moment only", corrected=(True, False)),
    BiasCorrections.setting("corrects the bias of the second moment only", corrected=(False, True)),
    SWAPPED_BETAS,
    *BiasCorrections.counting_faults(),
    decay.NEEDS_MOMENTUM,
    decay.LAST,
)
BIAS_CORRECTION = Convention.choice("bias_correction", True, faulty={False: NO_BIAS_CORRECTION})
_EPS_BEFORE = Deviation.setting(
    "adds eps before the bias correction", divisor=lambda root, eps, correction: (root + eps) / np.sqrt(correction)
)
_EPS_UNDER_ROOT = Deviation.setting(
    _UNDER_ROOT, divisor=lambda root, eps, correction: np.hypot(root / np.sqrt(correction), np.sqrt(eps))
)
EPS_PLACE = Convention.choice("eps_place", "after", customary={"before": _EPS_BEFORE}, faulty={"root": _EPS_UNDER_ROOT})
"""For a reference with Adam's part `divisor`."""


def softened_sign(g: Floats, given: Arguments) -> Floats:
    """The first direction of Adam and of AdaGrad."""
    return g / (g + given["eps"])


def adam_rule(
    problem: DrawnProblem, factor: float = rates.DIVIDED, beta2: tuple[float, float] = rates.BETA2, **others: Any
) -> Trial:
    betas = problem.between(0, *rates.BETA1), problem.between(1, *beta2)
    return problem.trial({"step": problem.adaptive_step(factor), "betas": betas, "eps": problem.eps, **others})


def exact_claims(
    direction: Callable[[Floats, Arguments], Floats] = softened_sign, *in_gradient_units: str, **edges: Any
) -> tuple[StandardEdges, Invariances]:
    """For a method that treats each coordinate alone. Besides eps, the named arguments have a gradient's units."""
    return StandardEdges(direction, **edges), Invariances("axes", units=dict.fromkeys(("eps", *in_gradient_units), 1))


def adam_rate(rule: Part = adam_rule, noise: Any = drawn_noises.HEAVY_DIVIDED, **others: Any) -> RateOnDrawnProblems:
    return rates.square_root_rate(noise, rule, first_horizon=256, **others)


def adamw_conventions(coupled: Deviation) -> tuple[Convention, ...]:
    coupled = replace(coupled, explanation="adds the weight decay to the gradient, as Adam does and AdamW does not")
    return (
        Convention.choice("decay", "decoupled", faulty={"coupled": coupled, "none": decay.NONE}),
        BIAS_CORRECTION,
        EPS_PLACE,
    )


ROUGH = (rough_guarantees.TrueSigns(), rough_guarantees.OneBitGradients())
"""What a method that forgets its second moment provably does on rough problems."""
declare_adam_variant = partial(
    declare,
    arguments={"betas": BETAS, "eps": EPS, "weight_decay": WEIGHT_DECAY},
    claims=exact_claims(softened_sign, "weight_decay"),
    rates=[adam_rate()],
    rough=ROUGH,
    tail=tails.STALLS,
)


def amsgrad_claims(*, projects: bool = True, **others: float) -> tuple[Part, ...]:
    """The exact claims and the published rate of AMSGrad or, given a beta3 for that rate, of FEMA."""

    def first_direction(g: Floats, given: Arguments) -> Floats:
        beta1, beta2 = given["betas"]
        return (1 - beta1) * g / (math.sqrt((1 - beta2) * (1 - given.get("beta3", 0))) * g + given["eps"])

    # The noise is +-0.3, so the gradients are bounded. A short memory lets the maximum settle at once.
    arguments: dict[str, Any] = {"step": Curve(0.5, -0.5), "betas": (0.5, 0.5), "eps": 1e-8, **others}
    published = rates.published_on_parabola(Spike(1, scale=0.3), 1200, **arguments)
    return *exact_claims(first_direction, forgets=False, projects=projects, conventional=False), published


def amsgrad_rate(others: Callable[[DrawnProblem], Arguments] = lambda problem: {}) -> RateOnDrawnProblems:
    def rule(problem: DrawnProblem) -> Trial:
        betas = problem.between(0, 0, 0.5), problem.between(1, 0.3, 0.6)  # the maximum then settles in the first steps
        step = problem.falling_step(1.7 * problem.coordinate_noise)  # the first gradients raise the maximum this much
        return problem.trial({"step": step, "betas": betas, "eps": problem.eps, **others(problem)})

    return RateOnDrawnProblems(
        drawn_noises.BOUNDED, rule, -1 / 2, catches=faults.STEP_NEVER_CHANGES, domains=rates.NO_BALL
    )

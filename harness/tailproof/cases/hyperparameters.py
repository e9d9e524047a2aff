"""Every hyperparameter, declared once: the values to check it at, its names in libraries, and how it is tuned."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cache
from typing import Any, NamedTuple

from hypothesis import strategies as st

from tailproof.cases.case import Curve
from tailproof.cases.numbers import log_grid, magnitudes, spread
from tailproof_reference.interfaces import Arguments, Implementation

LARGEST_SIZE = 10**18
"""The largest batch that is drawn. It fits 64 bits. A larger one is extreme input, and belongs to the edge checks."""

_NEAREST = 1e-9  # a weight comes this close to 0 and to 1. A memory of 1e9 steps outlasts any training.


class Trait(Flag):
    """What the checks must know about a hyperparameter, besides its values."""

    NONE = 0
    BATCH_SIZE = auto()
    WEIGHT = auto()
    """It lies in [0, 1], and code may apply it by way of 1 - w, as in m += (1 - w) (g - m)."""
    GRADIENT_UNITS = auto()
    """It matters only to gradients of about its own size."""
    MAY_OVERFLOW = auto()
    """In a low precision it is kept in the range whose squares that precision can hold."""
    CORRECTIONS_ONLY = auto()
    """The first step of an epoch does not use it."""
    COMPOSITIONAL = auto()
    """A method that takes it is a compositional one."""


class Tuning(NamedTuple):
    exponents: Callable[[int], tuple[float, float]]
    """The powers of ten that the first grid spans, given how many of them the gradients are above their usual size."""
    power: float
    """In step t, the tuned value is multiplied by t to this power."""


@dataclass(frozen=True)
class Hyperparameter:
    values: Callable[[bool], st.SearchStrategy[Any]]
    """`values(long)` draws from its whole legal range or, for a long run, those values that still affect late steps."""
    traits: Trait = Trait.NONE
    usual: Any = None
    """Unless it is tuned, a comparison gives this to a method that names no algorithm."""
    tuning: Tuning | None = None
    library_keywords: tuple[str, ...] = ()
    """All the keywords under which a factory may take it, the preferred first. By default, only its own name."""
    ambiguous_keywords: tuple[str, ...] = ()
    """More keywords, which other optimizers use for other things. They count only once an algorithm is named."""
    keyword_for_kwargs: Mapping[str, str] = field(default_factory=dict)
    """For each library, the keyword to give a factory that has none of those but takes `**kwargs`."""
    probed_at: Any = None
    """Its value in the probe of stacked runs, where the algorithm's example would switch a term off."""
    in_practice: tuple[Any, ...] = ()
    """Values that people train with, the plainest first, for the laws and `diff`. By default, the usual one."""


def _curves(scales: st.SearchStrategy[float], powers: list[float], long: bool) -> st.SearchStrategy[Curve]:
    wobbles = st.sampled_from([0.5] if long else [0.0, 0.5])
    return st.builds(Curve, scales, st.sampled_from(powers[1:] if long else powers), wobbles)


def _steps(long: bool) -> st.SearchStrategy[Curve]:
    """The simplest step of a long run is too short to cross the domain."""
    scales = spread([0.01] * long + log_grid(0.001, 2), log_grid(1e-12, 1e6), [1e-12, 1e6])
    return _curves(scales, [0.0, -0.25, -0.5, -1.0], long)


def _weight_schedules(long: bool) -> st.SearchStrategy[Curve]:
    shares = [*log_grid(_NEAREST, 0.05), *(1 - gap for gap in (0.1, 1e-2, 1e-4, 1e-6))]
    return _curves(spread(log_grid(0.05, 0.6), shares, [_NEAREST, 1.0]), [0.0, -0.25, -0.5], long).map(_at_most_one)


def _at_most_one(curve: Curve) -> Curve:
    return curve if curve.scale * (1 + curve.wobble) <= 1 else Curve(0.66, curve.power, curve.wobble)


def _decay_rates(*usual: float) -> st.SearchStrategy[float]:
    gaps = log_grid(_NEAREST, 0.1)
    return spread(usual, [*(round(1 - gap, 12) for gap in gaps), *gaps], [0.0, _NEAREST, *[1 - _NEAREST] * 2])


def _momentum_values(long: bool) -> st.SearchStrategy[float]:
    return _decay_rates(*[0.999] * long, 0.9, 0.5, 0.99, 0.1, 0.0, 0.3, 0.7, 0.95)


def _sizes(long: bool) -> st.SearchStrategy[int]:
    return spread(range(1, 4 if long else 13), [*map(round, log_grid(13, LARGEST_SIZE))], [LARGEST_SIZE])


def _three_sizes(long: bool) -> st.SearchStrategy[tuple[int, ...]]:
    return st.tuples(*[_sizes(long)] * 3)


def _epochs(long: bool) -> st.SearchStrategy[int]:
    """An epoch shows only in a run that outlasts it."""
    return st.sampled_from([37, *map(round, log_grid(2, 1000))] if long else [3, 2, 5, 1, 2, 3, 1, 4, 7, 11, 20, 10**9])


_CORRECTION_SIZE = Trait.BATCH_SIZE | Trait.CORRECTIONS_ONLY | Trait.COMPOSITIONAL

HYPERPARAMETERS = {
    "step": Hyperparameter(
        _steps,
        Trait.MAY_OVERFLOW,
        # Larger gradients need a smaller step in SGD and the same step in Adam, so the range widens.
        tuning=Tuning(lambda decades: (-3 - max(decades, 0), 2 - min(decades, 0)), power=-0.5),
        library_keywords=("lr", "learning_rate"),
        keyword_for_kwargs={"torch": "lr", "optax": "learning_rate", "keras": "learning_rate"},
        probed_at=Curve(0.05, -0.5, 0.5),
        in_practice=(0.1, 0.01, 1.0, 0.001),
    ),
    "threshold": Hyperparameter(
        lambda long: _curves(spread(log_grid(0.05, 20), log_grid(1e-9, 1e12), [1e-9, 1e12]), [0.0, 0.1, 0.5], long),
        Trait.GRADIENT_UNITS | Trait.MAY_OVERFLOW,
        tuning=Tuning(lambda decades: (decades - 0.5, decades + 0.5), power=0.0),
        library_keywords=("max_norm", "max_grad_norm", "global_clipnorm", "clip_norm", "threshold"),
        keyword_for_kwargs={"torch": "max_norm", "optax": "max_norm", "keras": "global_clipnorm"},
        probed_at=Curve(3.0, 0.1, 0.5),
        in_practice=(1.0, 0.1, 10.0, 1e-3, 1e4),
    ),
    "radius": Hyperparameter(
        lambda _: spread(log_grid(0.2, 10), log_grid(1e-9, 1e12), [1e-4, 1e12]),  # a shorter estimate has no direction
        Trait.GRADIENT_UNITS | Trait.CORRECTIONS_ONLY,
        usual=100.0,
    ),
    "eps": Hyperparameter(
        lambda _: spread([1e-8, 1e-3, 1.0, 1e-6], log_grid(1e-16, 1e3), [1e-16, 1e3]),
        Trait.GRADIENT_UNITS | Trait.MAY_OVERFLOW,
        usual=1e-8,
        library_keywords=("eps", "epsilon"),
        keyword_for_kwargs={"keras": "epsilon"},
        in_practice=(1e-8, 1e-3, 1e-6, 1e-12),
    ),
    "weight_decay": Hyperparameter(
        lambda long: spread([0.0, 0.1, 1e-4, 0.5, 0.01][long:], log_grid(1e-12, 1e3), [1e-12, 1e3]),
        Trait.MAY_OVERFLOW,
        usual=0.0,
        ambiguous_keywords=("weight_decay_rate",),
        probed_at=0.1,
        in_practice=(0.0, 0.1, 0.01, 0.5),
    ),
    "momentum": Hyperparameter(
        _momentum_values,
        Trait.WEIGHT,
        usual=0.9,
        ambiguous_keywords=("beta",),
        in_practice=(0.9, 0.0, 0.5, 0.99, 0.999),
    ),
    "smoothing": Hyperparameter(
        _momentum_values,
        Trait.WEIGHT,
        usual=0.9,
        ambiguous_keywords=("alpha", "rho", "decay"),
        in_practice=(0.9, 0.99, 0.5, 0.0, 0.999),
    ),
    "betas": Hyperparameter(
        lambda long: st.tuples(
            _momentum_values(long), _decay_rates(*[0.9999] * long, 0.999, 0.99, 0.5, 0.0, 0.9, 0.95)
        ),
        Trait.WEIGHT,
        usual=(0.9, 0.999),
        library_keywords=("betas", "b1 b2", "beta_1 beta_2", "beta1 beta2"),  # a pair may be two keywords
        keyword_for_kwargs={"optax": "b1 b2", "keras": "beta_1 beta_2"},
        in_practice=((0.9, 0.999), (0.5, 0.9), (0.0, 0.99), (0.95, 0.95), (0.999, 0.9999)),
    ),
    "beta3": Hyperparameter(_momentum_values, Trait.WEIGHT, usual=0.9),
    "growth": Hyperparameter(lambda _: st.just(0.0) | magnitudes(0.01, 10) | magnitudes(1e-9, 1e6), usual=1.0),
    "model": Hyperparameter(lambda _: st.just("subgradient"), usual="subgradient"),  # the others need a special loss
    "averaging": Hyperparameter(_weight_schedules, Trait.WEIGHT | Trait.COMPOSITIONAL, usual=Curve(1.0, -0.5)),
    "gradient_averaging": Hyperparameter(_weight_schedules, Trait.WEIGHT | Trait.COMPOSITIONAL, usual=Curve(0.8, -0.5)),
    "step_ratio": Hyperparameter(
        lambda _: st.sampled_from([1.0, 0.95, 0.8, 0.65, 0.5, 0.5, 0.999, 1 - _NEAREST]), usual=0.8
    ),
    "batch_size": Hyperparameter(_sizes, Trait.BATCH_SIZE, usual=8),
    "batch": Hyperparameter(_three_sizes, Trait.BATCH_SIZE | Trait.COMPOSITIONAL, usual=(8, 8, 8)),
    "correction_size": Hyperparameter(_sizes, _CORRECTION_SIZE, usual=4),
    "correction_batch": Hyperparameter(_three_sizes, _CORRECTION_SIZE, usual=(2, 2, 2)),
    "epoch": Hyperparameter(_epochs, usual=4),
}


@cache
def having(trait: Trait) -> tuple[str, ...]:
    """The names of the hyperparameters with a trait."""
    return tuple(name for name, each in HYPERPARAMETERS.items() if trait in each.traits)


def usual_values(names: Collection[str]) -> Arguments:
    """The usual value of each of these hyperparameters that is not tuned."""
    return {name: each.usual for name, each in HYPERPARAMETERS.items() if name in names and not each.tuning}


def _legal_together(arguments: Arguments) -> Arguments:
    if not {"step_ratio", "momentum"} <= arguments.keys():
        return arguments
    return {**arguments, "step_ratio": max(arguments["step_ratio"], 1 / (1 + arguments["momentum"]))}


@cache
def _values(name: str, long: bool) -> st.SearchStrategy[Any]:
    return HYPERPARAMETERS[name].values(long)


@cache
def hyperparameters(algorithm: Implementation, *, changing: bool = False) -> st.SearchStrategy[Arguments]:
    """Arguments for a reference algorithm. With `changing`, for a long run: no schedule settles, and no term is 0."""
    names = [name for name in inspect.signature(algorithm).parameters if name in HYPERPARAMETERS]
    return st.fixed_dictionaries({name: _values(name, changing) for name in names}).map(_legal_together)

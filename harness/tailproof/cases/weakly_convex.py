"""Problems that meet the assumptions of Zhu, Xu, Wang and Ji (2026)."""

from collections.abc import Callable
from functools import cache
from typing import Any

from hypothesis import strategies as st

from tailproof.cases.case import Instance
from tailproof.cases.noise import noises, thetas
from tailproof.cases.numbers import integers, log_grid, magnitudes, moment_orders, points, spread, vectors
from tailproof_reference.domains import Ball, Box, Domain, Space
from tailproof_reference.interfaces import Floats
from tailproof_reference.noise import Along, Noise, Radial, SubWeibull
from tailproof_reference.problems import (
    Absolute,
    Capped,
    Example10,
    Huber,
    Linear,
    Noisy,
    PhaseRetrieval,
    WeaklyConvex,
)
from tailproof_reference.schedules.weakly_convex import Constants

_SIZES, _SIGMAS = magnitudes(0.3, 3), magnitudes(0.01, 30)
_DIMENSIONS = st.integers(1, 4) | st.integers(5, 12)
_LARGEST_DRAWN = 40  # the largest dimension in which a start is drawn entry by entry
_LARGEST_RETRIEVAL = 64  # the largest dimension for phase retrieval, whose prox inverts a matrix

ANY_DIMENSION = spread([1, 2, 3, 4], [*range(5, 13), 17, 64], [257, 600])
"""The dimensions to draw. Few are large, because a library compiles its step anew for each dimension."""
_ANY_SIGMA = spread(log_grid(0.01, 30), log_grid(1e-6, 1e6), [1e-6, 1e6])


@cache
def domains(*, bounded: bool = False) -> st.SearchStrategy[Domain]:
    """Boxes and balls and, unless `bounded`, all of space."""
    compact: st.SearchStrategy[Domain] = st.builds(Box, _SIZES) | st.builds(Ball, _SIZES)
    return compact if bounded else st.just(Space()) | compact


@st.composite
def objectives(
    draw: st.DrawFn, *, bounded: bool = False, dimensions: st.SearchStrategy[int] = _DIMENSIONS
) -> WeaklyConvex:
    """Generate weakly convex functions that are Lipschitz and bounded below on their domain (Assumptions 3.1, 3.2)."""
    dimension, domain = draw(dimensions), draw(domains(bounded=bounded))
    space: dict[str, Any] = {"dimension": dimension, "domain": domain}
    anywhere: list[Callable[[], WeaklyConvex]] = [
        lambda: Absolute(draw(_SIZES), **space),
        lambda: Huber(draw(_SIZES), draw(_SIZES), **space),
        lambda: Capped(draw(_SIZES), draw(_SIZES), **space),
    ]
    if_bounded: list[Callable[[], WeaklyConvex]] = [
        lambda: Linear(draw(_SIZES), **space),
        lambda: Example10(**space),
    ]
    if dimension <= _LARGEST_RETRIEVAL:
        if_bounded.append(
            lambda: PhaseRetrieval.random(dimension, draw(integers(1, 12)), domain, draw(integers(0, 99)))
        )
    kinds = anywhere if isinstance(domain, Space) else anywhere + if_bounded
    return kinds[draw(integers(0, len(kinds) - 1))]()


@st.composite
def starts(draw: st.DrawFn, objective: WeaklyConvex) -> Floats:
    strategy = vectors if objective.dimension <= _LARGEST_DRAWN else points
    return objective.domain.project(draw(strategy(objective.dimension))[None])[0]


def bounded_moment_instances(*, bounded: bool = False) -> st.SearchStrategy[Instance]:
    """Generate instances that meet Assumption 1.1, for Theorems 5.1, E.1 and, if `bounded`, 4.2 and Corollary 4.3."""
    return bounded_moment_on(objectives(bounded=bounded), _SIGMAS)


def sub_weibull_instances() -> st.SearchStrategy[Instance]:
    """Generate instances that meet Assumption 1.2, for Theorem 4.4 and Corollary 4.5."""
    return sub_weibull_on(objectives(), _SIGMAS)


@st.composite
def bounded_moment_on(
    draw: st.DrawFn, functions: st.SearchStrategy[WeaklyConvex], sigmas: st.SearchStrategy[float] = _ANY_SIGMA
) -> Instance:
    objective, p, sigma = draw(functions), draw(moment_orders), draw(sigmas)
    noise, decay = draw(noises(p, objective.dimension, sigma)), draw(st.sampled_from([0.5, 0.1, 0.3, 0.7, 0.9]))
    return draw(_instances(objective, noise, sigma=sigma, p=p, decay=decay))


@st.composite
def sub_weibull_on(
    draw: st.DrawFn, functions: st.SearchStrategy[WeaklyConvex], sigmas: st.SearchStrategy[float] = _ANY_SIGMA
) -> Instance:
    objective, theta, sigma = draw(functions), draw(thetas), draw(sigmas)
    law = SubWeibull(theta, scale=sigma)
    noise = Radial(law) if draw(st.booleans()) else Along(law)
    delta, step_scale = draw(magnitudes(1e-4, 0.5)), draw(_SIZES)
    return draw(_instances(objective, noise, sigma=sigma, theta=theta, delta=delta, step_scale=step_scale))


@st.composite
def _instances(draw: st.DrawFn, /, objective: WeaklyConvex, noise: Noise, **chosen: Any) -> Instance:
    start = draw(starts(objective))
    constants = Constants(
        lipschitz=objective.lipschitz,
        diameter=objective.domain.diameter(objective.dimension),
        # The theorems need both to be positive, and any upper bound is valid.
        weak_convexity=max(objective.weak_convexity, draw(_SIZES)),
        gap=max(float(objective.value(start[None])[0]) - objective.lower_bound, draw(_SIZES)),
        horizon=draw(st.integers(1, 20) | st.integers(1, 10**6)),
        **chosen,
    )
    return Instance(Noisy(objective, noise), start, constants)

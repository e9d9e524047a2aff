"""The schedules of Han, Wang, Xu and Zhang (2026), with the corrections of docs/papers.md."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from tailproof_reference.interfaces import Arguments
from tailproof_reference.schedules import constant
from tailproof_reference.validation import require_moment_order, require_nonnegative, require_positive

__all__ = ["Constants", "theorem_1", "theorem_2", "theorem_3", "theorem_4"]


@dataclass(frozen=True, kw_only=True)
class Constants:
    """What a schedule may know of F(G(x)). Jacobians are measured in the Frobenius norm, but for `inner_lipschitz`."""

    horizon: int
    """T: the number of steps of NSCG-M, and the number of epochs, of T steps each, of NSCG-S."""
    p: float
    """The order of the noise moments that are bounded."""
    gap: float
    """Delta_1, a bound on Psi(x_1) - inf Psi."""
    outer_lipschitz: float
    """l_F."""
    outer_smoothness: float
    """L_F."""
    inner_lipschitz: float
    """l_G."""
    inner_smoothness: float
    """L_G."""
    inner_sigma: float
    """V_g."""
    jacobian_sigma: float
    """V_J."""
    outer_sigma: float
    """V_f."""
    sample_inner_lipschitz: float
    """l_g, in p-th mean."""
    sample_inner_smoothness: float
    """L_g, in p-th mean."""
    sample_outer_smoothness: float
    """L_f, in p-th mean."""
    radius: float
    """R, a bound on the norm of the true Jacobian."""

    def __post_init__(self) -> None:
        require_moment_order(self.p)
        require_nonnegative(**vars(self))
        require_positive(horizon=self.horizon, smoothness=self.smoothness)

    @property
    def smoothness(self) -> float:
        """L, the Lipschitz constant of the gradient of F(G(x))."""
        return self.inner_lipschitz**2 * self.outer_smoothness + self.inner_smoothness * self.outer_lipschitz


def batch_weights(c: Constants) -> tuple[float, float, float]:
    """By Lemmas 1 and 5, a mini-batch of B adds 4 weight B^(1/p - 1) to the mean gradient norm."""
    return (
        c.inner_lipschitz * c.outer_smoothness * c.inner_sigma,
        c.outer_lipschitz * c.jacobian_sigma,
        2 * (c.jacobian_sigma + c.inner_lipschitz) * c.outer_sigma,
    )


def restart_weights(c: Constants, *, errata: bool = True) -> tuple[float, float, float]:
    """The same for the first batch of an epoch, by Lemmas 6 and 7.

    The paper's third weight is R times that of a mini-batch. It must also cover an epoch's first step, whose Jacobian
    is not projected, and the term R V_f of the later ones; it does where R >= 1 and V_J + l_G >= 1/2.
    """
    inner, jacobian, outer = batch_weights(c)
    return inner, jacobian, max(c.radius * outer, outer, c.radius * c.outer_sigma) if errata else c.radius * outer


def correction_weights(c: Constants, *, errata: bool = True) -> tuple[float, float, float]:
    """Corrections of S draws add 16 weight tau^(1/p) step S^(1/p - 1).

    The paper's third weight lacks l_g: the outer gradient is differenced across a move of G, not of x.
    """
    return (
        c.inner_lipschitz * c.outer_smoothness * (c.sample_inner_lipschitz + c.inner_lipschitz),
        c.outer_lipschitz * (c.sample_inner_smoothness + c.inner_smoothness),
        c.radius * (c.sample_outer_smoothness + c.outer_smoothness) * (c.sample_inner_lipschitz if errata else 1),
    )


def theorem_1(c: Constants) -> Arguments:
    """NSCG-M, knowing p: step = sqrt(Delta_1 / (L T)) and B = (b T)^(p / (2p - 2))."""
    step = _mini_batch_step(c)
    bases = (16 * weight**2 / (c.gap * c.smoothness) * c.horizon for weight in batch_weights(c))
    return {"step": constant(step), "batch": _sizes(bases, c.p / (2 * c.p - 2))}


def theorem_2(c: Constants) -> Arguments:
    """NSCG-M, not knowing p: the same step, and B = b T."""
    inner, jacobian, outer = batch_weights(c)
    bases = (weight**2 * c.horizon for weight in (inner, jacobian, outer / 2))
    return {"step": constant(_mini_batch_step(c)), "batch": _sizes(bases, 1)}


def theorem_3(c: Constants, *, errata: bool = True) -> Arguments:
    """NSCG-S, knowing p: step = 2 / (T (L + 2)), B = (b T)^(p / (p - 1)) and S = (s T^(1/p))^(p / (p - 1))."""
    power = c.p / (c.p - 1)
    corrections = (48 * weight * c.horizon ** (1 / c.p) for weight in correction_weights(c, errata=errata))
    return {
        "step": constant(2 / (c.horizon * (c.smoothness + 2))),
        "batch": _sizes((12 * weight * c.horizon for weight in restart_weights(c, errata=errata)), power),
        "correction_batch": _sizes(corrections, power),
        "epoch": c.horizon,
        "radius": c.radius,
    }


def theorem_4(c: Constants, *, errata: bool = True) -> Arguments:
    """NSCG-S, not knowing p: step = 1 / T, B = (b T)^2 and S = s T."""
    corrections = ((16 * weight) ** 2 * c.horizon for weight in correction_weights(c, errata=errata))
    return {
        "step": constant(1 / c.horizon),
        "batch": _sizes((4 * weight * c.horizon for weight in restart_weights(c, errata=errata)), 2),
        "correction_batch": _sizes(corrections, 1),
        "epoch": c.horizon,
        "radius": c.radius,
    }


def batch_size(base: float, power: float) -> int:
    """base^power rounded up, and at least 1, also where that is beyond floating point."""
    return max(1, math.ceil(Decimal(base) ** Decimal(power)))


def _sizes(bases: Iterable[float], power: float) -> tuple[int, ...]:
    return tuple(batch_size(base, power) for base in bases)


def _mini_batch_step(c: Constants) -> float:
    require_positive(gap=c.gap)
    return math.sqrt(c.gap / (c.smoothness * c.horizon))

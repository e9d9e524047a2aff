"""Noise that meets a theorem's assumption by construction."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import scipy
from hypothesis.strategies import SearchStrategy

from tailproof.cases.assumptions.bad_luck import Planted, Tilted, planted_probability, tilted
from tailproof.cases.assumptions.knobs import Knobs, Setting, words_of
from tailproof.cases.noise import laws
from tailproof.cases.search import examples
from tailproof_reference.noise import Gaussian, Law, Pareto, Spike, Stable, SubWeibull, TwoPoint
from tailproof_reference.validation import require

Laws: TypeAlias = Callable[[float], SearchStrategy[Law]]
"""A function from p to a strategy for laws with a finite p-th moment, as `tailproof.strategies.laws` is."""

_KINDS = ("p-th moment", "Pareto", "bounded variance", "sub-Weibull", "bounded")
_SPARE_ORDERS = (0.3, 0.15, 0.07, 0.03, 0.6, 1.2, 2.5)  # a law's tail index less p
_FAINTNESS = (1.0, 0.5, 0.25, 0.1, 0.0)  # the true size of the noise over the declared one
_DRAWN_LAWS = 12
_MOST_FREQUENCY = 16


@dataclass(frozen=True)
class NoiseClass:
    kind: str
    symmetric: bool = False
    own: Laws | None = None
    """The user's laws, in place of the class's."""

    @property
    def parameter(self) -> str | None:
        """The name of the number that the theorem's exponents depend on."""
        return {"p-th moment": "p", "Pareto": "p", "sub-Weibull": "theta"}.get(self.kind)

    @property
    def is_heavy(self) -> bool:
        """Whether it bounds only a moment."""
        return self.kind not in ("sub-Weibull", "bounded")

    def order(self, value: float) -> dict[str, float]:
        """The constants `p` and `theta`, given the value of `parameter`."""
        return {"p": 2.0} | ({self.parameter: value} if self.parameter else {})

    def largest(self, order: dict[str, float], *, batches: bool) -> dict[str, int]:
        """The largest value of each knob that it reads."""
        count = len(self._families(Knobs(), 2, order, batches))
        return {"law": count - 1, "faintness": len(_FAINTNESS) - 1, "tail": 6, "frequency": _MOST_FREQUENCY}

    def law(self, knobs: Knobs, setting: Setting, order: dict[str, float], *, batches: bool) -> Law:
        """With `batches`, only laws whose batch mean is cheap to draw at any size."""
        law = self._families(knobs, setting.horizon, order, batches)[knobs.law]
        return self._sized(law, setting.sigma * _FAINTNESS[knobs.faintness], order)

    def can_plant(self, batch: int) -> bool:
        return not self.own and (self.kind != "Pareto" or batch == 1)

    def unlucky(
        self, knobs: Knobs, setting: Setting, order: dict[str, float], samples: int, batch: int, *, late: bool
    ) -> Planted | Tilted | None:
        """The noise of unlucky runs of that many samples of one size. None if the knobs ask for more than delta allows.

        The median error under it is at most the (1 - delta)-quantile under a law of the class.
        """
        if knobs.law and batch == 1 and self.kind != "Pareto":
            return tilted(self._sized(Spike(1.0), setting.sigma, order), setting.delta, samples)
        count = round(math.log2(1 / setting.delta) * (knobs.frequency / (_MOST_FREQUENCY + 1)) ** 2)
        count = min(max(count, 1), samples // 2)
        width = max(round((samples / 2 / count) ** (1 - knobs.tail / 6)), 1)
        if not (q := planted_probability(setting.delta, count, width, samples, batch)):
            return None
        law = Pareto(order["p"] + _SPARE_ORDERS[knobs.faintness]) if self.kind == "Pareto" else Spike(q)
        return Planted(self._sized(law, setting.sigma, order), q, count, width, late * (samples - count * width))

    def _families(self, knobs: Knobs, horizon: int, order: dict[str, float], batches: bool) -> list[Law]:
        p, q = order["p"], horizon ** (knobs.frequency / _MOST_FREQUENCY - 1)
        index = p + _SPARE_ORDERS[knobs.tail]
        two_values: list[Law] = [Spike(q), TwoPoint(min(q, 0.5))]
        paretos: list[Law] = [Pareto(index), Pareto(index, skewed=True)]
        if self.own:
            return list(_drawn(self.own, p))
        if self.kind == "Pareto":
            found = paretos
        elif not self.is_heavy:
            found = two_values + ([SubWeibull(order["theta"])] if self.parameter else [])
        elif batches:
            found = [Stable(min(index, 2), 1), Stable(min(index, 2)), Gaussian(), *paretos]
        else:
            found = [*two_values, *paretos, Gaussian(), Spike(q, index), *_drawn(laws, p)]
        return [law for law in found if not (self.symmetric and _is_skewed(law))]

    def _sized(self, law: Law, sigma: float, order: dict[str, float]) -> Law:
        """The largest multiple of the law that the assumption allows."""
        if self.is_heavy:
            return law.with_sigma(sigma, order["p"])
        if self.kind == "bounded" or not isinstance(law, Spike | TwoPoint):
            return replace(law, scale=sigma)
        q, theta = law.probability, order["theta"]
        other = (q / (1 - q)) ** (1 / theta) if isinstance(law, TwoPoint) else 0.0

        def excess(u: float) -> float:  # of E exp((|Z| / sigma)^(1 / theta)) over 2, at a height of sigma u^theta
            return math.exp(math.log(q) + u) + (1 - q) * math.exp(other * u) - 2

        return replace(law, scale=sigma * scipy.optimize.brentq(excess, 0, math.log(3 / q)) ** theta)


@cache
def _drawn(strategy: Laws, p: float) -> tuple[Law, ...]:
    return tuple(dict.fromkeys(examples(strategy(p), count=_DRAWN_LAWS, seed=0)))


def _is_skewed(law: Law) -> bool:
    return isinstance(law, TwoPoint) or bool(getattr(law, "skewed", False) or getattr(law, "skew", 0))


def noise_class(stated: str | Laws) -> NoiseClass:
    if callable(stated):
        return NoiseClass("p-th moment", own=stated)
    words = words_of(stated, "assumption on the noise", (*_KINDS, "symmetric"))
    kinds = words - {"symmetric"}
    require(len(kinds) == 1, "noise", stated, f"one of: {', '.join(_KINDS)}")
    return NoiseClass(min(kinds), "symmetric" in words)

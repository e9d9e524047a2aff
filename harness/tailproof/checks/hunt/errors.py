"""The measures of error that a theorem may bound."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tailproof.cases.assumptions.knobs import words_of
from tailproof.cases.case import Instance
from tailproof.simulation.ensemble import Score, time_average
from tailproof_reference.interfaces import Floats, Points
from tailproof_reference.primitives import norm
from tailproof_reference.problems import Compositional
from tailproof_reference.validation import require

Measure: TypeAlias = Callable[[Any, Points], Floats]
"""A function from the objective and `(runs, d)` points to one error for each."""


def _gradient_norm(f: Any, x: Points, c: Any) -> Floats:
    return norm(f.exact_gradient(x) if isinstance(f, Compositional) else f.subgradient(x))[:, 0]


def _moreau_gradient_norm(f: Any, x: Points, c: Any) -> Floats:
    return norm(f.moreau_gradient(x, 2 * c.weak_convexity))[:, 0]


_MEASURES: dict[str, Callable[[Any, Points, Any], Floats]] = {
    "gradient norm": _gradient_norm,
    "squared gradient norm": lambda f, x, c: _gradient_norm(f, x, c) ** 2,
    "Moreau gradient norm": _moreau_gradient_norm,
    "squared Moreau gradient norm": lambda f, x, c: _moreau_gradient_norm(f, x, c) ** 2,
    "suboptimality": lambda f, x, c: f.value(x) - getattr(f, "minimum", 0.0),
    "squared distance": lambda f, x, c: norm(x - getattr(f, "minimizer", 0.0))[:, 0] ** 2,
}
_PLACES = {
    "every iterate": "averaged over the iterates",
    "last iterate": "at the last iterate",
    "best iterate": "at the best iterate",
    "average iterate": "at the average of the iterates",
}


@dataclass(frozen=True)
class Error:
    measure: str | Measure
    at: str

    @classmethod
    def stated(cls, measure: str | Measure, at: str) -> "Error":
        return cls(measure if callable(measure) else _one_of(measure, "error", _MEASURES), _one_of(at, "at", _PLACES))

    def __str__(self) -> str:
        return f"{self.measure if isinstance(self.measure, str) else 'error'} {_PLACES[self.at]}"

    def of_points(self, instance: Instance) -> Callable[[Points], Floats]:
        objective, measure = getattr(instance.problem, "objective", instance.problem), self.measure
        if isinstance(measure, str):
            return lambda x: _MEASURES[measure](objective, x, instance.parameters)
        return lambda x: np.asarray(measure(objective, x), dtype=np.float64)

    def score(self, instance: Instance) -> Score:
        measure = self.of_points(instance)

        def score(iterates: Iterator[Points]) -> Floats:
            if self.at == "every iterate":
                return time_average(measure)(iterates)
            if self.at == "average iterate":
                return measure(time_average(np.asarray)(iterates))
            x = next(iterates)
            best = measure(x)
            for x in iterates:
                best = np.minimum(best, measure(x)) if self.at == "best iterate" else best
            return best if self.at == "best iterate" else measure(x)

        return score


def _one_of(text: str, what: str, known: dict[str, Any]) -> str:
    words = words_of(text, what, known)
    require(len(words) == 1, what, text, f"one of: {', '.join(known)}")
    return min(words)

"""Changes of the axes or of the units, which must change an algorithm's path in the same way.

The oracle's answers are fixed in advance, so that a difference between two paths cannot grow.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from tailproof.cases.case import Case
from tailproof.checks.notation import show
from tailproof.checks.property import Property, Violation
from tailproof.core.algorithms import Algorithm, Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Claim
from tailproof.declaring import faults
from tailproof_reference.interfaces import Floats
from tailproof_reference.problems import Linear, Noisy
from tailproof_reference.tensors import Shapes, matrix_shape, shapes_of
from tailproof_reference.validation import require

_TURNED = 12  # dimensions that a random rotation turns, at most
_CHANGES = {
    "rotation": "rotating the problem",
    "axes": "permuting and mirroring the axes",
    "rows and columns": "mirroring rows and columns of its matrices",
}
_BIASED_JACOBIAN = Deviation.filtered("adds 0.1 to every Jacobian", "jacobian", lambda jacobian, *_: jacobian + 0.1)


@dataclass(frozen=True)
class Invariances:
    """The algorithm stays in the domain, has a symmetry, and does not depend on the objective's units.

    A compositional algorithm is checked only for a rotation of x.
    """

    symmetry: Literal["rotation", "axes", "rows and columns"]
    _: KW_ONLY
    units: Mapping[str, int] | None = None
    """The unit of each argument that has one, as a power of the gradient's. None if the units matter."""
    projects: bool = True
    """False if the algorithm is checked without constraints."""
    catches: Deviation = faults.BIASED
    """The fault that the check of the symmetry must catch."""

    def __post_init__(self) -> None:
        require(self.symmetry in _CHANGES, "symmetry", self.symmetry, " or ".join(map(repr, _CHANGES)))

    def __call__(self, algorithm: Algorithm) -> Iterator[Claim]:
        def claim(label: str, check: Property, fault: Deviation, cases: int = Property.FEW) -> Claim:
            return Claim(label, algorithm.source, algorithm, replace(check, quick_cases=cases), fault)

        if len(algorithm.channels) > 1:
            check = Property("rotating x does the same to the path", _composition_not_equivariant)
            yield claim("symmetry", check, _BIASED_JACOBIAN)
            return
        if self.projects:
            check = Property("every iterate is in the domain", _infeasible)
            yield claim("feasible", check, faults.NO_PROJECTION, Property.SOME)
        statement = f"{_CHANGES[self.symmetry]} does the same to the path"
        yield claim("symmetry", Property(statement, self._not_equivariant), self.catches)
        if self.units is not None:
            violations = partial(_depends_on_units, self.units)
            check = Property("the objective's units do not matter", violations, Capability.GIVEN_ARGUMENTS)
            yield claim("units", check, faults.BIASED)

    def _not_equivariant(self, candidate: Candidate, case: Case) -> Iterator[Violation]:
        matrix, gradients = (
            self._matrix(np.random.default_rng([case.key, 1]), shapes_of(case.problem)),
            _gradients(case),
        )
        changed = _scripted(candidate, replace(case, start=case.start @ matrix), gradients @ matrix)
        setting = f"the start and the gradients, from {show(gradients[0, 0])} on, times the matrix {show(matrix, 3)}"
        return Property.differences(_scripted(candidate, case, gradients) @ matrix, changed, case.start, setting)

    def _matrix(self, rng: np.random.Generator, shapes: Shapes) -> Floats:
        """An orthogonal matrix of the symmetry, for points with these tensors."""
        if self.symmetry == "rows and columns":  # it changes no rounding, so it holds in any precision
            signs = (np.outer(*(rng.choice([-1, 1], n) for n in matrix_shape(shape))).ravel() for shape in shapes)
            return np.diag(np.concatenate([*signs]))
        dimension = sum(map(math.prod, shapes))
        axes = _rotation(rng, dimension) if self.symmetry == "rotation" else np.eye(dimension)
        return axes[rng.permutation(dimension)] * rng.choice([-1, 1], dimension)


def _rotation(rng: np.random.Generator, dimension: int) -> Floats:
    """An orthogonal matrix that mixes all axes: it turns a random subspace, which stays cheap in any dimension."""
    basis = np.linalg.qr(rng.normal(size=(dimension, min(dimension, _TURNED)))).Q
    change = np.linalg.qr(rng.normal(size=(basis.shape[1],) * 2)).Q - np.eye(basis.shape[1])
    return np.eye(dimension) + basis @ change @ basis.T


def _scripted(candidate: Candidate, case: Case, gradients: Floats) -> Floats:
    free = replace(case, problem=Noisy(Linear(dimension=case.start.shape[1]), shapes=shapes_of(case.problem)))
    return candidate.path(free, lambda t, *_: gradients[t - 1])


def _gradients(case: Case) -> Floats:
    return np.random.default_rng(case.key).standard_t(1.5, (case.steps, *case.start.shape))


def _infeasible(candidate: Candidate, case: Case) -> Iterator[Violation]:
    path = candidate.path(case)
    nearest = np.array([case.problem.project(x) for x in path])
    return Property.differences(nearest, path, case.start, f"the nearest point of {case.problem.objective.domain}")


def _depends_on_units(powers: Mapping[str, int], candidate: Candidate, case: Case) -> Iterator[Violation]:
    def converted(value: Any, factor: float) -> Any:
        return (lambda t: value(t) * factor) if callable(value) else value * factor

    given, gradients, units = case.parameters, _gradients(case), Property.UNITS
    changed = {name: converted(given[name], units**power) for name, power in powers.items()}
    setting = f"the gradients, from {show(gradients[0, 0])} on, and the arguments, in units {units:g} times smaller"
    expected = _scripted(candidate, case, gradients)
    got = _scripted(candidate, replace(case, parameters={**given, **changed}), gradients * units)
    return Property.differences(expected, got, case.start, setting)


def _composition_not_equivariant(candidate: Candidate, case: Case) -> Iterator[Violation]:
    rng, (runs, d), q = np.random.default_rng(case.key), case.start.shape, case.problem.inner_dimension
    rotation, shapes = _rotation(rng, d), {"inner": (q,), "jacobian": (q, d), "outer_gradient": (q,)}
    answers = {channel: rng.normal(size=(case.steps, runs, *shape)) for channel, shape in shapes.items()}
    rotated = answers | {"jacobian": answers["jacobian"] @ rotation}
    expected = candidate.path(case, lambda t, channel, _: answers[channel][t - 1]) @ rotation
    got = candidate.path(replace(case, start=case.start @ rotation), lambda t, channel, _: rotated[channel][t - 1])
    setting = f"the start and the Jacobians, times the matrix {show(rotation, 3)}"
    return Property.differences(expected, got, case.start, setting)

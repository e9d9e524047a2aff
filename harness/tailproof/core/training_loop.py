"""A framework's optimizer as a generator, which is the form that the checks on an oracle run."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from tailproof.core.joined import Joined, Uncut
from tailproof.core.optimizers import Optimizer, OptimizerFactory, Setup
from tailproof.core.refusals import CONSTRUCTOR_ADVICE, is_refusal
from tailproof.errors import CandidateError, CannotRunError, users_frames
from tailproof_reference.domains import Ball
from tailproof_reference.interfaces import Arguments, Points
from tailproof_reference.tensors import Shaped, matrix_shape, shapes_of


@dataclass(frozen=True)
class TrainingLoop:
    """The starting point has the shape `(d,)` for one run, or `(runs, d)` for many."""

    factory: OptimizerFactory
    setup: Setup = field(default_factory=Setup)
    matrices_only: bool = False
    """Hand over every tensor as a matrix. If False, only an optimizer that refuses other shapes gets matrices."""
    yields_average: bool = False
    """Yield the average of the iterates, if the optimizer keeps one beside them."""

    def __call__(self, oracle: Any, x: Points, **arguments: Any) -> Iterator[Points]:
        batch_size = arguments.pop("batch_size", 1)
        optimizer, parts = self._after_first_step(oracle, x, oracle.gradient(x, oracle.draw(batch_size)), arguments)
        for t in count(2):
            held = parts.join(optimizer.read())
            evaluated = optimizer.averaged() if self.yields_average else optimizer.evaluated()
            x = oracle.project(held)
            yield x if evaluated is None else oracle.project(parts.join(evaluated))
            gradient = oracle.gradient(x, oracle.draw(batch_size))
            if np.count_nonzero(x != held) and not np.array_equal(x, held, equal_nan=True):  # the first test is faster
                optimizer.write(parts.split(x))
            optimizer.step(t, parts.split(gradient))

    def _after_first_step(
        self, oracle: Any, x: Points, gradient: Points, arguments: Arguments
    ) -> tuple[Optimizer, Shaped]:
        """The optimizer, and the shapes of its tensors."""
        shapes = shapes_of(oracle, x.shape[-1])  # a caller's own oracle may have none
        radius = oracle.domain.radius if isinstance(oracle.domain, Ball) else None
        parts = Shaped(tuple(map(matrix_shape, shapes)) if self.matrices_only else shapes)
        try:
            optimizer = self.factory.start(
                parts.split(x), arguments, replace(self.setup, stacked=x.ndim > 1, radius=radius)
            )
            optimizer.step(1, parts.split(gradient))
        except Exception as error:
            if isinstance(error, CandidateError) or not is_refusal(error):
                raise
            if self.matrices_only:
                details = [*users_frames(error)[-1:], CONSTRUCTOR_ADVICE]
                raise CannotRunError(f"refuses to run, with {type(error).__name__}: {error}", details) from error
        else:
            return (optimizer.whole, Uncut((x.shape[-1:],))) if isinstance(optimizer, Joined) else (optimizer, parts)
        # Muon, for one, refuses a vector.
        return replace(self, matrices_only=True)._after_first_step(oracle, x, gradient, arguments)

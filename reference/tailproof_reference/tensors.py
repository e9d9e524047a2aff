"""A point as the list of tensors that a model has. Most algorithms do not care, and see one vector."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

from tailproof_reference.interfaces import Points

Shapes: TypeAlias = tuple[tuple[int, ...], ...]


def shapes_of(problem: Any, dimension: int | None = None) -> Shapes:
    """The problem's own `shapes`. Without any: two vectors in up to four dimensions, and then a matrix and a vector."""
    if own := getattr(problem, "shapes", ()):
        return own
    dimension = dimension or problem.dimension
    columns = (dimension - 1) // 2
    usual = ((2, columns), (dimension - 2 * columns,)) if dimension >= 5 else ((dimension - 1,), (1,))
    return usual[dimension == 1 :]


def matrix_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """A vector is one row. A kernel has one row for each index of its first axis."""
    return (shape[0], math.prod(shape[1:])) if len(shape) > 1 else (1, math.prod(shape))


class Shaped:
    """Cuts points into tensors and joins them again. A leading axis of runs stays where it is."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes

    def split(self, x: Points) -> list[Points]:
        runs = x.shape[:-1]
        return [x[place].reshape(runs + shape) for place, shape in self._places]

    def join(self, tensors: Iterable[Points]) -> Points:
        rows = [
            tensor if len(shape) == 1 else tensor.reshape(*tensor.shape[: tensor.ndim - len(shape)], math.prod(shape))
            for tensor, shape in zip(tensors, self.shapes, strict=True)
        ]
        return np.concatenate(rows, -1)

    @cached_property
    def _places(self) -> list[tuple[Any, tuple[int, ...]]]:
        """Each tensor's index into a point, and its shape."""
        ends = pairwise(accumulate(map(math.prod, self.shapes), initial=0))
        return [(np.s_[..., first:last], shape) for (first, last), shape in zip(ends, self.shapes, strict=True)]

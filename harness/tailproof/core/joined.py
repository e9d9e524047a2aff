"""An optimizer that keeps all its parameters in one vector, for a framework in which each array has a cost."""

from collections.abc import Iterable

from tailproof.core.optimizers import Gradients, Optimizer, Tensors
from tailproof_reference.interfaces import Points
from tailproof_reference.tensors import Shaped


class Joined(Optimizer):
    """`whole` has the vector as its only tensor. A caller that has vectors already may use `whole` directly."""

    def __init__(self, whole: Optimizer, parts: Shaped) -> None:
        self.whole, self._parts = whole, parts

    def step(self, t: int, gradients: Gradients) -> None:
        self.whole.step(t, [self._parts.join(each for each in gradients if each is not None)])

    def read(self) -> Tensors:
        return self._parts.split(*self.whole.read())

    def write(self, parameters: Tensors) -> None:
        self.whole.write([self._parts.join(parameters)])

    def evaluated(self) -> Tensors | None:
        found = self.whole.evaluated()
        return found and self._parts.split(*found)

    def save(self) -> bytes:
        return self.whole.save()

    def load(self, saved: bytes) -> None:
        self.whole.load(saved)


class Uncut(Shaped):
    """A point as the one tensor of `Joined.whole`, with no copy."""

    def split(self, x: Points) -> list[Points]:
        return [x]

    def join(self, tensors: Iterable[Points]) -> Points:
        [x] = tensors
        return x

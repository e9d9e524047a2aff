"""What the optimizers that run on JAX share: a pure step function, and a state that is passed through it."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from tailproof.adapters.base import Adapter
from tailproof.core.optimizers import Extras, Gradients, Optimizer, PlainCode, Setup, Tensors
from tailproof_reference.interfaces import Arguments

PureStep: TypeAlias = Callable[[int, Any, Any, Any], tuple[Any, Any]]
"""From t, the state, the parameters and the gradients to the new parameters and state. The first state is None."""


class JaxAdapter(Adapter):
    @classmethod
    def is_array_module(cls, module: str) -> bool:
        return module.partition(".")[0] == "jax"

    @classmethod
    def require_device(cls, name: str, dtype: str) -> None:
        _device(name)

    def plain_code(self, arguments: Arguments, setup: Setup, extras: Extras) -> PlainCode | None:
        written = super().plain_code(arguments, setup, extras)
        if not (written and setup.device):
            return written
        platform, _, index = setup.device.partition(":")
        choice = f"jax.config.update('jax_default_device', jax.devices({platform!r})[{int(index or 0)}])"
        return written._replace(preamble=[*written.preamble, "import jax", choice])


def place_tensors(setup: Setup) -> None:
    """A worker runs one target, so JAX's default for the whole process can say where its arrays live."""
    if setup.device:
        import jax

        jax.config.update("jax_default_device", _device(setup.device))


def _device(name: str) -> Any:
    import jax

    platform, _, index = name.partition(":")
    try:
        return jax.devices(platform)[int(index or 0)]
    except (RuntimeError, IndexError, ValueError) as error:
        raise ValueError(f"JAX has {', '.join(f'{each.platform}:{each.id}' for each in jax.devices())}") from error


class JaxOptimizer(Optimizer):
    """`evaluate(state, parameters)` returns what `Optimizer.evaluated` does, as JAX's arrays."""

    def __init__(
        self, parameters: Tensors, dtype: str, step: PureStep, evaluate: Callable[[Any, Any], Any] | None = None
    ) -> None:
        import jax

        self._dtype, self._step, self._evaluate = jax.numpy.dtype(dtype), step, evaluate
        self._state: Any = None
        self._enable_x64 = jax.enable_x64
        self._parameters: list[Any] = []
        self.write(parameters)

    def step(self, t: int, gradients: Gradients) -> None:
        with self._enable_x64(True):
            self._parameters, self._state = self._step(t, self._state, self._parameters, list(gradients))

    def read(self) -> Tensors:
        return _as_float64(self._parameters)

    def write(self, parameters: Tensors) -> None:
        """A compiled step takes NumPy's arrays faster than `jax.numpy.asarray` converts them."""
        self._parameters = [np.array(tensor, dtype=self._dtype) for tensor in parameters]

    def evaluated(self) -> Tensors | None:
        if not self._evaluate:
            return None
        with self._enable_x64(True):
            found = self._evaluate(self._state, self._parameters)
        if found is None and self._state is not None:  # a state keeps its structure, so searching it once is enough
            self._evaluate = None
        return None if found is None else _as_float64(found)

    def save(self) -> bytes:
        return cloudpickle.dumps(self._state)

    def load(self, saved: bytes) -> None:
        with self._enable_x64(True):
            self._state = cloudpickle.loads(saved)


def _as_float64(tensors: Any) -> Tensors:
    return [np.array(tensor, dtype=np.float64) for tensor in tensors]


def quickly_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a few steps on small tensors, where compiling is most of the cost."""
    import jax

    return jax.jit(function, compiler_options=_quick_options())


@cache
def _quick_options() -> dict[str, Any]:
    import jax

    options: dict[str, Any] = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
    try:
        jax.jit(lambda: 0, compiler_options=options)()
    except jax.errors.JaxRuntimeError:  # XLA does not promise the second option, which triples the speed
        options.popitem()
    return options


def cast(tensors: Any, dtype: str) -> list[Any]:
    import jax

    return [None if tensor is None else jax.numpy.asarray(tensor, dtype) for tensor in tensors]

"""A Keras optimizer's `stateless_apply`, compiled by JAX and, for stacked runs, mapped over them."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np

from tailproof.adapters.base import Adapter, at
from tailproof.adapters.jax import JaxOptimizer, PureStep, cast, quickly_compiled
from tailproof.adapters.keras.back_end import imported
from tailproof.adapters.keras.optimizer import KerasOptimizer
from tailproof.cases.case import Curve
from tailproof.core.optimizers import Optimizer, Setup, Tensors
from tailproof.errors import CannotRunError
from tailproof_reference.interfaces import Arguments

_Shapes: TypeAlias = tuple[tuple[int, ...], ...]
_Pairs: TypeAlias = tuple[tuple[str, Any], ...]


def started_compiled(adapter: Adapter, parameters: Tensors, arguments: Arguments, setup: Setup) -> Optimizer:
    shapes = tuple(tensor.shape[setup.stacked :] for tensor in parameters)
    schedules = {name: value for name, value in arguments.items() if callable(value)}
    fixed = tuple((name, value) for name, value in arguments.items() if name not in schedules)
    step, initial, averages = _compiled(
        adapter, shapes, setup.dtype, fixed, (*schedules,), (*setup.options.items(),), setup.stacked
    )

    def as_in_one_run(t: int, state: Any, params: Any, grads: Any) -> tuple[Any, Any]:
        """Leave JAX's 64-bit mode, so that Keras rounds a Python float such as beta_2 as it does uncompiled."""
        import jax

        values = {name: np.float64(value) for name, value in at(t, schedules).items()}
        values, params, grads = _as_jax_arrays()((values, params, grads))
        if state is None and setup.stacked:  # in the form that later steps have, so that one compilation serves all
            state = _as_jax_arrays()([np.broadcast_to(each, (len(params[0]), *each.shape)) for each in initial])
        with jax.enable_x64(False):
            if state is None:  # a schedule-free optimizer copies the start into its state
                built = KerasOptimizer(adapter, parameters, arguments, Setup(setup.dtype, options=setup.options))
                state = [variable.value for variable in built.optimizer.variables]
            return step(values, state, params, grads)

    return _CompiledKeras(parameters, setup.dtype, as_in_one_run, averages)


@cache
def _as_jax_arrays() -> Callable[[Any], Any]:
    """A compiled identity converts NumPy's arrays far faster than `jax.numpy.asarray`."""
    return quickly_compiled(lambda arrays: arrays)


class _CompiledKeras(JaxOptimizer):
    def __init__(self, parameters: Tensors, dtype: str, step: PureStep, averages: list[int]) -> None:
        """`averages` has the places in the state of the weights' moving averages."""
        super().__init__(parameters, dtype, step)
        self._averages = averages

    def averaged(self) -> Tensors | None:
        return [np.array(self._state[i], dtype=np.float64) for i in self._averages] or None


class _Positive:
    """A traced threshold. Keras asks in Python whether a threshold is positive, which a tracer cannot say."""

    def __init__(self, value: Any) -> None:
        self._value, self.dtype, self.shape = value, value.dtype, ()

    def __gt__(self, other: float) -> bool:
        return other <= 0 or self._value > other

    def __mul__(self, other: Any) -> Any:
        return self._value * other

    def __rtruediv__(self, other: Any) -> Any:
        return other / self._value

    def __neg__(self) -> Any:
        return -self._value

    def __jax_array__(self) -> Any:
        return self._value

    __rmul__ = __mul__


@cache
def _unwrap_in_jax() -> None:
    """Let JAX's compiled functions, such as `clip`, take a `_Positive` for its plain value."""
    import jax

    jax.tree_util.register_pytree_node(
        _Positive, lambda each: ([each.__jax_array__()], None), lambda _, parts: parts[0]
    )


@lru_cache(maxsize=16)
def _compiled(
    adapter: Adapter,
    shapes: _Shapes,
    dtype: str,
    fixed: _Pairs,
    schedules: tuple[str, ...],
    options: _Pairs,
    stacked: bool,
) -> tuple[Any, list[Any], list[int]]:
    """The step, the first state of one run, and the places in the state of the weights' moving averages."""
    import jax

    if imported().backend.backend() != "jax":
        raise CannotRunError(
            "needs the JAX back end to be compiled, or to do many runs at once", ["Set KERAS_BACKEND=jax."]
        )
    from tailproof.adapters.keras.scaling import gradients_of_scaled_loss, scales_loss

    _unwrap_in_jax()
    placeholders = {name: Curve(0.5 + i) for i, name in enumerate(schedules)}
    one = KerasOptimizer(
        adapter, [*map(np.zeros, shapes)], dict(fixed) | placeholders, Setup(dtype, options=dict(options))
    )
    optimizer = one.optimizer
    initial, rate = [variable.value for variable in optimizer.variables], optimizer.learning_rate

    def step(values: Mapping[str, Any], state: Any, params: Any, grads: Any) -> tuple[Any, Any]:
        if "threshold" in values:
            one.clip_at(_Positive(values["threshold"]))
        state = [
            jax.numpy.asarray(one.scale * values["step"], rate.dtype)
            if variable is rate and "step" in values
            else value
            for variable, value in zip(optimizer.variables, state, strict=True)
        ]
        grads = (
            gradients_of_scaled_loss(optimizer, state, cast(grads, dtype))
            if scales_loss(optimizer)
            else cast(grads, dtype)
        )
        params, state = optimizer.stateless_apply(state, grads, cast(params, dtype))
        return cast(params, dtype), state

    places = {id(variable): i for i, variable in enumerate(optimizer.variables)}
    compiled = jax.jit(jax.vmap(step, in_axes=(None, 0, 0, 0))) if stacked else quickly_compiled(step)
    return compiled, initial, [places[id(variable)] for variable in one.averages]

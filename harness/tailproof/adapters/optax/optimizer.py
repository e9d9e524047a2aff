"""An optax transformation is made inside the compiled step, from traced values. Stacked runs are mapped over.

Each array that enters or leaves a compiled step costs more than a small tensor's update. So the tensors cross in one
vector, and the constant arguments stay on the device.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tailproof.adapters.base import Adapter, at
from tailproof.adapters.jax import JaxOptimizer, cast, quickly_compiled
from tailproof.core.joined import Joined
from tailproof.core.optimizers import Optimizer, Setup, Tensors
from tailproof.errors import CandidateError, CannotRunError
from tailproof_reference.interfaces import Arguments
from tailproof_reference.tensors import Shaped, Shapes


def started(
    adapter: Adapter, parameters: Tensors, arguments: Arguments, setup: Setup, project_ball: Callable[..., Any] | None
) -> Optimizer:
    import jax

    # With traced arguments, one compilation serves every case. With fixed ones, a factory may branch on them.
    as_given = setup.stacked or setup.compiled
    fixed = {n: v for n, v in arguments.items() if n == "constants" or (as_given and not callable(v))}
    traced = {name: value for name, value in arguments.items() if name not in fixed}
    radius = setup.radius if project_ball else None
    parts = Shaped(tuple(tensor.shape[setup.stacked :] for tensor in parameters))
    recipe = _Recipe(
        adapter,
        project_ball,
        (*fixed.items(),),
        (*setup.options.items(),),
        parts.shapes,
        setup.dtype,
        setup.as_list,
        setup.scheduled,
        setup.closure,
    )
    compiled = _compiled(recipe, setup.stacked)
    uncompiled = _uncompiled(recipe) if setup.compiled is False else None
    schedules = {name: value for name, value in traced.items() if callable(value)}
    constants = {} if uncompiled else _on_device({n: v for n, v in traced.items() if n not in schedules})

    def step(t: int, state: Any, x: Any, gradient: Any) -> tuple[Any, Any]:
        nonlocal uncompiled
        if not uncompiled:
            if state is None and not setup.stacked:  # spares a second compilation
                state = _initial(recipe.transformation(at(t, traced)), recipe.tree(recipe.split(x)))
            try:
                return compiled(constants | at(t, schedules), radius, state, x, gradient)
            except jax.errors.JAXTypeError as error:  # the optimizer branches on a traced value, or keeps one
                if setup.stacked:
                    raise
                if setup.compiled:
                    advice = "Branch on arrays with jax.numpy.where, and keep all arrays in the state."
                    raise CannotRunError(f"cannot be compiled: {type(error).__name__}", [advice]) from error
                uncompiled = _uncompiled(recipe)
        tensors, state = uncompiled(at(t, traced), radius, state, recipe.split(x), recipe.split(gradient))
        return recipe.join(tensors), state

    return Joined(JaxOptimizer([parts.join(parameters)], setup.dtype, step, partial(_evaluated, recipe)), parts)


class _Recipe(NamedTuple):
    """All that a compiled step depends on. The last fields are those of `Setup`."""

    adapter: Adapter
    project_ball: Callable[..., Any] | None
    fixed: tuple[tuple[str, Any], ...]
    options: tuple[tuple[str, Any], ...]
    shapes: Shapes
    dtype: str
    as_list: bool
    scheduled: bool
    closure: bool

    def transformation(self, values: Mapping[str, Any]) -> Any:
        import optax

        values = {**dict(self.fixed), **values}
        if self.scheduled:
            values["step"] = optax.constant_schedule(values["step"])
        made = self.adapter.make(**self.adapter.keywords(values), **dict(self.options))
        if not hasattr(made, "init"):
            advice = (
                "Return a GradientTransformation, as optax.sgd does. For another library, use from_torch or from_keras."
            )
            raise CandidateError(f"returned {type(made).__name__}, which is no optax transformation", [advice])
        return made

    def tree(self, tensors: Any) -> Any:
        tensors = cast(tensors, self.dtype)
        return tensors if self.as_list else {f"layer{i}": {"w": tensor} for i, tensor in enumerate(tensors)}

    def split(self, whole: Any) -> Tensors:
        """Outside a compiled step NumPy cuts and joins, since JAX would compile each operation for each shape."""
        return Shaped(self.shapes).split(np.asarray(*whole))

    def join(self, tensors: Any) -> Tensors:
        return [Shaped(self.shapes).join(map(np.asarray, tensors))]


@lru_cache(maxsize=1024)
def _compiled(recipe: _Recipe, stacked: bool) -> Callable[..., Any]:
    import jax

    def step(values: Any, radius: Any, state: Any, x: Any, gradient: Any) -> tuple[Any, Any]:
        split = Shaped(recipe.shapes).split
        tensors, state = _step(recipe, recipe.transformation, values, radius, state, split(*x), split(*gradient))
        rows = [tensor.reshape(math.prod(shape)) for tensor, shape in zip(tensors, recipe.shapes, strict=True)]
        return [jax.numpy.concatenate(rows)], state

    if stacked:
        return jax.jit(jax.vmap(step, in_axes=(None, None, 0, 0, 0)))
    return quickly_compiled(step)


def _on_device(values: Arguments) -> Any:
    import jax

    with jax.enable_x64(True):
        return _identity()(values)


@cache
def _identity() -> Callable[..., Any]:
    """Ten times as fast as `jax.device_put`. A Python number stays weakly typed, and so promotes no float32."""
    return quickly_compiled(lambda values: values)


def _uncompiled(recipe: _Recipe) -> Callable[..., Any]:
    """As in a user's loop, one transformation serves for as long as its arguments stay the same."""
    made = lru_cache(maxsize=1)(lambda values: recipe.transformation(dict(values)))
    return partial(_step, recipe, lambda values: made((*values.items(),)))


def _step(
    recipe: _Recipe, make: Callable[[Any], Any], values: Any, radius: Any, state: Any, params: Any, grads: Any
) -> tuple[Any, Any]:
    import jax
    import optax

    from tailproof.adapters.optax.lookahead import holding_slow_parameters, looks_ahead

    transformation, params, grads = make(values), recipe.tree(params), recipe.tree(grads)
    state = _initial(transformation, params) if state is None else state
    if looks_ahead(state):
        transformation = holding_slow_parameters(transformation)
    if _parts(state, "hyperparams"):  # inject_hyperparams keeps the arguments of the first step in its state
        state = jax.tree.map(
            lambda old, new: old._replace(hyperparams=new.hyperparams) if hasattr(old, "hyperparams") else old,
            state,
            transformation.init(params),
            is_leaf=lambda part: hasattr(part, "hyperparams"),
        )
    try:
        changes, state = transformation.update(grads, state, params, **_loss(params, grads) if recipe.closure else {})
    except TypeError as error:
        if recipe.closure or not any(word in str(error) for word in ("'value'", "value_fn", "obj_fn")):
            raise
        raise CannotRunError("needs the loss", ["Only the laws and `tailproof diff` give one."]) from error
    params = jax.tree.leaves(optax.apply_updates(params, changes))
    if recipe.project_ball and radius is not None:
        params = recipe.project_ball(params, radius)
    return cast(params, recipe.dtype), state


def _initial(transformation: Any, params: Any) -> Any:
    from tailproof.adapters.optax.lookahead import holding_slow_parameters, looks_ahead

    state = transformation.init(params)
    return holding_slow_parameters(transformation).init(params) if looks_ahead(state) else state


def _loss(params: Any, grads: Any) -> dict[str, Any]:
    """The quadratic of `Setup.closure`, under each name by which optax's transformations ask for a loss."""
    import jax

    def quadratic(point: Any, obj_fn: Any = None, **_: Any) -> Any:
        """A line search insists that its `value_fn` takes every other keyword."""
        terms = jax.tree.map(lambda y, x, g: ((g + (y - x) / 2) * (y - x)).sum(), point, params, grads)
        return 1 + sum(jax.tree.leaves(terms))

    return {"value": quadratic(params), "grad": grads, "value_fn": quadratic, "obj_fn": quadratic}


def _evaluated(recipe: _Recipe, state: Any, x: Any) -> Any:
    """The averaged parameters of a schedule-free transformation, and None for any other."""
    import jax
    import optax

    averaging = _parts(state, "z")
    if len(averaging) != 1 or not isinstance(averaging[0], optax.contrib.ScheduleFreeState):
        return None
    weight = averaging[0].b1.ravel()[0]  # stacked runs have one each
    params = optax.contrib.schedule_free_eval_params(averaging[0]._replace(b1=weight), recipe.tree(recipe.split(x)))
    return recipe.join(jax.tree.leaves(params))


def _parts(state: Any, attribute: str) -> list[Any]:
    """The parts of a state that have this attribute."""
    import jax

    parts = jax.tree.leaves(state, is_leaf=lambda part: hasattr(part, attribute))
    return [part for part in parts if hasattr(part, attribute)]

"""What the adapter does, as lines of optax alone."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tailproof.adapters.base import Adapter, at
from tailproof.adapters.source import EACH_STEP, Expression, SourceWriter, indented
from tailproof.core.optimizers import Extras, Setup
from tailproof_reference.interfaces import Arguments


class OptaxSourceWriter(SourceWriter):
    def of(self, value: Any) -> str:
        if inspect.isfunction(value) and value.__code__.co_filename.endswith("_inject.py"):
            return f"optax.inject_hyperparams({self.of(vars(value)['__wrapped__'])})"
        return super().of(value)


def standalone_lines(
    adapter: Adapter, source: SourceWriter, arguments: Arguments, setup: Setup, extras: Extras
) -> Iterator[str]:
    from tailproof.adapters.optax.lookahead import holding_slow_parameters, looks_ahead

    wrapped = "{}"
    with suppress(Exception):  # the program shows an exception
        made = adapter.make(**adapter.keywords(at(1, arguments)), **setup.options)
        if looks_ahead(made.init([np.zeros((2, 2), np.float32)])):
            wrapped = f"{source.of(holding_slow_parameters)}({{}})"

    def make(values: Mapping[str, Any]) -> str:
        rate = {"step": Expression(f"optax.constant_schedule({values['step']!r})")} if setup.scheduled else {}
        call = source.call(adapter.factory, **adapter.keywords({**values, **rate}), **setup.options)
        return f"optimizer = {wrapped.format(call)}"

    def tree(name: str) -> str:
        array = f"jax.numpy.asarray(x, {setup.dtype!r})"
        nested = f"{{f'layer{{i}}': {{'w': {array}}} for i, x in enumerate({name})}}"
        return f"[{array} for x in {name}]" if setup.as_list else nested

    yield from (f"params = {tree('start')}", make(at(1, arguments)), "state = optimizer.init(params)", EACH_STEP)
    if extras.resume_at:
        yield from (f"    if t == {extras.resume_at}:", "        import copy", "        state = copy.deepcopy(state)")
        yield f"        {make(at(1, arguments))}"
    if any(map(callable, arguments.values())):
        yield f"    {make(arguments)}"
    yield f"    grads = {tree('grads')}"
    update = "jax.jit(optimizer.update)" if setup.compiled and not setup.closure else "optimizer.update"
    if setup.closure:
        terms = "jax.tree.map(lambda y, x, g: ((g + (y - x) / 2) * (y - x)).sum(), point, params, grads)"
        yield f"    f = lambda point, obj_fn=None, **_: 1 + sum(jax.tree.leaves({terms}))"
        yield "    loss = dict(value=f(params), grad=grads, value_fn=f, obj_fn=f)"
    yield f"    updates, state = {update}(grads, state, params{', **loss' * setup.closure})"
    yield from indented("params = optax.apply_updates(params, updates)", "yield jax.tree.leaves(params)")
    if extras.evaluated:
        yield "if isinstance(state, optax.contrib.ScheduleFreeState):"
        yield "    yield jax.tree.leaves(optax.contrib.schedule_free_eval_params(state, params))"

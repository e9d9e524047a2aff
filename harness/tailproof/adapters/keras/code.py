"""What the adapter does, as lines of Keras alone."""

from collections.abc import Iterator
from contextlib import suppress

from tailproof.adapters.base import Adapter, constructor_arguments
from tailproof.adapters.source import EACH_STEP, SourceWriter, indented
from tailproof.core.optimizers import Extras, Setup
from tailproof_reference.interfaces import Arguments


def standalone_lines(
    adapter: Adapter, source: SourceWriter, arguments: Arguments, setup: Setup, extras: Extras
) -> Iterator[str]:
    from tailproof.adapters.keras.scaling import gradients_of_scaled_loss, scales_loss, untraced

    first, scaling = constructor_arguments(arguments, setup), False
    with suppress(Exception):  # the program shows an exception
        scaling = scales_loss(adapter.make(**adapter.keywords(first), **setup.options))

    def scaled(state: str) -> list[str]:
        return [f"    grads = {source.call(gradients_of_scaled_loss, 'optimizer', state, 'grads')}"] if scaling else []

    construct = [f"optimizer = {source.call(adapter.factory, **adapter.keywords(first), **setup.options)}"]
    construct.append("optimizer.build(params)")
    converting = f"    grads = [None if g is None else keras.ops.convert_to_tensor(g, {setup.dtype!r}) for g in grads]"
    yield f"keras.config.set_floatx({'float64' if setup.dtype == 'float64' else 'float32'!r})"
    yield from (f"params = [keras.Variable(x, dtype={setup.dtype!r}) for x in start]", *construct)
    if setup.compiled and not any(map(callable, arguments.values())):
        yield "state, params = [v.value for v in optimizer.variables], [p.value for p in params]"
        yield from ("import jax", EACH_STEP, converting, *scaled("state"))
        yield "    params, state = jax.jit(optimizer.stateless_apply)(state, grads, params)"
        yield "    yield params"
        return
    yield from [f"optimizer.learning_rate = np.array({arguments.get('step')!r})"] * setup.scheduled
    yield EACH_STEP
    if extras.resume_at:
        yield f"    if t == {extras.resume_at}:"
        saving = ["optimizer.save_own_variables(saved := {})", *construct, "optimizer.load_own_variables(saved)"]
        yield from indented(*indented(*saving))
    if callable(arguments.get("step")):
        yield f"    optimizer.learning_rate = np.array({source.of(arguments['step'])})"
    yield from (converting, *scaled("[v.value for v in optimizer.variables]"))
    applying = "    optimizer.apply(grads)" if setup.as_list else "    optimizer.apply_gradients(zip(grads, params))"
    yield from [f"    with {source.call(untraced)}:", *indented(applying)] if scaling else [applying]
    yield "    yield [p.numpy() for p in params]"

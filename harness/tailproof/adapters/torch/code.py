"""The loop of `update.py` as lines of PyTorch alone: for a bug report, and for pasting into a training script."""

from collections.abc import Iterator, Mapping
from typing import Any

from tailproof.adapters.base import Adapter, at, constructor_arguments
from tailproof.adapters.source import EACH_STEP, Expression, NoSourceError, SourceWriter, indented
from tailproof.adapters.torch import built_in, ranks, recipes
from tailproof.adapters.torch.groups import NAMED, first_parameter, group_key, groups_of, needs_muon_flags
from tailproof.adapters.torch.stages import GROWTH_INTERVAL, device_type
from tailproof.adapters.torch.update import TorchUpdate, example_update
from tailproof.cases.case import Curve
from tailproof.core.features import Feature
from tailproof.core.optimizers import Extras, PlainCode, Setup
from tailproof_reference.interfaces import Arguments

_LAYOUTS = {
    "transposed": "[x.mT.contiguous().mT if x.ndim > 1 else x for x in params]",
    "channels-last": "[x.to(memory_format=torch.channels_last) if x.ndim == 4 else x for x in params]",
}
_STEP_WITH_CLOSURE = (
    "centres = [(p, p.detach().clone(), p.grad.clone()) for p in params if p.grad is not None]",
    "@torch.enable_grad()",
    "def closure():  # a quadratic loss, whose gradient here is the given one",
    "    for p, x, g in centres:",
    "        p.grad = g + (p - x)",
    "    return 1 + sum(((g + (p - x) / 2) * (p - x)).sum() for p, x, g in centres)",
    "closure()",
    "optimizer.step(closure)",
)


def standalone_lines(
    adapter: Adapter, source: SourceWriter, arguments: Arguments, setup: Setup, extras: Extras
) -> Iterator[str]:
    own, made = adapter.for_factory(arguments), example_update(adapter, at(1, adapter.for_factory(arguments)))
    is_recipe = made.made not in (made.optimizer, (made.optimizer, *made.schedulers))
    if is_recipe and made.has_modes:
        raise NoSourceError("a recipe with a mode for evaluation")
    first, schedulers = constructor_arguments(own, setup), _scheduler_names(made)
    scalers = [] if setup.loss_scale is None else ["scaler"]
    options, clip_options = adapter.split_options(setup.options)
    options |= {setup.scaler_keyword: Expression("scaler")} if setup.scaler_keyword else {}
    held = f"{source.of(ranks.local)}(p)" if setup.sharding else "p.detach().cpu()" if setup.device else "p.detach()"
    read = f"yield [{held}.double().numpy().copy() for p in params]"
    train, evaluate = (["optimizer.train()"], ["optimizer.eval()"]) if made.has_modes else ([], [])

    def construction(values: Arguments) -> Iterator[str]:
        params, keywords = _groups(adapter, source, values, setup), {**adapter.keywords(values), **options}
        if scalers:
            scaling = f"init_scale={setup.loss_scale!r}, growth_interval={GROWTH_INTERVAL}"
            yield f"scaler = torch.amp.GradScaler({device_type(setup)!r}, {scaling})"
        names, call = ", ".join(["optimizer", *schedulers]), source.call(adapter.factory, params, **keywords)
        yield f"[{names}] = {source.call(recipes.as_one, call)}" if is_recipe else f"{names} = {call}"
        yield from ["scaler.update(float(scaler.scale(torch.tensor(2.0))))"] * setup.unscales_itself

    def each_step() -> Iterator[str]:
        if extras.resume_at:
            yield f"if t == {extras.resume_at}:"
            save, load = _checkpoint([*schedulers, *scalers])
            gather = ["optimizer.consolidate_state_dict()"] * recipes.shards_its_state(made.optimizer)
            yield from indented(
                "import io", *evaluate, *gather, save, *construction(first | {**extras.resumed_with}), load, *train
            )
        for name, value in own.items():
            if callable(value) and value != Curve(first[name]):
                yield from _set_in_groups(made, group_key(adapter, name), source.of(value))
        yield from _gradients(setup)
        if adapter.clip:
            yield from (f"{name}.unscale_(optimizer)" for name in scalers)
            params = "params" if setup.as_list else "iter(params)"
            yield source.call(adapter.clip, params, source.of(arguments["threshold"]), **clip_options)
        if extras.seeded:
            yield "torch.manual_seed(t)"
        yield from (*_step(setup, schedulers), read)

    if adapter.compiles_itself:
        yield f"torch.compiler.set_stance({'default' if setup.compiled else 'force_eager'!r})"
        yield from ["torch._dynamo.config.cache_size_limit = 256"] * bool(setup.compiled)
    if setup.ranks:
        yield source.call(ranks.join)
    yield from _parameters(setup)
    if setup.sharding:
        yield f"params = [torch.nn.Parameter({source.of(ranks.shard)}(p.detach(), {setup.sharding!r})) for p in params]"
    if extras.seeded:
        yield "torch.manual_seed(0)"
    yield from (*construction(first), *train)
    if setup.scheduled:
        yield from _set_in_groups(made, "lr", repr(arguments["step"]))
    yield from (EACH_STEP, *indented(*each_step()))
    if extras.evaluated:
        yield from (*evaluate, read)


def in_processes(code: PlainCode, setup: Setup) -> PlainCode | None:
    """Code that starts the ranks, each of which runs `code`."""
    program = [
        *code.preamble,
        "import numpy as np",
        *code.definitions,
        "def run(start, gradients):",
        *indented(*code.body),
    ]
    if any("'''" in line for line in program):
        return None
    source = SourceWriter(*code.preamble)
    call = source.call(
        ranks.on_ranks, "program", str(setup.ranks), str(None if setup.sharding else setup.rank), "start", "gradients"
    )
    return PlainCode(code.preamble, source.lines, ["program = r'''", *program, "'''", f"yield from {call}"])


def _step(setup: Setup, schedulers: list[str]) -> Iterator[str]:
    scheduling = [f"{name}.step()" for name in schedulers]
    if setup.unscales_itself:
        yield from ("optimizer.step()", "scaler.update(scaler.get_scale())", *scheduling)
    elif setup.loss_scale is not None:
        yield "torch.set_deterministic_debug_mode('warn')  # fills uninitialized memory with NaN"
        yield from (*["scale = scaler.get_scale()"] * bool(schedulers), "scaler.step(optimizer)", "scaler.update()")
        yield from (f"if scaler.get_scale() >= scale: {line}" for line in scheduling)
    else:
        yield from (*(_STEP_WITH_CLOSURE if setup.closure else ["optimizer.step()"]), *scheduling)
    if setup.micro_batches > 1:
        yield "optimizer.zero_grad()"


def _scheduler_names(update: TorchUpdate) -> list[str]:
    return [f"scheduler{i or ''}" for i in range(len(update.schedulers))]


def _parameters(setup: Setup) -> Iterator[str]:
    if setup.default_dtype:
        yield f"torch.set_default_dtype(torch.{setup.default_dtype})"
    if setup.with_empty_tensor:
        yield "start, gradients = [*start, np.zeros(0)], [[*grads, np.zeros(0)] for grads in gradients]"
    tensor = "torch.tensor(x)" if setup.dtype == "float64" else f"torch.tensor(x, dtype=torch.{setup.dtype})"
    changes = [f"params = {_LAYOUTS[setup.layout]}"] if setup.layout in _LAYOUTS else []
    changes += [f"params = [x.to({setup.device!r}) for x in params]"] if setup.device else []
    changes += ["params[0] = params[0].float()"] if setup.mixed_dtypes else []
    if changes:
        yield from (f"params = [{tensor} for x in start]", *changes, "params = [torch.nn.Parameter(x) for x in params]")
    else:
        yield f"params = [torch.nn.Parameter({tensor}) for x in start]"


def _groups(adapter: Adapter, source: SourceWriter, first: Arguments, setup: Setup) -> str:
    """The factory's first argument. The number of parameters is not known here, so a size of 0 stands for all."""
    if first_parameter(adapter) in NAMED:
        return source.call(recipes.with_names, "params")
    groups, end = [], 0
    for group in groups_of(adapter, 0, first, setup):
        members, end = f"params[{end}:{end + group.size}]" if group.size else "params", end + group.size
        values = (f"{key}={source.of(value)}" for key, value in group.arguments.items())
        groups.append(", ".join([f"dict(params={members}", *values]) + ")")
    listed = f"[{', '.join(groups)}]"
    if needs_muon_flags(adapter):
        chosen = "[p for p in group['params'] if (p.ndim > 1) == flag]"
        flagged = f"[dict(group, params={chosen}, use_muon=flag) for group in {listed} for flag in (True, False)]"
        return f"[group for group in {flagged} if group['params']]"
    as_iterator = not setup.as_list and Feature.PROMISED_GROUPS in adapter.features
    return listed if groups else "iter(params)" if as_iterator else "params"


def _set_in_groups(made: TorchUpdate, key: str, value: str) -> tuple[str, ...]:
    is_tensor = hasattr(made.optimizer.param_groups[0].get(key), "fill_")
    return (
        "for group in optimizer.param_groups:",
        f"    group[{key!r}]{f'.fill_({value})' if is_tensor else f' = {value}'}",
    )


def _checkpoint(beside_optimizer: list[str]) -> tuple[str, str]:
    """The line that saves a checkpoint, and the line that loads it."""
    parts = f"[{', '.join(['optimizer', *beside_optimizer])}]"
    loaded = "torch.load(io.BytesIO(file.getvalue()), weights_only=False)"
    states, load = "optimizer.state_dict()", f"optimizer.load_state_dict({loaded})"
    if beside_optimizer:
        states = f"[each.state_dict() for each in {parts}]"
        load = f"for each, state in zip({parts}, {loaded}): each.load_state_dict(state)"
    return f"torch.save({states}, file := io.BytesIO())", load


def _gradients(setup: Setup) -> Iterator[str]:
    values = "torch.tensor(g).to(p)" if setup.device else "torch.tensor(g)"
    values = values if setup.loss_scale is None else f"scaler.scale({values})"
    layout = ", memory_format=torch.contiguous_format" if setup.contiguous_gradients else ""
    fresh = f"torch.empty_like(p{layout}).copy_({values})"
    reused = {"overwritten": f"p.grad.copy_({values})", "zeroed": f"p.grad.zero_().add_({values})"}
    yield "for p, g in zip(params, grads):"
    if setup.sharding:
        yield f"    p.grad = shard(torch.tensor(g).to(p.dtype), {setup.sharding!r})"
    elif setup.micro_batches > 1:
        yield f"    p.grad = {fresh} if p.grad is None else p.grad + {fresh}"
    elif setup.buffers in reused:
        yield f"    p.grad = {fresh} if p.grad is None else {reused[setup.buffers]}"
    else:
        yield f"    p.grad = None if g is None else {fresh}"


def lines_to_paste(update: TorchUpdate, rate_factor: str, *, has_frozen: bool) -> list[str]:
    """Lines that build the same update for a `model`, or none if the optimizer's source cannot be found.

    `rate_factor` is the expression in t of the schedule that `schedule_rate` was given, if it was called.
    """
    source = SourceWriter("import torch")
    try:
        body = list(_training_lines(update, source, rate_factor, has_frozen))
    except NoSourceError:
        return []
    needs_math = "math." in rate_factor and update.schedulers != update.own_schedulers
    return [*(["import math"] if needs_math else []), "import torch", *source.lines, *body]


def _training_lines(update: TorchUpdate, source: SourceWriter, rate_factor: str, has_frozen: bool) -> Iterator[str]:
    adapter, params = update.adapter, "model.parameters()"
    factory, first = built_in.unwrapped(adapter.factory), first_parameter(adapter)
    is_own = not getattr(factory, "func", factory).__module__.startswith("torch.optim")
    if first in NAMED:
        yield "named = [(name, p) for name, p in model.named_parameters() if p.requires_grad]"
    elif first != "model" and (has_frozen or update.groups or is_own):
        yield f"params = [p for p in {params} if p.requires_grad]"
        params = "params"
    groups = [
        f"{{'params': [p for p in params if p.ndim {'>' if group['use_muon'] else '<='} 1], {repr(values)[1:]}"
        for group in update.groups
        for values in [{key: value for key, value in group.items() if key != "params"}]
    ]
    keywords = adapter.keywords(adapter.for_factory(update.arguments))
    given = "named" if first in NAMED else first if first == "model" else f"[{', '.join(groups)}]" if groups else params
    optimizers = [f"optimizer{i or ''}" for i in range(len(update.members))]
    schedulers = [f"scheduler{i or ''}" for i in range(len(update.own_schedulers))]
    names = dict(zip(map(id, [*update.members, *update.own_schedulers]), [*optimizers, *schedulers], strict=True))
    yield f"{_unpacked(update.made, names)} = {source.call(factory, given, **keywords)}"
    if update.schedulers and not schedulers:
        schedulers = [name.replace("optimizer", "scheduler") for name in optimizers]
        for scheduler, optimizer in zip(schedulers, optimizers, strict=True):
            yield f"{scheduler} = torch.optim.lr_scheduler.LambdaLR({optimizer}, lambda t: {rate_factor})"
    for name, member in zip(optimizers, update.members, strict=True):
        if recipes.has_modes(member):
            yield f"{name}.train()  # call {name}.eval() before you evaluate or save the model"
        if recipes.has_averages(member):
            yield f"# Before you evaluate or save the model, copy {name}.state[p]['ax'] into each parameter p."
    if schedulers or adapter.clip or optimizers[1:]:
        yield "def step():  # call this in place of optimizer.step()"
        if adapter.clip:
            clip = built_in.unwrapped(adapter.clip)
            skips_absent = clip is built_in.unwrapped(built_in.clip)
            clipped = params if skips_absent else "[p for p in model.parameters() if p.grad is not None]"
            yield f"    {source.of(clip)}({clipped}, {update.arguments['threshold']!r})"
        yield from (f"    {name}.step()" for name in (*optimizers, *schedulers))
        yield from (f"    {name}.zero_grad()" for name in optimizers[1:])  # the user's loop zeroes only the first


def _unpacked(made: Any, names: Mapping[int, str], is_nested: bool = False) -> str:
    """The left side of an assignment of what the factory returned."""
    if not isinstance(made, tuple | list):
        return names[id(made)]
    items = ", ".join(_unpacked(each, names, True) for each in made)
    return f"[{items}]" if is_nested or len(made) == 1 else items

"""What a PyTorch training loop does after the backward pass. The checks and the races both run this code."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch

from tailproof.adapters.base import Adapter, at, constructor_arguments
from tailproof.adapters.torch import recipes, stages
from tailproof.adapters.torch.groups import NAMED, first_parameter, groups_of, needs_muon_flags
from tailproof.core.features import Feature
from tailproof.core.optimizers import Setup
from tailproof.core.refusals import is_refusal
from tailproof.core.signatures import signature
from tailproof.errors import CannotRunError, users_frames
from tailproof_reference.interfaces import Arguments


class TorchUpdate:
    """An optimizer with the stages around its step: unscale, clip, step, and schedule.

    The caller owns the parameters, and fills their `.grad` before each step. `code.py` writes the same loop as source.
    """

    def __init__(
        self, adapter: Adapter, parameters: Sequence[Any], arguments: Arguments, setup: Setup, module: Any = None
    ) -> None:
        """`module` is the model that has the parameters, if there is one."""
        _require_made_from_parameters(adapter, module)
        self.adapter, self.parameters, self.arguments, self._setup = adapter, parameters, arguments, setup
        own = adapter.for_factory(arguments)
        first = constructor_arguments(own, setup)
        self.groups = self._groups(first)
        """The groups as the factory was given them. Empty if it was given no groups."""
        as_iterator = not setup.as_list and Feature.PROMISED_GROUPS in adapter.features
        given: Any = [dict(group) for group in self.groups] or (iter(parameters) if as_iterator else list(parameters))
        if first_parameter(adapter) in NAMED:
            given = self._named(module)
        elif first_parameter(adapter) == "model":
            given = module
        self.scaler = stages.loss_scaler(setup)
        options, self._clip_options = adapter.split_options(setup.options)
        options |= {setup.scaler_keyword: self.scaler} if setup.scaler_keyword else {}
        self.made = adapter.make(given, **adapter.keywords(first), **options)
        self.members, self.own_schedulers = recipes.optimizers_and_schedulers(self.made)
        self.optimizer = recipes.SeveralOptimizers(self.members) if self.members[1:] else self.members[0]
        self._require_usable()
        if setup.unscales_itself:  # an optimizer must not keep the scale that its constructor saw
            self.scaler.update(float(self.scaler.scale(torch.tensor(2.0))))
        self.schedulers = list(self.own_schedulers)
        for group in self.optimizer.param_groups if setup.scheduled else ():
            stages.assign(group, "lr", arguments["step"])
        self._schedules = [
            (schedule, stages.setter(self.optimizer, name, first[name]))
            for name, schedule in own.items()
            if callable(schedule) and (adapter.keyword(name) or needs_muon_flags(adapter))
        ]
        self._with_modes = [*filter(recipes.has_modes, self.members)]
        self.has_modes = bool(self._with_modes)
        self._begin_training()

    def _named(self, module: Any) -> list[tuple[str, Any]]:
        if module is not None:
            return [(name, param) for name, param in module.named_parameters() if param.requires_grad]
        if self.groups:
            raise CannotRunError(self.adapter.why_it_lacks(Feature.PARAMETER_GROUPS))
        return recipes.with_names(self.parameters, self._setup.stacked)

    def _groups(self, first: Arguments) -> list[dict[str, Any]]:
        remaining, planned = iter(self.parameters), groups_of(self.adapter, len(self.parameters), first, self._setup)
        groups: list[dict[str, Any]] = [
            {"params": list(islice(remaining, each.size)), **each.arguments} for each in planned
        ]
        if not needs_muon_flags(self.adapter):
            return groups
        return [
            {**group, "params": chosen, "use_muon": flag}
            for group in groups
            for flag in (True, False)
            if (chosen := [param for param in group["params"] if (param.ndim - self._setup.stacked > 1) == flag])
        ]

    def _require_usable(self) -> None:
        for scheduler in self.own_schedulers:
            if any(each.default is each.empty for each in signature(scheduler.step).parameters.values()):
                summary = f"has a {type(scheduler).__name__}, which needs a validation loss in each step"
                raise CannotRunError(summary, ["To run it, check the optimizer without its scheduler."])
        if self.own_schedulers and (self._setup.scheduled or callable(self.arguments.get("step"))):
            raise self.adapter.own_schedule("a scheduler")
        if self._setup.micro_batches > 1 and (self.own_schedulers or self.adapter.clip):
            raise CannotRunError("has a scheduler or a clip= outside it, which would act on every micro-batch")
        if self._setup.unscales_itself and self.adapter.clip:
            raise CannotRunError("has a clip= outside it, for which the loop must unscale")
        if self._setup.scheduled and not all("lr" in group for group in self.optimizer.param_groups):
            raise CannotRunError("has no lr in its groups", ["PyTorch's schedulers need one there."])

    def schedule_rate(self, factor: Callable[[int], float]) -> None:
        """Multiply the learning rate by `factor(steps taken)`, with one of PyTorch's own schedulers."""
        self.schedulers.append(torch.optim.lr_scheduler.LambdaLR(self.optimizer, factor))

    def step(self, t: int) -> None:
        for schedule, set_to in self._schedules:
            set_to(schedule(t))
        if self.adapter.clip:
            self._clip(self.adapter.clip, at(t, self.arguments)["threshold"])
        scale = self.scaler and self.scaler.get_scale()
        self._step_optimizer()
        skipped = self.scaler and self.scaler.get_scale() < scale
        for scheduler in () if skipped else self.schedulers:
            scheduler.step()

    def _clip(self, clip: Callable[..., Any], threshold: float) -> None:
        if self.scaler:  # without clipping, the scaler's own step unscales, or lets a fused kernel do so
            self.scaler.unscale_(self.optimizer)
        clipped = [param for param in self.parameters if param.grad is not None and param.numel()]
        if self._setup.stacked:
            stages.clip_each_run(clip, clipped, threshold)
        else:
            clip(clipped if self._setup.as_list else iter(clipped), threshold, **self._clip_options)

    def _step_optimizer(self) -> None:
        if self._setup.closure:
            self._step_with_closure()
        elif self._setup.unscales_itself:
            self.optimizer.step()
            self.scaler.update(self.scaler.get_scale())  # the scale must not change within an accumulation
        elif self.scaler:
            with stages.marking_uninitialized_memory():
                self.scaler.step(self.optimizer)
            self.scaler.update()
        else:
            self._step_plainly()

    def _step_with_closure(self) -> None:
        closure = _quadratic_closure(self.parameters)
        closure()
        self.optimizer.step(closure)

    def _step_plainly(self) -> None:
        try:
            self.optimizer.step()
            return
        except Exception as error:
            if not any(word in " ".join([str(error), *users_frames(error)[-1:]]) for word in ("closure", "grad_fn")):
                raise
            lacking = error
        try:  # an error that a closure does not cure is the optimizer's own
            self._step_with_closure()
        except Exception as error:
            wants_another_closure = isinstance(error, TypeError) and "closure()" in str(error)
            if not (wants_another_closure or is_refusal(error)):
                raise
        advice = "Only the laws and `tailproof diff` give one."
        raise CannotRunError("needs a closure that evaluates the loss", [advice]) from lacking

    def averages(self) -> dict[Any, Any]:
        """For each parameter of which an optimizer keeps an average on the side, that average."""
        averaging = filter(recipes.has_averages, self.members)
        return {param: state["ax"] for member in averaging for param, state in member.state.items() if "ax" in state}

    def _begin_training(self) -> None:
        for member in self._with_modes:
            member.train()

    def end_training(self) -> None:
        """Move the parameters to the point at which the model is to be used."""
        for member in self._with_modes:
            member.eval()

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Hold the parameters as `end_training` leaves them during a block. The training then goes on unchanged."""
        kept = [(param, param.detach().clone()) for param in self.parameters if self.has_modes]
        self.end_training()
        yield
        self._begin_training()
        for param, value in kept:  # the way there and back has rounded the parameters
            param.detach().copy_(value)

    @property
    def checkpointed(self) -> list[Any]:
        """The objects whose `state_dict` goes into a checkpoint."""
        return [self.optimizer, *self.schedulers, *([self.scaler] if self.scaler else [])]


def example_update(adapter: Adapter, arguments: Arguments, setup: Setup | None = None) -> TorchUpdate:
    """An update that is built only to see what the factory returns."""
    matrix, vector = (torch.nn.Parameter(torch.ones(shape, dtype=torch.float64)) for shape in ((2, 2), (2,)))
    try:
        return TorchUpdate(adapter, [matrix], arguments, setup or Setup())
    except ValueError:  # a recipe that shares out its tensors by shape has left an optimizer with none
        return TorchUpdate(adapter, [matrix, vector], arguments, setup or Setup())


def _require_made_from_parameters(adapter: Adapter, module: Any) -> None:
    first = first_parameter(adapter).rpartition("_")[2]  # as in base_optimizer
    if first_parameter(adapter) == "model" and module is None and not inspect.isclass(adapter.constructor):
        raise CannotRunError("is made from a whole model", ["Only `tailproof compare --model` gives one."])
    if inspect.isclass(adapter.constructor) and first in ("model", "optimizer"):
        advice = "Give tailproof.from_torch a function of (params, lr) that builds it."
        raise CannotRunError(f"is made from a whole {first}, and not from parameters", [advice])


def _quadratic_closure(params: Iterable[Any]) -> Callable[[], Any]:
    """The loss of `Setup.closure`. Its gradients can be differentiated, as after `backward(create_graph=True)`."""
    centres = [(param, param.detach().clone(), param.grad.clone()) for param in params if param.grad is not None]

    @torch.enable_grad()  # type: ignore[untyped-decorator]
    def closure() -> Any:
        for param, x, g in centres:
            param.grad = g + (param - x)
        return 1 + sum(((g + (param - x) / 2) * (param - x)).sum() for param, x, g in centres)

    return closure

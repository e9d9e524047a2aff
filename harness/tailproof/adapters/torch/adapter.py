"""The adapter for torch.optim. Stacked runs are one more axis of every tensor."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import numpy as np

from tailproof.adapters.base import Adapter
from tailproof.adapters.source import SourceWriter
from tailproof.adapters.torch import built_in
from tailproof.adapters.torch.groups import FIRST_PARAMETERS, NAMED, first_parameter, group_key, needs_muon_flags
from tailproof.adapters.torch.schedulers import returned_scheduler
from tailproof.core.features import Feature
from tailproof.core.optimizers import Extras, Group, Optimizer, PlainCode, Setup, Tensors
from tailproof.core.schedulers import SchedulerFactory
from tailproof_reference.interfaces import Arguments

_COMPILES: dict[Any, bool | None] = {}  # kept, since code that is compiled already would escape a second probe


class TorchAdapter(Adapter):
    library, packages, extra, slowness = "PyTorch", ("torch",), "torch", 10
    base_class, positional, preamble = "torch.Optimizer", ("params",), ("import torch",)
    usual_keywords: ClassVar[Mapping[str, str]] = {"step": "lr", "threshold": "max_norm"}
    features = (
        Feature.ABSENT_GRADIENTS
        | Feature.PER_TENSOR_STEP_COUNTS
        | Feature.GRADIENT_BUFFERS
        | Feature.STRIDES
        | Feature.PARAMETER_GROUPS
        | Feature.MIXED_DTYPES
        | Feature.DEFAULT_DTYPE
        | Feature.EMPTY_TENSORS
        | Feature.PARAMETER_ITERATORS
        | Feature.DEVICES
        | Feature.RANKS
        | Feature.STANDALONE_CODE
        | Feature.LOSS_SCALING
        | Feature.CLIPPING
        | Feature.RATE_SETTING
    )

    _has_left_the_cpu = False

    def __init__(self, factory: Callable[..., Any], algorithm: str | None = None, **declared: Any) -> None:
        super().__init__(factory, algorithm, **declared)
        if inspect.isclass(self.constructor):  # a function may expect a plain list
            self.features |= Feature.PROMISED_GROUPS
        else:
            self.may_schedule = self.constructor not in (built_in.sgd, built_in.adamw)
        if first_parameter(self) in NAMED:
            self.features &= ~(Feature.PARAMETER_GROUPS | Feature.PROMISED_GROUPS)

    def why_it_lacks(self, features: Feature) -> str:
        is_about_groups = Feature.PARAMETER_GROUPS in features
        return (
            "takes named parameters, and so makes its own groups" if is_about_groups else super().why_it_lacks(features)
        )

    @classmethod
    def guesses(cls, value: Any, parameters: Sequence[str]) -> bool:
        return any(name in FIRST_PARAMETERS for name in parameters[:1])

    @classmethod
    def is_array_module(cls, module: str) -> bool:
        return module.partition(".")[0] == "torch" and not module.startswith("torch.optim")

    @classmethod
    def built_in(cls) -> Iterator[Adapter]:
        for algorithm in "sgd", "clip-sgd", "sgdm", "clip-sgdm":
            yield cls(built_in.sgd, algorithm, clip=built_in.clip if "clip" in algorithm else None)
        yield cls(built_in.adamw, "adamw")

    def start(self, parameters: Tensors, arguments: Arguments, setup: Setup) -> Optimizer:
        from tailproof.adapters.torch.compiling import CAN_SWITCH_OFF, calls_compile
        from tailproof.adapters.torch.optimizer import TorchOptimizer

        key = self.constructor, self.clip, repr(self._fixed)
        if _COMPILES.get(key) is None and setup.ranks <= 1:  # a probe must not get several ranks out of step
            plain = Setup(setup.dtype, closure=setup.closure, device=setup.device, ranks=setup.ranks)

            def step_on(shapes: Sequence[tuple[int, ...]]) -> None:
                ones = [np.ones(shape) for shape in shapes]
                TorchOptimizer(self, ones, arguments, plain).step(1, ones)

            _COMPILES[key] = calls_compile(step_on)
        self.compiles_itself = bool(_COMPILES.get(key)) or (setup.ranks > 1 and CAN_SWITCH_OFF)
        self._has_left_the_cpu |= setup.device not in (None, "cpu")
        return TorchOptimizer(self, parameters, arguments, setup)

    def standalone_lines(
        self, source: SourceWriter, arguments: Arguments, setup: Setup, extras: Extras
    ) -> Iterator[str]:
        from tailproof.adapters.torch.code import standalone_lines

        return standalone_lines(self, source, arguments, setup, extras)

    def plain_code(self, arguments: Arguments, setup: Setup, extras: Extras) -> PlainCode | None:
        from tailproof.adapters.torch.code import in_processes

        written = super().plain_code(arguments, setup, extras)
        return in_processes(written, setup) if written and (setup.ranks > 1 or setup.sharding) else written

    @classmethod
    def require_device(cls, name: str, dtype: str) -> None:
        import torch

        try:
            torch.ones(1, dtype=getattr(torch, dtype), device=name).cpu()
        except Exception as error:  # each back end raises its own kind
            raise ValueError(str(error).strip().partition("\n")[0][:200]) from error

    def join_ranks(self, rank: int, count: int, file: str) -> None:
        from tailproof.adapters.torch.ranks import join

        join(rank, count, file)

    def takes(self, argument: str) -> bool:
        return super().takes(argument) or (argument == "step" and needs_muon_flags(self))

    def per_group(self, arguments: Arguments) -> Collection[str]:
        from tailproof.adapters.torch.update import example_update

        def held(name: str, value: Any) -> Any:
            setup = Setup(groups=(Group(1, {name: value}),))
            return example_update(self, arguments, setup).optimizer.param_groups[0][group_key(self, name)]

        def is_overwritten(name: str) -> bool:
            """A scheduler may have a value of its own for all groups."""
            with suppress(Exception):  # the laws report a factory that raises on groups
                first, second = self.known_arguments[name].values[:2]
                return bool(held(name, first) == held(name, second))
            return False

        made = example_update(self, arguments)
        keys = made.optimizer.param_groups[0]
        names = [name for name in self.known_arguments if self.takes(name) and group_key(self, name) in keys]
        return [name for name in names if not (made.own_schedulers and is_overwritten(name))]

    def scheduler(self, arguments: Arguments) -> SchedulerFactory:
        from tailproof.adapters.torch.update import example_update

        return returned_scheduler(lambda: example_update(self, arguments).own_schedulers)

    def example(self) -> Any:
        import torch

        return self.make([torch.ones(1, 1, dtype=torch.float64, requires_grad=True)], **self.keywords({"step": 0.1}))

    def seed(self, seed: int) -> None:
        import torch

        super().seed(seed)
        (torch if self._has_left_the_cpu else torch.default_generator).manual_seed(seed)  # the first is slow

    @contextmanager
    def recording_dtypes(self) -> Iterator[set[str]]:
        import torch

        dtypes: set[str] = set()

        class Recording(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
            def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                result = function(*args, **kwargs or {})
                dtypes.add(str(getattr(result, "dtype", "")).removeprefix("torch."))
                return result

        with Recording():
            yield dtypes

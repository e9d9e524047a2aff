"""A PyTorch optimizer on parameters of its own, which is handed its gradients as arrays."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from tailproof.adapters.base import Adapter
from tailproof.adapters.torch import ranks, recipes
from tailproof.adapters.torch.compiling import stance
from tailproof.adapters.torch.update import TorchUpdate
from tailproof.core.optimizers import Gradients, Optimizer, Setup, Tensors
from tailproof_reference.interfaces import Arguments, Floats


class TorchOptimizer(Optimizer):
    def __init__(self, adapter: Adapter, parameters: Tensors, arguments: Arguments, setup: Setup) -> None:
        tensors = [_placed(each, setup) for each in (*parameters, *[np.zeros(0)] * setup.with_empty_tensor)]
        if setup.mixed_dtypes:
            tensors[0] = tensors[0].float()
        if setup.ranks:
            ranks.join()
        self._whole = [tensor.double().numpy() for tensor in tensors] if setup.sharding else []
        tensors = [ranks.shard(tensor, setup.sharding) for tensor in tensors] if setup.sharding else tensors
        params = [torch.nn.Parameter(tensor) for tensor in tensors]
        self._setup, self._params, self._empty = setup, params[: len(parameters)], params[len(parameters) :]
        layout = torch.contiguous_format if setup.contiguous_gradients else torch.preserve_format
        fresh = partial(torch.empty_like, memory_format=layout)
        self._buffer = fresh if setup.buffers == "fresh" else cache(fresh)
        self._stance = partial(stance, setup.compiled) if adapter.compiles_itself else nullcontext
        with _default_dtype(setup.default_dtype):
            self._update = TorchUpdate(adapter, params, arguments, setup)

    def step(self, t: int, gradients: Gradients) -> None:
        accumulates = self._setup.micro_batches > 1  # some optimizers do so in .grad, by leaving out a zero_grad
        for param, gradient in zip(self._params, gradients, strict=True):
            fresh = None if gradient is None else self._filled(self._buffer(param), gradient)
            param.grad = param.grad + fresh if accumulates and param.grad is not None else fresh
        for param in self._empty:
            param.grad = torch.zeros_like(param)
        with _default_dtype(self._setup.default_dtype), self._stance():
            self._update.step(t)
        if accumulates:
            self._update.optimizer.zero_grad()

    def _filled(self, buffer: Any, gradient: Floats) -> Any:
        """The buffer as a backward pass would leave it, which is on the scaled loss if there is a loss scaler."""
        values = _shared(gradient).to(self._setup.device, buffer.dtype) if self._setup.device else _shared(gradient)
        if self._setup.sharding:
            return ranks.shard(values.to(buffer.dtype), self._setup.sharding)
        values = self._update.scaler.scale(values) if self._update.scaler else values
        return buffer.zero_().add_(values) if self._setup.buffers == "zeroed" else buffer.copy_(values)

    def read(self) -> Tensors:
        if not self._whole:
            return [*map(_as_array, self._params)]
        tensors = [whole.copy() for whole in self._whole]
        for whole, param in zip(tensors, self._params, strict=True):
            whole[ranks.rows_of(whole)] = _as_array(ranks.local(param))
        return tensors

    def write(self, parameters: Tensors) -> None:
        for param, values in zip(self._params, parameters, strict=True):
            param.detach().copy_(_shared(values).to(param.dtype))

    def evaluated(self) -> Tensors | None:
        if not self._update.has_modes:
            return None
        with self._update.evaluating():
            return self.read()

    def averaged(self) -> Tensors | None:
        if not (averages := self._update.averages()):
            return super().averaged()
        return [_as_array(averages.get(param, param)) for param in self._params]

    def state(self) -> Mapping[tuple[str, int], bytes]:
        holders = (
            holder
            for member in self._update.members
            for holder in (vars(member), *member.param_groups, *member.state.values())
            if isinstance(holder, dict)
        )
        return {
            (name, place): np.float64(float(value)).tobytes()
            for place, holder in enumerate(holders)
            for name, value in holder.items()
            if type(value) in (int, float) or (type(value) is torch.Tensor and value.ndim == 0)
        }

    def save(self) -> bytes:
        for member in filter(recipes.shards_its_state, self._update.members):
            member.consolidate_state_dict()
        with self._update.evaluating():
            torch.save([each.state_dict() for each in self._update.checkpointed], file := io.BytesIO())
        return file.getvalue()

    def load(self, saved: bytes) -> None:
        states = torch.load(io.BytesIO(saved), weights_only=False)  # `save` wrote these bytes, in this run
        with self._update.evaluating():
            for each, state in zip(self._update.checkpointed, states, strict=True):
                each.load_state_dict(state)


def _placed(values: Floats, setup: Setup) -> Any:
    """A new tensor with the setup's dtype and layout."""
    tensor = torch.tensor(values, dtype=getattr(torch, setup.dtype), device=setup.device).contiguous()
    if setup.layout == "transposed" and tensor.ndim > 1:
        return tensor.mT.contiguous().mT
    if setup.layout == "channels-last" and tensor.ndim == 4:
        return tensor.to(memory_format=torch.channels_last)
    return tensor


def _as_array(tensor: Any) -> Floats:
    return tensor.detach().cpu().double().numpy().copy("K")


def _shared(values: Floats) -> Any:
    """A tensor on the array's own memory, in half the time of `torch.as_tensor`."""
    return torch.from_numpy(np.asarray(values))


@contextmanager
def _default_dtype(name: str | None) -> Iterator[None]:
    before = torch.get_default_dtype()
    if name:
        torch.set_default_dtype(getattr(torch, name))
    try:
        yield
    finally:
        if torch.get_default_dtype() != before:
            torch.set_default_dtype(before)

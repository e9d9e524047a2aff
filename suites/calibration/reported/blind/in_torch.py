"""PyTorch optimizers, each followed by its faults."""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import torch

from calibration.reported import correct
from calibration.reported.correct import Group, Tensor, widened


class AdamG(correct.Base):
    """Adam whose gradients are weighed by a moving average of 0.2 v^0.24, at a rate of at most 1 / sqrt(t)."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        betas: tuple[float, float, float] = (0.95, 0.999, 0.95),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps})

    def prepare(self) -> None:
        for p in correct.with_gradients(p for group in self.param_groups for p in group["params"]):
            if not self.state[p]:
                self.state[p].update(step=0, **{name: torch.zeros_like(p) for name in ("mean", "root", "weight")})

    def correction(self, beta: float, t: int) -> float:
        return 1 - beta**t

    def update_group(self, params: list[Tensor], group: Group) -> None:
        beta1, beta2, beta3 = group["betas"]
        for p in params:
            state, g = self.state[p], widened(p.grad)
            t = state["step"] = state["step"] + 1
            root = torch.hypot(math.sqrt(beta2) * widened(state["root"]), math.sqrt(1 - beta2) * g)
            weight = beta3 * widened(state["weight"]) + (1 - beta3) * 0.2 * root**0.48
            mean = beta1 * widened(state["mean"]) + (1 - beta1) * weight * g
            state.update(mean=mean.to(p.dtype), root=root.to(p.dtype), weight=weight.to(p.dtype))
            divisor = root / math.sqrt(self.correction(beta2, t)) + group["eps"]
            p.sub_(min(group["lr"], t**-0.5) * mean / self.correction(beta1, t) / divisor)


class CorrectsTwice(AdamG):
    def correction(self, beta: float, t: int) -> float:
        return 1 - super().correction(beta, t)


class StartsOnce(AdamG):
    started = False

    def prepare(self) -> None:
        if not self.started:
            super().prepare()
        self.started = True


class OrthoGrad(torch.optim.Optimizer):  # type: ignore[misc]
    """Wraps AdamW, which gets the part of each gradient that is orthogonal to its tensor."""

    def __init__(self, params: Iterable[Any], lr: float = 1e-3) -> None:
        self.inner = torch.optim.AdamW(params, lr=lr)
        self.defaults = self.inner.defaults

    @property
    def param_groups(self) -> list[Group]:
        return self.inner.param_groups

    @property
    def state(self) -> Any:
        return self.inner.state

    def state_dict(self) -> Any:
        return self.inner.state_dict()

    def load_state_dict(self, state_dict: Any) -> None:
        self.inner.load_state_dict(state_dict)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.inner.zero_grad(set_to_none)

    def step(self, closure: Callable[[], Tensor] | None = None) -> Tensor:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for p in correct.with_gradients(p for group in self.param_groups for p in group["params"]):
            w, g = widened(p.detach()), widened(p.grad)
            p.grad.copy_(g - (w * g).sum() / (w.square().sum() + 1e-30) * w)
        self.inner.step()
        return loss


class KeepsNoCheckpoint(OrthoGrad):
    state_dict = torch.optim.Optimizer.state_dict
    load_state_dict = torch.optim.Optimizer.load_state_dict


class CountsInTensor(correct.AdamW):
    """Counts its steps in a tensor, which its foreach path takes in float32 or in the parameter's dtype."""

    def first_count(self) -> Tensor:
        return torch.tensor(0.0, dtype=torch.float32)

    def count(self, p: Tensor, group: Group) -> int:
        step = self.state[p]["step"] = self.state[p].get("step", self.first_count()) + 1
        if group["foreach"] and step.dtype not in (torch.float32, p.dtype):
            raise RuntimeError("tensors that are updated together must share a dtype")
        return int(step)


class CountsInDefaultDtype(CountsInTensor):
    def first_count(self) -> Tensor:
        return torch.tensor(0.0)


def _rms(tensor: Tensor) -> float:
    return float(tensor.double().square().mean().sqrt())


class Adafactor(correct.Base):
    """Shazeer and Stern (2018), with `lr` as the relative step, and no weight decay."""

    def __init__(self, params: Iterable[Any], lr: float = 1e-2) -> None:
        super().__init__(params, {"lr": lr})

    def rate(self, p: Tensor, group: Group) -> float:
        return group["lr"] * max(1e-3, _rms(p))

    def average(self, p: Tensor, name: str, value: Tensor) -> Tensor:
        state = self.state[p]
        share = state["step"] ** -0.8
        value = (1 - share) * widened(state.get(name, value)) + share * value
        state[name] = value.to(p.dtype)
        return value

    def update_group(self, params: list[Tensor], group: Group) -> None:
        for p in params:
            self.state[p]["step"] = self.state[p].get("step", 0) + 1
            squares = widened(p.grad).square() + 1e-30
            if p.dim() < 2:
                root = self.average(p, "squares", squares).sqrt()
            else:
                rows = self.average(p, "rows", squares.mean(-1, keepdim=True))
                columns = self.average(p, "columns", squares.mean(-2, keepdim=True))
                root = (rows / rows.mean(-2, keepdim=True)).sqrt() * columns.sqrt()
            update = p.grad / root
            p.sub_(self.rate(p, group) / max(1.0, _rms(update)) * update)


class OverwritesRate(Adafactor):
    def rate(self, p: Tensor, group: Group) -> float:
        group["lr"] = super().rate(p, group)
        return group["lr"]


class Lamb(correct.AdamW):
    """You et al. (2020). Looks up the kernel for its direction by name."""

    kernels: ClassVar = {"adam": correct.AdamW.direction, "lamb": correct.AdamW.direction}

    def update_group(self, params: list[Tensor], group: Group) -> None:
        for p in params:
            update = self.kernels["lamb"](self, p, group) + group["weight_decay"] * p
            size, length = _rms(p), _rms(update)
            p.sub_(group["lr"] * (size / length if size and length else 1.0) * update)


class LacksKernel(Lamb):
    kernels: ClassVar = {"adam": correct.AdamW.direction}


class Nesterov(correct.SGDM):
    """x <- x - lr * (g + momentum * m)."""

    sign = 1

    def direction(self, p: Tensor, group: Group) -> Tensor:
        return self.gradient(p, group) + self.sign * group["momentum"] * super().direction(p, group)


class LooksBack(Nesterov):
    sign = -1


def _by_neuron(tensor: Tensor, reduce: Callable[..., Tensor]) -> Tensor:
    """A neuron is a slice along the first axis, or one entry of a vector."""
    return reduce(tensor, dim=tuple(range(1, tensor.dim())), keepdim=True) if tensor.dim() > 1 else tensor.abs()


class Nero(correct.Base):
    """Liu et al. (2021): normalizes each neuron's gradient, and keeps its weights centred and of norm 1."""

    guard = 1e-8

    def __init__(self, params: Iterable[Any], lr: float = 1e-2, beta: float = 0.999, eps: float = 1e-8) -> None:
        super().__init__(params, {"lr": lr, "beta": beta, "eps": eps})

    def constrain(self, p: Tensor) -> None:
        if p.dim() > 1:
            centred = widened(p) - _by_neuron(widened(p), torch.mean)
            p.copy_(centred / (_by_neuron(centred, torch.linalg.vector_norm) + self.guard))

    def update_group(self, params: list[Tensor], group: Group) -> None:
        for p in params:
            state, beta = self.state[p], group["beta"]
            norms = _by_neuron(widened(p.grad), torch.linalg.vector_norm)
            if not state:
                self.constrain(p)
                scale = float(_by_neuron(widened(p), torch.linalg.vector_norm).mean())
                state.update(step=0, root=torch.zeros_like(norms), scale=scale or 0.01)
            root = torch.hypot(math.sqrt(beta) * widened(state["root"]), math.sqrt(1 - beta) * norms)
            state.update(step=state["step"] + 1, root=root.to(p.dtype))
            divisor = root / math.sqrt(1 - beta ** state["step"]) + group["eps"]
            p.sub_(group["lr"] * state["scale"] * (p.grad / divisor))
            self.constrain(p)


class DividesByZeroNorm(Nero):
    guard = 0.0


class AdamP(correct.AdamW):
    """Heo et al. (2021): drops the move along the weights, by row or whole, if the gradient is nearly orthogonal."""

    def direction(self, p: Tensor, group: Group) -> Tensor:
        move = super().direction(p, group)
        for rows in (len(p), 1) if p.dim() > 1 and p.numel() else ():
            w, g, u = (widened(tensor).reshape(rows, -1) for tensor in (p, p.grad, move))
            if torch.cosine_similarity(w, g).abs().max() < 0.1 / math.sqrt(w.shape[1]):
                unit = w / (w.norm(dim=1, keepdim=True) + group["eps"])
                return (u - unit * (unit * u).sum(1, keepdim=True)).reshape(p.shape)
        return move


class GuardsAfterInverting(AdamP):
    def ratio(self, mean: Tensor, root: Tensor, first: float, second: float, eps: float) -> Tensor:
        return mean / first * math.sqrt(second) * (1 / root + eps)

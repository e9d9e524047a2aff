"""The algorithms that train neural networks, as PyTorch optimizers. A class is named `Own` and its algorithm.

The state has the dtype of the parameters, unless a docstring says otherwise.
"""

import math
from typing import Any, TypeAlias

import torch

Tensor: TypeAlias = Any
Betas: TypeAlias = tuple[float, float]


def _length(*tensors: Tensor) -> float:
    return math.sqrt(sum(float(tensor.double().square().sum()) for tensor in tensors))


class _TensorByTensor(torch.optim.Optimizer):  # type: ignore[misc]
    max_norm: float | None = None

    def __init__(self, params: Any, **defaults: Any) -> None:
        super().__init__(params, defaults)

    def step(self) -> None:
        active = [(p, group) for group in self.param_groups for p in group["params"] if p.grad is not None]
        excess = _length(*(p.grad for p, _ in active)) / self.max_norm if self.max_norm else 0
        with torch.no_grad():
            for p, group in active:
                t = self.state[p]["t"] = self.state[p].get("t", 0) + 1
                self.update(p, (p.grad.double() / excess).to(p.dtype) if excess > 1 else p.grad, t, group)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        raise NotImplementedError

    def buffer(self, p: Tensor, name: str, like: Tensor = None) -> Tensor:
        if name not in self.state[p]:
            self.state[p][name] = torch.zeros_like(p if like is None else like)
        return self.state[p][name]


class OwnSGD(_TensorByTensor):
    def __init__(self, params: Any, lr: float = 0.01) -> None:
        super().__init__(params, lr=lr)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        p.add_(g, alpha=-group["lr"])


class OwnClipSGD(OwnSGD):
    def __init__(self, params: Any, lr: float = 0.01, max_norm: float = 1.0) -> None:
        super().__init__(params, lr)
        self.max_norm = max_norm


class OwnSGDM(_TensorByTensor):
    def __init__(self, params: Any, lr: float = 0.01, momentum: float = 0.9, weight_decay: float = 0.0) -> None:
        super().__init__(params, lr=lr, momentum=momentum, weight_decay=weight_decay)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        velocity = self.buffer(p, "velocity").mul_(group["momentum"]).add_(g).add_(p, alpha=group["weight_decay"])
        p.add_(velocity, alpha=-group["lr"])


class OwnClipSGDM(OwnSGDM):
    def __init__(self, params: Any, max_norm: float = 1.0, **others: Any) -> None:
        super().__init__(params, **others)
        self.max_norm = max_norm


class OwnNesterov(OwnSGDM):
    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        g, velocity, momentum = g.add(p, alpha=group["weight_decay"]), self.buffer(p, "velocity"), group["momentum"]
        p.add_(g.mul(1 + momentum).add_(velocity, alpha=momentum**2), alpha=-group["lr"])
        velocity.mul_(momentum).add_(g)


class OwnSignum(OwnSGDM):
    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        mean = self.buffer(p, "mean").lerp_(g, 1 - group["momentum"])
        p.mul_(1 - group["lr"] * group["weight_decay"]).add_(mean.sign(), alpha=-group["lr"])


class OwnMuon(OwnSGDM):
    """The iteration runs in float32 at least."""

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        ahead = g.lerp(self.buffer(p, "mean").lerp_(g, 1 - group["momentum"]), group["momentum"])
        u = ahead.to(torch.promote_types(p.dtype, torch.float32)).reshape(len(p) if p.ndim > 1 else 1, -1)
        u = u / (_length(u) + 1e-7)
        for _ in range(5):
            gram = u @ u.T
            u = torch.addmm(u, gram, torch.addmm(u, gram, u, beta=-4.775, alpha=2.0315), beta=3.4445)
        rate = group["lr"] * math.sqrt(max(u.shape) / u.shape[1])
        p.mul_(1 - group["lr"] * group["weight_decay"]).add_(u.reshape(p.shape), alpha=-rate)


class OwnLion(_TensorByTensor):
    def __init__(self, params: Any, lr: float = 1e-4, betas: Betas = (0.9, 0.99), weight_decay: float = 0.0) -> None:
        super().__init__(params, lr=lr, betas=betas, weight_decay=weight_decay)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        mean, (beta1, beta2) = self.buffer(p, "mean"), group["betas"]
        p.mul_(1 - group["lr"] * group["weight_decay"]).add_(g.lerp(mean, beta1).sign_(), alpha=-group["lr"])
        mean.lerp_(g, 1 - beta2)


class OwnAdam(_TensorByTensor):
    def __init__(
        self, params: Any, lr: float = 1e-3, betas: Betas = (0.9, 0.999), eps: float = 1e-8, weight_decay: float = 0.0
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def mean(self, p: Tensor, g: Tensor, group: dict[str, Any]) -> Tensor:
        return self.buffer(p, "mean").lerp_(g, 1 - group["betas"][0])

    def divisor(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> Tensor:
        beta2 = group["betas"][1]
        return self.buffer(p, "square").lerp_(g * g, 1 - beta2).sqrt().mul_((1 - beta2**t) ** -0.5).add_(group["eps"])

    def descend(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        rate = group["lr"] / (1 - group["betas"][0] ** t)
        p.addcdiv_(self.mean(p, g, group), self.divisor(p, g, t, group), value=-rate)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        self.descend(p, g.add(p, alpha=group["weight_decay"]), t, group)


class OwnAdamW(OwnAdam):
    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        self.descend(p.add_(p, alpha=-group["lr"] * group["weight_decay"]), g, t, group)


class OwnClipAdamW(OwnAdamW):
    def __init__(self, params: Any, max_norm: float = 1.0, **others: Any) -> None:
        super().__init__(params, **others)
        self.max_norm = max_norm


class OwnAdamax(OwnAdam):
    def divisor(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> Tensor:
        return self.buffer(p, "peak").mul_(group["betas"][1]).clamp_(min=g.abs() + group["eps"])


class OwnNAdam(OwnAdam):
    def descend(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        beta, divisor = group["betas"][0], self.divisor(p, g, t, group)
        p.addcdiv_(g, divisor, value=-group["lr"] * (1 - beta) / (1 - beta**t))
        p.addcdiv_(self.mean(p, g, group), divisor, value=-group["lr"] * beta / (1 - beta ** (t + 1)))


class OwnRAdam(OwnAdam):
    def divisor(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> Tensor:
        beta2, divisor = group["betas"][1], super().divisor(p, g, t, group)
        limit = (1 + beta2) / (1 - beta2)
        length = limit + 2 * t - 2 * t / (1 - beta2**t)
        if length <= 4:
            return torch.ones_like(p)
        return divisor * math.sqrt((limit - 4) / (length - 4) * (limit - 2) / (length - 2) * length / limit)


class OwnLamb(OwnAdam):
    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        move = self.mean(p, g, group) / self.divisor(p, g, t, group) / (1 - group["betas"][0] ** t)
        size, length = _length(p), _length(move.add_(p, alpha=group["weight_decay"]))
        p.copy_(p.double().add(move, alpha=-group["lr"] * (size / length if size and length else 1)))


class OwnScheduleFreeAdamW(OwnAdam):
    """The parameters are y in training, and the average x in evaluation. Only z is kept beside them."""

    training = True

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        state, rate = self.state[p], group["lr"]
        z, state["weights"] = state.setdefault("z", p.clone()), state.get("weights", 0.0) + rate**2
        move, share = (
            (g / self.divisor(p, g, t, group)).add_(p, alpha=group["weight_decay"]),
            rate**2 / state["weights"],
        )
        p.lerp_(z, share).add_(move, alpha=rate * (group["betas"][0] * (1 - share) - 1))
        z.add_(move, alpha=-rate)

    def train(self, mode: bool = True) -> None:
        for group in self.param_groups if mode != self.training else ():
            beta = group["betas"][0]
            for p in (p for p in group["params"] if "z" in self.state[p]):
                p.detach().lerp_(self.state[p]["z"], 1 - (beta if mode else 1 / beta))
        self.training = mode

    def eval(self) -> None:
        self.train(False)


class OwnAMSGrad(_TensorByTensor):
    def __init__(self, params: Any, lr: float = 1e-3, betas: Betas = (0.9, 0.999), eps: float = 1e-8) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        mean = self.buffer(p, "mean").lerp_(g, 1 - group["betas"][0])
        peak = self.buffer(p, "peak").clamp_(min=self.buffer(p, "square").lerp_(g * g, 1 - group["betas"][1]))
        p.addcdiv_(mean, peak.sqrt().add_(group["eps"]), value=-group["lr"])


class OwnAdagrad(_TensorByTensor):
    def __init__(self, params: Any, lr: float = 0.01, eps: float = 1e-10, weight_decay: float = 0.0) -> None:
        super().__init__(params, lr=lr, eps=eps, weight_decay=weight_decay)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        g = g.add(p, alpha=group["weight_decay"])
        p.addcdiv_(g, self.buffer(p, "squares").addcmul_(g, g).sqrt().add_(group["eps"]), value=-group["lr"])


class OwnRMSprop(_TensorByTensor):
    def __init__(
        self, params: Any, lr: float = 0.01, smoothing: float = 0.9, eps: float = 1e-6, weight_decay: float = 0.0
    ) -> None:
        super().__init__(params, lr=lr, smoothing=smoothing, eps=eps, weight_decay=weight_decay)

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        g = g.add(p, alpha=group["weight_decay"])
        square = self.buffer(p, "square").lerp_(g * g, 1 - group["smoothing"])
        p.addcdiv_(g, square.sqrt().add_(group["eps"]), value=-group["lr"])


class OwnAdadelta(OwnRMSprop):
    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        g, weight, eps = g.add(p, alpha=group["weight_decay"]), 1 - group["smoothing"], group["eps"]
        move = (self.buffer(p, "square").lerp_(g * g, weight) + eps).rsqrt_().mul_(g)
        move.mul_((self.buffer(p, "moves") + eps).sqrt_())
        self.buffer(p, "moves").lerp_(move * move, weight)
        p.add_(move, alpha=-group["lr"])


class OwnAdafactor(_TensorByTensor):
    """The second moment is in float32 at least, since float16 cannot hold its eps."""

    def __init__(self, params: Any, lr: float = 0.01, weight_decay: float = 0.0) -> None:
        super().__init__(params, lr=lr, weight_decay=weight_decay)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """PyTorch would cast the second moment to the dtype of the parameters."""
        super().load_state_dict(state_dict)
        params = [p for group in self.param_groups for p in group["params"]]
        self.state.update({params[i]: dict(state) for i, state in state_dict["state"].items()})

    def update(self, p: Tensor, g: Tensor, t: int, group: dict[str, Any]) -> None:
        def averaged(name: str, latest: Tensor) -> Tensor:
            return self.buffer(p, name, latest).lerp_(latest, t**-0.8)

        g = g.to(torch.promote_types(g.dtype, torch.float32))
        square, root_size = g * g + 1e-30, math.sqrt(p.numel())
        if p.ndim > 1:
            rows, columns = averaged("rows", square.mean(-1, True)), averaged("columns", square.mean(-2, True))
            move = g * rows.rsqrt() * rows.mean(-2, True).sqrt() * columns.rsqrt()
        else:
            move = g * averaged("square", square).rsqrt()
        rate = group["lr"] * max(1e-3 * root_size, _length(p)) / max(root_size, _length(move))
        p.mul_(1 - group["lr"] * group["weight_decay"]).add_(move, alpha=-rate)

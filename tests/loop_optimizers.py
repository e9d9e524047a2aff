"""Optimizers and schedulers with a fault in the loop around the step, each beside a correct one."""

import math

import torch


class Clipped(torch.optim.Optimizer):
    """SGD with weight decay that unscales, accumulates and clips by itself."""

    def __init__(
        self, params, lr=0.1, weight_decay=0.0, max_norm=1.0, norm_type=2.0, accumulation_steps=1, scaler=None
    ):
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})
        self.max_norm, self.norm_type, self.window, self.scaler = max_norm, norm_type, accumulation_steps, scaler
        self.pending = []

    def norm(self, grads):
        return float(torch.cat([g.flatten() for g in grads]).norm(self.norm_type))

    def clipped(self, grads):
        return [g * self.max_norm / max(self.norm(grads), self.max_norm) for g in grads]

    def unscaled(self, grads):
        return [g / (self.scaler.get_scale() if self.scaler else 1) for g in grads]

    def direction(self, batches):
        return self.clipped([sum(parts) / len(parts) for parts in zip(*map(self.unscaled, batches), strict=True)])

    @torch.no_grad()
    def step(self):
        [group] = self.param_groups
        self.pending.append([p.grad.clone() for p in group["params"]])
        if len(self.pending) == self.window:
            for p, g in zip(group["params"], self.direction(self.pending), strict=True):
                p -= group["lr"] * (g + group["weight_decay"] * p)
            self.pending = []


class ClipsThenUnscales(Clipped):
    def direction(self, batches):
        return self.unscaled(self.clipped([sum(parts) / len(parts) for parts in zip(*batches, strict=True)]))


class KeepsFirstScale(Clipped):
    def __init__(self, params, lr=0.1, scaler=None):
        super().__init__(params, lr)
        self.scale = scaler.get_scale() if scaler else 1

    def unscaled(self, grads):
        return [g / self.scale for g in grads]


class OnlyReadsTheScale(Clipped):
    def unscaled(self, grads):
        return grads


class ClipsEachMicroBatch(Clipped):
    def direction(self, batches):
        return [sum(parts) / len(parts) for parts in zip(*map(self.clipped, batches), strict=True)]


class AddsMicroBatches(Clipped):
    def direction(self, batches):
        return self.clipped([sum(parts) for parts in zip(*batches, strict=True)])


class SquaresEveryNorm(Clipped):
    def norm(self, grads):
        return sum(float(g.norm(self.norm_type)) ** 2 for g in grads) ** (1 / self.norm_type)


class ClipsEachTensor(Clipped):
    def clipped(self, grads):
        return [Clipped.clipped(self, [g])[0] for g in grads]


class AccumulatesInGrad(torch.optim.SGD):
    """Leaves the adding to the backward pass, by putting off both its step and its zero_grad."""

    def __init__(self, params, lr=0.1, accumulation_steps=1):
        super().__init__(params, lr=lr / accumulation_steps)
        self.window, self.calls = accumulation_steps, 0

    def step(self):
        self.calls += 1
        if not self.calls % self.window:
            super().step()

    def zero_grad(self):
        if not self.calls % self.window:
            super().zero_grad()


class PromisesToUnscale(torch.optim.Adam):
    _step_supports_amp_scaling = True

    def step(self):
        self.grad_scale = self.found_inf = None
        super().step()


class DropsOptions(torch.optim.Adam):
    def __init__(self, params, lr=0.1, betas=(0.9, 0.99), amsgrad=False, foreach=False):
        super().__init__(params, lr=lr, betas=(0.0, betas[1]))


class MattersRarely(torch.optim.SGD):
    """One option acts only under a schedule, and the other only on a large matrix."""

    def __init__(self, params, lr=0.1, corrected=False, block=5):
        super().__init__(params, lr=lr)
        self.corrected, self.block = corrected, block

    def step(self):
        [group] = self.param_groups
        for p in group["params"]:
            p.grad *= group["lr"] / self.defaults["lr"] if self.corrected else 1
            p.grad /= self.block if p.numel() > 10_000 else 1
        super().step()


class TypoBesideClosure(torch.optim.SGD):
    def step(self, closure=None):
        return self.iner.step(closure)


class TypoAfterClosure(torch.optim.SGD):
    def step(self, closure):
        return self.iner.step(closure())


class KeepsTensorRate(torch.optim.SGD):
    def __init__(self, params, lr=0.1):
        super().__init__(params, lr=torch.tensor(lr, dtype=torch.float64))

    def step(self):
        assert torch.is_tensor(self.param_groups[0]["lr"])
        super().step()


class Cosine(torch.optim.lr_scheduler.LRScheduler):
    def __init__(self, optimizer, period=4000, last_epoch=-1):
        self.period = period
        super().__init__(optimizer, last_epoch)

    def share(self, epoch):
        return 0.55 + 0.45 * math.cos(math.pi * epoch / self.period)

    def get_lr(self):
        return [rate * self.share(self.last_epoch) for rate in self.base_lrs]


class RecursiveCosine(Cosine):
    def get_lr(self):
        change = self.share(self.last_epoch) / self.share(max(self.last_epoch - 1, 0))
        return [group["lr"] * change for group in self.optimizer.param_groups]


class OneRateForAll(Cosine):
    def get_lr(self):
        return super().get_lr()[:1] * len(self.base_lrs)


class RelativeToLargest(Cosine):
    def get_lr(self):
        return [rate / max(self.base_lrs) for rate in super().get_lr()]


class LayerWise(Cosine):
    def get_lr(self):
        return [rate * 0.5**i for i, rate in enumerate(super().get_lr())]


class Linear(Cosine):
    def __init__(self, optimizer, period=20, last_epoch=-1):
        super().__init__(optimizer, period, last_epoch)

    def share(self, epoch):
        return max(1 - epoch / self.period, 0)


class Unbounded(Linear):
    def share(self, epoch):
        return 1 - epoch / self.period


class ReportsInitialRates(Cosine):
    def get_last_lr(self):
        return self.base_lrs


class CannotLoad(Cosine):
    def load_state_dict(self, saved):
        self.last_epoch = saved["epoch"]


class GrowingDecay:
    def __init__(self, optimizer, final_decay=0.1):
        self.optimizer, self.final_decay, self.calls = optimizer, final_decay, -1
        self.step()

    def step(self):
        self.calls += 1
        self.apply()

    def apply(self):
        for group in self.optimizer.param_groups:
            group["weight_decay"] = self.final_decay * (1 - 0.9 ** (self.calls + 1))

    def state_dict(self):
        return {"calls": self.calls, "final_decay": self.final_decay}

    def load_state_dict(self, saved):
        self.calls, self.final_decay = saved["calls"], saved["final_decay"]
        self.apply()


class AppliesTooEarly(GrowingDecay):
    def load_state_dict(self, saved):
        self.calls = saved["calls"]
        self.apply()
        self.final_decay = saved["final_decay"]


class KeepsNewSettings(GrowingDecay):
    def load_state_dict(self, saved):
        self.calls = saved["calls"]


def warm_up_then_cosine(optimizer, warmup_steps):
    schedulers = torch.optim.lr_scheduler
    parts = [schedulers.LinearLR(optimizer, total_iters=warmup_steps), schedulers.CosineAnnealingLR(optimizer, 20)]
    return schedulers.SequentialLR(optimizer, parts, [warmup_steps])


def with_recursive_cosine(params, lr=0.1):
    optimizer = torch.optim.SGD(params, lr=lr)
    return optimizer, RecursiveCosine(optimizer, 40)


def with_stale_decay(params, lr=0.1, weight_decay=0.05):
    optimizer = torch.optim.AdamW(params, lr=lr)
    return optimizer, AppliesTooEarly(optimizer, final_decay=weight_decay)


def with_growing_decay(params, lr=0.1, weight_decay=0.05):
    optimizer = torch.optim.AdamW(params, lr=lr)
    return optimizer, GrowingDecay(optimizer, final_decay=weight_decay)


def with_exponential(params, lr=0.1):
    optimizer = torch.optim.SGD(params, lr=lr)
    return optimizer, torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.8)

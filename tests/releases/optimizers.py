"""PyTorch optimizers and a model, for the saved results beside this file. Their replays need it to stay as it is."""

import torch

import tailproof


class ForgetsItsSteps(torch.optim.Optimizer):
    """A checkpoint lacks the count of steps."""

    def __init__(self, params, lr=0.1):
        super().__init__(params, {"lr": lr})
        self.steps = 0

    @torch.no_grad()
    def step(self):
        self.steps += 1
        for group in self.param_groups:
            for p in group["params"]:
                if p.grad is not None:
                    p.sub_(group["lr"] * p.grad / self.steps)


X = torch.linspace(-1, 1, 64).reshape(8, 4, 2)
MODEL = tailproof.Model(
    make=lambda: torch.nn.Linear(2, 1),
    batches=[*X[:6]],
    loss=lambda model, x: (model(x)[:, 0] - x.sum(1)).square().mean(),
    held_out=[*X[6:]],
)

# When its tensors are transposed in memory, it raised RuntimeError in step 1: view size is not compatible with input tensor's size and stride (at least one dimension spans across two contiguous subspaces). Use .reshape(...) instead.
import numpy as np
import torch

draw, shapes = np.ones, [(2, 2)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 2)]

def run(start, gradients):
    params = [torch.tensor(x) for x in start]
    params = [x.mT.contiguous().mT if x.ndim > 1 else x for x in params]
    params = [torch.nn.Parameter(x) for x in params]
    optimizer = torch.optim.LBFGS(params, lr=0.1)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        centres = [(p, p.detach().clone(), p.grad.clone()) for p in params if p.grad is not None]
        @torch.enable_grad()
        def closure():  # a quadratic loss, whose gradient here is the given one
            for p, x, g in centres:
                p.grad = g + (p - x)
            return 1 + sum(((g + (p - x) / 2) * (p - x)).sum() for p, x, g in centres)
        closure()
        optimizer.step(closure)
        yield [p.detach().double().numpy().copy() for p in params]

list(run(start, gradients))

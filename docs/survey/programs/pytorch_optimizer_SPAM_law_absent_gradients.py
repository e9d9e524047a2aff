# When tensor 1 has no gradient, and should stay where it is, it raised KeyError in step 1: 'exp_avg'.
import numpy as np
import torch
import pytorch_optimizer

draw, shapes = np.ones, [(1,), (2, 2)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 2)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = pytorch_optimizer.SPAM(params, lr=0.1, update_proj_gap=2)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

list(run(start, [[None if i == 1 and t in range(1, 2) else g for i, g in enumerate(grads)] for t, grads in enumerate(gradients, 1)]))

# When its tensors have these shapes, it raised RuntimeError in step 1: output with shape [2, 1, 2] doesn't match the broadcast shape [2, 2, 2].
import numpy as np
import torch
import torch_optimizer

draw, shapes = np.ones, [(2, 1, 2)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 2)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = torch_optimizer.Adafactor(params, lr=0.1)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

list(run(start, gradients))

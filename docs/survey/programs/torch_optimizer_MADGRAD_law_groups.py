# When momentum=0.9 is given to a group, and not to the constructor, it raised KeyError in step 1: 'x0'.
import numpy as np
import torch
import torch_optimizer

draw, shapes = np.ones, [(1,), (1,)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 2)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = torch_optimizer.MADGRAD([dict(params=params[0:2], momentum=0.9)], lr=0.1, momentum=0.0)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

list(run(start, gradients))

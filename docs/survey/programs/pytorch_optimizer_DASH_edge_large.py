# Turns inf or nan in step 1, on a gradient of 1e12 in step 1.
import numpy as np
import torch
import pytorch_optimizer

rows = np.random.default_rng(370237533666835417).normal(size=(1, 8))
rows[0:1] = [1960080260423.5596, 1044178493383.2062, 780047020561.9305, -1305314468947.011, 269251749358.52393, -1212195336775.905, -852679221086.581, 1250733276692.6704]
tensors = lambda row: [part.reshape(shape) for part, shape in zip(np.split(row, [6]), [(2, 3), (2,)])]
start, gradients = tensors(np.array([-1.0, -0.6428571428571428, -0.2857142857142857, 0.0714285714285714, 0.4285714285714286, 0.7857142857142858, 1.1428571428571428, 1.5])), [*map(tensors, rows)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = pytorch_optimizer.DASH(params, lr=0.01)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]
    yield [p.detach().double().numpy().copy() for p in params]

assert all(np.isfinite(x).all() for x in list(run(start, gradients))[-1])

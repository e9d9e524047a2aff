# Turns inf or nan in step 12, on a gradient of 1e12 in step 12.
import numpy as np
import torch
import torch_optimizer

rows = np.random.default_rng(370237533666835417).normal(size=(12, 8))
rows[11:12] = [326353153040.3342, 15813053836.998804, -11210121595.989372, 291796688470.6676, 402488759798.38434, 26302575332.239513, -1887962968137.3132, 187198474091.04303]
tensors = lambda row: [part.reshape(shape) for part, shape in zip(np.split(row, [6]), [(2, 3), (2,)])]
start, gradients = tensors(np.array([-1.0, -0.6428571428571428, -0.2857142857142857, 0.0714285714285714, 0.4285714285714286, 0.7857142857142858, 1.1428571428571428, 1.5])), [*map(tensors, rows)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = torch_optimizer.Shampoo(params, lr=0.01)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]
    yield [p.detach().double().numpy().copy() for p in params]

assert all(np.isfinite(x).all() for x in list(run(start, gradients))[-1])

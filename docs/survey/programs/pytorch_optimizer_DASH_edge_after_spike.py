# Turns inf or nan in step 20, on a gradient of 1e12 in step 12.
import numpy as np
import torch
import pytorch_optimizer

rows = np.random.default_rng(5637088926231862064).normal(size=(20, 8))
rows[11:12] = [983964572862.3356, 723817345240.7498, -87123505175.16852, 1098129400151.9391, -699247925377.7003, 440373583585.0992, 929302268536.5988, -765639043062.0007]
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

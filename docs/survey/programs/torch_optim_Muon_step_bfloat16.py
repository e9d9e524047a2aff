# It takes other steps when its tensors are bfloat16.
import numpy as np
import torch

draw, shapes = np.ones, [(1, 1)]
varied = lambda x: x * (1 + np.tanh(draw(x.shape)) / 4)
start = [np.array(varied(np.sign(draw(shape)))) for shape in shapes]
usual = [np.sign(draw(x.shape)) * np.geomspace(0.5, 2, x.size).reshape(x.shape) for x in start]
gradients = [[np.array({4: -8.0}.get(t, 1.0) * varied(g)) for g in usual] for t in range(1, 5)]

def first(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = torch.optim.Muon(params, lr=0.1, nesterov=False)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

def second(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x, dtype=torch.bfloat16)) for x in start]
    optimizer = torch.optim.Muon(params, lr=0.1, nesterov=False)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

expected = np.asarray(list(first(start, gradients))[-1][0], float).ravel()
got = np.asarray(list(second(start, gradients))[-1][0], float).ravel()
np.testing.assert_allclose(got, expected, rtol=0, atol=0.071)

# It takes other steps when another group has other options.
import numpy as np
import torch
import pytorch_ranger

draw, shapes = np.ones, [(1,), (1,)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 2)]

def first(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = pytorch_ranger.Ranger([dict(params=params[0:1], lr=0.01, eps=1e-08, weight_decay=0.1, betas=(0.9, 0.999)), dict(params=params[1:2], lr=0.01, eps=1e-08, weight_decay=0.1, betas=(0.9, 0.999))], lr=0.1)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

def second(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = pytorch_ranger.Ranger([dict(params=params[0:1]), dict(params=params[1:2], lr=0.01, eps=1e-08, weight_decay=0.1, betas=(0.9, 0.999))], lr=0.1)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

expected = np.asarray(list(first(start, gradients))[-1][1], float).ravel()
got = np.asarray(list(second(start, gradients))[-1][1], float).ravel()
np.testing.assert_allclose(got, expected, rtol=0, atol=0.005)

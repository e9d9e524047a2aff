# It takes other steps when its gradients overflow in step 1, which the loss scaler skips.
import numpy as np
import torch

draw, shapes = np.ones, [(1,)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 3)]

def first(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = torch.optim.SGD(params, lr=0.1, momentum=0.9, fused=True)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

def second(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    scaler = torch.amp.GradScaler('cpu', init_scale=65536.0, growth_interval=3)
    optimizer = torch.optim.SGD(params, lr=0.1, momentum=0.9, fused=True)
    for t, grads in enumerate(gradients, 1):
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(scaler.scale(torch.tensor(g)))
        torch.set_deterministic_debug_mode('warn')  # fills uninitialized memory with NaN
        scaler.step(optimizer)
        scaler.update()
        yield [p.detach().double().numpy().copy() for p in params]

expected = np.asarray(list(first(start, gradients[:0] + gradients[1:]))[-1][0], float).ravel()
got = np.asarray(list(second(start, [[grads[0] + np.inf if t == 1 else grads[0], *grads[1:]] for t, grads in enumerate(gradients, 1)]))[-1][0], float).ravel()
np.testing.assert_allclose(got, expected, rtol=0, atol=1e+30)

# It takes other steps when tensor 0 has no gradient from step 2 on, and should stay where it is.
import numpy as np
import torch

draw, shapes = np.random.default_rng(60).standard_normal, [(1,), (1,)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 3)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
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

expected = np.asarray(list(run(start, gradients[:1] + gradients[2:]))[-1][0], float).ravel()
got = np.asarray(list(run(start, [[None if i == 0 and t in range(2, 3) else g for i, g in enumerate(grads)] for t, grads in enumerate(gradients, 1)]))[-1][0], float).ravel()
np.testing.assert_allclose(got, expected, rtol=0, atol=0.24)

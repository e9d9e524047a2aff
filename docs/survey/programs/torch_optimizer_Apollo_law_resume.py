# When it is saved before step 2, and loaded into a new optimizer, it raised RuntimeError in step 2: a leaf Variable that requires grad is being used in an in-place operation.
import numpy as np
import torch
import torch_optimizer

draw, shapes = np.ones, [(1,)]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 3)]

def run(start, gradients):
    params = [torch.nn.Parameter(torch.tensor(x)) for x in start]
    optimizer = torch_optimizer.Apollo(params, lr=0.1, weight_decay=0.1)
    for t, grads in enumerate(gradients, 1):
        if t == 2:
            import io
            torch.save(optimizer.state_dict(), file := io.BytesIO())
            optimizer = torch_optimizer.Apollo(params, lr=0.1, weight_decay=0.1)
            optimizer.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=False))
        for p, g in zip(params, grads):
            p.grad = None if g is None else torch.empty_like(p).copy_(torch.tensor(g))
        optimizer.step()
        yield [p.detach().double().numpy().copy() for p in params]

list(run(start, gradients))

# When its tensors have these shapes, it raised IndexError in step 1: list index out of range.
import numpy as np
import jax
import optax
jax.config.update('jax_enable_x64', True)

draw, shapes = np.ones, [()]
start = [np.array(draw(shape)) for shape in shapes]
gradients = [[np.array(draw(shape)) for shape in shapes] for t in range(1, 2)]

def run(start, gradients):
    params = [jax.numpy.asarray(x, 'float64') for x in start]
    optimizer = optax.sm3(learning_rate=0.1)
    state = optimizer.init(params)
    for t, grads in enumerate(gradients, 1):
        grads = [jax.numpy.asarray(x, 'float64') for x in grads]
        updates, state = optimizer.update(grads, state, params)
        params = optax.apply_updates(params, updates)
        yield jax.tree.leaves(params)

list(run(start, gradients))

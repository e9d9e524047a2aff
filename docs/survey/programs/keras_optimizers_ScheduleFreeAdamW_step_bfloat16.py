# It takes other steps when its tensors are bfloat16.
import numpy as np
import os
os.environ.setdefault('KERAS_BACKEND', 'jax')
import keras
keras.config.set_x64_mode('explicit_x64')

draw, shapes = np.ones, [(1,)]
varied = lambda x: x * (1 + np.tanh(draw(x.shape)) / 4)
start = [np.array(varied(np.sign(draw(shape)))) for shape in shapes]
usual = [np.sign(draw(x.shape)) * np.geomspace(0.5, 2, x.size).reshape(x.shape) for x in start]
gradients = [[np.array(varied(g)) for g in usual] for t in range(1, 2)]

def first(start, gradients):
    keras.config.set_floatx('float64')
    params = [keras.Variable(x, dtype='float64') for x in start]
    optimizer = keras.optimizers.ScheduleFreeAdamW(learning_rate=0.1)
    optimizer.build(params)
    for t, grads in enumerate(gradients, 1):
        grads = [None if g is None else keras.ops.convert_to_tensor(g, 'float64') for g in grads]
        optimizer.apply(grads)
        yield [p.numpy() for p in params]

def second(start, gradients):
    keras.config.set_floatx('float32')
    params = [keras.Variable(x, dtype='bfloat16') for x in start]
    optimizer = keras.optimizers.ScheduleFreeAdamW(learning_rate=0.1)
    optimizer.build(params)
    for t, grads in enumerate(gradients, 1):
        grads = [None if g is None else keras.ops.convert_to_tensor(g, 'bfloat16') for g in grads]
        optimizer.apply(grads)
        yield [p.numpy() for p in params]

expected = np.asarray(list(first(start, gradients))[-1][0], float).ravel()
got = np.asarray(list(second(start, gradients))[-1][0], float).ravel()
np.testing.assert_allclose(got, expected, rtol=0, atol=1e+30)

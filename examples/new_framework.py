"""A small framework on NumPy, and its adapter. docs/extending.md says how to register it."""

import pickle

import numpy as np

from tailproof.extending.adapters import Adapter, Feature, Optimizer, rate_before_scheduler


class TinyOptimizer:
    """The framework's base class. A checkpoint holds `rate` and `state`."""

    def __init__(self, learning_rate):
        self.rate, self.state = learning_rate, {}

    def update(self, index, parameter, gradient):
        raise NotImplementedError


class Momentum(TinyOptimizer):
    def __init__(self, learning_rate, momentum=0.9):
        super().__init__(learning_rate)
        self.momentum = momentum

    def update(self, index, parameter, gradient):
        self.state[index] = self.momentum * self.state.get(index, 0) + gradient
        parameter -= self.rate * self.state[index]


class TinyAdapter(Adapter):
    library, packages, dtypes = "Tiny", ("numpy",), ("float64", "float32", "float16")
    base_class, step_methods = "new_framework.TinyOptimizer", ("update",)
    features = Feature.ABSENT_GRADIENTS | Feature.RATE_SETTING

    @classmethod
    def built_in(cls):
        return [cls(Momentum, "sgdm")]

    def start(self, parameters, arguments, setup):
        return Running(self, parameters, arguments, setup)


class Running(Optimizer):
    def __init__(self, adapter, parameters, arguments, setup):
        self.rate, self.dtype = arguments.get("step"), setup.dtype
        first = {**arguments, "step": rate_before_scheduler(self.rate)} if setup.scheduled else arguments
        self.optimizer = adapter.make(**adapter.keywords_at(1, first), **setup.options)
        if setup.scheduled:
            self.optimizer.rate = self.rate
        self.write(parameters)

    def step(self, t, gradients):
        if callable(self.rate):
            self.optimizer.rate = float(self.rate(t))
        for index, gradient in enumerate(gradients):
            if gradient is not None:
                self.optimizer.update(index, self.tensors[index], gradient.astype(self.dtype))

    def read(self):
        return [tensor.astype(np.float64) for tensor in self.tensors]

    def write(self, parameters):
        self.tensors = [np.array(values, self.dtype) for values in parameters]

    def save(self):
        return pickle.dumps((self.optimizer.rate, self.optimizer.state))

    def load(self, saved):
        self.optimizer.rate, self.optimizer.state = pickle.loads(saved)

"""One run of a Keras optimizer, which takes `apply` on any back end."""

import pickle
from contextlib import nullcontext
from typing import Any

import numpy as np

from tailproof.adapters.base import Adapter, at, constructor_arguments
from tailproof.adapters.keras.back_end import imported
from tailproof.core.optimizers import Gradients, Optimizer, Setup, Tensors
from tailproof.core.unwatched import unwatched
from tailproof.errors import CannotRunError
from tailproof_reference.interfaces import Arguments


class KerasOptimizer(Optimizer):
    def __init__(self, adapter: Adapter, parameters: Tensors, arguments: Arguments, setup: Setup) -> None:
        self._keras, self._setup, self._repeats_its_lines = imported(), setup, False
        from tailproof.adapters.keras.scaling import scales_loss

        self._schedules = {name: value for name, value in arguments.items() if callable(value)}
        self._variables = [self._keras.Variable(tensor, dtype=setup.dtype, autocast=False) for tensor in parameters]
        self._first = first = constructor_arguments(arguments, setup)
        self.optimizer = adapter.make(**adapter.keywords(first), **setup.options)
        self._scales_loss = scales_loss(self.optimizer)
        if self._scales_loss and setup.dtype == "float16":
            raise CannotRunError("scales its loss, and float16 cannot hold the scaled gradients")
        self.optimizer.build(self._variables)
        self._clips = [key for key, value in vars(self.optimizer).items() if value is first.get("threshold", self)]
        holds_rate = any(variable is self.optimizer.learning_rate for variable in self.optimizer.variables)
        if not holds_rate and ("step" in self._schedules or setup.scheduled):
            raise adapter.own_schedule("a learning rate schedule")
        scale = float(self.optimizer.learning_rate) / first["step"] if first.get("step") else 1.0
        self.scale = 1.0 if abs(scale - 1) < 1e-6 else scale  # a rate that the factory scaled stays scaled
        if "step" in first and holds_rate:
            self._set_rate(arguments["step"] if setup.scheduled else self.scale * first["step"])

    def _set_rate(self, rate: float) -> None:
        self.optimizer.learning_rate = np.array(rate)  # Keras would round a Python float to float32

    def clip_at(self, threshold: Any) -> None:
        if not self._clips and threshold != self._first["threshold"]:
            advice = "Store the value unchanged in an attribute of the optimizer, as global_clipnorm is."
            raise CannotRunError("keeps its threshold where tailproof cannot change it from step to step", [advice])
        vars(self.optimizer).update(dict.fromkeys(self._clips, threshold))

    def step(self, t: int, gradients: Gradients) -> None:
        """On JAX, `model.fit` compiles one step for all, so the first step runs every line that training would."""
        if self._repeats_its_lines:
            unwatched(self._apply, t, gradients)
        else:
            self._apply(t, gradients)
        self._repeats_its_lines = self._keras.backend.backend() == "jax"

    def _apply(self, t: int, gradients: Gradients) -> None:
        from tailproof.adapters.keras.scaling import gradients_of_scaled_loss, untraced

        now = at(t, self._schedules)
        if "step" in now:
            self._set_rate(self.scale * now["step"])
        if "threshold" in now:
            self.clip_at(now["threshold"])
        converted = [None if gradient is None else self._tensor(gradient) for gradient in gradients]
        if self._scales_loss:
            converted = gradients_of_scaled_loss(
                self.optimizer, [each.value for each in self.optimizer.variables], converted
            )
        with untraced() if self._scales_loss else nullcontext():
            if self._setup.as_list:
                self.optimizer.apply(converted)
            else:
                self.optimizer.apply_gradients(zip(converted, self._variables, strict=True))

    def read(self) -> Tensors:
        return [np.array(variable.numpy(), dtype=np.float64) for variable in self._variables]

    @property
    def averages(self) -> list[Any]:
        """The variables in which `use_ema` keeps the weights' moving average. Keras has no public name for them."""
        optimizer = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        return optimizer._model_variables_moving_average if optimizer.use_ema else []

    def averaged(self) -> Tensors | None:
        return [np.array(variable.numpy(), dtype=np.float64) for variable in self.averages] or None

    def write(self, parameters: Tensors) -> None:
        for variable, values in zip(self._variables, parameters, strict=True):
            variable.assign(self._tensor(values))

    def _tensor(self, values: Any) -> Any:
        return self._keras.ops.convert_to_tensor(values, dtype=self._setup.dtype)

    def save(self) -> bytes:
        store: dict[str, Any] = {}
        self.optimizer.save_own_variables(store)
        return pickle.dumps(store)

    def load(self, saved: bytes) -> None:
        self.optimizer.load_own_variables(pickle.loads(saved))

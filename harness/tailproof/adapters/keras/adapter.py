"""The adapter for Keras 3."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from tailproof.adapters.base import Adapter
from tailproof.adapters.jax import JaxAdapter, place_tensors
from tailproof.adapters.keras import code
from tailproof.adapters.keras.back_end import choose_back_end, imported
from tailproof.adapters.keras.compiled import started_compiled
from tailproof.adapters.keras.optimizer import KerasOptimizer
from tailproof.core.features import Feature
from tailproof.core.optimizers import Extras, Optimizer, PlainCode, Setup, Tensors
from tailproof_reference.interfaces import Arguments

_FEATURES = Feature.ABSENT_GRADIENTS | Feature.PARAMETER_ITERATORS | Feature.STANDALONE_CODE | Feature.RATE_SETTING


class KerasAdapter(JaxAdapter):
    library, packages, extra, slowness = "Keras", ("keras",), "keras", 50
    base_class, step_methods = "keras.Optimizer", ("update_step", "apply")
    usual_keywords: ClassVar[Mapping[str, str]] = {
        "step": "learning_rate",
        "threshold": "global_clipnorm",
        "eps": "epsilon",
        "betas": "beta_1 beta_2",
    }
    preamble = ("import keras", "keras.config.set_x64_mode('explicit_x64')")
    standalone_lines = code.standalone_lines

    @property
    def features(self) -> Feature:  # type: ignore[override]
        """The step is compiled, and its tensors are placed, only through JAX."""
        return _FEATURES | Feature.COMPILATION | Feature.DEVICES if choose_back_end() == "jax" else _FEATURES

    def plain_code(self, arguments: Arguments, setup: Setup, extras: Extras) -> PlainCode | None:
        written = super().plain_code(arguments, setup, extras)
        chosen = ["import os", f"os.environ.setdefault('KERAS_BACKEND', {choose_back_end()!r})"]
        return written and written._replace(preamble=[*chosen, *written.preamble])

    @classmethod
    def built_in(cls) -> Iterator[Adapter]:
        for algorithm in "sgd", "clip-sgd", "sgdm", "clip-sgdm":
            yield cls(_sgd, algorithm)
        yield cls(_adamw, "adamw")

    @classmethod
    def before_import(cls) -> None:
        choose_back_end()

    def start(self, parameters: Tensors, arguments: Arguments, setup: Setup) -> Optimizer:
        keras = imported()
        place_tensors(setup)
        keras.config.set_x64_mode("explicit_x64")  # without both, the learning rate is held in float32
        keras.config.set_floatx("float64" if setup.dtype == "float64" else "float32")
        # Uncompiled, JAX compiles the branch of an accumulating step anew in every call.
        is_slow = setup.long or setup.micro_batches > 1
        by_choice = is_slow and setup.compiled is None and Feature.COMPILATION in self.features
        start = started_compiled if setup.stacked or setup.compiled or by_choice else KerasOptimizer
        return start(self, parameters, arguments, setup)


def _sgd(**arguments: Any) -> Any:
    return imported().optimizers.SGD(**arguments)


def _adamw(**arguments: Any) -> Any:
    return imported().optimizers.AdamW(**arguments)

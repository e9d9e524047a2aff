"""Importing Keras with the back end that the user has chosen, or else with one that is installed."""

import json
import os
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tailproof.execution.workers import IN_A_WORKER

_TRIED_JAXLIB = "0.10."


def choose_back_end() -> str:
    """The name of the back end. Keras writes TensorFlow into a new keras.json, but the extra installs JAX."""
    name = os.environ.get("KERAS_BACKEND") or _configured()
    if name == "tensorflow" and not os.environ.get("KERAS_BACKEND") and not find_spec("tensorflow"):
        name = os.environ["KERAS_BACKEND"] = "jax"
    return name


def _configured() -> str:
    """The back end in keras.json, which is looked for where Keras looks."""
    home = os.path.expanduser("~")
    folder = os.environ.get("KERAS_HOME", os.path.join(home if os.access(home, os.W_OK) else "/tmp", ".keras"))
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(Path(folder, "keras.json").expanduser().read_bytes())["backend"])
    return "tensorflow"


def imported() -> Any:
    """The module `keras`."""
    _hasten_compiling()
    if "keras" not in sys.modules:
        choose_back_end()
    import keras

    return keras


@cache
def _hasten_compiling() -> None:
    """An eager step compiles ten kernels for each new shape, which XLA's older code generator does a third faster.

    XLA ends the process on a flag that it does not know, so only a release that was tried gets this flag.
    """
    with suppress(PackageNotFoundError):
        if IN_A_WORKER in os.environ and version("jaxlib").startswith(_TRIED_JAXLIB):
            os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")

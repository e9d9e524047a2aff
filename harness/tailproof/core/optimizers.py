"""The interface to which every framework's optimizer is adapted, on tensors of any shape."""

import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from tailproof.core.features import Feature
from tailproof.core.schedulers import SchedulerFactory
from tailproof.errors import CannotRunError
from tailproof_reference.interfaces import Arguments, Floats

Tensors: TypeAlias = Sequence[Floats]
"""float64 arrays. An optimizer copies them into tensors of its own type and precision, and leaves them unchanged."""
Gradients: TypeAlias = Sequence[Floats | None]
"""One for each parameter. Only an adapter with `Feature.ABSENT_GRADIENTS` is given None."""

REQUIRED: Any = object()
"""Stands for the default of an argument that has none."""


def rate_before_scheduler(rate: float) -> float:
    """The rate to construct with, if a scheduler then sets `rate`. No optimizer rescales by this factor."""
    return float(f"{0.37 * rate:.3g}")


@dataclass(frozen=True)
class Group:
    """A parameter group. The groups take the parameters in order."""

    size: int
    """The number of its parameters."""
    arguments: Arguments = field(default_factory=dict)
    """The arguments that the group sets for itself, such as `step`."""


@dataclass(frozen=True)
class Setup:
    """How to run an optimizer. A field that a `Feature` names keeps its default if the adapter lacks that feature."""

    dtype: str = "float64"
    """The dtype of the parameters and the gradients."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """More keywords for the factory, under the factory's own names."""
    stacked: bool = False
    """Every tensor has a leading axis of independent runs. A probe finds out if the runs affect each other."""
    radius: float | None = None
    """If the domain is a ball, its radius. An adapter may project onto the ball, and need not."""
    closure: bool = False
    """The optimizer may evaluate the loss 1 + <g, y - x> + |y - x|^2 / 2, whose gradient at the parameters x is g."""
    groups: tuple[Group, ...] = ()
    """With no groups, the parameters come as one list."""
    buffers: Literal["fresh", "overwritten", "zeroed"] = "fresh"
    """What happens to each gradient's buffer between steps."""
    layout: Literal["contiguous", "transposed", "channels-last"] = "contiguous"
    contiguous_gradients: bool = False
    """If False, each gradient has its parameter's layout, as in autograd."""
    mixed_dtypes: bool = False
    """The first parameter is float32."""
    with_empty_tensor: bool = False
    """A parameter with no entries comes last, as on a worker that holds no shard of it."""
    as_list: bool = True
    """If False, the parameters come as an iterator or as a nested dictionary, whichever the adapter offers."""
    default_dtype: str | None = None
    """The dtype in which the framework makes new tensors, or None for its usual one."""
    compiled: bool | None = None
    """Whether the step is compiled. By default, the adapter chooses."""
    long: bool = False
    """The run is long, and compiling is known to change no result. An adapter with slow plain steps may compile."""
    device: str | None = None
    """Where the tensors live, under the framework's name for the device."""
    ranks: int = 0
    """The size of the optimizer's process group, or 0 for none. The adapter itself starts only a group of one."""
    rank: int = 0
    """The rank whose parameters a standalone program yields, if they are replicated."""
    sharding: Literal["dtensor", "slices"] | None = None
    """Each rank holds some rows of each tensor, in this form. `read` gives the other rows as they were at first."""
    loss_scale: float | None = None
    """The first scale of a dynamic loss scaler. The adapter scales each gradient, as a backward pass would."""
    scaler_keyword: str | None = None
    """The factory is given the loss scaler under this keyword."""
    unscales_itself: bool = False
    """The loop leaves the unscaling to an optimizer that was given the loss scaler."""
    micro_batches: int = 1
    """The optimizer accumulates by itself: each step's gradient comes in two or three calls, with the same t."""
    scheduled: bool = False
    """The constant learning rate reaches the optimizer in the way in which the framework's schedulers give one."""


@dataclass(frozen=True)
class Extras:
    """What a standalone program does besides its steps."""

    resume_at: int | None = None
    """Before this step, the program saves the optimizer and loads the state into a new one."""
    resumed_with: Arguments = field(default_factory=dict)
    """Arguments in which the new optimizer differs."""
    seeded: bool = False
    """The program seeds the framework's random generator with t before step t."""
    evaluated: bool = False
    """In the end, the program also yields the parameters at which a model is evaluated."""


class PlainCode(NamedTuple):
    """Lines that do with a framework alone what its adapter does."""

    preamble: list[str]
    """The framework's imports and settings."""
    definitions: list[str]
    """The lines that import or define the optimizer."""
    body: list[str]
    """The body of a generator function of `start` and `gradients`. After each step it yields a list of arrays."""


class Optimizer(ABC):
    """A running optimizer. It keeps its parameters between steps, as tensors of its framework."""

    @abstractmethod
    def step(self, t: int, gradients: Gradients) -> None:
        """Take step t = 1, 2, ..., with each scheduled argument at its value for t."""

    @abstractmethod
    def read(self) -> Tensors:
        """The parameters, as new float64 arrays."""

    @abstractmethod
    def write(self, parameters: Tensors) -> None:
        """Replace the parameters' values. This is called only after a projection or a nudge has changed them."""

    def evaluated(self) -> Tensors | None:
        """The parameters for evaluating a model, if they differ from those in training, as in schedule-free methods."""
        return None

    def averaged(self) -> Tensors | None:
        """The parameters at which a race scores: an average that is kept beside them, or else those of `evaluated`."""
        return self.evaluated()

    def state(self) -> Mapping[tuple[str, int], bytes]:
        """The single numbers that the optimizer holds, by name and place, if a checkpoint could leave one out."""
        return {}

    def save(self) -> bytes:
        """The state that the framework would put into a checkpoint, without the parameters."""
        raise CannotRunError("has a state that tailproof cannot save")

    def load(self, saved: bytes) -> None:
        """Go on from what `save` returned, in an optimizer that was started at the saved optimizer's parameters."""
        raise CannotRunError("has a state that tailproof cannot load")


class OptimizerFactory(ABC):
    """Anything that can start optimizers: a framework's adapter, or a generator in that form."""

    library = "NumPy"
    """The framework's name in messages."""
    features = Feature.NONE
    dtypes: tuple[str, ...] = ("float64", "float32", "float16", "bfloat16")
    """The dtypes that the framework has. The checks in a lower precision run only in these."""
    may_schedule = False
    """Whether `scheduler` may find a learning-rate scheduler."""
    only_schedules = False
    """The code under test is a scheduler, and no optimizer."""
    compiles_itself = False
    """Whether an optimizer that was started has compiled code of its own. That runs only under `Setup.compiled`."""

    @classmethod
    def is_array_module(cls, module: str) -> bool:
        """Whether a module holds the framework's array operations. An error raised there is no optimizer's refusal."""
        return False

    @abstractmethod
    def start(self, parameters: Tensors, arguments: Arguments, setup: Setup) -> Optimizer:
        """A new optimizer at these parameters. The arguments have tailproof's names, and schedules are functions."""

    def defaults(self) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        """The defaults of the known arguments, by tailproof's names, and of the other options, by their own names."""
        return {"step": REQUIRED}, {}

    def default_values(self) -> Arguments:
        """The defaults of the known arguments, where they are numbers or pairs of numbers."""
        pairs = {name: np.array(value, dtype=object) for name, value in self.defaults()[0].items()}
        return {
            name: tuple(map(float, value)) if value.ndim else float(value)
            for name, value in pairs.items()
            if all(type(each) in (int, float) for each in value.flat)
        }

    def pinned(self) -> Arguments:
        """The arguments that the user has fixed."""
        return {}

    def overridden_defaults(self) -> Mapping[str, Any]:
        """The defaults of the keywords that the user has fixed, by their own names."""
        return {}

    def per_group(self, arguments: Arguments) -> Collection[str]:
        """The arguments that each parameter group has for itself, in an optimizer that is made with `arguments`."""
        return ()

    def why_it_lacks(self, features: Feature) -> str:
        """Completes "Not run, because it ..."."""
        return f"is written for {self.library}, whose adapter offers no {features.words}"

    def keyword(self, argument: str) -> str | None:
        """The factory's own name for an argument, if the factory has one."""
        return argument

    def takes(self, argument: str) -> bool:
        """Whether tailproof may set this argument."""
        return argument in self.defaults()[0]

    def scheduler(self, arguments: Arguments) -> SchedulerFactory:
        """The scheduler that comes with an optimizer that is made with `arguments`."""
        raise CannotRunError("returns no scheduler")

    @classmethod
    def require_device(cls, name: str, dtype: str) -> None:
        """Raise ValueError, with the reason, unless tensors of this dtype can live on the device."""
        raise ValueError(f"{cls.library} has no devices")

    def join_ranks(self, rank: int, count: int, file: str) -> None:
        """Make this process one of `count`, which meet in a file."""
        raise CannotRunError(f"is written for {self.library}, whose adapter offers no ranks")

    def seed(self, seed: int) -> None:
        """Seed the global random generators from which an optimizer may draw."""
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002

    @contextmanager
    def recording_dtypes(self) -> Iterator[set[str]]:
        """Collect the dtype of every tensor that is made inside the block, if the framework lets that be seen."""
        yield set()

    def plain_code(self, arguments: Arguments, setup: Setup, extras: Extras) -> PlainCode | None:
        """None if the optimizer cannot be written without tailproof."""
        return None

"""The base of every framework's adapter, and of other code under test that is no Python generator."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from tailproof.adapters.keywords import KeywordFactory, defaults_of
from tailproof.adapters.source import NoSourceError, SourceWriter
from tailproof.core.declaration import Declaration
from tailproof.core.features import Feature
from tailproof.core.optimizers import REQUIRED, Extras, PlainCode, Setup, rate_before_scheduler
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import CandidateError, CannotRunError, UsageError, require_extra
from tailproof_reference.interfaces import Arguments


class ExternalCode(ABC):
    """Code under test that is no generator. It can be called as one, and carries its own declaration."""

    slowness: ClassVar[int] = 1
    """One step of one run takes about this many times as long as in plain NumPy."""

    def __init__(self, declaration: Declaration, name: str, module: str) -> None:
        self.__tailproof__, self.__name__, self.__module__ = declaration, declaration.name or name, module

    @abstractmethod
    def __call__(self, oracle: Any, x: Any, **arguments: Any) -> Iterator[Any]: ...

    def required_arguments(self) -> tuple[str, ...]:
        """The arguments that the code is given if it names no algorithm."""
        return ("step",)

    @abstractmethod
    def accept(self, arguments: Iterable[str]) -> Mapping[str, Any]:
        """Raise UsageError unless the code takes these arguments. Return the conventions that its signature implies."""

    @abstractmethod
    def files(self) -> Iterable[str]:
        """The files that hold the user's code."""


class Adapter(ExternalCode, KeywordFactory):
    """All that tailproof knows of one framework. An instance wraps one factory of that framework's optimizers.

    A subclass sets `library`, `packages` and `features`, defines `start`, and is registered in the entry-point group
    `tailproof.adapters`. Every command loads the subclass, so its module must not import the framework at the top.
    """

    packages: ClassVar[tuple[str, ...]]
    """The framework's package and then those that it needs. The results record their versions."""
    extra: ClassVar[str | None] = None
    """The extra of tailproof that installs the packages, if there is one."""
    base_class: ClassVar[str | None] = None
    """The class of all the framework's optimizers, as a top-level package and a name: "torch.Optimizer"."""
    step_methods: ClassVar[tuple[str, ...]] = ("step",)
    """`survey` takes a subclass for an optimizer if it overrides one of these methods of the base class."""
    preamble: ClassVar[tuple[str, ...]] = ()
    """The imports and settings with which a standalone program begins."""
    source_writer: ClassVar[type[SourceWriter]] = SourceWriter

    def __init__(
        self,
        factory: Callable[..., Any],
        algorithm: str | None = None,
        *,
        clip: Callable[..., Any] | None = None,
        schedule: str | None = None,
        name: str | None = None,
        **conventions: Any,
    ) -> None:
        """The arguments are those of `tailproof.from_torch`."""
        if clip and Feature.CLIPPING not in self.features:
            raise UsageError(f"the adapter for {self.library} takes no clip=. Clip inside the optimizer.")
        KeywordFactory.__init__(self, factory)
        own_name, module = (
            getattr(self.constructor, "__name__", "optimizer"),
            getattr(self.constructor, "__module__", ""),
        )
        ExternalCode.__init__(self, Declaration(algorithm, False, schedule, conventions, name), own_name, module)
        self.clip = clip

    def __eq__(self, other: object) -> bool:
        """Each check loads its own adapter. Adapters that call one factory alike share compiled steps and diagnoses."""
        return isinstance(other, Adapter) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.__name__)

    @property
    def _identity(self) -> tuple[Any, ...]:
        keywords = {name: keyword for name in self.known_arguments if (keyword := self.keyword(name))}
        return type(self), self.factory, self.clip, self.__name__, keywords

    @classmethod
    def recognizes(cls, value: Any) -> bool:
        """Whether a user's target is certainly a factory of this framework."""
        return bool(cls._base_classes_of(getattr(value, "func", value)))

    @classmethod
    def guesses(cls, value: Any, parameters: Sequence[str]) -> bool:
        """Whether a target that no adapter recognizes looks like a factory, given the names of its parameters."""
        return False

    @classmethod
    def is_optimizer(cls, member: Any) -> bool:
        """Whether `survey` should check this member of a module. The member must not be called."""
        return not inspect.isabstract(member) and any(
            getattr(member, method, None) is not getattr(base, method, None)
            for base in cls._base_classes_of(member)
            for method in cls.step_methods
        )

    @classmethod
    def _base_classes_of(cls, value: Any) -> list[type]:
        ancestors = value.__mro__ if inspect.isclass(value) else ()
        return [base for base in ancestors if f"{base.__module__.partition('.')[0]}.{base.__name__}" == cls.base_class]

    @classmethod
    def built_in(cls) -> Iterable["Adapter"]:
        """The framework's own optimizers. Each is a target named for the entry point and its algorithm: `torch.sgd`."""
        return ()

    @classmethod
    def before_import(cls) -> None:
        """Configure the framework, before a user's module imports it."""

    @classmethod
    def require_installed(cls) -> None:
        if cls.extra:
            require_extra(cls.extra, *cls.packages)

    def __call__(self, oracle: Any, x: Any, **arguments: Any) -> Iterator[Any]:
        return TrainingLoop(self)(oracle, x, **arguments)

    def files(self) -> Iterable[str]:
        return source_files(self.factory)

    def for_factory(self, arguments: Arguments) -> dict[str, Any]:
        """The arguments, without the threshold if the clipping stage takes the threshold."""
        return {name: value for name, value in arguments.items() if not (self.clip and name == "threshold")}

    def keywords_at(self, t: int, arguments: Arguments) -> dict[str, Any]:
        """The factory's keywords, with the value that each schedule has in step t."""
        return self.keywords(at(t, self.for_factory(arguments)))

    def takes(self, argument: str) -> bool:
        return bool(self.clip and argument == "threshold") or super().takes(argument)

    def defaults(self) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        arguments, options = super().defaults()
        return {**arguments, "threshold": REQUIRED} if self.clip else arguments, {**self._norm_order, **options}

    @cached_property
    def _norm_order(self) -> dict[str, Any]:
        """The one option of the user's `clip` that the checks vary, if `clip` has that option."""
        has_it = self.clip and "norm_type" not in getattr(self.clip, "keywords", {})
        default = defaults_of(self.clip).get("norm_type", REQUIRED) if has_it else REQUIRED
        return {} if default is REQUIRED else {"norm_type": default}

    def split_options(self, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those of `Setup.options` that are the factory's, and those that are for `clip`."""
        for_clip = {name: value for name, value in options.items() if name in self._norm_order}
        return {name: value for name, value in options.items() if name not in for_clip}, for_clip

    def required_arguments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["step", *self._without_defaults(), *(["threshold"] if self.clip else [])]))

    def accept(self, arguments: Iterable[str]) -> Mapping[str, Any]:
        given = dict.fromkeys(name for name in arguments if name != "batch_size")  # which the training loop takes
        if self.clip and "threshold" not in given:
            raise UsageError("clip= needs an algorithm that has a threshold, and no schedule=")
        if not self.__tailproof__.algorithm:  # a missing argument is then the reason for a skip, once a check runs
            return {}
        lacks_decay = "weight_decay" in given and not self.keyword("weight_decay")
        try:
            self._require_takes(name for name in self.for_factory(given) if name != "weight_decay" or not lacks_decay)
        except UsageError as error:
            if Feature.CLIPPING in self.features and "threshold" in given and not self.takes("threshold"):
                raise UsageError(f"{error}. To clip outside the optimizer, give its adapter clip=function") from error
            raise
        return {"decay": "none"} if lacks_decay else {}

    def own_schedule(self, what: str) -> CandidateError:
        """The error for a factory that schedules the learning rate, in a check that sets the rate itself."""
        if not self.__tailproof__.algorithm:
            advice = "To run it, check the optimizer with a plain rate."
            return CannotRunError(f"has {what}, and this check sets the rate itself", [advice])
        advice = "Declare schedule=, the theorem whose schedule it follows, or leave the rate to tailproof."
        return CandidateError(f"has {what}, but does not declare schedule=", [advice])

    def standalone_lines(
        self, source: SourceWriter, arguments: Arguments, setup: Setup, extras: Extras
    ) -> Iterable[str]:
        """What `start` and the optimizer's steps do, as the body of a generator function of `start` and `gradients`.

        Both are lists of NumPy arrays, `gradients` one for each step. The body yields the parameters after each step.
        """
        raise NoSourceError(self.library)

    def plain_code(self, arguments: Arguments, setup: Setup, extras: Extras) -> PlainCode | None:
        source = self.source_writer(*self.preamble)
        try:
            body = list(self.standalone_lines(source, arguments, setup, extras))
        except NoSourceError:
            return None
        return PlainCode(list(self.preamble), source.lines, body)


def at(t: int, arguments: Arguments) -> dict[str, Any]:
    """The arguments in step t: each schedule is replaced by its value."""
    return {name: float(value(t)) if callable(value) else value for name, value in arguments.items()}


def constructor_arguments(arguments: Arguments, setup: Setup) -> dict[str, Any]:
    """The values to construct an optimizer with, in a framework where the learning rate is then set in each step."""
    first = at(1, arguments)
    if setup.scheduled:
        first["step"] = rate_before_scheduler(first["step"])
    elif callable(arguments.get("step")):  # a warm-up may start from 0, from which no other rate could be scaled
        first["step"] = first["step"] or 1.0
    return first


def source_files(value: Any) -> list[str]:
    module = inspect.getmodule(getattr(value, "func", value))
    return [module.__file__] if module and getattr(module, "__file__", None) and module.__file__ else []

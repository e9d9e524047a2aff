"""Translating tailproof's names for an algorithm's arguments into the keywords of a user's factory."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from typing import Any, ClassVar, Self

from tailproof.cases.arguments import Argument
from tailproof.core.declaration import Declaration
from tailproof.core.installed import known_arguments
from tailproof.core.optimizers import REQUIRED, OptimizerFactory
from tailproof.core.signatures import signature
from tailproof.errors import CannotRunError, UsageError
from tailproof_reference.interfaces import Arguments


class KeywordFactory(OptimizerFactory):
    """A class or function that builds an optimizer. Its signature says which arguments it takes, and by what names."""

    positional: ClassVar[tuple[str, ...]] = ()
    """The factory's first parameters, which the adapter fills itself, such as `params`."""
    usual_keywords: ClassVar[Mapping[str, str]] = {}
    """The framework's keyword for each argument, for a factory that takes `**kwargs`. "b1 b2" stands for a pair."""
    __tailproof__: Declaration
    __name__: str

    def __init__(self, factory: Callable[..., Any]) -> None:
        self.factory, self.signature = factory, signature(factory)

    @property
    def constructor(self) -> Any:
        """The factory, without the keywords that a `partial` has set."""
        return getattr(self.factory, "func", self.factory)

    @property
    def _fixed(self) -> Mapping[str, Any]:
        """The keywords that a `partial` has set."""
        return getattr(self.factory, "keywords", {})

    @cached_property
    def known_arguments(self) -> Mapping[str, Argument]:
        """The arguments that the factory may take under its own keywords. By default, the built-in algorithms'."""
        return known_arguments()

    def knowing(self, arguments: Mapping[str, Argument]) -> Self:
        """The same adapter, with other `known_arguments`. If two of them fit one keyword, the earlier gets it."""
        changed = copy(self)
        changed.known_arguments = arguments
        return changed

    def with_keywords(self, keywords: Mapping[str, Any]) -> Self:
        """The same adapter, with some of the factory's keywords fixed."""
        try:
            self.signature.bind_partial(**keywords)
        except TypeError as error:
            taken = ", ".join(self.signature.parameters)
            raise UsageError(f"{self.__name__} {error}. The arguments are {taken}.") from error
        changed = copy(self)
        changed.factory = partial(self.factory, **keywords)
        changed.signature = signature(changed.factory)
        return changed

    def keyword(self, argument: str) -> str | None:
        """The factory's name for an argument. A pair of numbers may have two names, with a space between them."""
        for names in self._aliases(argument):
            if all(name in self.signature.parameters for name in names.split()):
                return names
        return self.usual_keywords.get(argument, argument) if _takes_any_keyword(self.signature) else None

    def _names(self, argument: str) -> list[str]:
        return (self.keyword(argument) or "").split()

    def _aliases(self, argument: str) -> tuple[str, ...]:
        if not (known := self.known_arguments.get(argument)):
            return (argument,)
        return *known.aliases, argument, *(known.ambiguous_aliases if self.__tailproof__.algorithm else ())

    def keywords(self, values: Arguments) -> dict[str, Any]:
        """The values under the factory's names, without those that the factory does not take."""
        translated: dict[str, Any] = {}
        for argument, value in values.items():
            names = self._names(argument)
            translated.update(zip(names, value if len(names) == 2 else [value], strict=False))
        return translated

    def make(self, *positional: Any, **keywords: Any) -> Any:
        """Call the factory. If it requires a keyword that tailproof cannot guess, the check is skipped."""
        try:
            return self.factory(*positional, **keywords)
        except TypeError:
            required = [name for name, value in defaults_of(self.factory).items() if value is REQUIRED]
            if missing := [name for name in required[len(positional) :] if name not in keywords]:
                advice = f"Name it with them, as in 'module:{self.__name__}({missing[0]}=...)'."
                raise CannotRunError(f"needs more constructor arguments: {', '.join(missing)}", [advice]) from None
            raise

    def example(self) -> Any:
        """One of the factory's optimizers. If the factory takes `**kwargs`, this one's class gives the defaults."""
        return self.make(**self.keywords({"step": 0.1}))

    def takes(self, argument: str) -> bool:
        names = self._names(argument)
        return bool(names) and argument != "batch_size" and not self._fixed.keys() & names

    def pinned(self) -> Arguments:
        values = {
            argument: [self._fixed[name] for name in names]
            for argument in self.known_arguments
            if (names := self._names(argument)) and self._fixed.keys() >= {*names}
        }
        return {argument: tuple(each) if len(each) > 1 else each[0] for argument, each in values.items()}

    def defaults(self) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        found = defaults_of(self.factory)
        if not inspect.isclass(self.constructor) and _takes_any_keyword(self.signature):
            with suppress(Exception):  # ignore constructor errors here; the check reports them
                found = defaults_of(type(self.example())) | found
        return self._split(found)

    def overridden_defaults(self) -> Mapping[str, Any]:
        return {name: value for name, value in defaults_of(self.constructor).items() if name in self._fixed}

    def _without_defaults(self) -> list[str]:
        """The known arguments that the factory requires."""
        return [name for name, default in self._split(defaults_of(self.factory))[0].items() if default is REQUIRED]

    def _require_takes(self, arguments: Iterable[str]) -> None:
        """Raise UsageError unless the factory can be called with just these arguments."""
        arguments = list(arguments)
        for name in sorted(name for name in arguments if not self.keyword(name)):
            raise UsageError(f"it takes no {name}: it has no parameter {' or '.join(self._aliases(name))}")
        try:
            self.signature.bind(*self.positional, **self.keywords(dict.fromkeys(arguments, (0, 0))))
        except TypeError as error:
            raise UsageError(f"it cannot be made from {', '.join(arguments)} alone: {error}") from error

    def _split(self, defaults: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The defaults of the known arguments, and those of the other options.

        A keyword is a known argument only if its default has that argument's form: Adan has three betas, and RAdam's
        `threshold`, which has a default, does not clip.
        """
        arguments: dict[str, Any] = {}
        options = {name: value for name, value in defaults.items() if name not in (*self.positional, *self._fixed)}
        for argument, known in self.known_arguments.items():
            names = self._names(argument)
            if len(known.values) > 1 and names and all(name in options for name in names):
                value = options[names[0]] if len(names) == 1 else tuple(options[name] for name in names)
                value = REQUIRED if any(options[name] is REQUIRED for name in names) else value
                fits = _form(value) == _form(known.values[0]) and names != ["threshold"]
                if value is None or value is REQUIRED or fits:
                    arguments[argument] = value
                    options = {name: each for name, each in options.items() if name not in names}
        return arguments, options


def _takes_any_keyword(taken: inspect.Signature) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in taken.parameters.values())


def defaults_of(factory: Any) -> dict[str, Any]:
    """The default of each keyword. A class that takes `**kwargs` has the keywords of its base class too."""
    found: dict[str, Any] = {}
    bases = [base for base in getattr(getattr(factory, "func", factory), "__mro__", ())[1:] if "__init__" in vars(base)]
    for each in factory, *bases[:-1]:  # the last is object
        own = signature(each)
        for name, parameter in own.parameters.items():
            inherited = each is not factory and parameter.default is parameter.empty
            if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL) and not inherited:
                found.setdefault(name, REQUIRED if parameter.default is parameter.empty else parameter.default)
        if not _takes_any_keyword(own):
            break
    return found


def _form(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_form(item) for item in value]
    return float if type(value) in (int, float) else type(value)

"""What the harness knows of an algorithm: its reference, its arguments, and the ways in which code departs from it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from math import inf
from typing import Any, TypeAlias

from hypothesis.strategies import SearchStrategy

from tailproof.cases.arguments import Argument, drawn
from tailproof.cases.case import Instance
from tailproof.core.scheduled import holds_schedule, with_scheduled_numbers
from tailproof.numerics.rounding import PRECISIONS
from tailproof_reference.interfaces import Arguments, Implementation, Oracle, Points, Schedule
from tailproof_reference.oracle import Patched
from tailproof_reference.validation import require

Derivation: TypeAlias = Callable[[Any], Arguments]
"""From a problem's constants to an algorithm's arguments."""


@dataclass(frozen=True)
class Theorem:
    name: str
    schedule: Derivation
    instances: SearchStrategy[Instance]
    """Problems that meet its assumptions, with their constants."""
    example: Any
    """The constants for the edge cases."""
    steps: Callable[[int], int] = lambda horizon: horizon
    """How many steps a horizon stands for."""


def defined_at_zero(arguments: Arguments) -> Arguments:
    """The arguments with schedules that answer for t = 0 too, so that code which counts from 0 can be diagnosed."""

    def lenient(schedule: Schedule) -> Schedule:
        return lambda t: schedule(t or 1)

    return {name: lenient(value) if callable(value) else value for name, value in arguments.items()}


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Deviation:
    """One change to an algorithm. It serves as a seeded fault, as the diagnosis of that fault, or as a convention."""

    explanation: str
    """Completes the sentence "It ...", as in "clips each coordinate"."""
    update: Callable[[Implementation], Implementation] = _unchanged
    """Makes the changed generator from the reference."""
    schedule: Callable[[Derivation], Derivation] | None = None
    """A change to how a theorem's schedule is derived."""
    dtype: str = "float64"
    """The precision to which the changed code follows the algorithm."""
    reschedules: bool = False
    """Whether it changes only schedules. Other deviations then get the changed ones, in whatever order they come."""

    @classmethod
    def setting(cls, explanation: str, /, **keywords: Any) -> "Deviation":
        """Set some keywords of the reference: its arguments, or the parts that have defaults."""
        return cls.rewired(explanation, arguments=lambda given: keywords)

    @classmethod
    def rewired(
        cls,
        explanation: str,
        *,
        methods: Callable[[Oracle, Arguments], Mapping[str, Any]] = lambda oracle, given: {},
        arguments: Callable[[Arguments], Arguments] = lambda given: {},
    ) -> "Deviation":
        """Replace methods of the oracle, and keywords. Both are computed from the given keywords as a run starts."""

        def update(reference: Implementation) -> Implementation:
            def changed(oracle: Oracle, x: Points, **given: Any) -> Iterator[Points]:
                return reference(Patched(oracle, **methods(oracle, given)), x, **{**given, **arguments(given)})

            return changed

        return cls(explanation, update)

    @classmethod
    def filtered(
        cls, explanation: str, channel: str, change: Callable[[Points, int, Arguments], Points]
    ) -> "Deviation":
        """Replace each answer of the oracle's `channel` by `change(answer, call, given)`, from call 1 on."""

        def methods(oracle: Oracle, given: Arguments) -> Mapping[str, Any]:
            evaluate, calls = getattr(oracle, channel), count(1)
            return {channel: lambda *question: change(evaluate(*question), next(calls), given)}

        return cls.rewired(explanation, methods=methods)

    @classmethod
    def rescheduled(cls, explanation: str, change: Callable[[Schedule, int], Any], *names: str) -> "Deviation":
        """Replace each of the named schedules that the algorithm takes by `change(schedule, t)`."""

        def schedules(given: Arguments) -> Arguments:
            return {name: partial(change, given[name]) for name in names if name in given}

        return replace(cls.rewired(explanation, arguments=schedules), reschedules=True)

    def also(self, other: "Deviation") -> "Deviation":
        """This deviation with the other's update too. The other's change is computed first."""
        return replace(self, update=lambda reference: other.update(self.update(reference)))


@dataclass(frozen=True)
class Convention:
    """A deviation that code may have on purpose. Code that declares it is held to the reference with that deviation."""

    keyword: str
    """The name under which code declares it."""
    deviation: Callable[[Any], Deviation]
    """The deviation for a declared value. It raises ValueError for a value that makes no sense."""
    customary: tuple[Any, ...] = ()
    """Values that libraries use, the commonest first. Undeclared, they are a warning."""
    faulty: tuple[Any, ...] = ()
    """Values that are mostly mistakes, and so fail unless they are declared."""
    shows: Callable[[Any], bool] = lambda candidate: True
    """For a convention that widens the tolerance, and so would excuse any small gap: whether a candidate has it."""

    @classmethod
    def choice(
        cls,
        keyword: str,
        own: Any,
        *,
        customary: Mapping[Any, Deviation] | None = None,
        faulty: Mapping[Any, Deviation] | None = None,
    ) -> "Convention":
        """A convention with a few values, of which `own` is the reference's."""
        customary, faulty = customary or {}, faulty or {}
        every = {own: Deviation("follows the paper"), **customary, **faulty}
        by_word = {str(value).lower(): deviation for value, deviation in every.items()}

        def deviation(value: Any) -> Deviation:
            require(str(value).lower() in by_word, keyword, value, " or ".join(map(repr, every)))
            return by_word[str(value).lower()]

        return cls(keyword, deviation, tuple(customary), tuple(faulty))

    @classmethod
    def number(
        cls, keyword: str, deviation: Callable[[Any], Deviation], *customary: float, least: float = 0
    ) -> "Convention":
        """A convention whose value is a number."""

        def checked(value: Any) -> Deviation:
            legal = isinstance(value, float | int) and least <= value < inf
            require(legal, keyword, value, f"a number, at least {least:g}")
            return deviation(value)

        return cls(keyword, checked, customary)


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    """What `declare` returns. Its docstring explains the fields that it passes on."""

    name: str
    reference: Implementation
    source: str
    arguments: Mapping[str, Argument]
    """The reference's keywords that have no default, in its order."""
    channels: tuple[str, ...]
    """The oracle's methods that it calls for an estimate, such as `gradient` or `jacobian`."""
    example: Arguments
    usual: Arguments
    legal: Callable[[Arguments], Arguments]
    conventions: Mapping[str, Convention]
    faults: tuple[Deviation, ...]
    scaling_faults: tuple[Callable[[float], Deviation], ...]
    """Faults that make the first step too long or too short by a factor. The diagnosis measures that factor."""
    problems: Callable[[bool], SearchStrategy[Instance]]
    """Instances with explicit arguments. Given True, only those that stay demanding over thousands of steps."""
    claims: Callable[[float | None], Iterable[Any]]
    """Its claims at a moment order p or, given None, those that do not depend on p."""
    reads_losses: bool
    matrices_only: bool
    queries_iterate: bool
    slack: float
    gradient_power: int

    def drawn_arguments(self, long: bool) -> SearchStrategy[Arguments]:
        """Values of its arguments from their whole ranges, for a short run or a long one."""
        return self._drawn_arguments[long]

    @cached_property
    def _drawn_arguments(self) -> list[SearchStrategy[Arguments]]:
        """Hypothesis validates each new strategy, which takes longer than a draw."""
        return [drawn(self.arguments, long).map(self.legal) for long in (False, True)]


@dataclass(frozen=True)
class Variant:
    """The reference with some deviations. Under a theorem, it takes constants in place of arguments."""

    algorithm: Algorithm
    implementation: Implementation
    derivation: Derivation | None
    dtype: str = "float64"

    def deviating(self, deviations: Iterable[Deviation]) -> "Variant":
        implementation, derivation, dtype = self.implementation, self.derivation, self.dtype
        for deviation in sorted(deviations, key=lambda each: each.reschedules):
            implementation = deviation.update(implementation)
            derivation = deviation.schedule(derivation) if deviation.schedule and derivation else derivation
            dtype = max(dtype, deviation.dtype, key=lambda name: PRECISIONS[name].eps)
        return Variant(self.algorithm, implementation, derivation, dtype)

    def __call__(self, oracle: Oracle, x: Points, **keywords: Any) -> Iterator[Points]:
        arguments = defined_at_zero(self.derivation(keywords["constants"])) if self.derivation else keywords
        numbers = (name for name, each in self.algorithm.arguments.items() if not callable(each.usual))
        if scheduled := [name for name in numbers if holds_schedule(arguments.get(name))]:
            return with_scheduled_numbers(self.implementation, oracle, x, arguments, scheduled)
        return self.implementation(oracle, x, **arguments)

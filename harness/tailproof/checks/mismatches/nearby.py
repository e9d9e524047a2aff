"""Find more cases with a known mismatch: among the generated cases, and among mixtures of those with the known case."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any, NamedTuple

from tailproof.cases.case import Case, Shock
from tailproof.cases.search import tried
from tailproof.checks.generated import unfitted_cases
from tailproof.checks.replay import Gap, MismatchError, replay
from tailproof.checks.sparing import affordable
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Context
from tailproof.errors import CandidateError
from tailproof_reference.domains import Space

_MOST_CASES = 120  # generated cases, whatever the profile
_MOST_STEPS = 4000  # summed over the cases of one experiment, which takes about two seconds
_LEEWAY = 12  # a changed case runs this many steps, and a tenth more, past the step of the known mismatch
_MANY_STEPS, _LIGHT = 100, 64  # a case of this many steps is moved only to problems with at most this many entries
_SEVERAL = 3  # cases that a convention must fix, since a wider error bound alone can fix one or two


class Mismatch(NamedTuple):
    case: Case
    t: int
    gap: Gap | None
    """None if the candidate skipped an oracle call, or produced a point that is not finite."""


def is_constrained(case: Case) -> bool:
    return not isinstance(getattr(case.problem, "domain", Space()), Space)


def parameters_of(case: Case) -> Mapping[str, Any]:
    """The case's arguments or, under a theorem, its constants."""
    return case.parameters if isinstance(case.parameters, Mapping) else vars(case.parameters)


def with_parameters(case: Case, changes: Mapping[str, Any]) -> Case:
    given = case.parameters
    return replace(case, parameters={**given, **changes} if isinstance(given, Mapping) else replace(given, **changes))


class NearbyCases:
    """The cases near `case`, on which the candidate differs from the reference even with these `deviations`."""

    def __init__(
        self,
        candidate: Candidate,
        deviations: Sequence[Deviation],
        case: Case,
        context: Context,
        scripted: tuple[Shock, ...],
    ) -> None:
        self.candidate, self._model = candidate, candidate.expected(deviations)
        self._context, self._scripted = context, scripted
        found = self.outcome(case)
        self.known = found if isinstance(found, Mismatch) else None
        t = self.known.t if self.known else 0
        self._steps = t + t // 10 + _LEEWAY
        self._case = replace(case, steps=self._steps)
        self.affordable = max(_MOST_STEPS // self._steps, 1)
        """How many cases like the known one an experiment may run."""

    def outcome(self, case: Case, change: Callable[[Case], Case] = lambda case: case) -> Mismatch | int:
        """Return the first mismatch, or else the number of matching steps, which is 0 if the case cannot be run."""
        try:
            case = change(case)
            if theorem := self.candidate.theorem:
                case = replace(case, steps=min(case.steps, theorem.steps(case.parameters.horizon)))
            return replay(self.candidate.record(case), self._model, case, audit=False)
        except MismatchError as error:
            return Mismatch(case, error.t, error.gap)
        except (CandidateError, ValueError, ArithmeticError):  # a change can make a set of arguments illegal
            return 0

    @cached_property
    def generated(self) -> list[Mismatch]:
        """The known mismatch, and those in the generated cases."""
        return _mismatches([self.known, *self._outcomes])

    def is_improved_by(self, deviations: Sequence[Deviation]) -> bool:
        """Whether these deviations, in place of the present ones, fix several generated cases and break none."""
        other = copy(self)
        other._model = self.candidate.expected(deviations)
        pairs = list(zip(self._others, self._outcomes, strict=True))
        fixed = (not isinstance(other.outcome(case), Mismatch) for case, old in pairs if isinstance(old, Mismatch))
        broken = (isinstance(other.outcome(case), Mismatch) for case, old in pairs if not isinstance(old, Mismatch))
        return len([*islice(filter(None, fixed), _SEVERAL)]) == _SEVERAL and not any(broken)

    @cached_property
    def elsewhere(self) -> list[tuple[Case, Mismatch | int]]:
        """Other problems, of other shapes, each with the outcome of the known case when it is moved there."""
        hosts = [other for other in self._others if self._steps < _MANY_STEPS or other.start.size <= _LIGHT]
        return [(host, self.outcome(host, self._moved_to)) for host in hosts[: self.affordable]]

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        """Every mismatch that was found, the known one first."""
        moved = (outcome for _, outcome in self.elsewhere)
        return [*self.generated, *_mismatches([*moved, *map(self.outcome, self._with_one_other_parameter())])]

    @cached_property
    def _outcomes(self) -> list[Mismatch | int]:
        return [self.outcome(case) for case in self._others]

    @cached_property
    def _others(self) -> list[Case]:
        strategy, fit = unfitted_cases(self.candidate, self._scripted)
        drawn = tried(strategy, count=_MOST_CASES, seed=self._context.key)
        drawn = affordable(drawn, self.candidate, self._context.profile)
        return [*map(fit, drawn[::-1])]  # the later ones are more varied

    def _moved_to(self, host: Case) -> Case:
        case = self._case
        shocks = tuple(replace(shock, run=shock.run % len(host.start)) for shock in case.shocks)
        moved = replace(case, problem=host.problem, start=host.start, key=host.key, shocks=shocks)
        # A string argument names a model of the loss, which the new problem must support.
        return with_parameters(
            moved, {name: value for name, value in parameters_of(host).items() if isinstance(value, str)}
        )

    def _with_one_other_parameter(self) -> Iterator[Case]:
        names = [name for name, value in parameters_of(self._case).items() if not isinstance(value, str | None)]
        for other, name in zip(self._others[: self.affordable // 2], cycle(names)):
            with suppress(ValueError):
                yield with_parameters(self._case, {name: parameters_of(other)[name]})


def _mismatches(outcomes: Sequence[Mismatch | int | None]) -> list[Mismatch]:
    return [outcome for outcome in outcomes if isinstance(outcome, Mismatch)]

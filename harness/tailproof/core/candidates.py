"""An implementation under test, and the one way in which it is run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tailproof.cases.arguments import STANDARD_ARGUMENTS, Argument, Trait, having, usual_values
from tailproof.cases.case import Case
from tailproof.core.algorithms import Algorithm, Deviation, Theorem, Variant, defined_at_zero
from tailproof.core.capabilities import Capability
from tailproof.core.features import Feature
from tailproof.core.oracles import Call, OneRun, RecordingOracle, Script, ScriptedOracle, StepOracle, mean_answer
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import CandidateError, UsageError, users_frames
from tailproof_reference.interfaces import Arguments, Implementation, Points

_LONG = 200  # steps, from which compiling pays
_ONE_STEP = "After each step, yield the new iterate in the shape of x, and go on for as long as you are asked."


class Step(NamedTuple):
    """One step of a candidate, with its calls of the oracle."""

    t: int
    before: Points
    calls: list[Call]
    after: Points
    samples: int
    """How many samples had been drawn by the end of this step."""

    def mean_answer(self, channel: str, at: Points | None = None) -> Points:
        """The mean of the oracle's answers on a channel, over all points or only `at` one."""
        calls = (call for call in self.calls if call.channel == channel)
        return mean_answer(call for call in calls if at is None or np.array_equal(call.point, at, equal_nan=True))


@dataclass(frozen=True)
class Specification:
    """What a candidate says that it implements."""

    algorithm: Algorithm
    theorem: Theorem | None = None
    """The theorem whose schedule the candidate derives, given the theorem's constants in place of arguments."""
    conventions: Mapping[str, Deviation] = field(default_factory=dict)
    theorems: tuple[Theorem, ...] = ()
    """All the theorems about the algorithm. A diagnosis tries whether the code derives another one's schedule."""


class Elsewhere(NamedTuple):
    """A candidate that must not be loaded in this process."""

    load: Callable[[], "Candidate"]
    scope: tuple[str, ...]
    """The scope of the worker that may load the candidate."""


class Ranks(NamedTuple):
    """The processes in which a candidate also runs."""

    size: int
    load: Callable[[], "Candidate"]


@dataclass(frozen=True)
class Candidate:
    """An implementation under test, with what it declares of itself."""

    function: Implementation
    argument_names: tuple[str, ...]
    specification: Specification | None = None
    """None for a method that names no algorithm."""
    batched: bool = True
    stackable: bool = False
    """The candidate is not batched, but a probe showed that stacking runs in one tensor changes no result."""
    slowness: int = 1
    """One step of one run takes about this many times as long as in plain NumPy."""
    breaks: tuple[str, ...] = ()
    """The laws that the candidate declares that it breaks on purpose."""
    counterpart: "Candidate | Elsewhere | None" = None
    """In a `diff`, the implementation that the candidate should equal."""
    required_precision: str | None = None
    """A dtype that the user has asked for. Input beyond its range is then a failure, and not a warning."""
    rounding: str | None = None
    """How the candidate declares that small updates add up: "stochastic" or "compensated"."""
    ranks: Ranks | None = None
    lowered_from: "Candidate | None" = None
    """The candidate in its original precision, if a check or the user has lowered the precision."""
    readings: Callable[[], Iterable["Candidate"]] = field(default=tuple, compare=False)
    """For code that names no algorithm: a candidate for each algorithm whose arguments the code takes."""
    known_arguments: Mapping[str, Argument] = field(default_factory=lambda: STANDARD_ARGUMENTS, compare=False)
    """The arguments that the code may take: those of its algorithm, and then those of the other known ones."""

    @classmethod
    def reference(cls, algorithm: Algorithm) -> "Candidate":
        return cls(
            algorithm.reference,
            tuple(algorithm.arguments),
            Specification(algorithm),
            known_arguments=algorithm.arguments,
        )

    @property
    def capabilities(self) -> Capability:
        found = Capability.STATEFUL if isinstance(self.function, TrainingLoop) else Capability.NONE
        for capability, has_it in {
            Capability.ALGORITHM: self.specification,
            Capability.NO_ALGORITHM: not self.specification,
            Capability.OWN_CODE: not self.specification or self.function is not self.algorithm.reference,
            Capability.GIVEN_ARGUMENTS: not self.theorem,
            Capability.BATCHED: self.batched,
            Capability.COUNTERPART: self.counterpart,
            Capability.RANKS: self.ranks,
            Capability.SCHEDULER: isinstance(self.function, TrainingLoop) and self.function.factory.may_schedule,
        }.items():
            found |= capability if has_it else Capability.NONE
        return found

    @property
    def features(self) -> Feature:
        return self.function.factory.features if isinstance(self.function, TrainingLoop) else Feature.NONE

    @property
    def dtype(self) -> str:
        """The dtype of the parameters and the gradients."""
        return self.function.setup.dtype if isinstance(self.function, TrainingLoop) else "float64"

    @property
    def algorithm(self) -> Algorithm:
        assert self.specification, "only a check that needs Capability.ALGORITHM may ask for it"
        return self.specification.algorithm

    @property
    def theorem(self) -> Theorem | None:
        return self.specification.theorem if self.specification else None

    @property
    def conventions(self) -> Mapping[str, Deviation]:
        return self.specification.conventions if self.specification else {}

    @property
    def is_compositional(self) -> bool:
        if self.specification:
            return len(self.algorithm.channels) > 1
        return any(name in self.argument_names for name in having(Trait.COMPOSITIONAL, self.known_arguments))

    @property
    def usual_arguments(self) -> Arguments:
        """The arguments that a comparison does not tune."""
        if self.specification:
            return self.algorithm.usual
        return usual_values({name: self.known_arguments[name] for name in self.argument_names})

    def with_specification(self, **changes: Any) -> "Candidate":
        """The same code, with some fields of its specification changed."""
        return replace(self, specification=self.specification and replace(self.specification, **changes))

    def expected(self, deviations: Iterable[Deviation] = ()) -> Variant:
        """The expected behaviour: the reference with the declared conventions, and then with `deviations`."""
        reference = Variant(self.algorithm, self.algorithm.reference, self.theorem.schedule if self.theorem else None)
        return reference.deviating([*self.conventions.values(), *deviations])

    def reference_with(self, *deviations: Deviation) -> "Candidate":
        """`expected(deviations)` as a candidate, so that a check can be run on it."""
        variant = self.expected(deviations)
        return replace(self, function=variant if self.theorem else variant.implementation, batched=True)

    def in_precision(self, dtype: str | None) -> "Candidate":
        """The same candidate on tensors of a lower precision."""
        if dtype is None or (self.lowered_from and dtype == self.dtype):
            return self
        function, computes = self.function, Deviation(f"computes in {dtype}", dtype=dtype)
        if isinstance(function, TrainingLoop):
            function = replace(function, setup=replace(function.setup, dtype=dtype))
        lowered = replace(self, function=function, lowered_from=self)
        return lowered.with_specification(conventions={**self.conventions, "dtype": computes})

    def for_ensembles(self) -> "Candidate":
        """The same candidate, doing many runs at once if it can."""
        return replace(self, batched=True) if self.stackable else self

    def for_scoring(self) -> "Candidate":
        """The same candidate, yielding its averaged weights if it keeps some."""
        function = self.function
        return (
            replace(self, function=replace(function, yields_average=True))
            if isinstance(function, TrainingLoop)
            else self
        )

    def following(self, theorem: Theorem | None) -> "Candidate":
        """The same candidate, with the harness deriving the theorem's schedule unless the candidate does."""
        if self.theorem or not theorem:
            return self
        return replace(self, function=Variant(self.algorithm, self.function, theorem.schedule)).with_specification(
            theorem=theorem
        )

    def arguments(self, parameters: Any) -> Arguments:
        """The algorithm's arguments, from a case's parameters."""
        return self.theorem.schedule(parameters) if self.theorem else parameters

    def iterates(self, oracle: StepOracle, start: Points, parameters: Any) -> Iterator[Points]:
        """x[2], x[3], ... as `(runs, d)` arrays. The candidate may overwrite each one in its next step."""
        x = np.array(start, dtype=np.float64, order="F")
        view, x = (oracle, x) if self.batched else (OneRun(oracle), x[0])
        shape, keywords = x.shape, {"constants": parameters} if self.theorem else defined_at_zero(parameters)
        oracle.loss_matters = not self.theorem and parameters.get("model", "subgradient") != "subgradient"
        try:
            steps = self.function(view, x, **keywords)
            if not isinstance(steps, Iterable) or isinstance(steps, np.ndarray):
                raise CandidateError(f"returned {type(steps).__name__}, and so is no generator", [_ONE_STEP])
            for value in steps:
                iterate = np.asarray(value, dtype=np.float64)
                if iterate.shape != shape:
                    raise CandidateError(
                        f"yielded shape {iterate.shape} in step {oracle.step}, not {shape}", [_ONE_STEP]
                    )
                oracle.end_step()
                yield iterate if self.batched else iterate[None]
        except (CandidateError, UsageError):
            raise
        except (Exception, SystemExit) as error:
            details = [*users_frames(error), "Mend the code that raised it."]
            raise CandidateError(f"raised {type(error).__name__} in step {oracle.step}: {error}", details) from error
        raise CandidateError(f"stopped after {oracle.step - 1} steps", [_ONE_STEP])

    def record(self, case: Case, script: Script | None = None) -> Iterator[Step]:
        """Run a case, one logged step at a time. A script takes the place of the case's own changes to answers."""
        oracle = RecordingOracle(case.problem, case.key, range(len(case.start)), script or case.altered)
        before, iterates = case.start, self._for_steps(case.steps).iterates(oracle, case.start, case.parameters)
        for t, iterate in zip(range(1, case.steps + 1), iterates, strict=False):
            step = Step(t, before, oracle.calls, iterate.copy(), oracle.samples)
            before, oracle.calls = step.after, []
            yield step

    def _for_steps(self, steps: int) -> "Candidate":
        """Stacked runs are compiled, so their probe has shown whether a long run in float64 may be compiled too."""
        loop = self.function
        if not (steps >= _LONG and self.stackable and isinstance(loop, TrainingLoop) and self.dtype == "float64"):
            return self
        return replace(self, function=replace(loop, setup=replace(loop.setup, long=True)))

    def path(self, case: Case, script: Script | None = None) -> Points:
        """The iterates x[2], x[3], ... of a case, as one array `(steps, runs, d)`."""
        oracle = ScriptedOracle(case.problem, case.key, range(len(case.start)), script or case.altered)
        return np.array([x.copy() for x in islice(self.iterates(oracle, case.start, case.parameters), case.steps)])

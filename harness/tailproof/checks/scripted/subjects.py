"""What an optimizer needs in order to run, and which scripts it can run. Both are found by trying."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from tailproof.cases.arguments import Trait, having
from tailproof.cases.scripts import PLAIN_SHAPES, Script, ScriptSpace, Shape, other_values
from tailproof.checks.scripted.driving import RaisedError, Way
from tailproof.checks.scripted.generators import GeneratorFactory
from tailproof.core.candidates import Candidate
from tailproof.core.features import Feature
from tailproof.core.optimizers import REQUIRED, OptimizerFactory, Setup
from tailproof.core.refusals import CONSTRUCTOR_ADVICE
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import CandidateError, CannotRunError
from tailproof.numerics.rounding import PRECISIONS, coarsest

_HORIZON = 100_000  # for code that derives a theorem's schedule; it outlasts every script
_TRIAL_STEPS = 3
_COMPILING, _CLOSURE, _STEPS_WITH_CLOSURE = 4, 4, 4  # two factors on the cost of a script, and a limit on its length


@dataclass(frozen=True)
class Subject:
    candidate: Candidate
    plain: Way
    space: ScriptSpace
    defaults: dict[str, Any]
    """The defaults of the constructor's arguments and options."""

    @property
    def features(self) -> Feature:
        return self.plain.factory.features

    @property
    def lower_dtypes(self) -> list[str]:
        """The framework's dtypes below the usual one, with bfloat16 last. None, if the user has chosen one."""
        usual = PRECISIONS[self.plain.setup.dtype].eps
        lower = [name for name in self.plain.factory.dtypes if PRECISIONS[name].eps > usual]
        return [] if self.candidate.lowered_from else sorted(lower, key=lambda name: PRECISIONS[name].eps)

    def algorithm_space(self) -> ScriptSpace:
        """The scripts on which the named algorithm fixes the answer: they set only the algorithm's arguments."""
        optional = {name: each for name, each in self.space.optional.items() if name in self.candidate.argument_names}
        axes = (2,) if self.candidate.algorithm.matrices_only else self.space.axes
        return replace(self.space, optional=optional, options={}, axes=axes)

    @cached_property
    def per_group(self) -> Collection[str]:
        """The known arguments that each parameter group has for itself."""
        kept = self.plain.factory.per_group(self.plain.arguments(self.space.plain()))
        return [name for name in kept if name in self.plain.takes and name != "threshold"]

    @cached_property
    def separable(self) -> bool:
        """Whether the optimizer treats a tensor alike with and without other tensors, apart from clipping.

        Sparse gradients have a drift, without which an estimate that the tensors share may never change.
        """
        script = replace(self.space.plain(), shapes=(self.space.plain_shapes * 3)[:3], steps=40, sparse=True)
        way = self.plain.using(arguments={"threshold": 1e30} if "threshold" in script.arguments else {})
        with suppress(RaisedError):  # a recipe that shares out its tensors by shape refuses a single one
            together, alone = (way.using(tensors=tensors).path(script).positions[1] for tensors in (None, (1,)))
            return bool(np.allclose(together, alone, rtol=1e-9, atol=0))
        return False


def subject_of(candidate: Candidate) -> Subject:
    """Raises CannotRunError if the candidate refuses every setup, and another CandidateError if it breaks down."""
    loop = candidate.function
    factory: OptimizerFactory = loop.factory if isinstance(loop, TrainingLoop) else GeneratorFactory(candidate)
    arguments, options = factory.defaults()
    fixed = {"constants": replace(candidate.theorem.example, horizon=_HORIZON)} if candidate.theorem else {}
    named = candidate.argument_names if candidate.specification else ("step",)
    unset = {*named, *(name for name, default in arguments.items() if default is REQUIRED)}
    known = candidate.known_arguments
    taken = {} if fixed else {name: _values(candidate, name) for name in (*arguments, *named) if factory.takes(name)}
    space = ScriptSpace(
        {name: values for name, values in taken.items() if name in unset},
        {name: values for name, values in taken.items() if name not in unset},
        {name: values for name, default in options.items() if (values := other_values(name, default))},
        axes=range(len(PLAIN_SHAPES)),
        in_gradient_units=having(Trait.GRADIENT_UNITS, known),
        dtype=candidate.dtype,
    )
    way = Way(factory, loop.setup if isinstance(loop, TrainingLoop) else Setup(), tuple(taken), fixed)
    way, axes = _working(way, space.plain(_TRIAL_STEPS))
    cost = (_COMPILING if Feature.COMPILATION in factory.features else 1) * (_CLOSURE if way.setup.closure else 1)
    space = replace(
        space, axes=axes, cost=cost, most_steps=_STEPS_WITH_CLOSURE if way.setup.closure else space.most_steps
    )
    return Subject(candidate, way, space, {**arguments, **options})


def _values(candidate: Candidate, name: str) -> Sequence[Any]:
    """Code that names an algorithm owes no answer outside the algorithm's range."""
    values = candidate.known_arguments[name].values
    if not candidate.specification or name not in candidate.algorithm.arguments:
        return values
    algorithm, argument = candidate.algorithm, candidate.known_arguments[name]
    legal = (algorithm.legal({**algorithm.usual, name: argument.as_given(each)})[name] for each in values)
    return [each if callable(moved) else moved for each, moved in zip(values, legal, strict=True)]


def _working(way: Way, script: Script) -> tuple[Way, tuple[int, ...]]:
    """The first setup in which the optimizer runs, and the numbers of axes that its tensors may then have."""
    errors: list[CandidateError] = []

    def runs(way: Way, *shapes: Shape) -> bool:
        try:
            way.path(replace(script, shapes=shapes))
        except CandidateError as error:
            errors.append(error)
            return False
        return True

    for dtype, closure in product(
        dict.fromkeys([way.setup.dtype, coarsest(way.setup.dtype, "float32")]), (False, True)
    ):
        tried = replace(way, setup=replace(way.setup, dtype=dtype, closure=closure))
        if runs(tried, *PLAIN_SHAPES):
            return tried, tuple(range(len(PLAIN_SHAPES)))
        if runs(tried, PLAIN_SHAPES[2]) or runs(tried, PLAIN_SHAPES[1]):
            return tried, tuple(len(shape) for shape in PLAIN_SHAPES if runs(tried, shape))
    first = errors[1]  # on one matrix, in the usual setup
    if isinstance(first, RaisedError) and first.on_purpose:
        details = [*first.details[-1:], CONSTRUCTOR_ADVICE]
        raise CannotRunError(f"refuses a plain matrix and a plain vector: it {first}", details)
    raise first

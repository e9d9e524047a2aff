"""What a law may ask about the optimizer that it tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tailproof.cases.scripts import Script, ScriptSpace
from tailproof.checks.scripted.agreement import FLOAT32, PathComparison
from tailproof.checks.scripted.driving import Way
from tailproof.checks.scripted.subjects import Subject, subject_of
from tailproof.checks.step import background_diagnosis
from tailproof.core.claims import Context
from tailproof.core.own_code import own_code
from tailproof.core.suggested_sizes import suggested_sizes
from tailproof.errors import CandidateError, CannotRunError


@dataclass(frozen=True)
class LawSubject(Subject):
    """The optimizer under test. Each way in a law's pairs is made from `plain`, with `Way.using`."""

    _context: Context

    @property
    def names_algorithm(self) -> bool:
        return self.candidate.specification is not None

    def space_of_large_tensors(self) -> ScriptSpace:
        """`algorithm_space`, with the sizes that the optimizer's source suggests."""
        return replace(self.algorithm_space(), suggested_sizes=suggested_sizes(own_code(self.candidate).files))

    def other_group_values(self, script: Script) -> dict[str, Any]:
        """For each hyperparameter that a group has for itself, a value other than the one that this script uses."""
        choices, used = {**self.space.required, **self.space.optional}, {**self.defaults, **script.arguments}
        others = {name: [value for value in choices[name] if value != used.get(name)] for name in self.per_group}
        return {name: values[0] for name, values in others.items() if values}

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """`defaults`, with those of the options that the user has fixed. A law may set these too."""
        return {**self.plain.factory.overridden_defaults(), **self.defaults}

    def agree(
        self, script: Script, first: Way, second: Way, *, if_it_raises: bool = False, compared: Sequence[int] = ()
    ) -> bool:
        """Whether two ways take the same steps, up to rounding in float32. By default, all tensors are `compared`."""
        try:
            paths = first.path(script), second.path(script)
        except CandidateError:
            return if_it_raises
        return not PathComparison(script, first, second, paths, compared or range(len(script.shapes))).gap(
            FLOAT32, nudged=False
        )

    def ignores(self, script: Script, without: Way, with_setting: Callable[[Script], Way]) -> bool:
        """Whether a setting has no effect on this script, nor on tensors of any shape once every warm-up is over.

        A design may give its vectors a hyperparameter of their own, or follow its own rate while it warms up.
        """
        space = self.space
        periods = {name: min(values) for name, values in space.options.items() if type(values[0]) is int}
        wide = replace(script, shapes=space.plain_shapes, steps=space.most_steps, options={**script.options, **periods})
        return self.agree(script, without, with_setting(script)) and self.agree(
            wide, without, with_setting(wide), if_it_raises=True
        )

    @cached_property
    def algorithm_is_separable(self) -> bool:
        """Whether the named algorithm treats a tensor alike with and without other tensors."""
        self._require_scripted_reference()
        return subject_of(self.candidate.reference_with()).separable

    @cached_property
    def reference(self) -> Way:
        """The named algorithm's reference, with every convention that the optimizer is found to follow."""
        candidate = self.candidate
        self._require_scripted_reference()
        diagnosis = background_diagnosis(candidate, self._context.profile)
        if diagnosis is None or diagnosis.fault:
            advice = "Mend what step/generated reports."
            raise CannotRunError("differs from the reference already on one group", [advice])
        if "clip_by" in candidate.conventions:
            raise CannotRunError("declares clip_by, which the reference follows only on the tensors of a step check")
        if "iteration" in {*candidate.conventions, *diagnosis.conventions}:
            raise CannotRunError("iterates in bfloat16, and only the step checks can hold that to the reference")
        way = subject_of(candidate.reference_with(*diagnosis.undeclared(candidate))).plain
        return replace(way, fixed={**candidate.usual_arguments, **way.fixed})

    def _require_scripted_reference(self) -> None:
        if not self.candidate.algorithm.queries_iterate:
            raise CannotRunError("implements an algorithm whose reference takes its gradients away from its iterates")

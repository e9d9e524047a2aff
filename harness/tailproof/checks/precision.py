"""Run a library's optimizer in a lower precision beside itself in float64.

A replay's bound on the rounding error is a worst case, which in bfloat16 is half a step. On steady gradients nothing
cancels, so two runs of one optimizer must stay within a tenth of a step, and neither needs a reference.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from tailproof.cases.scripts import KERNELS, Script, ScriptSpace
from tailproof.cases.storage import from_data
from tailproof.checks.law import OptimizerLaw, Pair
from tailproof.checks.notation import show_briefly
from tailproof.checks.scripted.driving import Way
from tailproof.checks.scripted.law_subject import LawSubject
from tailproof.checks.scripted.subjects import subject_of
from tailproof.checks.step import StepCheck
from tailproof.core.algorithms import Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Claim, Context
from tailproof.core.features import Feature
from tailproof.errors import CandidateError, CannotRunError
from tailproof.numerics.rounding import PRECISIONS
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict

_SMALL, _LARGE = 0.003, 1e3  # gradients that training meets, and whose squares float16 cannot hold
_ZERO = (1, 0.0)  # a first gradient of 0, which leaves only eps to divide by
_UNEQUAL = 1e-5  # as a share of a step: more than rounding in float32 explains
_DRIFT_STEPS, _USUAL_RATE = 1000, 1e-3
_WORST_FIRST = (Verdict.FAIL, Verdict.ERROR, Verdict.WARN, Verdict.INCONCLUSIVE, Verdict.PASS)


@dataclass(frozen=True)
class Twins:
    """An optimizer in a lower precision, and the way that it should follow."""

    subject: LawSubject
    wide: Way
    narrow: Way
    space: ScriptSpace
    whose: str
    """Completes "It takes the steps ..."."""

    @classmethod
    def of(cls, lowered: Candidate, context: Context) -> "Twins":
        """An optimizer that takes only this one dtype follows its algorithm's reference."""
        assert lowered.lowered_from
        try:
            subject = LawSubject(**vars(subject_of(lowered.lowered_from)), _context=context)
            wide, space, whose = subject.plain, subject.space, f"that it takes in {subject.plain.setup.dtype}"
        except CandidateError:
            subject = LawSubject(**vars(subject_of(lowered)), _context=context)
            if not subject.names_algorithm:
                raise CannotRunError(
                    "takes no wider dtype to compare with", ["Name its algorithm with --as."]
                ) from None
            wide, space, whose = subject.reference, subject.algorithm_space(), "of the reference"
        if wide.setup.closure:
            raise CannotRunError("evaluates the loss itself, so its rounding errors feed back into its gradients")
        if wide.setup.dtype == lowered.dtype:
            raise CannotRunError(f"runs in no dtype that is wider than {lowered.dtype}")
        options = {name: values for name, values in space.options.items() if name not in KERNELS}  # see law/fast-paths
        narrow = subject.plain.using(setup={"dtype": lowered.dtype})
        return cls(subject, wide, narrow, replace(space, options=options, dtype=lowered.dtype), whose)

    @property
    def in_float32(self) -> Way:
        return self.narrow.using(setup={"dtype": "float32"})

    def at_defaults(self, script: Script) -> Script:
        """The script with the constructor's own value for each argument that has one."""
        defaults = self.narrow.factory.default_values()
        kept = {name: value for name, value in script.arguments.items() if name in self.space.required}
        return replace(script, arguments=kept | {name: defaults[name] for name in script.arguments if name in defaults})


@dataclass(frozen=True)
class BesideFloat64(Check):
    """For an optimizer that names no algorithm, this is the whole of `step/bfloat16` and its two neighbours."""

    kind: ClassVar[str] = "step"
    needs = Capability.NO_ALGORITHM | Capability.STATEFUL
    in_half_precision = True

    @classmethod
    def catching(cls, dtype: str, explanation: str, faulty: Callable[[], Any]) -> Claim:
        """The check as a part of a suite. `faulty()` returns an adapted optimizer that is wrong in that dtype."""
        return Claim(dtype, "any optimizer", None, cls(), Deviation(explanation, lambda _: faulty()), dtype=dtype)

    def run(self, candidate: Candidate, context: Context) -> Finding:
        twins = Twins.of(candidate, context)
        space, statement = twins.space, f"in {candidate.dtype} it takes the steps {twins.whose}"
        pair = Pair(f"its tensors are {candidate.dtype}", twins.wide, twins.narrow, promised=True, if_it_raises=None)

        def on(*scripts: Script) -> Finding:
            law = OptimizerLaw(
                candidate.dtype,
                statement,
                lambda *_: [pair],
                space=lambda _: space,
                planned=lambda _: scripts,
                draws=False,
            )
            found = law.run(twins.subject.candidate, context)
            return _unless_random(found, twins) if found.verdict is Verdict.FAIL else found

        usual = twins.at_defaults(space.steady())
        if isinstance(stored := context.stored, Script):
            milder = space.within_range(replace(stored, arguments={**usual.arguments, **stored.arguments}))
            spikes = tuple(spike for spike in stored.spikes if spike != _ZERO)
            found, context = on(), replace(context, stored=replace(milder, scale=1.0, spikes=spikes))
            is_extreme = found.verdict is Verdict.FAIL and on().verdict is not Verdict.FAIL
            return _at_the_limits(found, candidate, twins, usual) if is_extreme else found
        ordinary = [*space.steady_variants()]
        extreme = [replace(usual, scale=_SMALL), usual, replace(usual, spikes=(_ZERO,)), replace(usual, scale=_LARGE)]
        if candidate.dtype == "float16":  # once normalized, the entries of a large tensor are too small to square
            extreme += space.steady_and_large()
        else:
            ordinary = [usual, *ordinary, *space.steady_and_large()]
        if (found := on(*ordinary)).verdict is not Verdict.PASS:
            return found
        if Feature.COMPILATION in twins.subject.features:  # a traced eps would slip past a guard that refuses it
            pair = replace(pair, second=twins.narrow.using(setup={**twins.narrow.usage.setup, "compiled": True}))
        beyond = on(*extreme)
        if beyond.verdict is Verdict.SKIP:
            found = replace(found, details=(*found.details, f"At its default arguments: {beyond.summary}"))
        if beyond.counterexample:
            found = _at_the_limits(beyond, candidate, twins, usual) if beyond.verdict is Verdict.FAIL else beyond
        return _with_drift(found, twins, usual)


@dataclass(frozen=True)
class StepsInAnyPrecision(StepCheck):
    """The replay and, for a library's optimizer whose precision was lowered, the run beside float64."""

    def run(self, candidate: Candidate, context: Context) -> Finding:
        if isinstance(context.stored, Script):
            return BesideFloat64().run(candidate, context)
        wide = candidate.lowered_from
        if context.stored or not wide or candidate.dtype in ("float64", wide.dtype) or candidate.theorem:
            return super().run(candidate, context)
        try:
            beside = BesideFloat64().run(candidate, context)
        except CandidateError:  # the replay reports an optimizer that does not run at all
            return super().run(candidate, context)
        if beside.verdict in (Verdict.FAIL, Verdict.SKIP):
            return beside
        replayed = super().run(candidate, context)
        first, second = sorted((replayed, beside), key=lambda each: _WORST_FIRST.index(each.verdict))
        if beside.verdict is replayed.verdict is Verdict.WARN or replayed.verdict is Verdict.INCONCLUSIVE:
            first, second = beside, replayed  # a convention is reported by step/generated too
        data = {**first.data, **{key: beside.data[key] for key in beside.data.keys() & {"drift"}}}
        if beside.verdict is replayed.verdict is Verdict.PASS:
            data["reached"] = _joined(replayed.data["reached"], beside.data["reached"])
        drift = beside.details[-1:] if "drift" in beside.data and first is replayed else ()
        return replace(first, details=(*first.details, f"Also: {second.summary}", *drift), data=data)


def _joined(replayed: dict[str, Any], beside: dict[str, Any]) -> dict[str, Any]:
    both = [each for each in (replayed, beside) if "resolution" in each]
    joined = {**beside, "largest_tensor": max(replayed["largest_tensor"], beside["largest_tensor"])}
    return joined | ({"resolution": min(each["resolution"] for each in both)} if both else {})


def only_a_warning(failure: Finding, reason: str, dtype: str | None) -> Finding:
    """With a `dtype`, asking for that dtype makes it a failure again."""
    why = f"Only a warning, since {reason}." + f" --dtype {dtype} makes it a failure." * bool(dtype)
    harm = failure.harm or (Harm.EXCEPTION if failure.verdict is Verdict.ERROR else Harm.OTHER_STEP)
    return replace(failure, verdict=Verdict.WARN, details=(*failure.details, why), data={**failure.data, "harm": harm})


def _unless_random(failure: Finding, twins: Twins) -> Finding:
    """One seed gives other random numbers in another dtype, and a nudge cannot change a seed that the code has fixed.

    Such code gives itself away in the wider dtype, by moving equal entries with equal gradients differently. But if
    its float32 follows its float64, then its numbers do not depend on the dtype, and explain no gap.
    """
    script, shape = from_data(failure.counterexample), (16,) if 1 in twins.space.axes else (1, 16)
    if twins.wide.setup.dtype == "float64" and twins.subject.agree(script, twins.wide, twins.in_float32):
        return failure
    with suppress(CandidateError):
        [moves] = twins.wide.path(replace(script, shapes=(shape,), key=0, steady=False)).moves
        if np.ptp(moves, axis=1).max() > _UNEQUAL * np.abs(moves).max():
            summary = "The optimizer draws random numbers from a seed of its own, and they differ between dtypes."
            details = (failure.summary, *failure.details[:1], "To compare the dtypes, turn its randomness off.")
            return Finding(Verdict.INCONCLUSIVE, summary, details)
    return failure


def _at_the_limits(failure: Finding, candidate: Candidate, twins: Twins, usual: Script) -> Finding:
    """A gap on small or large gradients is a warning if the dtype's range or a floor at the dtype's eps explains it."""
    dtype = candidate.dtype
    if dtype == "float16" and candidate.required_precision != dtype:
        return only_a_warning(
            failure, "float16 is too narrow for a tiny eps, a long memory or the square of every gradient", dtype
        )
    as_small = replace(usual, scale=_SMALL * PRECISIONS["float32"].eps / PRECISIONS[dtype].eps)
    if dtype == "bfloat16" and not twins.subject.agree(as_small, twins.wide, twins.in_float32, if_it_raises=True):
        return only_a_warning(failure, "its eps follows the dtype: float32 does the same on smaller gradients", None)
    return failure


def _with_drift(found: Finding, twins: Twins, usual: Script) -> Finding:
    """Measure how far a long run ends from the wider one. Updates that round away are no fault, but matter."""
    rate = {"step": twins.narrow.factory.default_values().get("step", _USUAL_RATE)} if "step" in usual.arguments else {}
    usual = replace(usual, arguments={**usual.arguments, **rate})
    script = replace(usual, shapes=twins.space.steady([(8, 8)]).shapes, steps=_DRIFT_STEPS, start_scale=1.0, spikes=())
    fast = {"compiled": True} if Feature.COMPILATION in twins.subject.features else {}
    with suppress(CandidateError):
        paths = (way.using(setup={**way.usage.setup, **fast}).path(script) for way in (twins.wide, twins.narrow))
        travelled, other = (path.moves[0].sum(axis=0) for path in paths)
        if np.isfinite(drift := float(np.linalg.norm(other - travelled) / np.linalg.norm(travelled))):
            line = (
                f"drift: after {_DRIFT_STEPS:,} steps at its default arguments, from parameters near 1, it is off by "
            )
            line += f"{show_briefly(100 * drift)}% of the distance travelled"
            return replace(found, details=(*found.details, line), data={**found.data, "drift": drift})
    return found

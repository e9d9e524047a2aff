"""Edge checks that need no reference. They script the gradients, and compare a method with itself on ordinary ones."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar, NamedTuple

import numpy as np

from tailproof.cases.case import Case, Curve
from tailproof.checks import delay
from tailproof.checks.notation import describe_arguments, show, show_briefly
from tailproof.checks.scripted.recreating import with_its_run
from tailproof.checks.scripted.subjects import subject_of
from tailproof.checks.statistical import EarlyVerdictError
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.claims import Check, Context
from tailproof.core.optimizers import REQUIRED
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import CandidateError
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict
from tailproof_reference.interfaces import Arguments, Floats
from tailproof_reference.noise import Gaussian
from tailproof_reference.problems.slope import Slope

# This problem suits single-level and compositional methods. A library gets its 8 coordinates as a matrix and a vector.
_PROBLEM = Slope(np.eye(2, 8), np.full(2, 0.5), Gaussian(scale=0.0))
_START = np.linspace(-1, 1.5, _PROBLEM.dimension)[None]  # with no 0, since some methods scale a step by the iterate
_AT_ZERO = "parameters that start at 0"
_SPIKE = 1e12
_FLOAT32_SIZES = (1e-30, 1e25)  # float32 holds these, but not their squares
_TUNED = {"step": Curve(0.01), "threshold": Curve(10.0)}  # the threshold is above an ordinary gradient's norm
_SHORT_STEP = Curve(1e-3)  # some methods scale a step by the iterate, which must therefore stay near its start
_WARM_UP = 12  # steps; by then RAdam has left its first phase, and Lookahead has averaged twice
_PULL = 40  # steps of one steady gradient, which outlast a momentum of 0.9
_WAITS = (300, 3000)  # steps after a spike; a momentum of 0.9 forgets 1e12 within the first, and 0.99 within the second
_RECOVERED = 0.01  # this share of its ordinary response counts as moving again
_FADED = 1e-3  # a response that had shrunk to this share before it vanished was lost to rounding
_ROUNDINGS = 16  # so was a response of at most this many units in the iterate's last place, per step
_LOSS = "The optimizer needs the loss, so each step got a quadratic of curvature 1 with that step's gradient."
_BISECTIONS = 7  # enough to find the smallest spike that stops a method, to within a factor of 1.25
# The last lines of the standalone programs.
_ENDS_FINITE = "assert all(np.isfinite(x).all() for x in list(run(start, gradients))[-1])"
_FOLLOWS_A_PULL = f"""\
turned = gradients[:-{_PULL}] + [[-g for g in grads] for grads in gradients[-{_PULL}:]]
ends = [list(run(start, each))[-1] for each in (gradients, turned)]
assert not all(map(np.array_equal, *ends)), "the sign of the last {_PULL} gradients makes no difference\""""


@dataclass(frozen=True)
class StaysFinite(Check):
    """The iterates stay finite on gradients of one size, at the start of a run and in its middle, and after them."""

    kind: ClassVar[str] = "edge"
    needs = Capability.NO_ALGORITHM
    situation: str
    size: float
    """The factor on the ordinary gradients, whose entries are about 1."""
    warn_only: bool = False
    """The input is so extreme that breaking on it is only a warning."""

    def run(self, candidate: Candidate, context: Context) -> Finding:
        ordinary = _ordinary_gradients(context.key, 3 * _WARM_UP)
        size = float(np.clip(self.size, *_FLOAT32_SIZES)) if self.size and candidate.dtype == "float32" else self.size
        _finite_path(candidate, context, ordinary, "ordinary gradients")
        runs = []
        for first, last in (1, 1), (_WARM_UP, _WARM_UP), (1, _WARM_UP), (_WARM_UP, 2 * _WARM_UP):
            gradients = ordinary.copy()
            gradients[first - 1 : last] *= size
            when = f"step {first}" if first == last else f"steps {first} to {last}"
            runs.append((f"{self.situation} in {when}", gradients, _START))
        from_zero = not size and Capability.STATEFUL in candidate.capabilities  # as biases and adapter layers start
        runs += [(_AT_ZERO, ordinary[:_WARM_UP], np.zeros_like(_START))] * from_zero
        for situation, gradients, start in runs:
            try:
                _finite_path(candidate, context, gradients, situation, self.warn_only, start)
            except CandidateError as error:
                verdict = Verdict.WARN if self.warn_only else Verdict.ERROR
                return Finding(verdict, f"On {situation}, it {error}", error.details, data={"harm": Harm.EXCEPTION})
        follows = partial(_follows, candidate, context, ordinary)
        if size > _SPIKE and follows(_SPIKE) and not follows(size):
            detail = f"The sign of a gradient of {show_briefly(size, 2)} makes no difference to its step."
            details = (detail, _setting(_arguments(candidate)))
            return Finding(Verdict.WARN, f"Stalls on {self.situation}.", details, data={"harm": Harm.STALL})
        return Finding(Verdict.PASS, f"stays finite on {self.situation}" + f", and on {_AT_ZERO}" * from_zero)


def _follows(candidate: Candidate, context: Context, ordinary: Floats, size: float) -> bool:
    """Whether the sign of one gradient of this size changes where a short run ends."""
    ends = []
    for sign in 1, -1:
        gradients = ordinary[: _WARM_UP + 1].copy()
        gradients[_WARM_UP - 1] *= sign * size
        situation = f"a gradient of {show_briefly(size, 2)}"
        ends.append(_finite_path(candidate, context, gradients, situation, warn_only=True)[-1])
    return not np.array_equal(*ends)


class _SpikeResponse(NamedTuple):
    """A method's response to its last gradients, from two runs that differ only in the sign of those gradients."""

    gap: float
    """How far apart the runs end. Weight decay and old momentum move both alike, so they add nothing."""
    travel: float
    """How far either run moves."""
    rounding: float
    """The largest gap that the iterates' precision could hide."""


@dataclass(frozen=True)
class MovesAfterSpike(Check):
    """Some time after one huge gradient, the method follows its gradients again.

    Correct designs may take tiny steps for ever (AdaGrad), or follow the spike for thousands of steps (a long
    momentum), which is a warning. It fails only code that turns inf or nan, or that a spike switches off.
    """

    kind: ClassVar[str] = "edge"
    needs = Capability.NO_ALGORITHM
    covers_lines = False

    def at_defaults(self, candidate: Candidate, context: Context) -> Finding:
        """The answer for a library's optimizer that names an algorithm, as if it named none."""
        assert isinstance(candidate.function, TrainingLoop)
        defaults, _ = candidate.function.factory.defaults()
        required = tuple(name for name in candidate.argument_names if name == "step" or defaults.get(name) is REQUIRED)
        return self._recovery(replace(candidate, specification=None, argument_names=required), context)

    def run(self, candidate: Candidate, context: Context) -> Finding:
        if not (with_loss := _given_a_loss(candidate)):
            return self._recovery_and_delay(candidate, context)
        try:
            found = self._recovery_and_delay(with_loss, context)
        except EarlyVerdictError as decided:
            found = decided.finding
        # A method that evaluates the loss may count on one loss for all steps, so nothing here is a failure.
        verdict = Verdict.WARN if found.verdict is Verdict.FAIL else found.verdict
        return replace(found, verdict=verdict, details=(*found.details, _LOSS))

    def _recovery_and_delay(self, candidate: Candidate, context: Context) -> Finding:
        finding = self._recovery(candidate, context)
        if finding.verdict not in (Verdict.PASS, Verdict.WARN):
            return finding
        path = partial(
            _finite_path, candidate.for_ensembles(), context, situation="one spike of up to 1e8", step=_SHORT_STEP
        )
        probes = delay.EARLY_PROBES if _has_closure(candidate) else delay.PROBES
        if not (found := delay.delay(path, _ordinary_gradients(context.key, delay.STEPS), probes)):
            return finding
        return replace(finding, details=(*finding.details, str(found)), data={**finding.data, "delay": found._asdict()})

    def _recovery(self, candidate: Candidate, context: Context) -> Finding:
        # `for_ensembles` compiles Keras's steps where that changes no result, which makes them 20 times as fast.
        response = cache(partial(self._response, candidate.for_ensembles(), context))
        spike = f"a gradient of {show_briefly(_SPIKE, 2)}"
        for wait in _WAITS[:1] if _has_closure(candidate) else _WAITS:
            if not (ordinary := response(1.0, wait).gap):
                continue
            try:
                share = response(_SPIKE, wait).gap / ordinary
            except CandidateError as error:
                return Finding(Verdict.ERROR, f"After {spike}, it {error}", error.details)
            after = f"{wait:,} steps after {spike}"
            measured = f"{after}, a gradient moves it {show_briefly(share, 2)} times as far as without the spike"
            data = {"steps": wait, "response": share}
            if share >= _RECOVERED:
                return Finding(Verdict.PASS, f"moves again: {measured}", data=data)
        if not ordinary:
            summary = f"Its steps do not depend on its gradients even without a spike, {wait:,} steps into a run."
            return Finding(Verdict.SKIP, summary)
        slow, setting = {**data, "harm": Harm.SLOW_RECOVERY}, _setting(_arguments(candidate))
        if share:
            return Finding(Verdict.WARN, f"Slow to recover: {measured}.", (setting,), data=slow)

        # No response at all. The smallest spike that has this effect shows whether the steps fade or are switched off.
        short, harmless, stopping = _WAITS[0], 1.0, _SPIKE
        for _ in range(_BISECTIONS):
            middle = math.sqrt(harmless * stopping)
            harmless, stopping = (middle, stopping) if response(middle, short).gap else (harmless, middle)
        last, usual = response(harmless, short), response(1.0, short).gap
        onset = f"{short} steps after a gradient of {show_briefly(harmless, 2)}, a gradient moves it "
        share = last.gap / usual if usual else 0
        onset += f"{show_briefly(share, 2)} times as far as without; after {show_briefly(stopping, 2)}, not at all."
        if last.gap <= max(_FADED * usual, last.rounding):
            cause = "its steps are so small beside the iterate that they round away"
        elif response(_SPIKE, wait).travel > 10 * _RECOVERED * ordinary or response(stopping, wait).gap:
            cause = "the spike still outweighs every later gradient"
        else:
            remedy = "Look for state that overflows, or for a guard that is never reset."
            summary = f"Frozen by a spike: {after}, it ignores its gradients."
            frozen = Finding(Verdict.FAIL, summary, (onset, setting, remedy), data={**data, "harm": Harm.STALL})
            gradients = _spiked(context.key, _SPIKE, wait if response(_SPIKE, short).gap else short, 1)
            return _with_program(frozen, candidate, context, _arguments(candidate), gradients, _FOLLOWS_A_PULL)
        return Finding(Verdict.WARN, f"Slow to recover: {after}, {cause}.", (onset, setting), data=slow)

    def _response(self, candidate: Candidate, context: Context, spike: float, wait: int) -> _SpikeResponse:
        situation = "ordinary gradients" if spike == 1 else f"a gradient of {show_briefly(spike, 2)} in step {_WARM_UP}"
        ends = []
        for sign in 1, -1:
            gradients = _spiked(context.key, spike, wait, sign)
            ends.append(_finite_path(candidate, context, gradients, situation)[[-_PULL - 1, -1]])
        before, after = np.swapaxes(ends, 0, 1)
        dtype = np.float32 if np.array_equal(after, after.astype(np.float32)) else np.float64
        rounding = _ROUNDINGS * _PULL * float(np.finfo(dtype).eps) * np.abs(after).max()
        return _SpikeResponse(float(np.abs(after[0] - after[1]).max()), float(np.abs(after - before).max()), rounding)


def _has_closure(candidate: Candidate) -> bool:
    return isinstance(candidate.function, TrainingLoop) and candidate.function.setup.closure


def _given_a_loss(candidate: Candidate) -> Candidate | None:
    """A library's optimizer with a closure, if it runs only with one."""
    if isinstance(loop := candidate.function, TrainingLoop):
        with suppress(CandidateError):
            if subject_of(candidate).plain.setup.closure:
                return replace(candidate, function=replace(loop, setup=replace(loop.setup, closure=True)))
    return None


def _ordinary_gradients(key: int, steps: int) -> Floats:
    """Gradients of mean 0. On an endless slope, even a correct method that learns its step size would overflow."""
    return np.random.default_rng(key).normal(size=(steps, _PROBLEM.dimension))


def _spiked(key: int, spike: float, wait: int, sign: int) -> Floats:
    """Ordinary gradients with one spike and, `wait` steps later, a steady pull."""
    gradients = _ordinary_gradients(key, _WARM_UP + wait + _PULL)
    gradients[_WARM_UP - 1] *= spike
    gradients[-_PULL:] = sign * gradients[0]
    return gradients


def _with_program(
    finding: Finding,
    candidate: Candidate,
    context: Context,
    arguments: Arguments,
    gradients: Floats,
    assertion: str,
    start: Floats = _START,
) -> Finding:
    if finding.verdict is not Verdict.FAIL or not context.profile.explains or _has_closure(candidate):
        return finding
    constant = {name: value(1) if callable(value) else value for name, value in arguments.items()}
    case = Case(_PROBLEM, start, constant, len(gradients), key=context.key)
    return with_its_run(finding, candidate, case, gradients, assertion)


def _finite_path(
    candidate: Candidate,
    context: Context,
    gradients: Floats,
    situation: str,
    warn_only: bool = False,
    start: Floats = _START,
    **overrides: Curve,
) -> Floats:
    """Return the iterates on these gradients, or end the check at the first that is inf or nan.

    A compositional method gets the gradient as every row of its Jacobian.
    """

    def script(t: int, channel: str, answer: Floats) -> Floats:
        return np.broadcast_to(gradients[t - 1], answer.shape) if channel in ("gradient", "jacobian") else answer

    path, arguments = [], {**_arguments(candidate), **overrides}
    for step in candidate.record(Case(_PROBLEM, start, arguments, len(gradients)), script):
        if not np.isfinite(step.after).all():
            inputs = f"t={step.t}  x={show(step.before[0], 3)}  g={show(gradients[step.t - 1], 3)}"
            details = (inputs, f"expected a finite iterate, got {show(step.after[0], 3)}", _setting(arguments))
            summary = f"Turns inf or nan in step {step.t}, on {situation}."
            found = Finding(Verdict.WARN if warn_only else Verdict.FAIL, summary, details, data={"harm": Harm.NAN})
            found = _with_program(found, candidate, context, arguments, gradients[: step.t], _ENDS_FINITE, start)
            raise EarlyVerdictError(**vars(found))
        path.append(step.after[0])
    return np.array(path)


def _arguments(candidate: Candidate) -> Arguments:
    return {name: {**_TUNED, **candidate.usual_arguments}[name] for name in candidate.argument_names}


def _setting(arguments: Arguments) -> str:
    given = describe_arguments(arguments)
    return f"{given}, and otherwise its defaults; an ordinary gradient has standard normal entries"

"""Running one optimizer, in one way, on a script's start and gradients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tailproof.cases.scripts import Script
from tailproof.core.optimizers import Gradients, Optimizer, OptimizerFactory, Setup, Tensors, rate_before_scheduler
from tailproof.core.refusals import is_refusal
from tailproof.errors import CandidateError, CannotRunError, users_frames
from tailproof.numerics.rounding import HALF_PRECISIONS, held_in
from tailproof_reference.interfaces import Arguments, Floats

NEIGHBOURS_GRADIENTS = -2
"""The factor on the gradients of a second optimizer that runs beside the first."""
MICRO_BATCH_WEIGHTS = (4, -2, 1)
"""The first two or three have a mean of 1. They scale exactly, so a gradient entry of 0 stays 0 in any sum."""
_CANCELLED = 1e-6  # a step that shrinks a parameter by this factor may have left only a rounding error of float32


class RaisedError(CandidateError):
    """The optimizer raised an exception."""

    def __init__(self, error: BaseException, t: int | None, *, in_eval_mode: bool = False) -> None:
        """The switch to eval mode counts as one more step."""
        when = "when it was put in eval mode" if in_eval_mode else f"in step {t}" if t else "when it was constructed"
        message = str(error).strip().partition("\n")[0]
        super().__init__(f"raised {type(error).__name__} {when}: {message}", users_frames(error)[-3:])
        self.step, self.name, self.on_purpose = t, type(error).__name__, is_refusal(error)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the summary and the attributes, and not the optimizer's own exception."""
        return RaisedError.__new__, (RaisedError, *self.args), vars(self)


@dataclass(frozen=True)
class Usage:
    """How a way of running an optimizer differs from the plain way."""

    setup: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Setup`."""
    arguments: Arguments = field(default_factory=dict)
    """Values that replace the script's, under tailproof's names."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Values that replace the script's options, under the factory's own names."""
    tensors: tuple[int, ...] | None = None
    """The indices of the only tensors that the optimizer is given."""
    absent: tuple[int, range] = (0, range(0))
    """The index of a tensor, and the steps in which its gradient is None."""
    skipped: range = range(0)
    """Steps in which the optimizer is not called."""
    resume_at: int | None = None
    """Before this step, the optimizer is saved, and its state is loaded into a new one."""
    resumed_with: Arguments = field(default_factory=dict)
    """Arguments in which the optimizer that loads the state differs."""
    factor: float = 1
    """A factor on all gradients."""
    overflow_at: int | None = None
    """In this step, the first tensor's gradient is infinite. A loss scaler should skip the step."""
    split: int | None = None
    """The index of a tensor that is cut in two along its first axis. The second half comes after all other tensors."""
    beside_another: bool = False
    """A second optimizer of the same kind takes a step, on other tensors, after each step of the first."""


class Nudge(NamedTuple):
    """Small relative changes to the inputs, which show how far rounding can move a result."""

    of_gradients: float
    of_parameters: float
    seed: int
    """Seed 1 grows all gradients and seed 2 shrinks them, to break a tie both ways. Others give random signs."""


class Path(NamedTuple):
    """For each tensor, an array with one flat row a step. A last row holds the point at which a model is evaluated."""

    positions: list[Floats]
    moves: list[Floats]


@dataclass(frozen=True)
class Way:
    """An optimizer, and how to run it."""

    factory: OptimizerFactory
    setup: Setup
    """The setup that the optimizer needs in order to run at all."""
    takes: tuple[str, ...]
    """The names of the script's arguments that the optimizer is given."""
    fixed: Arguments = field(default_factory=dict)
    """Arguments that no script sets."""
    usage: Usage = field(default_factory=Usage)

    def using(self, **usage: Any) -> "Way":
        """The same optimizer, with these fields of `Usage` replaced."""
        return replace(self, usage=replace(self.usage, **usage))

    def arguments(self, script: Script) -> dict[str, Any]:
        drawn = {name: value for name, value in script.arguments.items() if name in self.takes}
        return {**self.fixed, **drawn, **self.usage.arguments}

    def setup_for(self, script: Script) -> Setup:
        return replace(self.setup, options={**script.options, **self.usage.options}, **self.usage.setup)

    def given(self, script: Script) -> tuple[int, ...]:
        return tuple(range(len(script.shapes))) if self.usage.tensors is None else self.usage.tensors

    def path(self, script: Script, nudge: Nudge | None = None) -> Path:
        """Raises RaisedError, or CannotRunError if the optimizer cannot be run in this way."""
        steps = self._steps(script, nudge)
        if self.usage.beside_another:
            other = self.using(factor=NEIGHBOURS_GRADIENTS)._steps(script, None)
            steps = (own for own, _ in zip(steps, other, strict=True))
        with np.errstate(all="ignore"):
            before, after = (
                [np.reshape(rows, (script.steps + 1, -1)) for rows in zip(*side, strict=True)]
                for side in zip(*steps, strict=True)
            )
            return Path(after, [new - old for old, new in zip(before, after, strict=True)])

    def rounds_to_half(self, script: Script) -> bool:
        """Whether the optimizer's steps pass through 16 bits.

        If the adapter cannot record dtypes, a tiny nudge tells: many entries jump, by less than the flip of a sign.
        """
        try:
            with self.factory.recording_dtypes() as dtypes:
                plain = self.path(script).moves
            if dtypes & {*HALF_PRECISIONS}:
                return True
            nudged = self.path(script, Nudge(5e-5, 0.0, 0)).moves
        except CandidateError:
            return False
        with np.errstate(all="ignore"):
            shares = [np.abs(a - b) / np.abs(a).max(axis=1, keepdims=True) for a, b in zip(plain, nudged, strict=True)]
        return any(np.mean((share > 1e-3) & (share < 0.2)) > 0.002 for share in shares)

    def _steps(self, script: Script, nudge: Nudge | None) -> Iterator[tuple[Tensors, Tensors]]:
        """All the tensors before and after each step."""
        usage, given, (x, gradients) = self.usage, self.given(script), script.tensors
        arguments, setup, nudged = self.arguments(script), self.setup_for(script), _Nudger(nudge)
        t = taken = 0
        if setup.dtype != "float64":
            x = [held_in(setup.dtype, tensor) for tensor in x]

        def handed(tensors: Sequence[Any]) -> list[Any]:
            own = [tensors[i] for i in given]
            if usage.split is not None:
                own[given.index(usage.split)], half = np.array_split(tensors[usage.split], 2)
                own.append(half)
            return own

        def started(*, anew: bool = False) -> Optimizer:
            self.factory.seed(nudged.seed)
            if not anew:
                return self.factory.start(handed(x), arguments, setup)
            # No scheduler has touched a new optimizer, so the saved state must bring its rate back.
            rate = {"step": rate_before_scheduler(arguments["step"])} if setup.scheduled else {}
            made_with = {**arguments, **rate, **usage.resumed_with}
            return self.factory.start(handed(x), made_with, replace(setup, scheduled=False))

        def merged(moved: Tensors) -> list[Floats]:
            whole = [moved[given.index(i)] if i in given else tensor for i, tensor in enumerate(x)]
            if usage.split is not None:
                whole[usage.split] = np.concatenate([whole[usage.split], moved[-1]])
            return whole

        try:
            before = x = nudged.parameters(x, x)
            optimizer = started()
            for t, grads in enumerate(gradients, 1):
                before = x = nudged.parameters(x, before)
                if t == usage.resume_at:
                    saved, optimizer = optimizer.save(), started(anew=True)
                    optimizer.load(saved)
                if nudge and nudge.of_parameters:
                    optimizer.write(handed(x))
                if t not in usage.skipped:
                    lacking = usage.absent[0] if t in usage.absent[1] else None
                    own = handed(
                        [None if i == lacking else nudged.gradient(g, usage.factor) for i, g in enumerate(grads)]
                    )
                    if t == usage.overflow_at:
                        own[0] = own[0] + np.inf
                    self.factory.seed(nudged.seed + taken + 1)
                    for batch in _micro_batches(own, setup.micro_batches):
                        optimizer.step(taken + 1, batch)
                    taken += t != usage.overflow_at
                    x = merged(optimizer.read())
                yield before, x
            t += 1
            evaluated = optimizer.evaluated() if taken else None
            yield x, x if evaluated is None else merged(evaluated)
        except CannotRunError:
            raise
        except CandidateError as error:
            raise (
                RaisedError(error.__cause__, t, in_eval_mode=t > script.steps) if error.__cause__ else error
            ) from None
        except (Exception, SystemExit) as error:
            raise RaisedError(error, t, in_eval_mode=t > script.steps) from error


def _micro_batches(gradients: Gradients, count: int) -> list[Gradients]:
    """Batches whose mean is `gradients`. The weights rotate from entry to entry, so no two batches are parallel."""
    if count == 1:
        return [gradients]
    weights = (np.roll(MICRO_BATCH_WEIGHTS[:count], i) for i in range(count))
    return [[g if g is None else np.array(g * np.resize(each, g.shape)) for g in gradients] for each in weights]


class _Nudger:
    """A nudged run also has other seeds, so an optimizer's own randomness widens the tolerance as rounding does."""

    def __init__(self, nudge: Nudge | None) -> None:
        self._nudge, self.seed = nudge, 10**6 * nudge.seed if nudge else 0
        self._rng = np.random.default_rng(self.seed)

    def parameters(self, tensors: list[Floats], before_step: list[Floats]) -> list[Floats]:
        """An entry that a step cancelled is tried as 0 and as a rounding error, since a trust ratio jumps at 0."""
        if not self._nudge or not (size := self._nudge.of_parameters):
            return tensors
        nudged = []
        for x, before in zip(tensors, before_step, strict=True):
            change = size * self._rng.uniform(-1, 1, x.shape)
            cancelled = np.abs(x) < np.minimum(size, _CANCELLED) * np.abs(before)
            nudged.append(np.where(cancelled, change * before * (self._nudge.seed > 1), x * (1 + change)))
        return nudged

    def gradient(self, gradient: Floats, factor: float) -> Floats:
        if not self._nudge:
            return gradient if factor == 1 else np.array(factor * gradient)
        low, high = {1: (0.5, 1), 2: (-1, -0.5)}.get(self._nudge.seed, (-1, 1))
        return np.array(
            factor * gradient * (1 + self._nudge.of_gradients * self._rng.uniform(low, high, gradient.shape))
        )

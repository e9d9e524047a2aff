"""Search for a script on which two ways of running an optimizer disagree, and report the simplest one."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from hypothesis.strategies import SearchStrategy

from tailproof.cases.scripts import Script, ScriptSpace
from tailproof.cases.search import smallest
from tailproof.cases.storage import to_data
from tailproof.checks.notation import describe_arguments, listed, show, show_both
from tailproof.checks.scripted import reproductions
from tailproof.checks.scripted.agreement import PathComparison, PathGap
from tailproof.checks.scripted.driving import Path, RaisedError, Way
from tailproof.checks.scripted.simplifying import simplified
from tailproof.core.claims import Context
from tailproof.core.features import Feature
from tailproof.core.optimizers import Setup
from tailproof.errors import CandidateError, CannotRunError
from tailproof.numerics.rounding import PRECISIONS, coarsest
from tailproof.records.harms import Harm
from tailproof.records.results import Finding, Verdict

# Hypothesis starts with the simplest scripts. With a budget under _FEW, run only every fourth until one fails.
_FEW, _THINNING = 30, 4
_FEWEST_TO_SHRINK = 7  # with a smaller budget, Hypothesis does not shrink a failure and only the minimizer runs
_SHRINKS, _SHRINKS_IF_COSTLY = 100, 4
_BRIEF = 32  # steps times tensors


class Breach(NamedTuple):
    """A disagreement between two ways on one script, or an exception in the second way."""

    verdict: Verdict
    summary: str
    """A whole sentence."""
    first: Way | None
    second: Way
    gap: PathGap | None = None
    error: RaisedError | None = None
    """What the second way raised, if there is no gap."""
    by_rounding: bool = False
    """Whether a lower precision would explain the gap."""
    by_design: bool = False
    """Whether the gap has the form of a known design's, such as quantized state."""
    assertion: str = ""
    """The last lines of its program, about the flat arrays `expected` and `got`. By default, they must be close."""

    @property
    def harm(self) -> Harm:
        if self.gap and not np.isfinite([self.gap.expected, self.gap.got]).all():
            return Harm.NAN
        if self.by_design:
            return Harm.CONVENTION
        return Harm.EXCEPTION if self.error else Harm.ROUNDING if self.by_rounding else Harm.OTHER_STEP


@dataclass
class Tally:
    """What a search has covered."""

    scripts: list[Script] = field(default_factory=list)
    """The scripts on which two ways agreed."""
    steps: int = 0
    undecided: int = 0
    """Comparisons in which the paths differed, but by no more than a tiny change of the inputs moves either path."""
    comparisons: int = 0
    refusals: Counter[str] = field(default_factory=Counter)
    setups: list[list[Setup]] = field(default_factory=list)
    """Those of each two ways that agreed."""
    sharpest: tuple[tuple[bool, float], PathComparison] | None = None
    """The comparison that could see the smallest error, after its rank. A long script ranks last, since the exact
    error takes four more runs of it.
    """

    def path(self, way: Way, script: Script) -> Path | None:
        """Return the way's path. If the way cannot run this script, count the reason and return None."""
        try:
            return way.path(script)
        except CandidateError as error:
            self.refusals[str(error)] += 1
            return None

    def agreed(self, script: Script, comparison: PathComparison) -> None:
        if comparison.moves:
            self.comparisons, self.steps = self.comparisons + 1, self.steps + comparison.judged_steps
            self.undecided += comparison.undecided
            self.scripts += [script] * (script not in self.scripts[-1:])
            self.setups.append(comparison.setups)
            rank = script.steps * len(script.shapes) > _BRIEF, comparison.resolution(roughly=True)
            if rank[1] < np.inf and (not self.sharpest or rank < self.sharpest[0]):
                self.sharpest = rank, comparison

    def _reached(self) -> dict[str, Any]:
        resolution = self.sharpest[1].resolution() if self.sharpest else np.inf
        dtypes = {coarsest(first.dtype, second.dtype) for first, second in self.setups}
        return {
            "dtypes": [name for name in PRECISIONS if name in dtypes],
            "largest_tensor": max(math.prod(shape) for script in self.scripts for shape in script.shapes),
            "options": sorted({name for setup in itertools.chain(*self.setups) for name in setup.options}),
            **({"resolution": resolution} if resolution < np.inf else {}),
        }

    def finding(self, statement: str) -> Finding:
        """The verdict of a search that found no difference."""
        if not self.comparisons and self.refusals:
            return Finding(Verdict.SKIP, f"Not run, because it {self.refusals.most_common(1)[0][0]}")
        if not self.comparisons:
            return Finding(
                Verdict.INCONCLUSIVE, "No parameter moved by a finite amount, so there was nothing to compare."
            )
        if 2 * self.undecided > self.comparisons:
            return Finding(
                Verdict.INCONCLUSIVE,
                f"In {self.undecided} of {self.comparisons} comparisons the paths differed, but two runs of the same "
                "code differ as much. If it is random, turn that off.",
            )
        axes = sorted({len(shape) for script in self.scripts for shape in script.shapes})
        varied = sorted({name for script in self.scripts for name in (*script.arguments, *script.options)})
        covered = f"{len(self.scripts)} scripts, {self.steps:,} steps, tensors of {listed(axes, 'or')} axes"
        data = {"scripts": len(self.scripts), "steps": self.steps, "axes": axes, "arguments": varied}
        data |= {"reached": self._reached(), "compiled": any(setup.compiled for setup in itertools.chain(*self.setups))}
        details = [f"drawn: {', '.join(varied) or 'no arguments'}"]
        details += [f"{times} left out, because it {why}" for why, times in self.refusals.most_common(2)]
        return Finding(Verdict.PASS, f"{statement} ({covered})", tuple(details), data=data)


def second_path(way: Way, script: Script, tally: Tally, *, may_refuse: bool) -> Path | RaisedError | None:
    """Return the way's path, or an exception that counts as a failure, or None if the way refuses the script."""
    try:
        return way.path(script)
    except (CannotRunError, RaisedError) as error:
        if isinstance(error, RaisedError) and not (may_refuse and (error.on_purpose or not error.step)):
            return error
        tally.refusals[str(error)] += 1
        return None


def search(
    breach_on: Callable[[Script], Breach | None],
    space: ScriptSpace,
    context: Context,
    *,
    drawn: SearchStrategy[Script],
    count: int,
    planned: Iterable[Script],
) -> Finding | None:
    """The finding for the smallest script with the worst kind of breach, or None if there is no breach."""
    if context.stored:
        breach = breach_on(context.stored)
        return breach and _finding(context.stored, breach, [], context)
    found: dict[Verdict, tuple[Script, Breach]] = {}

    def has(verdict: Verdict, script: Script) -> bool:
        breach = breach_on(script)
        if breach and (breach.verdict is verdict or breach.verdict not in found):
            found[breach.verdict] = _cut(script, breach), breach
        return breach is not None and breach.verdict is verdict

    shrinks, thinning = (_SHRINKS_IF_COSTLY, _THINNING) if space.costly or count < _FEW else (_SHRINKS, 1)
    shrinks *= count >= _FEWEST_TO_SHRINK
    fails = _thinned(lambda script: has(Verdict.FAIL, script), thinning)
    if not smallest(drawn, fails, count=thinning * count, seed=context.key, shrinks=shrinks * context.profile.explains):
        any(has(Verdict.FAIL, script) for script in planned)
    verdict = Verdict.FAIL if Verdict.FAIL in found else Verdict.WARN
    if verdict not in found:
        return None
    needs: list[str] = []
    if context.profile.explains:
        _, needs = simplified(found[verdict][0], space, lambda each: found[verdict][0] if has(verdict, each) else None)
    return _finding(*found[verdict], needs, context)


def _thinned(is_bad: Callable[[Script], bool], thinning: int) -> Callable[[Script], bool]:
    turns, shrinking = itertools.count(1), False

    def thinned(script: Script) -> bool:
        nonlocal shrinking
        bad = (shrinking or next(turns) % thinning == 0) and is_bad(script)
        shrinking |= bad
        return bad

    return thinned


def _cut(script: Script, breach: Breach) -> Script:
    steps = min(_step(script, breach), script.steps)
    return replace(script, steps=steps, spikes=tuple(spike for spike in script.spikes if spike[0] <= steps))


def _step(script: Script, breach: Breach) -> int:
    return breach.gap.step if breach.gap else (breach.error.step or 1) if breach.error else script.steps


def _finding(script: Script, breach: Breach, needs: list[str], context: Context) -> Finding:
    gap, step = breach.gap, _step(script, breach)
    start, gradients = script.tensors
    tensor = gap.tensor if gap else 0
    setting = describe_arguments({**breach.second.arguments(script), **script.options}, min(step, script.steps))
    details = [f"shapes={list(script.shapes)}  {setting}"]
    if gap:
        when = f"after step {step}" if step <= script.steps else f"in eval mode, after step {script.steps}"
        size = f"{gap.share:.2g} of the expected step" if np.isfinite(gap.share) else "more than the expected step"
        latest = show([grads[tensor].ravel() for grads in gradients[-3:]])
        details += [
            f"tensor {tensor} starts at {show(start[tensor].ravel())}, and its last gradients are {latest}",
            "{}: expected {}, got {}".format(when, *show_both(gap.expected, gap.got)) + f"; the gap is {size}",
        ]
    details += breach.error.details if breach.error else ()
    details += [f"This happens only with {listed(needs)}."] if needs else []
    data = {"first_step": step, "needs": needs, "share_of_step": gap and gap.share, "harm": breach.harm}
    finding = Finding(breach.verdict, breach.summary, tuple(details), data=data, counterexample=to_data(script))
    if not (gap or breach.error):  # two ways should have differed, so the program looks at where they end
        breach = breach._replace(gap=PathGap(step, tensor, np.zeros(1), np.zeros(1), 0.0, stalled=False))
    return with_program(finding, script, breach) if context.profile.explains else finding


def with_program(finding: Finding, script: Script, breach: Breach) -> Finding:
    """The finding with lines that reproduce it. If the lines run and show nothing, the adapter may be to blame."""
    source, ended = reproductions.tried_program(
        script, breach.first, breach.second, breach.gap, _step(script, breach), breach.summary, breach.assertion
    )
    if not source and Feature.STANDALONE_CODE not in breach.second.factory.features:
        return finding
    return confirmed(finding, source, ended, breach.error.name if breach.error else "AssertionError")


def confirmed(finding: Finding, source: str | None, ended: str | None, expected: str) -> Finding:
    """The finding, given its program, the exception in which the program `ended`, and the `expected` exception."""
    if ended == expected:
        return replace(finding, reproduction=source)
    if ended == "":
        summary = f"{finding.summary} But its library alone does not show that, so tailproof may be to blame."
        return replace(finding, verdict=Verdict.INCONCLUSIVE, summary=summary, reproduction=source)
    why = "No standalone program was written. To get one, define the optimizer in a file that does not use tailproof."
    return replace(finding, details=(*finding.details, why))

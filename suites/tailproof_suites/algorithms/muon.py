"""Muon, which orthogonalizes the momentum of each matrix."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tailproof.extending.algorithms import (
    Claim,
    Convention,
    Descent,
    Deviation,
    DrawnProblem,
    Invariances,
    StandardEdges,
    computed_in,
    declare,
    drawn_noises,
    rough_guarantees,
)
from tailproof.extending.theorems import Trial
from tailproof_reference.algorithms import muon
from tailproof_reference.algorithms._muon import COEFFICIENTS, EPS, ITERATIONS
from tailproof_reference.estimators import accumulated, moving_average
from tailproof_reference.interfaces import Arguments, Floats, Part, Points
from tailproof_reference.primitives import newton_schulz, norm
from tailproof_reference.tensors import matrix_shape, shapes_of
from tailproof_suites.common import closed_forms, decay, heavy_ball, rates, sign_walk, tails
from tailproof_suites.common.arguments import MOMENTUM, WEIGHT_DECAY
from tailproof_suites.common.muon_iteration import MuonIteration, quintic, rounds_to_half
from tailproof_suites.common.normalized import adds_to_norm
from tailproof_suites.common.switches import Switches


@dataclass
class _LookAhead(Switches):
    part: ClassVar[str] = "look_ahead"
    average: Part = moving_average
    corrected: bool = False
    nesterov: bool = True
    t: int = 0

    def __call__(self, mean: Points, g: Points, momentum: float) -> Points:
        self.t += 1
        now, then = (1 - momentum**self.t, 1 - momentum ** (self.t + 1)) if self.corrected else (1.0, 1.0)
        return self.average(mean / then, g / now, momentum) if self.nesterov else mean / now


def _first_direction(g: Floats, given: Arguments) -> Floats:
    """Each entry is a matrix of its own."""
    ahead = (1 - given["momentum"] ** 2) * g
    return quintic(ahead / (ahead + EPS), *COEFFICIENTS)


def _rule(problem: DrawnProblem) -> Trial:
    """An orthogonal row of n entries moves each by 1 / sqrt(n). The step suits the longest row."""
    columns = max(matrix_shape(shape)[1] for shape in shapes_of(problem.problem))
    step = problem.adaptive_step(rates.SIGN * 1.4 * math.sqrt(columns))  # the iteration leaves singular values of 0.7
    return problem.trial({"step": step, "momentum": problem.between(0, *rates.BETA1)})


def _quantiles(descent: Descent, deltas: Floats) -> Floats:
    """Nesterov's term leaves the last average a weight of momentum^2."""
    return closed_forms.quantiles(sign_walk.still_going(descent, descent.momentum**2, descent.momentum), deltas)


_IN_BFLOAT16 = Deviation.setting(
    "does its iteration in bfloat16", size=computed_in("bfloat16", norm), iterate=computed_in("bfloat16", newton_schulz)
)
_BY_COLUMNS = Deviation.setting(
    "scales by sqrt(max(1, columns / rows))", scale=lambda rows, columns: max(1, columns / rows) ** 0.5
)
_LIKE_ADAMW = Deviation.setting("scales by 0.2 sqrt(max(rows, columns))", scale=lambda *shape: 0.2 * max(shape) ** 0.5)
_UNSCALED = Deviation.setting("does not scale by the matrix's shape", scale=lambda *shape: 1.0)
_SUM = _LookAhead.setting("keeps its momentum as a sum", average=accumulated).also(
    Deviation.setting("", average=accumulated)
)
_CORRECTED = _LookAhead.setting("corrects the bias of its momentum", corrected=True)
_TYPO = Deviation.setting("has 3.42 for its first coefficient", coefficients=(3.42, *COEFFICIENTS[1:]))
_FLOOR = Deviation.setting("divides by the larger of the norm and eps", guard=np.maximum)
# The iteration takes a singular value s of up to 1 to between 0.68 s and 1.21.
_ROUGH = rough_guarantees.AveragedSteps(
    estimator=rough_guarantees.look_ahead_average,
    noise=drawn_noises.VARIANCE,
    most_dimensions=8,
    alignment=0.68,
    length=lambda shapes: 1.21 * math.sqrt(sum(matrix_shape(shape)[0] for shape in shapes)),
)

MUON = declare(
    "muon",
    muon,
    source="Jordan et al. (2024)",
    arguments={"momentum": MOMENTUM, "weight_decay": WEIGHT_DECAY},
    faults=(
        heavy_ball.NO_MOMENTUM,
        *(Deviation.setting(f"does {n} iterations, not {ITERATIONS}", iterations=n) for n in (4, 6)),
        Deviation.setting("does not orthogonalize", iterations=0),
        decay.LAST,
    ),
    conventions=(
        replace(Convention.choice("iteration", "exact", customary={"bfloat16": _IN_BFLOAT16}), shows=rounds_to_half),
        Convention.choice(
            "scale", "rows", customary={"columns": _BY_COLUMNS, "adamw": _LIKE_ADAMW}, faulty={"none": _UNSCALED}
        ),
        Convention.choice("average", "moving", customary={"sum": _SUM, "corrected": _CORRECTED}),
        Convention.choice("eps_place", "added", customary={"floor": _FLOOR}),
        Convention.number(
            "norm_eps", lambda eps: Deviation.setting(adds_to_norm(eps), norm_eps=eps or 1e-300), 1e-8, 0.0
        ),
        Convention.choice("nesterov", True, faulty={False: _LookAhead.setting("has no Nesterov term", nesterov=False)}),
    ),
    # Its eps has a fixed size, so units matter.
    claims=(
        StandardEdges(_first_direction),
        Invariances("rows and columns"),
        Claim.template("iteration", MuonIteration(), _TYPO),
    ),
    rates=[rates.square_root_rate(drawn_noises.HEAVY_PEAKED, _rule)],
    rough=[_ROUGH],
    tail=tails.sign_walk(heavy_ball.NO_MOMENTUM, _quantiles, adapted=Descent.in_whole_steps),
    matrices_only=True,
    slack=0.1,  # in bfloat16, the iteration can be off by several percent on a matrix of one entry
)

"""The one function with which an algorithm is declared, whether it is built in or a user's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from tailproof.cases.arguments import STANDARD_ARGUMENTS, Argument, usual_values
from tailproof.cases.case import Case, Instance
from tailproof.checks.edge import Scenario
from tailproof.checks.replay import replay
from tailproof.core.algorithms import Algorithm, Convention, Deviation
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Claim
from tailproof.core.signatures import signature
from tailproof.declaring import faults as general
from tailproof.declaring.general import GENERAL_CONVENTIONS, general_claims
from tailproof.declaring.instances import compositional_instances, single_level_instances
from tailproof.declaring.rates.claims import RateOnDrawnProblems
from tailproof.declaring.rough.check import DERIVED, RoughCheck
from tailproof.declaring.rough.guarantee import RoughGuarantee
from tailproof.declaring.tails.claims import ConfidenceLaw
from tailproof.errors import CandidateError, users_frames
from tailproof_reference.interfaces import Arguments, Implementation
from tailproof_reference.problems import Huber, Noisy
from tailproof_reference.validation import require

_NONE: Mapping[str, Any] = MappingProxyType({})


def declare(
    name: str,
    reference: Implementation,
    *,
    source: str = "",
    arguments: Mapping[str, Argument] = _NONE,
    compositional: bool = False,
    faults: Sequence[Deviation] = (),
    conventions: Sequence[Convention] = (),
    claims: Sequence[Callable[[Algorithm], Iterable[Claim]]] = (),
    claims_at: Callable[[Algorithm, float], Iterable[Claim]] = lambda algorithm, p: (),
    rates: Sequence[RateOnDrawnProblems] = (),
    rough: Sequence[RoughGuarantee] = (),
    tail: ConfidenceLaw | None = None,
    example: Arguments = _NONE,
    usual: Arguments = _NONE,
    legal: Callable[[Arguments], Arguments] = lambda drawn: drawn,
    problems: Callable[[Algorithm, SearchStrategy[Instance], bool], SearchStrategy[Instance]] | None = None,
    oracle_misuse: Deviation | None = None,
    reads_losses: bool = False,
    matrices_only: bool = False,
    queries_iterate: bool = True,
    slack: float = 0.0,
    gradient_power: int = 2,
) -> Algorithm:
    """Declare an algorithm. It gets the step, audit and property checks that fit any, and those named here.

    Args:
        reference: A batched generator `(oracle, x, *, step, ...)`. Its keywords with defaults are parts, which faults
            and conventions may replace.
        source: The paper that defines the algorithm.
        arguments: The reference's keywords that have no default, apart from `step` and `threshold`.
        faults: Known mistakes. They are tried in order, before the general ones, as the explanation of a mismatch.
        conventions: The ways in which correct code may differ from the reference.
        claims: Functions that give more claims, such as `StandardEdges` and `Invariances`.
        claims_at: Gives the claims that depend on the moment order p.
        rates: How fast the error falls with the horizon.
        rough: What the algorithm provably does on rough problems. The quick profile checks the first.
        tail: How the steps to a goal grow as the failure probability falls.
        example: The arguments of the edge cases, where an `Argument`'s own example does not suit this algorithm.
        usual: The arguments of a comparison, where the first of an `Argument`'s values does not suit this algorithm.
        legal: Moves drawn arguments into a narrower range, which may depend on the other arguments.
        problems: Changes the strategy for the problems of the step checks. Its last argument is True for long runs.
        oracle_misuse: The fault that the audit must catch. By default, one sample serves every step.
        reads_losses: The algorithm may need a sample's loss, so no library's optimizer can implement it.
        matrices_only: The algorithm treats every tensor as a matrix, so a library's optimizer is handed matrices.
        queries_iterate: The gradients are taken at the yielded iterates, so scripted gradients can drive the method.
        slack: The relative tolerance of the edge cases, if code commonly does part of the step in half precision.
        gradient_power: The highest power of a gradient that code forms. A replay stops where this power overflows.
    """
    declared = _arguments_of(name, reference, arguments)
    examples = {name: each.example for name, each in declared.items() if each.example is not None}
    reuses_sample = general.STALE_OUTER if compositional else general.REUSES_SAMPLE
    of_its_kind = (general.NOT_TRANSPOSED, general.INDEPENDENT_SAMPLES) if compositional else (general.NO_PROJECTION,)

    def instances(long: bool) -> SearchStrategy[Instance]:
        plain = (compositional_instances if compositional else single_level_instances)(algorithm, long)
        return problems(algorithm, plain, long) if problems else plain

    def every_claim(p: float | None) -> Iterator[Claim]:
        if p is None:
            own = (claim for each in claims for claim in each(algorithm))
            for claim in *general_claims(algorithm, oracle_misuse or reuses_sample), *own:
                if not (claim.dtype and (compositional or reads_losses)):  # only libraries run in other precisions
                    yield claim
            yield from tail.claims(algorithm) if tail else ()
            yield from [Claim("rough", DERIVED, algorithm, RoughCheck(rough), rough[0].catches)] if rough else ()
        else:
            yield from claims_at(algorithm, p)
        yield from (claim for rate in rates for claim in rate.claims(algorithm, p))

    algorithm = Algorithm(
        name=name,
        reference=reference,
        source=source,
        arguments=declared,
        channels=("inner", "jacobian", "outer_gradient") if compositional else ("gradient",),
        example={each: {**usual_values(declared), **examples, **usual, **example}[each] for each in declared},
        usual={**usual_values(declared), **usual},
        legal=legal,
        conventions={each.keyword: each for each in (*conventions, *GENERAL_CONVENTIONS)},
        faults=tuple(dict.fromkeys([*faults, *of_its_kind, general.ASCENT, general.STEP_NEVER_CHANGES])),
        scaling_faults=(general.scaled_step, *[general.scaled_threshold] * ("threshold" in declared)),
        problems=instances,
        claims=every_claim,
        reads_losses=reads_losses,
        matrices_only=matrices_only,
        queries_iterate=queries_iterate,
        slack=slack,
        gradient_power=gradient_power,
    )
    return algorithm


def _arguments_of(name: str, reference: Implementation, given: Mapping[str, Argument]) -> dict[str, Argument]:
    parameters = signature(reference).parameters.values()
    needed = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY and each.default is each.empty]
    require("step" in needed, name, reference, "a generator (oracle, x, *, step, ...)")
    wanted = sorted({*needed} - STANDARD_ARGUMENTS.keys())
    require(sorted(given) == wanted, f"the arguments with values of {name}", sorted(given), str(wanted))
    for keyword, argument in given.items():
        require(isinstance(argument, Argument), keyword, argument, "an Argument")
    return {each: {**STANDARD_ARGUMENTS, **given}[each] for each in needed}


def require_replayable(algorithm: Algorithm) -> None:
    """Raise ValueError unless the reference runs, on plain arrays and on those that bound their rounding error."""
    problem = Noisy(Huber(dimension=9), shapes=((2, 3), (3,)))
    if len(algorithm.channels) > 1:
        problem = Scenario.compositional(lambda t: [], [], []).problem
    reference = Candidate.reference(algorithm)
    case = Case(problem, np.ones((2, problem.dimension)), algorithm.example, steps=3)
    try:
        steps = list(reference.record(case))
    except CandidateError as error:
        raise ValueError(f"the reference of {algorithm.name}, on (runs, d) arrays, {error}") from error
    try:
        replay(steps, reference.expected(), case, audit=False)
    except Exception as error:
        raise ValueError(
            f"the reference of {algorithm.name} cannot be replayed at {''.join(users_frames(error)[-1:]) or error}. "
            "Use only arithmetic that is not in place, tailproof_reference.primitives, and NumPy's elementwise "
            "functions, reshaping, sums, norms and products"
        ) from error

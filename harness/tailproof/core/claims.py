"""A claim is data: where it is stated, what it is about, how it is tested, and a fault that the test must catch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from tailproof.core.algorithms import Algorithm, Deviation, Theorem
from tailproof.core.candidates import Candidate
from tailproof.core.capabilities import Capability
from tailproof.core.experiments import Experiment
from tailproof.core.training_loop import TrainingLoop
from tailproof.errors import unknown
from tailproof.profiles import Profile
from tailproof.records.results import Finding


@dataclass(frozen=True)
class Context:
    """What one run of a check is given, besides the candidate."""

    profile: Profile
    key: int
    """The seed of everything that the check draws, derived from the run's seed and `shared_cases` or the name."""
    stored: Any = None
    """A counterexample to try in place of generated cases."""


class Cost(NamedTuple):
    steps: int
    """The steps of one run."""
    runs: int


class Check(ABC):
    """One kind of test."""

    kind: ClassVar[str]
    """One of `records.results.KINDS`."""
    in_half_precision: ClassVar[bool] = False
    """Whether the check allows for the rounding of half precision. If not, `--dtype bfloat16` skips it."""
    covers_lines: ClassVar[bool] = True
    """Whether the lines that an exact check runs count as reached. Not so if wrong lines would pass it anyway."""

    @abstractmethod
    def run(self, candidate: Candidate, context: Context) -> Finding: ...

    @property
    def needs(self) -> Capability:
        """For a candidate that lacks one of these, the check makes no sense and is left out of the report."""
        return Capability.NONE

    @property
    def shared_cases(self) -> str | None:
        """Checks that give the same name here get the same key, so that their cases are generated only once."""
        return None

    def applies_to(self, candidate: Candidate) -> bool:
        """Whether the check is in the report of a candidate that has all its `needs`."""
        return True

    def cost(self, profile: Profile) -> Cost:
        """The size of the check's simulation, which is zero for a check that is not statistical."""
        return Cost(0, 0)

    def unbatched_cost(self, profile: Profile) -> Cost:
        """The size for a candidate that does one run at a time, for which a check may settle for less."""
        return self.cost(profile)


@dataclass(frozen=True)
class Claim:
    label: str
    source: str
    algorithm: Algorithm | None
    """None for a claim about any optimizer, whether or not the optimizer names an algorithm."""
    check: Check
    catches: Deviation | None
    """A fault that the check must fail. Every claim of a built-in suite has one."""
    theorem: Theorem | None = None
    """The theorem whose schedule the check uses, if it gives constants in place of arguments."""
    quick: bool = True
    """Whether the claim is in the quick profile."""
    dtype: str | None = None
    """A lower precision to run the candidate in."""
    standard: bool = True
    """Whether the claim is in the standard profile. Otherwise it runs in the thorough one, or when it is named."""
    unproven: bool = False
    """Whether a user wrote the claim. No test then shows that its check can fail, so each run also tries the fault."""

    @classmethod
    def template(
        cls, label: str, check: Check, catches: Deviation, **others: Any
    ) -> Callable[[Algorithm], list["Claim"]]:
        """One claim, in the form that a declaration takes. Its source is the algorithm's, unless one is given."""
        return lambda algorithm: [replace(cls(label, algorithm.source, algorithm, check, catches), **others)]

    def is_in(self, profile: Profile) -> bool:
        return self.quick or (profile.every_claim and (self.standard or profile.name == "thorough"))

    @property
    def name(self) -> str:
        return f"{self.check.kind}/{self.label}"

    @property
    def about(self) -> str:
        return self.algorithm.name if self.algorithm else "any optimizer"

    @property
    def needs(self) -> Capability:
        needs = self.check.needs | (Capability.ALGORITHM if self.algorithm else Capability.NONE)
        return needs | Capability.STATEFUL | Capability.GIVEN_ARGUMENTS if self.dtype else needs

    def applies_to(self, candidate: Candidate) -> bool:
        if self.algorithm and not (candidate.specification and self.about == candidate.algorithm.name):
            return False
        if candidate.counterpart and Capability.COUNTERPART not in self.needs:
            return False
        if self.needs not in candidate.capabilities or not self.check.applies_to(candidate):
            return False
        if self.dtype and candidate.lowered_from and self.dtype != candidate.dtype:
            return False
        loop = candidate.function
        if isinstance(loop, TrainingLoop) and loop.factory.only_schedules:
            return Capability.SCHEDULER in self.needs
        if self.dtype and isinstance(loop, TrainingLoop) and self.dtype not in loop.factory.dtypes:
            return False
        return not (self.theorem and candidate.theorem and self.theorem.schedule != candidate.theorem.schedule)


@dataclass(frozen=True)
class Suite:
    """What one paper claims. The harness finds suites through the entry-point group `tailproof.suites`."""

    algorithms: tuple[Algorithm, ...]
    claims: Callable[[], Iterable[Claim]]
    claims_at: Callable[[float], Iterable[Claim]] = lambda p: ()
    """The claims that depend on the moment order p."""
    experiments: tuple[Experiment, ...] = ()
    theorems: tuple[tuple[Algorithm, Theorem], ...] = ()
    """The theorems whose schedule an implementation may derive itself, each with its algorithm."""

    def algorithm(self, name: str) -> Algorithm:
        known = {each.name: each for each in self.algorithms}
        if name not in known:
            raise unknown("algorithm", name, known)
        return known[name]

    @classmethod
    def of(cls, *algorithms: Algorithm) -> "Suite":
        """The algorithms, with the claims in their declarations."""

        def claims(p: float | None = None) -> Iterable[Claim]:
            return (claim for algorithm in algorithms for claim in algorithm.claims(p))

        return cls(algorithms, claims, claims)

    @classmethod
    def joining(cls, *suites: "Suite") -> "Suite":
        return cls(
            tuple(algorithm for suite in suites for algorithm in suite.algorithms),
            lambda: (claim for suite in suites for claim in suite.claims()),
            lambda p: (claim for suite in suites for claim in suite.claims_at(p)),
            tuple(experiment for suite in suites for experiment in suite.experiments),
            tuple(theorem for suite in suites for theorem in suite.theorems),
        )

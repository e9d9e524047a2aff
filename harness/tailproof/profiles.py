"""How much evidence a run gathers. A profile fixes counts, never wall time, so one seed gives one answer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tailproof.errors import UsageError, unknown

CONFIDENCE = 0.99
"""The level of every interval that decides a verdict."""
SLOPE_MARGIN = 0.05
"""The margin on an exponent. It absorbs the bend of a finite grid, which reaches 0.03 on the tight instances."""


@dataclass(frozen=True)
class Profile:
    name: str
    orders: tuple[float, ...]
    """The moment orders p at which claims are checked."""
    every_claim: bool
    """If not, it has only the claims that are marked quick. A few costly ones are in the thorough profile alone."""
    cases: int
    """Generated cases for a step or audit check; a property gets half as many."""
    long_cases: int
    long_steps: int
    """The steps of each long case."""
    drawn_instances: int
    """Generated problems for a rate check."""
    effort: float
    """A factor on each claim's number of runs."""
    looseness: float
    """A factor on each claim's margin."""
    extra_points: int
    """How many horizons are added to the end of a rate's grid. A negative number takes some away."""
    smallest_delta: float
    """The failure probability that a tail check reaches, unless its claim needs a smaller one."""
    unbatched_steps: float
    """A check with more steps than this, over all runs and oracle channels, is skipped for an unbatched candidate."""

    looks_twice: bool = False
    """Whether a costly statistical check begins with a smaller measurement, and ends there if that one passes."""
    spares_slow_code: bool = False
    """Whether code with very slow steps gets only a part of the generated cases."""
    explains: bool = True
    """Whether a failure is shrunk and diagnosed, which can take longer than finding it."""
    own_orders: bool = False
    """Whether the user chose `orders`."""

    def runs(self, standard: int) -> int:
        return max(1, round(standard * self.effort))


ORDERS = (1.2, 1.5, 1.8, 2.0)

_STANDARD = Profile(
    "standard",
    ORDERS,
    every_claim=True,
    cases=600,
    long_cases=6,
    long_steps=10_000,
    drawn_instances=6,
    effort=1,
    looseness=1,
    extra_points=0,
    smallest_delta=1e-6,
    unbatched_steps=4e6,
)
_QUICK = Profile(
    "quick",
    (1.5,),  # this p keeps 1/p well apart from both 1/2 and 1, the exponents that wrong code tends to have
    every_claim=False,
    cases=120,
    long_cases=2,
    long_steps=3000,
    drawn_instances=3,
    effort=0.25,
    looseness=2,
    extra_points=-1,
    smallest_delta=1e-4,
    unbatched_steps=3.2e5,
    looks_twice=True,
    spares_slow_code=True,
)
_THOROUGH = replace(
    _STANDARD,
    name="thorough",
    cases=3000,
    long_cases=20,
    drawn_instances=20,
    effort=3,
    extra_points=1,
    unbatched_steps=1e8,
)
PROFILES = {profile.name: profile for profile in (_QUICK, _STANDARD, _THOROUGH)}


def chosen_profile(name: str, p: float | Iterable[float] = ()) -> Profile:
    """The named profile, at other moment orders if any are given."""
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    orders = tuple(dict.fromkeys(map(float, p if isinstance(p, Iterable) else [p])))
    for order in orders:
        if not 1 < order <= 2:
            raise UsageError(f"p must be in (1, 2], got {order:g}")
        if order < min(ORDERS):
            raise UsageError(f"the checks are calibrated for p from {min(ORDERS)} to 2, got {order:g}")
    return replace(PROFILES[name], orders=orders, own_orders=True) if orders else PROFILES[name]


def selectors(only: str | Iterable[str]) -> list[str]:
    """The kinds or names of checks that `--only` gives, which narrow a profile or reach beyond it."""
    return [word.strip() for word in (only.split(",") if isinstance(only, str) else only) if word.strip()]

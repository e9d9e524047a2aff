"""An algorithm's rate, as it is declared."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

from tailproof.checks.drawn import DrawnCheck
from tailproof.checks.hunt.theorems import THETAS
from tailproof.checks.rate import SizedRate
from tailproof.core.algorithms import Algorithm, Deviation
from tailproof.core.claims import Claim
from tailproof.declaring.rates.drawn_problem import RELAXATION, DrawnProblem
from tailproof.declaring.rates.draws import Draw, describe, draws
from tailproof.declaring.rates.noises import DrawnNoise
from tailproof.numerics.statistics import log_mean, mean_log
from tailproof.simulation.ensemble import Trial
from tailproof_reference.noise import Gaussian, Independent

_SHORTEST = 64  # first horizon of a first look; a shorter one has steps so long that they bend the slope
_TYPICAL_RUNS = 800  # for the stated cost: about what an instance of one or two dimensions takes


@dataclass(frozen=True)
class RateOnDrawnProblems:
    """Under this noise and this rule, the squared gradient norm falls like T^exponent. Under stable noise, its norm."""

    noise: DrawnNoise
    rule: Callable[[DrawnProblem], Trial]
    """Chooses the arguments for a problem at its horizon T, and returns `problem.trial(arguments)`."""
    exponent: float | Callable[[float], float]
    """A number, or a function of p."""
    _: KW_ONLY
    catches: Deviation
    """A fault that the check must fail."""
    source: str = ""
    """Where the rate is stated. By default, the algorithm's source."""
    name: str = ""
    """The name of the check. By default it is that of the algorithm."""
    domains: tuple[str, ...] = ("box", "ball", "space")
    first_horizon: int = 128
    """Each of the three others is four times the last, or twice with epochs. A long memory needs 256 to settle."""
    epochs: bool = False
    """Whether T counts epochs, of T steps each."""
    most_epochs: int = 0
    """See `DrawnProblem`. All later epochs are alike, so this makes long ones affordable."""
    averages: float | None = None
    """See `DrawnProblem`. The default is that of a gradient step, which averages 2 / (step curvature) draws."""
    noisy_outer: bool = True
    """Whether the outer function of a composition is noisy too."""
    quick: bool = True
    """Whether the check is in the quick profile."""

    def claims(self, algorithm: Algorithm, p: float | None = None) -> Iterator[Claim]:
        """The claims at a moment order p or, given None, those that do not depend on p."""
        parameter, name = self.noise.order, self.name or algorithm.name
        if (parameter == "p") != (p is not None):
            return
        for order in THETAS if parameter == "theta" else (p or 2.0,):
            label, check = f"drawn/{name}" + f"/{parameter}={order:g}" * bool(parameter), self.check(algorithm, order)
            yield Claim(label, self.source or algorithm.source, algorithm, check, self.catches, quick=self.quick)

    def check(self, algorithm: Algorithm, order: float) -> DrawnCheck:
        """The check at one value of p or theta."""
        strategy = partial(draws, self.noise, order, self.domains if "gradient" in algorithm.channels else ())
        on = partial(self._rate, algorithm, order)
        return DrawnCheck(strategy, on, on(Draw(Independent(Gaussian()))), partial(describe, self.noise))

    def _rate(self, algorithm: Algorithm, order: float, drawn: Draw) -> SizedRate:
        """With few runs the time follows the steps, so a first look has about a quarter of them."""
        on, first = partial(self._on_grid, algorithm, order, drawn), self.first_horizon
        brief = on(first, (1, 2, 3)) if self.epochs else on(max(first // 2, min(first, _SHORTEST)), (1, 2, 8))
        full = on(first, (1, 2, 4, 8) if self.epochs else (1, 4, 16, 64))
        return full if self.most_epochs else replace(full, first_look=replace(brief, brief=True))

    def _on_grid(
        self, algorithm: Algorithm, order: float, drawn: Draw, first: int, factors: tuple[int, ...]
    ) -> SizedRate:
        averages = self.averages or 2 * first / RELAXATION

        def trial(horizon: int) -> Trial:
            options = algorithm.usual, self.noisy_outer, self.most_epochs
            return self.rule(DrawnProblem(drawn, self.noise, order, first, horizon, averages, *options))

        return SizedRate(
            trial,
            tuple(first * factor for factor in factors),
            self.exponent(order) if callable(self.exponent) else self.exponent,
            _TYPICAL_RUNS,
            summary=mean_log if self.noise.stable else log_mean,
            steps=lambda horizon: horizon * (self.most_epochs or horizon) if self.epochs else horizon,
        )

"""What can be checked: the data of `tailproof list`."""

import inspect
from collections.abc import Sequence
from typing import Any

from tailproof.adapters.installed import built_in_targets
from tailproof.core.algorithms import Algorithm
from tailproof.core.capabilities import Capability
from tailproof.errors import unknown
from tailproof.profiles import ORDERS, PROFILES
from tailproof.targets import catalog
from tailproof.targets.locations import SuiteLocations


def inventory(names: Sequence[str], suites: SuiteLocations) -> dict[str, list[dict[str, Any]]]:
    """The entries of the named algorithms and experiments, or of all and the checks of code with no algorithm."""
    known = [*catalog.algorithms(suites), *catalog.experiments()]
    for name in sorted({*names} - {*known}):
        raise unknown("algorithm or experiment", name, known)
    experiments = [
        {"experiment": name, "title": each.title, "settings": vars(each.settings), "full": dict(each.full)}
        for name, each in catalog.experiments().items()
        if name in (names or known)
    ]
    every = catalog.claims(ORDERS, suites)
    quick = {(claim.about, claim.name) for claim in catalog.claims(PROFILES["quick"].orders, suites) if claim.quick}

    def checks(algorithm: Algorithm | None) -> list[dict[str, Any]]:
        lacking = Capability.NO_ALGORITHM if algorithm else Capability.ALGORITHM
        return [
            {
                "check": claim.name,
                "kind": claim.check.kind,
                "profile": "quick"
                if (claim.about, claim.name) in quick
                else "standard"
                if claim.standard
                else "thorough",
                "source": claim.source,
                "catches": claim.catches and claim.catches.explanation,
            }
            for claim in every
            if claim.algorithm in (algorithm, None) and lacking not in claim.needs
        ]

    algorithms = [
        {
            "algorithm": name,
            "targets": [f"reference.{name}", *(each for each in built_in_targets() if each.endswith(f".{name}"))],
            "definition": inspect.getdoc(algorithm.reference) or "",
            "arguments": list(algorithm.arguments),
            "schedules": list(catalog.theorems(algorithm)),
            "conventions": list(algorithm.conventions),
            "checks": checks(algorithm),
        }
        for name, algorithm in catalog.algorithms(suites).items()
        if name in (names or known)
    ]
    return {"algorithms": algorithms, "no_algorithm": [] if names else checks(None), "experiments": experiments}

"""The table that sets each exponent which the papers print beside the reference's measured one."""

import re
from collections.abc import Iterable, Iterator

from tailproof.records.results import Result

_THEOREM = r"(?:theorem|corollary)-[^/]+"
_QUANTITIES = {
    rf"rate/{_THEOREM}(/spikes)?": "T in the error",
    rf"rate/samples/{_THEOREM}": "1/ε in the calls",
    rf"rate/samples/{_THEOREM}/without-noise": "1/ε in the calls, without noise and so at any p",
    rf"tail/{_THEOREM}": "log(1/δ) in the error",
    rf"rate/samples/{_THEOREM}/delta": "log(1/δ) in the calls",
    rf"rate/constants/{_THEOREM}/(.+)": r"\1 in the error",
    "rate/lemma-5/inner": "B in the estimate's error",
    "rate/lemma-7/size/inner": "S in the estimate's error",
    "rate/lemma-7/step/inner": "the step in the estimate's error",
    "rate/lemma-7/age/inner": "j in the estimate's error",
}
"""For the name of a check, without its p or theta: the variable whose power it measures."""
_HEADING = "result", "power of", "check", "sides", "printed", "measured", "99% low", "99% high", "verdict"


def exponents(results: Iterable[Result]) -> Iterator[tuple[str, ...]]:
    """The heading and the rows. Results of other code than the reference are left out."""
    yield _HEADING
    for result in sorted(results, key=lambda each: (each.source, each.check)):
        if not (result.candidate.startswith("reference.") and result.source.startswith(("Zhu et al.", "Han et al."))):
            continue
        for pattern, quantity in _QUANTITIES.items():
            if found := re.fullmatch(pattern, re.sub(r"/(p|theta)=[\d.]+$", "", result.check)):
                sides = "two-sided" if result.two_sided else "upper bound"
                yield result.source, found.expand(quantity), result.check, sides, *_numbers(result), result.verdict


def _numbers(result: Result) -> list[str]:
    if result.estimate is None or result.target is None or result.interval is None:
        return [""] * 4
    digits = 2 if result.check.startswith("rate/samples/") else 3
    return [f"{result.target:.3g}", *(f"{each:.{digits}f}" for each in (result.estimate, *result.interval))]

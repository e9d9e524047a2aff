"""The measurements that need the extras: faults from public reports, and the false alarms of `diff`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from calibration.figures import share
from calibration.parts import planned_for, results_of
from tailproof.execution.dispatch import Dispatcher
from tailproof.records.results import EXACT_KINDS, Result, Verdict
from tailproof.targets.finding import Named, expand, parse
from tailproof.targets.loading import Target

_BAD = (Verdict.FAIL, Verdict.ERROR)
_WITH_FOREACH = "Adadelta Adafactor Adagrad Adam Adamax AdamW ASGD NAdam RAdam RMSprop Rprop SGD"
_SAME = (
    *((f"torch.optim:{name}(foreach=False)", f"torch.optim:{name}(foreach=True)") for name in _WITH_FOREACH.split()),
    *(
        (f"torch.optim:{name}(foreach=False)", f"torch.optim:{name}(fused=True)")
        for name in ("Adagrad", "Adam", "AdamW", "SGD")
    ),
    *((f"torch.optim:{name}", f"optax:{name.lower()}") for name in ("AdamW", "SGD")),
    *((f"reference.{name}", f"{library}.{name}") for name in ("sgdm", "adamw") for library in ("torch", "optax")),
    ("reference.clip-sgdm", "optax.clip-sgdm"),
    ("pytorch_optimizer:Lion", "optax:lion"),
)


def _target(named: Named) -> Target:
    return expand([parse(named)])[0]


def _exact_results(work: Dispatcher, implementations: Sequence[Named], label: str, seed: int) -> list[list[Result]]:
    targets = [replace(_target(named), name=f"{label} {i}") for i, named in enumerate(implementations)]
    only = ("step/generated", "law")
    return [*results_of(work, {each.name: planned_for(each, "quick", seed, only) for each in targets}).values()]


def reported(work: Dispatcher, seed: int) -> Iterator[str]:
    """Print the findings on each fault. A reader must judge whether a finding names the fault."""
    from calibration.reported import CORRECT, FAULTY

    found = _exact_results(work, [recipe.wrapped() for _, recipe in FAULTY.values()], "fault", seed)
    for (source, (fault, _)), results in zip(FAULTY.items(), found, strict=True):
        print(f"\n{source}: {fault}")
        for result in (result for result in results if result.verdict not in (Verdict.PASS, Verdict.SKIP)):
            print(f"  {result.verdict} {result.check}: {result.summary}")
    caught = [results for results in found if any(r.verdict in _BAD for r in results)]
    print("\nreported faults that fail:", share(len(caught), len(found)))
    print(
        "of those, with confirmed lines:", share(sum(any(r.reproduction for r in own) for own in caught), len(caught))
    )
    controls = [*chain(*_exact_results(work, [each.wrapped() for each in CORRECT], "control", seed))]
    print("checks of their correct bases that fail:", share(sum(r.verdict in _BAD for r in controls), len(controls)))
    yield from (f"{r.candidate}: {r.verdict} in {r.check}: {r.summary}" for r in controls if r.verdict in _BAD)


def reported_with_twins(work: Dispatcher, seed: int, reports: Sequence[Any] = ()) -> Iterator[str]:
    """Print what is said of each fault and not of its twin, by default for all. A twin's new failure is a miss."""
    from calibration.reported.blind import DEFECTS_OF_TWINS, REPORTS

    reports = reports or REPORTS
    names = {name: report.target(name) for report in reports for name in (report.faulty, report.twin)}
    found = results_of(work, {n: planned_for(_target(named), "quick", seed, EXACT_KINDS) for n, named in names.items()})
    caught = 0
    for report in reports:
        shared = {(r.check, r.verdict) for r in found[report.twin]}
        own = [r for r in found[report.faulty] if r.verdict is not Verdict.PASS and (r.check, r.verdict) not in shared]
        print(f"\n{report.source}: {report.fault}", *(f"  {r.verdict} {r.check}: {r.summary}" for r in own), sep="\n")
        caught += any(r.verdict in _BAD for r in own)
    print("\nreported faults that fail where their twins do not:", share(caught, len(reports)))
    for twin in dict.fromkeys(report.twin for report in reports):
        new = (r for r in found[twin] if r.verdict in _BAD and r.check not in DEFECTS_OF_TWINS.get(twin, ()))
        yield from (f"{twin}: {r.verdict} in {r.check}: {r.summary}" for r in new)


def diffs(work: Dispatcher, seeds: range) -> Iterator[str]:
    """Pairs that their libraries document as one algorithm."""
    pairs = [(_target(first), _target(second)) for first, second in _SAME]
    targets = [replace(second, name=f"{first.name} and {second.name}", counterpart=first) for first, second in pairs]
    groups = {(target.name, seed): planned_for(target, "quick", seed) for target in targets for seed in seeds}
    results = [result for own in results_of(work, groups).values() for result in own]
    print(f"\n{len(_SAME)} pairs that are the same optimizer, at seeds {seeds[0]} to {seeds[-1]}")
    for verdict in Verdict:
        print(f"{verdict}:", share(sum(result.verdict is verdict for result in results), len(results)))
    print(*(f"{r.verdict} in {r.again}: {r.summary}" for r in results if r.verdict is not Verdict.PASS), sep="\n")
    yield from (f"{r.verdict} in {r.again}: {r.summary} {r.details}" for r in results if r.verdict in _BAD)

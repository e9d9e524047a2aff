"""From what a user names to targets. The names are parsed here, and the code is looked at in a worker process."""

import difflib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any, NoReturn, TypeAlias

from tailproof.adapters import from_program
from tailproof.adapters.base import Adapter
from tailproof.adapters.installed import built_in_targets
from tailproof.adapters.program import Program
from tailproof.core.candidates import Candidate
from tailproof.core.claims import Suite
from tailproof.core.declaration import declaration_of
from tailproof.errors import UsageError, unknown
from tailproof.execution.dispatch import Dispatcher
from tailproof.execution.imports import distributions_of
from tailproof.execution.workers import Scope
from tailproof.numerics.rounding import PRECISIONS
from tailproof.profiles import ORDERS
from tailproof.targets import catalog
from tailproof.targets.loading import Target, declared_code, load, references
from tailproof.targets.locations import InModule, Location, Pickled, SuiteLocations, scope_of

Named: TypeAlias = str | os.PathLike[str] | Callable[..., Any]
"""An implementation itself, `file.py`, `file.py:name`, `module:name`, `exec:command` or the name of a built-in."""
GivenSuites: TypeAlias = Suite | str | os.PathLike[str] | Iterable[Suite | str | os.PathLike[str]]
"""One suite or several, each as the object itself or as a file that defines SUITE."""


def find(
    dispatch: Dispatcher,
    named: Sequence[Named],
    algorithm: str | None,
    conventions: Mapping[str, Any] | None,
    given_suites: GivenSuites,
) -> list[Target]:
    """The targets that the user named. With none, the references, or those that the user's suites make claims about."""
    if not named and (algorithm or conventions):
        raise UsageError("--as and --declare need a target")
    suites = find_suites(dispatch, given_suites)
    if not named:
        return dispatch.prepare("loading the references", partial(expand, [], suites), scope_of(suites))
    parsed = [parse(each, algorithm, conventions, suites) for each in named]
    # A second worker would import a lone target's framework later anyway, while the first had to wait for it.
    twice = parsed if len(parsed) == 1 and isinstance(parsed[0].location, InModule) else []
    found = dispatch.side_by_side(partial(_found_in_worker, dispatch), [*parsed, *twice])
    targets = _told_apart(chain(*found[: len(parsed)]))
    if algorithm and not any(target.algorithm or target.implements == algorithm for target in targets):
        _refuse_as(targets[0], algorithm)
    return targets


def _found_in_worker(dispatch: Dispatcher, parsed: Target) -> list[Target]:
    if isinstance(location := parsed.location, InModule):
        location = replace(location, member="")
    if location:
        import_in_worker(dispatch, location, parsed.import_scope, parsed.suites)
    targets = dispatch.prepare(f"loading {parsed.name}", partial(expand, [parsed]), parsed.import_scope)
    if parsed.algorithm and parsed.argument.endswith(f"@{parsed.algorithm}"):
        for target in targets:
            if target.implements != parsed.algorithm:
                _refuse_as(target, parsed.algorithm)
    return targets


def _refuse_as(target: Target, algorithm: str) -> NoReturn:
    """A pass as another algorithm would be taken for a pass as this one."""
    own = target.implements or "a new method"
    raise UsageError(f"{target.name} declares itself as {own}, so it cannot be checked as {algorithm}")


def paired(dispatch: Dispatcher, first: Named, seconds: Sequence[Target], given_suites: GivenSuites) -> list[Target]:
    """Each of the targets as one to compare with `first`."""
    counterpart = only_one(find(dispatch, [first], None, None, given_suites))
    return [
        replace(
            second,
            name=f"{counterpart.name} and {second.name}",
            counterpart=counterpart,
            libraries=(*counterpart.libraries, *second.libraries),
            in_python=counterpart.in_python and second.in_python,
        )
        for second in seconds
    ]


def in_dtype(targets: Sequence[Target], dtype: str | None) -> list[Target]:
    """The targets on tensors of this dtype. In a diff, one side may be a generator, which stays in float64."""

    def lowered(target: Target) -> Target:
        first = target.counterpart
        if not target.libraries:
            raise UsageError(
                f"{target.name} gets float64 arrays from the oracle. Only a library's optimizer takes a dtype."
            )
        has_tensors = len(target.libraries) > len(first.libraries if first else ())
        first = lowered(first) if first and first.libraries else first
        return replace(target, dtype=dtype if has_tensors else None, counterpart=first)

    if dtype not in (None, *PRECISIONS):
        raise unknown("dtype", str(dtype), PRECISIONS)
    return [*targets] if dtype in (None, "float64") else [*map(lowered, targets)]


def only_one(targets: Sequence[Target]) -> Target:
    if len(targets) > 1:
        raise UsageError(f"each side of a diff is one implementation: choose from {', '.join(t.name for t in targets)}")
    return targets[0]


def find_suites(dispatch: Dispatcher, given: GivenSuites) -> SuiteLocations:
    suites = parse_suites(given)
    return tuple(import_in_worker(dispatch, suite, scope_of(suites)) for suite in suites)


def parse_suites(given: GivenSuites) -> SuiteLocations:
    """The location of each suite, once. An object is known by its place among the objects."""
    locations: dict[Any, Location] = {}
    for each in [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(each, Suite):
            number = 1 + sum(isinstance(location, Pickled) for location in locations.values())
            locations.setdefault(id(each), Pickled.of(each, f"object {number} of suites="))
        elif not isinstance(each, str | os.PathLike):
            wanted = "a suite is a file, or what tailproof_suites.authoring.suite returns"
            raise UsageError(f"{wanted}, got a {type(each).__name__}")
        elif (file := os.fspath(each)).endswith(".py"):
            locations[file] = InModule.named(file)
        else:
            raise UsageError(f"a suite is a file that ends in .py, got {file}")
    return tuple(locations.values())


def import_in_worker(dispatch: Dispatcher, location: Location, scope: Scope, suites: SuiteLocations = ()) -> Any:
    """Import a user's code under the time limit, and return its location with its fingerprint."""
    work = partial(_pinned, location, suites)
    return dispatch.prepare(f"importing {location.where}", work, scope, users_code_only=True)


def _pinned(location: Location, suites: SuiteLocations) -> Location:
    for suite in suites:
        suite.load()
    return location.pinned()


def parse(
    named: Named,
    algorithm: str | None = None,
    conventions: Mapping[str, Any] | None = None,
    suites: SuiteLocations = (),
) -> Target:
    """A first description, which `expand` completes. A suffix `@algorithm` takes the place of `algorithm`."""
    conventions = dict(conventions or {})
    if not isinstance(named, str | os.PathLike):
        inner = getattr(named, "func", named)  # of a partial
        module, member = getattr(inner, "__module__", ""), getattr(inner, "__name__", type(named).__name__)
        name = f"{sys.argv[0] if module == '__main__' else module}:{member}"
        importable = module != "__main__" and getattr(sys.modules.get(module), member, None) is named
        sent, command = Pickled.of(named, name), (name,) if importable else None
        return Target(name, sent, algorithm, conventions, suites, command, argument=f"{name} {sent.origin}")
    name = argument = os.fspath(named)
    if suffixed := re.fullmatch(r"(.+)@([\w-]+)", name):
        name, algorithm = suffixed.groups()
    called = None if name.startswith("exec:") else re.fullmatch(r"(.+?:\w+)\((.*)\)", name, re.DOTALL)
    where, keywords = called.groups() if called else (name, "")
    location = _location(where, algorithm)
    return Target(where, location, algorithm, conventions, suites, (name,), keywords=keywords, argument=argument)


def _location(name: str, algorithm: str | None) -> Location | None:
    if name.startswith("exec:"):
        try:
            return Pickled.of(from_program(name.removeprefix("exec:"), algorithm), name)
        except ValueError as error:
            raise UsageError(f"cannot read the command in {name}: {error}") from error
    if name in built_in_targets():
        built_in_targets()[name].require_installed()
    where, _, member = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    return InModule.named(where, member) if where else None


def expand(parsed: Sequence[Target], suites: SuiteLocations = ()) -> list[Target]:
    """One complete target for each implementation. This loads their code."""
    if not parsed:
        stated = [catalog.suite_in(suite) for suite in suites]
        about = {claim.algorithm for suite in stated for claim in (*suite.claims(), *suite.claims_at(ORDERS[0]))}
        names = [name for name, algorithm in references(suites).items() if not suites or algorithm in about]
        return [Target(name, suites=suites, command=(name,)) for name in names]
    return _told_apart(_completed(member) for target in parsed for member in _members(target))


def _told_apart(targets: Iterable[Target]) -> list[Target]:
    """Each target once. Two different ones of the same name get a number."""
    found: dict[str, Target] = {}
    for new in targets:
        numbered = (replace(new, name=new.name if i == 1 else f"({i}) {new.name}") for i in count(1))
        distinct = next(each for each in numbered if found.get(each.name, each) == each)
        found[distinct.name] = distinct
    return list(found.values())


def resolve(
    named: Named, algorithm: str | None = None, conventions: Mapping[str, Any] | None = None, ranks: int | None = None
) -> list[Candidate]:
    """The candidates, loaded in this process. It is for code that is trusted, such as tests and benchmarks."""
    return [load(replace(target, ranks=ranks)) for target in expand([parse(named, algorithm, conventions)])]


def _members(target: Target) -> Iterator[Target]:
    """The target itself or, for a whole file, each implementation that it declares."""
    if not isinstance(location := target.location, InModule):
        yield target
        return
    where, members = location.where, location.members()
    declared = [member for member, value in members.items() if declaration_of(value)]
    if location.member and location.member not in members:
        if "(" in location.member:
            raise UsageError(f"the bracket in {location.member!r} is not closed")
        close = difflib.get_close_matches(location.member, members, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Declared there: {', '.join(declared) or 'nothing'}."
        raise UsageError(f"{where} has no {location.member!r}. {hint}")
    if not location.member and not declared:
        raise UsageError(
            f"{where} declares nothing. Name an optimizer in it, as {where}:NAME, or use @tailproof.implements(...)."
        )
    for member in [location.member] if location.member else declared:
        brackets = f"({target.keywords})" * bool(target.keywords)
        shown = getattr(declaration_of(members[member]), "name", None) or member
        own, command = replace(location, member=member).pinned(), (f"{where}:{member}{brackets}",)
        yield replace(target, name=f"{where}:{shown}{brackets}", location=own, command=command)


def _completed(target: Target) -> Target:
    """The target with its whole command and its libraries. Loading it validates its declaration."""
    specification = load(target).specification
    target = replace(target, implements=specification.algorithm.name if specification else None)
    if target.is_reference:  # on which --as and --declare have no effect
        return replace(target, algorithm=None, conventions={})
    if not target.location or (declaration_of(target.location.load()) and not target.name.startswith("exec:")):
        target = replace(target, algorithm=None)  # it declares itself
    options = ["--as", target.algorithm] if target.algorithm else []
    options += [word for key, value in target.conventions.items() for word in ("--declare", f"{key}={value}")]
    if isinstance(code := declared_code(target), Adapter):
        own = distributions_of().get(str(code.__module__).partition(".")[0], ())
        target = replace(target, libraries=(*code.packages, *own))
    command = target.command and (*target.command, *options)
    return replace(target, command=command, in_python=not isinstance(code, Program))

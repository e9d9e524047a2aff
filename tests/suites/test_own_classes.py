"""A user's own function class, noise class and error measure, as examples/own_classes.py has them."""

import runpy
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import tailproof
from tailproof.cases.storage import to_data
from tailproof_reference.domains import Box
from tailproof_suites import authoring

EXAMPLE = Path("examples/own_classes.py")
OWN = runpy.run_path(str(EXAMPLE))
Hyperbola = OWN["Hyperbola"]


def stated(members, **changes):
    problems = type("Mine", (OWN["Hyperbolas"],), {"members": lambda self, c: members(c)})()
    statement = {"noise": "bounded variance", "schedule": lambda c: {"step": 0.1}, "error": "suboptimality"}
    return authoring.theorem("sgd", "mine", problems=problems, exponent=0, **statement | changes)


def edited(folder, old, new):
    text = EXAMPLE.read_text()
    assert old in text
    (folder / "suite.py").write_text(text.replace(old, new))
    return folder / "suite.py"


def test_a_false_claim_is_refuted_and_replays_and_a_true_one_is_not(tmp_path):
    report = tailproof.check(suites=EXAMPLE, only="rate/hunt", jobs=1)
    true, false = report.results
    assert (true.check, true.verdict, false.check, false.verdict) == (
        "rate/hunt/true",
        "pass",
        "rate/hunt/false",
        "fail",
    )
    assert false.estimate == pytest.approx(-0.5, abs=0.05)
    assert false.data["error"] == "descent of an exact step averaged over the iterates"
    problem = false.counterexample[-1]["case"]["problem"]
    assert problem["objective"]["type"] == "Hyperbolas:Hyperbola"
    assert to_data(OWN["Uniform"]())["type"] == "UniformNoise:Uniform"

    report.save(tmp_path / "found.json")
    options = {"replay": tmp_path / "found.json", "only": "rate/hunt/false", "jobs": 1}
    [again] = tailproof.check(suites=EXAMPLE, **options).results
    assert (again.verdict, again.estimate) == ("fail", pytest.approx(false.estimate, abs=0.05))
    with pytest.raises(tailproof.UsageError, match="cannot hold a Hyperbolas:Hyperbola"):
        tailproof.check(suites=edited(tmp_path, "Hyperbolas", "Renamed"), **options)


def test_a_member_that_leaves_its_class_at_another_horizon_is_an_error_and_no_refutation(tmp_path):
    sharper = edited(tmp_path, "c.lipschitz / c.smoothness)", "c.lipschitz / c.smoothness / (1 + (c.horizon > 256)))")
    [found] = tailproof.check(suites=sharper, only="rate/hunt/false", jobs=1).results
    assert (found.verdict, found.details[-1]) == ("error", "The objective breaks: |g(x) - g(y)| <= L |x - y|.")


class Tilted(Hyperbola):
    def subgradient(self, x):
        return -super().subgradient(x)


class Lifted(Hyperbola):
    def value(self, x):
        return super().value(x) + 0.01


class Aliased(Hyperbola):
    def subgradient(self, x):
        return x


@dataclass(frozen=True)
class Wrapping(Hyperbola):
    function: object = abs


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (lambda c: [Hyperbola(1.01, 9.0)], r"breaks \|g\(x\)\| <= G"),
        (lambda c: [Hyperbola(1.0, 0.99 * c.distance)], r"breaks \|g\(x\) - g\(y\)\| <= L"),
        (lambda c: [Tilted(1.0, c.distance)], "above its tangents"),
        (lambda c: [Lifted(1.0, c.distance)], r"f\(0\) = 0"),
        (lambda c: [Aliased(1.0, c.distance)], "is a new array"),
        (lambda c: [Hyperbola(1.0, c.distance, domain=Box(c.distance / 2))], "the start is in the domain"),
        (lambda c: [Wrapping(1.0, c.distance)], "cannot be stored"),
        (lambda c: [abs], "must be a dataclass"),
        (lambda c: [], "a list of objectives"),
    ],
)
def test_a_member_that_is_unfit_is_refused_with_the_reason(members, message):
    with pytest.raises(ValueError, match=message):
        stated(members)


def test_a_class_may_have_inequalities_of_its_own():
    class Flat(OWN["Hyperbolas"]):
        def inequalities(self, f, c, x, y):
            return {"f(x) <= gap": (f.value(x), c.gap)}

    with pytest.raises(ValueError, match=r"not in the class Flat: it breaks f\(x\) <= gap,"):
        replace(OWN["claim"]("mine", -0.5), problems=Flat())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"error": "Moreau gradient norm"}, "has no moreau_gradient"), ({"noise": OWN["UniformNoise"]}, "an instance")],
)
def test_a_statement_that_does_not_fit_its_classes_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        stated(lambda c: [Hyperbola(1.0, c.distance)], **change)

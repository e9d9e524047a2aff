"""A survey's table: what its cells say, and its page in a browser."""

import csv

import pytest

from made_results import report_of
from tailproof.records.results import Result, Surveyed, Verdict
from tailproof.views import survey

HOSTILE = """</script><img src=x onerror=alert(1)>"'%41"""
DELAY = {"law": "grows slowly", "steps": 9000.0}


def result(name, check, verdict, summary="it holds", **more):
    kind = check.partition("/")[0]
    return Result(Verdict(verdict), summary, candidate=name, check=check, kind=kind, source="", again="", **more)


def results(name, algorithm, resume, response, power):
    match = {"algorithm": algorithm, "conventions": {"eps_place": "before"}} if algorithm else {}
    spike, law = (
        {"steps": 3000, "response": response, "delay": DELAY},
        {"law": f"δ^(-{power})", "power_of_delta": [power] * 3},
    )
    return (
        result(name, "step/match", "pass" if algorithm else "skip", "It matches none" * (not algorithm), data=match),
        result(name, "edge/after-spike", "pass" if response > 0.01 else "warn", data=spike),
        result(name, "law/resume", resume, HOSTILE, reproduction=f"import torch  # {name}" * (resume == "fail")),
        result(name, "law/groups", "warn" if resume == "pass" else "pass"),
        result(name, "tail/confidence/measured", "pass", data=law),
    )


ROWS = {
    "b:Adam": ("adam", "pass", 2e-3, 0.5),
    "a:Lion": ("lion", "fail", 1.0, 0.7),
    "a:adam": ("adam", "skip", 1e-9, 0.25),
    f"b:{HOSTILE}": (None, "fail", 3e-5, 0.6),
}
REPORT = report_of(
    0,
    "quick",
    {},
    tuple(each for name, row in ROWS.items() for each in results(name, *row)),
    survey=tuple(Surveyed(name, f"={name[0]}", "1.0") for name in ROWS),
)


def test_the_csv_file_has_a_row_for_each_optimizer(tmp_path):
    REPORT.write(tmp_path)
    first, *_, last = csv.DictReader((tmp_path / "survey.csv").read_text("utf-8").splitlines())
    assert first == {
        "optimizer": "b:Adam",
        "library": "'=b",
        "version": "1.0",
        "matches": "adam",
        "conventions": "eps_place=before",
        "fails": "",
        "after_spike": "slow to recover",
        "delay": "grows slowly",
        "delay_steps": "9000.0",
        "response": "0.002 at 3,000 steps",
        "price_of_confidence": "power of 1/δ",
        "power_of_delta": "0.50 [0.50, 0.50]",
        "law/resume": "pass",
        "law/groups": "warn",
    }
    assert (last["matches"], last["fails"]) == ("none", "law/resume")


@pytest.mark.parametrize(
    ("column", "found", "words"),
    [
        ("match", result("a", "step/match", "skip", "Not run, because it needs a closure"), "not run"),
        ("match", result("a", "step/match", "error"), "error"),
        ("spike", result("a", "edge/after-spike", "skip"), "not run"),
        ("spike", result("a", "edge/after-spike", "fail"), "turns inf or nan"),
        ("spike", result("a", "edge/after-spike", "fail", data={"steps": 3000, "response": 0.0}), "frozen"),
        ("price", result("a", "tail/confidence/measured", "inconclusive"), "unknown"),
        ("price", result("a", "law/resume", "pass"), ""),
    ],
)
def test_what_is_unknown_is_not_shown_as_an_answer(column, found, words):
    assert getattr(survey.Row("a", "", "", {found.check: found}), column).words == words


@pytest.mark.extras
def test_the_page_sorts_filters_and_opens_the_evidence(tmp_path, browser_page):
    page, problems = browser_page
    REPORT.write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())

    def shown():
        return page.locator("#survey tbody tr:visible th a").all_text_contents()

    def sorted_by(heading):
        page.get_by_role("button", name=heading).click()
        return shown()

    def arrows():
        drawn = page.locator("thead th").evaluate_all("all => all.map(th => getComputedStyle(th, '::after').content)")
        return "".join(each.strip('"') for each in drawn if each != "none")

    assert (sorted_by("price of confidence"), arrows()) == (["adam", "Adam", HOSTILE, "Lion"], "▲")
    assert (sorted_by("price of confidence"), arrows()) == (["Lion", HOSTILE, "Adam", "adam"], "▼")
    assert sorted_by("after a spike") == ["Lion", "adam", HOSTILE, "Adam"]
    assert sorted_by("resume") == ["Lion", HOSTILE, "Adam", "adam"]

    page.select_option("[name=matches]", "adam")
    assert shown() == ["Adam", "adam"]
    page.fill("[name=text]", "ADAM =a")
    assert (shown(), page.text_content("output")) == (["adam"], "1 of 4 shown")
    page.get_by_role("button", name="Show all").click()
    page.get_by_text("4 of 4 shown").wait_for()
    page.select_option("[name=verdict]", "warn")
    assert shown() == [HOSTILE, "Adam", "adam"]
    page.select_option("[name=check]", "law/groups")
    assert shown() == ["Adam"]
    page.select_option("[name=verdict]", "")
    assert shown() == ["Adam"]
    page.select_option("[name=check]", "law/resume")
    assert shown() == ["Lion", HOSTILE]
    page.reload()
    assert (shown(), page.get_attribute("[data-name='law/resume']", "aria-sort")) == (["Lion", HOSTILE], "descending")

    page.locator("tr:visible .mark .fail").last.click()
    evidence = page.locator(":target").inner_text()
    assert f"law/resume: {HOSTILE}" in evidence
    assert f"import torch  # b:{HOSTILE}" in evidence
    page.keyboard.press("Escape")
    page.locator(".detail:visible").wait_for(state="detached")
    page.get_by_role("button", name="Show all").click()
    page.get_by_text("4 of 4 shown").wait_for()
    page.go_back()
    page.get_by_text("2 of 4 shown").wait_for()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Show all").click()
    page.get_by_text("4 of 4 shown").wait_for()
    assert sorted_by("fails")[:2] == ["Lion", HOSTILE]
    assert (page.get_attribute("[data-name=fails]", "aria-sort"), arrows()) == ("descending", "▼")
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("tr:visible .mark .fail").last.click()
    page.locator(".detail:visible").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (problems, page.locator("img").count()) == ([], 0)

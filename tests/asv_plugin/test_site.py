"""`asv publish` and `asv preview` with the project's settings, on a made-up history and on the recorded one."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from made_results import HOSTILE

pytestmark = pytest.mark.extras

ASV, COST = [sys.executable, "-m", "asv"], "cost.track_optax_step"
# A level that is fitted to these would put the regression at 48%.
COSTS = [1.0] * 6 + [1.34, 1.42] + [1.48] * 6
SUBJECTS = [HOSTILE if cost == 1.34 else f"Change {place}" for place, cost in enumerate(COSTS)]


@contextmanager
def served(root, site):
    printed = subprocess.run([*ASV, "publish", "-o", site], cwd=root, check=True, capture_output=True, text=True).stdout
    command = [sys.executable, "-u", *ASV[1:], "preview", "-o", site]
    with psutil.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            [address] = re.findall(r"http://\S+", server.stdout.readline())
            assert [each.laddr.ip for each in server.net_connections()] == ["127.0.0.1"]
            yield address, printed
        finally:
            server.terminate()


def made_history(root, machines):
    """A repository with the project's asv settings, a commit for each subject, and each machine's costs."""
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    for subject in SUBJECTS:
        subprocess.run([*git, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "-m", subject], check=True)
    hashes = subprocess.check_output([*git, "rev-list", "--reverse", "HEAD"], text=True).split()
    for machine, costs in machines.items():
        (folder := root / "history" / machine).mkdir(parents=True)
        (folder / "machine.json").write_text(json.dumps({"version": 1, "machine": machine}))
        for place, cost in costs.items():
            result = {"version": 2, "commit_hash": hashes[place], "date": place, "env_name": "one", "python": "3"}
            result |= {"params": {"machine": machine}, "requirements": {}, "result_columns": ["result", "params"]}
            (folder / f"{hashes[place]}.json").write_text(json.dumps(result | {"results": {COST: [[cost], []]}}))
    shutil.copy("history/benchmarks.json", root / "history")
    shutil.copy("asv.conf.json", root)
    for shared in map(Path, ["suites", ".asv/npm"]):
        shared.mkdir(parents=True, exist_ok=True)
        (root / shared).parent.mkdir(exist_ok=True)
        (root / shared).symlink_to(shared.resolve())
    return [each[:7] for each in hashes]


def test_a_regression_has_its_commit_and_one_size_on_every_page(tmp_path, browser_page):
    page, problems = browser_page
    hashes = made_history(tmp_path, {"dense": dict(enumerate(COSTS)), "sparse": {0: 2.0, 3: 3.0, 4: 2.1, 5: 2.2}})
    named = f"{hashes[6]} {HOSTILE}"
    with served(tmp_path, tmp_path / "site") as (address, printed):
        assert f"{COST} +34% on dense at {named}" in printed
        page.goto(f"{address}#/regressions")
        page.wait_for_selector("#regressions-body td")
        dense, sparse = (row.locator("td").all_inner_texts() for row in page.locator("tbody tr").all())
        assert [cell.strip() for cell in dense[:3]] == ["optax step: cost", "+34%", named]
        assert sparse[1:4] == [
            "+50%",
            f"{hashes[3]} Change 3\nor an earlier one of the 3 commits since {hashes[0]}",
            f"{hashes[4]} Change 4",
        ]

        page.get_by_role("link", name=hashes[6]).click()
        assert re.search(rf"{re.escape(named)}.*cost \+34% on dense", page.inner_text(":target"), re.DOTALL)
        page.locator(":target a").click()
        page.wait_for_selector("#main-graph canvas")
        assert page.inner_text("#caption").startswith("Takes 4 AdamW steps")
        plot = "$('#main-graph').data('plot')"
        point = page.evaluate(f"{plot}.pointOffset({{x: 6, y: 1.34}})")
        position = {"x": point["left"], "y": point["top"]}
        page.hover("#main-graph", position=position)
        assert page.inner_text(".tooltip") == f"1.34 yardsticks @ {named}"
        with page.expect_popup() as opened:
            page.click("#main-graph", position=position)
        assert opened.value.inner_text(":target").startswith(named)

        page.get_by_role("link", name="Benchmark list").click()
        row = page.locator("#summarylist-body tr", has_text="optax step: cost")
        assert re.search(rf"1\.48 yardsticks\s+\+34% .*{re.escape(named)}", row.inner_text(), re.DOTALL)
        row.get_by_role("link", name=hashes[6]).click()
        assert page.inner_text(":target").startswith(named)
    assert (problems, list((tmp_path / "site").glob("regressions.xml"))) == ([], [])


def test_every_recorded_commit_is_drawn_and_no_link_is_dead(tmp_path, browser_page):
    page, problems = browser_page
    results = [json.loads(path.read_text()) for path in Path("history").glob("*/*-*.json")]
    recorded = {each["commit_hash"] for each in results}
    if not recorded <= set(subprocess.run(["git", "rev-list", "HEAD"], capture_output=True, text=True).stdout.split()):
        pytest.skip("this copy lacks the commits that were recorded")
    page.on("response", lambda response: response.ok or problems.append(response.url))
    with served(".", tmp_path / "site") as (address, _):
        links = set()
        for path, part in [("#/", "canvas"), ("#/summarylist", "td.value"), ("#/regressions", "#regressions-body td")]:
            page.goto(address + path)
            page.wait_for_selector(part)
            links.update(page.evaluate("[...document.links].map(link => link.href)"))
        page.goto(f"{address}#{COST}")
        page.wait_for_selector("#main-graph canvas")
        lengths = page.evaluate("$('#main-graph').data('plot').getData().map(series => series.data.length)")
        page.goto(f"{address}commits.html")
        commits = page.evaluate("[...document.querySelectorAll('section')].map(section => section.id)")
        links.update(page.evaluate("[...document.links].map(link => link.href)"))
    assert (sum(lengths), problems) == (sum(COST in each["results"] for each in results), [])
    assert {each[:7] for each in recorded} <= {*commits}
    pages = ["", "/", "/summarylist", "/regressions", *json.loads(Path("history/benchmarks.json").read_text())]
    known = {f"{address}{index}#{each}" for index in ("", "index.html") for each in pages}
    known |= {f"{address}commits.html#{each}" for each in ["", *commits]}
    assert {link.partition("?")[0] + "#" * ("#" not in link) for link in links} - known == set()


def test_without_npm_the_site_keeps_the_cdns_and_says_so(tmp_path, monkeypatch, caplog):
    from asv_plugin import scripts

    monkeypatch.setenv("PATH", "")
    scripts.localize(tmp_path, tmp_path / "store")
    assert "loads them from CDNs" in caplog.text

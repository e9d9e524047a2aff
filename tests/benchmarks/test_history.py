import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from benchmarks import history
from benchmarks.workloads import TIMED

pytestmark = pytest.mark.extras


def test_the_history_draws_its_graphs_without_the_internet(tmp_path, browser_page):
    page, problems = browser_page
    recorded = {json.loads(path.read_text())["commit_hash"] for path in Path("history").glob("*/*-*.json")}
    if not recorded <= set(subprocess.run(["git", "rev-list", "HEAD"], capture_output=True, text=True).stdout.split()):
        pytest.skip("this copy lacks the commits that were recorded")
    subprocess.run([sys.executable, "-m", "asv", "publish", "--no-pull", "--html-dir", tmp_path / "site"], check=True)
    history.localize(tmp_path / "site", Path(".asv/npm").resolve())
    history.caption(tmp_path / "site")
    with history.server(tmp_path / "site", 0) as server:
        assert server.server_address[0] == "127.0.0.1"
        threading.Thread(target=server.serve_forever).start()
        try:
            page.goto(f"http://127.0.0.1:{server.server_port}/#cost.track_clip_sgd_many_runs")
            page.wait_for_selector("#main-graph canvas")
            caption = page.inner_text("#caption")
            lengths = page.evaluate("$('#main-graph').data('plot').getData().map(series => series.data.length)")
        finally:
            server.shutdown()
    assert sum(lengths) >= 2
    assert caption.startswith(TIMED["clip_sgd_many_runs"].sentence)
    assert problems == []
    assert len(json.loads((tmp_path / "site/index.json").read_text())["benchmarks"]) >= 8


def test_without_npm_the_site_keeps_the_cdns_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    history.localize(tmp_path, tmp_path / "store")
    assert "loads them from CDNs" in capsys.readouterr().err

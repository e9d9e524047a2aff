"""The page of `tail` in a browser."""

import numpy as np
import pytest

import tailproof


@pytest.mark.extras
@pytest.mark.parametrize("rates", [["1e-3"], ["1e-3", "3e-2"]], ids=["one run", "compared runs"])
def test_the_tail_report_does_not_scroll_sideways_on_a_phone(tmp_path, browser_page, rates):
    page, problems = browser_page
    logs = [tmp_path / f"{'a_long_name_' * 6}lr={rate}.csv" for rate in rates]
    for scale, log in enumerate(logs, 1):
        norms = scale * (1 + np.random.default_rng(scale).pareto(1.5, 2000))
        log.write_text("step,grad_norm\n" + "".join(f"{step},{norm}\n" for step, norm in enumerate(norms)))
    tailproof.tail(logs, lipschitz=1, horizon=1000).write(tmp_path / "out")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto((tmp_path / "out/report.html").as_uri())
    page.wait_for_function("() => document.images[0].naturalWidth > 300")
    assert page.locator(".indented").count(), "the lines that do not wrap are the ones that could widen the page"
    assert (page.evaluate("document.documentElement.scrollWidth"), problems) == (360, [])

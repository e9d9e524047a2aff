"""What a result's plot shows."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from made_results import HOSTILE, made, priced, rate
from tailproof.views import confidence, panels, plots

DELTAS = np.geomspace(0.1, 1e-4, 10)


def tail(quantiles, quantity, estimate, target, allowed, **more):
    data = {"span": [0.1, 1e-4], "deltas": DELTAS.tolist(), "quantiles": [[q, 0.9 * q, 1.1 * q] for q in quantiles]}
    data |= {"quantity": quantity, "allowed": allowed, **more}
    return made("mine", "tail/first", estimate=estimate, target=target, data=data)


def test_a_rate_names_its_error_and_sets_the_theory_beside_the_fit():
    panel = panels.of_result(rate("reference.sgd", error="squared gradient norm", statistic="mean"))
    _, fit, theory, allowed = panel.series
    assert (fit.y, theory.y) == (pytest.approx([8, 2, 0.5]), pytest.approx([8, 4, 2]))
    assert [edge[-1] for edge in allowed.band] == pytest.approx([8 * 16**-0.6, 8 * 16**-0.4])
    words = " ".join(" ".join(ElementTree.fromstring(plots.of_panel(panel).svg).itertext()).split())
    for part in "The rate of sgd", "horizon T", "squared gradient norm", "theory: slope -0.5":
        assert part in words
    assert panel.reading.startswith("A point is the mean of the runs")


@pytest.mark.parametrize(
    ("law", "quantity", "estimate", "target", "last"),
    [
        (lambda delta: 5 + delta**-0.5, "power of 1/delta", 0.5, 0.0, 5 + 10**0.5 * (1 + 0.5 * np.log(1e3))),
        (lambda delta: 5 - np.log(delta), "power of log(1/delta)", 1.0, 2.0, 5 + np.log(10) * (1 + (4**2 - 1) / 2)),
        (lambda delta: 5 - 3 * np.log10(delta), "steps for a tenfold smaller delta", 3.0, 2.0, 8 + 2 * 3),
    ],
)
def test_a_tails_fit_follows_its_quantiles_and_the_theory_parts_from_it(law, quantity, estimate, target, last):
    found = tail(law(DELTAS), quantity, estimate, target, [None, target], power_of_delta=[0.0] * 3)
    _, fit, theory, _ = panels.of_result(found).series
    assert fit.y == pytest.approx(law(np.array(fit.x)))
    assert (theory.y[0], theory.y[-1]) == pytest.approx((law(0.1), last))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimate", [None, 0.0, 900.0])
def test_tied_quantiles_and_a_wild_estimate_are_still_drawn(estimate):
    found = tail([3.0] * 10, "power of 1/delta", estimate, 0.5, [0.4, 0.6])
    assert b"measured" in plots.of_panel(panels.of_result(found)).svg


def test_a_slope_that_is_unknown_gets_no_fitted_line():
    labels = [series.label for series in panels.of_result(replace(rate("mine"), estimate=None)).series]
    assert labels == ["measured", "theory: slope -0.5", "allowed"]


@pytest.mark.parametrize(
    ("targets", "lines", "sentence"),
    [
        ([3.0, 2.0], 2, "is tested."),
        ([3.0, None], 1, "has no theory at these δ."),
        ([None], 0, "is claimed at these δ."),
    ],
)
def test_the_price_of_confidence_draws_each_theory_or_says_that_there_is_none(targets, lines, sentence):
    [image] = confidence.images([priced(f"method-{i}", target) for i, target in enumerate(targets)])
    assert image.svg.count(b"stroke-dasharray") == lines + bool(lines)  # one more is in the legend
    assert (image.reading.endswith(sentence), b">method-0: 17<" in image.svg) == (True, True)


def test_an_image_file_has_its_reading_as_text():
    image = plots.of_panel(replace(panels.of_result(rate("mine")), reading=HOSTILE))
    words = "".join(ElementTree.fromstring(plots.side_by_side([image])).itertext())
    assert "</script><script>alert(1)" in words

import json

import numpy as np
import pandas as pd
import pytest

import tailproof
from calibration.logs.intervals import accuracy
from calibration.logs.laws import LAWS
from tailproof import UsageError
from tailproof.comparison import noises
from tailproof.log_analysis import samples, tables
from tailproof.log_analysis.tail_estimates import TailFit
from tailproof_reference.noise import Pareto, SubWeibull
from tailproof_reference.randomness import Source


def drawn(law, n=50_000):
    return law.sample(Source(0, range(n)), 1)[0]


@pytest.mark.parametrize("name", ["Student 1.5", "Pareto 1.5, decay", "Student 1.5, AR(0.7)"])
def test_a_power_tail_is_found_and_its_interval_covers(name):
    found = accuracy(name, 20_000, range(40))
    assert (found.power >= 0.9, found.lighter, found.coverage >= 0.88) == (True, 0, True)
    assert (found.estimate, found.high < 2.5 * found.low) == (pytest.approx(1.5, abs=0.1), True)


@pytest.mark.parametrize("name", ["Gaussian", "Weibull 3"])
def test_a_lighter_tail_is_not_taken_for_a_power_and_the_interval_of_theta_covers(name):
    found = accuracy(name, 10_000, range(40))
    assert (found.power, found.lighter >= 0.9, found.coverage >= 0.88) == (0, True, True)


def test_the_interval_allows_for_a_tail_that_nears_its_power_slowly():
    found = accuracy("level norm with spikes 3", 10_000, range(40))
    assert (found.estimate > 3.5, found.coverage >= 0.88) == (True, True)


def test_a_few_spikes_on_light_noise_lower_the_bound():
    found = accuracy("Gaussian with 2% Pareto 1.5", 2000, range(100))
    assert min(found.coverage, found.all_right) >= 0.88


def test_the_interval_allows_for_a_tail_that_still_bends_where_the_sample_ends():
    found = accuracy("product of two Student 3", 20_000, range(40))
    assert (found.estimate < 2.4, found.coverage >= 0.88) == (True, True)


def test_theta_has_no_upper_bound_where_it_may_go_on_growing(tmp_path):
    found = accuracy("Gaussian times lognormal", 20_000, range(40))
    assert (found.lighter > 0.25, found.all_right >= 0.88) == (True, True)
    sizes = (np.random.default_rng(seed).exponential(size=5000) for seed in range(20))
    found = next(each for each in map(tailproof.tail, sizes) if each["theta"] and each["theta_interval"][1] > 9)
    assert (found["theta_interval"][1], "Theta has no upper bound" in str(found)) == (np.inf, True)
    found.save(tmp_path / "tail.json")
    assert str(tailproof.Analysis.load(tmp_path / "tail.json")) == str(found)
    assert accuracy("Gaussian", 20_000, range(5)).high < 1


def test_a_lognormal_tail_gets_only_a_lower_bound():
    found = tailproof.tail(np.random.default_rng(0).lognormal(size=20_000))
    assert (found["shape"], found["interval"], found["theta_interval"]) == ("undecided", None, None)
    assert "lognormal law fits" in found.headline
    assert f"at least {found['tail_index_at_least']:.3g}" in found.headline


def test_the_shortcut_for_a_huge_sample_rejects_only_what_is_not_lognormal():
    rng, size = np.random.default_rng(0), 1_100_000
    samples = rng.lognormal(size=size), rng.lognormal(size=size) + 0.002, rng.exponential(size=size)
    assert [TailFit(np.sort(sizes)[::-1]).may_be_lognormal for sizes in samples] == [True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("n", "count"), [(2000, 200), (20_000, 100)])
def test_every_printed_interval_covers(name, n, count):
    found = accuracy(name, n, range(3000, 3000 + count))
    assert np.nanmin([found.coverage, found.sigma_coverage, found.all_right]) >= 0.88


def test_sigma_comes_from_the_fitted_tail_and_gives_the_schedules():
    law = Pareto(1.5)
    values = drawn(law)
    found = tailproof.tail(values, p=1.25, lipschitz=2, diameter=3, horizon=10**4)
    low, high = found["sigma_interval"]
    assert low < law.sigma(1.25) < high
    threshold = found["sigma"] * 10 ** (4 / 1.25)
    assert found["schedules"]["theorem-5.1"]["threshold"] == pytest.approx(threshold)
    assert found["schedules"]["theorem-4.2"]["step"] == pytest.approx(3 / threshold)
    assert tailproof.tail(values, p=1.4)["sigma_interval"][1] == np.inf  # the index may be below that p
    assert "No theorem applies" in str(tailproof.tail(values, p=1.9))
    assert tailproof.tail(1 / np.random.default_rng(0).random(10**4))["p"] is None  # an index of 1


def test_sub_weibull_noise_gets_no_index_and_a_sigma_that_meets_the_definition():
    found = tailproof.tail(drawn(SubWeibull(1, scale=3)))
    assert (found["tail_index"], found["interval"], found["p"]) == (None, None, 2)
    assert (found["theta"], found["sub_weibull_sigma"]) == (pytest.approx(1, abs=0.1), pytest.approx(3, rel=0.1))


def test_clipped_noise_is_undecided():
    sizes, rng = np.abs(drawn(Pareto(1.5))), np.random.default_rng(0)
    for clipped in np.ones(1000), np.minimum(sizes, 50), sizes * np.minimum(1, 50 / (sizes + 1e-6)):
        found = tailproof.tail(clipped, lipschitz=1)
        assert (found["shape"], found["p"], "as after clipping" in found.headline) == ("undecided", None, True)
    assert tailproof.tail(rng.random(10**6))["shape"] == "lighter"


def test_coarsely_rounded_norms_are_undecided():
    found = tailproof.tail(np.r_[np.ones(999), 5])
    assert (found["shape"], "too few distinct" in found.headline, found["threshold"]) == ("undecided", True, 1)


def test_every_form_of_the_same_samples_gives_one_answer(tmp_path, run):
    vectors = drawn(Pareto(1.5), 9000).reshape(-1, 3)
    norms = np.linalg.norm(vectors, axis=1)
    np.save(tmp_path / "vectors.npy", vectors)
    np.savez(tmp_path / "one.npz", norms)
    np.save(tmp_path / "counted.npy", np.column_stack([10 * np.arange(len(norms)), norms]))
    np.savetxt(tmp_path / "plain.txt", vectors)
    np.savetxt(tmp_path / "comment.csv", vectors, delimiter=",", header="x,y,z")
    texts = {
        "log.csv": "Noise of run 7\n\nStep;Loss;Norm\n"
        + "".join(f"{i};0,5;{str(v).replace('.', ',')}\n" for i, v in enumerate(norms)),
        "commas.csv": "norm\n" + "".join(f"{str(v).replace('.', ',')}\n" for v in norms),
        "pandas.csv": ",0,1,2\n" + "".join(f"{i},{a},{b},{c}\r\n,,,\n" for i, (a, b, c) in enumerate(vectors)),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-16" if name == "log.csv" else "utf-8-sig")
    for path in list(tmp_path.iterdir()):
        np.testing.assert_allclose(samples.samples_of(path).values, norms, rtol=1e-12, err_msg=path.name)
    frame = pd.DataFrame({"Loss": 0.5, "Size": norms}, index=norms)
    assert samples.samples_of(frame, "Size") == (pytest.approx(norms), "norms from the column Size of the frame")
    with pytest.raises(UsageError, match="no named columns"):
        tailproof.tail(vectors, column="norm")
    status, out, _ = run("tail", tmp_path / "log.csv", "--out", tmp_path / "out", "--json", tmp_path / "out.json")
    stored = json.loads((tmp_path / "out.json").read_text())
    assert (status, stored["tail_index"]) == (0, pytest.approx(tailproof.tail(norms)["tail_index"]))
    assert stored["interval"][0] < stored["tail_index"] < stored["interval"][1]
    assert run("report", tmp_path / "out.json")[:2] == (0, out)
    assert (tmp_path / "out/report.html").read_text().count("<img") >= 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("norm\ntensor(1.5)\n", r"no rows of numbers. One line is 'tensor\(1.5\)'"),
        pytest.param("1.5," * 10**5, "a line of over 128 KiB", id="one-line"),
        ("norm\n1.5\n2.5\n", "too few samples: 2"),
        ("title\nnorm\n1.5\n\noops\n", "line 5: norm is not a number: 'oops'"),
        ("x,y\n1.5,2\n3,\n", "line 3: y is empty"),
        ("step,norm\n1,\n2,\n", "the column norm of .* is empty"),
        ("loss,accuracy\n1.5,2\n", "choose it with --column"),
        ("step,loss\n1,2.5\n", "no column norm. The columns are: step, loss"),
        ("1,5\n2,25\n", "one number or two"),
        ('norm\n"1,500"\n"2,250"\n', "thousands separators"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, text, message):
    (tmp_path / "noise.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        tailproof.tail(tmp_path / "noise.csv")


def test_an_array_that_cannot_be_used_says_why_and_nothing_is_unpickled(tmp_path, monkeypatch):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.savez(tmp_path / "objects.npz", np.array([{}]))
    np.savez(tmp_path / "two.npz", a=[1.0], b=[2.0])
    np.save(tmp_path / "nan.npy", [np.inf, np.nan])
    (tmp_path / "long.csv").write_text("1.5\n" * 11)
    monkeypatch.setattr(tables, "MOST_ROWS", 10)
    for name, message in {
        "objects.npy": "nothing is unpickled",
        "objects.npz": "nothing is unpickled",
        "two.npz": "arrays a, b",
        "nan.npy": "has only NaN or inf",
        "long.csv": "over the limit",
        "absent.npy": "No such file",
    }.items():
        with pytest.raises(UsageError, match=message):
            tailproof.tail(tmp_path / name)


def test_a_chosen_column_serves_as_noise(tmp_path):
    noise = noises.recorded(np.array([3.0, 5.0])).mean(Source(0, range(100)), 4, 1)
    assert set(np.linalg.norm(noise, axis=0).round(9)) == {3, 5}
    assert set(noises.recorded(np.array([-1.0, 3.0])).mean(Source(0, range(100)), 4, 1).ravel()) == {-2, 2}
    pd.DataFrame({"loss": 0.5, "size": np.abs(drawn(Pareto(1.2)))}).to_csv(tmp_path / "log.csv")
    options = {"problems": ["huber"], "noises": [f"{tmp_path}/log.csv#size"], "only": "edge/zero", "jobs": 1}
    contests = tailproof.compare("reference.sgd", "reference.clip-sgd", **options).comparison.contests
    assert contests[-1].winner == "reference.clip-sgd"

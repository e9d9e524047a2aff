import json

import numpy as np
import pandas as pd
import pytest

import tailproof
from calibration.logs.intervals import slope_accuracy
from calibration.logs.laws import CURVES
from tailproof import UsageError
from tailproof.reports import data_of

STEPS = 2 ** np.arange(10)


def table(path, errors, steps=STEPS):
    rows = (
        f"{run},{step},{error}\n" for run, own in enumerate(errors) for step, error in zip(steps, own, strict=False)
    )
    path.write_text("run,step,error\n" + "".join(rows))
    return path


def walks(seed, runs, size=0.2):
    """Each run wanders from step^-0.5, so its steps are strongly correlated."""
    logs = size * np.random.default_rng(seed).normal(size=(runs, len(STEPS))).cumsum(axis=1)
    return np.exp(logs) / np.sqrt(STEPS)


def test_the_interval_allows_for_correlated_steps(tmp_path):
    intervals = [tailproof.fit(table(tmp_path / "runs.csv", walks(seed, 5)))["interval"] for seed in range(100)]
    assert sum(low < -0.5 < high for low, high in intervals) >= 88  # of 95 expected
    independent = 1.96 * np.std(np.log(walks(0, 1000) * np.sqrt(STEPS))) / np.std(np.log(STEPS)) / 50**0.5
    assert np.median([high - low for low, high in intervals]) / 2 > 1.4 * independent


@pytest.mark.parametrize(
    ("options", "status", "verdict"),
    [
        (["-0.5"], 0, "pass"),
        (["-0.33"], 1, "fail"),
        (["-0.33", "--at-most"], 0, "pass"),
        (["-0.55", "--strict"], 1, "inconclusive"),
    ],
)
def test_a_claimed_exponent_is_tested(tmp_path, run, options, status, verdict):
    path = table(tmp_path / "runs.csv", walks(0, 100))
    assert run("fit", path, "--json", tmp_path / "out.json", "--exponent", *options)[0] == status
    stored = json.loads((tmp_path / "out.json").read_text())
    assert (stored["verdict"], stored["interval"][0] < stored["slope"] < stored["interval"][1]) == (verdict, True)


def test_the_mean_the_range_a_bend_and_the_dependence_on_delta(tmp_path):
    sizes = np.random.default_rng(0).exponential(size=(3000, 1)) ** 2
    path = table(tmp_path / "runs.csv", sizes / np.maximum(STEPS, 16))
    assert "no single power" in str(tailproof.fit(path))
    found = tailproof.fit(path, statistic="mean", first=16)
    assert (found["slope"], found["tail_interval"][0] < 2 < found["tail_interval"][1]) == (pytest.approx(-1), True)
    assert found["tail_power"] == pytest.approx(2, abs=0.3)


def test_a_file_as_a_spreadsheet_saves_it_and_runs_of_unequal_length(tmp_path):
    errors = walks(0, 4)
    clean = table(tmp_path / "clean.csv", errors[:, :8])
    rows = table(tmp_path / "ragged.csv", [errors[0][:8], *errors[1:]]).read_text().splitlines()[:0:-1]
    body = "".join(f"{row.replace(',', ';').replace('.', ',')};\r\n;;;\r\n" for row in rows)
    (tmp_path / "saved.csv").write_text(
        f"Résultats 2026;;;\r\n\r\n Seed ;STEP;Error (abs);\r\n{body}", encoding="cp1252"
    )
    found = tailproof.fit(tmp_path / "saved.csv")
    assert found["interval"] == pytest.approx(tailproof.fit(clean)["interval"])
    assert "Some runs go on to step 512" in str(found)


def test_runs_are_named_by_any_text(tmp_path):
    clean = table(tmp_path / "clean.csv", walks(0, 4))
    named = clean.read_text().replace("\n3,", "\nseed 3,").replace("\n2,", "\n01,").replace("\n0,1,", "\n0 ,1,")
    (tmp_path / "named.csv").write_text(named)
    assert data_of(tailproof.fit(tmp_path / "named.csv")).values == data_of(tailproof.fit(clean)).values


def test_a_loss_in_a_frame(tmp_path):
    clean = table(tmp_path / "clean.csv", walks(0, 4))
    frame = pd.read_csv(clean).assign(Loss=lambda rows: rows.pop("error") + 50)
    assert "does not even halve" in str(tailproof.fit(frame, column="loss"))
    assert tailproof.fit(frame, column="Loss", minimum=50)["interval"] == pytest.approx(
        tailproof.fit(clean)["interval"]
    )


@pytest.mark.parametrize("name", ["a random walk in log step", "lognormal AR(0.99) factors", "SGD, Gaussian noise"])
def test_the_interval_of_one_run_covers_when_its_steps_are_correlated(name):
    assert slope_accuracy(name, 1, "geometric", range(100))[0] >= 0.88


def test_the_interval_of_a_mean_covers_when_single_runs_dominate_it():
    assert slope_accuracy("independent Pareto 1.5 factors", 5, "mean", range(100))[0] >= 0.88


@pytest.mark.slow
@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize(("runs", "statistic"), [(1, "geometric"), (2, "geometric"), (5, "geometric"), (20, "mean")])
def test_the_interval_covers_for_every_curve(name, runs, statistic):
    statistic = statistic if CURVES[name][2] else "geometric"  # the mean of these is no power
    assert slope_accuracy(name, runs, statistic, range(3000, 3300))[0] >= 0.88


def test_one_run_gets_a_narrow_interval_and_says_what_it_leaves_out(tmp_path, run):
    steps = np.arange(10, 5000, 10)
    losses = 2 + np.random.default_rng(0).lognormal(0, 0.02, len(steps)) / steps**0.5
    (tmp_path / "train.log").write_text("".join(map("step:{} loss:{}\n".format, steps, losses)))
    status, out, _ = run("fit", tmp_path / "train.log", "--minimum", 2, "--exponent", -0.5, "--json", tmp_path / "j")
    stored = json.loads((tmp_path / "j").read_text())
    assert (status, stored["verdict"], stored["runs"]) == (0, "pass", 1)
    assert -0.53 < stored["interval"][0] < stored["slope"] < stored["interval"][1] < -0.47
    assert "leaves out the variation between seeds" in out
    with pytest.raises(UsageError, match="--minimum"):  # or a loss that tends to 2 would fail a true claim
        tailproof.fit(tmp_path / "train.log", exponent=-0.5)


def test_several_files_and_their_folder_are_the_runs_of_one_table(tmp_path, run):
    errors, folder = walks(0, 4), tmp_path / "logs"
    folder.mkdir()
    for seed, own in enumerate(errors):
        pd.DataFrame({"step": STEPS, "loss": own}).to_csv(folder / f"{seed}.csv")
    expected = tailproof.fit(table(tmp_path / "runs.csv", errors))["interval"]
    for given in [folder], [*folder.iterdir()]:
        assert run("fit", *given, "--json", tmp_path / "out.json")[0] == 0
        assert json.loads((tmp_path / "out.json").read_text())["interval"] == pytest.approx(expected)


def test_runs_that_were_logged_at_different_steps_are_interpolated():
    steps = [np.arange(first, 1000, 7) for first in (1, 2, 3)]
    found = tailproof.fit([pd.DataFrame({"step": own, "error": own[0] * own**-0.7}) for own in steps])
    assert (found["slope"], found["runs"], "interpolated" in str(found)) == (pytest.approx(-0.7), 3, True)


@pytest.mark.parametrize("spelling", ["nan", "inf", ""])
def test_a_run_that_diverged_is_named_and_left_out_and_no_rate_passes(tmp_path, spelling):
    errors = walks(0, 4, size=0.001)
    path = table(tmp_path / "runs.csv", [*errors[:3], [*errors[3, :6], *[spelling] * 4]])
    found, others = (tailproof.fit(each, exponent=-0.5) for each in (path, table(tmp_path / "three.csv", errors[:3])))
    assert (found["diverged"], found["runs"], found["interval"]) == (["3"], 3, others["interval"])
    assert (found["verdict"], others["verdict"]) == ("inconclusive", "pass")
    assert [(each["run"], each["step"]) for each in found["events"]] == [("3", 64)]
    assert "The fit is of the other runs alone" in str(found)
    assert tailproof.fit(path, last=32)["diverged"] == []


def test_a_run_that_recovers_from_an_overflow_has_not_diverged(tmp_path):
    errors = walks(0, 4)
    errors[1, 4] = np.inf
    found = tailproof.fit(table(tmp_path / "runs.csv", errors))
    assert (found["diverged"], found["runs"], "recovered" in str(found)) == ([], 4, True)


GOOD = "".join(f"{run},{step},0.5\n" for run in "abc" for step in (1, 2, 3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("run,step,gap,lr\na,1,0.5,0.1\n", "no column error. The columns are: run, step, gap, lr"),
        ("loss,lr\n0.5,0.1\n", "no column step"),
        ("step,error\n" + "1,0.5\n2,0.4\n3,0.3\n" * 2, "starts again at step 1, after step 3"),
        ("run,step,error\n-,[s],(m)\na,0,oops\n" + GOOD, "line 3: error is not a number: 'oops'"),
        ("run,step,error\n" + GOOD + ",4,1\n", "line 11: run is empty"),
        ("run,step,error\n" + GOOD.replace("c,", "b,"), "the run b in .* starts again at step 1"),
        ("run,step,error\n" + GOOD.replace(",1,", ",0,"), "too few steps"),
        ("run,step,error\n" + GOOD.replace("0.5", "-0.5"), "negative error"),
        ("run,step,error\n" + GOOD.replace("0.5", "0", 1), "no logarithm"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, text, message):
    (tmp_path / "runs.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        tailproof.fit(tmp_path / "runs.csv")

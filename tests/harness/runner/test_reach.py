"""A report says what the checks reached."""

import json

import pytest

import tailproof
from made_results import made
from tailproof.records.results import ReportData
from tailproof.runner.reach import LINES, with_reach

SOURCE = """\
import itertools
import tailproof
from helper import scaled

def unused(x):
    return x

@tailproof.implements("sgd")
def mine(oracle, x, *, step):
    for t in itertools.count(1):
        g = oracle.gradient(x)
        if t > 10**9:
            g = -g
            g = unused(g)
        if x is None:
            raise ValueError("no point")
        x = oracle.project(x - scaled(g, step(t)))
        yield x
"""
HELPER = """\
def scaled(g, step):
    if step >= 0:
        return step * g
    else:
        return "<b>"
"""


def test_the_lines_that_never_ran_are_named_in_every_view(run, tmp_path, monkeypatch):
    folder = tmp_path / "code [1]"
    folder.mkdir()
    (folder / "mine.py").write_text(SOURCE)
    (folder / "helper.py").write_text(HELPER)
    monkeypatch.chdir(tmp_path)
    status, shown, _ = run("check", "code [1]/mine.py", "--only", "edge/zero,edge/large", "--jobs", 1, "--out", "out")
    assert status == 0
    assert "Of 11 statements in its own code, 3 never ran" in shown
    for text in shown, (tmp_path / "out/report.html").read_text().replace("&gt;", ">"):
        assert "code [1]/mine.py:13-14  where t > 10 ** 9" in text
        assert "code [1]/helper.py:5  unless step >= 0" in text
    saved = (tmp_path / "out/results.json").read_text()
    assert str(tmp_path) not in saved
    assert ReportData.from_data(json.loads(saved)).to_json() == saved
    assert not list(tmp_path.rglob(".coverage*"))


def test_the_checks_of_a_target_are_summed_up():
    parts = [
        {"dtypes": ["float64"], "largest_tensor": 600, "options": ["step"], "resolution": 1e-14},
        {"dtypes": ["float64"], "largest_tensor": 8, "options": ["amsgrad"], "resolution": 1e-6},
        {"dtypes": ["bfloat16"], "resolution": 0.05},
    ]
    results = tuple(made("f", f"step/{i}", data={"reached": part, LINES: {}}) for i, part in enumerate(parts))
    reach = with_reach(ReportData(0, "quick", {}, (*results, made("reference.sgd", "edge/zero")))).reached
    assert [*reach] == ["f"]
    assert (reach["f"].dtypes, reach["f"].largest_tensor) == (["bfloat16", "float64"], 600)
    assert (reach["f"].options, reach["f"].resolution) == (["amsgrad", "step"], {"float64": 1e-14, "bfloat16": 0.05})


@pytest.mark.extras
def test_a_library_class_is_traced_with_its_parent_and_without_the_base_of_all_optimizers():
    reach = tailproof.check("torch.optim:AdamW", only="edge/zero", jobs=1).reached["torch.optim:AdamW"]
    assert "torch/optim/adam.py" in {each.file for each in reach.never_ran}
    assert "torch/optim/optimizer.py" not in {each.file for each in reach.never_ran}
    assert "where amsgrad" in {each.text for each in reach.never_ran}


@pytest.mark.extras
@pytest.mark.slow
def test_the_back_end_of_keras_is_no_part_of_an_optimizer():
    reach = tailproof.check("keras.optimizers:Adam", only="edge/zero", jobs=1).reached["keras.optimizers:Adam"]
    assert {each.file for each in reach.never_ran} == {"keras/src/optimizers/adam.py"}
    assert "where self.amsgrad" in {each.text for each in reach.never_ran}

import csv
import gc
import itertools
import math
import random
import runpy
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tailproof
from tailproof import Report, UsageError
from tailproof.comparison.models.design import ModelRaceDesign
from tailproof.comparison.models.finding import located
from tailproof.comparison.models.jobs import Work
from tailproof.errors import OutOfMemory
from tailproof.records.numbers import DIVERGED, number
from tailproof.targets.finding import expand, parse
from tailproof.views import model_tables

pytestmark = pytest.mark.extras
torch = pytest.importorskip("torch")

FILE = "tests/harness/comparison/networks.py"
OWN = runpy.run_path(FILE)
LINEAR = OWN["linear"]
SMALL = {"steps": 8, "runs": 3, "trials": 8}


@pytest.fixture
def here(monkeypatch, done_here):
    monkeypatch.setattr("tailproof.comparison.models.probes._TIMED_SECONDS", 0)
    return done_here


def work(model, steps=8, **design):
    return Work(located(f"{FILE}:{model}" if isinstance(model, str) else model), ModelRaceDesign(steps, 3, 8, **design))


def target(named):
    [only] = expand([parse(named)])
    return only


def final(model, named, steps=8, schedule="cosine", **values):
    return work(model, steps, schedule=schedule).train(target(named), values, 5, [])["losses"][-1]


def held_out_loss(given, module):
    return np.mean([given.loss(module.eval(), batch).item() for batch in given.held_out])


def pasted(lines, given, steps, seed):
    """A user's own loop around the lines."""
    torch.manual_seed(seed)
    names = {"model": given.make()}
    exec("\n".join(lines), names)
    epochs = (given.batches() if callable(given.batches) else given.batches for _ in itertools.count())
    for batch in itertools.islice(itertools.chain.from_iterable(epochs), steps):
        names["optimizer"].zero_grad()
        given.loss(names["model"], batch).backward()
        names.get("step", names["optimizer"].step)()
    getattr(names["optimizer"], "eval", int)()
    return held_out_loss(given, names["model"])


def without_times(report):
    race = report.model_comparison
    return replace(race, entries=[replace(entry, milliseconds=None) for entry in race.entries])


@pytest.mark.usefixtures("here")
def test_a_race_names_its_winner_and_the_lines_that_it_prints_give_the_raced_loss(run, tmp_path):
    slow = "torch.optim:SGD(lr=1e-4)"
    options = ["--model", f"{FILE}:linear", "--steps", 24, "--runs", 6, "--trials", 10, "--jobs", 1, "--out", tmp_path]
    status, out, err = run("compare", slow, "torch.clip-sgd", f"{FILE}:Fragile", *options)
    race = Report.load(tmp_path / "results.json").model_comparison
    fixed, clipped, fragile = race.entries
    assert (status, race.winner, "KeyError in step 1" in fragile.error) == (1, "torch.clip-sgd", True)
    assert "Fragile is left out" in err
    assert "should take about" in err
    assert (fixed.tuned, len(clipped.trials), "rate is fixed" in fixed.notes[0]) == ({}, 10, True)

    lines = out[out.index("import math") :].partition("\n\n")[0].splitlines()
    assert pasted(lines, LINEAR, 24, race.seeds[1]) == clipped.finals[1]
    exec("\n".join(model_tables.repetition(race, clipped, 2)), names := {})
    assert held_out_loss(LINEAR, names["model"]) == clipped.finals[2]

    rows = [row for row in csv.DictReader((tmp_path / "model_runs.csv").open()) if row["step"] == "24"]
    assert [float(row["loss"]) for row in rows] == [*clipped.finals, *fixed.finals]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (page.count("<img"), "torch.clip-sgd wins</h1>" in page) == (6, True)
    assert run("report", tmp_path / "results.json")[:2] == (1, out)
    margin = "The second, {}, is behind by {} [{}, {}]".format(slow, *map(number, race.gaps[slow]))
    for words in margin, "SGD on 5 parameters: lr=0.0001, momentum=0,", f"tuned: rate {clipped.tuned['step']:g} and":
        assert (words in " ".join(out.split()), words in page) == (True, True)


def test_every_argument_is_shown_as_the_optimizers_hold_it():
    muon, adamw, recipe = work("awkward").code(target(f"{FILE}:muon_with_adamw"), {"step": 0.5})["arguments"]
    assert muon.startswith("Muon on 64 parameters: lr=0.5, weight_decay=0.25, momentum=0.95,")
    assert adamw.startswith("AdamW on 34 parameters: lr=0.25, betas=(0.9, 0.999), eps=1e-08, weight_decay=0.01,")
    assert recipe == "muon_with_adamw: decay=0.25"
    for named, shown in {"reference.sgdm": "momentum=0.9", "optax:adam(b1=0.5)": "b1=0.5"}.items():
        [line] = work("linear").code(target(named), {"step": 0.5})["arguments"]
        assert (shown in line, "step" in line, "learning_rate" in line) == (True, False, False)


@pytest.mark.usefixtures("here")
def test_a_recipe_gets_the_length_of_the_race_even_in_its_trial_and_untrained_tensors_are_named():
    notes = work("awkward").try_out(target(f"{FILE}:with_warm_up"))["notes"]
    assert notes[-1] == "it is given 3 tensors that it does not train, the first of them unused"


@pytest.mark.usefixtures("here")
def test_the_checks_run_a_recipe_with_names_and_several_optimizers():
    def recipe(named_parameters, lr):
        return [torch.optim.SGD([param], lr=lr, momentum=0.9) for _, param in named_parameters]

    report = tailproof.check(recipe, only="law/resume", jobs=1)
    assert {each.verdict for each in report.results} == {"pass"}


@pytest.mark.usefixtures("here")
def test_a_recipe_that_needs_both_kinds_of_tensor_gets_no_error_and_no_pass_for_groups():
    def recipe(named_parameters, lr):
        return [torch.optim.SGD([p for _, p in named_parameters if (p.ndim > 1) == flag], lr) for flag in (True, False)]

    report = tailproof.check(recipe, only="law/absent-gradients,law/groups", jobs=1)
    assert {each.check: each.verdict for each in report.results} == {
        "law/absent-gradients": "pass",
        "law/groups": "skip",
    }


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("wsd:0.2:0.4", [0.5, 1, 1, 1, 1, 1, 1, 0.75, 0.5, 0.25]),
        ("wsd", [1] * 9 + [0.5]),
        ("constant:0.4", [0.25, 0.5, 0.75] + [1] * 7),
    ],
)
def test_a_schedule_warms_up_holds_and_decays(schedule, factors):
    assert [*map(ModelRaceDesign(10, 3, 8, schedule).factor(), range(10))] == factors


@pytest.mark.parametrize("schedule", ["cosine:0.1:0.2", "wsd:0.6:0.6", "wsd:x", "linear:1"])
def test_shares_that_make_no_schedule_are_refused(schedule):
    with pytest.raises(UsageError, match="a warm-up is a share"):
        ModelRaceDesign(10, 3, 8, schedule).factor()


@pytest.mark.parametrize(
    ("named", "weights"),
    [
        ("torch.optim:ASGD(lambd=0, t0=0)", [0, 0.5, 0.5]),
        ("keras.optimizers:SGD(use_ema=True, ema_momentum=0.5)", [0.25, 0.25, 0.5]),
    ],
)
def test_a_run_is_scored_at_the_average_that_its_optimizer_keeps(named, weights):
    def trained(named, steps):
        return tailproof.train(named, LINEAR, step=0.1, steps=steps, schedule="constant", seed=5).weight.detach()

    average = sum(weight * trained("torch.sgd", steps) for steps, weight in enumerate(weights, start=1))
    assert trained(named, 3).numpy() == pytest.approx(average.numpy(), abs=1e-5)
    losses = work("linear", 3, schedule="constant").train(target(named), {"step": 0.1}, 5, range(3))["losses"]
    assert losses[2:] == [final("linear", named, steps, "constant", step=0.1) for steps in (2, 3)]


@pytest.mark.usefixtures("here")
def test_a_race_in_which_nothing_trains_says_so_and_a_name_stays_text(tmp_path):
    name = "=<b>\x1b[1m"
    wild = tailproof.from_torch(lambda params: torch.optim.SGD(params, lr=1e30), name=name)
    report = tailproof.compare(wild, "torch.optim:SGD(lr=1e20)", model=LINEAR, jobs=1, out=tmp_path, **SMALL)
    assert (report.model_comparison.winner, str(report).count("3 of 3")) == (None, 2)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("&lt;b&gt;" in page, "<b>" in page, "\x1b" in page + str(report)) == (True, False, False)


@pytest.mark.parametrize(
    ("named", "values"),
    [
        ("torch.clip-sgdm", {"step": 0.05, "threshold": 0.5}),
        ("torch.optim:Adam(betas=(0.5, 0.9))", {"step": 0.05}),
        ("torch.optim:AdamW(weight_decay=0.5)@adamw", {"step": 0.05}),
        (f"{FILE}:clipped", {"step": 0.05, "threshold": 0.5}),
        (f"{FILE}:with_scheduler", {"step": 0.05}),
        (f"{FILE}:muon_with_adamw", {"step": 0.05}),
        (f"{FILE}:with_warm_up", {"step": 0.05}),
        ("pytorch_optimizer:ScheduleFreeAdamW", {"step": 0.05}),
        ("pytorch_optimizer:Muon", {"step": 0.05}),
    ],
)
def test_the_lines_of_an_optimizer_train_as_the_race_does(named, values):
    """The race also measures the loss at every step, which must disturb neither dropout nor BatchNorm."""
    awkward = work("awkward", schedule="linear:0.3")
    losses, code = awkward.train(target(named), values, 5, range(8))["losses"], awkward.code(target(named), values)
    assert pasted(code["lines"], OWN["awkward"], 8, 5) == losses[-1] < losses[0]
    assert ("weight_decay=0.5" in "".join(code["lines"])) == ("weight_decay" in named)
    assert held_out_loss(OWN["awkward"], eval(f"{code['call']}5)")) == losses[-1]


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("torch.clip-sgdm", "reference.clip-sgdm", {"step": 0.05, "threshold": 0.5}),
        ("torch.clip-sgd", "examples/clip_sgd.py:plain", {"step": 0.05, "threshold": 0.5}),
        ("torch.sgdm", "optax.sgdm", {"step": 0.05}),
        ("torch.sgd", f"{FILE}:in_halves", {"step": 0.05}),
        ("torch.sgd", f"{FILE}:Drawing", {"step": 0.05}),
        pytest.param("torch.sgd", "keras.sgd", {"step": 0.05}, marks=pytest.mark.slow),
    ],
)
def test_one_algorithm_in_two_forms_meets_the_same_batches_and_dropout(first, second, values):
    assert final("awkward", second, **values) == pytest.approx(final("awkward", first, **values), rel=1e-4)


def test_a_program_trains_run_after_run(tmp_path):
    subprocess.run(["cc", "examples/clip_sgd.c", "-o", tmp_path / "clip", "-lm"], check=True)
    values = {"step": 0.05, "threshold": 0.5}
    for _ in range(2):
        own = final("linear", f"exec:{tmp_path}/clip@clip-sgd", **values)
        assert own == pytest.approx(final("linear", "reference.clip-sgd", **values))
        gc.collect()


def test_two_gradients_of_one_batch_cost_two_steps_and_agree():
    model = replace(LINEAR, make=lambda: torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(4, 1)))
    assert final(model, f"{FILE}:twice", 8, step=0.1) == pytest.approx(final(model, "torch.sgd", 4, step=0.1), rel=1e-5)
    assert final(model, f"{FILE}:twice", 9, "constant", step=0.1) == final(
        model, f"{FILE}:twice", 8, "constant", step=0.1
    )


@pytest.mark.parametrize("named", ["torch.sgd", "reference.sgd"])
def test_a_loss_that_raises_on_a_ruined_model_is_a_divergence(named):
    def likelihood(model, batch):
        return -torch.distributions.Normal(model(batch[0]), (-model.bias.square()).exp()).log_prob(batch[1]).mean()

    answer = work(replace(LINEAR, loss=likelihood)).train(target(named), {"step": 1e3}, 5, [0])
    assert (answer["losses"][1], answer["breakdown"]) == (DIVERGED, "the loss raised ValueError in step 2")
    with pytest.raises(FloatingPointError, match="diverged"):
        tailproof.train(named, LINEAR, step=1e9, steps=20)


def test_a_loss_that_runs_out_of_memory_once_is_no_divergence():
    calls = iter(range(100))

    def loss(model, batch):
        if next(calls) == 0:
            raise MemoryError
        return LINEAR.loss(model, batch)

    from tailproof.comparison.models.subject import PlacedModel, Run  # which imports PyTorch

    with pytest.raises(OutOfMemory):
        Run(PlacedModel(replace(LINEAR, loss=loss), "cpu"), 1).evaluate()


def test_a_module_is_copied_and_a_part_that_is_frozen_stays_so():
    module = OWN["make_awkward"]()
    module[2].eval()
    loader = torch.utils.data.DataLoader(OWN["ROWS"], 16, shuffle=True, generator=torch.Generator())
    model = tailproof.Model(module, loader, OWN["popping"])
    assert work(model).examine()["parameters"] == 72 + 16 + 9 + 1
    trained = tailproof.train("reference.adamw", model, step=0.1, steps=4)
    unchanged = {name for name, value in trained.state_dict().items() if value.equal(module.state_dict()[name])}
    assert {"0.weight", "2.running_mean", "unused"} <= unchanged
    assert "1.weight" not in unchanged


def test_a_resumed_race_repeats_no_run_and_keeps_the_steps_of_its_minutes(here, tmp_path, monkeypatch):
    def interrupt(done, total):
        if done == 12:
            raise KeyboardInterrupt

    options = {"model": LINEAR, "runs": 3, "trials": 8, "jobs": 1}
    whole = tailproof.compare("torch.sgd", "reference.sgd", steps=10, **options)
    jobs, options = len(here), options | {"minutes": 1, "out": tmp_path}
    assert whole.model_comparison.winner is None
    monkeypatch.setattr("tailproof.comparison.models.finding._MOST_SENT", 0)  # so the model travels in a file
    monkeypatch.setattr("tailproof.views.folder.views_of", lambda *_: {})
    monkeypatch.setattr("tailproof.comparison.models.budget.affordable_steps", lambda *_: 10)
    with pytest.raises(KeyboardInterrupt):
        tailproof.compare("torch.sgd", "reference.sgd", progress=interrupt, **options)
    here.clear()
    monkeypatch.setattr("tailproof.comparison.models.budget.affordable_steps", lambda *_: 20)
    resumed = tailproof.compare("torch.sgd", "reference.sgd", resume=True, **options)
    assert without_times(resumed).entries == without_times(whole).entries
    assert len(here) == jobs - 9  # of the 12, three were probes
    with pytest.raises(UsageError, match="the code of the model has changed"):
        tailproof.compare(
            "torch.sgd", "reference.sgd", resume=True, **options | {"model": replace(LINEAR, held_out=None)}
        )


def test_a_model_is_known_again_by_the_values_of_its_tensors():
    copies = [replace(LINEAR, held_out=[torch.full([3], value)]) for value in (1.0, 1.0, 2.0)]
    first, same, other = (located(model).fingerprint for model in copies)
    assert first == same != other


@pytest.mark.usefixtures("prepared_here")
def test_a_cluster_gives_the_same_race(request):
    from distributed import LocalCluster

    race = {"model": f"{FILE}:awkward", **SMALL}
    local = {"protocol": "tcp://", "host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        remote = tailproof.compare("torch.sgd", "reference.nsgd", scheduler=cluster.scheduler_address, **race)
    request.getfixturevalue("here")
    assert without_times(remote) == without_times(tailproof.compare("torch.sgd", "reference.nsgd", jobs=1, **race))


def shuffled_in_place(rows=[*OWN["batches"]()]):  # noqa: B006, B008
    random.shuffle(rows)
    return rows


def seeded():
    torch.manual_seed(0)
    return torch.nn.Linear(4, 1)


def failing_later():
    yield from OWN["batches"]()
    yield torch.ones(2, 3), torch.ones(2, 1)


SHARED = torch.nn.Linear(4, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"make": lambda: None}, "must return a torch.nn.Module"),
        ({"make": lambda size: None}, r"make\(\) raised TypeError"),
        ({"make": lambda: SHARED}, "the same parameters twice"),
        ({"make": seeded}, "every seed gives the same run"),
        ({"make": lambda: torch.nn.LazyLinear(1)}, "lazy parameters"),
        ({"make": lambda: torch.nn.Linear(4, 1).requires_grad_(False)}, "no parameter that requires"),
        (
            {"make": lambda: torch.nn.Linear(5, 1)},
            r"in step 1, the model's loss raised RuntimeError.*networks.py, line",
        ),
        ({"batches": []}, "gave no batch"),
        ({"batches": iter([1])}, "only once"),
        ({"batches": 3}, "not iterable"),
        ({"batches": (OWN["X"], OWN["X"])}, "batches looks like a single batch"),
        ({"held_out": {"inputs": OWN["X"]}}, "held_out looks like a single batch"),
        ({"held_out": [OWN["X"], OWN["Y"]]}, "bare tensors, and its batches do not"),
        ({"batches": torch.utils.data.TensorDataset(OWN["X"], OWN["Y"])}, "Wrap it in a DataLoader"),
        ({"loss": torch.nn.MSELoss()}, "needs a function around it"),
        ({"loss": torch.nn.functional.mse_loss}, "needs a function around it"),
        ({"batches": shuffled_in_place}, "with the same seed differ"),
        ({"batches": failing_later}, "in step 5, the model's loss raised"),
        ({"held_out": lambda: itertools.repeat(0)}, "over 1,000 batches"),
        ({"held_out": [(torch.ones(1, 4), torch.full((1, 1), math.nan))]}, "was nan on a batch of held_out"),
        ({"loss": lambda model, batch: model(batch[0])}, r"returned shape \(16, 1\)"),
        ({"loss": lambda model, batch: 1.0}, "returned float"),
        ({"loss": lambda model, batch: model(batch[0]).sum().detach()}, "does not require grad"),
    ],
)
@pytest.mark.usefixtures("here")
def test_a_mistake_in_the_model_is_named(changes, message):
    with pytest.raises(UsageError, match=message):
        tailproof.compare("torch.sgd", model=replace(LINEAR, **changes), jobs=1, **SMALL)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["reference.nscg-m"], "it is compositional"),
        (["examples/clip_sgd.py:self_tuned"], "nothing can be raced"),
        (["torch.optim:LBFGS"], "needs a closure"),
        (["torch.optim:Muon"], "only supports 2D"),
        (["torch.sgd", "--device", "cuda:99"], "cannot use the device 'cuda:99'"),
        (["torch.sgd", "--device", "gpu"], "cannot use the device 'gpu'"),
        (["torch.sgd", "--noise", "gaussian"], "leave out --problem and --noise"),
        (["torch.sgd", "--model", f"{FILE}:batches"], "a model is a tailproof.Model"),
        (["torch.sgd", "--model", f"{FILE}:absent"], "has no 'absent'"),
        (["torch.sgd", "--model", FILE], "named as file.py:name"),
    ],
)
@pytest.mark.usefixtures("here")
def test_a_wrong_call_is_refused_and_leaves_no_folder(run, tmp_path, words, message):
    status, out, err = run("compare", "--model", f"{FILE}:linear", "--jobs", 1, "--out", tmp_path / "out", *words)
    assert (status, out, Path(tmp_path / "out").exists()) == (2, "", False)
    assert message in err


@pytest.mark.usefixtures("here")
def test_complex_parameters_count_whole_and_are_not_cut_to_a_real_vector():
    def make():
        return torch.nn.Linear(4, 1, dtype=torch.cfloat)

    model = tailproof.Model(make, OWN["X"].split(16), lambda model, x: model(x.cfloat()).imag.mean())
    assert work(model).examine()["gradient_norm"] >= 1  # the bias alone has the gradient i
    with pytest.raises(UsageError, match="cannot be given complex parameters"):
        work(model).try_out(target("reference.sgd"))


def test_the_options_of_a_model_need_one():
    with pytest.raises(UsageError, match="--steps needs --model"):
        tailproof.compare("torch.sgd", steps=10)

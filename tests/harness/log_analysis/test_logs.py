"""What is read from logs as their writers leave them."""

import json
from pathlib import Path

import numpy as np
import pytest

import tailproof
from tailproof import UsageError
from tailproof.comparison import inputs
from tailproof.execution.dispatch import dispatcher
from tailproof.log_analysis import logs, sources
from tailproof.log_analysis.columns import Quantity
from tailproof.log_analysis.loggers import LOSSES
from tailproof.log_analysis.samples import noise_of, samples_of

LOGS = Path(__file__).parent / "logs"
STEPS, NORMS, LOSS = [10, 20, 30], [14.5, 3.25, 1.5], [2.5, 1.75, 1.25]


def losses(given):
    return sources.curves_of(given, Quantity(None, LOSSES, ""))


def read(curves):
    return curves.steps.tolist(), curves.values.tolist()


@pytest.mark.parametrize("name", ["trainer_state.json", "log.jsonl", "train.log"])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_log_gives_its_training_records(file, name, encoding, end):
    path = file((LOGS / name).read_text().replace("\n", end), name, encoding)
    assert (read(noise_of(path, None)), read(losses(path))) == ((STEPS, NORMS), (STEPS, LOSS))


@pytest.mark.parametrize(
    "line",
    [
        "step={0} loss={1} grad_norm={2}\r",
        "step {0} | loss: {1} | lr 6.0e-05 | norm: {2} | dt: 555.3ms | tok/sec: 944104.07\n",
        " [2026-04-13 23:42:47] iteration {0}/ 100 | time per iter (ms): 9.8 | lm loss: {1:E} | grad norm: {2} |\n",
        "12:00:01 - INFO - \x1b[31mstep: {0}  \x1b[32mloss:  {1}  \x1b[38;2;1mgrad_norm: {2}\x1b[39m\n",
        "\r 1%| | 1/9 [00:00<00:53]\r  \r{{'loss': '{1}', 'grad_norm': '{2}', 'step': {0}}}\n",
        "finished step={0}, val loss=9, loss=tensor({1}, device='cpu'), Grad Norm={2}.\n",
        "step {0:4}/99 | loss {1} (+nanz)| norm {2} (+0.31z)| lr 2.86e-06 | 27.72 ms | 39.4% bf16 MFU\nval loss 9.1\n",
        "step {0}: train loss 9.1, val loss 9.2\niter {0}: loss {1}, norm {2}, time 13.86ms, mfu 26.88%\n",
        "s:{0} tel:9.1\ns:{0} trl:{1} lr:0.000300 norm:{2}\n",
        "epoch 001:  7 / 90 loss={1}, ppl=9.1, num_updates={0}, lr=0.001, gnorm={2}, loss_scale=128\n",
        "step={0} train: loss={1} norm={2} val: loss=9\n",
        '{{"_step": {0}, "train": {{"loss": {1}, "grad_norm": {2}}}, "eval": {{"loss": null}}, "tags": [1]}}\n',
    ],
)
def test_lines_as_training_scripts_print_them(file, line):
    path = file("".join(map(line.format, STEPS, LOSS, NORMS)))
    assert (read(noise_of(path, None)), read(losses(path))) == ((STEPS, NORMS), (STEPS, LOSS))


@pytest.mark.parametrize(
    ("line", "steps", "note"),
    [
        ("{step} val 9.1\n{step} hella 0.25\n{step} train {loss}\n", [10, 20, 30, 40], None),
        ("epoch {epoch} step {within} loss {loss}\n", [10, 20, 30, 40], "counted on"),
        ("INFO - Epoch [{epoch}][{within}/20]\tlr: 0.02, loss_cls: 9.1, loss: {loss}\n", [10, 20, 30, 40], None),
        ("INFO Train: [{epoch}/9][{within}/20]\teta 0:25:26\tloss {loss} (9.1)\tmem 16MB\n", [10, 20, 30, 40], None),
        ("{{'loss': {loss}, 'epoch': 0.0{epoch}}}\n", [1, 2, 3, 4], "numbered"),
    ],
)
def test_a_log_that_does_not_count_its_steps_from_the_start(file, line, steps, note):
    rows = [(10, 1, 10, 2.5), (20, 1, 20, 1.75), (30, 2, 10, 1.25), (40, 2, 20, 1.125)]
    text = "".join(line.format(step=s, epoch=epoch, within=within, loss=loss) for s, epoch, within, loss in rows)
    found = losses(file(text))
    assert read(found) == (steps, [*LOSS, 1.125])
    assert [note in each for each in found.notes] == [True] * bool(note)


def test_settings_and_a_progress_bar_add_no_samples(file):
    noise = noise_of(
        file("seed=42\ngrad_norm: 1.0\n" + (LOGS / "train.log").read_text().replace("norm", "grad_norm")), None
    )
    assert (read(noise), "the first at line 2" in noise.notes[0]) == ((STEPS, NORMS), True)
    bar = "".join(f"{done}/3 [norm={norm}]\r" * 2 for done, norm in enumerate(NORMS))
    assert samples_of(file(bar)).values.tolist() == NORMS


def test_lightning_has_one_run_with_blank_cells():
    found = losses(LOGS / "lightning.csv")
    assert (len(found.names), found.column, read(found)) == (1, "train_loss", (STEPS, LOSS))
    assert tailproof.fit(LOGS / "lightning.csv")["runs"] == 1


def test_weights_and_biases_has_its_runs_side_by_side():
    found = losses(LOGS / "wandb.csv")
    assert (found.names, read(found)) == (["run-a", "run-b"], ([*STEPS, 10, 30], [*LOSS, 2.4, 1.3]))
    assert tailproof.fit(LOGS / "wandb.csv")["runs"] == 2
    assert read(noise_of(LOGS / "wandb.csv", "run-b - loss")) == ([10, 30], [2.4, 1.3])


def test_overflowed_steps_are_kept_for_the_timeline(file):
    overflows = '{"step": 1, "norm": Infinity}\n{"step": 2, "norm": NaN}\n'
    lines = file(overflows + (LOGS / "log.jsonl").read_text().replace("grad_", ""))
    for path in LOGS / "mixed-precision.csv", lines:
        noise = noise_of(path, None)
        assert (len(noise.values), read(noise.only(np.isfinite(noise.values)))) == (5, (STEPS, NORMS))


def test_a_run_that_was_resumed_counts_each_step_once_and_an_unfinished_line_is_left_out(file):
    records = [
        json.dumps({"step": step, "norm": norm}) for step, norm in [(10, 14.5), (20, 9), (30, 9), (20, 3.25), (30, 1.5)]
    ]
    noise = noise_of(file("\n".join(records) + '\n{"step": 40, "no'), None)
    assert (read(noise), "resumed" in noise.notes[0], "cut short" in noise.notes[1]) == ((STEPS, NORMS), True, True)


def test_a_folder_has_a_run_for_each_log_and_none_for_checkpoints_or_settings(file, tmp_path):
    state = json.loads((LOGS / "trainer_state.json").read_text())
    file(json.dumps(state), "a/checkpoint-30/trainer_state.json")
    file(json.dumps({"log_history": state["log_history"][:2]}), "a/checkpoint-20/trainer_state.json")
    file('{"loss": 7, "norm": 8, "step": 9}', "a/vocab.json")
    file("0 1\n2 3\n", "a/merges.txt")
    file("step,loss,grad_norm\n10,3,4\n", "b/metrics.csv")
    noise = noise_of(tmp_path, None)
    assert (len(noise.names), noise.values.tolist(), losses(tmp_path).values.tolist()) == (2, [*NORMS, 4], [*LOSS, 3])
    assert ("merges.txt" in noise.notes[0], "checkpoint-20" in noise.notes[1]) == (True, True)
    with pytest.raises(UsageError, match=r"no log to read.*no column lr\. The columns are: "):
        tailproof.tail(tmp_path, column="lr")


@pytest.mark.parametrize("name", ["grad norm", "Grad Norm", "grad-norm", "train/grad_norm", "GradNorm (L2)"])
def test_a_column_is_found_however_it_is_spelled(file, name):
    path = file(f"step,loss,{name}\n1,7,2.5\n2,7,1.5\n")
    assert [samples_of(path, column).values.tolist() for column in (None, "grad_norm", name)] == [[2.5, 1.5]] * 3


def test_columns_are_listed_as_they_are_typed(file):
    path = file("epoch,metrics/mAP50(B),metrics/mAP50(M)\n1,0.5,0.7\n2,0.6,0.8\n")
    with pytest.raises(UsageError, match=r"The columns are: epoch, metrics/mAP50\(B\), metrics/mAP50\(M\)"):
        tailproof.tail(path)
    assert samples_of(path, "metrics/mAP50(M)").values.tolist() == [0.7, 0.8]


ROWS = [f"{step},{1 / step},ok\n" for step in range(1, 3001)]


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('step,error,"a long\nname"\n' + "".join(ROWS), id="a header of two lines"),
        pytest.param('step,error,note\n1,1.0,"two\nlines"\n' + "".join(ROWS[1:]), id="a cell of two lines"),
        pytest.param('"My run\nstep,error,note\n' + "".join(ROWS), id="a title with one quote"),
        pytest.param('"My run\n"step","error","note"\n' + "".join(ROWS), id="that above a quoted header"),
        pytest.param("step,error,note\n" + "".join(ROWS).replace("ok", "lr=0.1"), id="pairs in a cell"),
    ],
)
def test_every_row_is_read(file, text):
    assert noise_of(file(text), "error").steps.tolist() == [*range(1, 3001)]
    assert "at 3,000 steps" in str(tailproof.fit(file(text)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step,norm\n1,2.5\n2,2.5\n3,2.5\n4,1,234.5\n", "line 5 has more than the table's 2 cells"),
        ("step,norm\n4,1,234.5\n5,2.5\n6,2.5\n", "line 2 has more than"),
        pytest.param("step,norm\n" + "1,2.5\n" * 400 + "4,1,234,567.5\n", "line 402 has more than", id="far down"),
        ('step,norm,note\n1,2.5,"a\nb"\n2,x,c\n', "line 4: norm is not a number: 'x'"),
        ("step,loss,norm\n1,2.5,True\n2,2.5,False\n", "line 2: norm is not a number: 'True'"),
        ("norm\nTrue\nFalse\n", "no rows of numbers"),
        ('{"norm": true}\n{"norm": false}\n', "line 1: norm is not a number: 'True'"),
        pytest.param("1.2345," * 25_000, "a line of over 128 KiB", id="25,000 numbers"),
        ("step:1 norm:1.5\nstep:2 norm:1,23.5\n", "line 2: norm is not a number: '1,23.5'"),
        ("step;norm\n1;1.5\n2;2,5\n", "a decimal point in '1.5', and a decimal comma in '2,5'"),
        ('{"norm": 1}\n{"norm": \n{"norm": 2}\n', "line 2: this is not valid JSON"),
        ('{"norm": 1}\n{"norm": 2,}\n', "line 2: this is not valid JSON"),
        ('{"hidden_size": 768}', "no log_history"),
        ("step,a/grad_norm,weight/norm\n1,2.5,3\n", "several columns that could be meant"),
    ],
)
def test_what_would_be_misread_is_refused_with_the_cause(file, text, message):
    with pytest.raises(UsageError, match=message):
        samples_of(file(text))


def test_a_json_file_is_read_as_json_or_not_at_all(file):
    assert samples_of(file(json.dumps(NORMS), "norms.json")).values.tolist() == NORMS
    assert read(losses(file(json.dumps({"loss": LOSS, "val_loss": NORMS}), "history.json"))) == ([1, 2, 3], LOSS)
    with pytest.raises(UsageError, match="line 1: this is not valid JSON"):  # as lines of pairs it would lose its steps
        samples_of(file("// run 7\n" + (LOGS / "trainer_state.json").read_text(), "trainer_state.json"))


def test_a_log_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(logs, "MOST_BYTES", 100)
    with pytest.raises(UsageError, match="over the limit"):
        samples_of(LOGS / "log.jsonl")


@pytest.mark.parametrize("name", ["trainer_state.json", "log.jsonl", "train.log", "mixed-precision.csv"])
def test_the_command_line_says_what_it_read_from_a_log_that_is_too_short(run, name):
    status, _, err = run("tail", LOGS / name)
    assert (status, "too few samples: 3 " in err, f"norm of {LOGS / name}" in err) == (2, True, True)


def test_compare_takes_a_column_or_a_folder_and_says_how(file, tmp_path, monkeypatch):
    def values(given):
        with dispatcher(jobs=1) as dispatch:
            return inputs.find_noises(dispatch, (), [given])[0].fingerprint

    monkeypatch.chdir(tmp_path)
    file((LOGS / "lightning.csv").read_text(), "table.csv")
    file((LOGS / "train.log").read_text(), "logs/train.log")
    with pytest.raises(UsageError, match="FILE#COLUMN"):
        values("table.csv")
    assert values("table.csv#train_loss") == values("logs#loss") == values(np.array(LOSS)) != values("logs")
    assert values("logs") == values(np.array(NORMS))


@pytest.mark.extras
def test_event_files_as_pytorch_writes_them(tmp_path):
    from torch.utils.tensorboard import SummaryWriter

    def write(folder, part, steps, norms, **options):
        with SummaryWriter(tmp_path / folder, filename_suffix=part) as writer:
            writer.add_text("settings", "lr=1")
            for step, norm in zip(steps, norms, strict=True):
                writer.add_scalar("train/grad_norm", norm, step, **options)
                writer.add_scalar("train/loss", 1 / norm, step, **options)
                writer.add_histogram("weights", np.arange(3), step, bins=2)

    write("a", ".1", [10, 20], [14.5, 9])
    write("a", ".2", [20, 30], [3.25, 1.5])
    write("b", "", STEPS, [4, 2, 1], new_style=True)
    noise = noise_of(tmp_path, None)
    assert (len(noise.names), read(noise)) == (2, (STEPS * 2, [*NORMS, 4, 2, 1]))
    assert read(losses(next((tmp_path / "b").iterdir()))) == (STEPS, [0.25, 0.5, 1])


def test_event_files_name_their_extra(file, tmp_path, monkeypatch):
    for module in sources, tailproof.errors:
        monkeypatch.setattr(module, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"\[tensorboard\]"):
        tailproof.tail(file("", "events.out.tfevents.1"))
    file((LOGS / "train.log").read_text())
    assert "[tensorboard]" in noise_of(tmp_path, None).notes[0]

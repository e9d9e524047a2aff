import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import tailproof
from support import DETERMINISTIC, result, results
from tailproof import Verdict, from_program

pytestmark = pytest.mark.extras


def compiled(folder, old="", new=""):
    (folder / "mine.c").write_text(Path("examples/clip_sgd.c").read_text().replace(old, new))
    subprocess.run(["cc", "-O2", "-Wall", "-Werror", "-o", folder / "mine", folder / "mine.c", "-lm"], check=True)
    return folder / "mine"


def python(source, algorithm="sgd", **declared):
    return from_program([sys.executable, "-u", "-c", source], algorithm, **declared)


@pytest.mark.parametrize("steps", ["step/generated", pytest.param("step", marks=pytest.mark.slow)])
def test_the_c_example_passes(tmp_path, run, steps):
    program = compiled(tmp_path)
    found = results(from_program([program], "clip-sgd"), [steps, *DETERMINISTIC[1:], "rate/theorem-E.1-fixed/wall"])
    assert [r.check for r in found if r.verdict is not Verdict.PASS] == ["edge/infinite"]
    assert run("check", f"exec:{program}", "--as", "clip-sgd", "--only", "edge/zero")[0] == 0


def test_a_wrong_program_is_diagnosed_and_its_command_repeats(tmp_path):
    program = compiled(tmp_path, 'schedule("step", t)', 'schedule("step", t + 1), unused __attribute__((unused))')
    found = result(f"exec:{program}@clip-sgd", "step/generated")
    assert (found.verdict, "--as clip-sgd" in found.again) == (Verdict.FAIL, True)


def test_a_compositional_program_that_derives_its_schedule_passes():
    source = """
import math, sys
def ask(*words):
    print(*words)
    return [float(word) for word in input().split()]
for line in sys.stdin:
    d, q, *x = map(float, line.split())
    d, q = int(d), int(q)
    names = "horizon gap outer_lipschitz outer_smoothness inner_lipschitz inner_smoothness inner_sigma jacobian_sigma outer_sigma"
    T, gap, lF, LF, lG, LG, Vg, VJ, Vf = (ask("get", name)[0] for name in names.split())
    step, go = math.sqrt(gap / (lG**2 * LF + LG * lF) / T), 1
    while go:
        a, b, c = (int(ask("draw", math.ceil(w**2 * T))[0]) for w in (lG * LF * Vg, lF * VJ, (VJ + lG) * Vf))
        J, f = ask("jacobian", b, *x), ask("outer_gradient", c, *ask("inner", a, *x))
        v = [sum(J[i * d + j] * f[i] for i in range(q)) for j in range(d)]
        x = [p - step * e / (math.hypot(*v) or 1) for p, e in zip(x, v)]
        [go] = ask("yield", *x)
"""  # noqa: E501
    found = results(python(source, "nscg-m", schedule="theorem-2"), ["step/generated", "audit"])
    assert [r.verdict for r in found] == [Verdict.PASS] * 2


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("print('hello, world')", "sent 'hello, world', which is no request"),
        ("raise SystemExit('out of cheese')", "status 1. The program must run until its input ends out of cheese"),
        ("print('yield 1'); input(); input()", "yielded shape (1,)"),
        ("print('yield 1,5 2')", "no number"),
        ("print('get lr 1')", "Ask for step."),
        ("print('gradient 7 0 0')", "no request"),
    ],
)
def test_a_program_that_breaks_the_protocol_is_told_how(source, words):
    found = result(python(source), "edge/zero")
    assert found.verdict is Verdict.ERROR
    assert words in " ".join([found.summary, *found.details])


def test_a_program_that_hangs_is_killed_with_its_worker(tmp_path):
    source = f"import os\nopen({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid()))\nwhile True: pass"
    [found] = tailproof.check(python(source), only="edge/zero", timeout=4, jobs=1).results
    assert (found.verdict, found.summary) == (
        Verdict.ERROR,
        "did not finish within 4 s. If it is only slow, raise --timeout",
    )
    time.sleep(0.2)
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE

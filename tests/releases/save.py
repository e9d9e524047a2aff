"""Saves a small result of each kind, into a folder that is named for the installed version. Run it once a release.

python tests/releases/save.py [NAME ...]
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
COMMANDS = {
    "exact": "check generators.py:by_coordinate generators.py:ignores_the_theorem generators.py:shares_a_sample "
    "--only step/generated,audit,edge/zero,edge/huge,property/symmetry,property/lemma-D.1",
    "statistical": "check generators.py:never_clips --only rate/drawn,level/theorem-5.1,tail/theorem-5.1",
    "theorem": "check --suite generators.py --only rate/hunt/too-good,tail/hunt/too-good",
    "laws": "check optimizers.py:ForgetsItsSteps --as sgd --only step/generated,law/resume,law/buffers",
    "diff": "diff torch.optim:SGD optimizers.py:ForgetsItsSteps --only diff/short",
    "survey": "survey optimizers.py torch.optim:Adagrad --only step/match,law/resume,edge/after-spike",
    "compare": "compare reference.sgd reference.clip-sgd --problem huber --noise pareto:1.5 --only edge/zero",
    "race": "compare torch.sgd torch.adamw --model optimizers.py:MODEL --steps 4 --runs 3 --trials 8 --only edge/zero",
    "reproduce": "reproduce weakly-convex-1 --set runs=1000 --set steps=20 --set subsample=100 --set p=1.5",
    "tail": "tail log.csv --lipschitz 1",
    "fit": "fit log.csv --exponent -0.5",
    "folder": "check generators.py:by_coordinate --only step/generated,audit",
}


def write_log(path):
    rng, steps = np.random.default_rng(0), np.arange(1, 601)
    rows = np.c_[steps, 1 + rng.pareto(1.5, len(steps)), rng.lognormal(0, 0.05, len(steps)) / steps**0.5]
    np.savetxt(path, rows, "%.5g", ",", header="step,grad_norm,error", comments="")


def save(name, work, release):
    saved = release / (name if name == "folder" else f"{name}.json")
    if saved.exists():
        sys.exit(f"{saved} stands for what users have saved, and is never written again")
    one_job = [] if name in ("tail", "fit") else ["--jobs", "1"]
    arguments = [*shlex.split(COMMANDS[name]), *one_job, "--out" if name == "folder" else "--json", saved.name]
    subprocess.run([sys.executable, "-m", "tailproof", *arguments], cwd=work)
    if name == "folder":  # as an interruption leaves its journal, but without this machine's paths
        shutil.copytree(work / name, saved, ignore=shutil.ignore_patterns("finished", "code.json", "*lock"))
        for answer in saved.glob("journal/*/*.json"):
            answer.write_text(answer.read_text().replace(f"{work.resolve()}/", ""))
    else:
        shutil.copy(work / saved.name, saved)


if __name__ == "__main__":
    (release := HERE / version("tailproof")).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        for file in "generators.py", "optimizers.py":
            shutil.copy(HERE / file, work)
        write_log(Path(work, "log.csv"))
        for name in sys.argv[1:] or COMMANDS:
            save(name, Path(work), release)

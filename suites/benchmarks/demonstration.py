"""`make regressions-demo`: `asv continuous` must flag a seeded slowdown of 15%, and must not flag an empty commit.

Both commits are made on top of HEAD in a scratch clone, which borrows this checkout's environments.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

# Each function that is slowed, with its file and the workloads that spend all their time in it.
_SEEDS = {
    "simulate": (
        "harness/tailproof/simulation/ensemble.py",
        ["clip_sgd_few_runs", "clip_sgd_many_runs", "passage_times", "rate_check_clip_sgd", "rate_check_nscg"],
    ),
    "replay": ("harness/tailproof/checks/replay.py", ["half_precision_replay", "matrix_replay", "vector_replay"]),
}
_SLOWER = """

def {name}(*arguments, _unchanged={name}, _clock=__import__("time").process_time, **keywords):
    start = _clock()
    answer = _unchanged(*arguments, **keywords)
    end = start + 1.15 * (_clock() - start)
    while _clock() < end:
        pass
    return answer
"""


def _flagged_in_new_commit(clone: Path, subject: str) -> set[str]:
    identity = ["-c", "user.name=demonstration", "-c", "user.email=demonstration@example.org"]
    commit = ["commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", subject, "harness"]
    subprocess.run(["git", *identity, *commit], cwd=clone, check=True)
    print(f"{subject}: asv continuous HEAD~ HEAD", flush=True)
    compare = [sys.executable, "-m", "asv", "continuous", "--no-only-changed", "HEAD~", "HEAD"]
    output = subprocess.run(compare, cwd=clone, stdout=subprocess.PIPE, text=True).stdout
    if "SIGNIFICANTLY" not in output:
        raise SystemExit(output)
    print(*re.findall(r"^\|.*", output, re.MULTILINE), f"The load was {os.getloadavg()[0]:.0f}.", sep="\n", flush=True)
    return set(re.findall(r"^\| [+!] .*\| (\S+) +\|$", output, re.MULTILINE))


def main() -> None:
    with TemporaryDirectory() as folder:
        clone = Path(folder)
        subprocess.run(["git", "clone", "--quiet", ".", clone], check=True)
        settings = json.loads((clone / "asv.conf.json").read_text())
        (clone / "asv.conf.json").write_text(json.dumps(settings | {"env_dir": os.path.abspath(settings["env_dir"])}))
        false_alarms = _flagged_in_new_commit(clone, "Change nothing")
        for name, (path, _) in _SEEDS.items():
            with (clone / path).open("a") as source:
                source.write(_SLOWER.format(name=name))
        seeded = {f"cost.track_{workload}" for _, workloads in _SEEDS.values() for workload in workloads}
        found = seeded & _flagged_in_new_commit(clone, "Take 15% longer")
    print(f"{len(found)} of {len(seeded)} seeded slowdowns were flagged, and {len(false_alarms)} in the empty commit.")
    raise SystemExit(bool(false_alarms or seeded - found))


if __name__ == "__main__":
    main()

import pytest

from benchmarks.waiting import Command, race

# It stands for a tree's interpreter, and notes in each run whether an earlier one has left anything compiled.
TREE = """#!/bin/sh
echo "$(basename $0) $(ls $NUMBA_CACHE_DIR)" >> "$(dirname $0)/log"
touch $NUMBA_CACHE_DIR/compiled
test "$3" = check
"""


@pytest.fixture
def trees(tmp_path):
    for name in "old", "new":
        (tmp_path / name).write_text(TREE)
        (tmp_path / name).chmod(0o755)
    return [str(tmp_path / name) for name in ("old", "new")]


@pytest.mark.parametrize(
    ("compiles", "runs"),
    [(True, "old new old new"), (False, "old old compiled new new compiled old compiled new compiled")],
)
def test_the_trees_take_turns_and_only_a_first_run_is_timed_with_nothing_compiled(trees, tmp_path, compiles, runs):
    found = race(trees, Command(("check",), compiles), 2, tmp_path)
    assert (tmp_path / "log").read_text().split() == runs.split()
    assert [each.wall > 0 for each in found] == [True, True]


def test_a_command_that_fails_has_no_time(trees, tmp_path):
    with pytest.raises(SystemExit, match="exited with 1"):
        race(trees, Command(("no such command",)), 1, tmp_path)

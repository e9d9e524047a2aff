from tailproof.execution.dispatch import _Round
from tailproof.execution.jobs import Job


def test_a_family_of_jobs_stays_with_one_worker_unless_another_has_nothing_else_to_do():
    jobs = {name: Job(name, print, 1, 60, family=name[:-1]) for name in ["1", "b2", "a3", "b1", "a2", "a1"]}
    current = _Round(iter(()), jobs, unsent=[*jobs])
    turns = [("", ()), ("", ["a"]), ("b", ["a"]), ("b", ["a"]), ("", ["a"]), ("a", ["a"])]
    assert [current.take(*turn) for turn in turns] == ["a1", "b1", "b2", "1", "a2", "a3"]

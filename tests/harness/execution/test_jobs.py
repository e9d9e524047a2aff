"""Series of jobs, with answers that are made up."""

from tailproof.execution.jobs import Job, beside, unless_first_hangs
from tailproof.execution.workers import Cause, NoAnswer

JOB = Job("job", int, 1, 1, may_hang=True)


def driven(series, answer=str.upper):
    """The keys of each round, and the outcome."""
    rounds = []
    try:
        jobs = next(series)
        while True:
            rounds.append([*jobs])
            jobs = series.send({key: answer(key) for key in jobs})
    except StopIteration as end:
        return rounds, end.value


def test_further_jobs_join_only_the_first_round_and_keep_their_answers_apart():
    series = beside(unless_first_hangs({"a": JOB, "b": JOB}), {"c": JOB})
    assert driven(series) == ([["a", "c"], ["b"]], ({"a": "A", "b": "B"}, {"c": "C"}))


def test_a_job_that_ran_ahead_is_not_repeated():
    assert driven(unless_first_hangs({"a": JOB, "b": JOB}, {"a": 1})) == ([["b"]], {"a": 1, "b": "B"})


def test_a_job_that_hung_ahead_blocks_the_others():
    rounds, answers = driven(unless_first_hangs({"a": JOB, "b": JOB}, {"a": NoAnswer(Cause.HANG, "hung", "")}))
    assert (rounds, answers["b"].cause) == ([], Cause.BLOCKED)

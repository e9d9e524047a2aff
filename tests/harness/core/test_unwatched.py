"""A call can be hidden from coverage.py."""

import sys
from contextlib import suppress

from coverage import Coverage

from tailproof.core.unwatched import unwatched


def hidden():
    raise ValueError


def later():
    return 1


def test_coverage_misses_the_call_and_sees_what_follows_even_after_an_exception():
    coverage = Coverage(data_file=None, config_file=False, include=[__file__])
    with coverage.collect():
        is_a_tracer = sys.gettrace() is not None  # from Python 3.14 on, coverage.py needs none
        with suppress(ValueError):
            unwatched(hidden)
        later()
    lines = coverage.get_data().lines(__file__)
    assert (hidden.__code__.co_firstlineno + 1 in lines) is not is_a_tracer
    assert later.__code__.co_firstlineno + 1 in lines


def test_a_debugger_sees_the_call():
    seen, before = [], sys.gettrace()
    sys.settrace(lambda frame, *_: seen.append(frame.f_code.co_name))
    try:
        unwatched(later)
    finally:
        sys.settrace(before)
    assert "later" in seen

"""Run a standalone program in a worker. This module imports nothing, so the program starts quickly and alone."""

import sys


def execute(source: str) -> str:
    """The name of the exception in which the program ends, or an empty string."""
    sys.path.insert(0, "")  # as for a program that is pasted into Python
    try:
        exec(source, {"__name__": "__main__"})
    except Exception as error:
        return type(error).__name__
    return ""

"""What a candidate can do. Each check names the capabilities that it needs, and runs only on candidates with them."""

from enum import Flag, auto


class Capability(Flag):
    """What a candidate can do, and so which checks apply to it."""

    NONE = 0
    ALGORITHM = auto()
    """The candidate names an algorithm, so there is a reference to compare with."""
    NO_ALGORITHM = auto()
    """The candidate names no algorithm, and gets generic checks."""
    OWN_CODE = auto()
    """The candidate is not the reference itself."""
    GIVEN_ARGUMENTS = auto()
    """The harness chooses the step sizes and other arguments. The candidate does not derive them from a theorem."""
    BATCHED = auto()
    """The candidate takes arrays with a leading axis of independent runs."""
    COUNTERPART = auto()
    """The candidate is one side of a `diff`, and gets no other checks."""
    STATEFUL = auto()
    """The candidate is a framework's optimizer behind an adapter, whose `Feature`s say what else it can do."""
    RANKS = auto()
    """The user has asked for the candidate to run in several processes too."""
    SCHEDULER = auto()
    """The candidate is a learning-rate scheduler, or a factory that may return one with its optimizer."""

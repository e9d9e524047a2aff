"""A claim that is too good by 0.1, for tailproof to refute. Try: tailproof check --suite examples/theorem.py"""

from tailproof_suites import authoring


def schedule(c):
    p, horizon = c.p, c.horizon
    return {"step": horizon ** -((2 * p - 1) / (3 * p - 2)), "momentum": 1 - horizon ** -(p / (3 * p - 2))}


THEOREM = authoring.theorem(
    "nsgd-m",
    "my-theorem",
    problems="smooth",
    noise="p-th moment",
    schedule=schedule,
    error="gradient norm",
    exponent=lambda p: -(p - 1) / (3 * p - 2) - 0.1,
)
SUITE = authoring.suite("my paper", THEOREM)

"""Refute a theorem from Python, and save its plot and its worst instance. Try: python examples/export.py

A notebook shows `report` with its plots. If a report has several theorems, `check=` picks one by its label.
"""

import tailproof
from tailproof_suites import authoring

THEOREM = authoring.theorem(
    "sgd",
    "too-good",
    problems="smooth, convex",
    noise="none",
    error="suboptimality",
    at="last iterate",
    schedule=lambda c: {"step": 1 / c.smoothness},
    bound=lambda c: c.smoothness * c.distance**2 / c.horizon**1.5,
)

if __name__ == "__main__":
    report = tailproof.check(suites=[authoring.suite("my paper", THEOREM)], only="rate/hunt")
    report.save_plot("too-good.pdf")
    report.save_program("too_good.py")

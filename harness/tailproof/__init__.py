"""Conformance checks for stochastic optimizers under heavy-tailed noise.

The public names are in `__all__` here and in `tailproof.strategies`. Every other module of this package is private.
Importing it is quick: numba and Hypothesis load only when a check runs.
"""

from tailproof.adapters import from_keras, from_optax, from_program, from_torch
from tailproof.api import check, compare, diff, fit, reproduce, survey, tail, train
from tailproof.core.declaration import implements, new_method
from tailproof.core.model import Model
from tailproof.core.problem import Problem
from tailproof.errors import UsageError
from tailproof.log_analysis.recording import gradient_noise
from tailproof.records.results import Result, Verdict
from tailproof.reports import Analysis, Report, Reproduction
from tailproof.testing import ConformanceWarning, parametrize_with_checks

__all__ = [
    "Analysis",
    "ConformanceWarning",
    "Model",
    "Problem",
    "Report",
    "Reproduction",
    "Result",
    "UsageError",
    "Verdict",
    "check",
    "compare",
    "diff",
    "fit",
    "from_keras",
    "from_optax",
    "from_program",
    "from_torch",
    "gradient_noise",
    "implements",
    "new_method",
    "parametrize_with_checks",
    "reproduce",
    "survey",
    "tail",
    "train",
]

"""The names for writing a law. examples/new_law.py has an example."""

from tailproof.cases.scripts import BLOCK_SHAPES, CHUNK_SHAPES, COMPILED, KERNELS, Script, ScriptSpace
from tailproof.checks.law import OptimizerLaw, Pair
from tailproof.checks.precision import BesideFloat64
from tailproof.checks.rounding import DeclaredRounding
from tailproof.checks.scripted.driving import Way
from tailproof.checks.scripted.law_subject import LawSubject
from tailproof.declaring.any_optimizer import claims_on_any_optimizer

__all__ = [
    "BLOCK_SHAPES",
    "CHUNK_SHAPES",
    "COMPILED",
    "KERNELS",
    "BesideFloat64",
    "DeclaredRounding",
    "LawSubject",
    "OptimizerLaw",
    "Pair",
    "Script",
    "ScriptSpace",
    "Way",
    "claims_on_any_optimizer",
]

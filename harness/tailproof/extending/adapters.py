"""For writing the adapter of a framework. docs/extending.md has an example."""

from tailproof.adapters.base import Adapter
from tailproof.adapters.source import SourceWriter
from tailproof.core.features import Feature
from tailproof.core.optimizers import Extras, Group, Optimizer, Setup, rate_before_scheduler
from tailproof.errors import CannotRunError

__all__ = [
    "Adapter",
    "CannotRunError",
    "Extras",
    "Feature",
    "Group",
    "Optimizer",
    "Setup",
    "SourceWriter",
    "rate_before_scheduler",
]

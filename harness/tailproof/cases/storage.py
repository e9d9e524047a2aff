"""Cases as strict JSON, so that a counterexample can be saved and replayed by any later version."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from tailproof.cases.assumptions.bad_luck import Planted, Tilted
from tailproof.cases.assumptions.problems import Constants, Well
from tailproof.cases.case import Case, Curve, Shock
from tailproof.cases.scripts import Script
from tailproof_reference import domains, noise, problems
from tailproof_reference.schedules import compositional, weakly_convex

# A stored object is tagged "prefix:name". The prefixes read like modules, but they are part of the file format: a class
# keeps its tag wherever it moves. A class that is renamed needs its old tag added to _CLASSES.
_BY_PREFIX: dict[str, tuple[type, ...]] = {
    "tailproof.cases": (Case, Curve, Shock, Script),
    "tailproof.assumptions": (Constants, Planted, Tilted, Well),
    "tailproof_reference.domains": (domains.Ball, domains.Box, domains.Space),
    "tailproof_reference.noise.pareto": (noise.Pareto,),
    "tailproof_reference.noise.simple": (noise.Spike, noise.StudentT, noise.SubWeibull, noise.TwoPoint),
    "tailproof_reference.noise.stable": (noise.Gaussian, noise.Stable),
    "tailproof_reference.noise.vectors": (noise.Along, noise.Independent, noise.Radial),
    "tailproof_reference.problems.measurements": (problems.Measurements,),
    "tailproof_reference.problems.phase_retrieval": (problems.PhaseRetrieval,),
    "tailproof_reference.problems.separable": (
        problems.Absolute,
        problems.Capped,
        problems.Example10,
        problems.Huber,
        problems.Linear,
    ),
    "tailproof_reference.problems.sine_family": (problems.SineFamily,),
    "tailproof_reference.problems.weakly_convex": (problems.Noisy,),
    "tailproof_reference.schedules.compositional": (compositional.Constants,),
    "tailproof_reference.schedules.weakly_convex": (weakly_convex.Constants,),
}
_CLASSES = {f"{prefix}:{each.__name__}": each for prefix, classes in _BY_PREFIX.items() for each in classes}
_TAGS: dict[type, str] = {each: tag for tag, each in _CLASSES.items()}


def to_data(value: Any) -> Any:
    """`value` in the types of strict JSON. A dataclass that has no tag is described, but cannot be rebuilt."""
    if is_dataclass(value):
        members = {field.name: to_data(getattr(value, field.name)) for field in fields(value) if field.init}
        return {"type": _TAGS.get(type(value), type(value).__name__), **members}
    if isinstance(value, np.ndarray):
        return {"type": "array", "value": value.tolist()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if isinstance(value, Mapping):
        return {name: to_data(item) for name, item in value.items()}
    return [to_data(item) for item in value] if isinstance(value, tuple) else value


def from_data(data: Any) -> Any:
    """The inverse of `to_data`. It builds only the classes that are listed here."""
    if isinstance(data, list):
        return tuple(map(from_data, data))
    if not isinstance(data, dict):
        return data
    members = {name: from_data(item) for name, item in data.items()}
    match members.pop("type", None):
        case None:
            return members
        case "array":
            return np.array(members["value"], dtype=np.float64)
        case "float":
            return float(members["value"])
        case tag if tag in _CLASSES:
            return _CLASSES[tag](**members)
        case tag:
            raise ValueError(f"a stored case cannot hold a {tag}")

"""The inputs of the laws and of `diff`. Their gradients are fixed in advance, so that rounding does not feed back."""

import math
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from hypothesis import strategies as st

from tailproof.cases.case import Curve
from tailproof_reference.interfaces import Floats

Shape: TypeAlias = tuple[int, ...]

PLAIN_SHAPES: tuple[Shape, ...] = ((), (3,), (4, 3), (2, 3, 2), (3, 2, 2, 2))
"""One shape for each number of axes."""
LARGE_SHAPE = (130, 132)
"""Some optimizers factor or compress only a matrix with more than 128 rows and columns."""
VECTOR_SIZES: tuple[Shape, ...] = ((1,), (7,), (8,), (9,), (16,), (17,), (31,), (32,), (33,), (64,), (71,), (129,))
"""A kernel takes 8, 16, 32 or 64 entries at a time, and has other code for the entries that are left over."""
BLOCK_SHAPES: tuple[Shape, ...] = ((64, 64), (67, 63), (4, 1024), (1031, 5), (8192,), (4099,))
"""State is quantized from 4,096 entries on, in blocks of up to 2,048. Every other one ends in a partial block.

The first two have short sides, which even an optimizer that inverts a matrix for each side can afford.
"""
CHUNK_SHAPES: tuple[Shape, ...] = ((128, 1024), (1025, 67))
"""A multi-tensor kernel works in chunks of 65,536 entries. These have two whole chunks, and a partial second one."""
KERNELS = ("foreach", "fused")
"""The options that choose a fast path."""
COMPILED = "torch.compile"
"""The variation in which an optimizer that compiles its own step is allowed to."""
MOST_SHORT_STEPS = 16  # past the sixth step, in which RAdam starts to adapt and Lookahead first averages

SPIKES = (1e3, 0.0, 1e6, 1e12, -30.0, 1e-9, 1e9)
SCALES = (1e-3, 1e3, 1e-6, 1e6, 1e-9, 1e-13)
_FEW_SHAPES = (((3,), (4, 3)), ((4, 3), (3,)), ((1, 3), (2, 1, 1, 3)), ((), (1,), (2, 3, 2)))
_STEADY_STEPS, _STEADY_SPIKES = 6, ((2, 3.0), (4, -8.0))  # the reversal outweighs the momentum, so nothing cancels
_FLOAT16_EPS, _FLOAT16_MEMORY = 1e-3, 0.9  # they suit gradients near 1, also after an optimizer has clipped their norm
_UNSET = object()
# These select a device, a debugging aid or the autograd of the step itself. `maximize` has a law of its own.
_LEFT_ALONE = ("capturable", "differentiable", "verbose", "type", "seed", "key", "name")


@dataclass(frozen=True, eq=False)
class Script:
    """A start, arguments and gradients that are fixed in advance."""

    shapes: tuple[Shape, ...]
    steps: int
    arguments: Mapping[str, Any]
    """The optimizer's arguments, under tailproof's names. Only `step` may be a schedule."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Other keywords of the constructor, under its own names."""
    key: int = 1
    """The seed of the normal numbers in the start and the gradients. With 0, they are all 1."""
    start_scale: float = 1.0
    scale: float = 1.0
    """A factor on all gradients."""
    spikes: tuple[tuple[int, float], ...] = ()
    """Pairs of a step and a further factor on that step's gradients."""
    sparse: bool = False
    """The negative entries of the gradients are set to exactly 0."""
    interruption: int = 2
    """The step in which a law does something, such as resuming."""
    tensor: int = 0
    """The index of the tensor that a law singles out, modulo the number of tensors."""
    variation: str = ""
    """`COMPILED` or, in a diff, one of the ways of training in `checks/difference.py` that both sides meet."""
    steady: bool = False
    """Each gradient entry keeps its sign and, within 25%, its size. The sizes rise from 0.5 to 2 along a tensor.

    Nothing then cancels in a moving average, so that half precision and quantized state follow float64 closely.
    """

    @cached_property
    def tensors(self) -> tuple[list[Floats], list[list[Floats]]]:
        """The start, and the gradients of each step."""
        draw = np.random.default_rng(self.key).standard_normal if self.key else np.ones
        sizes = [self.scale * dict(self.spikes).get(t, 1) for t in range(1, self.steps + 1)]
        if self.steady:

            def varied(x: Floats) -> Floats:
                return x * (1 + np.tanh(draw(x.shape)) / 4)

            start = [np.array(self.start_scale * varied(np.sign(draw(shape)))) for shape in self.shapes]
            usual = [np.sign(draw(x.shape)) * np.geomspace(0.5, 2, x.size).reshape(x.shape) for x in start]
            return start, [[np.array(size * varied(g)) for g in usual] for size in sizes]
        start = [np.array(self.start_scale * draw(shape)) for shape in self.shapes]
        floor = 0 if self.sparse else -np.inf
        return start, [[np.array(size * draw(shape).clip(floor)) for shape in self.shapes] for size in sizes]

    def source(self, steps: int) -> list[str]:
        """Lines that make `tensors`, for the first steps."""
        draw = f"np.random.default_rng({self.key}).standard_normal" if self.key else "np.ones"
        spikes = {t: self.scale * factor for t, factor in self.spikes if t <= steps}
        size = f"{spikes}.get(t, {self.scale!r}) * " if spikes else f"{self.scale!r} * " * (self.scale != 1)
        entry = f"{size}draw(shape){'.clip(0)' * self.sparse}"
        start = f"{self.start_scale!r} * " * (self.start_scale != 1)
        if self.steady:
            return [
                f"draw, shapes = {draw}, {list(self.shapes)}",
                "varied = lambda x: x * (1 + np.tanh(draw(x.shape)) / 4)",
                f"start = [np.array({start}varied(np.sign(draw(shape)))) for shape in shapes]",
                "usual = [np.sign(draw(x.shape)) * np.geomspace(0.5, 2, x.size).reshape(x.shape) for x in start]",
                f"gradients = [[np.array({size}varied(g)) for g in usual] for t in range(1, {steps + 1})]",
            ]
        return [
            f"draw, shapes = {draw}, {list(self.shapes)}",
            f"start = [np.array({start}draw(shape)) for shape in shapes]",
            f"gradients = [[np.array({entry}) for shape in shapes] for t in range(1, {steps + 1})]",
        ]


def other_values(name: str, default: Any) -> tuple[Any, ...]:
    """Values for an option of which only the default is known. The optimizer refuses those that make no sense."""
    if name in _LEFT_ALONE:
        return ()
    if isinstance(default, bool) or (default is None and name in KERNELS):
        return (not default,)
    if isinstance(default, int) and default > 1:  # a period or a warm-up, which a short run must outlast
        return tuple({2, 3} - {default})
    if isinstance(default, int | float) and 0 <= default < np.inf:
        return (2,) if default == 1 and isinstance(default, int) else (default / 2 if default else 0.1,)
    if isinstance(default, tuple) and default and all(isinstance(each, float) and 0 < each < 1 for each in default):
        return (tuple(round(each**4, 3) for each in default),)
    return ()


@dataclass(frozen=True)
class ScriptSpace:
    """The scripts that an optimizer can run."""

    required: Mapping[str, Sequence[Any]]
    """The values of each argument that every script has, the plainest first."""
    optional: Mapping[str, Sequence[Any]]
    options: Mapping[str, Sequence[Any]]
    axes: Collection[int]
    """The numbers of axes that a tensor may have."""
    in_gradient_units: Collection[str] = ()
    """The arguments that affect only gradients of about their own size."""
    cost: int = 1
    """How many times longer than usual a script takes, if the optimizer compiles each shape or evaluates a loss."""
    most_steps: int = MOST_SHORT_STEPS
    """The most steps of a short script."""
    fewest_tensors: int = 1
    schedules: bool = False
    """The rate may change from step to step."""
    suggested_sizes: Sequence[int] = ()
    """Numbers with which the optimizer's source compares a tensor's size."""
    dtype: str = "float64"
    """The dtype of the tensors. In float16, no gradient is drawn whose square that dtype cannot hold."""

    @property
    def costly(self) -> bool:
        return self.cost > 1

    @property
    def plain_shapes(self) -> tuple[Shape, ...]:
        return tuple(shape for shape in PLAIN_SHAPES if len(shape) in self.axes)

    @property
    def sizes(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The scales and the spikes that gradients may have."""
        return ((), (0.0, -8.0)) if self.dtype == "float16" else (SCALES, SPIKES)

    def plain(self, steps: int | None = None) -> Script:
        """A script with a tensor for every number of axes, and with only the required arguments."""
        arguments = {name: values[0] for name, values in self.required.items()}
        return Script(
            self.plain_shapes, steps or self.most_steps, arguments, interruption=self.most_steps // 2, tensor=1
        )

    def rich(self, steps: int | None = None) -> Script:
        """The plain script with every known argument, none of them 0."""
        arguments = {
            name: next(filter(None, each), each[0]) for name, each in {**self.required, **self.optional}.items()
        }
        return replace(self.plain(steps), arguments=arguments)

    def rich_and_large(self) -> Iterator[Script]:
        """The rich script, and a short one with matrices that are large enough to be factored or quantized."""
        yield self.rich()
        if 2 in self.axes:
            yield replace(self.plain(4), shapes=(LARGE_SHAPE, BLOCK_SHAPES[0], (2, 2)), interruption=3)

    def steady(self, shapes: Sequence[Shape] = (), steps: int = _STEADY_STEPS) -> Script:
        """A rich script for half precision: steady gradients, and a start of 0, beside which no step rounds away.

        By default its tensors have every number of axes, and sizes around the widths of vector instructions.
        """
        usual = ((71,), (3, 11)) if self.costly else (*self.plain_shapes, *VECTOR_SIZES)
        taken = (shape if len(shape) in self.axes else (1, math.prod(shape)) for shape in shapes or usual)
        shapes = tuple(shape for shape in taken if len(shape) in self.axes) or self.plain_shapes
        rich = self.rich(min(steps, self.most_steps) if steps <= _STEADY_STEPS else steps)
        arguments = dict(rich.arguments)
        if "threshold" in arguments:  # it clips, but leaves the entries near 1
            arguments["threshold"] = float(round(sum(map(math.prod, shapes)) ** 0.5))
        spikes = tuple(spike for spike in _STEADY_SPIKES if spike[0] <= rich.steps)
        script = replace(rich, shapes=shapes, arguments=arguments, start_scale=0.0, spikes=spikes, steady=True)
        return self.within_range(replace(script, interruption=min(3, rich.steps)))

    def within_range(self, script: Script) -> Script:
        """In float16, the script with no eps that underflows, nor a memory so long that a square's share of it does."""
        if self.dtype != "float16":
            return script
        arguments = dict(script.arguments)
        for name in arguments.keys() & self.in_gradient_units:
            arguments[name] = max(arguments[name], _FLOAT16_EPS)
        for name in arguments.keys() & {"betas", "smoothing"}:
            weights = np.minimum(arguments[name], _FLOAT16_MEMORY).tolist()
            arguments[name] = tuple(weights) if isinstance(weights, list) else weights
        return replace(script, arguments=arguments)

    def steady_variants(self) -> Iterator[Script]:
        """The steady script, and others with one change each: a start that decay shows on, an argument, an option."""
        base = self.steady()
        yield base
        strong = dict.fromkeys(base.arguments.keys() & {"step", "weight_decay"}, 0.5)
        yield replace(base, start_scale=1.0, arguments={**base.arguments, **strong})
        for name, each in {**self.required, **self.optional}.items():
            for value in each if name not in self.in_gradient_units else ():
                variant = self.within_range(replace(base, arguments={**base.arguments, name: value}))
                yield from [variant] * (variant.arguments != base.arguments)
        if not self.costly:
            yield from (replace(base, options={name: each[0]}) for name, each in self.options.items())

    def steady_and_large(self) -> Iterator[Script]:
        """Without spikes, float16 can still hold the squared norm of its gradients."""
        if not self.costly:
            yield replace(self.steady(BLOCK_SHAPES[:2], 3), spikes=())

    def compiled(self) -> Script:
        """The one script that runs compiled, since each shape takes seconds to compile.

        It has no scalar: torch.compile takes one of float64 for a Python number, and loses its update.
        """
        shapes = [*filter(None, self.plain_shapes), BLOCK_SHAPES[0]]
        return replace(self.steady(shapes, 3), start_scale=1.0, variation=COMPILED)

    def one_thing_at_a_time(self, *, options: bool) -> Iterator[Script]:
        """Scripts that each vary one feature of the rich script, mostly without needing a new compilation.

        Each is also tried from a start of 0, where tiny steps show.
        """
        rich, values, (scales, spikes) = self.rich(), {**self.required, **self.optional}, self.sizes
        for base in rich, replace(rich, start_scale=0.0):
            yield from (base, replace(base, sparse=True))
            yield from (replace(base, scale=scale) for scale in scales)
            yield from (replace(base, spikes=((step, factor),)) for step, factor in product((1, 4), spikes))
            for name, each in values.items():
                yield from (replace(base, arguments={**base.arguments, name: value}) for value in each)
        for name, scale in product(self.in_gradient_units, scales):
            for value in values.get(name, ()):
                yield replace(rich, start_scale=0.0, scale=scale, arguments={**rich.arguments, name: value})
        for name, each in self.options.items() if options else ():
            yield from (replace(rich, options={name: value}) for value in each)
        if 2 in self.axes:
            yield replace(rich, shapes=(LARGE_SHAPE, *BLOCK_SHAPES[:2]), steps=4)

    def shapes(self, fewest: int) -> st.SearchStrategy[tuple[Shape, ...]]:
        if self.costly:
            few = [[shape for shape in each if len(shape) in self.axes] for each in _FEW_SHAPES]
            return st.sampled_from([(*each, *each)[: max(len(each), fewest)] for each in few if each])
        lengths = st.sampled_from([2, 1, 3, 5])
        counts = [count for count in (1, 2, 2, 0, 3, 4) if count in self.axes]
        shape = st.builds(lambda count, longest: longest[:count], st.sampled_from(counts), st.tuples(*[lengths] * 4))
        return st.lists(shape, min_size=fewest, max_size=3).map(tuple)

    def scripts(self, *, steps: int | None = None) -> st.SearchStrategy[Script]:
        def some(choices: Mapping[str, Sequence[Any]], one_in: int) -> st.SearchStrategy[dict[str, Any]]:
            padded = {name: [*[_UNSET] * len(each) * (one_in - 1), *each] for name, each in choices.items()}
            drawn = st.fixed_dictionaries({name: st.sampled_from(each) for name, each in padded.items()})
            return drawn.map(lambda chosen: {name: value for name, value in chosen.items() if value is not _UNSET})

        rates = self.required.get("step", ()) if self.schedules else ()
        required = {**self.required, **({"step": [*rates, *rates, *(Curve(r, -0.5) for r in rates)]} if rates else {})}
        lengths = [min(each, self.most_steps) for each in (2, 3, 4, 6, 8, 8, 12, 12, *[MOST_SHORT_STEPS] * 2)]
        optional: st.SearchStrategy[dict[str, Any]]
        optional = st.just({}) | some(self.optional, 1) if self.costly else some(self.optional, 2)
        any_step, (scales, spikes) = st.integers(1, steps or MOST_SHORT_STEPS), self.sizes
        return st.builds(
            Script,
            self.shapes(self.fewest_tensors),
            st.sampled_from([steps] if steps else lengths),
            st.builds(operator.or_, some(required, 1), optional),
            some(self.options, max(3, len(self.options) // 2)),  # many at once are often refused
            key=st.integers(0, 99),
            start_scale=st.sampled_from([1.0, 1.0, 1.0, 0.0, 0.0, 100.0]),
            scale=st.sampled_from([*[1.0] * 6, *scales]),
            spikes=st.lists(st.tuples(any_step, st.sampled_from(spikes)), max_size=2).map(tuple),
            sparse=st.sampled_from([False, False, False, True]),
            interruption=st.integers(0, MOST_SHORT_STEPS),
            tensor=st.integers(0, 2),
        ).map(_within_its_steps)


def _within_its_steps(script: Script) -> Script:
    spikes = {1 + (step - 1) % script.steps: factor for step, factor in script.spikes}
    return replace(script, spikes=(*sorted(spikes.items()),), interruption=2 + script.interruption % (script.steps - 1))

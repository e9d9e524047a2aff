"""A number type for kernels that holds eight consecutive runs, and computes on all of them at once.

The compiler vectorizes a plain loop over runs by itself, but it neither overlaps two long chains of operations nor
keeps a sum in registers across an outer loop. A kernel that needs either steps through the runs by `WIDTH`, and uses
`load` and `store`. Arithmetic on lanes reads as it does on numbers, mixes with them, and gives the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

WIDTH = 8
"""Two registers of AVX2. With three, a tile of a matrix product no longer fits in the sixteen that there are."""


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Lanes({number})")

    def unify(self, _context: Any, other: Any) -> Any:
        return self if other == self.number else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return context.can_convert(other, self.number)


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.number).get_value_type(), WIDTH))


def like(number: Any, *operands: Any) -> Any:
    """The type `number`, or lanes of it if any operand's type is lanes."""
    return Lanes(number) if any(isinstance(each, Lanes) for each in operands) else number


def _constant(bits: int, values: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(bits), WIDTH), values)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _constant(32, None))


@lower_cast(types.Number, Lanes)  # type: ignore[untyped-decorator]
def _spread(context: Any, builder: Any, number: Any, lanes: Lanes, value: Any) -> Any:
    return _repeated(builder, context.cast(builder, value, number, lanes.number))


def _define(operation: Callable[..., Any], instructions: dict[Any, str]) -> None:
    def typer(a: Any, b: Any) -> Any:
        lanes = a if isinstance(a, Lanes) else b
        return lanes(lanes, lanes) if isinstance(lanes, Lanes) and lanes.number in instructions else None

    type_callable(operation)(lambda _: typer)
    lower_builtin(operation, Lanes, Lanes)(
        lambda _, builder, signature, args: getattr(builder, instructions[signature.return_type.number])(*args)
    )


_define(operator.add, {types.float64: "fadd", types.uint64: "add"})
_define(operator.mul, {types.float64: "fmul", types.uint64: "mul"})
_define(operator.and_, {types.uint64: "and_"})
_define(operator.or_, {types.uint64: "or_"})
_define(operator.xor, {types.uint64: "xor"})
_define(operator.lshift, {types.uint64: "shl"})
_define(operator.rshift, {types.uint64: "lshr"})


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _located(context: Any, builder: Any, kind: Any, array: Any, row: Any, run: Any) -> tuple[Any, Any, Any]:
    """The address of the lanes, whether the row has all of them, and a mask of those that it has."""
    array = context.make_array(kind)(context, builder, array)
    runs = builder.extract_value(array.shape, 1)
    start, left = builder.gep(array.data, [builder.add(builder.mul(row, runs), run)]), builder.sub(runs, run)
    return (
        builder.bitcast(start, context.get_value_type(Lanes(kind.dtype)).as_pointer()),
        builder.icmp_signed(">=", left, left.type(WIDTH)),
        builder.icmp_signed("<", _constant(64, [*range(WIDTH)]), _repeated(builder, left)),
    )


def _masked(action: str, array: Any) -> str:
    return f"llvm.masked.{action}.v{WIDTH}{'f' if array.dtype == types.float64 else 'i'}64.p0"


def _load(_context: Any, array: Any, _row: Any, _run: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, whole, mask = _located(context, builder, array, *args)
        lanes = context.get_value_type(signature.return_type)
        out = cgutils.alloca_once(builder, lanes)
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(builder.load(address, align=8), out)
            with otherwise:
                some = call(builder, _masked("load", array), lanes, address, ir.IntType(32)(8), mask, lanes(None))
                builder.store(some, out)
        return builder.load(out)

    return (Lanes(array.dtype)(array, types.intp, types.intp), emit) if array.layout == "C" else None


def _store(_context: Any, array: Any, _row: Any, _run: Any, _lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address, whole, mask = _located(context, builder, array, *args[:3])
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(args[3], address, align=8)
            with otherwise:
                call(builder, _masked("store", array), ir.VoidType(), args[3], address, ir.IntType(32)(8), mask)

    return (types.void(array, types.intp, types.intp, Lanes(array.dtype)), emit) if array.layout == "C" else None


def _load_whole(_context: Any, array: Any, _row: Any, _run: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_located(context, builder, array, *args)[0], align=8)

    return (Lanes(array.dtype)(array, types.intp, types.intp), emit) if array.layout == "C" else None


def _store_whole(_context: Any, array: Any, _row: Any, _run: Any, _lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        builder.store(args[3], _located(context, builder, array, *args[:3])[0], align=8)

    return (types.void(array, types.intp, types.intp, Lanes(array.dtype)), emit) if array.layout == "C" else None


def _look_up(_context: Any, table: Any, places: Any, _run: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = context.make_array(table)(context, builder, args[0]).data
        first = builder.gep(context.make_array(places)(context, builder, args[1]).data, [args[2]])
        out = context.get_value_type(signature.return_type)(None)
        for lane in map(ir.IntType(32), range(WIDTH)):
            entry = builder.load(builder.gep(entries, [builder.load(builder.gep(first, [lane]))]))
            out = builder.insert_element(out, entry, lane)
        return out

    return (Lanes(table.dtype)(table, places, types.intp), emit) if table.layout == places.layout == "C" else None


def _counting(_context: Any, _first: Any) -> Any:
    words = Lanes(types.uint64)
    return words(words), lambda _, builder, _signature, args: builder.add(args[0], _constant(64, [*range(WIDTH)]))


def shuffling(*picks: int) -> Callable[[Any, Any], Any]:
    """A function of two lanes of words, which moves their 32-bit halves.

    Two neighbouring lanes have the halves 0 to 3 in the first argument and 4 to 7 in the second, the low ones first.
    The same two lanes of the result have the four halves that `picks` names.
    """
    words, halves = Lanes(types.uint64), ir.VectorType(ir.IntType(32), 2 * WIDTH)
    order = halves([first + pick % 4 + pick // 4 * 2 * WIDTH for first in range(0, 2 * WIDTH, 4) for pick in picks])

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        a, b = (builder.bitcast(each, halves) for each in args)
        return builder.bitcast(builder.shuffle_vector(a, b, order), args[0].type)

    def shuffle(_context: Any, _a: Any, _b: Any) -> Any:
        return words(words, words), emit

    return intrinsic(shuffle)


def _times_sign(_context: Any, lanes: Any, _of: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, of = args
        zero, sign_bit = of.type(None), _constant(64, [1 << 63] * WIDTH)
        signs = builder.and_(builder.bitcast(of, sign_bit.type), sign_bit)
        flipped = builder.bitcast(builder.xor(builder.bitcast(values, sign_bit.type), signs), of.type)
        return builder.select(builder.fcmp_unordered("!=", of, zero), flipped, zero)

    return lanes(lanes, lanes), emit


load: Callable[[Any, int, int], Any] = intrinsic(_load)
"""`load(array, row, run)` is `array[row, run : run + WIDTH]`, with zeros past the end of the row."""
store: Callable[[Any, int, int, Any], None] = intrinsic(_store)
"""`store(array, row, run, lanes)` writes them there, but none past the end of the row."""
load_whole: Callable[[Any, int, int], Any] = intrinsic(_load_whole)
store_whole: Callable[[Any, int, int, Any], None] = intrinsic(_store_whole)
"""These two require that the row has all the lanes. They have no branch, so the compiler can reorder around them."""
look_up: Callable[[Any, Any, int], Any] = intrinsic(_look_up)
"""`look_up(table, places, run)` is `table[places[0, run : run + WIDTH]]`. The row must have all those places."""
counting: Callable[[int], Any] = intrinsic(_counting)
"""`counting(first)` is the words first, first + 1, and so on."""
times_sign: Callable[[Any, Any], Any] = intrinsic(_times_sign)
"""`times_sign(lanes, of)` is `lanes * sign(of)`, if the lanes are nan wherever `of` is."""

"""Comparisons of many values at once, and sums that follow from them.

Numba does not turn loops over bits, or very short loops, into good vector instructions. So these are written as LLVM's
own vector operations, which it compiles for whichever processor it finds.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature

BLOCK = 64
LANES = 32
intrinsic: Callable[[Callable], Callable] = (
    extending.intrinsic
)  # Its functions are called without their first argument.
Arguments = tuple[ir.Value, ...]


def _vector_at(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Array,
    array: ir.Value,
    start: ir.Value,
    size: int = BLOCK,
) -> ir.Value:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(array_type.dtype), size)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _repeated(builder: ir.IRBuilder, value: ir.Value, size: int = BLOCK) -> ir.Value:
    empty = ir.Constant(ir.VectorType(value.type, size), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), size), None))


def _add_chosen(builder: ir.IRBuilder, place: ir.Value, chosen: ir.Value, amount: ir.Value) -> None:
    amounts = _repeated(builder, amount, chosen.type.count)
    added = builder.select(chosen, amounts, ir.Constant(amounts.type, None))
    builder.store(builder.fadd(builder.load(place, align=4), added), place, align=4)


@intrinsic
def at_most(
    typing_context: TypingContext, values: types.Array, start: types.Type, limit: types.Type
) -> tuple[Signature, Callable]:
    """The mask whose bit `i` says that `values[start + i] <= limit`."""

    def build(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Arguments) -> ir.Value:
        block = builder.load(_vector_at(context, builder, values, *arguments[:2]), align=4)
        return builder.bitcast(builder.fcmp_ordered("<=", block, _repeated(builder, arguments[2])), ir.IntType(BLOCK))

    return types.int64(values, types.intp, values.dtype), build


@intrinsic
def add_where(
    typing_context: TypingContext, totals: types.Array, mask: types.Type, amount: types.Type
) -> tuple[Signature, Callable]:
    """Add `amount` to `totals[i]` for each bit `i` of the mask."""

    def build(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Arguments) -> None:
        place = _vector_at(context, builder, totals, arguments[0], ir.IntType(32)(0))
        _add_chosen(builder, place, builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), BLOCK)), arguments[2])

    return types.void(totals, types.int64, totals.dtype), build


@intrinsic
def add_above(
    typing_context: TypingContext,
    totals: types.Array,
    cuts: types.Array,
    start: types.Type,
    bins: types.Array,
    first: types.Type,
    amount: types.Type,
) -> tuple[Signature, Callable]:
    """Add `amount` to `totals[start + i]` where `bins[first + i] > cuts[start + i]`, for each `i` below `LANES`."""

    def build(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Arguments) -> None:
        place = _vector_at(context, builder, totals, arguments[0], arguments[2], LANES)
        most = builder.load(_vector_at(context, builder, cuts, arguments[1], arguments[2], LANES), align=1)
        own = builder.load(_vector_at(context, builder, bins, arguments[3], arguments[4], LANES), align=1)
        _add_chosen(builder, place, builder.icmp_unsigned(">", own, most), arguments[5])

    return types.void(totals, cuts, types.intp, bins, types.intp, totals.dtype), build

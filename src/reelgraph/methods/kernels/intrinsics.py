"""Machine instructions that Numba does not emit by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _add_at(_: Any, array: Any, index: Any, values: Any) -> Any:
    """In a kernel, `array[index : index + len(values)] += values`, for contiguous float64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = ir.VectorType(ir.DoubleType(), len(values))
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), lanes.as_pointer())
        vector = ir.Constant(lanes, ir.Undefined)
        for lane in range(len(values)):
            value = builder.extract_value(arguments[2], lane)
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(place, align=8), vector), place, align=8)

    return types.none(array, types.uint64, values), emit


def _add_product(
    _: Any, totals: Any, row: Any, table: Any, line: Any, scales: Any, factor: Any
) -> Any:
    """In a kernel, `totals[row] += table[line] * scales * factor`, for rows of eight float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes, whole = ir.VectorType(ir.FloatType(), 8), ir.IntType(32)

        def place(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])
            data = array(context, builder, arguments[argument]).data
            return builder.gep(builder.bitcast(data, lanes.as_pointer()), [index])

        one = builder.insert_element(ir.Constant(lanes, ir.Undefined), arguments[5], whole(0))
        product = builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(whole, 8), None))
        for source in place(2, arguments[3]), place(4, whole(0)):
            product = builder.fmul(product, builder.load(source, align=4))
        total = place(0, arguments[1])
        builder.store(builder.fadd(builder.load(total, align=4), product), total, align=4)

    return types.none(totals, types.int64, table, types.int64, scales, types.float32), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, start fetching `array[index]` from memory without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, flag = context.make_array(array)(context, builder, arguments[0]).data, ir.IntType(32)
        place = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, flag, flag, flag])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")  # type: ignore[no-untyped-call]
        # For reading, into the second-level cache, of data.
        builder.call(fetch, [place, flag(0), flag(2), flag(1)])

    return types.none(array, types.uint64), emit


add_at: Any = intrinsic(_add_at)
add_product: Any = intrinsic(_add_product)
prefetch: Any = intrinsic(_prefetch)

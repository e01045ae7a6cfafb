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
prefetch: Any = intrinsic(_prefetch)

"""More operations on vectors of `DOUBLES`, for the kernels of sparse rows."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from covey.engine.kernels.simd import DOUBLES, Emitter, Vector, emit

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_SLOTS, _VALUES = Vector(types.float64, DOUBLES), ir.VectorType(ir.DoubleType(), DOUBLES)


@intrinsic
def load_down(_: Any, array: Any, first: Any, last: Any, column: Any) -> Any:
    """array[first:, column] of float64, where row `last` stands in for any after it."""

    def body(e: Emitter) -> Any:
        vector, builder = _VALUES(None), e.builder
        for slot in range(DOUBLES):
            row = builder.add(e.number(1), _INT64(slot))
            row = builder.select(builder.icmp_signed("<", row, e.number(2)), row, e.number(2))
            value = builder.load(e.address(0, [row, e.number(3)]))
            vector = builder.insert_element(vector, value, _INT32(slot))
        return vector

    return emit(_SLOTS, (array, first, last, column), body)


@intrinsic
def store_rounded(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Store float64 values in an array of either float type."""

    def body(e: Emitter) -> Any:
        values = e.convert(e.values[2], e.context.get_value_type(array.dtype))
        e.builder.store(values, e.position(DOUBLES), align=4)

    return emit(types.none, (array, at, vector), body)

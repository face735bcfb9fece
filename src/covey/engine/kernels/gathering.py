"""Copying rows of any layout and number type into the form that the other kernels take."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel
from covey.engine.kernels.simd import Emitter, emit

# Few enough that the rows being filled stay in the nearest cache.
_ROWS_AT_ONCE = 128


@intrinsic
def _value_at(_: Any, example: Any, address: Any) -> Any:
    """A value of the array's type."""

    def body(e: Emitter) -> Any:
        kind = e.context.get_data_type(example.dtype).as_pointer()
        pointer = e.builder.inttoptr(e.number(1), kind)
        return e.context.unpack_value(e.builder, example.dtype, pointer, align=1)

    return emit(example.dtype, (example, address), body)


@intrinsic
def _prefetch_at(_: Any, address: Any) -> Any:
    def body(e: Emitter) -> None:
        e.prefetch(e.builder.inttoptr(e.number(0), cgutils.voidptr_t))

    return emit(types.none, (address,), body)


@kernel
def gather_rows(example: Array, columns: Array, first: int, chosen: Array, rows: Array) -> None:
    """Fill rows[chosen] from columns that lie anywhere, and hold values of `example`'s type.

    `columns` (m, 3) has each one's address, its stride in bytes, and its place in `rows`.
    Row 0 is their row `first`.
    """
    for start in range(0, chosen.shape[0], _ROWS_AT_ONCE):
        some = chosen[start : start + _ROWS_AT_ONCE]
        for column in range(columns.shape[0]):
            stride, place = columns[column, 1], np.uint64(columns[column, 2])
            address = columns[column, 0] + first * stride
            # The processor cannot follow so many short runs by itself.
            for position in range(0, some.shape[0], 8):
                _prefetch_at(address + (some[position] + _ROWS_AT_ONCE) * stride)
            for row in some:
                rows[row, place] = _value_at(example, address + row * stride)

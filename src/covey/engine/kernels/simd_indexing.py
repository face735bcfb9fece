"""Vectors and lists of indices: making such lists, and gathering the values and rows they name."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from covey.engine.kernels.simd import LANES, LANES_TYPE, WIDTH, Emitter, emit

STRIP = 4  # So few columns are transposed for a fraction of the cost of a square.

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
# For each value of a byte, the places of its set bits and then of the others.
_SET_BITS = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(8) & 1), kind="stable")


@intrinsic
def list_set_bits(_: Any, index: Any, count: Any, bits: Any, first: Any) -> Any:
    """Append `first` + each set bit's place to index[:count] (uint32), and return the new count.

    `bits` has one for each lane. Up to eight entries past the new count are overwritten.
    """

    def body(e: Emitter) -> Any:
        builder, count, bits = e.builder, e.number(1), e.number(2)
        places = cgutils.make_bytearray(_SET_BITS.astype(np.uint8).tobytes())
        table = e.context.insert_unique_const(builder.module, ".const.set_bits", places)
        table = builder.bitcast(table, _INT64.as_pointer())
        for lane in range(0, LANES, 8):
            byte = builder.and_(builder.lshr(bits, _INT64(lane)), _INT64(255))
            pointer = e.spanning(builder.gep(table, [byte]), types.uint8, 8)
            found = builder.zext(builder.load(pointer, align=1), ir.VectorType(_INT32, 8))
            first = e.repeat(builder.add(e.number(3, types.uint32), _INT32(lane)), 8)
            target = e.spanning(e.address(0, [count]), types.uint32, 8)
            builder.store(builder.add(found, first), target, align=4)
            count = builder.add(count, builder.ctpop(byte))
        return count

    return emit(types.int64, (index, count, bits, first), body)


@intrinsic
def gather(_: Any, index: Any, at: Any, available: Any, values: Any) -> Any:
    """values[index[at:]] (float32) in the first `available` lanes, and values[0] in the rest."""

    def body(e: Emitter) -> Any:
        picks = e.load_first(e.position(LANES), e.number(2))
        vector = ir.VectorType(ir.FloatType(), LANES)(None)
        for lane in map(_INT32, range(LANES)):
            pick = e.builder.zext(e.builder.extract_element(picks, lane), _INT64)
            vector = e.builder.insert_element(vector, e.builder.load(e.address(3, [pick])), lane)
        return vector

    return emit(LANES_TYPE, (index, at, available, values), body)


@intrinsic
def row_starts(_: Any, rows: Any, index: Any, at: Any) -> Any:
    """Where each of rows[index[at : at + WIDTH]] starts, counted in values."""
    result = types.UniTuple(types.int64, WIDTH)

    def body(e: Emitter) -> Any:
        places = (e.address(1, [e.builder.add(e.number(2), _INT64(i))]) for i in range(WIDTH))
        numbers = (e.builder.zext(e.builder.load(place), _INT64) for place in places)
        starts = [e.builder.mul(number, _columns(e)) for number in numbers]
        return e.context.make_tuple(e.builder, result, starts)

    return emit(result, (rows, index, at), body)


def _columns(e: Emitter) -> Any:
    rows = e.context.make_array(e.types[0])(e.context, e.builder, e.values[0])
    return e.builder.extract_value(rows.shape, 1)


def _addresses(e: Emitter) -> list[Any]:
    """For the arguments (rows, starts, column): of that column in each of those rows."""
    first = e.address(0, [_INT64(0), e.number(2)])
    return [e.builder.gep(first, [at]) for at in cgutils.unpack_tuple(e.builder, e.values[1])]


@intrinsic
def prefetch_rows(_: Any, rows: Any, starts: Any, column: Any) -> Any:
    def body(e: Emitter) -> Any:
        for address in _addresses(e):
            e.prefetch(address)

    return emit(types.none, (rows, starts, column), body)


def _define_transposition(columns: int) -> Any:
    def transpose(
        _: Any, rows: Any, starts: Any, column: Any, origin: Any, scale: Any, tile: Any, lane: Any
    ) -> Any:
        """tile[column + j, lane + i] = (row i's value in column + j - origin[column + j]) * scale.

        i runs over `starts` and j over `columns`. Columns past the last are written as zeros.
        """

        def body(e: Emitter) -> Any:
            builder, first = e.builder, e.number(2)
            available = builder.sub(_columns(e), first)
            shift = e.spanning(e.address(3, [first]), origin.dtype, columns)
            shift = e.convert(e.load_first(shift, available), e.context.get_value_type(rows.dtype))
            factor = e.repeat(e.number(4, rows.dtype), columns)
            parts = []
            for address in _addresses(e):
                values = e.load_first(e.spanning(address, rows.dtype, columns), available)
                framed = builder.fmul(builder.fsub(values, shift), factor)
                parts.append(e.convert(framed, ir.FloatType()))
            for j, values in enumerate(e.transposed(parts)):
                target = e.address(5, [builder.add(first, _INT64(j)), e.number(6)])
                builder.store(values, e.spanning(target, types.float32, WIDTH), align=4)

        return emit(types.none, (rows, starts, column, origin, scale, tile, lane), body)

    return intrinsic(transpose)


transpose_square, transpose_strip = _define_transposition(WIDTH), _define_transposition(STRIP)

"""A third kind of vector: two 16-bit integers in each lane, or a 32-bit sum of their products.

LLVM maps `add_products` to x86 instructions that do twice as many as float32 ones.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from covey.engine.kernels.simd import LANES, LANES_TYPE, Emitter, Vector, emit

# Adding this to a small float32 rounds it to a whole number, which is then its lowest bits.
ROUNDER = 1.5 * 2**23

_WORDS = Vector(types.int32, LANES)
_WORD, _HALF = ir.IntType(32), ir.IntType(16)


@intrinsic
def no_products(_: Any) -> Any:
    return emit(_WORDS, (), lambda e: ir.VectorType(_WORD, LANES)(None))


@intrinsic
def paired(_: Any, first: Any, second: Any) -> Any:
    """Two float32 vectors, to which `ROUNDER` has been added, as one vector of pairs."""

    def body(e: Emitter) -> Any:
        words = ir.VectorType(_WORD, LANES)
        low, high = (e.builder.bitcast(vector, words) for vector in e.values)
        low = e.builder.and_(low, words([0xFFFF] * LANES))
        return e.builder.or_(low, e.builder.shl(high, words([16] * LANES)))

    return emit(_WORDS, (first, second), body)


@intrinsic
def load_pairs(_: Any, array: Any, at: Any) -> Any:
    return emit(_WORDS, (array, at), lambda e: e.builder.load(e.position(LANES), align=4))


@intrinsic
def add_products(_: Any, left: Any, right: Any, sums: Any) -> Any:
    """`sums` plus each lane's two products. `right` may be one pair, as an int32."""

    def body(e: Emitter) -> Any:
        halves, wide = ir.VectorType(_HALF, 2 * LANES), ir.VectorType(_WORD, 2 * LANES)
        a, b = (
            e.builder.sext(e.builder.bitcast(e.vector(i, _WORDS), halves), wide) for i in (0, 1)
        )
        products = e.builder.mul(a, b, flags=["nsw"])
        even, odd = (e.shuffle(products, products, [*range(s, 2 * LANES, 2)]) for s in (0, 1))
        return e.builder.add(e.values[2], e.builder.add(even, odd))

    return emit(_WORDS, (left, right, sums), body)


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    floats = ir.VectorType(ir.FloatType(), LANES)
    return emit(LANES_TYPE, (sums,), lambda e: e.builder.sitofp(e.values[0], floats))

"""Explicit vectors for Numba, as LLVM vector types. LLVM maps them to AVX-512, AVX2 or NEON.

There are three: `LANES` float32 or `WIDE` float64 values, one per row of a tile, and `DOUBLES`
float64 values, consecutive columns of one row. All take +, -, * and /, with a vector or a number on
the right.
Positions are an index or a tuple of indices, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _register_shape() -> tuple[int, int]:
    """Float32 values per register, and how many registers one tile vector can afford."""
    features = config.CPU_FEATURES
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    if "+avx512f" in features.split(","):
        return 16, 4
    return (8, 2) if "+avx" in features.split(",") else (4, 4)


WIDTH, _REGISTERS = _register_shape()
LANES = WIDTH * _REGISTERS
DOUBLES = 8
WIDE = LANES // 2

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


LANES_TYPE, _DOUBLES = Vector(types.float32, LANES), Vector(types.float64, DOUBLES)
_WIDE = Vector(types.float64, WIDE)


class Emitter:
    """Writes the instructions that several operations share."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.values = signature.args, values

    def number(self, argument: int, dtype: Any = types.int64) -> Any:
        return self.context.cast(self.builder, self.values[argument], self.types[argument], dtype)

    def vector(self, argument: int, kind: Vector) -> Any:
        if isinstance(self.types[argument], Vector):
            return self.values[argument]
        return self.repeat(self.number(argument, kind.dtype), kind.count)

    def repeat(self, value: Any, count: int) -> Any:
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT32(0))
        return self.shuffle(single, single, [0] * count)

    def shuffle(self, left: Any, right: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(picks))(picks))

    def transposed(self, rows: list[Any]) -> list[Any]:
        """The columns of a matrix with no more columns than rows, both powers of two."""
        columns, width, rows = rows[0].type.count, len(rows), list(rows)
        while len(rows) > columns:  # Squares are laid side by side, and transposed together.
            joined = [*range(2 * rows[0].type.count)]
            firsts = [i for i in range(len(rows)) if not i & columns]
            rows = [self.shuffle(rows[i], rows[i + columns], joined) for i in firsts]
        # Swapping the off-diagonal blocks of size 1, 2, 4... transposes a square.
        for size in (1 << power for power in range(columns.bit_length() - 1)):
            upper = [j + width - size if j & size else j for j in range(width)]
            lower = [j + size for j in upper]
            for i in (i for i in range(columns) if not i & size):
                pair = rows[i], rows[i + size]
                rows[i], rows[i + size] = self.shuffle(*pair, upper), self.shuffle(*pair, lower)
        return rows

    def folded(self, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
        """Combine a vector's two halves until one lane is left."""
        while (half := value.type.count // 2) > 0:
            low, high = (self.shuffle(value, value, [*range(s, s + half)]) for s in (0, half))
            value = combine(low, high)
        return self.builder.extract_element(value, _INT32(0))

    def convert(self, vector: Any, element: Any) -> Any:
        if vector.type.element == element:
            return vector
        cast = self.builder.fpext if element == ir.DoubleType() else self.builder.fptrunc
        return cast(vector, ir.VectorType(element, vector.type.count))

    def call(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, values)

    def address(self, argument: int, indices: list[Any]) -> Any:
        kind = self.types[argument]
        array = self.context.make_array(kind)(self.context, self.builder, self.values[argument])
        return cgutils.get_item_pointer(self.context, self.builder, kind, array, indices)

    def position(self, count: int) -> Any:
        """A pointer to `count` values of the first argument, at the second."""
        if isinstance(self.types[1], types.BaseTuple):
            parts = zip(
                cgutils.unpack_tuple(self.builder, self.values[1]), self.types[1], strict=True
            )
            indices = [self.context.cast(self.builder, *part, types.int64) for part in parts]
        else:
            indices = [self.number(1)]
        return self.spanning(self.address(0, indices), self.types[0].dtype, count)

    def spanning(self, pointer: Any, dtype: Any, count: int) -> Any:
        vector = ir.VectorType(self.context.get_value_type(dtype), count)
        return self.builder.bitcast(pointer, vector.as_pointer())

    def prefetch(self, pointer: Any) -> None:
        pointer = self.builder.bitcast(pointer, cgutils.voidptr_t)
        self.call("llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(3), _INT32(1))

    def load_first(self, pointer: Any, available: Any) -> Any:
        """Load up to `available` values, and zeros for the rest, reading nothing past them."""
        vector = pointer.type.pointee
        steps = ir.VectorType(_INT32, vector.count)(list(range(vector.count)))
        limit = self.repeat(self.builder.trunc(available, _INT32), vector.count)
        mask = self.builder.icmp_signed("<", steps, limit)
        name = f"llvm.masked.load.{_suffix(vector)}.p0"
        return self.call(name, vector, pointer, _INT32(1), mask, vector(None))


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def emit(result: Any, arguments: tuple[Any, ...], body: Callable[[Emitter], Any]) -> Any:
    return result(*arguments), lambda *state: body(Emitter(*state))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        right = Emitter(context, builder, signature, values).vector(1, signature.args[0])
        return getattr(builder, instruction)(values[0], right)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def lanes(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return emit(LANES_TYPE, (number,), lambda e: e.vector(0, LANES_TYPE))


@intrinsic
def doubles(_: Any, number: Any) -> Any:
    """The number in every float64 slot."""
    return emit(_DOUBLES, (number,), lambda e: e.vector(0, _DOUBLES))


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """A whole vector of the array's own type."""
    kind = LANES_TYPE if array.dtype == types.float32 else _DOUBLES
    return emit(kind, (array, at), lambda e: e.builder.load(e.position(kind.count), align=4))


@intrinsic
def wide(_: Any, number: Any) -> Any:
    """The number in each of `WIDE` float64 lanes."""
    return emit(_WIDE, (number,), lambda e: e.vector(0, _WIDE))


@intrinsic
def load_wide(_: Any, array: Any, at: Any) -> Any:
    return emit(_WIDE, (array, at), lambda e: e.builder.load(e.position(WIDE), align=8))


@intrinsic
def load_like(_: Any, array: Any, at: Any, example: Any) -> Any:
    """A vector as long as `example`."""
    arguments = array, at, example
    return emit(example, arguments, lambda e: e.builder.load(e.position(example.count), align=4))


@intrinsic
def low_bits_as_exponent(_: Any, vector: Any) -> Any:
    """Each float64 with its lowest 12 bits moved up into the sign and exponent."""

    def body(e: Emitter) -> Any:
        bits = e.builder.bitcast(e.values[0], ir.VectorType(_INT64, vector.count))
        moved = e.builder.shl(bits, e.repeat(_INT64(52), vector.count))
        return e.builder.bitcast(moved, e.values[0].type)

    return emit(vector, (vector,), body)


@intrinsic
def load_doubles(_: Any, array: Any, at: Any, available: Any) -> Any:
    """Up to `available` values of either float type as float64, then zeros."""

    def body(e: Emitter) -> Any:
        return e.convert(e.load_first(e.position(DOUBLES), e.number(2)), ir.DoubleType())

    return emit(_DOUBLES, (array, at, available), body)


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def body(e: Emitter) -> Any:
        e.builder.store(e.values[2], e.position(vector.count), align=4)

    return emit(types.none, (array, at, vector), body)


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, fused where the processor can."""

    def body(e: Emitter) -> Any:
        values = [e.vector(argument, left) for argument in range(3)]
        return e.call(f"llvm.fmuladd.{_suffix(values[0].type)}", values[0].type, *values)

    return emit(left, (left, right, addend), body)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def body(e: Emitter) -> Any:
        return e.call(f"llvm.sqrt.{_suffix(e.values[0].type)}", e.values[0].type, e.values[0])

    return emit(vector, (vector,), body)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left < right, `otherwise` in the rest."""

    def body(e: Emitter) -> Any:
        a, b, yes, no = (e.vector(argument, left) for argument in range(4))
        return e.builder.select(e.builder.fcmp_ordered("<", a, b), yes, no)

    return emit(left, (left, right, then, otherwise), body)


def _define_extreme(comparison: str) -> Any:
    def extreme(_: Any, left: Any, right: Any) -> Any:
        def body(e: Emitter) -> Any:
            a, b = e.vector(0, left), e.vector(1, left)
            return e.builder.select(e.builder.fcmp_ordered(comparison, a, b), a, b)

        return emit(left, (left, right), body)

    return intrinsic(extreme)


# Both give the right operand if either is NaN, which makes them one x86 instruction.
minimum, maximum = _define_extreme("<"), _define_extreme(">")


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added in a fixed order."""
    return emit(vector.dtype, (vector,), lambda e: e.folded(e.values[0], e.builder.fadd))


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """The least of the lanes. If any is NaN, it is one of the lanes."""

    def body(e: Emitter) -> Any:
        def lesser(a: Any, b: Any) -> Any:
            return e.builder.select(e.builder.fcmp_ordered("<", a, b), a, b)

        return e.folded(e.values[0], lesser)

    return emit(vector.dtype, (vector,), body)


@intrinsic
def not_above(_: Any, left: Any, right: Any) -> Any:
    """A bit for each lane where left > right is false, as it is for NaN."""

    def body(e: Emitter) -> Any:
        flags = e.builder.fcmp_unordered("<=", e.values[0], e.vector(1, left))
        return e.builder.zext(e.builder.bitcast(flags, ir.IntType(left.count)), _INT64)

    return emit(types.int64, (left, right), body)


@intrinsic
def differing(_: Any, left: Any, at: Any, right: Any, available: Any) -> Any:
    """A bit for each of up to `LANES` integers from `at` in which two arrays differ."""

    def body(e: Emitter) -> Any:
        starts = (e.spanning(e.address(side, [e.number(1)]), left.dtype, LANES) for side in (0, 2))
        flags = e.builder.icmp_signed("!=", *(e.load_first(p, e.number(3)) for p in starts))
        return e.builder.zext(e.builder.bitcast(flags, ir.IntType(LANES)), _INT64)

    return emit(types.int64, (left, at, right, available), body)


@intrinsic
def four_doubles(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """Four numbers, then zeros."""

    def body(e: Emitter) -> Any:
        vector = ir.VectorType(ir.DoubleType(), DOUBLES)(None)
        for slot in range(4):
            vector = e.builder.insert_element(vector, e.number(slot, types.float64), _INT32(slot))
        return vector

    return emit(_DOUBLES, (first, second, third, fourth), body)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return emit(types.int64, (bits,), lambda e: e.builder.cttz(e.values[0], cgutils.true_bit))


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return emit(types.int64, (bits,), lambda e: e.builder.ctpop(e.values[0]))


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start loading a cache line that will be read soon."""
    return emit(types.none, (array, at), lambda e: e.prefetch(e.position(1)))

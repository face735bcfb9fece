"""Operations on vectors of float64 that take several instructions. Results have 14 digits."""

import math
from typing import Any

from numba.core import cgutils
from numba.extending import intrinsic

from covey.engine.kernels.compiler import inlined
from covey.engine.kernels.simd import (
    Emitter,
    emit,
    fma,
    if_less,
    low_bits_as_exponent,
    maximum,
    sqrt,
    wide,
)

_UNDERFLOW = -700.0
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it leaves a whole number, plus the bias, in the low bits.
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_HALVINGS = tuple((2.0 ** (n - 0.5), 2.0**-n, n * math.log(2)) for n in (16, 8, 4, 2, 1))
_ATANH = tuple(2 / power for power in range(19, 0, -2))
_ARCSIN = tuple(math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in range(21, -1, -1))


@intrinsic
def divide(_: Any, left: Any, right: Any) -> Any:
    return emit(left, (left, right), lambda e: e.builder.fdiv(*e.values))


@intrinsic
def transposed(_: Any, square: Any) -> Any:
    """Of a tuple of `DOUBLES` vectors."""

    def body(e: Emitter) -> Any:
        vectors = e.transposed(cgutils.unpack_tuple(e.builder, e.values[0]))
        return e.context.make_tuple(e.builder, square, vectors)

    return emit(square, (square,), body)


@inlined
def exp(power: Any) -> Any:
    """For powers up to 0. It is 0 where it would underflow, and for NaN."""
    bounded = maximum(power, _UNDERFLOW)
    rounded = fma(bounded, 1 / math.log(2), _ROUNDER)
    rest = fma(rounded - _ROUNDER, -math.log(2), bounded)
    series = wide(0.0)
    for coefficient in _TAYLOR:
        series = fma(series, rest, coefficient)
    return if_less(wide(_UNDERFLOW), power, series * low_bits_as_exponent(rounded), 0.0)


@inlined
def log(value: Any) -> Any:
    """For values from 1 to 2**31. Others, from 0, give some finite number."""
    whole, series = wide(0.0), wide(0.0)
    for limit, factor, logarithm in _HALVINGS:
        whole = if_less(value, limit, whole, whole + logarithm)
        value = if_less(value, limit, value, value * factor)
    ratio = divide(value - 1.0, value + 1.0)
    for coefficient in _ATANH:
        series = fma(series, ratio * ratio, coefficient)
    return fma(series, ratio, whole)


@inlined
def arcsin(sine: Any) -> Any:
    """For values from 0 to 1, in float32 too. Greater ones count as 1."""
    # The series converges quickly only up to 1/2. Beyond, asin(x) = pi/2 - 2 asin(sqrt((1-x)/2)).
    reduced = if_less(sine, 0.5, sine, sqrt(maximum(fma(sine, -0.5, 0.5), 0.0)))
    series = reduced * 0.0
    for coefficient in _ARCSIN:
        series = fma(series, reduced * reduced, coefficient)
    angle = series * reduced
    return if_less(sine, 0.5, angle, fma(angle, -2.0, math.pi / 2))

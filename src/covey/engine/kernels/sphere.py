"""Scaling rows and centres to length 1, where squared distance is twice the cosine distance."""

import math

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.simd import DOUBLES, doubles, fma, load_doubles, total


@inlined
def _squares(values: Array, factor: float) -> float:
    squares = doubles(0.0)
    for at in range(0, values.shape[0], DOUBLES):
        scaled = load_doubles(values, at, values.shape[0] - at) * factor
        squares = fma(scaled, scaled, squares)
    return total(squares)


@routine
def to_unit_length(values: Array, unit: Array, single: bool) -> float:
    """Fill `unit` (d,) with `values` over their length, and return that; 0 if they have none.

    A length within rounding of 1 counts as 1, so that doing this twice changes no bit.
    """
    factor, squares = 1.0, _squares(values, 1.0)
    if abs(squares - 1) < (2.0**-20 if single else 2.0**-45):
        squares = 1.0
    elif not 1e-200 < squares < 1e200:
        factor = 2.0**600 if squares < 1 else 2.0**-600
        squares = _squares(values, factor)
    if not 0 < squares < math.inf:
        return 0.0
    length = math.sqrt(squares)
    for at in range(values.shape[0]):
        unit[at] = values[at] * factor / length
    return length / factor


@kernel
def unit_rows(values: Array, starts: Array, single: bool, unit: Array, lengths: Array) -> None:
    """`to_unit_length` for each row, which is values[starts[row] : starts[row + 1]]."""
    for row in range(lengths.shape[0]):
        start, stop = starts[row], starts[row + 1]
        lengths[row] = to_unit_length(values[start:stop], unit[start:stop], single)

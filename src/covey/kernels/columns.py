"""Column by column work. NumPy is slow at it when rows are short."""

from covey.kernels.compiler import kernel
from covey.kernels.simd import DOUBLES, fma, load, load_doubles, store
from covey.kernels.tiles import Array


@kernel
def add_moments(rows: Array, sums: Array) -> None:
    """Add the offsets from the first row, and their squares, to `sums` (2, d padded).

    They are exactly zero in a constant column, whatever the constant.
    """
    columns = rows.shape[1]
    for row in range(rows.shape[0]):
        for column in range(0, columns, DOUBLES):
            rest = columns - column
            offset = load_doubles(rows, (row, column), rest) - load_doubles(rows, (0, column), rest)
            store(sums, (0, column), load(sums, (0, column)) + offset)
            store(sums, (1, column), fma(offset, offset, load(sums, (1, column))))


@kernel
def shift_and_scale(rows: Array, shift: Array, factor: Array, scaled: Array) -> None:
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            scaled[row, column] = (rows[row, column] - shift[column]) * factor[column]

"""Copying rows of any layout and number type into the form that the other kernels take."""

import numpy as np

from covey.kernels.compiler import kernel
from covey.kernels.tiles import Array

# Few enough that the processor can fetch ahead in each, when columns lie far apart.
_COLUMNS_AT_ONCE = 8
_ROWS_AT_ONCE = 512


@kernel
def gather_rows(table: Array, chosen: Array, rows: Array, at: int) -> None:
    """Copy table[chosen] to rows[chosen, at:]. Compiled for each type and layout of `table`."""
    columns = table.shape[1]
    step = _COLUMNS_AT_ONCE if abs(table.strides[1]) > abs(table.strides[0]) else columns
    for start in range(0, chosen.shape[0], _ROWS_AT_ONCE):
        for first in range(0, columns, step):
            for row in chosen[start : start + _ROWS_AT_ONCE]:
                for column in range(np.uint64(first), np.uint64(min(first + step, columns))):
                    rows[row, np.uint64(at) + column] = table[row, column]

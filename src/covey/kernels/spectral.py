"""A sparse matrix times `DOUBLES` vectors at once, which fill one cache line for each row."""

import numpy as np

from covey.kernels.compiler import kernel
from covey.kernels.simd import doubles, fma, load, store
from covey.kernels.tiles import Array


@kernel
def recur(
    starts: Array,
    columns: Array,
    values: Array,
    current: Array,
    previous: Array,
    scale: float,
    shift: float,
) -> None:
    """previous = scale * (matrix @ current - shift * current) - previous: Chebyshev's recurrence.

    The matrix is in compressed rows. `current` and `previous` are (n, DOUBLES).
    """
    for row in range(current.shape[0]):
        product = doubles(0.0)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            product = fma(load(current, (columns[entry], 0)), values[entry], product)
        product = fma(load(current, (row, 0)), -shift, product)
        store(previous, (row, 0), product * scale - load(previous, (row, 0)))

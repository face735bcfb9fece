"""The loops of spectral clustering over a sparse matrix in compressed rows."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel
from covey.engine.kernels.simd import doubles, fma, load, store

_ROUNDING = 1e-12  # A move must gain more than rounding could.


@kernel
def chebyshev_step(
    starts: Array,
    columns: Array,
    values: Array,
    current: Array,
    previous: Array,
    scale: float,
    shift: float,
    first: int,
    stop: int,
) -> None:
    """previous = scale * (matrix @ current - shift * current) - previous: Chebyshev's recurrence.

    `current` and `previous` are (n, DOUBLES), so that each row fills one cache line. It works out
    the rows from `first` to `stop`.
    """
    for row in range(np.uint64(first), np.uint64(stop)):
        product = doubles(0.0)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            product = fma(load(current, (columns[entry], 0)), values[entry], product)
        product = fma(load(current, (row, 0)), -shift, product)
        store(previous, (row, 0), product * scale - load(previous, (row, 0)))


@kernel
def move_borders(
    starts: Array,
    columns: Array,
    values: Array,
    degrees: Array,
    labels: Array,
    cuts: Array,
    volumes: Array,
    sizes: Array,
    links: Array,
) -> int:
    """Move each node to the neighbouring cluster that most lowers the sum of `cuts / volumes`.

    Those, `sizes` and the zeros in `links` are (k,). No cluster is emptied. Returns the moves made.
    """
    moves = 0
    for node in range(len(labels)):
        own, degree = labels[node], degrees[node]
        entries = range(np.uint64(starts[node]), np.uint64(starts[node + 1]))
        foreign = False
        for entry in entries:
            foreign |= labels[np.uint32(columns[entry])] != own
        if not foreign or sizes[own] == 1 or not volumes[own] > degree:
            continue
        for entry in entries:
            links[labels[columns[entry]]] += values[entry]
        left = cuts[own] + 2 * links[own] - degree
        leaving = left / (volumes[own] - degree) - cuts[own] / volumes[own]
        best, best_cut, least = own, 0.0, -_ROUNDING
        for entry in entries:
            other = labels[columns[entry]]
            if other != own and links[other]:
                joined = cuts[other] + degree - 2 * links[other]
                change = leaving + joined / (volumes[other] + degree) - cuts[other] / volumes[other]
                if change < least:
                    best, best_cut, least = other, joined, change
            links[other] = 0
        links[own] = 0
        if best != own:
            labels[node], cuts[own], cuts[best] = best, left, best_cut
            volumes[own], volumes[best] = volumes[own] - degree, volumes[best] + degree
            sizes[own], sizes[best] = sizes[own] - 1, sizes[best] + 1
            moves += 1
    return moves

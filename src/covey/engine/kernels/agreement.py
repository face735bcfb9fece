"""Counting the pairs of rows that two labellings both put together."""

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel


@kernel
def count_shared_pairs(labels: Array, first: int, width: int, table: Array, shared: Array) -> None:
    """Fill `shared[j]` for labellings `first` and j <= `first` of `labels` (m, n).

    Labels are below `width`. `table` (width * width,) comes, and is left, as zeros.
    """
    own = labels[first]
    for second in range(first + 1):
        other, pairs = labels[second], 0
        for row in range(len(own)):
            cell = own[row] * width + other[row]
            pairs += table[cell]
            table[cell] += 1
        for row in range(len(own)):
            table[own[row] * width + other[row]] = 0
        shared[second] = pairs

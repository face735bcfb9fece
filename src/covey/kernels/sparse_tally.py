"""The per-cluster sums of `tally`, kept up to date from sparse rows."""

import numpy as np

from covey.kernels.compiler import kernel
from covey.kernels.lloyd import Ledger
from covey.kernels.simd import DOUBLES, doubles, fma, load, load_doubles, store, total
from covey.kernels.sparse import Entries
from covey.kernels.tally import COUNT, SQUARES, TURNOVER, WEIGHT, weight_of
from covey.kernels.tiles import Array


@kernel
def post_moves(
    rows: Entries,
    weights: Array,
    moved: Array,
    borders: Array,
    first: int,
    stop: int,
    scale: float,
    ledger: Ledger,
    covered: Array,
) -> None:
    """Add to the ledger the rows that joined clusters first to stop, and take out those that left.

    `borders` (2k + 1,) cuts the row numbers `moved` into those that joined cluster 0, left it,
    joined cluster 1, and so on. `covered` (d padded,) holds zeros before and after.
    """
    sums, anchors, columns = ledger.sums, ledger.anchors, ledger.anchors.shape[1]
    for run in range(2 * first, 2 * stop):
        if borders[run] == borders[run + 1]:
            continue
        label, sign = np.uint64(run // 2), 1.0 - 2.0 * (run % 2)
        mass = count = squares = 0.0
        for row in moved[borders[run] : borders[run + 1]]:
            weight = weight_of(weights, row)
            mass, count = mass + weight, count + (weight > 0)
            for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
                column = rows.columns[at]
                offset = (rows.values[at] - anchors[label, column]) * scale
                sums[label, column] += sign * weight * offset
                squares += weight * offset * offset
                covered[column] += weight
        # The zeros. A column that all rows fill has exactly none, so an offset in it is harmless.
        zeros = doubles(0.0)
        for start in range(0, columns, DOUBLES):
            anchor = load_doubles(anchors, (label, start), columns - start) * scale
            missing = (doubles(mass) - load(covered, start)) * anchor
            store(sums, (label, start), fma(missing, -sign, load(sums, (label, start))))
            store(covered, start, doubles(0.0))
            zeros = fma(missing, anchor, zeros)
        squares += total(zeros)
        sums[label, WEIGHT] += sign * mass
        sums[label, COUNT] += sign * count
        sums[label, SQUARES] += sign * squares
        sums[label, TURNOVER] += squares
        ledger.changed[label] = True

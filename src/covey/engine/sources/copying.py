"""Large copies, spread over the cores. On many cores they would be most of what a fit waits for."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.threads import in_pieces, reduce_in_order

_PIECE_VALUES = 2**17  # a judgement: enough to dwarf handing a piece to a thread


def piece_rows(rows: Array) -> int:
    """How many rows to give a thread at a time, for work that only reads each value once."""
    return 1 + _PIECE_VALUES // math.prod(rows.shape[1:])


def concatenated(parts: Sequence[Array]) -> Array:
    starts = [0, *itertools.accumulate(map(len, parts))]
    if starts[-1] <= piece_rows(parts[0]):
        return np.concatenate(parts)
    whole = np.empty((starts[-1], *parts[0].shape[1:]), np.result_type(*{p.dtype for p in parts}))

    def copy(at: int) -> None:
        whole[starts[at] : starts[at + 1]] = parts[at]

    reduce_in_order(copy, range(len(parts)), lambda *_: None)
    return whole


def taken(rows: Array, chosen: Array) -> Array:
    """rows[chosen], for row numbers that are known to be in range."""
    copies = np.empty((len(chosen), *rows.shape[1:]), rows.dtype)

    def copy(piece: slice) -> None:
        rows.take(chosen[piece], 0, copies[piece], "clip")  # The usual mode copies twice.

    in_pieces(copy, len(chosen), piece_rows(rows))
    return copies

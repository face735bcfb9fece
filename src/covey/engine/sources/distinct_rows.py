"""Taking equal rows as one, so that shuffling, repeating or weighting rows changes no result.

Equal rows are brought together by sorting, in one of two orders. Sorting by a position along a line
is several times as quick and suits sparse rows, but may miss copies where different rows share a
position. Dictionary order misses none, so it is for the methods that must label copies alike.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.sampling import project
from covey.engine.sources.bad_values import bad_value_error
from covey.engine.sources.base import Source, read_only
from covey.engine.sources.copying import piece_rows, taken
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows, rows_equal
from covey.engine.sources.threads import in_pieces


@functools.lru_cache(16)
def _direction(columns: int) -> Array:
    return np.random.default_rng(0).uniform(1, 2, columns) / (2 * columns)


def positions_along_a_line(rows: Any, columns: Array | None = None) -> Array:
    """Return one number for each row: the same for equal rows, and seldom for others.

    It is as if the rows had their columns in the order of `columns`.
    """
    direction = _direction(rows.shape[1])
    if columns is not None:
        direction = direction[columns.argsort()]
    if isinstance(rows, SparseRows):
        return rows.matrix() @ direction
    positions = np.empty(len(rows))
    rows = read_only(rows)
    in_pieces(lambda at: project(rows[at], direction, positions[at]), len(rows), piece_rows(rows))
    return positions


def _run_starts(rows: Any, positions: Array, order: Array) -> Array:
    """Return a flag for each place in `order`: whether a run of equal rows starts there."""
    ascending = positions[order]
    tied = np.flatnonzero(ascending[1:] == ascending[:-1])
    starts = np.ones(len(order), np.bool_)
    if len(tied):
        starts[tied + 1] = ~rows_equal(rows, order[tied], order[tied + 1])
    return starts


def merge_equal_rows(source: Source, rows: Any, weights: Array, k: int) -> MemorySource:
    """Return some of the source's rows in order along a line, with copies merged into weights.

    Rows of weight 0 are left out.
    """
    if isinstance(rows, SparseRows):
        rows = rows.canonical()
    positions = positions_along_a_line(rows)
    order = positions.argsort()
    if not -math.inf < positions[order[0]] <= positions[order[-1]] < math.inf:
        raise bad_value_error(source)
    if len(weights):
        order = order[weights[order] > 0]
        weights = weights[order]
    else:
        weights = np.ones(len(order))
    starts = _run_starts(rows, positions, order)
    if not starts.all():
        order = order[starts]
        weights = np.add.reduceat(weights, np.flatnonzero(starts))
    kept = rows.take(order) if isinstance(rows, SparseRows) else taken(rows, order)
    merged = MemorySource(kept, weights, k)
    merged.spherical = source.spherical
    return merged


def first_copies(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows in the order in which they come, and which of them each row is."""
    if len(rows) < 2:
        return rows, np.arange(len(rows))
    positions = positions_along_a_line(rows)
    order = positions.argsort()
    starts = _run_starts(rows, positions, order)
    first_of_run = np.minimum.reduceat(order, np.flatnonzero(starts))
    first = np.empty(len(rows), np.intp)
    first[order] = first_of_run[starts.cumsum() - 1]
    is_first = first == np.arange(len(rows))
    return rows[is_first], (is_first.cumsum() - 1)[first]


@dataclass(frozen=True)
class DistinctRows:
    """The distinct rows of a source in dictionary order, and the way back to all its rows.

    Rows of weight 0 are left out, and the others are numbered without them.
    """

    rows: Array  # (m, d)
    weights: Array  # (m,) of all their copies together
    firsts: Array  # (m,) the number of each one's first copy
    owners: Array  # (n,) which of them each row is a copy of
    complete: bool  # whether no row was left out

    def labels_of_all(self, labels: Array) -> Array | None:
        """Return each row's label from those of the distinct rows; None if any was left out."""
        return labels[self.owners] if self.complete else None


def find_distinct_rows(source: MemorySource) -> DistinctRows:
    rows = source.rows
    weights = source.weights if len(source.weights) else np.ones(source.n_rows)
    if not weights.all():
        rows = rows[weights > 0]
        weights = weights[weights > 0]
    order, is_first = _dictionary_order(rows)
    firsts = order[is_first]
    owners = np.empty(len(rows), np.intp)
    owners[order] = is_first.cumsum() - 1
    complete = len(rows) == source.n_rows
    return DistinctRows(rows[firsts], np.bincount(owners, weights), firsts, owners, complete)


def _dictionary_order(rows: Array) -> tuple[Array, Array]:
    """Return the rows' stable dictionary order, and where in it each run of equal rows starts.

    Each column is read only for the rows that earlier ones left tied.
    """
    order = np.arange(len(rows))
    tied = np.arange(len(rows))
    is_first = order == 0
    for column in rows.T:
        values = column[order[tied]]
        starts = is_first[tied]
        if ((values[1:] != values[:-1]) & ~starts[1:]).any():
            within = np.lexsort((values, starts.cumsum()))
            order[tied] = order[tied[within]]
            values = values[within]
            starts[1:] |= values[1:] != values[:-1]
            is_first[tied] = starts
            alone = starts & np.append(starts[1:], True)
            tied = tied[~alone]
        if not len(tied):
            break
    return order, is_first

"""Sparse rows, which stand in a block where an array would."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.sparse import (
    Entries,
    ascend_below,
    copy_rows,
    holds_repeats,
    mark_used,
)
from covey.engine.sources.base import read_only
from covey.engine.sources.copying import concatenated
from covey.errors import InputError


class SparseRows:
    """Compressed rows, with the few ways of a 2-D array that sources and samplers rely on."""

    def __init__(self, values: Array, columns: Array, starts: Array, width: int) -> None:
        self.entries = Entries(read_only(values), read_only(columns), read_only(starts))
        self.shape = len(starts) - 1, width
        self.dtype, self.itemsize = values.dtype, values.itemsize
        self.nbytes = values.nbytes + columns.nbytes + starts.nbytes

    @classmethod
    def of(cls, matrix: Any) -> "SparseRows":
        """From a SciPy CSR matrix of float32 or float64, which is shared and never changed."""
        starts, width = matrix.indptr.astype(np.int64), matrix.shape[1]
        if width >= 2**31:
            raise InputError(f"Centres are dense, and {width} columns are too many for that.")
        given = np.ascontiguousarray(matrix.indices[: starts[-1]])
        given = given.view(f"u{given.itemsize}")
        values = np.ascontiguousarray(matrix.data[: starts[-1]])
        rows = cls(values, given.astype(np.uint32, copy=False), starts, width)
        _, columns, starts = rows.entries
        intact = starts[0] == 0 and starts[-1] == len(given) and (starts[1:] >= starts[:-1]).all()
        if intact and given.itemsize == 4 and ascend_below(columns, starts, width):
            return rows
        if not intact or given.max(initial=0) >= width:
            raise InputError(f"The sparse matrix has indices outside its shape {matrix.shape}.")
        return rows.canonical() if holds_repeats(columns, starts, np.full(width, -1)) else rows

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseRows, (*self.entries, self.shape[1])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, run: slice) -> "SparseRows":
        values, columns, starts = self.entries
        starts = starts[run.start : run.stop + 1]
        held = slice(starts[0], starts[-1])
        return SparseRows(values[held], columns[held], starts - starts[0], self.shape[1])

    def take(self, chosen: Array, axis: int = 0) -> "SparseRows":
        chosen, starts = np.array(chosen, np.intp), self.entries.starts
        borders = np.zeros(len(chosen) + 1, np.int64)
        (starts[chosen + 1] - starts[chosen]).cumsum(out=borders[1:])
        taken = Entries(
            np.empty(borders[-1], self.dtype), np.empty(borders[-1], np.uint32), borders
        )
        copy_rows(self.entries, chosen, taken)
        return SparseRows(*taken, self.shape[1])

    def with_values(self, values: Array) -> "SparseRows":
        return SparseRows(values, self.entries.columns, self.entries.starts, self.shape[1])

    def matrix(self) -> Any:
        """A SciPy matrix that shares these entries."""
        from scipy.sparse import csr_array

        values, columns, starts = self.entries
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_array((values, columns.view(np.int32), starts), self.shape)

    def canonical(self) -> "SparseRows":
        """The rows with equal ones stored alike: sorted, without repeats or zeros."""
        values, columns, starts = self.entries
        if ascend_below(columns, starts, self.shape[1]) and (values != 0).all():
            return self
        matrix = self.matrix().copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return SparseRows.of(matrix)

    def used_columns(self) -> Array:
        """Whether any row has an entry in each column. At least one is marked."""
        used = np.zeros(self.shape[1], np.bool_)
        used[0] = not len(self.entries.columns)
        mark_used(self.entries.columns, used)
        return used

    def narrowed(self, kept: Array | None = None) -> "SparseRows":
        """The rows with only their used columns, or those marked in `kept`, which has them all."""
        values, columns, starts = self.entries
        counts = (self.used_columns() if kept is None else kept).cumsum(dtype=np.uint32)
        return SparseRows(values, (counts - np.uint32(1)).take(columns), starts, int(counts[-1]))


def stored_values(rows: Any) -> Array:
    """What dense or sparse rows hold, row after row."""
    return rows.entries.values if isinstance(rows, SparseRows) else rows.ravel()


def row_starts(rows: Any) -> Array:
    """Where each row starts in `stored_values`, and where the last one ends."""
    if isinstance(rows, SparseRows):
        return rows.entries.starts
    return read_only(np.arange(len(rows) + 1) * rows.shape[1])


def dense_rows(rows: Any, chosen: Array) -> Array:
    """A few of some dense or sparse rows, as an array."""
    taken = rows.take(chosen, axis=0)
    if not isinstance(taken, SparseRows):
        return taken
    (values, columns, starts), dense = taken.entries, np.zeros(taken.shape, taken.dtype)
    dense[np.arange(len(taken)).repeat(np.diff(starts)), columns] = values
    return dense


def rows_equal(rows: Any, left: Array, right: Array) -> Array:
    """Whether rows[left[i]] equals rows[right[i]], for each i."""
    if not isinstance(rows, SparseRows):
        return (rows.take(left, axis=0) == rows.take(right, axis=0)).all(axis=1)
    equal = left == right
    if not equal.all():
        differences = rows.take(left).matrix() != rows.take(right).matrix()
        equal = np.diff(differences.indptr) == 0
    return equal


def as_sparse(rows: Any) -> SparseRows:
    from scipy.sparse import csr_array

    return rows if isinstance(rows, SparseRows) else SparseRows.of(csr_array(rows))


def stacked(parts: Sequence[Any]) -> Any:
    """The parts' rows, one below the other: sparse if any part is."""
    if len(parts) == 1:
        return parts[0] if isinstance(parts[0], SparseRows) else read_only(parts[0])
    if not any(isinstance(part, SparseRows) for part in parts):
        return read_only(concatenated(parts))
    values, columns, starts = zip(*(as_sparse(part).entries for part in parts), strict=True)
    borders = np.concatenate([[0], *map(np.diff, starts)]).cumsum()
    return SparseRows(np.concatenate(values), np.concatenate(columns), borders, parts[0].shape[1])

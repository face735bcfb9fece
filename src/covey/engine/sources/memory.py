"""Rows held in this process."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.tiles import padded
from covey.engine.sources.base import (
    UNWEIGHTED,
    Block,
    Driver,
    Naming,
    Result,
    RowFunction,
    Source,
    Step,
    read_only,
)
from covey.engine.sources.pool import give_up_if_stopped
from covey.engine.sources.sparse import SparseRows
from covey.engine.sources.threads import reduce_in_order, side_by_side

# Work is counted in multiply-adds: some 50 million a millisecond. The limits are judgements.
_BLOCK_WORK = 2**25  # enough to dwarf handing a block to a thread
_MOST_BLOCK_WORK = 2**35  # little enough that Ctrl-C is answered promptly
_THREAD_WORK = 2**20  # a pass below this is mostly the interpreter, which threads cannot share
_SHARED_BYTES = 2**25  # for all the runs that go on at once


def row_work(columns: int, k: int) -> int:
    """Roughly the cost of reading a row and comparing it with k points."""
    return (k + 32) * (columns + 8)


def block_rows(n_rows: int, work: int) -> int:
    """Rows per block: even blocks, long enough to fill tiles with the few unproved rows."""
    wanted = min(
        max(_BLOCK_WORK // work, min(4096, max(512, n_rows // 8))),
        max(_MOST_BLOCK_WORK // work, 64),
    )
    blocks = -(-n_rows // wanted)
    if blocks > 1:
        blocks += blocks % 2
    return padded(-(-n_rows // blocks), 64)


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 stays so; any other numbers are worked on as float64."""
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64)


def as_plain(rows: Array, dtype: np.dtype[Any], threads: int | None = None) -> Array:
    """The rows in C order and `dtype`, copied only if need be: in pieces that stay in cache."""
    if rows.dtype == dtype and rows.flags.c_contiguous and rows.flags.aligned:
        return rows
    plain, size = np.empty(rows.shape, dtype), max(64, 2**16 // rows.shape[1])

    def copy(start: int) -> None:
        plain[start : start + size] = rows[start : start + size]

    reduce_in_order(copy, range(0, len(rows), size), lambda *_: None, threads=threads)
    return plain


def _row_length(rows: Any) -> int:
    return (
        1 + len(rows.entries.values) // len(rows) if isinstance(rows, SparseRows) else rows.shape[1]
    )


def cut_into_blocks(rows: Any, weights: Array, start: int, naming: Naming, k: int) -> list[Block]:
    if not len(rows):
        return []
    size = block_rows(len(rows), row_work(_row_length(rows), k))
    return [
        Block(rows[at : at + size], weights[at : at + size], start + at, naming)
        for at in range(0, len(rows), size)
    ]


class ArrayStore:
    """A `RowStore` in memory."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def write(self, start: int, rows: Array) -> None:
        self.values[start : start + len(rows)] = rows

    def as_array(self, n_rows: int) -> Array:
        return self.values


class HeldSource(Source):
    """Rows held in this process, to be compared with about `k` points at a time."""

    keeps_caches = in_memory = True

    def __init__(
        self, rows: Any, weights: Array | None, k: int, columns: Sequence[str] | None
    ) -> None:
        self.dtype, (self.n_rows, self.n_columns) = rows.dtype, rows.shape
        self.weights = UNWEIGHTED if weights is None else read_only(np.ascontiguousarray(weights))
        self.total_weight = self.n_rows if weights is None else float(weights.sum())
        self.spare_bytes = rows.nbytes // 3 + 2**25
        self._k, self._work = k, row_work(self.row_length, k)
        self._blocks = cut_into_blocks(rows, self.weights, 0, Naming(columns), k)
        if len(self._blocks) == 1:
            self.only_block = self._ready(self._blocks[0])

    @property
    def block_size(self) -> int:
        """The rows in every block but the last."""
        return len(self._blocks[0].rows)

    def _ready(self, block: Block, step: Step[Any] | None = None) -> Block:
        """One of the blocks, with its rows as kernels take them."""
        return block

    def apply(self, step: Step[Result]) -> Result:
        if self.only_block:
            return step.visit(self.only_block)
        return reduce_in_order(lambda b: step.visit(self._ready(b, step)), self._blocks, step.merge)

    def run_together(self, drivers: Sequence[Driver[Result]]) -> list[Result]:
        # A run may keep a few bytes for each row, and one for each row and point.
        threads = _SHARED_BYTES // (self.n_rows * (self._k + 16))
        if self.n_rows * self._work <= _THREAD_WORK:
            threads = 1
        return side_by_side(self._drive, drivers, max(1, threads))

    def _drive(self, driver: Driver[Result]) -> Result:
        try:
            step = next(driver)
            while True:
                give_up_if_stopped()
                step = driver.send(self.apply(step))
        except StopIteration as end:
            return end.value

    def map_rows(self, function: RowFunction, dtype: Any, *width: int) -> Array:
        values = np.empty((self.n_rows, *width), dtype)

        def fill(block: Block) -> None:
            function(self._ready(block), values[block.start : block.start + len(block.rows)])

        reduce_in_order(fill, self._blocks, lambda *_: None)
        return values

    def row_store(self, dtype: Any, *width: int) -> ArrayStore:
        return ArrayStore(np.empty((self.n_rows, *width), dtype))

    def forget(self, key: str) -> None:
        for block in self._blocks:
            block.cache.pop(key, None)


class MemorySource(HeldSource):
    """A 2-D array of numbers, copied if it is not float32 or float64 in C order; or SparseRows."""

    def __init__(
        self,
        rows: Array | SparseRows,
        weights: Array | None = None,
        k: int = 1,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.sparse = isinstance(rows, SparseRows)
        self.rows: Any = rows
        if not self.sparse:
            self.rows = read_only(as_plain(np.asarray(rows), working_dtype(rows.dtype)))
        super().__init__(self.rows, weights, k, columns)

    @property
    def row_length(self) -> int:
        return _row_length(self.rows)

    def sized_for(self, k: int) -> "MemorySource":
        weights = self.weights if len(self.weights) else None
        sized = MemorySource(self.rows, weights, k, self._blocks[0].naming.columns)
        sized.room = self.room
        return sized

    def with_rows(self, rows: Array | SparseRows) -> "MemorySource":
        """As many other rows, with the same weights."""
        other = MemorySource(rows, self.weights if len(self.weights) else None, self._k)
        other.room = self.room
        return other

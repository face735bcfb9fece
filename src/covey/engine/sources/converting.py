"""Rows in memory that kernels cannot take as they are: data frames, integers, Fortran order.

Only some blocks keep a converted copy. The others convert, in each pass, the rows that it reads.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.gathering import gather_rows
from covey.engine.sources.base import Block, Step, read_only
from covey.engine.sources.memory import HeldSource, working_dtype

_CACHE_KEY = "converted rows"
# With `spare_bytes`, these come to half the input's size and less than 100 MB.
_KEPT_SHARE, _KEPT_BYTES = 1 / 6, 56 * 10**6


class Patch(NamedTuple):
    """A rectangle of a table: a column or a 2-D array, or anything whose slices become one."""

    values: Any
    row: int = 0
    column: int = 0


class Unconverted:
    """A table of numbers, in patches that are read where they lie."""

    def __init__(
        self, patches: Sequence[Patch], shape: tuple[int, int], common: np.dtype[Any]
    ) -> None:
        self.shape, self.dtype, self._first = shape, working_dtype(common), 0
        self.nbytes = shape[0] * shape[1] * common.itemsize
        self._patches = patches  # They keep the addresses alive.
        self._unaddressable = [patch for patch in patches if not _is_addressable(patch.values)]
        located: defaultdict[tuple[Any, int, int], list[Any]] = defaultdict(list)
        for values, row, column in patches:
            if _is_addressable(values):
                located[values.dtype, row, row + len(values)] += _located(values, column)
        self._stretches = [(*key, np.array(columns)) for key, columns in located.items()]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, run: slice) -> "Unconverted":
        part, stop = copy.copy(self), self._first + min(run.stop, len(self))
        part._first = self._first + run.start
        part.shape = stop - part._first, self.shape[1]
        part._stretches = [s for s in self._stretches if s[1] < stop and s[2] > part._first]
        return part

    def converted(self, chosen: Array | None) -> Array:
        """The rows in C order. Given `chosen`, which is sorted, only those hold their values."""
        rows, first = np.empty(self.shape, self.dtype), self._first
        chosen = np.arange(len(self), dtype=np.uint32) if chosen is None else chosen
        for kind, start, stop, columns in self._stretches:
            ends = np.array([max(start - first, 0), min(stop - first, len(self))], np.uint32)
            inside = chosen[slice(*chosen.searchsorted(ends))]
            gather_rows(np.empty(0, kind), columns, first - start, inside, rows)
        for values, start, column in self._unaddressable if len(chosen) else ():
            low, high = max(start - first, 0), min(start + len(values) - first, len(self))
            if low < high:
                part = np.asarray(values[first + low - start : first + high - start])
                part = part.reshape(high - low, -1)
                which = chosen if 3 * len(chosen) < len(self) == len(part) else slice(None)
                rows[low:high][which, column : column + part.shape[1]] = part[which]
        return read_only(rows)


def _is_addressable(values: Any) -> bool:
    """Whether Numba knows its type, and it lies by columns, which NumPy is slow to turn."""
    if not (isinstance(values, np.ndarray) and values.dtype.isnative):
        return False
    return values.dtype.char not in "egO" and abs(values.strides[0]) <= abs(values.strides[-1])


def _located(values: Array, first_column: int) -> list[tuple[int, int, int]]:
    """The columns, as `gather_rows` takes them."""
    address, (down, across) = values.ctypes.data, (*values.strides, 0)[:2]
    return [
        (address + j * across, down, first_column + j) for j in range(values.size // len(values))
    ]


class ConvertingSource(HeldSource):
    def __init__(
        self, rows: Unconverted, weights: Array | None, k: int, columns: Sequence[str] | None
    ) -> None:
        room = _KEPT_SHARE * rows.nbytes + _KEPT_BYTES
        self._kept_rows = room / (rows.shape[1] * rows.dtype.itemsize)
        super().__init__(rows, weights, k, columns)

    def _ready(self, block: Block, step: Step[Any] | None = None) -> Block:
        rows = block.cache.get(_CACHE_KEY)
        if rows is None:
            # A step that names its rows is one of many passes, so a copy will be used again.
            chosen = None if step is None else step.rows_read(block.cache)
            if chosen is not None and len(chosen) and self._may_keep(block):
                rows = block.cache[_CACHE_KEY] = block.rows.converted(None)
            else:
                rows = block.rows.converted(chosen)
        return replace(block, rows=rows)

    def _may_keep(self, block: Block) -> bool:
        return block.start + len(block.rows) <= self._kept_rows

"""Rows in memory that kernels cannot take as they are: data frames, integers, Fortran order.

Only some blocks keep a converted copy. The others convert, in each pass, the rows that it reads.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from covey.kernels.gathering import gather_rows
from covey.kernels.tiles import Array
from covey.sources.base import Block, Step, read_only
from covey.sources.memory import HeldSource, working_dtype

_CACHE_KEY = "converted rows"
# With `spare_bytes`, these come to half the input's size and less than 100 MB.
_KEPT_SHARE, _KEPT_BYTES = 1 / 6, 56 * 10**6


class Unconverted:
    """Slabs side by side: columns or 2-D arrays of numbers, whose slices NumPy can view."""

    def __init__(self, slabs: Sequence[Any], shape: tuple[int, int], common: np.dtype[Any]) -> None:
        self._slabs, self.shape, self._common = slabs, shape, common
        self.dtype, self.nbytes = working_dtype(common), shape[0] * shape[1] * common.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, run: slice) -> "Unconverted":
        count = min(run.stop, len(self)) - run.start
        slabs = [read_only(np.asarray(slab[run]).reshape(count, -1)) for slab in self._slabs]
        return Unconverted(slabs, (count, self.shape[1]), self._common)

    def converted(self, chosen: Array | None) -> Array:
        """A slice's rows in C order. Given `chosen`, only those hold their values."""
        rows, at = np.empty(self.shape, self.dtype), 0
        chosen = np.arange(len(self), dtype=np.uint32) if chosen is None else chosen
        for slab in self._slabs if len(chosen) else ():
            if slab.dtype.isnative and slab.dtype.char not in "egO":  # Types that Numba knows.
                gather_rows(slab, chosen, rows, at)
            else:
                rows[chosen, at : at + slab.shape[1]] = slab[chosen]
            at += slab.shape[1]
        return read_only(rows)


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

"""Which of a table's rows a filter kept, at one bit for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array


@dataclass(frozen=True)
class RowMask:
    """A flag for each row of one segment."""

    bits: Array
    n_rows: int
    n_kept: int
    file: str  # the name of the segment's

    def flags(self, start: int, stop: int) -> Array:
        unpacked = np.unpackbits(self.bits[start // 8 : (stop + 7) // 8])
        return unpacked[start % 8 : start % 8 + stop - start].view(bool)


@dataclass(frozen=True)
class RowSelection:
    masks: Sequence[RowMask]  # one for each segment

    @property
    def n_rows(self) -> int:
        return sum(mask.n_rows for mask in self.masks)

    @property
    def n_kept(self) -> int:
        return sum(mask.n_kept for mask in self.masks)

    def _flags(self) -> Iterator[Array]:
        return (mask.flags(0, mask.n_rows) for mask in self.masks)

    def spread(self, values: Array, fill: int) -> Array:
        """Return the kept rows' values among all the rows, with `fill` for the others."""
        every = np.full(self.n_rows, fill, values.dtype)
        every[np.concatenate(list(self._flags()))] = values
        return every

    def position(self, kept_row: int, file: str | None = None) -> int:
        """Return where a kept row lies among all the rows of the table, or of one file."""
        start = 0
        for mask in self.masks:
            if file not in (None, mask.file):
                continue
            if kept_row < mask.n_kept:
                return start + int(np.flatnonzero(mask.flags(0, mask.n_rows))[kept_row])
            kept_row -= mask.n_kept
            start += mask.n_rows
        raise IndexError(kept_row)

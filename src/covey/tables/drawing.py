"""A fair sample of a table's rows, drawn as they go by. How they are batched changes nothing."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from covey.kernels.tiles import Array
from covey.tables.pieces import as_cells

_TICKETS = 2**64


def _tickets(file: int, rows: Array) -> Array:
    """A number for each row that looks random: the SplitMix64 of its place."""
    mixed = (rows.astype(np.uint64) + np.uint64((file << 40) + 1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def highest_ticket(size: int, n_rows: int) -> int:
    """Of so many rows, about twice `size` hold a ticket up to this one."""
    return min(_TICKETS - 1, _TICKETS * 2 * size // max(n_rows, 1))


@dataclass(frozen=True)
class Drawn:
    """The rows with the lowest tickets, in the table's order."""

    size: int
    cells: pa.Table
    places: Array  # (n, 2): each row's file, and its number there from 0
    tickets: Array

    @classmethod
    def of(cls, batch: pa.RecordBatch, size: int, file: int, start: int, highest: int) -> "Drawn":
        rows = np.arange(start, start + batch.num_rows)
        places = np.stack([np.full_like(rows, file), rows], axis=1)
        whole = cls(size, pa.Table.from_batches([batch]), places, _tickets(file, rows))
        return whole.up_to(highest)

    def up_to(self, highest: int) -> "Drawn":
        kept = np.flatnonzero(self.tickets <= np.uint64(highest))
        if len(kept) == len(self.tickets):
            return self
        cells = self.cells.take(as_cells(kept))
        return replace(self, cells=cells, places=self.places[kept], tickets=self.tickets[kept])

    def trimmed(self) -> "Drawn":
        if len(self.tickets) <= self.size:
            return self
        return self.up_to(int(np.partition(self.tickets, self.size - 1)[self.size - 1]))

    def __add__(self, later: "Drawn") -> "Drawn":
        both = Drawn(
            self.size,
            pa.concat_tables([self.cells, later.cells], promote_options="permissive"),
            np.concatenate([self.places, later.places]),
            np.concatenate([self.tickets, later.tickets]),
        )
        if len(both.tickets) > 2 * self.size:
            return both.trimmed()
        # Each chunk of each column costs more memory than the few rows in it.
        many = both.cells.num_columns and both.cells.column(0).num_chunks > 64
        return replace(both, cells=both.cells.combine_chunks()) if many else both

"""A fair sample of a table's rows, drawn as they go by. How they are batched changes nothing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.io.pieces import as_cells
from covey.kernels.tiles import Array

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
    cells: Any  # an Arrow table or, of plain numbers, an array, which is far quicker if wide
    places: Array  # (n, 2): each row's file, and its number there from 0
    tickets: Array

    @classmethod
    def of(cls, cells: Any, size: int, file: int, start: int, highest: int) -> "Drawn":
        rows = np.arange(start, start + len(cells))
        places = np.stack([np.full_like(rows, file), rows], axis=1)
        cells = cells if isinstance(cells, np.ndarray) else pa.Table.from_batches([cells])
        return cls(size, cells, places, _tickets(file, rows)).up_to(highest)

    def up_to(self, highest: int) -> "Drawn":
        kept = np.flatnonzero(self.tickets <= np.uint64(highest))
        if len(kept) == len(self.tickets):
            return self
        plain = isinstance(self.cells, np.ndarray)
        cells = self.cells[kept] if plain else self.cells.take(as_cells(kept))
        return replace(self, cells=cells, places=self.places[kept], tickets=self.tickets[kept])

    def trimmed(self) -> "Drawn":
        if len(self.tickets) <= self.size:
            return self
        return self.up_to(int(np.partition(self.tickets, self.size - 1)[self.size - 1]))

    def as_batch(self, schema: pa.Schema) -> pa.RecordBatch:
        if not isinstance(self.cells, np.ndarray):
            return self.cells.combine_chunks().to_batches()[0]
        columns = [
            pl.Series(values, nan_to_null=True).to_arrow().cast(kind, safe=False)
            if pa.types.is_integer(kind)
            else as_cells(values)
            for values, kind in zip(self.cells.T.copy(), schema.types, strict=True)
        ]
        return pa.record_batch(columns, schema.names)


def pooled(parts: list[Drawn]) -> Drawn:
    """The sample of neighbouring runs of rows, from the sample of each."""
    cells = [part.cells for part in parts]
    return Drawn(
        parts[0].size,
        np.concatenate(cells)
        if isinstance(cells[0], np.ndarray)
        else pa.concat_tables(cells, promote_options="permissive").combine_chunks(),
        np.concatenate([part.places for part in parts]),
        np.concatenate([part.tickets for part in parts]),
    ).trimmed()

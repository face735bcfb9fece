"""A uniform sample of a table's rows, taken as they go by. How they are batched changes nothing.

It is bottom-k sampling: each row's place is hashed to a priority, and the lowest are kept.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables.read.arrow import as_cells

ROW_BITS = 40  # A place is a file's number, followed by so many bits for the row in that file.


def _priorities(places: Array) -> Array:
    """Return a hash of each place, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    mixed = (places.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


@dataclass(frozen=True)
class SampleSize:
    """How many rows to sample of a table whose length may not be known until it is read."""

    usual: int
    whole: int  # A table of up to so many rows is kept whole.

    def of(self, n_rows: int) -> int:
        return max(self.usual, n_rows) if n_rows <= self.whole else self.usual


def priority_cutoff(size: int, n_rows: int) -> int:
    """Return a priority that a few more than `size` of so many rows do not exceed."""
    expected = size + 8 * math.isqrt(size) + 64  # at least eight standard deviations more
    return min(2**64 - 1, 2**64 * expected // max(n_rows, 1))


@dataclass(frozen=True)
class RowSample:
    """Rows in the table's order."""

    cells: Any  # an Arrow table or, of plain numbers, an array, which is far quicker if wide
    places: Array
    priorities: Array

    @classmethod
    def of(cls, cells: Any, file: int, start: int) -> "RowSample":
        places = (file << ROW_BITS) + np.arange(start, start + len(cells))
        cells = cells if isinstance(cells, np.ndarray) else pa.Table.from_batches([cells])
        return cls(cells, places, _priorities(places))

    @classmethod
    def merged(cls, samples: list["RowSample"], size: int) -> "RowSample":
        """Return at most `size` rows, from the samples of consecutive stretches of the table."""
        priorities = np.concatenate([sample.priorities for sample in samples])
        if len(priorities) > size:
            cutoff = int(np.partition(priorities, size - 1)[size - 1])
            samples = [sample.up_to(cutoff) for sample in samples]
        parts = [sample.cells for sample in samples]
        if isinstance(parts[0], np.ndarray):
            cells = np.concatenate(parts)
        else:
            cells = pa.concat_tables(parts, promote_options="permissive").combine_chunks()
        return cls(
            cells,
            np.concatenate([sample.places for sample in samples]),
            np.concatenate([sample.priorities for sample in samples]),
        )

    def up_to(self, cutoff: int) -> "RowSample":
        kept = np.flatnonzero(self.priorities <= np.uint64(cutoff))
        if len(kept) == len(self.places):
            return self
        plain = isinstance(self.cells, np.ndarray)
        cells = self.cells[kept] if plain else self.cells.take(as_cells(kept))
        return RowSample(cells, self.places[kept], self.priorities[kept])

    def as_batch(self, schema: pa.Schema) -> pa.RecordBatch:
        if not isinstance(self.cells, np.ndarray):
            # A copy, since a frame's owner may write in it.
            return pa.concat_batches(self.cells.to_batches())
        columns = [
            pl.Series(values, nan_to_null=True).to_arrow().cast(stored, safe=False)
            if pa.types.is_integer(stored)
            else as_cells(values)
            for values, stored in zip(self.cells.T.copy(), schema.types, strict=True)
        ]
        return pa.record_batch(columns, schema.names)

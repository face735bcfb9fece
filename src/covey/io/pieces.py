"""What every file format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.io.locations import Location
from covey.kernels.tiles import Array

BATCH_BYTES = 2**22  # Small enough to stay in cache, and large enough to dwarf the interpreter.
_PIECE_BYTES = 2**25


def piece_bytes(file_bytes: int) -> int:
    """Large enough to be worth opening a file for, but with some for each of a few threads."""
    return min(_PIECE_BYTES, max(BATCH_BYTES // 2, file_bytes // 8))


def batch_rows(columns: int) -> int:
    """Each column of a batch has a fixed cost, so even wide ones are not short."""
    return min(2**16, max(256, BATCH_BYTES // (8 * columns), min(2048, 2**21 // columns)))


class Piece(ABC):
    """Consecutive rows of one file, which any thread or machine can read by itself."""

    n_rows: int  # 0 for text, where only parsing tells
    notes: tuple[str, ...] = ()  # what was mended or passed over, once it has been read

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The cells as they are stored."""

    def arrays(self, columns: Sequence[str]) -> Iterator[Array]:
        """Columns of a numeric type, side by side."""
        return map(side_by_side, self.batches(columns))


class HeldRows(Piece):
    def __init__(self, cells: pa.Table, counted: bool = True) -> None:
        self.cells, self.n_rows = cells, cells.num_rows * counted

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickled as it is, a slice would bring the whole table along.
        copies = [pa.concat_batches([batch]) for batch in self.cells.to_batches()]
        return HeldRows, (pa.Table.from_batches(copies, self.cells.schema), self.n_rows > 0)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return iter(self.cells.select(columns).to_batches(batch_rows(len(columns))))


@dataclass(frozen=True)
class TableFile:
    location: Location
    schema: pa.Schema
    pieces: list[Piece]
    notes: tuple[str, ...] = ()  # what had to be worked out in order to read it
    separator: str = ","  # of text; it hints at the decimal mark


def text_schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema((name, pa.string()) for name in names)


def as_cells(values: Array) -> pa.Array:
    """Through Polars, because pyarrow.array would spend a third of a second importing pandas."""
    return pl.Series(values).to_arrow()


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


def side_by_side(batch: pa.RecordBatch) -> Array:
    """Numeric columns as an (n, d) float array in C order, with NaN for what is missing."""
    if not batch.num_rows:
        return np.empty((0, batch.num_columns))
    if set(batch.schema.types) not in ({pa.float32()}, {pa.float64()}):
        batch = batch.cast(
            pa.schema((name, pa.float64()) for name in batch.schema.names), safe=False
        )
    return batch.to_tensor(null_to_nan=True).to_numpy()

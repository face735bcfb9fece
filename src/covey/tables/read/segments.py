"""What every file format provides: a schema, and segments that give Arrow batches."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.notes import Note
from covey.tables.read.arrow import as_matrix
from covey.tables.read.locations import Location
from covey.tables.read.notes import ReadingNote
from covey.tables.read.numbers import Mark

# The sizes here are judgements. A batch stays in cache, yet dwarfs the interpreter's overhead.
BATCH_BYTES = 2**22
_SEGMENT_BYTES = 2**25


def segment_bytes(file_bytes: int) -> int:
    """Large enough to be worth opening a file for, but with some for each of a few threads."""
    return min(_SEGMENT_BYTES, max(BATCH_BYTES // 2, file_bytes // 8))


def batch_rows(columns: int) -> int:
    """Each column of a batch has a fixed cost, so even wide ones are not short."""
    return min(2**16, max(256, BATCH_BYTES // (8 * columns), min(2048, 2**20 // columns)))


@dataclass(frozen=True)
class CleanColumns:
    """Columns of text whose first cells are all numbers that a parser reads as they stand."""

    types: Mapping[str, pl.DataType] = field(default_factory=dict)
    decimal_comma: bool = False


class Segment(ABC):
    """Consecutive rows of one file, which any thread or machine can read by itself."""

    n_rows: int  # 0 for text, where only parsing tells
    notes: tuple[ReadingNote, ...] = ()  # what was mended or passed over, once it has been read

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The cells, in types that Polars can hold."""

    def first_rows(self, columns: Sequence[str], wanted: int) -> pa.RecordBatch | None:
        """There may be more or fewer than are `wanted`."""
        with contextlib.closing(batch for batch in self.batches(columns)) as batches:
            return next(filter(len, batches), None)

    def stored_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The cells as they are to be written back."""
        return self.batches(columns)

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        """With the `clean` columns as numbers, in those batches where that is quicker."""
        return self.batches(columns)

    def arrays(self, columns: Sequence[str]) -> Iterator[Array]:
        """Columns of a numeric type, side by side."""
        return map(as_matrix, self.batches(columns))


class MemorySegment(Segment):
    def __init__(self, cells: pa.Table) -> None:
        self.cells, self.n_rows = cells, cells.num_rows

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickled as it is, a slice would bring the whole table along.
        copies = [pa.concat_batches([batch]) for batch in self.cells.to_batches()]
        return type(self), (pa.Table.from_batches(copies, self.cells.schema),)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return iter(self.cells.select(columns).to_batches(batch_rows(len(columns))))


@dataclass(frozen=True)
class TableFile:
    location: Location
    schema: pa.Schema
    segments: list[Segment]
    notes: tuple[Note, ...] = ()  # what had to be worked out in order to read it
    separator: str = ","  # of text; it hints at the decimal mark
    index: tuple[str, ...] = ()  # columns that label the rows, and are no data
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of ordered categories
    # The decimal mark that stored numbers were written with, where they became cells of text.
    marks: Mapping[str, Mark] = field(default_factory=dict)
    names_by_row: Sequence[Mapping[str, str]] = ()  # see `Layout.names_by_row`
    own_output: bool = False  # whether covey wrote it, with apostrophes before formulas
    obeys: tuple[str, ...] = ("decimal",)  # the options that its format has a use for

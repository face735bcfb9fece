"""What every file format provides: a schema, and segments that give Arrow batches."""

import contextlib
import functools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.engine.sources.scratch import ScratchFile
from covey.notes import Note
from covey.tables.read.arrow import as_cells, as_matrix
from covey.tables.read.locations import Location
from covey.tables.read.notes import ReadingNote
from covey.tables.read.numbers import Mark
from covey.tables.read.variables import Variable

# The sizes here are judgements. A batch stays in cache, yet dwarfs the interpreter's overhead.
BATCH_BYTES = 2**22
_SEGMENT_BYTES = 2**25
_LONGEST_WHOLE = 15  # characters, all of which a float holds


def segment_bytes(file_bytes: int) -> int:
    """Return a size that is worth opening a file for, and leaves work for several threads."""
    return min(_SEGMENT_BYTES, max(BATCH_BYTES // 2, file_bytes // 8))


def batch_rows(columns: int) -> int:
    """Return the rows of a batch. Each column has a fixed cost, so even wide ones are long."""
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
        """Yield the cells, in types that Polars can hold."""

    def first_rows(self, columns: Sequence[str], wanted: int) -> pa.RecordBatch | None:
        """Return the first rows, which may be more or fewer than are `wanted`."""
        with contextlib.closing(batch for batch in self.batches(columns)) as batches:
            return next(filter(len, batches), None)

    def stored_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yield the cells as they are to be written back."""
        return self.batches(columns)

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        """Yield the cells, with the `clean` columns as numbers wherever that is quicker."""
        return self.batches(columns)

    def arrays(self, columns: Sequence[str]) -> Iterator[Array]:
        """Yield columns of a numeric type, side by side."""
        return map(as_matrix, self.batches(columns))


class MemorySegment(Segment):
    def __init__(self, cells: pa.Table) -> None:
        self.cells = cells
        self.n_rows = cells.num_rows

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickled as it is, a slice would bring the whole table along.
        copies = [pa.concat_batches([batch]) for batch in self.cells.to_batches()]
        return type(self), (pa.Table.from_batches(copies, self.cells.schema),)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return iter(self.cells.select(columns).to_batches(batch_rows(len(columns))))


def _numbers(text: pl.Series, kind: pl.DataType, decimal_comma: bool) -> tuple[Array, Array]:
    """Return the cells' values, and which cells a number cannot stand for."""
    pointed = text.str.replace(",", ".", literal=True) if decimal_comma else text
    values = pointed.cast(kind, strict=False)
    exact = values.is_not_null()
    if kind == pl.Int64:  # An id may have leading zeros, or more digits.
        exact &= (values.cast(pl.String) == text) & (text.str.len_bytes() <= _LONGEST_WHOLE)
    elif decimal_comma:
        exact &= ~text.str.contains(".", literal=True)
    return values.cast(pl.Float64).to_numpy(), (~exact & (text != "")).to_numpy()


class HeldText(MemorySegment):
    """A short text file or a sheet, whose cells are kept once they have been split."""

    def __init__(self, cells: pa.Table) -> None:
        super().__init__(cells)
        self.n_rows = 0  # as for all text

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, self.batches(columns)):
            cells = dict(zip(columns, batch.columns, strict=True))
            for kind in set(clean.types.values()):
                # End to end, because each call to Polars costs as much as thousands of cells.
                names = [name for name in clean.types if clean.types[name] == kind]
                text = pl.Series(pa.concat_arrays([cells[name] for name in names]))
                values, inexact = _numbers(text, kind, clean.decimal_comma)
                by_column = values.reshape(len(names), -1)
                stays_text = inexact.reshape(len(names), -1).any(axis=1)
                for at in np.flatnonzero(~stays_text):
                    cells[names[at]] = as_cells(by_column[at])
            yield pa.record_batch(list(cells.values()), list(cells))


class Spool:
    """A place for what was slow to parse and is needed again: memory, and then a temporary file."""

    def __init__(self, budget: Budget) -> None:
        self._file = ScratchFile(np.uint8)
        self._room = budget.cache / 2  # JSON needs two spools: for its cells, and for its types.
        self._lock = threading.Lock()

    def may_hold(self, size: int) -> bool:
        """Set memory aside for so many bytes, and return whether there was enough."""
        with self._lock:
            self._room -= size
            return self._room >= 0

    def keep(self, content: Any) -> Callable[[], Array]:
        """Write bytes or a contiguous array, and return the function that reads the bytes back."""
        data = np.frombuffer(content, np.uint8)
        start = self._file.append(data)
        return functools.partial(self._read, start, start + len(data))

    def _read(self, start: int, stop: int) -> Array:
        chunks = list(self._file.read(start, stop)) or [np.empty(0, np.uint8)]
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


@dataclass(frozen=True)
class TableFile:
    location: Location
    schema: pa.Schema
    segments: list[Segment]
    notes: tuple[Note, ...] = ()  # what had to be worked out in order to read it
    separator: str = ","  # of text; it hints at the decimal mark
    index: tuple[str, ...] = ()  # columns that label the rows, and are no data
    variables: Mapping[str, Variable] = field(default_factory=dict)  # what it declares of columns
    # The decimal mark that stored numbers were written with, where they became cells of text.
    marks: Mapping[str, Mark] = field(default_factory=dict)
    names_by_row: Sequence[Mapping[str, str]] = ()  # see `Layout.names_by_row`
    own_output: bool = False  # whether covey wrote it, with apostrophes before formulas
    obeys: tuple[str, ...] = ("decimal",)  # the options that its format has a use for

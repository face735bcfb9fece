"""CSV and its relatives, read as text cells so that nothing is retyped on the way in."""

import codecs
import contextlib
import itertools
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.csv

from covey.errors import InputError
from covey.io.arrow import text_schema
from covey.io.dialect import HEAD_BYTES, Dialect, TextOptions, find_dialect
from covey.io.limits import LONG_ROW, MAX_ROW_BYTES, require_short_cells
from covey.io.locations import Location
from covey.io.segments import MemorySegment, Segment, TableFile
from covey.io.untidy.ragged import RaggedRows
from covey.io.untidy.tidying import RowFilter, RowNotes, without_spacers
from covey.wording import option

# The parser holds up to 32 blocks ahead, so they are small unless a row does not fit in one.
_BLOCK_BYTES = 2**19  # a judgement


def _joined(blocks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Work on a batch has a fixed cost for each column, and takes many times its size in memory."""
    for first in blocks:
        more = min(1 + first.num_columns // 50, 5)
        yield pa.concat_batches([first, *itertools.islice(blocks, more)])


class DelimitedSegment(Segment):
    """A whole file: a quoted line break means that no row can be found without those before."""

    n_rows = 0

    def __init__(self, location: Location, dialect: Dialect) -> None:
        self.location, self.dialect = location, dialect

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        done = 0
        try:
            for batch in self._read(columns, _BLOCK_BYTES):
                done += len(batch)
                yield batch
        except ValueError as error:
            if LONG_ROW not in str(error):
                raise
            for batch in self._read(columns, MAX_ROW_BYTES):
                if len(batch) > done:
                    yield batch.slice(done)
                done = max(0, done - len(batch))

    def _read(self, columns: Sequence[str], block_bytes: int) -> Iterator[pa.RecordBatch]:
        row_notes, layout = RowNotes(), self.dialect.layout
        ragged, schema = RaggedRows(self.dialect, row_notes), text_schema(layout.names)
        # Left open after a failure, the parser would read on ahead, and abort an exiting Python.
        with (
            self.location.open(seekable=False) as file,
            contextlib.closing(self._parsed(file, schema, ragged, block_bytes)) as blocks,
        ):
            parsed = ragged.among(_joined(blocks), schema)
            for batch in RowFilter(layout.header, row_notes)(map(self._unquoted, parsed)):
                require_short_cells(batch)
                yield batch.select(columns)
            self._require_whole(ragged)
        self.notes = row_notes.notes()

    def _parsed(
        self, file: IO[bytes], schema: pa.Schema, ragged: RaggedRows, block_bytes: int
    ) -> Generator[pa.RecordBatch, None, None]:
        dialect = self.dialect
        plain = codecs.lookup(dialect.encoding).name.startswith("utf-8")
        try:
            yield from pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=block_bytes,
                    skip_rows=dialect.first_line,
                    column_names=schema.names,
                    encoding="utf8" if plain else dialect.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=ragged.take,
                ),
                pyarrow.csv.ConvertOptions(column_types=schema),
            )
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise InputError(
                    f"it starts as UTF-8 but does not stay so. Give {option('encoding')} for it."
                ) from None
            if "straddl" in str(error):
                raise InputError(LONG_ROW) from None
            if not any(sign in str(error) for sign in ("Empty CSV", "skip initial")):
                raise

    def _unquoted(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The parser takes a quotation mark after a space for part of the cell."""
        if not self.dialect.padded_quotes:
            return batch
        cells = [pl.Series(cells).str.replace(r'^ +"(.*)" *$', "$1").to_arrow() for cells in batch]
        return pa.record_batch(cells, batch.schema.names).cast(batch.schema)

    def _require_whole(self, ragged: RaggedRows) -> None:
        """The parser is content when a file ends inside a row or a quotation."""
        last_cell = ragged.last_cell
        if not ragged.only_the_last_is_short and "\n" not in last_cell and "\r" not in last_cell:
            return
        with self.location.open(seekable=False) as file:
            end = b"".join(deque(iter(lambda: file.read(2**20), b""), maxlen=2)).rstrip(b"\0\x1a")
        if not ragged.only_the_last_is_short:
            if b'"' not in end[-80:].rstrip(b"\0\r\n\t ,;|")[-1:]:
                raise InputError(f"a quotation mark is left open before {last_cell[:40]!r}.")
        elif not end.endswith((b"\n", b"\r")):
            raise InputError("it ends in the middle of a row. Was it cut off?")


def open_delimited(location: Location, options: TextOptions, room: int) -> TableFile:
    """The cells of a short file are kept, if they surely fit in `room` bytes."""
    with location.open(seekable=False) as file:
        head = file.read(HEAD_BYTES)
        dialect = find_dialect(head, options)
    segment: Segment = DelimitedSegment(location, dialect)
    names, notes = dialect.layout.names, dialect.notes
    if len(head) < min(HEAD_BYTES, room // 8):
        cells = pa.Table.from_batches(segment.batches(names), text_schema(names))
        segment, notes = MemorySegment(cells, counted=False), notes + segment.notes
    if len(head) < HEAD_BYTES:  # In a longer file they stay, and are found to be empty later.
        names = without_spacers(dialect.layout, segment)
    return TableFile(location, text_schema(names), [segment], notes, dialect.separator)

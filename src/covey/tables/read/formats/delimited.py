"""CSV and its relatives, read as text cells so that nothing is retyped on the way in."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import polars as pl
import pyarrow as pa

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.arrow import text_batch, text_schema
from covey.tables.read.dialect import DISARMED, Dialect, find_dialect
from covey.tables.read.formats.held_text import HeldText
from covey.tables.read.formats.text_blocks import (
    HEAD_BYTES,
    after_last_line,
    block_bytes,
    count_byte,
    cut_to,
    not_in_encoding,
    row_blocks,
    utf8_chunks,
)
from covey.tables.read.locations import Location
from covey.tables.read.segments import CleanColumns, Segment, TableFile
from covey.tables.read.untidy.ragged import mended_rows
from covey.tables.read.untidy.tidying import RowFilter, RowNotes, without_spacers
from covey.tables.spec import ReadOptions

_CELL_BYTES, _LEAST_BLOCK_BYTES = 8, 2**18  # to size a block of the first rows; judgements


def _open_quote(text: bytes, end: int, dialect: Dialect) -> int | None:
    """Where the quotation starts that is still open at `end`, if one is.

    Counting the marks would not do, since one inside a bare cell, as in 5" nail, opens nothing.
    """
    before_cell = (dialect.separator + "\r\n" + " " * dialect.padded).encode()
    starts = []
    while (last := text.rfind(b'"', 0, end)) >= 0:
        end = last
        while text[end - 1 : end] == b'"':
            end -= 1
        if (last - end) % 2:  # Marks in pairs stand for themselves.
            continue
        if text[end - 1 : end] not in before_cell:  # No quotation is open after this one.
            break
        starts.append(end)
    return starts[0] if len(starts) % 2 else None


def _after_last_row(dialect: Dialect, text: bytes, end: int) -> int:
    end = after_last_line(text, end)
    while (start := _open_quote(text, end, dialect)) is not None:
        end = after_last_line(text, start)
    return end


def _regular_rows(block: bytes, dialect: Dialect, clean: CleanColumns) -> pl.DataFrame | None:
    """None unless every row has exactly the table's columns, and the clean ones only numbers."""
    separator, schema = dialect.separator, dict.fromkeys(dialect.layout.names, pl.String())
    if dialect.padded or b"\n" not in block:
        return None
    try:
        rows = pl.read_csv(
            block,
            has_header=False,
            separator=separator,
            schema={**schema, **clean.types},
            decimal_comma=clean.decimal_comma,
        )
    except (pl.exceptions.PolarsError, OSError):
        return _regular_rows(block, dialect, CleanColumns()) if clean.types else None
    if not rows.to_series(-1).has_nulls():
        return rows
    # Polars fills up short rows in silence.
    separators = count_byte(block, separator)
    if b'"' in block:
        quoted = pl.col(pl.String).str.count_matches(separator, literal=True).sum()
        separators -= rows.select(quoted).to_numpy().sum()
    return rows if separators == rows.height * (rows.width - 1) else None


class DelimitedSegment(Segment):
    """A whole file: a quoted line break means that no row can be found without those before."""

    n_rows = 0

    def __init__(self, location: Location, dialect: Dialect, block_bytes: int) -> None:
        self.location, self.dialect, self._block_bytes = location, dialect, block_bytes

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self.typed_batches(columns, CleanColumns())

    def first_rows(self, columns: Sequence[str], wanted: int) -> pa.RecordBatch | None:
        size = min(self._block_bytes, _CELL_BYTES * wanted * len(self.dialect.layout.names))
        short_blocks = DelimitedSegment(self.location, self.dialect, max(size, _LEAST_BLOCK_BYTES))
        return Segment.first_rows(short_blocks, columns, wanted)

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        dialect, lines, notes = self.dialect, self.dialect.first_line, RowNotes()
        tidy = RowFilter(dialect.layout, notes)
        with self.location.open(seekable=False) as file:
            chunks = utf8_chunks(file, dialect.encoding)
            chunks = itertools.chain([next(chunks)[dialect.first_byte :]], chunks)
            chunks = cut_to(self._block_bytes, chunks)
            for block, last in row_blocks(chunks, functools.partial(_after_last_row, dialect)):
                if last and (start := _open_quote(block, len(block), dialect)) is not None:
                    cell = block[start : start + 40].decode(errors="replace")
                    line = lines + block.count(b"\n", 0, start) + 1
                    raise InputError(f"line {line}, {cell!r}, leaves a quotation mark open.")
                rows = _regular_rows(block, dialect, clean)
                rows = self._mended(block, lines, notes) if rows is None else rows
                lines += rows.height
                rows = tidy(rows, last)
                if dialect.own_output:
                    rows = rows.with_columns(pl.col(pl.String).str.replace(DISARMED, "$1"))
                yield text_batch(rows).select(columns)
        self.notes = notes.notes()

    def _mended(self, block: bytes, lines_before: int, notes: RowNotes) -> pl.DataFrame:
        try:
            text = block.rstrip(b"\0\x1a").decode()  # Old programs end a file with these.
        except UnicodeError:
            raise not_in_encoding(self.dialect.encoding) from None
        rows = mended_rows(text, lines_before, self.dialect, notes)
        schema = dict.fromkeys(self.dialect.layout.names, pl.String)
        return pl.DataFrame(rows, schema, orient="row")


def open_delimited(
    location: Location, options: ReadOptions, room: int, budget: Budget
) -> TableFile:
    """The cells of a short file are kept, if they surely fit in `room` bytes."""
    with location.open(seekable=False) as file:
        head = file.read(HEAD_BYTES)
        dialect = find_dialect(head, options)
    names, notes = dialect.layout.names, dialect.notes
    segment: Segment = DelimitedSegment(location, dialect, block_bytes(budget, len(names)))
    if len(head) < min(HEAD_BYTES, room // 8):
        cells = pa.Table.from_batches(segment.batches(names), text_schema(names))
        segment, notes = HeldText(cells), notes + segment.notes
    if len(head) < HEAD_BYTES:  # In a longer file they stay, and are found to be empty later.
        names = without_spacers(dialect.layout, segment)
    return TableFile(
        location,
        text_schema(names),
        [segment],
        notes,
        separator=dialect.separator,
        index=dialect.layout.index,
        names_by_row=dialect.layout.names_by_row,
        own_output=dialect.own_output,
        obeys=("separator", "encoding", "decimal", "header"),
    )

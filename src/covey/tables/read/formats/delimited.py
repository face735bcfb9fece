"""CSV and its relatives, read as text cells so that nothing is retyped on the way in."""

import csv
import functools
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.arrow import text_batch, text_schema
from covey.tables.read.dialect import DISARMED, Dialect, find_dialect
from covey.tables.read.formats.text_blocks import (
    HEAD_BYTES,
    after_last_line,
    block_bytes,
    count_byte,
    cut_to,
    decoding_errors,
    not_in_encoding,
    row_blocks,
    utf8_chunks,
)
from covey.tables.read.limits import LONG_CELL, MAX_CELL_BYTES
from covey.tables.read.locations import Location
from covey.tables.read.numbers import are_numbers
from covey.tables.read.segments import CleanColumns, HeldText, Segment, TableFile
from covey.tables.read.untidy.layout import Cells, is_comment
from covey.tables.read.untidy.tidying import RowFilter, RowNotes, without_spacers
from covey.tables.spec import ReadOptions
from covey.wording import option

# These size a block of the first rows, and are judgements.
_CELL_BYTES = 8
_LEAST_BLOCK_BYTES = 2**18
_REPLACED = "\ufffd".encode()  # what a decoder gives for a byte that is no letter


def _open_quote(text: bytes, end: int, dialect: Dialect) -> int | None:
    """Return where the quotation starts that is still open at `end`, if one is.

    Counting the marks would not do, since one inside a bare cell, as in 5" nail, opens nothing.
    """
    padding = " " if dialect.padded else ""
    before_cell = f"{dialect.separator}\r\n{padding}".encode()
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
    """Return the rows as Polars parses them, or None if any has too many or too few cells."""
    separator = dialect.separator
    schema = dict.fromkeys(dialect.layout.names, pl.String())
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


def _split_numbers(cells: Cells) -> Cells:
    """Return the cells with one such as "14.6 9", which is two numbers, split in two."""
    apart = []
    for cell in cells:
        words = cell.split()
        are_two = len(words) == 2 and all(word[-1].isdigit() for word in words)
        if are_two and are_numbers([cell, *words]) == [False, True, True]:
            apart += words
        else:
            apart.append(cell)
    return apart


def _mended_row(cells: Cells, line: int, dialect: Dialect, notes: RowNotes) -> Cells:
    """Return a row that has more or fewer cells than the table has columns, made to fit."""
    separator = dialect.separator
    width = len(dialect.layout.header)
    text = separator.join(cells)
    filled = [cell for cell in cells if cell.strip()]
    if is_comment([text]):
        return [text] + [""] * (width - 1)
    if len(cells) > width and separator in " \t" and len(filled) == width:
        if separator == "\t" and "".join(cells[width:]).strip():
            notes.mended("doubled separators", line)
        return filled
    if any("\n" in cell and separator in cell for cell in cells):
        raise InputError(f"line {line}, {text[:40]!r}, leaves a quotation mark open.")
    if "".join(cells[width:]).strip():
        raise InputError(
            f"line {line}: {text[:60]!r} has {len(cells)} cells, not {width}. "
            f"Give {option('separator')} or mend it."
        )
    if len(cells) < dialect.layout.named_width and len(filled) > 1:
        if len(apart := _split_numbers(cells)) == width:
            notes.mended("space for separator", line)
            return apart
        notes.mended("short", line)
    return cells[:width] + [""] * (width - len(cells))


def _mended_rows(text: str, lines_before: int, dialect: Dialect, notes: RowNotes) -> list[Cells]:
    width = len(dialect.layout.header)
    rows = []
    cells: Cells = []
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.padded)
    for number, cells in enumerate(reader, lines_before + 1):
        fits = len(cells) == width
        rows.append(cells if fits else _mended_row(cells, number, dialect, notes))
    short = len(cells) < dialect.layout.named_width and sum(map(bool, cells)) > 1
    if short and notes.count("short") == 1 and not text.endswith(("\n", "\r")):
        raise InputError("it ends in the middle of a row. Was it cut off?")
    return rows


def _note_stray_bytes(block: bytes, lines_before: int, notes: RowNotes) -> None:
    if _REPLACED not in block:
        return
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        if _REPLACED in line:
            notes.mended("stray byte", number)


def _only(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Drop the columns that are not wanted. A cell that is too long is refused in those too."""
    wanted = set(columns)
    if len(wanted) in (0, rows.width):
        return rows
    longest = rows.select_seq(pl.col(pl.String).str.len_bytes().max().fill_null(0))
    if longest.width and max(longest.row(0)) > MAX_CELL_BYTES:
        raise InputError(LONG_CELL)
    return pl.DataFrame([cells for cells in rows if cells.name in wanted])


def _without_apostrophes(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop those that covey put before formulas. Few columns have any, and replacing is slow."""
    texts = (cells for cells in rows if cells.dtype == pl.String)
    marked = [cells for cells in texts if cells.str.starts_with("'").any()]
    return rows.with_columns(cells.str.replace(DISARMED, "$1") for cells in marked)


class DelimitedSegment(Segment):
    """A whole file: a quoted line break means that no row can be found without those before."""

    n_rows = 0

    def __init__(self, location: Location, dialect: Dialect, block_bytes: int) -> None:
        self.location = location
        self.dialect = dialect
        self._block_bytes = block_bytes
        self._heads: dict[int, pa.RecordBatch | None] = {}  # by the size of their block

    def __reduce__(self) -> tuple[Any, ...]:
        return DelimitedSegment, (self.location, self.dialect, self._block_bytes)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self.typed_batches(columns, CleanColumns())

    def first_rows(self, columns: Sequence[str], wanted: int) -> pa.RecordBatch | None:
        names = self.dialect.layout.names
        size = max(_LEAST_BLOCK_BYTES, min(self._block_bytes, _CELL_BYTES * wanted * len(names)))
        if size not in self._heads:
            short_blocks = DelimitedSegment(self.location, self.dialect, size)
            self._heads = {size: Segment.first_rows(short_blocks, names, wanted)}
        head = self._heads[size]
        return None if head is None else head.select(columns)

    def typed_batches(
        self, columns: Sequence[str], clean: CleanColumns
    ) -> Iterator[pa.RecordBatch]:
        dialect = self.dialect
        lines = dialect.first_line
        notes = RowNotes()
        tidy = RowFilter(dialect.layout, notes)
        errors = decoding_errors(dialect.encoding)
        with self.location.open(seekable=False) as file:
            chunks = utf8_chunks(file, dialect.encoding, errors)
            chunks = itertools.chain([next(chunks)[dialect.first_byte :]], chunks)
            chunks = cut_to(self._block_bytes, chunks)
            for block, last in row_blocks(chunks, functools.partial(_after_last_row, dialect)):
                if last and (start := _open_quote(block, len(block), dialect)) is not None:
                    cell = block[start : start + 40].decode(errors="replace")
                    line = lines + block.count(b"\n", 0, start) + 1
                    raise InputError(f"line {line}, {cell!r}, leaves a quotation mark open.")
                if errors == "replace":
                    _note_stray_bytes(block, lines, notes)
                rows = _regular_rows(block, dialect, clean)
                if rows is None:
                    rows = self._mended(block, lines, notes)
                lines += rows.height
                rows = _only(tidy(rows, last), columns)
                if dialect.own_output and b"'" in block:
                    rows = _without_apostrophes(rows)
                yield text_batch(rows).select(columns)
        self.notes = notes.notes()

    def _mended(self, block: bytes, lines_before: int, notes: RowNotes) -> pl.DataFrame:
        try:
            text = block.rstrip(b"\0\x1a").decode()  # Old programs end a file with these.
        except UnicodeError:
            raise not_in_encoding(self.dialect.encoding) from None
        rows = _mended_rows(text, lines_before, self.dialect, notes)
        schema = dict.fromkeys(self.dialect.layout.names, pl.String)
        return pl.DataFrame(rows, schema, orient="row")


def open_delimited(
    location: Location, options: ReadOptions, room: int, budget: Budget
) -> TableFile:
    """Open a text table, and keep its cells if they surely fit in `room` bytes."""
    with location.open(seekable=False) as file:
        head = file.read(HEAD_BYTES)
        dialect = find_dialect(head, options)
    names = dialect.layout.names
    notes = dialect.notes
    segment: Segment = DelimitedSegment(location, dialect, block_bytes(budget, len(names)))
    if len(head) < min(HEAD_BYTES, room // 8):
        cells = pa.Table.from_batches(segment.batches(names), text_schema(names))
        notes += segment.notes
        segment = HeldText(cells)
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

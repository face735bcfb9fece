"""A sheet of an xlsx, xls, xlsb or ods workbook, as the text cells that its CSV would hold."""

import fnmatch
import io
import re
import zipfile
from collections import defaultdict
from typing import Any

import polars as pl
import pyarrow as pa

from covey.engine.sources.budget import Budget
from covey.engine.sources.threads import side_by_side
from covey.errors import InputError
from covey.tables.read.arrow import text_batch, text_schema
from covey.tables.read.formats.cell_formats import (
    column_formats,
    elapsed_text,
    is_elapsed_time,
    with_format,
)
from covey.tables.read.limits import MAX_WORKBOOK_BYTES, is_too_sparse
from covey.tables.read.locations import Location
from covey.tables.read.notes import LargestSheet, excerpt
from covey.tables.read.numbers import Mark, Numbers, read_numbers
from covey.tables.read.segments import HeldText, TableFile
from covey.tables.read.untidy.layout import HEAD_ROWS, find_layout
from covey.tables.read.untidy.tidying import RowFilter, RowNotes, without_spacers
from covey.tables.spec import ReadOptions

_SHEETS = "xl/worksheets/*.xml"
_BYTES_PER_UNPACKED = 4  # in memory while it is read; a sheet of numbers measured 3
_AS_STORED: dict[str, Any] = {"header_row": None, "schema_sample_rows": 1}
# As the reader calls them, and as a spreadsheet shows them.
_ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
}


def _area(references: list[tuple[bytes, bytes]]) -> int:
    """Return the area of the block from A1 that holds cells such as (b"AB", b"12")."""
    widest = max((letters for letters, _ in references), key=lambda x: (len(x), x), default=b"")
    columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(widest)))
    return columns * max((int(row) for _, row in references), default=0)


def _require_room(archive: zipfile.ZipFile) -> None:
    """Refuse a sheet with a stray cell in a far corner, since the reader lays out all of it."""
    if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError("it unpacks to over 2 GB, which is the limit. Save it as CSV.")
    for name in fnmatch.filter(archive.namelist(), _SHEETS):
        with archive.open(name) as sheet:
            start = sheet.read(4096)
            # The stated size also counts cells that are only formatted, and some writers omit it.
            stated = _area(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)', start))
            if 0 < stated <= archive.getinfo(name).file_size:
                continue
            filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + sheet.read())
        if is_too_sparse(_area(filled), len(filled)):
            last = b"".join(filled[-1]).decode()
            raise InputError(
                f"a sheet has only {len(filled):,} values, but spans {_area(filled):,} cells. "
                f"Delete any stray cell far from the table; the last one is {last}."
            )


def _with_errors_as_text(archive: zipfile.ZipFile) -> bytes:
    """Return a copy whose errors are text. The reader refuses newer ones, such as #SPILL!."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as mended:
        for name in archive.namelist():
            part = archive.read(name)
            if fnmatch.fnmatch(name, _SHEETS):
                part = re.sub(rb'(<c [^>]*t=")e"', rb'\1str"', part)
            mended.writestr(name, part)
    return copy.getvalue()


def _open(content: bytes) -> Any:
    import fastexcel

    try:
        return fastexcel.read_excel(content)
    except fastexcel.FastExcelError:
        raise InputError("it is damaged, has a password, or is not a workbook.") from None


def _choose_sheet(book: Any, wanted: str | None, cell_type: str) -> Any:
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        spellings = by_number | {name.strip().casefold(): name for name in names}
        if (name := spellings.get(str(wanted).strip().casefold())) is None:
            raise InputError(f"it has no sheet {wanted!r}, only {', '.join(map(repr, names))}.")
        names = [name]
    sheets = (book.load_sheet(name, dtypes=cell_type, **_AS_STORED) for name in names)
    # A cover or a summary often comes before the data.
    return max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.height * sheet.width))


def _load(content: bytes, wanted: str | None, budget: Budget) -> list[tuple[Any, Any]]:
    """Return the book and its sheet twice: as text, and as numbers with over nine decimals."""
    import fastexcel

    packed = io.BytesIO(content)
    archive = zipfile.ZipFile(packed) if zipfile.is_zipfile(packed) else None
    if archive:
        _require_room(archive)
    unpacked = sum(entry.file_size for entry in archive.infolist()) if archive else len(content)
    budget.require_room(_BYTES_PER_UNPACKED * unpacked, "a workbook of its size", "save it as CSV")

    def load(cell_type: str) -> tuple[Any, Any]:
        book = _open(content)
        return book, _choose_sheet(book, wanted, cell_type)

    try:
        return side_by_side(load, ["string", "float"])
    except fastexcel.FastExcelError as error:
        if not archive or "cell error" not in str(error).lower():
            raise InputError("one of its sheets is damaged.") from None
    content = _with_errors_as_text(archive)
    return [load("string"), load("float")]


def _with_errors(sheet: Any) -> list[pl.Series]:
    """Return the columns with errors such as #DIV/0!, which the reader lists apart."""
    batch, failures = sheet.to_arrow_with_errors()
    shown: dict[int, dict[int, str]] = defaultdict(dict)
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        kind = failure.detail.rpartition("Error(")[2].rstrip(")'")
        shown[column][row] = _ERRORS.get(kind, _ERRORS["NA"])
    columns = pl.DataFrame(batch).get_columns()
    for column, texts in shown.items():
        columns[column].scatter(list(texts), list(texts.values()))
    return columns


def _cells(text: Any, exact: Any) -> pl.DataFrame:
    columns = []
    for cells, numbers in zip(_with_errors(text), exact.to_polars(), strict=True):
        cut = (cells.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        cells = numbers.cast(pl.String).zip_with(cut, cells)
        # The reader adds midnight to a date, and the first day of the calendar to a time.
        cells = cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        columns.append(cells.str.replace(r"^1899-12-3[01] ", ""))
    return pl.DataFrame(columns).fill_null("")


def _formatted(cells: pl.DataFrame, formats: dict[int, str], book: Any, sheet: Any) -> pl.DataFrame:
    columns = cells.get_columns()
    if any(map(is_elapsed_time, formats.values())):
        spans = book.load_sheet(sheet.name, dtypes="duration", **_AS_STORED).to_polars()
    for at, about in enumerate(sheet.selected_columns):
        code = formats.get(about.absolute_index, "")
        shown = columns[at]
        if is_elapsed_time(code):
            lengths = spans.to_series(at).dt.total_milliseconds()
            texts = [None if length is None else elapsed_text(length, code) for length in lengths]
            shown = pl.Series(texts, dtype=pl.String).fill_null(shown)
        columns[at] = with_format(shown, code).alias(columns[at].name)
    return pl.DataFrame(columns)


def _with_one_mark_each(
    cells: pl.DataFrame, decimal: Mark | None, book: Any, sheet: Any
) -> tuple[pl.DataFrame, dict[int, Mark]]:
    """Return the cells with one decimal mark in each column, and the marks of stored fractions.

    Beside text such as 2,5, a stored 1.234 must not pass for a thousand and more.
    """
    if decimal != "," and not any(column.str.contains(r"\d,\d").any() for column in cells):
        return cells, {}
    # The reader makes a truth value of a stored number, but not of text that looks like one.
    truths = book.load_sheet(sheet.name, dtypes="boolean", **_AS_STORED).to_polars()
    columns = cells.get_columns()
    marks: dict[int, Mark] = {}
    for at, (column, truth) in enumerate(zip(cells, truths, strict=True)):
        fractions = truth.is_not_null() & column.str.contains(".", literal=True)
        if fractions.any():
            _, typed = next(read_numbers([column.set(fractions, "").to_arrow()], Numbers()))
            marks[at] = typed.mark_beside_stored(decimal)
            with_mark = column.str.replace(".", marks[at], literal=True)
            columns[at] = with_mark.zip_with(fractions, column)
    return pl.DataFrame(columns), marks


def open_workbook(location: Location, options: ReadOptions, budget: Budget) -> TableFile:
    with location.open(seekable=False) as file:
        content = file.read()
        (book, sheet), (_, exact) = _load(content, options.sheet, budget)
        cells = _cells(sheet, exact)
        if formats := column_formats(content, sheet.name):
            cells = _formatted(cells, formats, book, sheet)
        cells, marks = _with_one_mark_each(cells, options.decimal, book, sheet)
        head = list(map(list, cells.head(HEAD_ROWS).rows()))
        layout = find_layout(head, options)
        row_notes = RowNotes()
        tidy = RowFilter(layout, row_notes)(cells[layout.start :], last=True)
        rows = pa.Table.from_batches([text_batch(tidy)]).rename_columns(layout.names)
    segment = HeldText(rows)
    notes = [*layout.notes, *row_notes.notes()]
    names = book.sheet_names
    if options.sheet is None and len(names) > 1:
        others = tuple(excerpt(name) for name in names[:10] if name != sheet.name)
        notes.insert(0, LargestSheet(excerpt(sheet.name), others))
    schema = text_schema(without_spacers(layout, segment))
    named = {layout.names[at]: mark for at, mark in marks.items()}
    return TableFile(
        location,
        schema,
        [segment],
        tuple(notes),
        index=layout.index,
        marks=named,
        names_by_row=layout.names_by_row,
        obeys=("decimal", "header"),
    )

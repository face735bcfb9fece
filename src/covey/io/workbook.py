"""A sheet of an xlsx, xls, xlsb or ods workbook, as the text cells that its CSV would hold."""

import fnmatch
import io
import operator
import re
import zipfile
from collections import defaultdict
from typing import Any

import polars as pl

from covey.errors import InputError
from covey.io.arrow import text_schema
from covey.io.dialect import TextOptions
from covey.io.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from covey.io.locations import Location
from covey.io.segments import MemorySegment, TableFile
from covey.io.untidy.layout import HEAD_ROWS, find_layout
from covey.io.untidy.tidying import RowFilter, RowNotes, without_spacers
from covey.sources.threads import reduce_in_order
from covey.wording import option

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
    """Of the block from A1 that holds cells such as (b"AB", b"12")."""
    widest = max((letters for letters, _ in references), key=lambda x: (len(x), x), default=b"")
    columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(widest)))
    return columns * max((int(row) for _, row in references), default=0)


def _require_room(archive: zipfile.ZipFile) -> None:
    """The reader lays out a whole sheet, so one stray cell in a far corner would exhaust memory."""
    if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError("it unpacks to over 2 GB, which is the limit. Save it as CSV.")
    for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
        with archive.open(name) as sheet:
            start = sheet.read(4096)
            # The stated size also counts cells that are only formatted.
            if _area(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)', start)) > MAX_SHEET_CELLS:
                filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + sheet.read())
                if _area(filled) > MAX_SHEET_CELLS:
                    raise InputError(
                        f"a sheet spans over {MAX_SHEET_CELLS:,} cells, which is the limit. "
                        "Is there a stray cell far from the table?"
                    )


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


def _load(content: bytes, wanted: str | None) -> list[tuple[Any, Any]]:
    """The book and its sheet as text and, since that cuts numbers to nine decimals, as numbers."""
    if zipfile.is_zipfile(packed := io.BytesIO(content)):
        _require_room(zipfile.ZipFile(packed))

    def load(cell_type: str) -> list[tuple[Any, Any]]:
        book = _open(content)
        return [(book, _choose_sheet(book, wanted, cell_type))]

    return reduce_in_order(load, ["string", "float"], operator.iadd)


def _with_errors(sheet: Any) -> list[pl.Series]:
    """The reader leaves a cell such as #DIV/0! blank, and lists it apart."""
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
        columns.append(
            cells.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1").str.replace(
                r"^1899-12-3[01] ", ""
            )
        )
    return pl.DataFrame(columns).fill_null("")


def open_workbook(location: Location, options: TextOptions) -> TableFile:
    with location.open(seekable=False) as file:
        (book, sheet), (_, exact) = _load(file.read(), options.sheet)
        cells, names = _cells(sheet, exact), book.sheet_names
        layout = find_layout(list(map(list, cells.head(HEAD_ROWS).rows())), options.header)
    schema, row_notes = text_schema(layout.names), RowNotes()
    rows = cells[layout.start :].to_arrow().rename_columns(layout.names).cast(schema)
    tidy = rows.from_batches(RowFilter(layout.header, row_notes)(rows.to_batches()), schema)
    segment, notes = MemorySegment(tidy, counted=False), [*layout.notes, *row_notes.notes()]
    if options.sheet is None and len(names) > 1:
        others = ", ".join(repr(name) for name in names[:10] if name != sheet.name)
        advice = f"{option('sheet')} chooses another: {others}"
        notes.insert(0, f"Read the largest sheet, {sheet.name!r}. {advice}.")
    return TableFile(
        location, text_schema(without_spacers(layout, segment)), [segment], tuple(notes)
    )

"""SPSS and Stata files, with their value labels and declared missing values."""

import codecs
import re
import threading
from collections.abc import Callable
from typing import Any

import polars as pl

from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.locations import Location
from covey.tables.read.segments import MemorySegment, TableFile
from covey.wording import option

# While a file is read, each cell is a Python object, and text is copied several times. Measured.
_CELL_BYTES = 56
_TEXT_CELL_BYTES = 128
_TEXT_COPIES = 4
_SAMPLE_CELLS = 2**16  # to judge the length of the texts by; a judgement
# Stata's releases before 13 start with their number, the byte order and a 1.
STARTS = re.compile(rb"(?P<sav>\$FL[23])|(?P<dta><stata_dta>|[\x68-\x73][\x01\x02]\x01)")


def _labelled(cells: pl.Series, labels: dict[Any, str]) -> pl.Series:
    """Return the labels, or the numbers if only some have one, as the ends of a scale do."""
    if not labels or not set(cells.drop_nulls().unique()) <= labels.keys():
        return cells
    return pl.Series(cells.name, list(map(labels.get, cells)), pl.String)


def _bytes_to_read(read: Callable[..., Any]) -> int:
    """Estimate the memory from the number of cells, since a compressed size says little."""
    _, about = read(metadataonly=True)
    rows = about.number_rows
    if rows is None:  # Some writers do not go back to fill it in.
        rows = read(usecols=about.column_names[:1])[0].height
    sample, _ = read(row_limit=max(1, _SAMPLE_CELLS // about.number_columns))
    texts = sample.select(pl.col(pl.String))
    letters = texts.estimated_size() / max(1, sample.height)
    numbers = about.number_columns - texts.width
    row_bytes = _CELL_BYTES * numbers + _TEXT_CELL_BYTES * texts.width + _TEXT_COPIES * letters
    return int(rows * row_bytes)


class StatisticalReader:
    """Reads a table's files one at a time, and counts what those before take of the budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._held = 0  # bytes
        self._lock = threading.Lock()

    def open(self, location: Location, program: str, encoding: str | None) -> TableFile:
        with self._lock:
            frame, about = self._read(location, program, encoding)
            self._held += int(frame.estimated_size())
        labels = about.variable_value_labels
        frame = pl.DataFrame([_labelled(cells, labels.get(cells.name, {})) for cells in frame])
        orders = {
            name: tuple(label for _, label in sorted(labels[name].items()))
            for name in labels
            if about.variable_measure.get(name) == "ordinal"
        }
        cells = frame.to_arrow()
        obeys = ("encoding", "decimal")
        return TableFile(location, cells.schema, [MemorySegment(cells)], orders=orders, obeys=obeys)

    def _read(
        self, location: Location, program: str, encoding: str | None
    ) -> tuple[pl.DataFrame, Any]:
        with location.open(seekable=True) as file:
            try:
                import pyreadstat
            except ImportError:
                raise InputError(
                    "it is an SPSS or Stata file. Install covey with its [stats] extra to read it."
                ) from None
            parse: Any = pyreadstat.read_sav if program == "sav" else pyreadstat.read_dta
            # pyreadstat takes iconv's names, such as iso8859-1 for Python's latin-1.
            iconv_name = encoding and codecs.lookup(encoding).name.replace("_", "-")

            def read(**which: Any) -> Any:
                file.seek(0)
                source = location.local_path or file
                try:
                    return parse(source, output_format="polars", encoding=iconv_name, **which)
                except (pyreadstat.ReadstatError, UnicodeError) as error:
                    advice = f"Give another {option('encoding')} if the file is not damaged."
                    raise InputError(f"{str(error).rstrip('.')}. {advice}") from None

            size = self._held + _bytes_to_read(read)
            self._budget.require_room(size, "a table of its size", "save it as CSV or Parquet")
            return read()

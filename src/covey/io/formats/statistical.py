"""SPSS and Stata files, with their value labels and declared missing values."""

import os
import re
from typing import Any

import polars as pl

from covey.errors import InputError
from covey.io.locations import Location
from covey.io.segments import MemorySegment, TableFile
from covey.sources.budget import Budget

_BYTES_PER_STORED = 8  # in memory while it is read; a judgement
# Stata's releases before 13 start with their number, the byte order and a 1.
STARTS = re.compile(rb"(?P<sav>\$FL[23])|(?P<dta><stata_dta>|[\x68-\x73][\x01\x02]\x01)")


def _labelled(cells: pl.Series, labels: dict[Any, str]) -> pl.Series:
    """Where only some values have a label, as the ends of a scale do, they stay numbers."""
    if not labels or not set(cells.drop_nulls().unique()) <= labels.keys():
        return cells
    return pl.Series(cells.name, list(map(labels.get, cells)), pl.String)


def open_statistical(location: Location, program: str, budget: Budget) -> TableFile:
    with location.open(seekable=True) as file:
        try:
            import pyreadstat
        except ImportError:
            raise InputError(
                "it is an SPSS or Stata file. Install covey with its [stats] extra to read it."
            ) from None
        read: Any = pyreadstat.read_sav if program == "sav" else pyreadstat.read_dta
        size = _BYTES_PER_STORED * file.seek(0, os.SEEK_END)
        budget.require_room(size, "a file of its size", "save it as CSV or Parquet")
        file.seek(0)
        frame, about = read(location.local_path or file, output_format="polars")
    labels = about.variable_value_labels
    frame = pl.DataFrame([_labelled(cells, labels.get(cells.name, {})) for cells in frame])
    orders = {
        name: tuple(label for _, label in sorted(labels[name].items()))
        for name in labels
        if about.variable_measure.get(name) == "ordinal"
    }
    cells = frame.to_arrow()
    return TableFile(location, cells.schema, [MemorySegment(cells)], orders=orders)

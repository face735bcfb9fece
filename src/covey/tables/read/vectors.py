"""Cells that hold a vector: a list of numbers, or text such as [0.1, -0.2]."""

import re

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables import vocabulary
from covey.tables.read.arrow import as_cells, is_text
from covey.tables.read.numbers import is_blank, is_missing
from covey.wording import counted

# Judgements. A shorter list is more often a series or a few choices than an embedding.
LEAST_WIDTH = 16
_LOOKED_AT = 200  # rows
VECTOR_NAME = re.compile(rf"(?i)(\b|_){vocabulary.PATTERNS['vector']}s?(\b|_|\d)")
_ITEM = r"""[^\s,\[\]{}()"']+"""  # NumPy prints spaces between them, and JSON commas.
_NUMPY_SCALAR = r"np\.\w+"  # A Python list of them is printed as [np.float32(0.1), ...].
_BRACKETS = "[", "(", "{"  # PostgreSQL prints an array in braces.


def is_number_list(stored: pa.DataType) -> bool:
    if not isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    return pa.types.is_floating(stored.value_type) or pa.types.is_integer(stored.value_type)


def _as_lists(cells: pa.Array) -> pl.Series:
    """Return the cells as lists of float32, with no items where a cell is missing."""
    series = pl.Series(cells)
    if not is_number_list(cells.type):
        text = series.cast(pl.String).str.strip_chars()
        text = text.set(is_missing(text), None).str.replace_all(_NUMPY_SCALAR, "")
        series = text.str.extract_all(_ITEM)
    return series.cast(pl.List(pl.Float32), strict=False)


def vector_width(cells: pa.Array, name: str, is_named: bool) -> int | None:
    """Return the length that most of a column's first cells have, if they are vectors."""
    if is_text(cells.type):
        first = list(filter(None, cells[:_LOOKED_AT].to_pylist()))
        opens = any(cell.lstrip().startswith(_BRACKETS) for cell in first)
        if not (opens or all(map(is_blank, first))):
            return None  # This spares most columns the work below.
        text = pl.Series(cells).cast(pl.String).str.strip_chars()
        bracketed = text.filter(text.str.head(1).is_in(_BRACKETS))
        if not len(bracketed) or 2 * len(bracketed) < (~is_missing(text)).sum():
            return None
        cells = bracketed.to_arrow()
    elif not is_number_list(cells.type):
        return None
    lists = _as_lists(cells.drop_null()[:_LOOKED_AT])
    lists = lists.filter(lists.list.len() > 0)
    if not len(lists):
        return None
    counts = np.bincount(lists.list.len().to_numpy())
    width = int(counts.argmax())
    items = lists.explode()
    fractional = (items != items.round()).any()
    least = 2 if VECTOR_NAME.search(name) or (is_named and fractional) else LEAST_WIDTH
    numbers = 4 * items.null_count() < len(items)
    return width if numbers and width >= least and 2 * counts[width] >= len(lists) else None


def as_vector_cells(rows: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(as_cells(rows.ravel()), rows.shape[1])


def vector_rows(cells: pa.Array) -> Array:
    """Return what `read_vectors` gave as an (n, width) array."""
    return pl.Series(cells.flatten()).to_numpy().reshape(len(cells), cells.type.list_size)


def read_vectors(cells: pa.Array, width: int, name: str, file: str, start: int) -> pa.Array:
    """Return float32 lists of one length, with NaN if missing. `start` rows came before these."""
    lists = _as_lists(cells)
    lengths = lists.list.len().fill_null(0).to_numpy()
    odd = np.flatnonzero((lengths != width) & (lengths > 0))
    # A cell without any number, such as an error message, is missing.
    wrong = odd[lists.gather(odd).list.drop_nulls().list.len().to_numpy() > 0]
    if len(wrong):
        at = wrong[0]
        where = f"Row {start + at + 1:,} of {file}" if file else "A row"
        raise InputError(
            f"{where} has a vector of {counted(int(lengths[at]), 'number')} in {name!r}, "
            f"where {width:,} are expected."
        )
    filled = lengths == width
    if filled.all() and len(filled):
        return as_vector_cells(lists.explode().to_numpy().reshape(-1, width))
    rows = np.full((len(lists), width), np.nan, np.float32)
    if filled.any():
        rows[filled] = lists.filter(filled).explode().to_numpy().reshape(-1, width)
    return as_vector_cells(rows)

"""Telling rows of data from what people put among them: blanks, headings, totals and footnotes."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables.read.notes import (
    Mended,
    MendedRows,
    ReadingNote,
    Skipped,
    SkippedRows,
    row_excerpt,
)
from covey.tables.read.numbers import are_numbers
from covey.tables.read.segments import Segment
from covey.tables.read.untidy.layout import Cells, Layout, is_comment
from covey.tables.read.untidy.totals import TotalFinder

_NOTE = r"^\s*[*#†©(]|\w: |(?i:^(source|note|generated|exported|printed|end of)s?\b)|(\S+ ){5}"
_FOOTER_ROWS = 20  # the most lines of notes under a table; a judgement


class RowNotes:
    """How often each thing was done to a row, and the first row that it was done to."""

    def __init__(self) -> None:
        self._by_kind: dict[str, SkippedRows | MendedRows] = {}

    def _add(self, note: SkippedRows | MendedRows) -> None:
        if earlier := self._by_kind.get(note.kind):
            note = replace(earlier, count=earlier.count + note.count)
        self._by_kind[note.kind] = note

    def skipped(self, kind: Skipped, count: int, first_row: Sequence[str] = ()) -> None:
        self._add(SkippedRows(kind, count, row_excerpt(first_row)))

    def mended(self, kind: Mended, line: int) -> None:
        self._add(MendedRows(kind, 1, line))

    def count(self, kind: Skipped | Mended) -> int:
        return self._by_kind[kind].count if kind in self._by_kind else 0

    def notes(self) -> tuple[ReadingNote, ...]:
        return tuple(note for note in self._by_kind.values() if note.count)


def _equal_to(cells: pl.Series, text: str, padding: str) -> Array:
    if cells.dtype != pl.String:
        return (cells.is_null() & (not text)).to_numpy()
    return (cells.str.strip_chars(padding).fill_null("") == text).to_numpy()


def _blank(cells: pl.Series) -> Array:
    return _equal_to(cells, "", " \t\r\n\xa0\x1a")


def _everywhere(tests: Iterable[Array], rows: int) -> Array:
    """Return which rows pass every test. Nearly always the first rules them all out."""
    passing = np.ones(rows, bool)
    for test in tests:
        passing &= test
        if not passing.any():
            break
    return passing


def _row(rows: pl.DataFrame, at: int) -> Cells:
    return ["" if cell is None else str(cell) for cell in rows.row(at)]


def _is_remark(row: Cells) -> bool:
    """Return whether a row is only a phrase. One word is more likely a row with only a name."""
    filled = [cell for cell in row if cell.strip()]
    lone = len(filled) == 1 and len(row) > 1 and are_numbers(filled) == [False]
    return lone and bool(re.search(r"[^\W\d]\W*[ :] *\S|^\W", filled[0].strip()))


class RowFilter:
    """Passes on the rows of data, and notes what it does with the others."""

    def __init__(self, layout: Layout, row_notes: RowNotes) -> None:
        self._header_rows = layout.header_rows
        self._notes = row_notes
        self._totals = TotalFinder(list(layout.label_columns))
        self._after_gap = False

    def __call__(self, rows: pl.DataFrame, last: bool) -> pl.DataFrame:
        """Return the rows of data. The `last` rows must include all notes under the table."""
        if rows.height:
            rows = self._without_headings(rows)
        if not rows.height:
            return rows
        if last:
            rows = self._without_footer(rows)
        if not (totals := self._totals(rows, last)):
            return rows
        self._notes.skipped("total", len(totals), _row(rows, totals[0]))
        return rows[np.delete(np.arange(rows.height), totals)]

    def _repeats(self, rows: pl.DataFrame) -> Iterator[Array]:
        for header in self._header_rows:
            named = enumerate(header[: rows.width])
            tests = (_equal_to(rows.to_series(j), name.strip(), " \ufeff") for j, name in named)
            yield _everywhere(tests, rows.height)

    def _without_headings(self, rows: pl.DataFrame) -> pl.DataFrame:
        others = map(rows.to_series, range(1, rows.width))
        if any(cells.dtype.is_numeric() and not cells.has_nulls() for cells in others):
            self._after_gap = False  # Every row has a number.
            return rows
        first = rows.to_series(0)
        bare = _everywhere((_blank(rows.to_series(j)) for j in range(1, rows.width)), rows.height)
        blank = bare & _blank(first) if bare.any() else bare
        again = np.any([np.zeros_like(blank), *self._repeats(rows)], axis=0) & ~blank
        drop = blank | again
        self._notes.skipped("blank", int(blank.sum()))
        self._notes.skipped("header", int(again.sum()))
        only_first_cell = np.flatnonzero(bare & ~blank).tolist() if rows.width > 1 else []
        for at in only_first_cell:
            after_gap = drop[at - 1] if at else self._after_gap
            before_header = again[at + 1 : at + 2].any()
            if after_gap or before_header or str(first[at]).startswith(("#", "//", "```")):
                row = _row(rows, at)
                drop[at] = is_comment(row) or _is_remark(row)
                if drop[at]:
                    self._notes.skipped("heading", 1, row)
        self._after_gap = bool(drop[-1])
        return rows.filter(~drop) if drop.any() else rows

    def _without_footer(self, rows: pl.DataFrame) -> pl.DataFrame:
        end = rows.height
        last_rows = (_row(rows, at) for at in range(end - 1, max(0, end - _FOOTER_ROWS), -1))
        notes = list(itertools.takewhile(_is_remark, last_rows))
        # In a column of names, a last row with nothing but its name is still data.
        if notes and are_numbers(_row(rows, end - len(notes) - 1)[:1]) == [False]:
            notes = list(itertools.takewhile(lambda row: re.search(_NOTE, "".join(row)), notes))
        if notes:
            self._notes.skipped("footer", len(notes), notes[-1])
        return rows.head(end - len(notes))


def without_spacers(layout: Layout, segment: Segment) -> tuple[str, ...]:
    """Return the columns' names, less those with neither a name nor anything in them."""
    spacers = {
        name for name, cell in zip(layout.names, layout.header, strict=True) if not cell.strip()
    }
    if not spacers:
        return layout.names
    for batch in segment.batches(list(spacers)):
        spacers = {name for name in spacers if _blank(pl.Series(batch[name])).all()}
    return tuple(name for name in layout.names if name not in spacers)

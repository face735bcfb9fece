"""Telling rows of data from what people put among them: blanks, headings, totals and footnotes."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa

from covey.io.arrow import as_cells
from covey.io.numbers import are_numbers
from covey.io.segments import Segment
from covey.io.untidy.layout import Cells, Layout, is_comment, plural_note, quoted
from covey.kernels.tiles import Array

_TOTAL = r"(?i)^\s*((grand |overall )?totals?|sum|summe|gesamt|totaal|totale)\s*:?\s*$"
_NOTE = r"^\s*[*#†©(]|\w: |(?i:^(source|note|generated|exported|printed|end of)s?\b)|(\S+ ){5}"
_FOOTER_ROWS = 20  # the most lines of notes under a table; a judgement


@dataclass
class RowNotes:
    """How often each thing was done to a row, and the first row that it was done to."""

    _seen: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add(self, template: str, example: str = "", count: int = 1) -> None:
        before, first = self._seen.get(template, (0, example))
        self._seen[template] = before + count, first

    def count(self, template: str) -> int:
        return self._seen.get(template, (0, ""))[0]

    def notes(self) -> tuple[str, ...]:
        return tuple(plural_note(text, *seen) for text, seen in self._seen.items() if seen[0])


def _equal_to(cells: pa.Array, text: str, padding: str) -> Array:
    return (pl.Series(cells).str.strip_chars(padding) == text).to_numpy()


def _blank(cells: pa.Array) -> Array:
    return _equal_to(cells, "", " \t\r\n\xa0\x1a")


def _everywhere(tests: Iterable[Array], rows: int) -> Array:
    """The rows that pass every test. Nearly always the first rules them all out."""
    passing = np.ones(rows, bool)
    for test in tests:
        if not (passing := passing & test).any():
            break
    return passing


def _row(batch: pa.RecordBatch, at: int) -> Cells:
    return [cells[at].as_py() for cells in batch.columns]


def _is_remark(row: Cells) -> bool:
    """A phrase, alone on its line. One word is more likely a row with nothing but its name."""
    filled = [cell for cell in row if cell.strip()]
    lone = len(filled) == 1 and len(row) > 1 and are_numbers(filled) == [False]
    return lone and bool(re.search(r"[^\W\d]\W*[ :] *\S|^\W", filled[0].strip()))


class RowFilter:
    """Passes on the rows of data, and notes what it does with the others."""

    def __init__(self, header: Sequence[str], row_notes: RowNotes) -> None:
        self._header, self._notes = [name.strip() for name in header], row_notes
        self._after_gap = False
        self._totals = 0

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        held = None
        for batch in filter(len, map(self._without_headings, filter(len, batches))):
            if held is not None and len(batch) <= _FOOTER_ROWS:
                held = pa.concat_batches([held, batch])
                continue
            if held is not None:
                yield held
            held = batch
        if held is not None:
            yield self._without_footer(held)

    def _without_headings(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        first, rows = batch.column(0), len(batch)
        bare = _everywhere((_blank(batch.column(j)) for j in range(1, batch.num_columns)), rows)
        blank = bare & _blank(first) if bare.any() else bare
        named = (_equal_to(batch.column(j), name, " \ufeff") for j, name in enumerate(self._header))
        again = _everywhere(named, rows) & ~blank
        drop = blank | again
        self._notes.add("Skipped {0:,} blank row(s).", count=int(blank.sum()))
        self._notes.add("Skipped {0:,} repeat(s) of the header.", count=int(again.sum()))
        for at in (bare & ~blank).nonzero()[0].tolist() if batch.num_columns > 1 else ():
            set_off = (drop[at - 1] if at else self._after_gap) or again[at + 1 : at + 2].any()
            if set_off or first[at].as_py().startswith(("#", "//", "```")):
                row = _row(batch, at)
                if drop_it := is_comment(row) or _is_remark(row):
                    self._notes.add("Skipped {0:,} heading(s) or note(s), from {1}.", quoted(row))
                drop[at] = drop_it
        self._after_gap = bool(drop[-1])
        self._totals += int(pl.Series(first).str.contains(_TOTAL).sum())
        return batch.filter(as_cells(~drop)) if np.any(drop) else batch

    def _without_footer(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        end = len(batch)
        last_rows = (_row(batch, at) for at in range(end - 1, max(0, end - _FOOTER_ROWS), -1))
        notes = list(itertools.takewhile(_is_remark, last_rows))
        # In a column of names, a last row with nothing but its name is still data.
        above = _row(batch, end - len(notes) - 1)
        if are_numbers(above[:1]) == [False]:
            notes = list(itertools.takewhile(lambda row: re.search(_NOTE, "".join(row)), notes))
        if notes:
            text = "Skipped {0:,} line(s) under the table, from {1}."
            self._notes.add(text, quoted(notes[-1]), len(notes))
            end -= len(notes)
        # Where other rows are called "Total" too, it is a category.
        last = _row(batch, end - 1)
        if self._totals == 1 and len(last) > 1 and re.match(_TOTAL, last[0]):
            self._notes.add("Skipped the last row, {1}, as a row of totals.", quoted(last))
            end -= 1
        return batch.slice(0, end)


def without_spacers(layout: Layout, segment: Segment) -> tuple[str, ...]:
    """The names of the columns, less those that have neither a name nor anything in them."""
    spacers = {
        name for name, cell in zip(layout.names, layout.header, strict=True) if not cell.strip()
    }
    for batch in segment.batches(list(spacers)) if spacers else ():
        spacers = {name for name in spacers if _blank(batch[name]).all()}
    return tuple(name for name in layout.names if name not in spacers)

"""Reading a codebook's file into a line for each column."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from covey.errors import InputError
from covey.tables.columns.codebook.cells import CELLS, NAME_HEADING, unguarded
from covey.tables.columns.names import respelt
from covey.tables.read.notes import SkippedRows
from covey.tables.read.table import Table, open_table
from covey.tables.spec import ReadOptions
from covey.wording import listed

Said = dict[str, Any]  # some of the fields of a `Declaration`


@dataclass(frozen=True)
class Line:
    """What a codebook says of one column."""

    place: str  # in words, for a message
    texts: Mapping[str, str]  # of its filled cells, by their fields
    cleared: Collection[str]  # the fields whose cells are empty

    def refusal(self, fields: Collection[str], advice: str) -> InputError:
        """Return the error that says why these cells cannot be obeyed."""
        cells = [f"{CELLS[field].heading} {self.texts.get(field, '')!r}" for field in fields]
        return InputError(f"{self.place}: {listed(cells)} cannot be obeyed. {advice}")

    def said(self) -> Said:
        """Return the values of the filled cells."""
        values = {}
        for field, text in self.texts.items():
            try:
                values[field] = CELLS[field].read(text)
            except InputError as error:
                raise self.refusal([field], str(error)) from None
        return values


def _headings(table: Table) -> dict[str, str]:
    """Return the table's own spelling of each heading of a codebook that it has."""
    wanted = [NAME_HEADING, *(cell.heading for cell in CELLS.values())]
    present = table.schema.names
    found = {name: name for name in wanted if name in present} | respelt(wanted, present)
    if NAME_HEADING not in found or len(found) == 1:
        raise InputError(
            f"{table.name} is no codebook: it needs the heading {NAME_HEADING!r}, and one at least "
            f"of {', '.join(wanted[1:])}. It has {table.first_names}. "
            "To start one, run: covey columns FILE -o codebook.csv"
        )
    for name in present:  # The reader numbers a heading that is there twice.
        if name.endswith("_2") and name.removesuffix("_2") in found.values():
            raise InputError(f"{table.name} has the heading {name[:-2]!r} twice. Rename one.")
    return found


def _rows(table: Table, headings: Mapping[str, str]) -> Iterator[dict[str, str]]:
    for batch in table.batches(list(headings.values())):
        for row in batch.to_pylist():
            cells = {heading: row[own] for heading, own in headings.items()}
            yield {heading: "" if cell is None else str(cell) for heading, cell in cells.items()}


def read_lines(path: str) -> dict[str, Line]:
    """Return the lines by the names of their columns, as those are written."""
    table = open_table(path, ReadOptions(has_totals=False))
    headings = _headings(table)
    rows = list(_rows(table, headings))
    # Where rows were passed over, counting would not give the number that an editor shows.
    is_countable = not any(isinstance(note, SkippedRows) for note in table.notes)

    lines: dict[str, Line] = {}
    for number, row in enumerate(rows, 2):
        name = unguarded(row[NAME_HEADING].strip())
        texts = {
            field: unguarded(row[cell.heading].strip()).strip()
            for field, cell in CELLS.items()
            if cell.heading in row
        }
        filled = {field: text for field, text in texts.items() if text}
        line = f"line {number}" if is_countable else "the line"
        place = f"{table.name}, {line} for {name!r}"
        if name in lines:
            raise InputError(f"{place}: that column has a line already. Delete one of them.")
        if name or filled:
            lines[name] = Line(place, filled, texts.keys() - filled.keys())
    return lines

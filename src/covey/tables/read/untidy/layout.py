"""Finding the table among the first rows of a file or sheet: titles, header and column names."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from covey.errors import InputError
from covey.tables.read.limits import require_few_columns
from covey.tables.read.notes import JoinedHeader, NoHeader, ReadingNote, SkippedRows, row_excerpt
from covey.tables.read.numbers import are_numbers
from covey.tables.read.untidy.headers import Cells, describes_columns, joined_header

HEAD_ROWS = 200  # in which the header is looked for; a judgement
_SAMPLE_ROWS = 20  # that tell which columns hold numbers; a judgement
_RULE_OR_UNIT = re.compile(r"[-=_\u2013\u2014]*|[$€£¥%]|\[\D+]|\(\D+\)|(?i:units?|date|text)")
_MOST_LABEL_COLUMNS = 4  # in which a row of totals may be named; a judgement


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]  # as written; blank where a column has no name
    start: int  # rows before the first row of data
    notes: tuple[ReadingNote, ...]
    header_rows: tuple[tuple[str, ...], ...]  # which files that are joined end to end repeat
    label_columns: tuple[int, ...]  # the first, and the next few that hold words

    @property
    def index(self) -> tuple[str, ...]:
        """pandas and R give their row labels, and no other column, no name."""
        first, *others = self.header
        return self.names[:1] if first in ("", "Unnamed: 0") and others and all(others) else ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return unique_names(self.header)

    @property
    def names_by_row(self) -> list[dict[str, str]]:
        """For each row of the header, the columns' names by what that row alone calls them."""
        return [
            dict(zip(unique_names(row), self.names, strict=False))
            for row in self.header_rows
            if row != self.header
        ]

    @cached_property
    def named_width(self) -> int:
        """The number of columns, less any without a name at the end."""
        named = (at for at, name in enumerate(self.header, 1) if name.strip())
        return max(named, default=len(self.header))


def unique_names(given: Sequence[str]) -> tuple[str, ...]:
    """Names made up for blanks and repeats never take one that the table uses."""
    written = [" ".join(name.split()) if "\n" in name else name.strip() for name in given]
    reserved, taken, uses = set(written), dict[str, None](), Counter[str]()
    for position, name in enumerate(written):
        base = chosen = name or f"x{position}"
        while chosen in taken or (chosen != name and chosen in reserved):
            uses[base] += 1
            chosen = f"{base}_{uses[base] + 1}"
        taken[chosen] = None
    return tuple(taken)


def is_comment(row: Cells) -> bool:
    """In a name such as "# of kids", the sign stands for "number"."""
    first = row[0].lstrip().lower() if row else ""
    return first.startswith(("# ", "##", "// ", "```")) and not first.startswith("# of ")


def _filled(row: Cells) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _numeric_columns(body: list[Cells], width: int) -> list[int]:
    sample = [cell for row in body[:_SAMPLE_ROWS] if len(row) == width for cell in row]
    kinds = are_numbers(sample)
    return [j for j in range(width) if kinds[j::width].count(True) > kinds[j::width].count(False)]


def _kinds(row: Cells, numeric: list[int]) -> list[bool | None]:
    return are_numbers([row[j] for j in numeric if j < len(row)])


def _is_header(first: Cells, body: list[Cells], numeric: list[int]) -> bool:
    """Whether a row has text above a column of numbers, or counts up as years or positions do."""
    if not numeric or False in _kinds(first, numeric):
        return True
    numeric = [j for j in numeric if j < len(first) and first[j].strip()]

    def counts_up(row: Cells) -> bool:
        cells = [row[j].strip() for j in numeric if j < len(row)]
        if not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
            return False
        steps = {int(b) - int(a) for a, b in itertools.pairwise(cells)}
        return (
            len(steps) == 1
            and min(steps) > 0
            and (1800 < int(cells[0]) < 2200 or (int(cells[0]), min(steps)) == (0, 1))
        )

    if not counts_up(first) or any(map(counts_up, body)):
        return False
    sample = body[:_SAMPLE_ROWS]
    whole = all(row[j].strip().isdecimal() for row in sample for j in numeric if j < len(row))
    return len(first[numeric[0]].strip()) == 4 or not whole or len(numeric) > 3


def _fitted(header: Cells, body: list[Cells], width: int) -> Cells:
    """R writes no cell above its row names; other programs end only rows with a separator."""
    if len(header) == width - 1 and any(row[-1].strip() for row in body if len(row) == width):
        return ["", *header]
    return header + [""] * (width - len(header))


def _is_unit(cell: str) -> bool:
    return bool(_RULE_OR_UNIT.fullmatch(cell.strip()))


def _has_only_words(row: Cells, numeric: list[int]) -> bool:
    if numeric and all(map(_is_unit, row)):
        return True
    kinds = _kinds(row, numeric)
    return True not in kinds and kinds.count(False) >= max(2, len(numeric) / 2)


def _top(rows: list[Cells], places: list[int], width: int, numeric: list[int]) -> int:
    """The first row that is no title."""
    usual = statistics.median(_filled(row) for row in rows if len(row) == width)
    top = next(at for at, row in enumerate(rows) if _filled(row) >= max(min(2, usual), 0.6 * usual))
    # Lines such as "Year, 2024" can be as full as a narrow table, but a gap or a fuller
    # header follows them.
    for at in range(top + 1, min(_SAMPLE_ROWS, len(rows) // 2)):
        pairs = all(row[0].strip() and _filled(row) == _filled(row[:2]) for row in rows[top:at])
        fuller = pairs and bool(numeric) and _filled(rows[at]) == width > 2
        if (fuller or places[at] > places[at - 1] + 1) and _has_only_words(rows[at], numeric):
            data = sum(set(_kinds(row, numeric)) == {True} for row in rows[top:at])
            if _filled(rows[at]) >= usual and (fuller or 2 * data < at - top):
                return at
    # Titles fill few cells. So may rows of data, but only when no header is above them.
    sparse = [at for at in range(top) if _filled(rows[at]) > 1 and len(rows[at]) == width]
    if sparse and not _is_header(_fitted(rows[top], rows, width), rows[top + 1 :], numeric):
        return sparse[0]
    return top


def _header_rows(rows: list[Cells], top: int, width: int, numeric: list[int]) -> tuple[int, int]:
    """Of rows of words, such as headings, names and units: the one of names, and the last."""
    last = top
    while last + 2 < len(rows) and describes_columns(rows[top], rows[last + 1 :], numeric):
        last += 1
    names = [cell.strip() for cell in rows[top]]
    if last > top and all(names[1:]) and len(set(names)) == width and not any(are_numbers(names)):
        while last + 2 < len(rows) and numeric and all(map(_is_unit, rows[last + 1])):
            last += 1
        return top, last
    last = top
    while last + 2 < len(rows) and _has_only_words(rows[last + 1], numeric):
        last += 1
    if last == top or (
        _filled(rows[top]) >= _filled(rows[last])
        and not _is_header(_fitted(rows[top], rows, width), rows[last + 1 :], numeric)
    ):
        return top, top
    top = max(range(top, last + 1), key=lambda at: len(set(map(str.strip, rows[at])) - {""}))
    # Names and ids have no units, so a row that has them is data.
    worded = sorted(set(range(width)) - set(numeric))[:1]
    for at in range(top + 1, last + 1):
        if any(not _is_unit(rows[at][j]) for j in worded if j < len(rows[at])):
            return top, at - 1
    return top, last


def find_layout(head: list[Cells], has_header: bool | None) -> Layout:
    """`head` is the first rows, blank ones included."""
    places = [at for at, row in enumerate(head) if any(map(str.strip, row))]
    if not places:
        raise InputError("it is empty.")
    require_few_columns(max(map(len, head)))
    places = [at for at in places if not is_comment(head[at])] or places
    rows = [head[at] for at in places]
    lengths = Counter(map(len, reversed([row for row in rows if _filled(row) > 1] or rows)))
    width = lengths.most_common(1)[0][0]
    numeric = _numeric_columns(rows[min(len(rows) // 3, 10) or len(rows) > 1 :], width)
    top = last = _top(rows, places, width, numeric)
    joined = joined_header(rows, top, width, numeric) if has_header is not False else None
    if joined:
        header, top, last = joined
        has_header = True
        if not header[0] and _filled(rows[last + 1]) == 1 and rows[last + 1][0].strip():
            last += 1  # pandas names its index on a line of its own.
            header[0] = rows[last][0]
    else:
        top, last = (top, top) if has_header is False else _header_rows(rows, top, width, numeric)
        header = rows[top]

    body, first = rows[last + 1 :], places[top]
    if has_header is None:
        has_header = _is_header(_fitted(header, body, width), body, numeric)
    start = places[last] + 1 if has_header else first
    above = [row for row in head[:first] if _filled(row)]
    if not has_header and above and is_comment(above[-1]):  # as NumPy writes a header
        names = [cell for cell in (above[-1][0].strip("# "), *above[-1][1:]) if cell.strip()]
        if len(names) == width and not any(are_numbers(names)):
            header, has_header, above = names, True, above[:-1]

    notes: list[ReadingNote] = []
    if above:
        notes.append(SkippedRows("title", len(above), row_excerpt(above[0])))
    if joined:
        notes.append(JoinedHeader(last - top + 1))
    elif has_header and last > top:
        notes.append(SkippedRows("under header", last - top, row_excerpt(rows[top + 1])))
    if not has_header:
        notes.append(NoHeader())
        header = [""] * width
    header = _fitted(header, body, width)
    repeatable = rows[top : last + 1] if last > top else [header]
    labels = sorted({0, *set(range(len(header))).difference(numeric)})[:_MOST_LABEL_COLUMNS]
    return Layout(tuple(header), start, tuple(notes), tuple(map(tuple, repeatable)), tuple(labels))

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
from covey.tables.spec import ReadOptions

HEAD_ROWS = 200  # in which the header is looked for; a judgement
_SAMPLE_ROWS = 20  # that tell which columns hold numbers; a judgement
_RULE_OR_UNIT = re.compile(r"[-=_\u2013\u2014]*|[$€£¥%]|\[\D+]|\(\D+\)|(?i:units?|date|text)")
_MOST_LABEL_COLUMNS = 4  # in which a row of totals may be named; a judgement
Cells = list[str]
# What SurveyMonkey writes under a question that has one column.
_PLACEHOLDERS = {"Response", "Open-Ended Response"}
_MOST_JOINED_ROWS = 3  # that are joined; a judgement
# A year, alone or with its quarter, its month or week, or its month and day.
_PERIOD = re.compile(r"(?P<year>(18|19|20|21)\d\d)(\.0|[1-4]|\.?[0-5]\d|[01]\d[0-3]\d)?")
_MOST_YEARS_APART = 10  # between periods that are not evenly spaced; a judgement
_FEWEST_FROM_ONE = 7  # columns that are numbered from 1, as weekdays are; a judgement


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]  # as written; blank where a column has no name
    start: int  # rows before the first row of data
    notes: tuple[ReadingNote, ...]
    header_rows: tuple[tuple[str, ...], ...]  # which files that are joined end to end repeat
    label_columns: tuple[int, ...]  # the first, and the next few that hold words

    @property
    def index(self) -> tuple[str, ...]:
        """The column of row labels, which pandas and R leave as the only one without a name."""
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
    """Return the names, with new ones for blanks and repeats that the table does not use."""
    written = [" ".join(name.split()) if "\n" in name else name.strip() for name in given]
    reserved = set(written)
    taken: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for position, name in enumerate(written):
        base = chosen = name or f"x{position}"
        while chosen in taken or (chosen != name and chosen in reserved):
            uses[base] += 1
            chosen = f"{base}_{uses[base] + 1}"
        taken[chosen] = None
    return tuple(taken)


def is_comment(row: Cells) -> bool:
    """Return whether a row is a comment. In "# of kids", the sign stands for "number"."""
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


def _are_periods(cells: Cells) -> bool:
    """Return whether the numbers are years, months or days in the order of time, either way."""
    periods = [found for cell in cells if (found := _PERIOD.fullmatch(cell))]
    if len(periods) < len(cells) or len(set(map(len, cells))) > 1:
        return False
    steps = {float(b) - float(a) for a, b in itertools.pairwise(cells)}
    if not steps or min(steps) <= 0 <= max(steps):
        return False
    years_apart = (abs(int(b["year"]) - int(a["year"])) for a, b in itertools.pairwise(periods))
    return len(steps) == 1 or max(years_apart) <= _MOST_YEARS_APART


def _are_positions(cells: Cells) -> bool:
    """Return whether the numbers count from 0, as pandas does, or many from 1, as weeks do."""
    start = 1 if len(cells) >= _FEWEST_FROM_ONE and cells[0] == "1" else 0
    return len(cells) > 1 and all(cell == str(at) for at, cell in enumerate(cells, start))


def _is_header(first: Cells, body: list[Cells], numeric: list[int]) -> bool:
    """Return whether a row has text above numbers, or is the only one of periods or positions."""
    if not numeric or False in _kinds(first, numeric):
        return True
    numeric = [j for j in numeric if j < len(first) and first[j].strip()]

    def numbers(row: Cells) -> Cells:
        return [row[j].strip() for j in numeric if j < len(row)]

    if _are_periods(numbers(first)):
        return not any(_are_periods(numbers(row)) for row in body)
    if not _are_positions(numbers(first)) or any(_are_positions(numbers(row)) for row in body):
        return False
    whole = all(cell.isdecimal() for row in body[:_SAMPLE_ROWS] for cell in numbers(row))
    return not whole or len(numeric) > 3


def _fitted(header: Cells, body: list[Cells], width: int) -> Cells:
    """Return the header with a cell for each column. R writes none above its row names."""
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
    """Return the position of the first row that is no title."""
    usual = statistics.median(_filled(row) for row in rows if len(row) == width)
    top = next(at for at, row in enumerate(rows) if _filled(row) >= max(min(2, usual), 0.6 * usual))
    above = rows[top - 1] if top else []
    if (
        width == len(above) == 2
        and not above[0].strip()
        and not _has_only_words(rows[top], numeric)
    ):
        return top - 1  # pandas leaves its index unnamed, even beside just one column.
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
    """Return the row that has the names, and the last row of headings, names and units."""
    last = top
    while last + 2 < len(rows) and _describes_columns(rows[top], rows[last + 1 :], numeric):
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


def _normalised(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _describes_columns(header: Cells, below: list[Cells], numeric: list[int]) -> bool:
    """Return whether the first row `below` is more header, as question texts and import ids are."""
    row, *others = below
    if any(cell.startswith('{"ImportId"') for cell in row):
        return True
    if set(map(str.strip, row)) - {""} <= _PLACEHOLDERS:
        return True
    over_numbers = [row[j].strip() for j in numeric if j < len(row)]
    if any(are_numbers(over_numbers)):
        return False
    # A ticked box repeats its column's name too, but in many rows.
    later = {cell for other in others if other != header and other != row for cell in other}
    pairs = [(name, cell) for name, cell in zip(header, row, strict=False) if cell not in later]
    echoes = sum(_normalised(name) == _normalised(cell) != "" for name, cell in pairs)
    worded = len(set(over_numbers)) == len(numeric) > 2 and None not in are_numbers(over_numbers)
    return worded or echoes > (1 if numeric else 2)


def _names_all(names: Cells, used: list[int]) -> bool:
    """Return whether each used column has a name of its own. The corner may be blank."""
    own = [names[j].strip() for j in used if j or names[j].strip()]
    return all(own) and len(set(own)) == len(own)


def _spread(row: Cells, below: Cells) -> Cells:
    """Return a heading over each of its columns. A merged cell is saved as text and blanks."""
    cells = [cell.strip() for cell in row]
    for j in range(1, len(cells)):
        if not cells[j] and below[j].strip():
            cells[j] = cells[j - 1]
    return cells


def _join(rows: list[Cells]) -> Cells:
    spread = [_spread(row, rows[-1]) for row in rows[:-1]] + [list(map(str.strip, rows[-1]))]
    columns = (dict.fromkeys(filter(None, cells)) for cells in zip(*spread, strict=True))
    return [" ".join(part for part in parts if part not in _PLACEHOLDERS) for parts in columns]


def _has_no_data(row: Cells, numeric: list[int]) -> bool:
    """Return whether any numbers in the row repeat, as years do under each heading."""
    cells = [row[j].strip() for j in numeric]
    numbers = list(itertools.compress(cells, are_numbers(cells)))
    return all(cell.isdecimal() and numbers.count(cell) > 1 for cell in numbers)


def _is_heading_row(row: Cells) -> bool:
    """Return whether a row speaks of the columns further right. "Year, 2024" does not."""
    return not row[0].strip() or any(map(str.strip, row[2:])) or not any(are_numbers(row))


def _names_first_column(header: list[Cells]) -> bool:
    """Return whether the top row names the first column, and the bottom row does not."""
    return bool(header[0][0].strip()) and not header[-1][0].strip()


def _joined_header(
    rows: list[Cells], top: int, width: int, numeric: list[int]
) -> tuple[Cells, int, int] | None:
    """Return the names and their first and last rows, if only several rows name all columns."""
    full = [(row + [""] * width)[:width] for row in rows]
    used = [j for j in range(width) if any(row[j].strip() for row in full[top + 1 :])]
    if not numeric or _names_all(full[top], used):
        return None
    for count in range(2, _MOST_JOINED_ROWS + 1):
        for first in range(max(0, top - count + 1), min(top + 1, len(rows) - count)):
            header = full[first : first + count]
            if not all(any(map(str.strip, row[1:])) for row in header):
                continue
            if not all(_has_no_data(row, numeric) for row in header):
                continue
            if first < top and not all(map(_is_heading_row, header[:-1])):
                continue
            bottom_is_enough = _names_all(header[-1], used) and not _names_first_column(header)
            if bottom_is_enough or _names_all(header[0], used):
                continue
            names = _join(header)
            if _names_all(names, used):
                return names, first, first + count - 1
    return None


def _usual_width(rows: list[Cells]) -> int:
    """Return the commonest length of a row. A later one wins a tie."""
    telling = [row for row in rows if _filled(row) > 1] or rows
    return Counter(map(len, reversed(telling))).most_common(1)[0][0]


def _names_in_comment(row: Cells, width: int) -> Cells | None:
    """Return the names of a header that is written as a comment, as NumPy does."""
    if not is_comment(row):
        return None
    names = [cell for cell in (row[0].strip("# "), *row[1:]) if cell.strip()]
    return names if len(names) == width and not any(are_numbers(names)) else None


def find_layout(head: list[Cells], options: ReadOptions) -> Layout:
    """Find the header and the start of the data in the first rows, blank ones included."""
    has_header = options.header
    places = [at for at, row in enumerate(head) if any(map(str.strip, row))]
    if not places:
        raise InputError("it is empty.")
    require_few_columns(max(map(len, head)))
    places = [at for at in places if not is_comment(head[at])] or places
    rows = [head[at] for at in places]
    width = _usual_width(rows)
    # The first rows may be titles and names, which say nothing about the columns' types.
    doubtful = min(max(len(rows) // 3, 1), 10, len(rows) - 1)
    numeric = _numeric_columns(rows[doubtful:], width)

    top = last = _top(rows, places, width, numeric)
    joined = None if has_header is False else _joined_header(rows, top, width, numeric)
    if joined:
        header, top, last = joined
        has_header = True
        if not header[0] and _filled(rows[last + 1]) == 1 and rows[last + 1][0].strip():
            last += 1  # pandas names its index on a line of its own.
            header[0] = rows[last][0]
    else:
        if has_header is not False:
            top, last = _header_rows(rows, top, width, numeric)
        header = rows[top]

    body = rows[last + 1 :]
    if has_header is None:
        has_header = _is_header(_fitted(header, body, width), body, numeric)
    start = places[last] + 1 if has_header else places[top]
    above = [row for row in head[: places[top]] if _filled(row)]
    if not has_header and above and (names := _names_in_comment(above[-1], width)):
        header = names
        has_header = True
        above.pop()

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
    header_rows = rows[top : last + 1] if last > top else [header]
    worded = set(range(len(header))).difference(numeric)
    labels = sorted({0, *worded})[:_MOST_LABEL_COLUMNS] if options.has_totals else []
    return Layout(tuple(header), start, tuple(notes), tuple(map(tuple, header_rows)), tuple(labels))

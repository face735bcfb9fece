"""Headers that take several rows: headings over names, and the question texts of survey exports."""

import itertools
import re

from covey.tables.read.numbers import are_numbers

Cells = list[str]
# What SurveyMonkey writes under a question that has one column.
_PLACEHOLDERS = {"Response", "Open-Ended Response"}
_MOST_ROWS = 3  # that are joined; a judgement


def _normalised(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def describes_columns(header: Cells, below: list[Cells], numeric: list[int]) -> bool:
    """Whether the first row `below` is more header, as question texts and import ids are."""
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
    """A corner may be blank."""
    own = [names[j].strip() for j in used if j or names[j].strip()]
    return all(own) and len(set(own)) == len(own)


def _spread(row: Cells, below: Cells) -> Cells:
    """A merged cell is saved as its text, and then blanks."""
    cells = [cell.strip() for cell in row]
    for j in range(1, len(cells)):
        cells[j] = cells[j] or (cells[j - 1] if below[j].strip() else "")
    return cells


def _join(rows: list[Cells]) -> Cells:
    spread = [_spread(row, rows[-1]) for row in rows[:-1]] + [list(map(str.strip, rows[-1]))]
    columns = (dict.fromkeys(filter(None, cells)) for cells in zip(*spread, strict=True))
    return [" ".join(part for part in parts if part not in _PLACEHOLDERS) for parts in columns]


def _has_no_data(row: Cells, numeric: list[int]) -> bool:
    """Years, and the numbers of a question's parts, come again under each heading."""
    cells = [row[j].strip() for j in numeric]
    numbers = list(itertools.compress(cells, are_numbers(cells)))
    return all(cell.isdecimal() and numbers.count(cell) > 1 for cell in numbers)


def _is_heading_row(row: Cells) -> bool:
    """A line such as "Year, 2024" is none: it says nothing of the columns further right."""
    return not row[0].strip() or any(map(str.strip, row[2:])) or not any(are_numbers(row))


def _names_first_column(header: list[Cells]) -> bool:
    """Whether only the top row does."""
    return bool(header[0][0].strip()) and not header[-1][0].strip()


def joined_header(
    rows: list[Cells], top: int, width: int, numeric: list[int]
) -> tuple[Cells, int, int] | None:
    """The names, and their first and last rows, if several name the columns and none does alone."""
    full = [(row + [""] * width)[:width] for row in rows]
    used = [j for j in range(width) if any(row[j].strip() for row in full[top + 1 :])]
    if not numeric or _names_all(full[top], used):
        return None
    for count in range(2, _MOST_ROWS + 1):
        for first in range(max(0, top - count + 1), min(top + 1, len(rows) - count)):
            header = full[first : first + count]
            if (
                all(any(map(str.strip, row[1:])) and _has_no_data(row, numeric) for row in header)
                and not _names_all(header[0], used)
                and (first == top or all(map(_is_heading_row, header[:-1])))
                and (not _names_all(header[-1], used) or _names_first_column(header))
                and _names_all(names := _join(header), used)
            ):
                return names, first, first + count - 1
    return None

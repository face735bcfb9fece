"""Finding the table among the first rows of a file or sheet: titles, header and column names."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from covey.tables.limits import require_few_columns
from covey.tables.numbers import are_numbers

HEAD_ROWS = 200
_SAMPLE_ROWS = 20
_RULE_OR_UNIT = re.compile(r"[-=_\u2013\u2014]*|\[\D+]|\(\D+\)")
Row = list[str]


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]  # as written; blank where a column has no name
    start: int  # rows before the first row of data
    notes: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return unique_names(self.header)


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


def quoted(row: Sequence[str]) -> str:
    text = ", ".join(cell.strip() for cell in row if cell.strip())
    return repr(text if len(text) <= 50 else text[:47] + "...")


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].lstrip().startswith(("# ", "##", "// ", "```"))


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numeric_columns(body: list[Row], width: int) -> list[int]:
    sample = [cell for row in body[:_SAMPLE_ROWS] if len(row) == width for cell in row]
    kinds = are_numbers(sample)
    return [j for j in range(width) if kinds[j::width].count(True) > kinds[j::width].count(False)]


def _kinds(row: Row, numeric: list[int]) -> list[bool | None]:
    return are_numbers([row[j] for j in numeric if j < len(row)])


def _is_header(first: Row, body: list[Row], numeric: list[int]) -> bool:
    """Whether a row has text above a column of numbers, or counts up as years or positions do."""
    if not numeric or False in _kinds(first, numeric):
        return True
    numeric = [j for j in numeric if j < len(first) and first[j].strip()]

    def counts_up(row: Row) -> bool:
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


def _fitted(header: Row, body: list[Row], width: int) -> Row:
    """R writes no cell above its row names; other programs end only rows with a separator."""
    if len(header) == width - 1 and any(row[-1].strip() for row in body if len(row) == width):
        return ["", *header]
    return header + [""] * (width - len(header))


def find_layout(head: list[Row], has_header: bool | None) -> Layout:
    """`head` is the first rows, blank ones included."""
    places = [at for at, row in enumerate(head) if _filled(row)]
    if not places:
        raise ValueError("it is empty.")
    require_few_columns(max(map(len, head)))
    places = [at for at in places if not is_comment(head[at])] or places
    rows = [head[at] for at in places]
    width = Counter(map(len, reversed([r for r in rows if _filled(r) > 1] or rows))).most_common(1)[
        0
    ][0]
    usual = statistics.median(_filled(row) for row in rows if len(row) == width)
    numeric = _numeric_columns(rows[min(len(rows) // 3, 10) or len(rows) > 1 :], width)

    # Titles fill few cells. So may rows of data, but only when no header is above them.
    top = next(at for at, row in enumerate(rows) if _filled(row) >= max(min(2, usual), 0.6 * usual))
    sparse = [at for at in range(top) if _filled(rows[at]) > 1 and len(rows[at]) == width]
    if sparse and not _is_header(_fitted(rows[top], rows, width), rows[top + 1 :], numeric):
        top = sparse[0]

    def only_words(at: int) -> bool:
        if at >= len(rows) - 1:
            return False
        if numeric and all(_RULE_OR_UNIT.fullmatch(cell.strip()) for cell in rows[at]):
            return True
        kinds = _kinds(rows[at], numeric)
        return True not in kinds and kinds.count(False) >= max(2, len(numeric) / 2)

    # Of several rows of words, such as headings, names and units, the fullest names the columns.
    last = top
    while has_header is not False and only_words(last + 1):
        last += 1
    if last > top and _kinds(rows[top], numeric).count(True) > (
        _filled(rows[top]) < usual
    ):  # It is data.
        last = top
    if last > top:
        top = max(range(top, last + 1), key=lambda at: len(set(map(str.strip, rows[at])) - {""}))

    header, body, first = rows[top], rows[last + 1 :], places[top]
    if has_header is None:
        has_header = _is_header(_fitted(header, body, width), body, numeric)
    start = places[last] + 1 if has_header else first
    above = [row for row in head[:first] if _filled(row)]
    if not has_header and above and is_comment(above[-1]):  # as NumPy writes a header
        names = [cell for cell in (above[-1][0].strip("# "), *above[-1][1:]) if cell.strip()]
        if len(names) == width and not any(are_numbers(names)):
            header, has_header, above = names, True, above[:-1]

    notes = []
    if above:
        notes.append(f"Skipped {len(above)} line(s) above the table, from {quoted(above[0])}.")
    if has_header and last > top:
        notes.append(f"Skipped {last - top} line(s) under the header: {quoted(rows[top + 1])}.")
    if not has_header:
        notes.append("Found no header row, so the columns are called x0, x1 and so on.")
        header = [""] * width
    return Layout(tuple(_fitted(header, body, width)), start, tuple(notes))

"""Working out how a text table was saved, from its first lines."""

import csv
import io
import itertools
import statistics
from collections import Counter
from dataclasses import dataclass

import charset_normalizer

from covey.tables.numbers import Mark, are_numbers

HEAD_BYTES = 2**20
_HEAD_ROWS = 200
# A few accented letters among digits cannot tell code pages apart, and a wrong one that has
# two-byte letters would swallow separators.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class TextOptions:
    """What the user has settled. The rest is worked out."""

    separator: str | None = None
    encoding: str | None = None
    decimal: Mark | None = None
    header: bool | None = None
    sheet: str | None = None  # of a workbook: a name, or a number from 1


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    names: tuple[str, ...]
    first_line: int  # lines before the first row of data
    notes: tuple[str, ...]


def _encoding(head: bytes) -> str:
    guess = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS).best()
    if guess is None:
        raise ValueError("it is not CSV, Parquet or .npy. If it is text, name its --encoding.")
    return "utf_8_sig" if guess.encoding in ("ascii", "utf_8") else guess.encoding


def _separator(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]  # Beside the others, commas are decimal marks.
    body = [line.rstrip("\r\n") for line in lines if line.strip()]
    try:
        return sniffer.sniff("\n".join(body[len(body) // 3 :][:40])[: 2**16], "\t;|, ").delimiter
    except csv.Error:
        return ","  # One column.


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """Whether a row has text above a column of numbers, or counts up as years or positions do."""
    width = len(first)
    kinds = are_numbers([cell for row in (first, *body[:20]) if len(row) == width for cell in row])
    numeric = [
        j
        for j in range(width)
        if kinds[j + width :: width].count(True) > kinds[j + width :: width].count(False)
    ]
    if not numeric or any(kinds[j] is False for j in numeric):
        return True

    def counts_up(row: list[str]) -> bool:
        cells = [row[j].strip() for j in numeric if first[j].strip() and j < len(row)]
        steps = (
            {int(b) - int(a) for a, b in itertools.pairwise(cells)}
            if "".join(cells).isdecimal() and all(cells)
            else set()
        )
        return (
            len(steps) == 1
            and min(steps) > 0
            and (1800 < int(cells[0]) < 2200 or (int(cells[0]), min(steps)) == (0, 1))
        )

    whole = all(row[j].strip().isdecimal() for row in body[:20] for j in numeric if j < len(row))
    years = counts_up(first) and max(len(first[j].strip()) for j in numeric) == 4
    return (
        counts_up(first)
        and not any(map(counts_up, body))
        and (years or not whole or len(numeric) > 3)
    )


def _unique(names: list[str]) -> tuple[str, ...]:
    taken: dict[str, None] = {}
    for position, given in enumerate(names):
        base = given.strip() or f"x{position}"
        candidates = (f"{base}_{n}" if n > 1 else base for n in itertools.count(1))
        taken[next(name for name in candidates if name not in taken)] = None
    return tuple(taken)


def find_dialect(head: bytes, options: TextOptions) -> Dialect:
    """`head` is the file's first HEAD_BYTES, or all of it."""
    if cut := len(head) == HEAD_BYTES:  # End on a whole character, in any encoding.
        head = head[: next((at for at in range(HEAD_BYTES - 4, 0, -4) if head[at] < 128), 0)]
    encoding = options.encoding or _encoding(head)
    lines = io.StringIO(head.decode(encoding), newline="").readlines()
    lines = (lines[:-1] if cut else lines)[:_HEAD_ROWS]
    if any("\0" in line for line in lines):
        raise ValueError("it is not CSV, Parquet or .npy.")
    separator = options.separator or _separator(lines)

    reader, rows, line = csv.reader(lines, delimiter=separator), [], 0
    for cells in reader:
        if filled := sum(bool(cell.strip()) for cell in cells):
            rows.append((line, reader.line_num, filled, cells))
        line = reader.line_num
    if not rows:
        raise ValueError("its first line is over 1 MB long." if cut else "it is empty.")

    # Titles and comments have another number of cells than the table, or few that are filled.
    width = Counter(len(cells) for *_, cells in reversed(rows)).most_common(1)[0][0]
    usual = statistics.median(filled for _, _, filled, cells in rows if len(cells) == width)
    top = next(
        position
        for position, (_, _, filled, cells) in enumerate(rows)
        if (len(cells) == width and filled >= min(2, usual)) or any(are_numbers(cells[1:]))
    )
    start, end, _, first = rows[top]
    header = options.header
    if header is None:
        header = _is_header(first, [cells for *_, cells in rows[top + 1 :]])
    notes = [f"Skipped {start} line(s) above the table."] if top else []
    if encoding == "cp1252" and not options.encoding:
        notes.append("Read as Windows-1252. If letters look wrong, name the --encoding.")
    if not header:
        notes.append("Found no header row, so the columns are called x0, x1 and so on.")
    names = _unique(first if header else [""] * width)
    return Dialect(encoding, separator, names, end if header else start, tuple(notes))

"""Working out how a text table was saved, from its first lines."""

import codecs
import csv
import io
import itertools
import re
from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.tables.read.formats.text_blocks import (
    HEAD_BYTES,
    NOT_TEXT,
    decoding_errors,
    detect_encoding,
    not_in_encoding,
)
from covey.tables.read.limits import LONG_ROW, MAX_ROW_BYTES
from covey.tables.read.notes import ReadAsWindows1252, ReadingNote
from covey.tables.read.untidy.layout import HEAD_ROWS, Cells, Layout, find_layout, is_comment
from covey.tables.spec import ReadOptions
from covey.wording import option

# Fewer rows of a wide table are looked at. Both figures are judgements.
_LEAST_ROWS = 40
_MOST_CELLS = 2**15
_NEARLY_ALL = 0.9  # of the lines have the separator; a judgement
_STATED_SEPARATOR = re.compile(r'"?sep=([!-~\t])"?[\r\n]+')  # a first line that Excel obeys
DISARMED = r"^'(\s*[=@+-])"
# The first lines may end within a cell of many lines.
_QUOTED = re.compile(r'"(?<![^\s,;|]")[^"]*(""[^"]*)*("|\Z)')


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    own_output: bool  # whether covey wrote it, and so put apostrophes before formulas
    padded: bool  # whether spaces after a separator are no part of the cell
    layout: Layout
    first_line: int  # lines before the first row of data
    first_byte: int  # of that row, in UTF-8
    notes: tuple[ReadingNote, ...]


def without_formula_guard(text: str) -> str:
    """Return a cell without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(DISARMED, r"\1", text)


def _first_lines(head: bytes, encoding: str) -> list[str]:
    """Return the first whole lines in `head`."""
    cut = len(head) == HEAD_BYTES
    if cut and head.count(b"\n", 0, HEAD_BYTES // 8) > 5 * HEAD_ROWS:
        head = head[: HEAD_BYTES // 8]
    decoder = codecs.getincrementaldecoder(encoding)(decoding_errors(encoding))
    try:
        text = decoder.decode(head).removeprefix("\ufeff")
    except UnicodeError:
        raise not_in_encoding(encoding) from None
    lines = list(itertools.islice(io.StringIO(text, newline=""), 10 * HEAD_ROWS))
    if 10 * sum(line.count("\0") for line in lines) > sum(map(len, lines)):  # A few are padding.
        raise InputError(NOT_TEXT)
    return lines[:-1] if cut else lines


def _separator(lines: list[str]) -> str:
    """Return the mark that nearly every line has outside quotes.

    csv.Sniffer wants it equally often on each, and so fails on short rows and aligned columns.
    """
    text = _QUOTED.sub("x", "".join(line for line in lines if not is_comment([line])))
    rows = [row.strip(" ") for row in text.splitlines() if row.strip()][:HEAD_ROWS]
    body = rows[len(rows) // 3 :][:40]
    # Headings and notes, which have none of the marks, say nothing about them.
    marked = [row for row in body if re.search("[\t;|,]", row)]
    if 2 * len(marked) > len(body):
        body = marked
    marks = [mark for mark in "\t;|" if not _only_within_cells(mark, rows)] + [","]
    if any(re.search(r"(^| )[-+.]?\d", row) for row in body):
        marks.append(" ")
    lines_with = {mark: sum(mark in row for row in body) for mark in marks}
    # The first wins a tie, since beside another mark commas are decimal marks.
    best = max(marks, key=lines_with.__getitem__)
    return best if body and lines_with[best] >= _NEARLY_ALL * len(body) else ","


def _only_within_cells(mark: str, rows: list[str]) -> bool:
    """Return whether a header without the mark has the rows' commas, as over tags like a|b."""
    at = next((at for at, row in enumerate(rows) if mark in row), 0)
    commas = rows[at - 1].count(",") if at else 0
    return commas > 0 and all(row.count(",") == commas for row in rows[at : at + 5])


def _first_rows(lines: list[str], separator: str) -> tuple[list[Cells], list[int]]:
    """Return the first rows, and how many lines come before each of them and after the last."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    lines_before = [0]
    for cells in itertools.islice(reader, HEAD_ROWS):
        rows.append([cell for cell in cells if cell] if separator == " " else cells)
        lines_before.append(reader.line_num)
        if len(rows) >= _LEAST_ROWS and len(rows) * len(cells) > _MOST_CELLS:
            break
    return rows, lines_before


def _is_padded(lines: list[str], separator: str) -> bool:
    """Return whether spaces after a separator are no part of the cell, as before a quotation."""
    if separator == " ":
        return True
    text = _QUOTED.sub('""', "".join(lines))
    return ' "' in text and bool(re.search(rf'{re.escape(separator)} +"', text))


def find_dialect(head: bytes, options: ReadOptions) -> Dialect:
    """Work out how a file was saved from `head`, which is its first HEAD_BYTES or all of it."""
    if options.separator is not None and (
        len(options.separator.encode()) != 1 or options.separator in '"\r\n'
    ):
        raise InputError(f"the separator must be one plain character, not {options.separator!r}.")
    encoding = options.encoding or detect_encoding(head)
    lines = _first_lines(head, encoding)
    if not lines and len(head) == HEAD_BYTES:
        raise InputError(LONG_ROW)
    stated = _STATED_SEPARATOR.fullmatch(lines[0]) if lines else None
    separator = options.separator or (stated[1] if stated else _separator(lines))
    rows, lines_before = _first_rows(lines, separator)
    layout = find_layout(rows, options)
    if "cluster_name" in layout.header:
        layout = replace(layout, header=tuple(map(without_formula_guard, layout.header)))
    if not options.separator:
        _require_clear_separator(rows, layout, options)
    notes = []
    if encoding == "cp1252" and not options.encoding:
        notes.append(ReadAsWindows1252())
    above = lines[: lines_before[layout.start]]
    return Dialect(
        encoding,
        separator,
        own_output={"cluster", "cluster_name"} <= set(layout.header),
        padded=_is_padded(lines, separator),
        layout=layout,
        first_line=len(above),
        first_byte=len("".join(above).encode()),
        notes=(*notes, *layout.notes),
    )


def _require_clear_separator(rows: list[Cells], layout: Layout, options: ReadOptions) -> None:
    body = [row for row in rows[layout.start :] if row]
    split = [row for row in body if re.search(r"[;\t|].*[;\t|]", row[0])]
    if len(layout.header) == 1 and 2 * len(split) > len(body):
        raise InputError(
            f"its lines differ too much to tell the columns without {option('separator')} to go by."
        )
    lone_name = layout.start and len(rows[layout.start - 1]) == 1 and options.header is None
    if lone_name and layout.header == ("", ""):
        lines = (",".join(row) for row in body)
        if all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines):
            raise InputError(
                f"it could be one column with decimal commas (give {option('separator', ';')}) "
                f"or two columns under a title (give {option('header', False)})."
            )

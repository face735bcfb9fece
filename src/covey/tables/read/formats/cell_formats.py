"""Number formats of an xlsx sheet that change what a cell says: 16%, 00501 and 36:00."""

import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict

import polars as pl

_SAMPLE_ROWS = 300  # whose commonest format is taken for the column's; a judgement
_LITERALS = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]')
# ECMA-376 numbers the built-in percentages 9 and 10, and elapsed hours 46.
_OF_INTEREST = re.compile(rb'numFmtId="(9|10|46)"|formatCode="[^"]*(%|\[[hHmMsS]+\]|(?<![.0])00)')


def column_formats(content: bytes, sheet: str) -> dict[int, str]:
    """Return each column's format, by its position from column A. The fast reader gives none."""
    packed = io.BytesIO(content)
    if not zipfile.is_zipfile(packed):
        return {}
    archive = zipfile.ZipFile(packed)
    if "xl/styles.xml" not in archive.namelist():
        return {}
    if not _OF_INTEREST.search(archive.read("xl/styles.xml")):
        return {}
    import openpyxl

    seen: dict[int, Counter[str]] = defaultdict(Counter)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
        cells = openpyxl.load_workbook(packed, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        for row in cells.iter_rows(max_row=_SAMPLE_ROWS):
            for at, cell in enumerate(row):
                if cell.value is not None and cell.data_type in "nd":
                    seen[at][cell.number_format] += 1
    return {at: counts.most_common(1)[0][0].partition(";")[0] for at, counts in seen.items()}


def is_elapsed_time(code: str) -> bool:
    return bool(re.search(r"\[[hms]+\]", code.lower()))


def elapsed_text(milliseconds: int, code: str) -> str:
    seconds, rest = divmod(abs(milliseconds), 1000)
    sign = "-" if milliseconds < 0 else ""
    text = f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}"
    if "s" in code.lower() or seconds % 60 or rest:
        text += f":{seconds % 60:02}"
    if rest:
        text += f".{rest:03}"
    return text


def _padded(digits: str, template: str) -> str:
    """Return the template with the digits in the places of its zeros."""
    digits = digits.zfill(template.count("0"))
    extra = len(digits) - template.count("0")
    return digits[:extra] + template.replace("0", "{}").format(*digits[extra:])


def with_format(cells: pl.Series, code: str) -> pl.Series:
    """Return the cells as the format shows them, but with every digit kept."""
    if "%" in _LITERALS.sub("", code):
        percent = (100 * cells.cast(pl.Float64, strict=False)).round_sig_figs(15).cast(pl.String)
        return (percent.str.strip_suffix(".0") + "%").fill_null(cells)
    template = re.sub(r'[\\"]', "", code)
    if re.fullmatch(r"[0 ()-]+", template) and template.count("0") > 1:
        texts = [_padded(text, template) if (text or "").isdecimal() else text for text in cells]
        return pl.Series(texts, dtype=pl.String)
    return cells

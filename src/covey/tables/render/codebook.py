"""The list of a table's columns as a codebook, and as JSON."""

import csv
import io
from pathlib import Path

from covey.tables.columns.codebook.cells import CELLS, NAME_HEADING, guarded, written
from covey.tables.describe.column_list import ColumnList
from covey.tables.render.json_output import print_object
from covey.tables.render.sentences import sentence


def codebook_bytes(listing: ColumnList) -> bytes:
    """Return the CSV file. Excel takes it for UTF-8 only if it has a byte order mark."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([NAME_HEADING, *(cell.heading for cell in CELLS.values()), "reason"])
    for column in listing.columns:
        cells = [written(column.decided, field) for field in CELLS]
        reason = sentence(column.reason)
        if not reason[0].isalnum():  # It is not read back, so only a formula would do harm.
            reason = guarded(reason)
        writer.writerow([guarded(column.name), *cells, reason])
    return text.getvalue().encode("utf-8-sig")


def print_columns_json(listing: ColumnList, codebook: Path | None) -> None:
    columns = [
        {
            NAME_HEADING: column.name,
            **{cell.heading: getattr(column.decided, field) for field, cell in CELLS.items()},
            "reason": sentence(column.reason),
        }
        for column in listing.columns
    ]
    print_object(
        {
            "rows": listing.rows,
            "columns": columns,
            "guesses": list(map(sentence, listing.guesses)),
            "notes": list(map(sentence, listing.notes)),
            "codebook": codebook and str(codebook),
        }
    )

"""Each group's typical rows."""

import re

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables.columns.plan import Plan
from covey.tables.describe.findings import Row
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.read.arrow import as_cells
from covey.wording import figure

# Judgements of what is short enough to read.
_TYPICAL_ROWS = 3
_TYPICAL_COLUMNS = 5
_LONGEST_CELL = 60  # characters
_MANY_DECIMALS = re.compile(r"-?[0-9]+\.[0-9]{5,}")


def _cell_text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    if _MANY_DECIMALS.fullmatch(text):
        return figure(float(text), 1e-2 * abs(float(text)))
    return text[:_LONGEST_CELL]


def cell_texts(cells: pl.Series) -> list[str]:
    return list(map(_cell_text, cells if cells.dtype == pl.Duration else cells.cast(pl.String)))


def most_typical_first(examples: LabelledSample, group: int, mean: Array) -> Array:
    """Return a group's positions in the sample, from the complete row nearest to its mean."""
    members = np.flatnonzero(examples.labels == group)
    offsets = examples.rows[members] - mean
    incomplete = ~np.isfinite(examples.features[members]).all(axis=1)
    order = np.lexsort((np.einsum("ij,ij->i", offsets, offsets), incomplete))
    return examples.positions[members[order]]


def typical_rows(
    plan: Plan, examples: LabelledSample, group: int, mean: Array, columns: list[str]
) -> list[Row]:
    """Return the most typical rows, in the first few columns."""
    profile = plan.profile
    columns = [name for name in columns if name in plan.roles]  # A series' level has no cells.
    if not columns:
        return []
    chosen = most_typical_first(examples, group, mean)[:_TYPICAL_ROWS]
    ids = [name for name, role in plan.roles.items() if role.name == "id"][:1]
    cells = {
        name: cell_texts(pl.Series(profile.sample[name].take(as_cells(chosen))))
        for name in (*ids, *list(dict.fromkeys(columns))[:_TYPICAL_COLUMNS])
    }
    return [
        Row(
            profile.table.row_in_files(int(number)) + 1,
            {name: texts[at] for name, texts in cells.items()},
        )
        for at, number in enumerate(profile.sample_rows[chosen])
    ]

"""The groups' members by name, for tables of countries, stores and the like."""

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables.columns.plan import Plan
from covey.tables.describe.typical_rows import cell_texts, most_typical_first
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.read.arrow import as_cells
from covey.tables.read.profiling import TableProfile


def _sampled_cells(profile: TableProfile, column: str) -> pl.Series:
    """Return a column's cells in the sampled rows. One that the fit never read is read now."""
    profile.table.require_columns([column])
    if column in profile.sample.schema.names:
        return pl.Series(profile.sample[column])
    pieces: list[pa.Array] = []
    wanted = profile.sample_rows
    first = 0
    for segment in profile.table.segments:
        for batch in segment.batches([column]):
            start, stop = np.searchsorted(wanted, [first, first + len(batch)])
            pieces.append(batch[column].take(as_cells(wanted[start:stop] - first)))
            first += len(batch)
    return pl.concat(map(pl.Series, pieces))


def members_by(plan: Plan, column: str, examples: LabelledSample, means: Array) -> list[list[str]]:
    """Return each group's different names in the column. `means` (k, d) are as fitted."""
    texts = [" ".join(text.split()) for text in cell_texts(_sampled_cells(plan.profile, column))]
    members = []
    for group, mean in enumerate(means):
        names = (texts[at] for at in most_typical_first(examples, group, mean))
        members.append(list(dict.fromkeys(filter(None, names))))
    return members

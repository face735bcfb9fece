"""A sample of the labelled rows, and what it shows of a group's typical member."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from covey.analysis.findings import Row
from covey.analysis.table_model import TableModel
from covey.io.arrow import as_cells
from covey.kernels.tiles import Array
from covey.prepare.encoders import Encoder
from covey.prepare.planning import Plan
from covey.stats.disclosure import FEW_ROWS

# Judgements of what is short enough to read.
_TYPICAL_ROWS, _TYPICAL_COLUMNS, _LONGEST_CELL = 3, 5, 60


@dataclass(frozen=True)
class LabelledSample:
    """The rows of a profile's sample that could be placed."""

    positions: Array  # in the sample
    features: Array
    scaled: Array
    rows: Array  # as they were fitted on
    labels: Array

    @classmethod
    def of(cls, plan: Plan, table_model: TableModel) -> "LabelledSample":
        preparation, profile = table_model.preparation, plan.profile
        features = preparation.encoding(profile.typed_sample)
        positions, features = preparation.placed(features)
        scaled = preparation.scaled(features)
        rows = preparation.projected(scaled)
        return cls(positions, features, scaled, rows, table_model.label_rows(rows))


def _columns(plan: Plan, telling: list[int]) -> list[Encoder]:
    """The first few of those that these features come from."""
    features = plan.preparation.encoding.features
    columns = {features[at].column.name: features[at].column for at in telling}
    return list(columns.values())[:_TYPICAL_COLUMNS]


def medians(plan: Plan, examples: LabelledSample, group: int, telling: list[int]) -> dict[str, str]:
    """Of a flag or a category, the commonest level."""
    encoding, members, shown = plan.preparation.encoding, examples.labels == group, {}
    for column in _columns(plan, telling):
        first = encoding.firsts[encoding.names.index(column.name)]
        values = examples.features[members, first : first + len(column.features)]
        values = values[np.isfinite(values[:, 0])]
        if len(values) < FEW_ROWS:
            continue
        centre = column.centre(values.mean(axis=0) if column.one_hot else np.median(values, axis=0))
        assert centre is not None
        spread = float(values[:, 0].std())
        shown[column.name] = centre if isinstance(centre, str) else column.show(centre, spread)
    return shown


def _cell_texts(cells: pl.Series) -> list[str]:
    values = (cells if cells.dtype == pl.Duration else cells.cast(pl.String)).to_list()
    return ["" if value is None else str(value)[:_LONGEST_CELL] for value in values]


def typical_rows(
    plan: Plan, examples: LabelledSample, group: int, mean: Array, telling: list[int]
) -> list[Row]:
    """The group's rows nearest its mean, complete ones first, in the columns of these features."""
    profile, members = plan.profile, np.flatnonzero(examples.labels == group)
    if not telling:
        return []
    offsets = examples.rows[members] - mean
    incomplete = ~np.isfinite(examples.features[members]).all(axis=1)
    nearest = np.lexsort((np.einsum("ij,ij->i", offsets, offsets), incomplete))[:_TYPICAL_ROWS]
    chosen = examples.positions[members[nearest]]
    ids = [name for name, role in plan.roles.items() if role.name == "id"][:1]
    cells = {
        name: _cell_texts(pl.Series(profile.sample[name].take(as_cells(chosen))))
        for name in (*ids, *(column.name for column in _columns(plan, telling)))
    }
    return [
        Row(int(number) + 1, {name: texts[at] for name, texts in cells.items()})
        for at, number in enumerate(profile.sample_rows[chosen])
    ]

"""The sampled rows of a table, with their groups and weights."""

from dataclasses import dataclass
from typing import Self

from covey.engine.arrays import Array
from covey.tables.columns.plan import Plan
from covey.tables.model.labels import LabelledRows
from covey.tables.model.table_model import TableModel


def weights_at(weights: Array, positions: Array) -> Array:
    """Rows without weights have an empty array of them."""
    return weights[positions] if len(weights) else weights


@dataclass(frozen=True)
class LabelledSample(LabelledRows):
    weights: Array  # (n,) or empty if there are none

    @classmethod
    def of(cls, plan: Plan, model: TableModel) -> Self:
        sample = plan.profile.typed_sample
        labelled = model.label(sample)
        weights = weights_at(plan.weights_of(sample), labelled.positions)
        return cls(**vars(labelled), weights=weights)

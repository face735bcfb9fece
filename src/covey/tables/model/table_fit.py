"""A fit of a table: its groups, and what is kept of its rows once they have been freed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.model import NOISE, Model
from covey.engine.sources.base import Block, Source, Step
from covey.errors import InputError
from covey.tables.columns.planning import Plan
from covey.tables.model.table_model import TableModel
from covey.tables.request import Request
from covey.wording import option

if TYPE_CHECKING:  # Slow to import, and `covey predict` has no need of it.
    from covey.engine.selection.grouping import Grouping


@dataclass
class _WeighClusters(Step[Array]):
    model: Model

    def visit(self, block: Block) -> Array:
        labels, size = self.model.label(block.rows) - NOISE, self.model.n_clusters + 1
        return np.array([np.bincount(labels, each, size)[1:] for each in (None, block.weights)])

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def _cluster_sizes(plan: Plan, source: Source, grouping: "Grouping") -> tuple[Array, Array]:
    """Each cluster's rows, and its weight, which is above 0 wherever there are rows."""
    if not plan.row_weight:
        counts = grouping.partition.counts if grouping.partition else grouping.model.count(source)
        return counts, counts
    counts, weights = source.apply(_WeighClusters(grouping.model))
    return counts.astype(np.int64), weights + np.finfo(np.float64).tiny * counts


@dataclass(frozen=True)
class TableFit:
    plan: Plan
    request: Request
    grouping: "Grouping"
    table_model: TableModel
    counts: Array  # the rows in each of the model's clusters
    placed: int  # rows that were given to the model
    streamed: bool

    @classmethod
    def of(cls, plan: Plan, request: Request, grouping: "Grouping", source: Source) -> "TableFit":
        """With the groups numbered from the largest."""
        counts, weights = _cluster_sizes(plan, source, grouping)
        if not counts.any():
            wider = f"a smaller {option('min_cluster_size')}"
            wider = f"a larger {option('eps')}" if grouping.method == "dbscan" else wider
            raise InputError(
                f"{grouping.method} found no groups: it takes every row for noise. "
                f"Try {wider} or a smaller {option('min_samples')}."
            )
        model = TableModel.by_size(plan.preparation, grouping.model, weights)
        return cls(plan, request, grouping, model, counts, source.n_rows, not source.in_memory)

    def by_group(self, figures: Array) -> Array:
        """From one entry per cluster of the model to one per group."""
        used = np.flatnonzero(self.counts)
        return figures[used[self.table_model.numbers[used].argsort()]]

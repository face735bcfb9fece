"""Sums for each group in the table's own units, and a count of what was filled or clipped."""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.encoding import Encoding
from covey.tables.describe.group_means import GroupMeans, means_of_columns
from covey.tables.model.fitting import TableFit
from covey.tables.model.labelled_sample import weights_at
from covey.tables.model.table_model import TableModel
from covey.tables.read.column_types import TypedBatch

# Judgements, all of them.
_MOST_OUTLIERS = 10  # that are listed
_MOST_ALIKE = 3  # of those, for one feature
_LOOKED_AT = 200  # of the farthest in a batch


@dataclass(frozen=True, order=True)
class ClippedValue:
    closeness: float  # minus the distance beyond the fence, so that the farthest sort first
    row: int
    feature: int
    value: float


def _varied(farthest: Iterable[ClippedValue]) -> list[ClippedValue]:
    """Return the first few, with no value twice and no feature more than a few times."""
    chosen: dict[int, dict[float, ClippedValue]] = defaultdict(dict)
    for clipped in farthest:
        if len(alike := chosen[clipped.feature]) < _MOST_ALIKE:
            alike.setdefault(clipped.value, clipped)
    return sorted(c for alike in chosen.values() for c in alike.values())[:_MOST_OUTLIERS]


@dataclass(frozen=True)
class Totals:
    rows: int
    fitted: GroupMeans
    outcomes: GroupMeans
    describing: GroupMeans
    missing: Array  # (columns,) in rows that have a group
    clipped: Array  # (f,)
    clipped_rows: int
    farthest: list[ClippedValue]
    labels: list[Array]  # of consecutive rows, if they were wanted

    def __add__(self, later: "Totals") -> "Totals":
        moved = [replace(clipped, row=clipped.row + self.rows) for clipped in later.farthest]
        return Totals(
            self.rows + later.rows,
            self.fitted + later.fitted,
            self.outcomes + later.outcomes,
            self.describing + later.describing,
            self.missing + later.missing,
            self.clipped + later.clipped,
            self.clipped_rows + later.clipped_rows,
            _varied(sorted(self.farthest + moved)),
            self.labels + later.labels,
        )


def _add_up(
    table_model: TableModel,
    others: list[Encoding],
    weights_of: Callable[[TypedBatch], Array],
    keep_labels: bool,
    batch: TypedBatch,
) -> Totals:
    """Return a batch's totals. `others` are the outcomes and the describing columns."""
    preparation = table_model.preparation
    k = table_model.k
    labelled = table_model.label(batch)
    placed = labelled.positions
    features = labelled.features
    labels = labelled.labels
    excess = preparation.excess(features)
    far = np.flatnonzero(excess.worst)
    far = far[np.argsort(-excess.worst[far], kind="stable")]
    farthest = (
        ClippedValue(-float(excess.worst[at]), int(placed[at]), int(j), float(features[at, j]))
        for at, j in zip(far, excess.where[far], strict=True)
    )
    weights = weights_at(weights_of(batch), placed)
    fitted = GroupMeans.of(features, labels, k, weights)
    outcomes, describing = (
        means_of_columns(encoding, batch, placed, labels, k, weights) for encoding in others
    )
    return Totals(
        len(batch),
        fitted,
        outcomes,
        describing,
        len(placed) - fitted.rows.sum(axis=0)[preparation.encoding.firsts].astype(np.int64),
        excess.counts,
        len(far),
        _varied(itertools.islice(farthest, _LOOKED_AT)),
        [labelled.every_label] if keep_labels else [],
    )


def totals_of(fit: TableFit) -> Totals:
    """Add up all rows, unless that would take another pass over files for descriptions alone."""
    plan = fit.plan
    profile = plan.profile
    table_model = fit.model
    streams = fit.streamed
    others = [plan.outcomes, plan.describing]
    work = functools.partial(_add_up, table_model, others, plan.weights_of, not streams)
    exact = plan.outcomes.names or plan.row_weight or not streams
    if exact and profile.sample.num_rows < profile.n_rows:
        encodings = [table_model.preparation.encoding, *others]
        names = [name for encoding in encodings for name in encoding.names]
        names += [plan.row_weight] if plan.row_weight else []
        width = sum(len(encoding.features) for encoding in encodings)
        totals = profile.rows(names, width).reduce(work, operator.add)
        farthest = totals.farthest
    else:
        totals = work(profile.typed_sample)
        farthest = [replace(c, row=int(profile.sample_rows[c.row])) for c in totals.farthest]
    farthest = [replace(c, row=profile.table.row_in_files(c.row)) for c in farthest]
    return replace(totals, farthest=farthest)

"""Sums for each group in the table's own units, and a count of what was filled or clipped."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from covey.analysis.table_model import TableModel, labels_among, noise_last
from covey.io.column_types import TypedBatch
from covey.kernels.tiles import Array
from covey.prepare.encoding import Encoding
from covey.stats.moments import Moments

_MOST_OUTLIERS, _MOST_ALIKE = 10, 3  # listed in all, and of one feature; judgements
_LOOKED_AT = 200  # of the farthest in a batch; a judgement


@dataclass(frozen=True, order=True)
class ClippedValue:
    closeness: float  # minus the distance beyond the fence, so that the farthest sort first
    row: int
    feature: int
    value: float


def _varied(farthest: Iterable[ClippedValue]) -> list[ClippedValue]:
    """The first few, with no value twice and no feature more than a few times."""
    chosen: dict[int, dict[float, ClippedValue]] = defaultdict(dict)
    for clipped in farthest:
        if len(alike := chosen[clipped.feature]) < _MOST_ALIKE:
            alike.setdefault(clipped.value, clipped)
    return sorted(c for alike in chosen.values() for c in alike.values())[:_MOST_OUTLIERS]


@dataclass(frozen=True)
class Totals:
    rows: int
    fitted: Moments  # of each group, and last of the noise
    outcomes: Moments  # likewise
    missing: Array  # (columns,) in rows that have a group
    clipped: Array  # (f,)
    clipped_rows: int
    farthest: list[ClippedValue]
    labels: list[Array]  # of consecutive rows, if they were wanted

    def __add__(self, later: "Totals") -> "Totals":
        moved = [
            ClippedValue(c.closeness, c.row + self.rows, c.feature, c.value) for c in later.farthest
        ]
        return Totals(
            self.rows + later.rows,
            self.fitted + later.fitted,
            self.outcomes + later.outcomes,
            self.missing + later.missing,
            self.clipped + later.clipped,
            self.clipped_rows + later.clipped_rows,
            _varied(sorted(self.farthest + moved)),
            self.labels + later.labels,
        )


def add_up(
    table_model: TableModel, outcomes: Encoding, keep_labels: bool, batch: TypedBatch
) -> Totals:
    """`batch` holds the columns that were fitted on, and those of `outcomes`."""
    preparation, k = table_model.preparation, table_model.k
    features = preparation.encoding(batch)
    placed, features = preparation.placed(features)
    labels, excess = (
        table_model.label_rows(preparation.rows(features)),
        preparation.excess(features),
    )
    far = np.flatnonzero(excess.worst)
    far = far[np.argsort(-excess.worst[far], kind="stable")]
    farthest = (
        ClippedValue(-float(excess.worst[at]), int(placed[at]), int(j), float(features[at, j]))
        for at, j in zip(far, excess.where[far], strict=True)
    )
    fitted = Moments.of(features, noise_last(labels, k), k + 1)
    return Totals(
        len(batch),
        fitted,
        Moments.of(outcomes(batch)[placed], noise_last(labels, k), k + 1),
        len(placed) - fitted.counts.sum(axis=0)[preparation.encoding.firsts].astype(np.int64),
        excess.counts,
        len(far),
        _varied(itertools.islice(farthest, _LOOKED_AT)),
        [labels_among(len(batch), placed, labels)] if keep_labels else [],
    )

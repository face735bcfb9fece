"""Repairing empty clusters: each takes over one of the rows farthest from their own centres."""

from dataclasses import dataclass

import numpy as np

from covey.kernels.kmeans.lloyd import Ledger
from covey.kernels.kmeans.tally import COUNT, WEIGHT
from covey.kernels.nearest.centres import Centres
from covey.kernels.nearest.sparse import SparseCentres
from covey.kernels.tiles import Array
from covey.neighbours.nearest_centre import own_distances, search
from covey.sources.base import Block, Driver, Step
from covey.sources.sparse import dense_rows, rows_equal


@dataclass
class _FarRow:
    """A row together with all its copies, so that a weight acts as a repeat count."""

    distance: float
    values: Array
    label: int
    weight: float
    copies: int


_FarRows = dict[bytes, _FarRow]


@dataclass
class _Farthest(Step[_FarRows]):
    centres: Centres | SparseCentres
    count: int

    def visit(self, block: Block) -> _FarRows:
        labels = search(block.rows, self.centres).labels
        weights = block.weights if len(block.weights) else np.ones(len(labels))
        distances = own_distances(block.rows, self.centres, labels)
        distances[weights == 0] = 0
        found: _FarRows = {}
        while len(found) < self.count and distances[row := int(distances.argmax())] > 0:
            # Adding zero turns -0.0 into 0.0.
            values = dense_rows(block.rows, np.array([row]))[0].astype(np.float64) + 0.0
            # Copies whose entries are stored in another order can differ by rounding.
            tied = np.flatnonzero(distances >= distances[row] * (1 - 1e-12))
            copies = tied[rows_equal(block.rows, tied, np.full(len(tied), row))]
            found[values.tobytes()] = _FarRow(
                distances[row], values, labels[row], weights[copies].sum(), len(copies)
            )
            distances[copies] = 0
        return found

    def merge(self, earlier: _FarRows, later: _FarRows) -> _FarRows:
        for key, row in later.items():
            if (known := earlier.setdefault(key, row)) is not row:
                known.weight += row.weight
                known.copies += row.copies
        return dict(sorted(earlier.items(), key=lambda item: -item[1].distance)[: self.count])


def refill_empty(ledger: Ledger, centres: Centres | SparseCentres) -> Driver[Array]:
    """The ledger's sums as they would be with far rows handed over to the empty clusters.

    If every row already lies on a centre there are fewer distinct rows than clusters, and the
    ledger is told to accept empty ones.
    """
    empty = np.flatnonzero(ledger.sums[:, COUNT] == 0)
    far: _FarRows = yield _Farthest(centres, len(empty))
    ledger.gauges["allow_empty"] = not far
    sums = ledger.sums.copy()
    for label, row in zip(empty, far.values(), strict=False):
        offset = (row.values - ledger.anchors[row.label]) * centres.scale
        sums[row.label, : len(offset)] -= row.weight * offset
        sums[row.label, [WEIGHT, COUNT]] -= row.weight, row.copies
        sums[label, [WEIGHT, COUNT]] = row.weight, row.copies
        ledger.anchors[label] = row.values
        ledger.changed[[int(label), row.label]] = True
    return sums

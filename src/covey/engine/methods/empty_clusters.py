"""Repairing empty clusters: each takes over one of the rows farthest from their own centres."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.base import Block, Step
from covey.engine.sources.sparse import dense_rows, rows_equal

_ROUNDING = 1e-12  # Copies of a sparse row, stored in another order, differ so much in distance.


@dataclass
class FarRow:
    """A row together with all its copies, so that a weight acts as a repeat count."""

    distance: float
    values: Array
    label: int
    weight: float
    copies: int


@dataclass
class FarthestRows(Step[dict[bytes, FarRow]]):
    """Up to `count` distinct rows that lie off their centres, the farthest first."""

    nearest: Callable[[Block], tuple[Array, Array]]  # gives labels and distances
    count: int
    ties_by_value: bool = False  # of equally far rows the least comes first, not the earliest

    def visit(self, block: Block) -> dict[bytes, FarRow]:
        labels, distances = self.nearest(block)
        weights = block.weights if len(block.weights) else np.ones(len(labels))
        distances[weights == 0] = 0
        found: dict[bytes, FarRow] = {}
        while len(found) < self.count and distances[row := int(distances.argmax())] > 0:
            if self.ties_by_value:
                tied = np.flatnonzero(distances == distances[row])
                row = tied[np.lexsort(block.rows[tied].T[::-1])[0]]
            # Adding zero turns -0.0 into 0.0.
            values = dense_rows(block.rows, np.array([row]))[0].astype(np.float64) + 0.0
            tied = np.flatnonzero(distances >= distances[row] * (1 - _ROUNDING))
            copies = tied[rows_equal(block.rows, tied, np.full(len(tied), row))]
            found[values.tobytes()] = FarRow(
                distances[row], values, labels[row], weights[copies].sum(), len(copies)
            )
            distances[copies] = 0
        return found

    def merge(
        self, earlier: dict[bytes, FarRow], later: dict[bytes, FarRow]
    ) -> dict[bytes, FarRow]:
        for key, row in later.items():
            if (known := earlier.setdefault(key, row)) is not row:
                known.weight += row.weight
                known.copies += row.copies
        rows = sorted(earlier.items(), key=lambda item: self._rank(item[1]))
        return dict(rows[: self.count])

    def _rank(self, row: FarRow) -> tuple[float, list[float]]:
        return -row.distance, row.values.tolist() if self.ties_by_value else []

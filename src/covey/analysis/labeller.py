"""A preparation and a model together: from a table's values to group numbers."""

from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array
from covey.prepare.preparation import Preparation
from covey.selection.models import Model

UNPLACED = -1


def labels_among(rows: int, placed: Array, labels: Array) -> Array:
    """Of so many rows, given those of the ones at the positions `placed`."""
    every = np.full(rows, UNPLACED, np.int32)
    every[placed] = labels
    return every


@dataclass(frozen=True)
class Labeller:
    preparation: Preparation
    model: Model
    numbers: Array  # the group number of each of the model's clusters

    @classmethod
    def by_size(cls, preparation: Preparation, model: Model, counts: Array) -> "Labeller":
        """Number the clusters from the largest. One with no rows joins its nearest neighbour."""
        centres = model.centres
        order = np.lexsort((*centres.T[::-1], -counts))[: np.count_nonzero(counts)]
        numbers = np.empty(len(counts), np.int32)
        numbers[order] = np.arange(len(order))
        for empty in np.flatnonzero(counts == 0):
            numbers[empty] = np.square(centres[order] - centres[empty]).sum(axis=1).argmin()
        return cls(preparation, model, numbers)

    @property
    def k(self) -> int:
        return int(self.numbers.max()) + 1

    def by_group(self, figures: Array, counts: Array) -> Array:
        """From one entry per cluster of the model to one per group."""
        used = np.flatnonzero(counts)
        return figures[used[self.numbers[used].argsort()]]

    def label_rows(self, rows: Array) -> Array:
        return self.numbers[self.model.label(rows)]

    def label_values(self, values: Array) -> Array:
        placed, features = self.preparation.placed(self.preparation.encoding(values))
        return labels_among(len(values), placed, self.label_rows(self.preparation.rows(features)))

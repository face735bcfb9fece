"""A preparation and a model together: from a table's cells to group numbers."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import Confidence, pieces
from covey.engine.methods.edited import Edit, Edited, Merge
from covey.engine.methods.model import NOISE, Model
from covey.tables.columns.preparation import Preparation
from covey.tables.read.column_types import TypedBatch

UNPLACED = -1  # a row with too few values to be given to the model
NOISE_GROUP = -2  # a row that the model puts in no cluster
NOISE_NAME = "Noise"


def noise_last(labels: Array, k: int) -> Array:
    """With noise numbered k, for sums that are to hold every placed row."""
    return np.where(labels == NOISE_GROUP, k, labels)


def labels_among(rows: int, placed: Array, labels: Array) -> Array:
    """Of so many rows, given those of the ones at the positions `placed`."""
    every = np.full(rows, UNPLACED, np.int32)
    every[placed] = labels
    return every


@dataclass(frozen=True)
class Placing:
    """Of consecutive rows: their groups, and how clear those are."""

    labels: Array
    confidence: Array  # NaN for a row in no group
    second: Array  # the next best group, which for noise is the nearest; UNPLACED if there is none

    def among(self, rows: int, placed: Array) -> "Placing":
        """Of so many rows, if these are at the positions `placed`."""
        confidence = np.full(rows, np.nan)
        confidence[placed] = self.confidence
        labels, second = (labels_among(rows, placed, own) for own in (self.labels, self.second))
        return Placing(labels, confidence, second)


@dataclass(frozen=True)
class TableModel:
    preparation: Preparation
    model: Model
    numbers: Array  # the group number of each of the model's clusters

    @classmethod
    def by_size(cls, preparation: Preparation, model: Model, counts: Array) -> "TableModel":
        """Number the clusters from the largest.

        One with no rows joins its nearest neighbour or, without centres, the noise.
        """
        centres = model.centres
        ties = () if centres is None else centres.T[::-1]
        order = np.lexsort((*ties, -counts))[: np.count_nonzero(counts)]
        numbers = np.full(len(counts), NOISE_GROUP, np.int32)
        numbers[order] = np.arange(len(order))
        if centres is not None:
            for empty in np.flatnonzero(counts == 0):
                numbers[empty] = np.square(centres[order] - centres[empty]).sum(axis=1).argmin()
        return cls(preparation, model, numbers)

    @property
    def k(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def editable(self) -> Edited:
        """The model with the groups' numbers for its own."""
        model = self.model if isinstance(self.model, Edited) else Edited(self.model)
        if np.array_equal(self.numbers, np.arange(len(self.numbers))):
            return model
        return model.then(Merge(np.maximum(self.numbers, NOISE)))

    def edited(self, edit: Edit) -> "TableModel":
        model = self.editable.then(edit)
        return TableModel(self.preparation, model, np.arange(model.n_clusters, dtype=np.int32))

    def groups_of(self, clusters: Array) -> Array:
        groups = np.append(self.numbers, np.int32(NOISE_GROUP))  # A model's noise, -1, is the last.
        return groups[clusters]

    def label_rows(self, rows: Array) -> Array:
        return self.groups_of(self.model.label(rows))

    def label_batch(self, batch: TypedBatch) -> Array:
        placed, features = self.preparation.placed(self.preparation.encoding(batch))
        return labels_among(len(batch), placed, self.label_rows(self.preparation.rows(features)))

    def place_rows(self, rows: Array, labels: Array) -> Placing:
        model, done = self.editable, 0
        confidence, second = np.empty(len(rows)), np.empty(len(rows), np.int32)
        for some in pieces(rows, max(model.counts)):
            own, done = slice(done, done + len(some)), done + len(some)
            found = Confidence.of(model.log_affinities(some), labels[own])
            confidence[own], second[own] = found.values, found.second
        return Placing(labels, confidence, second)

    def place_batch(self, batch: TypedBatch) -> Placing:
        placed, features = self.preparation.placed(self.preparation.encoding(batch))
        rows = self.preparation.rows(features)
        return self.place_rows(rows, self.label_rows(rows)).among(len(batch), placed)

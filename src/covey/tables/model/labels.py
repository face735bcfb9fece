"""Rows with their groups. Groups are numbered from 0, and two negative labels mean no group."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.tables.read.table import Table

UNPLACED = -1  # a row with too few values to be given to the model
NOISE_GROUP = -2  # a row that the model puts in no cluster
NOISE_NAME = "Noise"


def for_every_row(labels: Array, table: Table) -> Array:
    """Return a table's labels with UNPLACED for each row that a filter left out of it."""
    return table.selection.spread(labels, UNPLACED) if table.selection else labels


def noise_last(labels: Array, k: int) -> Array:
    """Number the noise k, for sums that are to hold every placed row."""
    return np.where(labels == NOISE_GROUP, k, labels)


@dataclass(frozen=True)
class LabelledRows:
    """The rows of a batch that could be placed, at each step from their cells to their groups."""

    length: int  # of the whole batch
    positions: Array  # (n,) in the batch
    features: Array  # (n, f) in the table's own units
    scaled: Array  # (n, f)
    rows: Array  # (n, d) as the engine takes them
    labels: Array  # (n,)

    @property
    def every_label(self) -> Array:
        """A label for each row of the batch, with UNPLACED for those that are left out here."""
        every = np.full(self.length, UNPLACED, np.int32)
        every[self.positions] = self.labels
        return every


@dataclass(frozen=True)
class Placing:
    """The group of every row of a batch, and how clear that is."""

    labels: Array
    confidence: Array  # NaN for a row in no group
    second: Array  # the next best group, which for noise is the nearest; UNPLACED if there is none

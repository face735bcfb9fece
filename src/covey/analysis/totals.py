"""Sums for each group in the table's own units, and a count of what was filled or clipped."""

import functools
from dataclasses import dataclass

import numpy as np

from covey.analysis.labeller import UNPLACED, Labeller
from covey.kernels.tiles import Array
from covey.tables.features import Encoding

_MOST_OUTLIERS = 10


def group_sums(values: Array, labels: Array, k: int) -> Array:
    """(k, d) from (n, d)."""
    counts = np.bincount(labels, minlength=k)
    sums, starts = np.zeros((k, values.shape[1])), (counts.cumsum() - counts)[counts > 0]
    if values.size:
        ordered = values.take(labels.argsort(kind="stable"), axis=0)
        sums[counts > 0] = np.add.reduceat(ordered, starts, dtype=np.float64)
    return sums


@dataclass(frozen=True)
class Moments:
    """Of each feature's known values in each group, all (k, f)."""

    counts: Array
    means: Array  # 0 where nothing is known
    squares: Array  # about the mean

    @classmethod
    def of(cls, features: Array, labels: Array, k: int) -> "Moments":
        known = np.isfinite(features)
        values = np.where(known, features, 0)
        counts = group_sums(known, labels, k)
        means = group_sums(values, labels, k) / np.maximum(counts, 1)
        return cls(
            counts, means, group_sums(np.square(known * (values - means[labels])), labels, k)
        )

    def __add__(self, later: "Moments") -> "Moments":
        """Chan, Golub and LeVeque (1979)."""
        counts, gap = self.counts + later.counts, later.means - self.means
        share = later.counts / np.maximum(counts, 1)
        squares = self.squares + later.squares + gap * gap * self.counts * share
        return Moments(counts, self.means + gap * share, squares)

    def pooled(self) -> "Moments":
        """All groups as one."""
        parts = (self.counts[:, None], self.means[:, None], self.squares[:, None])
        return functools.reduce(Moments.__add__, map(Moments, *parts))

    @property
    def known_means(self) -> Array:
        return np.where(self.counts > 0, self.means, np.nan)


@dataclass(frozen=True, order=True)
class Clipped:
    closeness: float  # minus the distance beyond the fence, so that the farthest sort first
    row: int
    feature: int
    value: float


@dataclass(frozen=True)
class Totals:
    rows: int
    fitted: Moments
    outcomes: Moments
    missing: Array  # (columns,) in rows that have a group
    clipped: Array  # (f,)
    clipped_rows: int
    farthest: list[Clipped]

    def __add__(self, later: "Totals") -> "Totals":
        moved = [
            Clipped(c.closeness, c.row + self.rows, c.feature, c.value) for c in later.farthest
        ]
        return Totals(
            self.rows + later.rows,
            self.fitted + later.fitted,
            self.outcomes + later.outcomes,
            self.missing + later.missing,
            self.clipped + later.clipped,
            self.clipped_rows + later.clipped_rows,
            sorted(self.farthest + moved)[:_MOST_OUTLIERS],
        )


def add_up(labeller: Labeller, outcomes: Encoding, values: Array) -> Totals:
    """`values` holds the columns that were fitted on, and then those of `outcomes`."""
    preparation, k = labeller.preparation, labeller.k
    width = len(preparation.encoding.columns)
    features = preparation.encoding(values[:, :width])
    labels = labeller.label_features(features)
    placed = np.flatnonzero(labels != UNPLACED)
    features, labels = features[placed], labels[placed]
    excess = preparation.excess(features)
    worst = excess.max(axis=1)
    far = np.flatnonzero(worst)
    farthest = [
        Clipped(-float(worst[at]), int(placed[at]), int(j), float(features[at, j]))
        for at in far[np.argsort(-worst[far], kind="stable")[:_MOST_OUTLIERS]]
        for j in [excess[at].argmax()]
    ]
    return Totals(
        len(values),
        Moments.of(features, labels, k),
        Moments.of(outcomes(values[placed, width:]), labels, k),
        preparation.missing(features).sum(axis=0),
        np.count_nonzero(excess[far], axis=0),
        len(far),
        farthest,
    )

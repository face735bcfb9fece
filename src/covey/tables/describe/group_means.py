"""Weighted means of some features in each group, which batches of rows add up to."""

import itertools
from dataclasses import astuple, dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stats.moments import Moments
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.labels import noise_last
from covey.tables.read.arrow import as_text, distinct_texts
from covey.tables.read.column_types import TypedBatch


@dataclass(frozen=True)
class GroupMeans:
    """The sums of some features in each group, and last in the noise."""

    moments: Moments  # weighted
    rows: Array  # (k + 1, f) that have a value
    squared_weights: Array  # (k + 1, f) of those rows, added up
    sizes: Array  # (k + 1,) the weight of all their rows

    @classmethod
    def of(cls, features: Array, labels: Array, k: int, weights: Array) -> "GroupMeans":
        labels = noise_last(labels, k)
        moments = Moments.of(features, labels, k + 1, weights)
        if not len(weights):
            counts = moments.counts
            return cls(moments, counts, counts, np.bincount(labels, minlength=k + 1))
        rows, squared = (
            Moments.of(features, labels, k + 1, each).counts
            for each in (np.sign(weights), weights * weights)
        )
        return cls(moments, rows, squared, np.bincount(labels, weights, k + 1))

    @classmethod
    def of_sample(cls, sample: LabelledSample, features: Array, k: int) -> "GroupMeans":
        return cls.of(features, sample.labels, k, sample.weights)

    def __add__(self, later: "GroupMeans") -> "GroupMeans":
        return GroupMeans(
            self.moments + later.moments,
            self.rows + later.rows,
            self.squared_weights + later.squared_weights,
            self.sizes + later.sizes,
        )

    def pooled(self) -> "GroupMeans":
        """Return all groups as one."""
        counts = self.rows, self.squared_weights, self.sizes
        return GroupMeans(self.moments.pooled(), *(c.sum(axis=0, keepdims=True) for c in counts))


def _side_by_side(parts: list[GroupMeans]) -> GroupMeans:
    arrays = [(*astuple(part.moments), part.rows, part.squared_weights) for part in parts]
    *moments, rows, squared = map(np.hstack, zip(*arrays, strict=True))
    return GroupMeans(Moments(*moments), rows, squared, parts[0].sizes)


def _of_words(
    column: Encoder, batch: TypedBatch, placed: Array, labels: Array, k: int, weights: Array
) -> GroupMeans:
    """Count each word in each group, which is far quicker than encoding every row."""
    texts, which = distinct_texts(batch.cells[column.name])
    words = TypedBatch([], np.empty((len(texts), 0)), {column.name: as_text(texts.to_arrow())})
    pairs = noise_last(labels, k).astype(np.intp) * len(texts) + which[placed]
    seen = np.flatnonzero(np.bincount(pairs))
    groups = seen // len(texts)
    features = column.encode(words)[seen % len(texts)]

    def tally(each: Array) -> Array:
        return np.bincount(pairs, each if len(each) else None)[seen].astype(np.float64)

    own = tally(weights)
    moments = Moments.of(features, groups, k + 1, own)
    rows, squared = (
        Moments.of(features, groups, k + 1, tally(each)).counts if len(each) else moments.counts
        for each in (np.sign(weights), weights * weights)
    )
    return GroupMeans(moments, rows, squared, np.bincount(groups, own, k + 1))


def means_of_columns(
    encoding: Encoding, batch: TypedBatch, placed: Array, labels: Array, k: int, weights: Array
) -> GroupMeans:
    """Return a batch's means. The labels and weights are of its rows at the positions `placed`."""
    parts = [GroupMeans.of(np.empty((len(placed), 0)), labels, k, weights)]
    for are_words, columns in itertools.groupby(encoding.columns, lambda c: c.name in batch.cells):
        if are_words:
            parts += [_of_words(column, batch, placed, labels, k, weights) for column in columns]
        else:
            features = Encoding(tuple(columns))(batch)[placed]
            parts.append(GroupMeans.of(features, labels, k, weights))
    return _side_by_side(parts)

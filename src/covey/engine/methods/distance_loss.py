"""Scoring centres on all rows by the sum of distances, as k-medians and k-medoids do."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.metrics import PRECOMPUTED, Points
from covey.engine.methods.empty_clusters import FarthestRows
from covey.engine.methods.partition import Partition
from covey.engine.neighbours.metrics import centres_as_points, labels_under, nearest_points
from covey.engine.sources.bad_values import bad_value_error
from covey.engine.sources.base import Block, Source, Step
from covey.errors import InputError

NOT_A_ROW = np.iinfo(np.intp).max  # the row number of a centre that equals no row


@dataclass
class _Measure(Step[tuple[Array, Array]]):
    centres: Array
    points: Points
    write: Callable[[int, Array], None] | None

    def visit(self, block: Block) -> tuple[Array, Array]:
        near = nearest_points(block, self.points)
        if self.write:
            self.write(block.start, near.labels)
        places = np.full(len(self.centres), NOT_A_ROW)
        if self.points.metric != PRECOMPUTED:
            rows = np.flatnonzero(near.first == 0)
            rows = rows[(block.rows[rows] == self.centres[near.labels[rows]]).all(axis=1)]
            rows = rows[block.weights[rows] > 0] if len(block.weights) else rows
            np.minimum.at(places, near.labels[rows], rows + block.start)
        return near.totals, places

    def merge(
        self, earlier: tuple[Array, Array], later: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        return earlier[0] + later[0], np.minimum(earlier[1], later[1])


def measure(source: Source, centres: Array, metric: str, with_labels: bool = False) -> Partition:
    """One pass, which also gives the labels wherever the source can keep them."""
    points = centres_as_points(centres, metric)
    store = source.row_store(np.int32) if with_labels else None
    totals, places = source.apply(_Measure(centres, points, store.write if store else None))
    labels = None
    if store:
        labels = store.as_array(source.n_rows)
    elif with_labels:
        labels = labels_under(source, centres, metric)
    within = totals[:, 2] / points.scale
    if not (loss := float(within.sum())) < np.inf:
        raise bad_value_error(source)
    places = centres if metric == "precomputed" else places
    weights, counts = totals[:, 0], totals[:, 1].astype(np.int64)
    return Partition(
        centres, loss, within, weights, counts, labels, source.n_rows, row_numbers=places
    )


@contextlib.contextmanager
def errors_with_row_numbers(source: Source, metric: str) -> Iterator[None]:
    """If a sampled row cannot be measured, meet it again in `source`, where it has its number."""
    try:
        yield
    except InputError:
        measure(source, np.ones((1, source.n_columns)), metric)
        raise


def _labels_and_distances(points: Points, block: Block) -> tuple[Array, Array]:
    return nearest_points(block, points)[:2]


def refilled(source: Source, centres: Array, counts: Array, metric: str) -> Array:
    """The centres, those of empty clusters moved to the rows that are farthest from their own."""
    empty = np.flatnonzero(counts == 0)
    nearest = partial(_labels_and_distances, centres_as_points(centres, metric))
    far = source.apply(FarthestRows(nearest, len(empty), ties_by_value=True))
    centres = centres.copy()
    for label, row in zip(empty, far.values(), strict=False):
        centres[label] = row.values
    return centres


def measure_filled(source: Source, centres: Array, metric: str, with_labels: bool) -> Partition:
    """A sample may lack rare rows, so clusters that stayed empty on it are given those."""
    found = measure(source, centres, metric, with_labels)
    while found.loss > 0 and found.counts.min() == 0:
        centres = refilled(source, found.centres, found.counts, metric)
        found = measure(source, centres, metric, with_labels)
    return found

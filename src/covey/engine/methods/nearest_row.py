"""The model of the methods that have no rule of their own for new rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import affinities_to_nearest
from covey.engine.methods.model import NOISE, Model
from covey.engine.neighbours.centre_search import laid_out_for, search
from covey.engine.neighbours.graph import Neighbours, from_euclidean, gathered
from covey.engine.neighbours.index import Index, build_index
from covey.engine.neighbours.nearest_centre import own_distances
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.sources.distinct_rows import positions_along_a_line
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import SEARCH_METRICS, for_search
from covey.engine.stored import indices, numbers
from covey.errors import InputError

_MOST_SCANNED = 1024  # Among more kept rows a tree is quicker. Measured on 2 to 384 columns.
_ROUNDING = 1e-9  # far more than two ways of adding up one distance can differ by


@dataclass(frozen=True)
class NearestRow(Model):
    """A row gets the label of the nearest kept row: the first of them, if several tie.

    Under "cosine" and "haversine" the kept rows are unit vectors, and `reach` is a Euclidean
    distance between such. With a `reach`, a row of zeros is noise under "cosine".
    """

    kind = "rows"
    rows: Array  # (m, d) float32 or float64
    labels: Array  # (m,) any of which may be NOISE
    metric: str = "euclidean"
    reach: Array | None = None  # (m,) a row farther than this from its nearest kept row is noise

    def __post_init__(self) -> None:
        self._require_metric(SEARCH_METRICS)
        if not (self.rows.ndim == 2 and self.rows.size and np.isfinite(self.rows).all()):
            raise InputError("The kept rows must be a table of finite numbers.")
        if self.metric == "haversine" and self.rows.shape[1] != 3:
            raise InputError("Kept places must be vectors of three numbers.")
        shape = (len(self.rows),)
        if self.labels.shape != shape or self.labels.min() < NOISE:
            raise InputError("Each kept row must have one label.")
        if self.reach is not None and not (self.reach.shape == shape and self.reach.min() >= 0):
            raise InputError("Each kept row must have one reach, of at least 0.")

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def n_columns(self) -> int:
        return 2 if self.metric == "haversine" else self.rows.shape[1]

    @property
    def rows_held(self) -> int:
        return len(self.rows)

    @property
    def _zeros_are_noise(self) -> bool:
        return self.metric == "cosine" and self.reach is not None

    def _view(self, source: Source, many_passes: bool = False) -> Source:
        return for_search(
            source, self.metric, many_passes=many_passes, zeros_allowed=self._zeros_are_noise
        )

    @cached_property
    def _index(self) -> Index:
        return build_index(MemorySource(self.rows).rows)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def _labeller(self, source: Source) -> RowFunction:
        write: RowFunction = self._write_labels
        if len(self.rows) <= _MOST_SCANNED:
            write = partial(self._write_scanned, laid_out_for(source, self.rows))
        return partial(_with_zeros_as_noise, write) if self._zeros_are_noise else write

    def _write_labels(self, block: Block, labels: Array) -> None:
        require_usable(block)
        labels[:] = self._look_up(block.rows)

    def _look_up(self, rows: Array) -> Array:
        return self._labels_by(*self._index.nearest(rows, 1))

    def look_around(self, rows: Array, k: int) -> tuple[Array, Neighbours]:
        """Return the labels of `searchable` rows, and the k nearest kept rows to each."""
        indices, squared = self._index.nearest(rows, min(k, len(self.rows)))
        distances = from_euclidean(self._index.distances(squared), self.metric)
        return self._labels_by(indices, squared), Neighbours(indices, distances, True, self.metric)

    def _labels_by(self, indices: Array, squared: Array) -> Array:
        nearest = indices[:, 0]
        labels = self.labels[nearest]
        if self.reach is not None:
            labels[squared[:, 0] > self._index.squared(self.reach[nearest])] = NOISE
        return labels

    def _write_scanned(self, centres: Any, block: Block, labels: Array) -> None:
        """Close calls are left to the index, so that both ways give the same labels."""
        require_usable(block)
        bounds, n = search(block.rows, centres), len(labels)
        labels[:] = self.labels[bounds.labels]
        sure = bounds.lower.ravel()[:n] > bounds.upper[:n]
        if self.reach is not None:
            distances = own_distances(block.rows, centres, bounds.labels) / centres.scale
            excess = distances - self.reach[bounds.labels]
            labels[excess > 0] = NOISE
            sure &= np.abs(excess) > _ROUNDING * distances
        if not sure.all():
            labels[~sure] = self._look_up(block.rows[~sure])

    def log_affinities(self, rows: Array) -> Array:
        rows = gathered(self._view(MemorySource(rows)))
        return affinities_to_nearest(rows, self.rows, self.labels, self.n_clusters, "euclidean")

    def nearest(self, source: Source) -> Array:
        """The position of each row's nearest kept row."""
        return self._view(source).map_rows(self._write_nearest, np.int32)

    def _write_nearest(self, block: Block, nearest: Array) -> None:
        nearest[:] = self._index.nearest(block.rows, 1)[0][:, 0]

    def _subset(self, kept: Array) -> Self:
        reach = None if self.reach is None else self.reach[kept]
        return replace(self, rows=self.rows[kept], labels=self.labels[kept], reach=reach)

    def condensed(self, fitted_rows: Array | None = None) -> Self:
        """A model with few of the rows, that gives `fitted_rows` (by default its own) their labels.

        This is Hart's condensed nearest neighbour (1968), in batches. Rows are taken in an order
        that follows from their values, so the order that they came in does not matter.
        """
        whole = self._subset(positions_along_a_line(self.rows).argsort(kind="stable"))
        rows = self.rows if fitted_rows is None else fitted_rows
        source = self._view(MemorySource(rows), many_passes=True)
        wanted, nearest = whole.predict(source), whole.nearest(source)
        kept = _middle_of_each_label(whole.labels)
        while True:
            model = whole._subset(kept)
            # A row is surely right once the row that labels it in the whole model is kept.
            missing = np.setdiff1d(nearest[model.predict(source) != wanted], kept)
            if not len(missing):
                return model
            # One new row mends many near it, so the batch is spread out, and small at first.
            stride = -(-len(missing) // (1 + len(kept) // 2))
            kept = np.union1d(kept, missing[stride // 2 :: stride])

    def fields(self) -> dict[str, Any]:
        reach = None if self.reach is None else np.minimum(self.reach, np.finfo(np.float64).max)
        labels = self.labels - NOISE
        return {"rows": self.rows, "labels": labels, "metric": self.metric, "reach": reach}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        rows = numbers(fields["rows"], None, None)
        labels = indices(fields["labels"], len(rows), len(rows) + 1) + NOISE
        reach = None if fields["reach"] is None else numbers(fields["reach"], len(rows))
        return cls(rows, labels, fields["metric"], reach)


def _with_zeros_as_noise(write_labels: RowFunction, block: Block, labels: Array) -> None:
    write_labels(block, labels)
    labels[~block.rows.any(axis=1)] = NOISE


def _middle_of_each_label(labels: Array) -> Array:
    order, sizes = labels.argsort(kind="stable"), np.unique(labels, return_counts=True)[1]
    return np.sort(order[sizes.cumsum() - (sizes + 1) // 2])

"""The one sample that every family of methods sees, and the neighbours that they share.

It follows from the values alone, so the order of the rows and of the columns changes nothing.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.columns import add_ranges
from covey.engine.neighbours.affinity_graph import affinity_graph
from covey.engine.neighbours.graph import Neighbours, nearest_neighbours
from covey.engine.selection import constants
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source, read_only
from covey.engine.sources.distinct_rows import merge_equal_rows, positions_along_a_line
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_share, repeats
from covey.engine.sources.sparse import SparseRows
from covey.engine.stats.duplicates import usual_copies
from covey.engine.stats.moments import Moments
from covey.engine.stats.projection import Projection, principal_components
from covey.engine.stats.ties import distinct_counts, merge_equal_directions, spread_ties

_MOST_CELLS = 2**22  # Very wide rows are fewer, so that the sample takes 32 MB.
_BYTES_PER_CELL = 80  # Drawing holds four times the sample, and makes some six copies of it.


@dataclass(frozen=True)
class SamplePoints:
    """Rows in a few dimensions. Copies count as one point, so that they do not pass for a group."""

    rows: Array  # (n, m), in random order
    distinct: Array  # (p, m)
    of_row: Array  # (n,) which of those each row is

    @classmethod
    def of(cls, rows: Array) -> Self:
        _, firsts, inverse = np.unique(positions_along_a_line(rows), True, True)
        return cls(rows, rows[np.sort(firsts)], firsts.argsort().argsort()[inverse])

    @cached_property
    def source(self) -> MemorySource:
        return MemorySource(self.distinct, np.sqrt(np.bincount(self.of_row)), k=16)

    def per_point(self, labels: Array) -> Array:
        """From a label for each row to one for each distinct point."""
        of_point = np.empty(len(self.distinct), np.intp)
        of_point[self.of_row] = labels
        return of_point

    @cached_property
    def telling(self) -> Array:
        """The rows that groupings are compared on. On a row with many copies all agree."""
        order = np.argsort(self.of_row, kind="stable")
        earlier_copies = np.arange(len(order)) - self.of_row[order].searchsorted(self.of_row[order])
        usual = np.median(np.bincount(self.of_row))
        return np.sort(order[earlier_copies < usual * math.sqrt(len(self.distinct))])

    @cached_property
    def neighbours(self) -> Neighbours:
        """A graph stays connected with some log n neighbours (von Luxburg, 2007)."""
        return nearest_neighbours(self.distinct, round(math.log2(len(self.distinct))) + 2)

    @cached_property
    def graph(self) -> Any:
        return affinity_graph(self.neighbours.indices)

    @cached_property
    def flat_dimensions(self) -> int | None:
        """How many leading dimensions hold nearly all the variance, if they are very few."""
        variances = self.rows.var(axis=0)
        if len(variances) <= constants.FLAT_DIMENSIONS:
            return len(variances)
        needed = 1 + int(np.sum(variances.cumsum() < (1 - constants.NEGLIGIBLE) * variances.sum()))
        return int(constants.FLAT_DIMENSIONS) if needed <= constants.FLAT_DIMENSIONS else None


@dataclass(frozen=True)
class Sample:
    rows: Any  # (n, d) float64 in the source's columns, or a SciPy matrix; of length 1 for cosine
    columns: Array  # those that vary, in an order that follows from their values
    projection: Projection  # from `rows` to the points
    points: SamplePoints
    metric: str

    @property
    def source(self) -> MemorySource:
        dense = isinstance(self.rows, np.ndarray)
        return MemorySource(self.rows if dense else SparseRows.of(self.rows), k=16)

    @cached_property
    def varying_columns(self) -> Array | None:
        """Those columns' values, unless they are so many that no one of them can matter."""
        few = isinstance(self.rows, np.ndarray) and len(self.columns) <= 4 * constants.DIMENSIONS
        return self.rows.take(self.columns, axis=1) if few and len(self.columns) else None

    @property
    def has_flags(self) -> bool:
        rows = self.varying_columns
        return rows is not None and bool((distinct_counts(rows) == 2).any())

    @cached_property
    def spread(self) -> Array:
        """The points, with the rounding of the columns undone."""
        return self._spread(flags=False)

    def _spread(self, flags: bool) -> Array:
        if self.varying_columns is None:
            return self.points.rows
        origin, axes = self.projection.origin[self.columns], self.projection.axes[self.columns]
        return Projection(origin, axes)(spread_ties(self.varying_columns, flags))

    def evened(self) -> SamplePoints:
        """Another view, with no steps in any column and the components' spreads halfway to equal.

        Real groups hang neither on rounding nor on how many columns say the same thing.
        """
        return _points(self._spread(flags=True) / np.sqrt(self.points.rows.std(axis=0)))

    @cached_property
    def measurements(self) -> SamplePoints | None:
        """Where gaps mean something: with rounding undone, and without flags, which have one."""
        if (rows := self.varying_columns) is None:
            return self.points
        spread = spread_ties(rows[:, distinct_counts(rows) > 2])
        if np.array_equal(spread, rows):
            return self.points
        return _points(_projection(spread)(spread)) if spread.size else None


def _extremes(source: MemorySource) -> tuple[Array, Array]:
    rows = source.rows[source.weights > 0] if len(source.weights) else source.rows
    low, high = np.full((2, source.n_columns), [[math.inf], [-math.inf]])
    add_ranges(read_only(rows), low, high, np.zeros(source.n_columns))
    return low, high


def _column_order(source: MemorySource) -> Array:
    """Sums are rounded, since their last digits depend on the order of the rows."""
    if source.sparse:
        return np.arange(source.n_columns)
    moments = Moments.of(source.rows, np.zeros(source.n_rows, np.intp), 1, source.weights)
    deviations = np.sqrt(moments.squares[0] / moments.counts[0])
    means = moments.means[0] / np.where(deviations > 0, deviations, 1)
    # Standardised columns all have the same moments, but not the same extremes.
    keys = np.array([*_extremes(source), deviations, means.round(5)])
    return np.lexsort(np.nan_to_num(keys).clip(-1e38, 1e38).astype(np.float32))


def _drawn(source: MemorySource, order: Array, size: int) -> Any:
    """Evenly along a line through the rows, with the copies that count as evidence, shuffled."""
    rows = source.rows
    weights = source.weights if len(source.weights) else np.ones(source.n_rows)
    if source.n_rows > size:
        along = positions_along_a_line(rows, order).argsort()
        rows, weights = rows.take(along[repeats(weights[along], size)], axis=0), np.empty(0)
    held = MemorySource(rows if source.sparse else rows[:, order].astype(np.float64))
    merged = merge_equal_rows(source, held.rows, weights, 1)
    count = min(size, max(merged.n_rows, round(merged.total_weight)))
    expanded = repeats(merged.weights, count)
    dense = merged.rows if not source.sparse else positions_along_a_line(merged.rows)[:, None]
    if (copies := usual_copies(dense, merged.weights * (count / merged.total_weight))) > 1:
        expanded = repeats(merged.weights, max(1, round(count / copies)))
    rows = merged.rows.take(np.random.default_rng(0).permutation(expanded), axis=0)
    return rows.matrix().astype(np.float64) if source.sparse else rows


def _unit_rows(rows: Any) -> Any:
    """A row of zeros stays so. Labelling all rows names it."""
    rows = rows / (abs(rows).max() or 1)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    scaled = rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]
    return merge_equal_directions(scaled) if isinstance(rows, np.ndarray) else scaled.tocsr()


def are_wild(rows: Array, among: Array) -> Array:
    """Which rows lie very far beyond all but a handful of `among`, as a missing code may."""
    middle = np.median(among, axis=0)
    reaches = np.sort(np.abs(among - middle).max(axis=1))
    usual = reaches[max(len(among) // 2, len(among) - int(constants.ROWS_PER_GROUP))]
    limit = usual / constants.NEGLIGIBLE or math.inf
    return ((rows < middle - limit) | (rows > middle + limit)).any(axis=1)


def _projection(rows: Any) -> Projection:
    """On principal components, in units that make the rows' spread about 1."""
    width, count = rows.shape[1], int(constants.DIMENSIONS)
    exact = isinstance(rows, np.ndarray) and width <= 4 * count
    found = principal_components(rows, None if exact else count)
    # Directions that hold only rounding would be magnified by whatever whitens the rows.
    count = max(1, min(count, int(np.sum(found.deviations > 1e-6 * found.deviations[0]))))
    return Projection(found.origin, found.leading(count).axes / (found.deviations[0] or 1))


def draw_shared_sample(source: Source, metric: str = "euclidean", seed: int = 0) -> Sample:
    """The seed matters only to rows that are not in memory, which are thinned at random first."""
    # Rows of few columns are cheap, and thin shapes need many.
    size = int(constants.SAMPLE_ROWS * (3 if source.n_columns <= constants.FLAT_DIMENSIONS else 1))
    if not source.sparse:
        cells = min(_MOST_CELLS, source.room / _BYTES_PER_CELL)
        size = min(size, max(size // 8, int(cells) // source.n_columns))
    metric = "cosine" if metric == "cosine" else "euclidean"
    if not isinstance(source, MemorySource):
        most = source.n_rows if source.in_memory else 4 * size
        source = MemorySource(
            *draw_share(source, most, np.random.default_rng(seed), favour_far=False)
        )
    require_all_usable(source)
    order = _column_order(source)
    rows = _drawn(source, order, size)
    if metric == "cosine":
        rows = _unit_rows(rows)
    if source.sparse:
        projection = _projection(rows)
        return Sample(rows, order, projection, _points(projection(rows)), metric)
    rows = rows[~are_wild(rows, rows)]
    projection, back = _projection(rows), order.argsort()
    columns, points = order[np.ptp(rows, axis=0) > 0], _points(projection(rows))
    projection = Projection(projection.origin[back], projection.axes[back])
    return Sample(rows.take(back, axis=1), columns, projection, points, metric)


def _points(projected: Array) -> SamplePoints:
    """Rounded, so that copies stay equal and last digits settle no tie between neighbours."""
    return SamplePoints.of(np.round(projected * 2**30) / 2**30)

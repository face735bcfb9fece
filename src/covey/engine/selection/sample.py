"""The one sample that every method sees, and its views.

It follows from the values alone, so the order of the rows and of the columns changes nothing.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.columns import add_ranges
from covey.engine.methods.candidates import SamplePoints
from covey.engine.selection.far_groups import FarGroups, find_far_groups
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source, read_only
from covey.engine.sources.distinct_rows import merge_equal_rows, positions_along_a_line
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_share, repeats
from covey.engine.sources.sparse import SparseRows
from covey.engine.stats.circles import Unrolling
from covey.engine.stats.duplicates import usual_copies
from covey.engine.stats.moments import Moments
from covey.engine.stats.projection import Projection, principal_components
from covey.engine.stats.ties import distinct_counts, merge_equal_directions, spread_ties

_MOST_CELLS = 2**22  # Very wide rows are fewer, so that the sample takes 32 MB.
_BYTES_PER_CELL = 80  # Drawing holds four times the sample, and makes some six copies of it.


@dataclass(frozen=True)
class Sample:
    rows: Any  # (n, d) float64 in the source's columns, or a SciPy matrix; of length 1 for cosine
    columns: Array  # those that vary, in an order that follows from their values
    projection: Projection  # from `rows` to the points
    points: SamplePoints
    metric: str
    far_groups: FarGroups | None = None  # Their rows are left out of the sample.
    circles: tuple[tuple[int, int], ...] = ()  # as the source has them

    @property
    def source(self) -> MemorySource:
        dense = isinstance(self.rows, np.ndarray)
        return MemorySource(self.rows if dense else SparseRows.of(self.rows), k=16)

    @cached_property
    def varying_columns(self) -> Array | None:
        """Return those columns' values, unless they are so many that no one of them can matter."""
        if isinstance(self.rows, np.ndarray) and 0 < len(self.columns) <= _few_columns():
            return self.rows.take(self.columns, axis=1)
        return None

    def unrolling(self, rows: Array) -> Unrolling:
        """Return how to unroll the circles among some rows of the `varying_columns`."""
        places = {column: at for at, column in enumerate(self.columns.tolist())}
        varying = [(x, y) for x, y in self.circles if x in places and y in places]
        return Unrolling.of(rows, [(places[x], places[y]) for x, y in varying])

    def _without_ties(self, rows: Array, flags: bool = False) -> Array:
        """Undo the rounding of the `varying_columns`. That of an angle lies along its circle."""
        unrolling = self.unrolling(rows)
        return unrolling.rolled(spread_ties(unrolling.unrolled(rows), flags))

    @cached_property
    def flags(self) -> list[Array]:
        """Return the columns that have two values, each as 0 and 1."""
        rows = self.varying_columns
        if rows is None:
            return []
        columns = rows.T[distinct_counts(rows) == 2]
        return [(column > column.min()).astype(np.intp) for column in columns]

    @property
    def has_flags(self) -> bool:
        return bool(self.flags)

    @cached_property
    def unrounded(self) -> Array:
        """Return the points, with the rounding of the columns undone."""
        return self._unrounded(flags=False)

    def _unrounded(self, flags: bool) -> Array:
        if self.varying_columns is None:
            return self.points.rows
        origin = self.projection.origin[self.columns]
        axes = self.projection.axes[self.columns]
        return Projection(origin, axes)(self._without_ties(self.varying_columns, flags))

    @cached_property
    def flat_rows(self) -> Array | None:
        """Return the leading dimensions of `unrounded`, if a very few hold nearly all variance."""
        variances = self.points.rows.var(axis=0)
        held = variances[: SETTINGS.flat_dimensions].sum()
        if held < SETTINGS.flat_variance * variances.sum():
            return None
        return np.ascontiguousarray(self.unrounded[:, : SETTINGS.flat_dimensions])

    def rescaled(self) -> SamplePoints:
        """Return a view with no steps in any column, and the components' spreads halfway to equal.

        Rounding a column, or repeating it, should not change the groups.
        """
        return _points(self._unrounded(flags=True) / np.sqrt(self.points.rows.std(axis=0)))

    @cached_property
    def measurements(self) -> SamplePoints | None:
        """Return the view in which a gap means something: with rounding undone, and no flags."""
        rows = self.varying_columns
        if rows is None:
            return self.points
        unrounded = self._without_ties(rows)[:, distinct_counts(rows) > 2]
        if np.array_equal(unrounded, rows):
            return self.points
        return _points(_projection(unrounded)(unrounded)) if unrounded.size else None


def _few_columns() -> int:
    """Return how many columns can be looked at one by one, and decomposed exactly."""
    return 4 * SETTINGS.dimensions


def _extremes(source: MemorySource) -> tuple[Array, Array]:
    rows = source.rows[source.weights > 0] if len(source.weights) else source.rows
    low, high = np.full((2, source.n_columns), [[math.inf], [-math.inf]])
    add_ranges(read_only(rows), low, high, np.zeros(source.n_columns))
    return low, high


def _column_order(source: MemorySource) -> Array:
    """Order the columns by their values. Sums are rounded: their last digits follow the rows."""
    if source.sparse:
        return np.arange(source.n_columns)
    moments = Moments.of(source.rows, np.zeros(source.n_rows, np.intp), 1, source.weights)
    deviations = np.sqrt(moments.squares[0] / moments.counts[0])
    means = moments.means[0] / np.where(deviations > 0, deviations, 1)
    # Standardised columns all have the same moments, but not the same extremes.
    keys = np.array([*_extremes(source), deviations, means.round(5)])
    return np.lexsort(np.nan_to_num(keys).clip(-1e38, 1e38).astype(np.float32))


def _drawn(source: MemorySource, order: Array, size: int) -> Any:
    """Draw evenly along a line through the rows, keep the copies that are evidence, and shuffle."""
    rows = source.rows
    weights = source.weights if len(source.weights) else np.ones(source.n_rows)
    if source.n_rows > size:
        along = positions_along_a_line(rows, order).argsort()
        rows = rows.take(along[repeats(weights[along], size)], axis=0)
        weights = np.empty(0)
    held = MemorySource(rows if source.sparse else rows[:, order].astype(np.float64))
    merged = merge_equal_rows(source, held.rows, weights, 1)

    count = min(size, max(merged.n_rows, round(merged.total_weight)))
    dense = positions_along_a_line(merged.rows)[:, None] if source.sparse else merged.rows
    copies = usual_copies(dense, merged.weights * (count / merged.total_weight))
    chosen = repeats(merged.weights, max(1, round(count / copies)))
    rows = merged.rows.take(np.random.default_rng(0).permutation(chosen), axis=0)
    return rows.matrix().astype(np.float64) if source.sparse else rows


def _unit_rows(rows: Any) -> Any:
    """Scale rows to length 1. A row of zeros stays so, and is named when all rows are labelled."""
    rows = rows / (abs(rows).max() or 1)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    scaled = rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]
    return merge_equal_directions(scaled) if isinstance(rows, np.ndarray) else scaled.tocsr()


def are_wild(rows: Array, among: Array) -> Array:
    """Return which rows lie very far beyond all but a handful of `among`, as a missing code may."""
    middle = np.median(among, axis=0)
    reaches = np.sort(np.abs(among - middle).max(axis=1))
    usual = reaches[max(len(among) // 2, len(among) - SETTINGS.smallest_group)]
    limit = usual * SETTINGS.wild_distance or math.inf
    return ((rows < middle - limit) | (rows > middle + limit)).any(axis=1)


def _projection(rows: Any) -> Projection:
    """Return the projection on principal components that makes the rows' spread about 1."""
    is_exact = isinstance(rows, np.ndarray) and rows.shape[1] <= _few_columns()
    found = principal_components(rows, None if is_exact else SETTINGS.dimensions)
    # Directions that hold only rounding would be magnified by whatever whitens the rows.
    real = int(np.sum(found.deviations > 1e-6 * found.deviations[0]))
    count = max(1, min(SETTINGS.dimensions, real))
    return Projection(found.origin, found.leading(count).axes / (found.deviations[0] or 1))


def _sample_size(source: Source) -> int:
    size = SETTINGS.sample_rows
    if source.n_columns <= SETTINGS.flat_dimensions:
        size *= 3  # Rows of few columns are cheap, and thin shapes need many.
    if source.sparse:
        return size
    cells = int(min(_MOST_CELLS, source.room / _BYTES_PER_CELL))
    return min(size, max(size // 8, cells // source.n_columns))


def _held(source: Source, size: int, seed: int) -> MemorySource:
    if isinstance(source, MemorySource):
        return source
    most = source.n_rows if source.in_memory else 4 * size
    return MemorySource(*draw_share(source, most, np.random.default_rng(seed), favour_far=False))


def draw_shared_sample(
    source: Source, metric: str = "euclidean", seed: int = 0, with_far_groups: bool = False
) -> Sample:
    """Draw the sample. The seed matters only to rows not in memory, which are first thinned."""
    metric = "cosine" if metric == "cosine" else "euclidean"
    size = _sample_size(source)
    held = _held(source, size, seed)
    require_all_usable(held)
    order = _column_order(held)
    rows = _drawn(held, order, size)
    if metric == "cosine":
        rows = _unit_rows(rows)
    if source.sparse:
        projection = _projection(rows)
        return Sample(rows, order, projection, _points(projection(rows)), metric)

    back = order.argsort()
    far_groups = None
    if with_far_groups and metric == "euclidean" and source.n_rows > size:
        in_own_columns = rows.take(back, axis=1)
        far_groups = find_far_groups(source, in_own_columns)
        if far_groups:
            rows = rows[~far_groups.hold(in_own_columns)]
    rows = rows[~are_wild(rows, rows)]

    projection = _projection(rows)
    points = _points(projection(rows))
    columns = order[np.ptp(rows, axis=0) > 0]
    projection = Projection(projection.origin[back], projection.axes[back])
    circles = source.circles if metric == "euclidean" else ()
    return Sample(rows.take(back, axis=1), columns, projection, points, metric, far_groups, circles)


def _points(projected: Array) -> SamplePoints:
    """Round the rows, so that copies stay equal and last digits settle no tie."""
    return SamplePoints.of(np.round(projected * 2**30) / 2**30)

"""The exact search for each row's nearest centre, and the first filter that makes it quickest.

A filter only gives the bounds that the search starts from. So the choice of filter, and every
figure in this file, changes the time and never a label.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.balls import Balls, balls_of, bound_by_balls
from covey.engine.kernels.nearest.layout import Centres, lay_out
from covey.engine.kernels.nearest.quantized import (
    QuantizedCentres,
    bound_by_integers,
    mean_origin,
    quantize_centres,
    shortened,
)
from covey.engine.kernels.nearest.search import (
    DistanceBounds,
    Workspace,
    list_pending,
    new_bounds,
    new_workspace,
    relabel,
)
from covey.engine.kernels.nearest.sparse import SparseCentres
from covey.engine.kernels.simd import LANES, WIDTH
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, aligned, padded
from covey.engine.sources.base import Source
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.sparse import SparseRows
from covey.engine.sources.sparse_centres import search_sparse, sparse_centres
from covey.engine.stats.projection import leading_space

_local = threading.local()

_LEAST_FILTERED_ROWS = 2048  # Fewer would not repay preparing the centres.
_LEAST_FILTERED_CENTRES = 24
# Each group of centres has its own bound, so that a doubt reopens only a few of them.
_FEWEST_GROUPS, _MOST_GROUPS, _GROUP_SIZE = 8, 256, 16
# Shortening pays from so many centres, and from so many rows for each column.
_LEAST_SHORTENED_CENTRES, _LEAST_ROWS_PER_COLUMN = 512, 64
_AXES_SAMPLE, _AXES_STEPS, _PROBES = 1024, 2, 32
_FEWEST_AXES, _MOST_AXES = 12, 512
# In 16-bit multiply-adds: ranking a centre, and searching one value of a centre in float32.
_RANKING_COST, _REOPENING_COST = 14, 8


class CentreSearch(NamedTuple):
    """Centres that are laid out, and a function that searches among them for a block's rows."""

    centres: Centres | SparseCentres
    find: Callable[[Any], DistanceBounds]


def workspace_for(rows: int, columns: int, groups: int) -> Workspace:
    """This thread's working space. Fresh memory for each block costs as much as a light pass."""
    size = getattr(_local, "size", (0, 0, 0))
    if rows > size[0] or columns > size[1] or groups > size[2]:
        _local.size = max(rows, size[0]), max(columns, size[1]), max(groups, size[2])
        _local.workspace = new_workspace(*_local.size)
    return _local.workspace


def laid_out_for(rows: Any, centres: Array) -> Centres | SparseCentres:
    """`centres` (k, d) as `search` needs them for a source, or for a block's rows."""
    if isinstance(rows, SparseRows) or (isinstance(rows, Source) and rows.sparse):
        return sparse_centres(centres, rows)
    return lay_out(centres, rows.dtype.itemsize == 4)


def search(rows: Any, centres: Centres | SparseCentres) -> DistanceBounds:
    """Each row's nearest centre, with tight bounds on the distances to it and to the next."""
    n = len(rows)
    if isinstance(centres, SparseCentres):
        return search_sparse(rows, centres)
    groups = len(centres.group_drift)
    bounds = new_bounds(n, groups)
    relabel(rows, centres, bounds, workspace_for(n, rows.shape[1], groups), True)
    return bounds


def unproved_rows(centres: Centres, bounds: DistanceBounds) -> Array:
    """Loosen the bounds by the centres' drift, and list the rows whose labels could change.

    The list lasts until this thread's next search.
    """
    workspace = workspace_for(len(bounds.labels), 1, 1)
    return workspace.pending[: list_pending(centres, bounds, workspace)[0]]


def quickest_search(source: Source, centres: Array) -> CentreSearch:
    """Return the quickest search for one pass. Its labels are exact, and its bounds are loose."""
    k, columns = centres.shape
    if source.n_rows >= _LEAST_FILTERED_ROWS and k >= _LEAST_FILTERED_CENTRES and not source.sparse:
        if _worth_balls(k, columns):
            grouped = lay_out(centres, source.single, 2 * math.isqrt(k))
            find = partial(_search_filtered, grouped, balls_of(grouped))
            return CentreSearch(grouped, find)
        axes = _axes_for(centres, source.n_rows)
        if axes.size or _worth_quantizing(k, columns):
            groups = _group_count(k) if axes.size else max(_FEWEST_GROUPS, _group_count(k) // 8)
            grouped = lay_out(centres, source.single, groups, compact=False)
            with one_blas_thread():
                origin = mean_origin(grouped.exact, source.single)
                quantized = quantize_centres(grouped, origin, axes)
            return CentreSearch(grouped, partial(_search_filtered, grouped, quantized))
    laid_out = laid_out_for(source, centres)
    return CentreSearch(laid_out, partial(search, centres=laid_out))


def _search_filtered(
    centres: Centres, first_filter: Balls | QuantizedCentres, rows: Array
) -> DistanceBounds:
    n, columns = rows.shape
    groups = len(centres.group_drift)
    bounds = new_bounds(n, groups)
    workspace = workspace_for(n, columns, groups)
    if isinstance(first_filter, Balls):
        bound_by_balls(rows, centres, first_filter, bounds, workspace)
    else:
        short = aligned(len(first_filter.axes) + 2, LANES)
        pairs = aligned(first_filter.pairs.shape[1], LANES).view(np.int32)
        bound_by_integers(rows, centres, first_filter, bounds, workspace, short, pairs)
    relabel(rows, centres, bounds, workspace, False)
    return bounds


def _group_count(k: int) -> int:
    return min(-(-k // _GROUP_SIZE), _MOST_GROUPS)


def _worth_balls(k: int, columns: int) -> bool:
    """The more columns there are, the more groups lie around a row."""
    return k >= 128 * 2**columns


def _worth_quantizing(k: int, columns: int) -> bool:
    """Only x86, which has the wider vectors, multiplies 16-bit integers twice as fast.

    Rounding a row is paid for only by many long dot products. The limits are where the two searches
    measured level, over 16 to 512 columns and 12 to 512 centres.
    """
    return WIDTH > 4 and (columns - 12) * k >= 3000


@np.errstate(all="ignore")
def _axes_for(centres: Array, n_rows: int) -> Array:
    """Return the (d, m) axes to shorten points along, or none if that would save little.

    More axes cost more, and leave fewer groups in doubt. A few centres stand in for rows, to show
    how many.
    """
    k, columns = centres.shape
    none = np.empty((columns, 0))
    most = min(columns // 2, k // 4, _MOST_AXES) // CENTRES_AT_ONCE * CENTRES_AT_ONCE
    few_rows = n_rows < _LEAST_ROWS_PER_COLUMN * columns
    if k < _LEAST_SHORTENED_CENTRES or most < _FEWEST_AXES or few_rows:
        return none
    sample = centres[:: -(-k // _AXES_SAMPLE)].astype(np.float64)
    sample -= sample.mean(axis=0)
    sample /= np.abs(sample).max()
    if not np.isfinite(sample).all():
        return none

    with one_blas_thread():
        axes = leading_space(sample, np.zeros(columns), most, _AXES_STEPS)
        coordinates = sample @ axes
        axes = axes @ np.linalg.eigh(coordinates.T @ coordinates)[1][:, ::-1]
        nearest = _squares_from_probes(sample).min(axis=1, keepdims=True)
        groups = _group_count(k)
        best, least_cost = 0, 0.8 * (columns + _RANKING_COST)
        count = most
        while count >= _FEWEST_AXES:
            bounds = _squares_from_probes(shortened(sample, axes[:, :count]))
            rivals = np.mean((bounds <= nearest).sum(axis=1)) - 1
            reopened = min(rivals / groups, 1)
            cost = count * (1 + 2 * columns / k) + _RANKING_COST
            cost += reopened * columns * _REOPENING_COST
            if cost < least_cost:
                best, least_cost = count, cost
            count = padded(count * 2 // 3, CENTRES_AT_ONCE) if count > _FEWEST_AXES else 0
    return axes[:, :best]


def _squares_from_probes(points: Array) -> Array:
    """Return the squared distances from a few of the points to all the others."""
    probes = np.arange(_PROBES) * len(points) // _PROBES
    lengths = np.einsum("ij,ij->i", points, points)
    squares = lengths[probes, None] + lengths - 2 * points[probes] @ points.T
    squares[np.arange(_PROBES), probes] = np.inf
    return squares

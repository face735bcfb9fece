"""Each centre's neighbours, roughly: the nearest among the centres of the cells around its own.

The search for many centres needs a long list for each centre, and loses little if some are
missed. `nearest_neighbours` would take five to ten times as long, to be nearly exact.
"""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.members import members_of
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import in_runs

_CENTRES_AT_ONCE = 256  # so that a crowded cell's table of distances stays small
_LEAST_CELLS_PER_RUN = 4


def centre_graph(centres: Array, cells: Array, scale: float, width: int, compared: int) -> Array:
    """Return (k, width) other centres for each, with the nearest in the first column.

    They are chosen from about `compared` centres. `cells` (m, d) are points among the centres, and
    `scale` brings distances well inside float32. With few centres, the lists are shorter.
    """
    width = min(width, len(centres) - 1)
    homes = nearest_labels(MemorySource(centres, k=len(cells)), cells)
    members, borders = members_of(homes, len(cells))
    sizes = np.diff(borders)
    graph = np.empty((len(centres), width), np.int32)

    def framed(points: Array, origin: Array) -> Array:
        return ((points - origin) * points.dtype.type(scale)).astype(np.float32, copy=False)

    @np.errstate(all="ignore")  # A stray centre may overflow, and then gets any neighbours.
    def search_cells(run: slice) -> None:
        framed_cells = framed(cells, np.median(cells[:: 1 + len(cells) // 8], axis=0))
        cell_lengths = np.einsum("ij,ij->i", framed_cells, framed_cells)
        for cell in range(run.start, run.stop):
            gaps = cell_lengths - 2 * (framed_cells @ framed_cells[cell])
            around = gaps.argsort()
            around = around[around != cell]
            around = around[: 1 + sizes[around].cumsum().searchsorted(compared)]
            others = _members_in(around, members, borders)[:compared]
            for start in range(borders[cell], borders[cell + 1], _CENTRES_AT_ONCE):
                own = members[start : min(start + _CENTRES_AT_ONCE, borders[cell + 1])]
                before = members[max(borders[cell], start - compared) : start]
                after = members[start + len(own) : min(borders[cell + 1], start + compared)]
                candidates = np.concatenate([own, before, after, others])
                points = framed(centres.take(candidates, axis=0), cells[cell])
                graph[own] = candidates[_nearest_others(points, len(own), width)]

    with one_blas_thread():
        in_runs(search_cells, len(cells), _LEAST_CELLS_PER_RUN)
    return graph


def _members_in(cells: Array, members: Array, borders: Array) -> Array:
    sizes = borders[cells + 1] - borders[cells]
    shifts = np.repeat(borders[cells] - (sizes.cumsum() - sizes), sizes)
    return members[np.arange(sizes.sum()) + shifts]


def _nearest_others(points: Array, count: int, width: int) -> Array:
    """Return the `width` nearest other points to each of the first `count`, the nearest first."""
    scores = points[:count] @ points.T
    np.subtract(np.einsum("ij,ij->i", points, points) / 2, scores, out=scores)
    own = np.arange(count)
    scores[own, own] = np.inf
    nearest = scores.argpartition(width - 1, axis=1)[:, :width]
    # Where scores overflow, a point may get itself, and would then seem easy to replace.
    nearest = np.where(nearest == own[:, None], (nearest + 1) % len(points), nearest)
    best = np.take_along_axis(scores, nearest, axis=1).argmin(axis=1)
    nearest[own, 0], nearest[own, best] = nearest[own, best], nearest[own, 0]
    return nearest

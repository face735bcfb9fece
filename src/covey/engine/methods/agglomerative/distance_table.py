"""Average and complete linkage, which need the distance between every two rows."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.linkage import PANEL, UNKNOWN, DistanceTable, merge_in_table
from covey.engine.kernels.nearest.metrics import Points, as_tile, fill_table
from covey.engine.kernels.tiles import aligned, padded
from covey.engine.neighbours.index import build_index
from covey.engine.neighbours.metrics import as_block, as_points
from covey.engine.progress import Progress
from covey.engine.sources.threads import in_pieces
from covey.errors import InputError
from covey.wording import option

MOST_ROWS = 30_000  # Their table takes 3.6 GB. A judgement.
_ROWS_AT_ONCE = 128  # measured, or merged: a fraction of a second at the limit
_THREAD_WORK = 2**21  # multiply-adds that are worth a thread; a judgement


def require_few_rows(rows: int, linkage: str) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"{linkage.capitalize()} linkage takes at most {MOST_ROWS:,} distinct rows, since it "
            f"holds the distance between every two, and there are {rows:,}. "
            f"Use {option('linkage', 'ward')} or {option('linkage', 'single')}, or fit a sample."
        )


def table_merges(
    rows: Array, sizes: Array, linkage: str, metric: str, progress: Progress
) -> tuple[Array, Array]:
    """As `ward_merges`. Under "cosine" the rows have length 1."""
    require_few_rows(n := len(rows), linkage)
    # A chain goes from neighbour to neighbour, so in a tree's order it finds more in the cache.
    order = build_index(rows).order
    points = as_points(as_block(rows[order]), metric)
    table = _measured(points, sizes[order], progress)
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    live, chain, depth, average = np.arange(n), np.empty(n, np.intp), 0, linkage == "average"
    progress.stage("Merging clusters")
    for start in range(0, n - 1, _ROWS_AT_ONCE):
        batch = slice(start, start + _ROWS_AT_ONCE)
        merges = pairs[batch], heights[batch]
        depth = merge_in_table(table, average, live[: n - start], chain, depth, *merges)
        progress.rows(len(pairs[batch]))
    return order[pairs], heights / points.scale


def _measured(points: Points, sizes: Array, progress: Progress) -> DistanceTable:
    n = len(sizes)
    lengths = np.minimum(np.arange(PANEL, n + PANEL, PANEL), n)  # of the panels
    starts = lengths.cumsum() - lengths
    lines = aligned(int(lengths.sum()), 2 * PANEL).view(np.float64)

    def measure(piece: slice) -> None:
        for first in range(piece.start, piece.stop, PANEL):
            start, length = starts[first // PANEL], lengths[first // PANEL]
            tile = as_tile(points.values[first:length].T)
            above = points._replace(values=points.values[:length])
            fill_table(tile, above, lines[start : start + length])
        progress.rows(piece.stop - piece.start)

    progress.stage("Measuring distances")
    progress.expect(n)
    in_pieces(measure, n, max(_ROWS_AT_ONCE, padded(_THREAD_WORK // points.values.size, PANEL)))
    offsets = (PANEL * starts[:, None] + np.arange(PANEL)).ravel()[:n]
    return DistanceTable(lines.ravel(), offsets, sizes.astype(np.float64), np.full(n, UNKNOWN))

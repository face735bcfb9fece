"""Average and complete linkage, which need the distance between every two rows."""

import numpy as np

from covey.errors import InputError
from covey.kernels.linkage import UNKNOWN, DistanceTable, merge_in_table
from covey.kernels.tiles import Array
from covey.neighbours.graph import from_euclidean
from covey.neighbours.nearest_centre import distance_table
from covey.progress import Progress
from covey.sources.memory import MemorySource
from covey.sources.threads import in_pieces
from covey.wording import option

MOST_ROWS = 30_000  # Their table takes 3.6 GB. A judgement.
_ROWS_AT_ONCE = 128  # measured, or merged: a fraction of a second at the limit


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
    table = _measured(rows.astype(np.float64), sizes, metric, progress)
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    live, chain, depth, average = np.arange(n), np.empty(n, np.intp), 0, linkage == "average"
    progress.stage("Merging clusters")
    for start in range(0, n - 1, _ROWS_AT_ONCE):
        batch = slice(start, start + _ROWS_AT_ONCE)
        merges = pairs[batch], heights[batch]
        depth = merge_in_table(table, average, live[: n - start], chain, depth, *merges)
        progress.rows(len(pairs[batch]))
    return pairs, heights


def _measured(rows: Array, sizes: Array, metric: str, progress: Progress) -> DistanceTable:
    n, numbers = len(rows), np.arange(len(rows))
    values, offsets = np.empty(n * (n - 1) // 2), numbers * (2 * n - numbers - 3) // 2 - 1

    def measure(piece: slice) -> None:
        distances = distance_table(MemorySource(rows[piece]), rows[piece.start :])
        for row, line in enumerate(from_euclidean(distances, metric), piece.start):
            values[offsets[row] + row + 1 : offsets[row] + n] = line[row - piece.start + 1 :]
        progress.rows(len(distances))

    progress.stage("Measuring distances")
    progress.expect(n)
    in_pieces(measure, n, _ROWS_AT_ONCE)
    return DistanceTable(values, offsets, sizes.astype(np.float64), np.full(n, UNKNOWN))

"""Average and complete linkage, which need the distance between every two rows."""

import numpy as np

from covey.errors import InputError
from covey.kernels.linkage import merge_in_table
from covey.kernels.tiles import Array
from covey.neighbours.graph import from_euclidean
from covey.neighbours.nearest_centre import distance_table
from covey.progress import Progress
from covey.sources.memory import MemorySource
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
    table, offsets = _condensed_table(rows.astype(np.float64), metric, progress)
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    live, chain, sizes, depth = np.arange(n), np.empty(n, np.intp), sizes.astype(np.float64), 0
    progress.stage("Merging clusters")
    for start in range(0, n - 1, _ROWS_AT_ONCE):
        batch = slice(start, start + _ROWS_AT_ONCE)
        state = live[: n - start], chain, depth, pairs[batch], heights[batch]
        depth = merge_in_table(table, offsets, sizes, linkage == "average", *state)
        progress.rows(len(pairs[batch]))
    return pairs, heights


def _condensed_table(rows: Array, metric: str, progress: Progress) -> tuple[Array, Array]:
    n, numbers = len(rows), np.arange(len(rows))
    table, offsets = np.empty(n * (n - 1) // 2), numbers * (2 * n - numbers - 3) // 2 - 1
    progress.stage("Measuring distances")
    progress.expect(n)
    for start in range(0, n, _ROWS_AT_ONCE):
        batch = rows[start : start + _ROWS_AT_ONCE]
        distances = distance_table(MemorySource(rows[start:], k=len(batch)), batch)
        for row, line in enumerate(from_euclidean(distances, metric).T.copy(), start):
            table[offsets[row] + row + 1 : offsets[row] + n] = line[row - start + 1 :]
        progress.rows(len(batch))
    return table, offsets

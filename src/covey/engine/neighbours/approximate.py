"""Approximate neighbours: k-means cuts the rows into cells, and a row searches the nearest few.

This is an inverted file (Sivic and Zisserman, 2003). How many cells are enough is measured on a
sample of rows whose true neighbours are found.
"""

import math
from collections.abc import Callable

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.distances import IndexedRows
from covey.engine.kernels.neighbours.pairs import measure_lists
from covey.engine.kernels.neighbours.walk import NO_ROW, Queries
from covey.engine.neighbours.index import (
    NO_GROUP,
    Index,
    build_index,
    index_by_cells,
    new_queries,
    sort_lists,
)
from covey.engine.progress import Progress
from covey.engine.sources.threads import in_pieces
from covey.engine.stats.moments import Moments

# The cells and their training were chosen by measurement on embeddings; the rest are judgements.
_LEAST_CELL = 128
_TRAINING_ROWS, _ITERATIONS = 24, 3  # the rows are per cell
_CHECKED_ROWS = 256
_PIECES = 32  # so few that the rows of a piece which come to one cell fill tiles
_WANTED_RECALL = 0.96  # a little over 0.95, for the sample's error
_MOST_ROWS_MET, _ROWS_PER_NEIGHBOUR = 8192, 64
# Rounding to 16 bits changes a squared distance of this share of a row's norm by about 0.1%.
_TRUSTED = 1e-3


def most_rows_met(k: int) -> int:
    """The limit on the rows that each row is compared with. It keeps the time linear."""
    return max(_MOST_ROWS_MET, _ROWS_PER_NEIGHBOUR * k)


def _roughly(index: Index) -> IndexedRows:
    return index.points._replace(trusted=_TRUSTED)


def _nearest_cells(index: Index, centres: Index, positions: Array, count: int) -> Array:
    queries = new_queries(positions, count, groups=NO_GROUP)
    centres.answer_all(centres.by_number, queries, asking=_roughly(index))
    return queries.found[:, ::-1]


def _cell_centres(index: Index, count: int, generator: np.random.Generator) -> Index:
    """Move centres that start evenly spread through the tree to their cells' means, a few times.

    Rows are assigned by the same rough search that will later find their cells.
    """
    size = min(len(index.rows), _TRAINING_ROWS * count)
    positions = np.sort(generator.choice(len(index.rows), size, replace=False))
    rows = index.rows[index.order[positions]]
    centres = rows[np.arange(count) * size // count]
    for _ in range(_ITERATIONS):
        cells = _nearest_cells(index, build_index(centres, index.frame), positions, 1)[:, 0]
        moments = Moments.of(rows, cells, count)
        used = moments.counts[:, 0] > 0
        centres[used] = moments.means[used]
    return build_index(centres, index.frame)


def _cells_to_search(index: Index, centres: Index, checked: Queries, most: int) -> int:
    """The fewest that hold enough of the `checked` rows' true neighbours."""
    true = index.positions()[checked.found]
    homes = _nearest_cells(index, centres, true.ravel(), 1).reshape(true.shape)
    nearest = _nearest_cells(index, centres, checked.rows, most)
    found = [np.mean(homes == cells[:, None]) for cells in nearest.T]
    return min(most, 1 + int(np.cumsum(found).searchsorted(_WANTED_RECALL)))


def _search_cells(cells: Index, lists: Queries, roots: Array, at_once: int) -> None:
    """Offer each of `lists` the rows of its cells in `roots` (m, p). Queries gather by cell."""
    order = roots.argsort(axis=None).astype(np.int32)
    slots, roots = order // max(1, roots.shape[1]), roots.ravel()[order]
    for start in range(0, len(order), at_once):
        piece = slice(start, start + at_once)
        asked = lists._replace(
            rows=lists.rows[slots[piece]], roots=roots[piece], slots=slots[piece]
        )
        cells.answer(cells.by_number, asked, _roughly(cells))


def approximate_lists(
    index: Index, k: int, seed: int, keep: Callable[[Array, Queries], None], progress: Progress
) -> float:
    """Hand `keep` the answers for some rows' numbers, from any thread. Returns the recall."""
    n, generator = len(index.rows), np.random.default_rng(seed)
    size = max(_LEAST_CELL, math.isqrt(n) // 3, 2 * k)
    count, positions = -(-n // size), index.positions()
    centres = _cell_centres(index, count, generator)
    checked = new_queries(np.sort(generator.choice(n, min(n, _CHECKED_ROWS), replace=False)), k)
    index.answer_all(index.by_number, checked)
    searched = _cells_to_search(index, centres, checked, min(count, most_rows_met(k) // size))
    nearest = _nearest_cells(index, centres, np.arange(n), searched)[positions]
    cells = index_by_cells(index, nearest[:, 0], count)
    cell_positions, check_of = cells.positions(), np.full(n, -1)
    check_of[index.order[checked.rows]] = np.arange(len(checked.rows))
    at_once = index.piece_size(n, k, searched * size)

    def answer(piece: slice) -> int:
        lists, numbers = new_queries(np.arange(piece.start, piece.stop), k), cells.order[piece]
        # A row's own cell comes first, to tighten its limit.
        _search_cells(cells, lists, nearest[numbers, :1], at_once)
        _search_cells(cells, lists, nearest[numbers, 1:], at_once * searched)
        short = np.flatnonzero(lists.found[:, 0] == NO_ROW)  # Their cells had too few rows.
        whole = new_queries(positions[numbers[short]], k)
        index.answer(index.by_number, whole)
        lists.found[short], lists.squared[short] = whole.found, whole.squared
        measure_lists(cells.points, cell_positions, lists)
        sort_lists(lists)
        keep(numbers, lists)
        progress.rows(len(numbers))
        checks = check_of[numbers]
        return int((lists.squared[checks >= 0] <= checked.squared[checks[checks >= 0], :1]).sum())

    progress.expect(n)
    right = in_pieces(answer, n, max(at_once, n // _PIECES))
    return sum(right) / checked.found.size

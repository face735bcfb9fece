"""Every row's exact neighbours: by the tree where it rules out most rows, and else by all pairs."""

from collections.abc import Callable

import numpy as np

from covey.engine.kernels.neighbours.walk import Queries, Targets
from covey.engine.kernels.simd import LANES
from covey.engine.neighbours.all_pairs import Cells, lists_from_all_pairs
from covey.engine.neighbours.index import Index, new_queries
from covey.engine.progress import Progress
from covey.engine.sources.threads import in_pieces

_TRIAL_RUNS = 16  # tiles on which the tree's use is judged; a judgement
_ROWS_PER_TRIAL_RUN = 4096  # so that choosing a way to search costs little beside the search
_LONGEST_PAIRED = 128  # All pairs need every row's list at once.
# Below so many multiply-adds, all pairs would not repay compiling their kernel.
_LEAST_PAIRS_WORK = 10**10


def rows_met(index: Index, k: int, runs: int = _TRIAL_RUNS) -> float:
    """How many rows the tree leaves for each row to compare itself with, judged on a few tiles."""
    n = len(index.rows)
    starts = (2 * np.arange(runs) + 1) * n // (2 * runs)
    trial = np.unique(np.minimum(starts[:, None] + np.arange(LANES), n - 1))
    return index.answer_all(index.by_number, new_queries(trial, k)) / len(trial)


def _all_pairs_are_quicker(index: Index, k: int) -> bool:
    """They compare each pair once, and the tree compares twice those that it cannot rule out."""
    n, columns = index.rows.shape
    large = index.frame.axes is not None and n * n * columns > _LEAST_PAIRS_WORK
    if not (large and 0 < k <= _LONGEST_PAIRED):
        return False
    return 2 * rows_met(index, k, min(2 + n // _ROWS_PER_TRIAL_RUN, _TRIAL_RUNS)) > n


def exact_lists(
    index: Index,
    targets: Targets,
    k: int,
    keep: Callable[[slice, Queries], None],
    progress: Progress,
) -> Index | Cells:
    """Hand `keep` the answers for runs of positions, from any thread.

    It returns the quickest way to answer more queries for these rows.
    """
    n = len(index.rows)
    if _all_pairs_are_quicker(index, k):
        lists, cells = lists_from_all_pairs(index, targets.names, k, progress)
        keep(slice(0, n), lists)
        return cells

    def answer(piece: slice) -> None:
        queries = new_queries(np.arange(piece.start, piece.stop), k)
        index.answer(targets, queries)
        keep(piece, queries)
        progress.rows(len(queries.rows))

    progress.expect(n)
    in_pieces(answer, n if k else 0, index.piece_size(n, k))
    return index

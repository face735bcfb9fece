"""Every row's exact neighbours: by the tree where it rules out most rows, and else by all pairs."""

from collections.abc import Callable, Iterator

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.pairs import compare_blocks
from covey.engine.kernels.neighbours.walk import LONGEST_SORTED, Queries, Targets
from covey.engine.kernels.simd import LANES
from covey.engine.kernels.tiles import aligned, padded
from covey.engine.neighbours.index import Index, new_queries
from covey.engine.progress import Progress
from covey.engine.sources.threads import in_pieces

_TRIAL_RUNS = 16  # tiles on which the tree's use is judged; a judgement
# Below so many multiply-adds, all pairs would not repay compiling their kernel.
_LEAST_PAIRS_WORK = 10**10
_BLOCK_BYTES = 2**18  # so that a block stays in the second-level cache
_LEAST_BLOCK, _MOST_BLOCK = 256, 2048  # rows; a judgement


def rows_met(index: Index, k: int) -> float:
    """How many rows the tree leaves for each row to compare itself with, judged on a few tiles."""
    n = len(index.rows)
    starts = (2 * np.arange(_TRIAL_RUNS) + 1) * n // (2 * _TRIAL_RUNS)
    trial = np.unique(np.minimum(starts[:, None] + np.arange(LANES), n - 1))
    return index.answer_all(index.by_number, new_queries(trial, k)) / len(trial)


def exact_lists(
    index: Index,
    targets: Targets,
    k: int,
    keep: Callable[[slice, Queries], None],
    progress: Progress,
) -> None:
    """Hand `keep` the answers for runs of positions, from any thread."""
    n, columns = index.rows.shape
    large = index.frame.axes is not None and n * n * columns > _LEAST_PAIRS_WORK
    if large and 0 < k <= LONGEST_SORTED and 2 * rows_met(index, k) > n:
        keep(slice(0, n), _from_all_pairs(index, targets.names, k, progress))
        return

    def answer(piece: slice) -> None:
        queries = new_queries(np.arange(piece.start, piece.stop), k)
        index.answer(targets, queries)
        keep(piece, queries)
        progress.rows(len(queries.rows))

    progress.expect(n)
    in_pieces(answer, n if k else 0, index.piece_size(n, k))


def _rounds(count: int) -> Iterator[list[tuple[int, int]]]:
    """Every pair of blocks once, and no block twice in a round.

    Blocks near each other in the tree meet first, which tightens the limits soonest.
    """
    for difference in range(1 << (count - 1).bit_length()):
        pairs = ((block, block ^ difference) for block in range(count))
        yield [(one, other) for one, other in pairs if one <= other < count]


def _from_all_pairs(index: Index, names: Array, k: int, progress: Progress) -> Queries:
    n, width = len(index.rows), index.points.pairs.shape[1]
    size = padded(min(max(_BLOCK_BYTES // (4 * width), _LEAST_BLOCK), _MOST_BLOCK))
    count, lists = -(-n // size), new_queries(np.arange(n), k)
    limits = np.full(n + LANES, np.inf, np.float32)

    def compare(pairs: list[tuple[int, int]]) -> None:
        def compare_one(at: slice) -> None:
            one, other = (block * size for block in pairs[at.start])
            spans = one, min(one + size, n), other, min(other + size, n)
            tile, hits = aligned(width, LANES).view(np.int32), np.empty(4, np.int64)
            compare_blocks(index.points, names, lists, limits, spans, tile, hits)

        in_pieces(compare_one, len(pairs), 1)

    progress.expect(n)
    done, total = 0, count * (count + 1) // 2
    for pairs in _rounds(count):
        compare(pairs)
        progress.rows(n * (done + len(pairs)) // total - n * done // total)
        done += len(pairs)
    return lists

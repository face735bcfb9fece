"""Exact neighbours of wide rows that no box rules out, from one pass over all pairs.

The pass compares rows that are rounded to 16 bits. It leaves each row a list of the roughly
nearest, which are then measured exactly. It also leaves each row's gap to each cell, which is a run
of neighbouring positions. A later search within some distance needs only the cells within it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.distances import IndexedRows
from covey.engine.kernels.neighbours.pairs import (
    Pairing,
    compare_blocks,
    measure_lists,
    widen_limits,
)
from covey.engine.kernels.neighbours.walk import Queries, Targets
from covey.engine.kernels.simd import LANES
from covey.engine.kernels.tiles import aligned, padded
from covey.engine.neighbours.index import Index, build_boxes, new_queries, sort_lists
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.threads import in_pieces

_BLOCK_BYTES = 2**18  # so that a block stays in the second-level cache
_LEAST_BLOCK, _MOST_BLOCK = 256, 2048  # rows; a judgement
# Judgements. With two cells for each column, a row's gaps take as much memory as it does.
_MOST_CELLS, _CELLS_PER_COLUMN = 256, 2
# Lists are longer than is asked for, so that rounding seldom leaves a true neighbour out.
_SPARE, _NEIGHBOURS_PER_SPARE = 1, 8


def _rough_limits(points: IndexedRows, queries: Queries) -> Array:
    limits = np.empty(len(queries.rows), np.float32)
    widen_limits(points, queries, limits)
    return limits


@dataclass(frozen=True)
class Cells:
    """It answers queries for the indexed rows as their `Index` would, but by their gaps."""

    index: Index  # Each cell is one box, and is known by the number of that.
    gaps: Array  # (cells, n) rough squared distances

    @classmethod
    def of(cls, index: Index, known: Pairing) -> "Cells":
        n = len(index.rows)
        sizes = np.bincount(np.arange(n) >> known.shift)
        boxes, _, depth = build_boxes(index.points.boxed[:n], n, sizes)  # No box is split.
        return cls(replace(index, boxes=boxes, depth=depth), known.gaps[: len(sizes)])

    def targets(self, *, groups: Array, floors: Array) -> Targets:
        return self.index.targets(groups=groups, floors=floors)

    def answer_all(self, targets: Targets, queries: Queries, progress: Progress = SILENT) -> None:
        def answer(piece: slice) -> None:
            own = Queries(*(field[piece] for field in queries))
            near = self.gaps.take(own.rows, axis=1) <= _rough_limits(self.index.points, own)
            # The queries for one cell come together, and so share tiles.
            cells, slots = (numbers.astype(np.int32) for numbers in np.nonzero(near))
            self.index.answer(targets, own._replace(rows=own.rows[slots], roots=cells, slots=slots))
            progress.rows(len(own.rows))

        count, k = queries.found.shape
        progress.expect(count)
        in_pieces(answer, count, self.index.piece_size(count, k))


def _rounds(count: int) -> Iterator[list[tuple[int, int]]]:
    """Every pair of blocks once, and no block twice in a round.

    Blocks near each other in the tree meet first, which tightens the limits soonest.
    """
    for difference in range(1 << (count - 1).bit_length()):
        pairs = ((block, block ^ difference) for block in range(count))
        yield [(one, other) for one, other in pairs if one <= other < count]


def _nothing_known(n: int, columns: int, listed: int) -> Pairing:
    cells = min(_MOST_CELLS, _CELLS_PER_COLUMN * columns)
    shift = math.ceil(math.log2(max(LANES, n / cells)))
    room = padded(n + LANES, LANES)
    limits = np.full(room, np.inf, np.float32)
    gaps = np.full(((room >> shift) + 1, room), np.inf, np.float32)
    return Pairing(new_queries(np.arange(n), listed), limits, gaps, shift)


def _compare_all(index: Index, listed: int, progress: Progress) -> Pairing:
    (n, columns), width = index.rows.shape, index.points.pairs.shape[1]
    size = padded(min(max(_BLOCK_BYTES // (4 * width), _LEAST_BLOCK), _MOST_BLOCK))
    count, known = -(-n // size), _nothing_known(n, columns, listed)

    def compare(pairs: list[tuple[int, int]]) -> None:
        def compare_one(at: slice) -> None:
            one, other = (block * size for block in pairs[at.start])
            spans = one, min(one + size, n), other, min(other + size, n)
            tile, hits = aligned(width, LANES).view(np.int32), np.empty(4, np.int64)
            compare_blocks(index.points, known, spans, tile, aligned(4, LANES), hits)

        in_pieces(compare_one, len(pairs), 1)

    progress.expect(n)
    done, total = 0, count * (count + 1) // 2
    for pairs in _rounds(count):
        compare(pairs)
        progress.rows(n * (done + len(pairs)) // total - n * done // total)
        done += len(pairs)
    return known


def _measured(index: Index, rough: Queries, names: Array, k: int) -> Queries:
    """Return the k truly nearest of each list, by their names. It overwrites the rough lists."""
    n = len(index.rows)
    positions, lists = np.arange(n, dtype=np.int32), new_queries(np.arange(n), k)

    def measure(piece: slice) -> None:
        own = Queries(*(field[piece] for field in rough))
        measure_lists(index.points, positions, own)
        own.found[:] = names[own.found]
        sort_lists(own)
        lists.found[piece], lists.squared[piece] = own.found[:, -k:], own.squared[:, -k:]

    in_pieces(measure, n, index.piece_size(n, k, k))
    return lists


def lists_from_all_pairs(
    index: Index, names: Array, k: int, progress: Progress
) -> tuple[Queries, Cells]:
    """Return the k nearest other rows to each position, and a quick way to search again."""
    n = len(index.rows)
    known = _compare_all(index, min(k + _SPARE + k // _NEIGHBOURS_PER_SPARE, n - 1), progress)
    lists, cells = _measured(index, known.lists, names, k), Cells.of(index, known)

    # No unlisted row is roughly nearer than the limit. Where one might still be truly near enough,
    # as among ties, the list is made again.
    doubtful = np.flatnonzero(known.limits[:n] <= _rough_limits(index.points, lists))
    again = new_queries(doubtful, k, within=lists.squared[doubtful, 0])
    cells.answer_all(cells.index.targets(names=names), again)
    lists.found[doubtful], lists.squared[doubtful] = again.found, again.squared
    return lists, cells

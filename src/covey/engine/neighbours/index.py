"""Rows laid out for searching: the one structure behind the graph, the spanning tree and DBSCAN."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.tree import (
    Boxes,
    add_children,
    empty_boxes,
    find_places,
    split_boxes,
)
from covey.engine.kernels.neighbours.components import group_nodes
from covey.engine.kernels.neighbours.distances import NARROW, IndexedRows
from covey.engine.kernels.neighbours.walk import (
    COPIES,
    LONGEST_SORTED,
    MIXED,
    NO_ROW,
    Queries,
    Targets,
    new_scratch,
    walk,
)
from covey.engine.kernels.simd import DOUBLES, LANES
from covey.engine.kernels.tiles import padded
from covey.engine.neighbours.frame import Frame
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import read_only
from covey.engine.sources.threads import in_pieces, in_runs
from covey.errors import InputError

# Judgements, which serve well on blobs, tables and embeddings of 2 to 384 columns.
_QUERIES_AT_ONCE, _LEAST_PIECES = 4096, 16
_CROWDED = 4  # times the mean size of a cell
_KEEPING_WORK = 1000  # multiply-adds that take as long as keeping one neighbour
_COUNTED_PER_KEPT = 64
_LEAST_CALL_WORK = 2**24  # enough to dwarf handing a piece to a thread
_MOST_CALL_WORK = 2**33  # little enough that Ctrl-C is answered promptly
_LEAST_RUN_VALUES = 2**16  # that a thread reads or moves, to be worth waking it
NO_GROUP = NO_ROW


@dataclass(frozen=True)
class Index:
    """Rows are known by their position in the tree, and distances are scaled and squared."""

    rows: Array  # as they were given
    frame: Frame
    points: IndexedRows
    boxes: Boxes
    depth: int

    @property
    def order(self) -> Array:
        """The number of the row at each position."""
        return self.points.order

    def positions(self) -> Array:
        """The position of each row."""
        positions = np.empty(len(self.rows), np.int32)
        positions[self.order] = np.arange(len(self.rows), dtype=np.int32)
        return positions

    def branches(self, size: int) -> Array:
        """For each position, the highest node above it with at most `size` rows, or its leaf."""
        spans, children = self.boxes.spans, self.boxes.children
        sizes = spans[:, 1] - spans[:, 0]
        large = (sizes > size) & (children > 0)
        nodes = np.concatenate([[0], children[large], children[large] + 1])
        nodes = nodes[~large[nodes]]
        nodes = nodes[spans[nodes, 0].argsort()]
        return nodes.astype(np.int32).repeat(sizes[nodes])

    def squared(self, distances: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.square(np.multiply(distances, self.frame.scale))

    def distances(self, squared: Array) -> Array:
        return np.sqrt(squared) / self.frame.scale

    def targets(
        self,
        *,
        names: Array | None = None,
        groups: Array | None = None,
        floors: Array | None = None,
        weights: Array | None = None,
    ) -> Targets:
        """By default a row is named by its position, is a group of its own, and weighs 1."""
        given = {"names": names, "groups": groups, "floors": floors, "weights": weights}
        targets = self._plain_targets._replace(
            **{field: value for field, value in given.items() if value is not None}
        )
        if groups is None:
            return targets
        node_groups = np.empty_like(targets.node_groups)
        group_nodes(self.boxes, groups, targets.floors, node_groups)
        return targets._replace(node_groups=node_groups)

    @cached_property
    def _plain_targets(self) -> Targets:
        n = len(self.rows)
        positions = np.arange(n, dtype=np.int32)
        node_groups = np.full(len(self.boxes.children), MIXED, np.int32)
        return Targets(positions, positions, node_groups, np.zeros(n), np.ones(n))

    @cached_property
    def by_number(self) -> Targets:
        """Targets that are named as the rows were given."""
        return self.targets(names=self.order)

    @cached_property
    def _in_float64(self) -> "Index":
        """For float64 queries among float32 rows. Narrow rows are held so anyway."""
        singles = self.points.singles
        points = self.points._replace(singles=singles[:0], doubles=read_only(singles.astype(float)))
        return replace(self, points=points)

    def piece_size(self, count: int, k: int, rows_met: int | None = None) -> int:
        """How many of `count` queries to answer in one call, if each might meet so many rows."""
        n, columns = self.rows.shape
        work = (rows_met or n) * columns + _KEEPING_WORK * k * math.log2(2 * n)
        shared_out = max(count / _LEAST_PIECES, _LEAST_CALL_WORK / work)
        return padded(math.ceil(min(shared_out, _QUERIES_AT_ONCE, _MOST_CALL_WORK / work)), LANES)

    def answer(self, targets: Targets, queries: Queries, asking: IndexedRows | None = None) -> int:
        """On this thread. Returns how many pairs of rows were compared."""
        scratch = new_scratch(self.points, self.depth)
        compared = walk(self.boxes, self.points, targets, asking or self.points, queries, scratch)
        if queries.found.shape[1] > LONGEST_SORTED:
            sort_lists(queries)
        return compared

    def answer_all(
        self,
        targets: Targets,
        queries: Queries,
        progress: Progress = SILENT,
        asking: IndexedRows | None = None,
    ) -> int:
        """On all cores."""

        def answer(piece: slice) -> int:
            compared = self.answer(targets, Queries(*(field[piece] for field in queries)), asking)
            progress.rows(piece.stop - piece.start)
            return compared

        count, k = queries.found.shape
        if len(queries.lacking):  # Each row that is counted is met on its own.
            counted = min(len(self.rows), queries.lacking.max() / targets.weights.mean())
            k += int(counted) // _COUNTED_PER_KEPT
        progress.expect(count)
        return sum(in_pieces(answer, count, self.piece_size(count, k)))

    def _ready_for(self, rows: Array) -> tuple["Index", IndexedRows]:
        """The index in a float type that holds new rows, and those rows in the tree's order."""
        if rows.ndim != 2 or rows.shape[1] != self.rows.shape[1]:
            raise InputError(f"The rows must have {self.rows.shape[1]} columns.")
        kind = np.result_type(self.rows, rows, np.float32)
        index = self if kind == self.rows.dtype else self._in_float64
        rows = np.ascontiguousarray(rows, kind)

        boxed, places = self.frame.boxed(rows), np.empty(len(rows), np.intp)
        find_places(self.boxes, boxed[: len(rows)], places)
        order = places.argsort().astype(np.int32)
        return index, self.frame.points(rows, boxed[order], order)

    def weight_near(self, rows: Array, radius: float, weights: Array, enough: float) -> Array:
        """The weight within `radius` of each new row. Counting stops once there is `enough`.

        `weights` are in the order in which the indexed rows were given.
        """
        index, asking = self._ready_for(rows)
        within = min(self.squared(radius), np.finfo(np.float64).max)
        queries = new_queries(np.arange(len(rows)), groups=NO_GROUP, within=within, lacking=enough)
        index.answer_all(self.targets(weights=weights[self.order]), queries, asking=asking)
        found = np.empty(len(rows))
        found[asking.order] = enough - queries.lacking
        return found

    def nearest(self, rows: Array, k: int) -> tuple[Array, Array]:
        """The numbers and squared distances, both (m, k), of the rows nearest to new ones."""
        index, asking = self._ready_for(rows)
        order = asking.order
        found, squared = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))

        def answer(piece: slice) -> None:
            queries = new_queries(np.arange(piece.start, piece.stop), k, groups=NO_GROUP)
            index.answer(self.by_number, queries, asking)
            found[order[piece]] = queries.found[:, ::-1]
            squared[order[piece]] = queries.squared[:, ::-1]

        in_pieces(answer, len(rows), self.piece_size(len(rows), k))
        return found, squared


def new_queries(
    rows: Array,
    k: int = 1,
    *,
    groups: Any = None,
    within: Any = np.inf,
    floors: Any = -1.0,
    lacking: Any = None,
) -> Queries:
    """For the rows at these positions. By default each passes over itself alone."""
    count, rows = len(rows), rows.astype(np.int32, copy=False)
    squared = np.empty((count, k))
    squared.T[:] = within
    return Queries(
        rows,
        np.zeros(count, np.int32),
        np.empty(0, np.int32),
        rows if groups is None else np.full(count, groups, np.int32),
        np.full(count, floors, np.float64),
        np.empty(0) if lacking is None else np.full(count, lacking, np.float64),
        np.full((count, k), NO_ROW, np.int32),
        squared,
    )


def sort_lists(queries: Queries) -> None:
    """The farthest first, which is a heap too."""
    found, squared = queries.found, queries.squared
    unsorted = np.flatnonzero((squared[:, 1:] >= squared[:, :-1]).any(axis=1))
    order = np.lexsort((found[unsorted], squared[unsorted]))[:, ::-1]
    for table in (found, squared):
        table[unsorted] = np.take_along_axis(table[unsorted], order, axis=1)


def build_index(rows: Array, frame: Frame | None = None) -> Index:
    """`rows` (n, d) are finite, float32 or float64, and in C order. Wide ones are not copied."""
    if len(rows) >= NO_ROW:
        raise InputError(f"Neighbours can be found among at most {NO_ROW - 1:,} rows.")
    frame = frame or Frame.of(rows)
    boxed = frame.boxed(rows)
    boxes, order, depth = build_boxes(boxed[: len(rows)], frame.leaf_size)
    _mark_copies(rows, order, boxes, frame.leaf_size)
    return Index(rows, frame, frame.points(rows, boxed, order), boxes, depth)


def index_by_cells(index: Index, cells: Array, count: int) -> Index:
    """The same rows in a tree for each cell, whose root is the node of that number.

    `cells` (n,) is by the rows' own numbers.
    """
    n, by_cell = len(cells), cells.argsort(kind="stable").astype(np.int32)
    boxed = np.zeros_like(index.points.boxed)
    boxed[:n] = index.points.boxed[index.positions()[by_cell]]
    # The rows that come to a cell are not near each other, so only a crowded one is worth a tree.
    sizes, leaf_size = np.bincount(cells, minlength=count), _CROWDED * n // count
    boxes, moves, depth = build_boxes(boxed[:n], leaf_size, sizes)
    order = by_cell[moves]
    _mark_copies(index.rows, order, boxes, leaf_size)
    points = index.points._replace(boxed=boxed, order=order)
    if index.frame.axes is not None:
        old = np.append(index.positions()[order], np.arange(n, len(boxed)))
        pairs, steps, norms = points.pairs[old], points.steps[old], points.norms[old]
        points = points._replace(pairs=pairs, steps=steps, norms=norms)
    return Index(index.rows, index.frame, points, boxes, depth)


def build_boxes(rows: Array, leaf_size: int, sizes: Any = None) -> tuple[Boxes, Array, int]:
    """Reorder float64 `rows` in place. Returns their tree, their old numbers and the depth.

    With `sizes`, each run of that many rows gets a tree of its own.
    """
    order = np.arange(len(rows), dtype=np.int32)
    ends = np.cumsum(len(rows) if sizes is None else sizes)
    # Room costs nothing until it is touched.
    boxes = empty_boxes(2 * len(rows) + len(ends), rows.shape[1])
    boxes.spans[: len(ends)] = np.column_stack([np.append(0, ends[:-1]), ends])
    first, free, depth = 0, len(ends), 0

    def split(run: slice) -> None:
        box = np.empty((2, padded(rows.shape[1], DOUBLES)))
        split_boxes(rows, order, leaf_size, boxes, first + run.start, first + run.stop, box)

    while first < free:  # A level at a time, so that Ctrl-C is answered.
        in_runs(split, free - first, 1 + (free - first) * _LEAST_RUN_VALUES // (rows.size + 1))
        first, free = free, add_children(boxes, first, free)
        depth += 1
    return Boxes(*(field[:free].copy() for field in boxes)), order, depth


def _mark_copies(rows: Array, order: Array, boxes: Boxes, leaf_size: int) -> None:
    """A leaf too full is one that could not be split. If its rows are equal, few need be read."""
    sizes = boxes.spans[:, 1] - boxes.spans[:, 0]
    for leaf in np.flatnonzero((boxes.children < 0) & (sizes > leaf_size)).tolist():
        members = order[slice(*boxes.spans[leaf])]
        members.sort()
        if rows.shape[1] <= NARROW or (rows[members] == rows[members[0]]).all():
            boxes.children[leaf] = COPIES

"""Rows laid out for searching: the one structure behind the graph, the spanning tree and DBSCAN."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.nearest.tree import Boxes, empty_boxes, find_places, split_boxes
from covey.kernels.neighbours.components import group_nodes
from covey.kernels.neighbours.walk import (
    COPIES,
    LONGEST_SORTED,
    MIXED,
    NARROW,
    NOBODY,
    STEPS,
    Points,
    Queries,
    Targets,
    new_scratch,
    walk,
)
from covey.kernels.simd import LANES
from covey.kernels.tiles import Array, padded
from covey.progress import SILENT, Progress
from covey.sources.base import read_only
from covey.sources.blas import one_blas_thread
from covey.sources.threads import reduce_in_order
from covey.stats.projection import leading_space

# Chosen by measurement on blobs, tables and embeddings of 2 to 384 columns.
_NARROW_LEAF, _WIDE_LEAF = 32, 64
_AXIS_SAMPLE, _AXIS_STEPS = 1024, 2
_QUERIES_AT_ONCE = 4096
_KEEPING_WORK = 1000  # multiply-adds that take as long as keeping one neighbour
_VALUES_AT_ONCE = 2**16  # so that a piece stays in cache
_MOST_CALL_WORK = 2**33  # multiply-adds: little enough that Ctrl-C is answered promptly
# The largest value is scaled to about 2 to this power, which leaves room on both sides for
# squares in float64 and float32.
_NARROW_EXPONENT, _WIDE_EXPONENT = 200, 30
_LEAST_LENGTH = 1e-9  # of a scaled wide row, so that products of steps do not underflow float32
_OVERREAD = 3  # The walk takes four rows at a time.
NO_GROUP = NOBODY


def in_pieces(work: Callable[[slice], Any], count: int, size: int) -> list[Any]:
    """`work` on each run of `size` out of `count` items, spread over the cores."""
    pieces = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    return reduce_in_order(lambda piece: [work(piece)], pieces, operator.iadd) if pieces else []


@dataclass(frozen=True)
class Frame:
    """How rows become `Points`. Narrow rows are only scaled, by a power of two, which is exact."""

    scale: float
    origin: Array | None = None  # (d,)
    axes: Array | None = None  # (d, NARROW) orthonormal

    @classmethod
    def of(cls, rows: Array) -> "Frame":
        largest = max(float(rows.max()), -float(rows.min()))
        if rows.shape[1] <= NARROW:
            return cls(_scale_for(largest, _NARROW_EXPONENT))
        sample = rows[:: -(-len(rows) // _AXIS_SAMPLE)].astype(np.float64)
        origin = np.median(sample[::8], axis=0)  # No stray value can drag it away from the rest.
        axes = leading_space(sample - origin, np.zeros(len(origin)), NARROW, _AXIS_STEPS)
        return cls(_scale_for(largest, _WIDE_EXPONENT), origin, axes)

    def boxed(self, rows: Array) -> Array:
        """The coordinates that the tree is built on. No distance grows in them."""
        boxed = np.zeros((len(rows) + _OVERREAD, min(rows.shape[1], NARROW)))
        if self.axes is None:
            with np.errstate(over="ignore"):
                np.multiply(rows, self.scale, out=boxed[: len(rows)], dtype=np.float64)
            return boxed

        @np.errstate(all="ignore")
        def project(piece: slice) -> None:
            boxed[piece] = self._centred(rows[piece]) @ self.axes

        with one_blas_thread():
            in_pieces(project, len(rows), 1 + _VALUES_AT_ONCE // rows.shape[1])
        return boxed

    def _centred(self, rows: Array) -> Array:
        centred = rows - self.origin
        centred *= self.scale
        return centred

    def points(self, rows: Array, boxed: Array, order: Array) -> Points:
        """`boxed` is in `order` already, and `rows` are not."""
        count, width = (0, 0) if self.axes is None else (len(rows), rows.shape[1])
        halves = np.zeros((count + _OVERREAD, padded(width, 2)), np.int16)
        steps, norms = np.zeros((2, count + _OVERREAD), np.float32)

        @np.errstate(all="ignore")  # New rows may overflow the frame. Then nothing is ruled out.
        def round_rows(piece: slice) -> None:
            values = self._centred(rows[order[piece]])
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
            steps[piece] = (lengths + _LEAST_LENGTH) / STEPS
            spacing = steps[piece].astype(np.float64)
            values *= (1 / spacing)[:, None]
            halves[piece, :width] = np.rint(values, out=values)
            norms[piece] = np.einsum("ij,ij->i", values, values) * spacing**2

        in_pieces(round_rows, count, 1 + _VALUES_AT_ONCE // rows.shape[1])
        singles, doubles = (
            read_only(rows if count and rows.dtype == kind else np.empty((0, 0), kind))
            for kind in (np.float32, np.float64)
        )
        pairs = halves.view(np.int32)
        return Points(boxed, order, singles, doubles, pairs, steps, norms, self.scale)


def _scale_for(largest: float, exponent: int) -> float:
    return math.ldexp(1.0, min(exponent - math.frexp(largest)[1], 1000))


@dataclass(frozen=True)
class Index:
    """Rows are known by their position in the tree, and distances are scaled and squared."""

    rows: Array  # as they were given
    frame: Frame
    points: Points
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
        n = len(self.rows)
        positions = np.arange(n, dtype=np.int32)
        floors = np.zeros(n) if floors is None else floors
        node_groups = np.full(len(self.boxes.children), MIXED, np.int32)
        if groups is not None:
            group_nodes(self.boxes, groups, floors, node_groups)
        return Targets(
            positions if names is None else names,
            positions if groups is None else groups,
            node_groups,
            floors,
            np.ones(n) if weights is None else weights,
        )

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

    def piece_size(self, k: int, rows_met: int | None = None) -> int:
        """How many queries to answer in one call, if each might meet so many rows."""
        n, columns = self.rows.shape
        work = (rows_met or n) * columns + _KEEPING_WORK * k * math.log2(2 * n)
        size = min(_QUERIES_AT_ONCE, _MOST_CALL_WORK / work)
        return padded(math.ceil(size), LANES)

    def answer(self, targets: Targets, queries: Queries, asking: Points | None = None) -> int:
        """On this thread. Returns how many rows were compared with a tile."""
        scratch = new_scratch(self.points, self.depth)
        compared = walk(self.boxes, self.points, targets, asking or self.points, queries, scratch)
        if queries.found.shape[1] > LONGEST_SORTED:
            order = np.lexsort((queries.found, queries.squared))[:, ::-1]
            for table in (queries.found, queries.squared):
                table[:] = np.take_along_axis(table, order, axis=1)
        return compared

    def answer_all(self, targets: Targets, queries: Queries, progress: Progress = SILENT) -> int:
        """Queries from the index's own rows, on all cores."""

        def answer(piece: slice) -> int:
            compared = self.answer(targets, Queries(*(field[piece] for field in queries)))
            progress.rows(piece.stop - piece.start)
            return compared

        progress.expect(len(queries.rows))
        return sum(in_pieces(answer, len(queries.rows), self.piece_size(queries.found.shape[1])))

    def nearest(self, rows: Array, k: int) -> tuple[Array, Array]:
        """The numbers and squared distances, both (m, k), of the rows nearest to new ones."""
        if rows.ndim != 2 or rows.shape[1] != self.rows.shape[1]:
            raise InputError(f"The rows must have {self.rows.shape[1]} columns.")
        kind = np.result_type(self.rows, rows, np.float32)
        index = self if kind == self.rows.dtype else self._in_float64
        rows = np.ascontiguousarray(rows, kind)

        boxed, places = self.frame.boxed(rows), np.empty(len(rows), np.intp)
        find_places(self.boxes, boxed[: len(rows)], places)
        order = places.argsort().astype(np.int32)
        asking = self.frame.points(rows, boxed[order], order)
        found, squared = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))

        def answer(piece: slice) -> None:
            queries = new_queries(np.arange(piece.start, piece.stop), k, groups=NO_GROUP)
            index.answer(self.by_number, queries, asking)
            found[order[piece]] = queries.found[:, ::-1]
            squared[order[piece]] = queries.squared[:, ::-1]

        in_pieces(answer, len(rows), self.piece_size(k))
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
        rows if groups is None else np.full(count, groups, np.int32),
        np.full(count, floors, np.float64),
        np.empty(0) if lacking is None else np.full(count, lacking, np.float64),
        np.full((count, k), NOBODY, np.int32),
        squared,
    )


def build_index(rows: Array) -> Index:
    """`rows` (n, d) are finite, float32 or float64, and in C order. Wide ones are not copied."""
    if len(rows) >= NOBODY:
        raise InputError(f"Neighbours can be found among at most {NOBODY - 1:,} rows.")
    frame = Frame.of(rows)
    boxed, leaf_size = frame.boxed(rows), _NARROW_LEAF if frame.axes is None else _WIDE_LEAF
    boxes, order, depth = build_boxes(boxed[: len(rows)], leaf_size)
    _mark_copies(rows, order, boxes, leaf_size)
    return Index(rows, frame, frame.points(rows, boxed, order), boxes, depth)


def build_boxes(rows: Array, leaf_size: int) -> tuple[Boxes, Array, int]:
    """Reorder float64 `rows` in place. Returns their tree, their old numbers and the depth."""
    order = np.arange(len(rows), dtype=np.int32)
    boxes = empty_boxes(2 * len(rows), rows.shape[1])  # Room costs nothing until it is touched.
    boxes.spans[0] = 0, len(rows)
    first, free, depth = 0, 1, 0
    while first < free:  # A level at a time, so that Ctrl-C is answered.
        first, free = free, split_boxes(rows, order, leaf_size, boxes, first, free, free)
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

"""The weighted rows that medoids are chosen from and judged on: coordinates, or a matrix."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.metrics import (
    COSINE,
    HAVERSINE,
    MANHATTAN,
    TILE_ROWS,
    Points,
    TwoNearest,
    as_tile,
    fill_table,
)
from covey.engine.kernels.simd import WIDE
from covey.engine.kernels.tiles import FLOAT32_ROUNDING, UNDERFLOWED, aligned, padded
from covey.engine.neighbours.metrics import as_block, as_points, columns_as_points, nearest_points
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import reduce_in_order

# Judgements of cost. From so many columns, a distance is quicker to read than to compute.
_WIDE_COLUMNS, _CACHE_BYTES = 96, 2**27
_COLUMNS_PER_ROW = 16  # as dear as what is done with a distance once it is known
_THREAD_WORK = 2**21  # multiply-adds in a tile, below which threads gain nothing


def in_tiles(candidates: Array, size: int = TILE_ROWS) -> list[Array]:
    return [candidates[at : at + size] for at in range(0, len(candidates), size)]


@dataclass(frozen=True)
class ApproximateRows:
    """The rows in float32, for the filter that rules out most swaps."""

    points: Points
    scale: float = 1.0  # by which its distances exceed the exact ones
    error: float = 0.0  # how far rounding the rows can put out a weighted sum of its distances


class Dissimilarities(ABC):
    """Distances from the rows to candidate medoids, a tile of candidates at a time."""

    points: Points
    symmetric: bool

    def __init__(self, source: MemorySource) -> None:
        self.rows = source.rows
        weights = source.weights if len(source.weights) else np.ones(source.n_rows)
        self.weights = weights / weights.max()

    def among(self, chosen: Array) -> Points:
        return Points(self.points.values[chosen], self.points.metric, self.points.scale)

    @cached_property
    @abstractmethod
    def approximate(self) -> ApproximateRows: ...

    def table(self, chosen: Array) -> Array:
        """The float64 distances among these m rows, as tiles (tiles, m, TILE_ROWS)."""
        tiles, points = in_tiles(chosen), self.among(chosen)
        table = aligned(len(tiles), len(chosen), 2 * TILE_ROWS).view(np.float64)

        def measure(at: int) -> None:
            first = at * TILE_ROWS if self.symmetric else 0
            tile = self.tile(np.resize(tiles[at], TILE_ROWS))
            fill_table(tile, points._replace(values=points.values[first:]), table[at, first:])
            for later in range(at + 1, len(tiles) if self.symmetric else 0):
                square = table[at, later * TILE_ROWS : (later + 1) * TILE_ROWS]
                table[later, first : first + TILE_ROWS, : len(square)] = square.T

        reduce_in_order(measure, range(len(tiles)), lambda *_: None, threads=self.threads)
        return read_only(table)

    @property
    def threads(self) -> int | None:
        """For work on tiles: None for all, if a tile is worth a thread."""
        n, columns = self.points.values.shape
        return None if n * (columns + _COLUMNS_PER_ROW) * TILE_ROWS >= _THREAD_WORK else 1

    @abstractmethod
    def tile(self, candidates: Array) -> Array:
        """A float64 tile of these rows."""

    @abstractmethod
    def approximate_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        """For a quick filter: a tile, the lane from which it holds these rows, and all points."""

    @abstractmethod
    def every_candidate(self, generator: np.random.Generator) -> Array:
        """The rows that can be medoids, in the order in which to try them."""

    @abstractmethod
    def nearest(self, which: Array, medoids: Array) -> TwoNearest:
        """The nearest medoids to the rows numbered `which`."""


class FromCoordinates(Dissimilarities):
    symmetric = True

    def __init__(self, source: MemorySource, metric: str) -> None:
        super().__init__(source)
        self.points = as_points(as_block(self.rows), metric)
        self._cache: dict[bytes, Array] = {}

    @cached_property
    def approximate(self) -> ApproximateRows:
        values, metric, scale = self.points.values, self.points.metric, 1.0
        few = np.sort(values[:: 1 + len(values) // 16], axis=0)
        centred = values - few[len(few) // 2]  # A stray row would drag a mean away from the rest.
        if metric not in (COSINE, HAVERSINE):  # These do not grow in step with the scale.
            scale = math.ldexp(1.0, min(500, 30 - math.frexp(np.abs(centred).max())[1]))
            centred *= scale
        lengths = np.linalg.norm(centred, 1 if metric == MANHATTAN else 2, axis=1)
        error = float((self.weights * (4 * FLOAT32_ROUNDING * lengths + UNDERFLOWED)).sum())
        return ApproximateRows(
            self.points._replace(values=centred.astype(np.float32)), scale, error
        )

    def tile(self, candidates: Array) -> Array:
        return as_tile(self.points.values[candidates].T)

    def approximate_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        if self.rows.shape[1] < _WIDE_COLUMNS:
            return self._coordinates(candidates), 0, self.approximate.points
        lines = columns_as_points(np.arange(len(self.rows)), np.float32)
        return self._distances(candidates), 0, lines

    def _coordinates(self, candidates: Array) -> Array:
        return as_tile(self.approximate.points.values[candidates].T, single=True)

    def _distances(self, candidates: Array) -> Array:
        """From every row to the candidates, kept for the next pass if there is room."""
        if (table := self._cache.get(key := candidates.tobytes())) is None:
            table = aligned(len(self.rows), padded(len(candidates)))
            fill_table(self._coordinates(candidates), self.approximate.points, table)
            if (len(self._cache) + 1) * table.nbytes <= _CACHE_BYTES:
                self._cache[key] = table
        return read_only(table)

    def every_candidate(self, generator: np.random.Generator) -> Array:
        return generator.permutation(np.flatnonzero(self.weights))

    def nearest(self, which: Array, medoids: Array) -> TwoNearest:
        return nearest_points(as_block(self.rows.take(which, axis=0)), self.among(medoids))


class FromMatrix(Dissimilarities):
    """A square matrix, whose columns hold the distances to each candidate."""

    symmetric = False

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        self.points = columns_as_points(np.arange(source.n_rows))

    @cached_property
    def approximate(self) -> ApproximateRows:
        return ApproximateRows(columns_as_points(np.arange(len(self.rows)), self.rows.dtype))

    def tile(self, candidates: Array) -> Array:
        tile = np.zeros((len(self.rows), padded(len(candidates), WIDE)))
        tile[:, : len(candidates)] = self.rows.take(candidates, axis=1)
        return read_only(tile)

    def approximate_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        if len(candidates) == TILE_ROWS and (np.diff(candidates) == 1).all():
            return self.rows, int(candidates[0]), self.approximate.points
        gathered = self.rows.take(np.resize(candidates, TILE_ROWS), axis=1)
        return read_only(gathered), 0, self.approximate.points

    def every_candidate(self, generator: np.random.Generator) -> Array:
        # Neighbouring columns stay together, so that the matrix is read where it lies.
        *whole, last = in_tiles(np.flatnonzero(self.weights))
        return np.concatenate([whole[at] for at in generator.permutation(len(whole))] + [last])

    def nearest(self, which: Array, medoids: Array) -> TwoNearest:
        distances = as_block(self.rows[which[:, None], medoids])
        return nearest_points(distances, columns_as_points(np.arange(len(medoids))))

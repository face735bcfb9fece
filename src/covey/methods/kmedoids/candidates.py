"""The weighted rows that medoids are chosen from and judged on: coordinates, or a matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.kernels.nearest.metrics import (
    COSINE,
    MANHATTAN,
    TILE_ROWS,
    Nearest,
    Points,
    as_tile,
    fill_table,
)
from covey.kernels.simd import WIDE
from covey.kernels.tiles import FLOAT32_ROUNDING, UNDERFLOWED, Array, aligned, padded
from covey.neighbours.metrics import as_block, as_points, columns_as_points, nearest_points
from covey.sources.base import read_only
from covey.sources.memory import MemorySource
from covey.sources.threads import reduce_in_order

_CACHE_BYTES = 2**27
_WIDE_COLUMNS = 96  # from which a distance is quicker to read than to compute again
_TABLE_ROWS = 640  # up to which a table saves more in the interpreter than it costs to fill
_THREAD_WORK = 2**24


def in_tiles(candidates: Array, size: int = TILE_ROWS) -> list[Array]:
    return [candidates[at : at + size] for at in range(0, len(candidates), size)]


def _empty_table(n: int) -> Array:
    return aligned(padded(n, TILE_ROWS) // TILE_ROWS, n, 2 * TILE_ROWS).view(np.float64)


@dataclass(frozen=True)
class Rough:
    """The rows as a quick filter sees them."""

    points: Points
    zoom: float = 1.0  # by which its distances exceed the exact ones
    error: float = 0.0  # how far rounding the rows can put out a weighted sum of its distances


class Pool(ABC):
    points: Points

    def __init__(self, source: MemorySource) -> None:
        self.rows = source.rows
        weights = source.weights if len(source.weights) else np.ones(source.n_rows)
        self.weights = weights / weights.max()
        self._kept: dict[bytes, Array] = {}

    def _remembered(self, candidates: Array, make: Callable[[Array], Array]) -> Array:
        """A tile of distances that is dear to make, kept for the next pass if there is room."""
        if (tile := self._kept.get(key := candidates.tobytes())) is None:
            tile = make(candidates)
            if (len(self._kept) + 1) * tile.nbytes <= _CACHE_BYTES:
                self._kept[key] = tile
        return tile

    def among(self, chosen: Array) -> Points:
        return Points(self.points.values[chosen], self.points.metric, self.points.scale)

    @property
    def suits_a_table(self) -> bool:
        return len(self.rows) <= _TABLE_ROWS

    @cached_property
    @abstractmethod
    def rough(self) -> Rough: ...

    @abstractmethod
    def table(self, chosen: Array) -> Array:
        """The float64 distances among these m rows, as tiles (tiles, m, TILE_ROWS)."""

    @abstractmethod
    def tile(self, candidates: Array) -> Array:
        """A float64 tile of these rows."""

    @abstractmethod
    def rough_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        """For a quick filter: a tile, the lane from which it holds these rows, and all points."""

    @abstractmethod
    def every_candidate(self, generator: np.random.Generator) -> Array:
        """The rows that can be medoids, in the order in which to try them."""

    @abstractmethod
    def nearest(self, which: Array, medoids: Array) -> Nearest:
        """The nearest medoids to the rows numbered `which`."""


class RowPool(Pool):
    """Coordinates."""

    def __init__(self, source: MemorySource, metric: str) -> None:
        super().__init__(source)
        self.points = as_points(as_block(self.rows), metric)

    @property
    def suits_a_table(self) -> bool:
        n, columns = self.rows.shape
        return super().suits_a_table or (columns >= _WIDE_COLUMNS and 8 * n * n <= _CACHE_BYTES)

    @cached_property
    def rough(self) -> Rough:
        values, metric, zoom = self.points.values, self.points.metric, 1.0
        few = np.sort(values[:: 1 + len(values) // 16], axis=0)
        centred = values - few[len(few) // 2]  # A stray row would drag a mean away from the rest.
        if metric != COSINE:
            zoom = math.ldexp(1.0, min(500, 30 - math.frexp(np.abs(centred).max())[1]))
            centred *= zoom
        lengths = np.linalg.norm(centred, 1 if metric == MANHATTAN else 2, axis=1)
        error = float((self.weights * (4 * FLOAT32_ROUNDING * lengths + UNDERFLOWED)).sum())
        return Rough(self.points._replace(values=centred.astype(np.float32)), zoom, error)

    def table(self, chosen: Array) -> Array:
        points, table = self.among(chosen), _empty_table(len(chosen))

        def fill(tile: int) -> None:
            """Its distances to the rows up to its own, which by symmetry complete earlier tiles."""
            own = slice(tile * TILE_ROWS, (tile + 1) * TILE_ROWS)
            lanes, earlier = points.values[own].T, points._replace(values=points.values[: own.stop])
            count, block = lanes.shape[1], table[tile, : own.start]
            fill_table(as_tile(lanes), earlier, table[tile, : own.stop])
            table[:tile, own] = block.reshape(tile, TILE_ROWS, TILE_ROWS).mT[:, :count]

        threads = 1 if len(chosen) * points.values.size < _THREAD_WORK else None
        reduce_in_order(fill, range(len(table))[::-1], lambda *_: None, threads=threads)
        return read_only(table)

    def tile(self, candidates: Array) -> Array:
        return as_tile(self.points.values[candidates].T)

    def rough_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        if self.rows.shape[1] < _WIDE_COLUMNS:
            return self._coordinates(candidates), 0, self.rough.points
        lines = columns_as_points(np.arange(len(self.rows)), np.float32)
        return self._remembered(candidates, self._distances), 0, lines

    def _coordinates(self, candidates: Array) -> Array:
        return as_tile(self.rough.points.values[candidates].T, single=True)

    def _distances(self, candidates: Array) -> Array:
        table = aligned(len(self.rows), padded(len(candidates)))
        fill_table(self._coordinates(candidates), self.rough.points, table)
        return read_only(table)

    def every_candidate(self, generator: np.random.Generator) -> Array:
        return generator.permutation(np.flatnonzero(self.weights))

    def nearest(self, which: Array, medoids: Array) -> Nearest:
        return nearest_points(as_block(self.rows.take(which, axis=0)), self.among(medoids))


class MatrixPool(Pool):
    """A square matrix, whose columns hold the distances to each candidate."""

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        self.points = columns_as_points(np.arange(source.n_rows))

    @cached_property
    def rough(self) -> Rough:
        return Rough(columns_as_points(np.arange(len(self.rows)), self.rows.dtype))

    def table(self, chosen: Array) -> Array:
        table, rows = _empty_table(len(chosen)), self.rows.take(chosen, axis=0)
        for tile, some in zip(table, in_tiles(chosen), strict=True):
            tile[:, : len(some)], tile[:, len(some) :] = rows[:, some], 0
        return read_only(table)

    def tile(self, candidates: Array) -> Array:
        tile = np.zeros((len(self.rows), padded(len(candidates), WIDE)))
        tile[:, : len(candidates)] = self.rows.take(candidates, axis=1)
        return read_only(tile)

    def rough_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        if len(candidates) == TILE_ROWS and (np.diff(candidates) == 1).all():
            return self.rows, int(candidates[0]), self.rough.points
        return self._remembered(candidates, self._gathered), 0, self.rough.points

    def _gathered(self, candidates: Array) -> Array:
        return read_only(self.rows.take(np.resize(candidates, TILE_ROWS), axis=1))

    def every_candidate(self, generator: np.random.Generator) -> Array:
        # Neighbouring columns stay together, so that the matrix is read where it lies.
        *whole, last = in_tiles(np.flatnonzero(self.weights))
        return np.concatenate([whole[at] for at in generator.permutation(len(whole))] + [last])

    def nearest(self, which: Array, medoids: Array) -> Nearest:
        distances = as_block(self.rows[which[:, None], medoids])
        return nearest_points(distances, columns_as_points(np.arange(len(medoids))))

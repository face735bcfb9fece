"""The weighted rows that medoids are chosen from and judged on: coordinates, or a matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from covey.algorithms.metrics import as_block, as_points, columns_as_points, nearest_points
from covey.kernels.metrics import TILE_ROWS, Nearest, Points, as_tile, fill_table
from covey.kernels.simd import DOUBLES
from covey.kernels.tiles import FLOAT32_ROUNDING, UNDERFLOWED, Array, aligned, padded
from covey.sources.base import read_only
from covey.sources.memory import MemorySource

_CACHE_BYTES = 2**27
_WIDE_COLUMNS = 96  # from which a distance is quicker to read than to compute again


def in_tiles(candidates: Array, size: int = TILE_ROWS) -> list[Array]:
    return [candidates[at : at + size] for at in range(0, len(candidates), size)]


class Pool(ABC):
    points: Points
    zoom = 1.0  # by which rough distances exceed those of `points`
    rough_error = 0.0  # how far rounding the rows can put out a weighted sum of rough distances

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
        values = self.points.values
        few = np.sort(values[:: 1 + len(values) // 16], axis=0)
        centred = values - few[len(few) // 2]  # A stray row would drag a mean away from the rest.
        if metric != "cosine":
            self.zoom = math.ldexp(1.0, min(500, 30 - math.frexp(np.abs(centred).max())[1]))
            centred *= self.zoom
        self._rough = self.points._replace(values=centred.astype(np.float32))
        self._lines = columns_as_points(np.arange(len(values)), np.float32)
        lengths = np.linalg.norm(centred, 1 if metric == "manhattan" else 2, axis=1)
        self.rough_error = float(
            (self.weights * (4 * FLOAT32_ROUNDING * lengths + UNDERFLOWED)).sum()
        )

    def tile(self, candidates: Array) -> Array:
        return as_tile(self.points.values[candidates].T)

    def rough_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        if self.rows.shape[1] < _WIDE_COLUMNS:
            return self._coordinates(candidates), 0, self._rough
        return self._remembered(candidates, self._distances), 0, self._lines

    def _coordinates(self, candidates: Array) -> Array:
        return as_tile(self._rough.values[candidates].T, single=True)

    def _distances(self, candidates: Array) -> Array:
        table = aligned(len(self.rows), padded(len(candidates)))
        fill_table(self._coordinates(candidates), self._rough, table)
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
        self._rough = columns_as_points(np.arange(source.n_rows), source.dtype)

    def tile(self, candidates: Array) -> Array:
        whole_vectors = np.resize(candidates, padded(len(candidates), DOUBLES))
        return read_only(self.rows.take(whole_vectors, axis=1).astype(np.float64, copy=False))

    def rough_tile(self, candidates: Array) -> tuple[Array, int, Points]:
        if len(candidates) == TILE_ROWS and (np.diff(candidates) == 1).all():
            return self.rows, int(candidates[0]), self._rough
        return self._remembered(candidates, self._gathered), 0, self._rough

    def _gathered(self, candidates: Array) -> Array:
        return read_only(self.rows.take(np.resize(candidates, TILE_ROWS), axis=1))

    def every_candidate(self, generator: np.random.Generator) -> Array:
        # Neighbouring columns stay together, so that the matrix is read where it lies.
        *whole, last = in_tiles(np.flatnonzero(self.weights))
        return np.concatenate([whole[at] for at in generator.permutation(len(whole))] + [last])

    def nearest(self, which: Array, medoids: Array) -> Nearest:
        distances = as_block(self.rows[which[:, None], medoids])
        return nearest_points(distances, columns_as_points(np.arange(len(medoids))))

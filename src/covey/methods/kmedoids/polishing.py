"""Better medoids than a sample holds: rows from all the data that lie close to its medoids."""

from dataclasses import dataclass

import numpy as np

from covey.kernels.nearest.metrics import Points
from covey.kernels.tiles import Array
from covey.methods.kmedoids.candidates import RowPool
from covey.neighbours.metrics import nearest_points
from covey.sources.base import Block, Source, Step

# The ideal centre is about as far from a sample's medoid as the medoid's nearest sampled rows are.
_SAMPLED_NEIGHBOURS = 3
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class _Nearby(Step[tuple[Array, Array]]):
    """Rows within reach of their medoid, with keys by which a random `count` of them are kept."""

    medoids: Points
    reach: Array
    count: int

    def visit(self, block: Block) -> tuple[Array, Array]:
        near = nearest_points(block, self.medoids)
        rows = np.flatnonzero((near.first > 0) & (near.first < self.reach[near.labels]))
        rows = rows[block.weights[rows] > 0] if len(block.weights) else rows
        return self._thinned((rows + block.start).astype(np.uint64) * _SCRAMBLE, block.rows[rows])

    def merge(
        self, earlier: tuple[Array, Array], later: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        return self._thinned(np.r_[earlier[0], later[0]], np.r_[earlier[1], later[1]])

    def _thinned(self, keys: Array, rows: Array) -> tuple[Array, Array]:
        kept = keys.argsort()[: self.count]
        return keys[kept], rows[kept]


def rows_near_medoids(source: Source, pool: RowPool, medoids: Array, count: int) -> Array:
    """At most `count` rows of `source`, found in one pass."""
    near = pool.nearest(np.arange(len(pool.rows)), medoids)
    order = np.lexsort((near.first, near.labels))
    sizes = np.bincount(near.labels, minlength=len(medoids))
    ranks = sizes.cumsum() - sizes + np.minimum(sizes - 1, _SAMPLED_NEIGHBOURS)
    return source.apply(_Nearby(pool.among(medoids), near.first[order[ranks]], count))[1]

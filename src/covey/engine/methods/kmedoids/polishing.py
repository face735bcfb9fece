"""Better medoids than a sample holds: rows from all the data that lie close to its medoids."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.nearest.metrics import Points
from covey.engine.methods.kmedoids.dissimilarities import FromCoordinates
from covey.engine.neighbours.metrics import nearest_points
from covey.engine.sources.base import Block, Collect, Source
from covey.engine.sources.sampling import Sampler

# The ideal centre is about as far from a sample's medoid as the medoid's nearest sampled rows are.
_SAMPLED_NEIGHBOURS = 3


@dataclass
class _Nearby(Collect[Array]):
    """The sampled rows that are within reach of their medoid."""

    medoids: Points
    reach: Array
    sampler: Sampler

    def visit(self, block: Block) -> list[Array]:
        near, drawn = nearest_points(block, self.medoids), self.sampler.draw(block)[0]
        distances = near.first[drawn]
        return [block.rows[drawn[(distances > 0) & (distances < self.reach[near.labels[drawn]])]]]


def rows_near_medoids(
    source: Source, data: FromCoordinates, medoids: Array, count: int, seed: int
) -> Array:
    """Up to about `count` rows of `source`, found in one pass."""
    near = data.nearest(np.arange(len(data.rows)), medoids)
    order = np.lexsort((near.first, near.labels))
    sizes = np.bincount(near.labels, minlength=len(medoids))
    ranks = sizes.cumsum() - sizes + np.minimum(sizes - 1, _SAMPLED_NEIGHBOURS)
    reach = near.first[order[ranks]]
    within = np.count_nonzero(near.first <= reach[near.labels]) / len(data.rows)
    sampler = Sampler.of(source, count / within, seed)
    return np.concatenate(source.apply(_Nearby(data.among(medoids), reach, sampler)))

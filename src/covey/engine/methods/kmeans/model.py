"""The model of k-means: centres whose loss is a sum of squares."""

from covey.engine.arrays import Array
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.kmeans.backends import backend_for
from covey.engine.neighbours.nearest_centre import distance_table
from covey.engine.sources.base import RowFunction, Source
from covey.engine.sources.sphere import under_metric


class NearestMean(NearestCentre):
    """Under "cosine", that distance takes the place of the squared one."""

    @property
    def loss_name(self) -> str:
        return "SSE" if self.metric == "euclidean" else "distance"

    def _labeller(self, source: Source) -> RowFunction:
        if self.metric == "euclidean" or source.spherical:
            return backend_for(source).labeller(self.points)
        return super()._labeller(source)

    def distances(self, source: Source) -> Array:
        self.require_columns(source.n_columns)
        return distance_table(under_metric(source, self.metric), self.points)

    def loss(self, source: Source) -> float:
        self.require_columns(source.n_columns)
        return backend_for(under_metric(source, self.metric)).loss(self.points)

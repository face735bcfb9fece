"""Clusters of any shape as a few means each. A row goes to the cluster of the nearest."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from covey.engine.arrays import Array
from covey.engine.methods.affinities import affinities_to_nearest
from covey.engine.methods.model import Model
from covey.engine.neighbours.nearest_centre import nearest_labeller
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.sources.sphere import METRICS, under_metric
from covey.engine.stored import indices, numbers


def _write_labels(nearest: RowFunction, clusters: Array, block: Block, labels: Array) -> None:
    nearest(block, labels)
    labels[:] = clusters[labels]


@dataclass(frozen=True)
class Prototypes(Model):
    kind = "prototypes"
    points: Array  # (m, d); of length 1 under "cosine"
    clusters: Array  # (m,)
    means: Array  # (k, d)
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        self._require_metric(METRICS)

    @property
    def centres(self) -> Array:
        return self.means

    @property
    def n_clusters(self) -> int:
        return len(self.means)

    @property
    def n_columns(self) -> int:
        return self.points.shape[1]

    def _view(self, source: Source) -> Source:
        return under_metric(source, self.metric)

    def _labeller(self, source: Source) -> RowFunction:
        return partial(_write_labels, nearest_labeller(source, self.points), self.clusters)

    def log_affinities(self, rows: Array) -> Array:
        return affinities_to_nearest(rows, self.points, self.clusters, self.n_clusters, self.metric)

    def fields(self) -> dict[str, Any]:
        return {
            "centres": self.means,
            "prototypes": self.points,
            "groups": self.clusters,
            "metric": self.metric,
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        means = numbers(fields["centres"], None, None)
        points = numbers(fields["prototypes"], None, means.shape[1])
        return cls(
            points, indices(fields["groups"], len(points), len(means)), means, fields["metric"]
        )

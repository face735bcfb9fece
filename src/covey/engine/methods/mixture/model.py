"""A mixture as a model. It may see only some columns, and several components may be one cluster."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import best_of_each
from covey.engine.methods.mixture.expectation import write_labels
from covey.engine.methods.mixture.gaussians import Mixture, is_diagonal
from covey.engine.methods.model import Model
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, RowFunction, Source, read_only
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stats.projection import Projection
from covey.engine.stored import indices, numbers


@dataclass(frozen=True)
class Subspace:
    """Some of `width` columns, perhaps projected on a few axes."""

    width: int
    columns: Array
    projection: Projection | None = None

    @property
    def is_whole(self) -> bool:
        return len(self.columns) == self.width and not self.projection

    def __call__(self, rows: Array) -> Array:
        rows = rows if len(self.columns) == self.width else rows.take(self.columns, axis=1)
        return self.projection(rows) if self.projection else rows


@dataclass(frozen=True)
class Components(Model):
    """A row goes to the cluster of its likeliest component."""

    kind = "components"
    mixture: Mixture  # in the subspace
    clusters: Array  # of each component
    means: Array  # of each cluster, in all columns
    subspace: Subspace

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        k, columns = mixture.means.shape
        return cls(mixture, np.arange(k), mixture.means, Subspace(columns, np.arange(columns)))

    @property
    def centres(self) -> Array:
        return self.means

    @property
    def n_clusters(self) -> int:
        return len(self.means)

    @property
    def n_columns(self) -> int:
        return self.subspace.width

    @property
    def covariances(self) -> Array | None:
        mixture = self.mixture
        if not (self.subspace.is_whole and np.array_equal(mixture.means, self.means)):
            return None
        return mixture.stack[:, 0] if is_diagonal(mixture.covariance_type) else mixture.matrices

    def _labeller(self, source: Source) -> RowFunction:
        return self._write_labels

    def _write_labels(self, block: Block, labels: Array) -> None:
        if not self.subspace.is_whole:
            require_usable(block)  # Afterwards, a bad value could not be traced to its column.
            rows = read_only(self.subspace(block.rows))
            block = Block(rows, block.weights, block.start, block.naming)
        write_labels(self.mixture.density, block, labels)
        labels[:] = self.clusters[labels]

    @one_blas_thread()
    def log_affinities(self, rows: Array) -> Array:
        """Not from the probabilities, which underflow to a tie where components lie far apart."""
        density, rows = self.mixture.density, self.subspace(rows)
        whiteners, logs = density.unpadded(density.whiteners), []
        for at, mean in enumerate(density.means):
            whitener = whiteners[at % len(whiteners)]  # Tied components share one.
            white = (rows - mean) * whitener if density.diagonal else (rows - mean) @ whitener.T
            logs.append(density.constants[at] - np.einsum("ij,ij->i", white, white) / 2)
        return best_of_each(np.column_stack(logs), self.clusters, self.n_clusters)

    def fields(self) -> dict[str, Any]:
        mixture, projection = self.mixture, self.subspace.projection
        return {
            "centres": self.means,
            "columns": self.subspace.columns,
            "origin": projection and projection.origin,
            "axes": projection and projection.axes,
            "weights": mixture.weights,
            "means": mixture.means,
            "covariances": mixture.covariances,
            "covariance_type": mixture.covariance_type,
            "groups": self.clusters,
        }

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        centres, projection = numbers(fields["centres"], None, None), None
        columns = indices(fields["columns"], None, centres.shape[1])
        width = len(columns)
        if fields["axes"] is not None:
            axes = numbers(fields["axes"], width, None)
            projection, width = Projection(numbers(fields["origin"], width), axes), axes.shape[1]
        means = numbers(fields["means"], None, width)
        weights = numbers(fields["weights"], len(means))
        mixture = Mixture(weights, means, fields["covariances"], fields["covariance_type"])
        mixture.density  # noqa: B018 (It checks the covariances.)
        clusters = indices(fields["groups"], len(means), len(centres))
        return cls(mixture, clusters, centres, Subspace(centres.shape[1], columns, projection))

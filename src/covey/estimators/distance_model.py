"""What estimators share whose loss is a sum of distances, not of their squares."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from covey.estimators.centroids import CentroidModel, warn_of_empty_clusters
from covey.estimators.inputs import as_source
from covey.kernels.tiles import Array
from covey.methods.distance_loss import DistanceFit, Measurement, measure
from covey.neighbours.metrics import distances_under, labels_under
from covey.sources.base import Source


class DistanceModel(CentroidModel):
    def predict(self, X: Any) -> Array:
        """The nearest centre to each row of X; the lowest label where several are as near."""
        return labels_under(self._new_rows(X), *self._reference())

    def transform(self, X: Any) -> Array:
        """The distance from each row of X to each centre, of shape (n_samples, n_clusters)."""
        return distances_under(self._new_rows(X), *self._reference())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of distances from the rows of X to their nearest centres."""
        return -measure(self._new_rows(X, sample_weight), *self._reference()).loss

    def _reference(self) -> tuple[Array, str]:
        """The fitted centres, and the metric that rows are compared with them by."""
        raise NotImplementedError

    def _new_rows(self, X: Any, sample_weight: Any = None) -> Source:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return as_source(self, X, sample_weight, self._n_features_out, reset=False, whole=False)

    def _keep(self, fit: DistanceFit, source: Source, weighted: bool) -> None:
        found = fit.partition
        assert found.labels is not None
        self._keep_centres(found, source)
        self.labels_ = found.labels
        self.inertia_ = found.loss
        self.cluster_sizes_ = found.weights if weighted else found.counts
        self.cluster_inertia_ = found.within
        self.n_iter_ = fit.iterations
        self.converged_ = fit.converged
        self.n_samples_trained_ = fit.trained_rows
        warn_of_empty_clusters(found.counts)

    def _keep_centres(self, found: Measurement, source: Source) -> None:
        self.cluster_centers_ = found.centres.astype(source.dtype)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_sizes_)

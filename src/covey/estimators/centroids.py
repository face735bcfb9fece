"""What estimators share whose model is a set of centres."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array

from covey.engine.arrays import Array
from covey.engine.methods.centres import CentreFit, NearestCentre
from covey.engine.methods.kmeans.model import NearestMean
from covey.engine.methods.kmeans.seeding import SEEDINGS
from covey.engine.methods.model import Model
from covey.engine.methods.partition import Partition
from covey.engine.methods.registry import METHODS
from covey.engine.neighbours.metrics import ALIASES
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource, working_dtype
from covey.engine.sources.sphere import under_metric, unit_centres
from covey.errors import InputError, checking_input
from covey.estimators.base import Estimator
from covey.estimators.inputs import as_source
from covey.estimators.parameters import Printed, one_of, warn_of_few_clusters, whole_number

_UNIT_ERROR = 1e-6  # in the length of a centre: a few roundings of float32


class CentreEstimator(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator[CentreFit]
):
    init: Any
    n_init: Any
    random_state: Any

    def transform(self, X: Any) -> Array:
        """Return the distance from each row to each centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances, under the estimator's metric.
        """
        model = self._model()
        return model.distances(self._new_rows(X, model))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return how well the centres fit these rows. Higher is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        float
            Minus what `inertia_` would be for them.
        """
        model = self._model()
        return -model.loss(self._new_rows(X, model, sample_weight))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Find the clusters, and return the cluster of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows: an array, a data frame, a `covey.scan` or a Dask collection.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, which count from 0.
        """
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Find the clusters, and return the distance from each row to each centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows: an array, a data frame, a `covey.scan` or a Dask collection.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The distances, under the estimator's metric.
        """
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _fitted_rows(self, X: Any, sample_weight: Any) -> Source:
        k, whole = whole_number(self, "n_clusters"), self._needs_array or callable(self.init)
        return as_source(self, X, sample_weight, k, reset=True, whole=whole)

    def _new_rows(self, X: Any, model: Model, sample_weight: Any = None) -> Source:
        return as_source(self, X, sample_weight, model.n_clusters, reset=False, whole=False)

    def _model(self) -> NearestCentre:
        """Built from `cluster_centers_` each time, since people set those by hand."""
        self._require_fitted()
        return self._model_with(assigned_centres(self.cluster_centers_))

    def _model_with(self, centres: Array) -> NearestCentre:
        if hasattr(self, "_fit"):
            return replace(self._fit.model, points=centres)
        entry = METHODS[self._registered_as or ""]  # Centres can be set on a new estimator.
        metric = getattr(self, "metric", entry.metrics[0])
        model_type: Any = entry.method_type().model_type
        return model_type(centres, ALIASES.get(metric, metric))

    def _starts(self, source: Source, k: int, many: int) -> tuple[str | list[Array], int]:
        """`init` as a seeding's name or as centres, and the number of restarts.

        `many` is what n_init="auto" means for starts that vary much more than k-means++ does.
        """
        automatic = isinstance(self.n_init, str) and one_of(self, "n_init", ["auto"], " or an int")
        restarts = many if automatic else whole_number(self, "n_init")
        if callable(self.init):
            if not isinstance(source, MemorySource):
                raise InputError("A callable init needs X in memory. Pass its centres instead.")
            state = check_random_state(self.random_state)
            rows = source.rows.matrix() if source.sparse else source.rows
            given = [self.init(rows, k, random_state=state) for _ in range(restarts)]
        elif isinstance(self.init, str) or self.init is None:
            name = one_of(self, "init", SEEDINGS, ", an array or a callable")
            return name, 1 if automatic and name == "k-means++" else restarts
        else:
            if not automatic and restarts > 1:
                warnings.warn(
                    "Explicit initial center position passed: performing only one init in "
                    f"{type(self).__name__} instead of n_init={restarts}.",
                    RuntimeWarning,
                    stacklevel=5,
                )
            given = [self.init]
        return [checked_centres(centres, k, source) for centres in given], len(given)

    def _store(self, fit: CentreFit, source: Source, weighted: bool) -> None:
        partition = fit.partition
        centres: Any = None if fit.model.centres is None else fit.model.centres.astype(source.dtype)
        self.cluster_centers_: Array = centres
        self.__dict__.pop("labels_", None)
        if fit.labels is not None:
            self.labels_ = fit.labels
        self.inertia_ = partition.loss
        self.cluster_sizes_ = partition.weights if weighted else partition.counts
        self.n_iter_ = partition.iterations
        self.converged_ = partition.converged
        self.n_samples_trained_ = fit.trained_rows
        self._store_losses(partition)
        warn_of_few_clusters(int(np.count_nonzero(partition.counts)), len(partition.counts))

    def _store_losses(self, partition: Partition) -> None:
        self.cluster_inertia_ = partition.within

    @property
    def _n_features_out(self) -> int:
        return self._model().n_clusters

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class MeansEstimator(CentreEstimator):
    """K-means, however it is trained."""

    verbose: int
    _needs_array = False

    def to_sklearn(self) -> Any:
        """Return a fitted scikit-learn estimator that gives the same labels.

        It can be exported to ONNX, or served where covey is not installed. scikit-learn works out
        distances less exactly, so a row that is about as near to two centres may go to the other.

        Returns
        -------
        sklearn.cluster.KMeans or sklearn.pipeline.Pipeline
            A KMeans with the same centres. Under ``metric="cosine"``, a pipeline of a Normalizer
            and a KMeans, whose `transform` and `score` measure Euclidean distances.
        """
        from covey.estimators.twins import kmeans_twin  # Its parts of scikit-learn load slowly.

        model = self._model()
        if type(model) is not NearestMean:
            raise InputError(
                "scikit-learn gives each row to its nearest centre, and with limits on the sizes "
                "this model does not."
            )
        return kmeans_twin(self, model.centres, model.metric)

    def _progress(self) -> Progress:
        return Printed("inertia") if self.verbose else SILENT

    def _model_with(self, centres: Array) -> NearestCentre:
        unfitted = not hasattr(self, "_fit")  # Centres can be set on a new estimator.
        metric = getattr(self, "metric", "euclidean") if unfitted else self._fit.model.metric
        model = NearestMean(centres, metric)
        # Fitted centres have length 1 already, and scaling them again could change a last bit.
        if metric == "cosine" and abs(np.linalg.norm(centres, axis=1) - 1).max() > _UNIT_ERROR:
            return NearestMean(unit_centres(centres), metric)
        return model

    def _new_rows(self, X: Any, model: Model, sample_weight: Any = None) -> Source:
        return under_metric(super()._new_rows(X, model, sample_weight), model.metric)

    def _store_losses(self, partition: Partition) -> None:
        self.within_ss_, self.total_ss_ = partition.within, partition.total_squares
        self.between_ss_ = max(0.0, partition.total_squares - partition.loss)


def assigned_centres(given: Any) -> Array:
    """Return `cluster_centers_`, which may have been set to a list or a frame, as floats."""
    if type(given) is np.ndarray and given.dtype.char in "fd" and given.dtype.isnative:
        return given  # The checks would add a fifth to a small `predict`.
    with checking_input():
        centres = np.asarray(given)
        return centres.astype(working_dtype(centres.dtype), copy=False)


def checked_centres(given: Any, k: int, source: Source) -> Array:
    given = given.toarray() if issparse(given) else given
    centres: Array = check_array(given, dtype=source.dtype, input_name="init")
    for found, expected, what in zip(
        centres.shape, (k, source.n_columns), ("clusters", "features of the data"), strict=True
    ):
        if found != expected:
            raise InputError(
                f"The shape of the initial centers {centres.shape} does not match "
                f"the number of {what} {expected}."
            )
    return centres

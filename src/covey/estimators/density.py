"""What the estimators of density share: which requests covey's own search can answer."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClusterMixin

from covey.containers import refuse_container
from covey.engine.arrays import Array
from covey.engine.methods.base import FitType
from covey.engine.methods.model import NOISE, Model
from covey.engine.sources.base import Source
from covey.engine.sources.globe import EARTH_RADIUS_KM
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import SEARCH_METRICS
from covey.errors import InputError, checking_input
from covey.estimators.base import Estimator, unchanged_on_failure
from covey.estimators.fallback_models import CannotPredict
from covey.estimators.inputs import checked_weights, is_lazy
from covey.estimators.parameters import real_number

_MOST_DENSIFIED = 2**25  # values: sparse rows are made dense if that takes at most 256 MB
_OWN_METRICS = "haversine, euclidean or cosine"


def densified(X: Any) -> Any:
    return X.toarray() if issparse(X) else X


def own_metric(X: Any, metric: Any, p: Any, metric_params: Any) -> str | None:
    """covey's name for the metric; None if it, or so large a sparse X, is left to scikit-learn."""
    if issparse(X) and math.prod(X.shape) > _MOST_DENSIFIED:
        return None
    if metric_params or not isinstance(metric, str):
        return None
    if metric in ("euclidean", "l2") or (metric == "minkowski" and p in (None, 2)):
        return "euclidean"
    return metric if metric in SEARCH_METRICS else None


class DensityEstimator(ClusterMixin, Estimator[FitType]):
    """Other metrics and large sparse tables go to scikit-learn's estimator of the same name."""

    _sklearn_type: Any
    metric: Any
    metric_params: Any
    p: float | None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like, sparse matrix, scan or Dask collection of shape (n_samples, n_features)
            With ``metric="precomputed"``, the square matrix of distances.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        self
            The fitted estimator.
        """
        with unchanged_on_failure(self):
            self._forget()
            metric = own_metric(X, self.metric, self.p, self.metric_params)
            if metric is None:
                if is_lazy(X):
                    raise InputError(
                        f"For files and Dask inputs the metric must be {_OWN_METRICS}."
                    )
                return self._fit_without_search(X, sample_weight)
            self._metric = metric
            return super().fit(densified(X), y, sample_weight)

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row's nearest fitted row, if that is near enough.

        Parameters
        ----------
        X : array-like, sparse matrix, scan or Dask collection of shape (n_samples, n_features)
            The rows to label.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels. Noise is -1.
        """
        return self._applied(self._model().predict, X)

    def _applied(self, function: Callable[[Source], Array], X: Any) -> Array:
        """Return a function's values for new rows. Sparse ones are made dense a piece at a time."""
        if not issparse(X) or math.prod(X.shape) <= _MOST_DENSIFIED:
            return function(self._new_rows(densified(X), self._model()))
        X, size = X.tocsr(), max(1, _MOST_DENSIFIED // X.shape[1])
        pieces = (X[start : start + size].toarray() for start in range(0, X.shape[0], size))
        return np.concatenate([self._applied(function, piece) for piece in pieces])

    def _distance(self, name: str, *, positive: bool = False) -> float:
        """Return a parameter that is a distance under the metric, once it is checked."""
        distance = real_number(self, name, positive=positive)
        if self._metric == "haversine" and distance > math.pi:
            raise InputError(
                f"Under the haversine distance {name} is in radians, and {distance:g} would reach "
                f"every place on the globe. Divide a distance in km by {EARTH_RADIUS_KM:.0f}."
            )
        return distance

    def _store(self, fit: FitType, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        if self._metric == "cosine" and isinstance(source, MemorySource):
            self._nonzero: Any = source.rows.any(axis=1)  # the rows of X that were fitted

    def _with_rows_of_zeros(self, values: Array, of_zeros: float) -> Array:
        """Return the values of the fitted rows, with a place for each row that was left out."""
        if self._nonzero is None:
            return values
        of_all = np.full(len(self._nonzero), of_zeros, values.dtype)
        of_all[self._nonzero] = values
        return of_all

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_fit"]:
            delattr(self, name)
        self._sklearn_fit: Any = None
        self._nonzero = None

    def _sklearn_parameters(self) -> dict[str, Any]:
        known = self._sklearn_type().get_params()
        return {name: value for name, value in self.get_params().items() if name in known}

    def _fit_without_search(self, X: Any, sample_weight: Any) -> Self:
        """Fit rows that covey's own search cannot compare."""
        refuse_container(X)
        if self.metric == "cosine" and issparse(X):
            X = X.tocsr()
            self._nonzero = np.diff((X != 0).indptr) > 0
            given = checked_weights(sample_weight, X.shape[0])
            X, sample_weight = X[self._nonzero], None if given is None else given[self._nonzero]
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        with checking_input():
            fitted = self._sklearn_type(**self._sklearn_parameters()).fit(X, **weights)
        self._store_sklearn_fit(fitted)
        return self

    def _store_sklearn_fit(self, fitted: Any) -> None:
        self.__dict__.update({name: v for name, v in vars(fitted).items() if name.endswith("_")})
        self.labels_ = self._with_rows_of_zeros(fitted.labels_, NOISE)
        self._sklearn_fit = fitted

    def _model(self) -> Model:
        self._require_fitted()
        if not hasattr(self, "_fit"):
            raise CannotPredict(
                f"New rows can be labelled only after a fit with the {_OWN_METRICS} metric, "
                f"of dense rows or of a sparse table of at most {_MOST_DENSIFIED:,} cells."
            )
        return super()._model()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags

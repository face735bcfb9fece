"""What estimators share whose model is a set of centres."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from covey.errors import InputError
from covey.estimators.inputs import as_source
from covey.estimators.parameters import one_of, whole_number
from covey.kernels.tiles import Array
from covey.methods.kmeans.method import KMeansResult
from covey.methods.kmeans.seeding import SEEDINGS
from covey.neighbours.nearest_centre import distance_table, nearest_labels, total_error
from covey.sources.base import Source
from covey.sources.memory import MemorySource


class CentroidModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    init: Any
    n_init: Any
    random_state: Any

    def predict(self, X: Any) -> Array:
        """The nearest centre to each row of X; the lowest label where several are as near."""
        return nearest_labels(self._new_rows(X), self.cluster_centers_)

    def transform(self, X: Any) -> Array:
        """The distance from each row of X to each centre, of shape (n_samples, n_clusters)."""
        return distance_table(self._new_rows(X), self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances from the rows of X to their nearest centres."""
        return -total_error(self._new_rows(X, sample_weight), self.cluster_centers_)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return each row's distance to each centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _new_rows(self, X: Any, sample_weight: Any = None) -> Source:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return as_source(
            self, X, sample_weight, len(self.cluster_centers_), reset=False, whole=False
        )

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
                    stacklevel=3,
                )
            given = [self.init]
        return [_checked_centres(centres, k, source) for centres in given], len(given)

    def _store(self, result: KMeansResult, source: Source, weighted: bool) -> None:
        partition = result.partition
        self.cluster_centers_: Array = partition.centres.astype(source.dtype)
        self.__dict__.pop("labels_", None)
        if result.labels is not None:
            self.labels_: Array = result.labels
        self.inertia_ = partition.sse
        self.n_iter_ = result.iterations
        self.converged_ = partition.converged
        self.cluster_sizes_ = partition.weights if weighted else partition.counts
        self.within_ss_ = partition.within
        self.total_ss_ = partition.total_squares
        self.between_ss_ = max(0.0, partition.total_squares - partition.sse)
        self.n_samples_trained_ = result.trained_rows
        self._note(result)
        warn_of_empty_clusters(partition.counts)

    def _note(self, result: KMeansResult) -> None:
        """Keep whatever else of a fit a subclass offers."""

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def warn_of_empty_clusters(counts: Array) -> None:
    if (found := np.count_nonzero(counts)) < len(counts):
        warnings.warn(
            f"Number of distinct clusters ({found}) found smaller than n_clusters "
            f"({len(counts)}). Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=4,
        )


def _checked_centres(given: Any, k: int, source: Source) -> Array:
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

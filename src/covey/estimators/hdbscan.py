"""The HDBSCAN estimator."""

from typing import Any, Literal, Self

import numpy as np
import sklearn.cluster
from sklearn.metrics import pairwise_distances_chunked

from covey.engine.arrays import Array
from covey.engine.methods.density.condensed_tree import CondensedTree, cut_at
from covey.engine.methods.density.hdbscan import HDBSCANFit, HDBSCANMethod
from covey.engine.neighbours.graph import from_searchable
from covey.engine.sources.base import Source
from covey.engine.sources.blas import one_blas_thread
from covey.errors import InputError
from covey.estimators.density import DensityEstimator
from covey.estimators.parameters import one_of, real_number, seed_from, whole_number

_MEDOID_MEGABYTES = 32  # of distances at a time


class HDBSCAN(DensityEstimator[HDBSCANFit]):
    """HDBSCAN, as a replacement for scikit-learn's: the clusters that last over many densities.

    Parameters
    ----------
    min_cluster_size : int, default=5
    min_samples : int, optional
        Density is judged by the distance to a row's so-many-th nearest, itself included. By
        default it is `min_cluster_size`.
    cluster_selection_epsilon : float, default=0
        Clusters nearer to each other than this are one.
    max_cluster_size : int, optional
        A larger cluster gives way to its parts, under "eom".
    metric : str or callable, default="euclidean"
        Anything but "euclidean" and "cosine" is handed to scikit-learn, as large sparse X is. Then
        there is no `predict`.
    alpha : float, default=1
        Distances between rows, but not core distances, are divided by it.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The most stable clusters, or the finest.
    allow_single_cluster : bool, default=False
    store_centers : {None, "centroid", "medoid", "both"}, default=None
    metric_params, algorithm, leaf_size, n_jobs, copy
        For fits that are handed to scikit-learn.
    random_state : int, RandomState, Generator or None, default=0
        For the sample that is taken of a large `scan` or Dask input.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Noise is -1. Equal to ``predict(X)``.
    probabilities_ : ndarray of shape (n_samples,)
        How firmly each row is in its cluster, from 0 to 1. If a sample was taken, it is that of
        the nearest row in the sample.
    condensed_tree_ : CondensedTree
        What `covey.plot.condensed_tree` draws.
    chosen_clusters_ : ndarray of shape (n_clusters,)
        Which of its clusters each label stands for.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        Weighted by `probabilities_`; only if `store_centers` asks for them.
    n_samples_trained_ : int
        Fewer than all if a sample was taken.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    Examples
    --------
    >>> from covey import HDBSCAN
    >>> model = HDBSCAN(min_cluster_size=3).fit([[0], [1], [2], [10], [11], [12], [50]])
    >>> model.labels_.tolist(), model.predict([[13], [30]]).tolist()
    ([0, 0, 0, 1, 1, 1, -1], [1, -1])
    """

    _registered_as = "hdbscan"
    _sklearn_type = sklearn.cluster.HDBSCAN

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: Literal["eom", "leaf"] = "eom",
        allow_single_cluster: bool = False,
        store_centers: Literal["centroid", "medoid", "both"] | None = None,
        copy: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **others: Any) -> Self:  # type: ignore[override]
        """Find the clusters. As in scikit-learn, there are no weights."""
        if given := [name for name, value in others.items() if value is not None]:
            raise InputError(f"HDBSCAN takes no {given[0]}.")
        return super().fit(X)

    def _make_method(self, source: Source) -> HDBSCANMethod:
        least = whole_number(self, "min_cluster_size", 2)
        min_samples = least if self.min_samples is None else whole_number(self, "min_samples")
        if self.min_samples is not None and min_samples > source.n_rows:
            raise InputError(
                f"min_samples ({min_samples}) must be at most the number of rows, "
                f"n_samples={source.n_rows}."
            )
        one_of(self, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
        if self.store_centers is not None:
            one_of(self, "store_centers", ("centroid", "medoid", "both"), ", or None")
        most = None if self.max_cluster_size is None else whole_number(self, "max_cluster_size")
        return HDBSCANMethod(
            min_cluster_size=least,
            min_samples=min_samples,
            leaves=one_of(self, "cluster_selection_method", ("eom", "leaf")) == "leaf",
            epsilon=self._distance("cluster_selection_epsilon"),
            max_cluster_size=most,
            allow_single_cluster=bool(self.allow_single_cluster),
            alpha=real_number(self, "alpha", positive=True),
            metric=self._metric,
            seed=seed_from(self.random_state),
        )

    def _store(self, fit: HDBSCANFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        rows, strengths = fit.model.rows, fit.clusters.probabilities
        self.probabilities_: Array = strengths
        if fit.trained_rows < source.n_rows:
            self.probabilities_ = strengths[fit.model.nearest(source)] * (self.labels_ >= 0)
        self.condensed_tree_: CondensedTree = fit.tree
        self.chosen_clusters_: Array = fit.clusters.chosen
        self.n_samples_trained_ = fit.trained_rows
        if self.store_centers is None:
            return
        labels = fit.clusters.labels
        members = np.split(labels.argsort(kind="stable"), np.bincount(labels + 1).cumsum())[1:-1]
        if self.store_centers != "medoid":
            means = [np.average(rows[at], 0, strengths[at]) for at in members]
            self.centroids_ = from_searchable(np.reshape(means, (-1, rows.shape[1])), self._metric)
        if self.store_centers != "centroid":
            rows = from_searchable(rows, self._metric)
            medoids = [at[_medoid(rows[at], strengths[at], self._metric)] for at in members]
            self.medoids_: Array = rows[medoids]

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """DBSCAN's clusters at this radius, without their border rows, of the rows trained on."""
        self._require_fitted()
        if self._sklearn_fit is not None:
            return self._sklearn_fit.dbscan_clustering(cut_distance, min_cluster_size)
        return cut_at(self._fit.spanning, cut_distance, min_cluster_size)


def _medoid(rows: Array, weights: Array, metric: str) -> int:
    """The row with the least weighted distance to the others."""
    rows = rows.astype(np.float64) - (rows[0] if metric == "euclidean" else 0)
    with one_blas_thread():
        totals = pairwise_distances_chunked(
            rows,
            reduce_func=lambda distances, _: distances @ weights,
            metric=metric,
            working_memory=_MEDOID_MEGABYTES,
        )
        return int(np.concatenate(list(totals)).argmin())

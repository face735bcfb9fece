"""The HDBSCAN estimator."""

import math
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import sklearn.cluster
from sklearn.metrics import pairwise_distances_chunked

from covey.engine.arrays import Array
from covey.engine.methods.density.condensed_tree import CondensedTree, cut_at
from covey.engine.methods.density.hdbscan import HDBSCANFit, HDBSCANMethod
from covey.engine.methods.density.hierarchy import Hierarchy
from covey.engine.methods.density.membership import Membership
from covey.engine.methods.model import NOISE
from covey.engine.neighbours.graph import from_searchable
from covey.engine.sources.base import Source
from covey.engine.sources.blas import one_blas_thread
from covey.errors import InputError, checking_input
from covey.estimators.density import DensityEstimator
from covey.estimators.parameters import one_of, real_number, seed_from, whole_number
from covey.estimators.validation import validate_data

_MEDOID_MEGABYTES = 32  # of distances at a time
# The names that scikit-learn and the hdbscan package have for algorithms, as scikit-learn's.
_ALGORITHMS = {
    "auto": "auto",
    "ball_tree": "ball_tree",
    "kd_tree": "kd_tree",
    "brute": "brute",
    "best": "auto",
    "generic": "brute",
    "prims_kdtree": "kd_tree",
    "prims_balltree": "ball_tree",
    "boruvka_kdtree": "kd_tree",
    "boruvka_balltree": "ball_tree",
}


class HDBSCAN(DensityEstimator[HDBSCANFit]):
    """HDBSCAN: the clusters that last over many densities, of any shape, with noise left out.

    It replaces scikit-learn's class, and also takes the hdbscan package's common keywords.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The fewest rows that count as a cluster.
    min_samples : int, optional
        How many rows, itself included, lie within a row's core distance. A higher value calls more
        rows noise. By default it is `min_cluster_size`. The hdbscan package does not count the row
        itself, so add 1 to a value that was chosen there.
    cluster_selection_epsilon : float, default=0
        Clusters that are nearer to each other than this are merged.
    max_cluster_size : int, optional
        Under "eom", a larger cluster is replaced by its parts. 0 is no limit, like None.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine", "haversine" (for latitude and longitude in radians) or
        "precomputed". Any other is handed to scikit-learn, as a large sparse table of rows is.
        Such a fit has only scikit-learn's attributes, and cannot label new rows.
    metric_params : dict, optional
        Arguments of a metric that is handed to scikit-learn.
    alpha : float, default=1
        Distances between rows, but not core distances, are divided by it.
    algorithm : str, default="auto"
        For fits that are handed to scikit-learn. The hdbscan package's names are taken too.
    leaf_size : int, default=40
        For fits that are handed to scikit-learn.
    n_jobs : int, optional
        For fits that are handed to scikit-learn. covey's own use all cores.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The most stable clusters ("excess of mass"), or the finest.
    allow_single_cluster : bool, default=False
        Whether all rows together may be chosen as one cluster.
    store_centers : {None, "centroid", "medoid", "both"}, default=None
        Which of `centroids_` and `medoids_` to work out.
    copy : bool, default=True
        For fits that are handed to scikit-learn. covey's own never change X.
    random_state : int, RandomState, Generator or None, default=0
        For the sample that is taken of a large `scan` or Dask input.
    cluster_selection_epsilon_max : float, default=inf
        Under "eom", a cluster that is farther than this from the other rows is replaced by its
        parts.
    p : float, optional
        The power of the "minkowski" metric. By default it is 2.
    prediction_data : bool, default=False
        Has no effect: new rows can be labelled without it.
    gen_min_span_tree : bool, default=False
        Has no effect: `relative_validity_` is there without it.
    approx_min_span_tree : bool, default=True
        Has no effect: the tree is always exact.
    core_dist_n_jobs : int, optional
        Has no effect: all cores are used, unless OMP_NUM_THREADS says otherwise.
    memory : object, optional
        Has no effect: nothing is cached on disk.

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
    centroids_ : ndarray of shape (n_clusters, n_features)
        Each cluster's mean, weighted by `probabilities_`. Only if `store_centers` asks for it.
    medoids_ : ndarray of shape (n_clusters, n_features)
        Each cluster's most central row, by those weights. Only if `store_centers` asks for it.
    n_samples_trained_ : int
        Fewer than all if a sample was taken, or rows of zeros were left out under "cosine".
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    DBSCAN : Clusters at one given radius.
    covey.plot.condensed_tree : Draws the clusters that were chosen among.

    Notes
    -----
    `outlier_scores_`, `cluster_persistence_`, `exemplars_` and `relative_validity_` mean what they
    do in the hdbscan package. Each is worked out when it is first read.

    References
    ----------
    Campello, Moulavi and Sander (2013). Density-based clustering based on hierarchical density
    estimates. PAKDD.

    Campello, Moulavi, Zimek and Sander (2015). Hierarchical density estimates for data clustering,
    visualization, and outlier detection. ACM Transactions on Knowledge Discovery from Data 10(1).

    Moulavi, Jaskowiak, Campello, Zimek and Sander (2014). Density-based clustering validation. SDM.

    McInnes, Healy and Astels (2017). hdbscan: Hierarchical density based clustering. Journal of
    Open Source Software 2(11).

    Examples
    --------
    >>> from covey import HDBSCAN
    >>> model = HDBSCAN(min_cluster_size=3).fit([[0], [1], [2], [10], [11], [12], [50]])
    >>> model.labels_.tolist(), model.predict([[13], [30]]).tolist()
    ([0, 0, 0, 1, 1, 1, -1], [1, -1])
    >>> model.outlier_scores_.round(2).tolist()
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.95]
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
        *,
        cluster_selection_epsilon_max: float = math.inf,
        p: float | None = None,
        prediction_data: bool = False,
        gen_min_span_tree: bool = False,
        approx_min_span_tree: bool = True,
        core_dist_n_jobs: int | None = None,
        memory: Any = None,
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
        self.cluster_selection_epsilon_max = cluster_selection_epsilon_max
        self.p = p
        self.prediction_data = prediction_data
        self.gen_min_span_tree = gen_min_span_tree
        self.approx_min_span_tree = approx_min_span_tree
        self.core_dist_n_jobs = core_dist_n_jobs
        self.memory = memory

    def fit(self, X: Any, y: Any = None, **others: Any) -> Self:  # type: ignore[override]
        """Find the clusters.

        Parameters
        ----------
        X : array-like, sparse matrix, scan or Dask collection of shape (n_samples, n_features)
            With ``metric="precomputed"``, the square matrix of distances. A sparse one need hold
            only each row's nearest, and may be in several pieces that no distance links.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        **others
            Refused. As in scikit-learn, there are no weights.

        Returns
        -------
        self
            The fitted estimator.
        """
        if given := [name for name, value in others.items() if value is not None]:
            raise InputError(f"HDBSCAN takes no {given[0]}.")
        return super().fit(X)

    def predict_strength(self, X: Any) -> Array:
        """Return how firmly each row is in the cluster that `predict` gives it.

        Parameters
        ----------
        X : array-like, sparse matrix, scan or Dask collection of shape (n_samples, n_features)
            Fitted rows or new ones.

        Returns
        -------
        ndarray of shape (n_samples,)
            From 0 for noise to 1 at a cluster's core. For the fitted rows it is `probabilities_`.
        """
        return self._applied(self._membership().strengths, X)

    def predict_outlier_score(self, X: Any) -> Array:
        """Return how much each row stands out from the densest rows near it.

        Parameters
        ----------
        X : array-like, sparse matrix, scan or Dask collection of shape (n_samples, n_features)
            Fitted rows or new ones.

        Returns
        -------
        ndarray of shape (n_samples,)
            From 0 to 1. For the fitted rows it is `outlier_scores_`.
        """
        return self._applied(self._membership().outlier_scores, X)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's share in every cluster, which is its soft label.

        A share grows with the nearness of the cluster's exemplars, and with how long the row stays
        with the cluster in the tree. So at the edge of a long cluster, the largest share may be
        that of another cluster than `predict` gives.

        Parameters
        ----------
        X : array-like, sparse matrix, scan or Dask collection of shape (n_samples, n_features)
            Fitted rows or new ones.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            A row's shares add up to at most 1. The rest is its chance of being noise.
        """
        return self._applied(self._membership().soft_labels, X)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """Return DBSCAN's clusters at a radius, without their border rows, from the fitted tree.

        Parameters
        ----------
        cut_distance : float
            The radius.
        min_cluster_size : int, default=5
            Smaller clusters are noise.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels; of the sampled rows only, if a sample was taken. Noise is -1.
        """
        self._require_fitted()
        if self._sklearn_fit is not None:
            labels = self._sklearn_fit.dbscan_clustering(cut_distance, min_cluster_size)
        else:
            labels = cut_at(self._hierarchy.spanning, cut_distance, min_cluster_size)
        return self._with_rows_of_zeros(labels, NOISE)

    @cached_property
    def outlier_scores_(self) -> Array:
        """How much each row stands out from the densest rows near it, from 0 to 1 (GLOSH)."""
        scores = self._own_hierarchy("outlier_scores_").outlier_scores()
        scores = self._with_rows_of_zeros(scores, 1)
        if len(scores) < len(self.labels_):
            raise AttributeError(
                "Only a sample was fitted, so there are no outlier_scores_. "
                "predict_outlier_score(X) scores every row."
            )
        return scores

    @cached_property
    def cluster_persistence_(self) -> Array:
        """How long each cluster keeps its rows as the density rises, from 0 to 1."""
        return self._own_hierarchy("cluster_persistence_").persistence()

    @cached_property
    def exemplars_(self) -> list[Array]:
        """For each cluster, a table of the rows at its densest places."""
        hierarchy = self._own_hierarchy("exemplars_")
        if self._metric == "precomputed":
            raise AttributeError("A fit on distances has no rows, and so no exemplars_.")
        rows = self._fit.model.rows
        return [from_searchable(rows[own], self._metric) for own in hierarchy.exemplars()]

    @cached_property
    def relative_validity_(self) -> float:
        """A quick estimate of the DBCV score, from -1 to 1, for comparing fits of the same rows."""
        return self._own_hierarchy("relative_validity_").relative_validity()

    def _own_hierarchy(self, attribute: str) -> Hierarchy:
        self._require_fitted()
        if self._sklearn_fit is not None:
            raise AttributeError(
                f"This fit was handed to scikit-learn, which gives no {attribute}. "
                "Pass the distances, with metric='precomputed'."
            )
        return self._hierarchy

    def _membership(self) -> Membership:
        self._model()  # It says why, if new rows cannot be placed.
        return self._fit.membership

    def _make_method(self, source: Source) -> HDBSCANMethod:
        return self._method_for(source.n_rows)

    def _method_for(self, rows: int) -> HDBSCANMethod:
        least = whole_number(self, "min_cluster_size", 2)
        min_samples = least if self.min_samples is None else whole_number(self, "min_samples")
        if self.min_samples is not None and min_samples > rows:
            raise InputError(
                f"min_samples ({min_samples}) must be at most the number of rows, n_samples={rows}."
            )
        one_of(self, "algorithm", _ALGORITHMS)
        if self.store_centers is not None:
            one_of(self, "store_centers", ("centroid", "medoid", "both"), ", or None")
        most = whole_number(self, "max_cluster_size") if self.max_cluster_size else None
        max_epsilon = self.cluster_selection_epsilon_max
        if max_epsilon != math.inf:
            max_epsilon = self._distance("cluster_selection_epsilon_max", positive=True)
        return HDBSCANMethod(
            min_cluster_size=least,
            min_samples=min_samples,
            leaves=one_of(self, "cluster_selection_method", ("eom", "leaf")) == "leaf",
            epsilon=self._distance("cluster_selection_epsilon"),
            max_epsilon=max_epsilon,
            max_cluster_size=most,
            allow_single_cluster=bool(self.allow_single_cluster),
            alpha=real_number(self, "alpha", positive=True),
            metric=self._metric,
            seed=seed_from(self.random_state),
        )

    def _sklearn_parameters(self) -> dict[str, Any]:
        if self.cluster_selection_epsilon_max != math.inf:
            raise InputError(
                "This fit is handed to scikit-learn, which has no cluster_selection_epsilon_max."
            )
        parameters = super()._sklearn_parameters()
        parameters["algorithm"] = _ALGORITHMS[one_of(self, "algorithm", _ALGORITHMS)]
        parameters["max_cluster_size"] = self.max_cluster_size or None
        if self.metric in ("minkowski", "p") and self.p is not None:
            parameters["metric_params"] = {"p": self.p, **(self.metric_params or {})}
        return parameters

    def _store_sklearn_fit(self, fitted: Any) -> None:
        super()._store_sklearn_fit(fitted)
        self.probabilities_: Array = self._with_rows_of_zeros(fitted.probabilities_, 0)

    def _fit_without_search(self, X: Any, sample_weight: Any) -> Self:
        if self.metric != "precomputed" or self.metric_params:
            return super()._fit_without_search(X, sample_weight)
        if self.store_centers is not None:
            raise InputError("A fit on distances has no rows, and so no centres to store.")
        with checking_input():
            X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False)
        self._metric = "precomputed"
        hierarchy = self._method_for(X.shape[0]).fit_distances(X)
        self.labels_ = hierarchy.clusters.labels
        self._store_hierarchy(hierarchy)
        return self

    def _store_hierarchy(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self.probabilities_ = self._with_rows_of_zeros(hierarchy.clusters.probabilities, 0)
        self.condensed_tree_: CondensedTree = hierarchy.tree
        self.chosen_clusters_: Array = hierarchy.clusters.chosen
        self.n_samples_trained_ = len(hierarchy.clusters.labels)

    def _store(self, fit: HDBSCANFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self._store_hierarchy(fit.hierarchy)
        if len(self.probabilities_) < source.n_rows:
            of_nearest = self.probabilities_[fit.model.nearest(source)]
            self.probabilities_ = of_nearest * (self.labels_ >= 0)
        if self.store_centers is not None:
            self._store_centres(fit)

    def _store_centres(self, fit: HDBSCANFit) -> None:
        rows, clusters = fit.model.rows, fit.hierarchy.clusters
        members, strengths = clusters.members(np.arange(len(rows))), clusters.probabilities
        if self.store_centers != "medoid":
            means = [np.average(rows[at], 0, strengths[at]) for at in members]
            self.centroids_ = from_searchable(np.reshape(means, (-1, rows.shape[1])), self._metric)
        if self.store_centers != "centroid":
            rows = from_searchable(rows, self._metric)
            medoids = [at[_medoid(rows[at], strengths[at], self._metric)] for at in members]
            self.medoids_: Array = rows[medoids]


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

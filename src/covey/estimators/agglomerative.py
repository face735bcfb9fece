"""The agglomerative estimator."""

import warnings
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import ClusterWarning
from sklearn import cluster
from sklearn.base import ClusterMixin

from covey.engine.arrays import Array
from covey.engine.methods.agglomerative.distance_table import require_few_rows
from covey.engine.methods.agglomerative.method import NEED_A_TABLE, AgglomerativeMethod, LinkageFit
from covey.engine.methods.model import Model
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.neighbours.graph import searchable
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError, checking_input
from covey.estimators.base import Estimator
from covey.estimators.fallback_models import LabelsOnly, NearestRowUnder
from covey.estimators.inputs import symmetric_table
from covey.estimators.parameters import one_of, real_number, warn_of_few_clusters, whole_number

_OWN_METRICS = ("euclidean", "l2", "cosine")


class AgglomerativeClustering(ClusterMixin, Estimator[LinkageFit[Any]]):
    """A tree of clusters, built by merging the nearest two again and again, and then cut.

    Ward and single linkage take memory in proportion to the rows. A new row gets the label of the
    nearest fitted row.

    Parameters
    ----------
    n_clusters : int or None, default=2
        None if there is a `distance_threshold`. Equal rows are never parted.
    metric : str or callable, default="euclidean"
        Or "cosine", which for Ward means rows scaled to length 1. With any other, or with
        "precomputed", scikit-learn builds the tree.
    memory : str, joblib.Memory or None, default=None
        A cache for the trees that scikit-learn builds.
    connectivity : array, sparse matrix, callable or None, default=None
        Which rows may merge. With it, scikit-learn builds the tree.
    compute_full_tree : "auto" or bool, default="auto"
        Matters only with `connectivity`.
    linkage : {"ward", "average", "complete", "single"}, default="ward"
        Average and complete take at most 30,000 distinct rows.
    distance_threshold : float or None, default=None
        Only merges below this height are made.
    compute_distances : bool, default=False
        Whether to set `distances_`. The heights are in `linkage_matrix_` anyway.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``.
    n_clusters_ : int
    linkage_matrix_ : ndarray of shape (n_leaves_ - 1, 4), or None if the tree is not whole
        As SciPy's `linkage` gives it, and its `dendrogram` and `fcluster` take it.
    children_ : ndarray of shape (n_leaves_ - 1, 2)
        Its first two columns.
    distances_ : ndarray of shape (n_leaves_ - 1,)
        Its third; only with `distance_threshold` or `compute_distances`.
    n_leaves_ : int
        The rows that were trained on, less those of weight 0.
    n_connected_components_ : int
    n_samples_trained_ : int
        Fewer than all if X was a `scan` or a Dask input, of which a sample is fitted.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    covey.plot.dendrogram : Draws the tree.
    HDBSCAN : A tree by density, which finds the number of clusters itself.

    References
    ----------
    Muellner (2011). Modern hierarchical, agglomerative clustering algorithms. arXiv:1109.2378.

    Examples
    --------
    >>> from covey import AgglomerativeClustering
    >>> model = AgglomerativeClustering(2).fit([[0], [1], [3], [20], [22]])
    >>> model.labels_.tolist(), model.predict([[18]]).tolist()
    ([0, 0, 0, 1, 1], [1])
    >>> model.linkage_matrix_[0].tolist()
    [0.0, 1.0, 1.0, 2.0]
    """

    _registered_as = "agglomerative"

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances

    def _make_method(self, source: Source) -> AgglomerativeMethod:
        by_height = self.distance_threshold is not None
        if by_height == (self.n_clusters is not None):
            raise InputError("Exactly one of n_clusters and distance_threshold must be None.")
        if by_height and not self.compute_full_tree:
            raise InputError("compute_full_tree must be True if there is a distance_threshold.")
        return AgglomerativeMethod(
            1 if by_height else whole_number(self, "n_clusters"),
            one_of(self, "linkage", ["ward", *NEED_A_TABLE, "single"]),
            real_number(self, "distance_threshold") if by_height else None,
            metric="cosine" if self.metric == "cosine" else "euclidean",
        )

    def _fit_source(self, source: Source, weighted: bool) -> None:
        if self.connectivity is None and self.metric in _OWN_METRICS:
            _warn_of_distances(source)
            return super()._fit_source(source, weighted)
        if weighted or not isinstance(source, MemorySource):
            raise InputError(
                "With connectivity, or a metric other than euclidean and cosine, "
                "the rows must be in memory and have no sample_weight."
            )
        method = self._make_method(source)
        require_all_usable(source)
        if self.connectivity is None and method.linkage in NEED_A_TABLE:
            require_few_rows(source.n_rows, method.linkage)
        peer = cluster.AgglomerativeClustering(**self.get_params() | {"compute_distances": True})
        with checking_input():
            labels = peer.fit_predict(np.array(source.rows))
        model: Model = LabelsOnly(peer.n_clusters_, source.n_rows)
        if self.metric in _OWN_METRICS:
            model = NearestRow(searchable(source.rows, method.metric).copy(), labels, method.metric)
        elif self.metric != "precomputed":
            model = NearestRowUnder(source.rows.copy(), labels, distance=self.metric)
        matrix = _with_sizes(peer.children_, peer.distances_, source.n_rows)
        fit = LinkageFit(model, source.n_rows, labels, matrix=matrix, leaves=source.n_rows)
        self._adopt(method, fit, source, weighted)
        self.n_connected_components_ = peer.n_connected_components_
        return None

    def _store(self, fit: LinkageFit[Any], source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self.n_clusters_ = fit.model.n_clusters
        self.n_samples_trained_ = fit.trained_rows
        self.n_connected_components_ = 1
        self._store_tree(fit.matrix, fit.leaves)
        warn_of_few_clusters(self.n_clusters_, self.n_clusters or 1)

    def _store_tree(self, merges: Array, leaves: int) -> None:
        self.linkage_matrix_ = merges if len(merges) == leaves - 1 else None
        self.children_ = merges[:, :2].astype(np.intp)
        self.n_leaves_ = leaves
        self.__dict__.pop("distances_", None)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = merges[:, 2].copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags


def _warn_of_distances(source: Source) -> None:
    table = symmetric_table(source)
    if table is not None and table.min() >= 0 and np.allclose(table.diagonal(), 0):
        warnings.warn(
            "X looks like a matrix of distances, but its rows are clustered as points. If it holds "
            "distances, pass metric='precomputed' with a linkage other than 'ward'.",
            ClusterWarning,
            stacklevel=4,
        )


def _with_sizes(children: Array, heights: Array, leaves: int) -> Array:
    sizes = [1] * leaves
    for left, right in children.tolist():
        sizes.append(sizes[left] + sizes[right])
    return np.column_stack([children, heights, sizes[leaves:]]).astype(np.float64)

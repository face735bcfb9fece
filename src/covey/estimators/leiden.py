"""The Leiden estimator."""

import warnings
from typing import Any, Self

from sklearn.base import ClusterMixin

from covey.engine.methods.leiden.communities import modularity
from covey.engine.methods.leiden.method import LeidenFit, LeidenMethod
from covey.engine.selection.resolution import StableLeiden
from covey.engine.sources.base import Source
from covey.engine.sources.sphere import SEARCH_METRICS
from covey.errors import InputError
from covey.estimators.affinities import as_graph, square_matrix
from covey.estimators.base import Estimator, unchanged_on_failure
from covey.estimators.fallback_models import LabelsOnly
from covey.estimators.parameters import one_of, real_number, seed_from, whole_number


class Leiden(ClusterMixin, Estimator[LeidenFit[Any]]):
    """Communities of the graph that links each row to its nearest neighbours.

    It maximises modularity and finds the number of clusters itself. Every cluster is connected.
    A new row gets the label of the nearest fitted row.

    Parameters
    ----------
    resolution : float or "auto", default=1.0
        Higher gives more and smaller clusters. "auto" tries the powers of two from 1/128 to 8, and
        takes the one whose clusters are well parted and come back when rows are left out.
    n_neighbors : int or None, default=None
        Other rows that each row is linked to. None is 30, or a fifth of the rows if that is less.
        Equal rows count as one.
    metric : {"euclidean", "cosine", "haversine", "precomputed"}, default="euclidean"
        By which neighbours are found. "haversine" takes latitude and longitude in radians. With
        "precomputed", X is the graph itself, such as scanpy's connectivities: a square matrix,
        sparse or dense, in which a larger value is a stronger link. There is then no `predict`.
    n_iterations : int, default=2
        Runs of the method, each from the clusters of the last.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every run, with any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``. Cluster 0 has the most distinct rows.
    n_clusters_ : int
    resolution_ : float
        The resolution that was given or chosen.
    modularity_ : float
        The modularity at that resolution.
    exact_graph_ : bool
        False if X was so large that the neighbours are approximate.
    n_samples_trained_ : int
        Fewer than all if X was a `scan` or a Dask input, of which a sample is fitted.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    SpectralClustering : A given number of clusters in the same graph.
    AutoCluster : Says whether there are groups at all.
    kneighbors_graph : Makes a graph of neighbours.

    References
    ----------
    Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected
    communities. Scientific Reports 9, 5233.

    Examples
    --------
    >>> from covey import Leiden
    >>> model = Leiden(random_state=0).fit([[0], [1], [2], [3], [20], [21], [22]])
    >>> model.labels_.tolist(), model.predict([[18]]).tolist()
    ([0, 0, 0, 0, 1, 1, 1], [1])
    """

    _registered_as = "leiden"

    def __init__(
        self,
        resolution: float | str = 1.0,
        *,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        n_iterations: int = 2,
        random_state: Any = None,
    ) -> None:
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_iterations = n_iterations
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows or, with ``metric="precomputed"``, the square matrix of the links' weights.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            Rows of weight 0 are left out, and other weights change nothing. A precomputed matrix
            takes none.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.metric != "precomputed":
            return super().fit(X, y, sample_weight)
        if sample_weight is not None:
            raise InputError("A precomputed graph takes no sample_weight.")
        with unchanged_on_failure(self):
            self._fit_graph(square_matrix(self, X))
        return self

    def _fit_graph(self, matrix: Any) -> None:
        graph = as_graph(matrix)
        n = graph.shape[0]
        if not matrix.diagonal().any() and graph.nnz == n * (n - 1) > 2:
            warnings.warn(
                "X links every two rows, as a matrix of distances would. Leiden takes a larger "
                "value for a stronger link, so turn distances into a graph of neighbours first.",
                stacklevel=3,
            )
        graph.data /= graph.data.max(initial=0)  # The sum of the weights must not overflow.
        self._method = method = self._configured()
        labels, resolution = method.communities(graph)
        self._fit = LeidenFit(
            LabelsOnly(int(labels.max()) + 1, n),
            n,
            resolution=resolution,
            modularity=modularity(graph, labels, resolution),
            exact_graph=True,
        )
        self.labels_ = labels
        self._store_communities(self._fit)

    def _make_method(self, source: Source) -> LeidenMethod:
        return self._configured()

    def _configured(self) -> LeidenMethod:
        settings: dict[str, Any] = {
            "neighbours": None if self.n_neighbors is None else whole_number(self, "n_neighbors"),
            "iterations": whole_number(self, "n_iterations"),
            "metric": one_of(self, "metric", [*SEARCH_METRICS, "precomputed"]),
            "seed": seed_from(self.random_state),
        }
        if isinstance(self.resolution, str):
            one_of(self, "resolution", ["auto"], " or a number above 0")
            return StableLeiden(**settings)
        return LeidenMethod(real_number(self, "resolution", positive=True), **settings)

    def _store(self, fit: LeidenFit[Any], source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self._store_communities(fit)

    def _store_communities(self, fit: LeidenFit[Any]) -> None:
        self.n_clusters_ = fit.model.n_clusters
        self.n_samples_trained_ = fit.trained_rows
        self.resolution_ = fit.resolution
        self.modularity_ = fit.modularity
        self.exact_graph_ = fit.exact_graph

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        return tags

"""The Leiden estimator."""

from typing import Any

from sklearn.base import ClusterMixin

from covey.engine.methods.leiden.method import LeidenFit, LeidenMethod
from covey.engine.sources.base import Source
from covey.engine.sources.sphere import SEARCH_METRICS
from covey.estimators.base import Estimator
from covey.estimators.parameters import one_of, real_number, seed_from, whole_number


class Leiden(ClusterMixin, Estimator[LeidenFit]):
    """Communities of the graph that links each row to its nearest neighbours.

    It maximises modularity and finds the number of clusters itself. Every cluster is connected.
    A new row gets the label of the nearest fitted row.

    Parameters
    ----------
    resolution : float, default=1.0
        Higher gives more and smaller clusters.
    n_neighbors : int or None, default=None
        Other rows that each row is linked to. None is 30, or a fifth of the rows if that is less.
        Equal rows count as one.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
        By which neighbours are found. "haversine" takes latitude and longitude in radians.
    n_iterations : int, default=2
        Runs of the method, each from the clusters of the last.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same bits on every run, with any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``. Cluster 0 has the most distinct rows.
    n_clusters_ : int
    modularity_ : float
        At this resolution.
    exact_graph_ : bool
        False if X was so large that the neighbours are approximate.
    n_samples_trained_ : int
        Fewer than all if X was a `scan` or a Dask input, of which a sample is fitted.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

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
        resolution: float = 1.0,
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

    def _make_method(self, source: Source) -> LeidenMethod:
        return LeidenMethod(
            real_number(self, "resolution", positive=True),
            None if self.n_neighbors is None else whole_number(self, "n_neighbors"),
            whole_number(self, "n_iterations"),
            metric=one_of(self, "metric", SEARCH_METRICS),
            seed=seed_from(self.random_state),
        )

    def _store(self, fit: LeidenFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self.n_clusters_ = fit.model.n_clusters
        self.n_samples_trained_ = fit.trained_rows
        self.modularity_ = fit.modularity
        self.exact_graph_ = fit.exact_graph

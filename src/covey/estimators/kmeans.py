"""The k-means estimator."""

from typing import Any

from covey.engine.methods.centres import CentreFit
from covey.engine.methods.kmeans.efforts import EFFORTS, EffortName
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.sources.base import Source
from covey.engine.sources.sphere import METRICS, KMeansMetric
from covey.estimators.centroids import MeansEstimator
from covey.estimators.parameters import one_of, real_number, seed_from, whole_number


class KMeans(MeansEstimator):
    """K-means clustering, as a replacement for scikit-learn's.

    X may be an array, a data frame, a SciPy sparse matrix, a `scan` or a Dask collection.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random", "random-partition"}, array or callable, default="k-means++"
        With a name, covey draws the start and then also escapes local optima. With centres of
        shape (n_clusters, n_features), or ``init(X, n_clusters, random_state)`` to give them,
        the fit is exactly Lloyd's algorithm from there.
    n_init : int or "auto", default="auto"
        Restarts, of which the lowest SSE is kept. "auto" is 1 for "k-means++" or an array,
        and otherwise 10.
    max_iter : int, default=300
        The most iterations in any one run of Lloyd's algorithm.
    tol : float, default=1e-4
        A run ends when the centres' summed squared movement is at most `tol` times the columns'
        mean variance. With a named `init` that iteration must also have saved less than
        ``tol / 10`` of the SSE. With 0 it ends only when no row changes cluster.
    verbose : int, default=0
        Print each stage, and each iteration on all rows.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same bits on every run, with any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: distances that cannot matter are always skipped.
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine" only a row's direction counts, as suits embeddings and text. Centres have
        length 1, and the cosine distance takes the place of the squared distance in every sum
        and of the distance in `transform`.
    effort : {"fast", "balanced", "best"}, default="balanced"
        How hard a named `init` looks for a low SSE. "fast" may train on a sample only.
    keep_history : bool, default=False
        Record `history_`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Always each row's nearest centre, and so equal to ``predict(X)``.
    inertia_ : float
        The sum of squared errors (SSE) over all rows.
    n_iter_ : int
        Iterations in the last run.
    converged_ : bool
        Whether the run on all rows met `tol`.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        Rows in each cluster, or their total weight.
    within_ss_ : ndarray of shape (n_clusters,)
        Each cluster's part of `inertia_`.
    total_ss_, between_ss_ : float
        The sum of squares about the overall mean, and what is left of it after `inertia_`.
    n_samples_trained_ : int
        Rows that the centres were computed from; fewer than all only with ``effort="fast"``.
    history_ : tuple of Iteration, or None
        The `centres` and `sse` after each step that was taken on all rows, the start first.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    Examples
    --------
    >>> from covey import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [0, 2], [9, 0], [9, 2]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.0, 1.0], [9.0, 1.0]], 4.0)
    """

    _registered_as = "k-means"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: KMeansMetric = "euclidean",
        effort: EffortName = "balanced",
        keep_history: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.effort = effort
        self.keep_history = keep_history

    def _make_method(self, source: Source) -> KMeansMethod:
        k = whole_number(self, "n_clusters")
        one_of(self, "algorithm", ["lloyd", "elkan"])
        return KMeansMethod(
            k,
            *self._starts(source, k, many=10),
            effort=EFFORTS[one_of(self, "effort", EFFORTS)],
            max_iter=whole_number(self, "max_iter"),
            tol=real_number(self, "tol"),
            seed=seed_from(self.random_state),
            keep_history=bool(self.keep_history),
            metric=one_of(self, "metric", METRICS),
        )

    def _store(self, fit: CentreFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self.history_ = fit.history if self.keep_history else None

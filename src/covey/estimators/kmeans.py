"""The k-means estimator."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.centres import CentreFit, NearestCentre
from covey.engine.methods.kmeans.efforts import EFFORTS, EffortName
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.size_limits.method import SizeLimitedMethod
from covey.engine.methods.size_limits.model import PricedCentres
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
        The number of clusters.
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
        ``tol / 10`` of the SSE. With 0 it ends only when no row changes cluster. Where a pass is
        dear, as with files or very many centres, only the saving counts, and its limit
        is 10 or 100 times `tol`.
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
    size_min, size_max : int or None, default=None
        The fewest and the most rows that a cluster may have. Any limits that can be met are met,
        and others raise an error. They count rows, whatever `sample_weight` is, and need all rows
        in memory. The fit starts from the one without limits.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, in the float type of X.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, and so equal to ``predict(X)``. With limits on size, they are
        the labels of least SSE that meet the limits. `predict` then gives the same, except where
        the limits made the fit part rows that are tied, such as copies.
    prices_ : ndarray of shape (n_clusters,), or None
        With limits on size, what `predict` adds to the squared distance to each centre, so that
        new rows fall within the fitted borders. Set it to None to get the nearest centre.
    inertia_ : float
        The sum of squared errors (SSE) from all rows to the centres in `labels_`.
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
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the columns, only if X has them.

    See Also
    --------
    MiniBatchKMeans : K-means that can learn from one chunk of rows at a time.
    choose_k : Compare several numbers of clusters.

    References
    ----------
    Lloyd (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory 28(2).

    Hartigan and Wong (1979). A k-means clustering algorithm. Applied Statistics 28(1).

    Bradley, Bennett and Demiriz (2000). Constrained k-means clustering. Microsoft Research.

    Examples
    --------
    >>> from covey import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [0, 2], [9, 0], [9, 2]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.0, 1.0], [9.0, 1.0]], 4.0)

    Two clusters of equal size:

    >>> model = KMeans(2, size_max=2, random_state=0).fit([[0], [1], [2], [9]])
    >>> sorted(model.cluster_centers_.tolist())
    [[0.5], [5.5]]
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
        size_min: int | None = None,
        size_max: int | None = None,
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
        self.size_min = size_min
        self.size_max = size_max

    def _make_method(self, source: Source) -> KMeansMethod | SizeLimitedMethod:
        k = whole_number(self, "n_clusters")
        one_of(self, "algorithm", ["lloyd", "elkan"])
        method = KMeansMethod(
            k,
            *self._starts(source, k, many=10),
            effort=EFFORTS[one_of(self, "effort", EFFORTS)],
            max_iter=whole_number(self, "max_iter"),
            tol=real_number(self, "tol"),
            seed=seed_from(self.random_state),
            keep_history=bool(self.keep_history),
            metric=one_of(self, "metric", METRICS),
        )
        if self.size_min is None and self.size_max is None:
            return method
        size_min = None if self.size_min is None else whole_number(self, "size_min", least=0)
        size_max = None if self.size_max is None else whole_number(self, "size_max")
        return SizeLimitedMethod(method, size_min, size_max)

    def _store(self, fit: CentreFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self.history_ = fit.history if self.keep_history else None
        self.prices_ = fit.model.prices if isinstance(fit.model, PricedCentres) else None

    def _model_with(self, centres: Array) -> NearestCentre:
        model = super()._model_with(centres)
        prices = getattr(self, "prices_", None)
        if prices is None:
            return model
        return PricedCentres(centres, model.metric, prices=np.asarray(prices, np.float64))

"""The DBSCAN estimator."""

from typing import Any

import numpy as np
import sklearn.cluster

from covey.engine.arrays import Array
from covey.engine.methods.density.dbscan import DBSCANFit, DBSCANMethod
from covey.engine.neighbours.graph import from_searchable
from covey.engine.sources.base import Source
from covey.estimators.density import DensityEstimator
from covey.estimators.parameters import one_of, seed_from, whole_number


class DBSCAN(DensityEstimator[DBSCANFit]):
    """DBSCAN, as a replacement for scikit-learn's: chains of dense rows are clusters.

    Parameters
    ----------
    eps : float or None, default=0.5
        The radius. None chooses one from the rows, and takes very small clusters for noise. Under
        "haversine" it is in radians: kilometres divided by 6371.
    min_samples : int, default=5
        A core row has this many rows, or this much weight, within the radius, itself included.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine", or "haversine" for latitude and longitude in radians. Any other is
        handed to scikit-learn, as large sparse X is. Then there is no `predict`.
    metric_params : dict, optional
        Arguments of a metric that is handed to scikit-learn.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        For fits that are handed to scikit-learn.
    leaf_size : int, default=30
        For fits that are handed to scikit-learn.
    p : float, optional
        The power of the "minkowski" metric. By default it is 2.
    n_jobs : int, optional
        For fits that are handed to scikit-learn. covey's own use all cores.
    random_state : int, RandomState, Generator or None, default=0
        For the sample that is taken of a large `scan` or Dask input.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Noise is -1. A border row goes with its nearest core row. Equal to ``predict(X)``.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The numbers of the core rows; in the sample, if one was taken.
    components_ : ndarray of shape (n_core_samples, n_features)
        The core rows; under "cosine", at length 1.
    eps_ : float
        The radius that was used.
    n_samples_trained_ : int
        Fewer than all if a sample was taken, or rows of zeros were left out under "cosine".
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    HDBSCAN : Needs no radius, and finds clusters of different densities.

    References
    ----------
    Ester, Kriegel, Sander and Xu (1996). A density-based algorithm for discovering clusters in
    large spatial databases with noise. KDD.

    Examples
    --------
    >>> from covey import DBSCAN
    >>> model = DBSCAN(eps=1.5, min_samples=2).fit([[0], [1], [2], [10], [11], [30]])
    >>> model.labels_.tolist(), model.predict([[12], [20]]).tolist()
    ([0, 0, 0, 1, 1, -1], [1, -1])
    """

    _registered_as = "dbscan"
    _sklearn_type = sklearn.cluster.DBSCAN

    def __init__(
        self,
        eps: float | None = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _make_method(self, source: Source) -> DBSCANMethod:
        one_of(self, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
        return DBSCANMethod(
            eps=None if self.eps is None else self._distance("eps", positive=True),
            min_samples=whole_number(self, "min_samples"),
            metric=self._metric,
            seed=seed_from(self.random_state),
        )

    def _store(self, fit: DBSCANFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self._store_core(fit.core)
        self.components_: Array = from_searchable(fit.core_rows, self._metric)
        self.eps_ = fit.eps
        self.n_samples_trained_ = fit.trained_rows

    def _store_sklearn_fit(self, fitted: Any) -> None:
        super()._store_sklearn_fit(fitted)
        self._store_core(fitted.core_sample_indices_)

    def _store_core(self, core: Array) -> None:
        numbers = core if self._nonzero is None else np.flatnonzero(self._nonzero)[core]
        self.core_sample_indices_: Array = numbers

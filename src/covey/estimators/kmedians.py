"""The k-medians estimator."""

from typing import Any

from covey.engine.methods.kmedians import KMediansMethod
from covey.engine.sources.base import Source
from covey.estimators.centroids import CentreEstimator
from covey.estimators.parameters import real_number, seed_from, whole_number


class KMedians(CentreEstimator):
    """Clustering by Manhattan distance, with each centre the median of its rows' columns.

    A stray value moves a median much less than a mean, so this suits heavy tails.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random", "random-partition"}, array or callable, default="k-means++"
        With a name, covey draws the start and then also escapes local optima. With centres of
        shape (n_clusters, n_features), or ``init(X, n_clusters, random_state)`` to give them,
        the fit is plain iteration from there.
    n_init : int or "auto", default="auto"
        Restarts, of which the lowest loss is kept. "auto" is 1.
    max_iter : int, default=300
        The most iterations in any one run.
    tol : float, default=1e-5
        A run ends at an iteration that saves less than this share of the loss. With 0 it ends
        only when no centre moves.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every run, with any number of threads.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Where two middle values tie for the median, their midpoint.
    labels_ : ndarray of shape (n_samples,)
        Always each row's nearest centre, and so equal to ``predict(X)``.
    inertia_ : float
        The sum of Manhattan distances from all rows to their centres.
    cluster_sizes_ : ndarray of shape (n_clusters,)
        Rows in each cluster, or their total weight.
    cluster_inertia_ : ndarray of shape (n_clusters,)
        Each cluster's part of `inertia_`.
    n_iter_ : int
        Iterations in the last run.
    converged_ : bool
        Whether that run met `tol`.
    n_samples_trained_ : int
        Rows that the centres were computed from; fewer than all only if X is not in memory.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    KMeans : Centres are means, and distances are squared.
    KMedoids : Centres are rows of X, under any distance.

    Examples
    --------
    >>> from covey import KMedians
    >>> model = KMedians(2, random_state=0).fit([[0], [1], [8], [50], [51], [52]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[1.0], [51.0]], 10.0)
    """

    _registered_as = "k-medians"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _make_method(self, source: Source) -> KMediansMethod:
        k = whole_number(self, "n_clusters")
        return KMediansMethod(
            k,
            *self._starts(source, k, many=1),
            max_iter=whole_number(self, "max_iter"),
            tol=real_number(self, "tol"),
            seed=seed_from(self.random_state),
        )

"""The estimator that needs no parameter."""

from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from covey.estimators.base import Estimator
from covey.estimators.parameters import seed_from
from covey.selection.auto import cluster_automatically
from covey.sources.bad_values import require_all_usable
from covey.sources.base import Source


class AutoCluster(ClusterMixin, Estimator):
    """Finds groups of any shape, how many there are, and whether they are real.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    verdict_ : {"separate", "slices", "none"}
        Groups with gaps between them; one mass with structure, cut in a repeatable way; or no
        evidence of groups, with one cluster.
    n_clusters_ : int
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``. Clusters are numbered from the largest.
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        Each cluster's mean, which for a curved one may lie outside it.
    evidence_ : Grouping
        The `method` that won, the `runner_up` count, the clearest `valley`, the `support` for the
        grouping, the `sample_rows` that were judged, and k-means at each k as `choice`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from covey import AutoCluster
    >>> model = AutoCluster().fit(make_moons(600, noise=0.06, random_state=0)[0])
    >>> model.n_clusters_, model.verdict_
    (2, 'separate')
    """

    _comparisons = 128

    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _fit_source(self, source: Source, weighted: bool) -> None:
        if source.in_memory:
            require_all_usable(source)
        self.evidence_ = found = cluster_automatically(source, seed_from(self.random_state))
        self._fit, self.verdict_, self.n_clusters_ = found.fit, found.verdict, found.n_clusters
        self.cluster_centers_ = np.array(found.model.centres, source.dtype)
        self._store(found.fit, source, weighted)

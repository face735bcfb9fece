"""The estimator that needs no parameter."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from covey.estimators.inputs import as_source
from covey.estimators.parameters import seed_from
from covey.kernels.tiles import Array
from covey.selection.auto import judge
from covey.sources.bad_values import require_all_usable

_COMPARISONS = 128  # about the work of labelling a row, for sizing blocks


class AutoCluster(ClusterMixin, BaseEstimator):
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
    evidence_ : Judgement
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

    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the groups. A weight counts as that many repeats of its row."""
        source = as_source(self, X, sample_weight, _COMPARISONS, reset=True)
        if source.in_memory:
            require_all_usable(source)
        self.evidence_ = found = judge(source, seed_from(self.random_state))
        self.verdict_, self.n_clusters_ = found.verdict, found.n_clusters
        self.cluster_centers_: Array = found.model.centres.astype(source.dtype)
        self.labels_: Array = source.map_rows(found.model, np.int32)
        return self

    def predict(self, X: Any) -> Array:
        """The cluster of each row of X."""
        check_is_fitted(self)
        source = as_source(self, X, None, _COMPARISONS, reset=False, whole=False)
        return source.map_rows(self.evidence_.model, np.int32)

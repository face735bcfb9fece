"""The estimator that needs no parameter."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit
from covey.engine.methods.model import Model
from covey.engine.methods.options import FitOptions
from covey.engine.methods.prototypes import Prototypes
from covey.engine.selection.distances import find_groups_by_distances
from covey.engine.selection.finding import find_groups
from covey.engine.sources.base import Source, read_only
from covey.engine.sources.sphere import METRICS
from covey.errors import InputError
from covey.estimators.base import Estimator
from covey.estimators.parameters import one_of, seed_from, whole_number


class AutoCluster(ClusterMixin, Estimator[Fit[Model]]):
    """Find groups of any shape, how many there are, and whether they are real.

    Parameters
    ----------
    metric : {"euclidean", "cosine", "precomputed"}, default="euclidean"
        With "cosine" only a row's direction counts, as suits embeddings and text. With
        "precomputed", `fit` takes the square matrix of any distance, such as Gower's or DTW, and
        `predict` takes new rows' distances to the fitted ones. The verdict is then "none" unless a
        gap sets some group apart.
    level : int, optional
        One of `levels_`, by its number of groups. By default, the best supported that survives
        resampling.
    random_state : int, RandomState, Generator or None, default=0
        Draws the sample of a scan, a Dask collection or a large precomputed matrix. Rows in memory
        always give one answer.

    Attributes
    ----------
    verdict_ : {"separate", "slices", "none"}
        Groups with gaps at their borders; one mass with structure, cut in a repeatable way; or no
        evidence of groups, with one cluster.
    n_clusters_ : int
    levels_ : list of Level
        The well-supported groupings from the broadest, each with its `n_clusters`, its
        `support` as a share of the best, its `method`, and whether it is `shown`.
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``. Clusters are numbered from the largest.
    evidence_ : Grouping
        The `method` that won, the `runner_up` count, the clearest `valley`, the `support` for the
        grouping, the `sample_rows` that were judged, and k-means at each k as `choice`. If a
        better supported level was passed over as unstable, `unstable_k` is its count.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    choose_k : The same count, with a fit and its scores for every k.
    analyze : The same answer for a raw table, with a report.
    stability : Whether the clusters of any estimator survive resampling.

    References
    ----------
    Hennig (2007). Cluster-wise assessment of cluster stability. Computational Statistics & Data
    Analysis 52(1).

    Gower (1968). Adding a point to vector diagrams in multivariate analysis. Biometrika 55(3).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from covey import AutoCluster
    >>> model = AutoCluster().fit(make_moons(600, noise=0.06, random_state=0)[0])
    >>> model.n_clusters_, model.verdict_
    (2, 'separate')
    """

    _comparisons = 128

    def __init__(
        self, *, metric: str = "euclidean", level: int | None = None, random_state: Any = 0
    ) -> None:
        self.metric = metric
        self.level = level
        self.random_state = random_state

    @property
    def cluster_centers_(self) -> Array | None:
        """Each cluster's mean, which for a curved one may lie outside it.

        It is read-only, since `predict` does not go by the means. With "precomputed" it is None.
        """
        self._require_fitted()
        return None if self._means is None else read_only(self._means)

    def _fit_source(self, source: Source, weighted: bool) -> None:
        metric = one_of(self, "metric", [*METRICS, "precomputed"])
        options = FitOptions(
            level=None if self.level is None else whole_number(self, "level"),
            seed=seed_from(self.random_state),
        )
        if metric == "precomputed":
            found = find_groups_by_distances(source, options)
        else:
            found = find_groups(source, replace(options, metric=metric))
        self.evidence_ = found
        self._fit = found.fit
        self.verdict_ = found.verdict
        self.n_clusters_ = found.n_clusters
        self.levels_ = list(found.levels)
        means = found.model.centres
        self._means = None if means is None else np.array(means, source.dtype)
        self._store(found.fit, source, weighted)

    def _new_rows(self, X: Any, model: Model, sample_weight: Any = None) -> Source:
        source = super()._new_rows(X, model, sample_weight)
        if source.sparse and not isinstance(model, Prototypes):
            raise InputError("These clusters were fitted on dense rows. Pass X.toarray().")
        return source

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags

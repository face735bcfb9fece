"""Scores of a clustering, with scikit-learn's names and signatures."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array

from covey.containers import refuse_container
from covey.engine.arrays import Array
from covey.engine.neighbours.metrics import ALIASES, METRICS, labels_under, require_matrix
from covey.engine.scores import dispersion as scores
from covey.engine.scores.silhouettes import Labelling, silhouettes
from covey.engine.scores.sparse_silhouettes import SPARSE_METRICS, sparse_silhouettes
from covey.engine.sources.base import LazyRows
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import stratified_sample
from covey.engine.stats.numbering import consecutive_labels
from covey.errors import InputError, checking_input
from covey.estimators.parameters import seed_from

Metric = str | Callable[..., float]
_DISTANCES_AT_ONCE = 2**21  # 16 MB for each thread


def _checked(X: Any, labels: Any, *, sparse: bool = False) -> tuple[Any, Array]:
    """The rows, and the labels as 0, 1, 2..."""
    if isinstance(X, LazyRows):
        raise InputError("A score takes rows that are in memory. Pass a sample, with its labels.")
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    # scikit-learn's checks would take longer than a small score.
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"):
        refuse_container(X)
        with checking_input():
            X = check_array(X, accept_sparse=sparse and "csr", ensure_all_finite=False)
    n, labels = X.shape[0], np.asarray(labels)
    labels = labels[:, 0] if labels.shape == (n, 1) else labels
    if labels.shape != (n,):
        raise InputError(f"There must be one label per row: {n} rows, but labels {labels.shape}.")
    try:
        if (missing := labels != labels).any():
            raise InputError(f"The label of row {missing.argmax()} is missing.")
        labels = consecutive_labels(labels)
    except TypeError:
        raise InputError("Labels must be all numbers or all text, with none missing.") from None
    if not 2 <= (k := labels.max() + 1) < n:
        raise InputError(
            f"Number of labels is {k}, but a score needs at least 2 and fewer than the {n} rows."
        )
    return X, labels


def _own_metric(X: Any, metric: Metric, options: dict[str, Any]) -> str | None:
    """The metric's name, if covey's kernels measure it."""
    name = ALIASES.get(metric, metric) if isinstance(metric, str) else None
    sparse, plain = scipy.sparse.issparse(X), options.keys() <= {"n_jobs", "working_memory"}
    if sparse and name == "precomputed":
        raise InputError("A precomputed distance matrix must be dense: every pair is needed.")
    return name if plain and name in (SPARSE_METRICS if sparse else METRICS) else None


def _silhouettes(X: Any, labels: Array, metric: Metric, options: dict[str, Any]) -> Array:
    if name := _own_metric(X, metric, options):
        if scipy.sparse.issparse(X):
            return sparse_silhouettes(X, labels, name)
        return silhouettes(X, [labels], name)[0]
    from sklearn.metrics import pairwise_distances

    options = {key: value for key, value in options.items() if key != "working_memory"}
    # These two take their scale from all the rows, which a few at a time would not show.
    if metric == "seuclidean" and "V" not in options:
        options["V"] = X.var(axis=0, ddof=1, dtype=np.float64)
    if metric == "mahalanobis" and "VI" not in options:
        with checking_input():  # The covariance may be singular.
            options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(X, rowvar=False)))

    def distances_of(run: slice) -> Array:
        with checking_input():
            return pairwise_distances(X[run], X, metric=metric, **options)

    at_once = 1 + _DISTANCES_AT_ONCE // len(labels)
    return Labelling(labels, None).from_distances(distances_of, at_once)


def silhouette_samples(X: Any, labels: Any, *, metric: Metric = "euclidean", **kwds: Any) -> Array:
    """Return each row's silhouette: near 1 deep in its cluster, and below 0 if it is misplaced.

    It is (b - a) / max(a, b), where a is the row's mean distance to the rest of its cluster and b
    its mean distance to the nearest other cluster. A row alone in its cluster scores 0. Time grows
    with the square of the rows, except under "cosine", and memory only with the rows.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        The rows or, with ``metric="precomputed"``, the square matrix of distances.
    labels : array of shape (n_samples,)
        Numbers or text, of 2 to n_samples - 1 different values.
    metric : str or callable, default="euclidean"
        "euclidean", "manhattan", "chebyshev", "cosine", "haversine" and "precomputed" are
        covey's own. Any other goes through scikit-learn's ``pairwise_distances``.
    **kwds
        Passed to that function.

    Returns
    -------
    ndarray of shape (n_samples,)
        The silhouettes, from -1 to 1.

    See Also
    --------
    silhouette_score : Their mean.
    covey.plot.silhouette : Draws them, cluster by cluster.

    References
    ----------
    Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis. Journal of Computational and Applied Mathematics 20.

    Examples
    --------
    >>> from covey import silhouette_samples
    >>> silhouette_samples([[0], [2], [10]], ["a", "a", "b"]).tolist()
    [0.8, 0.75, 0.0]
    """
    return _silhouettes(*_checked(X, labels, sparse=True), metric, kwds)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Metric = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """Return the mean of `silhouette_samples`. Higher is better.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        The rows or, with ``metric="precomputed"``, the square matrix of distances.
    labels : array of shape (n_samples,)
        Numbers or text, of 2 to n_samples - 1 different values.
    metric : str or callable, default="euclidean"
        As for `silhouette_samples`.
    sample_size : int or None, default=None
        Estimate the score from about this many rows. Every cluster is among them, and counts in
        proportion to its true size.
    random_state : int, RandomState, Generator or None, default=None
        Chooses those rows.
    **kwds
        Passed to scikit-learn's ``pairwise_distances``, for a metric that is not covey's own.

    Returns
    -------
    float
        The score, from -1 to 1.

    See Also
    --------
    silhouette_samples : The score of each row.
    choose_k : This score and others for every k.

    References
    ----------
    Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis. Journal of Computational and Applied Mathematics 20.

    Examples
    --------
    >>> from covey import silhouette_score
    >>> round(silhouette_score([[0], [1], [10], [11]], [0, 0, 1, 1]), 3)
    0.9
    """
    X, labels = _checked(X, labels, sparse=True)
    if sample_size is not None and not (isinstance(sample_size, Integral) and sample_size >= 1):
        raise InputError(f"sample_size must be None or an int of at least 1, not {sample_size!r}.")
    if sample_size is None or sample_size >= len(labels):
        return float(_silhouettes(X, labels, metric, kwds).mean())
    generator = np.random.default_rng(seed_from(random_state))
    chosen, shares = stratified_sample(labels, int(sample_size), generator)
    name = _own_metric(X, metric, kwds)
    if name == "precomputed":
        require_matrix(MemorySource(X))
    elif name and not scipy.sparse.issparse(X):  # A fault is one even if the sample misses it.
        labels_under(MemorySource(X), np.ones((1, X.shape[1])), name)
    sample = X[np.ix_(chosen, chosen)] if name == "precomputed" else X[chosen]
    return float(np.average(_silhouettes(sample, labels[chosen], metric, kwds), weights=shares))


def calinski_harabasz_score(X: Any, labels: Any) -> float:
    """Return the variance between clusters over the variance within them. Higher is better.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        The rows.
    labels : array of shape (n_samples,)
        Numbers or text, of 2 to n_samples - 1 different values.

    Returns
    -------
    float
        The score. As in scikit-learn, it is 1.0 if there is no variance within the clusters.

    See Also
    --------
    silhouette_score : A score under any distance.
    choose_k : This score and others for every k.

    References
    ----------
    Calinski and Harabasz (1974). A dendrite method for cluster analysis. Communications in
    Statistics 3(1).

    Examples
    --------
    >>> from covey import calinski_harabasz_score
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    score = scores.calinski_harabasz(*_checked(X, labels))
    return score if score < math.inf else 1.0


def davies_bouldin_score(X: Any, labels: Any) -> float:
    """Return how much each cluster overlaps the one most like it, on average. Lower is better.

    The overlap of two clusters is the sum of their rows' mean distances to their own means, over
    the distance between the means.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        The rows.
    labels : array of shape (n_samples,)
        Numbers or text, of 2 to n_samples - 1 different values.

    Returns
    -------
    float
        The score, which is at least 0.

    See Also
    --------
    silhouette_score : A score under any distance.
    calinski_harabasz_score : Another score from the clusters' means.

    References
    ----------
    Davies and Bouldin (1979). A cluster separation measure. IEEE Transactions on Pattern Analysis
    and Machine Intelligence 1(2).

    Examples
    --------
    >>> from covey import davies_bouldin_score
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    return scores.davies_bouldin(*_checked(X, labels))

"""The neighbour graph as a sparse matrix."""

import warnings
from numbers import Integral
from typing import Any, Literal

import numpy as np
import sklearn
from scipy.sparse import csr_array, csr_matrix
from sklearn.base import BaseEstimator

from covey.containers import refuse_container
from covey.engine.neighbours.graph import nearest_neighbours
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.estimators.density import densified, own_metric
from covey.estimators.inputs import as_source, is_lazy
from covey.estimators.parameters import seed_from


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: Literal["connectivity", "distance"] = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | Literal["auto"] = False,
    n_jobs: int | None = None,
    exact: bool | None = None,
    random_state: Any = 0,
) -> Any:
    """Return each row's nearest rows, as a replacement for scikit-learn's function.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows.
    n_neighbors : int
        The neighbours of each row. If there are fewer rows, each gets them all.
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether the entries are ones or distances.
    metric : str or callable, default="minkowski"
        Anything but the Euclidean, cosine and haversine distances is handed to scikit-learn, as
        large sparse X is. "haversine" takes latitude and longitude in radians.
    p : float, default=2
        The power of "minkowski".
    metric_params : dict, optional
        Keywords for a metric that is handed to scikit-learn.
    include_self : bool or "auto", default=False
        Whether a row is its own first neighbour. "auto" says so for "connectivity".
    n_jobs : int, optional
        For a search that is handed to scikit-learn. covey's own uses all cores.
    exact : bool, optional
        By default the search is exact unless that would take more than some seconds. Then it is
        approximate, and a warning gives the share of true neighbours that it found.
    random_state : int, RandomState, Generator or None, default=0
        For the approximate search.

    Returns
    -------
    CSR matrix of shape (n_samples, n_samples)
        A row's entries are stored nearest first.

    See Also
    --------
    Leiden : Finds communities in such a graph.
    SpectralClustering : Cuts such a graph into k clusters.

    Examples
    --------
    >>> import covey
    >>> covey.kneighbors_graph([[0], [1], [3]], 1, mode="distance").toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]
    """
    if is_lazy(X):
        raise InputError("A graph needs all its rows in memory. Load them, or a sample, first.")
    refuse_container(X)
    own = None if isinstance(X, BaseEstimator) else own_metric(X, metric, p, metric_params)
    if own is None:
        from sklearn.neighbors import kneighbors_graph as sklearn_graph

        options = {"metric": metric, "p": p, "metric_params": metric_params, "n_jobs": n_jobs}
        return sklearn_graph(X, n_neighbors, mode=mode, include_self=include_self, **options)
    if not isinstance(n_neighbors, Integral) or n_neighbors < 1:
        raise InputError(f"n_neighbors must be an int of at least 1, not {n_neighbors!r}.")
    if mode not in ("connectivity", "distance"):
        raise InputError(f"mode must be 'connectivity' or 'distance', not {mode!r}.")
    if include_self not in (True, False, "auto"):
        raise InputError(f"include_self must be True, False or 'auto', not {include_self!r}.")
    itself = int(mode == "connectivity" if include_self == "auto" else include_self)

    source = as_source(BaseEstimator(), densified(X), None, 1, reset=True)
    assert isinstance(source, MemorySource)
    require_all_usable(source)  # It knows the columns' names.
    k, seed = int(n_neighbors) - itself, seed_from(random_state)
    found = nearest_neighbours(source.rows, k, own, exact=exact, seed=seed)
    if exact is None and not found.exact:
        warnings.warn(
            f"The graph is approximate: it has about {found.recall:.0%} of the true neighbours. "
            "exact=True finds them all, more slowly.",
            stacklevel=2,
        )
    n, indices, distances = source.n_rows, found.indices, found.distances
    if itself:
        indices = np.column_stack([np.arange(n, dtype=indices.dtype), indices])
        distances = np.column_stack([np.zeros(n), distances])
    entries = distances.ravel() if mode == "distance" else np.ones(indices.size)
    kind = csr_array if sklearn.get_config().get("sparse_interface") == "sparray" else csr_matrix
    return kind((entries, indices.ravel(), np.arange(n + 1) * indices.shape[1]), shape=(n, n))

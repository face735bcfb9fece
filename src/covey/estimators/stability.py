"""The stability of any scikit-learn style clustering."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from covey.containers import refuse_container
from covey.engine.arrays import Array
from covey.engine.selection.stability import UNJUDGED, Stability, resampled_stability
from covey.engine.sources.sampling import plain_sample
from covey.errors import InputError
from covey.estimators.base import Estimator
from covey.estimators.fallback_models import CannotPredict
from covey.estimators.inputs import as_source, checked_weights, is_lazy
from covey.estimators.parameters import seed_from

_MOST_ROWS = 50_000  # in a refit; a judgement
_LIGHT_VALUES = 2**18  # Inputs of up to so many values are refitted side by side.


def _with_seed(estimator: Any, seed: int) -> Any:
    names = (name for name in estimator.get_params() if name.endswith("random_state"))
    return clone(estimator).set_params(**dict.fromkeys(names, seed))


def _weighted(estimator: Any, weights: Array | None) -> dict[str, Any]:
    """The keyword by which weights reach the clusterer."""
    if weights is None:
        return {}
    step, last = estimator.steps[-1] if hasattr(estimator, "steps") else ("", estimator)
    if not has_fit_parameter(last, "sample_weight"):
        raise InputError(f"{type(last).__name__} takes no sample_weight. Repeat the rows instead.")
    return {f"{step}__sample_weight" if step else "sample_weight": weights}


def _predicted(estimator: Any, X: Any) -> Array | None:
    """None if the clusterer has no rule for new rows."""
    try:
        return np.asarray(estimator.predict(X)) if hasattr(estimator, "predict") else None
    except CannotPredict:
        return None


def _labels(estimator: Any, X: Any, weights: Array | None, seed: int) -> Array:
    """Of the estimator's own fit if it has one, so that the scores are for the clusters in use."""
    fitted = any(name.endswith("_") and name[0] != "_" for name in vars(estimator))
    if fitted or hasattr(estimator, "steps"):
        try:
            labels = _predicted(estimator, X)
            return np.asarray(estimator.labels_) if labels is None else labels
        except AttributeError:  # which NotFittedError is
            pass
    seeded = estimator.get_params().get("random_state") is not None
    model = clone(estimator) if seeded else _with_seed(estimator, seed)
    return np.asarray(model.fit_predict(X, **_weighted(model, weights)))


def stability(
    estimator: Any,
    X: Any,
    n_resamples: int = 20,
    *,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Stability:
    """Refit on resamples of the rows, each with another seed, and see which clusters come back.

    Parameters
    ----------
    estimator : a clusterer or a pipeline that ends in one, covey's or not
        It is not changed. If it is fitted, its own clusters are the ones judged.
    X : array, data frame, sparse matrix, scan or Dask collection
        A refit sees the distinct rows of a bootstrap sample, of at most 50,000.
    n_resamples : int, default=20
        The number of refits.
    sample_weight : array of shape (n_samples,), optional
        A weight counts as that many repeats of its row. The clusterer must take weights.
    random_state : int, RandomState, Generator or None, default=0
        Draws the resamples and the refits' seeds.

    Returns
    -------
    Stability
        With each cluster's `jaccard` score and its plain reading in `readings`, and each row's
        `confidence` and label in `labels`. It prints as a table.

    See Also
    --------
    AutoCluster : Says whether groups are separate, as well as stable.
    silhouette_score : How well the labels fit the rows.

    References
    ----------
    Hennig (2007). Cluster-wise assessment of cluster stability. Computational Statistics & Data
    Analysis 52(1).

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from covey import KMeans, stability
    >>> stability(KMeans(2), make_blobs(200, centers=2, random_state=1)[0]).readings
    ['highly stable', 'highly stable']
    """
    if not isinstance(n_resamples, int | np.integer) or n_resamples < 1:
        raise InputError(f"n_resamples must be an int of at least 1, not {n_resamples!r}.")
    seed = seed_from(random_state)
    refuse_container(X)
    X = np.asarray(X) if isinstance(X, list | tuple) else X
    weights = checked_weights(sample_weight, X.shape[0])
    labels, pairwise = _labels(estimator, X, weights, seed), get_tags(estimator).input_tags.pairwise
    lazy = is_lazy(X)
    pool = _sample_of(X, weights, seed) if lazy else X
    if not lazy and len(labels) != X.shape[0]:
        raise InputError(f"The estimator was fitted on {len(labels)} rows, and X has {X.shape[0]}.")

    def refit(chosen: Array, kept: Array | None, seed: int) -> Array:
        model, rows, others = _with_seed(estimator, seed), _safe_indexing(pool, chosen), X
        if pairwise:
            rows, others = (_safe_indexing(part, chosen, axis=1) for part in (rows, X))
        own_labels = model.fit_predict(rows, **_weighted(model, kept))
        if (found := _predicted(model, others)) is None:
            found = np.full(len(labels), UNJUDGED)
            found[chosen] = own_labels
        return found

    k, others = int(labels.max()) + 1, len(pool) if lazy else 0
    # Other libraries' estimators may not be safe in threads, and large refits take much memory.
    is_light = isinstance(estimator, Estimator) and not lazy and math.prod(X.shape) <= _LIGHT_VALUES
    threads = None if is_light else 1
    return resampled_stability(
        labels, k, refit, n_resamples, seed, weights, others, _MOST_ROWS, threads
    )


def _sample_of(X: Any, weights: Array | None, seed: int) -> Any:
    """Rows in memory, under the same column names."""
    checker: Estimator[Any] = Estimator()
    source = as_source(checker, X, weights, 1, reset=True)
    rows = plain_sample(source, _MOST_ROWS, np.random.default_rng(seed))
    if not hasattr(checker, "feature_names_in_"):
        return rows
    import polars

    return polars.DataFrame(rows, schema=list(checker.feature_names_in_), orient="row")

"""Choosing k, with the fits handed back as estimators."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from covey.errors import InputError
from covey.estimators.inputs import as_source
from covey.estimators.kmeans import KMeans
from covey.estimators.kmedians import KMedians
from covey.estimators.kmedoids import KMedoids
from covey.estimators.mixture import GaussianMixture
from covey.estimators.parameters import seed_from
from covey.methods.kmeans.method import KMeansResult
from covey.methods.mixture.method import MixtureSettings
from covey.neighbours.metrics import labels_under
from covey.neighbours.nearest_centre import nearest_labels
from covey.selection.choice import Choice
from covey.selection.grouping import Method, choose
from covey.sources.bad_values import require_all_usable
from covey.sources.base import Source
from covey.sources.memory import MemorySource

_METHODS = ("k-means", "k-medians", "k-medoids", "gaussian-mixture")


class _OnDemand(Mapping[int, Any]):
    """Labels for every k at once would take many passes, and much memory."""

    def __init__(self, fits: Mapping[int, Any], build: Callable[[int, Any], Any]) -> None:
        self._fits, self._build, self._built = fits, build, dict[int, Any]()

    def __getitem__(self, k: int) -> Any:
        if k not in self._built:
            self._built[k] = self._build(k, self._fits[k])
        return self._built[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)


def _estimator(
    method: Method, source: Source, features: dict[str, Any], weighted: bool, k: int, fit: Any
) -> Any:
    model: Any
    seed, metric = method.seed, method.distance
    if method.chosen == "gaussian-mixture":
        kind = fit.mixture.covariance_type
        model = GaussianMixture(k, covariance_type=kind, random_state=seed)
        model._settings = MixtureSettings(k, kind, seed=seed)
        model._adopt(fit)
    elif method.chosen == "k-means":
        model, run = KMeans(k, random_state=seed).set_params(metric=metric), fit.result
        labels = nearest_labels(method.family.view(source), run.centres)
        model._store(
            KMeansResult(run, labels, run.iterations, source.n_rows, (), None), source, weighted
        )
    else:
        model = KMedians(k) if method.chosen == "k-medians" else KMedoids(k, metric=metric)
        found = replace(fit.result.partition, labels=labels_under(source, fit.centres, metric))
        model.set_params(random_state=seed)
        model._keep(replace(fit.result, partition=found), source, weighted)
    vars(model).update(features)
    return model


def choose_k(
    X: Any,
    k_max: int | None = None,
    *,
    method: Literal["k-means", "k-medians", "k-medoids", "gaussian-mixture"] | None = None,
    metric: Literal["euclidean", "manhattan", "chebyshev", "cosine"] | None = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Choice:
    """Fit every k from 1 up, and say which the data supports. That may be 1.

    Parameters
    ----------
    X : array, data frame, scan or Dask collection
        Only a mixture allows NaN. The table then holds just the BIC.
    k_max : int, optional
        The largest k to try; at most half the rows. By default the range widens until the evidence
        turns, up to 128.
    method : {"k-means", "k-medians", "k-medoids", "gaussian-mixture"}, optional
        By default k-means, or the first of these that suits `metric`.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine"}, optional
    sample_weight : array of shape (n_samples,), optional
        A weight counts as that many repeats of its row.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    Choice
        With `k`, `runner_up`, `table` (a dict of columns, as ``pandas.DataFrame`` takes), `models`
        (a fitted estimator for each k) and `model` (the chosen one). It prints as a table.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from covey import choose_k
    >>> choice = choose_k(make_blobs(500, centers=4, cluster_std=0.5, random_state=1)[0])
    >>> choice.k, choice.model.cluster_centers_.shape
    (4, (4, 2))
    """
    if method not in (None, *_METHODS):
        raise InputError(f"The method must be one of {', '.join(_METHODS)}, not {method!r}.")
    asked, checker = (
        Method(method, metric=metric, seed=seed_from(random_state), k_max=k_max),
        KMedians(),
    )
    source = as_source(checker, X, sample_weight, 32, reset=True)
    if source.in_memory and method != "gaussian-mixture":
        require_all_usable(source)
    features = {name: value for name, value in vars(checker).items() if name.endswith("_in_")}
    choice = choose(source, asked)
    build = partial(_estimator, asked, source, features, sample_weight is not None)
    models = _OnDemand(choice.models, build)
    if isinstance(source, MemorySource):
        models[choice.k]  # Made now, since the caller may go on to change X.
    return replace(choice, models=models)

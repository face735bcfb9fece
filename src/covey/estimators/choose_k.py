"""Choosing k, with the fits handed back as estimators."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from covey.engine.methods.base import Fit
from covey.engine.methods.centres import CentreFit
from covey.engine.methods.options import FitOptions
from covey.engine.selection.choice import Choice
from covey.engine.selection.distances import choose_by_distances
from covey.engine.selection.ranges import choose
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.estimators.base import Estimator
from covey.estimators.inputs import as_source
from covey.estimators.parameters import seed_from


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
    options: FitOptions,
    source: Source,
    features: dict[str, Any],
    weighted: bool,
    k: int,
    fit: Fit[Any],
) -> Estimator[Any]:
    options = replace(options, k=k)
    if isinstance(fit, CentreFit):  # Its estimator would go without `labels_`.
        fit = replace(fit, labels=fit.model.predict(source))
    estimator: Estimator[Any] = options.registration.estimator_type()._like(options, fit)
    estimator.__dict__.update(features)
    estimator._adopt(estimator._make_method(source), fit, source, weighted)
    return estimator


def choose_k(
    X: Any,
    k_max: int | None = None,
    *,
    method: str | None = None,
    metric: Literal["euclidean", "manhattan", "chebyshev", "cosine", "precomputed"] | None = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Choice:
    """Fit every k from 1 up, and say which the data supports. That may be 1.

    Parameters
    ----------
    X : array, data frame, scan or Dask collection
        The rows. Only mixtures and latent classes allow NaN. The table then holds just the BIC.
    k_max : int, optional
        The largest k to try; at most half the rows. By default it is 10, or a few past
        the chosen k, which may be up to 128.
    method : str, optional
        Any that takes k, such as "k-medoids" or "gaussian-mixture". By default k-means, or the
        first that suits `metric`.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine", "precomputed"}, optional
        By default the method's own. With "precomputed", X is the square matrix of any distance,
        and the method is k-medoids.
    sample_weight : array of shape (n_samples,), optional
        A weight counts as that many repeats of its row.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the fits, and any sample that is drawn.

    Returns
    -------
    Choice
        With `k`, `runner_up`, `table` (a dict of columns, as ``pandas.DataFrame`` takes), `models`
        (a fitted estimator for each k) and `model` (the chosen one). It prints as a table.

    See Also
    --------
    AutoCluster : Groups of any shape, with a verdict on them.
    covey.plot.elbow : Draws the table.
    stability : Whether the chosen clusters survive resampling.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from covey import choose_k
    >>> choice = choose_k(make_blobs(500, centers=4, cluster_std=0.5, random_state=1)[0])
    >>> choice.k, choice.model.cluster_centers_.shape
    (4, (4, 2))
    """
    is_matrix = metric == "precomputed"
    seed = seed_from(random_state)
    if not is_matrix:
        options = FitOptions(method, metric=metric, seed=seed, k_max=k_max)
    elif method in (None, "k-medoids"):
        options = FitOptions("k-medoids", seed=seed, k_max=k_max)
    else:
        raise InputError(f'With metric="precomputed" the method is k-medoids, not {method!r}.')
    checker: Estimator[Any] = Estimator()
    source = as_source(checker, X, sample_weight, 32, reset=True)
    if source.in_memory and not options.registration.missing_values:
        require_all_usable(source)
    features = {name: value for name, value in vars(checker).items() if name.endswith("_in_")}
    choice = choose_by_distances(source, options) if is_matrix else choose(source, options)
    build = partial(_estimator, options, source, features, sample_weight is not None)
    models = _OnDemand(choice.models, build)
    if isinstance(source, MemorySource):
        models[choice.k]  # Made now, since the caller may go on to change X.
    return replace(choice, models=models)

"""The mini-batch k-means estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from covey.engine.methods.centres import CentreFit
from covey.engine.methods.kmeans.minibatch import MiniBatchMethod, RunningCentres, minibatch_effort
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.sources.base import Source
from covey.engine.sources.memory import working_dtype
from covey.errors import InputError
from covey.estimators.base import unchanged_on_failure
from covey.estimators.centroids import MeansEstimator, checked_centres
from covey.estimators.inputs import as_array, as_source
from covey.estimators.parameters import real_number, seed_from, whole_number


class MiniBatchKMeans(MeansEstimator):
    """K-means from a weighted sample or a stream of chunks, as a replacement for scikit-learn's.

    `fit` trains on one weighted sample that favours far-off rows, and labels all rows.
    `partial_fit` takes chunks of any size and order, empty and sorted ones included.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random", "random-partition"}, array or callable, default="k-means++"
        As for `KMeans`, except that given centres are trained on the sample too.
    max_iter : int, default=100
        The most iterations in any one run on the sample.
    batch_size : int, default=1024
        The sample has about this many rows, or 8,192, or 128 a cluster, whichever is most.
    verbose : int, default=0
        Print each stage and iteration.
    compute_labels : bool, default=True
        Whether to set `labels_`.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every run, with any number of threads.
    tol : float, default=0.0
        As for `KMeans`, except that 0 stands for 1e-3.
    max_no_improvement : int or None, default=10
        Has no effect: the sample is fitted to convergence.
    init_size : int or None, default=None
        Has no effect: the start is drawn from the sample.
    n_init : int or "auto", default="auto"
        Restarts, of which the lowest SSE is kept. "auto" is 1 for "k-means++" or an array, and
        otherwise 3.
    reassignment_ratio : float, default=0.01
        Has no effect: no cluster is left empty.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As for `KMeans`. After `partial_fit`, `labels_` and `inertia_` are the last chunk's.
    cluster_sizes_, within_ss_, total_ss_, between_ss_, n_samples_trained_, converged_
        As for `KMeans`; set by `fit` only.
    n_steps_ : int
        Iterations on the sample, plus chunks.

    See Also
    --------
    KMeans : Trains on all rows, for a lower SSE.
    scan : Opens files that are larger than memory.

    Examples
    --------
    >>> from covey import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, random_state=0)
    >>> for chunk in ([[0], [2]], [[50]], [[52]]):
    ...     model = model.partial_fit(chunk)
    >>> sorted(model.cluster_centers_.tolist())
    [[1.0], [51.0]]
    """

    _registered_as = "mini-batch"
    _method: MiniBatchMethod

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio

    def _store(self, fit: CentreFit, source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self.n_steps_ = self.n_iter_
        self._running = RunningCentres(self._method, source)
        self._running.continue_from(fit, source)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows, starting from `cluster_centers_` if you set them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The chunk, which may be empty.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        self
            The fitted estimator.
        """
        with unchanged_on_failure(self):
            self._learn(X, sample_weight)
        return self

    def _learn(self, X: Any, sample_weight: Any) -> None:
        first = not hasattr(self, "_running")
        if _is_empty(X, sample_weight):
            if rows := _row_count(X):
                as_array(self, X, reset=first)
            if self.compute_labels and not first:
                self.labels_ = self.predict(X) if rows else np.empty(0, np.int32)
                self.inertia_ = 0.0
            return

        k = whole_number(self, "n_clusters")
        chunk = as_source(self, X, sample_weight, k, reset=first, whole=callable(self.init))
        running = self._started(chunk, k) if first else self._continued(chunk, k)
        labels, self.inertia_ = running.add(chunk, self.compute_labels)
        assert running.centres is not None
        for stale in (*_SET_BY_FIT, "labels_"):
            self.__dict__.pop(stale, None)
        self._running, self.cluster_centers_ = running, running.centres.astype(chunk.dtype)
        self.n_steps_ = 1 if first else self.n_steps_ + 1
        if self.compute_labels:
            self.labels_ = nearest_labels(chunk, running.centres) if labels is None else labels

    def _started(self, chunk: Source, k: int) -> RunningCentres:
        method = self._make_method(chunk)
        if hasattr(self, "cluster_centers_"):
            start = checked_centres(self.cluster_centers_, k, chunk)
            method = replace(method, start=[start], restarts=1)
        return RunningCentres(method, chunk)

    def _continued(self, chunk: Source, k: int) -> RunningCentres:
        """Return the state after the last chunk, with what the caller has changed since."""
        running, centres = self._running, np.asarray(self.cluster_centers_)
        assert running.centres is not None
        if k != len(running.centres):
            raise InputError(
                f"n_clusters cannot change from {len(running.centres)} to {k} between calls of "
                "partial_fit. Call fit, or start a new estimator."
            )
        running.limit_searches(whole_number(self, "max_iter"), self._tolerance())
        # The attribute has the precision of the last chunk, which may be lower.
        fitted = running.centres.astype(working_dtype(centres.dtype), copy=False)
        if not np.array_equal(centres, fitted):
            running.move_to(checked_centres(centres, k, chunk))
        return running

    def _tolerance(self) -> float:
        # scikit-learn's default of 0 turns a check off. It does not ask for the last digit.
        return real_number(self, "tol") or 1e-3

    def _make_method(self, source: Source) -> MiniBatchMethod:
        k = whole_number(self, "n_clusters")
        real_number(self, "reassignment_ratio")
        for name, least in (("init_size", 1), ("max_no_improvement", 0)):
            if getattr(self, name) is not None:
                whole_number(self, name, least)
        start, restarts = self._starts(source, k, many=3)
        return MiniBatchMethod(
            k,
            start,
            restarts,
            effort=minibatch_effort(whole_number(self, "batch_size")),
            max_iter=whole_number(self, "max_iter"),
            tol=self._tolerance(),
            seed=seed_from(self.random_state),
            with_labels=bool(self.compute_labels),
        )


_SET_BY_FIT = (
    "cluster_sizes_",
    "within_ss_",
    "total_ss_",
    "between_ss_",
    "n_samples_trained_",
    "converged_",
)


def _row_count(X: Any) -> Any:
    return X.shape[0] if getattr(X, "shape", None) else len(X) if isinstance(X, list) else None


def _is_empty(X: Any, sample_weight: Any) -> bool:
    """Whether a chunk has no rows, or none with any weight."""
    rows = _row_count(X)
    if not isinstance(rows, int):
        return False
    return rows == 0 or (np.shape(sample_weight) == (rows,) and not np.any(sample_weight))

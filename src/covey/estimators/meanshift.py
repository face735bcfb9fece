"""The mean-shift estimator."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit
from covey.engine.methods.centres import NearestCentre
from covey.engine.methods.meanshift.bandwidth import quantile_bandwidth
from covey.engine.methods.meanshift.climbing import KERNELS, WindowKernel
from covey.engine.methods.meanshift.hierarchy import Hierarchy
from covey.engine.methods.meanshift.method import MeanShiftMethod
from covey.engine.methods.meanshift.model import Modes
from covey.engine.methods.model import Model
from covey.engine.selection.assessment import Assessment
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import plain_sample
from covey.errors import InputError, checking_input
from covey.estimators.base import Estimator
from covey.estimators.centroids import assigned_centres
from covey.estimators.inputs import as_array, as_source
from covey.estimators.parameters import one_of, real_number, seed_from, whole_number

_LAZY_SAMPLE = 2**16  # rows of files or Dask that a bandwidth is estimated from; a judgement


class MeanShift(ClusterMixin, Estimator[Fit[Modes]]):
    """Mean shift, as a replacement for scikit-learn's: rows that climb to one mode are a cluster.

    Parameters
    ----------
    bandwidth : float, optional
        The window's radius, or the Gaussian's standard deviation. By default it is the one whose
        grouping in `hierarchy_` is most like the automatic answer. If none is close, it may be
        one for the rows smoothed among their neighbours.
    seeds : array of shape (n_seeds, n_features), optional
        Only the modes that these climb to count. By default every row is a seed.
    bin_seeding : bool, default=False
        With a given bandwidth, seed from a grid of that spacing. It saves no time here.
    min_bin_freq : int, default=1
        The rows that a cell of that grid needs.
    cluster_all : bool, default=True
        If false, rows more than a bandwidth from every mode are labelled -1. With no
        bandwidth given, it is those more than `bandwidth_` from every row of a cluster proper,
        with an allowance for any smoothing.
    n_jobs : int, optional
        Has no effect: all cores are used.
    max_iter : int, default=300
        The most steps in one climb, after the first.
    kernel : {"flat", "gaussian", "rings"}, default="flat"
    n_rings : int, default=3
        The bands of equal width in the "rings" kernel.
    falloff : float, default=1
        From the outside in, the bands weigh 1, 2, 3... to this power.
    assign : {"climb", "nearest"}, default="climb"
        Label a row by the mode that it climbs to or, as scikit-learn does, by the nearest.
    exact : bool, default=False
        Climb from every row over every row, however many there are.
    random_state : int, RandomState, Generator or None, default=0
        For the samples that are taken of large inputs.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The modes, densest first. If you change them, `predict` gives each row's nearest centre.
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``.
    bandwidth_ : float
    fragile_ : bool
        Whether the bandwidth was chosen here, and another count is well supported too.
    summary_size_ : int
        The weighted points that stood for the rows.
    n_samples_trained_ : int
        The rows that those were made from; fewer than all if a sample was taken.
    n_iter_ : int
        Steps in the longest climb, up to `max_iter`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    estimate_bandwidth : Gives scikit-learn's default bandwidth.
    HDBSCAN : Clusters by density, with a label for noise.
    covey.plot.hierarchy : Draws how modes merge as the bandwidth grows.

    References
    ----------
    Comaniciu and Meer (2002). Mean shift: a robust approach toward feature space analysis. IEEE
    Transactions on Pattern Analysis and Machine Intelligence 24(5).

    Examples
    --------
    >>> from covey import MeanShift
    >>> model = MeanShift(bandwidth=2).fit([[0], [1], [2], [10], [11]])
    >>> model.cluster_centers_.tolist(), model.labels_.tolist()
    ([[1.0], [10.5]], [0, 0, 0, 1, 1])
    """

    _registered_as = "mean-shift"
    _method: MeanShiftMethod

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        seeds: Any = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
        kernel: Literal["flat", "gaussian", "rings"] = "flat",
        n_rings: int = 3,
        falloff: float = 1.0,
        assign: Literal["climb", "nearest"] = "climb",
        exact: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.kernel = kernel
        self.n_rings = n_rings
        self.falloff = falloff
        self.assign = assign
        self.exact = exact
        self.random_state = random_state

    @property
    def _needs_array(self) -> bool:  # type: ignore[override]
        return self.bandwidth is not None  # The hierarchy needs only a sample.

    def _store(self, fit: Fit[Modes], source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        model = fit.model
        self._hierarchy = model.hierarchy
        self.cluster_centers_: Array = model.centres.astype(source.dtype)
        self._fitted_centres = self.cluster_centers_.copy()
        self.bandwidth_ = float(self.bandwidth or model.bandwidth)
        self.n_iter_ = min(model.basins.steps, self._method.max_iter)
        self.fragile_ = self._method.runner_up is not None
        self.summary_size_ = len(model.basins.coreset.points)
        self.n_samples_trained_ = fit.trained_rows

    def _model(self) -> Model:
        """Rows cannot climb to centres that were set by hand, so they go to the nearest of them."""
        self._require_fitted()
        centres = assigned_centres(self.cluster_centers_)
        was_fitted = hasattr(self, "_fit")
        if was_fitted and np.array_equal(centres, self._fitted_centres):
            return self._fit.model
        if not (self._fit.model.cluster_all if was_fitted else self.cluster_all):
            raise InputError(
                "cluster_centers_ has been changed, and with cluster_all=False only the fitted "
                "modes can tell which rows are noise. Fit again, or fit with cluster_all=True."
            )
        return NearestCentre(centres.astype(np.float64))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def paths(self, X: Any) -> list[Array]:
        """Return the path by which each row climbs to its mode.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.

        Returns
        -------
        list of ndarray
            For each row, its positions, of shape (steps + 1, n_features).
        """
        if not isinstance(self._model(), Modes):
            raise InputError("cluster_centers_ has been changed, so no climb leads to them.")
        source = MemorySource(as_array(self, X, reset=False))
        require_all_usable(source)
        return self._fit.model.paths(source.rows)

    @property
    def hierarchy_(self) -> Hierarchy:
        """How modes merge as the bandwidth grows. With a given one it is built on first use."""
        check_is_fitted(self, "_fit")
        self._hierarchy = self._hierarchy or self._method.hierarchy_of(self._fit.model)
        return self._hierarchy

    def _make_method(self, source: Source) -> MeanShiftMethod:
        seeds, columns = self.seeds, source.n_columns
        if seeds is not None:
            with checking_input():
                seeds = check_array(seeds, dtype=np.float64, input_name="seeds")
            if seeds.shape[1] != columns:
                raise InputError(f"The seeds have {seeds.shape[1]} columns, and X has {columns}.")
        given, least = self.bandwidth is not None, whole_number(self, "min_bin_freq")
        method = MeanShiftMethod(
            bandwidth=real_number(self, "bandwidth", positive=True) if given else None,
            kernel=WindowKernel(
                one_of(self, "kernel", KERNELS),
                whole_number(self, "n_rings"),
                real_number(self, "falloff"),
            ),
            max_iter=whole_number(self, "max_iter", least=0),
            seeds=seeds,
            min_bin_freq=least if self.bin_seeding else None,
            exact=bool(self.exact),
            seed=seed_from(self.random_state),
            by_climbing=one_of(self, "assign", ["climb", "nearest"]) == "climb",
            cluster_all=bool(self.cluster_all),
        )
        if given:
            return method
        assessment = Assessment(source, seed=method.seed)
        return replace(method, expected=assessment.model(), runner_up=assessment.runner_up)


def estimate_bandwidth(
    X: Any,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> float:
    """Return the mean distance from a row to the farthest of its nearest `quantile` of the rows.

    This is scikit-learn's definition. Past 12,000 rows it is estimated from samples, to about 1%.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows: an array, a data frame, a `covey.scan` or a Dask collection.
    quantile : float, default=0.3
        The share of the rows that count as a row's neighbours, from 0 to 1.
    n_samples : int, optional
        Use only so many rows.
    random_state : int, RandomState, Generator or None, default=0
        Draws the samples.
    n_jobs : int, optional
        Has no effect: all cores are used.

    Returns
    -------
    float
        The bandwidth. Where it would be 0, because values repeat, it is half the usual gap between
        distinct rows.

    See Also
    --------
    MeanShift : Chooses a bandwidth from the groups that it gives.

    Examples
    --------
    >>> from covey import estimate_bandwidth
    >>> estimate_bandwidth([[0], [1], [10], [13]], quantile=0.5)
    2.0
    """
    if not 0 <= quantile <= 1:
        raise InputError(f"The quantile must be from 0 to 1, not {quantile}.")
    generator = np.random.default_rng(seed_from(random_state))
    with checking_input():
        source = as_source(MeanShift(), X, None, 1, reset=True)
    if isinstance(source, MemorySource):
        rows = source.rows
    else:
        rows = plain_sample(source, _LAZY_SAMPLE, generator)
    if n_samples is not None:
        if n_samples < 1:
            raise InputError(f"n_samples must be at least 1, not {n_samples}.")
        rows = rows[check_random_state(random_state).permutation(len(rows))[:n_samples]]
    return quantile_bandwidth(rows, quantile, generator)

"""The Gaussian mixture estimator."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from covey.engine.arrays import Array
from covey.engine.methods.base import EMFit
from covey.engine.methods.mixture import expectation
from covey.engine.methods.mixture.fitting import STARTS
from covey.engine.methods.mixture.gaussians import (
    COVARIANCE_TYPES,
    Mixture,
    MixtureDensity,
    comparisons,
    covariance_shape,
    is_diagonal,
    stacked,
    unstacked,
)
from covey.engine.methods.mixture.method import MixtureMethod
from covey.engine.methods.mixture.model import Components
from covey.engine.methods.mixture.starts import SEEDINGS_BY_NAME
from covey.engine.methods.options import FitOptions
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.parts import letting_nan_through
from covey.errors import InputError
from covey.estimators.base import Estimator
from covey.estimators.inputs import as_source
from covey.estimators.parameters import Printed, one_of, real_number, seed_from, whole_number


class GaussianMixture(DensityMixin, Estimator[EMFit[Components]]):
    """A mixture of normal distributions, as a replacement for scikit-learn's.

    Rows may have weights and missing values (NaN), and may come from `covey.scan` or Dask.

    Parameters
    ----------
    n_components : int, default=1
        The number of normal distributions.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component; one matrix for all; a variance for each component and
        column; or one variance for each component.
    tol : float, default=1e-3
        A run has converged when the rows' mean log density changes by less than this.
    reg_covar : float or "auto", default="auto"
        A number is added to every variance. "auto" adds nothing, and keeps each covariance above
        a floor that follows the scale of each column.
    max_iter : int, default=100
        The most iterations in any one run. With 0 the result is the start.
    n_init : int, default=1
        Rounds of starts, of which the likeliest result is kept. A round of "kmeans" has four.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from the groups that k-means finds; from the rows nearest to k-means++ seeds; from
        components that all cover all the rows; or from the rows nearest to random rows.
    weights_init : array of shape (n_components,), optional
        The starting weights, which sum to 1.
    means_init : array of shape (n_components, n_features), optional
        Weights and precisions that are not given come from the rows nearest to each of these.
    precisions_init : array shaped like `precisions_`, optional
        The starting inverses of the covariances.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every run, with any number of threads.
    warm_start : bool, default=False
        Have each `fit` after the first go on from the current mixture.
    verbose : int, default=0
        Print each stage, and the log-likelihood of the run that is kept.
    verbose_interval : int, default=10
        Iterations between printed lines.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        Of shape (n_components, n_features, n_features) if "full", (n_features, n_features) if
        "tied", (n_components, n_features) if "diag" and (n_components,) if "spherical". The
        precisions are the covariances' inverses, and equal ``U @ U.T`` for each upper-triangular
        U in `precisions_cholesky_`. All are float64, whatever X is.
    converged_ : bool
    n_iter_ : int
        Iterations on all rows in the run that was kept.
    lower_bounds_ : list of float
        The rows' mean log density before each of those iterations.
    lower_bound_ : float
        The last of them. `score` gives that of the final mixture.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    LatentClass : A mixture for flags, categories and ratings.
    KMeans : Round clusters, with no probabilities.
    choose_k : Gives the BIC of each number of components.

    References
    ----------
    Dempster, Laird and Rubin (1977). Maximum likelihood from incomplete data via the EM algorithm.
    Journal of the Royal Statistical Society B 39(1).

    Examples
    --------
    >>> from covey import GaussianMixture
    >>> X = [[0, 0], [1, 2], [2, 1], [20, 0], [21, 2], [22, 1]]
    >>> model = GaussianMixture(2, random_state=0).fit(X)
    >>> sorted(model.means_.round(6).tolist())
    [[1.0, 1.0], [21.0, 1.0]]
    >>> model.predict_proba([[float("nan"), 1]]).round(6).tolist()
    [[0.5, 0.5]]
    """

    _registered_as = "gaussian-mixture"

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    @property
    def _warm(self) -> bool:
        return bool(self.warm_start) and hasattr(self, "lower_bound_")

    def _fitted_rows(self, X: Any, sample_weight: Any) -> Source:
        k = whole_number(self, "n_components")
        return self._rows(X, sample_weight, k, reset=not self._warm)

    def _make_method(self, source: Source) -> MixtureMethod:
        k, seeding = int(self.n_components), one_of(self, "init_params", SEEDINGS_BY_NAME)
        if automatic := isinstance(self.reg_covar, str):
            one_of(self, "reg_covar", ["auto"], " or a number")
        return MixtureMethod(
            k,
            self._kind(),
            seeding,
            starts=whole_number(self, "n_init") * (STARTS if seeding == "kmeans" else 1),
            given=self._continued(k) if self._warm else self._given(k, source.n_columns),
            previous=self.lower_bound_ if self._warm else -math.inf,
            reg_covar=None if automatic else real_number(self, "reg_covar"),
            max_iter=whole_number(self, "max_iter", least=0),
            tol=real_number(self, "tol"),
            seed=seed_from(self.random_state),
            measure=False,
        )

    def _fit_source(self, source: Source, weighted: bool) -> None:
        super()._fit_source(source, weighted)
        if self.max_iter and not self.converged_:
            warnings.warn(
                "Best performing initialization did not converge in "
                f"max_iter={self.max_iter} iterations. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if (found := self._fit.model.mixture.n_distinct) < self.n_components:
            warnings.warn(
                f"Number of distinct components ({found}) found smaller than n_components "
                f"({self.n_components}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit the mixture, and return the most probable component for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows: an array, a data frame, a `covey.scan` or a Dask collection.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, which count from 0.
        """
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Array:
        """Return the most probable component for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels. Where several components tie, it is the lowest.
        """
        return expectation.likeliest_labels(*self._against(X))

    def predict_proba(self, X: Any) -> Array:
        """Return the probability that each row came from each component.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Each row sums to 1.
        """
        return expectation.probabilities(*self._against(X))

    def score_samples(self, X: Any) -> Array:
        """Return the log density of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples,)
            For a row with missing values, it is the log density of the observed ones.
        """
        return expectation.log_densities(*self._against(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return how well the mixture fits these rows. Higher is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        float
            The mean log density.
        """
        return self._measure(X, sample_weight)[0]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion on these rows. Lower is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        float
            Minus twice the log-likelihood, plus the log of the number of rows for each parameter.
        """
        return self._mixture().bic(*self._measure(X, sample_weight))

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion on these rows. Lower is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.
        sample_weight : array-like of shape (n_samples,), optional
            A weight counts as that many repeats of its row.

        Returns
        -------
        float
            Minus twice the log-likelihood, plus 2 for each parameter.
        """
        return self._mixture().aic(*self._measure(X, sample_weight))

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw random rows from the mixture.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The rows, sorted by component.
        y : ndarray of shape (n_samples,)
            The component of each.
        """
        mixture = self._mixture()
        if not isinstance(n_samples, int | np.integer) or n_samples < 1:
            raise InputError(f"Invalid value for 'n_samples': {n_samples!r}. Ask for at least 1.")
        return mixture.draw(n_samples, seed_from(self.random_state))

    def to_sklearn(self) -> Any:
        """Return a fitted scikit-learn estimator that gives the same probabilities.

        It can be exported to ONNX, or served where covey is not installed. It takes no NaN.

        Returns
        -------
        sklearn.mixture.GaussianMixture
            A mixture with the same components.
        """
        from covey.estimators.twins import mixture_twin  # Its parts of scikit-learn load slowly.

        mixture = self._mixture()
        precisions, roots = _precisions(self._density(), self._kind())
        return mixture_twin(self, mixture, precisions, roots)

    def _kind(self) -> str:
        return one_of(self, "covariance_type", COVARIANCE_TYPES)

    def _rows(self, X: Any, sample_weight: Any, k: int, *, reset: bool) -> Source:
        work = comparisons(self._kind(), k)
        with letting_nan_through():
            return as_source(self, X, sample_weight, work, reset=reset, whole=False)

    def _mixture(self) -> Mixture:
        weights, means, covariances = map(self._assigned, ("weights_", "means_", "covariances_"))
        return Mixture(weights, means, covariances, self._kind())

    def _model(self) -> Components:
        return Components.of(self._mixture())

    @classmethod
    def _like(cls, options: FitOptions, fit: EMFit[Components]) -> Self:
        kind = fit.model.mixture.covariance_type
        return cls(fit.model.n_clusters, covariance_type=kind, random_state=options.seed)

    def _assigned(self, name: str) -> Array:
        """Return a checked attribute of the components, since people set those by hand."""
        self._require_fitted()
        if np.ndim(self.means_) != 2 or not np.size(self.means_):
            raise InputError("means_ should have a row for each component.")
        if not hasattr(self, name):
            raise InputError(f"A mixture that is set by hand needs {name} as well as means_.")
        k = len(self.means_)
        columns = getattr(self, "n_features_in_", len(self.means_[0]))
        shapes = {"weights_": (k,), "means_": (k, columns)}
        shape = shapes.get(name) or covariance_shape(self._kind(), k, columns)
        return _numbers(name, getattr(self, name), shape)

    def _density(self) -> MixtureDensity:
        """As in scikit-learn, `precisions_cholesky_` counts before `covariances_`."""
        if not hasattr(self, "precisions_cholesky_"):
            return self._mixture().density
        weights, means, kind = self._assigned("weights_"), self._assigned("means_"), self._kind()
        roots = stacked(self._assigned("precisions_cholesky_"), kind, means.shape[1])
        if is_diagonal(kind):
            return MixtureDensity.from_whiteners(weights, means, roots, diagonal=True)
        if np.tril(roots, -1).any():  # Any square root of the precision is as good.
            covariances = unstacked(np.linalg.inv(roots @ roots.mT), kind)
            return Mixture(weights, means, covariances, kind).density
        return MixtureDensity.from_whiteners(weights, means, roots.mT, diagonal=False)

    def _against(self, X: Any, sample_weight: Any = None) -> tuple[Source, MixtureDensity]:
        density = self._density()
        k, columns = np.shape(self.means_)
        source = self._rows(X, sample_weight, k, reset=False)
        if source.n_columns != columns:
            raise InputError(f"means_ has {columns} columns, and the rows have {source.n_columns}.")
        return source, density

    def _measure(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        source, density = self._against(X, sample_weight)
        return expectation.mean_log_density(source, density), source.total_weight

    def _continued(self, k: int) -> dict[str, Array]:
        shape = covariance_shape(self._kind(), k, self.n_features_in_)
        # Tied and diagonal covariances have the same shape if there are as many columns as k.
        retyped = hasattr(self, "_fit") and self._fit.model.mixture.covariance_type != self._kind()
        if retyped or np.shape(self.covariances_) != shape or len(self.means_) != k:
            raise InputError("With warm_start, n_components and covariance_type cannot change.")
        return {"weights": self.weights_, "means": self.means_, "covariances": self.covariances_}

    def _given(self, k: int, columns: int) -> dict[str, Array]:
        given = {}
        if self.weights_init is not None:
            weights = _numbers("weights_init", self.weights_init, (k,))
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise InputError(f"weights_init must be at least 0 and sum to 1. Got {weights}.")
            given["weights"] = weights
        if self.means_init is not None:
            given["means"] = _numbers("means_init", self.means_init, (k, columns))
        if self.precisions_init is not None:
            shape = covariance_shape(self._kind(), k, columns)
            precisions = _numbers("precisions_init", self.precisions_init, shape)
            given["covariances"] = _inverses(precisions, self._kind())
        return given

    def _progress(self) -> Progress:
        interval = whole_number(self, "verbose_interval")
        return Printed("log-likelihood", -1, interval) if self.verbose else SILENT

    def _store(self, fit: EMFit[Components], source: Source, weighted: bool) -> None:
        self.converged_ = fit.converged
        self.n_iter_ = fit.iterations
        self.lower_bounds_ = [-loss for loss in fit.losses]
        self.lower_bound_: float = self.lower_bounds_[-1] if fit.losses else -math.inf
        mixture = fit.model.mixture
        self.weights_: Array = mixture.weights
        self.means_: Array = mixture.means
        self.covariances_: Array = mixture.covariances
        self.precisions_, self.precisions_cholesky_ = _precisions(mixture.density, self._kind())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "means_")


def _precisions(density: MixtureDensity, kind: str) -> tuple[Array, Array]:
    """Return the precisions and their Cholesky factors, in scikit-learn's shapes."""
    whiteners = density.unpadded(density.whiteners)
    roots = whiteners if density.diagonal else whiteners.mT
    return unstacked(density.unpadded(density.precisions), kind), unstacked(roots, kind)


def _numbers(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(values, np.float64)
    except ValueError:
        raise InputError(f"{name} should be an array of numbers.") from None
    if array.shape != shape:
        raise InputError(f"{name} should have the shape {shape}, but has {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} contains NaN or infinity.")
    return array


def _inverses(precisions: Array, kind: str) -> Array:
    if is_diagonal(kind):
        if precisions.min() <= 0:
            raise InputError("precisions_init should be positive.")
        return 1 / precisions
    refusal = InputError("precisions_init should be symmetric and positive-definite.")
    with one_blas_thread():
        try:
            root = np.linalg.inv(np.linalg.cholesky(precisions))
        except np.linalg.LinAlgError:
            raise refusal from None
        unit = np.sqrt(precisions.diagonal(axis1=-1, axis2=-2))
        if (abs(precisions - precisions.mT) > 1e-4 * unit[..., None] * unit[..., None, :]).any():
            raise refusal
        return root.mT @ root

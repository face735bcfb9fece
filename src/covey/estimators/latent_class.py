"""The latent class estimator."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from covey.engine.arrays import Array
from covey.engine.methods.base import EMFit
from covey.engine.methods.latent_class.method import MAX_ITER, STARTS, TOL, LatentClassMethod
from covey.engine.methods.latent_class.model import Classes, ExpectClasses
from covey.engine.methods.latent_class.variables import MAX_LEVELS
from covey.engine.methods.model import Model
from covey.engine.sources.base import Source, read_only
from covey.engine.sources.parts import letting_nan_through
from covey.estimators.base import Estimator
from covey.estimators.parameters import real_number, seed_from, whole_number


class LatentClass(ClusterMixin, Estimator[EMFit[Classes]]):
    """A mixture for flags, categories and ratings, with or without measurements beside them.

    Within a class the variables are independent. NaN, and a level that the fit did not meet, are
    left out of a row's likelihood. Rows may have weights, and may come from `covey.scan` or Dask.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of classes.
    max_levels : int, default=12
        A column is categorical if it has at most this many distinct values, and no more than half
        as many as there are rows. Any other is normal within each class. Neighbouring columns of
        0 and 1, of which no row has 1 in two, are the dummies of one variable.
    n_init : int, default=8
        Starts, of which the likeliest after a few iterations is kept.
    max_iter : int, default=1000
        The most iterations in any one run.
    tol : float, default=1e-5
        A run has converged when the rows' mean log-likelihood gains less than this.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every run, with any number of threads.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    converged_ : bool
    n_iter_ : int
        Iterations on all rows, after the start was chosen.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    GaussianMixture : A mixture for measurements that may be correlated.
    choose_k : Gives the BIC of each number of classes.

    References
    ----------
    Goodman (1974). Exploratory latent structure analysis using both identifiable and unidentifiable
    models. Biometrika 61(2).

    Examples
    --------
    >>> from covey import LatentClass
    >>> X = [[1, 5, 1], [1, 4, 1], [0, 1, 0], [0, 2, 0]] * 10
    >>> model = LatentClass(2, random_state=0).fit(X)
    >>> model.levels_[0].tolist(), sorted(model.probabilities_[0].round(2).tolist())
    ([0.0, 1.0], [[0.02, 0.98], [0.98, 0.02]])
    """

    _registered_as = "latent-class"
    _needs_array = False

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        max_levels: int = MAX_LEVELS,
        n_init: int = STARTS,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_levels = max_levels
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @property
    def weights_(self) -> Array:
        """Each class's share of the rows."""
        return read_only(self._model().weights)

    @property
    def means_(self) -> Array:
        """Each class's expected value in every column, of shape (n_clusters, n_features)."""
        return read_only(self._model().centres)

    @property
    def levels_(self) -> dict[Any, Array]:
        """The values of each categorical column, under its name or else its position.

        Dummies are under a tuple of those. Their levels are places in it, with -1 for none of them.
        """
        return {self._key(own): read_only(own.levels) for own, _ in self._model().by_variable()}

    @property
    def probabilities_(self) -> dict[Any, Array]:
        """The probabilities of `levels_`, under the same keys: (n_clusters, n_levels)."""
        return {self._key(own): read_only(table) for own, table in self._model().by_variable()}

    @property
    def variances_(self) -> dict[Any, Array]:
        """For each column that is not categorical, its variance in each class."""
        model, names = self._model(), self._column_names()
        variances = read_only(model.variances * model.variables.units**2).T
        return dict(zip((names[at] for at in model.variables.numeric), variances, strict=True))

    def _column_names(self) -> Any:
        return getattr(self, "feature_names_in_", range(self._model().n_columns))

    def _key(self, variable: Any) -> Any:
        columns = tuple(self._column_names()[variable.first : variable.first + variable.width])
        return columns if variable.width > 1 else columns[0]

    def predict_proba(self, X: Any) -> Array:
        """Return the probability that each row is of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Each row sums to 1.
        """
        model = self._model()
        source = self._new_rows(X, model)
        return source.map_rows(model.write_probabilities, np.float64, model.n_clusters)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return how well the classes fit these rows. Higher is better.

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
            The mean log-likelihood.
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
        return self._model().bic(*self._measure(X, sample_weight))

    def _measure(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        model = self._model()
        source = self._new_rows(X, model, sample_weight)
        likelihood, _ = source.apply(ExpectClasses(model))
        return float(likelihood) / source.total_weight, source.total_weight

    def _model(self) -> Classes:
        self._require_fitted()
        return self._fit.model

    def _fitted_rows(self, X: Any, sample_weight: Any) -> Source:
        with letting_nan_through():
            return super()._fitted_rows(X, sample_weight)

    def _new_rows(self, X: Any, model: Model, sample_weight: Any = None) -> Source:
        with letting_nan_through():
            source = super()._new_rows(X, model, sample_weight)
        model.require_columns(source.n_columns)
        return source

    def _make_method(self, source: Source) -> LatentClassMethod:
        return LatentClassMethod(
            whole_number(self, "n_clusters"),
            max_levels=whole_number(self, "max_levels", least=2),
            starts=whole_number(self, "n_init"),
            max_iter=whole_number(self, "max_iter"),
            tol=real_number(self, "tol"),
            seed=seed_from(self.random_state),
        )

    def _store(self, fit: EMFit[Classes], source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self.converged_ = fit.converged
        self.n_iter_ = fit.iterations
        if not fit.converged:
            message = f"EM did not converge in max_iter={self.max_iter}. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)

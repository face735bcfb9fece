"""What every estimator does: validate, call a method, and hold its model."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from covey.engine.arrays import Array
from covey.engine.methods.base import FitType, Method
from covey.engine.methods.model import Model
from covey.engine.methods.options import FitOptions
from covey.engine.methods.registry import METHODS
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.errors import InputError
from covey.estimators.inputs import as_source


@contextlib.contextmanager
def unchanged_on_failure(estimator: Any) -> Iterator[None]:
    """Otherwise the new columns could be left beside the old model."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


class Estimator(BaseEstimator, Generic[FitType]):
    """A subclass gives `_make_method`, and extends `_store` for attributes beyond `labels_`.

    It names the type of its method's fit, which is what `_store` then receives.
    """

    _registered_as: ClassVar[str | None] = None
    _comparisons = 64  # about how many points a row is compared with, for sizing blocks
    _needs_array = True  # or it can fit a large data frame without copying it whole

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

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
        self
            The fitted estimator.
        """
        entry = METHODS.get(self._registered_as or "")
        if sample_weight is not None and entry and not entry.weights:
            raise InputError(f"{type(self).__name__} takes no sample_weight.")
        with unchanged_on_failure(self):
            self._fit_source(self._fitted_rows(X, sample_weight), sample_weight is not None)
        return self

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row, by the same rule as `labels_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the columns that were fitted. With ``metric="precomputed"``, their
            distances to the fitted rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, which count from 0.
        """
        model = self._model()
        return model.predict(self._new_rows(X, model))

    def _fitted_rows(self, X: Any, sample_weight: Any) -> Source:
        k = self._comparisons
        return as_source(self, X, sample_weight, k, reset=True, whole=self._needs_array)

    def _new_rows(self, X: Any, model: Model, sample_weight: Any = None) -> Source:
        return as_source(self, X, sample_weight, self._comparisons, reset=False, whole=False)

    def _make_method(self, source: Source) -> Method[FitType]:
        """Check the parameters, and return the method that they describe."""
        raise NotImplementedError

    def _progress(self) -> Progress:
        return SILENT

    def _fit_source(self, source: Source, weighted: bool) -> None:
        method = self._make_method(source)
        self._adopt(method, method.fit(source, self._progress()), source, weighted)

    def _adopt(self, method: Method[FitType], fit: FitType, source: Source, weighted: bool) -> None:
        self._method = method
        self._fit = fit.trimmed()
        self._store(fit, source, weighted)

    def _store(self, fit: FitType, source: Source, weighted: bool) -> None:
        self.labels_: Array = fit.model.predict(source) if fit.labels is None else fit.labels

    def _model(self) -> Model:
        """Return the fitted model, which figures ask for too."""
        self._require_fitted()
        return self._fit.model

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check is slow, so it only complains.
            check_is_fitted(self)

    @classmethod
    def _like(cls, options: FitOptions, fit: FitType) -> Self:
        """Return an unfitted estimator with the parameters behind one of `choose_k`'s fits."""
        known = {"n_clusters": options.k, "metric": fit.model.metric, "random_state": options.seed}
        return cls(**{name: known[name] for name in cls._get_param_names() if name in known})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if entry := METHODS.get(self._registered_as or ""):
            tags.input_tags.sparse, tags.input_tags.allow_nan = entry.sparse, entry.missing_values
        return tags

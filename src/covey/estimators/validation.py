"""scikit-learn's check of an input, made to see the column names of every Polars."""

import functools
import sys
from types import SimpleNamespace
from typing import Any

from sklearn.utils import validation

from covey.containers import refuse_container


@functools.cache
def _named_frame() -> Any:
    import polars as pl

    class NamedFrame(pl.DataFrame):
        """Before 1.9, scikit-learn asks for names by a protocol that Polars 2 has dropped."""

        def __dataframe__(self, *_: Any, **__: Any) -> Any:
            return SimpleNamespace(column_names=lambda: self.columns)

    return NamedFrame


def validate_data(estimator: Any, X: Any, **options: Any) -> Any:
    refuse_container(X)
    polars = sys.modules.get("polars")
    if polars and isinstance(X, polars.DataFrame):
        X = _named_frame()(X)
    return validation.validate_data(estimator, X, **options)

"""Turning what callers pass as X and sample_weight into a source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array

from covey.engine.arrays import Array
from covey.engine.sources.base import LazyRows, Source
from covey.engine.sources.converting import ConvertingSource
from covey.engine.sources.memory import MemorySource, working_dtype
from covey.engine.sources.sparse import SparseRows
from covey.errors import InputError
from covey.estimators.data_frames import common_type, unconverted, whole_array
from covey.estimators.validation import validate_data

# A judgement: a copy of up to this many bytes is too small to matter, and quicker to fit on.
_SMALL_COPY = 2**25


def is_lazy(X: Any) -> bool:
    """Whether X is a `scan` or a Dask collection."""
    return isinstance(X, LazyRows) or hasattr(X, "__dask_graph__")


def as_source(
    estimator: Any, X: Any, sample_weight: Any, k: int, *, reset: bool, whole: bool = True
) -> Source:
    """Check X against the estimator's features or, with `reset`, record them.

    NaN is not looked for here: the first pass over the rows meets it for free. Sparse X is
    refused unless the estimator's tags ask for it. Rows in memory become a MemorySource unless the
    caller can do without a `whole` array, and making one would take a large copy.
    """
    if hasattr(X, "__dask_graph__"):
        from covey.engine.sources.dask_rows import DaskRows

        X = DaskRows(X)
    if isinstance(X, LazyRows):
        check_features(estimator, X.shape[1], X.feature_names, reset=reset)
        return X.source(k, checked_weights(sample_weight, X.shape[0]))
    common = common_type(X)
    small = whole or common is None or X.shape[0] * X.shape[1] * 8 <= _SMALL_COPY
    if not small and (table := unconverted(X, np.dtype(common))):
        _check_columns(estimator, X, reset=reset)
        names = getattr(estimator, "feature_names_in_", None)
        return ConvertingSource(table, checked_weights(sample_weight, len(table)), k, names)
    rows: Any = _as_array(estimator, X, common, reset=reset)
    if common is None and issparse(rows):
        rows = SparseRows.of(rows.astype(working_dtype(rows.dtype), copy=False))
    names = getattr(estimator, "feature_names_in_", None)
    return MemorySource(rows, checked_weights(sample_weight, len(rows)), k, names)


def symmetric_table(source: Source) -> Array | None:
    """Return the rows if they form a square, symmetric table, as distances or affinities do."""
    if not isinstance(source, MemorySource) or not 1 < source.n_rows == source.n_columns:
        return None
    rows = source.rows
    # Row by row, so that an ordinary table is passed over at once and none is copied.
    symmetric = all(np.allclose(rows[at], rows[:, at]) for at in range(len(rows)))
    return rows if symmetric else None


def as_array(estimator: Any, X: Any, *, reset: bool) -> Array:
    return _as_array(estimator, X, common_type(X), reset=reset)


def _as_array(estimator: Any, X: Any, common: np.dtype[Any] | None, *, reset: bool) -> Array:
    if common is not None:
        _check_columns(estimator, X, reset=reset)
        return whole_array(X, common)
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    sparse = "csr" if get_tags(estimator).input_tags.sparse else False
    if sparse and _is_plain_csr(X):
        _check_columns(estimator, X, reset=reset)
        return X
    return validate_data(
        estimator, X, reset=reset, accept_sparse=sparse, dtype="numeric", ensure_all_finite=False
    )


def _is_plain_csr(X: Any) -> bool:
    table = issparse(X) and X.format == "csr" and X.ndim == 2
    return bool(table and 0 not in X.shape and X.dtype.kind in "fiub")


def _check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """scikit-learn's check would double a small `predict`, so it sees only the unusual cases."""
    names, known = getattr(X, "columns", []), getattr(estimator, "feature_names_in_", None)
    names = names if isinstance(names, list) else names.tolist()
    if reset and known is None and set(map(type, names)) <= {str} and len({*names}) == len(names):
        estimator.n_features_in_ = X.shape[1]
        if names:
            estimator.feature_names_in_ = np.array(names, object)
    elif (
        reset
        # An estimator whose centres were assigned by hand has no count. Its model checks that.
        or X.shape[1] != getattr(estimator, "n_features_in_", X.shape[1])
        or names != ([] if known is None else known.tolist())
    ):
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def check_features(estimator: Any, count: int, names: Sequence[str] | None, *, reset: bool) -> None:
    """Have scikit-learn judge one stand-in row with these columns."""
    row: Any = np.zeros((1, count))
    if names is not None:
        import polars

        row = polars.DataFrame(row, schema=list(names), orient="row")
    validate_data(estimator, row, reset=reset, skip_check_array=True)


def checked_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: Array = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, ensure_all_finite=False
    )
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight.shape == {weights.shape}, expected {(rows,)}: one per row."
        )
    if not 0 <= weights.min() <= weights.max() < np.inf:
        row = int((np.isfinite(weights) & (weights >= 0)).argmin())
        kind = "negative" if weights[row] < 0 else "not finite"
        raise InputError(f"sample_weight is {kind} at row {row}: {weights[row]}.")
    if weights.max() == 0:
        raise InputError("Sample weights must contain at least one non-zero number: all are zero.")
    return weights

"""Turning what callers pass as X and sample_weight into a source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

from covey.kernels.tiles import Array
from covey.sources.base import LazyRows, Source
from covey.sources.converting import ConvertingSource, Unconverted
from covey.sources.memory import MemorySource, working_dtype
from covey.sources.sparse import SparseRows

# A copy of up to this many bytes is too small to matter, and quicker to fit on.
_SMALL_COPY = 2**25


def as_source(
    estimator: Any, X: Any, sample_weight: Any, k: int, *, reset: bool, whole: bool = True
) -> Source:
    """Check X against the estimator's features or, with `reset`, record them.

    NaN is not looked for here: the first pass over the rows meets it for free. Sparse X is
    refused unless the estimator's tags ask for it. Rows in memory become a MemorySource unless the
    caller can do without a `whole` array, and making one would take a large copy.
    """
    if hasattr(X, "__dask_graph__"):
        from covey.sources.collections import DaskRows

        X = DaskRows(X)
    if isinstance(X, LazyRows):
        check_features(estimator, X.shape[1], X.feature_names, reset=reset)
        return X.source(k, checked_weights(sample_weight, X.shape[0]))
    table = None if whole else _unconverted(X)
    rows: Any = as_array(estimator, getattr(X, "iloc", X)[:1] if table else X, reset=reset)
    names = getattr(estimator, "feature_names_in_", None)
    if table:
        return ConvertingSource(table, checked_weights(sample_weight, len(table)), k, names)
    if issparse(rows):
        rows = SparseRows.of(rows.astype(working_dtype(rows.dtype), copy=False))
    return MemorySource(rows, checked_weights(sample_weight, len(rows)), k, names)


def _unconverted(X: Any) -> Unconverted | None:
    """X, if it is an array or a data frame of plain numbers that would need a large copy."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2 or shape[0] * shape[1] * 8 <= _SMALL_COPY:
        return None
    if type(X) in (np.ndarray, np.memmap):
        if X.flags.c_contiguous and X.dtype == working_dtype(X.dtype):
            return None
        slabs = [X]
    elif hasattr(X, "iloc") and all(isinstance(kind, np.dtype) for kind in X.dtypes):  # pandas
        slabs = [column.to_numpy() for _, column in X.items()]
    elif hasattr(X, "get_columns") and all(
        t.is_numeric() or t.to_python() is bool for t in X.dtypes
    ):
        # Polars can show a column in pieces only a piece at a time.
        slabs = [column if column.n_chunks() > 1 else column.to_numpy() for column in X]
    else:
        return None
    types = {np.asarray(slab[:1]).dtype for slab in slabs}
    if not all(kind.kind in "fiub" for kind in types):
        return None
    return Unconverted(slabs, shape, np.result_type(*types))


def as_array(estimator: Any, X: Any, *, reset: bool) -> Array:
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"
    if (
        plain
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == estimator.n_features_in_)
    ):
        # scikit-learn's checks would take longer than a small fit.
        estimator.n_features_in_ = X.shape[1]
        return X
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    sparse = "csr" if get_tags(estimator).input_tags.sparse else False
    return validate_data(
        estimator, X, reset=reset, accept_sparse=sparse, dtype="numeric", ensure_all_finite=False
    )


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
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(rows,)}: one per row."
        )
    if not 0 <= weights.min() <= weights.max() < np.inf:
        row = int((np.isfinite(weights) & (weights >= 0)).argmin())
        kind = "negative" if weights[row] < 0 else "not finite"
        raise ValueError(f"sample_weight is {kind} at row {row}: {weights[row]}.")
    if weights.max() == 0:
        raise ValueError("Sample weights must contain at least one non-zero number: all are zero.")
    return weights

"""Arrays and data frames of plain numbers, read without scikit-learn's slower general checks."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.converting import Patch, Unconverted
from covey.engine.sources.memory import working_dtype
from covey.forks import require_working_polars

# A judgement: below this many rows, finding a Polars chunk costs more than copying it.
_LONG_CHUNK = 2048


def _is_pandas(X: Any) -> bool:
    return hasattr(type(X), "iloc") and X.ndim == 2


def _numpy_has(kind: Any) -> bool:
    """Whether NumPy has a type of number like this one of Polars."""
    return kind.to_python() in (float, int, bool) and not str(kind).endswith("Int128")


def common_type(X: Any) -> np.dtype[Any] | None:
    """The type that holds every value, if X is a table of plain numbers with some cells."""
    if type(X) in (np.ndarray, np.memmap):
        kinds = {X.dtype} if X.ndim == 2 else set()
    elif _is_pandas(X):
        kinds = set(X.dtypes.tolist())
    elif hasattr(type(X), "get_columns"):  # Polars
        require_working_polars()
        examples = dict(zip(X.dtypes, range(X.width), strict=True))
        if not all(map(_numpy_has, examples)):
            return None
        kinds = {X.to_series(j).clear().to_numpy().dtype for j in examples.values()}
    else:
        return None
    plain = kinds and all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds)
    return np.result_type(*kinds) if plain and 0 not in X.shape else None


def whole_array(X: Any, common: np.dtype[Any]) -> Array:
    return X.to_numpy(common) if _is_pandas(X) else np.asarray(X)


def unconverted(X: Any, common: np.dtype[Any]) -> Unconverted | None:
    """X where it lies, unless kernels can take it as it is."""
    if isinstance(X, np.ndarray):
        if X.flags.c_contiguous and common == working_dtype(common):
            return None
        return Unconverted([Patch(X)], (len(X), X.shape[1]), common)
    return Unconverted(_pandas_patches(X) if _is_pandas(X) else _polars_patches(X), X.shape, common)


def _pandas_patches(X: Any) -> list[Patch]:
    if np.may_share_memory(X.iloc[:1].to_numpy(), X.iloc[:, 0].to_numpy()):  # It is one array.
        return [Patch(X.to_numpy())]
    return [Patch(column.to_numpy(), 0, j) for j, (_, column) in enumerate(X.items())]


def _polars_patches(X: Any) -> list[Patch]:
    if max(X.n_chunks("all")) > 1 + len(X) // _LONG_CHUNK:
        return [Patch(X)]
    patches = []
    for j, column in enumerate(X):
        row = 0
        for chunk in column.get_chunks():
            if len(chunk):
                patches.append(Patch(chunk.to_numpy(), row, j))
                row += len(chunk)
    return patches

"""Arrays read from a saved model, checked before a kernel, which checks no index, sees them."""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError


def numbers(values: Any, *shape: int | None) -> Array:
    """Finite numbers of this shape, None being any length."""
    array = np.array(values, np.float64)
    fits = array.ndim == len(shape) and all(
        n in (None, m) for n, m in zip(shape, array.shape, strict=True)
    )
    if not (fits and array.size and np.isfinite(array).all()):
        raise InputError("an array has the wrong shape or is not finite")
    return array


def indices(values: Any, count: int | None, limit: int) -> Array:
    array = numbers(values, count)
    if not 0 <= array.min() <= array.max() < limit:
        raise InputError("a number is out of range")
    return array.astype(np.intp)

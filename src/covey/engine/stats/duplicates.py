"""Rows that are copies of each other, or heavily weighted, are not that much more evidence.

Counted in full, each would be a dense spot with a valley all round it.
"""

import math

import numpy as np

from covey.engine.arrays import Array

_FEW_KINDS = 50  # Up to so many distinct rows may well be the groups themselves.
_BY_CHANCE = 0.05  # copies a row


def _rounding_makes_copies(rows: Array) -> bool:
    """Whether distinct rows lie on a grid so coarse that others would often fall on them."""
    if rows.shape[1] == 1:
        gaps = np.diff(np.sort(rows[:, 0].astype(np.float64)))
        return bool(np.mean((gaps[1:] < 2 * gaps[:-1]) & (gaps[:-1] < 2 * gaps[1:])) > 0.5)
    shares = (np.unique(column, return_counts=True)[1] / len(rows) for column in rows.T)
    return len(rows) * math.prod(float(share @ share) for share in shares) > _BY_CHANCE


def usual_copies(rows: Array, weights: Array) -> float:
    """The weight that counts as one observation of these distinct rows: 1, unless many are copies.

    A few very common rows do not raise it. Those are a real feature of the data.
    """
    copies = float(np.quantile(weights, 0.9))
    if copies < 2 or len(rows) <= _FEW_KINDS or _rounding_makes_copies(rows):
        return 1.0
    return copies

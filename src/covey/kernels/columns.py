"""Column by column work. NumPy is slow at it when rows are short."""

import math

from covey.kernels.compiler import kernel
from covey.kernels.tiles import Array


@kernel
def add_ranges(rows: Array, low: Array, high: Array, missing: Array) -> None:
    """Widen each column's range to its finite values, and count the others."""
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            known = abs(value) < math.inf
            least, most = low[column], high[column]
            low[column] = value if known & (value < least) else least
            high[column] = value if known & (value > most) else most
            missing[column] += 0.0 if known else 1.0


@kernel
def standardise(rows: Array, recipe: Array, scaled: Array) -> None:
    """`recipe` (5, d) holds each column's filling, lowest and highest value, shift and factor."""
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            filling, low, high = recipe[0, column], recipe[1, column], recipe[2, column]
            kept = value if abs(value) < math.inf else filling
            kept = low if kept < low else kept
            kept = high if kept > high else kept
            scaled[row, column] = (kept - recipe[3, column]) * recipe[4, column]

"""Column by column work. NumPy is slow at it when rows are short."""

import math

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel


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
def clipped_moments(values: Array, low: float, high: float) -> tuple[float, float, float]:
    """The mean, standard deviation and skewness of `values` (n,), once clipped to low < high.

    They are summed as shares of that range, so that no power overflows.
    """
    count, width, mean = len(values), high - low, 0.0
    for value in values:
        mean += min(max(value, low), high) - low
    mean, squares, cubes = mean / count, 0.0, 0.0
    for value in values:
        offset = (min(max(value, low), high) - low - mean) / width
        squares += offset * offset
        cubes += offset * offset * offset
    deviation = math.sqrt(squares / count)
    return low + mean, deviation * width, cubes / count / (deviation * deviation * deviation)


@kernel
def standardise(rows: Array, recipe: Array, scaled: Array) -> int:
    """`recipe` (5, d) holds each column's filling, lowest and highest value, shift and factor.

    Returns how many values were missing.
    """
    missing = 0
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value = rows[row, column]
            filling, low, high = recipe[0, column], recipe[1, column], recipe[2, column]
            known = abs(value) < math.inf
            missing += not known
            kept = value if known else filling
            kept = low if kept < low else kept
            kept = high if kept > high else kept
            scaled[row, column] = (kept - recipe[3, column]) * recipe[4, column]
    return missing


@kernel
def find_excess(rows: Array, recipe: Array, worst: Array, where: Array, counts: Array) -> None:
    """For each row, how far its farthest value lies beyond its fences once scaled, and its column.

    `worst` (n,) starts as zeros. `counts` (d,) is raised by each value that lies beyond.
    """
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value, low, high = rows[row, column], recipe[1, column], recipe[2, column]
            if (value < low or value > high) and abs(value) < math.inf:
                counts[column] += 1
                beyond = (low - value if value < low else value - high) * recipe[4, column]
                if beyond > worst[row]:
                    worst[row], where[row] = beyond, column


@kernel
def fill_from_donors(
    rows: Array, donors: Array, fillable: Array, distances: Array, scaled: Array
) -> None:
    """Where `rows` (n, d) lack a fillable value, give `scaled` that of the nearest donor.

    `donors` is (d, m) and `distances` (m,) is working space. Only known values are compared.
    """
    columns, count = donors.shape
    for row in range(rows.shape[0]):
        holes = 0
        for column in range(columns):
            holes += fillable[column] and not abs(rows[row, column]) < math.inf
        if holes == 0:
            continue
        for donor in range(count):
            distances[donor] = 0.0
        for column in range(columns):
            if abs(rows[row, column]) < math.inf:
                value = scaled[row, column]
                for donor in range(count):
                    distances[donor] += (value - donors[column, donor]) ** 2
        nearest = 0
        for donor in range(count):
            nearest = donor if distances[donor] < distances[nearest] else nearest
        for column in range(columns):
            if fillable[column] and not abs(rows[row, column]) < math.inf:
                scaled[row, column] = donors[column, nearest]

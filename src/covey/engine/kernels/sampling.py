"""Choosing rows at random, and finding equal ones."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.kmeans.tally import weight_of
from covey.engine.kernels.simd import DOUBLES, doubles, fma, load_doubles, total


@inlined
def _uniform(seed: int, row: int) -> float:
    """SplitMix64 (Steele et al., 2014): a row's draw depends on its number, not on its block."""
    bits = np.uint64(seed) + np.uint64(row + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def draw_rows(
    weights: Array,
    distances: Array,
    rate: float,
    least_chance: float,
    seed: int,
    first_row: int,
    chosen: Array,
    chosen_weights: Array,
) -> int:
    """Keep about `rate` rows per unit of weight: half by weight alone, half by squared distance.

    A kept row's weight is divided by its chance, so sums over the sample are unbiased.
    `distances` may be empty. Fills `chosen` (n,) and `chosen_weights`, and returns how many.
    """
    mass = error = 0.0
    for row in range(distances.shape[0]):
        distance = np.float64(distances[row]) if distances[row] > 0 else 0.0
        mass += weight_of(weights, row)
        error += weight_of(weights, row) * distance * distance
    even_rate, far_rate = (rate / 2, rate / 2 * mass / error) if error > 0 else (rate, 0.0)
    count = 0
    for row in range(chosen.shape[0]):
        distance = np.float64(distances[row]) if error > 0 else 0.0
        weight = weight_of(weights, row)
        # A row too far off to be measured has a distance of NaN or -inf, and is surely kept.
        chance = weight * (even_rate + far_rate * distance * distance)
        chance = least_chance if chance < least_chance else chance
        if weight > 0 and not _uniform(seed, first_row + row) >= chance:
            chosen[count] = row
            chosen_weights[count] = weight / chance if chance < 1 else weight
            count += 1
    return count


@kernel
def project(rows: Array, direction: Array, positions: Array) -> None:
    """Each row's position along `direction` (d,), the same to the bit for equal rows."""
    columns = rows.shape[1]
    for row in range(rows.shape[0]):
        terms = doubles(0.0)
        for column in range(0, columns, DOUBLES):
            values = load_doubles(rows, (row, column), columns - column)
            terms = fma(values, load_doubles(direction, column, columns - column), terms)
        positions[row] = total(terms)

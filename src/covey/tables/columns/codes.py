"""Whole numbers that label things, and so have an order that tells nothing.

Things are numbered from 1 up, and each gets about as many rows as the next. A measurement has tails
instead, and rows that are close in it are close in other columns. No one sign settles it, so each
rule asks for several. The thresholds are judgements, all on the side of keeping a measurement.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.notes import CodeSign

ENOUGH_ROWS = 20  # for a pattern not to be chance
_EVEN = 0.25  # the largest Kolmogorov-Smirnov distance from an even spread
_SORTED, _IN_CYCLES = 0.95, 0.8  # of the changes from one row to the next are rises
_DUE_REPEATS = 7  # Where so many are expected, none comes in under one column of 1,000.
_FEW = 20  # values, among which a numbering skips hardly any
_MOST_COLUMNS = 100  # A wider table holds measurements, and comparing them all would be slow.
_LEAST_LEVELS = 5  # With fewer, the pattern of the means is weak evidence.
_ALIKE = 0.15  # of the other columns' variance, which a code explains
_FOLLOWS = 0.5  # of a measurement's variance, which the order of an amount explains
_STEADY = 0.8  # of the differences between a rating's levels, which a trend explains


def is_even(column: ColumnSample) -> bool:
    """Return whether the rows are spread evenly from the lowest whole number to the highest."""
    values, counts = column.tally
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    if_even = (values - values[0] + 0.5) / (values[-1] - values[0] + 1)
    return bool(np.abs(middles - if_even).max() <= _EVEN)


def _density(column: ColumnSample) -> float:
    """Return the share of the whole numbers in its range that the column uses."""
    return float(column.n_distinct / (np.ptp(column.numbers) + 1))


def _row_order(column: ColumnSample) -> Literal["sorted", "cycles"] | None:
    """Return whether it rises through the table, or rises and starts again, as in a panel."""
    steps = np.diff(column.values[column.filled])
    rises = np.count_nonzero(steps > 0)
    changes = np.count_nonzero(steps)
    if rises >= _SORTED * changes:
        return "sorted"
    # A short cycle falls once in every few rows.
    least = min(_IN_CYCLES, _SORTED * (1 - 1 / column.n_distinct))
    beyond_chance = rises - changes / 2 >= 1.5 * math.sqrt(changes)  # three standard errors
    return "cycles" if rises >= least * changes and beyond_chance else None


def is_sorted(column: ColumnSample) -> bool:
    """Return whether the rows are listed by it, from the lowest."""
    return _row_order(column) == "sorted"


def never_repeats(column: ColumnSample) -> bool:
    """Return whether no two are equal, though a measurement would have repeated by chance.

    In a measurement, a difference of 0 is half as common as each of the next few differences.
    """
    values, counts = column.tally
    if counts.max() > 1:
        return False
    for reach in (3, 30):
        n_close = values.searchsorted(values + reach, "right") - np.arange(len(values)) - 1
        if n_close.sum() / (2 * reach) >= _DUE_REPEATS:
            return True
    return False


def is_numbering(column: ColumnSample) -> bool:
    """Return whether the numbers run evenly from about 1. A sample may lack many of them."""
    numbers = column.numbers
    if not 0 <= numbers[0] <= 1 + 0.1 * np.ptp(numbers):
        return False
    sampled = column.profile.sample.num_rows / column.profile.n_rows
    if _density(column) < (0.75 if column.n_distinct <= _FEW else 0.1 * sampled):
        return False
    in_steps = np.gcd.reduce(numbers.astype(np.int64)) > 1  # as doses of 10, 20 and 30 are
    return not in_steps and is_even(column)


@dataclass(frozen=True)
class _Likeness:
    """For each other column, the share of its variance that is explained in three ways."""

    by_value: Array  # by rows having the same number, less what chance gives
    by_neighbour: Array  # by rows having neighbouring numbers
    by_trend: Array  # by a straight line through the ranks
    chance: float  # the standard deviation of `by_value`, if the columns are unrelated


def _others(column: ColumnSample) -> list[ColumnSample]:
    if len(column.table) > _MOST_COLUMNS:
        return []
    others = (other for other in column.table.values() if other is not column)
    return [other for other in others if other.first_scores.size]


def _likeness(column: ColumnSample, others: list[ColumnSample]) -> _Likeness | None:
    """Analyse the variance of the others in the first rows. Return None if none can be."""
    if not others or not column.first_scores.size:
        return None
    values = column.values[: len(column.first_scores)]
    rows = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
    _, starts, counts = np.unique(values[rows], return_index=True, return_counts=True)
    n_rows = len(rows)
    n_repeats = max(1, n_rows - len(counts))
    scores = np.hstack([other.first_scores for other in others])[rows]
    scores -= scores.mean(axis=0)
    means = np.add.reduceat(scores, starts) / counts[:, None]
    squares = np.add.reduceat(scores**2, starts) / counts[:, None]

    within = counts @ (squares - means**2) / n_repeats
    # Half the mean squared difference between a row at one number and a row at the next.
    apart = (squares[1:] + squares[:-1]) / 2 - means[1:] * means[:-1]
    between = np.average(apart, axis=0, weights=np.minimum(counts[1:], counts[:-1]))
    trend = (column.first_scores[rows, 0] @ scores) ** 2 / (n_rows * len(values))

    firsts = np.cumsum([0, *(other.first_scores.shape[1] for other in others)])[:-1]
    variances = np.add.reduceat(counts @ squares / n_rows, firsts)
    varied = variances > 1e-9
    if not varied.any():
        return None

    def share(parts: Array) -> Array:
        return np.add.reduceat(parts, firsts)[varied] / variances[varied]

    chance = math.sqrt(2 * (len(counts) - 1) / (n_repeats * n_rows))
    return _Likeness(1 - share(within), 1 - share(between), share(trend), chance)


def _only_equality_tells(column: ColumnSample) -> bool:
    """Return whether rows that share a number are alike, and those at the next far less so."""
    if column.n_distinct < _LEAST_LEVELS or column.tally[1].max() == 1:
        return False
    likeness = _likeness(column, _others(column))
    if likeness is None:
        return False
    by_value = likeness.by_value.mean()
    return bool(
        by_value >= max(_ALIKE, 3 * likeness.chance)
        and likeness.by_neighbour.mean() <= 0.7 * by_value
        and likeness.by_trend.mean() <= 0.55 * by_value
    )


def _a_measurement_follows(column: ColumnSample) -> bool:
    """Return whether one rises or falls with it, as a weight does with the week of a trial."""
    measurements = [
        other
        for other in _others(column)
        if other.numeric and not other.dated and other.n_distinct > _FEW
        if not (other.whole and is_sorted(other))
    ]
    likeness = _likeness(column, measurements)
    return likeness is not None and bool(likeness.by_trend.max() >= _FOLLOWS)


def _shares_a_scale(column: ColumnSample) -> bool:
    """Return whether other columns have the same few numbers, in no order, as ratings do."""
    if column.n_distinct > _FEW:
        return False
    alike = [
        other
        for other in _others(column)
        if other.plain_whole and np.array_equal(other.numbers, column.numbers)
        if _row_order(other) is None
    ]
    return len(alike) >= 2  # One may be chance, or the treatment in a Latin square.


def _others_change_steadily(column: ColumnSample) -> bool:
    """Return whether the other columns rise or fall from each of its numbers to the next."""
    # A few means often line up by chance, and classes of one size were sampled as classes.
    if column.n_distinct < _LEAST_LEVELS and np.ptp(column.tally[1]) == 0:
        return False
    # What is sorted too, as the number of the row is, follows any sorted column.
    others = [other for other in _others(column) if not (other.numeric and is_sorted(other))]
    likeness = _likeness(column, others)
    if likeness is None:
        return False
    differ = likeness.by_value >= max(_ALIKE, 3 * likeness.chance)
    by_value = likeness.by_value[differ].sum()
    return bool(differ.any() and likeness.by_trend[differ].sum() >= _STEADY * by_value)


def code_sign(column: ColumnSample) -> CodeSign | None:
    """Return what in the values shows that a column's numbers are labels, if anything does."""
    if not column.plain_whole or column.n_distinct < 3 or column.filled.sum() < ENOUGH_ROWS:
        return None
    order = _row_order(column)
    if order is None and len(column.table) > _MOST_COLUMNS:
        return None
    numbering = is_numbering(column)
    if numbering and order and _shares_a_scale(column):
        return None
    # Files list one class after another, but a table may also have been sorted by a rating.
    if numbering and order == "sorted" and column.n_distinct <= _FEW:
        return None if _others_change_steadily(column) else "rows"
    # What starts again at 0 is more often a time than a label.
    is_listed = order == "sorted" or (order == "cycles" and column.numbers[0] > 0)
    if numbering and is_listed and not _a_measurement_follows(column):
        return "rows"
    # A measurement of a group, such as a town's tax rate, is also shared by rows that are alike.
    may_be_code = order is not None or (numbering and _density(column) >= 1 / 3)
    return "likeness" if may_be_code and _only_equality_tells(column) else None

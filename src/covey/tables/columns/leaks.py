"""Columns that give an outcome away, as a lifeboat's number tells who survived.

A measurement that merely predicts the outcome well is no leak: finding that is the point.
"""

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.notes import GivesAway

# Judgements, all on the side of keeping a column.
_FEW = 20  # values, up to which a column is taken as classes
_SURE = 0.95  # of the wrong guesses are removed by a leak
_CHANCE = 1e-6  # that a pattern is luck


def _contingency(left: Array, right: Array) -> Array:
    """Return how many rows have each pair of values."""
    left_values, rows = np.unique(left, return_inverse=True)
    right_values, columns = np.unique(right, return_inverse=True)
    shape = len(left_values), len(right_values)
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def _settles(values: Array, outcome: Array) -> bool:
    """Return whether knowing the value removes nearly every wrong guess at the outcome."""
    counts = _contingency(values, outcome)
    wrong_before = len(outcome) - counts.sum(axis=0).max()
    wrong_after = len(outcome) - counts.max(axis=1).sum()
    return bool(wrong_before >= 3 * len(counts) and wrong_after <= (1 - _SURE) * wrong_before)


def _only_for_one(filled: Array, outcome: Array) -> bool:
    """Return whether nearly all the filled rows have one outcome, and not by chance."""
    if not 0 < filled.mean() < _SURE:
        return False
    if_empty, if_filled = _contingency(filled, outcome)
    level = if_filled.argmax()
    n_filled = if_filled.sum()
    usual_share = (if_filled + if_empty)[level] / len(outcome)
    exceptions = 1 - if_filled[level] / n_filled
    return bool(exceptions <= 0.1 * (1 - usual_share) and usual_share**n_filled < _CHANCE)


def _in_same_order(values: Array, outcome: Array) -> bool:
    pair = pl.DataFrame({"a": values, "b": outcome})
    correlation = pair.select(pl.corr("a", "b", method="spearman")).item() or 0
    return abs(correlation) >= 0.99


def leak(column: ColumnSample, outcome: ColumnSample) -> GivesAway | None:
    """Return how the column gives the outcome away, if it does."""
    known = outcome.filled
    both = known & column.filled
    if not both.any() or outcome.n_distinct < 2:
        return None
    if outcome.n_distinct > _FEW:
        are_numbers = outcome.numeric and column.numeric
        if are_numbers and _in_same_order(column.values[both], outcome.values[both]):
            return GivesAway(outcome.name, "order")
        return None
    if _only_for_one(column.filled[known], outcome.values[known]):
        return GivesAway(outcome.name, "presence")
    if column.name not in column.profile.types:
        return None
    values = column.values[both]
    most_classes = outcome.n_distinct if column.numeric else _FEW
    if column.n_distinct <= most_classes:
        if _settles(values, outcome.values[both]):
            return GivesAway(outcome.name, "value")
    elif column.numeric and _settles(values == 0, outcome.values[both]):
        return GivesAway(outcome.name, "zero")
    return None

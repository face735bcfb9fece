"""Columns that give an outcome away, as a lifeboat's number tells who survived.

A measurement that merely predicts the outcome well is no leak: finding that is the point.
"""

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables.columns.column_sample import ColumnSample

# Judgements, all on the side of keeping a column.
_FEW = 20  # values, up to which a column is taken as classes
_SURE = 0.95  # of the wrong guesses are removed by a leak
_CHANCE = 1e-6  # that a pattern is luck


def _contingency(left: Array, right: Array) -> Array:
    """How many rows have each pair of values."""
    (_, rows), (levels, columns) = (np.unique(side, return_inverse=True) for side in (left, right))
    cells = np.bincount(rows * len(levels) + columns, minlength=(rows.max() + 1) * len(levels))
    return cells.reshape(-1, len(levels))


def _settles(values: Array, outcome: Array) -> bool:
    """Whether knowing the value removes nearly every wrong guess at the outcome."""
    counts = _contingency(values, outcome)
    wrong = len(outcome) - counts.sum(axis=0).max()
    left = len(outcome) - counts.max(axis=1).sum()
    return bool(wrong >= 3 * len(counts) and left <= (1 - _SURE) * wrong)


def _only_for_one(filled: Array, outcome: Array) -> bool:
    if not 0 < filled.mean() < _SURE:
        return False
    without, within = _contingency(filled, outcome)
    level, rows = within.argmax(), within.sum()
    usual = (within + without)[level] / len(outcome)
    return bool(1 - within[level] / rows <= 0.1 * (1 - usual) and usual**rows < _CHANCE)


def leak(column: ColumnSample, outcome: ColumnSample) -> str | None:
    """Why the column gives the outcome away, if it does."""
    known, both = outcome.filled, outcome.filled & column.filled
    if not both.any() or outcome.n_distinct < 2:
        return None
    gives = f"gives away {outcome.name}"
    if outcome.n_distinct <= _FEW:
        if _only_for_one(column.filled[known], outcome.values[known]):
            return f"{gives}: it is filled in for one outcome only"
        if column.name not in column.profile.types:
            return None
        values, result = column.values[both], outcome.values[both]
        if column.n_distinct <= _FEW and not (
            column.numeric and column.n_distinct > outcome.n_distinct
        ):
            return f"{gives}: its value settles it" if _settles(values, result) else None
        if column.numeric and _settles(values == 0, result):
            return f"{gives}: whether it is zero settles it"
    elif outcome.numeric and column.numeric:
        pair = pl.DataFrame({"a": column.values[both], "b": outcome.values[both]})
        if abs(pair.select(pl.corr("a", "b", method="spearman")).item() or 0) >= 0.99:
            return f"{gives}: it puts the rows in the same order"
    return None

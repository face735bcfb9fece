"""Which columns may be added up over rows, as spend may and a temperature may not.

The evidence is, strongest first: what the user says or a roll-up made; currency signs; being the
sum of other columns, or a part of one; and a name, if the values bear it out. In doubt there is no
total. The thresholds are judgements.
"""

import enum
from collections.abc import Iterable, Iterator

import numpy as np

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.read.column_types import Numbers

# The share of the values that may be below zero. An id's sum nets the refunds in a log.
_NEGATIVES = 0.1
_REFUNDS = 0.4
_SKEWED = 0.5
# The search for sums is bounded, and needs more rows than columns to rule out chance.
_MOST_SEARCHED = 60  # columns
_SEARCHED_ROWS = 500
_SPARE_ROWS = 20
_ROUNDING = 0.025  # Each part of a sum of money may have been rounded to cents.


class Total(enum.IntEnum):
    """What a column's sum is. The greater matters more to a reader."""

    PART = 1  # of another column
    COUNT = 2
    MONEY = 3
    DECLARED = 4


def is_named_as(column: ColumnSample, kind: str) -> bool:
    """Return whether a word of the column's name is in this list of the vocabulary."""
    return not vocabulary.NAMES[kind].isdisjoint(column.name_words)


def _known(column: ColumnSample) -> Array:
    return column.values[column.filled]


def _may_be_amount(column: ColumnSample, negatives: float = _NEGATIVES) -> bool:
    """Return whether it holds plain numbers, few of them negative, and claims to be no rate."""
    if column.read_as is not Numbers or column.n_distinct < 2:
        return False
    evidence = column.profile.evidence.get(column.name)
    if is_named_as(column, "rate") or "%" in column.name or (evidence and evidence.percent):
        return False
    return bool(np.mean(_known(column) < 0) <= negatives)


def _is_skewed(column: ColumnSample) -> bool:
    """Return whether a few rows hold much of the sum, as with most things that accumulate."""
    sizes = np.abs(_known(column))
    deviations = (sizes - sizes.mean()) / (sizes.max() or 1)
    return bool(np.mean(deviations**3) > _SKEWED * np.mean(deviations**2) ** 1.5)


def _has_currency_signs(column: ColumnSample) -> bool:
    evidence = column.profile.evidence.get(column.name)
    return evidence is not None and evidence.currency


def own_total(column: ColumnSample, in_log: bool = False) -> Total | None:
    """Return what a column's sum is, as far as the column itself shows.

    The amounts of single purchases in a log need not be skewed, and more of them may be refunds.
    """
    declared = column.declared
    if declared.total is False or column.read_as is not Numbers:
        return None
    if declared.measure == "ordinal" and not declared.total:
        return None
    is_money = is_named_as(column, "money")
    if declared.total and declared.computed:
        return Total.MONEY if is_money else Total.COUNT
    if declared.total:
        return Total.DECLARED
    has_signs = _has_currency_signs(column)
    is_counted = is_named_as(column, "quantity") or is_named_as(column, "count")
    if not (has_signs or is_money or is_counted):
        return None
    if not _may_be_amount(column, _REFUNDS if in_log else _NEGATIVES):
        return None
    if has_signs:
        return Total.MONEY
    if not (in_log or _is_skewed(column)):
        return None
    if is_money:
        return Total.MONEY
    return Total.COUNT if column.whole else None


def _sums(values: Array) -> Iterator[tuple[int, Array]]:
    """Yield each column of (n, d) that is the sum of some others, and the positions of those."""
    may_be_part: Array = np.asarray(values.any(axis=0))
    for whole in np.argsort(values.sum(axis=0), kind="stable").tolist():
        target = values[:, [whole]]
        is_smaller = (values <= target).all(axis=0) & (values < target).any(axis=0)
        smaller = np.flatnonzero(is_smaller & may_be_part)
        if len(smaller) < 2 or len(values) < len(smaller) + _SPARE_ROWS:
            continue
        factors = np.linalg.lstsq(values[:, smaller], target[:, 0], rcond=None)[0]
        parts = smaller[factors > 0.5]
        error = np.abs(values[:, parts].sum(axis=1) - target[:, 0]).max()
        if len(parts) > 1 and error < _ROUNDING:
            may_be_part[whole] = False  # Beside its parts, a subtotal would make two answers fit.
            yield whole, parts


def _wholes_and_parts(columns: list[ColumnSample], found: dict[str, Total]) -> dict[str, Total]:
    """Return the totals that sums across the columns show.

    Scores and rates are summed across columns too, so a sum must be a skewed count, or money.
    """
    amounts = [
        column
        for column in columns[:_MOST_SEARCHED]
        if column.declared.total is not False
        and (column.name in found or (column.whole and _may_be_amount(column)))
        and column.filled.mean() > 0.9
    ]
    if len(amounts) < 3:
        return {}
    values = np.column_stack([column.values[:_SEARCHED_ROWS] for column in amounts])
    values = values[np.isfinite(values).all(axis=1)]
    wholes = {}
    parts: dict[str, Total] = {}
    for whole, own_parts in _sums(values):
        column = amounts[whole]
        if _is_skewed(column):
            names = [amounts[at].name for at in own_parts]
            kinds = [found.get(name, Total.COUNT) for name in (column.name, *names)]
            wholes[column.name] = min(max(kinds), Total.MONEY)
            parts |= dict.fromkeys(names, Total.PART)
    return wholes | parts


def find_totals(columns: Iterable[ColumnSample]) -> dict[str, Total]:
    """Return what the sum is of each of these columns that has one."""
    columns = list(columns)
    found = {column.name: total for column in columns if (total := own_total(column))}
    declared = {name: total for name, total in found.items() if total is Total.DECLARED}
    return found | _wholes_and_parts(columns, found) | declared

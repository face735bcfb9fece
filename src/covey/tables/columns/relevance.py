"""Finding the columns that have no part in any groups.

Groups show as dependence between columns, or as a valley in one. A key, a sampling weight or the
number of a questionnaire's form has neither, and only adds noise or a false split.
"""

import functools

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stats.ties import spread_ties
from covey.engine.stats.valleys import valley_between
from covey.tables.columns import dependence
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding

# Judgements, all of them.
_CHANCE_OF_ANY = 0.001  # that in a table with no dependence at all, some columns are picked
_CHANCE_OF_EACH = 0.01  # that an unrelated column passes for a related one
_FAINT = 0.025  # a squared correlation
_FAINT_SHARE = 1 / 16  # of the usual one in the table, if that is less
_CLEAR_VALLEY = 4.3  # standard errors
_VALLEY_DENSITY = 0.5  # as a share of the lower peak's
_MOST_STEPS = 12  # A number with no more values has gaps between them all.
_SHORTEST_KEY = 1000
_WIDE_GAP, _MOSTLY_GAPS = 0.05, 2 / 3  # shares of a column's range


def _bins(column: Encoder, features: Array) -> list[Array]:
    """Return one column of codes for a category, and otherwise one for each feature."""
    if column.one_hot and not column.multiple_choice:
        level_numbers = np.arange(1, len(features) + 1) @ features
        return [dependence.level_bins(level_numbers)]
    return list(map(dependence.quantile_bins, features))


def _strongest(test: dependence.Dependence, starts: Array, copies: Array, chance: float) -> Array:
    """Return each column's strongest dependence on another. Its parts begin at `starts`."""
    of_parts = test.beyond_chance(chance)
    of_columns = np.maximum.reduceat(np.maximum.reduceat(of_parts, starts, axis=1), starts)
    return np.where(copies, 0, of_columns).max(axis=1)


def _depend_on_none(encoding: Encoding, features: Array, ranks: Array, copies: Array) -> Array:
    """Return a mask of the columns that depend on no other, or only faintly."""
    none = np.zeros(len(copies), bool)
    # Each chance is divided among the pairs that are tried, as in Bonferroni's correction.
    of_each = _CHANCE_OF_EACH / len(features)
    of_any = _CHANCE_OF_ANY / len(features) ** 2
    trend = functools.partial(_strongest, dependence.of_ranks(ranks), encoding.firsts, copies)
    if (trend(of_each) >= _FAINT).all():  # as in most tables, which need no slower test
        return none

    bins = [_bins(column, own) for column, own in encoding.split(features)]
    starts = np.cumsum([0, *map(len, bins[:-1])])
    of_bins = dependence.of_bins([codes for own in bins for codes in own])
    any_form = functools.partial(_strongest, of_bins, starts, copies)
    if not (trend(of_any).any() or any_form(of_any).any()):
        return none
    strengths = np.maximum(trend(of_each), any_form(of_each))
    usual = np.median(strengths[strengths > 0])
    return strengths < min(_FAINT, _FAINT_SHARE * usual)


def _lies_in_bands(distinct: Array) -> bool:
    """Return whether long whole numbers fill only narrow stretches, as keys and postcodes do."""
    if (distinct % 1).any() or distinct[-1] < _SHORTEST_KEY:
        return False
    gaps = np.diff(distinct) / (distinct[-1] - distinct[0])
    return bool(gaps[gaps > _WIDE_GAP].sum() > _MOSTLY_GAPS)


def _best_cut(ordered: Array) -> int:
    """Return how many values lie below the cut that leaves the least variance on its two sides."""
    n_below = np.arange(1, len(ordered))
    n_above = len(ordered) - n_below
    sums = (ordered - ordered.mean()).cumsum()[:-1]
    between = np.square(sums) / (n_below * n_above)
    return int(n_below[between.argmax()])


def _has_valley(values: Array) -> bool:
    """Return whether a measurement falls into groups by itself."""
    values = np.sort(values[np.isfinite(values)])
    tail = len(values) // 100
    values = values[tail : len(values) - tail]
    distinct = np.unique(values)
    if len(distinct) <= _MOST_STEPS or _lies_in_bands(distinct):
        return False
    gaps = np.diff(distinct)
    is_rounded = np.median(gaps) < 2.5 * gaps.min()
    # Copies that rounding did not make are those of a code, and each would pass for a peak.
    values = np.sort(spread_ties(values[:, None])[:, 0]) if is_rounded else distinct
    cut = _best_cut(values)
    valley = valley_between(values[:cut, None], values[cut:, None])
    return valley.clearness >= _CLEAR_VALLEY and valley.density <= _VALLEY_DENSITY


def unrelated_columns(encoding: Encoding, features: Array, ranks: Array, copies: Array) -> set[str]:
    """Return the columns that depend on no other and have no valley. None, if no two are related.

    `features` and their `ranks` are (f, n). `copies` (p, p) says which columns repeat each other,
    which is no sign of groups.
    """
    are_alone = _depend_on_none(encoding, features, ranks, copies)
    return {
        column.name
        for (column, own), is_alone in zip(encoding.split(features), are_alone, strict=True)
        if is_alone and not _has_valley(own[0])
    }

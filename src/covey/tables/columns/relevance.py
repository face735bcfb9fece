"""Finding the columns that have no part in any groups.

Groups show as dependence between columns, or as a valley in one. A key, a sampling weight or the
number of a questionnaire's form has neither, and only adds noise or a false split.
"""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stats.ties import spread_ties
from covey.engine.stats.valleys import valley_between
from covey.tables.columns import dependence
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding

# Judgements, all of them.
_CHANCE_OF_ANY = 0.001  # that in a table with no dependence at all, some columns are picked
_CHANCE_OF_EACH = 0.02  # that an unrelated column passes for a related one
_CURVE_SHARE = 0.1  # of that chance, which each test for a curve adds. Curves are rare.
_FAINT = 0.025  # a squared correlation
_FAINT_SHARE = 1 / 16  # of the usual one in the table, if that is less
_FEWEST_UNUSUAL = 10  # rows. A flag with fewer could not pass the test, even if it were related.
_CLEAR_VALLEY = 4.3  # standard errors
_VALLEY_DENSITY = 0.5  # as a share of the lower peak's
_MOST_STEPS = 12  # A number with no more values has gaps between them all.
_SHORTEST_KEY = 1000
_WIDE_GAP, _MOSTLY_GAPS = 0.05, 2 / 3  # shares of a column's range


def _variable_sizes(column: Encoder, features: Array) -> list[int]:
    """Return how many features each of its variables has. A category's levels make one variable."""
    if column.one_hot and not column.multiple_choice:
        return [len(features)]
    return [1] * len(features)


def _depend_on_none(encoding: Encoding, features: Array, ranks: Array, copies: Array) -> Array:
    """Return a mask of the columns that depend on no other, or only faintly."""
    sizes = [_variable_sizes(column, own) for column, own in encoding.split(features)]
    column_of = np.repeat(np.arange(len(sizes)), list(map(len, sizes)))
    variables = dependence.Variables(ranks, np.concatenate(sizes))
    may_pair = ~copies[np.ix_(column_of, column_of)]
    # Each chance is divided among the pairs that are tried, as in Bonferroni's correction.
    of_each = _CHANCE_OF_EACH / len(column_of)
    of_any = _CHANCE_OF_ANY / len(column_of) ** 2

    trends = dependence.between(variables, variables)
    strengths = trends.beyond_chance(of_each).max(axis=1, where=may_pair, initial=0)
    any_are_related = trends.beyond_chance(of_any).any(where=may_pair)

    # A variable with no clear trend may still form a U shape or a ring with another.
    in_doubt = strengths < _FAINT
    if in_doubt.any():
        folded_ranks = np.array(list(map(dependence.folded_ranks, features, ranks)))
        folded = dependence.Variables(folded_ranks, variables.sizes)
        for first, second in (variables, folded), (folded, variables), (folded, folded):
            curves = dependence.between(first.chosen(in_doubt), second)
            found = curves.beyond_chance(of_each * _CURVE_SHARE)
            strongest = found.max(axis=1, where=may_pair[in_doubt], initial=0)
            strengths[in_doubt] = np.maximum(strengths[in_doubt], strongest)
            any_are_related |= curves.beyond_chance(of_any).any(where=may_pair[in_doubt])

    if not any_are_related:
        return np.zeros(len(copies), bool)
    faint = min(_FAINT, _FAINT_SHARE * np.median(strengths[strengths > 0]))
    return np.bincount(column_of, strengths >= faint) == 0


def _can_be_tested(features: Array) -> bool:
    """Return whether enough rows differ from a column's usual value for a dependence to show."""
    known = features[:, np.isfinite(features).all(axis=0)]
    if not known.size:
        return False
    is_unusual = known != np.median(known, axis=1, keepdims=True)
    return bool(is_unusual.any(axis=0).sum() >= _FEWEST_UNUSUAL)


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
        if is_alone and _can_be_tested(own) and not _has_valley(own[0])
    }

"""Notes on how the columns and rows counted in a fit, and on the options that would change that."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from covey.kernels.tiles import Array
from covey.prepare.names import matches
from covey.prepare.planning import Plan
from covey.sources.blas import one_blas_thread
from covey.wording import counted, option, percent

_ALIKE = 0.7  # the correlation at which two columns share half of their variance
# Judgements: enough columns to outvote others, or to be outvoted; and too many to weigh by hand.
_LEAST_BLOCK, _LEAST_OTHERS, _MOST_FEATURES = 3, 2, 300
_LEAST_ROWS = 30  # With fewer, unrelated columns often correlate.
_STEM_ENDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[\W_])(?=\w)|(?<=\D)(?=\d)")


def _shortly(names: Sequence[str], among: Sequence[str]) -> str:
    """The names as an option takes them, with a pattern wherever one stands for several of them."""
    chosen, left = [], dict.fromkeys(names)
    while left:
        name = next(iter(left))
        stems = (name[: end.start()] + "*" for end in _STEM_ENDS.finditer(name))
        fitting = (p for p in stems if len(found := matches(p, among)) > 1 and {*found} <= {*names})
        chosen.append(pattern := next(fitting, name))
        for covered in matches(pattern, among):
            left.pop(covered, None)
    return ",".join(re.sub("[,=]", "?", pattern) for pattern in chosen)


def _outvoting(plan: Plan, scaled: Array) -> Iterator[str]:
    """Of the largest block of numbers that are all alike to one of them.

    The weight leaves the block's first principal component with the variance of one column, as in
    Escofier and Pages's multiple factor analysis.
    """
    features, variances = plan.preparation.encoding.features, scaled.var(axis=0, dtype=np.float64)
    numbers = [
        at
        for at, feature in enumerate(features)
        if feature.level is None and not feature.column.embedded and variances[at] > 0
    ]
    if len(scaled) < _LEAST_ROWS or not _LEAST_BLOCK <= len(numbers) <= _MOST_FEATURES:
        return
    with one_blas_thread():
        correlations = np.corrcoef(scaled[:, numbers].T)
    likeness = np.where(abs(correlations) >= _ALIKE, abs(correlations), 0)
    block = np.flatnonzero(likeness[likeness.sum(axis=1).argmax()])
    alike = {features[numbers[at]].column.name for at in block}
    share = variances[numbers][block].sum() / variances.sum()
    if (
        len(block) < _LEAST_BLOCK
        or len(plan.fitted) - len(block) < _LEAST_OTHERS
        or share < 0.5
        or not alike.isdisjoint(plan.column_weights)
    ):
        return
    votes = np.linalg.eigvalsh(correlations[np.ix_(block, block)])[-1]
    names = _shortly([name for name in plan.fitted if name in alike], plan.fitted)
    yield (
        f"{len(block)} of the {len(plan.fitted)} columns say much the same, and together have "
        f"{percent(share)} of the say in the groups. To count them as one, add "
        f"{option('weight', f'{names}={1 / votes:.2g}')}."
    )


def _column_weights(plan: Plan, by_distance: bool) -> Iterator[str]:
    columns = defaultdict(list)
    for name in filter(plan.column_weights.__contains__, plan.fitted):
        columns[plan.column_weights[name]].append(name)
    weighted = (
        f"{weight:g} for {_shortly(names, plan.fitted).replace(',', ', ')}"
        for weight, names in columns.items()
    )
    if columns:
        yield f"Column weights, where the usual one is 1: {'; '.join(weighted)}."
    if columns.keys() - {1} and not by_distance:
        yield (
            "The column weights changed little, since a mixture fits each column's spread itself. "
            f"They count in full with {option('method', 'k-means')}."
        )


def notes_on_weights(plan: Plan, scaled: Array, by_distance: bool) -> Iterator[str]:
    """`scaled` are some of the rows. `by_distance` is whether the method heeds a column's scale."""
    yield from _column_weights(plan, by_distance)
    if plan.preparation.scaling and by_distance and not plan.preparation.projection:
        yield from _outvoting(plan, scaled)
    if plan.row_weight and (missing := plan.profile.ranges[plan.row_weight].missing):
        yield f"{plan.row_weight} is missing in {counted(missing, 'row')}, which count for nothing."

"""Notes on how the columns and rows counted in a fit, and on the options that would change that."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.tables.columns.names import matches
from covey.tables.columns.planning import Plan
from covey.tables.model.prepared_rows import SCALE_FREE
from covey.wording import counted, option

# Judgements, all of them.
_SHARED = 0.5  # of a column's variance, for it to follow a component
_OUTVOTES = 2  # times the variance along any direction of the other columns
_LEAST_BLOCK, _LEAST_OTHERS = 3, 2  # columns that outvote, and that are outvoted
_MOST_FEATURES = 300  # More are not weighted by hand.
_LEAST_ROWS = 30  # With fewer, unrelated columns often correlate.
_SHORTEST_STEM = 2  # characters
_STEM_ENDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[\W_])(?=\w)|(?<=\D)(?=\d)")


def _as_patterns(names: Sequence[str], among: Sequence[str]) -> str:
    """The names as an option takes them, with a pattern wherever one stands for several of them."""
    chosen, left = [], dict.fromkeys(names)
    while left:
        name = next(iter(left))
        stems = (name[: end.start()] + "*" for end in _STEM_ENDS.finditer(name, _SHORTEST_STEM))
        fitting = (
            p for p in stems if len(found := matches(p, among)) > 1 and {*found} <= left.keys()
        )
        chosen.append(pattern := next(fitting, name))
        for covered in matches(pattern, among):
            left.pop(covered, None)
    return ",".join(re.sub("[,=]", "?", pattern) for pattern in chosen)


def _outvoting(plan: Plan, scaled: Array) -> Iterator[str]:
    """Of the numbers that follow the first principal component, if it dwarfs all that is left.

    The weight leaves their own first component with the variance of one column, as in Escofier
    and Pages's multiple factor analysis.
    """
    features = plan.preparation.encoding.features
    if len(scaled) < _LEAST_ROWS or not _LEAST_BLOCK < len(features) <= _MOST_FEATURES:
        return
    with one_blas_thread():
        covariances = np.cov(scaled.T)
        spreads, axes = np.linalg.eigh(covariances)
    variances = covariances.diagonal()
    numbers = [feature.level is None and not feature.column.embedded for feature in features]
    block = (spreads[-1] * axes[:, -1] ** 2 > _SHARED * variances) & (variances > 0) & numbers
    alike = {features[at].column.name for at in np.flatnonzero(block)}
    if len(alike) < _LEAST_BLOCK or len(plan.fitted) - len(alike) < _LEAST_OTHERS:
        return
    votes, rival = (np.linalg.eigvalsh(covariances[at][:, at])[-1] for at in (block, ~block))
    if votes < max(_OUTVOTES * rival, _LEAST_BLOCK) or not alike.isdisjoint(plan.column_weights):
        return
    names = _as_patterns([name for name in plan.fitted if name in alike], plan.fitted)
    yield (
        f"{len(alike)} of the {len(plan.fitted)} columns say much the same, and so outvote the "
        f"rest. To count them as one, add {option('weight', f'{names}={1 / votes:.2g}')}."
    )


def _column_weights(plan: Plan) -> Iterator[str]:
    columns = defaultdict(list)
    for name in filter(plan.column_weights.__contains__, plan.fitted):
        columns[plan.column_weights[name]].append(name)
    weighted = (
        f"{weight:g} for {_as_patterns(names, plan.fitted).replace(',', ', ')}"
        for weight, names in columns.items()
    )
    if columns:
        yield f"Column weights, where the usual one is 1: {'; '.join(weighted)}."


def notes_on_weights(plan: Plan, scaled: Array, method: str | None) -> Iterator[str]:
    """`scaled` are some of the rows."""
    yield from _column_weights(plan)
    if plan.preparation.scaling and method not in SCALE_FREE and not plan.preparation.projection:
        yield from _outvoting(plan, scaled)
    if plan.row_weight and (missing := plan.profile.ranges[plan.row_weight].missing):
        yield f"{plan.row_weight} is missing in {counted(missing, 'row')}, which count for nothing."

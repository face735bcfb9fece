"""Notes on how the columns and rows counted in a fit, and on the options that would change that."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.notes import Note
from covey.tables.columns.notes import RepeatedLevel
from covey.tables.columns.plan import Plan
from covey.tables.describe.notes import (
    ColumnWeights,
    CountedOnce,
    Outvoting,
    RowWeightsMissing,
    SharedVote,
)
from covey.tables.describe.remedies import as_patterns
from covey.tables.model.prepared_rows import SCALE_FREE

# Judgements, all of them.
_SHARED = 0.5  # of a column's variance, for it to follow a component
_OUTVOTES = 2  # times the variance along any direction of the other columns
_LEAST_BLOCK = 3  # columns that outvote
_LEAST_OTHERS = 2  # columns that are outvoted
_MOST_FEATURES = 300  # More are not weighted by hand.
_LEAST_ROWS = 30  # With fewer, unrelated columns often correlate.


def _outvoting(plan: Plan, scaled: Array) -> Iterator[Note]:
    """Tell of the numbers that follow the first principal component, if it dwarfs all the rest.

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
    if votes < max(_OUTVOTES * rival, _LEAST_BLOCK) or not alike.isdisjoint(plan.given_weights):
        return
    patterns = as_patterns([name for name in plan.fitted if name in alike], plan.fitted)
    yield Outvoting(len(alike), len(plan.fitted), patterns, float(1 / votes))


def _column_weights(plan: Plan) -> Iterator[Note]:
    columns = defaultdict(list)
    for name in plan.fitted:
        if name in plan.given_weights:
            columns[plan.given_weights[name]].append(name)
    if columns:
        each = ((weight, as_patterns(names, plan.fitted)) for weight, names in columns.items())
        yield ColumnWeights(tuple(each))


def _repeated_facts(plan: Plan) -> Iterator[Note]:
    found = plan.preparation.found_weights
    sharing = {name: own.repeats for name, own in found.items() if own.value and own.repeats}
    sets = {tuple(sorted((name, *repeats))) for name, repeats in sharing.items()}
    if sets:
        yield SharedVote(tuple(sorted(sets)))

    columns = defaultdict(list)
    for column in plan.preparation.encoding.columns:
        for remark in column.remarks():
            if isinstance(remark, RepeatedLevel):
                columns[remark].append(column.name)
    for remark, names in columns.items():
        if len(names) > 1:  # One repeat outvotes nothing, and is told with its column.
            yield CountedOnce(remark.level, tuple(sorted(names)), remark.counted_in)


def notes_on_weights(plan: Plan, scaled: Array, method: str | None) -> Iterator[Note]:
    """Yield the notes on weights, given some of the rows as they were `scaled`."""
    yield from _column_weights(plan)
    yield from _repeated_facts(plan)
    if plan.preparation.scaling and method not in SCALE_FREE and not plan.preparation.projection:
        yield from _outvoting(plan, scaled)
    if plan.row_weight and (missing := plan.profile.ranges[plan.row_weight].missing):
        yield RowWeightsMissing(plan.row_weight, missing)

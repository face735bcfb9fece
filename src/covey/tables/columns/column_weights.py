"""How much say each fitted column has, where the user has not said.

A column that is unrelated to every other gets little, and a fact that several repeat counts once.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.distinct_rows import positions_along_a_line
from covey.engine.stats.duplicates import usual_copies
from covey.tables.columns.additivity import own_total
from covey.tables.columns.candidates import Candidates
from covey.tables.columns.dependence import centred_ranks
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.columns.preparation import FoundWeight
from covey.tables.columns.relevance import unrelated_columns
from covey.tables.columns.row_weights import weights_in
from covey.tables.columns.scaling import LITTLE_SAY
from covey.tables.read.arrow import as_cells
from covey.tables.spec import ColumnOptions

# Judgements, all of them.
_MOST_FEATURES = 500  # The work grows with their square, and among more no few columns matter.
_FEWEST_ROWS, _MOST_ROWS = 30, 2000
_MOST_CELLS = 200_000
_SAME_FACT = 0.995  # a rank correlation. Sharing a vote among looser copies made groups worse.
_WEAK_EVIDENCE = 60  # rows, in fewer of which a correlation of 0.4 mostly passes for chance
_FEW_DISTINCT = 1 / 3  # of the rows


@dataclass(frozen=True)
class Weighing:
    """What becomes of the columns that should not count in full."""

    weights: dict[str, FoundWeight] = field(default_factory=dict)
    encoders: dict[str, Encoder] = field(default_factory=dict)  # that have lost a repeated level


def _n_observations(rows: Array, weights: Array) -> int:
    """Return how many rows these distinct ones are worth. More would be copies, and no evidence."""
    if (weights % 1).any():
        shares = weights / weights.sum()
        return round(1 / np.square(shares).sum())  # Kish's effective sample size
    return round(weights.sum() / usual_copies(rows[:_MOST_ROWS], weights[:_MOST_ROWS]))


def _drawn_features(candidates: Candidates, encoding: Encoding, row_weight: str | None) -> Array:
    """Return the features (f, n) of rows that are drawn by weight, whatever their order."""
    profile = candidates.profile
    values = np.column_stack([candidates.samples[name].values for name in encoding.names])
    values -= np.fmin.reduce(values)
    values /= np.fmax(np.fmax.reduce(values), np.finfo(np.float64).tiny)
    values[np.isnan(values)] = -1
    positions = positions_along_a_line(values)
    _, firsts, which = np.unique(positions, return_index=True, return_inverse=True)
    row_weights = weights_in(row_weight, profile.typed_sample) if row_weight else None
    weights = np.bincount(which, row_weights)
    firsts = firsts[weights > 0]
    weights = weights[weights > 0]
    if not len(firsts):
        return np.empty((len(encoding.features), 0))

    most = min(_MOST_ROWS, _MOST_CELLS // len(encoding.features))
    count = min(_n_observations(values[firsts[:_MOST_ROWS]], weights), most)
    marks = (np.arange(count) + 0.5) * (weights.sum() / count)
    drawn = profile.sample.take(as_cells(firsts[weights.cumsum().searchsorted(marks)]))
    return encoding(profile.parse(drawn, encoding.names)).T.astype(np.float64, "C")


def _same_features(ranks: Array) -> Array:
    """Return which features (f, f) put the rows in almost the same order, or in the opposite."""
    with one_blas_thread():
        products = ranks @ ranks.T
    lengths = np.sqrt(products.diagonal())
    same = np.abs(products) > _SAME_FACT * np.outer(lengths, lengths)
    np.fill_diagonal(same, True)
    return same


def _same_columns(encoding: Encoding, same: Array) -> Array:
    """Return the pairs of columns (p, p) of which one repeats every feature of the other."""
    is_in_column = np.logical_or.reduceat(same, encoding.firsts, axis=1)
    all_are_in = np.logical_and.reduceat(is_in_column, encoding.firsts)
    return all_are_in | all_are_in.T


def _without_repeated_levels(
    encoding: Encoding, same: Array, given: Collection[str]
) -> list[CategoryEncoder]:
    """Return the categories that have levels which another column counts, without those levels.

    Such a level is mostly a filler, as "No internet service" is in each question on the internet.
    Those questions have the same levels, so a column that has levels of its own counts first.
    """
    features = encoding.features
    categories = [
        (column, positions)
        for column, positions in encoding.split(np.arange(len(features)))
        if isinstance(column, CategoryEncoder)
        and not column.multiple_choice
        and column.name not in given
    ]
    n_alike = Counter(frozenset(column.levels) for column, _ in categories)
    categories.sort(key=lambda pair: n_alike[frozenset(pair[0].levels)])
    is_counted = np.ones(len(features), bool)
    for _, positions in categories:
        is_counted[positions] = False

    changed = []
    for column, positions in categories:
        repeated = {}
        for level, at in zip(column.levels, positions, strict=True):
            earlier = np.flatnonzero(same[at] & is_counted)
            if len(earlier):
                repeated[level] = features[earlier[0]].column.name
        is_counted[positions] = [level not in repeated for level in column.levels]
        if repeated:
            changed.append(column.without(repeated))
    return changed


def _shared_votes(encoding: Encoding, copies: Array) -> dict[str, FoundWeight]:
    """Return a weight for each number or flag that others repeat."""
    is_single = np.array([not column.one_hot for column in encoding.columns])
    weights = {}
    for at in np.flatnonzero(is_single):
        sharing = np.flatnonzero(copies[at] & is_single)
        if len(sharing) > 1:
            others = sorted(encoding.names[other] for other in sharing if other != at)
            weights[encoding.names[at]] = FoundWeight(float(f"{1 / len(sharing):.2g}"), (*others,))
    return weights


def _rest_are_coarse(encoding: Encoding, features: Array, unrelated: Collection[str]) -> bool:
    """Return whether most rows are equal to others in the remaining columns, as in a few ratings.

    A faint column would then make each set of equal rows a small cloud, with gaps all around it.
    """
    if not unrelated:
        return False
    rest = features[[feature.column.name not in unrelated for feature in encoding.features]]
    positions = positions_along_a_line(np.nan_to_num(rest.T.copy()))
    return len(np.unique(positions)) < _FEW_DISTINCT * len(positions)


def weigh_columns(
    candidates: Candidates,
    fitted: Encoding,
    options: ColumnOptions,
    given: Collection[str],
    scale_free: bool,
) -> Weighing:
    """Weigh the columns, except those whose weight is `given`.

    Where the fit is `scale_free`, a column can only be in it or out of it. So can a flag or a
    category in any fit: however faint, its 0 and 1 are a perfect gap to any method that rescales.
    """
    encoding = Encoding(tuple(column for column in fitted.columns if not column.embedded))
    if not options.scale or len(encoding.columns) < 2 or len(encoding.features) > _MOST_FEATURES:
        return Weighing()
    features = _drawn_features(candidates, encoding, options.row_weight)
    if features.shape[1] < _FEWEST_ROWS:
        return Weighing()
    ranks = np.array(list(map(centred_ranks, features)))
    same = _same_features(ranks)
    copies = _same_columns(encoding, same)

    weights = {} if scale_free else _shared_votes(encoding, copies)
    encoders: dict[str, Encoder] = {}
    for category in _without_repeated_levels(encoding, same, given):
        if category.levels:
            encoders[category.name] = category
        elif not options.columns:
            weights[category.name] = FoundWeight(0, tuple(sorted({*category.repeated.values()})))

    # Any column may be related to a text or a vector, which is not tested.
    if not options.columns and len(encoding.columns) == len(fitted.columns):
        unrelated = unrelated_columns(encoding, features, ranks, copies).difference(given)
        if features.shape[1] < _WEAK_EVIDENCE:
            # So few rows are no reason to mute an amount that the groups are judged by.
            unrelated = {name for name in unrelated if not own_total(candidates.samples[name])}
        is_in_or_out = scale_free or _rest_are_coarse(encoding, features, unrelated)
        for column in encoding.columns:
            if column.name not in unrelated:
                continue
            has_two_values = candidates.samples[column.name].n_distinct <= 2
            if is_in_or_out or column.one_hot or has_two_values:
                weights[column.name] = FoundWeight(0)
                encoders.pop(column.name, None)
            else:
                weights[column.name] = FoundWeight(LITTLE_SAY)
    weights = {name: weight for name, weight in weights.items() if name not in given}
    return Weighing(weights, encoders)

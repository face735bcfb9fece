"""Blanks that follow a pattern. Filled in as others are, they would make the groups themselves.

Each step is given the roles so far, and returns those that it changes.
"""

import math
from collections.abc import Mapping

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.tables.columns import notes
from covey.tables.columns.candidates import Candidates
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.dependence import centred_ranks
from covey.tables.columns.number_encoders import BlankAsZeroEncoder, NumberEncoder
from covey.tables.columns.roles import Role
from covey.tables.privacy import too_few
from covey.tables.read.column_types import Numbers

# Judgements, all of them.
_MANY_BLANKS = 0.25  # of the cells
_FEWEST_COLUMNS, _MOST_COLUMNS = 3, 1000  # The work grows with their square.
_FEWEST_ROWS = 30
_SAME_ROWS = 0.8  # a correlation of blanks, which allows for some people who skip a question
_LEAST_KEPT = 0.2  # of the columns. With fewer, the others are what the table is about.
_LARGE_BLOCK = 0.4  # of the columns
_HIGHEST_RATING = 12
_LIKE_LOW_VALUES = 0.15  # a correlation


def _blank_share(column: ColumnSample) -> float:
    return 1 - np.count_nonzero(column.filled) / len(column.filled)


def _is_measurement(column: ColumnSample) -> bool:
    return column.numeric and column.n_distinct > _HIGHEST_RATING


def _correlations(columns: Array) -> Array:
    """Return the correlations (p, p) of columns (p, n). Those of a constant are 0."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    centred /= np.where(lengths > 0, lengths, 1)
    with one_blas_thread():
        return centred @ centred.T


def asked_of_some(candidates: Candidates, roles: Mapping[str, Role]) -> dict[str, Role]:
    """Let columns that are blank in the same rows only describe, as a second form's questions."""
    fitted = [column for column in candidates.offered if roles[column.name].use == "fitted"]
    with_blanks = [
        column
        for column in fitted
        if _blank_share(column) >= _MANY_BLANKS
        and not column.one_value_or_blank
        and roles[column.name].encoder is not BlankAsZeroEncoder
    ]
    if len(with_blanks) < _LARGE_BLOCK * len(fitted):
        # A few measurements are filled in well from similar rows, and cost no row its group.
        with_blanks = [column for column in with_blanks if not _is_measurement(column)]
    if not _FEWEST_COLUMNS <= len(with_blanks) <= _MOST_COLUMNS:
        return {}
    filled = np.array([column.filled for column in with_blanks], np.float64)
    n_alike = (_correlations(filled) >= _SAME_ROWS).sum(axis=1)
    names = [with_blanks[at].name for at in np.flatnonzero(n_alike >= _FEWEST_COLUMNS)]
    n_kept = len(fitted) - len(names)
    if filled.shape[1] < _FEWEST_ROWS or n_kept < max(_FEWEST_COLUMNS, _LEAST_KEPT * len(fitted)):
        return {}
    return {name: roles[name].used("describing", notes.AskedOfSome()) for name in names}


def _could_lack_zeros(column: ColumnSample) -> bool:
    """Return whether it has blanks, and amounts that come near 0 but never reach it."""
    if column.declared.role or column.filled.all() or column.n_distinct < 3:
        return False
    if too_few(column.filled.sum()):  # Its scaler would give their amounts away.
        return False
    lowest, highest = column.numbers[[0, -1]]
    is_rating = column.whole and highest <= _HIGHEST_RATING
    return bool(0 < lowest < highest / 10) and not is_rating


def _blanks_act_as_low_values(columns: list[ColumnSample]) -> bool:
    """Return whether a cell is blank where the other columns would lead one to expect little."""
    ranks = np.array([centred_ranks(column.values) for column in columns])
    slopes = _correlations(ranks)
    np.fill_diagonal(slopes, 0)
    with one_blas_thread():
        expected = slopes @ ranks
    pairs = zip(columns, expected, strict=True)
    each = [_correlations(np.array([column.filled, own]))[0, 1] for column, own in pairs]
    by_chance = 2 / math.sqrt(ranks.shape[1])
    return bool(np.mean(each) >= max(_LIKE_LOW_VALUES, by_chance))


def blanks_as_zeros(candidates: Candidates, roles: Mapping[str, Role]) -> dict[str, Role]:
    """Take blanks for 0 in a table of amounts that has no zeros, as a pivot table has none."""
    numbers = []
    for column in candidates.offered:
        role = roles[column.name]
        is_fitted_number = role.use == "fitted" and role.encoder is NumberEncoder
        is_sparse = isinstance(role.reason, notes.MostlyEmpty)
        if is_fitted_number or (is_sparse and column.read_as is Numbers):
            numbers.append(column)
    amounts = list(filter(_could_lack_zeros, numbers))
    if not max(_FEWEST_COLUMNS, len(numbers) / 2) <= len(amounts) <= _MOST_COLUMNS:
        return {}
    if np.mean(list(map(_blank_share, amounts))) < _MANY_BLANKS:
        return {}
    if not _blanks_act_as_low_values(amounts):
        return {}
    return {column.name: Role.of(BlankAsZeroEncoder).used("fitted") for column in amounts}

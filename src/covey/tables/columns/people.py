"""How many people are behind some rows. A row is one person, unless a repeated id says otherwise.

An id is known by its role or by its values, whatever its column is called. Taking another kind of
column for one can only make the counts smaller, and so withhold more.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables.columns.names import has_id_name
from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.dates import holds_dates
from covey.tables.read.numbers import is_missing
from covey.tables.read.profiling import TableProfile

# Judgements, all of them.
_FEW_VALUES = 40  # A column with no more holds a kind of person, or a team.
_COMMON = 0.01  # of the rows, for a value to be more like a level than like a person
_PHRASE = 2.5  # words, on average, from which cells are free text
_FIRST_CELLS = 200  # that are enough to tell numbers and free text from codes
_NUMBER = r"^\W*(0|0[.,]\d+|[1-9][\d,. ]*)([eE][-+]?\d+)?\W*$"  # A leading zero makes a code.


def _plain(cells: pa.Array) -> pl.Series:
    """Return the cells as text in lower case, with null for those that are missing."""
    texts = pl.Series("cell", cells).cast(pl.String).str.strip_chars()
    return texts.set(is_missing(texts), None).str.to_lowercase()


def _holds_short_words(cells: pa.Array) -> bool:
    """Return whether the first cells are neither numbers, dates nor free text."""
    if not is_text(cells.type):
        return False
    first = pl.Series(cells.drop_null()[:_FIRST_CELLS]).cast(pl.String)
    first = first.filter(~is_missing(first))
    if 2 * first.str.contains(_NUMBER).sum() >= len(first):
        return False
    n_words = first.str.count_matches(r"\S+").sum()
    return n_words < _PHRASE * len(first) and not holds_dates(first)


def _is_category(values: pl.Series) -> bool:
    """Return whether the values are common, or too few for so many rows to be people."""
    counts = values.value_counts()["count"].to_numpy()
    common = counts[counts > max(_COMMON * len(values), 4)]
    return bool(2 * common.sum() >= len(values)) or len(counts) < 2 * math.sqrt(len(values))


def _is_repeated_id(cells: pa.Array, is_known_id: bool) -> bool:
    if not (is_known_id or _holds_short_words(cells)):
        return False
    values = _plain(cells).drop_nulls()
    if not _FEW_VALUES < values.n_unique() < len(values):
        return False
    return is_known_id or not _is_category(values)


def _person_numbers(cells: pa.Array) -> Array:
    """Return a number for each row's person. Each row without an id is a person of its own."""
    values = _plain(cells)
    strangers = values.is_null().cum_sum() + len(values)
    return values.rank("dense").fill_null(strangers).to_numpy().astype(np.int64)


def _sampled_cells(profile: TableProfile, name: str) -> pa.Array:
    """Return a column's cells in the sampled rows, at the cost of a pass if the sample lacks it."""
    if profile.sample.schema.get_field_index(name) >= 0:
        return profile.sample[name]
    parts = []
    start = 0
    for segment in profile.table.segments:
        for batch in segment.batches([name]):
            first, stop = profile.sample_rows.searchsorted([start, start + len(batch)])
            rows = profile.sample_rows[first:stop] - start
            parts.append(pl.Series(batch[name]).gather(rows).cast(pl.String))
            start += len(batch)
    return pl.concat(parts).to_arrow()


@dataclass(frozen=True, eq=False)
class People:
    """The people behind the rows of a profile's sample. Nothing is looked at until it is asked."""

    profile: TableProfile
    ids: Collection[str] = ()  # the columns whose role is that of an id
    unused: Collection[str] = ()  # the columns that may be ids, if their values are like those

    def _cells_to_judge(self) -> dict[str, pa.Array]:
        """Return each column that may be an id: its sample or, if it has none, its first rows."""
        sample = self.profile.sample
        schema = self.profile.table.schema
        sampled = set(sample.schema.names)
        cells = {}
        unsampled = []
        for name in (*self.ids, *self.unused):
            stored = schema.field(name).type
            if not (is_text(stored) or (is_numeric(stored) and self._is_known_id(name))):
                continue
            if name in sampled:
                cells[name] = sample[name]
            else:
                unsampled.append(name)
        if unsampled:
            first_rows = self.profile.table.first_rows(unsampled)
            cells |= {name: first_rows[name] for name in unsampled}
        return cells

    def _is_known_id(self, name: str) -> bool:
        return name in self.ids or has_id_name(name)

    @cached_property
    def persons(self) -> list[Array]:
        """For each repeated id, a number from 0 up for the person of each sampled row."""
        return [
            _person_numbers(_sampled_cells(self.profile, name))
            for name, cells in self._cells_to_judge().items()
            if _is_repeated_id(cells, self._is_known_id(name))
        ]

    @property
    def share_rows(self) -> bool:
        """Whether a repeated id shows that some rows share a person."""
        return bool(self.persons)

    def _positions(self, rows: Array | None) -> Array:
        if rows is None:
            return np.arange(self.profile.sample.num_rows)
        return np.flatnonzero(rows) if rows.dtype == bool else rows

    def count(self, rows: Array | None = None) -> int:
        """Return how many people are behind the rows, given by position or as a mask, or all."""
        positions = self._positions(rows)
        counts = [np.count_nonzero(np.bincount(persons[positions])) for persons in self.persons]
        return int(min(counts, default=len(positions)))

    def count_by_group(self, groups: Array, n_groups: int, rows: Array | None = None) -> Array:
        """Return how many people each group has. `groups` has an entry for each of the `rows`.

        A row whose group is negative is not counted.
        """
        grouped = groups >= 0
        positions = self._positions(rows)[grouped]
        groups = groups[grouped].astype(np.int64)
        counts = np.bincount(groups, minlength=n_groups)
        for persons in self.persons:
            pairs = np.unique(persons[positions] * n_groups + groups)
            counts = np.minimum(counts, np.bincount(pairs % n_groups, minlength=n_groups))
        return counts

"""How many people are behind some rows. A row is one person, unless a repeated id says otherwise.

An id is known by its role, its name or its values. Taking another kind of column for one can only
make the counts smaller, and so withhold more. No rule here looks at how often a value repeats, so
a column that is an id stays one however long its log grows.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.columns.names import has_id_name, name_words
from covey.tables.columns.words import is_missing_word
from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.dates import holds_dates
from covey.tables.read.numbers import is_missing
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table

# Judgements, all of them.
_FEW_IDS = 40  # A column with no more values holds a kind of person, or a team.
_FEW_WORDS = 60  # the same, if only its values suggest an id; a country may have so many states
_PHRASE = 2.5  # words, on average, from which cells are free text, unless they have capitals
_LONGEST_NAME = 5  # words, on average
_FIRST_CELLS = 50  # that are enough to tell numbers and free text from codes
# A leading zero makes a code.
_NUMBER = re.compile(r"\W*(0|0[.,]\d+|[1-9][\d,. ]*)([eE][-+]?\d+)?\W*")
_EMAIL = re.compile(r"\S+@\S+\.\w+")
_PERSONS = vocabulary.NAMES["person"] | {"email"}
_NO_PERSONS = vocabulary.NAMES["thing"] | vocabulary.NAMES["area"]
# A channel may be a person's, and the target of a message is one.
_KINDS = vocabulary.NAMES["kind"] - {"channel", "target"}
_ID_WORDS = vocabulary.NAMES["numbering"] - _PERSONS | {"id", "uuid", "guid", "name"}


def _plain(cells: pa.Array) -> pl.Series:
    """Return the cells as text in lower case, with null for those that are missing."""
    texts = pl.Series("cell", cells).cast(pl.String).str.strip_chars()
    return texts.set(is_missing(texts), None).str.to_lowercase()


def _first_texts(cells: pa.Array) -> list[str]:
    if not is_text(cells.type):
        return []
    return [text.strip() for text in cells.drop_null()[:_FIRST_CELLS].to_pylist()]


def _holds_codes_or_names(cells: pa.Array) -> bool:
    """Return whether the first cells are text that is not numbers, dates or free text."""
    if not is_text(cells.type):
        return False
    texts = [text for text in _first_texts(cells) if text and not is_missing_word(text)]
    if not texts:
        return True  # Later rows may hold anything.
    if 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) >= len(texts):
        return False
    words = [word for text in texts for word in text.split()]
    n_capitalised = sum(word[0].isupper() for word in words)
    most_words = _LONGEST_NAME if 2 * n_capitalised > len(words) else _PHRASE
    return len(words) < most_words * len(texts) and not holds_dates(pl.Series(texts))


def _noun(name: str) -> str:
    """Return what a column would be the id of, such as "store" for store_id."""
    words = [word for word in name_words(name) if word not in _ID_WORDS]
    return words[-1] if words else ""


def _is_of_persons(name: str, cells: pa.Array) -> bool:
    """Return whether a column's name says that it stands for persons, or it holds their emails."""
    if _noun(name) in _PERSONS:
        return has_id_name(name) or _holds_words(cells)
    texts = _first_texts(cells)
    return 2 * sum(bool(_EMAIL.fullmatch(text)) for text in texts) > len(texts)


def _holds_words(cells: pa.Array) -> bool:
    texts = _first_texts(cells)
    return 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) < len(texts)


def possible_ids(table: Table, names: Iterable[str]) -> list[str]:
    """Return those of the columns that must be sampled for people to be counted."""
    found = []
    texts = []
    for name in names:
        stored = table.schema.field(name).type
        if has_id_name(name) and (is_text(stored) or is_numeric(stored)):
            found.append(name)
        elif is_text(stored):
            texts.append(name)
    if texts:
        first_rows = table.first_rows(texts)
        for name, cells in zip(first_rows.schema.names, first_rows.columns, strict=True):
            if _holds_codes_or_names(cells) or _is_of_persons(name, cells):
                found.append(name)
    return found


def _person_numbers(cells: pa.Array) -> Array:
    """Return a number for each row's person. Each row without an id is a person of its own."""
    values = _plain(cells)
    strangers = values.is_null().cum_sum() + len(values)
    return values.rank("dense").fill_null(strangers).to_numpy().astype(np.int64)


def _repeats(cells: pa.Array, few_values: int) -> bool:
    values = _plain(cells).drop_nulls()
    return few_values < values.n_unique() < len(values)


def _is_code_for(cells: pa.Array, words: pa.Array) -> bool:
    """Return whether each of the values stands for one of the words, and for no other."""
    if not _holds_codes_or_names(words):
        return False
    pairs = pl.DataFrame({"code": _plain(cells), "word": _plain(words)}).drop_nulls().unique()
    return pairs["code"].n_unique() == pairs["word"].n_unique() == len(pairs) > _FEW_IDS


def _has_one_row_each(name: str, cells: pa.Array) -> bool:
    """Return whether this id of persons shows that each row is one. One may have two accounts."""
    return _noun(name) != "account" and _plain(cells).drop_nulls().n_unique() == len(cells)


def repeated_ids(
    sample: pa.RecordBatch,
    declared: Collection[str],
    ids: Collection[str],
    unused: Collection[str],
    categories: Collection[str],
) -> tuple[str, ...]:
    """Return the columns which show that some rows share a person.

    The user has `declared` some to be ids, and others have the role of `ids`. Those that are
    `unused` may be ids by their values, and `categories` only if they plainly stand for persons.
    """
    of_persons = []
    doubtful = {}  # with the most values that are too few for each to be an id
    for name, cells in zip(sample.schema.names, sample.columns, strict=True):
        if not (is_text(cells.type) or is_numeric(cells.type)):
            continue
        may_be_id = name in ids or name in unused
        if (may_be_id or name in categories) and _is_of_persons(name, cells):
            of_persons.append(name)
        elif not may_be_id or _noun(name) in _NO_PERSONS:
            continue
        elif has_id_name(name):
            doubtful[name] = _FEW_IDS
        elif name in ids:
            # The numbers of the states are no more persons than their names beside them are.
            is_code = any(_is_code_for(cells, sample[other]) for other in categories)
            doubtful[name] = _FEW_WORDS if is_code else _FEW_IDS
        elif _holds_codes_or_names(cells) and _noun(name) not in _KINDS:
            doubtful[name] = _FEW_WORDS
    # Where each row is a customer, whatever else repeats is a branch, a town or the like.
    if doubtful and any(_has_one_row_each(name, sample[name]) for name in of_persons):
        doubtful = {}
    sampled = set(sample.schema.names)
    sure = [name for name in (*declared, *of_persons) if name in sampled]
    few_values = doubtful | dict.fromkeys(sure, _FEW_IDS)
    return tuple(name for name, few in few_values.items() if _repeats(sample[name], few))


@dataclass(frozen=True, eq=False)
class People:
    """The people behind the rows of a profile's sample."""

    profile: TableProfile
    ids: tuple[str, ...] = ()  # the sampled columns in which a person's rows have one value

    @cached_property
    def persons(self) -> list[Array]:
        """For each id, a number from 0 up for the person of each sampled row."""
        return [_person_numbers(self.profile.sample[name]) for name in self.ids]

    @property
    def share_rows(self) -> bool:
        """Whether a repeated id shows that some rows share a person."""
        return bool(self.ids)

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

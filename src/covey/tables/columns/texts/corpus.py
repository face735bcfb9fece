"""The sampled texts of a column, and which of their terms a report or a model may hold.

A term may be held if several people wrote it and it is no part of a full name. The counts and
patterns here are judgements about how people write.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables.columns.people import People
from covey.tables.columns.texts.markup import without_markup
from covey.tables.columns.texts.tokens import (
    SPACED_LETTER,
    map_portions,
    plain,
    split_words,
    word_counts,
)
from covey.tables.privacy import FEW_PEOPLE
from covey.tables.read.arrow import distinct_texts
from covey.tables.read.numbers import is_missing

_STOCK_PHRASE = 5  # words, up to which different people write the very same text

_CAPITALISED = rf"\d*\p{{Lu}}{SPACED_LETTER}*"
_TITLE = r"\p{Lu}\p{Ll}{0,2}\."  # such as "Mrs." or an initial
_CAPITALISED_RUN = rf"\b(?:(?:{_TITLE}\s*|{_CAPITALISED}(?:,?\s+|['-])))+{_CAPITALISED}"
_NEARLY_ALWAYS = 0.9


def _shown_texts(texts: pl.Series, which: Array) -> tuple[pl.Series, Array]:
    """Remove the markup. Texts that differed only in markup become one, and some become empty."""
    shown = without_markup(texts)
    if shown.equals(texts):
        return texts, which
    cells = shown.str.strip_chars().to_arrow()
    distinct, places = filled_texts(cells, strip_markup=False)
    return distinct, np.append(places, -1)[which]


def filled_texts(cells: pa.Array, strip_markup: bool = True) -> tuple[pl.Series, Array]:
    """Return the different texts, and which of them each cell is: -1 if it is empty."""
    texts, which = distinct_texts(cells)
    used = np.bincount(which, minlength=len(texts)) > 0  # A slice keeps its whole dictionary.
    used[used] = ~is_missing(texts.filter(used).str.strip_chars()).to_numpy()
    texts = texts.filter(used)
    which = np.where(used, used.cumsum() - 1, -1)[which]
    return _shown_texts(texts, which) if strip_markup else (texts, which)


def _is_in_headlines(texts: pl.Series) -> bool:
    """Short words have no capital even there."""
    long = texts.str.count_matches(r"\b\p{L}\w{3}").to_numpy().sum()
    capitalised = texts.str.count_matches(r"\b\p{Lu}\w{3}").to_numpy().sum()
    return bool(capitalised > _NEARLY_ALWAYS * long)


def _capitalised_words(texts: pl.Series) -> pl.Series:
    """Return the capitalised words that stand beside another."""
    return split_words(plain(texts).str.extract_all(_CAPITALISED_RUN).list.join(" "))


@dataclass(frozen=True)
class Corpus:
    texts: pl.Series  # all different
    which: Array  # For each sampled row its text, or -1.
    people: list[Array]  # as in `People.persons`

    @classmethod
    def of(cls, people: People, name: str) -> "Corpus":
        """Return the texts of a column, in the sample that these people wrote."""
        return cls(*filled_texts(people.profile.sample[name]), people.persons)

    def only(self, chosen: Array) -> "Corpus":
        places = np.full(len(self.texts) + 1, -1)
        places[chosen] = np.arange(len(chosen))
        return Corpus(self.texts.gather(chosen), places[self.which], self.people)

    @cached_property
    def copies(self) -> Array:
        return np.bincount(self.which[self.which >= 0], minlength=len(self.texts))

    def _uses(self, split: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
        """Return how many rows have each word."""

        def tally(part: slice) -> pl.DataFrame:
            uses = pl.DataFrame({"word": split(self.texts[part])}).with_row_index("text")
            uses = uses.with_columns(rows=self.copies[part]).explode("word").drop_nulls().unique()
            return uses.group_by("word").agg(pl.sum("rows"))

        return pl.concat(map_portions(tally, self.texts)).group_by("word").sum()

    @cached_property
    def _names(self) -> pl.Series:
        """Words that nearly always have a capital and stand beside another that has one."""
        capitalised = self._uses(_capitalised_words)
        if capitalised.is_empty() or _is_in_headlines(self.texts):
            return pl.Series(dtype=pl.String)
        both = capitalised.join(self._uses(split_words), "word", suffix="_all")
        return both.filter(pl.col("rows") >= _NEARLY_ALWAYS * pl.col("rows_all"))["word"]

    def are_names(self, words: pl.Series) -> Array:
        return words.is_in(self._names.implode()).to_numpy()

    def without_names(self, words: pl.Series) -> pl.Series:
        """Return the lists of words, with null in place of a name."""
        is_name = pl.element().is_in(self._names.implode())
        return words.list.eval(pl.when(~is_name).then(pl.element()))

    def writers(self, has_term: Any) -> Array:
        """Return about how many people wrote each term, from a sparse mask (texts, terms)."""
        from scipy.sparse import csr_array  # Slow to import.

        # A few copies of a longer text are one message that was sent or exported again.
        is_stock = word_counts(self.texts) <= _STOCK_PHRASE
        counts = has_term.T @ np.where(is_stock, self.copies, np.ceil(self.copies / FEW_PEOPLE))
        filled = self.which >= 0
        for people in self.people:
            places = people[filled], self.which[filled]
            shape = people.max() + 1, len(self.texts)
            wrote = csr_array((np.ones(filled.sum(), np.float32), places), shape)
            counts = np.minimum(counts, (wrote @ has_term).sign().sum(axis=0))
        return counts

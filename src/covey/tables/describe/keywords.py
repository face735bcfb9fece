"""The words and phrases that set each group's texts apart.

A term scores its part in the Kullback-Leibler divergence of a group from the other rows
(Tomokiyo and Hurst, 2003): it must be both common in the group and rare outside it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.columns.texts.corpus import Corpus
from covey.tables.columns.texts.tokens import (
    UNSPACED_LETTER,
    is_unspaced,
    portions,
    runs,
    split_words,
)
from covey.tables.describe.findings import Keyword
from covey.tables.privacy import FEW_PEOPLE, too_few

# Judgements of what reads well.
_MOST_KEYWORDS = 8  # for a group
_LOOKED_AT = 200  # terms for a group
_MOST_WORDS = 200  # of a text
_MOST_CHARACTERS = 400  # of a stretch without spaces
_LONGEST_PHRASE = 3  # words
_LONGEST_TERM = 40  # characters
_LONGEST_RUN = 6  # characters, in a script without spaces
_PHRASE_BONUS = 1.3  # A phrase beats its word if most uses of the word are in it.
_LEAST_LIFT = 1.5  # times as common as in the other rows
_STEM = 5  # letters that two forms of a word share
_ENDING = 2  # letters that the shorter form may add to those
_HASHES = 2**24  # more than the phrases of the largest sample
_FUNCTION_WORDS = vocabulary.CELLS["function"]


def _terms(words: pl.Series) -> pl.DataFrame:
    """Return each text's words and short phrases, without numbers, which may be an address's."""
    frame = words.list.head(_MOST_WORDS).to_frame("word").with_row_index("text").explode("word")
    word, text = pl.col("word"), pl.col("text")
    unspaced = word.str.contains(UNSPACED_LETTER)
    spaced = frame.with_columns(pl.when(~unspaced & ~word.str.contains(r"^\d+$")).then(word))
    spaced = spaced.with_columns(telling=~word.is_in(_FUNCTION_WORDS))
    found = []
    for length in range(1, _LONGEST_PHRASE + 1):
        phrase = pl.concat_str([word.shift(-at) for at in range(length)], separator=" ")
        whole = text == text.shift(1 - length)
        telling = pl.col("telling") & pl.col("telling").shift(1 - length)
        found.append(spaced.select(text, term=pl.when(whole & telling).then(phrase)))
    stretches = frame.filter(unspaced).with_columns(at=pl.int_ranges(word.str.len_chars() - 1))
    stretches = stretches.explode("at").filter(pl.col("at") < _MOST_CHARACTERS)
    for length in range(2, _LONGEST_RUN + 1):
        found.append(stretches.select(text, term=word.str.slice(pl.col("at"), length)))
    return pl.concat(found).filter(pl.col("term").str.len_chars() <= _LONGEST_TERM).unique()


def _repeated_terms(corpus: Corpus) -> tuple[Any, pl.Series]:
    """Return a SciPy matrix (texts, terms) of 0 and 1, and the terms, without most rare ones.

    Nearly all phrases occur once, and would fill the memory. So a first pass counts them by their
    hash, which can only count too many.
    """
    from scipy.sparse import csr_array  # Slow to import.

    def hashed_terms() -> Iterator[tuple[pl.DataFrame, Array]]:
        for part in portions(corpus.texts):
            pairs = _terms(corpus.without_names(split_words(corpus.texts[part])))
            pairs = pairs.with_columns(pl.col("text") + part.start)
            yield pairs, pairs["term"].hash().to_numpy() % _HASHES

    tally = np.zeros(_HASHES, np.uint8)
    for pairs, hashes in hashed_terms():
        cells, which = np.unique(hashes, return_inverse=True)
        rows = np.bincount(which, corpus.copies[pairs["text"].to_numpy()])
        tally[cells] = np.minimum(tally[cells] + rows, FEW_PEOPLE)
    numbers: dict[str, int] = {}
    texts = []
    columns = []
    for pairs, hashes in hashed_terms():
        pairs = pairs.filter(~too_few(tally[hashes]))
        met = pairs["term"].unique().sort()
        own = np.array([numbers.setdefault(term, len(numbers)) for term in met.to_list()], np.int32)
        columns.append(own[pairs["term"].rank("dense").to_numpy() - 1])
        texts.append(pairs["text"].to_numpy().astype(np.int32))
    places = np.concatenate(texts), np.concatenate(columns)
    ones = np.ones(len(places[0]), np.float32)
    shape = len(corpus.texts), len(numbers)
    return csr_array((ones, places), shape), pl.Series(list(numbers), dtype=pl.String)


def _parts(term: str) -> set[str]:
    """Return a term's telling words, or its pairs of characters in a script without spaces."""
    if is_unspaced(term):
        return set(runs(term, [2]))
    return {word.removesuffix("s") for word in term.split() if word not in _FUNCTION_WORDS}


def _is_same_word(one: str, other: str) -> bool:
    """Forms of a word differ in a short ending, and compounds that begin alike in a long one."""
    stem = max(_STEM, min(len(one), len(other)) - _ENDING)
    return one[:stem] == other[:stem]


@dataclass(frozen=True)
class SharedTerms:
    """The terms that several people wrote, so that none points to one person."""

    terms: list[str]
    rows: Any  # a SciPy matrix (n, terms) of 0 and 1
    totals: Array  # (terms,)
    bonuses: Array  # (terms,)
    writers: Array  # (terms,)

    @classmethod
    def of(cls, corpus: Corpus, positions: Array) -> "SharedTerms":
        """Find the terms of the sampled rows at these positions."""
        has_term, found = _repeated_terms(corpus)
        kept = found.arg_sort().to_numpy()  # Ties then do not depend on the order of the rows.
        writers = corpus.writers(has_term)
        kept = kept[~too_few(writers[kept])]
        rows = has_term[:, kept]
        terms = found.gather(kept).to_list()
        rows.resize(len(corpus.texts) + 1, len(kept))  # An empty text is at -1.
        rows = rows[corpus.which[positions]]
        lengths = np.array([len(t) / 2 if is_unspaced(t) else 1 + t.count(" ") for t in terms])
        return cls(terms, rows, rows.sum(axis=0), lengths ** np.log2(_PHRASE_BONUS), writers[kept])

    def keywords(self, members: Array) -> list[Keyword]:
        """Return the keywords of these rows or, if they are all rows, the commonest terms."""
        size = len(members)
        n = self.rows.shape[0]
        counts = self.rows[members].sum(axis=0)
        inside = counts / size
        outside = (self.totals - counts + 1) / (n - size + 1)
        lift = inside / outside if size < n else np.full(len(counts), np.e)
        telling = np.flatnonzero((counts > 1) & (lift >= _LEAST_LIFT))
        scores = inside[telling] * np.log(lift[telling]) * self.bonuses[telling]
        keywords: list[Keyword] = []
        said: set[str] = set()
        for at in telling[np.argsort(-scores, kind="stable")[:_LOOKED_AT]]:
            if len(keywords) == _MOST_KEYWORDS:
                break
            parts = _parts(self.terms[at])
            if not any(_is_same_word(part, earlier) for part in parts for earlier in said):
                said |= parts
                overall = float(self.totals[at] / n)
                people = int(self.writers[at])
                keywords.append(Keyword(self.terms[at], float(inside[at]), overall, people))
        return keywords

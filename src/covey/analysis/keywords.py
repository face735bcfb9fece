"""The words and phrases that set each group's texts apart.

A term scores its part in the Kullback-Leibler divergence of a group from the other rows
(Tomokiyo and Hurst, 2003): it must be both common in the group and rare outside it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from covey.analysis.findings import Keyword
from covey.kernels.tiles import Array
from covey.prepare.texts.corpus import Corpus
from covey.prepare.texts.tokens import is_unspaced, runs, split_words, term_incidence
from covey.stats.disclosure import FEW_ROWS

# Judgements of what reads well.
_MOST_KEYWORDS, _LOOKED_AT, _MOST_WORDS = 8, 200, 200  # for a group; terms; of a text
_LONGEST_PHRASE, _LONGEST_TERM, _LONGEST_RUN = 3, 40, 6  # words; characters; without spaces
_PHRASE_BONUS = 1.3  # A phrase beats its word if most uses of the word are in it.
_LEAST_LIFT = 1.5  # times as common as in the other rows
_STEM = 5  # letters that make two words the same
# In other languages the score alone keeps such words out, and does so less well.
_FUNCTION_WORDS = """
a about after all also am an and any anything are aren't as at be because been being but by can
can't cannot could did didn't do does doesn't don't for from get got had has hasn't have haven't he
hello her hi his how i i'd i'll i'm i've if in into is isn't it it's its just know like me much my
need no not of on one or our please she should so some something still than that the their them
then there these they this to us use using very want was wasn't way we were what what's when where
which who why will with won't would you your
""".split()  # noqa: SIM905


def _phrases(words: pl.Series) -> pl.Series:
    """For each text, its words and short phrases. None has a number, which may be an address's."""
    words = words.list.head(_MOST_WORDS).rename("word")
    frame = words.to_frame().with_row_index("row").explode("word")
    word, row = pl.col("word"), pl.col("row")
    found = []
    for length in range(1, _LONGEST_PHRASE + 1):
        last = word.shift(1 - length)
        phrase = pl.concat_str([word.shift(-at) for at in range(length)], separator=" ")
        whole = (row == row.shift(1 - length)) & ~phrase.str.contains(r"\b\d+\b")
        telling = ~word.is_in(_FUNCTION_WORDS) & ~last.is_in(_FUNCTION_WORDS)
        found.append(pl.when(whole & telling).then(phrase))
    terms = frame.select(row, terms=pl.concat_list(found)).explode("terms")
    by_row = terms.group_by("row").agg(pl.col("terms").drop_nulls())
    # A text without words has dropped out.
    every = words.to_frame().with_row_index("row").select("row")
    return every.join(by_row, on="row", how="left", maintain_order="left")["terms"]


def _terms(phrase: str) -> list[str]:
    if not phrase.isascii() and any(map(is_unspaced, phrase.split())):
        return [] if " " in phrase else runs(phrase, range(2, _LONGEST_RUN + 1))
    return [phrase] if len(phrase) <= _LONGEST_TERM else []


def _parts(term: str) -> set[str]:
    """Terms that share one of these say the same thing twice."""
    if is_unspaced(term):
        return set(runs(term, [2]))
    return {word.removesuffix("s")[:_STEM] for word in term.split() if word not in _FUNCTION_WORDS}


@dataclass(frozen=True)
class SharedTerms:
    """Only those that several people wrote, so that none points to one person."""

    terms: list[str]
    rows: Any  # a SciPy matrix (n, terms) of 0 and 1
    totals: Array  # (terms,)
    bonuses: Array  # (terms,)

    @classmethod
    def of(cls, corpus: Corpus, positions: Array) -> "SharedTerms":
        """For the sampled rows at these positions."""
        words = corpus.without_names(split_words(corpus.texts))
        has_term, terms = term_incidence(_phrases(words), _terms)
        kept = np.flatnonzero(corpus.writers(has_term) >= FEW_ROWS)
        rows = has_term[:, kept]
        rows.resize(len(words) + 1, len(kept))  # An empty text is at -1.
        rows = rows[corpus.which[positions]]
        terms = [terms[at] for at in kept]
        lengths = np.array([len(t) / 2 if is_unspaced(t) else 1 + t.count(" ") for t in terms])
        return cls(terms, rows, rows.sum(axis=0), lengths ** np.log2(_PHRASE_BONUS))

    def keywords(self, members: Array) -> list[Keyword]:
        """Of the rows at these positions. If those are all, their commonest terms."""
        size, n = len(members), self.rows.shape[0]
        if size < FEW_ROWS:
            return []
        counts = self.rows[members].sum(axis=0)
        inside, outside = counts / size, (self.totals - counts + 1) / (n - size + 1)
        lift = inside / outside if size < n else np.full(len(counts), np.e)
        telling = np.flatnonzero((counts > 1) & (lift >= _LEAST_LIFT))
        scores = inside[telling] * np.log(lift[telling]) * self.bonuses[telling]
        keywords, said = list[Keyword](), set[str]()
        for at in telling[np.argsort(-scores, kind="stable")[:_LOOKED_AT]]:
            if said.isdisjoint(parts := _parts(self.terms[at])):
                said |= parts
                keywords.append(
                    Keyword(self.terms[at], float(inside[at]), float(self.totals[at] / n))
                )
        return keywords[:_MOST_KEYWORDS]

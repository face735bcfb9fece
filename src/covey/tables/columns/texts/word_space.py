"""Points for texts, learnt from their own words.

1. A word is cut after 4, 7, 10 and more letters. The short pieces do the work of a stemmer in most
   languages, and the long ones tell apart compounds that begin alike. All are weighted by rarity.
2. Latent semantic analysis (Deerwester et al., 1990) gives each text a point. The texts are centred
   first, or else the words that all topics use would draw them together.
3. A short text shows only some of its topic's words, so each point moves to the mean of its
   nearest neighbours.
4. Ridge regression gives each piece a vector, such that a text's pieces add up to that mean.

The pieces and their vectors are all that a model keeps.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stats.projection import Projection, leading_space
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.texts.corpus import Corpus
from covey.tables.columns.texts.tokens import (
    is_unspaced,
    map_portions,
    runs,
    split_words,
    term_incidence,
)
from covey.tables.privacy import may_name

# Chosen by measurement on half the topics of Banking77, StackOverflow and Debian's package titles,
# on 20 Newsgroups, and on programs' messages in Chinese, German and Korean.
_LETTERS, _HANGUL_SYLLABLES = (4, 7), (2, 3)
_RARITY_POWER, _DIMENSIONS, _RIDGE = 1.5, 64, 4.0
# A longer word is also cut after every third letter, up to a length that few compounds reach.
_LETTER_STEP, _LONGEST_PIECE = 3, 40
# Judgements, which keep fitting quick and a saved model to a few megabytes.
_MOST_TEXTS, _MOST_CHARACTERS, _MOST_PIECES = 20_000, 4_000_000, 10_000
_STEPS, _WHOLE_NUMBERS = 30, 9999  # of the regression; the largest entry of a saved vector
# Copies count up to this number or share of the texts: enough to be their own neighbours and to
# earn a direction, but not to set the weights.
_COPIES, _MOST_COPIES = 20, 0.01
_UNFAMILIAR = 0.005  # the share of the fitted texts that count as unlike the rest


def _pieces(word: str, longest: int) -> list[str]:
    if is_unspaced(word):
        return runs(word, (1, 2))
    if word.isdecimal():  # Amounts and ids say nothing of a topic.
        return []
    short, long = _HANGUL_SYLLABLES if "\uac00" <= word[0] <= "\ud7a3" else _LETTERS
    further = range(_LETTERS[1] + _LETTER_STEP, min(len(word), longest) + 1, _LETTER_STEP)
    # The mark keeps the first two apart in a short word, which would otherwise weigh less.
    return [word[:short] + "-", word[:long], *(word[:length] for length in further)]


def _unit_length(rows: Any) -> Any:
    lengths = np.sqrt((rows * rows).sum(axis=1))
    return rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]


def _known_share(every: Any, known: Any) -> Array:
    return known.sum(axis=1) / np.maximum(every.sum(axis=1), 1)


@dataclass(frozen=True)
class WordSpace:
    pieces: tuple[str, ...]  # each of which several people wrote
    vectors: Array  # (pieces, d) whole numbers, so that their sums do not depend on the order
    familiar: float  # Nearly every fitted text had this share of its pieces among them.
    longest_piece: int  # in letters

    def _cut(self, word: str) -> list[str]:
        return _pieces(word, self.longest_piece)

    def embed(self, texts: pl.Series) -> Array:
        def points(part: slice) -> Array:
            has_piece, _ = term_incidence(split_words(texts[part]), self._cut, self.pieces)
            return (has_piece @ self.vectors).astype(np.float32)

        return np.concatenate(map_portions(points, texts))

    def unfamiliar(self, texts: pl.Series) -> Array:
        """Words that were never seen leave no mark on a text's point."""

        def shares(part: slice) -> Array:
            every, pieces = term_incidence(split_words(texts[part]), self._cut)
            is_known = pl.Series(pieces, dtype=pl.String).is_in(self.pieces)
            return _known_share(every, every[:, np.flatnonzero(is_known)])

        return np.concatenate(map_portions(shares, texts)) < self.familiar

    def to_json(self) -> dict[str, Any]:
        vectors = self.vectors.astype(int).tolist()
        return {
            "pieces": self.pieces,
            "vectors": vectors,
            "familiar": self.familiar,
            "longest_piece": self.longest_piece,
        }

    @classmethod
    def from_json(cls, saved: Any, width: int) -> "WordSpace":
        pieces = tuple(saved["pieces"])
        if not all(isinstance(piece, str) for piece in pieces):
            raise InputError("a column is not described in full")
        vectors = numbers(saved["vectors"], len(pieces), width)
        longest_piece = int(numbers(saved["longest_piece"]))
        return cls(pieces, vectors, float(numbers(saved["familiar"])), longest_piece)


def _texts_to_fit(texts: pl.Series, copies: Array) -> Array:
    """Return as many texts as are quick to fit on, whatever the order of the rows."""
    order = np.random.default_rng(0).permutation(texts.arg_sort().to_numpy())
    order = order[np.argsort(-copies[order], kind="stable")][:_MOST_TEXTS]
    lengths = texts.str.len_chars().to_numpy()[order].cumsum()
    return order[: 1 + lengths.searchsorted(_MOST_CHARACTERS)]


def _neighbourhood_means(points: Array) -> Array:
    from covey.engine.neighbours.graph import nearest_neighbours  # Slow to import.

    # A graph stays connected with some log n neighbours (von Luxburg, 2007).
    count = min(round(math.log2(len(points))) + 2, math.isqrt(len(points)) // 2 + 1)
    neighbours = nearest_neighbours(points, count).indices
    return _unit_length(points + sum(points[column] for column in neighbours.T))


def _ridge(rows: Any, targets: Array) -> Array:
    from scipy.sparse.linalg import LinearOperator, cg

    shape = rows.shape[1], targets.shape[1]

    def normal(flat: Array) -> Array:
        return (rows.T @ (rows @ flat.reshape(shape))).ravel() + _RIDGE * flat

    operator = LinearOperator((math.prod(shape),) * 2, normal, dtype=np.float32)
    return cg(operator, (rows.T @ targets).ravel(), rtol=1e-3, maxiter=_STEPS)[0].reshape(shape)


def fit_word_space(corpus: Corpus) -> WordSpace | None:
    """Return the space of the texts, or None if they share no words."""
    n_rows = int(corpus.copies.sum())
    corpus = corpus.only(_texts_to_fit(corpus.texts, corpus.copies))
    words = split_words(corpus.texts)
    cut = partial(_pieces, longest=_LONGEST_PIECE)
    every, pieces = term_incidence(words, cut)
    writers = corpus.writers(term_incidence(corpus.without_names(words), cut, pieces)[0])
    kept = np.argsort(-writers, kind="stable")[:_MOST_PIECES]
    kept = kept[(writers[kept] > 1) & may_name(writers[kept], n_rows)]
    if len(kept) < 2:
        return None
    known = every[:, kept]
    familiar = float(np.quantile(_known_share(every, known), _UNFAMILIAR))
    counted = np.minimum(corpus.copies, max(_COPIES, int(_MOST_COPIES * len(words))))
    counted[known.sum(axis=1) == 0] = 0
    known = known[np.arange(len(words)).repeat(counted)]
    weights = np.log((1 + known.shape[0]) / known.sum(axis=0)).astype(np.float32) ** _RARITY_POWER
    rows = _unit_length(known * weights).tocsr()
    with one_blas_thread():
        mean = rows.mean(axis=0)
        basis = leading_space(rows, mean, min(_DIMENSIONS, *rows.shape))
        points = _unit_length(Projection(mean, basis)(rows).astype(np.float32))
        vectors = _ridge(rows, _neighbourhood_means(points)) * weights[:, None]
    vectors = np.rint(vectors.astype(np.float64) * (_WHOLE_NUMBERS / abs(vectors).max()))
    return WordSpace(tuple(pieces[at] for at in kept), vectors, familiar, _LONGEST_PIECE)

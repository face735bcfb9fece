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
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stats.projection import Projection, leading_space
from covey.engine.stats.sparse_products import ThreadedMatrix
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.texts.corpus import Corpus
from covey.tables.columns.texts.tokens import UNSPACED_LETTER, map_portions, split_words, word_uses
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


def _cut(words: pl.Series, longest: int) -> pl.DataFrame:
    """Return each piece of the words, beside its word's position."""
    word = pl.col("word")
    length = word.str.len_chars().cast(pl.Int64)
    every = words.to_frame("word").with_row_index("row").lazy()
    is_unspaced = word.str.contains(f"^{UNSPACED_LETTER}")
    is_number = word.str.contains(r"^\d+$")  # Amounts and ids say nothing of a topic.
    spaced = every.filter(~is_unspaced & ~is_number)
    is_hangul = word.str.contains("^[\uac00-\ud7a3]")
    short, long = (
        word.str.head(pl.when(is_hangul).then(syllables).otherwise(letters))
        for syllables, letters in zip(_HANGUL_SYLLABLES, _LETTERS, strict=True)
    )
    ends = pl.int_ranges(_LETTERS[1] + _LETTER_STEP, length.clip(0, longest) + 1, _LETTER_STEP)
    further = spaced.with_columns(end=ends).explode("end").drop_nulls()
    characters = every.filter(is_unspaced).with_columns(at=pl.int_ranges(length)).explode("at")
    pieces = [
        # The mark keeps the first two apart in a short word, which would otherwise weigh less.
        spaced.select("row", piece=short + "-"),
        spaced.select("row", piece=long),
        further.select("row", piece=word.str.head(pl.col("end"))),
        # The last character has no pair, and is then given twice.
        *(characters.select("row", piece=word.str.slice(pl.col("at"), run)) for run in (1, 2)),
    ]
    return pl.concat(pieces).collect()


def _pieces_of(
    words: pl.Series, longest: int, pieces: pl.Series | None = None
) -> tuple[Any, pl.Series]:
    """Return a sparse matrix of which word has which piece, and the pieces: by default all."""
    from scipy.sparse import csr_array  # Slow to import.

    found = _cut(words, longest)
    if pieces is None:
        pieces = found["piece"].unique().sort()
    pairs = found.join(pieces.to_frame("piece").with_row_index("column"), on="piece")
    places = pairs["row"].to_numpy(), pairs["column"].to_numpy()
    return csr_array((np.ones(len(pairs), np.float32), places), (len(words), len(pieces))), pieces


def _pieces_in_texts(uses: Any, has_piece: Any) -> Any:
    """Return a sparse mask (texts, pieces). SciPy's `sign` would sort it first."""
    mask = uses @ has_piece
    mask.data[:] = 1
    return mask


def _unit_length(rows: Array) -> Array:
    lengths = np.sqrt((rows * rows).sum(axis=1))
    return rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]


def _weighted(mask: Any, weights: Array) -> Any:
    """Return the mask's rows with each piece's weight in place of 1, scaled to length 1."""
    rows = mask.sorted_indices()
    rows.data = weights[rows.indices]
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    rows.data *= (1 / lengths).repeat(np.diff(rows.indptr))
    return rows


def _known_share(every: Any, known: Any) -> Array:
    return known.sum(axis=1) / np.maximum(every.sum(axis=1), 1)


@dataclass(frozen=True)
class WordSpace:
    pieces: tuple[str, ...]  # each of which several people wrote
    vectors: Array  # (pieces, d) whole numbers, so that their sums do not depend on the order
    familiar: float  # Nearly every fitted text had this share of its pieces among them.
    longest_piece: int  # in letters

    @cached_property
    def _known(self) -> pl.Series:
        return pl.Series(self.pieces, dtype=pl.String)

    def embed(self, texts: pl.Series) -> Array:
        def points(part: slice) -> Array:
            uses, words = word_uses(split_words(texts[part]))
            has_piece, _ = _pieces_of(words, self.longest_piece, self._known)
            return (_pieces_in_texts(uses, has_piece) @ self.vectors).astype(np.float32)

        return np.concatenate(map_portions(points, texts))

    def unfamiliar(self, texts: pl.Series) -> Array:
        """Words that were never seen leave no mark on a text's point."""

        def shares(part: slice) -> Array:
            uses, words = word_uses(split_words(texts[part]))
            has_piece, pieces = _pieces_of(words, self.longest_piece)
            every = _pieces_in_texts(uses, has_piece)
            is_known = pieces.is_in(self._known.implode())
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


def _ridge(rows: ThreadedMatrix, targets: Array) -> Array:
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
    lists = map_portions(lambda part: split_words(corpus.texts[part]), corpus.texts)
    uses, words = word_uses(pl.concat(lists))
    has_piece, pieces = _pieces_of(words, _LONGEST_PIECE)
    every = _pieces_in_texts(uses, has_piece)
    others = np.flatnonzero(~corpus.are_names(words))
    writers = corpus.writers(_pieces_in_texts(uses[:, others], has_piece[others]))
    kept = np.argsort(-writers, kind="stable")[:_MOST_PIECES]
    kept = kept[(writers[kept] > 1) & may_name(writers[kept], n_rows)]
    if len(kept) < 2:
        return None
    known = every[:, kept]
    familiar = float(np.quantile(_known_share(every, known), _UNFAMILIAR))
    counted = np.minimum(corpus.copies, max(_COPIES, int(_MOST_COPIES * len(corpus.texts))))
    counted[known.sum(axis=1) == 0] = 0
    known = known[np.arange(len(counted)).repeat(counted)]
    weights = np.log((1 + known.shape[0]) / known.sum(axis=0)).astype(np.float32) ** _RARITY_POWER
    weighted = _weighted(known, weights)
    mean = weighted.mean(axis=0)
    rows = ThreadedMatrix(weighted)
    with one_blas_thread():
        basis = leading_space(rows, mean, min(_DIMENSIONS, *rows.shape))
        points = _unit_length(Projection(mean, basis)(rows).astype(np.float32))
        vectors = _ridge(rows, _neighbourhood_means(points)) * weights[:, None]
    vectors = np.rint(vectors.astype(np.float64) * (_WHOLE_NUMBERS / abs(vectors).max()))
    return WordSpace(tuple(pieces.gather(kept)), vectors, familiar, _LONGEST_PIECE)

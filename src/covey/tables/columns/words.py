"""Cells as words, whatever their padding and letter case."""

import functools
import hashlib
import unicodedata
from collections.abc import Collection

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.read.arrow import distinct_texts
from covey.tables.read.numbers import is_blank


def truth(text: str) -> float:
    """Return 1 for yes, 0 for no, and NaN for any other word."""
    word = text.strip().casefold()
    if word in vocabulary.CELLS["yes"]:
        return 1.0
    return 0.0 if word in vocabulary.CELLS["no"] else np.nan


def is_missing_word(text: str) -> bool:
    """Among numbers "none" is a gap. Among words it is an answer, like "some"."""
    return is_blank(text) and text.strip().lower() != "none"


def _is_value(text: str, kept: Collection[str]) -> bool:
    return not is_missing_word(text) or text.strip() in kept


def as_words(cells: pa.Array, kept: Collection[str] = ()) -> pl.Series:
    """Return cells of any type as text without padding, and null where they are missing.

    The `kept` words are values, even if they usually stand for none.
    """
    texts, which = distinct_texts(cells)
    words = [text.strip() if _is_value(text, kept) else None for text in texts.to_list()]
    return pl.Series(words, dtype=pl.String)[which]


@functools.lru_cache(2**14)
def word_code(word: str) -> float:
    """Return a hash that every spelling of the word shares. Six bytes fit a float exactly."""
    plain = " ".join(unicodedata.normalize("NFKC", word).casefold().split())
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=6).digest())


def word_codes(
    cells: pa.Array, missing_words: Collection[str] = (), kept: Collection[str] = ()
) -> Array:
    """Return the code of each cell's word, or NaN where it is missing."""
    texts, which = distinct_texts(cells)
    codes = [word_code(text) if _is_value(text, kept) else np.nan for text in texts.to_list()]
    if missing_words:
        missing = set(map(word_code, missing_words))
        codes = [np.nan if code in missing else code for code in codes]
    return np.array(codes, np.float64).take(which)

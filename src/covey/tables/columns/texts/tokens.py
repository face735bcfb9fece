"""Splitting texts into words, and counting which texts have which terms."""

import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.sources.threads import side_by_side, thread_count
from covey.tables.read.arrow import as_arrow

Result = TypeVar("Result")

# Scripts that are written without spaces: Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
    "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff"
)
UNSPACED_LETTER = f"[{_UNSPACED}]"
SPACED_LETTER = rf"[\w--{_UNSPACED}]"
_WORD = rf"[{_UNSPACED}]+|{SPACED_LETTER}+(?:'\p{{Latin}}+)?|\p{{Emoji_Presentation}}"
# These point to a person or a thing, and say nothing of a topic.
_JOINED = rf"[\w.+\---{_UNSPACED}]"
_IDENTIFIER = "|".join(
    [
        rf"{_JOINED}*@{_JOINED}+",  # an email address or a handle
        r"(?:https?://|www\.)[!-~]+",
        rf"(?:{SPACED_LETTER}+-)*{SPACED_LETTER}*(?:\d{SPACED_LETTER}*){{3}}",  # such as ord-1234
    ]
)
_LONGEST_TEXT = 10_000  # characters that are read, which show the topic; a judgement
_PHRASE_PORTION, _WORD_PORTION = 2**18, 2**20  # bytes, whose phrases or words take some 20 MB
_LEAST_PORTION = 2**17  # bytes that are worth a thread; a judgement
_CHARACTERS_PER_WORD = 2  # in Chinese, roughly
is_unspaced = re.compile(UNSPACED_LETTER).match


def portions(texts: pl.Series, size: int = _PHRASE_PORTION) -> list[slice]:
    """Return stretches of the texts whose words take little memory. There is at least one."""
    ends = texts.str.len_bytes().fill_null(0).to_numpy().cumsum()
    cuts = (1 + np.flatnonzero(np.diff(ends // size))).tolist()
    return [slice(*pair) for pair in itertools.pairwise([0, *cuts, len(texts)])]


def map_portions(work: Callable[[slice], Result], texts: pl.Series) -> list[Result]:
    """Work on portions side by side, since Polars gives a column's text only one core."""
    share = int(texts.str.len_bytes().sum()) // thread_count() + 1
    return side_by_side(work, portions(texts, min(_WORD_PORTION, max(_LEAST_PORTION, share))))


def plain(texts: pl.Series) -> pl.Series:
    """Return as much of each text as is read, with one spelling for each character."""
    read = texts.fill_null("").str.head(_LONGEST_TEXT)
    # Normalising takes longer than finding the words, and changes nothing in ASCII.
    others = (read.str.len_bytes() > read.str.len_chars()).arg_true()
    normal = read.gather(others).str.normalize("NFKC").str.replace_all("\u2019", "'", literal=True)
    return read.scatter(others, normal) if len(others) else read


def split_words(texts: pl.Series) -> pl.Series:
    """Return lists of words in lower case. In a script without spaces, a whole run is one."""
    # An identifier becomes a bare number, so that no phrase reaches across it.
    lower = plain(texts).str.to_lowercase().str.replace_all(_IDENTIFIER, " 0 ")
    return lower.str.extract_all(_WORD)


def word_counts(texts: pl.Series) -> Array:
    """Count words between spaces, so that an address on the web or a code is no sentence."""
    spaced = texts.str.count_matches(r"\S*\p{L}\S*").to_numpy()
    unspaced = texts.str.count_matches(UNSPACED_LETTER).to_numpy() / _CHARACTERS_PER_WORD
    return np.maximum(spaced, unspaced)


def mean_words(texts: pl.Series) -> float:
    return float(word_counts(texts).mean()) if len(texts) else 0.0


def runs(text: str, lengths: Iterable[int]) -> list[str]:
    """Return every stretch of the text that has one of these lengths."""
    return [text[at : at + length] for length in lengths for at in range(len(text) - length + 1)]


def word_uses(lists: pl.Series) -> tuple[Any, pl.Series]:
    """Return a sparse matrix (lists, words) with an entry for each use of a word, and the words.

    The entries are in the order of the list, and those of a repeated word are not added up.
    """
    from scipy.sparse import csr_array  # Slow to import.

    encoded = as_arrow(lists).flatten().dictionary_encode()
    words = pl.Series(encoded.dictionary)
    which = pl.Series(encoded.indices).to_numpy(writable=True)
    starts = np.append(0, lists.list.len().to_numpy().cumsum(dtype=np.int64))
    uses = csr_array((np.ones(len(which), np.float32), which, starts), (len(lists), len(words)))
    return uses, words

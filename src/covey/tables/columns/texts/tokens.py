"""Splitting texts into words, and counting which texts have which terms."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.sources.threads import side_by_side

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
_CHARACTERS_PER_WORD = 2  # in Chinese, roughly
is_unspaced = re.compile(UNSPACED_LETTER).match


def portions(texts: pl.Series, size: int = _PHRASE_PORTION) -> list[slice]:
    """Return stretches of the texts whose words take little memory. There is at least one."""
    ends = texts.str.len_bytes().fill_null(0).to_numpy().cumsum()
    cuts = (1 + np.flatnonzero(np.diff(ends // size))).tolist()
    return [slice(*pair) for pair in itertools.pairwise([0, *cuts, len(texts)])]


def map_portions(work: Callable[[slice], Result], texts: pl.Series) -> list[Result]:
    """Work on portions side by side, since Polars gives a column's text only one core."""
    return side_by_side(work, portions(texts, _WORD_PORTION))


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


def _incidence(
    items: pl.DataFrame, rows: int, terms: Sequence[str] | None = None
) -> tuple[Any, list[str]]:
    """Return a sparse mask of which row has which term, and the terms: by default all."""
    from scipy.sparse import csr_array  # Slow to import.

    known = items["term"].unique().sort() if terms is None else pl.Series(terms, dtype=pl.String)
    pairs = items.join(known.rename("term").to_frame().with_row_index("at"), on="term")
    places = pairs["row"].to_numpy(), pairs["at"].to_numpy()
    counts = csr_array((np.ones(len(pairs), np.float32), places), (rows, len(known)))
    return counts.sign(), known.to_list()


def term_incidence(
    lists: pl.Series, expand: Callable[[str], list[str]], terms: Sequence[str] | None = None
) -> tuple[Any, list[str]]:
    """Return which list has which of the terms that its items expand to; and those terms."""
    listed = lists.to_frame("term").with_row_index("row").explode("term").drop_nulls()
    has_item, items = _incidence(listed, len(lists))
    # Flat lists, since Polars takes a kilobyte for each list that it gets from Python.
    expanded = list(map(expand, items))
    pairs = pl.DataFrame(
        {
            "row": np.arange(len(items)).repeat(np.fromiter(map(len, expanded), int)),
            "term": pl.Series(list(itertools.chain.from_iterable(expanded)), dtype=pl.String),
        }
    )
    has_term, terms = _incidence(pairs, len(items), terms)
    return (has_item @ has_term).sign(), terms

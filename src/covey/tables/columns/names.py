"""The names of columns: the words in them, and those that a pattern such as Mnt* stands for."""

import fnmatch
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from covey.errors import InputError
from covey.tables import vocabulary
from covey.tables.read.table import Table

Setting = TypeVar("Setting")

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\WA-Z\d_]*|\d+|#")
_LINKS = ("at", "in", "of", "per")
_QUALIFIERS = ("average", "avg", "local", "max", "mean", "median", "min", "true", "utc")


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [""]


def main_word(name: str) -> str:
    """Return the word that says what a column holds, which in English is the last noun.

    It is "fee" in course_fee, "hour" in hour_of_day, and "dir" in wind_dir_10m_avg.
    """
    words = itertools.takewhile(lambda word: word not in _LINKS, name_words(name))
    nouns = [word for word in words if word.isalpha() and len(word) > 1 and word not in _QUALIFIERS]
    return nouns[-1] if nouns else ""


def coordinates_named(name: str) -> list[str]:
    """Return "latitude" or "longitude" for each word of the name that stands for one."""
    return [
        coordinate
        for word in name_words(name)
        for coordinate in ("latitude", "longitude")
        if word in vocabulary.NAMES[coordinate]
    ]


def has_id_name(name: str) -> bool:
    words = name_words(name)
    return words[0] == "id" or words[-1] in vocabulary.NAMES["id"] | vocabulary.NAMES["numbering"]


def matches(pattern: str, names: Collection[str]) -> list[str]:
    """Return the column of that very name, or else all that fit its * and ?."""
    if pattern in names:
        return [pattern]
    # Survey exports have names such as Q1[a], so a bracket stands for itself.
    fits = re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match
    return list(filter(fits, names))


def columns_in(table: Table, patterns: Iterable[str]) -> list[str]:
    """Return the columns that the patterns stand for. Each must stand for one at least."""
    names = dict.fromkeys(table.schema.names)
    patterns = list(patterns)
    table.require_columns([pattern for pattern in patterns if not set(pattern) & set("*?")])
    found = []
    for pattern in patterns:
        if not (matched := matches(pattern, names)):
            raise InputError(
                f"No column of {table.name} matches {pattern!r}. It has {table.first_names}."
            )
        found += matched
    return list(dict.fromkeys(found))


def by_column(table: Table, given: Mapping[str, Setting]) -> dict[str, Setting]:
    """Return each column's setting. Its own name beats a pattern, and a later pattern wins."""
    names = set(table.schema.names)
    patterns = sorted(given, key=names.__contains__)
    return {name: given[pattern] for pattern in patterns for name in columns_in(table, [pattern])}


def _normalised(name: str) -> str:
    return re.sub(r"[\s_.]", "", unicodedata.normalize("NFKC", name).casefold())


def respelt(wanted: Sequence[str], present: Collection[str]) -> dict[str, str]:
    """Return a later table's names for the wanted columns that it spells in another way.

    Letter case, spaces and underscores may differ, as long as only one column is meant.
    """
    present = set(present)
    spare = defaultdict(list)
    for name in present.difference(wanted):
        spare[_normalised(name)].append(name)
    absent = (name for name in wanted if name not in present)
    return {
        name: spare.pop(_normalised(name))[0]
        for name in absent
        if len(spare[_normalised(name)]) == 1
    }

"""Runs of columns that are named by dates, times or consecutive periods, such as sales_2024_01."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.read.dates import date_format, holds_dates, read_dates

_TOKENS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\WA-Z\d_]*|[0-9]+")
MONTHS = vocabulary.CYCLES["months"]
_WEEKDAYS = [day.lower() for day in vocabulary.CYCLES["weekdays"]]
_HALVES_OF_DAY = ("am", "pm")
_YEARS = (1800, 2200)
_TRIMMED = " _-.:/()[]"

# What stands for each word that may differ between the names of a run.
_KIND_OF_WORD = {
    **{month[:length]: "<month>" for month in vocabulary.CELLS["month"] for length in (3, 4, None)},
    **{day[:length]: "<weekday>" for day in _WEEKDAYS for length in (3, 4, 5, None)},
    **dict.fromkeys(_HALVES_OF_DAY, "<half>"),
}

# How plainly the names speak of time. One letter, as in t1, or uneven steps are weak evidence.
Evidence = Literal["plain", "weak", "none"]


@dataclass(frozen=True)
class Run:
    """Names that differ only in their numbers, months or weekdays, in the order of time."""

    names: list[str]
    stem: str  # what the names share, such as "sales". It may be empty.
    labels: list[str]  # the rest of each name
    evidence: Evidence
    days: list[float]  # since 1970, if the labels are dates


def _kind_of(token: str) -> str | None:
    return "<number>" if token.isdecimal() else _KIND_OF_WORD.get(token.lower())


def _template(name: str) -> str:
    return _TOKENS.sub(lambda token: _kind_of(token[0]) or token[0].lower(), name)


def _label_tokens(tokens: list[list[re.Match[str]]]) -> range:
    """Return which tokens name the period: those that vary, and any that belong with them.

    In "PM25 2024-01", the year belongs with the month, and the 25 with the word before it.
    """
    first_name = tokens[0]
    varying = [at for at in range(len(first_name)) if len({own[at][0] for own in tokens}) > 1]
    first, last = varying[0], varying[-1]

    def belongs(at: int) -> bool:
        token = first_name[at]
        before = token.string[token.start() - 1 : token.start()]
        follows_word = token[0].isdecimal() and before.isalpha() and before != "T"
        is_period = token[0].lower() in vocabulary.NAMES["period"] | vocabulary.NAMES["step"]
        if is_period or token[0] == "Q" or _are_years(np.array(_rank(token[0]))):
            return True
        return bool(_kind_of(token[0]) and not follows_word)

    while first > 0 and belongs(first - 1):
        first -= 1
    while last + 1 < len(first_name) and belongs(last + 1):
        last += 1
    return range(first, last + 1)


def _label(first: re.Match[str], last: re.Match[str]) -> str:
    """Return the text from one token to another, and close a bracket that it opens."""
    label = first.string[first.start() : last.end()]
    following = first.string[last.end() : last.end() + 1]
    is_open = following in (")", "]") and not set("([").isdisjoint(label)
    return label + following if is_open else label


def _rank(token: str) -> float:
    """Return a token's place among those of its kind, or NaN if that is not known."""
    if token.isdecimal():
        return float(token)
    for names in (MONTHS, _WEEKDAYS):
        starts = [name[:3].lower() for name in names]
        if token[:3].lower() in starts:
            return starts.index(token[:3].lower()) + 1
    return np.nan


def _are_years(ranks: Array) -> bool:
    return bool(((ranks >= _YEARS[0]) & (ranks <= _YEARS[1])).all())


def _days(labels: list[str], words: set[str], ranks: Array) -> Array | None:
    """Return the days since 1970, if the labels are dates, or months or quarters of a year."""
    cells = pl.Series(labels).str.replace_all("_", "-", literal=True)
    if spelling := date_format(cells):
        return read_dates(cells, spelling).to_numpy()
    if ranks.shape[1] == 1:  # as in 202401
        ranks = np.hstack(np.divmod(ranks, 100))
    if ranks.shape[1] != 2:
        return None
    years, steps = ranks.T if _are_years(ranks[:, 0]) else ranks.T[::-1]
    months = 3 * steps - 2 if words & {"q", "quarter"} else steps
    if not (_are_years(years) and ((months >= 1) & (months <= 12)).all()) or words & {"w", "week"}:
        return None
    since_1970 = (12 * (years - 1970) + months - 1).astype(np.int64)
    return since_1970.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)


def _order(ranks: Array, words: set[str]) -> Array:
    """Return the order of periods that are no dates. Where that is in doubt, it is the table's."""
    as_given = np.arange(len(ranks))
    is_year_last = ranks.shape[1] == 2 and _are_years(ranks[:, 1])
    if np.isnan(ranks).any() or ranks.shape[1] > 2 or not words.isdisjoint(_HALVES_OF_DAY):
        return as_given
    if is_year_last:
        return np.lexsort(ranks.T)
    order = np.lexsort(ranks.T[::-1])
    starts_midway = np.array_equal(order, np.roll(as_given, -order[0]))
    if starts_midway or (ranks.shape[1] == 2 and "<month>" in map(_kind_of, words)):
        return as_given  # as a year from April to March, or Jan-24, which may be a day or a year
    return order


def _are_consecutive(numbers: Array) -> bool:
    """Return whether few are skipped. Totals over the last 7, 30 and 90 days are no periods."""
    steps = np.diff(np.unique(numbers))
    return not len(steps) or bool(steps.mean() <= 2 * steps.min())


def _evidence(labels: list[str], words: set[str], ranks: Array) -> Evidence:
    has_calendar_word = any(map(_kind_of, words))
    if has_calendar_word or holds_dates(pl.Series(labels)):
        return "plain"
    if any(map(_are_years, ranks.T)):
        return "plain"
    if words & vocabulary.NAMES["period"]:
        return "plain" if all(map(_are_consecutive, ranks.T)) else "weak"
    return "weak" if words & vocabulary.NAMES["step"] else "none"


def _run(names: list[str]) -> Run:
    tokens = [list(_TOKENS.finditer(name)) for name in names]
    span = _label_tokens(tokens)
    labels = [_label(own[span[0]], own[span[-1]]) for own in tokens]
    first = tokens[0]
    before = names[0][: first[span[0]].start()].strip(_TRIMMED)
    after = names[0][first[span[-1]].end() :].strip(_TRIMMED)

    words = {own[at][0].lower() for own in tokens for at in span if not own[at][0].isdecimal()}
    counted = [at for at in span if _kind_of(first[at][0]) not in (None, "<half>")]
    ranks = np.array([[_rank(own[at][0]) for at in counted] for own in tokens])
    days = _days(labels, words, ranks)
    if days is None:
        order = _order(ranks, words)
        evidence = _evidence(labels, words, ranks)
    else:
        order = days.argsort(stable=True)
        evidence = "plain"
    return Run(
        [names[at] for at in order],
        f"{before} {after}".strip(),
        [labels[at] for at in order],
        evidence,
        [] if days is None else days[order].tolist(),
    )


def runs_among(names: Sequence[str], shortest: int) -> Iterator[Run]:
    """Yield the runs of at least so many names, which is three or more."""
    by_template = defaultdict(list)
    for name in names:
        by_template[_template(name)].append(name)
    for own in by_template.values():
        if len({name.lower() for name in own}) >= shortest:
            yield _run(own)

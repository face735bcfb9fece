"""Rows of totals. A name such as Total is not enough, since it may be a category's or a firm's."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables import vocabulary
from covey.tables.read.numbers import numbers_in

_TOTAL = vocabulary.PATTERNS["total"]
_PARTIAL = vocabulary.PATTERNS["subtotal"]
_SURE = re.compile(rf"{_PARTIAL}\W*( \S+)?|\S+ {_PARTIAL}\W*")
_MEAN = vocabulary.PATTERNS["mean"]
_LABEL = rf"(?i)\b({_TOTAL}|{_PARTIAL}|ergebnis)\b|^\s*(all|overall|{_MEAN})\W*$"
_PLAIN = re.compile(rf"(?i)\s*({_TOTAL})\s*:?\s*")
# These are judgements.
_SUM_TOLERANCE = 1e-3  # Rounding leaves a total this far off.
_MEAN_TOLERANCE = 1e-2
_MANY_ROWS = 10
_MOST_CHECKED = 20  # rows that settle what a label means
_MOST_SECTIONS = 100  # that a total may sum up


class _Sums:
    """Running sums of the ordinary rows, up to each row that may be a total."""

    def __init__(self, rows: pl.DataFrame, places: Array) -> None:
        self._values = numbers_in(rows)
        self._places = places
        known = np.isfinite(self._values)
        known[places] = False
        ends = [*places.tolist(), len(known) - 1]
        start = np.zeros(rows.width)
        self._sums = np.vstack([start, np.where(known, self._values, 0).cumsum(axis=0)[ends]])
        self._counts = np.vstack([start, known.cumsum(axis=0)[ends]])

    def add_up(self, number: int, as_mean: bool) -> bool:
        """Return whether most of a row's numbers sum up rows above it, those below, or all."""
        values = self._values[self._places[number]]
        at = number + 1
        above = [(start, at) for start in (0, *range(max(0, at - _MOST_SECTIONS), at))]
        starts, stops = np.array([*above, (at, at + 1), (0, -1)]).T
        sums = self._sums[stops] - self._sums[starts]
        counts = self._counts[stops] - self._counts[starts]
        telling = np.isfinite(values) & (values != 0)
        values = np.where(telling, values, np.nan)
        summed = abs(sums - values) <= _SUM_TOLERANCE * abs(values)
        averaged = abs(sums / np.maximum(counts, 1) - values) <= _MEAN_TOLERANCE * abs(values)
        enough = 2 * (summed | averaged).sum(axis=1) > telling.sum()
        # A single row may be its equal by chance.
        several = counts.max(axis=1) > (2 if as_mean else 1)
        return bool((enough & several & (averaged if as_mean else summed).any(axis=1)).any())

    def outweighs_the_rest(self, number: int) -> bool:
        """Return whether most of a row's numbers are over half of the sum of many other rows."""
        values = self._values[self._places[number]]
        large = (2 * values > self._sums[-1]) & (self._counts[-1] >= _MANY_ROWS)
        return bool(2 * large.sum() > np.isfinite(values).sum())


class TotalFinder:
    def __init__(self, label_columns: list[int]) -> None:
        self._label_columns = label_columns
        self._plain_labels = 0  # rows so far that say only Total

    def _labels(self, rows: pl.DataFrame) -> dict[str, list[int]]:
        """Return the rows that have each label."""
        labels: dict[int, str] = {}
        for cells in map(rows.to_series, self._label_columns):
            if cells.dtype == pl.String:
                places = cells.str.contains(_LABEL).arg_true()
                labels = dict(zip(places, cells[places], strict=True)) | labels
        by_label = defaultdict(list)
        for place, label in sorted(labels.items()):
            by_label[label.strip().casefold()].append(place)
        return by_label

    def __call__(self, rows: pl.DataFrame, last: bool) -> list[int]:
        """Return the positions of the totals among these rows."""
        labels = self._labels(rows) if rows.width > 1 else {}
        if last and rows.width > 2 and rows.height > 3 and rows[-1, 0] in ("", None):
            labelled = any(rows.height - 1 in places for places in labels.values())
            if not labelled:
                labels[""] = [rows.height - 1]
        if not labels:
            return []
        self._plain_labels += sum(len(at) for text, at in labels.items() if _PLAIN.fullmatch(text))
        every = np.sort(np.concatenate(list(labels.values())))
        sums = _Sums(rows, every)
        totals = []
        for label, places in labels.items():
            checked = places[:_MOST_CHECKED]
            as_mean = bool(re.match(_MEAN, label))
            fitting = sum(sums.add_up(number, as_mean) for number in every.searchsorted(checked))
            lone = last and self._plain_labels == 1 and _PLAIN.fullmatch(label)
            if (
                _SURE.fullmatch(label)
                or 3 * fitting >= 2 * len(checked)
                or (lone and rows.height - places[0] <= len(every))
                or (lone and sums.outweighs_the_rest(int(every.searchsorted(places[0]))))
            ):
                totals += places
        return sorted(totals)

"""Rows of totals. A name such as Total is not enough, since it may be a category's or a firm's."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.tables.read.numbers import numbers_in

_TOTAL = r"(grand |overall )?totals?|sum|summe|gesamt|insgesamt|totaal|totale|итого|合計|合计"
_PARTIAL = r"(sub[- ]?totals?|grand total|sous-total|zwischensumme|小計|小计)"
_SURE = re.compile(rf"{_PARTIAL}\W*( \S+)?|\S+ {_PARTIAL}\W*")
_MEAN = r"average|avg|mean|mittelwert|moyenne"
_LABEL = rf"(?i)\b({_TOTAL}|{_PARTIAL}|ergebnis)\b|^\s*(all|overall|{_MEAN})\W*$"
_PLAIN = re.compile(rf"(?i)\s*({_TOTAL})\s*:?\s*")
# Judgements: rounding leaves a total this far off, and so many rows settle what a label means.
_MANY_ROWS = 10
_SUM_TOLERANCE, _MEAN_TOLERANCE, _MOST_CHECKED, _MOST_SECTIONS = 1e-3, 1e-2, 20, 100


class _Sums:
    """Of the rows between those that may be totals."""

    def __init__(self, rows: pl.DataFrame, places: Array) -> None:
        self._values, self._places = numbers_in(rows), places
        known = np.isfinite(self._values)
        known[places] = False
        ends = [*places.tolist(), len(known) - 1]
        self._sums, self._counts = (
            np.vstack([np.zeros(rows.width), part.cumsum(axis=0)[ends]])
            for part in (np.where(known, self._values, 0), known)
        )

    def add_up(self, number: int, as_mean: bool) -> bool:
        """Whether most of a row's numbers sum up a stretch above it, the next below, or all."""
        at, values = number + 1, self._values[self._places[number]]
        starts = [0, *range(max(0, at - _MOST_SECTIONS), at), at, 0]
        stops = [*[at] * (len(starts) - 2), at + 1, -1]
        sums, counts = (part[stops] - part[starts] for part in (self._sums, self._counts))
        telling = np.isfinite(values) & (values != 0)
        values = np.where(telling, values, np.nan)
        summed = abs(sums - values) <= _SUM_TOLERANCE * abs(values)
        averaged = abs(sums / np.maximum(counts, 1) - values) <= _MEAN_TOLERANCE * abs(values)
        enough = 2 * (summed | averaged).sum(axis=1) > telling.sum()
        # A single row may be its equal by chance.
        several = counts.max(axis=1) > (2 if as_mean else 1)
        return bool((enough & several & (averaged if as_mean else summed).any(axis=1)).any())

    def outweighs_the_rest(self, number: int) -> bool:
        """Whether most of a row's numbers are over half of the sum of many other rows."""
        values = self._values[self._places[number]]
        large = (2 * values > self._sums[-1]) & (self._counts[-1] >= _MANY_ROWS)
        return bool(2 * large.sum() > np.isfinite(values).sum())


class TotalFinder:
    def __init__(self, label_columns: list[int]) -> None:
        self._label_columns, self._plain_labels = label_columns, 0

    def _labels(self, rows: pl.DataFrame) -> dict[str, list[int]]:
        """The rows that have each label."""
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
        labels = self._labels(rows) if rows.width > 1 else {}
        if last and rows.width > 2 and rows.height > 3 and rows[-1, 0] in ("", None):
            labelled = any(rows.height - 1 in places for places in labels.values())
            labels |= {} if labelled else {"": [rows.height - 1]}
        if not labels:
            return []
        self._plain_labels += sum(len(at) for text, at in labels.items() if _PLAIN.fullmatch(text))
        every = np.sort(np.concatenate(list(labels.values())))
        sums, totals = _Sums(rows, every), []
        for label, places in labels.items():
            checked, as_mean = places[:_MOST_CHECKED], bool(re.match(_MEAN, label))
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

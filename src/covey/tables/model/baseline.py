"""What the fitted rows were like, so that later rows can be told to be different."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stats.moments import Moments
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.preparation import Preparation
from covey.tables.model.labels import LabelledRows
from covey.wording import counted, figure, percent

# A change is reported if it is both large, and far beyond what chance gives on so many rows.
# All of these figures are judgements.
_SHIFT = 0.25  # standard deviations that a mean moves by
_GROWTH = 1.2  # or times that the mean of amounts grows or shrinks by, however widely they vary
_STRETCH = 1.5  # times that a standard deviation grows or shrinks by
_MOVED_SHARE, _STANDARD_ERRORS = 0.1, 4
_BEYOND = 1.5  # times the distance within which nearly all of a group's rows lie
_MOST_NAMED = 8  # changes in a warning


def _spread(features: Array, scaled: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Each feature's share missing and mean; and once scaled, its mean, deviation and kurtosis."""
    one, known = np.zeros(len(features), np.intp), np.isfinite(features)
    plain, moments = (Moments.of(x, one, 1) for x in (features, np.where(known, scaled, np.nan)))
    sd = np.sqrt(moments.squares / np.maximum(moments.counts, 1))
    squares = np.where(known, (scaled - moments.means) / np.where(sd > 0, sd, np.inf), 0) ** 2
    kurtoses = np.einsum("ij,ij->j", squares, squares) / np.maximum(moments.counts[0], 1)
    return 1 - plain.counts[0] / len(features), plain.means[0], moments.means[0], sd[0], kurtoses


def _spread_differs(sds: Array, kurtoses: Array, chance: float) -> bool:
    """Of two samples. With a high kurtosis, as of rare counts, a variance rests on a few rows."""
    if not sds.max() > sds.min() * max(_STRETCH, math.exp(2 * chance)):
        return False
    variances = np.square(sds / sds.max())
    deviations_of_squares = variances * np.sqrt(np.maximum(kurtoses - 1, 0))
    return bool(np.ptp(variances) > chance * deviations_of_squares.max())


def _distances(rows: Array, middles: Array, labels: Array) -> Array:
    offsets = middles.take(labels, axis=0)
    offsets -= rows
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def _reaches_on_sphere(rows: Array, labels: Array, middles: Array, extents: Array) -> Array:
    """No row of length 1 is very far from any other, so a group ends halfway to the other rows."""
    reaches = _BEYOND * extents
    with one_blas_thread():
        squares = np.square(rows).sum(axis=1) - 2 * middles @ rows.T
    for group, middle in enumerate(middles):
        if len(to_others := squares[group, labels != group]):
            usual = math.sqrt(max(0, np.median(to_others) + middle @ middle))
            reaches[group] = np.clip((extents[group] + usual) / 2, extents[group], reaches[group])
    return reaches


@dataclass(frozen=True)
class Baseline:
    rows: int  # that the figures below come from
    sizes: Array  # (k,)
    middles: Array  # (k, d), as fitted on
    reaches: Array  # (k,)
    missing: Array  # (f,)
    means: Array  # (f,)
    scaled_means: Array  # (f,)
    scaled_sds: Array  # (f,)
    kurtoses: Array  # (f,) 0 where unknown

    @classmethod
    def of(
        cls,
        examples: LabelledRows,
        centres: Array | None,
        sizes: list[int],
        directional: bool = False,
    ) -> "Baseline":
        grouped, k = examples.labels >= 0, len(sizes)
        rows, labels = examples.rows[grouped], examples.labels[grouped]
        middles = Moments.of(rows, labels, k).known_means
        unseen = np.isnan(middles[:, 0])
        middles[unseen] = 0 if centres is None else centres[unseen]
        distances = _distances(rows, middles, labels)
        # A small group shows too little of its extent, so it reaches as far as most rows do.
        reaches = np.full(k, np.quantile(distances, 0.9) if len(distances) else 0.0)
        for group in np.unique(labels):
            reaches[group] = max(reaches[group], np.quantile(distances[labels == group], 0.995))
        if directional:
            reaches = _reaches_on_sphere(rows, labels, middles, reaches) / _BEYOND
        if centres is None:  # Nothing says where such a group lies, so no row is far from it.
            reaches[unseen] = np.finfo(np.float32).max
        spread = _spread(examples.features, examples.scaled)
        return cls(len(examples.labels), np.array(sizes), middles, _BEYOND * reaches, *spread)

    def to_json(self) -> dict[str, Any]:
        return {
            field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)
        }

    @classmethod
    def from_json(cls, saved: Any, preparation: Preparation, k: int) -> "Baseline":
        width, sizes = len(preparation.encoding.features), numbers(saved["sizes"], k)
        if (rows := int(numbers(saved["rows"]))) < 1 or sizes.min() < 1:
            raise InputError("it has no rows")
        return cls(
            rows,
            sizes.astype(np.int64),
            numbers(saved["middles"], k, len(preparation.names)),
            numbers(saved["reaches"], k),
            *(numbers(saved[field.name], width) for field in fields(cls)[4:]),
        )

    def merged(self, numbers: Array) -> "Baseline":
        """Given each group's new number. A row that was near its group stays near."""
        sizes, k = np.bincount(numbers, self.sizes), int(numbers.max()) + 1
        middles, reaches = np.zeros((k, self.middles.shape[1])), np.zeros(k)
        np.add.at(middles, numbers, self.middles * (self.sizes / sizes[numbers])[:, None])
        np.maximum.at(reaches, numbers, self.reaches + _distances(self.middles, middles, numbers))
        return replace(self, sizes=sizes.astype(np.int64), middles=middles, reaches=reaches)

    def split(self, group: int, parts: "Baseline") -> "Baseline":
        """The first part takes the group's place, and the others come last."""

        def placed(whole: Array, own: Array) -> Array:
            return np.concatenate([whole[:group], own[:1], whole[group + 1 :], own[1:]])

        ends = np.rint(self.sizes[group] * parts.sizes.cumsum() / parts.sizes.sum())
        return replace(
            self,
            sizes=placed(self.sizes, np.diff(ends, prepend=0).clip(1).astype(np.int64)),
            middles=placed(self.middles, parts.middles),
            reaches=placed(self.reaches, parts.reaches),
        )

    def is_of_same_rows(self, other: "Baseline") -> bool:
        """As far as can be told. Next month's table may well have as many rows."""
        if self.sizes.sum() != other.sizes.sum():
            return False
        # Under another memory limit the sample may have another size, and so other means.
        return self.rows != other.rows or np.allclose(self.means, other.means, rtol=1e-6)

    def far_off(self, rows: Array, labels: Array) -> Array:
        """Noise has no group to be far from."""
        own = np.maximum(labels, 0)
        return (labels >= 0) & (
            _distances(rows, self.middles, own) > self.reaches[own] * (1 + 1e-6)
        )

    def _differs(self, then: float, now: float, rows: int) -> bool:
        """Of two shares."""
        both = (then * self.rows + now * rows) / (self.rows + rows)
        error = math.sqrt(max(0, both * (1 - both)) * (1 / self.rows + 1 / rows))
        return abs(now - then) > max(_MOVED_SHARE, _STANDARD_ERRORS * error)

    def _changes(self, preparation: Preparation, features: Array) -> Iterator[tuple[str, str]]:
        spread = _spread(features, preparation.scaled(features))
        missing, means, scaled_means, *_ = spread
        sds, kurtoses = np.c_[self.scaled_sds, spread[3]], np.c_[self.kurtoses, spread[4]]
        amounts = np.count_nonzero(features < 0, axis=0) == 0
        for at, feature in enumerate(preparation.encoding.features):
            name, then, now = feature.column.name, self.means[at], means[at]
            if self._differs(self.missing[at], missing[at], len(features)):
                was = percent(self.missing[at])
                yield name, f"{name} is {percent(missing[at])} empty (was {was})"
            if (rows := round(len(features) * (1 - missing[at]))) < 1 or feature.column.embedded:
                continue
            sd, chance = self.scaled_sds[at], _STANDARD_ERRORS * math.sqrt(1 / rows + 1 / self.rows)
            shift = scaled_means[at] - self.scaled_means[at]
            grown = amounts[at] and shift * (now - then) > 0
            grown = grown and max(now, then) > _GROWTH * min(now, then) > 0
            if feature.level is not None:
                then, now = feature.share(then), feature.share(now)
                if self._differs(then, now, rows):
                    yield name, f"{feature.label} is at {percent(now)} (was {percent(then)})"
            elif abs(shift) > sds[at].max() * chance and (abs(shift) > sd * _SHIFT or grown):
                gap = abs(now - then)
                yield name, f"{name} averages {figure(now, gap)} (was {figure(then, gap)})"
            elif rows > 30 and _spread_differs(sds[at], kurtoses[at], chance):
                yield name, f"{name} varies much {'more' if sds[at, 1] > sd else 'less'}"

    def drift(self, preparation: Preparation, features: Array) -> dict[str, str]:
        """For each column that has changed in this sample of new rows, how."""
        changes: dict[str, str] = {}
        for name, how in self._changes(preparation, features):
            changes.setdefault(name, how)
        return changes

    def drift_in_shares(self, sizes: Array) -> list[str]:
        rows = int(sizes.sum())
        shares = zip(self.sizes / self.sizes.sum(), sizes / max(rows, 1), strict=True)
        return [
            f"group {group} has {percent(now)} of the rows (had {percent(then)})"
            for group, (then, now) in enumerate(shares)
            if rows and self._differs(then, now, rows)
        ]


def drift_warning(changes: list[str]) -> str:
    named, others = changes[:_MOST_NAMED], len(changes) - _MOST_NAMED
    more = f"; and {counted(others, 'more change')}" if others > 0 else ""
    return f"Drift: {'; '.join(named)}{more}. The groups may no longer fit."

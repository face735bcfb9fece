"""Filling, logging, clipping and standardising, so that neither units nor a few rows decide.

The scaled rows may then be projected on their principal components.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.columns import clipped_moments, fill_from_donors, find_excess, standardise
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import as_plain, working_dtype
from covey.engine.stats.projection import Projection, principal_components
from covey.errors import InputError
from covey.wording import option

LITTLE_SAY = 0.02  # the weight of a column that is only noise; a judgement
# Judgements: a far group has so many rows, and so large a share of the values beyond its fence.
_FAR_GROUP_ROWS, _BEYOND_THE_GAP = 20, 0.9
_TAIL = 0.01  # A group with more of the rows than this is never clipped; a judgement.
_SKEWED = 1.0  # the usual rule of thumb for "highly skewed"
_NEGATIVES = 0.02  # Amounts may be logged with so many net refunds, which are clipped; a judgement.
_NOTHING = 1e-12  # a share of the variance that is only rounding
_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class Scaler:
    """x becomes (clip(y, low, high) - shift) / scale, where y is x or log(x + offset)."""

    fill: float  # the y of a missing value
    low: float
    high: float
    shift: float = 0.0
    scale: float = 1.0
    offset: float | None = None
    from_donors: bool = False  # whether similar rows, where there are any, give a better filling

    def original(self, y: float) -> float:
        return y if self.offset is None else math.exp(min(y, 700)) - self.offset

    def weighted(self, weight: float) -> "Scaler":
        """Return it with squared distances multiplied by the weight, as by copies of the column."""
        return replace(self, scale=self.scale / math.sqrt(weight))


def _without_dominant_value(ordered: Array) -> Array:
    """Return the sorted values, thinned so that at most half are the same.

    In a column that is nearly all zeros, the usual spread is so small that every other value
    would be an outlier and, once standardised, a group of its own.
    """
    middle = ordered[len(ordered) // 2]
    first = ordered.searchsorted(middle)
    last = ordered.searchsorted(middle, "right")
    others = len(ordered) - (last - first)
    if not 0 < others < last - first:
        return ordered
    return np.concatenate([ordered[: first + others], ordered[last:]])


def _without_tails(ordered: Array) -> tuple[float, float]:
    tail = math.ceil(_TAIL * len(ordered)) if len(ordered) >= 20 else 0
    return float(ordered[tail]), float(ordered[-1 - tail])


def _skew(ordered: Array) -> float:
    low, high = _without_tails(ordered)
    return clipped_moments(ordered, low, high)[2] if low < high else 0.0


def _log_offset(ordered: Array) -> float | None:
    """Return a small offset that gives 0 a log, if a log makes the amounts much less skewed.

    That the log must halve the skew, and that the offset is the 5th percentile, are judgements.
    """
    if ordered[int(_NEGATIVES * len(ordered))] < 0:
        return None
    ordered = np.maximum(ordered, 0)
    if (skew := _skew(ordered)) <= _SKEWED:
        return None
    positive = ordered[ordered.searchsorted(0, "right") :]
    offset = float(positive[len(positive) // 20])
    return offset if abs(_skew(np.log(ordered + offset))) < skew / 2 else None


def _is_far_group(excesses: Array, width: float) -> bool:
    """Return whether the values beyond a fence are a group of their own, and not a long tail.

    A tail is densest just beyond the fence, and a far group leaves a gap there. `width` is the
    distance between the fences.
    """
    n_far = np.count_nonzero(excesses > width / 2)
    return bool(n_far >= _FAR_GROUP_ROWS and n_far >= _BEYOND_THE_GAP * len(excesses))


def fit_scaler(known: Array, extremes: Array) -> Scaler:
    """Learn from a sample of a column's values. `extremes` serve if those are all the same."""
    values = known.astype(np.float64)
    values.sort()
    varied = values if values[0] < values[-1] else np.sort(np.r_[values, extremes])
    varied = _without_dominant_value(varied)
    offset = _log_offset(varied)
    if offset is not None:
        values = np.log(np.maximum(values, 0) + offset)
        varied = np.log(np.maximum(varied, 0) + offset)
    low, high = _without_tails(varied)
    if low == high:
        low = float(varied[0])
        high = float(varied[-1])
    # For normal values the fences are 4.7 standard deviations out.
    margin = (high - low or 1.0) / 2
    low -= margin
    high += margin
    mean = clipped_moments(values, low, high)[0]
    deviation = clipped_moments(varied, low, high)[1]
    # A far group stays far, but has no part in the scale of the other rows.
    width = high - low
    if _is_far_group(low - values[: values.searchsorted(low)], width):
        low -= width
    if _is_far_group(values[values.searchsorted(high, "right") :] - high, width):
        high += width
    median = float(values[len(values) // 2])
    return Scaler(median, low, high, mean, deviation or 1.0, offset, from_donors=True)


@dataclass(frozen=True)
class Clipping:
    """The values that are clipped."""

    worst: Array  # (n,) how far each row's farthest lies beyond its fences, scaled; or 0
    where: Array  # (n,) its feature
    counts: Array  # (f,)

    @classmethod
    def none(cls, rows: int, features: int) -> "Clipping":
        return cls(np.zeros(rows), np.zeros(rows, np.int64), np.zeros(features, np.int64))


@dataclass(frozen=True)
class Scaling:
    scalers: tuple[Scaler, ...]
    donors: Array | None = None  # (m, f), scaled

    @cached_property
    def _table(self) -> Array:
        """The fills, lows, highs, shifts and inverse scales (5, f), as the kernels take them."""
        table = np.array(
            [(r.fill, r.low, r.high, r.shift, r.scale) for r in self.scalers], np.float64
        ).T.copy()
        table[4] = 1 / table[4]
        return table

    @cached_property
    def _offsets(self) -> dict[int, float]:
        return {at: r.offset for at, r in enumerate(self.scalers) if r.offset is not None}

    @cached_property
    def _for_filling(self) -> tuple[Array, Array]:
        assert self.donors is not None
        return self.donors.T.copy(), np.array([scaler.from_donors for scaler in self.scalers])

    def _logged(self, features: Array) -> Array:
        """Return the features with their logs taken, laid out as the kernels need."""
        if self._offsets:
            features = features.astype(np.float64, "C")
            at = list(self._offsets)
            given = features.take(at, axis=1)
            given[given == -np.inf] = np.nan
            given += list(self._offsets.values())
            features[:, at] = np.log(np.maximum(given, _TINY, out=given), out=given)
        return read_only(as_plain(features, working_dtype(features.dtype), threads=1))

    def __call__(self, features: Array, dtype: np.dtype[Any]) -> Array:
        rows = self._logged(features)
        scaled = np.empty(features.shape, dtype)
        has_holes = standardise(rows, self._table, scaled)
        if has_holes and self.donors is not None:
            fill_from_donors(rows, *self._for_filling, np.empty(len(self.donors)), scaled)
        return scaled

    def excess(self, features: Array) -> Clipping:
        excess = Clipping.none(*features.shape)
        find_excess(self._logged(features), self._table, excess.worst, excess.where, excess.counts)
        return excess

    def undo(self, scaled: Array) -> Array:
        """Return scaled means in the features' own units; NaN where a log stands in the way."""
        means = scaled / self._table[4] + self._table[3]
        means[:, list(self._offsets)] = np.nan
        return means


@dataclass(frozen=True)
class ComponentProjection(Projection):
    share: float  # of the variance that is kept


def fit_pca(rows: Array, keep: float, whiten: bool) -> ComponentProjection:
    """Keep so many components or, if `keep` is below 1, those with that share of the variance."""
    if not (0 < keep < 1 or (keep >= 1 and float(keep).is_integer())):
        raise InputError(
            f"{option('pca')} takes a number of components, or a share of the variance below 1, "
            f"not {keep:g}."
        )
    if keep > rows.shape[1]:
        raise InputError(
            f"{option('pca', int(keep))} asks for more than the {rows.shape[1]} there can be."
        )
    found = principal_components(rows)
    if not found.shares[0] > 0:
        raise InputError("All the rows are the same, so they have no principal components.")
    shares = found.shares.cumsum()
    count = int(keep) if keep >= 1 else int(shares.searchsorted(keep)) + 1
    count = min(count, int((found.shares > _NOTHING * found.shares[0]).sum()))
    axes = found.leading(count).axes / (found.deviations[:count] if whiten else 1)
    return ComponentProjection(found.origin, axes, min(1.0, float(shares[count - 1])))

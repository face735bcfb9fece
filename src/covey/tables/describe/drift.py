"""How later rows as a whole differ from the fitted ones.

A shift is reported if it is both large, and far beyond what chance gives on so many rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.encoders import Feature
from covey.tables.columns.preparation import Preparation
from covey.tables.describe.notes import Shift
from covey.tables.model.baseline import Baseline, Spread

# Judgements, all of them.
_SHIFT = 0.25  # standard deviations that a mean moves by
_GROWTH = 1.2  # or times that the mean of amounts grows or shrinks by, however widely they vary
_STRETCH = 1.5  # times that a standard deviation grows or shrinks by
_MOVED_SHARE = 0.1
_STANDARD_ERRORS = 4
_ROWS_FOR_SPREAD = 30  # With no more, a standard deviation is too rough to compare.


def _share_differs(then: float, rows_then: int, now: float, rows_now: int) -> bool:
    both = (then * rows_then + now * rows_now) / (rows_then + rows_now)
    error = math.sqrt(max(0, both * (1 - both)) * (1 / rows_then + 1 / rows_now))
    return abs(now - then) > max(_MOVED_SHARE, _STANDARD_ERRORS * error)


@dataclass(frozen=True)
class _TwoSamples:
    """The fitted rows and the later ones. `chance` is in standard deviations."""

    then: Spread
    now: Spread
    rows_then: int
    rows_now: int
    is_amount: Array  # (f,) whether a feature is never negative in the later rows

    def _sds(self, at: int) -> Array:
        return np.array([self.then.scaled_sds[at], self.now.scaled_sds[at]])

    def _mean_differs(self, at: int, chance: float) -> bool:
        then = self.then.means[at]
        now = self.now.means[at]
        shift = self.now.scaled_means[at] - self.then.scaled_means[at]
        if not abs(shift) > self._sds(at).max() * chance:
            return False
        if abs(shift) > self.then.scaled_sds[at] * _SHIFT:
            return True
        moves_alike = shift * (now - then) > 0
        has_grown = max(now, then) > _GROWTH * min(now, then) > 0
        return bool(self.is_amount[at] and moves_alike and has_grown)

    def _spread_differs(self, at: int, chance: float) -> bool:
        sds = self._sds(at)
        if not sds.max() > sds.min() * max(_STRETCH, math.exp(2 * chance)):
            return False
        # With a high kurtosis, as of rare counts, a variance rests on a few rows.
        kurtoses = np.array([self.then.kurtoses[at], self.now.kurtoses[at]])
        variances = np.square(sds / sds.max())
        deviations_of_squares = variances * np.sqrt(np.maximum(kurtoses - 1, 0))
        return bool(np.ptp(variances) > chance * deviations_of_squares.max())

    def shift(self, feature: Feature, at: int) -> Shift | None:
        """Return the first figure of a feature that has changed, if any has."""
        name = feature.column.name
        then = float(self.then.missing[at])
        now = float(self.now.missing[at])
        if _share_differs(then, self.rows_then, now, self.rows_now):
            return Shift("missing", name, then, now)
        rows = round(self.rows_now * (1 - now))
        if rows < 1 or feature.column.embedded:
            return None

        then = float(self.then.means[at])
        now = float(self.now.means[at])
        if feature.level is not None:
            shift = Shift("level", feature.label, feature.share(then), feature.share(now))
            return shift if _share_differs(shift.then, self.rows_then, shift.now, rows) else None
        chance = _STANDARD_ERRORS * math.sqrt(1 / rows + 1 / self.rows_then)
        if self._mean_differs(at, chance):
            return Shift("mean", name, then, now)
        if rows > _ROWS_FOR_SPREAD and self._spread_differs(at, chance):
            return Shift("spread", name, *self._sds(at).tolist())
        return None


def column_shifts(fitted: Baseline, preparation: Preparation, features: Array) -> dict[str, Shift]:
    """Return how each column has changed in this sample (n, f) of later rows, if it has."""
    if not len(features):
        return {}
    later = Spread.of(features, preparation.scaled(features))
    is_amount = np.count_nonzero(features < 0, axis=0) == 0
    samples = _TwoSamples(fitted.spread, later, fitted.rows, len(features), is_amount)
    shifts: dict[str, Shift] = {}
    for at, feature in enumerate(preparation.encoding.features):
        if shift := samples.shift(feature, at):
            shifts.setdefault(feature.column.name, shift)
    return shifts


def group_shifts(fitted: Baseline, sizes: Array) -> Iterator[Shift]:
    """Yield a note for each group whose share of the rows has changed."""
    rows = int(sizes.sum())
    if not rows:
        return
    shares = zip(fitted.sizes / fitted.sizes.sum(), sizes / rows, strict=True)
    for group, (then, now) in enumerate(shares):
        if _share_differs(then, fitted.rows, now, rows):
            yield Shift("group", str(group), float(then), float(now))

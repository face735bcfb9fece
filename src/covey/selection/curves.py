"""The loss against k, on a sample of the rows and on like rows that have no groups."""

import math
from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.centres import CentreMethod
from covey.methods.partition import Partition
from covey.selection.reference import Reference
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.sources.sampling import draw_sample
from covey.stats.duplicates import independent_sample

MOST_CLUSTERS = 128  # that are looked for unless more are asked for
_FIRST_RANGE = 10
_REFERENCE_ROWS = 4096
_DRAWN_VALUES = 2**18
_LOOK_AHEAD = 2
# A gap counts if it passes this many standard errors, and is also large enough to matter: these
# shares of what the second centre, and all k centres, save on the reference.
_ERRORS, _SHARE_OF_SECOND, _SHARE_OF_ALL = 3.0, 0.1, 0.01
# An elbow this sharp counts without a gap, unless it comes from cutting off a few outliers.
_UNMISTAKABLE, _LEAST_ROWS = 6, 10
_PARSIMONY = 0.2  # Chance elbows grow sharper as clusters grow smaller.
_NOTHING_LEFT = 1e-15  # of the loss with one centre


def spaced_ks(top: int) -> list[int]:
    """1, 2, 3... spreading out to a ratio of about 1.4, up to the first that reaches `top`."""
    ks = [1]
    while ks[-1] < top:
        ks.append(max(ks[-1] + 1, round(ks[-1] * math.sqrt(2))))
    return ks


class _Curve:
    """Fits to some rows, each grown from the last. Earlier ones never depend on later ones."""

    def __init__(self, rows: MemorySource, method: CentreMethod, seed: list[int]) -> None:
        self.rows, self._method, self._generator = rows, method, np.random.default_rng(seed)
        self.fits: dict[int, Partition] = {}

    def logs(self, ks: list[int]) -> Array:
        """The log of the loss at each k over the loss with one centre. `ks` start at 1."""
        for before, k in zip([0, *ks], ks, strict=False):
            if k not in self.fits:
                last = self.fits.get(before)
                spent = last and (last.loss == 0 or k > self.rows.n_rows)
                self.fits[k] = (last if spent else None) or self._method.grow(
                    self.rows, last, k, self._generator
                )
        losses = np.minimum.accumulate([self.fits[k].loss for k in ks])
        return np.log(np.maximum(losses / (losses[0] or 1), _NOTHING_LEFT))


@dataclass(frozen=True)
class Evidence:
    """For k from 1 up."""

    fits: list[Partition]  # on the sample
    reference: Array  # the loss without groups, over that with one centre
    gap: Array  # the log of that over the rows' own (Tibshirani, Walther and Hastie, 2001)
    beats_reference: Array
    sharpness: Array  # what centre k saves over what the next ones do; about 1 on a smooth curve

    @property
    def ranking(self) -> list[int]:
        """The k that beat the reference, the sharpest elbow first."""
        order = np.argsort(-self.sharpness, kind="stable")
        return [int(at) + 1 for at in order if self.beats_reference[at]]


class Curves:
    def __init__(
        self, source: Source, method: CentreMethod, seed: int, k_max: int | None = None
    ) -> None:
        generator = np.random.default_rng(seed)
        size = max(method.range_rows, 16 * (k_max or 0))
        self.sample = draw_sample(source, size, _FIRST_RANGE, generator, favour_far=True)
        self.method, self.whole = method, source.n_rows <= size
        self.plain = independent_sample(self.sample, min(size, _REFERENCE_ROWS), generator)
        self.reference = reference = Reference(self.plain, generator)
        self._own = _Curve(self.sample, method, [seed, 0])
        self._probes = _Curve(self.sample, method, [seed, 1])
        # Draws differ less, and cost more, the more rows and values they have.
        draws = min(8, method.range_rows // len(self.plain), 3 + _DRAWN_VALUES // self.plain.size)
        self._others = [
            _Curve(MemorySource(reference.draw(), k=_FIRST_RANGE), method, [seed, 2, number])
            for number in range(max(2, draws))
        ]
        # Every row its own cluster tells nothing, unless rows repeat.
        self.most = max(1, min(self.sample.n_rows, max(len(self.plain), self.sample.n_rows) // 2))

    def _bar(self, ks: list[int]) -> tuple[Array, Array]:
        """The reference's log loss at each k, and the gap that counts there."""
        steps = spaced_ks(max(2, ks[-1]))
        logs = np.array([curve.logs(steps) for curve in self._others])
        mean, spread = logs.mean(axis=0), logs.std(axis=0, ddof=1) * math.sqrt(1 + 1 / len(logs))
        spread = np.maximum(spread, np.sqrt(np.mean(spread[1:6] ** 2)))
        bar = _ERRORS * spread - _SHARE_OF_SECOND * mean[1] - _SHARE_OF_ALL * mean
        return np.interp(np.log(ks), np.log(steps), mean), np.interp(ks, steps, bar)

    def range_to_search(self) -> int:
        """Past the k where the gap peaks, which a few fits far ahead reveal."""
        most = min(self.most, MOST_CLUSTERS, max(_FIRST_RANGE, len(self.plain) // 8))
        ks = [k for k in spaced_ks(most) if k < most] + [most]
        reference, bar = self._bar(ks)
        lead = reference - self._probes.logs(ks) - bar
        peak = ks[min(int(lead.argmax()) + 1, len(ks) - 1)] if lead.max() > 0 else 0
        return min(most, max(_FIRST_RANGE, peak))

    def evidence(self, top: int) -> Evidence:
        ks = list(range(1, top + 1 + _LOOK_AHEAD))
        logs, (reference, bar) = self._own.logs(ks), self._bar(ks[:top])
        # On a smooth curve, centre k saves a share of the loss in proportion to log(k / (k - 1)).
        saved = np.r_[0, -np.diff(logs) / np.diff(np.log(ks))]
        later = np.max([saved[step : step + top] for step in range(1, 1 + _LOOK_AHEAD)], axis=0)
        gap, sharpness = reference - logs[:top], saved[:top] / np.maximum(later, 1e-9)
        fits, beats = [self._own.fits[k] for k in ks[:top]], (gap > bar) & (saved[:top] > 0)
        if self.reference.is_a_grid:
            beats[self.sample.n_rows - 1 :] = False  # A centre on every node proves nothing.
        else:
            # A small, far group becomes a long tail in the reference, which then fits as well.
            sizeable = np.array([np.sum(fit.counts >= _LEAST_ROWS) for fit in fits])
            parts_groups = (sizeable == ks[:top]) | (np.diff(sizeable, prepend=1) > 0)
            beats |= (sharpness > _UNMISTAKABLE) & parts_groups
            if 1 < self.sample.n_rows <= top:
                beats[self.sample.n_rows - 1] = True  # There are just so many kinds of row.
        sharpness /= np.power(ks[:top], _PARSIMONY)
        return Evidence(fits, np.exp(reference), gap, beats, sharpness)

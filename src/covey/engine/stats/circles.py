"""Pairs of columns that are a point on a circle about 0, as an angle's cosine and sine are.

Such a pair is one variable. Taken for two, their dependence on each other would pass for groups.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array


@dataclass(frozen=True)
class Unrolling:
    """Turns the first column of each pair into a length along its circle, and the second into 0."""

    pairs: Array  # (c, 2) the positions of the columns
    radii: Array  # (c,)
    middles: Array  # (c,) the mean angles, opposite which the circles are cut

    @classmethod
    def of(cls, rows: Array, pairs: Sequence[tuple[int, int]]) -> "Unrolling":
        positions = np.array(pairs, np.intp).reshape(-1, 2)
        x, y = rows[:, positions[:, 0]], rows[:, positions[:, 1]]
        radii = np.hypot(x, y).max(axis=0)
        return cls(positions, radii, np.arctan2(y.mean(axis=0), x.mean(axis=0)))

    def unrolled(self, rows: Array) -> Array:
        firsts, seconds = self.pairs.T
        angles = np.arctan2(rows[:, seconds], rows[:, firsts]) - self.middles
        rows = rows.copy()
        rows[:, firsts] = ((angles + math.pi) % math.tau - math.pi) * self.radii
        rows[:, seconds] = 0
        return rows

    def rolled(self, rows: Array, unit: float = 1.0) -> Array:
        """Return unrolled rows on their circles again. They may have been divided by a `unit`."""
        firsts, seconds = self.pairs.T
        radii = self.radii / unit
        angles = rows[:, firsts] / radii + self.middles
        rows = rows.copy()
        rows[:, firsts] = radii * np.cos(angles)
        rows[:, seconds] = radii * np.sin(angles)
        return rows

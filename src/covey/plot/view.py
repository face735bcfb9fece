"""The two or three directions that rows are seen along: their columns, or principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.algorithms.axes import leading_space, principal_axes
from covey.kernels.tiles import Array
from covey.plot.canvas import LITERAL, caption

_SPARE_DIRECTIONS, _POWER_STEPS = 13, 6


@dataclass(frozen=True)
class View:
    origin: Array  # (d,)
    directions: Array  # (d, 2 or 3), orthonormal; zero where the rows have too few columns
    titles: list[str]
    variance_shown: float | None  # None if nothing is hidden

    def place(self, rows: Any) -> Array:
        if hasattr(rows, "tocsr"):
            return rows @ self.directions - self.origin @ self.directions
        return (rows - self.origin) @ self.directions

    def place_dots(self, rows: Any) -> Array:
        """With one column, dots are spread upwards, or they would hide each other."""
        places = self.place(rows)
        if rows.shape[1] == 1:
            places[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(places))
        return places

    def spread(self, covariance: Array) -> Array:
        """A (d, d) covariance, or a diagonal one (d,), as it is seen."""
        along = self.directions.T
        return (along @ covariance if covariance.ndim == 2 else along * covariance) @ along.T

    def label(self, ax: Any) -> None:
        for name, title in zip("xyz", self.titles, strict=False):
            getattr(ax, f"set_{name}label")(title, **LITERAL)


def view_of(rows: Any, columns: list[str] | None = None, dimensions: int = 2) -> View:
    n, d = rows.shape
    if d <= dimensions:
        titles = [caption(name, 48) for name in columns or (f"x{c}" for c in range(d))]
        return View(np.zeros(d), np.eye(d, dimensions), titles + [""] * (dimensions - d), None)
    origin = np.asarray(rows.mean(axis=0, dtype=np.float64)).ravel()
    if hasattr(rows, "tocsr"):  # Centring would fill it in, so the products are centred instead.
        rows = rows.astype(np.float64)
        offset, total = origin, float(rows.multiply(rows).sum() - n * origin @ origin)
    else:
        rows, offset = rows - origin, np.zeros(d)
        total = float(np.einsum("ij,ij->", rows, rows))
    kept = dimensions + _SPARE_DIRECTIONS
    basis = leading_space(rows, offset, kept, _POWER_STEPS) if d > kept else np.eye(d)
    scores = rows @ basis - offset @ basis
    # With fewer rows than directions, there would be too few axes.
    squares, turns = principal_axes(np.pad(scores, ((0, max(0, dimensions - n)), (0, 0))))
    directions = basis @ turns[:, :dimensions]
    directions *= np.sign(directions[abs(directions).argmax(axis=0), range(dimensions)])
    shares = np.maximum(squares[:dimensions], 0) / (total or 1)
    titles = [f"component {at} ({share:.0%} of variance)" for at, share in enumerate(shares, 1)]
    return View(origin, directions, titles, float(shares.sum()))

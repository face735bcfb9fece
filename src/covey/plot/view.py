"""The two or three directions that rows are seen along: their columns, or principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stats.projection import Projection, principal_components
from covey.plot.canvas import LITERAL, caption


@dataclass(frozen=True)
class Viewpoint:
    place: Projection  # Its axes are orthonormal; or zero, where the rows have too few columns.
    titles: list[str]
    variance_shown: float | None  # None if nothing is hidden

    def place_dots(self, rows: Any) -> Array:
        """With one column, dots are spread upwards, or they would hide each other."""
        places = self.place(rows)
        if rows.shape[1] == 1:
            places[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(places))
        return places

    def place_centres(self, centres: Array | None, dots: Array, labels: Array, k: int) -> Array:
        """A cluster with no centre is marked on its middlemost dot; NaN if it has none.

        Its mean may lie in the hole of a ring, or on another cluster.
        """
        if centres is not None:
            return self.place(centres)
        marks = np.full((k, dots.shape[1]), np.nan)
        for label in np.unique(labels[labels >= 0]):
            own = dots[labels == label]
            marks[label] = own[np.square(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        return marks

    def spread(self, covariance: Array) -> Array:
        """A (d, d) covariance, or a diagonal one (d,), as it is seen."""
        along = self.place.axes.T
        return (along @ covariance if covariance.ndim == 2 else along * covariance) @ along.T

    def label(self, ax: Any) -> None:
        for name, title in zip("xyz", self.titles, strict=False):
            getattr(ax, f"set_{name}label")(title, **LITERAL)


def view_of(rows: Any, columns: list[str] | None = None, dimensions: int = 2) -> Viewpoint:
    d = rows.shape[1]
    if d <= dimensions:
        titles = [caption(name, 48) for name in columns or (f"x{c}" for c in range(d))]
        unchanged = Projection(np.zeros(d), np.eye(d, dimensions))
        return Viewpoint(unchanged, titles + [""] * (dimensions - d), None)
    found = principal_components(rows, dimensions)
    shares = found.shares[:dimensions]
    titles = [f"component {at} ({share:.0%} of variance)" for at, share in enumerate(shares, 1)]
    return Viewpoint(found.leading(dimensions), titles, float(shares.sum()))

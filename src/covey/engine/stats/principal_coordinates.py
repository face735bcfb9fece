"""Coordinates for rows of which only the distances are known: classical multidimensional scaling.

The axes are found among some of the rows, the landmarks. Any row is then placed by its distances to
those (Gower, 1968). Euclidean distances give back the rows, moved and rotated.
"""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stats.projection import Projection, leading_space

_SPARE_AXES = 14  # A randomised search needs a few, and some go to negative eigenvalues.
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: the rounding of float32 distances
_STEPS = 2**20  # to which a coordinate of 1 is rounded, so that equal rows are placed alike


@dataclass(frozen=True)
class PrincipalCoordinates:
    landmarks: Array  # (m,) their columns in the matrix
    unit: float  # by which distances are divided, so that their squares cannot overflow
    projection: Projection  # from the squared distances to the landmarks

    @property
    def dimensions(self) -> int:
        return self.projection.axes.shape[1]

    def place(self, distances: Array) -> Array:
        """Return the coordinates of rows, from their distances to all the fitted rows."""
        scaled = distances.take(self.landmarks, axis=1) / np.float64(self.unit)
        coordinates = self.projection(np.square(scaled, out=scaled))
        return np.round(coordinates * _STEPS) / _STEPS


def principal_coordinates(matrix: Array, landmarks: Array, most: int) -> PrincipalCoordinates:
    """Find up to `most` axes from a square matrix of distances."""
    among = matrix[np.ix_(landmarks, landmarks)].astype(np.float64, copy=False)
    unit = float(among.max()) or 1.0
    among /= unit
    squares = np.square(among, out=among)
    means = squares.mean(axis=0)
    # Centred both ways, these are the rows' inner products, times -2.
    squares -= means
    squares -= squares.mean(axis=1)[:, None]

    basis = leading_space(squares, np.zeros(len(squares)), min(len(squares), most + _SPARE_AXES))
    with one_blas_thread():
        reduced = basis.T @ (squares @ basis)
        # The mean with the transpose serves for distances that are not symmetric.
        eigenvalues, turns = np.linalg.eigh((reduced + reduced.T) / -4)
        vectors = basis @ turns

    # Distances that no points could have give negative eigenvalues. Positive ones that are no
    # larger are taken for the same distortion (Sibson, 1979).
    distortion = max(-eigenvalues[0], _NEGLIGIBLE * eigenvalues[-1])
    count = int(np.clip(np.count_nonzero(eigenvalues > distortion), 1, most))
    lengths = np.sqrt(eigenvalues[::-1][:count].clip(min=_NEGLIGIBLE))
    axes = vectors[:, ::-1][:, :count] / (-2 * lengths)
    axes -= axes.mean(axis=0)
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(count)])
    # Along the principal axes, unequal rows may tie, and would be taken for a rounded column.
    with one_blas_thread():
        axes = axes @ np.linalg.qr(np.random.default_rng(0).standard_normal((count, count))).Q
    return PrincipalCoordinates(landmarks, unit, Projection(means, axes))

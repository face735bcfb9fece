"""Places on a globe as unit vectors in three dimensions. All angles are in radians.

The straight line between two such vectors is a chord. It grows with the arc between the places,
which is their haversine distance. So a Euclidean search among the vectors finds the nearest
places, and neither the date line nor a pole is a special case.
"""

from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.bad_values import require_finite
from covey.engine.sources.base import Block, read_only
from covey.errors import InputError

EARTH_RADIUS_KM = 6371.0088  # the mean radius; an arc times this is a distance in km
# The greatest latitude and longitude, with room for float32. Some maps count longitude from 0.
_LIMITS = np.array([np.pi / 2, 2 * np.pi]) * (1 + 2**-23)
_EXPECTED = "The haversine distance takes latitude and longitude, in that order and in radians"


def to_unit_vectors(places: Array) -> Array:
    """Return the (n, 3) vectors of (n, 2) latitudes and longitudes.

    They are always float64, since float32 vectors would blur places that are a metre apart.
    """
    latitudes, longitudes = np.asarray(places, np.float64).T
    from_axis = np.cos(latitudes)
    x = from_axis * np.cos(longitudes)
    y = from_axis * np.sin(longitudes)
    return np.column_stack([x, y, np.sin(latitudes)])


def require_two_columns(count: int) -> None:
    if count != 2:
        raise InputError(f"{_EXPECTED}. That is 2 columns, and the rows have {count}.")


def vectors_of(block: Block) -> Array:
    """Return the unit vectors of a block of places, or name a value that is no coordinate."""
    require_two_columns(block.rows.shape[1])
    possible = np.abs(block.rows) <= _LIMITS
    if not possible.all():
        require_finite(block)
        row, column = divmod(int(possible.argmin()), 2)
        cell = block.naming.cell(block.start + row, column)
        name = ("latitude", "longitude")[column]
        fits_if_swapped = (np.abs(block.rows[:, ::-1]) <= _LIMITS).all()
        advice = "Swap the columns." if fits_if_swapped else "Convert degrees with numpy.radians."
        raise InputError(
            f"{_EXPECTED}, but {cell} is {block.rows[row, column]:g}, which no {name} can be. "
            f"{advice}"
        )
    return read_only(to_unit_vectors(block.rows))


def to_places(vectors: Array) -> Array:
    """Return the (n, 2) latitudes and longitudes at which (n, 3) vectors of any length point.

    Longitudes are from -pi to pi. The mean of unit vectors gives their mean place on the sphere.
    """
    x, y, z = np.asarray(vectors, np.float64).T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def chord_to_arc(chords: Any) -> Any:
    """Return the haversine distances of unit vectors that are these Euclidean distances apart.

    It undoes `arc_to_chord`, for arcs longer than half the circle too.
    """
    arcs = 2 * np.arcsin(np.minimum(chords / 2, 1))
    return np.where(chords > np.pi, chords, arcs)[()]


def arc_to_chord(arcs: Any) -> Any:
    """Return the Euclidean distances of unit vectors that are these haversine distances apart.

    An arc longer than half the circle is left as it is, so as a radius it reaches every place.
    """
    chords = 2 * np.sin(np.minimum(arcs, np.pi) / 2)
    return np.where(arcs > np.pi, arcs, chords)[()]

"""Places on a globe as unit vectors in three dimensions. All angles are in radians.

The straight line between two such vectors is a chord. It grows with the arc between the places,
which is their haversine distance. So a Euclidean search among the vectors finds the nearest
places, and neither the date line nor a pole is a special case.
"""

from typing import Any

import numpy as np

from covey.engine.arrays import Array

EARTH_RADIUS_KM = 6371.0088  # the mean radius; an arc times this is a distance in km


def to_unit_vectors(places: Array) -> Array:
    """Return the (n, 3) vectors of (n, 2) latitudes and longitudes.

    They are always float64, since float32 vectors would blur places that are a metre apart.
    """
    latitudes, longitudes = np.asarray(places, np.float64).T
    from_axis = np.cos(latitudes)
    x = from_axis * np.cos(longitudes)
    y = from_axis * np.sin(longitudes)
    return np.column_stack([x, y, np.sin(latitudes)])


def to_places(vectors: Array) -> Array:
    """Return the (n, 2) latitudes and longitudes at which (n, 3) vectors of any length point.

    Longitudes are from -pi to pi. The mean of unit vectors gives their mean place on the sphere.
    """
    x, y, z = np.asarray(vectors, np.float64).T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def chord_to_arc(chords: Any) -> Any:
    """Return the haversine distances of unit vectors that are these Euclidean distances apart."""
    return 2 * np.arcsin(np.minimum(chords / 2, 1))


def arc_to_chord(arcs: Any) -> Any:
    """Return the Euclidean distances of unit vectors that are these haversine distances apart.

    An arc longer than half the circle is left as it is, so as a radius it reaches every place.
    """
    chords = 2 * np.sin(np.minimum(arcs, np.pi) / 2)
    return np.where(arcs > np.pi, arcs, chords)[()]

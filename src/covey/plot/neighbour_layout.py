"""A flat map on which rows lie beside their nearest neighbours.

Neighbours attract each other and rows drawn at random repel, with the forces of LargeVis (Tang,
Liu, Zhang and Mei, 2016) and UMAP. Every row moves at once, from its principal components.
Places are complex numbers, which NumPy handles faster than pairs.
"""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.stats.projection import principal_components

# Chosen by eye on sentence embeddings and on blobs.
_NEIGHBOURS, _NEGATIVE_SAMPLES, _STEPS = 10, 12, 200
_REPULSION, _SOFTENING, _START_SPREAD = 2.0, 0.05, 3.0
_DIMENSIONS = 50  # principal components, as is the custom before a neighbour graph is built


def neighbour_layout(rows: Array) -> Array:
    """(n, 2). Only nearness means something: directions and long distances do not."""
    from covey.engine.neighbours.graph import nearest_neighbours  # Slow to import.

    count = min(_DIMENSIONS, *rows.shape)
    points = principal_components(rows, count).leading(count)(rows)
    neighbours = nearest_neighbours(points, _NEIGHBOURS).indices.astype(np.intp)
    n, ends, generator = len(points), neighbours.ravel(), np.random.default_rng(0)
    start = points[:, :2] * (_START_SPREAD / (points[:, 0].std() or 1))
    start = start + generator.normal(0, _SOFTENING, start.shape)  # Copies must be able to part.
    places = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64)
    step_sizes = 1 / (_NEIGHBOURS + np.bincount(ends, minlength=n))
    for step in range(_STEPS):
        towards = places[neighbours] - places[:, None]
        pulls = towards / (1 + _squares(towards))
        force = pulls.sum(axis=1)
        force.real -= np.bincount(ends, pulls.real.ravel(), n)
        force.imag -= np.bincount(ends, pulls.imag.ravel(), n)
        away = places[:, None] - places[generator.integers(n, size=(n, _NEGATIVE_SAMPLES))]
        squares = _squares(away)
        force += _REPULSION * (away / ((_SOFTENING + squares) * (1 + squares))).sum(axis=1)
        places += force * step_sizes * (4 * (1 - step / _STEPS))
    return np.column_stack([places.real, places.imag]).astype(np.float64)


def _squares(offsets: Array) -> Array:
    return offsets.real**2 + offsets.imag**2

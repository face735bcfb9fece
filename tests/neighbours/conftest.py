import numpy as np
import pytest


def _blobs(rng, columns, rows=700):
    centres = 6 * rng.standard_normal((7, columns))
    return centres[rng.integers(7, size=rows)] + rng.standard_normal((rows, columns))


_SHAPES = {
    "blobs": _blobs,
    "float32": lambda rng, d: _blobs(rng, d).astype(np.float32),
    "ties": lambda rng, d: rng.integers(3, size=(600, d)).astype(float),
    "copies": lambda rng, d: _blobs(rng, d, 9).round()[rng.integers(9, size=800)],
    "all equal": lambda rng, d: np.full((200, d), 3.0),
    "far apart": lambda rng, d: _blobs(rng, d) + 1.8e9 * rng.integers(2, size=(700, 1)),
    "an outlier": lambda rng, d: np.vstack([_blobs(rng, d), np.full(d, 1e40)]),
    "tiny": lambda rng, d: _blobs(rng, d) * 1e-120,
    "three rows": lambda rng, d: _blobs(rng, d, 3),
}


@pytest.fixture(params=[(name, d) for name in _SHAPES for d in (1, 3, 15, 41)], ids=str)
def rows(request, rng):
    name, columns = request.param
    return _SHAPES[name](rng, columns)

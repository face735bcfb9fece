"""Mean shift. The loss is the number of modes."""

import functools

import numpy as np

from benchmarks import kmeans
from benchmarks.runner import Case

_PAIR = ("covey", "scikit-learn")


def three_blobs(rows, columns, folder):
    """Past three columns the centres repeat their coordinates."""
    rng = np.random.default_rng(3)
    centres = np.array([[1, 1, 1], [5, 5, 5], [3, 10, 10]])[:, np.arange(columns) % 3]
    return centres[rng.integers(3, size=rows)] + 1.5 * rng.standard_normal((rows, columns))


def fit(name, rows, seed, bandwidth, **options):
    model = kmeans.estimator(name, "MeanShift")(bandwidth=bandwidth, **options)
    return model.fit(rows).cluster_centers_


def case(rows, columns, bandwidth, contenders, suffix=""):
    return Case(
        f"blobs {rows}x{columns} bandwidth={bandwidth}{suffix}",
        functools.partial(three_blobs, rows, columns),
        contenders,
        lambda rows, modes: len(modes),
        {"bandwidth": bandwidth},
    )


_PLAIN = kmeans.each(fit, _PAIR)
_BINNED = _PLAIN | kmeans.each(fit, _PAIR[1:], bin_seeding=True)
_KERNELS = kmeans.each(fit, _PAIR[:1]) | {
    "rings": functools.partial(fit, "covey", kernel="rings"),
    "gaussian": functools.partial(fit, "covey", kernel="gaussian"),
}
_SHAPES = [(10_000, 3, 4), (5000, 10, 8.5), (5000, 50, 17)]
SUITES = {
    "mean-shift": [
        *(case(*shape, _PLAIN) for shape in _SHAPES),
        case(1_000_000, 3, 4, _BINNED, " binned"),
    ],
    "mean-shift-kernels": [
        case(*shape, _KERNELS) for shape in [*_SHAPES, (10_000, 3, 1.5), (1_000_000, 3, 4)]
    ],
}

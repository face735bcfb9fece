"""The inputs of the benchmarks. Photographs and point sets come from a folder that you name."""

from pathlib import Path

import numpy as np
from PIL import Image

shape_seed = 0  # from the command line, before the cases are made


def varied(rows, columns, kind=None):
    """With a `shape_seed`, a shape nearby that nothing can have been tuned on."""
    if not shape_seed:
        return rows, columns
    factors = 1.5 ** np.random.default_rng([shape_seed, rows, columns]).uniform(-1, 1, 2)
    # A photograph has so many pixels, and its patches are square.
    rows = round(rows * (min(factors[0], 1 / factors[0]) if kind is pixels else factors[0]))
    return rows, columns if kind in (pixels, patches) else round(columns * factors[1])


def blobs(rows, columns, k, folder, rng):
    """2k overlapping groups: standard-normal centres plus standard-normal noise."""
    centres = rng.standard_normal((2 * k, columns), np.float32)
    noise = rng.standard_normal((rows, columns), np.float32)
    noise += centres[rng.integers(2 * k, size=rows)]
    return noise


def lognormal(rows, columns, k, folder, rng):
    """Heavy tails."""
    return np.exp(blobs(rows, columns, k, folder, rng))


def duplicates(rows, columns, k, folder, rng):
    """Each distinct row about twenty times."""
    distinct = blobs(max(rows // 20, 4 * k), columns, k, folder, rng)
    return distinct[rng.integers(len(distinct), size=rows)]


def ordered(rows, columns, k, folder, rng):
    """Blobs sorted by their first column."""
    drawn = blobs(rows, columns, k, folder, rng)
    return drawn[drawn[:, 0].argsort()]


def _photograph(folder, name):
    return np.asarray(Image.open(Path(folder, "images", name)).convert("RGB"), np.float32) / 255


def pixels(rows, columns, k, folder, rng, name="rocket.jpg"):
    return _photograph(folder, name).reshape(-1, 3)[:rows]


def patches(rows, columns, k, folder, rng, name="kodim23.png"):
    """Random square crops, of the side that gives `columns` values."""
    side = round((columns / 3) ** 0.5)
    crops = np.lib.stride_tricks.sliding_window_view(_photograph(folder, name), (side, side, 3))
    top, left = (rng.integers(size, size=rows) for size in crops.shape[:2])
    return crops[top, left].reshape(rows, columns)


def point_set(folder, name):
    """A published set, by its path in the folder: TSPLIB, or anything that loadtxt reads."""
    path = Path(folder, name)
    if path.suffix == ".tsp":
        lines = [line for line in path.read_text().splitlines() if line.strip()[:1].isdigit()]
        return np.loadtxt(lines)[:, 1:]
    return np.loadtxt(path)

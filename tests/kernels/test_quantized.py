import numpy as np
import pytest

from covey.engine.kernels.nearest.layout import lay_out
from covey.engine.kernels.nearest.quantized import bound_by_integers, quantize_centres
from covey.engine.kernels.nearest.search import new_bounds, new_workspace
from covey.engine.kernels.simd import LANES
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import MemorySource
from tests.reference import kmeans as plain
from tests.samples import overlapping

WARPS = {
    "plain": lambda rows: rows,
    "offset": lambda rows: rows + 1e4,
    "tiny": lambda rows: rows * 1e-30,
    "heavy tails": lambda rows: np.exp(3 * rows),
    "one long column": lambda rows: rows * np.r_[1e4, np.ones(rows.shape[1] - 1)],
    "ties": lambda rows: 1.0 * (rows > 2),
    "strays": lambda rows: rows * np.where(np.c_[: len(rows)] % 500 == 499, 1e30, 1),
}


def bounded(rows, centres):
    (n, d), single = rows.shape, rows.itemsize == 4
    grouped = lay_out(centres, single, 4, compact=False)
    quantized, bounds = quantize_centres(grouped, single), new_bounds(n, 4)
    pairs = np.empty((quantized.pairs.shape[1], LANES), np.int32)
    bound_by_integers(read_only(rows), grouped, quantized, bounds, new_workspace(n, d, 4), pairs)
    lower = bounds.lower.transpose(0, 2, 1).reshape(-1, 4)[:n, grouped.group_of]
    return (
        bounds.labels,
        bounds.upper[:n] / np.float64(grouped.scale),
        lower / np.float64(grouped.scale),
    )


@pytest.mark.parametrize("warp", WARPS)
def test_bounds_hold_and_labels_are_exact(warp, dtype, rng):
    rows = WARPS[warp](overlapping(2100, 131, 70, rng)).astype(dtype)
    distances = np.sqrt(plain.squared_distances(rows, rows[:70]))
    found = nearest_labels(MemorySource(rows, k=70), rows[:70])
    assert np.array_equal(found, distances.argmin(axis=1))
    labels, upper, lower = bounded(rows, rows[:70])
    own = labels[:, None] == np.arange(70)
    assert not (upper < distances[own]).any()
    assert not (lower > distances)[~own].any()


def test_most_rows_are_proved(rng):
    rows = overlapping(2000, 128, 64, rng, np.float32)
    _, upper, lower = bounded(rows, rows[:64])
    assert np.mean(upper < lower.min(axis=1)) > 0.9


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_value_is_located(value, name, rng):
    rows = overlapping(2100, 131, 70, rng)
    rows[2000, 130] = value
    with pytest.raises(ValueError, match=f"{name} at row 2000, column 130"):
        nearest_labels(MemorySource(rows, k=70), rows[:70])

import numpy as np
import pytest

from covey.engine.kernels.nearest.layout import lay_out
from covey.engine.kernels.nearest.quantized import bound_by_integers, mean_origin, quantize_centres
from covey.engine.kernels.nearest.search import new_bounds, new_workspace
from covey.engine.kernels.simd import LANES
from covey.engine.neighbours.centre_search import quickest_search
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


def bounded(rows, centres, axes=0):
    (n, d), single = rows.shape, rows.itemsize == 4
    grouped = lay_out(centres, single, 4, compact=False)
    directions = np.linalg.svd((centres - centres.mean(axis=0)) / abs(centres).max())[2][:axes]
    directions = np.linalg.qr(directions.T.astype(float))[0] if axes else np.empty((d, 0))
    quantized = quantize_centres(grouped, mean_origin(grouped.exact, single), directions)
    bounds, workspace = new_bounds(n, 4), new_workspace(n, d, 4)
    short = np.empty((axes + 2, LANES), np.float32)
    pairs = np.empty((quantized.pairs.shape[1], LANES), np.int32)
    bound_by_integers(read_only(rows), grouped, quantized, bounds, workspace, short, pairs)
    lower = bounds.lower.transpose(0, 2, 1).reshape(-1, 4)[:n, grouped.group_of]
    return (
        bounds.labels,
        bounds.upper[:n] / np.float64(grouped.scale),
        lower / np.float64(grouped.scale),
    )


@pytest.mark.parametrize("axes", [0, 12, 68])
@pytest.mark.parametrize("warp", WARPS)
def test_bounds_hold_and_labels_are_exact(warp, axes, dtype, rng):
    rows = WARPS[warp](overlapping(2100, 131, 70, rng)).astype(dtype)
    distances = np.sqrt(plain.squared_distances(rows, rows[:70]))
    found = nearest_labels(MemorySource(rows, k=70), rows[:70])
    assert np.array_equal(found, distances.argmin(axis=1))
    labels, upper, lower = bounded(rows, rows[:70], axes)
    own = labels[:, None] == np.arange(70)
    assert not (upper < distances[own]).any()
    assert not (lower > distances)[~own].any()


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 2, 32])
@pytest.mark.parametrize("warp", WARPS)
def test_labels_among_many_centres_are_exact(warp, columns, dtype, rng):
    rows = overlapping(2100, columns, 20, rng) * 0.8 ** np.arange(columns)
    rows = WARPS[warp](rows).astype(dtype)
    found = nearest_labels(MemorySource(rows, k=610), rows[:610])
    assert np.array_equal(found, plain.nearest(rows, rows[:610]))


@pytest.mark.parametrize(("decay", "shortens"), [(0.8, True), (1, False)])
def test_points_are_shortened_only_where_a_few_axes_hold_the_spread(decay, shortens, rng):
    rows = rng.standard_normal((2100, 32)) * decay ** np.arange(32)
    first_filter = quickest_search(MemorySource(rows), rows[:610]).find.args[1]
    assert bool(len(getattr(first_filter, "axes", ()))) == shortens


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

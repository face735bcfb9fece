import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.engine.kernels.nearest.layout import lay_out
from covey.engine.kernels.nearest.search import new_bounds, new_workspace, relabel
from covey.engine.sources.base import read_only
from tests.reference.kmeans import squared_distances

KINDS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape),
    "offset": lambda rng, shape: rng.standard_normal(shape) + 1e5,
    "two scales": lambda rng, shape: (
        rng.standard_normal(shape) + 1e6 * rng.choice([-1, 1], (shape[0], 1))
    ),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "huge": lambda rng, shape: rng.standard_normal(shape) * 1e30,
    "tiny": lambda rng, shape: rng.standard_normal(shape) * 1e-30,
    "sentinels": lambda rng, shape: np.where(rng.random(shape) < 0.01, 1e36, rng.random(shape)),
}


def assert_labels_and_bounds_hold(rows, centres, bounds):
    squared = squared_distances(rows, centres.exact)
    own = squared[np.arange(len(rows)), bounds.labels]
    assert np.all(own <= squared.min(axis=1) * (1 + 1e-14))
    distances = np.sqrt(squared) * centres.scale
    assert not np.any(bounds.upper[: len(rows)] < np.sqrt(own) * centres.scale)
    distances[np.arange(len(rows)), bounds.labels] = np.inf
    lower = bounds.lower.transpose(0, 2, 1).reshape(-1, bounds.lower.shape[1])[: len(rows)]
    assert not np.any(lower[:, centres.group_of] > distances * (1 + 1e-14))


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.integers(1, 300),
    st.sampled_from([1, 2, 3, 7, 8, 15, 16, 17, 40]),
    st.integers(1, 45),
    st.integers(1, 6),
    st.sampled_from(sorted(KINDS)),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 999),
)
def test_labels_are_nearest_and_bounds_hold_as_centres_move(n, d, k, groups, kind, dtype, seed):
    rng = np.random.default_rng(seed)
    points = KINDS[kind](rng, (n + k, d)).astype(dtype)
    rows, centres = read_only(points[:n]), lay_out(points[n:], dtype == np.float32, groups)
    groups = len(centres.group_drift)
    bounds, workspace = new_bounds(n, groups), new_workspace(n, d, groups)
    relabel(rows, centres, bounds, workspace, True)
    assert_labels_and_bounds_hold(rows, centres, bounds)
    for share in (0.01, 0.1, 0.0, 0.5, 0.02):
        step = share * (rows[rng.integers(n, size=k)] - centres.exact) * (rng.random((k, 1)) < 0.3)
        before = centres.exact.copy()
        centres.exact[:] += step
        with np.errstate(over="ignore"):
            centres.framed[:k] = (centres.exact[centres.label_at] - centres.origin) * centres.scale
            centres.drift[:] = (
                np.linalg.norm(centres.exact - before, axis=1) * centres.scale * 1.000001
            )
        centres.group_drift[:] = [centres.drift[centres.group_of == g].max() for g in range(groups)]
        relabel(rows, centres, bounds, workspace, False)
        assert_labels_and_bounds_hold(rows, centres, bounds)


def test_exact_ties_go_to_the_lowest_label(rng):
    rows = read_only(rng.integers(4, size=(500, 3)).astype(float))
    centres = lay_out(rng.integers(4, size=(40, 3)), False, groups=4)
    bounds = new_bounds(500, len(centres.group_drift))
    relabel(rows, centres, bounds, new_workspace(500, 3, len(centres.group_drift)), True)
    assert np.array_equal(bounds.labels, squared_distances(rows, centres.exact).argmin(axis=1))

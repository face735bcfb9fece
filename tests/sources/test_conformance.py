"""Every algorithm on every source, with empty, one-row and uneven blocks."""

import numpy as np
import pytest

from covey import KMeans, MiniBatchKMeans
from tests.samples import groups_around, overlapping, same_groups

pytestmark = pytest.mark.filterwarnings("ignore:.*feature names")


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_k_means_from_the_same_start(spread, metric, rng):
    rows, weights = overlapping(12_000, 5, 6, rng), rng.integers(0, 3, 12_000)
    start = np.vstack([rows[:5], np.full(5, 99)])  # The last starts empty.
    X, options = spread(rows), {"init": start, "max_iter": 12, "metric": metric}
    expected = KMeans(6, **options).fit(rows, sample_weight=weights)
    found = KMeans(6, **options).fit(X, sample_weight=weights)
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert (found.n_iter_, found.inertia_) == (
        expected.n_iter_,
        pytest.approx(expected.inertia_, 1e-12),
    )
    assert found.total_ss_ == pytest.approx(expected.total_ss_, 1e-12)
    assert np.array_equal(found.labels_, expected.labels_)
    assert np.array_equal(found.predict(X), expected.labels_)
    np.testing.assert_allclose(found.transform(X), expected.transform(rows), atol=1e-10)
    assert found.score(X) == pytest.approx(expected.score(rows), 1e-12)


@pytest.mark.slow
def test_it_stops_when_no_row_moves(spread, rng):
    rows, _ = groups_around([[0, 0], [5, 0], [0, 5]], 200, 1, rng)
    expected, found = (KMeans(3, init=rows[:3], tol=0).fit(X) for X in (rows, spread(rows)))
    assert (found.converged_, found.n_iter_) == (True, expected.n_iter_)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fit",
    [
        lambda X: KMeans(4, n_init=3, random_state=0).fit(X),
        lambda X: MiniBatchKMeans(4, random_state=0).fit(X),
        lambda X: MiniBatchKMeans(4, random_state=0).partial_fit(X),
    ],
    ids=["k-means", "mini-batch", "partial"],
)
def test_sorted_groups_are_found_from_its_own_start(spread, fit, rng):
    centres = [[0, 0, 0], [30, 0, 0], [0, 30, 0], [0, 0, 3000]]
    rows, truth = groups_around(centres, [15_000, 9000, 6000, 4], 1, rng, np.float32)
    assert same_groups(fit(spread(rows)).labels_, truth)


@pytest.mark.slow
def test_a_nan_is_located(spread, rng):
    rows = rng.random((900, 3))
    rows[700, 2] = np.nan
    with pytest.raises(
        ValueError, match=r"NaN at (row 700, column 2|data row 401 of .*part4\.\w+, column 'x2')"
    ):
        KMeans(3).fit(spread(rows))

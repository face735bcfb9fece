"""Mean shift, the choice of k, stability and automatic clustering on every source."""

import numpy as np
import pytest

from covey import AutoCluster, KMeans, MeanShift, choose_k, stability
from tests.samples import groups_around, same_groups

pytestmark = pytest.mark.filterwarnings("ignore:.*feature names")
CENTRES = [[0, 0, 0], [12, 0, 0], [0, 12, 0]]


@pytest.mark.slow
@pytest.mark.parametrize("bandwidth", [None, 3])
def test_mean_shift(spread, bandwidth, rng):
    rows, truth = groups_around(CENTRES, 200, 1, rng)
    expected, found = (MeanShift(bandwidth=bandwidth).fit(X) for X in (rows, spread(rows)))
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-8)
    assert same_groups(found.labels_, truth)
    assert found.summary_size_ == len(rows)


@pytest.mark.slow
def test_how_many_and_how_stable(spread, rng):
    rows, truth = groups_around(CENTRES, 200, 1, rng)
    X = spread(rows)
    choice = choose_k(X, 4)
    assert choice.k == 3
    assert choice.table["sse"] == pytest.approx(choose_k(rows, 4).table["sse"])
    assert same_groups(choice.model.labels_, truth)
    assert same_groups(AutoCluster().fit(X).labels_, truth)
    assert stability(KMeans(3), X, 1).jaccard.min() == 1


@pytest.mark.slow
def test_a_far_group_that_the_sample_misses(spread, rng):
    rows, truth = groups_around([[0, 0, 0, 0], [40, 0, 0, 0]], [20_000, 20], 1, rng)
    assert same_groups(AutoCluster().fit(spread(rows)).labels_, truth)

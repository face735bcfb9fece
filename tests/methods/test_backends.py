"""Seeding, the search, repair and `predict` all go through the back end, so another can serve."""

import numpy as np
import pytest

import covey
from covey.engine.methods.kmeans import backends
from tests.reference import kmeans as plain
from tests.reference.backend import PlainBackend
from tests.samples import groups_around, overlapping

COMPILED = [
    "covey.engine.methods.kmeans.seeding.add_seeds",
    "covey.engine.neighbours.centre_search.relabel",
    "covey.engine.neighbours.nearest_centre.distances_to_own",
    "covey.engine.kernels.kmeans.lloyd.assign",
    "covey.engine.kernels.kmeans.lloyd.iterate",
]


@pytest.fixture
def use_plain_backend(monkeypatch):
    def use():
        monkeypatch.setattr(backends, "BACKENDS", [PlainBackend])
        for kernel in COMPILED:
            monkeypatch.setattr(kernel, lambda *_: pytest.fail("This went round the back end."))

    return use


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_run_with_a_repair_ends_at_the_same_centres(metric, use_plain_backend, rng):
    rows, weights = overlapping(600, 4, 5, rng), rng.uniform(0.5, 2, 600)
    start = rows[[0, 1, 2, 3, 3]]
    model = covey.KMeans(5, init=start, tol=0, metric=metric)
    expected = model.fit(rows, sample_weight=weights).cluster_centers_
    use_plain_backend()
    np.testing.assert_allclose(model.fit(rows, sample_weight=weights).cluster_centers_, expected)
    assert model.cluster_sizes_.min() > 0


def test_the_whole_search_and_predict_need_nothing_else(use_plain_backend, rng):
    grid = 10.0 * np.indices((4, 4)).reshape(2, -1).T
    rows, _ = groups_around(grid, 20, 1.0, rng)
    expected = covey.KMeans(16, random_state=0).fit(rows).inertia_
    use_plain_backend()
    model = covey.KMeans(16, random_state=0).fit(rows)
    assert model.inertia_ == pytest.approx(expected)
    assert model.score(rows) == pytest.approx(-expected)
    assert np.array_equal(model.predict(rows), plain.nearest(rows, model.cluster_centers_))

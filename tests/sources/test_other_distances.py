"""K-medians and k-medoids on every source."""

import numpy as np
import pytest

from covey import KMedians, KMedoids, scan
from tests.reference import distances as plain
from tests.samples import groups_around, overlapping, same_groups, save

pytestmark = pytest.mark.filterwarnings("ignore:.*feature names")


@pytest.mark.slow
def test_a_small_input_gives_what_it_does_in_memory(spread, rng):
    rows, weights = overlapping(900, 4, 5, rng), rng.integers(3, size=900)
    X = spread(rows)
    for make in (KMedians, lambda **options: KMedoids(metric="cosine", **options)):
        expected = make(n_clusters=5, random_state=0).fit(rows, sample_weight=weights)
        found = make(n_clusters=5, random_state=0).fit(X, sample_weight=weights)
        assert np.array_equal(found.cluster_centers_, expected.cluster_centers_)
        assert np.array_equal(found.labels_, expected.labels_)
        assert (found.inertia_, found.n_samples_trained_) == (pytest.approx(expected.inertia_), 900)
    assert np.array_equal(found.medoid_indices_, expected.medoid_indices_)
    assert np.array_equal(found.predict(X), expected.labels_)
    assert np.array_equal(found.transform(X), expected.transform(rows))


@pytest.mark.slow
def test_medoids_of_a_sample_are_found_among_all_rows(spread, rng):
    rows, truth = groups_around([[0, 0], [30, 0], [0, 3000]], [6000, 3000, 4], 1, rng)
    model = KMedoids(3, sample_size=500, random_state=0).fit(spread(rows))
    assert same_groups(model.labels_, truth)
    assert np.array_equal(rows[model.medoid_indices_], model.cluster_centers_)


@pytest.mark.usefixtures("streaming")
def test_medians_of_a_long_file_come_from_a_sample(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("covey.engine.methods.kmedians._MOST_ROWS_OFF_MEMORY", 2000)
    rows, truth = groups_around([[0, 0], [30, 0], [0, 3000]], [20_000, 9000, 4], 1, rng)
    model = KMedians(3, random_state=0).fit(scan(save(rows, tmp_path / "rows.parquet")))
    assert same_groups(model.labels_, truth)
    assert model.n_samples_trained_ < 2500
    loss = plain.table(rows, model.cluster_centers_, "manhattan").min(axis=1).sum()
    assert model.inertia_ == pytest.approx(loss)
    assert loss < 1.01 * KMedians(3, random_state=0).fit(rows).inertia_


@pytest.mark.usefixtures("streaming")
def test_a_row_of_zeros_in_a_file_is_located(tmp_path, rng):
    rows = rng.random((900, 3))
    rows[700] = 0
    with pytest.raises(ValueError, match=r"data row 701 of .*rows\.csv is all zeros"):
        KMedoids(3, metric="cosine").fit(scan(save(rows, tmp_path / "rows.csv")))

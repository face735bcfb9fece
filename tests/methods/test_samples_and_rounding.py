"""A sample, rounding and the unit of the weights must not change the kind of answer."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import covey
from covey.engine.methods.density.dbscan import DBSCANMethod
from covey.engine.methods.density.hdbscan import HDBSCANMethod
from covey.engine.methods.density.rounding import rounding_steps
from covey.engine.methods.leiden.method import LeidenMethod
from covey.engine.methods.spectral.method import SpectralMethod
from covey.engine.notes import SmallClustersUnseen
from covey.engine.sources.memory import MemorySource


def flat_rows(rng, count):
    """Ten columns that say two things."""
    return rng.normal(size=(count, 2)) @ np.linalg.qr(rng.normal(size=(10, 2)))[0].T


def with_room_for(count, method, rows, weights=None):
    source = MemorySource(rows, weights)
    source.room = count / method.rows_within(1, rows.shape[1])
    return source


def test_rows_that_are_easy_to_search_are_all_fitted(rng, monkeypatch):
    monkeypatch.setattr("covey.engine.methods.row_method._AFFORDABLE_WORK", 10 * 2000**2)
    method, flat = DBSCANMethod(eps=0.1, compact=True), flat_rows(rng, 6000)
    fit = method.fit(MemorySource(flat))
    assert fit.trained_rows == 6000
    assert np.array_equal(fit.model.label(flat), covey.DBSCAN(0.1).fit_predict(flat))
    assert method.fit(MemorySource(rng.normal(size=(6000, 10)))).trained_rows < 4500


@pytest.mark.parametrize(("eps", "min_samples"), [(0.05, 5), (0.1, 20), (0.25, 100)])
def test_dbscan_on_a_sample_has_the_noise_of_all_rows(rng, eps, min_samples):
    rows = flat_rows(rng, 20_000)
    exact = np.mean(covey.DBSCAN(eps, min_samples=min_samples).fit_predict(rows) < 0)
    method = DBSCANMethod(eps=eps, min_samples=min_samples, compact=True)
    fit = method.fit(with_room_for(3000, method, rows))
    assert fit.trained_rows < 3300
    assert exact / 1.5 < np.mean(fit.model.label(rows) < 0) < exact * 1.5


def test_hdbscan_on_a_sample_takes_no_chance_clumps_for_clusters(rng):
    rows = rng.normal(size=(30_000, 2)) + 3.5 * np.eye(3, 2)[rng.integers(3, size=30_000)]
    method = HDBSCANMethod(min_cluster_size=50, compact=True)
    fit = method.fit(with_room_for(1500, method, rows))
    assert fit.model.n_clusters < 20  # A least size of 5 gives some 60.
    assert isinstance(fit.notes[-1], SmallClustersUnseen)


def test_leiden_on_a_sample_finds_about_as_many_clusters(rng):
    rows, method = rng.normal(size=(10_000, 2)), LeidenMethod(neighbours=100, compact=True)
    exact = method.fit(MemorySource(rows)).model.n_clusters
    sampled = method.fit(with_room_for(1000, method, rows)).model.n_clusters
    assert exact / 1.5 < sampled < exact * 1.5


def test_spectral_links_in_a_sample_reach_as_far(rng):
    rows, method = rng.normal(size=(5000, 2)), SpectralMethod(2, neighbours=100, compact=True)
    fit = method.fit(with_room_for(1000, method, rows))
    assert 17 < fit.graph.sum() / fit.trained_rows < 23


def labels_of(rows, **options):
    table = pl.DataFrame(rows, list("abcdefgh")[: rows.shape[1]], orient="row")
    return np.asarray(covey.analyze(table, report=False, **options).labels)


@pytest.fixture
def ratings(rng):
    truth = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    means = np.array([[1.5] * 4, [4.5] * 4, [1.5, 4.5] * 2])
    return np.rint(rng.normal(means[truth], 0.55)).clip(1, 5), truth


@pytest.mark.slow
@pytest.mark.parametrize("method", ["hdbscan", "dbscan"])
def test_common_ratings_are_no_groups(ratings, method):
    rows, truth = ratings
    labels = labels_of(rows, method=method)
    assert adjusted_rand_score(truth, labels) > 0.9
    assert np.array_equal(labels_of(rows[::-1], method=method), labels[::-1])


def test_estimators_and_a_given_radius_take_ratings_as_they_are(ratings):
    rows = ratings[0]
    assert covey.HDBSCAN(40).fit_predict(rows).max() > 8
    labels = labels_of(rows, method="dbscan", eps=0.5, scale=False)
    assert adjusted_rand_score(covey.DBSCAN(0.5).fit_predict(rows), labels) == 1


def test_only_coarse_rounding_is_undone(rng):
    rating, fine = rng.integers(5, size=2000), rng.normal(size=2000).round(3)
    flag, rare = rng.integers(2, size=2000), rng.poisson(0.05, 2000)
    assert rounding_steps(np.column_stack([rating, fine, flag, rare])).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("method", [None, "hdbscan", "dbscan", "leiden"])
@pytest.mark.parametrize("directions", [1, 3])
def test_rows_of_one_direction_are_one_group(rng, method, directions):
    truth = rng.integers(directions, size=600)
    rows = rng.uniform(1, 9, (600, 1)) * rng.uniform(1, 9, (directions, 4))[truth]
    labels = labels_of(rows, method=method, metric="cosine", scale=False)
    assert labels.min() == 0
    assert adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("method", ["k-means", "k-medoids", "spectral", "agglomerative"])
def test_more_clusters_than_directions_are_refused(rng, method):
    rows = rng.uniform(1, 9, (300, 1)) * [1, 2, 3.3]
    with pytest.raises(covey.InputError, match="1 direction"):
        labels_of(rows, k=3, method=method, metric="cosine", scale=False)


@pytest.mark.slow
@pytest.mark.parametrize("eps", [None, 0.15])
@pytest.mark.parametrize("unit", [1000, 0.001])
def test_dbscan_ignores_the_unit_of_the_weights(rng, eps, unit):
    rows = rng.normal(size=(900, 2)) + 6 * rng.integers(2, size=(900, 1))
    weights = rng.integers(4, size=900)
    plain, scaled = (
        labels_of(np.c_[rows, each], method="dbscan", eps=eps, row_weight="c", scale=False)
        for each in (weights, weights * unit)
    )
    assert plain.min() < 0 < plain.max()
    assert adjusted_rand_score(plain, scaled) == 1


def test_dbscan_on_a_sample_ignores_the_unit_of_the_weights(rng):
    rows, weights = rng.normal(size=(6000, 2)), rng.integers(4, size=6000).astype(float)
    method = DBSCANMethod(eps=0.1, compact=True)
    plain, scaled = (
        method.fit(with_room_for(1500, method, rows, each)).model.label(rows)
        for each in (weights, weights * 1000)
    )
    assert plain.min() < 0
    assert np.array_equal(plain, scaled)

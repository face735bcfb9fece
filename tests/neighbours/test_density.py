"""DBSCAN and HDBSCAN against the whole table of distances, and against scikit-learn."""

import numpy as np
import pytest
import sklearn.cluster
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

import covey
from tests.reference import density as reference
from tests.samples import same_groups


@pytest.mark.slow
@pytest.mark.parametrize(("share", "min_samples"), [(0.005, 3), (0.03, 12), (0.3, 1), (1, 4)])
def test_dbscan_is_as_defined(rows, share, min_samples):
    table = reference.distance_table(rows)
    radius = 1.0001 * np.quantile(table, share) or 1e-130
    labels, core = reference.dbscan(table, radius, min_samples)
    model = covey.DBSCAN(radius, min_samples=min_samples).fit(rows)
    assert np.array_equal(model.labels_, labels)
    assert np.array_equal(model.core_sample_indices_, np.flatnonzero(core))
    assert np.array_equal(model.predict(rows), labels)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "min_samples"), [(2, 1), (8, 3)])
def test_hdbscan_is_as_defined(rows, size, min_samples):
    rows = rows[-120:]
    table = reference.distance_table(rows)
    model = covey.HDBSCAN(size, min_samples).fit(rows)
    expected = reference.hdbscan(table, size, min_samples) if table.any() else np.zeros(len(rows))
    assert np.array_equal(model.labels_, expected)
    assert np.array_equal(model.predict(rows), expected)


@pytest.mark.parametrize("eps", [0.3, 0.4, 0.5, 0.7])
def test_rows_at_exactly_the_radius_count_as_in_scikit_learn(eps):
    rows = load_iris().data
    ours, theirs = covey.DBSCAN(eps).fit(rows), sklearn.cluster.DBSCAN(eps).fit(rows)
    core = theirs.core_sample_indices_
    assert np.array_equal(ours.core_sample_indices_, core)
    assert np.array_equal(ours.components_, theirs.components_)
    assert np.array_equal(ours.labels_[core], theirs.labels_[core])
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert np.array_equal(ours.predict(rows), ours.labels_)


def test_a_weight_is_a_count_of_repeats(rng):
    rows, weights = rng.standard_normal((500, 2)), rng.integers(4, size=500)
    weighted = covey.DBSCAN(0.2, min_samples=8).fit(rows, sample_weight=weights)
    repeated = covey.DBSCAN(0.2, min_samples=8).fit(rows.repeat(weights, axis=0))
    assert weighted.labels_.max() > 2
    assert np.array_equal(weighted.labels_, repeated.predict(rows))


def test_copies_link_though_the_first_of_them_weigh_nothing():
    rows = np.repeat([[0.0], [1], [2], [2.9]], [60, 60, 60, 1], axis=0)
    weights = np.arange(181) % 60 >= 10
    assert not covey.DBSCAN(1).fit(rows, sample_weight=weights).labels_.any()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"cluster_selection_epsilon": 0.6},
        {"max_cluster_size": 150},
        {"allow_single_cluster": True, "min_cluster_size": 400},
        {"metric": "cosine"},
    ],
)
def test_without_ties_hdbscan_is_scikit_learns(options):
    """With one sample to a core, no two edges are equally long."""
    rows = make_blobs(700, 3, centers=9, cluster_std=0.7, random_state=3)[0]
    options = {"min_cluster_size": 8, "min_samples": 1, "store_centers": "both"} | options
    ours = covey.HDBSCAN(**options).fit(rows)
    theirs = sklearn.cluster.HDBSCAN(**options, copy=True).fit(rows)
    assert same_groups(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_, atol=1e-6)
    assert same_groups(ours.dbscan_clustering(0.5), theirs.dbscan_clustering(0.5))
    if "metric" not in options:
        for name in ("centroids_", "medoids_"):
            centres = (np.sort(getattr(model, name), axis=0) for model in (ours, theirs))
            np.testing.assert_allclose(*centres)


@pytest.mark.parametrize("alpha", [1, 1.5])
def test_with_ties_it_is_close(alpha):
    rows = make_blobs(2000, 2, centers=9, cluster_std=0.6, random_state=3)[0]
    ours = covey.HDBSCAN(30, 10, alpha=alpha).fit(rows)
    theirs = sklearn.cluster.HDBSCAN(30, 10, alpha=alpha, copy=True).fit(rows)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.99
    lengths = np.sort(theirs._single_linkage_tree_["value"])
    np.testing.assert_allclose(ours._fit.hierarchy.spanning.lengths, lengths)

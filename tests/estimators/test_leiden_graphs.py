"""Leiden on a graph that is given, and its choice of a resolution."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import covey


def on_graph(graph, resolution=1.0):
    return covey.Leiden(resolution, metric="precomputed", random_state=0).fit(graph)


@pytest.fixture
def weighted(rng):
    """Only the weights show the groups, and all are below a half."""
    truth = np.arange(120) % 4
    links = np.triu(rng.random((120, 120)) < 0.3, 1)
    upper = links * np.where(truth[:, None] == truth, 0.3, 0.01) * rng.uniform(0.5, 1, links.shape)
    return upper + upper.T, truth


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_the_weights_count_in_any_unit(weighted, unit):
    graph, truth = weighted
    model = on_graph(sparse.csr_matrix(graph * unit))
    assert adjusted_rand_score(truth, model.labels_) == 1
    degrees = graph.sum(axis=1)
    surplus = graph - np.outer(degrees, degrees) / degrees.sum()
    assert model.modularity_ == pytest.approx(surplus[truth[:, None] == truth].sum() / graph.sum())


def test_the_form_of_the_matrix_changes_nothing(weighted):
    graph, _ = weighted
    with_zeros = sparse.csr_array(graph + 1)
    with_zeros.data[:] = graph.ravel()
    forms = [sparse.coo_array(np.triu(graph)), graph + np.eye(120), with_zeros]
    for form in forms:
        assert np.array_equal(on_graph(form).labels_, on_graph(graph).labels_)
    assert np.array_equal(with_zeros.data, graph.ravel())


@pytest.mark.parametrize("resolution", [1, "auto"])
@pytest.mark.parametrize("n", [1, 5])
def test_rows_with_no_links_stand_alone(resolution, n):
    assert on_graph(sparse.csr_array((n, n)), resolution).n_clusters_ == n


def test_the_resolution_is_chosen_to_suit_the_groups():
    for k, columns in [(3, 2), (25, 10)]:
        rows, truth = make_blobs(1000, columns, centers=k, random_state=1)
        model = covey.Leiden("auto", n_neighbors=10, random_state=0).fit(rows)
        assert adjusted_rand_score(truth, model.labels_) > 0.99
        again = covey.Leiden(model.resolution_, n_neighbors=10, random_state=0).fit(rows)
        assert np.array_equal(again.labels_, model.labels_)


def test_no_resolution_is_stable_in_noise(rng):
    graph = covey.kneighbors_graph(rng.standard_normal((600, 8)), 10)
    assert on_graph(graph, "auto").n_clusters_ == 1 < on_graph(graph).n_clusters_


def test_misuse(weighted):
    graph, _ = weighted
    for call, message in [
        (lambda: on_graph(graph[:5]), "square"),
        (lambda: on_graph(-graph), "at least 0"),
        (lambda: on_graph(graph, "best"), "'auto' or a number"),
        (lambda: on_graph(graph).predict(graph), "labels_"),
        (lambda: on_graph(graph).fit(graph, sample_weight=np.ones(120)), "sample_weight"),
    ]:
        with pytest.raises(covey.InputError, match=message):
            call()
    with pytest.warns(UserWarning, match="distances") as caught:
        on_graph(cdist(graph, graph))
    assert caught[0].filename == __file__

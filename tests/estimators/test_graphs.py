"""Spectral clustering and Leiden."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigh, subspace_angles
from scipy.sparse.csgraph import connected_components, laplacian
from sklearn import cluster
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

import covey
from covey import Leiden, SpectralClustering
from covey.engine.methods.leiden import communities
from covey.engine.methods.leiden.communities import leiden_labels, modularity, network_of
from covey.engine.methods.spectral.assignment import polished
from covey.engine.methods.spectral.embedding import spectral_embedding
from covey.engine.neighbours.affinity_graph import affinity_graph
from covey.engine.neighbours.graph import nearest_neighbours
from tests.reference import graphs as reference
from tests.samples import groups_around, overlapping, same_groups


def graph_of(rows, k=9):
    return affinity_graph(nearest_neighbours(rows, k).indices)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 5, 20])
@pytest.mark.parametrize("shape", [(30, 2), (700, 2), (700, 30)])
@pytest.mark.parametrize("gap", [0, 100], ids=["connected", "in three pieces"])
def test_the_embedding_is_that_of_a_dense_solver(rng, shape, count, gap):
    graph = graph_of(rng.standard_normal(shape) + gap * (np.arange(shape[0]) % 3)[:, None], 6)
    found = spectral_embedding(graph, count, tolerance=1e-6)
    values, vectors = eigh(laplacian(graph.toarray()), np.diag(graph.sum(axis=1)))
    assert found.converged
    np.testing.assert_allclose(found.eigenvalues, values[:count], atol=1e-8)
    assert subspace_angles(found.vectors, vectors[:, : max(count, 3)]).max() < 1e-3


def test_the_graph_is_scikit_learns_and_the_cut_no_worse(rng):
    rows = overlapping(1500, 5, 3, rng)
    ours = SpectralClustering(6, random_state=0).fit(rows)
    theirs = cluster.SpectralClustering(6, affinity="nearest_neighbors", random_state=0).fit(rows)
    assert ours.affinity_matrix_.indices.dtype == theirs.affinity_matrix_.indices.dtype
    graph = ours.affinity_matrix_.toarray()
    assert np.array_equal(graph + np.eye(1500), theirs.affinity_matrix_.toarray())
    ours, theirs = (reference.normalised_cut(graph, model.labels_) for model in (ours, theirs))
    assert ours < theirs


def test_after_polishing_no_single_move_lowers_the_cut(rng):
    graph = graph_of(rng.standard_normal((120, 2)), 5)
    labels, table = polished(graph, rng.integers(4, size=120)), graph.toarray()
    cut = reference.normalised_cut(table, labels)
    assert set(labels) == {0, 1, 2, 3}
    for node, neighbour in zip(*table.nonzero(), strict=True):
        moved = np.where(np.arange(120) == node, labels[neighbour], labels)
        assert reference.normalised_cut(table, moved) > cut - 1e-9


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize("options", [{}, {"gamma": 60}, {"n_neighbors": 30}])
def test_rings_that_touch_are_told_apart(assign_labels, options):
    rows, ring = make_circles(600, factor=0.4, noise=0.05, random_state=0)
    bridge = np.c_[np.linspace(0.4, 1, 8), np.zeros(8)]
    model = SpectralClustering(2, assign_labels=assign_labels, random_state=0, **options)
    assert same_groups(model.fit_predict(np.r_[rows, bridge] + 1e8)[:600], ring)
    assert connected_components(model.affinity_matrix_)[0] == 1


def test_more_pieces_than_clusters_are_joined_by_nearness(rng):
    sizes = [90, 80, 20, 30, 40]
    rows = rng.uniform(size=(sum(sizes), 2)) + np.repeat([0, 5, 100, 105, 300], sizes)[:, None]
    labels = SpectralClustering(3, random_state=0).fit_predict(rows)
    assert same_groups(labels, np.repeat([0, 0, 1, 1, 2], sizes))


def test_precomputed_affinities_and_neighbours(rng):
    rows, truth = groups_around([0, 5, 10], 50, 0.6, rng)
    lists = kneighbors_graph(rows, 20, mode="distance")
    for affinity, matrix in [
        ("precomputed", rbf_kernel(rows)),
        ("precomputed", sparse.coo_array(rbf_kernel(rows))),
        ("precomputed_nearest_neighbors", lists),
    ]:
        model = SpectralClustering(3, affinity=affinity, random_state=0)
        assert same_groups(model.fit_predict(matrix), truth)
    with pytest.raises(covey.InputError, match="at least 0"):
        SpectralClustering(2, affinity="precomputed").fit(-np.ones((4, 4)))
    with pytest.raises(covey.InputError, match="square"):
        SpectralClustering(2, affinity="precomputed").fit(np.ones((4, 3)))


def test_requests_past_a_limit_are_refused():
    rows = np.arange(10_001.0)[:, None]
    with pytest.raises(covey.InputError, match=r"at most 10,000.*nearest_neighbors"):
        SpectralClustering(affinity="rbf").fit(rows)
    with pytest.raises(covey.InputError, match=r"at most 1,000.*Leiden"):
        SpectralClustering(1001).fit(rows)


@pytest.mark.parametrize("resolution", [0.2, 1, 4])
@pytest.mark.parametrize("columns", [2, 12])
def test_leiden_does_as_well_as_plain_louvain_and_keeps_clusters_connected(
    rng, columns, resolution
):
    rows = overlapping(400, columns, 4, rng)
    model, graph = Leiden(resolution, random_state=0).fit(rows), graph_of(rows, 30).toarray()
    labels = model.labels_
    assert model.modularity_ == pytest.approx(reference.modularity(graph, labels, resolution))
    louvain = reference.louvain(graph, resolution)
    assert model.modularity_ > reference.modularity(graph, louvain, resolution) - 0.003
    assert connected_components(graph * (labels[:, None] == labels))[0] == model.n_clusters_
    assert (np.diff(np.bincount(labels)) <= 0).all()


def test_leiden_finds_a_ring_of_cliques_at_a_high_enough_resolution():
    graph = np.kron(np.eye(30), 1 - np.eye(5))
    lasts = np.arange(4, 150, 5)
    graph[lasts, (lasts + 1) % 150] = graph[(lasts + 1) % 150, lasts] = 1
    network = network_of(sparse.csr_array(graph))
    assert same_groups(leiden_labels(network, 2), np.arange(150) // 5)
    assert leiden_labels(network, 1).max() < 20  # Modularity's limit: neighbouring cliques pair up.
    assert leiden_labels(network, 1e-6).max() == 0
    assert leiden_labels(network, 1e6).max() == 149


def test_leiden_never_loses_by_iterating_and_ignores_how_its_work_is_cut(rng, monkeypatch):
    network = network_of(graph := graph_of(overlapping(2000, 4, 5, rng)))
    found = [leiden_labels(network, iterations=count) for count in (1, 2, 3, 4)]
    assert (np.diff([modularity(graph, labels) for labels in found]) >= 0).all()
    monkeypatch.setattr(communities, "_EDGES_AT_ONCE", 500)
    assert np.array_equal(leiden_labels(network, iterations=4), found[-1])


def test_leiden_takes_a_few_much_repeated_rows_for_the_groups():
    values = np.tile([0.0, 1, 5], 100)
    assert same_groups(Leiden(random_state=0).fit_predict(values[:, None]), values)

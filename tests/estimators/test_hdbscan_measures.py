"""What HDBSCAN offers to users of the hdbscan package, against plain references."""

import pickle

import numpy as np
import pytest
import sklearn.cluster
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.sparse import block_diag, csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import covey
from tests.reference import density as reference
from tests.samples import same_groups

ATTRIBUTES = ["outlier_scores_", "cluster_persistence_", "exemplars_", "relative_validity_"]
NEW_ROW_METHODS = ["predict_strength", "predict_outlier_score", "predict_proba"]


def blobs(rows=240):
    return make_blobs(rows, 2, centers=5, cluster_std=0.9, random_state=2)[0]


@pytest.mark.parametrize(
    "options", [{}, {"cluster_selection_method": "leaf"}, {"max_cluster_size": 12}], ids=str
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_measures_are_as_defined(options, metric):
    rows = blobs()
    model = covey.HDBSCAN(6, 3, metric=metric, **options).fit(rows)
    tree, chosen = model.condensed_tree_, model.chosen_clusters_
    assert len(chosen) > 2
    assert_allclose(model.outlier_scores_, reference.outlier_scores(tree))
    assert_allclose(model.cluster_persistence_, [reference.persistence(tree, c) for c in chosen])
    table = reference.distance_table(rows, metric=metric)
    soft_labels = reference.soft_labels(table, tree, chosen)
    assert_allclose(model.predict_proba(rows), soft_labels, atol=1e-9)
    if metric == "cosine":
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    for found, cluster in zip(model.exemplars_, chosen, strict=True):
        assert_allclose(found, rows[reference.exemplars(tree, cluster)])


@pytest.mark.parametrize(
    ("points", "options", "expected"),
    [
        # The longest inner edges are 2 and 1, and the clusters are 7 apart.
        ([0, 1, 3, 10, 11, 12, 50], {}, 3 / 7 * 5 / 7 + 3 / 7 * 6 / 7),
        # Only noise links them, so they count as twice the longest edge apart.
        ([0, 1, 3, 8, 13, 14, 15], {}, 3 / 7 * 8 / 10 + 3 / 7 * 9 / 10),
        # An only cluster is twice as far from the rest as the nearest noise is.
        ([-9, 0, 1, 2, 6], {"allow_single_cluster": True}, 3 / 5 * 7 / 8),
        ([0, 5], {}, 0),
    ],
)
def test_relative_validity_by_hand(points, options, expected):
    model = covey.HDBSCAN(3, 1, **options).fit(np.reshape(points, (-1, 1)))
    assert model.relative_validity_ == pytest.approx(expected)


@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0.8}, {"metric": "cosine"}, {"metric": "haversine"}], ids=str
)
def test_fitted_rows_are_placed_where_the_fit_had_them(options):
    rows = blobs() / 20
    model = pickle.loads(pickle.dumps(covey.HDBSCAN(10, 5, **options).fit(rows)))
    assert_allclose(model.predict_strength(rows), model.probabilities_)
    assert_allclose(model.predict_outlier_score(rows), model.outlier_scores_, atol=1e-12)


def test_new_rows_fade_as_they_leave_a_cluster():
    model = covey.HDBSCAN(3, 2).fit([[0], [1], [2], [20], [21], [22]])
    new = [[1.5], [4], [7], [-100], [1e140]]
    assert model.predict(new).tolist() == [0, 0, 0, -1, -1]
    # The second nearest fitted rows are 0.5, 3, 6 and 101 away, and the clusters end at 1.
    assert_allclose(model.predict_strength(new), [1, 1 / 3, 1 / 6, 0, 0])
    assert_allclose(model.predict_outlier_score(new), [0, 2 / 3, 5 / 6, 100 / 101, 1])
    shares = model.predict_proba(new)
    assert_allclose(shares.sum(axis=1), [1, 1 / 3, 1 / 6, 1 / 101, 0], atol=1e-12)
    assert (shares[:4, 0] > shares[:4, 1]).all()


@pytest.mark.parametrize(
    "rows",
    [
        np.ones((40, 3)),
        np.ones((1, 2)),
        np.eye(3),
        np.repeat([[2.0], [7.0]], 30, axis=0),
        blobs().round(),
        blobs().astype(np.float32) * 1e-20,
    ],
)
def test_odd_inputs_give_figures_within_their_ranges(rows):
    model = covey.HDBSCAN().fit(rows)
    shares = model.predict_proba(rows)
    assert shares.shape == (len(rows), len(model.exemplars_))
    for figures in (
        model.outlier_scores_,
        model.cluster_persistence_,
        model.predict_strength(rows + 0.1),
        model.predict_outlier_score(rows + 0.1),
        shares.sum(axis=1),
        np.abs(model.relative_validity_),
    ):
        assert ((figures >= 0) & (figures < 1 + 1e-12)).all()


def test_copies_do_not_make_outliers_of_their_neighbours():
    rows = blobs()
    with_copies = covey.HDBSCAN(15, 5).fit(np.vstack([rows, rows[[0] * 15]]))
    assert with_copies.condensed_tree_.row_exits.min() == 0
    assert np.median(with_copies.outlier_scores_) < 0.3


def test_rows_of_zeros_belong_nowhere(monkeypatch):
    rows = blobs()
    given = np.insert(rows, 5, 0, axis=0)
    without, model = (covey.HDBSCAN(15, metric="cosine").fit(X) for X in (rows, given))
    assert np.array_equal(model.outlier_scores_, np.insert(without.outlier_scores_, 5, 1))
    cut = np.insert(without.dbscan_clustering(0.001), 5, -1)
    assert np.array_equal(model.dbscan_clustering(0.001), cut)
    monkeypatch.setattr("covey.estimators.density._MOST_DENSIFIED", 200)
    for name, of_zeros in zip(NEW_ROW_METHODS, [0, 1, 0], strict=True):
        expected = np.insert(getattr(without, name)(rows), 5, of_zeros, axis=0)
        assert_allclose(getattr(model, name)(csr_array(given)), expected)


def test_attributes_wait_until_they_are_read_and_follow_a_new_fit():
    model = covey.HDBSCAN(10)
    for name in ATTRIBUTES:
        with pytest.raises(NotFittedError):
            getattr(model, name)
    assert not set(ATTRIBUTES) & set(vars(model.fit(blobs())))
    assert len(model.outlier_scores_) == 240
    assert len(model.fit(blobs(100)).outlier_scores_) == 100


def test_a_fit_by_scikit_learn_says_what_it_lacks():
    model = covey.HDBSCAN(10).fit(blobs()).set_params(metric="manhattan").fit(blobs())
    for name in ATTRIBUTES:
        with pytest.raises(AttributeError, match=f"scikit-learn, which gives no {name}"):
            getattr(model, name)
    for name in NEW_ROW_METHODS:
        with pytest.raises(covey.InputError, match="euclidean or cosine"):
            getattr(model, name)(blobs())


@pytest.mark.slow
def test_after_a_sample_rows_are_scored_as_new_ones(tmp_path, streaming, monkeypatch):
    monkeypatch.setattr("covey.engine.methods.density.defaults.MOST_ROWS", 500)
    np.save(tmp_path / "rows.npy", rows := blobs(5000))
    model = covey.HDBSCAN(200).fit(scan := covey.scan(tmp_path / "rows.npy"))
    with pytest.raises(AttributeError, match="predict_outlier_score"):
        _ = model.outlier_scores_
    for name in NEW_ROW_METHODS:
        assert np.array_equal(getattr(model, name)(scan), getattr(model, name)(rows))


@pytest.mark.slow
def test_dask_rows_get_soft_labels(client):
    import dask.array

    model = covey.HDBSCAN(10).fit(rows := blobs())
    found = model.predict_proba(dask.array.from_array(rows, chunks=(100, 2)))
    assert np.array_equal(found.compute(), model.predict_proba(rows))


@pytest.mark.parametrize("metric", [{}, {"metric": "manhattan"}], ids=str)
def test_the_packages_keywords_for_speed_change_nothing(metric):
    keywords = {
        "prediction_data": True,
        "gen_min_span_tree": True,
        "approx_min_span_tree": False,
        "core_dist_n_jobs": -1,
        "algorithm": "best",
        "max_cluster_size": 0,
        "memory": "cache",
    }
    plain = covey.HDBSCAN(10, **metric).fit_predict(blobs())
    assert np.array_equal(covey.HDBSCAN(10, **metric, **keywords).fit_predict(blobs()), plain)


@pytest.mark.parametrize("name", ["minkowski", "p"])
def test_p_is_the_power_of_minkowski(name):
    first_power = covey.HDBSCAN(10, metric=name, p=1).fit(blobs())
    manhattan = covey.HDBSCAN(10, metric="manhattan").fit(blobs())
    assert_allclose(first_power.probabilities_, manhattan.probabilities_)


def test_clusters_that_part_too_early_give_way():
    rows = np.reshape([0, 1, 2, 3.5, 4.5, 5.5, 30, 31, 32], (-1, 1))
    assert covey.HDBSCAN(3, 1).fit_predict(rows).tolist() == [0] * 6 + [1] * 3
    limited = covey.HDBSCAN(3, 1, cluster_selection_epsilon_max=10)
    assert limited.fit_predict(rows).tolist() == [0] * 3 + [1] * 3 + [-1] * 3


def of_distances(*sizes, **options):
    return covey.HDBSCAN(*sizes, metric="precomputed", **options)


def all_stored(table):
    """With its zeros, which the usual conversion drops."""
    return csr_array((table.ravel(), np.indices(table.shape).reshape(2, -1)))


@pytest.mark.parametrize("form", [np.array, all_stored])
@pytest.mark.parametrize("alpha", [1, 2])
@pytest.mark.parametrize("rows", [blobs(300), blobs(300).round()], ids=["distinct", "copies"])
def test_distances_give_what_the_rows_do(form, alpha, rows):
    given = form(reference.distance_table(rows))
    before = given.copy()
    model = of_distances(10, 4, alpha=alpha).fit(given)
    of_rows = covey.HDBSCAN(10, 4, alpha=alpha).fit(rows)
    assert np.array_equal(model.labels_, of_rows.labels_)
    for name in ("probabilities_", "outlier_scores_", "cluster_persistence_"):
        assert_allclose(getattr(model, name), getattr(of_rows, name), atol=1e-12)
    assert not (given != before).sum()
    with pytest.raises(covey.InputError, match="New rows"):
        model.predict(given)


def test_without_ties_a_sparse_matrix_gives_scikit_learns_clusters():
    graph = covey.kneighbors_graph(blobs(), 100, mode="distance")
    graph = graph.maximum(graph.T)
    theirs = sklearn.cluster.HDBSCAN(10, 1, metric="precomputed", copy=True)
    graph.setdiag(1e-300)  # scikit-learn counts a row among its neighbours only if it is stored.
    assert same_groups(of_distances(10, 1).fit_predict(graph), theirs.fit_predict(graph))


def test_a_graph_of_neighbours_in_pieces_is_clustered(rng):
    rows, truth = make_blobs(300, 2, centers=[[0, 0], [50, 0], [0, 50]], random_state=0)
    graph = covey.kneighbors_graph(rows, 10, mode="distance")
    # A pair is too small a piece, and the last row has no distances at all.
    graph = block_diag([graph, [[0, 1], [1, 0]], [[0]]])
    model = of_distances(30, 5).fit(graph)
    assert same_groups(model.labels_[:300], truth)
    assert model.labels_[300:].tolist() == [-1] * 3
    assert model.outlier_scores_[300:].tolist() == [1] * 3
    assert_allclose(model.probabilities_[:300], covey.HDBSCAN(30, 5).fit(rows).probabilities_)
    assert 0 < model.relative_validity_ < 1
    assert (model.cluster_persistence_ > 0).all()
    ax = covey.plot.condensed_tree(model, ax=Figure().subplots())
    assert np.isfinite(ax.get_ylim()).all()

    dense = np.where(graph.toarray() > 0, graph.toarray(), np.inf)
    np.fill_diagonal(dense, 0)
    assert np.array_equal(of_distances(30, 5).fit_predict(dense), model.labels_)


def test_pieces_that_are_too_small_are_never_one_cluster():
    pairs = block_diag([[[0, 1], [1, 0]]] * 5)
    assert set(of_distances(3, 2, allow_single_cluster=True).fit_predict(pairs)) == {-1}


def changed(table, row, column, value):
    table = table.copy()
    table[row, column] = value
    return table


TABLE = cdist(blobs(20), blobs(20))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (TABLE[:, :9], "must be square"),
        (csr_array(TABLE[:, :9]), "must be square"),
        (changed(TABLE, 3, 4, 99), r"symmetric, but X\[3, 4\] is 99"),
        (changed(TABLE, 3, 4, -1), "row 3, column 4 is -1"),
        (changed(TABLE, 3, 4, np.nan), "NaN at row 3, column 4"),
        (csr_array(changed(TABLE, 3, 4, np.nan)), r"X\[3, 4\] is nan"),
        (np.exp(-TABLE), "similarities"),
        (csr_array(np.exp(-TABLE)), "similarities"),
        (csr_array(np.eye(20, k=1)), "distances to 4 others, but none has more than 2"),
    ],
)
def test_bad_distances_are_named(given, message):
    with pytest.raises(covey.InputError, match=message):
        of_distances().fit(given)

"""The public graph, and the searches that only large inputs get."""

import numpy as np
import pytest
import sklearn.neighbors
from scipy.sparse import csr_matrix

import covey
from covey.engine.neighbours.exact import rows_met
from covey.engine.neighbours.graph import nearest_neighbours
from covey.engine.neighbours.index import build_index
from covey.engine.neighbours.spanning_tree import spanning_tree
from tests.reference import density as reference
from tests.samples import overlapping


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["minkowski", "cosine", "manhattan"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_the_graph_is_scikit_learns(rng, metric, include_self, mode):
    rows, options = rng.standard_normal((90, 20)), {"include_self": include_self, "mode": mode}
    ours = covey.kneighbors_graph(rows, 4, metric=metric, **options)
    theirs = sklearn.neighbors.kneighbors_graph(rows, 4, metric=metric, **options)
    assert type(ours) is type(theirs)
    assert np.array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


def test_few_rows_get_all_the_others_and_copies_are_stored():
    assert covey.kneighbors_graph(np.ones((3, 1)), 9, mode="distance").nnz == 6
    assert covey.kneighbors_graph([[1.0]], 2).nnz == 0
    assert covey.kneighbors_graph(csr_matrix(np.eye(3)), 1).nnz == 3


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, "row 1, column 1"),
        ([[1, 2], [0, 0]], {"metric": "cosine"}, "row 1 is all zeros"),
        ([[1], [2]], {"n_neighbors": 0}, "n_neighbors"),
        ([[1], [2]], {"mode": "weights"}, "mode"),
    ],
)
def test_bad_requests_are_named(rows, options, message):
    with pytest.raises(covey.InputError, match=message):
        covey.kneighbors_graph(rows, **{"n_neighbors": 1} | options)


@pytest.mark.parametrize("k", [1, 7, 40])
def test_all_pairs_give_what_the_tree_gives(rows, k, monkeypatch):
    by_tree, spanning = nearest_neighbours(rows, k), spanning_tree(rows, k)
    monkeypatch.setattr("covey.engine.neighbours.exact._LEAST_PAIRS_WORK", 0)
    monkeypatch.setattr("covey.engine.neighbours.all_pairs._MOST_BLOCK", 100)
    monkeypatch.setattr("covey.engine.neighbours.exact.rows_met", lambda *_: np.inf)
    by_pairs = nearest_neighbours(rows, k)
    assert np.array_equal(by_pairs.indices, by_tree.indices)
    assert np.array_equal(by_pairs.distances, by_tree.distances)
    assert np.array_equal(spanning_tree(rows, k).lengths, spanning.lengths)


@pytest.mark.slow
def test_all_pairs_rank_rows_that_rounding_cannot(rng, monkeypatch):
    """Each row has many others at distances that differ by less than 16 bits can show."""
    rows = rng.integers(2, size=(2500, 20)) + 1e-6 * rng.standard_normal((2500, 20))
    rows[::2] += 3 * np.eye(20)[rng.integers(5, size=1250)]
    monkeypatch.setattr("covey.engine.neighbours.exact._LEAST_PAIRS_WORK", 0)
    monkeypatch.setattr("covey.engine.neighbours.exact.rows_met", lambda *_: np.inf)
    monkeypatch.setattr("covey.engine.neighbours.all_pairs._MOST_CELLS", 7)
    table = reference.distance_table(rows)
    assert np.array_equal(nearest_neighbours(rows, 9).indices, reference.neighbours(table, 9)[0])
    lengths = reference.spanning_lengths(reference.mutual_reachability(table, 3))
    np.testing.assert_allclose(spanning_tree(rows, 3).lengths, lengths, rtol=1e-13)


@pytest.mark.slow
@pytest.mark.parametrize("k", [6, 150])
def test_approximate_lists_are_whole_and_truly_measured(rows, k):
    found, table = nearest_neighbours(rows, k, exact=False), reference.distance_table(rows)
    listed = np.sort(np.column_stack([np.arange(len(rows)), found.indices]))
    assert (np.diff(listed) > 0).all()
    true = np.take_along_axis(table, found.indices, axis=1)
    np.testing.assert_allclose(found.distances, true, rtol=1e-13)
    assert (np.diff(found.distances) >= 0).all()
    assert found.recall > 0.95


def test_past_a_size_the_graph_is_approximate_and_says_how_good_it_is(rng, monkeypatch):
    rows = overlapping(8000, 24, 15, rng, np.float32)
    exact = covey.kneighbors_graph(rows, 10)
    monkeypatch.setattr("covey.engine.neighbours.graph._EXACT_WORK", 0)
    monkeypatch.setattr("covey.engine.neighbours.approximate._MOST_ROWS_MET", 2000)
    with pytest.warns(UserWarning, match=r"approximate: it has about 9[5-8]%"):
        approximate = covey.kneighbors_graph(rows, 10)
    assert 0.94 < approximate.multiply(exact).sum() / exact.sum() < 0.99


@pytest.mark.parametrize(("columns", "distinct"), [(2, 50_000), (2, 3), (40, 3)])
def test_a_row_meets_few_others_in_few_columns_or_among_copies(rng, columns, distinct):
    rows = rng.standard_normal((distinct, columns))[np.arange(50_000) % distinct]
    assert rows_met(build_index(rows), 10) < 1000

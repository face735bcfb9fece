"""The search and the spanning tree against the whole table of distances."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, is_valid_linkage, linkage

from covey.engine.neighbours.graph import nearest_among, nearest_neighbours, searchable
from covey.engine.neighbours.index import build_index
from covey.engine.neighbours.spanning_tree import spanning_tree
from tests.reference import density as reference


@pytest.mark.slow
@pytest.mark.parametrize("k", [1, 10, 70])
def test_neighbours_are_the_nearest_and_ties_go_to_the_lowest_row(rows, k):
    found = nearest_neighbours(rows, k)
    indices, distances = reference.neighbours(reference.distance_table(rows), min(k, len(rows) - 1))
    assert found.exact
    np.testing.assert_allclose(found.distances, distances, rtol=1e-13)
    assert np.array_equal(found.indices, indices)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_new_rows_are_searched_among_fitted_ones(rows, dtype):
    fitted, new = rows[::2], rows[1:-1:2].astype(dtype)
    found = nearest_among(fitted, new, 5)
    table = reference.distance_table(new, fitted)
    indices, distances = reference.neighbours(table, 5, leave_out_self=False)
    np.testing.assert_allclose(found.distances, distances, rtol=1e-13)
    assert np.array_equal(found.indices, indices)


@pytest.mark.slow
@pytest.mark.parametrize("min_samples", [1, 5, 50])
@pytest.mark.parametrize("listed", [None, 8])
def test_the_spanning_tree_is_the_shortest(rows, min_samples, listed):
    given = listed and nearest_neighbours(rows, listed)
    tree = spanning_tree(rows, min_samples, neighbours=given)
    table = reference.mutual_reachability(reference.distance_table(rows), min_samples)
    np.testing.assert_allclose(tree.lengths, reference.spanning_lengths(table), rtol=1e-13)
    np.testing.assert_allclose(tree.lengths, table[*tree.edges.T], rtol=1e-13)
    assert is_valid_linkage(tree.linkage())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_linkage_is_scipys_single_linkage(rng, metric):
    rows = rng.standard_normal((300, 20))
    ours = spanning_tree(searchable(rows, metric), metric=metric).linkage()
    theirs = linkage(rows, "single", metric)
    np.testing.assert_allclose(ours, theirs, rtol=1e-10)
    np.testing.assert_allclose(cophenet(ours), cophenet(theirs), rtol=1e-10)


def test_one_row_has_no_neighbours_and_no_edges():
    assert nearest_neighbours(np.ones((1, 2)), 3).indices.shape == (1, 0)
    assert spanning_tree(np.ones((1, 2)), 5).linkage().shape == (0, 4)


@pytest.mark.parametrize("gap", [10, 1e3, 1e5])
def test_few_rows_are_measured_one_by_one_however_far_apart_the_groups_are(rng, gap):
    centres = gap * rng.standard_normal((3, 20))
    rows = centres[rng.integers(3, size=1500)] + rng.standard_normal((1500, 20))
    index = build_index(rows)
    table = reference.distance_table(rows)[index.order]
    tenth = np.sort(table, axis=1)[:, 10]
    # Rounding two rows to their grids can change their distance by a step in each column.
    rounded = index.frame.axes is not None
    blur = np.sqrt(20) * index.points.steps[: len(rows)] / index.frame.scale if rounded else 0
    assert np.count_nonzero(table <= (tenth + blur)[:, None]) < 12 * len(rows)
    assert rounded == (gap == 10)  # Groups that are near keep the quicker 16 bits.


def test_a_row_at_the_radius_is_found_however_many_columns_round_against_it(rng):
    # A tile's fused sum rounds each of these squares up, and the plain sum rounds each one down.
    row = np.r_[1.0, np.full(199, np.sqrt(17 * 2.0**-53))]
    radius = np.nextafter(np.sqrt(np.cumsum(row * row)[-1]), 2)
    far_apart = rng.choice([-1e6, 1e6], size=(100, 1)) + rng.standard_normal((100, 200))
    index = build_index(np.vstack([row, far_apart]))
    assert index.frame.axes is None
    assert index.weight_near(np.zeros((1, 200)), radius, np.ones(101), 1) == 1

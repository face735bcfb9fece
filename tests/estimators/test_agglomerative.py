import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph

import covey
from covey import AgglomerativeClustering
from covey.engine.methods.agglomerative import ward
from covey.engine.methods.agglomerative.linkage import cuts, ward_linkage
from tests.samples import overlapping, same_groups

LINKAGES = ["ward", "average", "complete", "single"]


def assert_same_tree(ours, theirs):
    assert np.array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-9)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("shape", [(2, 3), (5, 1), (1500, 1), (1500, 2), (900, 11), (500, 130)])
def test_the_tree_is_scipys(rng, dtype, linkage, shape):
    rows = overlapping(*shape, 4, rng, dtype) if shape[1] > 1 else rng.standard_normal(shape)
    model = AgglomerativeClustering(linkage=linkage).fit(rows)
    assert_same_tree(model.linkage_matrix_, hierarchy.linkage(rows, linkage))


@pytest.mark.parametrize("linkage", LINKAGES)
def test_cosine(rng, linkage):
    rows = overlapping(300, 6, 4, rng)
    model = AgglomerativeClustering(5, linkage=linkage, metric="cosine").fit(rows)
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    metric = "euclidean" if linkage == "ward" else "cosine"
    assert_same_tree(model.linkage_matrix_, hierarchy.linkage(unit, linkage, metric))
    assert np.array_equal(model.predict(4 * rows), model.labels_)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows + 1.8e9,
        lambda rows: rows + 1e7 * np.sign(rows[:, :1]),
        lambda rows: np.r_[rows, [[1e30, 0, 0]]],
        lambda rows: rows * 1e-100,
        lambda rows: rows * 1e100,
        lambda rows: np.exp(8 * rows),
    ],
    ids=["offset", "far apart", "outlier", "tiny", "huge", "heavy tails"],
)
def test_ward_where_float32_cannot_tell(rng, spoil):
    rows = spoil(rng.standard_normal((600, 3)))
    ours, theirs = ward_linkage(rows), hierarchy.linkage(rows, "ward")
    assert np.array_equal(ours[:, :2], theirs[:, :2])
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("linkage", LINKAGES)
@given(arrays(int, st.tuples(st.integers(2, 24), st.integers(1, 3)), elements=st.integers(0, 4)))
def test_among_ties_and_copies_each_merge_is_a_cheapest_one(linkage, rows):
    def height(a, b):
        if linkage == "ward":
            gap = np.linalg.norm(rows[a].mean(axis=0) - rows[b].mean(axis=0))
            return gap * np.sqrt(2 * len(a) * len(b) / (len(a) + len(b)))
        between = cdist(rows[a], rows[b])
        return {"average": between.mean, "complete": between.max, "single": between.min}[linkage]()

    matrix = AgglomerativeClustering(1, linkage=linkage).fit(rows).linkage_matrix_
    live = {row: [row] for row in range(len(rows))}
    for node, (left, right, at, _) in enumerate(matrix, len(rows)):
        if at:
            assert at < 1e-9 + min(height(live[a], live[b]) for a in live for b in live if a < b)
        assert at == pytest.approx(height(live[left], live[right]))
        live[node] = live.pop(left) + live.pop(right)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_weight_is_a_number_of_repeats(rng, linkage):
    rows, weights = rng.standard_normal((200, 3)), rng.integers(4, size=200)
    weighted = AgglomerativeClustering(6, linkage=linkage).fit(rows, sample_weight=weights)
    repeated = hierarchy.linkage(rows.repeat(weights, axis=0), linkage)
    np.testing.assert_allclose(weighted.linkage_matrix_[:, 2], repeated[repeated[:, 2] > 0, 2])
    assert same_groups(
        weighted.labels_.repeat(weights), hierarchy.fcluster(repeated, 6, "maxclust")
    )


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 17},
        {"n_clusters": None, "distance_threshold": 4.0},
        {"n_clusters": 4, "linkage": "average", "compute_distances": True},
        {"n_clusters": 4, "linkage": "complete", "metric": "manhattan"},
        {"n_clusters": 4, "connectivity": lambda rows: kneighbors_graph(rows, 12)},
    ],
)
def test_the_attributes_are_scikit_learns(rng, options):
    rows = overlapping(300, 4, 3, rng)
    ours = AgglomerativeClustering(**options).fit(rows)
    theirs = cluster.AgglomerativeClustering(**options).fit(rows)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert hasattr(ours, "distances_") == hasattr(theirs, "distances_")
    assert hierarchy.is_valid_linkage(ours.linkage_matrix_)
    assert np.array_equal(ours.predict(rows), ours.labels_)


def test_new_rows_are_placed_by_the_fits_own_metric():
    model = AgglomerativeClustering(2, linkage="average", metric="manhattan").fit([[3, 0], [2, 2]])
    assert model.predict([[0, 0]]) == model.labels_[0]  # The other is nearer in a straight line.


def test_precomputed_distances_give_labels_and_no_predictions(rng):
    rows = overlapping(80, 4, 3, rng)
    model = AgglomerativeClustering(4, linkage="average", metric="precomputed")
    labels = model.fit_predict(cdist(rows, rows))
    assert np.array_equal(labels, AgglomerativeClustering(4, linkage="average").fit_predict(rows))
    with pytest.raises(covey.InputError, match="no rows to compare"):
        model.predict(cdist(rows, rows))


def test_many_cuts_at_once(rng):
    matrix = ward_linkage(overlapping(400, 3, 5, rng))
    for k, labels in zip([7, 1, 400, 30], cuts(matrix, [7, 1, 400, 30]), strict=True):
        # Older versions of `fcluster` give one cluster too few when k is the number of rows.
        assert same_groups(labels, hierarchy.cut_tree(matrix, k).ravel())


@pytest.mark.parametrize("linkage", ["average", "complete"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_too_many_rows_for_a_table_are_refused(linkage, metric):
    with pytest.raises(covey.InputError, match=r"at most 30,000.*linkage='ward'"):
        AgglomerativeClustering(linkage=linkage, metric=metric).fit(np.arange(30_001.0)[:, None])


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_memory_is_linear(rng, linkage):
    rows, model = rng.standard_normal((20_000, 2)), AgglomerativeClustering(linkage=linkage)
    model.fit(rows[:100])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(rows)


@pytest.mark.parametrize("spacing", [1, 2], ids=["even", "widening"])
def test_ward_takes_few_rounds_and_distances_on_a_line(monkeypatch, spacing):
    """Here few pairs are mutual at first: each merge makes the next."""
    rounds, search = [], ward._search
    monkeypatch.setattr(ward, "_search", lambda *given: rounds.append(search(*given)))
    ward_linkage(np.arange(20_000.0)[:, None] ** spacing)
    assert len(rounds) < 60
    assert sum(rounds) < 20_000**2 / 20


def test_the_dendrogram_is_scipys_and_shows_the_cut(rng):
    model = AgglomerativeClustering(3).fit(overlapping(200, 2, 3, rng))
    ax = covey.plot.dendrogram(model, leaves=12, ax=Figure().subplots())
    theirs = hierarchy.dendrogram(model.linkage_matrix_, 12, "lastp", no_plot=True)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == theirs["ivl"]
    tops = {line[-1, 1] for line in ax.collections[0].get_segments()}
    assert tops == {heights[1] for heights in theirs["dcoord"]}
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2"]


def test_the_dendrogram_keeps_names_as_text_and_refuses_what_is_no_tree():
    matrix, ax = ward_linkage(np.array([[0.0], [1], [5]])), Figure().subplots()
    covey.plot.dendrogram(matrix, names=["$\\oops$", "b", "c"], ax=ax).figure.canvas.draw()
    assert not any(tick.get_parse_math() for tick in ax.get_xticklabels())
    for wrong in (covey.KMeans(), AgglomerativeClustering(), np.ones((3, 3))):
        with pytest.raises(covey.InputError, match="A dendrogram is drawn of"):
            covey.plot.dendrogram(wrong)
    with pytest.raises(covey.InputError, match="2 names, and 3 rows"):
        covey.plot.dendrogram(matrix, names="ab")


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_new_rows_are_measured_on_the_scales_of_the_fitted_ones(metric, rng):
    rows, new = rng.normal(size=(2, 100, 3)) * [1, 10, 100]
    model = AgglomerativeClustering(8, metric=metric, linkage="complete").fit(rows)
    scales = {"V": rows.var(axis=0)}
    if metric == "mahalanobis":
        scales = {"VI": np.linalg.inv(np.cov(rows.T))}
    nearest = cdist(new, rows, metric, **scales).argmin(axis=1)
    assert np.array_equal(model.predict(new), model.labels_[nearest])

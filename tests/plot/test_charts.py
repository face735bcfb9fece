"""elbow, profile, silhouette and hierarchy."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

from covey import AutoCluster, KMeans, KMedians, KMedoids, MeanShift, analyze, choose_k, plot
from covey.plot.colours import cluster_colour
from tests.samples import groups_around


def test_the_elbow_shows_the_table_and_marks_the_choice(rows):
    choice = choose_k(rows, 12)
    ax = plot.elbow(choice, scores=["silhouette", "gap"])
    for panel, name in zip(ax.figure.axes, ("sse", "silhouette", "gap"), strict=True):
        curve, mark = panel.lines[:2]
        assert np.array_equal(curve.get_ydata(), choice.table[name], equal_nan=True)
        assert mark.get_xdata() == [3, 3]
    titles = [panel.get_title() for panel in plot.compare(choice, rows)]
    assert (len(titles), titles[2][:19]) == (8, "k = 3 (chosen), SSE")
    assert plot.elbow(AutoCluster().fit(rows)).lines[1].get_xdata() == [3, 3]


def test_an_analysis_brings_its_own_rows_and_names(rows):
    result = analyze(rows)
    result.rename({0: "$1 to $2"})
    assert plot.clusters(result).get_legend().get_texts()[0].get_text() == "0: $1 to $2"
    drawn = plot.profile(result).collections[0].get_array()
    assert np.array_equal(drawn.T, result.findings.profile.deviations)
    assert len(plot.silhouette(result).collections) == 3
    assert plot.elbow(result).lines[1].get_xdata() == [3, 3]


def test_the_elbow_of_plain_fits(rows):
    fits = [KMeans(k, random_state=0).fit(rows) for k in (3, 1, 2)]
    drawn = plot.elbow(fits).lines[0].get_xydata()
    assert drawn.tolist() == sorted([fit.n_clusters, fit.inertia_] for fit in fits)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_profile_is_in_standard_deviations_with_the_most_telling_first(rng, form):
    rows, labels = groups_around([[0, 0, 0], [0, 9, 2]], 40, 1, rng)
    rows = np.c_[rows, np.full(80, 0.1)]
    ax = plot.profile(labels, form(rows))
    assert [text.get_text() for text in ax.get_yticklabels()] == ["x1", "x2", "x0", "x3"]
    scaled = ((rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-300))[:, [1, 2, 0]]
    expected = np.array([[*scaled[labels == label].mean(axis=0), 0] for label in (0, 1)])
    assert np.allclose(ax.collections[0].get_array().T, expected)
    assert float(ax.texts[1].get_text()) == pytest.approx(rows[40:, 1].mean(), abs=0.01)


def test_a_profile_skips_missing_values_and_says_what_it_leaves_out(rng):
    rows, labels = rng.standard_normal((60, 50)), np.arange(60) % 3
    rows[labels == 0, 7] += 20
    rows[:5, 7] = rows[:, 9] = np.nan
    ax = plot.profile(labels, rows)
    assert ax.get_yticklabels()[0].get_text() == "x7"
    assert ax.get_ylabel() == "the 20 most telling of 50 traits"


@pytest.mark.parametrize(
    ("model", "metric", "form"),
    [
        (KMeans(4), "euclidean", np.asarray),
        (KMeans(4), "euclidean", sparse.csr_array),
        (KMeans(4, metric="cosine"), "cosine", sparse.csr_array),
        (KMedians(4), "manhattan", np.asarray),
        (KMedoids(4, metric="precomputed"), "precomputed", lambda rows: cdist(rows, rows)),
    ],
)
def test_the_silhouette_is_under_the_models_distance(rows, model, metric, form):
    X = form(rows)
    ax = plot.silhouette(model.set_params(random_state=0).fit(X), X)
    expected = silhouette_score(X, model.labels_, metric=metric)
    assert ax.lines[1].get_xdata()[0] == pytest.approx(expected, abs=1e-6)
    assert [to_hex(band.get_facecolor()) for band in ax.collections] == [
        *map(cluster_colour, range(4))
    ]


def test_the_silhouette_of_many_rows_is_sampled_and_says_so(rng):
    rows, labels = groups_around([0, 4], 20_000, 1, rng)
    ax = plot.silhouette(labels, rows)
    expected = silhouette_score(rows[::20], labels[::20])
    assert ax.lines[1].get_xdata()[0] == pytest.approx(expected, abs=0.02)
    assert ax.get_title("right") == "From 5,000 of 40,000 rows"


def test_the_branches_that_cross_the_bandwidth_are_the_clusters(rows):
    model = MeanShift().fit(rows)
    for source in (model, model.hierarchy_):
        (lines,) = plot.hierarchy(source).collections
        crossing = [
            to_hex(colour)
            for (start, end), colour in zip(lines.get_segments(), lines.get_colors(), strict=True)
            if start[0] <= model.bandwidth_ < end[0]
        ]
        assert sorted(crossing) == sorted(map(cluster_colour, range(3)))


def test_the_hierarchy_of_equal_rows_is_one_branch():
    (lines,) = plot.hierarchy(MeanShift().fit(np.ones((5, 2)))).collections
    assert {y for segment in lines.get_segments() for _, y in segment} == {0}


@pytest.mark.parametrize(("dtype", "unit"), [(np.float32, 1e19), (np.float16, 100)])
def test_a_profile_does_not_overflow(rows, model, dtype, unit):
    cells = [
        plot.profile(model.labels_, X).collections[0].get_array()
        for X in (rows, (rows * unit).astype(dtype))
    ]
    np.testing.assert_allclose(*cells, atol=0.01)


def test_summed_distances_are_not_called_squared_errors(rows):
    choice = choose_k(rows, 4, metric="manhattan")
    assert "SSE" not in str(choice)
    assert plot.elbow(choice).get_ylabel() == "sum of distances"
    assert plot.elbow(list(choice.models.values())).get_ylabel() == "sum of distances"
    assert plot.compare(choice, rows)[0].get_title().startswith("k = 1, distance")


def test_labels_may_be_names_or_floats_or_come_from_a_choice(rows, model):
    legend = plot.clusters(np.array(["c", "a", "b"], object)[model.labels_], rows).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["0: a", "1: b", "2: c"]
    titles = {
        plot.silhouette(given, rows).get_title("left")
        for given in (model, model.labels_ * 1.0, choose_k(rows))
    }
    assert len(titles) == 1


def test_a_hierarchy_marks_only_counts_that_are_in_view():
    rows, _ = make_blobs(600, centers=4, random_state=3)
    ax = plot.hierarchy(MeanShift().fit(rows))
    marks = [text for text in ax.texts if hasattr(text, "xy")]
    assert "4" in [mark.get_text() for mark in marks]
    assert min(mark.xy[0] for mark in marks) > ax.get_xlim()[0]

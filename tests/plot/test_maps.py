"""clusters, voronoi and compare: what is drawn is read back from the axes."""

import io

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex, to_rgb
from PIL import Image
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA

from covey import GaussianMixture, KMeans, KMedians, KMedoids, MeanShift, MiniBatchKMeans, plot
from covey.plot.canvas import encode, new_figure
from covey.plot.colours import NO_CLUSTER, cluster_colour, cluster_colours
from covey.plot.fitted import as_rows
from covey.plot.view import view_of
from tests.samples import overlapping, run_python


def marks(ax, layer=0):
    """The places and colours of the dots, or in layer 1 of the centres."""
    drawn = ax.collections[layer]
    return np.asarray(drawn.get_offsets()), [to_hex(colour) for colour in drawn.get_facecolors()]


@pytest.mark.slow
def test_colours_need_no_matplotlib_and_all_differ():
    code = "import sys; from covey.plot import colours; print('matplotlib' in sys.modules)"
    assert run_python(code) == "False"
    assert run_python("import covey; print(covey.plot.clusters.__name__)") == "clusters"
    assert len(set(cluster_colours(100))) == 100


@pytest.mark.parametrize(
    "model",
    [KMeans(3), MiniBatchKMeans(3), KMedians(3), KMedoids(3), MeanShift(), GaussianMixture(3)],
)
def test_every_row_and_centre_has_its_clusters_colour(rows, model):
    ax = new_figure(4, 3).add_subplot()
    assert plot.clusters(model.set_params(random_state=0).fit(rows), rows, ax=ax) is ax
    places, colours = marks(ax)
    assert sorted(places.tolist()) == sorted(rows.tolist())
    assert colours == [cluster_colour(label) for label in model.predict(places)]
    centres, colours = marks(ax, 1)
    assert model.predict(centres).tolist() == [0, 1, 2]
    assert colours == cluster_colours(3)


def test_stamped_dots_look_like_matplotlibs_and_no_cluster_lies_on_top(rng):
    labels = rng.permutation(6000) % 2
    ax = plot.clusters(labels, rng.uniform(size=(6000, 2)) ** 3)
    ax.collections[0].set_sizes([60])
    stamped = np.asarray(Image.open(io.BytesIO(encode(ax.figure, "png"))), float)
    ax.collections[0].set_sizes([60] * 6000)
    outlined = np.asarray(Image.open(io.BytesIO(encode(ax.figure, "png"))), float)
    assert 0 < abs(stamped - outlined).mean() < 8
    assert stamped.mean(axis=(0, 1)) == pytest.approx(outlined.mean(axis=(0, 1)), abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [-1.25e-4, -1e4, 1e12])
@pytest.mark.parametrize(
    "draw",
    [plot.clusters, plot.voronoi, plot.profile, lambda model, X: plot.compare([model] * 5, X)],
)
def test_fixed_margins_hold_the_longest_ticks(rows, draw, unit):
    frame = pl.DataFrame(rows * unit, schema=["W" * 20, "b"], orient="row")
    figure = np.ravel(draw(KMeans(3, random_state=0).fit(frame), frame))[0].figure
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


def test_rows_in_no_cluster_are_grey(rows):
    rows[0] = 50
    places, colours = marks(plot.clusters(DBSCAN(2).fit(rows), rows))
    assert places[np.equal(colours, NO_CLUSTER)].tolist() == [[50, 50]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("columns", [3, 60])
def test_wide_rows_are_seen_along_their_principal_components(rng, columns, form):
    rows = overlapping(400, columns, 2, rng) + 30
    view, pca = view_of(as_rows(form(rows))), PCA(2).fit(rows)
    assert abs(view.place.axes.T) == pytest.approx(abs(pca.components_), abs=1e-4)
    assert view.variance_shown == pytest.approx(pca.explained_variance_ratio_.sum())
    ax = plot.clusters(np.arange(400) % 2, form(rows), layout="components")
    assert f"{pca.explained_variance_ratio_[1]:.0%}" in ax.get_ylabel()


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_ellipses_are_two_standard_deviations_out(rows, kind):
    rows = rows @ [[2, 1], [0, 1]]
    mixture = GaussianMixture(3, covariance_type=kind, random_state=0).fit(rows)
    rings = [line.get_xydata() for line in plot.clusters(mixture, rows).lines]
    for label, (ring, mean) in enumerate(zip(rings, mixture.means_, strict=True)):
        precision = mixture.precisions_ if kind == "tied" else mixture.precisions_[label]
        precision = precision if kind in ("full", "tied") else precision * np.eye(2)
        assert cdist(ring, [mean], "mahalanobis", VI=precision) == pytest.approx(2)


def test_many_rows_are_sampled_without_losing_a_tiny_cluster(rng):
    labels = (np.arange(300_000) < 3).astype(int)
    ax = plot.clusters(labels, rng.standard_normal((300_000, 2)))
    colours = marks(ax)[1]
    assert 9000 < len(colours) < 11_000
    assert colours.count(cluster_colour(1)) == 3
    assert f"{len(colours):,} of 300,000 rows" in ax.get_title("right")


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize(
    "rows",
    [np.arange(6)[:, None], np.ones((6, 5)), 1.8e9 + np.eye(6), np.where(np.eye(6, 4), np.nan, 1)],
    ids=["one column", "constant", "far off", "holed"],
)
def test_awkward_rows_are_drawn(rows, dimensions):
    ax = plot.clusters([0, 0, 0, 2, 2, 2], rows, dimensions=dimensions)
    assert encode(ax.figure, "png", 20).startswith(b"\x89PNG")
    assert np.isfinite(marks(ax)[0]).all()
    assert len(marks(ax)[0]) == np.isfinite(rows).all(axis=1).sum()


@pytest.mark.parametrize("figure", [plot.clusters, plot.voronoi, plot.profile, plot.steps])
def test_users_text_stays_text(rows, figure):
    frame = pl.DataFrame(rows, schema=[r"$5 to $9 \frac{", "<b>\x00收入"], orient="row")
    axes = figure(KMeans(3, random_state=0).fit(frame), frame)
    svg = encode(np.ravel(axes)[0].figure, "svg").decode()
    assert r">$5 to $9 \frac{<" in svg
    assert ">&lt;b&gt; 收入<" in svg


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (KMeans(3), "euclidean"),
        (KMedians(3), "cityblock"),
        (KMedoids(3, metric="chebyshev"), "chebyshev"),
        (KMeans(3, metric="cosine"), "cosine"),
    ],
)
def test_cells_follow_the_models_distance(rows, model, metric):
    centres = model.set_params(random_state=0).fit(rows).cluster_centers_
    named = metric.replace("cityblock", "manhattan")
    for ax in (plot.voronoi(model, rows), plot.voronoi(centres, metric=named)):
        picture, (left, right, low, high) = ax.images[0].get_array(), ax.images[0].get_extent()
        at = (np.arange(len(picture))[::7] + 0.5) / len(picture)
        grid = np.stack(np.meshgrid(left + at * (right - left), low + at * (high - low)), axis=-1)
        tints = np.array([to_rgb(colour) for colour in cluster_colours(3)]) / 4 + 0.75
        expected = tints[cdist(grid.reshape(-1, 2), centres, metric).argmin(axis=1)]
        drawn = picture[::7, ::7, :3].reshape(-1, 3) / 255
        inside = drawn.min(axis=1) > 0.5
        assert inside.mean() > 0.98
        assert np.allclose(drawn[inside], expected[inside], atol=0.5 / 255)


def test_panels_share_colours_whatever_the_labels(rows, model):
    shuffled = KMeans(3, init=model.cluster_centers_[[2, 0, 1]]).fit(rows)
    four = KMeans(4, random_state=0).fit(rows)
    axes = plot.compare([model, shuffled, four], rows, ax=new_figure(9, 3).add_subplot())
    first, second, third = (np.array(marks(ax)[1]) for ax in axes)
    assert (first == second).all()
    assert set(third[third != second]) == {cluster_colour(3)}
    assert axes[2].get_title() == f"k = 4, SSE {four.inertia_:.4g}"


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda model, rows: plot.clusters(model), "as X"),
        (lambda model, rows: plot.clusters(KMeans(), rows), "not fitted"),
        (lambda model, rows: plot.clusters([0, 1], rows), "each of the 150 rows"),
        (lambda model, rows: plot.clusters([0], [["a"]]), "only numbers"),
        (lambda model, rows: plot.clusters(model, rows, dimensions=4), "2 or 3"),
        (lambda model, rows: plot.voronoi(np.eye(3)), "2 columns, not 3"),
        (lambda model, rows: plot.voronoi(model, metric="hamming"), "hamming"),
        (lambda model, rows: plot.compare(model, rows), "in a list"),
        (lambda model, rows: plot.compare([model] * 2, rows, ax=[None]), "only 1 axes"),
        (lambda model, rows: plot.silhouette([0] * 150, rows), "at least 2"),
        (lambda model, rows: plot.elbow(model), "choose_k"),
        (lambda model, rows: plot.hierarchy(model), "MeanShift"),
        (lambda model, rows: plot.steps(KMedians(2).fit(rows), rows), "KMeans"),
    ],
)
def test_mistakes_are_named(model, rows, draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw(model, rows)

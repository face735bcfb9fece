"""Places on the globe, against scikit-learn's haversine distance."""

import pickle
import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics
import sklearn.neighbors
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics.pairwise import haversine_distances

import covey
from covey.engine.sources.globe import to_places, to_unit_vectors
from tests.reference import density as reference
from tests.samples import groups_around, same_groups

# One town lies on the date line, and one on the north pole.
TOWNS = np.radians([[-17, 180], [90, 0], [49, 2], [-34, -58]])
MODELS = [
    covey.DBSCAN(0.1, metric="haversine"),
    covey.HDBSCAN(30, metric="haversine"),
    covey.KMedoids(4, metric="haversine", random_state=0),
    covey.Leiden(0.1, metric="haversine", random_state=0),
    covey.SpectralClustering(4, metric="haversine", random_state=0),
]


def around_towns(each, rng, spread=0.02):
    vectors, towns = groups_around(to_unit_vectors(TOWNS), each, spread, rng)
    return to_places(vectors), towns


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_neither_the_date_line_nor_a_pole_cuts_a_group(model, dtype, rng):
    places, towns = around_towns(100, rng)
    labels = model.fit_predict(places.astype(dtype))
    assert same_groups(labels, towns)
    kept = pickle.loads(pickle.dumps(model))
    assert np.array_equal(kept.predict(places.astype(dtype)), labels)
    places[:, 1] %= 2 * np.pi
    assert np.array_equal(kept.predict(places), labels)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (0, 48.85, "row 7, column 0 is 48.85, which no latitude can be. Convert degrees"),
        (1, -74, "row 7, column 1 is -74, which no longitude can be. Convert degrees"),
        (1, np.nan, "NaN at row 7, column 1"),
    ],
)
def test_impossible_coordinates_are_named(model, column, value, message, rng):
    places = around_towns(40, rng)[0]
    model.fit(places)
    places[7, column] = value
    for call in (model.fit, model.predict):
        with pytest.raises(covey.InputError, match=message):
            call(places)


def test_the_columns_must_be_latitude_and_then_longitude(model, rng):
    places = around_towns(40, rng)[0]
    with pytest.raises(covey.InputError, match="Swap the columns"):
        model.fit(places[:, ::-1])
    with pytest.raises(covey.InputError, match="2 columns, and the rows have 3"):
        model.fit(to_unit_vectors(places))


def test_a_radius_in_km_is_refused():
    with pytest.raises(covey.InputError, match="eps is in radians"):
        covey.DBSCAN(5, metric="haversine").fit(TOWNS)


@pytest.mark.parametrize(("spread", "eps"), [(0.3, 0.1), (1e-6, 4e-7)])
def test_dbscan_is_scikit_learns(spread, eps, rng):
    places = around_towns(150, rng, spread)[0]
    ours = covey.DBSCAN(eps, metric="haversine").fit(places)
    theirs = sklearn.cluster.DBSCAN(eps, metric="haversine").fit(places)
    core = theirs.core_sample_indices_
    assert np.array_equal(ours.core_sample_indices_, core)
    assert_allclose(ours.components_, theirs.components_, atol=1e-14)
    assert np.array_equal(ours.labels_[core], theirs.labels_[core])
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)


@pytest.mark.parametrize("epsilon", [0, 0.12])
def test_without_ties_hdbscan_is_scikit_learns(epsilon, rng):
    places = around_towns(100, rng, 0.3)[0]
    options = {"min_samples": 1, "cluster_selection_epsilon": epsilon, "metric": "haversine"}
    ours = covey.HDBSCAN(8, **options).fit(places)
    theirs = sklearn.cluster.HDBSCAN(8, **options, copy=True).fit(places)
    assert same_groups(ours.labels_, theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)


@pytest.mark.parametrize("alpha", [0.7, 1, 1.5, 40])
def test_the_spanning_tree_is_of_arcs(alpha, rng):
    places = around_towns(30, rng, 0.3)[0]
    table = haversine_distances(places)
    core = np.sort(table)[:, 4]
    reach = np.maximum(table / alpha, np.maximum.outer(core, core))
    model = covey.HDBSCAN(5, alpha=alpha, metric="haversine").fit(places)
    assert_allclose(model._fit.hierarchy.spanning.lengths, reference.spanning_lengths(reach))


def test_centres_are_on_the_sphere(rng):
    places, towns = around_towns(100, rng)
    model = covey.HDBSCAN(30, metric="haversine", store_centers="both").fit(places)
    for centres in (model.centroids_, model.medoids_):
        assert haversine_distances(centres[model.labels_], TOWNS[towns]).diagonal().max() < 0.02


def test_the_graph_is_scikit_learns(rng):
    places = around_towns(100, rng, 0.3)[0]
    options = {"mode": "distance", "metric": "haversine"}
    theirs = sklearn.neighbors.kneighbors_graph(places, 6, **options)
    assert_allclose(covey.kneighbors_graph(places, 6, **options).toarray(), theirs.toarray())


@pytest.mark.parametrize("spread", [1, 1e-5])
@pytest.mark.parametrize("each", [30, pytest.param(170, marks=pytest.mark.slow)])
def test_no_swap_shortens_the_arcs_to_the_medoids(each, spread, rng):
    places = around_towns(each, rng, spread)[0]
    table = haversine_distances(places)
    model = covey.KMedoids(5, metric="haversine", random_state=0).fit(places)
    to_medoids = table[:, model.medoid_indices_]
    assert_allclose(model.transform(places), to_medoids, atol=1e-11)
    assert model.inertia_ == pytest.approx(to_medoids.min(axis=1).sum())
    for leaving in range(5):
        to_others = np.delete(to_medoids, leaving, axis=1).min(axis=1)
        assert np.minimum(table, to_others).sum(axis=1).min() > model.inertia_ * (1 - 1e-9)


def test_the_silhouette_is_scikit_learns(rng):
    places, towns = around_towns(50, rng, 0.5)
    theirs = sklearn.metrics.silhouette_samples(places, towns, metric="haversine")
    assert_allclose(covey.silhouette_samples(places, towns, metric="haversine"), theirs)


@pytest.mark.slow
def test_a_sampled_file_is_labelled_and_its_bad_rows_named(
    model, tmp_path, streaming, monkeypatch, rng
):
    monkeypatch.setattr("covey.engine.methods.density.defaults.MOST_ROWS", 1500)
    places, towns = around_towns(1000, rng)
    np.save(tmp_path / "places.npy", places)
    labels = np.asarray(model.fit(covey.scan(tmp_path / "places.npy")).labels_)
    assert sklearn.metrics.adjusted_rand_score(labels, towns) > 0.99
    places[2000:] = np.degrees(TOWNS[2])
    np.save(tmp_path / "degrees.npy", places)
    with pytest.raises(covey.InputError, match=r"row 200[01]\b.* no latitude"):
        model.fit(covey.scan(tmp_path / "degrees.npy"))


@pytest.mark.slow
@pytest.mark.parametrize("model", [covey.DBSCAN(3), covey.HDBSCAN(50)], ids=repr)
def test_memory_is_linear(model, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    places = around_towns(3000, rng)[0]
    model.set_params(metric="haversine").fit(places[::20])
    tracemalloc.start()
    model.fit(places)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * len(places)

"""Guarantees and awkward inputs, for hierarchies, spectral clustering and Leiden alike."""

import contextlib

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import covey
from covey import AgglomerativeClustering, Leiden, SpectralClustering
from tests.samples import groups_around, overlapping, same_groups

MAKERS = {
    "ward": AgglomerativeClustering,
    "average": lambda k: AgglomerativeClustering(k, linkage="average"),
    "single": lambda k: AgglomerativeClustering(k, linkage="single"),
    "spectral": lambda k: SpectralClustering(k, random_state=0),
    "leiden": lambda k: Leiden(random_state=0),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


@parametrize_with_checks([AgglomerativeClustering(), SpectralClustering(3), Leiden()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("columns", [2, 40])
def test_the_bits_do_not_depend_on_the_threads(make, rng, monkeypatch, columns):
    rows, results = overlapping(3000, columns, 4, rng, np.float32), set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        model = make(7).fit(rows)
        results.add((model.labels_.tobytes(), getattr(model, "linkage_matrix_", rows).tobytes()))
    assert len(results) == 1


def test_offsets_and_units_change_nothing(make, rng):
    rows = np.rint(overlapping(500, 3, 4, rng) * 2**16) / 2**16  # so that the sums are exact
    labels = make(5).fit_predict(rows)
    for moved in (rows + 1.8e9, rows * 2.0**-200, rows * 2.0**200):
        model = make(5).fit(moved)
        assert np.array_equal(model.labels_, labels)
        assert np.array_equal(model.predict(moved), labels)


def test_the_order_of_the_rows_changes_nothing(make, rng):
    rows, order = overlapping(600, 3, 4, rng).round(), rng.permutation(600)  # with many ties
    assert same_groups(make(5).fit_predict(rows[order]), make(5).fit_predict(rows)[order])


def test_copies_share_a_label_and_do_not_split_the_groups(make, rng):
    rows, truth = groups_around([[0, 0, 0, 0], [9, 9, 0, 0], [0, 9, 9, 0]], 40, 0.5, rng)
    picks = rng.permutation(np.arange(120).repeat(30))
    model = make(3).fit(rows[picks])
    assert same_groups(model.labels_, truth[picks])
    assert np.array_equal(model.predict(rows[picks]), model.labels_)


def test_copies_are_found_beside_a_huge_column_and_among_signed_zeros(make, rng):
    rows = np.c_[np.full(400, 1e30), rng.integers(60, size=400), rng.choice([0.0, -0.0], 400)]
    model = make(9).fit(rows)
    assert np.array_equal(model.predict(rows), model.labels_)
    assert len(model._model().rows) == len(set(rows[:, 1]))


@pytest.mark.parametrize("count", [1, 2, 50_000])
def test_equal_rows_are_one_cluster(make, count):
    model = make(min(count, 2))
    asks_for_more = getattr(model, "n_clusters", 1) > 1
    with pytest.warns(ConvergenceWarning) if asks_for_more else contextlib.nullcontext():
        assert not model.fit_predict(np.full((count, 3), 7.0)).any()


def test_fewer_rows_than_neighbours_in_one_column(make):
    model = make(2)
    if "n_neighbors" in model.get_params():
        model.set_params(n_neighbors=15)
    assert same_groups(model.fit_predict([[0], [1], [3], [20], [22], [23]]), [0, 0, 0, 1, 1, 1])


def test_rows_of_weight_zero_shape_nothing_and_are_still_labelled(make, rng):
    rows = overlapping(300, 2, 3, rng)
    model = make(4).fit(np.r_[rows, [[1e5, 0]]], sample_weight=np.r_[np.ones(300), 0])
    assert np.array_equal(model.labels_[:300], make(4).fit_predict(rows))
    assert model.labels_[300] == model.labels_[rows[:, 0].argmax()]


def test_changing_x_afterwards_does_not_change_the_model(make, rng):
    rows = overlapping(300, 2, 3, rng)
    model = make(4).fit(given := rows.copy())
    given[:] = 0
    assert np.array_equal(model.predict(rows), model.labels_)


def test_bad_values_are_named(make, rng):
    rows = overlapping(3000, 3, 3, rng)
    model = make(3).fit(rows)
    rows[17, 2] = np.nan
    for call in (make(3).fit, model.predict):
        with pytest.raises(covey.InputError, match="NaN at row 17, column 2"):
            call(rows)
    rows[17] = 0
    with pytest.raises(covey.InputError, match="row 17 is all zeros"):
        make(3).set_params(metric="cosine").fit(rows)


@pytest.mark.slow
def test_a_dask_array_is_sampled_and_labelled_whole(make, rng, client, monkeypatch):
    import dask.array

    monkeypatch.setattr("covey.engine.methods.row_method._AFFORDABLE_WORK", 10 * 300**2)
    monkeypatch.setattr("covey.engine.methods.agglomerative.method._TABLE_SAMPLE", 300)
    rows, truth = groups_around(9 * np.eye(3, 10), 1000, 0.5, rng)
    model = make(3).fit(dask.array.from_array(rows, chunks=(700, 10)))
    assert 200 < model.n_samples_trained_ < 400
    assert same_groups(np.asarray(model.labels_), truth)

"""Small, ordinary inputs on which k-medians and k-medoids are easily wrong."""

import tracemalloc

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from covey import KMedians, KMedoids
from tests.reference import distances as plain
from tests.samples import groups_around, overlapping, same_groups


@pytest.fixture(params=["manhattan", "euclidean", "chebyshev"])
def metric(request):
    return request.param


@pytest.fixture
def model(metric):
    """K-medians under its own metric, and k-medoids under the others."""
    if metric == "manhattan":
        return lambda k, **options: KMedians(k, **{"random_state": 0} | options)
    return lambda k, **options: KMedoids(k, metric=metric, **{"random_state": 0} | options)


def test_far_from_the_origin(model, rng):
    places = [(37.77, -122.42), (37.78, -122.42), (37.77, -122.41)]
    rows, truth = groups_around(places, 300, 0.0005, rng, np.float32)
    fitted = model(3).fit(rows)
    assert same_groups(fitted.labels_, truth)
    assert np.array_equal(fitted.predict(rows), fitted.labels_)


@pytest.mark.parametrize(("far", "dtype"), [(2e4, np.float32), (2e12, np.float64)])
def test_far_from_each_other(model, far, dtype, rng):
    centres = np.array([[-far - 1], [-far], [far], [far + 1]])
    rows, truth = groups_around(centres, 201, 0.05, rng, dtype)
    medians = np.median(rows.reshape(4, -1), axis=1)
    assert np.array_equal(model(4, init=centres).fit_predict(rows), truth)
    assert np.array_equal(np.sort(model(4).fit(rows).cluster_centers_[:, 0]), medians)


@pytest.mark.parametrize("epoch", [1.8e9, 1.8e15])
def test_timestamps(model, epoch, rng):
    rows, truth = groups_around([epoch, epoch + 30], 300, 2, rng)
    fitted = model(2).fit(rows)
    assert same_groups(fitted.labels_, truth)
    np.testing.assert_allclose(fitted.transform(rows), np.abs(rows - fitted.cluster_centers_.T))


@pytest.mark.parametrize("unit", [1e-200, 1e-5, 1e6, 1e140])
def test_units(model, unit, rng):
    rows, truth = groups_around([[0, 0], [20, 0], [0, 20]], 100, 1, rng)
    rows = np.c_[rows, rows.sum(axis=1)]
    fitted = model(3).fit(rows * unit)
    assert same_groups(fitted.labels_, truth)
    assert fitted.inertia_ / unit == pytest.approx(model(3).fit(rows).inertia_)
    assert fitted.transform(rows * unit).min(axis=1).sum() / fitted.inertia_ == pytest.approx(1)


def test_a_huge_constant_column_changes_nothing(model, dtype, rng):
    rows, truth = groups_around([0, 20, 40], 100, 1, rng)
    assert same_groups(model(3).fit_predict(np.c_[rows, np.full(300, 1e25)].astype(dtype)), truth)


def test_a_far_outlier_does_not_spoil_the_rest(model, rng):
    rows = groups_around([[0, 0], [5, 0], [0, 5]], 200, 1, rng)[0]
    with_it = model(4).fit(np.r_[rows, [[1e30, 0]]])
    assert with_it.inertia_ == pytest.approx(model(3).fit(rows).inertia_, rel=1e-3)


@pytest.mark.parametrize("unit", [1, 2.0**-200, 2.0**200])
def test_a_weight_is_a_repeat_count(model, unit, rng):
    rows, repeats = np.r_[rng.random((300, 2)), [[99999, 0]]], np.r_[rng.integers(5, size=300), 0]
    weighted = model(9).fit(rows, sample_weight=repeats * unit)
    repeated = model(9).fit(rng.permutation(rows.repeat(repeats, axis=0)))
    assert np.array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ / unit == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("seed", range(5))
def test_every_label_is_used(model, seed):
    rows = np.random.default_rng(seed).random((20, 2)).repeat(10, axis=0)
    assert len(set(model(14, random_state=seed).fit_predict(rows))) == 14


@pytest.mark.parametrize("options", [{}, {"init": "random"}, {"init": np.zeros((8, 3))}])
@pytest.mark.parametrize("n", [1000, 30_000])
def test_few_distinct_rows(model, n, options, rng):
    pixels = rng.integers(256, size=(5, 3), dtype=np.uint8)[rng.integers(5, size=n)]
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)") as caught:
        fitted = model(8, **options).fit(pixels)
    assert (fitted.inertia_, len(caught)) == (0, 1)
    assert fitted.n_iter_ < 10


@pytest.mark.parametrize("seed", range(8))
def test_a_grid_of_groups_is_found_on_every_seed(model, seed, rng):
    rows, truth = groups_around([(x, y) for x in range(6) for y in range(6)], 50, 0.1, rng)
    assert same_groups(model(36, random_state=seed).fit_predict(rows), truth)


def test_a_tiny_far_group_among_many_rows_is_found(model, rng):
    rows, truth = groups_around([0, 10, 1e6], [50_000, 50_000, 3], 0.5, rng)
    assert same_groups(model(3).fit_predict(rows), truth)


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.ndarray.tolist, lambda rows: np.broadcast_to(rows, rows.shape)]
    + [lambda rows, kind=kind: rows.astype(kind) for kind in (">f8", "f2", "i2", object)],
)
def test_the_form_of_the_array_changes_nothing(model, form, rng):
    rows = rng.integers(200, size=(400, 3)).astype(float)
    untouched, expected = rows.copy(), model(6).fit(rows)
    assert np.array_equal(model(6).fit(form(rows)).cluster_centers_, expected.cluster_centers_)
    assert np.array_equal(expected.predict(form(rows)), expected.labels_)
    assert np.array_equal(expected.predict(rows.astype(np.float32)), expected.labels_)
    assert np.array_equal(rows, untouched)


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "too large.*")]
)
@pytest.mark.parametrize("n", [50, 40_000])
def test_a_value_that_cannot_be_measured_is_located(model, n, value, cause, rng):
    rows = rng.random((n, 3))
    fitted, given = model(2).fit(rows[:50]), model(2, init=rows[:2])
    rows[n - 7, 1] = value
    for call in [model(2).fit, given.fit, fitted.predict, fitted.transform, fitted.score]:
        with pytest.raises(ValueError, match=f"{cause} at row {n - 7}, column 1"):
            call(rows)


@pytest.mark.parametrize(
    ("k", "weights", "cause"),
    [(4, None, "more clusters than"), (2, [0, 0, 0], "all are zero"), (2, [1, -1, 1], "negative")],
)
def test_no_answer_exists(model, k, weights, cause):
    with pytest.raises(ValueError, match=cause):
        model(k).fit([[0.0], [1], [2]], sample_weight=weights)


def test_float32_values_whose_squares_overflow(model, metric, rng):
    rows, truth = groups_around([[-3e20, 1e20], [1e20, 0], [3e20, 2e20]], 100, 1e19, rng, "f4")
    fitted = model(3).fit(rows)
    assert same_groups(fitted.labels_, truth)
    distances = plain.table(rows, fitted.cluster_centers_, metric)
    assert fitted.inertia_ == pytest.approx(distances.min(axis=1).sum())


@pytest.mark.parametrize("shape", [(30_000, 9), (900, 130)])
def test_threads_change_no_bit(model, shape, rng, monkeypatch):
    rows, weights, found = overlapping(*shape, 5, rng), rng.random(shape[0]), set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        fitted = model(5).fit(rows, sample_weight=weights)
        found.add((fitted.cluster_centers_.tobytes(), fitted.inertia_))
    assert len(found) == 1


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [KMedians, KMedoids])
def test_no_table_of_rows_by_centres(estimator, rng):
    rows = overlapping(20_000, 2, 10, rng)
    estimator(3).fit(rows[:99])  # Compiling allocates too.
    tracemalloc.start()
    estimator(400, max_iter=1, random_state=0).fit(rows).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6

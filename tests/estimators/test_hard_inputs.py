"""Small, ordinary inputs on which k-means is easily wrong."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from covey import KMeans, MiniBatchKMeans
from tests.reference import kmeans as plain
from tests.samples import groups_around, overlapping, same_groups


@pytest.fixture(params=[KMeans, MiniBatchKMeans])
def model(request):
    return lambda k, **options: request.param(k, **{"random_state": 0} | options)


def test_far_from_the_origin(model, rng):
    places = [(37.77, -122.42), (37.78, -122.42), (37.77, -122.41)]
    rows, truth = groups_around(places, 300, 0.0005, rng, np.float32)
    fitted = model(3).fit(rows)
    assert same_groups(fitted.labels_, truth)
    assert np.array_equal(fitted.predict(rows), fitted.labels_)


def test_far_from_each_other(model, rng):
    centres = np.array([[-20001.0], [-20000], [20000], [20001]])
    rows, truth = groups_around(centres, 200, 0.05, rng, np.float32)
    assert np.array_equal(model(4, init=centres).fit_predict(rows), truth)
    assert same_groups(model(4).fit_predict(rows), truth)


@pytest.mark.parametrize("epoch", [1.8e9, 1.8e15])
def test_timestamps(model, epoch, rng):
    rows, truth = groups_around([epoch, epoch + 30], 300, 2, rng)
    fitted = model(2).fit(rows)
    assert same_groups(fitted.labels_, truth)
    np.testing.assert_allclose(fitted.transform(rows), np.abs(rows - fitted.cluster_centers_.T))
    assert fitted.inertia_ == pytest.approx(plain.sse(rows, fitted.cluster_centers_))


@pytest.mark.parametrize("unit", [1e-200, 1e-5, 1e6, 1e140])
def test_units(model, unit, rng):
    rows, truth = groups_around([[0, 0], [20, 0], [0, 20]], 100, 1, rng)
    assert same_groups(model(3).fit_predict(np.c_[rows, rows.sum(axis=1)] * unit), truth)


def test_a_huge_constant_column_changes_nothing(model, dtype, rng):
    rows, truth = groups_around([0, 20, 40], 100, 1, rng)
    assert same_groups(model(3).fit_predict(np.c_[rows, np.full(300, 1e25)].astype(dtype)), truth)


@pytest.mark.parametrize("given", [False, True])
def test_a_row_of_weight_zero_is_as_good_as_absent(model, given, rng):
    rows = rng.random((1000, 1))
    options = {"init": rows[:5]} if given else {}
    without = model(5, **options).fit(rows)
    with_it = model(5, **options).fit(np.r_[rows, [[99999]]], sample_weight=np.r_[np.ones(1000), 0])
    np.testing.assert_allclose(with_it.cluster_centers_, without.cluster_centers_)
    assert with_it.n_iter_ == without.n_iter_


def test_a_weight_is_a_repeat_count(model, rng):
    rows, repeats = rng.random((300, 2)), rng.integers(0, 5, 300)
    weighted = model(9).fit(rows, sample_weight=repeats)
    repeated = model(9).fit(rng.permutation(rows.repeat(repeats, axis=0)))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.parametrize("seed", range(20))
def test_every_label_is_used(model, seed):
    rows = np.random.default_rng(seed).random((20, 2)).repeat(10, axis=0)
    assert len(set(model(14, random_state=seed).fit_predict(rows))) == 14


@pytest.mark.parametrize(
    "init", ["k-means++", "random", "random-partition", np.zeros((8, 3))], ids=str
)
@pytest.mark.parametrize("form", [np.uint8, lambda colours: colours / 255])
def test_few_distinct_rows(model, form, init, rng):
    pixels = form(rng.integers(256, size=(5, 3)))[rng.integers(5, size=1000)]
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)") as caught:
        fitted = model(8, init=init).fit(pixels)
    assert (fitted.inertia_, len(caught)) == (0, 1)
    assert fitted.n_iter_ < 10


@pytest.mark.parametrize("seed", range(20))
def test_a_grid_of_groups_is_found_on_every_seed(seed):
    grid = [(x, y) for x in range(6) for y in range(6)]
    rows, truth = groups_around(grid, 50, 0.1, np.random.default_rng(0))
    planted = plain.sse(rows, [rows[truth == j].mean(axis=0) for j in range(36)])
    assert KMeans(36, random_state=seed).fit(rows).inertia_ == pytest.approx(planted)


def test_a_tiny_far_group_among_many_rows_is_found(model, rng):
    rows, truth = groups_around([0, 10, 5000], [150_000, 150_000, 3], 0.5, rng)
    assert same_groups(model(3).fit_predict(rows), truth)


def test_a_far_outlier_does_not_stop_the_fit_early(rng):
    rows = rng.random((100_000, 2))
    alone = KMeans(10, random_state=0).fit(rows).inertia_
    assert KMeans(11, random_state=0).fit(np.r_[rows, [[1e30, 0]]]).inertia_ < 1.005 * alone


def read_only(rows):
    rows.setflags(write=False)
    return rows


@pytest.mark.parametrize(
    "form",
    [
        read_only,
        np.asfortranarray,
        lambda rows: rows.repeat(2, axis=1)[:, ::2],
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.astype(np.float16),
        lambda rows: rows.astype(np.int16),
        lambda rows: rows.astype(object),
        lambda rows: rows.tolist(),
        np.ma.masked_invalid,
    ],
)
def test_the_form_of_the_array_changes_nothing(model, form, rng):
    rows = rng.integers(200, size=(400, 3)).astype(float)
    untouched, expected = rows.copy(), model(6).fit(rows)
    found = model(6).fit(form(rows))
    assert np.array_equal(found.cluster_centers_, expected.cluster_centers_)
    assert np.array_equal(expected.predict(form(rows)), expected.labels_)
    assert np.array_equal(expected.predict(rows.astype(np.float32)), expected.labels_)
    assert np.array_equal(rows, untouched)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("n", [50, 200_000])
def test_a_value_that_is_no_number_is_located(model, n, value, word, dtype, rng):
    rows = rng.random((n, 3)).astype(dtype)
    fitted = model(2).fit(rows)
    rows[n - 7, 1] = rows[n - 2, 0] = value
    calls = [
        model(2).fit,
        model(2, init=rows[:2]).fit,
        fitted.predict,
        fitted.transform,
        fitted.score,
    ]
    for call in calls:
        with pytest.raises(ValueError, match=f"{word} at row {n - 7}, column 1"):
            call(rows)


def test_missing_cells_of_frames_and_masked_arrays_are_located(model):
    frame = pd.DataFrame({"age": [1, 2, 3], "pay": pd.array([1, None, 3], "Int64")})
    with pytest.raises(ValueError, match=r"NaN at row 1, column 1 \('pay'\)"):
        model(2).fit(frame)
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        model(2).fit(np.ma.masked_equal([[1], [2], [-200]], -200))


@pytest.mark.parametrize(
    ("k", "weights", "cause"),
    [
        (4, None, "more clusters than rows"),
        (2, [0, 0, 0], "all are zero"),
        (2, [1, -1, 1], "negative at row 1"),
        (2, [1, 1, np.nan], "not finite at row 2"),
        (2, [1, 1], "one per row"),
    ],
)
def test_no_answer_exists(model, k, weights, cause):
    with pytest.raises(ValueError, match=cause):
        model(k).fit([[0.0], [1], [2]], sample_weight=weights)


def test_float32_values_whose_squares_overflow(model, rng):
    rows, truth = groups_around(
        [[-3e20, 1e20], [1e20, 0], [3e20, 2e20]], 100, 1e19, rng, np.float32
    )
    fitted = model(3).fit(rows)
    assert same_groups(fitted.labels_, truth)
    assert fitted.inertia_ == pytest.approx(plain.sse(rows, fitted.cluster_centers_))


def test_float64_values_whose_squares_overflow(model, rng):
    with pytest.raises(ValueError, match="too large"):
        model(3).fit(rng.random((100, 2)) * 1e200)


def test_no_table_of_rows_by_centres(model, rng):
    rows = overlapping(20_000, 2, 10, rng)
    model(200).fit(rows)  # Compiling allocates too.
    tracemalloc.start()
    model(1000).fit(rows).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 * 2**20

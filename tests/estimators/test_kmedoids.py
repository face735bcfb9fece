import itertools

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import KMedoids
from tests.reference import distances as plain
from tests.samples import groups_around, overlapping, same_groups

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine"]


def coordinates_only(estimator):
    if estimator.metric != "precomputed":
        return {}
    reason = "It passes coordinates whatever the estimator's tags say."
    return {"check_clustering": reason, "check_estimators_nan_inf": reason}


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@parametrize_with_checks(
    [KMedoids(), KMedoids(metric="precomputed")], expected_failed_checks=coordinates_only
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [*METRICS, "precomputed"])
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [
        (9, 2, 1),
        (70, 9, 5),
        (901, 3, 11),
        (600, 2, 40),
        (700, 130, 4),
        (660, 260, 3),
    ],
)
def test_no_single_swap_improves_the_result(n, d, k, metric, dtype, rng):
    rows, weights = overlapping(n, d, k, rng, dtype), rng.integers(4, size=n)
    if metric == "precomputed":  # Not symmetric, and not a metric.
        rows = (plain.table(rows, rows, "euclidean") * rng.uniform(1, 2, (n, n))).astype(dtype)
        distances = rows.astype(np.float64)
    else:
        distances = plain.table(rows, rows, metric)
    model = KMedoids(k, metric=metric, random_state=0).fit(rows, sample_weight=weights)
    to_medoids = distances[:, model.medoid_indices_]
    assert model.converged_
    assert model.inertia_ == pytest.approx(weights @ to_medoids.min(axis=1))
    lowest = plain.lowest_loss_after_one_swap(distances, model.medoid_indices_, weights)
    assert lowest == pytest.approx(model.inertia_)
    assert weights[model.medoid_indices_].all()
    assert np.array_equal(model.labels_, to_medoids.argmin(axis=1))
    assert np.array_equal(model.predict(rows[:7]), model.labels_[:7])
    np.testing.assert_allclose(model.transform(rows), to_medoids, rtol=1e-6, atol=1e-12)
    assert model.score(rows, sample_weight=weights) == -model.inertia_
    if metric == "precomputed":
        assert model.cluster_centers_ is None
    else:
        assert model.cluster_centers_.dtype == dtype
        assert np.array_equal(model.cluster_centers_, rows[model.medoid_indices_])


@pytest.mark.slow
def test_wide_rows_too_many_to_cache(rng, monkeypatch):
    monkeypatch.setattr("covey.engine.methods.kmedoids.dissimilarities._CACHE_BYTES", 2**20)
    rows = overlapping(700, 100, 4, rng)
    model = KMedoids(4, random_state=0).fit(rows)
    distances, weights = plain.table(rows, rows, "euclidean"), np.ones(700)
    lowest = plain.lowest_loss_after_one_swap(distances, model.medoid_indices_, weights)
    assert lowest == pytest.approx(model.inertia_)


def test_restarts_reach_the_best_of_all_choices(rng):
    rows = rng.random((18, 2))
    distances = plain.table(rows, rows, "euclidean")
    best = min(distances[:, some].min(1).sum() for some in itertools.combinations(range(18), 4))
    model = KMedoids(4, init="random", n_init=10, random_state=0).fit(rows)
    assert model.inertia_ == pytest.approx(best)


@pytest.mark.parametrize("metric", METRICS)
def test_a_sample_is_scored_on_all_rows(metric, rng):
    rows = overlapping(4000, 3, 4, rng)
    whole = KMedoids(4, metric=metric, random_state=0).fit(rows)
    model = KMedoids(4, metric=metric, sample_size=1000, random_state=0).fit(rows)
    distances = plain.table(rows, rows[model.medoid_indices_], metric)
    assert (whole.n_samples_trained_, model.n_samples_trained_ < 1200) == (4000, True)
    assert np.array_equal(model.labels_, distances.argmin(axis=1))
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())
    assert model.inertia_ < 1.03 * whole.inertia_


def test_rare_rows_that_a_sample_lacks_still_become_medoids():
    rows = np.ones((50_000, 2))
    rows[[7, 30_000, 49_999], 0] = 2, 3, 4
    model = KMedoids(4, metric="cosine", sample_size=50, random_state=0).fit(rows)
    assert (sorted(model.medoid_indices_), model.inertia_) == ([0, 7, 30_000, 49_999], 0)


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_a_given_start_that_cannot_be_improved_keeps_its_order(metric):
    rows = np.array([[0.0], [1], [2], [10], [11], [12]])
    X, start = (abs(rows - rows.T), [4, 1]) if metric == "precomputed" else (rows, [[11.2], [0.9]])
    model = KMedoids(2, metric=metric, init=start).fit(X)
    assert (model.medoid_indices_.tolist(), model.n_iter_) == ([4, 1], 1)


def test_a_start_on_a_row_of_weight_zero_does_not_stay_there():
    rows = np.array([[0.0], [1], [2]])
    model = KMedoids(1, metric="precomputed", init=[1])
    assert model.fit(abs(rows - rows.T), sample_weight=[1, 0, 1]).medoid_indices_[0] != 1


def test_max_iter_is_reported(rng):
    rows = overlapping(1500, 4, 9, rng)
    model = KMedoids(9, init="random", max_iter=1, random_state=0).fit(rows)
    assert (model.n_iter_, model.converged_) == (1, False)


def test_cosine_looks_at_directions_only(rng):
    rows, truth = groups_around([[1, 0], [0, 1], [-1, -1]], 100, 0.05, rng)
    lengths = 10.0 ** rng.integers(-250, 140, (300, 1))
    model, expected = (
        KMedoids(3, metric="cosine", random_state=0).fit(X) for X in (rows * lengths, rows)
    )
    assert same_groups(model.labels_, truth)
    assert model.inertia_ == pytest.approx(expected.inertia_)


def test_spare_medoids_are_still_rows():
    rows = np.array([[1.0, 0], [2, 0], [4, 0], [0, 1], [0, 8]])
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = KMedoids(4, metric="cosine", random_state=0).fit(rows)
    assert np.array_equal(model.cluster_centers_, rows[model.medoid_indices_])


def test_cross_validation_cuts_a_matrix_both_ways(rng):
    rows = overlapping(120, 2, 3, rng)
    found, expected = (
        cross_val_score(KMedoids(1, metric=metric), X)
        for metric, X in [("precomputed", plain.table(rows, rows, "euclidean")), ("l2", rows)]
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("options", "X", "cause"),
    [
        ({"metric": "manhatan"}, np.eye(3), "'metric' parameter .* 'manhattan'"),
        ({"metric": min}, np.eye(3), "'metric' parameter .* 'precomputed'"),
        ({"init": "build"}, np.eye(3), r"'init' parameter .* 'k-medoids\+\+'"),
        ({"init": np.eye(3)}, np.eye(3), "number of clusters"),
        ({"sample_size": 0}, np.eye(3), "'sample_size' parameter"),
        ({"metric": "precomputed"}, np.ones((3, 2)), r"square, but its shape is \(3, 2\)"),
        ({"metric": "precomputed"}, [[0, 1], [-2, 0]], "negative, but row 1, column 0 is -2"),
        ({"metric": "precomputed"}, [[0, np.nan], [1, 0]], "NaN at row 0, column 1"),
        ({"metric": "precomputed"}, [[0, 1], [np.inf, 0]], "infinity at row 1, column 0"),
        ({"metric": "precomputed"}, [[1, 0.2], [0.2, 1]], "zeros on its diagonal"),
        ({"metric": "precomputed", "init": [0, 3]}, 1 - np.eye(3), "each from 0 to 2"),
        ({"metric": "cosine"}, [[1, 2], [3, 1], [0, 0], [1, 1]], "row 2 is all zeros"),
    ],
)
def test_bad_input_is_named(options, X, cause):
    with pytest.raises(ValueError, match=cause):
        KMedoids(2, **options).fit(X)


def test_new_rows_are_checked_too():
    with pytest.raises(ValueError, match="row 1 is all zeros"):
        KMedoids(2, metric="cosine").fit(np.eye(2)).predict([[1, 1], [0, 0]])
    with pytest.raises(ValueError, match="cannot be negative"):
        KMedoids(2, metric="precomputed").fit(1 - np.eye(3)).predict([[1, 1, -1]])


def test_a_medoid_may_come_from_outside_the_sample(rng):
    rows = rng.standard_normal((20_000, 12))
    rows[12_345] = 0  # Far more central than any row that chance provides.
    fits = [KMedoids(1, sample_size=1000, random_state=seed).fit(rows) for seed in range(5)]
    assert [fit.medoid_indices_[0] for fit in fits] == [12_345] * 5

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import KMedians
from tests.reference import distances as plain
from tests.samples import groups_around, overlapping, same_groups


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@parametrize_with_checks([KMedians()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("steps", [2**30, 8, 1], ids=["distinct", "some ties", "many ties"])
@pytest.mark.parametrize(("n", "d", "k"), [(40, 1, 1), (61, 3, 3), (900, 11, 6), (60_000, 4, 5)])
def test_a_given_start_follows_the_plain_iteration(n, d, k, steps, rng):
    rows = (overlapping(n, d, k, rng) * 3 * steps).round() / steps  # Sums of these are exact.
    start = rows[:k] + rng.random((k, d)) / 8
    for iterations in (1, 2, 7):
        model = KMedians(k, init=start, max_iter=iterations, tol=0).fit(rows)
        assert np.array_equal(model.cluster_centers_, plain.k_medians(rows, start, iterations))


@pytest.mark.parametrize("unit", [1, 0.1, 1e-30])
@pytest.mark.parametrize("seed", range(10))
def test_weighted_medians_are_those_of_repeated_rows(seed, unit):
    rng = np.random.default_rng(seed)
    rows, repeats = rng.integers(9, size=(12, 40)).astype(float), rng.integers(4, size=12)
    start = rng.integers(-2, 22, size=(1, 40)) / 2
    model = KMedians(1, init=start, max_iter=1).fit(rows, sample_weight=repeats * unit)
    assert np.array_equal(model.cluster_centers_[0], np.median(rows.repeat(repeats, 0), axis=0))


@pytest.mark.parametrize("n", [500, 40_000])
def test_every_figure_describes_all_rows(n, dtype, rng):
    rows, weights = overlapping(n, 5, 7, rng, dtype), rng.integers(4, size=n)
    model = KMedians(7, tol=0, random_state=0).fit(rows, sample_weight=weights)
    distances = plain.table(rows, model.cluster_centers_, "manhattan")
    repeated, labels = rows.repeat(weights, axis=0), model.labels_.repeat(weights)
    medians = [np.median(repeated[labels == label], axis=0) for label in range(7)]
    assert (model.converged_, model.n_samples_trained_) == (True, n)
    assert model.cluster_centers_.dtype == dtype
    assert np.array_equal(model.cluster_centers_, medians)
    np.testing.assert_allclose(distances[np.arange(n), model.labels_], distances.min(axis=1))
    assert np.array_equal(model.labels_, model.predict(rows))
    assert np.array_equal(model.cluster_sizes_, np.bincount(labels))
    within = np.bincount(model.labels_, weights * distances.min(axis=1))
    np.testing.assert_allclose(model.cluster_inertia_, within)
    np.testing.assert_allclose(model.transform(rows), distances, rtol=1e-6)
    assert model.inertia_ == pytest.approx(within.sum())
    assert model.score(rows, sample_weight=weights) == -model.inertia_


def test_the_loss_never_rises(rng):
    rows = np.exp(overlapping(2000, 3, 8, rng))
    fits = [KMedians(8, init=rows[:8], max_iter=n, tol=0).fit(rows) for n in range(1, 15)]
    assert (np.diff([fit.inertia_ for fit in fits]) <= 1e-9).all()
    assert (fits[0].converged_, fits[0].n_iter_) == (False, 1)


def test_more_restarts_never_do_worse(rng):
    rows = overlapping(1500, 4, 12, rng)
    fits = [KMedians(12, n_init=n, random_state=seed) for seed in range(3) for n in (1, 2, 6)]
    changes = np.diff(np.reshape([model.fit(rows).inertia_ for model in fits], (3, 3)))
    assert changes.min() < changes.max() <= 0


def test_stray_values_do_not_move_the_centres(rng):
    rows, truth = groups_around([[0, 0], [8, 0], [0, 8]], 300, 1, rng)
    stray = rng.uniform(-150, 150, (12, 2))
    model = KMedians(3, random_state=0).fit(np.r_[rows, stray])
    assert same_groups(model.labels_[:900], truth)
    assert (
        plain.table([[0, 0], [8, 0], [0, 8]], model.cluster_centers_, "chebyshev").min(1).max()
        < 0.3
    )


def test_clusters_that_start_empty_are_filled(rng):
    rows, truth = groups_around([0, 10, 20, 300], 50, 0.1, rng)
    model = KMedians(4, init=[[0], [10], [20], [-1e6]]).fit(rows)
    assert same_groups(model.labels_, truth)


def test_of_equally_far_rows_an_empty_cluster_takes_the_same_in_any_order():
    rows = np.array([[-5.0], [0], [0], [0], [5]])
    for ordered in (rows, rows[::-1]):
        model = KMedians(2, init=[[0], [99]]).fit(ordered)
        assert model.cluster_centers_.ravel().tolist() == [0, -5]

"""KMeans with size_min and size_max."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import covey
from covey import KMeans


def uneven(rows, columns, seed=0):
    generator = np.random.default_rng(seed)
    centres = 6 * generator.normal(size=(5, columns))
    groups = generator.choice(5, rows, p=[0.6, 0.25, 0.1, 0.04, 0.01])
    return centres[groups] + generator.normal(size=(rows, columns))


def least_cost(costs, size_min, size_max):
    """Each cluster has `size_max` seats. Stand-ins fill the spare ones, but none of the first."""
    n, k = costs.shape
    seats = np.zeros((k * size_max, k, size_max))
    seats[:n] = costs[:, :, None]
    seats[n:, :, :size_min] = np.inf
    seats = seats.reshape(k * size_max, -1)
    return seats[linear_sum_assignment(seats)].sum()


def assert_best_within_limits(model, X, metric="sqeuclidean"):
    sizes = np.bincount(model.labels_, minlength=model.n_clusters)
    size_min = model.size_min or 1
    size_max = model.size_max or len(X) - size_min * (model.n_clusters - 1)
    assert size_min <= sizes.min() <= sizes.max() <= size_max
    assert np.array_equal(model.cluster_sizes_, sizes)
    costs = cdist(X, model.cluster_centers_, metric)
    close = {"rel": 1e-6, "abs": 1e-12}
    assert model.inertia_ == pytest.approx(costs[np.arange(len(X)), model.labels_].sum(), **close)
    assert model.inertia_ == pytest.approx(least_cost(costs, size_min, size_max), **close)


# With 40 clusters, each row's shortlist holds only some of them.
LIMITS = [(4, 60, 60), (7, 34, 35), (6, None, 50), (5, 40, None), (40, 6, 6), (40, 3, 8)]


@pytest.mark.parametrize("columns", [2, 20])
@pytest.mark.parametrize(("k", "size_min", "size_max"), LIMITS)
def test_the_labels_are_the_best_within_the_limits(k, size_min, size_max, columns, dtype):
    X = uneven(240, columns).astype(dtype)
    model = KMeans(k, size_min=size_min, size_max=size_max, random_state=0).fit(X)
    assert_best_within_limits(model, X)
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.inertia_)
    assert model.within_ss_.sum() == pytest.approx(model.inertia_)


@pytest.mark.parametrize("k", [4, 40])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cosine_and_sparse_rows(k, metric, form):
    X = uneven(240, 12).clip(min=0) + np.eye(12)[0]
    model = KMeans(k, size_max=240 // k, metric=metric, random_state=0).fit(form(X))
    assert_best_within_limits(model, X, "cosine" if metric == "cosine" else "sqeuclidean")
    assert np.array_equal(model.predict(form(X)), model.labels_)
    assert model.score(form(X)) == pytest.approx(-model.inertia_)


HARD = {
    "all equal": lambda X: np.ones_like(X),
    "many copies": lambda X: np.round(X / 4),
    "an outlier": lambda X: np.vstack([X[1:], [1e7, 1e7]]),
    "far apart": lambda X: X + 1e8 * (np.arange(len(X)) < 50)[:, None],
    "tiny": lambda X: X * 1e-100,
    "huge": lambda X: X * 1e100,
}


@pytest.mark.parametrize("k", [3, 60])
@pytest.mark.parametrize("change", HARD.values(), ids=HARD)
def test_equal_sizes_are_met_on_hard_rows(change, k):
    X = change(uneven(240, 2))
    assert_best_within_limits(KMeans(k, size_min=240 // k, random_state=0).fit(X), X)


def test_one_row_in_each_cluster():
    model = KMeans(30, size_max=1, random_state=0).fit(uneven(30, 2).round())
    assert sorted(model.labels_) == list(range(30))


def test_predict_adds_the_prices_to_the_squared_distances():
    model = KMeans(6, size_max=50, random_state=0).fit(uneven(240, 3))
    model = pickle.loads(pickle.dumps(model))
    new = 2 * uneven(500, 3, seed=1)
    totals = model.transform(new) ** 2 + model.prices_
    assert np.array_equal(model.predict(new), totals.argmin(axis=1))
    model.prices_ = None
    assert np.array_equal(model.predict(new), model.transform(new).argmin(axis=1))


def test_limits_that_the_fit_meets_anyway_change_nothing():
    X = uneven(300, 3)
    plain = KMeans(4, random_state=0).fit(X)
    limited = KMeans(4, size_min=1, size_max=299, random_state=0).fit(X)
    assert np.array_equal(limited.cluster_centers_, plain.cluster_centers_)
    assert not limited.prices_.any()
    assert plain.prices_ is None


@pytest.mark.parametrize("k", [5, 30])
def test_with_no_tolerance_the_centres_are_the_weighted_means_and_limits_count_rows(k, rng):
    X = uneven(240, 3)
    weights = rng.uniform(0.5, 3, len(X))
    model = KMeans(k, size_max=240 // k, tol=0, random_state=0).fit(X, sample_weight=weights)
    labels = model.labels_
    assert set(np.bincount(labels)) == {240 // k}
    assert model.cluster_sizes_ == pytest.approx(np.bincount(labels, weights))
    errors = np.square(X - model.cluster_centers_[labels]).sum(axis=1)
    assert model.inertia_ == pytest.approx(errors @ weights)
    means = [np.average(X[labels == j], 0, weights[labels == j]) for j in range(k)]
    assert model.cluster_centers_ == pytest.approx(np.array(means))


def test_centres_move_across_empty_space_to_where_the_rows_are(rng):
    """Plain k-means puts most centres in the wide group, which has few rows."""
    X = np.vstack([rng.normal(size=(300, 2)) / 10, 100 + 5 * rng.normal(size=(100, 2))])
    model = KMeans(8, size_max=50, random_state=0).fit(X)
    assert not set(model.labels_[:300]) & set(model.labels_[300:])


def test_the_history_ends_with_the_fit_and_max_iter_is_obeyed():
    X = uneven(240, 2)
    model = KMeans(8, size_max=30, max_iter=1, keep_history=True, random_state=0).fit(X)
    assert model.n_iter_ == 1
    assert model.history_[-1].sse == model.inertia_
    assert_best_within_limits(model, X)


@pytest.mark.slow
def test_threads_change_no_bit():
    X = uneven(20_000, 24).astype(np.float32)
    fits = []
    for count in (1, 3):
        with threadpool_limits(count):
            fits.append(KMeans(50, size_max=500, effort="fast", random_state=0).fit(X))
    for name in ("labels_", "cluster_centers_", "prices_"):
        assert np.array_equal(*(getattr(fit, name) for fit in fits))


@pytest.mark.slow
def test_dask_and_streamed_rows_give_the_fit_of_an_array(streaming, tmp_path, monkeypatch):
    import dask.array

    X = uneven(600, 3)
    np.save(tmp_path / "rows.npy", X)
    expected = KMeans(6, size_max=100, random_state=0).fit(X)
    for lazy in (dask.array.from_array(X, (250, 3)), covey.scan(tmp_path / "rows.npy")):
        model = KMeans(6, size_max=100, random_state=0).fit(lazy)
        assert np.array_equal(model.labels_, expected.labels_)
        assert np.array_equal(np.asarray(model.predict(lazy)), expected.labels_)
    monkeypatch.setattr("covey.engine.methods.size_limits.method.machine_memory", lambda: 1000)
    with pytest.raises(ValueError, match="need all rows in memory"):
        KMeans(6, size_max=100).fit(lazy)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"size_min": 26}, "101 rows are too few for 4 clusters with size_min=26.*at most 25"),
        ({"size_max": 25}, "101 rows are too many for 4 clusters with size_max=25.*at least 26"),
        ({"size_min": 20, "size_max": 10}, "size_max=10"),
        ({"size_min": 0.1}, "'size_min' parameter of KMeans must be an int"),
        ({"size_max": 0}, "'size_max' parameter of KMeans must be an int of at least 1"),
    ],
)
def test_limits_that_cannot_be_met_are_refused(limits, message):
    with pytest.raises(ValueError, match=message):
        KMeans(4, **limits).fit(uneven(101, 2))


@pytest.mark.slow
def test_a_dense_mass_among_many_centres():
    rows = np.random.default_rng(0).normal(size=(12_000, 8))
    rows[:4000] *= 1e-3
    model = KMeans(1000, effort="fast", size_max=18, random_state=0).fit(rows)
    assert model.cluster_sizes_.max() <= 18
    # The mass needs 223 centres, so the other rows should do about as well as with the rest.
    assert model.inertia_ < 1.15 * KMeans(777, random_state=0).fit(rows[4000:]).inertia_


@pytest.mark.slow
def test_copies_that_fill_many_clusters_get_those_clusters():
    rows = np.random.default_rng(0).normal(size=(8000, 16))
    rows[:1500] = 0
    model = KMeans(200, effort="fast", size_max=60, random_state=0).fit(rows)
    assert model.cluster_sizes_.max() <= 60
    assert np.array_equal(model.predict(rows[1500:]), model.labels_[1500:])
    # The copies fill 25 clusters.
    others = KMeans(175, effort="fast", size_max=60, random_state=0).fit(rows[1500:])
    assert model.inertia_ < 1.02 * others.inertia_

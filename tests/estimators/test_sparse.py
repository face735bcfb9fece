import copy
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from covey import KMeans, MiniBatchKMeans
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import SparseRows
from covey.estimators.inputs import as_source
from tests.reference import kmeans as plain
from tests.samples import groups_around, overlapping, same_groups


def thinned(n, d, k, rng, dtype=np.float64):
    return overlapping(n, d, k, rng, dtype) * (rng.random((n, d)) < 0.3)


def topics(k, per_group, rng, words=20, length=60, width=None):
    """Word counts sorted by group, each group with words of its own, and each row's group."""
    truth = np.repeat(np.arange(k), per_group)
    columns = truth[:, None] * words + rng.integers(words, size=(len(truth), length))
    rows = np.arange(len(truth)).repeat(length)
    shape = len(truth), width or k * words
    return sp.csr_array((np.ones(len(rows)), (rows, columns.ravel())), shape), truth


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "d", "k"), [(300, 41, 3), (12_000, 60, 21)])
def test_agrees_with_the_same_rows_held_dense(n, d, k, metric, dtype, rng):
    rows, weights = thinned(n, d, k, rng, dtype), rng.integers(0, 4, n)
    start = rng.standard_normal((k, d))
    start[-1] = start[0]  # It starts empty.
    X, options = sp.csr_array(rows), {"init": start, "max_iter": 20, "metric": metric}
    expected, found = (KMeans(k, **options).fit(x, sample_weight=weights) for x in (rows, X))
    close = 1e-6 if dtype == np.float32 else 1e-12
    assert (found.cluster_centers_.dtype, found.n_iter_) == (dtype, expected.n_iter_)
    for name in ("cluster_centers_", "within_ss_", "total_ss_", "cluster_sizes_"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), close, close)
    for labels in (found.labels_, found.predict(X), found.predict(rows), expected.predict(X)):
        assert np.array_equal(labels, expected.labels_)
    np.testing.assert_allclose(found.transform(X), expected.transform(rows), close, close)
    assert found.score(X, sample_weight=weights) == pytest.approx(-found.inertia_, 1e-12)


@pytest.mark.parametrize("k", [1, 8, 9, 20, 30, 33, 70])
def test_any_number_of_centres_meets_one_row_or_many(k, dtype, rng):
    rows = (rng.standard_normal((203, 300)) * (rng.random((203, 300)) < 0.03)).astype(dtype)
    model = KMeans(k, init=rows[:k], max_iter=2).fit(rows)
    squared = plain.squared_distances(rows, model.cluster_centers_)
    for part in (slice(None), slice(7, 8), slice(100, 103)):
        X = sp.csr_array(rows[part])
        assert np.array_equal(model.predict(X), squared[part].argmin(axis=1))
        np.testing.assert_allclose(model.transform(X), np.sqrt(squared[part]), 1e-6)
        assert model.score(X) == pytest.approx(-squared[part].min(axis=1).sum(), 1e-10)


def test_a_chunk_moves_the_centres_as_the_same_rows_held_dense_do(dtype, rng):
    rows, weights = thinned(6000, 30, 4, rng, dtype), rng.integers(0, 4, 6000)
    rows[:, 0] += 1e4
    first = MiniBatchKMeans(4, random_state=0).partial_fit(rows[:5000])
    expected, found = (
        copy.deepcopy(first).partial_fit(X, sample_weight=weights[5000:])
        for X in (rows[5000:], sp.csr_array(rows[5000:]))
    )
    close = 1e-6 if dtype == np.float32 else 1e-12
    assert not np.array_equal(found.cluster_centers_, first.cluster_centers_)
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, close, close)
    assert np.array_equal(found.labels_, expected.labels_)
    assert found.inertia_ == pytest.approx(expected.inertia_)


def test_follows_the_textbook_and_skips_distances(rng):
    rows = thinned(3000, 12, 9, rng)
    source = MemorySource(SparseRows.of(sp.csr_array(rows)), k=9)
    found = source.run(lloyd(source, rows[:9], Stopping(300, 0)))
    centres, iterations = plain.lloyd(rows, rows[:9])
    np.testing.assert_allclose(found.centres, centres, atol=1e-12)
    assert found.iterations == iterations
    assert found.distances < 0.6 * iterations * 3000 * 9


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_columns_that_no_row_uses_change_nothing(metric, rng):
    rows = np.zeros((900, 400))
    rows[:, 7::10] = thinned(900, 40, 4, rng)
    start = rows[:4] + np.eye(4, 400)
    options = {"init": start, "tol": 1, "metric": metric, "keep_history": True}
    expected, found = (KMeans(4, **options).fit(X) for X in (rows, sp.csr_array(rows)))
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    for ours, theirs in zip(found.history_, expected.history_, strict=True):
        np.testing.assert_allclose(ours.centres, theirs.centres, atol=1e-12)
    rows[5, 397] = np.nan
    with pytest.raises(ValueError, match="NaN at row 5, column 397"):
        found.fit(sp.csr_array(rows))


def test_chunks_bring_columns_that_a_fit_never_saw(rng):
    X, truth = topics(3, 200, rng, width=500)
    X = X[:, ::-1]
    model = MiniBatchKMeans(3, random_state=0).fit(X[:400]).partial_fit(X[400:])
    assert same_groups(model.predict(X), truth)


def wide_indices(rows):
    X = sp.csr_array(rows)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def split_and_unsorted(rows):
    """Every entry as two halves, right to left, and zeros stored too."""
    n, d = rows.shape
    values = np.tile(rows[:, ::-1] / 2, 2).ravel()
    return sp.csr_array((values, np.tile(np.arange(d)[::-1], 2 * n), np.arange(n + 1) * 2 * d))


@pytest.mark.filterwarnings("ignore:Constructing a DIA")
@pytest.mark.parametrize(
    "form",
    [
        *(getattr(sp, f"{name}_array") for name in ("csc", "coo", "lil", "dok", "bsr", "dia")),
        sp.csr_matrix,
        wide_indices,
        split_and_unsorted,
        lambda rows: sp.csr_array(rows[:, ::-1])[:, np.arange(rows.shape[1])[::-1]],
        lambda rows: sp.csr_array(rows.astype(np.uint8)),
    ],
)
def test_the_form_of_the_matrix_changes_nothing_and_is_left_alone(form, rng):
    rows = rng.poisson(0.4, (80, 12)).astype(float)
    X, expected = form(rows), KMeans(4, random_state=0).fit(sp.csr_array(rows))
    before = pickle.dumps(X)
    found = KMeans(4, random_state=0).fit(X)
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(found.transform(X), expected.transform(rows), atol=1e-12)
    assert X.format != "csr" or np.array_equal(X.indices, pickle.loads(before).indices)


@pytest.mark.slow
@pytest.mark.parametrize("init", ["k-means++", "random", "random-partition"])
@pytest.mark.parametrize(
    "model", [KMeans(), KMeans(metric="cosine"), KMeans(effort="fast"), MiniBatchKMeans()], ids=str
)
def test_groups_are_found_from_its_own_start(model, init, rng):
    X, truth = topics(6, [9000, 5000, 3000, 900, 900, 900], rng, words=4, length=300)
    model.set_params(n_clusters=6, init=init, random_state=0)
    assert same_groups(model.fit_predict(X), truth)


def test_a_callable_start_gets_a_sparse_matrix(rng):
    X, truth = topics(3, 20, rng)
    model = KMeans(3, init=lambda X, k, random_state: X[[0, 20, 40]], n_init=1).fit(X)
    assert np.array_equal(model.labels_, truth)


@pytest.mark.parametrize("size", [2, 700])
def test_chunks_sorted_by_group_and_of_mixed_kinds(size, rng):
    X, truth = topics(5, 20 * size, rng, words=6)
    model = MiniBatchKMeans(5, random_state=0).partial_fit(X[:0])
    for at in range(0, len(truth), size):
        chunk = X[at : at + size]
        model.partial_fit(chunk.toarray() if at == 3 * size else chunk)
        assert np.array_equal(model.labels_, plain.nearest(chunk.toarray(), model.cluster_centers_))
        assert model.inertia_ == pytest.approx(plain.sse(chunk.toarray(), model.cluster_centers_))
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[:9], sample_weight=np.zeros(9))
    assert same_groups(model.partial_fit(X[:9]).predict(X), truth)


def test_a_refused_chunk_and_pickling_between_chunks_change_nothing(rng):
    X = sp.csr_array(thinned(900, 30, 4, rng))
    expected, found = (MiniBatchKMeans(4, random_state=0).partial_fit(X[:600]) for _ in range(2))
    for chunk in (X[600:700], X[700:800], X[800:]):
        earlier, values = expected.cluster_centers_, expected.cluster_centers_.copy()
        expected.partial_fit(chunk)
        assert np.array_equal(earlier, values)
        found = pickle.loads(pickle.dumps(found)).partial_fit(chunk)
        with pytest.raises(ValueError, match="NaN at row 0"):
            found.partial_fit(chunk * np.nan)
    assert np.array_equal(found.cluster_centers_, expected.cluster_centers_)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_rows_are_never_made_dense(kind, rng):
    X, truth = topics(3, 1000, rng, width=100_000)  # 2.4 GB if dense
    kind(3, random_state=0).fit(X[::100]).transform(X[:1])  # Compiling takes memory too.
    tracemalloc.start()
    model = kind(3, random_state=0).fit(X)
    model.transform(X), model.score(X), model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert same_groups(model.labels_, truth)


@pytest.mark.parametrize(
    ("centres", "sd", "dtype"),
    [
        ([[37.77, -122.42], [37.78, -122.42], [37.77, -122.41]], 0.0005, np.float32),
        ([-20001, -20000, 20000, 20001], 0.05, np.float32),
        ([1.8e9, 1.8e9 + 30], 2, np.float64),
        ([0, 2e-120, 4e-120], 1e-121, np.float64),
        ([0, 2e20, 4e20], 1e19, np.float32),
    ],
)
def test_offsets_and_units_cost_no_precision(centres, sd, dtype, rng):
    rows, truth = groups_around(centres, 300, sd, rng, dtype)
    rows = np.hstack([rows, (sd * np.eye(7)[rng.integers(7, size=len(rows))]).astype(dtype)])
    X = sp.csr_array(rows)
    model = KMeans(len(centres), random_state=0).fit(X)
    squared = plain.squared_distances(rows, model.cluster_centers_)
    assert same_groups(model.labels_, truth)
    assert np.array_equal(model.predict(X), squared.argmin(axis=1))
    np.testing.assert_allclose(model.inertia_, squared.min(axis=1).sum(), 1e-10)
    np.testing.assert_allclose(model.transform(X), np.sqrt(squared), 1e-6)


def test_ties_go_to_the_lowest_label_and_near_ties_to_the_nearest(rng):
    centres = np.eye(12)
    rows = np.vstack([centres + np.roll(centres, 5, axis=1)] * 9)
    rows[12:] *= 1 + 1e-13 * rng.standard_normal((96, 12))
    model = KMeans(12, init=centres).fit(centres)
    assert np.array_equal(model.predict(sp.csr_array(rows)), rows.argmax(axis=1))


@pytest.mark.parametrize("distinct", [1, 5])
@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_few_distinct_rows_and_rows_of_zeros(kind, distinct, dtype, rng):
    rows = np.vstack([np.zeros(30), thinned(4, 30, 2, rng)])[:distinct].astype(dtype)
    X = sp.csr_array(rows.repeat(40, axis=0))
    with pytest.warns(ConvergenceWarning, match=rf"distinct clusters \({distinct}\)"):
        model = kind(8, random_state=0).fit(X)
    assert (model.inertia_, model.converged_) == (0, True)
    assert not model.transform(X).min(axis=1).any()


def test_a_weight_is_a_repeat_count(rng):
    X, repeats = sp.csr_array(thinned(200, 20, 4, rng)), rng.integers(0, 4, 200)
    weighted = KMeans(4, random_state=0).fit(X, sample_weight=repeats)
    repeated = KMeans(4, random_state=0).fit(X[rng.permutation(np.arange(200).repeat(repeats))])
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)


def test_threads_change_no_bit(rng, monkeypatch):
    X, results = sp.csr_array(thinned(20_000, 100, 8, rng)), set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.add(KMeans(8, max_iter=5, random_state=0).fit(X).cluster_centers_.tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("n", [50, 20_000])
def test_a_bad_value_is_located(n, value, name, metric, rng):
    rows = thinned(n, 60, 2, rng)
    model = KMeans(2, metric=metric, init=rows[:2]).fit(sp.csr_array(rows[:50]))
    rows[n - 3, 7] = value
    for method in (model.predict, model.transform, model.score, model.fit, KMeans(2).fit):
        with pytest.raises(ValueError, match=f"{name} at row {n - 3}, column 7"):
            method(sp.csr_array(rows))


def test_other_bad_matrices_are_refused():
    with pytest.raises(ValueError, match="row 2 is all zeros"):
        KMeans(2, metric="cosine").fit(sp.eye_array(4, 2))
    with pytest.raises(ValueError, match="too large"):
        KMeans(2).fit(sp.eye_array(4) * 1e200)
    with pytest.raises(ValueError, match="indices outside its shape"):
        KMeans(2).fit(sp.csr_array(([1.0, 2.0], [0, 7], [0, 1, 2]), shape=(2, 3)))
    with pytest.raises(ValueError, match="too many"):
        KMeans(2).fit(sp.csr_array((4, 2**31)))


def test_estimators_that_do_not_ask_for_sparse_rows_refuse_them():
    with pytest.raises(TypeError, match="Sparse data"):
        as_source(BaseEstimator(), sp.eye_array(4), None, 2, reset=True)

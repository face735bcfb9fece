import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics

from covey import (
    calinski_harabasz_score,
    davies_bouldin_score,
    silhouette_samples,
    silhouette_score,
)
from covey.errors import InputError
from tests.reference import distances as plain
from tests.samples import groups_around, overlapping


@pytest.fixture(params=[silhouette_score, calinski_harabasz_score, davies_bouldin_score])
def score(request):
    return request.param


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "precomputed"])
@pytest.mark.parametrize(("n", "d", "k"), [(5, 2, 2), (131, 9, 60), (500, 3, 4), (300, 130, 3)])
def test_silhouettes_follow_their_definition(n, d, k, metric, dtype, rng):
    X, labels = overlapping(n, d, 2, rng, dtype), np.r_[0, 1, rng.integers(k, size=n - 2)]
    distances = plain.table(X, X, metric.replace("precomputed", "euclidean"))
    if metric == "precomputed":
        X = (distances * rng.uniform(1, 2, (n, n))).astype(dtype)
        distances = X.astype(np.float64)
    found = silhouette_samples(X, labels, metric=metric)
    np.testing.assert_allclose(found, plain.silhouettes(distances, labels), atol=1e-10)
    assert silhouette_score(X, labels, metric=metric) == found.mean()


@pytest.mark.parametrize(("n", "d", "k"), [(6, 1, 2), (900, 11, 5), (2000, 3, 300)])
def test_scores_agree_with_scikit_learn(score, n, d, k, rng):
    rows, labels = overlapping(n, d, 3, rng), np.r_[-1, 7, rng.integers(k, size=n - 2)]
    expected = getattr(sklearn.metrics, score.__name__)(rows, labels)
    assert score(rows, labels) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("rows", [[[1], [1], [1], [1]], [[1], [1], [5], [5]], [[0], [2], [1], [1]]])
def test_degenerate_clusters_score_as_in_scikit_learn(score, rows):
    assert score(rows, [0, 0, 1, 1]) == getattr(sklearn.metrics, score.__name__)(rows, [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.asarray, {"metric": "cityblock", "n_jobs": 2}),
        (np.asarray, {"metric": "sqeuclidean"}),
        (np.asarray, {"metric": "minkowski", "p": 3}),
        (np.asarray, {"metric": "seuclidean"}),
        (np.asarray, {"metric": "mahalanobis"}),
        (np.asarray, {"metric": lambda a, b: abs(a - b).sum() ** 0.5}),
        (scipy.sparse.csr_array, {}),
        (lambda rows: scipy.sparse.csc_array(rows * (rows > 0)), {}),
        (scipy.sparse.csr_matrix, {"metric": "manhattan"}),
        (scipy.sparse.coo_matrix, {"metric": "cosine"}),
    ],
)
def test_other_metrics_and_sparse_rows(form, options, rng):
    X, labels = form(overlapping(100, 4, 2, rng)), rng.integers(3, size=100)
    expected = sklearn.metrics.silhouette_samples(X, labels, **options)
    np.testing.assert_allclose(silhouette_samples(X, labels, **options), expected, atol=1e-9)


@pytest.mark.parametrize("columns", [1, 130])
@pytest.mark.parametrize(("shift", "unit"), [(1.8e9, 1), (1.8e15, 1), (0, 1e-200), (0, 1e140)])
def test_offsets_and_units_change_nothing(score, shift, unit, columns, rng):
    rows, labels = groups_around(np.outer([0, 30], np.ones(columns)), 200, 2, rng)
    rows = rows.round()
    assert score((rows + shift) * unit, labels) == pytest.approx(score(rows, labels), rel=1e-9)


@pytest.mark.parametrize("columns", [1, 130])
def test_close_groups_far_from_each_other(columns, rng):
    centres = np.outer([-2e7 - 1, -2e7, 2e7, 2e7 + 1], np.ones(columns))
    rows, labels = groups_around(centres, 80, 0.05, rng)
    expected = plain.silhouettes(plain.table(rows, rows, "euclidean"), labels)
    np.testing.assert_allclose(silhouette_samples(rows, labels), expected, atol=1e-9)


def test_float32_values_whose_squares_overflow(score, rng):
    rows, labels = groups_around([0, 5], 50, 1, rng, np.float32)
    assert score(rows * np.float32(2.0**66), labels) == pytest.approx(score(rows, labels))


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, pd.DataFrame, np.ndarray.tolist]
    + [lambda rows, kind=kind: rows.astype(kind) for kind in (">f8", "f2", "u1", object)],
)
def test_the_form_of_the_input_changes_nothing(score, form, rng):
    rows, labels = rng.integers(200, size=(90, 3)).astype(float), rng.integers(3, size=90)
    names = pd.Series(np.array(["a", "b", "c"])[labels], dtype="category")
    assert score(form(rows), names) == score(rows, labels)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_sample_holds_every_cluster_and_counts_each_by_its_size(metric, rng):
    rows, labels = groups_around([0, 2, 500], [1400, 590, 10], 1, rng)
    X = abs(rows - rows.T) if metric == "precomputed" else rows
    exact = silhouette_score(X, labels, metric=metric)
    found = [
        silhouette_score(X, labels, metric=metric, sample_size=100, random_state=seed)
        for seed in [0, *range(40)]
    ]
    assert found[0] == found[1] != found[2]
    assert np.mean(found) == pytest.approx(exact, abs=0.02)
    assert silhouette_score(X, labels, metric=metric, sample_size=2000) == exact


def test_a_tiny_cluster_is_never_sampled_away(rng):
    rows, labels = groups_around([0, 500], [50_000, 2], 1, rng)
    assert silhouette_score(rows, labels, sample_size=50, random_state=0) > 0.99


@pytest.mark.parametrize("columns", [2, 130])
@pytest.mark.parametrize("k", [3, 3000])
def test_no_table_of_pairs(score, k, columns, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    rows, labels = rng.random((6000, columns)), np.arange(6000) % k
    score(rows[:600], labels[:600] % 3)  # Compiling allocates too.
    tracemalloc.start()
    score(rows, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64e6


@pytest.mark.parametrize("columns", [4, 130])
def test_threads_change_no_bit(score, columns, rng, monkeypatch):
    n = 2000 if score is silhouette_score else 1_000_000 // columns
    rows, labels, found = rng.random((n, columns)), rng.integers(5, size=n), set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.add(score(rows, labels))
    assert len(found) == 1


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (np.eye(3), [0, 0, 0], "Number of labels is 1"),
        (np.eye(3), [0, 1, 2], "fewer than the 3 rows"),
        (np.eye(3), [0, 1], "one label per row"),
        (np.eye(3), [0, np.nan, 1], "label of row 1 is missing"),
        (np.eye(3), ["a", None, "b"], "none missing"),
        ([[0], [np.nan], [1]], [0, 0, 1], "NaN at row 1, column 0"),
        ([[0], [1], [np.inf]], [0, 0, 1], "infinity at row 2, column 0"),
        ([[0], [1e200], [1]], [0, 0, 1], "too large"),
        ([[0], [1], [1e200]], [0, 0, 1], "too large.* row 2"),
    ],
)
def test_no_score_exists(score, rows, labels, cause):
    with pytest.raises(InputError, match=cause):
        score(rows, labels)


@pytest.mark.parametrize("sample_size", [None, 4])
@pytest.mark.parametrize(
    ("metric", "place", "value", "cause"),
    [
        ("cosine", 70, 0, "row 70 is all zeros"),
        ("euclidean", (70, 3), np.nan, "NaN at row 70, column 3"),
        ("precomputed", (70, 3), -1, "negative, but row 70, column 3"),
        ("precomputed", (70, 70), 1, "zeros on its diagonal, but row 70"),
        ("no such", 0, 1, "metric"),
    ],
)
def test_what_a_metric_cannot_measure_is_located(metric, place, value, cause, sample_size):
    X = 1 - np.eye(99)
    X[place] = value
    with pytest.raises(InputError, match=cause):
        silhouette_score(X, np.arange(99) % 2, metric=metric, sample_size=sample_size)


def test_sparse_rows_with_an_offset_or_no_direction(rng):
    rows, labels = groups_around([[0, 0], [30, 0]], 100, 2, rng)
    rows[::2, 1], rows[7] = 0, 0
    shifted = scipy.sparse.csr_array(rows + np.array([1.8e9, 0]))
    assert silhouette_score(shifted, labels) == pytest.approx(silhouette_score(rows, labels))
    with pytest.raises(InputError, match="row 7 is all zeros"):
        silhouette_score(scipy.sparse.csr_array(rows), labels, metric="cosine")


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_clusters_with_one_direction_between_them_score_0(form):
    X = form(np.outer(2.0 ** np.arange(9), [0.1, 0, 0.7, 0.3]))
    assert not silhouette_samples(X, np.arange(9) % 2, metric="cosine").any()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_sparse_rows_score_as_dense_ones_and_are_checked(metric, rng):
    rows, labels = rng.normal(size=(700, 30)) * (rng.random((700, 30)) < 0.4), np.arange(700) % 9
    found = silhouette_samples(scipy.sparse.csr_array(rows), labels, metric=metric)
    np.testing.assert_allclose(found, silhouette_samples(rows, labels, metric=metric), atol=1e-9)
    rows[70, 3] = np.nan
    with pytest.raises(InputError, match="NaN at row 70, column 3"):
        silhouette_score(scipy.sparse.csr_array(rows), labels, metric=metric)


def test_a_matrix_must_be_square():
    with pytest.raises(InputError, match="must be square"):
        silhouette_score(np.ones((4, 3)), [0, 0, 1, 1], metric="precomputed")

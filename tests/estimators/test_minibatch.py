import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import MiniBatchKMeans
from covey.engine.methods.kmeans.minibatch import MiniBatchMethod
from tests.reference import kmeans as plain
from tests.samples import groups_around, overlapping, same_groups


def feed(model, rows, size, weights=None):
    for at in range(0, len(rows), size):
        model.partial_fit(
            rows[at : at + size], sample_weight=None if weights is None else weights[at : at + size]
        )
    return model


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@parametrize_with_checks([MiniBatchKMeans()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("per_group", "size"), [(40, 1), (40, 3), (500, 64), (9000, 1000)])
def test_chunks_sorted_by_group(per_group, size, seed, rng):
    rows, truth = groups_around(12 * np.eye(8), per_group, 1, rng)
    assert same_groups(feed(MiniBatchKMeans(8, random_state=seed), rows, size).predict(rows), truth)


def test_a_small_group_that_arrives_last_is_found(rng):
    rows, truth = groups_around([[0, 0], [12, 0], [0, 200]], [40_000, 40_000, 30], 1, rng)
    assert same_groups(feed(MiniBatchKMeans(3, random_state=0), rows, 1000).predict(rows), truth)


def test_overlapping_groups_in_a_short_sorted_stream_are_found(rng):
    rows, truth = groups_around(5 * np.eye(10, 50), 2000, 1, rng)
    means = np.array([rows[truth == group].mean(axis=0) for group in range(10)])
    model = feed(MiniBatchKMeans(10, random_state=0), rows, 2000)
    assert plain.sse(rows, model.cluster_centers_) < 1.1 * plain.sse(rows, means)


def test_a_slow_drift_is_followed_with_few_searches(rng, monkeypatch):
    rows, searches, search = overlapping(60_000, 12, 8, rng), [], MiniBatchMethod.fit
    monkeypatch.setattr(MiniBatchMethod, "fit", lambda *given: searches.append(1) or search(*given))
    ordered = rows[rows[:, 0].argsort()]
    ours, theirs = (
        feed(kind(8, random_state=0), ordered, 500).cluster_centers_
        for kind in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    assert 2 <= len(searches) <= 6
    assert plain.sse(rows, ours) < plain.sse(rows, theirs)


def test_empty_and_weightless_chunks_change_nothing(rng):
    rows = overlapping(600, 3, 4, rng)
    expected, model = (
        feed(MiniBatchKMeans(4, random_state=0), rows, 200),
        MiniBatchKMeans(4, random_state=0),
    )
    for chunk in np.split(rows, 3):
        model.partial_fit(rows[:0]).partial_fit(rows[:5] + 99, sample_weight=np.zeros(5))
        model.partial_fit(chunk)
    assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert model.partial_fit(rows[:0]).labels_.shape == (0,)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN at row 1"), (1e149, "too large")])
def test_a_refused_chunk_leaves_no_trace(form, value, message, rng):
    expected, model = MiniBatchKMeans(4, random_state=0), MiniBatchKMeans(4, random_state=0)
    for chunk in np.split(overlapping(1200, 3, 4, rng), 6):
        expected.partial_fit(form(chunk))
        with pytest.raises(ValueError, match=message):
            model.partial_fit(form([[1, 1, 1], [0, value, 0]]), sample_weight=1e30)
        model.partial_fit(form(chunk))
    assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)


def test_weights_are_repeat_counts_in_chunks(rng):
    rows, repeats = overlapping(900, 2, 4, rng), rng.integers(0, 4, 900)
    weighted, repeated = (
        feed(MiniBatchKMeans(4, random_state=0), rows, 100, repeats),
        MiniBatchKMeans(4, random_state=0),
    )
    for chunk, counts in zip(np.split(rows, 9), np.split(repeats, 9), strict=True):
        repeated.partial_fit(chunk.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.parametrize("seed", range(10))
def test_all_labels_are_used_however_rare_some_rows_are(seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((20, 2)).repeat([20_000] * 4 + [1] * 16, axis=0)
    assert len(set(MiniBatchKMeans(14, random_state=seed).fit_predict(rows))) == 14
    assert len(set(feed(MiniBatchKMeans(14, random_state=seed), rows, 999).predict(rows))) == 14


def test_labels_and_inertia_are_the_last_chunks(dtype, rng):
    rows, model = overlapping(30_000, 4, 6, rng, dtype), MiniBatchKMeans(6, random_state=0)
    for chunk in np.split(rows, 30):
        model.partial_fit(chunk)
        assert np.array_equal(model.labels_, plain.nearest(chunk, model.cluster_centers_))
        assert model.inertia_ == pytest.approx(plain.sse(chunk, model.cluster_centers_))
    assert (model.n_steps_, model.cluster_centers_.dtype) == (30, dtype)


def test_labels_keep_their_meaning_between_chunks(rng):
    centres = 12 * np.eye(5)
    rows = rng.permutation(groups_around(centres, 2000, 1, rng)[0])
    model = MiniBatchKMeans(5, random_state=0).partial_fit(rows[:100])
    before = model.predict(centres)
    assert np.array_equal(feed(model, rows[100:], 100).predict(centres), before)


@pytest.mark.parametrize("seed", range(5))
def test_labels_keep_their_meaning_when_the_centres_are_found_afresh(seed):
    centres, rng = 40 * np.eye(30), np.random.default_rng(seed)
    model = MiniBatchKMeans(30, random_state=0).partial_fit(groups_around(centres, 3, 1, rng)[0])
    before = model.predict(centres)
    model.partial_fit(groups_around(centres, 30, 3, rng)[0])
    assert np.array_equal(model.predict(centres), before)
    assert len(set(before)) == 30


def test_the_sse_is_no_worse_than_scikit_learns(rng):
    rows = overlapping(100_000, 8, 16, rng)
    for learn in (lambda model: model.fit(rows), lambda model: feed(model, rows, 1024)):
        ours, theirs = (
            learn(kind(16, random_state=0))
            for kind in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
        )
        assert plain.sse(rows, ours.cluster_centers_) < plain.sse(rows, theirs.cluster_centers_)


def test_chunks_continue_a_fit_and_survive_pickling_in_bounded_memory(rng):
    rows, truth = groups_around([0, 20, 40], 100_000, 1, rng)
    model = MiniBatchKMeans(3, random_state=0).fit(rows[:200_000])
    model = feed(pickle.loads(pickle.dumps(model)), rows[200_000:], 1000)
    assert same_groups(model.predict(rows), truth)
    assert len(pickle.dumps(model)) < rows.nbytes / 4


def test_labels_can_be_skipped(rng):
    model = MiniBatchKMeans(3, compute_labels=False).fit(rng.random((50, 2)))
    assert not hasattr(model.partial_fit(rng.random((5, 2))), "labels_")


@pytest.mark.parametrize("name", ["batch_size", "init_size", "max_no_improvement"])
def test_a_bad_parameter_is_named(name, rng):
    with pytest.raises(ValueError, match=name):
        MiniBatchKMeans(2, **{name: -1}).fit(rng.random((9, 2)))

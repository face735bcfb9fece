"""The search for many centres, and the moves of single rows that it is made of."""

import dask.array
import numpy as np
import pytest
import threadpoolctl

import covey
from covey.engine.methods.kmeans import many_centres as search
from covey.engine.methods.kmeans.centre_graph import centre_graph
from covey.engine.methods.kmeans.hartigan import MovableClusters
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.sources.memory import MemorySource
from tests.reference import kmeans as plain
from tests.samples import overlapping, save

pytestmark = pytest.mark.slow
K = 1000


def nearest(rows, centres):
    parts = np.array_split(rows, 1 + len(rows) // 500)
    return np.concatenate([plain.nearest(part, centres) for part in parts])


def plain_fit(rows, weights=None, metric="euclidean"):
    start = rows[np.random.default_rng(0).choice(len(rows), K, replace=False)]
    return covey.KMeans(K, init=start, metric=metric).fit(rows, sample_weight=weights)


def weighted_means(rows, labels, weights, k):
    sums = np.array([weights[labels == label] @ rows[labels == label] for label in range(k)])
    return sums / np.bincount(labels, weights, k)[:, None]


def test_sweeps_end_where_no_single_move_lowers_the_sse(rng):
    rows, weights = overlapping(300, 5, 4, rng), rng.uniform(0.2, 1, 300)
    clusters = MovableClusters(MemorySource(rows, weights), rows[:1])
    clusters.split(np.array([20]), rng)
    others = np.array([np.delete(np.arange(20), label) for label in range(20)])

    def sse(labels):
        means = weighted_means(rows, labels, weights, 20)
        return weights @ np.square(rows - means[labels]).sum(axis=1)

    history = [sse(clusters.labels)]
    for _ in range(40):
        clusters.sweep(others)
        history.append(sse(clusters.labels))
    assert history[-1] < history[0]
    assert np.all(np.diff(history) <= 0)
    labels = clusters.labels
    np.testing.assert_allclose(clusters.means, weighted_means(rows, labels, weights, 20))
    for row in np.flatnonzero(np.bincount(labels)[labels] > 1)[:40]:
        for target in range(20):
            moved = np.where(np.arange(300) == row, target, labels)
            assert sse(moved) >= history[-1] * (1 - 1e-6)


def test_the_graph_of_centres_is_exact_if_all_are_compared(rng):
    centres = rng.standard_normal((700, 6))
    graph = centre_graph(centres, centres[:9], 1.0, 10, 700)
    expected = plain.squared_distances(centres, centres).argsort(axis=1)[:, 1:11]
    assert np.array_equal(graph[:, 0], expected[:, 0])
    assert np.array_equal(np.sort(graph), np.sort(expected))


@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_beats_plain_lloyd_with_exact_labels(effort, metric, weighted, dtype, rng):
    rows = overlapping(6000, 12, 50, rng, dtype)
    weights = rng.integers(0, 5, len(rows)) if weighted else None
    model = covey.KMeans(K, effort=effort, metric=metric, random_state=0)
    model.fit(rows, sample_weight=weights)
    assert model.inertia_ < 0.95 * plain_fit(rows, weights, metric).inertia_
    assert model.cluster_sizes_.min() > 0
    seen = plain.unit(rows) if metric == "cosine" else rows
    assert np.array_equal(model.labels_, nearest(seen, model.cluster_centers_))
    assert model.inertia_ == pytest.approx(-model.score(rows, sample_weight=weights))


def test_more_effort_gives_a_lower_sse(rng):
    rows = overlapping(6000, 12, 50, rng, np.float32)
    efforts = "fast", "balanced", "best"
    fast, balanced, best = (covey.KMeans(K, effort=e, random_state=0).fit(rows) for e in efforts)
    assert fast.inertia_ > balanced.inertia_ > best.inertia_


def test_finds_a_thousand_separate_groups(rng):
    truth = np.repeat(np.arange(K), 8)
    rows = 30 * rng.standard_normal((K, 12))[truth] + rng.standard_normal((len(truth), 12))
    labels = covey.KMeans(K, random_state=0).fit_predict(rng.permutation(rows))
    assert np.array_equal(np.bincount(labels), np.full(K, 8))


def test_the_threads_change_no_bit(rng, monkeypatch):
    monkeypatch.setattr("covey.engine.methods.kmeans.hartigan._LEAST_RUN_WORK", 2**12)
    rows = overlapping(20_000, 40, 50, rng, np.float32)
    results = set()
    for threads in (1, 2, 7):
        with threadpoolctl.threadpool_limits(threads, "openmp"):
            model = covey.KMeans(K, random_state=0).fit(rows)
        results.add((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_))
    assert len(results) == 1


@pytest.mark.parametrize(
    "warp",
    [lambda rows: rows + 1e9, lambda rows: rows * 1e-120, lambda rows: rows * 1e120],
    ids=["offset", "tiny", "huge"],
)
def test_the_unit_and_origin_do_not_matter(warp, rng):
    rows = overlapping(5000, 12, 50, rng)
    expected = covey.KMeans(K, random_state=0).fit(rows)
    model = covey.KMeans(K, random_state=0).fit(warp(rows))
    unexplained = model.inertia_ / model.total_ss_
    assert unexplained == pytest.approx(expected.inertia_ / expected.total_ss_, rel=0.02)


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_stray_rows_take_a_centre_each_and_no_more(effort, dtype, rng):
    rows = overlapping(5000, 12, 50, rng, dtype)
    expected = covey.KMeans(K, effort=effort, random_state=0).fit(rows).inertia_
    rows[:20] *= np.geomspace(1e3, 1e25, 20, dtype=dtype)[:, None]
    model = covey.KMeans(K, effort=effort, random_state=0).fit(rows)
    assert np.all(model.cluster_sizes_[model.labels_[:20]] == 1)
    assert model.inertia_ < 1.1 * expected


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("distinct", [1, 700, K, K + 1])
def test_few_distinct_rows(distinct, in_place, rng, monkeypatch, recwarn):
    if in_place:
        monkeypatch.setattr("covey.engine.methods.kmeans.restarts._affordable_rows", lambda *_: 0)
    rows = np.repeat(rng.standard_normal((distinct, 12)), 3000 // distinct + 1, axis=0)
    model = covey.KMeans(K, effort="fast", random_state=0).fit(rows)
    assert np.count_nonzero(model.cluster_sizes_) == min(distinct, K)
    assert (model.inertia_ < 1e-20) == (distinct <= K)
    assert bool(recwarn.list) == (distinct < K)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_bad_value_is_located(in_place, rng, monkeypatch):
    if in_place:
        monkeypatch.setattr("covey.engine.methods.kmeans.restarts._affordable_rows", lambda *_: 0)
    rows = overlapping(5000, 12, 50, rng)
    rows[4000, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 4000, column 3"):
        covey.KMeans(K).fit(rows)


@pytest.mark.parametrize("form", ["streamed", "dask", "cluster", "integers"])
def test_other_sources_do_as_well(form, rng, tmp_path, request):
    rows = np.rint(20 * overlapping(6000, 12, 50, rng))
    if form == "streamed":
        request.getfixturevalue("streaming")
        save(rows, tmp_path / "rows.npy")
        given = covey.scan(tmp_path / "rows.npy")
    elif form == "integers":
        given = rows.astype(np.int16)
    else:
        if form == "cluster":
            request.getfixturevalue("client")
        given = dask.array.from_array(rows, chunks=(2500, 12))
    model = covey.KMeans(K, random_state=0).fit(given)
    assert model.inertia_ < plain_fit(rows).inertia_
    assert np.array_equal(np.asarray(model.labels_), nearest(rows, model.cluster_centers_))


def test_given_centres_still_mean_plain_lloyd(rng):
    rows = overlapping(3000, 4, 50, rng)
    assert search.are_many(MemorySource(rows), K)
    expected, _ = plain.lloyd(rows, rows[:K], max_iter=3)
    model = covey.KMeans(K, init=rows[:K], max_iter=3, tol=0).fit(rows)
    np.testing.assert_allclose(model.cluster_centers_, expected, atol=1e-12)


def test_a_run_that_only_measures_may_still_fill_an_empty_cluster(rng):
    rows = overlapping(9000, 40, 8, rng)
    source = MemorySource(rows, k=200)
    start = np.vstack([rows[:199], np.full(40, 1e3)])
    assert source.run(lloyd(source, start, Stopping(0))).counts.min() == 0
    repaired = source.run(lloyd(source, start, Stopping(0, repairs=1)))
    assert repaired.counts.min() > 0
    assert repaired.iterations == 1


def test_no_centre_is_its_own_neighbour_when_distances_overflow(rng):
    centres = rng.normal(size=(80, 12)).astype(np.float32)
    centres[:20] *= np.geomspace(1e15, 1e30, 20, dtype=np.float32)[:, None]
    neighbours = centre_graph(centres, centres[::10], 1.0, 64, 1024)
    assert not (neighbours == np.arange(80)[:, None]).any()

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import KMeans
from tests.reference import kmeans as plain
from tests.samples import groups_around, overlapping, same_groups

IRIS = load_iris().data


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@parametrize_with_checks([KMeans()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
@pytest.mark.parametrize("init", ["k-means++", "random", "random-partition"])
def test_iris_reaches_its_optimum(init, effort):
    model = KMeans(3, init=init, effort=effort, n_init=10, random_state=0).fit(IRIS)
    assert model.inertia_ == pytest.approx(78.85144, abs=1e-5)
    assert sorted(model.cluster_sizes_) == [38, 50, 62]
    assert model.converged_


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_a_given_start_ends_where_scikit_learn_does(tol, algorithm, rng):
    rows = overlapping(4000, 6, 9, rng)
    start = np.vstack([rows[:8], np.full(6, 100)])  # The last starts empty.
    options = {"init": start, "tol": tol, "algorithm": algorithm}
    ours, theirs = KMeans(9, **options).fit(rows), sklearn.cluster.KMeans(9, **options).fit(rows)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))


@pytest.mark.slow
@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize(("n", "d", "k"), [(500, 3, 5), (120_000, 4, 12), (6000, 200, 64)])
def test_every_figure_describes_all_rows(n, d, k, effort, dtype, rng):
    rows, weights = overlapping(n, d, k, rng, dtype), rng.integers(0, 4, n)
    model = KMeans(k, effort=effort, random_state=0).fit(rows, sample_weight=weights)
    squared = plain.squared_distances(rows, model.cluster_centers_)
    assert model.cluster_centers_.dtype == dtype
    assert np.array_equal(model.labels_, squared.argmin(axis=1))
    assert np.array_equal(model.labels_, model.predict(rows))
    assert np.array_equal(model.cluster_sizes_, np.bincount(model.labels_, weights))
    np.testing.assert_allclose(
        model.within_ss_, np.bincount(model.labels_, weights * squared.min(axis=1))
    )
    np.testing.assert_allclose(model.transform(rows), np.sqrt(squared), rtol=1e-6, atol=1e-12)
    assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_)
    mean = np.average(rows, 0, weights)
    assert model.total_ss_ == pytest.approx(plain.sse(rows, [mean], weights))
    assert model.total_ss_ == pytest.approx(model.between_ss_ + model.inertia_)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-3, 1e3), (1e-36, 0), (1e20, 0)])
def test_float32_distances_hold_at_any_size(unit, offset, rng):
    centres = (unit * rng.standard_normal((7, 45)) + offset).astype(np.float32)
    centres[0] = 0
    sizes = np.c_[[1, 1e-30, 1e15]].repeat(50, axis=0)
    rows = np.vstack([centres, sizes * (unit * rng.standard_normal((150, 45)) + offset)])
    rows = rows.astype(np.float32)
    found = KMeans(7, init=centres).fit(centres).transform(rows)
    np.testing.assert_allclose(found, np.sqrt(plain.squared_distances(rows, centres)), 1e-6, 1e-44)


@pytest.mark.slow
def test_float32_and_float64_rows_get_the_same_labels(rng):
    rows, _ = groups_around(5 * np.eye(3, 5), 33, 1, rng)
    for seed in range(300):
        wide, narrow = (KMeans(random_state=seed).fit(rows.astype(kind)) for kind in "df")
        assert np.array_equal(wide.labels_, narrow.labels_)


def test_only_the_fast_effort_trains_on_a_sample_and_it_says_so(rng):
    rows = overlapping(100_000, 3, 4, rng)
    fast, balanced = (KMeans(4, effort=e, random_state=0).fit(rows) for e in ("fast", "balanced"))
    assert fast.n_samples_trained_ < 10_000
    assert (balanced.n_samples_trained_, balanced.converged_, fast.converged_) == (
        100_000,
        True,
        False,
    )
    assert balanced.inertia_ < fast.inertia_ < 1.02 * balanced.inertia_


def test_the_fast_effort_makes_up_on_all_rows_for_a_thin_sample(rng):
    rows = rng.standard_normal((30_000, 8)) @ rng.standard_normal((8, 432))
    fast = KMeans(300, effort="fast", random_state=0).fit(rows.astype(np.float32))
    assert (fast.n_samples_trained_, fast.n_iter_) == (30_000, 6)


def test_more_restarts_and_more_effort_lower_the_sse(rng):
    rows = rng.random((1500, 2))
    sses = [KMeans(40, n_init=n, random_state=3).fit(rows).inertia_ for n in (1, 3, 10)]
    assert sses == sorted(sses, reverse=True)
    # Efforts take different paths, so one seed in five comes out the other way.
    fast, balanced, best = (
        sum(KMeans(40, effort=effort, random_state=seed).fit(rows).inertia_ for seed in range(8))
        for effort in ("fast", "balanced", "best")
    )
    assert best < balanced < fast
    assert sses[0] < sklearn.cluster.KMeans(40, n_init=10, random_state=3).fit(rows).inertia_


def test_a_callable_start_is_asked_once_per_restart():
    starts = iter([IRIS[:3], IRIS[[0, 50, 100]], IRIS[3:6]])
    model = KMeans(3, init=lambda X, k, random_state: next(starts), n_init=3).fit(IRIS)
    assert model.inertia_ == pytest.approx(78.85144)
    assert np.array_equal(model.labels_, model.predict(IRIS))
    assert next(starts, None) is None


def test_converged_says_whether_it_ran_out_of_iterations(rng):
    rows = overlapping(2000, 2, 8, rng)
    assert not KMeans(8, init=rows[:8], max_iter=3).fit(rows).converged_
    assert KMeans(8, init=rows[:8]).fit(rows).converged_


@pytest.mark.parametrize("init", ["random-partition", IRIS[:3]])
def test_history_runs_from_the_start_to_the_result(init):
    model = KMeans(3, init=init, n_init=1, keep_history=True, random_state=1).fit(IRIS)
    sses = [step.sse for step in model.history_]
    assert len(sses) > 3
    assert np.all(np.diff(sses) <= 1e-9)
    assert sses == pytest.approx([plain.sse(IRIS, step.centres) for step in model.history_])
    assert np.array_equal(model.history_[-1].centres, model.cluster_centers_)
    assert clone(model).set_params(keep_history=False).fit(IRIS).inertia_ == model.inertia_


def test_progress_is_printed_on_request_only(capsys):
    KMeans(3, init=IRIS[:3]).fit(IRIS)
    assert capsys.readouterr().out == ""
    KMeans(3, init=IRIS[:3], verbose=1).fit(IRIS)
    assert "Iteration 2, inertia" in capsys.readouterr().out


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames_keep_their_names(frame):
    table = frame(dict(zip("abcd", IRIS.T, strict=True)))
    model = KMeans(3, random_state=0).fit(table)
    assert model.feature_names_in_.tolist() == list("abcd")
    assert np.array_equal(model.labels_, KMeans(3, random_state=0).fit_predict(IRIS))
    assert list(model.set_output(transform="pandas").transform(table)) == [
        "kmeans0",
        "kmeans1",
        "kmeans2",
    ]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[list("badc")])


def test_pipeline_search_and_pickle(rng):
    rows, truth = groups_around([[0, 0], [9, 0], [0, 9]], 40, 1, rng)
    order = rng.permutation(120)
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(
        pipeline, {"kmeans__n_clusters": [2, 3, 5]}, scoring="adjusted_rand_score"
    )
    restored = pickle.loads(pickle.dumps(search.fit(rows[order], truth[order])))
    assert same_groups(restored.predict(rows), truth)


@pytest.mark.parametrize(
    "bad",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"init": "kmeans"},
        {"init": np.zeros((2, 4))},
        {"n_init": 0},
        {"n_init": "many"},
        {"max_iter": 0},
        {"tol": -1},
        {"tol": np.nan},
        {"algorithm": "full"},
        {"effort": "most"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        KMeans(**bad).fit(IRIS)


@pytest.mark.slow
def test_few_clusters_in_many_rows_reach_the_best_of_many_plain_runs():
    rng = np.random.default_rng(7)
    rows = rng.standard_normal((10, 8), np.float32)[rng.integers(10, size=400_000)]
    rows += rng.standard_normal(rows.shape, np.float32)
    best = min(KMeans(5, init=rows[at : at + 5]).fit(rows).inertia_ for at in range(0, 60, 5))
    assert max(KMeans(5, random_state=seed).fit(rows).inertia_ for seed in range(6)) < 1.001 * best

"""What HDBSCAN and DBSCAN promise: for odd inputs, other sources and the command line."""

import json
import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest
import sklearn.cluster
from matplotlib.figure import Figure
from scipy.sparse import csr_matrix
from sklearn.datasets import make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

import covey
from covey.cli.main import run
from tests.samples import as_frame, groups_around, overlapping, same_groups


@pytest.fixture(params=["HDBSCAN", "DBSCAN"])
def estimator(request):
    return covey.HDBSCAN(20, 5) if request.param == "HDBSCAN" else covey.DBSCAN(0.15)


def moons(rows=600):
    return make_moons(rows, noise=0.04, random_state=0)


@parametrize_with_checks([covey.HDBSCAN(), covey.DBSCAN()])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    if check.func.__name__ in ("check_estimator_sparse_array", "check_estimator_sparse_matrix"):
        # These two take whatever has this method for a classifier, and ask for its classes.
        monkeypatch.delattr(covey.HDBSCAN, "predict_proba")
    check(estimator)


def test_new_rows_join_a_cluster_or_are_noise(estimator):
    rows, truth = moons()
    assert same_groups(estimator.fit_predict(rows[::2]), truth[::2])
    kept = pickle.loads(pickle.dumps(estimator))
    assert same_groups(kept.predict(rows), truth)
    assert kept.predict([[9, 9], [1e140, 0]]).tolist() == [-1, -1]


def test_a_row_of_zeros_is_noise_in_a_fit_by_scikit_learn(estimator, rng, monkeypatch):
    monkeypatch.setattr("covey.estimators.density._MOST_DENSIFIED", 100)
    rows = groups_around(np.eye(3), 40, 0.05, rng)[0]
    estimator.set_params(metric="cosine", min_samples=1)
    expected = np.insert(estimator.fit_predict(csr_matrix(rows)), 7, -1)
    estimator.fit(csr_matrix(np.insert(rows, 7, 0, axis=0)))
    assert np.array_equal(estimator.labels_, expected)
    if isinstance(estimator, covey.DBSCAN):
        assert np.array_equal(estimator.core_sample_indices_, np.flatnonzero(expected >= 0))
    else:
        assert np.array_equal(estimator.probabilities_ > 0, expected >= 0)


@pytest.mark.parametrize("form", [np.array, csr_matrix])
@pytest.mark.parametrize("count", [300, pytest.param(3000, marks=pytest.mark.slow)])
def test_under_cosine_a_row_of_zeros_is_noise(estimator, form, count, rng):
    rows = groups_around(np.eye(3), count // 3, 0.05, rng)[0]
    estimator.set_params(metric="cosine")
    labels = estimator.fit_predict(rows)
    core = getattr(estimator, "core_sample_indices_", None)
    strengths = getattr(estimator, "probabilities_", None)
    places = [0] * 30 + [7, count]  # enough to be a cluster
    given = form(np.insert(rows, places, 0, axis=0))

    expected = np.insert(labels, places, -1)
    assert np.array_equal(estimator.fit_predict(given), expected)
    assert np.array_equal(estimator.predict(given), expected)
    if core is None:
        assert np.array_equal(estimator.probabilities_, np.insert(strengths, places, 0))
    else:
        numbers = np.insert(np.arange(count), places, -1)
        assert np.array_equal(numbers[estimator.core_sample_indices_], core)
    with pytest.raises(covey.InputError, match="row 0 is all zeros"):
        estimator.fit(form(np.zeros((30, 3))))


@pytest.mark.slow
def test_a_row_of_zeros_is_noise_in_a_sampled_file(
    estimator, tmp_path, streaming, monkeypatch, rng
):
    monkeypatch.setattr("covey.engine.methods.density.defaults.MOST_ROWS", 500)
    rows = groups_around(np.eye(3), 1000, 0.05, rng)[0]
    rows[::10] = 0
    np.save(tmp_path / "rows.npy", rows)
    estimator.set_params(metric="cosine").fit(covey.scan(tmp_path / "rows.npy"))
    assert set(np.asarray(estimator.labels_)[::10]) == {-1}
    assert set(np.asarray(estimator.labels_)) == {-1, 0, 1, 2}


def test_the_model_does_not_follow_edits_to_the_rows(estimator):
    rows = moons()[0]
    given = rows.copy()
    labels = estimator.fit_predict(given)
    given += 5
    assert np.array_equal(estimator.predict(rows), labels)


def test_offsets_and_the_order_of_rows_change_nothing(estimator, rng):
    rows = (make_moons(900, noise=0.11, random_state=1)[0] * 2**16).round() / 2**16
    labels, order = estimator.fit_predict(rows), rng.permutation(len(rows))
    assert np.array_equal(estimator.fit_predict(rows + 1.8e9), labels)
    assert same_groups(estimator.fit_predict(rows[order]), labels[order])


@pytest.mark.slow
@pytest.mark.parametrize("columns", [2, 30])
def test_threads_change_no_bit(rng, monkeypatch, columns):
    rows, results = overlapping(6000, columns, 3, rng).round(1), set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found = covey.HDBSCAN().fit(rows)
        graph = covey.kneighbors_graph(rows, 5, exact=False)
        parts = found.labels_, found.probabilities_, covey.DBSCAN(None).fit_predict(rows)
        results.add(b"".join(part.tobytes() for part in (*parts, graph.indices)))
    assert len(results) == 1


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (np.ones((40, 3)), [0] * 40),
        (np.repeat([[2.0], [7.0]], 30, axis=0), [0] * 30 + [1] * 30),
        (np.eye(3), [-1] * 3),
        (np.ones((1, 2)), [-1]),
        (np.arange(8.0)[:, None] ** 2, [-1] * 8),
    ],
)
@pytest.mark.parametrize("kind", [covey.HDBSCAN, covey.DBSCAN])
def test_odd_inputs_get_right_answers(kind, rows, expected):
    model = kind().fit(rows)
    assert model.labels_.tolist() == model.predict(rows).tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("model", [covey.DBSCAN(100), covey.HDBSCAN(600)], ids=repr)
def test_memory_is_linear_at_any_radius_or_size(rng, model, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    rows = rng.standard_normal((12_000, 2))
    model.fit(rows[:700])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2500 * len(rows)


@pytest.mark.parametrize("model", [covey.HDBSCAN(400, 10), covey.DBSCAN(0.05)], ids=repr)
def test_of_a_large_file_a_sample_is_fitted(model, tmp_path, streaming, monkeypatch):
    monkeypatch.setattr("covey.engine.methods.density.defaults.MOST_ROWS", 1500)
    rows, truth = moons(30_000)
    np.save(tmp_path / "rows.npy", rows)
    labels = np.asarray(model.fit(covey.scan(tmp_path / "rows.npy")).labels_)
    assert model.n_samples_trained_ < 2000
    assert np.mean(labels < 0) < 0.01
    assert same_groups(labels[labels >= 0], truth[labels >= 0])
    assert len(getattr(model, "probabilities_", rows)) == len(rows)


@pytest.mark.slow
def test_dask_rows_are_fitted(estimator, client):
    import dask.array

    rows, truth = moons()
    estimator.fit(dask.array.from_array(rows, chunks=(200, 2)))
    assert same_groups(np.asarray(estimator.labels_), truth)


@pytest.mark.parametrize(("metric", "form"), [("manhattan", np.array), ("euclidean", csr_matrix)])
def test_scikit_learn_fits_other_metrics_and_large_sparse(estimator, metric, form, monkeypatch):
    monkeypatch.setattr("covey.estimators.density._MOST_DENSIFIED", 100)
    rows = moons(200)[0]
    assert np.array_equal(estimator.fit(rows).predict(form(rows)), estimator.labels_)
    estimator.set_params(metric=metric)
    theirs = getattr(sklearn.cluster, type(estimator).__name__)()
    theirs.set_params(**{name: getattr(estimator, name) for name in theirs.get_params()})
    theirs.fit(form(rows))
    assert np.array_equal(estimator.fit_predict(form(rows)), theirs.labels_)
    with pytest.raises(covey.InputError, match="euclidean or cosine"):
        estimator.predict(rows)


@pytest.mark.parametrize(
    "model",
    [
        covey.DBSCAN(0),
        covey.DBSCAN(min_samples=0),
        covey.HDBSCAN(1),
        covey.HDBSCAN(min_samples=601),
        covey.HDBSCAN(cluster_selection_method="best"),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(model):
    with pytest.raises(covey.InputError, match=repr(model).split("(")[1].split("=")[0]):
        model.fit(moons()[0])


def test_a_chosen_radius_leaves_no_chance_clumps(rng):
    rows = groups_around([[0, 0], [6, 0], [0, 6]], 10_000, 1, rng)[0]
    model = covey.DBSCAN(None).fit(rows)
    assert model.labels_.max() == 2
    assert covey.DBSCAN(model.eps_).fit(rows).labels_.max() > 10


def test_the_condensed_tree_numbers_the_chosen_clusters(rng):
    rows = groups_around([0, 5, 20], 50, 0.3, rng)[0]
    for data, numbers in [(rows, "012"), (np.ones((9, 1)), "0"), (rows[:3], "")]:
        ax = covey.plot.condensed_tree(covey.HDBSCAN(8).fit(data), ax=Figure().subplots())
        assert {text.get_text() for text in ax.texts} == set(numbers)
    with pytest.raises(covey.InputError, match="HDBSCAN"):
        covey.plot.condensed_tree(covey.DBSCAN().fit(rows))


def command(rows, options, capsys, folder):
    """The summary and the labels, which the saved model must give again."""
    table, out = str(folder / "t.csv"), str(folder / "out")
    as_frame(rows).write_csv(table)
    assert run(["cluster", table, "-o", out, "--json", *options.split()]) == 0
    labels = pl.read_csv(folder / "out" / "labelled.csv")["cluster"].to_numpy()
    assert np.array_equal(covey.load(out).predict(table), labels)
    return json.loads(capsys.readouterr().out), labels


@pytest.mark.slow
@pytest.mark.parametrize("method", ["hdbscan", "dbscan"])
def test_the_commands_defaults_find_shapes_and_keep_noise(method, capsys, tmp_path):
    rows, truth = moons()
    _, labels = command(np.vstack([rows, [2.5, 1.5]]), f"--method {method}", capsys, tmp_path)
    assert same_groups(labels[:-1], truth)
    assert labels[-1] == -2


@pytest.mark.slow
@pytest.mark.parametrize("method", ["hdbscan", "dbscan"])
def test_by_default_one_cloud_is_one_group(method, rng, capsys, tmp_path):
    _, labels = command(rng.standard_normal((900, 5)), f"--method {method}", capsys, tmp_path)
    assert np.mean(labels == 0) > 0.97


@pytest.mark.parametrize("options", ["--eps 1e-6", "--min-cluster-size 500"])
def test_the_command_says_when_all_is_noise(options, capsys, tmp_path):
    as_frame(moons()[0]).write_csv(table := str(tmp_path / "t.csv"))
    assert run(["cluster", table, *options.split()]) == 1
    assert "every row for noise" in capsys.readouterr().err


@pytest.mark.parametrize("fitted", [False, True])
def test_stability_is_judged_where_new_rows_cannot_be_labelled(fitted, rng):
    rows = rng.standard_normal((200, 2)) + 30 * rng.integers(2, size=(200, 1))
    model = covey.DBSCAN(4, metric="manhattan")
    found = covey.stability(model.fit(rows) if fitted else model, rows, 3)
    assert found.readings == ["highly stable"] * 2

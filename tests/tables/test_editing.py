"""Merging and splitting groups, and each row's confidence."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

import covey
from covey.engine.methods.registry import METHODS
from covey.errors import InputError
from tests.tables.test_texts import texts

CENTRES = np.array([[0, 0, 9], [9, 0, 0], [0, 9, 0], [9, 9, 9]])


def blobs(seed=0, sizes=(90, 70, 50, 30)):
    truth = np.repeat(range(len(sizes)), sizes)
    rows = CENTRES[truth] + np.random.default_rng(seed).normal(0, 0.6, (len(truth), 3))
    return pl.DataFrame(rows, schema=list("abc"))


def labelled(result, folder):
    result.save(folder)
    return pl.read_csv(folder / "labelled.csv")


KINDS = {
    **{name: {"method": name, "k": 4 if e.takes_k else None} for name, e in METHODS.items()},
    "automatic": {},
    "cosine": {"k": 4, "metric": "cosine"},
    "chebyshev": {"k": 4, "metric": "chebyshev"},
    "texts": {"k": 3},
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_edited_without_moving_other_rows(kind, tmp_path):
    frame = pl.DataFrame({"message": texts()}) if kind == "texts" else blobs()
    result = covey.analyze(frame, report=False, **KINDS[kind])
    before, k, names = labelled(result, tmp_path), result.k, result.names
    first = result.labels

    result.split(1)
    assert result.names[0] == names[0]
    assert np.array_equal(result.labels[first != 1], first[first != 1])
    assert set(result.labels[first == 1]) == {1, k}
    parts = result.labels
    result.merge(2, 0)
    assert np.array_equal(result.labels, np.where(parts == 2, 0, parts - (parts > 2)))

    after = labelled(result, tmp_path)
    assert np.array_equal(covey.load(tmp_path).predict(frame), result.labels)
    assert result.sizes == np.bincount(result.labels[result.labels >= 0]).tolist()
    assert len(set(result.names)) == k
    for table in (before, after):
        grouped = table.filter(pl.col("cluster") >= 0)
        assert grouped["cluster_confidence"].is_between(0.5, 1).all()
        assert (grouped["cluster_second"] != grouped["cluster"]).all()
    # A cut through one cloud is less clear than the gaps around it.
    assert after["cluster_confidence"].filter(first == 1).median() < (
        before["cluster_confidence"].filter(first == 1).median()
    )


def test_confidence_by_distance_is_the_fuzzy_membership_among_the_two_nearest(tmp_path, rng):
    rows = rng.normal(size=(300, 2))
    result = covey.analyze(rows, 4, scale=False, report=False)
    table = labelled(result, tmp_path)
    squares = np.square(rows[:, None] - np.array(result.findings.centres)).sum(axis=2)
    own, second = np.sort(squares, axis=1)[:, :2].T
    assert np.allclose(table["cluster_confidence"], second / (own + second), atol=2e-3)
    assert np.array_equal(table["cluster_second"], squares.argsort(axis=1)[:, 1])


def test_confidence_of_a_mixture_is_the_probability_among_the_two_likeliest(tmp_path, rng):
    rows = rng.normal(size=(300, 2)) @ [[1, 0.5], [0, 1]] + rng.integers(3, size=(300, 1)) * 2
    result = covey.analyze(rows, 3, method="gaussian-mixture", scale=False, report=False)
    table, saved = labelled(result, tmp_path), json.loads((tmp_path / "model.json").read_text())
    mixture, columns = result._table_model.clusters.mixture, result.columns
    rows = table.select(columns).to_numpy()
    densities = np.empty((300, 3))
    for at, group in enumerate(saved["numbers"]):
        gaussian = multivariate_normal(mixture.means[at], mixture.matrices[at])
        densities[:, group] = mixture.weights[at] * gaussian.pdf(rows)
    second, own = np.sort(densities, axis=1)[:, 1:].T
    assert np.allclose(table["cluster_confidence"], own / (own + second), atol=2e-3)
    assert np.array_equal(table["cluster_second"], densities.argsort(axis=1)[:, 1])


def test_one_group_has_no_second(tmp_path):
    table = labelled(covey.analyze(blobs(), 1, report=False), tmp_path)
    assert (set(table["cluster_confidence"]), set(table["cluster_second"])) == ({1}, {None})


def test_the_verdict_and_stability_are_of_the_groups_shown():
    result = covey.analyze(blobs(), 4)
    assert result.verdict == "separate"
    result.merge(2, 3)
    assert result.verdict == "separate"
    assert min(group.stability for group in result.groups) > 0.95
    result.split(0, into=3)
    stability = np.array([group.stability for group in result.groups])
    assert result.verdict == "slices"
    assert stability[[1, 2]].min() > 0.95 > stability[[0, 3, 4]].max()
    assert "merged groups 2 and 3, then split group 0 into 3" in " ".join(result.findings.notes)


def test_a_split_along_a_real_gap_is_stable():
    result = covey.analyze(blobs(), 4)
    truth = result.labels
    result.merge(1, 3)
    result.split(1)
    assert np.array_equal(result.labels, truth)
    assert result.verdict == "separate"
    assert min(group.stability for group in result.groups) > 0.95


def test_a_persons_names_survive_edits():
    result = pickle.loads(pickle.dumps(covey.analyze(blobs(), 4, report=False)))
    result.rename({0: "North", 2: "South", 3: "West"})
    result.merge(0, 1)
    assert result.names == ["North", "South", "West"]
    result.merge(1, 2)
    result.split(0)
    assert result.names == ["North (1)", "South + West", "North (2)"]
    assert [group.name for group in result.groups] == result.names


def test_an_edited_model_raises_no_false_alarm_on_its_own_rows(tmp_path, recwarn):
    covey.analyze(blobs(), 4, report=False).save(tmp_path / "m.json")
    model = covey.load(tmp_path / "m.json")
    model.merge(0, 3)
    model.split(1, blobs())
    model.save(tmp_path / "m.json")
    assert covey.load(tmp_path / "m.json").predict(blobs()).max() == 3
    assert not recwarn


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda result: result.merge(0, 3), "no group 3"),
        (lambda result: result.merge(0, -1), "no group -1"),
        (lambda result: result.merge(0, 1.0), "no group 1.0"),
        (lambda result: result.merge(1, 1), "two or more different"),
        (lambda result: result.split("1"), "no group '1'"),
        (lambda result: result.split(0, into=1), "at least 2"),
        (lambda result: result.split(0), "cannot be split"),
    ],
)
def test_an_impossible_edit_changes_nothing(edit, cause):
    result = covey.analyze(
        pl.DataFrame({"x": [1.5] * 9 + [20.5] * 7 + [50.5] * 5}), 3, report=False
    )
    with pytest.raises(InputError, match=cause):
        edit(result)
    assert result.sizes == [9, 7, 5]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_confidence_by_kept_rows_is_by_the_nearest_of_each_group(metric, tmp_path, rng):
    rows = rng.normal(size=(200, 3))
    result = covey.analyze(
        rows, 4, method="agglomerative", metric=metric, scale=False, report=False
    )
    result.merge(1, 2)
    result.save(tmp_path / "model.json")
    pl.DataFrame(rng.normal(size=(100, 3)), schema=result.columns).write_csv(tmp_path / "new.csv")
    table = labelled(covey.report(tmp_path, tmp_path / "new.csv"), tmp_path / "new")
    kept = np.array(json.loads((tmp_path / "model.json").read_text())["clusters"]["fitted"]["rows"])
    groups = result.predict(pl.DataFrame(kept, schema=result.columns))
    squares = cdist(table.select(result.columns), kept, metric) ** (2 - (metric == "cosine"))
    nearest = np.column_stack([squares[:, groups == group].min(axis=1) for group in range(3)])
    own, second = np.sort(nearest, axis=1)[:, :2].T
    assert np.allclose(table["cluster_confidence"], second / (own + second), atol=2e-3)
    assert np.array_equal(table["cluster_second"], nearest.argsort(axis=1)[:, 1])

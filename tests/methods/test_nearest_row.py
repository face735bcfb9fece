"""The model that labels by the nearest kept row, and the methods that fit a sample."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import covey
from covey.engine.methods.base import Fit
from covey.engine.methods.model import NOISE
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.row_method import RowMethod
from covey.engine.sources.memory import MemorySource


def rings(rows):
    """Two clusters, with noise beyond them."""
    return np.array([0, 1, NOISE])[np.digitize(np.linalg.norm(rows, axis=1), [0.7, 2.2])]


@pytest.mark.parametrize("columns", [1, 2, 40])
@pytest.mark.parametrize("m", [700, 2500], ids=["scanned", "indexed"])
def test_a_row_gets_the_label_of_the_nearest_within_its_reach(rng, dtype, columns, m):
    kept, new = (1e3 + rng.standard_normal((n, columns)).astype(dtype) for n in (m, 900))
    labels, distances = rng.integers(NOISE, 5, m), cdist(new, kept)
    nearest = distances.argmin(axis=1)
    assert np.array_equal(NearestRow(kept, labels).label(new), labels[nearest])
    reach = np.median(distances.min(axis=1)) * rng.uniform(0.5, 1.5, m)
    expected = np.where(distances.min(axis=1) > reach[nearest], NOISE, labels[nearest])
    assert np.array_equal(NearestRow(kept, labels, reach=reach).label(new), expected)


def test_ties_and_the_edge_of_the_reach_go_one_way_however_rows_are_searched(rng, monkeypatch):
    kept, new = rng.uniform(size=(300, 3)).round(1), rng.uniform(size=(5000, 3)).round(1)
    model = NearestRow(kept, np.arange(300), reach=np.full(300, 0.1))
    scanned = model.label(new)
    monkeypatch.setattr("covey.engine.methods.nearest_row._MOST_SCANNED", 0)
    assert np.array_equal(model.label(new), scanned)


def test_under_cosine_only_the_direction_counts(rng):
    kept, new = rng.standard_normal((2, 300, 6))
    kept /= np.linalg.norm(kept, axis=1, keepdims=True)
    model = NearestRow(kept, np.arange(300), "cosine", np.full(300, 2.0))
    assert np.array_equal(model.label(50 * new), cdist(new, kept, "cosine").argmin(axis=1))
    assert model.count(MemorySource(50 * new)).sum() == 300


@pytest.mark.parametrize("reach", [None, 0.3])
def test_condensing_keeps_every_label_with_few_rows_whatever_their_order(rng, dtype, reach):
    rows = rng.standard_normal((4000, 2)).round(2).astype(dtype)  # with duplicates and ties
    reaches = reach and np.full(len(rows), reach)
    small = NearestRow(rows, rings(rows), reach=reaches).condensed()
    assert len(small.rows) < 400
    saved = NearestRow.from_fields(json.loads(json.dumps(small.to_json())))
    assert np.array_equal(saved.label(rows), rings(rows))
    shuffled = rng.permutation(rows)
    again = NearestRow(shuffled, rings(shuffled), reach=reaches).condensed()
    assert np.array_equal(again.rows, small.rows)


def test_condensing_keeps_the_labels_of_rows_that_the_model_does_not_hold(rng):
    rows = rng.standard_normal((2000, 2))
    cores = rows[rings(rows) != NOISE][::2]
    model = NearestRow(cores, rings(cores), reach=np.full(len(cores), 0.2))
    assert np.array_equal(model.condensed(rows).label(rows), model.label(rows))


@pytest.mark.parametrize(
    "damage", [{"labels": [1]}, {"labels": [1, 9]}, {"reach": [1, -1]}, {"metric": "manhattan"}]
)
def test_a_damaged_model_is_refused(damage):
    with pytest.raises(covey.InputError):
        NearestRow.from_fields(NearestRow(np.eye(2), np.arange(2)).to_json() | damage)


@dataclass(frozen=True)
class Halves(RowMethod):
    @classmethod
    def from_options(cls, options, source, context):
        return cls(compact=True)

    def sample_size(self, n_columns):
        return 500

    def fit_rows(self, source, progress):
        labels = (source.rows[:, 0] > 0).astype(np.int32)
        return Fit(NearestRow(source.rows, labels, self.metric), source.n_rows, labels=labels)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_only_files_and_the_command_line_are_sampled(rng, tmp_path, streaming, metric):
    rows = rng.standard_normal((5000, 2))
    np.save(tmp_path / "rows.npy", rows)
    assert np.array_equal(Halves(metric=metric).fit(MemorySource(rows)).labels, rows[:, 0] > 0)
    for method, source in [
        (Halves(metric=metric, compact=True), MemorySource(rows)),
        (Halves(metric=metric), covey.scan(tmp_path / "rows.npy").source(1, None)),
    ]:
        fit = method.fit(source)
        assert 400 < fit.trained_rows < 600
        assert fit.labels is None
        assert np.mean(fit.model.predict(source) == (rows[:, 0] > 0)) > 0.95
        assert (len(fit.model.rows) < 60) == method.compact


def test_the_model_travels_to_dask(client, rng):
    import dask.array

    from covey.engine.sources.dask_rows import DaskRows

    rows = rng.standard_normal((3000, 2))
    source = DaskRows(dask.array.from_array(rows, chunks=(700, 2))).source(1, None)
    model = NearestRow(rows, rings(rows), reach=np.ones(3000))
    assert np.array_equal(np.asarray(model.predict(source)), rings(rows))

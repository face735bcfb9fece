"""Without a report, groups are described only when that is asked for."""

import pickle

import numpy as np
import pandas as pd
import pytest

import covey


def table(rows):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, rows)) + 6 * (np.arange(rows) % 3 == 0)
    return pd.DataFrame(dict(zip("abc", values, strict=True)), copy=False), values


def figures(result):
    profile = [line.values.tolist() for line in result.findings.profile.lines]
    return result.labels.tolist(), result.names, result.groups, result.findings.notes, profile


def test_labels_take_no_description(monkeypatch):
    monkeypatch.setattr("covey.tables.pipeline.describe", None)
    labels = covey.analyze(table(90)[0], 2, report=False).labels
    assert labels.tolist() == [1, 0, 0] * 30


@pytest.mark.parametrize("rows", [90, 60_000])
def test_a_late_description_is_the_same(rows, tmp_path):
    frame = table(rows)[0]
    at_once = covey.analyze(frame, 2, report=False, out=tmp_path / "model.json")
    late = covey.analyze(frame, 2, report=False)
    assert figures(pickle.loads(pickle.dumps(late))) == figures(late) == figures(at_once)


@pytest.mark.parametrize("rows", [90, 60_000])
@pytest.mark.parametrize("stored", [False, True])
def test_a_table_that_changes_after_the_fit_changes_no_figure(rows, stored, tmp_path):
    frame, values = table(rows)
    frame.to_parquet(path := tmp_path / "rows.parquet")
    expected = figures(covey.analyze(frame, 2, columns="a,b", report=False))
    result = covey.analyze(path if stored else frame, 2, columns="a,b", report=False)
    values[:] = 0
    path.unlink()
    assert not frame.to_numpy().any()
    assert figures(result) == expected

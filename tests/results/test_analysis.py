import html
import json

import numpy as np
import polars as pl
import pytest

import covey
from tests.tables.made_up import customers

pytestmark = pytest.mark.filterwarnings("ignore:.*far off")


@pytest.fixture
def frame(rng):
    return customers(rng)[0]


def test_every_form_of_a_table_gives_the_same_findings(frame, tmp_path):
    frame.write_csv(tmp_path / "a.csv")
    frame.write_csv(tmp_path / "b.csv", separator=";", decimal_comma=True, null_value="n/a")
    frame.write_parquet(tmp_path / "a.parquet")
    forms = [frame.to_pandas(), *(tmp_path / name for name in ("a.csv", "b.csv", "a.parquet"))]
    expected = covey.analyze(frame, 3, report=False)
    for form in forms:
        result = covey.analyze(form, 3, report=False)
        assert np.array_equal(result.labels, expected.labels)
        assert (result.names, result.findings.columns) == (
            expected.names,
            expected.findings.columns,
        )
        assert np.array_equal(expected.predict(form), expected.labels)


def test_a_saved_model_labels_rows_by_the_fitted_scale(frame, tmp_path):
    result = covey.analyze(frame, 3, pca=3, report=False)
    assert [path.name for path in result.save(tmp_path)] == ["labelled.csv", "model.json"]
    assert pl.read_csv(tmp_path / "labelled.csv")["cluster"].to_list() == result.labels.tolist()
    model, rich = covey.load(tmp_path), result.labels == 2
    assert model.names == result.names
    with pytest.warns(UserWarning, match="Drift"):
        assert set(model.predict(frame.filter(rich)[:, ::-1])) == {2}
    assert model.predict(frame[:1]) == result.labels[:1]


def test_names_given_in_python_reach_the_report(frame):
    result = covey.analyze(frame, 3)
    result.rename({1: "<b>Deal seekers"})
    assert "<b>Deal" not in result.to_html()
    assert "Deal seekers" in repr(result)
    assert html.escape(result.to_html()) in result._repr_html_()


def damages(value, path=()):
    """Places in a JSON value: each key, and the first item of each list."""
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:1])
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from damages(child, (*path, key))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_model_is_refused_or_still_works(frame, tmp_path):
    path = tmp_path / "model.json"
    covey.analyze(frame[:30], 3, columns="Education,Spend", pca=2, report=False).save(path)
    whole, refused = path.read_text(), 0
    for *parents, last in damages(json.loads(whole)):
        for junk in (None, "x", -1, [[1]]):
            saved = holder = json.loads(whole)
            for key in parents:
                holder = holder[key]
            holder[last] = junk
            path.write_text(json.dumps(saved))
            try:
                labels = covey.load(path).predict(frame[:5])
            except ValueError:
                refused += 1
            else:
                assert set(labels) <= {-1, 0, 1, 2}
    assert refused > 150

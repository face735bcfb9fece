import html
import json

import numpy as np
import polars as pl
import pytest

import covey
from tests.made_up import customers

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


@pytest.mark.parametrize(
    "options", [{"k": 9}, {"k": 9, "scale": False}, {"k": 5, "method": "gaussian-mixture"}]
)
def test_the_order_of_the_columns_changes_only_the_order_they_are_shown_in(options, rng):
    cloud = pl.DataFrame(rng.normal(size=(400, 5)), list("abcde"))  # It has many local optima.
    cloud = cloud.with_columns(member=rng.choice(["yes", "no"], 400))
    first, second = (covey.analyze(t, report=False, **options) for t in (cloud, cloud[:, ::-1]))
    assert np.array_equal(first.labels, second.labels)
    assert first.names == second.names
    found, reversed_ = first.findings, second.findings
    assert found.fitted[:5] == found.sample.features[:5] == list("abcde")
    assert found.fitted == reversed_.fitted[::-1]
    assert found.centres == [centre[::-1] for centre in reversed_.centres]
    assert found.centres[0][1] == pytest.approx(cloud["b"].filter(first.labels == 0).mean())
    assert np.array_equal(found.sample.rows, reversed_.sample.rows[:, ::-1])


def test_a_columns_name_and_unit_do_not_change_the_groups(rng):
    cloud = pl.DataFrame(rng.normal(size=(400, 5)), list("abcde"))
    changed = cloud.with_columns(pl.col("a") * 100 + 7).rename({"a": "z"})
    first, second = (covey.analyze(table, 9, report=False).labels for table in (cloud, changed))
    assert np.array_equal(first, second)


def test_a_saved_model_labels_rows_by_the_fitted_scale(frame, tmp_path):
    result = covey.analyze(frame, 3, pca=3, report=False)
    assert [path.name for path in result.save(tmp_path)] == ["labelled.csv", "model.json"]
    assert pl.read_csv(tmp_path / "labelled.csv")["cluster"].to_list() == result.labels.tolist()
    model, rich = covey.load(tmp_path), result.labels == 2
    assert model.names == result.names
    with pytest.warns(UserWarning, match="Drift"):
        assert set(model.predict(frame.filter(rich)[:, ::-1])) == {2}
    assert model.predict(frame[:1]) == result.labels[:1]


@pytest.mark.slow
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

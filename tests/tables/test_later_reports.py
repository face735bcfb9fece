"""A report from a saved model says what the first one said, and what has changed since."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.errors import InputError
from covey.tables.model.names import Claim, name_digest
from covey.tables.render.conclusions import grounds_for_trust
from covey.tables.store.migrations.name_claims import claims_in_names
from tests.made_up import connections, customers, teenagers
from tests.tables.test_logs import purchases

OTHER_ROWS = "The groups and their names come from a model that was fitted on other rows."


@pytest.mark.slow
def test_the_fitted_table_gets_the_same_notes_and_account_of_its_columns(rng, tmp_path):
    frame, _ = customers(rng)
    first = covey.analyze(frame, 3, weight="Income=0.5,Education=2,Deals=0", out=tmp_path).findings
    again = covey.report(tmp_path, frame).findings
    assert "Column weights" in " ".join(first.notes)
    assert (again.notes, again.left_out) == (first.notes, first.left_out)


@pytest.mark.slow
def test_a_later_table_of_as_many_rows_is_told_from_the_fitted_one(rng, tmp_path):
    frame, _ = customers(rng)
    covey.analyze(frame, 3, report=False, out=tmp_path)
    assert OTHER_ROWS not in covey.report(tmp_path, frame.reverse()).findings.notes
    assert OTHER_ROWS in covey.report(tmp_path, customers(rng)[0]).findings.notes


def test_row_weights_are_found_however_they_are_spelt_or_else_missed_aloud(rng, tmp_path):
    frame = customers(rng)[0].with_columns(stands_for=rng.integers(1, 9, 600))
    first = covey.analyze(frame, 3, row_weight="stands_for", report=False, out=tmp_path)
    respelt = covey.report(tmp_path, frame.rename({"stands_for": "Stands For"}))
    assert [g.share for g in respelt.groups] == [g.share for g in first.groups]
    without = covey.report(tmp_path, frame.drop("stands_for"))
    assert "no figure is weighted" in " ".join(without.findings.notes)


@pytest.mark.slow
def test_an_outcome_of_a_log_is_one_that_is_rolled_up_and_was_not_fitted_on(tmp_path):
    log = purchases()
    covey.analyze(log, 2, per="customer_id", weight="returned=0", report=False, out=tmp_path)
    outcomes = covey.report(tmp_path, log, compare="returned").findings.outcomes
    assert [outcome.column for outcome in outcomes] == ["returned_share"]
    for name, cause in [("amount", "was fitted on"), ("order_id", "rolls up no column")]:
        with pytest.raises(InputError, match=cause):
            covey.report(tmp_path, log, compare=name)


@pytest.mark.parametrize("table", [customers, teenagers, connections])
@pytest.mark.slow
def test_a_fresh_name_fits_its_own_group(table, rng):
    frame, _ = table(rng)
    for k in (2, 5, 12):
        result = covey.analyze(frame, k, report=False)
        assert all(group.name_fits for group in result.groups)


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("Very high Age, mid x", [("Age (years)", "far above"), ("x", "between")]),
        ("x around 40, plan: mostly a, b", [("x", "median", None, "40"), ("plan", "most", "a, b")]),
        ("plan: c (2)", [("plan", "nearly all", "c")]),
        ("More often without card", [("card", "commoner", "0")]),
        (
            "x averaging 0.3, 12% with card",
            [("x", "mean", None, "0.3"), ("card", "share", "1", "12%")],
        ),
    ],
)
def test_the_words_of_an_earlier_releases_name_give_its_claims(name, claims):
    levels = {"Age (years)": [], "x": [], "plan": ["a", "a, b", "c"], "card": ["0", "1"]}
    columns = [{"name": column, "levels": own} for column, own in levels.items()]
    saved = {"names": [name], "renamed": [], "preparation": {"columns": columns}}
    found = claims_in_names(saved)[name_digest(name)]
    assert list(map(Claim.from_json, found)) == [Claim(*claim) for claim in claims]


def test_a_kept_name_that_the_figures_belie_is_pointed_out(rng, tmp_path):
    def table(sizes):
        return pl.DataFrame({"x": rng.normal(np.repeat([0, 10, 20], sizes), 0.5)})

    first = covey.analyze(table([100, 99, 98]), 3, report=False, out=tmp_path)
    assert first.names == ["Low x", "Medium x", "High x"]
    later = table([300, 30, 20])
    for result in (covey.report(tmp_path, later), covey.analyze(later, 3, names_from=tmp_path)):
        assert result.names == first.names
        assert [group.name_fits for group in result.groups] == [True, False, True]
        assert "Go by the figures for group 1" in result.to_html()
        result.rename({1: "Regulars"})
        assert grounds_for_trust(result.findings) == result.findings.meaning


def test_a_model_admits_to_holding_a_lone_row_after_its_group_is_merged(rng, tmp_path):
    rows = np.r_[rng.normal(0, 1, 50), rng.normal(20, 1, 40), 987_654.0]
    result = covey.analyze(pl.DataFrame({"x": rows}), 3, scale=False, report=False)
    result.merge(1, 2)
    result.save(tmp_path)
    assert "987654" in (tmp_path / "model.json").read_text()
    assert covey.load(tmp_path).rows_held == 1

"""In a log, a figure or a level needs enough people, however many rows it has."""

import zipfile

import numpy as np
import polars as pl
import pytest

import covey

SECRETS = ["Zanzibar", "6543", "4242"]


@pytest.fixture
def log(rng):
    """One of 61 customers has a group, and a town, to themselves."""
    return pl.DataFrame(
        {
            "customer_id": [f"C{n % 60}" for n in range(300)] + ["C99"] * 40,
            "amount": np.r_[rng.normal(50, 5, 300), np.full(40, 6543.0)],
            "items": np.r_[rng.normal(20, 3, 300), rng.normal(90, 3, 40)],
            "town": ["North", "South"] * 150 + ["Zanzibar"] * 40,
            "paid": np.r_[rng.normal(10, 1, 300), np.full(40, 4242.0)],
        }
    )


def handed_on(folder):
    with zipfile.ZipFile(folder / "profile.xlsx") as book:
        sheets = [book.read(name).decode() for name in book.namelist() if "sheets/" in name]
    return " ".join([(folder / "report.html").read_text("utf-8"), *sheets])


@pytest.mark.slow
@pytest.mark.parametrize("k", [2, "2-3"])
def test_one_customers_group_and_level_are_withheld(k, log, tmp_path):
    result = covey.analyze(log, k, compare="paid", out=tmp_path)
    own = result.groups[result.labels[-1]]
    assert (own.size, own.people) == (40, 1)
    assert result.findings.outcomes[0].groups[own.number].value == 4242
    shared = handed_on(tmp_path)
    assert [secret for secret in SECRETS if secret in shared] == []
    assert "A figure with too few cases to go by" in shared


@pytest.mark.slow
def test_they_are_shown_if_each_row_is_a_person(log, tmp_path):
    covey.analyze(log.drop("customer_id"), 2, compare="paid", out=tmp_path)
    shared = handed_on(tmp_path)
    assert [secret for secret in SECRETS if secret in shared] == SECRETS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("secret", "others"),
    [("Secret", ["flu", "cold"]), ("Secret", ["flu"]), (8123, [0])],
)
def test_an_outcome_has_no_level_of_one_person(secret, others, log):
    outcome = pl.Series(others * (300 // len(others)) + [secret] * 40)
    page = covey.analyze(log.with_columns(dx=outcome), 2, compare="dx", report=False).to_html()
    assert f"{secret}<" not in page
    assert "Secret" not in page


@pytest.mark.slow
def test_a_note_names_the_id_that_has_withheld_something(log):
    def notes(table):
        return " ".join(covey.analyze(table, 2, report=False).findings.notes)

    assert "customer_id=text" in notes(log)
    assert "People are counted" not in notes(log.head(300))


@pytest.mark.slow
def test_a_level_of_one_person_has_no_index(log):
    lines = covey.analyze(log, 2, report=False).findings.profile.lines
    has_index = {line.level: np.isfinite(line.indices).any() for line in lines if line.level}
    assert has_index == {"North": True, "South": True, "(all others)": False}


@pytest.mark.slow
def test_the_table_is_not_read_again_to_count_people(log, tmp_path, monkeypatch):
    monkeypatch.setattr("covey.tables.read.profiling._CHEAP_CELLS", 0)
    log.write_parquet(path := tmp_path / "log.parquet")
    result = covey.analyze(path, 2, report=False, scale=False, columns="amount,items")
    path.unlink()
    assert [group.people for group in result.groups] == [60, 1]


@pytest.mark.slow
def test_a_column_that_only_one_person_has_filled_names_no_level(log):
    log = log.with_columns(dx=pl.Series([None] * 300 + ["Secret"] * 40))
    with pytest.raises(covey.InputError, match="customer_id=text"):
        covey.analyze(log, 2, compare="dx", report=False)
    assert "Secret" not in covey.analyze(log, 2, compare="d*", report=False).to_html()


@pytest.mark.slow
def test_the_middle_of_one_customers_group_counts_as_a_row_held(log, tmp_path):
    covey.analyze(log, 2, report=False).save(tmp_path / "model.json")
    model = covey.load(tmp_path / "model.json")
    assert model.rows_held == 1
    model.merge(0, 1)
    assert model.rows_held == 1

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
    assert "with so few people" in shared


@pytest.mark.slow
def test_they_are_shown_if_each_row_is_a_person(log, tmp_path):
    covey.analyze(log.drop("customer_id"), 2, compare="paid", out=tmp_path)
    shared = handed_on(tmp_path)
    assert [secret for secret in SECRETS if secret in shared] == SECRETS

import datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from covey.tables.read.dates import date_format, holds_dates, read_dates
from covey.tables.read.numbers import Numbers, read_numbers


def read_column(cells, mark):
    return next(read_numbers([cells], Numbers(mark)))


@pytest.mark.parametrize(
    "cell",
    ["-1234.5", "(1,234.50)", "($1,234.50)", "$(1,234.50)", "-$1,234.5", "US$ -1 234.5",
     "1234.5-", "-\uff11234.5", "\u22121'234.5 CHF", "'-1234.5", '="-1234.5"', " -1.2345E3 "],
)  # fmt: skip
def test_spellings_of_a_number(cell):
    numbers, evidence = read_column(pa.array([cell, "N/A", "NaN", "#DIV/0!", "\u2014", ""]), ".")
    np.testing.assert_array_equal(numbers, [-1234.5, *[np.nan] * 5])
    assert (evidence.filled, evidence.non_numbers(".").count) == (1, 0)


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_is_settled_only_by_a_cell_that_cannot_be_thousands(mark):
    unsure = [f"1{mark}234"] * 99 + ["17", "NA"]
    assert read_column(pa.array(unsure), mark)[1].mark is None
    numbers, evidence = read_column(pa.array([*unsure, f"0{mark}125"]), mark)
    np.testing.assert_array_equal(numbers[-4:], [1.234, 17, np.nan, 0.125])
    assert evidence.mark == mark


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize("gap", ["", None, " n.a. "])
def test_plain_numbers_are_read_exactly_from_any_slice(kind, gap, rng):
    values = rng.standard_normal(300) * 10.0 ** rng.integers(-30, 30, 300)
    values[rng.random(300) < 0.1] = np.nan
    cells = pa.array([gap if np.isnan(value) else repr(value) for value in values.tolist()], kind)
    numbers, evidence = read_column(cells[7:290], ".")
    np.testing.assert_array_equal(numbers, values[7:290])
    assert evidence.filled == np.isfinite(values[7:290]).sum()


@pytest.mark.parametrize("mark", ".,")
def test_columns_cast_together_read_as_each_does_in_any_spelling(mark, rng):
    """A currency sign in one cell sends its column down the general path."""
    spellings = [
        "7",
        "1.234",
        "1,234",
        "0.5",
        "2,5",
        "1e3",
        "-.5",
        "5.",
        "inf",
        "NA",
        "",
        "x",
        "1 0",
    ]
    columns = [rng.choice(rng.choice(spellings, 3), 80).tolist() for _ in range(150)]
    plain, signed = (
        read_numbers([pa.array([*cells, last]) for cells in columns], Numbers(mark))
        for last in ("1", "$1")
    )
    for (values, found), (expected, wanted) in zip(plain, signed, strict=True):
        np.testing.assert_array_equal(values, expected)
        assert (found.filled, found.mark) == (wanted.filled, wanted.mark)
        assert found.mark or bool(found.ambiguous) == bool(wanted.ambiguous)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d", "%d %B %Y", "%d-%b-%y", "%b %d, %Y",
     "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%A, %B %d, %Y", "%Y-%m", "%b %Y", "%H.%M.%S",
     "%c", "%d. März %Y", "%a, %d %b %Y %H:%M:%S +0000", "%YQ1", "%d-%b", "%Y年%m月%d日"],
)  # fmt: skip
def test_spellings_of_a_date(spelling):
    days = [datetime.datetime(2023, 1, 2, 3) + datetime.timedelta(17.3 * n) for n in range(40)]
    assert holds_dates(pl.Series([*(day.strftime(spelling) for day in days), "n/a", None]))


@pytest.mark.parametrize(
    "cells",
    [["1.5", "12.2020"], ["10.0.0.1"], ["1.234.567"], ["18-25"], ["May", "June"], ["Marketing 1"],
     [2019, 2020], [20240131, 20241399], ["1/2"], ["3:1"], ["1.10.3"], ["31/02/2024"], [""], [1.5]],
)  # fmt: skip
def test_what_only_resembles_a_date(cells):
    assert not holds_dates(pl.Series(cells))


def test_a_spreadsheet_may_have_rewritten_some_of_the_dates():
    assert holds_dates(pl.Series(["4/22/2018 6:00", "04-11-2018 04:53", "4/21/2018 22:45"] * 10))


def test_day_and_month_are_never_guessed():
    assert date_format(pl.Series(["01/02/1970", "03/02/1970"])) is None
    for cells in (["01/02/1970", "13/01/1970", ""], ["2/1/70", "1/13/70", "NA"]):
        column = pl.Series(cells)
        assert read_dates(column, date_format(column)).to_list() == [31, 12, None]

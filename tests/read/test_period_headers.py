"""A header whose names are all numbers, as those of a series often are."""

import pytest

from covey.tables.read.untidy.layout import find_layout
from covey.tables.spec import ReadOptions


def layout_of(rows):
    return find_layout([list(map(str, row)) for row in rows], ReadOptions())


@pytest.mark.parametrize(
    "periods",
    [
        [202301, 202302, 202303],
        [202311, 202312, 202401, 202402],
        [202351, 202352, 202401],
        [20233, 20234, 20241],
        [20231225, 20240101, 20240108],
        ["2023.11", "2023.12", "2024.01"],
        ["2023-12-25", "2024-01-01", "2024-01-08"],
        [2019, 2020, 2021],
        [2021, 2020, 2019],
        [1990, 2000, 2010, 2015],
        ["2019.0", "2020.0", "2021.0"],
        range(1, 13),
    ],
)
def test_periods_name_the_columns(periods, rng):
    header = ["store", *map(str, periods)]
    rows = [[f"s{at}", *rng.integers(100, 900, len(periods))] for at in range(30)]
    layout = layout_of([header, *rows])
    assert (layout.names, layout.start) == (tuple(header), 1)


@pytest.mark.parametrize(
    "rows",
    [
        [["a", 202301, 202306], ["b", 202211, 202302], ["c", 202104, 202105]],
        [["a", 1850, 1990, 2140], ["b", 300, 720, 15], ["c", 2600, 90, 410]],
        [["a", 1, 2, 3], ["b", 7, 4, 9], ["c", 5, 5, 1]],
    ],
    ids=["spans of time", "amounts", "counts"],
)
def test_a_row_of_data_is_no_header(rows):
    assert layout_of(rows).start == 0

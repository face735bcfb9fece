import numpy as np
import pytest

import covey
from covey.engine.methods.options import FitOptions
from covey.errors import InputError
from covey.tables.arguments import k_or_range, share_or_rows
from covey.tables.columns.planning import PrepareOptions
from covey.tables.read.dialect import TextOptions
from covey.tables.request import Request


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (4, (4, None)),
        ("4", (4, None)),
        ("4-4", (4, None)),
        ("3-7", (None, range(3, 8))),
        ("3 \N{EN DASH} 7", (None, range(3, 8))),
        (range(3, 8), (None, range(3, 8))),
    ],
)
def test_k_is_a_number_or_a_range(given, read):
    assert k_or_range(given) == read


@pytest.mark.parametrize("given", ["0", "7-3", "0-3", "three", "", "2.5", range(2, 9, 2)])
def test_any_other_k_is_refused(given):
    with pytest.raises(InputError, match="a range such as 3-7"):
        k_or_range(given)


def test_a_least_size_is_a_share_or_rows():
    assert [share_or_rows(size) for size in ("5%", "5 %", 0.05, "50", 50)] == [0.05] * 3 + [50] * 2


@pytest.mark.parametrize("given", ["100%", "200%", 0, -5, 2.5, "many", "nan", "inf", True])
def test_any_other_size_is_refused(given):
    with pytest.raises(InputError, match="such as 5%"):
        share_or_rows(given)


def test_a_range_is_refused_beside_what_contradicts_it():
    for method in (FitOptions(k_max=5), FitOptions("hdbscan"), FitOptions(level=1)):
        with pytest.raises(InputError):
            Request(method, PrepareOptions(), k_range=range(3, 8))
    with pytest.raises(InputError, match="compares at most"):
        Request(FitOptions(), PrepareOptions(), k_range=range(2, 100))


def test_the_command_records_the_bounds_and_the_title():
    bounded = Request(FitOptions(k_min=3, min_size=0.07), PrepareOptions(), title="Shoppers")
    assert "--k-min 3 --min-size 7% --title Shoppers" in bounded.command(TextOptions())
    ranged = Request(FitOptions(), PrepareOptions(), names_from="old", k_range=range(3, 8))
    assert "-k 3-7 --names-from old" in ranged.command(TextOptions())


def test_a_fit_of_nothing_but_noise_names_what_to_change():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.raises(InputError, match="a larger eps"):
        covey.analyze(rows, method="dbscan", eps=0.001, report=False)

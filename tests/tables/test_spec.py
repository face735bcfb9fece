import inspect
import json
import shlex

import numpy as np
import pytest

import covey
from covey.cli.main import run
from covey.errors import InputError
from covey.tables.spec import Spec, all_options

EVERYTHING = {
    "k": "3-5",
    "min_size": "7%",
    "method": "agglomerative",
    "metric": "cosine",
    "linkage": "average",
    "seed": 4,
    "columns": ["a,b", "c*"],
    "ignore": "d, e",
    "compare": "f",
    "weight": {"c*": 0.5},
    "role": {"g": ["low", "high"]},
    "row_weight": "w",
    "per": "id",
    "scale": False,
    "pca": 0.9,
    "whiten": True,
    "text_model": "acme/model",
    "separator": "tab",
    "encoding": "cp1252",
    "decimal": ",",
    "header": False,
    "sheet": 2,
    "missing": ["-1,n/a", "c*=8,9"],
    "title": "Shoppers",
    "members": "name",
    "show_rows": True,
}


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (4, 4),
        ("4", 4),
        ("4-4", 4),
        ("3-7", range(3, 8)),
        ("3 \N{EN DASH} 7", range(3, 8)),
        (range(3, 8), range(3, 8)),
    ],
)
def test_k_is_a_number_or_a_range(given, read):
    assert Spec.of({"k": given}).groups.k == read


@pytest.mark.parametrize("given", ["0", "7-3", "0-3", "three", "", "2.5", range(2, 9, 2)])
def test_any_other_k_is_refused(given):
    with pytest.raises(InputError, match="a range such as 3-7"):
        Spec.of({"k": given})


def test_a_least_size_is_a_share_or_rows():
    sizes = [Spec.of({"min_size": size}).groups.min_size for size in ("5%", "5 %", 0.05, "50", 50)]
    assert sizes == [0.05] * 3 + [50] * 2


@pytest.mark.parametrize("given", ["100%", "200%", 0, -5, 2.5, "many", "nan", "inf", True])
def test_any_other_size_is_refused(given):
    with pytest.raises(InputError, match="such as 5%"):
        Spec.of({"min_size": given})


def test_a_range_is_refused_beside_what_contradicts_it():
    for options in ({"k_max": 5}, {"method": "hdbscan"}, {"level": 1}):
        with pytest.raises(InputError):
            covey.analyze(np.eye(9), "3-7", **options)
    with pytest.raises(InputError, match="compares at most"):
        covey.analyze(np.eye(9), "2-99")


def test_the_record_gives_the_same_spec_back():
    spec = Spec.of(EVERYTHING, known=["a,b"])
    assert spec.columns.columns == ("a,b", "c*")
    assert Spec.from_record(json.loads(json.dumps(spec.to_record()))) == spec
    assert Spec().to_record() == {}


@pytest.mark.parametrize("missing", ["a=9,refused", ["x=none ", "n/a"], "a=1,b"])
def test_a_recorded_value_is_not_parsed_again(missing):
    spec = Spec.of({"missing": missing})
    assert Spec.from_record(json.loads(json.dumps(spec.to_record()))) == spec


@pytest.mark.parametrize("keyword", ["scheduler", "format", "declared", "settled"])
def test_a_keyword_that_only_the_command_has_is_refused(keyword):
    with pytest.raises(InputError, match=f"no keyword '{keyword}'"):
        covey.analyze(np.eye(9), 2, **{keyword: "csv"})


@pytest.mark.parametrize(
    "record",
    [
        {"k": [3]},
        {"seed": "1"},
        {"weights": {"a": "x"}},
        {"scale": "no"},
        {"columns": 3},
        {"title": 5},
        {"pca": "x"},
    ],
)
def test_a_damaged_record_is_refused(record):
    with pytest.raises(InputError):
        Spec.from_record(record)


def test_the_command_gives_the_same_spec_back(tmp_path, monkeypatch):
    asked = []

    def record_and_stop(keywords, known=()):
        asked.append(spec_of(keywords, ["a,b"]))
        raise InputError("Stopped.")

    spec_of = Spec.of
    spec = spec_of(EVERYTHING | {"sheet": None}, ["a,b"])
    (table := tmp_path / "a.txt").write_text("1\t2\n3\t4\n")
    monkeypatch.setattr(Spec, "of", record_and_stop)
    monkeypatch.chdir(tmp_path)
    assert run(shlex.split(spec.command([table.as_posix()]))[1:]) == 1
    assert asked == [spec]


def test_every_keyword_is_in_the_signature_and_the_docstring():
    parameters = inspect.signature(covey.analyze).parameters
    for option in all_options():
        if option.python_type:
            assert option.keyword in parameters
            assert f"\n{option.keyword} : {option.python_type}" in covey.analyze.__doc__


def test_a_misspelt_keyword_is_refused(tmp_path):
    with pytest.raises(InputError, match="'colums'"):
        covey.analyze(np.eye(9), colums="x0")
    with pytest.raises(TypeError, match="seperator"):
        covey.scan(tmp_path, seperator=";")


def test_a_fit_of_nothing_but_noise_names_what_to_change():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.raises(InputError, match="a larger eps"):
        covey.analyze(rows, method="dbscan", eps=0.001, report=False)

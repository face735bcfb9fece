"""Models and an output folder as the first release wrote them. See write_format_1.py."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest

import covey
from covey.cli.main import run

STORED = Path(__file__).parent / "format_1"
PREDICTIONS = json.loads((STORED / "predictions.json").read_bytes())
CASES = [(model, table) for model, tables in PREDICTIONS.items() for table in tables]

# New rows drift and hold unseen categories on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def model_path(name):
    return STORED / "models" / f"{name}.json"


def expected_labels(model, table):
    return [int(label) for label in PREDICTIONS[model][table]["labels"].split()]


def read_rows(path):
    lines = path.read_text("utf-8-sig").splitlines()
    return list(csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ","))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def cluster_again(folder, k):
    table = STORED / "tables" / "rings.csv"
    return run(["cluster", str(table), "-k", str(k), "--no-report", "-o", str(folder)])


@pytest.fixture
def folder(tmp_path):
    """The output folder, with the modification times that git does not keep."""
    copy = shutil.copytree(STORED / "rings-groups", tmp_path / "rings-groups")
    for name, (_, modified) in json.loads((copy / ".covey-files.json").read_bytes()).items():
        os.utime(copy / name, ns=(modified, modified))
    return copy


@pytest.mark.slow
@pytest.mark.parametrize(("model", "table"), CASES)
def test_a_loaded_model_gives_the_same_labels_and_names(model, table):
    loaded = covey.load(model_path(model))
    assert loaded.names == PREDICTIONS[model][table]["names"]
    assert loaded.predict(STORED / table).tolist() == expected_labels(model, table)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "table"), CASES)
def test_the_command_writes_the_same_labels_and_flags_the_same_rows(model, table, tmp_path, capsys):
    out = tmp_path / "labelled.csv"
    assert (
        run(["predict", str(model_path(model)), str(STORED / table), "-o", str(out), "--json"]) == 0
    )
    summary = json.loads(capsys.readouterr().out)
    expected = {key: value for key, value in PREDICTIONS[model][table].items() if key != "labels"}
    assert {key: summary[key] for key in expected} == expected
    assert [(row["cluster"], row["cluster_name"]) for row in read_rows(out)] == [
        (str(label), expected["names"][label]) if label >= 0 else ("", "")
        for label in expected_labels(model, table)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("model", PREDICTIONS)
def test_a_model_that_is_saved_again_loses_nothing(model, tmp_path):
    covey.load(model_path(model)).save(tmp_path)
    loaded = covey.load(tmp_path)
    for table, expected in PREDICTIONS[model].items():
        assert loaded.names == expected["names"]
        assert loaded.predict(STORED / table).tolist() == expected_labels(model, table)


def test_a_rerun_replaces_the_files_in_the_record(folder):
    assert covey.load(folder).k == 2
    assert cluster_again(folder, 3) == 0
    assert covey.load(folder).k == 3
    assert {row["cluster"] for row in read_rows(folder / "labelled.csv")} == {"0", "1", "2"}


def test_a_rerun_keeps_a_file_that_was_edited_since_the_record(folder, capsys):
    with (folder / "labelled.csv").open("a") as file:
        file.write("my own line\n")
    before = contents(folder)
    assert cluster_again(folder, 3) == 1
    assert "labelled.csv" in capsys.readouterr().err
    assert contents(folder) == before


def test_a_name_given_by_a_person_is_not_overwritten_by_other_groups(tmp_path, capsys):
    covey.load(model_path("renamed")).save(tmp_path)
    assert cluster_again(tmp_path, 3) == 1
    assert "names" in capsys.readouterr().err
    assert covey.load(tmp_path).names[1] == "Café regulars"


def test_a_rerun_on_another_table_keeps_the_recorded_result(folder, capsys):
    before, other = contents(folder), STORED / "tables" / "customers.csv"
    assert run(["cluster", str(other), "-k", "3", "--no-report", "-o", str(folder)]) == 1
    assert (
        run(
            [
                "predict",
                str(folder),
                str(STORED / "tables" / "rings.csv"),
                "-o",
                str(folder / "labelled.csv"),
            ]
        )
        == 1
    )
    assert capsys.readouterr().err.count("another input") == 2
    assert contents(folder) == before

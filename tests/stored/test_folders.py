"""Output folders as earlier releases wrote them. See write_format_1.py and write_format_2.py."""

import json
import os
import shutil
import time
from pathlib import Path

import polars as pl
import pytest

import covey
from covey.cli.main import run

FOLDER = Path("rings-groups")
MANIFEST = FOLDER / ".covey-files.json"
RERUN = "cluster tables/rings.csv -k 4 --no-report -o rings-groups"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Of far-off rows.


@pytest.fixture(autouse=True, params=["format_1", "format_2"])
def _project(request, tmp_path, monkeypatch):
    """Work in a copy. Git keeps no times, so the folder's are moved to just after the copying."""
    monkeypatch.chdir(tmp_path)
    for name in ("tables", FOLDER.name):
        shutil.copytree(Path(__file__).parent / request.param / name, name)
    manifest = json.loads(MANIFEST.read_bytes())
    delay = time.time_ns() - min(entry[1] for entry in manifest.values())
    for name, entry in manifest.items():
        os.utime(FOLDER / name, ns=(entry[1] + delay, entry[1] + delay))
        entry[1] = (FOLDER / name).stat().st_mtime_ns
    MANIFEST.write_text(json.dumps(manifest))


def contents():
    return {path.name: path.read_bytes() for path in FOLDER.iterdir()}


def labels():
    return set(pl.read_csv(FOLDER / "labelled.csv")["cluster"])


def test_a_rerun_replaces_the_result_and_keeps_a_prediction():
    predictions = {name: text for name, text in contents().items() if "-labelled" in name}
    assert run(RERUN.split()) == 0
    assert covey.load(FOLDER).k == 4
    assert labels() == {0, 1, 2, 3}
    assert set(contents()) == {MANIFEST.name, "model.json", "labelled.csv", *predictions}
    assert predictions.items() <= contents().items()


def test_a_prediction_does_not_hide_the_result_from_a_rerun():
    for _ in range(2):
        assert run(["predict", "rings-groups", "tables/rings-new.csv", "-o", "rings-groups"]) == 0
    assert [path.name for path in FOLDER.glob("*-labelled*")] == ["rings-new-labelled.csv"]
    assert run(RERUN.split()) == 0


@pytest.mark.slow
def test_an_edit_finds_the_table_and_brings_the_folder_up_to_date():
    before = contents()
    assert run(["split", "rings-groups", "tables/rings.csv", "0"]) == 0
    assert run(["rename", "rings-groups", "0=Inner"]) == 0
    assert labels() == set(range(covey.load(FOLDER).k))
    assert contents().keys() == before.keys()
    for name in before.keys() & {"labelled.csv", "report.html"}:
        assert b"Inner" in contents()[name]


def test_a_rerun_keeps_a_file_that_was_edited_since(capsys):
    with (FOLDER / "labelled.csv").open("a") as file:
        file.write("my own line\n")
    before = contents()
    assert run(RERUN.split()) == 1
    assert "labelled.csv" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        RERUN.replace("rings.csv", "customers.csv"),
        "predict rings-groups tables/rings.csv -o rings-groups/labelled.csv",
    ],
)
def test_another_input_or_command_keeps_the_result(line, capsys):
    before = contents()
    assert run(line.split()) == 1
    assert "another input" in capsys.readouterr().err
    assert contents() == before

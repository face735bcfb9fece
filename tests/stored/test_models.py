"""Models as earlier releases wrote them. See write_format_1.py and write_format_2.py."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import covey
from covey.cli.main import run
from covey.tables.model.notes import GroupsMerged, GroupSplit
from covey.tables.store.model_file import read_model

STORED = Path(__file__).parent
PREDICTIONS = {
    f"{folder}/{model}": {STORED / folder / table: found for table, found in tables.items()}
    for folder in ("format_1", "format_2")
    for model, tables in json.loads((STORED / folder / "predictions.json").read_bytes()).items()
}

# Format 2 has every method and encoder. Of format 1, a few will do where a test is slow.
DESCRIBED = [
    "format_1/k-means-decimal-commas",
    "format_1/k-medoids-cosine",
    "format_1/mean-shift-flat",
    "format_1/automatic-joined",
    "format_1/pca-whitened",
    "format_1/unscaled",
    *(model for model in PREDICTIONS if model.startswith("format_2")),
]

# New rows drift and hold unseen categories on purpose.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def model_path(model):
    folder, name = model.split("/")
    return STORED / folder / "models" / f"{name}.json"


def labels_in(prediction):
    return [int(label) for label in prediction["labels"].split()]


def read_rows(path):
    lines = path.read_text("utf-8-sig").splitlines()
    return list(csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ","))


def assert_as_stored(loaded, model):
    for table, expected in PREDICTIONS[model].items():
        assert loaded.names == expected["names"]
        assert loaded.predict(table).tolist() == labels_in(expected)


@pytest.fixture
def command(capsys):
    def call(*words):
        code = run([*map(str, words), "--json"])
        out, err = capsys.readouterr()
        assert code == 0, err
        return json.loads(out)

    return call


@pytest.mark.parametrize("model", PREDICTIONS)
def test_a_loaded_model_gives_the_same_labels_and_names(model):
    assert_as_stored(covey.load(model_path(model)), model)


@pytest.mark.parametrize("model", PREDICTIONS)
def test_the_command_writes_the_same_labels_and_flags_the_same_rows(model, command, tmp_path):
    for table, expected in PREDICTIONS[model].items():
        out = tmp_path / f"{table.stem}.csv"
        summary = command("predict", model_path(model), table, "-o", out)
        for key in expected.keys() - {"labels"}:
            assert summary[key] == expected[key], key
        cells = {-2: ("-2", "Noise"), -1: ("", "")}
        cells |= {label: (str(label), name) for label, name in enumerate(expected["names"])}
        written = [(row["cluster"], row["cluster_name"]) for row in read_rows(out)]
        assert written == [cells[label] for label in labels_in(expected)]


@pytest.mark.parametrize("model", PREDICTIONS)
def test_a_model_that_is_saved_again_loses_nothing(model, tmp_path):
    covey.load(model_path(model)).save(tmp_path)
    assert_as_stored(covey.load(tmp_path), model)
    earlier = json.loads(model_path(model).read_bytes())
    saved = json.loads((tmp_path / "model.json").read_bytes())
    assert saved["renamed"] == earlier["renamed"]
    assert saved["inputs"][0] in earlier["command"]
    assert saved["command"] == re.sub(r"\S+/", "", earlier["command"])  # Reports show no folder.
    assert saved["method"] == earlier["method"].replace("joined mixture", "gaussian-mixture")


@pytest.mark.parametrize("model", DESCRIBED)
def test_a_model_is_edited_and_described(model, command, tmp_path, monkeypatch):
    monkeypatch.setattr("covey.tables.render.report.render_html", lambda found: repr(found.sizes))
    table, expected = next(iter(PREDICTIONS[model].items()))
    copy = shutil.copy(model_path(model), tmp_path / "old.json")

    k = command("split", copy, table, 0)["k"]
    assert k == len(expected["names"]) + 1
    command("merge", copy, 0, k - 1)
    assert covey.load(copy).predict(table).tolist() == labels_in(expected)

    labels = np.array(labels_in(expected))
    sizes = command("report", copy, table, "-o", tmp_path / "report")["sizes"]
    assert sizes == np.bincount(labels[labels >= 0]).tolist()


@pytest.mark.parametrize("model", [model for model in DESCRIBED if model.startswith("format_2")])
def test_the_recorded_options_ask_for_the_same_fit(model):
    loaded = read_model(model_path(model)).provenance
    assert sorted(loaded.spec.command(loaded.inputs).split()) == sorted(loaded.command.split())


def test_edits_are_remembered():
    assert read_model(model_path("format_2/merged")).history == (GroupsMerged((1, 2, 4)),)
    assert read_model(model_path("format_2/split")).history == (GroupSplit(0, 3),)


@pytest.mark.parametrize("model", ["format_1/renamed", "format_2/renamed"])
def test_a_name_given_by_a_person_is_not_overwritten_by_other_groups(model, tmp_path, capsys):
    covey.load(model_path(model)).save(tmp_path)
    table = STORED / "format_1" / "tables" / "rings.csv"
    assert run(["cluster", str(table), "-k", "3", "--no-report", "-o", str(tmp_path)]) == 1
    assert "names" in capsys.readouterr().err
    assert covey.load(tmp_path).names[1] == "Café regulars"

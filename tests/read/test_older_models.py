"""Models that began in format 1 label files as they did, though files are now read further."""

import json

import numpy as np
import pytest
import xlsxwriter

import covey
from covey.tables.store.migrations import format_1

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def number(name):
    return {"name": name, "role": "number", "kind": "number", "levels": []}


def flag(name, levels):
    return {"name": name, "role": "flag", "kind": "word", "levels": levels}


@pytest.fixture(params=[1, 2], ids=["format 1", "saved again in format 2"])
def old_model(request, tmp_path):
    """Gives a k-means model that fills a missing value with its last centre's."""

    def load(columns, centres):
        centres = np.array(centres, float)
        scaler = {"low": -1e9, "high": 1e9, "shift": 0, "scale": 1, "offset": None}
        means = centres.mean(axis=0).tolist()
        saved = {
            "format": "covey-model",
            "format_version": 1,
            "command": "covey cluster t.csv -k 2 --seed 0",
            "method": "k-means",
            "names": ["First", "Second"],
            "renamed": [],
            "preparation": {
                "columns": [{**column, "rare": [], "sentinel": None} for column in columns],
                "scaling": [{**scaler, "fill": x, "from_donors": False} for x in centres[-1]],
                "donors": None,
                "projection": None,
                "dtype": "float64",
            },
            "clusters": {"kind": "centres", "centres": centres.tolist(), "metric": "euclidean"},
            "numbers": [0, 1],
            "baseline": {
                "rows": 100,
                "sizes": [50, 50],
                "middles": centres.tolist(),
                "reaches": [1e9, 1e9],
                "missing": [0] * len(columns),
                "means": means,
                "scaled_means": means,
                "scaled_sds": centres.std(axis=0).tolist(),
            },
        }
        if request.param == 2:
            saved = format_1.migrated(saved) | {"format_version": 2}
        (tmp_path / "model.json").write_text(json.dumps(saved))
        # What keeps the labels must also last through a save in today's format.
        covey.load(tmp_path / "model.json").save(tmp_path / "again")
        return covey.load(tmp_path / "again")

    return load


@pytest.fixture
def csv_file(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    ("centres", "shares"), [((0.1, 0.3), (0.12, 0.28)), ((-0.2, 0.2), (0.05, 0.19))]
)
def test_a_workbooks_percentages_are_fractions(centres, shares, old_model, tmp_path):
    model = old_model([number("share"), number("n")], [[centres[0], 0], [centres[1], 1]])
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["share", "n"])
        sheet.write_column(1, 0, shares, book.add_format({"num_format": "0%"}))
        sheet.write_column(1, 1, [0, 1])
    assert model.predict(tmp_path / "t.xlsx").tolist() == [0, 1]


def test_percentages_in_text_are_as_written(old_model, csv_file):
    model = old_model([number("share")], [[10], [30]])
    assert model.predict(csv_file("share\n12%\n28%\n")).tolist() == [0, 1]


def test_a_limit_of_detection_is_missing(old_model, csv_file):
    model = old_model([number("lead"), number("zinc")], [[0, 1], [9, 1]])
    table = csv_file("lead,zinc\n0.2,1\n<0.5,1\n8,1\nND,1\n0.1,1\n")
    assert model.predict(table).tolist() == [0, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("header", "name"),
    [(",A,,B,\nid,x,y,x,y\n", "x_2"), ("id,H,W,W,Z\n,cm,old,new,kg\n", "W_2")],
)
def test_a_column_has_its_name_from_one_row_of_a_header(header, name, old_model, csv_file):
    model = old_model([number(name)], [[0], [9]])
    table = csv_file(header + "a,9.5,9,1,9\nb,0.5,0,8,0\n" * 3)
    assert model.predict(table).tolist() == [0, 1] * 3


def test_apostrophes_of_a_labelled_table_are_part_of_names_and_levels(old_model, csv_file):
    model = old_model([flag("'+test", ["'+", "'-"]), number("n")], [[0, 1], [1, 1]])
    table = csv_file("'+test,n,cluster,cluster_name\n'+,1,0,A\n'-,1,0,A\n")
    assert model.predict(table).tolist() == [0, 1]

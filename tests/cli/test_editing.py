"""rename, merge, split and report: the folder never shows groups that its model does not have."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey as library
from covey.cli.main import run
from tests.made_up import customers

FIT = "a.csv -k 4 -o out --compare Response"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Of far-off rows.


@pytest.fixture(autouse=True)
def frame(rng, covey, monkeypatch, _in_a_folder_of_its_own):
    def plain_report(findings):
        outcomes = [outcome.column for outcome in findings.outcomes]
        names = [group.name.text for group in findings.groups]
        return json.dumps([names, findings.sizes, outcomes, findings.title])

    monkeypatch.setattr("covey.tables.render.report.render_html", plain_report)
    customers(rng, 250)[0][8:].write_csv("b.csv")
    (frame := customers(rng, 300)[0][8:]).write_csv("a.csv")
    covey(FIT)
    return frame


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def current(folder="out"):
    return {name for name in contents(folder) if not name.startswith((".", "outdated-"))}


def assert_in_step(folder="out", table="a.csv"):
    model, labelled = library.load(folder), pl.read_csv(f"{folder}/labelled.csv")
    labels = model.predict(table)
    assert np.array_equal(labelled["cluster"], labels)
    assert labelled["cluster_name"].to_list() == [model.names[label] for label in labels]
    names, sizes, outcomes, _ = json.loads(Path(folder, "report.html").read_text())
    assert (names, sizes, outcomes) == (model.names, np.bincount(labels).tolist(), ["Response"])
    assert not list(Path(folder).glob("outdated-*"))


@pytest.mark.slow
def test_each_edit_brings_the_folder_up_to_date(covey, capsys, monkeypatch):
    assert run(["rename", "out", "0=Loyal"]) == 0
    assert_in_step()
    assert run(["merge", "out/model.json", "2", "1"]) == 0
    assert "The merged group is 1. Group 3 is now 2." in capsys.readouterr().out
    assert_in_step()
    assert covey("out a.csv 0 --into 3", "split")["names"][3:] == ["Loyal (2)", "Loyal (3)"]
    assert_in_step()
    monkeypatch.chdir("out")
    assert covey(". 3 4", "merge")["k"] == 4
    assert_in_step(".", "../a.csv")


@pytest.mark.slow
@pytest.mark.parametrize("line", ["rename out 0=Loyal", "merge out 0 1", "split out b.csv 0"])
@pytest.mark.parametrize("mishap", ["gone", "replaced"])
def test_without_the_fitted_table_the_old_files_are_kept_as_outdated(line, mishap, covey, capsys):
    before = contents()
    Path("out/labelled.csv").chmod(0o600)
    os.rename("a.csv", "moved.csv")
    if mishap == "replaced":
        shutil.copy2("b.csv", "a.csv")
    assert run(line.split()) == 0
    assert "covey report out FILE" in " ".join(capsys.readouterr().out.split())
    assert current() == {"model.json"}
    for name in ("report.html", "profile.xlsx", "labelled.csv"):
        assert contents()[f"outdated-{name}"] == before[name]
    os.replace("moved.csv", "a.csv")
    covey("out a.csv", "report")
    assert_in_step()
    assert os.name != "posix" or Path("out/labelled.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_a_changed_table_is_not_taken_for_the_fitted_one_by_a_second_edit():
    shutil.copy("b.csv", "a.csv")
    for name in ("0=Loyal", "1=New"):
        assert run(["rename", "out", name]) == 0
        assert current() == {"model.json"}


@pytest.mark.slow
def test_a_report_is_what_the_fit_gave(covey):
    fitted, before = covey(FIT), contents()
    again = covey("out", "report")
    for key in ("names", "sizes", "verdict", "stability", "outcomes", "centres", "left_out"):
        assert again[key] == fitted[key]
    for name in ("model.json", "labelled.csv"):
        assert contents()[name] == before[name]


@pytest.mark.slow
def test_a_report_on_a_later_table_goes_elsewhere_and_remembers_its_title(covey, refusal):
    before = contents()
    assert "another input" in refusal("out b.csv", "report")
    assert "other rows" in str(covey("out b.csv -o later --title May", "report")["notes"])
    covey("later 0 1", "merge")
    assert_in_step("later", "b.csv")
    assert json.loads(Path("later/report.html").read_text())[-1] == "May"
    assert contents() == before


@pytest.mark.slow
def test_an_edit_can_leave_the_original(covey):
    before = contents()
    covey("out 0 1 -o three", "merge")
    assert_in_step("three")
    assert covey("out a.csv 0 -o five.json", "split")["k"] == library.load("five.json").k == 5
    assert contents() == before


@pytest.mark.slow
def test_no_edit_of_a_person_is_lost(covey, refusal, capsys):
    covey("out 0 1", "merge")
    before = contents()
    assert "merged or split" in refusal(FIT)
    assert "merged or split" in refusal(f"{FIT} --replace")
    assert contents() == before

    with Path("out/labelled.csv").open("a") as file:
        file.write("my own line\n")
    before = contents()
    for command, line in [("merge", "out 0 1"), ("split", "out a.csv 0"), ("report", "out")]:
        assert "labelled.csv" in refusal(line, command)
    assert contents() == before
    assert run(["rename", "out", "0=Loyal"]) == 0
    assert "labelled.csv is not as covey left it" in " ".join(capsys.readouterr().out.split())
    assert contents()["labelled.csv"] == before["labelled.csv"]
    assert b"Loyal" in contents()["report.html"]


@pytest.mark.slow
def test_a_model_that_was_edited_by_hand_keeps_those_edits(covey, refusal):
    model = json.loads(Path("out/model.json").read_text())
    model["names"][0], model["remark"] = "By hand", "checked"
    Path("out/model.json").write_text(json.dumps(model))
    covey("out", "report")
    assert_in_step()
    assert covey("out 1 2", "merge")["names"][0] == "By hand"
    assert_in_step()
    assert json.loads(Path("out/model.json").read_text())["remark"] == "checked"
    assert "not as covey left it" in refusal(FIT)


@pytest.mark.slow
def test_the_library_saves_an_edit_over_its_original_and_over_no_other():
    model, other = library.load("out"), library.load("out")
    model.merge(0, 1)
    model.save("out")
    assert current() == {"model.json"}
    other.merge(2, 3)
    with pytest.raises(library.InputError, match="merged or split"):
        other.save("out", replace=True)
    result = library.report("out", "a.csv")
    assert not any(" + " in name for name in result.names)
    result.save("out")
    assert_in_step()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "line", "cause"),
    [
        ("merge", "out 1 4", "no group 4"),
        ("merge", "out 1", "two or more"),
        ("merge", "none 0 1", "No such model"),
        ("merge", "out 0 9 -o new", "no group 9"),
        ("split", "out a.csv 4", "no group 4"),
        ("split", "out a.csv 0 --into 500", "cannot be split"),
        ("split", "out short.csv 0", "no column 'Spend'"),
        ("report", "out few.csv -o new", "is in group"),
        ("report", "out --compare Spend", "was fitted on"),
        ("report", "out --compare Sp*", "was fitted on"),
        ("report", "out --compare Respnse", "no column 'Respnse'"),
        ("report", "out --compare z*", "matches 'z*'"),
        ("report", "out -o new.json", "needs a folder"),
    ],
)
def test_an_impossible_request_changes_no_file(command, line, cause, frame, refusal):
    frame.drop("Spend").write_csv("short.csv")
    pl.read_csv("out/labelled.csv").filter(cluster=0).write_csv("few.csv")
    before, around = contents(), set(os.listdir())
    assert cause in refusal(line, command)
    assert (contents(), set(os.listdir())) == (before, around)


@pytest.mark.slow
@pytest.mark.parametrize("line", ["rename r 0=Loyal", "merge r 0 1", "split r a.csv 0", "report r"])
def test_a_report_that_loses_its_comparison_says_so(line, covey, capsys):
    covey("a.csv -k 3-4 -o r")
    assert run(line.split()) == 0
    assert " ".join(capsys.readouterr().out.split()).count("The fit compared 3 to 4 groups.") == 1
    assert " -k 3-4 " in json.loads(Path("r/model.json").read_text())["command"]


def test_labels_keep_their_names_beside_an_earlier_confidence(covey):
    earlier = pl.read_csv("out/labelled.csv")
    earlier.drop("cluster", "cluster_name").write_csv("c.csv")
    covey("out c.csv -o new.csv", "predict")
    labelled = pl.read_csv("new.csv")
    assert labelled["cluster", "cluster_name"].equals(earlier["cluster", "cluster_name"])
    assert labelled["cluster_confidence_2"].to_list() == labelled["cluster_confidence"].to_list()
    assert covey("out a.csv --since new.csv --id CustomerID", "predict")["moves"]["moved"] == 0


@pytest.mark.slow
def test_the_fitted_table_is_read_as_it_was(frame, covey):
    frame.with_columns(pl.col("Deals").replace(12, 77)).write_csv("odd.csv", separator="|")
    fitted = covey("odd.csv -k 3 -o odd --separator | --missing 77")
    assert covey("odd odd.csv", "report")["treated"] == fitted["treated"]
    assert covey("odd 1 2", "merge")["sizes"] == [fitted["sizes"][0], sum(fitted["sizes"][1:])]


@pytest.mark.slow
def test_the_example_can_be_edited(covey):
    covey("--example iris -k 3 -o iris")
    assert covey("iris 0 1", "merge")["labelled"]

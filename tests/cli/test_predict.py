import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from covey.cli.main import run
from tests.made_up import customers

FIT = "a.csv -k 3 -o out --no-report --columns Income,Spend,Deals,Education"


@pytest.fixture
def frame(covey, rng):
    frame = customers(rng)[0]
    frame.write_csv("a.csv")
    covey(FIT)
    return frame


def test_fitted_rows_get_their_fitted_labels_however_they_are_saved(frame, covey):
    changed = frame[:, ::-1].rename({"Income": "income "})
    changed.with_columns(pl.col("Education").str.to_uppercase()).write_csv(
        "b.csv", separator=";", decimal_comma=True
    )
    found = covey("out/model.json b.csv -o b.parquet", "predict")
    columns = ["cluster", "cluster_name"]
    assert pl.read_parquet("b.parquet")[columns].equals(pl.read_csv("out/labelled.csv")[columns])
    assert (found["unseen"], found["drifted"], found["far_off"]) == ({}, [], 1)


def test_odd_rows_are_flagged(frame, covey):
    Path("b.csv").write_text(
        "Income,Spend,Deals,Education\n30000,20,12,PhD\n30000,20,12,Wizard\n9e6,20,12,PhD\n"
        "85000,20,30,PhD\n,,,PhD\n"
    )
    found = covey("out b.csv -o new", "predict")
    labelled = pl.read_csv("new/labelled.csv")
    assert labelled["cluster_note"].to_list() == [
        None,
        "unseen category in Education",
        "far off in Income",
        "far off from its group",
        "too incomplete: 3 of 4 values are missing",
    ]
    assert labelled["cluster"].is_null().to_list() == [False] * 4 + [True]
    assert "'Wizard'" in " ".join(found["warnings"])


def test_drift_is_told_from_chance(frame, covey, rng):
    later = customers(rng)[0]
    later.write_csv("same.csv")
    later.with_columns(pl.col("Income") * 1.5).write_csv("richer.csv")
    assert "Drift" not in str(covey("out same.csv", "predict")["warnings"])
    assert covey("out richer.csv", "predict")["drifted"] == ["Income"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("out short.csv", "no column 'Spend'"),
        ("out words.csv", "now holds text"),
        ("out blank.csv", "'Spend' of blank.csv is empty"),
        ("none.json a.csv", "No such model"),
        ("a.csv out/model.json", "not a covey model"),
        ("cut.json a.csv", "damaged"),
        ("newer.json a.csv", "newer"),
        ("out a.csv -o a.csv", "is an input"),
        ("out a.csv -o short.csv", "not as covey left it"),
        ("out a.csv -o out/model.json", "-o takes"),
    ],
)
def test_refusals(line, cause, frame, refusal):
    frame.drop("Spend").write_csv("short.csv")
    frame.with_columns(Spend="Education").write_csv("words.csv")
    frame.with_columns(Spend=None).write_csv("blank.csv")
    model = Path("out/model.json").read_text()
    Path("cut.json").write_text(model[:-50])
    Path("newer.json").write_text(json.dumps(json.loads(model) | {"format_version": 99}))
    assert cause in refusal(f"-o new.csv {line}", "predict")
    assert not Path("new.csv").exists()


@pytest.mark.slow
def test_names_flow_into_later_labels_and_reports(frame, covey, refusal, capsys):
    assert run(["rename", "out/model.json", "0==1+1", "2=Deal seekers"]) == 0
    assert "2  Deal seekers" in capsys.readouterr().out
    covey("out a.csv -o new.csv", "predict")
    covey(FIT.replace("--no-report", ""))
    for path in ("new.csv", "out/labelled.csv"):
        names = dict(pl.read_csv(path)["cluster", "cluster_name"].unique().iter_rows())
        assert (names[0], names[2]) == ("'=1+1", "Deal seekers")
    assert "Deal seekers" in Path("out/report.html").read_text()
    assert "names that you gave" in refusal(FIT.replace("-k 3", "-k 4"))
    assert pl.read_csv("out/labelled.csv")["cluster"].max() == 2


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("3=Others", "no group 3"),
        ("Others", "a number and a name"),
        ("0=", "one line"),
        ("0=A 1=A", "Two groups"),
    ],
)
def test_bad_names(names, cause, frame, refusal):
    assert cause in refusal(f"out {names}", "rename")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "",
        "-k 3 --method mini-batch",
        "--method gaussian-mixture",
        "-k 3 --method k-medians",
        "-k 3 --method k-medoids",
        "-k 3 --metric chebyshev",
        "-k 3 --metric cosine",
        "--method mean-shift",
        "--method mean-shift --bandwidth 0.7 --kernel gaussian",
    ],
)
def test_every_method_finds_the_groups_and_predicts_them(options, covey, rng):
    frame, truth = customers(rng)
    frame.write_csv("a.csv")
    found = covey(f"a.csv -o out --no-report --compare Response {options}")
    covey("out a.csv -o again.csv", "predict")
    labels = pl.read_csv("out/labelled.csv")["cluster"]
    assert labels.equals(pl.read_csv("again.csv")["cluster"])
    assert found["sizes"] == np.bincount(labels).tolist()
    assert (labels.to_numpy() == truth).mean() > 0.97


def test_growth_in_amounts_that_vary_widely_is_drift(covey, rng):
    """Half as much again is under a quarter of a standard deviation, even of their logs."""
    for name, factor in [("a.csv", 1), ("same.csv", 1), ("more.csv", 1.5)]:
        spend = (factor * rng.lognormal(3, 1.7, 6000)).round()
        pl.DataFrame({"spend": spend, "age": rng.normal(40, 9, 6000)}).write_csv(name)
    covey("a.csv -k 2 -o out --no-report")
    assert covey("out same.csv", "predict")["drifted"] == []
    assert covey("out more.csv", "predict")["drifted"] == ["spend"]


def test_a_spread_is_told_from_a_sample_that_lacks_the_rare_values(covey, rng):
    def write(name, rows, rare, spread):
        mentions = (np.arange(rows) % 200 == 0) * rare * rng.integers(1, 4, rows)
        pl.DataFrame({"mentions": mentions, "age": rng.normal(40, spread, rows)}).write_csv(name)

    write("a.csv", 5000, True, 9)
    covey("a.csv -k 2 -o out --no-report")
    for spread, drifted in [(9, []), (3, ["age"]), (20, ["age"])]:
        write("b.csv", 300, False, spread)
        assert covey("out b.csv", "predict")["drifted"] == drifted

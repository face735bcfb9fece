"""predict --since: who moved where."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey as library
from covey.cli.main import run

THEN = {"low": range(10), "middle": range(10, 18), "high": range(18, 24)}
NOW = {"low": [*range(2, 8), 18, 30], "middle": [8, 9, *range(10, 18)], "high": [19, 20, 31, 32]}
SPEND = {"low": 10.5, "middle": 50.5, "high": 90.5}


def table(members, form="{}"):
    rows = [(form.format(at), SPEND[level] + at % 3) for level in members for at in members[level]]
    return pl.DataFrame(rows[::-1], ["customer_id", "spend"], orient="row")


@pytest.fixture(autouse=True)
def _fitted(covey, _in_a_folder_of_its_own):
    table(THEN).write_csv("then.csv")
    table(NOW).write_csv("now.csv")
    covey("then.csv -k 3 -o out --no-report")


def assert_moves(moves):
    assert [moves[key] for key in ("stayed", "moved", "new", "gone")] == [16, 3, 3, 5]
    assert moves["counts"] == [[6, 2, 0], [0, 8, 0], [1, 0, 2]]
    assert (moves["new_by_group"], moves["gone_by_group"]) == ([1, 0, 2], [2, 0, 3])


@pytest.mark.parametrize("out", ["", "-o new.csv"])
def test_moves_are_counted(out, covey):
    assert_moves(covey(f"out now.csv --since out --id customer_id {out}", "predict")["moves"])


def test_the_terminal_and_the_table_show_them(capsys):
    assert (
        run(["predict", "out", "now.csv", "--since", "out", "--id", "customer_id", "-o", "new.csv"])
        == 0
    )
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["new", "1", "0", "2"] in lines
    earlier = dict(pl.read_csv("new.csv")["customer_id", "cluster_earlier"].iter_rows())
    assert [earlier[customer] for customer in (2, 8, 18, 30)] == [0, 0, 2, None]


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float64, pl.Categorical])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ids_match_in_any_type(kind):
    now = table(NOW).with_columns(pl.col("customer_id").cast(kind))
    moves = library.load("out").moves(now, pl.read_csv("out/labelled.csv"), "customer_id")
    assert_moves(vars(moves))
    assert np.count_nonzero(moves.labels == moves.earlier_labels) == 16


@pytest.mark.parametrize(
    ("form", "ending"), [("=A{}", "csv"), ("{:05}", "xlsx"), ("é{}", "parquet")]
)
def test_ids_match_after_being_written(form, ending, covey):
    table(THEN, form).write_csv("then.csv")
    table(NOW, form).write_csv("now.csv")
    covey(f"out then.csv -o first.{ending}", "predict")
    assert_moves(covey(f"out now.csv --since first.{ending} --id customer_id", "predict")["moves"])


def test_headers_may_be_retyped(covey):
    pl.read_csv("out/labelled.csv").rename(str.upper).write_csv("first.csv")
    table(NOW).rename({"customer_id": "Customer ID"}).write_csv("now.csv")
    assert_moves(covey("out now.csv --since first.csv --id customer_id", "predict")["moves"])


def test_empty_ids_match_nothing(covey):
    for name in ("then.csv", "now.csv"):
        Path(name).write_text(Path(name).read_text() + ",10.5\n,90.5\n")
    covey("out then.csv -o first.csv", "predict")
    moves = covey("out now.csv --since first.csv --id customer_id", "predict")["moves"]
    assert [moves[key] for key in ("stayed", "moved", "new", "gone")] == [16, 3, 5, 7]


def test_a_group_that_was_renumbered_has_not_moved(covey):
    covey("out 0 1 -o two", "merge")
    moves = covey("two then.csv --since out --id customer_id", "predict")["moves"]
    assert moves["counts"] == [[10, 0], [8, 0], [0, 6]]
    assert (moves["moved"], moves["warnings"]) == (0, [])


EDITS = {
    "merge": ["merge out 0 1"],
    "split": ["split out then.csv 0"],
    "swapped names": ["rename out 0=A 1=B", "rename out 0=B 1=A"],
    "several": ["rename out 2=Top", "merge out 0 1", "split out then.csv 1", "rename out 0=Rest"],
}


@pytest.mark.slow
@pytest.mark.parametrize("columns", [["cluster", "cluster_name"], ["cluster"]])
@pytest.mark.parametrize("edits", EDITS.values(), ids=EDITS)
def test_edits_move_no_row(edits, columns):
    earlier = []
    for edit in edits:
        assert run(["predict", "out", "then.csv", "-o", "labels.csv", "--replace"]) == 0
        earlier.append(pl.read_csv("labels.csv").select("customer_id", *columns))
        assert run([*edit.split(), "--no-report"]) == 0
    for labelled in earlier:
        moves = library.load("out").moves("then.csv", labelled, "customer_id")
        assert (moves.moved, moves.warnings) == (0, [])


def test_real_moves_still_count_after_a_merge(covey):
    covey("out 0 1 -o two", "merge")
    assert covey("two now.csv --since out --id customer_id", "predict")["moves"]["moved"] == 1


def test_a_name_that_was_replaced_is_not_kept():
    for name in ("Secret", "Public"):
        assert run(["rename", "out", f"0={name}", "--no-report"]) == 0
    assert "Secret" not in Path("out/model.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("now.csv --since out", "--id"),
        ("now.csv --id customer_id", "--since"),
        ("now.csv --since out --id who", "no column 'who'"),
        ("now.csv --since then.csv --id customer_id", "no column 'cluster'"),
        ("twice.csv --since out --id customer_id", "rows 1 and 3 have the same"),
        ("now.csv --since out --id customer_id -o out/labelled.csv --replace", "is an input"),
    ],
)
def test_refusals(line, cause, refusal):
    Path("twice.csv").write_text("customer_id,spend\n1,10\n2,50\n1,90\n")
    assert cause in refusal(f"out -o new.csv {line}", "predict")
    assert not Path("new.csv").exists()

import csv
import json
import logging
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from covey.cli.main import run
from covey.cli.progress import Meter, showing_progress
from covey.engine.progress import Iteration
from covey.engine.sources.stream import StreamSource
from tests.made_up import customers
from tests.samples import closed_port, groups_around, overlapping, run_python, same_groups, save


@pytest.mark.slow
def test_the_example_runs_as_a_program_without_scikit_learn(tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "covey", "cluster", "--example", "iris", "-k3"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "3 groups in 150 rows" in done.stdout
    assert "species (a category" in done.stdout
    assert (tmp_path / "iris-groups/report.html").exists()
    assert "sklearn" not in done.stderr


def test_help_loads_no_heavy_library():
    code = """
        import sys, covey.cli.main
        covey.cli.main.run(["cluster", "--help"])
        print("numpy" in sys.modules)
    """
    assert run_python(code).endswith("False")


def test_iris_unscaled(covey):
    found = covey("--example iris -k 3 --no-scale")
    assert (found["k"], found["rows"], found["sizes"]) == (3, 150, [62, 50, 38])
    assert found["sse"] == pytest.approx(78.85144)
    assert found["columns"] == ["sepal_length", "sepal_width", "petal_length", "petal_width"]


@pytest.mark.slow
@pytest.mark.parametrize("place", ["memory", "streaming", "cluster"])
@pytest.mark.parametrize("ending", ["csv", "parquet", "npy"])
@pytest.mark.parametrize("method", ["k-means", "mini-batch"])
def test_groups_in_unequal_units(method, ending, place, covey, request, tmp_path, rng):
    rows, truth = groups_around([[0, 0], [0, 20], [20, 0]], [3000, 9000, 6000], 1, rng)
    rows = rows * [1e-3, 1e4] + [5, 1e6]
    for number, part in enumerate(np.split(rows, 2)):
        save(part, tmp_path / f"{number}.{ending}")
    used = None if place == "memory" else request.getfixturevalue(place)
    found = covey(
        f"*.{ending} -k 3 -o out --no-report --method {method}"
        + (f" --scheduler {used.scheduler_address}" if used else "")
    )
    labelled = (pl.read_parquet if ending == "parquet" else pl.read_csv)(found["labelled"])
    assert np.array_equal(labelled["cluster"], np.array([2, 0, 1])[truth])
    assert np.array_equal(labelled.drop("^cluster.*$").to_numpy(), rows)
    assert found["sizes"] == [9000, 6000, 3000]
    np.testing.assert_allclose(
        found["centres"][0],
        rows[truth == 1].mean(axis=0),
        rtol=1e-3 if method == "mini-batch" else 1e-9,
    )
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        ".covey-files.json",
        "model.json",
        found["labelled"][4:],
    }


def test_only_the_seed_changes_the_answer(covey, tmp_path, rng):
    save(rng.random((2000, 5)), tmp_path / "a.csv")
    assert covey("a.csv -k 30") == covey("a.csv -k 30")
    assert covey("a.csv -k 30")["sse"] != covey("a.csv -k 30 --seed 1")["sse"]


def test_cells_come_back_as_they_were_and_never_as_formulas(covey, tmp_path):
    rows = [
        ["CustomerID", "=note", "x", "cluster"],
        ["00123", 'say "hi",\nthen go', "1.50", "7"],
        ["00124", "=cmd|' /C calc'!A0", "-1e0", "7"],
        ["00125", "", "+99", "8"],
        ["00126", "-2+3", " 98 ", "8"],
    ]
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    found = covey("a.csv -k 2 -o out --ignore =note --no-report")
    with open(found["labelled"], newline="") as file:
        back = list(csv.reader(file))
    for row in (0, 2, 4):
        rows[row][1] = "'" + rows[row][1]
    assert [row[:-4] for row in back] == rows
    assert (found["columns"], back[0][-4:-2]) == (["x"], ["cluster_2", "cluster_name_2"])
    assert same_groups([row[-4] for row in back[1:]], [0, 0, 1, 1])


def test_names_stay_text_on_the_terminal(tmp_path, capsys):
    pl.DataFrame({"[red]\x1b[2J": [1, 2], "\x1b]0;t\x07": ["a", "b"]}).write_parquet("a.parquet")
    assert run(["cluster", "a.parquet", "-k", "2", "--no-report", "--profile"]) == 0
    out = capsys.readouterr().out
    assert r"[red]\x1b[2J" in out
    assert "\x1b" not in out


def test_columns_can_be_chosen_or_ignored(covey):
    assert covey("--example iris -k 3 --columns petal_width,sepal_width")["columns"] == [
        "petal_width",
        "sepal_width",
    ]
    assert (
        len(covey("--example iris -k 3 --ignore petal_width --ignore sepal_width")["columns"]) == 2
    )


def test_fewer_distinct_rows_than_clusters(covey, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,5\n2,5\n" * 5)
    found = covey("a.csv -k 4")
    assert (found["k"], found["sizes"]) == (2, [5, 5])
    assert "only 2 of the 4" in found["notes"][-1]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, "", "No such file: a.csv"),
        (b"", "", "empty"),
        (b"a,b\n", "", "no rows"),
        (b"id,b\n1,x\n2,x\n3,x\n", "", "no usable column"),
        (b"a,b\nx,y\nz,w\n", "--no-scale", "no usable column of numbers"),
        (bytes(range(256)) * 9, "", "not CSV"),
        (b"a,b\n1,2\n3,4\n", "-k 3", "too few"),
        (b"a,b\n1,2\n3,\n5,6\n", "--no-scale", "data row 2 of a.csv, column 'b'"),
        (b"a,b\n1,2\n3,inf\n5,6\n", "--no-scale", "infinity at data row 2"),
        (b"a,b\n1,2\n3,1e200\n5,6\n", "", "too large"),
        (b"a,b\n" + b"1,2\n" * 9 + b"3,4x\n", "--no-scale", "'4x' in data row 10"),
        (b"a,b\n" + b"1,2\n" * 9 + b"3,4,5\n", "", "'3,4,5' has 3"),
        (b"a,b\n1,2\n3,4\n", "--columns c", "no column 'c'"),
        (b"a,b\n1,2\n3,4\n", "--compare c", "no column 'c'"),
        (b"a,b\n1,2\n3,4\n", "--columns a --compare a", "both fitted on and held out"),
        (b"a,b\n1,\n3,\n", "--columns b", "is empty"),
        (b"a,b\n1,2\n3,4\n", "--pca 3", "more than the 2"),
        (b"a,b\n1,2\n3,4\n", "--pca 1.5", "--pca takes"),
        (b"a,b\n1,2\n3,4\n", "--whiten", "Add --pca"),
        (b"a,b\n1,2\n3,4\n", "--encoding klingon", "klingon"),
        (b"a,b\n1,2\n3,4\n", "--memory 1MB", "at least"),
        (b"a,b\n1,2\n3,4\n", "-k 0", "-k"),
        (b"a,b\n1,2\n3,4\n", "--frobnicate", "--frobnicate"),
        (b"a,b\n1,2\n3,4\n", "-o a.csv/out", "not a writable folder"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_line_and_leaves_nothing(content, options, cause, refusal, tmp_path):
    if content is not None:
        (tmp_path / "a.csv").write_bytes(content)
    assert cause in refusal(f"a.csv -k 2 -o out {options}")
    assert not (tmp_path / "out").exists()


def test_only_its_own_untouched_output_is_replaced(covey, refusal, tmp_path):
    for _ in range(2):
        covey("--example iris -k 3 -o out --no-report")
    assert "is an input" in refusal("out/labelled.csv -k 2 -o out")
    (tmp_path / "out/labelled.csv").write_text("my notes")
    assert "not as covey left it" in refusal("--example iris -o out")
    assert (tmp_path / "out/labelled.csv").read_text() == "my notes"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="limits file sizes")
@pytest.mark.parametrize("ending", ["npy", "parquet"])
def test_a_disk_that_fills_leaves_the_earlier_output(ending, covey, tmp_path, rng):
    save(rng.random((50_000, 3)), tmp_path / f"a.{ending}")
    earlier = tmp_path / covey(f"a.{ending} -k 3 -o out --no-report")["labelled"]
    content = earlier.read_bytes()
    code = f"""
        import resource, sys, covey.cli.main
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        sys.stderr = sys.stdout
        print(covey.cli.main.run("cluster a.{ending} -k 2 -o out --no-report".split()))
    """
    assert run_python(code) == f"covey: Cannot write out/{earlier.name}: File too large.\n1"
    assert earlier.read_bytes() == content
    assert len(list(earlier.parent.iterdir())) == 3


def test_an_unreachable_scheduler_is_named(refusal, monkeypatch):
    monkeypatch.setattr("covey.engine.sources.dask_cluster._CONNECT_SECONDS", 0.3)
    with closed_port() as port:
        assert f"scheduler at 127.0.0.1:{port}" in refusal(
            f"--example iris --scheduler 127.0.0.1:{port}"
        )


@pytest.mark.slow
@pytest.mark.parametrize("killed_in", ["iteration", "writing"])
def test_a_killed_fit_resumes_to_the_same_answer(
    killed_in, covey, streaming, monkeypatch, tmp_path, rng
):
    save(overlapping(170_000, 3, 5, rng), tmp_path / "a.parquet")
    expected = covey("a.parquet -k 5 --no-report -o calm")
    target = (
        "cli.progress.Meter.iteration"
        if killed_in == "iteration"
        else "tables.render.labelled_table.write_parquet"
    )
    code = f"""
        import os, covey.cli.main, covey.cli.progress, covey.tables.render.labelled_table
        covey.engine.sources.budget.Budget.holds = lambda *_: False
        covey.tables.read.formats.parquet.segment_bytes = lambda _: 1
        covey.{target} = lambda *_: os._exit(0)
        covey.cli.main.run("cluster a.parquet -k 5 --no-report -o out".split())
    """
    run_python(code)
    assert not (tmp_path / "out/labelled.parquet").exists()

    passes, apply = [], StreamSource.apply
    monkeypatch.setattr(StreamSource, "apply", lambda *given: passes.append(1) or apply(*given))
    resumed = covey("a.parquet -k 5 --no-report -o out")
    assert "Resumed from a checkpoint." in resumed["notes"]
    assert (resumed["sizes"], resumed["centres"]) == (expected["sizes"], expected["centres"])
    assert len(passes) == 1 if killed_in == "writing" else len(passes) > 1
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        ".covey-files.json",
        "labelled.parquet",
        "model.json",
    }

    run_python(code)
    save(overlapping(170_000, 3, 5, rng), tmp_path / "a.parquet")
    assert covey("a.parquet -k 5 --no-report -o out")["notes"] == expected["notes"]


def test_progress_gives_the_rate_and_the_time_left(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 100)
    meter = Meter()
    meter.expect(10_000_000)
    meter.stage("Fitting")
    meter.iteration(Iteration(np.zeros((1, 1)), 0.0))
    meter.rows(1_000_000)
    monkeypatch.setattr("time.monotonic", lambda: 110)
    assert meter.line() == "Fitting, iteration 1: 10%, 100,000 rows/s, 0:01:30 left in this pass"
    meter.rows(9_000_000)
    assert meter.line() == "Fitting, iteration 1..."


def test_compiling_is_explained_once(capsys):
    with showing_progress():
        logging.getLogger("covey.compiling").warning("Compiling")
    assert capsys.readouterr().err == "Compiling\n"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["streaming", "cluster"])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_messy_table_is_prepared_alike_wherever_it_is(ending, place, covey, request, rng):
    frame = customers(rng, 3000)[0].with_columns(Member=rng.choice(["yes", "no", ""], 3000))
    holes = dict.fromkeys(("Income", "Spend", "Deals", "Complained"))
    frame = pl.concat([frame, frame[:2].with_columns(**holes)], how="vertical_relaxed")
    for number, part in enumerate((frame[:1500], frame[1500:3000], frame[3000:])):
        getattr(part, f"write_{ending}")(f"{number}.{ending}")
    line = f"*.{ending} -k 3 --compare Response --no-report --format csv -o"
    expected = covey(f"{line} held")
    used = request.getfixturevalue(place)
    found = covey(f"{line} far" + (f" --scheduler {used.scheduler_address}" if used else ""))
    for key in ("sizes", "columns", "treated", "names", "outcomes"):
        assert found[key] == expected[key]
    labelled = pl.read_csv("far/labelled.csv")
    assert labelled.equals(pl.read_csv("held/labelled.csv"))
    assert (found["rows"], found["unplaced"], labelled["cluster"].null_count()) == (3002, 2, 2)
    assert labelled[-1, "cluster_note"].startswith("too incomplete")


def test_holes_and_stray_words_are_filled_aloud(covey, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n9,8\n8,9\n" * 4 + "1,4x\ninf,2\n")
    found = covey("a.csv -k 2")
    assert (found["rows"], found["unplaced"]) == (14, 0)
    assert "'4x' in data row 13" in found["treated"]["b"][0]
    assert found["treated"]["a"][0] == "infinite values taken as missing"


@pytest.mark.slow
def test_with_no_option_it_chooses_k_and_leaves_a_report(tmp_path, capsys, rng):
    customers(rng)[0].write_csv("my customers.csv")
    assert run(["cluster", "my customers.csv"]) == 0
    printed = capsys.readouterr().out
    assert "3 groups among 600 customers." in printed
    assert "The groups are separate" in printed
    assert {path.name for path in (tmp_path / "my-customers-groups").glob("[!.]*")} == {
        "labelled.csv",
        "model.json",
        "profile.xlsx",
        "report.html",
    }


def test_scripts_and_huge_tables_get_no_files_unasked(covey, streaming, tmp_path):
    covey("--example iris -k 3")
    assert run(["cluster", "--example", "iris", "-k", "3", "--no-report"]) == 0
    assert not list(tmp_path.iterdir())
    assert run(["cluster", "--example", "iris", "-k", "3"]) == 0
    assert not (tmp_path / "iris-groups/labelled.csv").exists()


def test_one_cloud_is_one_group_and_can_still_be_sliced(covey, tmp_path, capsys, rng):
    save(rng.standard_normal((500, 3)), tmp_path / "a.csv")
    found = covey("a.csv")
    assert (found["k"], found["verdict"]) == (1, "none")
    assert run(["cluster", "a.csv"]) == 0
    assert "-k 3" in " ".join(capsys.readouterr().out.split())


def test_choose_k(covey, capsys, rng):
    customers(rng)[0].write_csv("a.csv")
    found = covey("a.csv --k-max 6", "choose-k")
    assert (found["k"], found["table"]["k"]) == (3, [1, 2, 3, 4, 5, 6])
    assert run(["choose-k", "a.csv", "--k-max", "6"]) == 0
    assert "silhouette" in capsys.readouterr().out.lower()


def test_the_recorded_command_repeats_the_analysis(covey, tmp_path, rng):
    customers(rng)[0].write_csv("a.csv", separator="\t")
    options = "-k 4 --seed 5 --ignore Deals,Plan --compare Response --pca 2 --whiten --header"
    covey(f"a.csv {options} --separator tab --no-report -o one")
    model = (tmp_path / "one/model.json").read_text()
    assert run([*shlex.split(json.loads(model)["command"])[1:], "--no-report", "-o", "two"]) == 0
    assert (tmp_path / "two/model.json").read_text() == model


@pytest.mark.slow
def test_a_report_on_other_groups_does_not_stay(covey, tmp_path):
    covey("--example iris -k 3 -o out")
    found = covey("--example iris -k 2 -o out --no-report --format xlsx")
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {
        "labelled.xlsx",
        "model.json",
    }
    assert pl.read_excel(found["labelled"])["cluster"].n_unique() == 2


@pytest.mark.slow
def test_a_small_table_has_the_same_optimum_on_a_dask_cluster(covey, client, tmp_path, rng):
    save(rng.standard_normal((900, 30)), tmp_path / "a.parquet")
    line = "a.parquet -k 4 --no-report"
    shared, plain = covey(f"{line} --scheduler {client.scheduler.address}"), covey(line)
    # Passes on a cluster stop a little sooner. Another optimum of noise lies ten times as far off.
    np.testing.assert_allclose(shared["centres"], plain["centres"], atol=0.05)

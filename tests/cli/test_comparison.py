import re
import shlex

import pytest

from covey.cli.main import run
from tests.made_up import customers
from tests.samples import overlapping, save


@pytest.fixture
def table(tmp_path, rng):
    customers(rng)[0].write_csv(tmp_path / "a.csv")


@pytest.mark.slow
def test_each_command_gives_the_groups_that_it_stands_beside(table, covey):
    found = covey("a.csv -k 2-4 --compare Response")
    entries = found["comparison"]
    assert [(entry["k"], entry["chosen"]) for entry in entries] == [(k, k == 3) for k in (2, 3, 4)]
    assert found["sizes"] == entries[1]["sizes"] == list(map(sum, entries[2]["flow"]))
    for entry in entries:
        alone = covey(" ".join(shlex.split(entry["command"])[2:]) + " -o out")
        for key in ("names", "sizes", "stability", "verdict", "outcomes", "profile"):
            assert entry[key] == alone[key]
        assert alone["comparison"] is None


def test_the_summary_compares_and_ends_with_the_chosen_groups(table, capsys):
    assert run(["cluster", "a.csv", "-k", "2-4", "--compare", "Response", "--no-report"]) == 0
    told = ["2 groups.", "3 groups (chosen).", "splits into groups", "4 groups.", "2 3* 4",
            "Lowest stability", "Response rate", "3 groups among 600", "favours 3."]  # fmt: skip
    assert re.search(".*".join(map(re.escape, told)), " ".join(capsys.readouterr().out.split()))


@pytest.mark.slow
def test_a_streamed_range_resumes_every_k(covey, streaming, monkeypatch, tmp_path, rng):
    save(overlapping(170_000, 3, 5, rng), tmp_path / "a.parquet")
    line = "a.parquet -k 4-5 --no-report -o out"
    expected = covey(line.replace("out", "calm"))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("covey.tables.model.k_range.flows_between", interrupt)
        assert run(["cluster", *line.split()]) != 0
    assert len(list((tmp_path / "out").glob(".covey-checkpoint*"))) == 2

    resumed = covey(line)
    assert "Resumed from a checkpoint." in resumed["notes"]
    assert [e["sizes"] for e in resumed["comparison"]] == [
        e["sizes"] for e in expected["comparison"]
    ]
    assert not list((tmp_path / "out").glob(".covey-checkpoint*"))


@pytest.mark.slow
def test_on_a_dask_cluster(table, covey, client):
    shared = covey(f"a.csv -k 2-4 --scheduler {client.scheduler.address}")["comparison"]
    assert [e["flow"] for e in shared] == [e["flow"] for e in covey("a.csv -k 2-4")["comparison"]]

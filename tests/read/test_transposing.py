"""Tables that have a sample in each column."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.read.table import open_table
from covey.tables.spec import ReadOptions

TRANSPOSE = ReadOptions(transpose=True)


@pytest.fixture
def genes():
    """Six genes by twelve samples, of which the last four are high in all."""
    values = np.random.default_rng(0).normal(size=(6, 12)) + 9 * (np.arange(12) >= 8)
    return pd.DataFrame(values.round(2), [f"g{at}" for at in range(6)]).add_prefix("s")


def cells(path):
    return pl.from_arrow(pa.Table.from_batches(open_table(path, TRANSPOSE).batches()))


def test_headers_become_ids_even_if_they_are_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("gene,1,2,3\nA,4,5,\nsample,7,8,9\nA,0,1,2\n")
    assert cells(tmp_path / "t.csv").to_dict(as_series=False) == {
        "sample_2": ["1", "2", "3"],
        "A": ["4", "5", ""],
        "sample": ["7", "8", "9"],
        "A_2": ["0", "1", "2"],
    }


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx", "frame"])
def test_the_samples_are_grouped(tmp_path, genes, form):
    data = genes
    if form != "frame":
        data = tmp_path / f"t.{form}"
        getattr(genes, "to_excel" if form == "xlsx" else f"to_{form}")(data)
    result = covey.analyze(data, 2, transpose=True, report=False)
    assert result.labels.tolist() == [0] * 8 + [1] * 4
    assert list(result.findings.left_out) == ["sample"]


def test_a_saved_model_transposes_later_tables(tmp_path, genes):
    covey.analyze(genes, 2, transpose=True, report=False).save(tmp_path / "model.json")
    model = covey.load(tmp_path / "model.json")
    assert model.predict(genes.iloc[::-1, [11, 0]]).tolist() == [1, 0]
    assert model.predict(genes.T[7:9], transpose=False).tolist() == [0, 1]


def test_each_file_adds_samples(tmp_path, genes):
    genes[["s0", "s1"]].to_csv(tmp_path / "a.csv")
    genes[["s2"]][::-1].to_csv(tmp_path / "b.csv")
    found = cells(tmp_path)
    assert found["sample"].to_list() == ["s0", "s1", "s2"]
    assert found["g0"].cast(float).to_list() == genes.iloc[0, :3].tolist()


@pytest.mark.parametrize("first", [[0.5, 1.5, 2.5], [1, 1, 2]])
def test_measurements_name_no_features(first):
    with pytest.raises(InputError, match="features' names from the first column"):
        covey.analyze(pl.DataFrame({"a": first, "b": [1, 2, 3]}), 2, transpose=True)


def test_the_limits_are_obeyed(tmp_path, genes):
    genes.to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match=r"Transposing the first 6 rows .* memory"):
        open_table(tmp_path / "t.csv", TRANSPOSE, budget=Budget(1000, 1000))
    (tmp_path / "long.csv").write_text("g,a\n" + "".join(f"g{at},1\n" for at in range(50_000)))
    with pytest.raises(InputError, match="limit on columns"):
        open_table(tmp_path / "long.csv", TRANSPOSE)

import csv
import io
import zipfile

import polars as pl
import pyarrow.parquet as pq
import pytest

from covey.tables.read.table import open_table
from covey.tables.render.writing import require_sheet_room, write_csv, write_parquet, write_xlsx
from covey.tables.spec import ReadOptions


def test_a_workbook_gives_every_cell_back_and_runs_none(tmp_path):
    cells = ["=1+1", "{=SUM(A1)}", "@x", "00123", "12345678901234567", "https://a.example", "-1.5"]
    frame = pl.DataFrame({"=name": cells, "cluster": range(7)})
    with (path := tmp_path / "out.xlsx").open("wb") as file:
        write_xlsx(frame.to_arrow().to_batches(3), file)
    assert pl.concat(map(pl.DataFrame, open_table(path).batches())).equals(frame.cast(pl.String))
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet
    assert "hyperlink" not in sheet
    assert "<v>-1.5</v>" in sheet


def test_what_a_sheet_cannot_hold_is_refused_and_not_cut():
    with pytest.raises(ValueError, match="32,767 characters"):
        write_xlsx(pl.DataFrame({"a": ["x" * 40_000]}).to_arrow().to_batches(), io.BytesIO())
    with pytest.raises(ValueError, match="1,048,575 rows"):
        require_sheet_room(2**20, 3)


def test_a_formula_far_down_a_column_of_figures_is_disarmed():
    frame = pl.DataFrame({name: ["-1.5"] * 2000 + [name] for name in ("-1+1", "", "-1/2", "7")})
    write_csv(frame.to_arrow().slice(5).to_batches(), file := io.BytesIO())
    assert file.getvalue().endswith(b"-1.5,-1.5,-1.5,-1.5\n'-1+1,,'-1/2,7\n")


def test_csv_takes_lists_and_disarms_categories():
    frame = pl.DataFrame({"a": [[1]], "b": pl.Series(["=x"], dtype=pl.Categorical)})
    write_csv(frame.to_arrow().to_batches(), file := io.BytesIO())
    assert file.getvalue() == b"a,b\n[1],'=x\n"


def test_very_many_columns_are_written_and_read_as_a_few_are(tmp_path):
    cells = ["1.5", "", 'a "b"', "two\nlines", "x,y", "=1+1", "é"]
    rows = [[cells[(row * 3 + at) % 7] for at in range(2503)] for row in range(5)]
    names = [f"c{at}" for at in range(2503)]
    frame = pl.DataFrame(rows, names, orient="row")
    with (path := tmp_path / "wide.csv").open("wb") as file:
        write_csv(frame.to_arrow().to_batches(3), file)
    safe = [[cell.replace("=", "'=") for cell in row] for row in rows]
    with path.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [names, *safe]
    batches = open_table(path, ReadOptions(header=True)).batches()
    assert [list(row.values()) for batch in batches for row in batch.to_pylist()] == safe


@pytest.mark.parametrize(
    ("decimals", "batch_rows", "compression"),
    [(17, 1000, "UNCOMPRESSED"), (1, 1000, "SNAPPY"), (17, 30_000, "SNAPPY")],
)
def test_long_parquet_is_compressed_only_if_it_shrinks(decimals, batch_rows, compression, rng):
    table = pl.DataFrame({"a": rng.normal(size=60_000).round(decimals)}).to_arrow()
    write_parquet(
        iter(table.to_batches(batch_rows)), table.schema, len(table), file := io.BytesIO()
    )
    assert pq.read_metadata(file).row_group(0).column(0).compression == compression
    assert pq.read_table(file).equals(table)

import doctest
import re
import shutil

import polars as pl
import pytest
from matplotlib import pyplot

import covey
from docs.blocks import DOCS
from docs.make_customers import write_tables

PUBLIC = {
    f"{home.__name__}.{name}": getattr(home, name)
    for home in (covey, covey.plot)
    for name in home.__all__
}


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   (covey\.\S+)$", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted([*PUBLIC, "covey.InputError"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the files that the docstrings name."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path := tmp_path_factory.mktemp("examples"))
        write_tables()
        shutil.copy("next-month.csv", "next_month.csv")
        covey.analyze("customers.csv", 4, report=False, out="groups")
        (path / "events").mkdir()
        pl.read_csv("customers.csv", columns=["Spend"]).write_parquet("events/part-0.parquet")
    return path


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*far off")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_example(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    pyplot.switch_backend("Agg")
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    for line in example.examples:
        if line.options.get(doctest.SKIP):  # It needs files, which are here, and shows no output.
            line.options, line.want = {doctest.ELLIPSIS: True}, "..."
    assert example.examples
    try:
        assert doctest.DocTestRunner().run(example).failed == 0
    finally:
        pyplot.close("all")

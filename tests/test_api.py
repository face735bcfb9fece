import doctest

import pytest
from matplotlib import pyplot

import covey
from docs import write_api

PUBLIC = [getattr(home, name) for home in (covey, covey.plot) for name in home.__all__]


def test_the_reference_is_current():
    written = write_api.PAGE.read_text(encoding="utf-8")
    assert written == write_api.page(), "Run python docs/write_api.py"


@pytest.mark.parametrize("item", PUBLIC, ids=lambda item: item.__name__)
def test_the_docstring_example(item, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("Agg")
    example = doctest.DocTestParser().get_doctest(item.__doc__, {}, item.__name__, None, 0)
    assert example.examples
    try:
        assert doctest.DocTestRunner().run(example).failed == 0
    finally:
        pyplot.close("all")

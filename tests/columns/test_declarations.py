import polars as pl

import covey
from covey.tables.columns.declarations import Declaration, layered

IN_FILE = Declaration("scale", ("low", "high"), (9.0,), label="Trust", total=True)


def test_the_stronger_source_wins_only_where_it_speaks():
    said = Declaration(missing_codes=(), total=False, weight=0)
    assert layered({"q1": IN_FILE, "q2": IN_FILE}, {"q1": said}) == {
        "q1": Declaration("scale", ("low", "high"), (), label="Trust", total=False, weight=0),
        "q2": IN_FILE,
    }


def test_an_order_goes_with_its_role():
    assert Declaration("scale").over(IN_FILE).order == ("low", "high")
    assert Declaration("category").over(IN_FILE).order == ()


def test_a_column_may_be_said_to_have_no_missing_codes(rng):
    frame = pl.DataFrame({"a": [*rng.normal(size=56), *[999] * 4], "b": rng.normal(size=60)})
    guessed = covey.analyze(frame, k=1, report=False).findings
    said = covey.analyze(frame, k=1, report=False, missing="a=none").findings
    assert guessed.centres[0][0] < 1
    assert said.centres[0][0] > 60
    assert "--missing a=none" in said.command

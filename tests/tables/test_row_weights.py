import numpy as np
import polars as pl
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.errors import InputError

N = 400


@pytest.fixture(scope="module")
def survey():
    """The weights are heavier where income is high, so ignoring them shows."""
    rng = np.random.default_rng(2)
    group = rng.integers(3, size=N)
    income = np.exp(group + rng.normal(0, 0.5, N))
    weights = rng.integers(3, size=N) + 4 * (income > 6)
    return pl.DataFrame(
        {"income": income, "age": 30 + 9 * group + rng.normal(0, 4, N), "w": weights}
    )


def analyze(frame, **options):
    return covey.analyze(frame, 3, report=False, **options)


@pytest.mark.parametrize("options", [{}, {"pca": 1}, {"method": "k-medians"}])
def test_weights_give_what_copies_of_the_rows_give(survey, options):
    copies = np.repeat(np.arange(N), survey["w"])
    weighted = analyze(survey, row_weight="w", **options)
    copied = analyze(survey.drop("w")[copies], **options)
    assert np.array_equal(weighted.labels[copies], copied.labels)
    assert weighted.findings.sse == pytest.approx(copied.findings.sse)
    assert not np.array_equal(weighted.labels, analyze(survey.drop("w"), **options).labels)
    assert weighted.labels.min() == 0 == weighted.findings.noise


def test_the_unit_of_the_weights_and_streaming_hardly_matter(survey, monkeypatch):
    gap = pl.int_range(N) % 50 == 0
    survey = survey.with_columns(pl.when(~gap).then(pl.col("income", "age")))
    expected = analyze(survey, row_weight="w").labels
    for unit in (1e-3, 12345.6):
        scaled = analyze(survey.with_columns(pl.col("w") * unit), row_weight="w")
        assert np.mean(scaled.labels == expected) > 0.99
    monkeypatch.setattr(Budget, "holds", lambda *_: False)
    streamed = analyze(survey, row_weight="w")
    assert streamed.streamed
    assert np.mean(streamed.labels == expected) > 0.99


def test_a_missing_weight_counts_for_nothing(survey):
    blank = analyze(survey.with_columns(pl.col("w").replace(0, None)), row_weight="w")
    assert np.array_equal(blank.labels, analyze(survey, row_weight="w").labels)
    assert any("count for nothing" in note for note in blank.findings.notes)


def test_a_survey_weight_is_not_taken_for_an_answer(survey):
    weights = pl.col("w") + 0.5
    frame = survey.with_columns(weight=weights / weights.mean(), body_weight=pl.col("age") * 2)
    findings = analyze(frame.drop("w")).findings
    assert findings.fitted == ["income", "age", "body_weight"]
    assert "row_weight='weight'" in findings.left_out["weight"]


@pytest.mark.parametrize(
    ("weights", "options", "words"),
    [
        (pl.col("w") - 1, {}, "has -1, and no weight can be negative"),
        (pl.col("w") * 0, {}, "no weight above 0"),
        (pl.lit("heavy"), {}, "holds no numbers"),
        ((pl.int_range(N) < 2).cast(int), {}, "2 rows with a weight above 0"),
        (pl.col("w"), {"columns": "age,w"}, "both fitted on and the weight"),
        (pl.col("w"), {"method": "hdbscan"}, "cannot weight the rows"),
    ],
)
def test_impossible_weights_are_refused(survey, weights, options, words):
    k = None if "method" in options else 3
    with pytest.raises(InputError, match=words):
        covey.analyze(survey.with_columns(w=weights), k, row_weight="w", **options)

"""A least and a greatest number of groups, and a least size."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import covey


def table(sizes, seed=0):
    generator = np.random.default_rng(seed)
    centres = 12 * np.eye(len(sizes), 5)
    rows = centres.repeat(sizes, axis=0) + generator.normal(size=(sum(sizes), 5))
    return pl.DataFrame(rows, schema=list("abcde"))


def analyze(frame, **options):
    return covey.analyze(frame, report=False, **options)


def test_bounds_that_the_answer_meets_change_nothing():
    frame = table([200, 150, 100])
    bounded = analyze(frame, k_min=2, k_max=6, min_size="10%")
    assert np.array_equal(bounded.labels, analyze(frame).labels)
    assert (bounded.k, bounded.verdict) == (3, "separate")


def test_more_groups_than_there_are_come_as_slices():
    result = analyze(table([200, 150, 100]), k_min=6)
    assert result.k >= 6
    assert result.verdict == "slices"


def test_rows_with_no_groups_are_cut_on_request_and_the_verdict_stays_none():
    result = analyze(table([500]), k_min=3, k_max=5)
    assert result.k in (3, 4, 5)
    assert result.verdict == "none"


def test_a_group_below_the_least_size_joins_another():
    frame = table([300, 250, 20])
    assert analyze(frame).sizes == [300, 250, 20]
    assert sorted(analyze(frame, min_size=50).sizes) in ([270, 300], [250, 320])


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[400, 150, 30, 20], [9000, 4000, 600, 400]])
@pytest.mark.parametrize("options", [{"k": 4}, {"k_min": 4}, {"k": 4, "metric": "cosine"}])
def test_every_group_has_the_least_size_on_all_rows(sizes, options):
    result = analyze(table(sizes), min_size="20%", **options)
    assert result.k == 4
    assert np.bincount(result.labels).min() >= 0.2 * sum(sizes)


def test_the_least_size_is_a_share_of_the_weight():
    frame = table([200, 200, 200]).with_columns(w=np.repeat([1.0, 1.0, 0.1], 200))
    result = analyze(frame, row_weight="w", k=3, min_size="20%")
    assert np.bincount(result.labels, frame["w"]).min().round(9) >= 0.2 * 420


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 6, "min_size": "30%"}, "600 rows cannot make 6 groups of 30% of the rows"),
        ({"k_min": 4, "min_size": 200}, "600 rows cannot make 4 groups of 200 rows"),
        ({"k_min": 5, "k_max": 3}, "k_min=5 is above k_max=3"),
        ({"k_min": 3, "method": "hdbscan"}, "Leave k_min=... out"),
        ({"k_min": 700}, "do not part into 700 groups"),
        ({"k": 3, "min_size": "10%", "method": "k-medoids"}, "has 3.33% of the rows"),
    ],
)
def test_an_impossible_request_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        analyze(table([300, 280, 20]), **options)


@pytest.mark.parametrize("share", [0.15, 0.24])
def test_groups_of_nearly_equal_size_can_be_had(share):
    result = analyze(table([272, 190, 135]), k=4, min_size=share)
    assert min(result.sizes) >= share * 597
    assert result.verdict == "slices"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* far off from the fitted rows")
@pytest.mark.parametrize("options", [{}, {"method": "k-means"}, {"metric": "cosine"}])
def test_groups_of_exactly_equal_size_can_be_had_and_saved(options, tmp_path):
    frame = table([9000, 2000, 1000])
    result = analyze(frame, k=4, min_size="25%", **options)
    assert result.sizes == [3000] * 4
    result.save(tmp_path / "groups")
    assert np.array_equal(covey.load(tmp_path / "groups").predict(frame), result.labels)


@pytest.mark.parametrize("options", [{}, {"method": "k-means"}])
def test_copies_of_a_row_stay_together_and_the_least_size_still_holds(options):
    frame = table([400, 150, 50]).select(pl.col("a", "b").round())
    result = analyze(frame, k=3, min_size="20%", **options)
    assert min(result.sizes) >= 120


def test_a_range_joins_a_small_group_sooner_than_pad_it():
    result = analyze(table([400, 300, 250, 30]), k="2-5", min_size="6%")
    assert (result.k, result.verdict) == (3, "separate")


@pytest.mark.parametrize("heavy", ["a", "c"])
def test_column_weights_steer_the_automatic_answer(heavy):
    generator = np.random.default_rng(0)
    sides = generator.integers(2, size=(600, 2))
    rows = 3 * sides.repeat(2, axis=1) + generator.normal(size=(600, 4))
    frame = pl.DataFrame(rows, schema=["a1", "a2", "c1", "c2"])
    labels = analyze(frame, weight={f"{heavy}*": 9}).labels
    assert adjusted_rand_score(sides[:, int(heavy == "c")], labels) > 0.8

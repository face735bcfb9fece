"""Thousands of clusters must not need a table of every pair of them."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import covey
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.selection.assessment import Assessment
from covey.engine.sources.memory import MemorySource


@pytest.mark.slow
def test_judging_them_takes_little_memory(rng):
    assessment = Assessment(MemorySource(rng.normal(size=(1000, 4))))
    labels = 5 * np.arange(len(assessment.sample.points.rows))
    assessment.judge(labels % 2, lambda *_: labels % 2, with_stability=True)  # It loads the code.
    tracemalloc.start()
    try:
        judgement = assessment.judge(labels, lambda *_: labels, with_stability=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (judgement.stability.jaccard[labels] == 1).all()
    assert peak < 20e6  # One such table would take 200 MB.


def test_their_affinities_are_by_the_nearest_kept_row(rng):
    kept, new = rng.normal(size=(602, 3)), rng.normal(size=(20, 3))
    labels = np.arange(602) % 301 - 1
    squared = np.square(new[:, None] - kept).sum(axis=2)
    nearest = np.column_stack([squared[:, labels == at].min(axis=1) for at in range(300)])
    np.testing.assert_allclose(NearestRow(kept, labels).log_affinities(new), -np.log(nearest))


@pytest.mark.slow
def test_more_than_the_memory_can_describe_are_refused(rng):
    table = pl.DataFrame(rng.normal(size=(9000, 2)), ["a", "b"])
    with pytest.raises(covey.InputError, match="Describing 9,000 groups needs about"):
        covey.analyze(table, method="dbscan", eps=1e-6, min_samples=1, memory="400MB")

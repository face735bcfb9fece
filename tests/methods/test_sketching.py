import numpy as np
import pytest

from covey import KMeans
from covey.engine.methods.kmeans.sketching import sketch_of
from covey.engine.sources.memory import MemorySource


def groups(rng, count=12, each=150, columns=120):
    truth = np.arange(count).repeat(each)
    return rng.normal(size=(count, columns))[truth] + rng.normal(size=(len(truth), columns)), truth


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wide_groups_are_found_as_well_as_from_their_true_means(metric, rng):
    rows, truth = groups(rng)
    means = np.array([rows[truth == label].mean(axis=0) for label in range(12)])
    best = KMeans(12, init=means, metric=metric).fit(rows).inertia_
    for seed in range(3):
        assert KMeans(12, metric=metric, random_state=seed).fit(rows).inertia_ == pytest.approx(
            best
        )


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-140), (0, 1e120)])
def test_a_sketch_keeps_the_gaps_between_groups_and_the_weights(offset, unit, rng):
    rows, truth = groups(rng)
    weights = rng.uniform(1, 2, len(rows))
    sketch = sketch_of(MemorySource(rows * unit + offset, weights), 12, rng)
    assert sketch.rows.n_columns == 16
    assert np.array_equal(sketch.rows.weights, weights)
    means = np.array([rows[truth == label].mean(axis=0) for label in range(12)])
    narrow = np.array([sketch.rows.rows[truth == label].mean(axis=0) for label in range(12)])
    seen = (sketch.projection.back(narrow) - offset) / unit
    assert np.linalg.norm(seen - seen[0]) > 0.95 * np.linalg.norm(means - means[0])


def test_rows_that_a_sketch_would_distort_get_none(rng):
    assert sketch_of(MemorySource(rng.standard_cauchy((3000, 100))), 5, rng) is None
    assert sketch_of(MemorySource(np.ones((3000, 100))), 5, rng) is None


def test_a_gap_in_wide_rows_is_located(rng):
    rows = rng.normal(size=(17_000, 400))
    rows[9_000, 7] = np.nan
    with pytest.raises(ValueError, match="NaN at row 9000, column 7"):
        KMeans(3, random_state=0).fit(rows)

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from covey import KMeans, scan
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sphere import under_metric
from tests.reference import kmeans as plain
from tests.samples import groups_around, overlapping, same_groups, save


def cosine(k, **options):
    return KMeans(k, metric="cosine", random_state=0, **options)


@pytest.mark.parametrize(("n", "d", "k"), [(400, 3, 5), (9000, 70, 24)])
def test_follows_the_textbook_and_measures_in_cosine_distances(n, d, k, dtype, rng):
    rows, weights = overlapping(n, d, k, rng, dtype), rng.integers(1, 4, n)
    model = cosine(k, init=rows[:k], max_iter=6, tol=0, keep_history=True)
    model.fit(rows, sample_weight=weights)
    close = 1e-6 if dtype == np.float32 else 1e-12
    expected = plain.spherical_lloyd(rows, rows[:k], weights, 6)
    np.testing.assert_allclose(model.cluster_centers_, expected, atol=close)
    distances = plain.cosine_distances(rows, model.cluster_centers_)
    errors = weights * distances.min(axis=1)
    assert np.array_equal(model.labels_, distances.argmin(axis=1))
    assert np.array_equal(model.labels_, model.predict(rows))
    np.testing.assert_allclose(model.transform(rows), distances, atol=close)
    np.testing.assert_allclose(model.within_ss_, np.bincount(model.labels_, errors), close)
    assert model.inertia_ == model.history_[-1].sse == pytest.approx(errors.sum(), close)
    assert model.score(rows, sample_weight=weights) == pytest.approx(-errors.sum(), close)
    overall = plain.cosine_distances(rows, [weights @ plain.unit(rows)])
    assert model.total_ss_ == pytest.approx(weights @ overall[:, 0], close)
    assert np.all(np.diff([step.sse for step in model.history_]) <= 0)


@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize("init", ["k-means++", "random", "random-partition"])
@pytest.mark.parametrize("per_group", [30, 5000])
def test_only_directions_count(per_group, init, effort, dtype, rng):
    rows, truth = groups_around(20 * np.eye(6), per_group, 1, rng, dtype)
    reach = 30 if dtype == np.float32 else 300
    rows *= 10.0 ** rng.uniform(-reach, reach, (len(rows), 1))
    before = rows.copy()
    model = cosine(6, init=init, effort=effort).fit(rows)
    assert same_groups(model.labels_, truth)
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, 1e-6)
    assert np.array_equal(rows, before)


def test_it_needs_no_estimator(rng):
    rows = overlapping(500, 4, 3, rng)
    result = KMeansMethod(3, metric="cosine").fit(MemorySource(rows))
    new = under_metric(MemorySource(4 * rows), "cosine")
    assert np.array_equal(nearest_labels(new, result.partition.centres), result.labels)
    with pytest.raises(ValueError, match=r"metric .* not 'manhattan'"):
        KMeansMethod(3, metric="manhattan").fit(MemorySource(rows))


@pytest.mark.parametrize("init", ["k-means++", "random-partition"])
def test_rows_that_cancel_out_still_get_a_direction(init):
    model = cosine(1, init=init).fit([[0, 2], [0, -5]])
    assert np.linalg.norm(model.cluster_centers_) == 1
    assert (model.inertia_, model.total_ss_) == (2, 2)


def test_few_distinct_rows_stop_promptly(dtype, rng):
    rows = rng.standard_normal((5, 300)).astype(dtype).repeat(40, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(5\)"):
        model = cosine(8).fit(rows)
    assert (model.inertia_, model.converged_) == (0, True)


@pytest.mark.parametrize(
    ("value", "message"), [(0, "row 70 is all zeros"), (np.nan, "NaN at row 70")]
)
def test_a_row_without_a_direction_is_named(value, message, rng):
    rows = rng.random((100, 3))
    model = cosine(2).fit(rows)
    rows[70] = value
    for method in (model.predict, model.transform, model.score, model.fit):
        with pytest.raises(ValueError, match=message):
            method(rows)


def test_a_zero_row_in_a_file_is_named(rng, tmp_path, streaming):
    rows = rng.random((100, 3))
    rows[70] = 0
    with pytest.raises(ValueError, match=r"data row 71 of .*rows\.csv is all zeros"):
        cosine(2).fit(scan(save(rows, tmp_path / "rows.csv")))


def test_a_zero_start_and_an_unknown_metric_are_refused():
    with pytest.raises(ValueError, match="centre 1 is all zero"):
        cosine(2, init=[[1, 0], [0, 0]]).fit(np.eye(2))
    with pytest.raises(ValueError, match="'metric' parameter"):
        KMeans(2, metric="manhattan").fit(np.eye(2))

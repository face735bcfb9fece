import numpy as np
import pytest

from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.sources.memory import MemorySource
from tests.reference import kmeans as plain
from tests.samples import overlapping


def run(rows, start, stopping, weights=None, **options):
    source = MemorySource(rows, weights, len(start))
    return source.run(lloyd(source, start, stopping, with_labels=True, **options))


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "k", "tol"),
    [
        (300, 1, 4, 0),
        (2000, 3, 7, 1e-4),
        (3000, 2, 210, 0),
        (2000, 50, 33, 1e-3),
        (9000, 130, 40, 0),
    ],
)
def test_follows_the_textbook_step_for_step(n, d, k, tol, weighted, dtype, rng):
    rows = overlapping(n, d, k, rng, dtype)
    weights = rng.uniform(0.1, 3, n) if weighted else None
    expected, iterations = plain.lloyd(rows, rows[:k], weights, max_iter=25, tol=tol)
    found = run(rows, rows[:k], Stopping(25, tol), weights)
    np.testing.assert_allclose(found.centres, expected, atol=1e-6 if dtype == np.float32 else 1e-12)
    assert found.iterations == iterations
    assert np.array_equal(found.labels, plain.nearest(rows, found.centres))
    assert found.loss == pytest.approx(
        plain.sse(rows, found.centres, 1 if weights is None else weights), 1e-10
    )


def test_skips_most_distances(rng):
    rows = overlapping(20_000, 32, 64, rng)
    found = run(rows, rows[:64], Stopping(50, 0))
    assert found.distances < 0.3 * (found.iterations + 1) * 20_000 * 64


def test_sse_never_rises(rng):
    rows, steps = overlapping(3000, 4, 12, rng), []
    run(rows, rows[:12], Stopping(100, 0), on_iteration=steps.append)
    assert len(steps) > 10
    assert np.all(np.diff([step.sse for step in steps]) <= 0)
    assert steps[3].sse == pytest.approx(plain.sse(rows, steps[3].centres))


def test_an_empty_cluster_takes_the_farthest_row():
    rows = np.array([[0.0], [1], [2], [10], [30]])
    found = run(rows, np.array([[1.0], [-100]]), Stopping(1))
    assert found.centres.ravel().tolist() == [3.25, 30]


def test_a_repair_treats_weights_as_repeats(rng):
    rows, repeats = rng.standard_normal((60, 2)), rng.integers(0, 4, 60)
    start = np.array([[0.0, 0], [50, 50], [60, 60], [0, 0]])
    weighted = run(rows, start, Stopping(300, 0), repeats.astype(float))
    repeated = run(rows.repeat(repeats, axis=0), start, Stopping(300, 0))
    np.testing.assert_allclose(weighted.centres, repeated.centres)
    assert weighted.counts.min() > 0


def test_a_huge_row_passing_through_a_cluster_leaves_no_trace(rng):
    rows = np.vstack([rng.standard_normal((500, 1)), [[1e18], [3e18]]])
    found = run(rows, np.array([[0.0], [5e18], [9e18]]), Stopping(300, 0))
    assert sorted(found.counts) == [1, 1, 500]
    assert found.centres.min() == pytest.approx(rows[:500].mean(), abs=1e-12)
    assert found.loss == pytest.approx(500 * rows[:500].var())


def test_a_start_far_from_the_rows_costs_no_precision(rng):
    rows = rng.standard_normal((500, 2))
    found = run(rows, np.array([[1e15, -1e15]]), Stopping(300, 1e-4))
    np.testing.assert_allclose(found.centres[0], rows.mean(axis=0), atol=1e-12)
    assert found.total_squares == pytest.approx(500 * rows.var(axis=0).sum())

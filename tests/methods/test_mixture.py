import json

import numpy as np
import pytest

from covey.engine.methods.mixture import expectation
from covey.engine.methods.mixture.em import CovarianceFloor, expectation_maximisation
from covey.engine.methods.mixture.fitting import run_em
from covey.engine.methods.mixture.gaussians import COVARIANCE_TYPES, Mixture
from covey.engine.methods.mixture.method import MixtureMethod
from covey.engine.progress import History
from covey.engine.sources.memory import MemorySource
from tests.reference import mixture as reference
from tests.samples import groups_around, overlapping, same_groups

every_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)


def round_start(means, kind):
    k, d = np.shape(means)
    spreads = {"full": [np.eye(d)] * k, "tied": np.eye(d), "diag": np.ones((k, d))}
    return Mixture(np.full(k, 1 / k), means, spreads.get(kind, np.ones(k)), kind)


@pytest.mark.slow
@every_type
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(("n", "d", "k"), [(33, 1, 2), (300, 3, 5), (257, 8, 1), (290, 19, 3)])
def test_iterations_match_the_reference(kind, missing, n, d, k, dtype, rng):
    rows = (overlapping(n, d, k, rng) @ (np.eye(d) + rng.random((d, d)) / d)).astype(dtype)
    start, counts = round_start(rows[:k], kind), rng.integers(0, 4, n).astype(float)
    rows[rng.random(rows.shape) < missing] = np.nan
    source, plain = MemorySource(rows, counts, k), rows.astype(np.float64)
    fit = source.run(
        expectation_maximisation(source, start, CovarianceFloor(np.zeros(d), 0.01), 2, 0)
    )
    expected = start.weights, start.means, start.matrices
    for _ in range(2):
        expected = reference.iterate(plain, counts, *expected, kind, 0.01)
    found, density = fit.mixture, fit.mixture.density
    for ours, theirs in zip((found.weights, found.means, found.matrices), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
    logs, table = (
        reference.log_densities(plain, *expected),
        reference.probabilities(plain, *expected),
    )
    assert fit.log_likelihood == pytest.approx(np.average(logs, weights=counts), abs=1e-9)
    np.testing.assert_allclose(expectation.log_densities(source, density), logs, atol=1e-8)
    np.testing.assert_allclose(expectation.probabilities(source, density), table, atol=1e-8)
    assert np.array_equal(expectation.likeliest_labels(source, density), table.argmax(axis=1))


@every_type
@pytest.mark.parametrize("size", [100, 6000])
def test_progress_hears_each_mixture_with_its_own_likelihood(kind, size, rng):
    rows, truth = groups_around([[0, 0], [14, 0], [0, 14]], size, 1, rng)
    source, heard = MemorySource(rows), History()
    fit = run_em(source, MixtureMethod(3, kind), heard)
    assert same_groups(expectation.likeliest_labels(source, fit.mixture.density), truth)
    assert [-step.loss for step in heard.iterations] == [*fit.log_likelihoods, fit.log_likelihood]
    for step in heard.iterations:
        measured = expectation.mean_log_density(source, step.mixture.density)
        assert -step.loss == pytest.approx(measured, abs=1e-12)


@every_type
def test_a_large_draw_has_the_mixture_s_moments_at_any_thread_count(kind, rng, monkeypatch):
    rows = overlapping(300, 3, 3, rng) @ rng.random((3, 3))
    mixture, draws = run_em(MemorySource(rows), MixtureMethod(3, kind)).mixture, set()
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        drawn, components = mixture.draw(100_000, 0)
        draws.add(drawn.tobytes())
    assert len(draws) == 1
    assert len(np.unique(drawn[:, 0])) == len(drawn)
    for component, matrix in enumerate(mixture.matrices):
        own = drawn[components == component]
        np.testing.assert_allclose(own.mean(axis=0), mixture.means[component], atol=0.05)
        np.testing.assert_allclose(np.cov(own.T), matrix, atol=0.05 * matrix.max())


def test_runs_advanced_together_end_as_they_do_alone(rng):
    rows = overlapping(5000, 3, 4, rng)
    source, floor = MemorySource(rows, k=4), CovarianceFloor(np.full(3, 1e-6))
    starts = [round_start(rows[:k], kind) for k, kind in enumerate(COVARIANCE_TYPES, 2)]
    together = source.run_together([expectation_maximisation(source, s, floor) for s in starts])
    for start, fit in zip(starts, together, strict=True):
        assert (
            fit.log_likelihoods
            == source.run(expectation_maximisation(source, start, floor)).log_likelihoods
        )


@every_type
def test_a_mixture_is_rebuilt_from_lists(kind, rng):
    source = MemorySource(overlapping(200, 3, 2, rng))
    fit = run_em(source, MixtureMethod(2, kind))
    parts = [
        part.tolist() for part in (fit.mixture.weights, fit.mixture.means, fit.mixture.covariances)
    ]
    rebuilt = Mixture(*json.loads(json.dumps(parts)), kind)
    assert expectation.mean_log_density(source, rebuilt.density) == pytest.approx(
        fit.log_likelihood
    )
    with pytest.raises(ValueError, match="do not fit together"):
        Mixture(parts[0], parts[1][:1], parts[2], kind)

import numpy as np
import pytest

from covey.engine.methods.kmeans.seeding import SEEDINGS
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample, stratified_sample
from tests.samples import groups_around


@pytest.mark.parametrize("favour_far", [False, True])
def test_a_sample_of_sorted_weighted_rows_is_unbiased(favour_far, rng):
    rows, truth = groups_around([0, 10, 20, 30], 100_000, 1, rng)
    weights = 1.0 + truth
    sample = draw_sample(MemorySource(rows, weights), 8000, 4, rng, favour_far=favour_far)
    assert 7000 < sample.n_rows < 9000
    assert sample.total_weight == pytest.approx(weights.sum(), 0.04)
    assert np.average(sample.rows[:, 0], weights=sample.weights) == pytest.approx(20, abs=0.5)


def test_far_rows_are_kept_with_their_own_weight(rng):
    rows = rng.standard_normal((300_000, 3))
    rows[[0, 150_000, -1]] = [[1e3], [1e4], [1e30]]
    sample = draw_sample(MemorySource(rows), 2000, 4, rng, favour_far=True)
    assert sample.weights[sample.rows[:, 0] > 100].tolist() == [1, 1, 1]


@pytest.mark.parametrize("name", ["k-means++", "random"])
def test_seeds_are_different_rows(name, rng):
    rows = rng.standard_normal((70, 5))
    seeds = SEEDINGS[name](MemorySource(rows), 70)(rng)
    assert sorted(seeds.tolist()) == sorted(rows.tolist())


@pytest.mark.parametrize("name", ["k-means++", "random"])
def test_the_first_seed_follows_the_weights(name, rng):
    draw = SEEDINGS[name](MemorySource(np.array([[0.0], [1]]), np.array([1.0, 9])), 1)
    assert np.mean([draw(rng) for _ in range(1000)]) == pytest.approx(0.9, abs=0.03)


def test_plus_plus_seeds_every_separate_group(rng):
    rows, _ = groups_around(100 * np.arange(20), 30, 1, rng)
    seeds = SEEDINGS["k-means++"](MemorySource(rows), 20)(rng)
    assert sorted(np.round(seeds.ravel() / 100)) == list(range(20))


def test_a_random_partition_starts_near_the_mean(rng):
    seeds = SEEDINGS["random-partition"](MemorySource(rng.standard_normal((3000, 2)) + 7), 3)(rng)
    assert np.abs(seeds - 7).max() < 0.15
    assert len(np.unique(seeds, axis=0)) == 3


def test_a_stratified_sample_keeps_a_tiny_cluster_and_every_size(rng):
    labels = rng.permutation(np.repeat([0, 2, 3], [9000, 995, 5]))
    chosen, weights = stratified_sample(labels, 200, rng)
    assert np.bincount(labels[chosen]).tolist() == [180, 0, 20, 5]
    np.testing.assert_allclose(np.bincount(labels[chosen], weights), np.bincount(labels))

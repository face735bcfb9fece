import numpy as np
import pytest
import scipy.sparse

from covey.engine.stats.moments import Moments


@pytest.mark.parametrize("offset", [0, 2.0**50])
@pytest.mark.parametrize(("n", "d"), [(60, 3), (70_000, 19)])
def test_moments_are_those_of_each_group_s_known_values(n, d, offset, rng):
    rows = rng.integers(100, size=(n, d)).astype(float)
    rows[rng.random((n, d)) < 0.2] = np.nan
    labels, repeats = np.sort(rng.integers(-1, 3, n)), rng.integers(3, size=n)
    found = Moments.of(rows + offset, labels, 4, repeats * 1.0)
    assert np.isnan(found.known_means[3]).all()
    cases = [(found, group, labels == group) for group in range(3)]
    for moments, group, members in [*cases, (found.pooled(), 0, labels >= 0)]:
        own = rows[members].repeat(repeats[members], axis=0)
        counts = np.isfinite(own).sum(axis=0)
        assert np.array_equal(moments.counts[group], counts)
        np.testing.assert_allclose(moments.means_from(offset)[group], np.nanmean(own, axis=0))
        np.testing.assert_allclose(moments.squares[group], np.nanvar(own, axis=0) * counts)


def test_sparse_rows_have_the_moments_of_dense_ones(rng):
    rows = np.c_[rng.random((90, 4)) * (rng.random((90, 4)) < 0.3), np.full(90, 0.1)]
    labels = rng.integers(3, size=90) * 2
    dense = Moments.of(rows, labels, 5)
    sparse = Moments.of_sparse(scipy.sparse.csr_array(rows), labels, 5)
    np.testing.assert_allclose(sparse.known_means, dense.known_means, atol=1e-14)
    np.testing.assert_allclose(sparse.pooled().squares, dense.pooled().squares)

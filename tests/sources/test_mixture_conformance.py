"""Gaussian mixtures on every source."""

import numpy as np
import pytest

from covey import GaussianMixture
from tests.samples import groups_around, overlapping, same_groups

pytestmark = pytest.mark.filterwarnings("ignore:.*feature names")


@pytest.mark.slow
def test_from_the_same_start_with_weights_and_missing_values(spread, rng):
    rows, weights = overlapping(3000, 3, 3, rng), rng.integers(0, 3, 3000)
    options = {"means_init": rows[:3].copy(), "tol": 0.02}
    rows[rng.random(3000) < 0.2, 1] = rows[rng.random(3000) < 0.1, 2] = np.nan
    X = spread(rows)
    expected = GaussianMixture(3, **options).fit(rows, sample_weight=weights)
    found = GaussianMixture(3, **options).fit(X, sample_weight=weights)
    np.testing.assert_allclose(found.lower_bounds_, expected.lower_bounds_, atol=1e-12)
    np.testing.assert_allclose(found.covariances_, expected.covariances_, atol=1e-11)
    assert np.array_equal(np.asarray(found.predict(X)), expected.predict(rows))
    np.testing.assert_allclose(
        np.asarray(found.predict_proba(X)), expected.predict_proba(rows), atol=1e-10
    )
    assert found.bic(X) == pytest.approx(expected.bic(rows), 1e-12)


@pytest.mark.slow
def test_sorted_groups_are_found_from_its_own_start(spread, rng):
    centres = [[0, 0, 0], [30, 0, 0], [0, 30, 0], [0, 0, 3000]]
    rows, truth = groups_around(centres, [9000, 6000, 3000, 6], 1, rng, np.float32)
    model = GaussianMixture(4, covariance_type="diag", random_state=0)
    assert same_groups(model.fit_predict(spread(rows)), truth)


@pytest.mark.slow
def test_an_infinity_is_located(spread, rng):
    rows = rng.random((900, 3))
    rows[650, 1], rows[700, 2] = np.nan, np.inf
    place = r"(row 700, column 2|data row 401 of .*part4\.\w+, column 'x2')"
    with pytest.raises(ValueError, match=f"infinity at {place}"):
        GaussianMixture(3).fit(spread(rows))

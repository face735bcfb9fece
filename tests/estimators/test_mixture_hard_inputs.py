import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from covey import GaussianMixture
from covey.engine.methods.mixture.gaussians import COVARIANCE_TYPES, Mixture
from tests.samples import groups_around, overlapping, run_python, same_groups

every_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)
unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def mixture(k, kind="full", **options):
    return GaussianMixture(k, covariance_type=kind, **{"random_state": 0} | options)


def matrices(model):
    return Mixture(model.weights_, model.means_, model.covariances_, model.covariance_type).matrices


@every_type
@pytest.mark.parametrize(
    ("centres", "sd", "dtype"),
    [
        ([[37.77, -122.42], [37.78, -122.42], [37.77, -122.41]], 0.0005, np.float32),
        ([-20001, -20000, 20000, 20001], 0.05, np.float32),
        ([1.8e9, 1.8e9 + 30], 2, np.float64),
        ([0, 1, 1e12], 0.05, np.float64),
        ([[0, 0], [1e20, 0], [0, 1e20]], 1e18, np.float32),
        ([[0, 0], [1e140, 0]], 1e138, np.float64),
        ([[0, 0], [1e-120, 0]], 1e-122, np.float64),
    ],
)
def test_offsets_and_magnitudes_leave_groups_and_spreads_intact(kind, centres, sd, dtype, rng):
    rows, truth = groups_around(centres, 300, sd, rng, dtype)
    model = mixture(len(centres), kind)
    assert same_groups(model.fit_predict(rows), truth)
    np.testing.assert_allclose(matrices(model).diagonal(axis1=1, axis2=2) ** 0.5, sd, rtol=0.15)


@every_type
@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1.8e9, np.float64)])
@pytest.mark.parametrize("start", [None, [[0]]])
def test_the_variance_survives_an_offset(kind, offset, dtype, start, rng):
    rows = (rng.standard_normal((1000, 1)) + offset).astype(dtype)
    model = mixture(1, kind, means_init=start, max_iter=0).fit(rows)
    assert model.covariances_.item() == pytest.approx(rows.var(dtype=np.float64), 1e-9)


@every_type
@pytest.mark.parametrize("unit", [1e-5, 1e6])
def test_units_do_not_matter_even_with_a_redundant_column(kind, unit, rng):
    rows, truth = groups_around([[0, 0], [20, 0], [0, 20]], 200, 1, rng)
    rows = np.column_stack([rows, rows.sum(axis=1)])
    plain, scaled = mixture(3, kind).fit(rows), mixture(3, kind).fit(rows * unit)
    assert same_groups(scaled.predict(rows * unit), truth)
    assert scaled.score(rows * unit) + 3 * np.log(unit) == pytest.approx(plain.score(rows), 1e-6)
    for added in (0, 1e-6 * min(unit, 1) ** 2):
        assert same_groups(mixture(3, kind, reg_covar=added).fit_predict(rows * unit), truth)


def test_a_wide_column_of_noise_does_not_hide_the_groups(rng):
    rows, truth = groups_around([[0, 0], [12, 0]], 200, 1, rng)
    assert same_groups(mixture(2).fit_predict(rows * [1e-3, 1e4]), truth)


@pytest.mark.parametrize("seed", range(5))
def test_a_start_cannot_win_by_shrinking_a_component_onto_two_rows(seed):
    rows = [[0, 0], [1, 2], [2, 1], [20, 0], [21, 2], [22, 1]]
    assert same_groups(mixture(2, random_state=seed).fit_predict(rows), [0, 0, 0, 1, 1, 1])


def test_two_roundings_of_each_value_do_not_lower_the_floor(rng):
    values = rng.integers(50, size=1000) / 9
    blurred = values + rng.integers(3, size=1000) * 1e-9
    clean, noisy = (mixture(1).fit(np.column_stack([v, v])) for v in (values, blurred))
    assert noisy.lower_bound_ == pytest.approx(clean.lower_bound_, abs=1.5)


@every_type
def test_a_weight_is_a_repeat_count(kind, rng):
    rows, counts = overlapping(300, 2, 3, rng), rng.integers(0, 4, 300)
    rows[counts.argmin()] = 99999
    repeated = rng.permutation(rows.repeat(counts, axis=0))
    weighted, plain = (
        mixture(3, kind).fit(rows, sample_weight=counts),
        mixture(3, kind).fit(repeated),
    )
    np.testing.assert_allclose(weighted.means_, plain.means_, atol=1e-9)
    np.testing.assert_allclose(weighted.covariances_, plain.covariances_, atol=1e-9)
    assert weighted.bic(rows, counts) == pytest.approx(plain.bic(repeated))


@every_type
@pytest.mark.parametrize("added", ["auto", 0, 1e-6])
def test_fewer_distinct_rows_than_components(kind, added, rng):
    truth = rng.integers(5, size=1000)
    rows = rng.integers(256, size=(5, 3), dtype=np.uint8)[truth]
    with pytest.warns(ConvergenceWarning, match=r"distinct components \(5\)") as caught:
        model = mixture(8, kind, reg_covar=added).fit(rows)
    assert (len(caught), model.n_iter_ < 5) == (1, True)
    assert same_groups(model.predict(rows), truth)


@every_type
def test_a_component_without_rows_takes_half_of_the_heaviest(kind, rng):
    rows, truth = groups_around([[0, 0], [10, 0], [0, 100]], 200, 1, rng)
    spreads = {"full": [np.eye(2)] * 3, "tied": np.eye(2), "diag": np.ones((3, 2))}
    start = {"weights_init": [1 / 3] * 3, "precisions_init": spreads.get(kind, np.ones(3))}
    model = mixture(3, kind, means_init=[[5, 0], [0, 100], [9e3, 9e3]], tol=1e-6, **start)
    assert same_groups(model.fit_predict(rows), truth)
    assert np.diff(model.lower_bounds_).min() > -1e-12


@every_type
def test_a_repair_that_would_lower_the_likelihood_is_not_made(kind):
    rows = np.repeat([[0.0], [1.0]], 50, axis=0)
    with pytest.warns(ConvergenceWarning, match="distinct components"):
        best = mixture(3, kind).fit(rows)
    start = {"weights_init": [0.5, 0.5, 0], "precisions_init": best.precisions_}
    with pytest.warns(ConvergenceWarning, match="distinct components"):
        model = mixture(3, kind, means_init=[[0], [1], [9]], **start).fit(rows)
    assert model.weights_.min() > 0
    assert np.diff(model.lower_bounds_).min() > -1e-12


@pytest.mark.parametrize("seed", range(5))
def test_a_grid_of_groups_is_found_on_every_seed(seed, rng):
    rows, truth = groups_around(list(np.ndindex(6, 6)), 50, 0.1, rng)
    assert same_groups(mixture(36, random_state=seed).fit_predict(rows), truth)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda rows: rows.repeat(2, axis=1)[:, ::2],
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.astype(np.float16),
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(np.int16),
        lambda rows: np.broadcast_to(rows, rows.shape),
    ],
)
def test_the_form_of_the_array_does_not_matter(form, rng):
    rows = groups_around([[0, 0], [60, 0], [0, 60]], 100, 5, rng)[0].round()
    expected, found = mixture(3).fit(rows), mixture(3).fit(form(rows))
    np.testing.assert_allclose(found.means_, expected.means_, atol=1e-9)
    np.testing.assert_allclose(expected.score_samples(form(rows)), found.score_samples(rows))


def test_missing_values_are_marginalised_not_filled(rng):
    covariance = [[1, 0.9], [0.9, 1]]
    rows = rng.multivariate_normal([0, 0], covariance, 20_000)
    rows[rows[:, 0] > 0.3, 1] = np.nan  # Dropping or filling these would bias everything.
    model = mixture(1, tol=1e-6).fit(rows)
    np.testing.assert_allclose(model.means_[0], 0, atol=0.03)
    np.testing.assert_allclose(model.covariances_[0], covariance, atol=0.05)
    assert model.score_samples([[np.nan, np.nan]]) == pytest.approx(0, abs=1e-12)


@every_type
def test_groups_are_found_when_no_row_is_complete(kind, rng):
    rows, truth = groups_around(np.arange(4)[:, None] * [15, -15, 15, 15], 100, 1, rng)
    rows[np.arange(400), rng.integers(4, size=400)] = np.nan
    frame = pd.DataFrame(rows).astype("Float64")
    assert same_groups(mixture(4, kind).fit_predict(frame), truth)


def test_a_column_that_is_seldom_observed_keeps_its_spread(rng):
    rows = rng.standard_normal((60_000, 2)) * [1, 50] + [0, 1000]
    rows[12:, 1] = np.nan
    model = mixture(1, "diag").fit(rows)
    assert model.means_[0, 1] == pytest.approx(rows[:12, 1].mean(), abs=15)
    assert model.covariances_[0, 1] ** 0.5 == pytest.approx(rows[:12, 1].std(), 0.3)


@pytest.mark.parametrize(
    ("cells", "value", "weights", "message"),
    [
        (np.s_[:, 1], np.nan, None, "Column 'b' has no observed value"),
        (np.s_[1:, 1], np.nan, [0] + [1] * 19, "Column 'b' has no observed value"),
        (np.s_[7, :], [np.nan, np.inf], None, r"infinity at row 7, column 1 \('b'\)"),
        (np.s_[7, 0], 1e200, None, "too large"),
        (np.s_[:, 0], np.arange(20) * 1e-200, None, "too small"),
        (np.s_[0, 0], 0, [0] * 20, "all are zero"),
        (np.s_[0, 0], 0, [-1] + [1] * 19, "negative"),
    ],
)
def test_input_with_no_answer_is_refused(cells, value, weights, message, rng):
    rows = rng.random((20, 2))
    rows[cells] = value
    with pytest.raises(ValueError, match=message):
        mixture(2).fit(pd.DataFrame(rows, columns=["a", "b"]), sample_weight=weights)


def test_too_many_columns_for_full_covariances_are_refused(rng):
    rows = rng.random((10, 20_000))
    with pytest.raises(ValueError, match="Use diagonal covariances"):
        mixture(2).fit(rows)
    assert mixture(2, "diag").fit(rows).covariances_.shape == (2, 20_000)


@every_type
def test_infinity_is_refused_in_new_rows(kind, rng):
    with pytest.raises(ValueError, match="infinity at row 1, column 0"):
        mixture(2, kind).fit(rng.random((50, 2))).predict([[0, np.nan], [np.inf, 0]])


@pytest.mark.slow
@unconverged
@pytest.mark.parametrize("holes", [0, 0.1])
def test_there_is_no_table_of_rows_by_components(holes, rng):
    rows = rng.random((20_000, 2))
    rows[rng.random(rows.shape) < holes] = np.nan
    mixture(2).fit(rows[:100])  # Compiling takes memory too.
    tracemalloc.start()
    mixture(1000, max_iter=1, init_params="random_from_data").fit_predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32e6


@pytest.mark.parametrize("holes", [0, 0.01])
def test_the_number_of_threads_changes_no_bit(holes, monkeypatch, rng):
    rows, results = overlapping(40_000, 6, 5, rng), set()
    rows[rng.random(rows.shape) < holes] = np.nan
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.add(mixture(5).fit(rows).covariances_.tobytes())
    assert len(results) == 1


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    code = """
        import os, numpy as np, covey
        rows = np.random.default_rng(0).random((40_000, 3))
        fit = lambda: covey.GaussianMixture(4, random_state=0).fit(rows).lower_bound_
        expected = fit()
        if not os.fork():
            os._exit(int(fit() != expected))
        print(os.wait()[1])
    """
    assert run_python(code) == "0"

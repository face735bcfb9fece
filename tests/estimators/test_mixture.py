import pickle

import numpy as np
import pytest
import sklearn.mixture
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import GaussianMixture
from covey.engine.methods.mixture.gaussians import COVARIANCE_TYPES
from tests.samples import groups_around, overlapping, same_groups

every_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)
unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FITTED = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]


def given_start(rows, k, kind):
    d = rows.shape[1]
    matrix = np.eye(d) + 0.1
    precisions = {"full": np.stack([matrix] * k), "tied": matrix, "diag": np.full((k, d), 0.5)}
    return {
        "n_components": k,
        "covariance_type": kind,
        "weights_init": np.arange(1, k + 1) / (k * (k + 1) / 2),
        "means_init": rows[:k],
        "precisions_init": precisions.get(kind, np.full(k, 0.5)),
    }


@unconverged
@parametrize_with_checks([GaussianMixture(), GaussianMixture(2, covariance_type="diag")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@unconverged
@every_type
@pytest.mark.parametrize("max_iter", [1, 3, 100])
def test_from_the_same_start_it_matches_scikit_learn(kind, max_iter, rng):
    rows = overlapping(3000, 11, 4, rng)
    options = given_start(rows, 4, kind) | {"reg_covar": 1e-3, "max_iter": max_iter}
    ours = GaussianMixture(**options).fit(rows)
    theirs = sklearn.mixture.GaussianMixture(**options, init_params="random").fit(rows)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    assert ours.lower_bound_ == pytest.approx(theirs.lower_bound_, abs=1e-9)
    for name in FITTED:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        np.testing.assert_allclose(
            getattr(ours, name)(rows), getattr(theirs, name)(rows), atol=1e-7
        )


@every_type
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_defaults_are_no_worse_than_scikit_learn_and_never_fall(kind, load):
    rows = load().data
    for seed in range(3):
        options = {"covariance_type": kind, "random_state": seed}
        ours = GaussianMixture(3, **options).fit(rows)
        theirs = sklearn.mixture.GaussianMixture(3, **options).fit(rows)
        assert ours.score(rows) >= theirs.score(rows) - 1e-4
        assert np.diff([*ours.lower_bounds_, ours.score(rows)]).min() > -1e-12


@unconverged
@every_type
@pytest.mark.parametrize("holes", [0, 0.15])
def test_the_likelihood_never_falls_where_the_floor_binds(kind, holes, rng):
    rows = overlapping(400, 3, 3, rng).round()
    rows = np.column_stack([rows, rows.sum(axis=1), rows[:, 0] > 0, np.full(400, 7)])
    rows[rng.random(rows.shape) < holes] = np.nan
    model = GaussianMixture(6, covariance_type=kind, tol=0, max_iter=60, random_state=0).fit(rows)
    assert model.n_iter_ == 60
    assert np.diff(model.lower_bounds_).min() > -1e-8


@unconverged
@every_type
def test_warm_starts_go_on_where_the_last_fit_ended(kind, rng):
    rows = overlapping(500, 3, 3, rng)
    whole = GaussianMixture(**given_start(rows, 3, kind)).fit(rows)
    stepped = GaussianMixture(**given_start(rows, 3, kind), max_iter=1, warm_start=True)
    assert [stepped.fit(rows).converged_ for _ in range(whole.n_iter_)][-2:] == [False, True]
    np.testing.assert_allclose(stepped.covariances_, whole.covariances_, atol=1e-12)
    with pytest.raises(ValueError, match="cannot change"):
        stepped.set_params(n_components=2).fit(rows)


@every_type
@pytest.mark.parametrize("seeding", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_seeding_finds_plain_groups(kind, seeding, rng):
    rows, truth = groups_around([[0, 0], [12, 3]], [100, 40], 1, rng)
    options = {"init_params": seeding, "n_init": 5, "tol": 1e-9, "max_iter": 3000}
    model = GaussianMixture(2, covariance_type=kind, random_state=0, **options)
    assert same_groups(model.fit_predict(rows), truth)


def test_part_of_a_start_may_be_given(rng):
    rows, truth = groups_around([0, 10, 20], 100, 1, rng)
    model = GaussianMixture(3, means_init=[[21], [-1], [9]])
    assert np.array_equal(model.fit_predict(rows), (truth + 1) % 3)
    for name, value in [
        ("means", [[1], [2]]),
        ("weights", [0.2, 0.8]),
        ("precisions", [[[4]]] * 2),
    ]:
        start = GaussianMixture(2, max_iter=0, **{f"{name}_init": value}).fit(rows)
        np.testing.assert_allclose(getattr(start, f"{name}_"), value)


@every_type
def test_samples_follow_the_mixture(kind, rng):
    rows = groups_around([[0, 0], [30, 0]], [300, 100], 1, rng)[0] @ [[1, 1], [0, 2]]
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(rows)
    drawn, labels = model.sample(40_000)
    assert np.array_equal(model.predict(drawn), labels)
    again = GaussianMixture(2, covariance_type=kind, means_init=model.means_).fit(drawn)
    for name in FITTED[:3]:
        np.testing.assert_allclose(getattr(again, name), getattr(model, name), 0.05, 0.05)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample(0)


def test_attributes_set_by_hand_are_used(rng):
    rows = overlapping(200, 3, 2, rng)
    fitted, by_hand = GaussianMixture(2, random_state=0).fit(rows), GaussianMixture(2)
    with pytest.raises(NotFittedError):
        by_hand.predict(rows)
    by_hand.weights_, by_hand.means_ = fitted.weights_.tolist(), fitted.means_.tolist()
    by_hand.precisions_cholesky_ = np.linalg.cholesky(fitted.precisions_)
    np.testing.assert_allclose(by_hand.score_samples(rows), fitted.score_samples(rows))
    assert pickle.loads(pickle.dumps(fitted)).score(rows) == fitted.score(rows)
    fitted.means_ = fitted.means_[:, :2]
    with pytest.raises(ValueError, match="means_ should have the shape"):
        fitted.predict(rows)


def test_it_reports_progress_and_warns_if_it_stops_early(capsys, rng):
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        GaussianMixture(3, max_iter=3, tol=0, verbose=1, verbose_interval=2).fit(
            rng.random((99, 2))
        )
    lines = [line for line in capsys.readouterr().out.splitlines() if "likelihood" in line]
    assert [line[:11] for line in lines] == ["Iteration 0", "Iteration 2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "'n_components'"),
        ({"n_components": 21}, "more components than rows"),
        ({"covariance_type": "round"}, "'covariance_type'"),
        ({"reg_covar": -1}, "'reg_covar'"),
        ({"reg_covar": "none"}, "'reg_covar'"),
        ({"init_params": "pca"}, "'init_params'"),
        ({"weights_init": [0.7]}, "sum to 1"),
        ({"means_init": [[0, 0, 0]]}, r"shape \(1, 2\)"),
        ({"means_init": [[0, np.nan]]}, "means_init contains NaN"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, "positive-definite"),
        ({"precisions_init": [[[1, 0.5], [0, 1]]]}, "symmetric"),
        ({"covariance_type": "diag", "precisions_init": [[1, 0]]}, "positive"),
    ],
)
def test_bad_parameters_are_named(options, message, rng):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(rng.random((20, 2)))

import json

import dask.array
import numpy as np
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import covey
from covey import LatentClass
from covey.engine.methods.latent_class.method import LatentClassMethod, encode_rows, refine_labels
from covey.engine.methods.model import model_from_json
from covey.engine.sources.memory import MemorySource
from tests.reference import latent_class as reference


def survey(n, rng, questions=10, answers=4, k=3):
    """Answers, the true classes, and the true probabilities (k, questions, answers)."""
    classes, chances = rng.integers(k, size=n), rng.dirichlet([0.6] * answers, (k, questions))
    rows = (rng.random((n, questions, 1)) > chances.cumsum(axis=2)[classes, :, :-1]).sum(axis=2)
    return rows.astype(float), classes, chances


def mixed(n, rng):
    """Four answers and two measurements, one of them far from 0, with a tenth missing."""
    answers, classes, _ = survey(n, rng, questions=4)
    rows = np.c_[answers, rng.normal(2 * classes, 1), rng.normal(1e6 - 90 * classes, 50)]
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)


def dummies(rows, answers=4):
    return (rows[:, :, None] == np.arange(answers)).reshape(len(rows), -1).astype(float)


def fitted(rows, k=3, sample_weight=None, **options):
    return LatentClass(k, random_state=0, **options).fit(rows, sample_weight=sample_weight)


@parametrize_with_checks([LatentClass()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [600, 9000], ids=["whole", "sampled"])
def test_it_ends_where_plain_em_would_stay(n, rng):
    rows, weights = mixed(n, rng), rng.integers(1, 4, n)
    model = fitted(rows, sample_weight=weights, tol=1e-12)
    assert (list(model.levels_), list(model.variances_)) == ([0, 1, 2, 3], [4, 5])
    joint = reference.joint_densities(
        rows, model.weights_, model.levels_, model.probabilities_, model.means_, model.variances_
    )
    shares, logs = joint / joint.sum(axis=1, keepdims=True), np.log(joint.sum(axis=1))
    assert np.allclose(model.predict_proba(rows), shares)
    assert np.array_equal(model.labels_, joint.argmax(axis=1))
    assert model.score(rows) == pytest.approx(logs.mean())
    assert model.bic(rows) == pytest.approx(-2 * logs.sum() + (2 + 3 * 16) * np.log(n))
    shares *= weights[:, None]
    assert np.allclose(model.weights_, (shares.sum(axis=0) + 1) / (weights.sum() + 3), atol=1e-5)
    for at, values in model.levels_.items():
        expected = reference.level_probabilities(rows[:, at], values, shares)
        assert np.allclose(model.probabilities_[at], expected, atol=1e-5)
    for at, variance in model.variances_.items():
        expected = reference.mean_and_variance(rows[:, at], shares)
        assert np.allclose((model.means_[:, at], variance), expected, rtol=0, atol=variance / 1e4)


def test_it_recovers_known_classes_and_bic_their_number(rng):
    rows, classes, chances = survey(3000, rng)
    models = [fitted(rows, k) for k in range(1, 6)]
    assert np.argmin([model.bic(rows) for model in models]) == 2
    assert adjusted_rand_score(classes, models[2].labels_) > 0.9
    order = [np.bincount(models[2].labels_[classes == own]).argmax() for own in range(3)]
    for at, table in models[2].probabilities_.items():
        assert np.allclose(table[order], chances[:, at, models[2].levels_[at].astype(int)], 0, 0.06)


@pytest.mark.parametrize("dropped", [[], [0, 7]], ids=["all", "one left out"])
def test_dummies_are_the_category_that_they_came_from(dropped, rng):
    rows = survey(2000, rng)[0]
    spread = np.delete(dummies(rows), dropped, axis=1)
    plain, model = fitted(rows, tol=1e-10), fitted(spread, tol=1e-10)
    assert [len(levels) for levels in model.levels_.values()] == [4] * 10
    assert model.bic(spread) == pytest.approx(plain.bic(rows))
    assert np.allclose(model.weights_ @ model.means_, spread.mean(axis=0), atol=0.01)


def test_a_rare_flag_does_not_take_a_dummy_from_its_neighbour():
    rows = np.c_[np.arange(60) == 1, np.tile(np.eye(3), (20, 1))]
    assert list(fitted(rows).levels_) == [0, (1, 2, 3)]


def test_a_level_or_an_overlap_in_one_row_of_many_is_noticed(rng):
    rows = dummies(rng.integers(2, size=(60_000, 2)), 2)
    rows[-1] = 1, 1, 7, 0
    model = fitted(rows, 1)
    assert (list(model.levels_), model.levels_[2].tolist()) == ([0, 1, 2, 3], [0, 1, 7])


def test_unseen_levels_count_as_missing_and_precision_makes_none(rng):
    rows = survey(500, rng)[0] / 10
    model, unseen, missing = fitted(rows), rows.copy(), rows.copy()
    unseen[:, 0], missing[:, 0] = 0.15, np.nan
    assert np.array_equal(model.predict_proba(unseen), model.predict_proba(missing))
    assert model.score(rows.astype(np.float32)) == model.score(rows)
    assert np.allclose(model.predict_proba(np.full((1, 10), np.nan)), model.weights_)


def test_weights_are_repeats_in_any_order_and_fractions_are_not_smoothed_away(rng):
    rows, weights = survey(400, rng)[0], rng.integers(3, size=400)
    weighted = fitted(rows, sample_weight=weights)
    repeated = fitted(rng.permutation(rows.repeat(weights, axis=0)))
    assert np.allclose(weighted.predict_proba(rows), repeated.predict_proba(rows))
    tiny = fitted(rows, sample_weight=np.full(400, 1e-60))
    assert np.allclose(tiny.predict_proba(rows), fitted(rows).predict_proba(rows))


def test_threads_change_no_bit(rng, monkeypatch):
    rows, answers = mixed(60_000, rng), []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        answers.append(fitted(rows).predict_proba(rows))
    assert np.array_equal(*answers)


def test_files_and_dask_give_what_an_array_does(rng, tmp_path, streaming, client):
    rows = mixed(1500, rng)
    pl.DataFrame(rows).write_parquet(tmp_path / "t.parquet", row_group_size=400)
    expected = fitted(rows).predict_proba(rows)
    for lazy in covey.scan(tmp_path / "t.parquet"), dask.array.from_array(rows, (400, 6)):
        assert np.allclose(fitted(lazy).predict_proba(lazy), expected, atol=1e-3)


def test_repeated_values_outliers_and_spare_classes_do_no_harm(rng):
    rows = np.c_[np.maximum(rng.normal(size=(9000, 2)), 0), np.ones(9000)]
    rows[5, 0] = 1e12
    model = fitted(rows, 4)
    assert min(variances.min() for variances in model.variances_.values()) > 1e-4
    assert np.isfinite(model.score(rows))
    assert len(set(fitted(np.tile([[0, 3], [1, 5]], (20, 1)), 5).labels_)) == 2


def test_a_flat_likelihood_is_crossed_in_few_iterations_and_never_falls(rng, monkeypatch):
    noise = MemorySource(rng.integers(5, size=(6000, 15)).astype(float))
    fit = LatentClassMethod(4).fit(noise)
    monkeypatch.setattr("covey.engine.methods.latent_class.method._STRETCHING", 1)
    plain_em = LatentClassMethod(4).fit(noise)
    assert (np.diff(fit.losses) <= 0).all()
    assert fit.iterations < plain_em.iterations / 2
    assert fit.losses[-1] < plain_em.losses[-1] + 1e-3


def test_it_warns_if_it_is_stopped_early(rng):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        fitted(mixed(100, rng), max_iter=1)


@pytest.mark.slow
def test_a_table_of_words_is_clustered_saved_and_predicted(rng, tmp_path):
    rows, classes, _ = survey(900, rng)
    words = np.array(["red", "green", "blue", "grey"])[rows.astype(int)]
    pl.DataFrame(words).write_csv(path := tmp_path / "t.csv")
    result = covey.analyze(path, k=3, method="latent-class")
    assert adjusted_rand_score(classes, result.labels) > 0.9
    result.save(tmp_path / "out")
    assert np.array_equal(covey.load(tmp_path / "out").predict(path), result.labels)


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["weights"].pop(),
        lambda saved: saved["categorical"].pop(0),
        lambda saved: saved["categorical"][0].update(width=2),
        lambda saved: saved["categorical"][0]["levels"].reverse(),
        lambda saved: saved.update(columns=[4, 4]),
        lambda saved: saved.update(units=[0, 1]),
    ],
)
def test_a_damaged_model_is_refused(damage, rng):
    rows = mixed(200, rng)
    model = LatentClassMethod(3).fit(MemorySource(rows)).model
    saved = json.loads(json.dumps(model.to_json()))
    assert np.array_equal(model_from_json(saved).label(rows), model.label(rows))
    damage(saved)
    with pytest.raises(covey.InputError, match="damaged"):
        model_from_json(saved)


def test_a_few_iterations_mend_poor_labels(rng):
    rows, classes, _ = survey(1000, rng)
    start = np.where(rng.random(1000) < 0.7, rng.integers(-1, 3, 1000), classes)
    for table in dummies(rows), np.c_[rows, rng.normal(classes)]:
        assert adjusted_rand_score(classes, refine_labels(encode_rows(table), start)) > 0.9

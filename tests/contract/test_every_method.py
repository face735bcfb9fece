"""What holds for every registered method, and for a toy that is registered here."""

import copy
import json
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import covey
from covey.cli.main import run
from covey.engine.methods.registry import METHODS
from tests.samples import same_groups


def test_the_estimator_finds_the_groups_and_labels_them_again(estimator, groups):
    rows, truth = groups
    labels = estimator.fit_predict(rows)
    assert same_groups(labels, truth)
    assert np.array_equal(estimator.predict(rows), labels)
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).predict(rows), labels)


def test_it_fits_files_that_are_streamed(estimator, groups, streaming):
    rows, truth = groups
    np.save("rows.npy", rows)
    assert same_groups(estimator.fit(covey.scan("rows.npy")).predict(rows), truth)


def test_weights_are_taken_if_the_registry_says_so(entry, estimator, groups):
    rows, truth = groups
    if entry.weights:
        assert same_groups(estimator.fit(rows, sample_weight=1 + truth).predict(rows), truth)
    else:
        with pytest.raises(covey.InputError, match="sample_weight"):
            estimator.fit(rows, sample_weight=1 + truth)


@pytest.fixture(params=["registered", "automatic"])
def any_estimator(request, estimator):
    return estimator if request.param == "registered" else covey.AutoCluster()


@pytest.mark.slow
def test_a_failed_fit_leaves_the_estimator_as_it_was(any_estimator, groups, rng):
    rows, wide = groups[0], rng.standard_normal((50, 400))
    wide[7, 300] = np.inf
    with pytest.raises(covey.InputError, match="row 7, column 300"):
        any_estimator.fit(wide)
    with pytest.raises(NotFittedError):
        any_estimator.predict(rows)
    labels = any_estimator.fit_predict(rows)
    with pytest.raises(covey.InputError):
        any_estimator.fit(wide)
    with pytest.raises(ValueError, match="expecting 4 features"):
        any_estimator.predict(np.ones((9, 400)))
    assert np.array_equal(any_estimator.predict(rows), labels)


@pytest.mark.slow
def test_no_edit_lets_a_kernel_see_the_wrong_shape(any_estimator, groups):
    """An attribute is either checked, or not what labels come from."""
    rows, fitted = groups[0], any_estimator.fit(groups[0])
    labels = fitted.predict(rows)
    for name in {"cluster_centers_", "means_", "weights_"} & vars(fitted).keys():
        for edit in (np.ones((3, 400)), np.ones((3, 1)), np.ones((0, 4)), np.ones(4)):
            setattr(edited := copy.copy(fitted), name, edit)
            for call in ("predict", "transform", "score", "predict_proba"):
                try:
                    answer = getattr(edited, call)(rows) if hasattr(edited, call) else None
                except covey.InputError:
                    continue
                assert answer is None or np.array_equal(answer, labels)
    fitted.n_features_in_ = 400
    with pytest.raises(covey.InputError, match=r"columns|shape"):
        fitted.predict(np.ones((9, 400)))


@pytest.mark.slow
def test_figures_and_stability_take_the_estimator(entry, estimator, groups):
    rows, fitted = groups[0], clone(estimator).fit(groups[0])
    assert {text.get_text() for text in covey.plot.clusters(fitted, rows).texts} == set("012")
    assert covey.plot.profile(fitted, rows).collections
    assert covey.plot.silhouette(fitted, rows).get_title("left").startswith("mean silhouette 0.9")
    assert covey.stability(fitted, rows, 3).jaccard.min() > 0.85
    if entry.shows_steps:
        assert covey.plot.steps(fitted, rows)[-1].get_title().startswith("End")


def test_k_is_chosen_for_those_that_take_it(entry, groups):
    if entry.takes_k:
        choice = covey.choose_k(groups[0], 5, method=entry.name)
        assert type(choice.model) is entry.estimator_type()
        assert same_groups(choice.model.predict(groups[0]), groups[1])
    else:
        with pytest.raises(covey.InputError, match="no k to choose"):
            covey.choose_k(groups[0], method=entry.name)


@pytest.mark.slow
def test_the_command_reports_saves_and_predicts(entry, groups, capsys):
    rows, truth = groups
    pl.DataFrame(rows, schema=list("abcd")).write_csv("t.csv")
    assert run(["cluster", "t.csv", "--method", entry.name, "-o", "out", "--json"]) == 0
    summary, labelled = json.loads(capsys.readouterr().out), pl.read_csv("out/labelled.csv")
    assert (summary["method"], summary["verdict"]) == (entry.name, "separate")
    assert same_groups(labelled["cluster"].to_numpy(), truth)
    with open(summary["report"], encoding="utf-8") as report:
        assert "3 groups in 180 rows" in report.read()
    assert np.array_equal(covey.load("out").predict("t.csv"), labelled["cluster"])


def test_the_help_offers_it_with_its_own_options(entry, capsys):
    assert run(["cluster", "--help"]) == 0
    text = "".join(capsys.readouterr().out.split())
    assert entry.name in text
    assert all(f"--{own.name.replace('_', '-')}" in text for own in entry.parameters)


def test_each_estimator_is_public():
    shipped = [entry for entry in METHODS.values() if entry.estimator.startswith("covey.")]
    for kind in (entry.estimator_type() for entry in shipped):
        assert getattr(covey, kind.__name__) is kind

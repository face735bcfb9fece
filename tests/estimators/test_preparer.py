import pickle

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

import covey
from covey import KMeans, TablePreparer
from tests.made_up import customers
from tests.samples import same_groups


@parametrize_with_checks([TablePreparer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_pipeline_finds_what_analyze_does(library, rng):
    frame = customers(rng)[0]
    frame = frame.to_pandas() if library == "pandas" else frame
    pipeline = make_pipeline(TablePreparer(), KMeans(3, random_state=0)).fit(frame)
    labels = pickle.loads(pickle.dumps(pipeline)).predict(frame)
    assert same_groups(labels, covey.analyze(frame, 3, report=False).labels)
    assert pipeline[0].roles_["CustomerID"] == "id"
    unrelated = {"Education", "Complained"}
    assert set(pipeline[0].left_out_) == {"CustomerID", "Joined", "Plan", *unrelated}


def test_input_features_name_the_columns_of_an_array(rng):
    preparer = TablePreparer().fit(np.c_[rng.random(50), np.ones(50), rng.random(50)])
    assert preparer.get_feature_names_out(["a", "b", "c"]).tolist() == ["a", "c"]
    check_transformer_get_feature_names_out("TablePreparer", TablePreparer())
    check_transformer_get_feature_names_out_pandas("TablePreparer", TablePreparer())


def test_an_unnamed_class_column_is_not_fitted_on(rng):
    measures, classes = rng.random((90, 3)), np.arange(1, 4).repeat(30)
    assert not TablePreparer().fit(np.c_[measures, rng.permutation(classes)]).left_out_  # a count
    assert list(TablePreparer().fit(np.c_[measures, classes]).left_out_) == ["x3"]
    assert list(TablePreparer().fit(np.c_[(20 * measures).round(), classes]).left_out_) == ["x3"]


def test_frames_come_out_named_and_rows_are_prepared_alike(rng):
    frame = customers(rng)[0]
    preparer = TablePreparer(["Spend", "Education"]).set_output(transform="polars").fit(frame)
    rows = preparer.transform(frame)
    assert sorted(rows.columns) == [
        *(f"Education: {e}" for e in ("Basic", "Graduate", "PhD")),
        "Spend",
    ]
    assert np.array_equal(preparer.transform(frame[5:6]), rows[5:6])

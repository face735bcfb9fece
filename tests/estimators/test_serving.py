"""Estimators whose centres were assigned by hand, and the scikit-learn twins of fitted ones."""

import pickle

import numpy as np
import onnxruntime
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import covey

CENTRES = [[0, 1], [6, 2], [-3, 5]]
KINDS = ["full", "tied", "diag", "spherical"]


@pytest.fixture
def rows():
    return make_blobs(300, centers=CENTRES, cluster_std=1.5, random_state=0)[0]


@pytest.mark.parametrize(
    ("estimator", "metric"),
    [
        (covey.KMeans(), "euclidean"),
        (covey.KMeans(metric="cosine"), "cosine"),
        (covey.MiniBatchKMeans(), "euclidean"),
        (covey.KMedians(), "cityblock"),
        (covey.KMedoids(metric="l1"), "cityblock"),
        (covey.MeanShift(), "euclidean"),
    ],
    ids=str,
)
def test_assigned_centres_predict(estimator, metric, rows):
    model = clone(estimator)
    with pytest.raises(NotFittedError):
        model.predict(rows)
    model.cluster_centers_ = CENTRES
    distances = cdist(rows, CENTRES, metric)
    for given in (rows, rows.tolist(), rows.astype(np.float32)):
        assert np.array_equal(model.predict(given), distances.argmin(axis=1))
    if hasattr(model, "transform"):
        assert np.allclose(model.transform(rows), distances)
    with pytest.raises(covey.InputError, match="2 columns"):
        model.predict(np.ones((4, 3)))
    for wrong in ([1, 2], [[1, 2], [3]], [["a", "b"]], [[np.nan, 1]]):
        model.cluster_centers_ = wrong
        with pytest.raises(covey.InputError):
            model.predict(rows)


def test_assigned_components_predict(rows):
    model = covey.GaussianMixture()
    model.weights_, model.means_ = [0.5, 0.3, 0.2], CENTRES
    with pytest.raises(covey.InputError, match="needs covariances_"):
        model.predict(rows)
    model.covariances_ = [[[2, 1], [1, 3]]] * 3
    densities = [multivariate_normal(mean, [[2, 1], [1, 3]]).pdf(rows) for mean in CENTRES]
    expected = np.log(np.dot(model.weights_, densities))
    assert np.allclose(model.score_samples(rows), expected)
    assert np.allclose(model.to_sklearn().score_samples(rows), expected)
    with pytest.raises(covey.InputError, match="2 columns"):
        model.predict(np.ones((4, 3)))


def through_onnx(twin, rows):
    exported = to_onnx(twin, rows[:1]).SerializeToString()
    return onnxruntime.InferenceSession(exported).run(None, {"X": rows})


@pytest.mark.parametrize(
    "estimator",
    [
        covey.KMeans(3),
        covey.KMeans(3, metric="cosine"),
        covey.MiniBatchKMeans(3),
        *(covey.GaussianMixture(3, covariance_type=kind) for kind in KINDS),
    ],
    ids=str,
)
@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_twin_predicts_alike_without_covey(estimator, dtype, rows):
    rows = rows.astype(dtype)
    model = clone(estimator).set_params(random_state=0).fit(rows)
    pickled = pickle.dumps(model.to_sklearn())
    assert b"covey" not in pickled
    twin = pickle.loads(pickled)
    assert np.array_equal(twin.predict(rows), model.predict(rows))

    labels, scores = through_onnx(twin, rows.astype(np.float32))
    assert np.array_equal(labels.ravel(), model.predict(rows))
    if hasattr(model, "predict_proba"):
        assert np.allclose(scores, model.predict_proba(rows), atol=1e-4)
        assert twin.bic(rows) == pytest.approx(model.bic(rows))


@pytest.mark.parametrize("estimator", [covey.KMeans(3), covey.GaussianMixture(3)], ids=str)
def test_a_twin_checks_the_names_of_the_columns(estimator, rows):
    model = clone(estimator).fit(pl.DataFrame(rows, ["a", "b"]))
    assert model.to_sklearn().feature_names_in_.tolist() == ["a", "b"]


def test_a_twin_is_a_copy(rows):
    model = covey.KMeans()
    model.cluster_centers_ = np.array([[1.0, 2], [1, 2], [5, 5]])
    twin = model.to_sklearn()
    assert np.array_equal(twin.predict(rows), model.predict(rows))
    assert not np.shares_memory(twin.cluster_centers_, model.cluster_centers_)
    assert not hasattr(twin, "labels_")
    assert clone(twin).fit(rows).n_iter_ > 1

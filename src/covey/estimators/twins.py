"""Fitted scikit-learn estimators that predict as covey's do, for export and for serving."""

import copy
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from covey.engine.arrays import Array
from covey.engine.methods.mixture.gaussians import Mixture


def _copy_attributes(source: Any, twin: Any, names: tuple[str, ...]) -> None:
    """Give the twin its own copy of each of these that the source has, and none of the others."""
    for name in names:
        vars(twin).pop(name, None)
        if hasattr(source, name):
            setattr(twin, name, copy.copy(getattr(source, name)))


def kmeans_twin(estimator: Any, centres: Array, metric: str) -> Any:
    """Return a KMeans or, under "cosine", a pipeline that first scales rows to length 1."""
    k = len(centres)
    # scikit-learn's `predict` needs private state that only `fit` sets, so k stand-ins are fitted.
    stand_ins = np.zeros_like(centres)
    stand_ins[:, 0] = np.arange(k)
    twin = KMeans(k, init=stand_ins.copy(), n_init=1, max_iter=1).fit(stand_ins)
    twin.set_params(**KMeans(k).get_params())
    twin.cluster_centers_ = np.array(centres, order="C")
    if metric == "euclidean":
        _copy_attributes(estimator, twin, ("labels_", "inertia_", "n_iter_", "feature_names_in_"))
        return twin

    _copy_attributes(estimator, twin, ("labels_", "n_iter_"))
    del twin.inertia_  # covey's adds up cosine distances, and scikit-learn's squared ones.
    scaler = Normalizer().fit(stand_ins)
    _copy_attributes(estimator, scaler, ("feature_names_in_",))
    return make_pipeline(scaler, twin)


def mixture_twin(estimator: Any, mixture: Mixture, precisions: Array, roots: Array) -> Any:
    """Return a GaussianMixture. `roots` are the Cholesky factors of the `precisions`."""
    k, columns = mixture.means.shape
    twin = GaussianMixture(k, covariance_type=mixture.covariance_type)
    twin.weights_ = mixture.weights.copy()
    twin.means_ = mixture.means.copy()
    twin.covariances_ = mixture.covariances.copy()
    twin.precisions_ = precisions.copy()
    twin.precisions_cholesky_ = roots.copy()
    reports = ("converged_", "n_iter_", "lower_bound_", "lower_bounds_", "feature_names_in_")
    _copy_attributes(estimator, twin, reports)
    twin.n_features_in_ = columns
    return twin

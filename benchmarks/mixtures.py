"""Gaussian mixtures: 20 iterations from the same start, and each library with its defaults."""

import functools
import importlib
import warnings

import numpy as np

from benchmarks import data
from benchmarks.kmeans import given_start, make
from benchmarks.runner import Case

TUNED = [
    (data.blobs, 200_000, 2, 8, "full"),
    (data.blobs, 100_000, 16, 16, "full"),
    (data.blobs, 100_000, 64, 32, "diag"),
]
UNSEEN = [
    (data.pixels, 273_280, 3, 16, "full"),
    (data.patches, 30_000, 48, 10, "full"),
    (data.patches, 10_000, 192, 5, "full"),
    (data.lognormal, 60_000, 13, 20, "tied"),
    (data.patches, 50_000, 27, 12, "diag"),
    (data.blobs, 150_000, 10, 25, "spherical"),
    (data.blobs, 2_000, 5, 4, "full"),
    (data.blobs, 150, 4, 3, "full"),
]
MODULES = {"covey": "covey", "scikit-learn": "sklearn.mixture"}


def fitted(name, rows, k, **options):
    """Labels are timed too, since scikit-learn's `fit` always computes them."""
    model = importlib.import_module(MODULES[name]).GaussianMixture(k, **options)
    with warnings.catch_warnings(action="ignore"):
        model.fit_predict(rows)
    return model


def from_start(name, rows, seed, k, kind):
    columns, precision = rows.shape[1], 1 / rows[:1000].var()
    precisions = {
        "full": np.stack([np.eye(columns)] * k),
        "tied": np.eye(columns),
        "diag": np.ones((k, columns)),
        "spherical": np.ones(k),
    }[kind]
    return fitted(
        name,
        rows,
        k,
        covariance_type=kind,
        weights_init=np.full(k, 1 / k),
        means_init=given_start(rows, k),
        precisions_init=precisions * precision,
        init_params="random_from_data",
        reg_covar=1e-6,
        max_iter=20,
        tol=0,
    )


def own_start(name, rows, seed, k, kind):
    return fitted(name, rows, k, covariance_type=kind, random_state=seed)


def perplexity(rows, model):
    """One over the geometric mean density: a ratio of two is a difference of log-likelihoods."""
    return np.exp(-model.score(rows))


def cases(contender):
    return [
        Case(
            f"{source.__name__} {rows:,} x {columns}, k={k}, {kind}",
            functools.partial(make, source, rows, columns, k, np.float64),
            {name: functools.partial(contender, name) for name in MODULES},
            perplexity,
            {"k": k, "kind": kind},
        )
        for source, rows, columns, k, kind in TUNED + UNSEEN
    ]


SUITES = {"mixture-same-start": cases(from_start), "mixture-defaults": cases(own_start)}

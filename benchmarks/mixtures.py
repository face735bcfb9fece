"""Gaussian mixtures: 20 iterations from the same start, and each library with its defaults."""

import functools
import importlib
import warnings
from dataclasses import replace

import numpy as np

from benchmarks import data
from benchmarks.interfaces import FORMS, method_case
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


def _stage(name, rows, seed, k, kind, method, holes, weighted):
    """scikit-learn takes neither missing values nor weights, so it gets the plain rows."""
    module, extra = importlib.import_module(MODULES[name]), {}
    model = module.GaussianMixture(k, covariance_type=kind, random_state=0)
    if name == "covey" and holes:
        rows = np.where(np.random.default_rng(1).random(rows.shape) < 0.05, np.nan, rows)
    if name == "covey" and weighted:
        extra["sample_weight"] = np.random.default_rng(1).uniform(0.5, 2, len(rows))
    if not method.startswith("fit"):
        # One row is too few to fit on.
        others = np.random.default_rng(1).random((99, rows.shape[1]))
        model.fit(rows[:3000] if len(rows) > 1 else others)

    def job():
        getattr(model, method)(len(rows) if method == "sample" else rows, **extra)

    return job


def case(method, shape, kind="full", form="float64", rows=data.blobs, holes=False, weighted=False):
    plain = method_case({"covey": "covey.GaussianMixture"}, method, shape, form, {}, rows, weighted)
    return replace(
        plain,
        name=f"{plain.name} {kind}" + " with holes" * holes,
        contenders={name: functools.partial(_stage, name) for name in MODULES},
        options={"k": shape[2], "kind": kind, "method": method}
        | {"holes": holes, "weighted": weighted},
    )


_KINDS = ("full", "tied", "diag", "spherical")
_METHODS = ("predict", "predict_proba", "score", "score_samples", "bic", "sample")
_FITS = [(150, 4, 3), (600, 7, 4), (10_000, 6, 5), (14_000, 6, 5)]  # The last is sampled.
_OTHER_FITS = [(3000, 1, 2), (3000, 2, 60), (2500, 30, 3), (600_000, 3, 2), (2000, 120, 2)]
EVERY = [
    *(case("fit_predict", shape, kind) for shape in _FITS for kind in _KINDS),
    *(case("fit_predict", shape) for shape in _OTHER_FITS),
    case("fit_predict", (1500, 1500, 4), "diag"),
    case("fit", (5000, 9, 1)),
    *(case("fit", (40_000, 9, 4), form=form) for form in ("float32", "integers", "pandas")),
    *(case("fit", (5000, 9, 4), rows=k) for k in (data.lognormal, data.duplicates, data.ordered)),
    case("fit", (40_000, 9, 4), holes=True),
    case("fit", (40_000, 9, 4), weighted=True),
    *(case(method, (rows, 6, 5)) for method in _METHODS for rows in (150, 200_000)),
    *(case(m, (10_000, 20, 8), kind) for m in ("predict", "sample") for kind in _KINDS),
    *(case("predict", shape) for shape in [(1, 6, 3), (10_000, 2, 200), (3000, 400, 2)]),
    case("predict", (3000, 1500, 4), "diag"),
    *(case("predict", (1_000_000, 6, 3), "diag", form) for form in FORMS),
]
SUITES = {
    "mixture-same-start": cases(from_start),
    "mixture-defaults": cases(own_start),
    "every-mixture": EVERY,
}

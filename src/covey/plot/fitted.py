"""What figures need of a model, or of another library's estimator, and of its rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.containers import refuse_container
from covey.engine.arrays import Array
from covey.engine.methods.base import Fit
from covey.engine.methods.mixture.gaussians import Mixture
from covey.engine.methods.mixture.model import Components
from covey.engine.methods.model import Model
from covey.engine.sources.sampling import stratified_sample
from covey.errors import InputError


@dataclass(frozen=True)
class Fitted:
    rows: Any  # (n, d), an array or a SciPy sparse matrix
    labels: Array  # (n,) from 0; negative for rows in no cluster
    columns: list[str]
    centres: Array | None = None
    covariances: Array | None = None  # (k, d, d), or (k, d) if they are diagonal
    names: list[str] | None = None  # of the clusters


def findings_of(result: Any) -> Any:
    """The record behind what `covey.analyze` returns; None for anything else."""
    findings = getattr(result, "findings", result)
    return findings if hasattr(findings, "groups") and hasattr(findings, "sample") else None


def as_rows(X: Any) -> Any:
    if X is None:
        raise InputError("Give the rows to draw, as X.")
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if hasattr(X, "dask") or hasattr(X, "source"):
        raise InputError("Figures take rows that are in memory. Pass a sample of them as X.")
    refuse_container(X)
    rows = np.asarray(X)
    try:
        rows = rows if rows.dtype.kind == "f" else rows.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("X must hold only numbers: the rows as they were fitted on.") from None
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"X must be a table of rows and columns, not of shape {rows.shape}.")
    return rows


def column_names(model: Any, X: Any, count: int) -> list[str]:
    names = getattr(X, "columns", getattr(model, "feature_names_in_", ()))
    return [str(name) for name in names] if len(names) == count else [f"x{n}" for n in range(count)]


def model_of(thing: Any) -> Model | None:
    """Of one of covey's estimators, fits or models."""
    if isinstance(thing, Fit):
        return thing.model
    return thing if isinstance(thing, Model) else getattr(thing, "_model", lambda: None)()


def centres_of(thing: Any) -> Array | None:
    if model := model_of(thing):
        return None if model.centres is None else np.asarray(model.centres, float)
    centres = getattr(thing, "cluster_centers_", getattr(thing, "means_", None))  # scikit-learn's
    if centres is None:
        return None
    return np.asarray(centres.toarray() if hasattr(centres, "toarray") else centres, float)


def metric_of(thing: Any) -> str:
    return getattr(model_of(thing) or thing, "metric", "euclidean")


def loss_of(thing: Any) -> str:
    """What `inertia_` adds up. In other libraries, only medoids have a metric and do not square."""
    if model := model_of(thing):
        return model.loss_name
    return "distance" if hasattr(thing, "metric") else "SSE"


def _covariances_of(thing: Any) -> Array | None:
    """As (k, d, d) or as diagonals (k, d)."""
    if not model_of(thing) and hasattr(thing, "covariances_"):  # scikit-learn's mixtures
        parts = thing.weights_, thing.means_, thing.covariances_, thing.covariance_type
        thing = Components.of(Mixture(*parts))
    return model.covariances if (model := model_of(thing)) else None


def predict(thing: Any, rows: Any) -> Array:
    """Labels for an array, from a model that may have been fitted on named columns."""
    if model := model_of(thing):
        return model.label(rows)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(thing.predict(rows))


def _numbered(labels: Array, count: int) -> tuple[Array, list[str] | None]:
    """Whole numbers stand for themselves. Text is numbered in order, and names the clusters."""
    if labels.shape == (count,):
        if labels.dtype.kind in "iub":
            return labels.astype(np.intp, copy=False), None
        if labels.dtype.kind == "f" and (np.isfinite(labels) & (labels == labels.round())).all():
            return labels.astype(np.intp), None
        if labels.dtype.kind in "UOT" and all(isinstance(text, str) for text in set(labels)):
            names, numbers = np.unique(labels, return_inverse=True)
            return numbers, names.tolist()
    raise InputError(
        f"Give a fitted model, or a whole-number label or a name for each of the {count} rows."
    )


def fitted(model: Any, X: Any) -> Fitted:
    """`model` is a fitted model, an analysis, a choice of k, or a label for each row of X."""
    if findings := findings_of(model):
        sample, titles = findings.sample, [group.name for group in findings.groups]
        return Fitted(sample.rows, sample.labels, sample.features, names=titles)
    rows, model = as_rows(X), model.model if hasattr(model, "models") else model
    columns, centres = column_names(model, X, rows.shape[1]), centres_of(model)
    precomputed = metric_of(model) == "precomputed"
    if isinstance(model, Model | Fit):
        labels = predict(model, rows)
    elif hasattr(model, "predict") and not precomputed:
        labels = model.predict(X)
    else:
        labels = getattr(model, "labels_", model)
    labels, names = _numbered(np.asarray(labels), rows.shape[0])
    if precomputed and hasattr(model, "medoid_indices_"):
        centres = rows[model.medoid_indices_]
    return Fitted(rows, labels, columns, centres, _covariances_of(model), names)


def rows_to_show(labels: Array, most: int) -> Array:
    """About `most` row numbers, fairly drawn and shuffled; but a tiny cluster keeps a few."""
    generator = np.random.default_rng(0)
    if len(labels) <= most:
        return generator.permutation(len(labels))
    chosen = stratified_sample(np.maximum(labels, -1) + 1, most, generator)[0]
    return generator.permutation(chosen)[: 2 * most]  # There can be more clusters than that.
